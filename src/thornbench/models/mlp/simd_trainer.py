"""The compiled trainer: shuffle, forward pass, backward pass and Adam, fused, a tile of examples at a time.

The passes are `narrow`'s for a table with two axes and `wide`'s for one with three. Only those in use are compiled.
"""

import numpy as np

from thornbench.core.records import Array
from thornbench.models.mlp import narrow, wide
from thornbench.models.mlp.compiling import compiled, inlined
from thornbench.models.mlp.lanes import TILE, WIDTH, fma, load, repeat, sqrt, store, tanh, total
from thornbench.models.mlp.shuffle import shuffle

Scratch = tuple[Array, ...]

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

# Where training has got to. With the order of examples and Adam's state, it is all that the next call needs.
CURSOR = np.dtype([("seed", "i8"), ("epoch", "i8"), ("row", "i8"), ("decay_1", "f8"), ("decay_2", "f8")])

# Read from WIDTH - n, this gives n ones and then zeros: it silences lanes past the end of a batch.
_MASK = np.repeat(np.array([1, 0], np.float32), WIDTH)

_compiled = compiled("blocks", "lanes", "narrow", "shuffle", "wide")


@inlined
def _to_errors(logits: Array, wanted: Array, count: int) -> float:
    """Replace logits with the gradient of the loss, and return its sum."""
    running_sum = repeat(0.0)
    for at in range(0, count, WIDTH):
        probability = fma(tanh(load(logits, at) * 0.5), 0.5, 0.5)
        error = (probability - load(wanted, at)) * load(_MASK, max(WIDTH - (count - at), 0))
        store(logits, at, error)
        running_sum = running_sum + error
    return total(running_sum)


@inlined
def _adam(weights: Array, sums: Array, mean: Array, square: Array, batch: int, step: float, correction: float) -> None:
    for at in range(0, len(weights), WIDTH):
        gradient = load(sums, at) * (1 / batch)
        m = fma(gradient - load(mean, at), 1 - BETA_1, load(mean, at))
        v = fma(gradient * gradient, 1 - BETA_2, load(square, at) * BETA_2)
        store(weights, at, load(weights, at) - step * m / fma(sqrt(v), correction, EPSILON))
        store(mean, at, m)
        store(square, at, v)
        store(sums, at, repeat(0.0))


@inlined
def _narrow_passes(
    table: Array, order: Array, start: int, count: int, weights: Array, inputs: int, units: int, scratch: Scratch
) -> None:
    tile, hidden, logits, wanted, sums, _, _ = scratch
    narrow.gather(table, order, start, count, tile, wanted)
    narrow.forward(weights, inputs, units, count, tile, hidden, logits)
    sums[len(weights) - 1] += _to_errors(logits, wanted, count)
    narrow.backward(weights, inputs, units, count, tile, hidden, logits, sums)


@_compiled
def train(
    table: Array,
    seeds: Array,
    shape: tuple[int, int],
    schedule: tuple[int, int, float],
    states: Array,
    cursors: Array,
    order: Array,
    scratch: Scratch,
    tiles: int,
) -> None:
    """Train `seeds`, a row of weights each, in place: so many tiles on from the cursor, which starts as zeros."""
    (inputs, units), (epochs, batch_size, learning_rate) = shape, schedule
    tile, hidden, logits, wanted, sums, mean, square = scratch
    cursor, rows = cursors[0], len(table)
    weights = seeds[cursor.seed]
    for _ in range(tiles):
        start = cursor.row
        if start == 0 and cursor.epoch == 0:
            weights = seeds[cursor.seed]
            cursor.decay_1 = cursor.decay_2 = 1.0
            for at in range(len(weights)):
                mean[at] = square[at] = 0
            for row in range(rows):
                order[row] = row * (table.size // rows)
        if start == 0:
            shuffle(order[:rows], states[cursor.seed])
        batch = start - start % batch_size
        end = min(batch + batch_size, rows)
        count = min(TILE, end - start)

        if table.ndim == 2:
            # The same work. Sizes that the compiler knows let it unroll the loops, which are short with so few inputs.
            if inputs <= 3 and count == TILE:
                _narrow_passes(table, order, start, TILE, weights, 3, units, scratch)
            else:
                _narrow_passes(table, order, start, count, weights, inputs, units, scratch)
        else:
            wide.gather(table, order, start, count, tile, wanted)
            wide.forward(weights, inputs, units, count, tile, hidden, logits)
            sums[len(weights) - 1] += _to_errors(logits, wanted, count)
            wide.backward(weights, inputs, units, count, tile, hidden, logits, sums)

        cursor.row += count
        if cursor.row == end:
            cursor.decay_1 *= BETA_1
            cursor.decay_2 *= BETA_2
            step, correction = learning_rate / (1 - cursor.decay_1), 1 / np.sqrt(1 - cursor.decay_2)
            _adam(weights, sums, mean, square, end - batch, step, correction)
        if cursor.row == rows:
            cursor.row, cursor.epoch = 0, cursor.epoch + 1
        if cursor.epoch == epochs:
            cursor.epoch, cursor.seed = 0, cursor.seed + 1
        if cursor.seed == len(seeds):
            return


@_compiled
def predict(
    table: Array,
    seeds: Array,
    shape: tuple[int, int],
    order: Array,
    scratch: Scratch,
    result: Array,
    first: int,
    last: int,
) -> None:
    """Fill part of `result`, seeds x rows, with logits. `first` and `last` count each tile once for each seed."""
    inputs, units = shape
    tile, hidden, logits, wanted = scratch
    for turn in range(first, last):
        start, seed = turn // len(seeds) * TILE, turn % len(seeds)
        count = min(TILE, len(table) - start)
        if table.ndim == 2:
            if seed == 0:
                narrow.gather(table, order, start, count, tile, wanted)
            narrow.forward(seeds[seed], inputs, units, count, tile, hidden, logits)
        else:
            if seed == 0:
                wide.gather(table, order, start, count, tile, wanted)
            wide.forward(seeds[seed], inputs, units, count, tile, hidden, logits)
        for at in range(count):
            result[seed, np.uint64(start + at)] = logits[at]
