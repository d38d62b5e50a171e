"""A SIMD value for Numba kernels: WIDTH float32 lanes with ordinary arithmetic.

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
