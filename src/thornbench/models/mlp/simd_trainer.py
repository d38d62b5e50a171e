"""The compiled trainer: shuffle, forward pass, backward pass and Adam for one seed, fused.

Lanes run across the examples of a batch. A row of `table` is (outcome, inputs..., zeros), `width`
long. `weights` holds (bias, input weights..., zeros) for each unit, then the output weights, then the
output bias. A batch is worked through in tiles, so that its activations stay in the fastest cache.
"""

from typing import Any

import numpy as np
from numba import njit

from thornbench.core.fingerprint import library_code
from thornbench.core.records import Array
from thornbench.models.mlp.lanes import (
    COLUMNS,
    WIDTH,
    add_totals,
    clamp,
    fma,
    load,
    repeat,
    sqrt,
    store,
    total,
    transpose_rows,
)
from thornbench.models.mlp.shuffle import shuffle

TILE = 128
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8

_inlined = njit(inline="always", error_model="numpy")
# For the passes over a tile, which allocate nothing and so need not count references to their arrays.
_borrowing = njit(error_model="numpy", _nrt=False)  # type: ignore[call-overload]


def _compiled(function: Any) -> Any:
    # Numba's disk cache watches this file alone. Its entries are named after the function, so
    # putting the other files' fingerprint in the name makes an edit to them recompile too.
    function.__qualname__ += "_" + library_code("models/mlp/lanes", "models/mlp/shuffle")
    return njit(cache=True, nogil=True, error_model="numpy")(function)


@_inlined
def _tanh(x: Any) -> Any:
    """A minimax rational fit on ±7, within 2e-6 of tanh everywhere."""
    x = clamp(x, -7.0, 7.0)
    s = x * x
    above = fma(fma(fma(0.0276077658, s, 15.9956841), s, 864.223713), s, 7024.94093)
    below = fma(fma(s + 148.031001, s, 3205.77646), s, 7024.97123)
    return x * above / below


@_inlined
def _through_tanh(error: Any, activation: Any) -> Any:
    return fma(activation * error * -1.0, activation, error)


@_inlined
def _buffer(size: int) -> Array:
    """Zeros that start on a cache line: a load that straddles two costs double."""
    block = np.zeros(size + 2 * WIDTH, np.float32)
    return block[(-(block.ctypes.data // 4)) % WIDTH :]


@_inlined
def _in_order(patients: int) -> Array:
    """Row numbers, then zeros for the lanes that read past the last patient."""
    order = np.zeros(patients + WIDTH, np.uint32)
    for row in range(patients):
        order[row] = row
    return order


@_inlined
def _four(weights: Array, start: int) -> tuple[float, float, float, float]:
    # Unsigned, which spares the test for a negative index.
    at = np.uint64(start)
    return weights[at], weights[at + np.uint64(1)], weights[at + np.uint64(2)], weights[at + np.uint64(3)]


@_borrowing
def _gather(table: Array, order: Array, start: int, count: int, tile: Array) -> None:
    """Copy the next examples into `tile`, one row an input. Row 0 gets the outcomes."""
    width = table.shape[1]
    for column in range(0, width, COLUMNS):
        for at in range(0, count, WIDTH):
            a, b, c, d = transpose_rows(table, width, column, order, start + at)
            store(tile, column * TILE + at, a)
            store(tile, (column + 1) * TILE + at, b)
            store(tile, (column + 2) * TILE + at, c)
            store(tile, (column + 3) * TILE + at, d)


@_borrowing
def _forward(weights: Array, units: int, width: int, tile: Array, count: int, hidden: Array, logits: Array) -> None:
    # Two passes: fused, the chain of dependent steps is too long for the processor to overlap.
    for unit in range(units):
        bias, w1, w2, w3 = _four(weights, unit * width)
        for at in range(0, count, WIDTH):
            z = fma(w2, load(tile, at + 2 * TILE), fma(w1, load(tile, at + TILE), bias))
            store(hidden, unit * TILE + at, fma(w3, load(tile, at + 3 * TILE), z))
    for column in range(COLUMNS, width, COLUMNS):
        for unit in range(units):
            w0, w1, w2, w3 = _four(weights, unit * width + column)
            for at in range(0, count, WIDTH):
                x = column * TILE + at
                z = fma(w0, load(tile, x), load(hidden, unit * TILE + at))
                z = fma(w1, load(tile, x + TILE), z)
                z = fma(w2, load(tile, x + 2 * TILE), z)
                store(hidden, unit * TILE + at, fma(w3, load(tile, x + 3 * TILE), z))
    for at in range(0, count, WIDTH):
        logit = repeat(weights[units * width + units])
        for unit in range(units):
            activation = _tanh(load(hidden, unit * TILE + at))
            store(hidden, unit * TILE + at, activation)
            logit = fma(weights[np.uint64(units * width + unit)], activation, logit)
        store(logits, at, logit)


@_borrowing
def _backward(
    weights: Array, units: int, width: int, tile: Array, count: int, hidden: Array, errors: Array, sums: Array
) -> None:
    """Add this tile's gradients to `sums`. May overwrite `hidden` with the units' own errors."""
    # The first block of inputs shares a pass with the output weight. It is all that Thornbury has.
    for unit in range(units):
        output_sum = a = b = c = d = repeat(0.0)
        for at in range(0, count, WIDTH):
            activation, error = load(hidden, unit * TILE + at), load(errors, at)
            output_sum = output_sum + activation * error
            error = _through_tanh(error, activation)
            a = a + error
            b = fma(error, load(tile, at + TILE), b)
            c = fma(error, load(tile, at + 2 * TILE), c)
            d = fma(error, load(tile, at + 3 * TILE), d)
        output = np.uint64(units * width + unit)
        sums[output] += total(output_sum)
        add_totals(sums, unit * width, weights[output], a, b, c, d)
    if width > COLUMNS:
        for unit in range(units):
            for at in range(0, count, WIDTH):
                store(hidden, unit * TILE + at, _through_tanh(load(errors, at), load(hidden, unit * TILE + at)))
    for column in range(COLUMNS, width, COLUMNS):
        for unit in range(units):
            a = b = c = d = repeat(0.0)
            for at in range(0, count, WIDTH):
                error, x = load(hidden, unit * TILE + at), column * TILE + at
                a = fma(error, load(tile, x), a)
                b = fma(error, load(tile, x + TILE), b)
                c = fma(error, load(tile, x + 2 * TILE), c)
                d = fma(error, load(tile, x + 3 * TILE), d)
            add_totals(sums, unit * width + column, weights[np.uint64(units * width + unit)], a, b, c, d)


@_compiled
def train(
    table: Array, weights: Array, units: int, state: Array, epochs: int, batch_size: int, learning_rate: float
) -> None:
    """Train one seed in place. `weights` is padded to a whole number of lanes."""
    patients, width = table.shape
    size = len(weights)
    order = _in_order(patients)
    tile, hidden = _buffer(width * TILE), _buffer(units * TILE)
    logits, errors = _buffer(TILE), _buffer(TILE)
    sums, mean, square = _buffer(size), _buffer(size), _buffer(size)
    # Read from WIDTH - n, this gives n ones and then zeros: it silences lanes past the end of a batch.
    mask = _buffer(2 * WIDTH)
    mask[:WIDTH] = 1
    decay_1 = decay_2 = 1.0
    for _ in range(epochs):
        shuffle(order[:patients], state)
        for batch in range(0, patients, batch_size):
            end = min(batch + batch_size, patients)
            for start in range(batch, end, TILE):
                count = min(TILE, end - start)
                _gather(table, order, start, count, tile)
                _forward(weights, units, width, tile, count, hidden, logits)
                bias_sum = repeat(0.0)
                for at in range(0, count, WIDTH):
                    probability = fma(_tanh(load(logits, at) * 0.5), 0.5, 0.5)
                    error = (probability - load(tile, at)) * load(mask, max(WIDTH - (count - at), 0))
                    store(errors, at, error)
                    bias_sum = bias_sum + error
                sums[units * width + units] += total(bias_sum)
                _backward(weights, units, width, tile, count, hidden, errors, sums)
            decay_1 *= BETA_1
            decay_2 *= BETA_2
            step, correction = learning_rate / (1 - decay_1), 1 / np.sqrt(1 - decay_2)
            for at in range(0, size, WIDTH):
                gradient = load(sums, at) * (1 / (end - batch))
                m = fma(gradient - load(mean, at), 1 - BETA_1, load(mean, at))
                v = fma(gradient * gradient, 1 - BETA_2, load(square, at) * BETA_2)
                store(weights, at, load(weights, at) - step * m / fma(sqrt(v), correction, EPSILON))
                store(mean, at, m)
                store(square, at, v)
                store(sums, at, repeat(0.0))


@_compiled
def train_seeds(
    table: Array,
    weights: Array,
    units: int,
    states: Array,
    epochs: int,
    batch_size: int,
    learning_rate: float,
) -> None:
    """One call for a whole draw, so that threads give up the interpreter's lock once."""
    for seed in range(len(weights)):
        train(table, weights[seed], units, states[seed], epochs, batch_size, learning_rate)


@_compiled
def predict(table: Array, weights: Array, units: int) -> Array:
    """Logits, seeds x patients."""
    patients, width = table.shape
    order = _in_order(patients)
    tile, hidden = _buffer(width * TILE), _buffer(units * TILE)
    logits = _buffer(TILE)
    result = np.empty((len(weights), patients), np.float32)
    for start in range(0, patients, TILE):
        count = min(TILE, patients - start)
        _gather(table, order, start, count, tile)
        for seed in range(len(weights)):
            _forward(weights[seed], units, width, tile, count, hidden, logits)
            for at in range(count):
                result[seed, np.uint64(start + at)] = logits[at]
    return result
