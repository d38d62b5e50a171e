"""A SIMD value for Numba kernels: WIDTH float32 lanes with ordinary arithmetic.

The compiler's own vectoriser needs fast-math, which makes sums depend on the processor, and it
will not keep several running sums in registers. Explicit lanes do both; LLVM maps them onto whatever
vector unit the machine has. Indices are flat and unchecked: callers pad their buffers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

WIDTH = 16
COLUMNS = 4  # `transpose_rows` moves this many columns at once

intrinsic: Any = extending.intrinsic  # its type hints count the first argument, which Numba supplies

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_ROW = ir.VectorType(ir.FloatType(), COLUMNS)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, _VECTOR)


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, or a number repeated in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), number, _INT(0))
    return _pick(builder, single, single, [0] * WIDTH)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values)


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widen(context, builder, *pair) for pair in zip(values, kinds, strict=True)))

    return _LANES(*kinds), generate


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    return _lanewise(lambda builder, value: value, number)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in one step."""
    return _lanewise(lambda builder, *values: _call(builder, "fmuladd", *values), a, b, c)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "sqrt", value), a)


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
        return (lambda a, b: apply(a, b)) if _LANES in (a, b) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _fold(builder: Any, value: Any, lanes: int) -> Any:
    """Add the upper half to the lower until so many lanes are left."""
    while (size := value.type.count) > lanes:
        halves = range(size // 2), range(size // 2, size)
        value = builder.fadd(*(_pick(builder, value, value, half) for half in halves))
    return value


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0], 1), _INT(0))

    return types.float32(a), generate


@intrinsic
def add_totals(_: Any, array: Any, index: Any, factor: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add `factor` times the four totals to array[index:index + 4], in far fewer steps than one by one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def add(left: Any, right: Any, first: Any, second: Any) -> Any:
            return builder.fadd(_pick(builder, left, right, first), _pick(builder, left, right, second))

        neighbours = (0, 2, 8, 10, 4, 6, 12, 14), (1, 3, 9, 11, 5, 7, 13, 15)
        a, b, c, d = (_fold(builder, value, 8) for value in values[3:])
        totals = _fold(builder, add(add(a, b, *neighbours), add(c, d, *neighbours), *neighbours), COLUMNS)
        factors = _widen(context, builder, values[2], factor)
        scaled = builder.fmul(totals, _pick(builder, factors, factors, range(COLUMNS)))
        address = _address(context, builder, array, values[0], values[1], _ROW)
        builder.store(builder.fadd(builder.load(address, align=4), scaled), address, align=4)

    return types.void(array, types.intp, factor, a, b, c, d), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], _VECTOR), align=4)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, a: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], _VECTOR), align=4)

    return types.void(array, types.intp, a), generate


@intrinsic
def transpose_rows(_: Any, matrix: Any, row_length: Any, column: Any, order: Any, start: Any) -> Any:
    """COLUMNS neighbouring columns of the rows order[start:start + WIDTH], one set of lanes a column."""
    result = types.UniTuple(_LANES, COLUMNS)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, length, first_column, rows, first = values

        def fetch(lane: int) -> Any:
            place = builder.add(first, first.type(lane))
            row = builder.zext(builder.load(_address(context, builder, order, rows, place, _INT)), first.type)
            cell = builder.add(builder.mul(row, length), first_column)
            return builder.load(_address(context, builder, matrix, cells, cell, _ROW), align=4)

        def join(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            left, right = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
            return _pick(builder, left, right, range(2 * left.type.count))

        def interleave(left: Any, right: Any, pattern: tuple[int, ...]) -> Any:
            # Within each group of four lanes, which is what processors shuffle cheaply.
            lanes = [group + p % 4 + WIDTH * (p // 4) for group in range(0, WIDTH, 4) for p in pattern]
            return _pick(builder, left, right, lanes)

        a, b, c, d = (join([fetch(lane) for lane in range(k, WIDTH, 4)]) for k in range(4))
        columns = [
            interleave(interleave(a, b, pairs), interleave(c, d, pairs), halves)
            for pairs in [(0, 4, 1, 5), (2, 6, 3, 7)]
            for halves in [(0, 1, 4, 5), (2, 3, 6, 7)]
        ]
        return context.make_tuple(builder, result, columns)

    return result(matrix, types.intp, types.intp, order, types.intp), generate
