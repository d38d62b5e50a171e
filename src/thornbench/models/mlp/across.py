"""Operations across lanes: totals, always added in the same order, and rearrangements."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types

from thornbench.models.mlp.lanes import INT, LANES, WIDTH, intrinsic, pick, pointer

_FOUR = ir.VectorType(ir.FloatType(), 4)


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
        found = _fold(builder, add(add(a, b), add(c, d)), 4)
        scaled = builder.fmul(found, pick(builder, values[2], values[2], range(4)))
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
