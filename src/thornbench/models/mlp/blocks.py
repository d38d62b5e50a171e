"""Matrix products, a block at a time, with the block's running sums in registers.

The size of a block depends on the processor. The order in which each sum is added up does not.
"""

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from thornbench.models.mlp.lanes import LANES, VECTOR, WIDTH, call, intrinsic, join, pointer, sixteen_totals, spread

# AVX-512 has room for 16 running sums of 16 lanes beside their operands. AVX2 has room for 8 of 8 lanes.
ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
STEPS = 4  # the length of a sum is rounded up to a multiple of this

_INDEX = cgutils.intp_t


class Walk(NamedTuple):
    """How far apart a matrix's numbers are: between rows, between steps of a sum, and every STEPS and WIDTH steps."""

    row: int
    step: int
    run: int
    panel: int


def _at(builder: Any, start: Any, offset: Any, kind: Any = VECTOR) -> Any:
    """A pointer to what lies so many numbers further on."""
    place = builder.gep(start, [_INDEX(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(place, kind.as_pointer())


def _variables(builder: Any, values: Iterable[Any]) -> list[Any]:
    return [cgutils.alloca_once_value(builder, value) for value in values]


def _add_product(builder: Any, running_sum: Any, a: Any, b: Any) -> None:
    builder.store(call(builder, "fmuladd", a, b, builder.load(running_sum)), running_sum)


def _opaque(builder: Any, address: Any) -> Any:
    """The same address. LLVM would otherwise share one index among the loads, which makes each of them slower."""
    return builder.asm(ir.FunctionType(address.type, [address.type]), "", "=r,0", [address], side_effect=False)


def block_product(rows: int, panels: int, walk: Walk, stride: int, adds: bool = False) -> Any:
    """Make a routine that writes, or adds, `left @ right` to a block of `result`: so many rows by so many panels.

    A panel is WIDTH columns. `left` is laid out as `walk` says; rows of `right` and `result` are `stride` apart. The
    routine takes (left, start, right, start, between panels, result, start, between panels, length of the sums).
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, result = (
            pointer(context, builder, signature.args[at], values[at], values[at + 1], ir.FloatType())
            for at in (0, 2, 5)
        )
        rights, results = (
            [builder.gep(start, [builder.mul(apart, _INDEX(panel))]) for panel in range(panels)]
            for start, apart in [(right, values[4]), (result, values[7])]
        )
        targets = [_at(builder, panel, row * stride) for row in range(rows) for panel in results]
        sums = _variables(builder, (builder.load(target, align=4) if adds else VECTOR(None) for target in targets))
        cursors = _variables(builder, [left, *rights])
        with cgutils.for_range_slice(builder, _INDEX(0), values[8], _INDEX(STEPS)) as (done, _):
            left, *rights = (_opaque(builder, builder.load(cursor)) for cursor in cursors)
            for step in range(STEPS):
                lanes = [builder.load(_at(builder, panel, step * stride), align=4) for panel in rights]
                for row in range(rows):
                    number = builder.load(_at(builder, left, row * walk.row + step * walk.step, ir.FloatType()))
                    for panel in range(panels):
                        _add_product(builder, sums[row * panels + panel], spread(builder, number), lanes[panel])
            ends_panel = builder.icmp_signed("==", builder.and_(done, _INDEX(WIDTH - 1)), _INDEX(WIDTH - STEPS))
            to_next_panel = walk.panel - walk.run * (WIDTH // STEPS - 1)
            moves = [builder.select(ends_panel, _INDEX(to_next_panel), _INDEX(walk.run)), *[STEPS * stride] * panels]
            for cursor, start, move in zip(cursors, [left, *rights], moves, strict=True):
                builder.store(_at(builder, start, move, ir.FloatType()), cursor)
        for value, target in zip(sums, targets, strict=True):
            builder.store(builder.load(value), target, align=4)

    @intrinsic
    def multiply(
        _: Any, a: Any, a_at: Any, b: Any, b_at: Any, b_gap: Any, c: Any, c_at: Any, c_gap: Any, n: Any
    ) -> Any:
        index = types.intp
        return types.void(a, index, b, index, index, c, index, index, index), generate

    return multiply


def dot_products(stride: int) -> Any:
    """Make a routine for the 16 dot products of four rows of `left` with four of `right`, all `stride` apart.

    It takes (left, start, right, start, length), and gives a set of lanes that runs through `right` fastest.
    """
    rows_at_once, lanes = (4, 16) if ROOMY else (2, 8)
    register, parts = ir.VectorType(ir.FloatType(), lanes), range(0, WIDTH, lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            pointer(context, builder, signature.args[at], values[at], values[at + 1], ir.FloatType()) for at in (0, 2)
        )
        sums = {key: cgutils.alloca_once_value(builder, register(None)) for key in product(range(4), range(4), parts)}
        for first, part in product(range(0, 4, rows_at_once), parts):
            with cgutils.for_range_slice(builder, _INDEX(0), values[4], _INDEX(WIDTH)) as (at, _):
                lefts, rights = (
                    [
                        builder.load(_at(builder, builder.gep(start, [at]), row * stride + part, register), align=4)
                        for row in range(4)
                    ]
                    for start in (left, right)
                )
                for row, column in product(range(first, first + rows_at_once), range(4)):
                    _add_product(builder, sums[row, column, part], lefts[row], rights[column])
        whole = [
            join(builder, [builder.load(sums[row, column, part]) for part in parts])
            for row, column in product(range(4), range(4))
        ]
        return sixteen_totals(builder, whole)

    @intrinsic
    def multiply(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, length: Any) -> Any:
        return LANES(left, types.intp, right, types.intp, types.intp), generate

    return multiply
