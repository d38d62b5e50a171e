"""A SIMD value for Numba kernels: WIDTH float32 lanes with ordinary arithmetic, totals and rearrangements.

The compiler's own vectoriser needs fast-math, which makes sums depend on the processor, and it
will not keep several running sums in registers. Explicit lanes do both; LLVM maps them onto whatever
vector unit the machine has. Indices are flat and unchecked: callers pad their buffers.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from thornbench.core.records import Array
from thornbench.models.mlp.compiling import inlined

WIDTH = 16
TILE = 128  # the examples that a kernel takes at a time, so that their activations stay in the cache

intrinsic: Any = extending.intrinsic  # its type hints count the first argument, which Numba supplies

INT = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FOUR = ir.VectorType(ir.FloatType(), 4)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, VECTOR)


@extending.register_jitable(inline="always")
def round_up(size: int, multiple: int) -> int:
    return (size + multiple - 1) // multiple * multiple


def zeros(*shape: int) -> Array:
    """Zeros that start on a cache line: a load that straddles two costs double."""
    size = math.prod(shape)
    block = np.zeros(size + WIDTH, np.float32)
    return block[-(block.ctypes.data // 4) % WIDTH :][:size].reshape(shape)


def pick(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes)))


def spread(builder: Any, number: Any) -> Any:
    single = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), number, INT(0))
    return pick(builder, single, single, [0] * WIDTH)


def pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any = VECTOR) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def call(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    kind = ir.FunctionType(vector, [vector] * len(values))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vector.count}f32")
    return builder.call(function, values)


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """An operation on lanes, or on numbers, which are repeated in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        widened = (
            value if kind == LANES else spread(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(values, kinds, strict=True)
        )
        return emit(builder, *widened)

    return LANES(*kinds), generate


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    return _lanewise(lambda builder, value: value, number)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in one step."""
    return _lanewise(lambda builder, *values: call(builder, "fmuladd", *values), a, b, c)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: call(builder, "sqrt", value), a)


@intrinsic
def clamp(_: Any, a: Any, low: Any, high: Any) -> Any:
    """NaN stays NaN, so that divergence is noticed."""

    def emit(builder: Any, value: Any, low: Any, high: Any) -> Any:
        value = builder.select(builder.fcmp_ordered(">", low, value), low, value)
        return builder.select(builder.fcmp_ordered("<", high, value), high, value)

    return _lanewise(emit, a, low, high)


def _define_operator(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, *values: getattr(builder, instruction)(*values), a, b)

    @overload(symbol, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if LANES in (a, b) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@inlined
def tanh(x: Any) -> Any:
    """A minimax rational fit on ±7, within 2e-6 of tanh everywhere."""
    x = clamp(x, -7.0, 7.0)
    s = x * x
    above = fma(fma(fma(0.0276077658, s, 15.9956841), s, 864.223713), s, 7024.94093)
    below = fma(fma(s + 148.031001, s, 3205.77646), s, 7024.97123)
    return x * above / below


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer(context, builder, array, *values), align=4)

    return LANES(array, types.intp), generate


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Any:
    """One number, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return spread(builder, builder.load(pointer(context, builder, array, values[0], values[1], ir.FloatType())))

    return LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], pointer(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, a), generate


# Operations across lanes. Totals are always added in the same order.


def join(builder: Any, parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    left, right = join(builder, parts[: len(parts) // 2]), join(builder, parts[len(parts) // 2 :])
    return pick(builder, left, right, range(2 * left.type.count))


def _merge(builder: Any, left: Any, right: Any, lanes: Sequence[int], apart: int) -> Any:
    """Of two sets laid end to end: these lanes, each plus the lane so far beyond it."""
    partners = [lane + apart for lane in lanes]
    return builder.fadd(pick(builder, left, right, lanes), pick(builder, left, right, partners))


def _fold(builder: Any, value: Any, lanes: int) -> Any:
    """Add the upper half to the lower until so many lanes are left."""
    while (half := value.type.count // 2) >= lanes:
        value = _merge(builder, value, value, range(half), half)
    return value


def sixteen_totals(builder: Any, sets: Sequence[Any]) -> Any:
    """The totals of 16 sets of lanes, as one set, each added in the order of `add_totals`."""
    # Each step halves two sets into one. Processors shuffle cheaply within groups of four lanes, or by whole groups.
    halves = [*range(8), *range(16, 24)]
    neighbours = [group + lane for group in range(0, WIDTH, 4) for lane in (0, 2, 16, 18)]
    quarters = [group + lane for group in range(0, 2 * WIDTH, 8) for lane in range(4)]
    sets = [sets[half + at + other] for half in (0, 8) for at in range(4) for other in (0, 4)]
    for lanes, apart in [(halves, 8), (neighbours, 1), (neighbours, 1), (quarters, 4)]:
        sets = [_merge(builder, a, b, lanes, apart) for a, b in zip(sets[::2], sets[1::2], strict=True)]
    return sets[0]


@intrinsic
def total(_: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0], 1), INT(0))

    return types.float32(a), generate


@intrinsic
def totals(_: Any, array: Any, index: Any) -> Any:
    """The totals of the WIDTH sets of lanes that start at `index`, as one set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = pointer(context, builder, array, *values)
        return sixteen_totals(builder, [builder.load(builder.gep(first, [INT(at)]), align=4) for at in range(WIDTH)])

    return LANES(array, types.intp), generate


@intrinsic
def add_totals(_: Any, array: Any, index: Any, factors: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add the four totals, times `factors`, to array[index:index + 4], in far fewer steps than one by one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def add(left: Any, right: Any) -> Any:
            return _merge(builder, left, right, (0, 2, 8, 10, 4, 6, 12, 14), 1)

        a, b, c, d = (_fold(builder, value, 8) for value in values[3:])
        four_totals = _fold(builder, add(add(a, b), add(c, d)), 4)
        scaled = builder.fmul(four_totals, pick(builder, values[2], values[2], range(4)))
        address = pointer(context, builder, array, values[0], values[1], _FOUR)
        builder.store(builder.fadd(builder.load(address, align=4), scaled), address, align=4)

    return types.void(array, types.intp, factors, a, b, c, d), generate


@intrinsic
def load_fourfold(_: Any, array: Any, index: Any) -> Any:
    """Four numbers, each in four neighbouring lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        four = builder.load(pointer(context, builder, array, values[0], values[1], _FOUR), align=4)
        return pick(builder, four, four, [lane // 4 for lane in range(WIDTH)])

    return LANES(array, types.intp), generate


@intrinsic
def transpose_rows(_: Any, matrix: Any, column: Any, order: Any, start: Any) -> Any:
    """Four neighbouring columns of the rows that begin at order[start:start + WIDTH], one set of lanes a column."""
    result = types.UniTuple(LANES, 4)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        corner = pointer(context, builder, matrix, values[0], values[1], ir.FloatType())
        places = pointer(context, builder, order, values[2], values[3], INT)

        def fetch(lane: int) -> Any:
            row = builder.zext(builder.load(builder.gep(places, [INT(lane)])), values[1].type)
            return builder.load(builder.bitcast(builder.gep(corner, [row]), _FOUR.as_pointer()), align=4)

        def interleave(left: Any, right: Any, pattern: tuple[int, ...]) -> Any:
            lanes = [group + p % 4 + WIDTH * (p // 4) for group in range(0, WIDTH, 4) for p in pattern]
            return pick(builder, left, right, lanes)

        a, b, c, d = (join(builder, [fetch(lane) for lane in range(k, WIDTH, 4)]) for k in range(4))
        columns = [
            interleave(interleave(a, b, pairs), interleave(c, d, pairs), halves)
            for pairs in [(0, 4, 1, 5), (2, 6, 3, 7)]
            for halves in [(0, 1, 4, 5), (2, 3, 6, 7)]
        ]
        return context.make_tuple(builder, result, columns)

    return result(matrix, types.intp, order, types.intp), generate
