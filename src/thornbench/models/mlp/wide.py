"""The passes for a wide hidden layer, with lanes across units, so that both are plain matrix products.

Matrices are kept in panels of WIDTH columns. A row of `table` is (inputs..., zeros, outcome). `tile` has panels of
inputs and `hidden` has panels of units, both with a row for each example. `weights` has panels of units, whose rows are
the inputs' weights, zeros, the bias and the output weight. The output bias comes last of all.
"""

import numpy as np

from thornbench.core.records import Array
from thornbench.models.mlp.blocks import ROOMY, STEPS, Walk, block_product
from thornbench.models.mlp.compiling import inlined
from thornbench.models.mlp.lanes import TILE, WIDTH, fma, load, load_one, repeat, round_up, store, tanh, totals, zeros
from thornbench.models.mlp.network import Weights

_PANEL = (TILE + 1) * WIDTH  # of a tile; at a power of two, panels would compete for a few places in the cache
_ROWS, _PANELS = (8, 2) if ROOMY else (4, 1)  # of a block

_ALONG = Walk(row=WIDTH, step=1, run=STEPS, panel=_PANEL)
_DOWN = Walk(row=1, step=WIDTH, run=STEPS * WIDTH, panel=WIDTH * WIDTH)
_weigh, _weigh_one_panel = (block_product(_ROWS, panels, _ALONG, WIDTH) for panels in (_PANELS, 1))
_blame, _blame_one_panel = (block_product(_ROWS, panels, _DOWN, WIDTH, adds=True) for panels in (_PANELS, 1))


def table(inputs: Array, outcomes: Array) -> Array:
    rows = zeros(len(inputs), round_up(round_up(inputs.shape[1], _ROWS) + 1, WIDTH))
    rows[:, : inputs.shape[1]], rows[:, -1] = inputs, outcomes
    return rows.reshape(len(rows), rows.shape[1] // WIDTH, WIDTH)


def pack(weights: Weights) -> Array:
    seeds, inputs, units = weights.hidden.shape
    layer = zeros(seeds, round_up(inputs, _ROWS) + 2, round_up(units, WIDTH))
    layer[:, :inputs, :units] = weights.hidden
    layer[:, -2:-1, :units], layer[:, -1, :units, None] = weights.hidden_bias, weights.output
    packed = zeros(seeds, layer[0].size + WIDTH)
    packed[:, :-WIDTH] = layer.reshape(*layer.shape[:2], -1, WIDTH).swapaxes(1, 2).reshape(seeds, -1)
    packed[:, -1:, None] = weights.output_bias
    return packed


def unpack(packed: Array, inputs: int, units: int) -> Weights:
    seeds, rows = len(packed), round_up(inputs, _ROWS) + 2
    layer = packed[:, :-WIDTH].reshape(seeds, -1, rows, WIDTH).swapaxes(1, 2).reshape(seeds, rows, -1)[:, :, :units]
    return Weights(layer[:, :inputs], layer[:, -2:-1], layer[:, -1, :, None], packed[:, -1:, None])


@inlined
def gather(table: Array, order: Array, start: int, count: int, tile: Array, wanted: Array) -> None:
    panels = table.shape[1]
    for example in range(count):
        row = order[np.uint64(start + example)]
        for panel in range(panels):
            store(tile, panel * _PANEL + example * WIDTH, load(table, row + panel * WIDTH))
    for example in range(count):
        wanted[example] = tile[np.uint64((panels - 1) * _PANEL + example * WIDTH + WIDTH - 1)]


@inlined
def _panels(inputs: int, units: int) -> tuple[int, int]:
    """How many panels `weights` has, and how far apart they are."""
    return round_up(units, WIDTH) // WIDTH, (round_up(inputs, _ROWS) + 2) * WIDTH


@inlined
def forward(weights: Array, inputs: int, units: int, count: int, tile: Array, hidden: Array, logits: Array) -> None:
    (panels, apart), size = _panels(inputs, units), round_up(count, STEPS) * WIDTH
    parts = panels * _PANEL  # a spare panel, for each example's logit before its lanes are added up
    for first in range(0, panels, _PANELS):
        for at in range(0, size, _ROWS * WIDTH):
            if first + _PANELS <= panels:
                _weigh(tile, at, weights, first * apart, apart, hidden, first * _PANEL + at, _PANEL, inputs)
            else:
                _weigh_one_panel(tile, at, weights, first * apart, 0, hidden, first * _PANEL + at, 0, inputs)
        for panel in range(first, min(first + _PANELS, panels)):
            end = (panel + 1) * apart
            bias, output = load(weights, end - 2 * WIDTH), load(weights, end - WIDTH)
            for at in range(0, size, WIDTH):
                activation = tanh(load(hidden, panel * _PANEL + at) + bias)
                store(hidden, panel * _PANEL + at, activation)
                store(hidden, parts + at, fma(activation, output, load(hidden, parts + at) if panel else repeat(0.0)))
    for at in range(0, count, WIDTH):
        store(logits, at, totals(hidden, parts + at * WIDTH) + load_one(weights, len(weights) - 1))


@inlined
def backward(
    weights: Array, inputs: int, units: int, count: int, tile: Array, hidden: Array, errors: Array, sums: Array
) -> None:
    """Add this tile's gradients to `sums`. The units' own errors take the place of their activations."""
    panels, apart = _panels(inputs, units)
    for first in range(0, panels, _PANELS):
        for panel in range(first, min(first + _PANELS, panels)):
            end = (panel + 1) * apart
            output = load(weights, end - WIDTH)
            bias_sum, output_sum = load(sums, end - 2 * WIDTH), load(sums, end - WIDTH)
            for example in range(round_up(count, STEPS)):
                at = panel * _PANEL + example * WIDTH
                activation, error = load(hidden, at), load_one(errors, example)
                output_sum = output_sum + activation * error
                error = fma(activation * error * -1.0, activation, error) * output
                bias_sum = bias_sum + error
                store(hidden, at, error)
            store(sums, end - 2 * WIDTH, bias_sum)
            store(sums, end - WIDTH, output_sum)
        for row in range(0, inputs, _ROWS):
            column, block = row // WIDTH * _PANEL + row % WIDTH, first * apart + row * WIDTH
            if first + _PANELS <= panels:
                _blame(tile, column, hidden, first * _PANEL, _PANEL, sums, block, apart, count)
            else:
                _blame_one_panel(tile, column, hidden, first * _PANEL, 0, sums, block, 0, count)
