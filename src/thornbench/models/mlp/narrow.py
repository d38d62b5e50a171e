"""The passes for a narrow hidden layer, with lanes across examples.

A row of `table` is (outcome, inputs..., zeros). `tile` has a row for each of its columns, with ones in place of the
outcomes, and `hidden` has a row for each unit. `weights` holds blocks of four units by four columns, so that the bias
is the weight of column 0, then the output weights. The output bias comes last of all.
"""

from typing import Any

import numpy as np

from thornbench.core.records import Array
from thornbench.models.mlp.blocks import ROOMY, Walk, block_product, dot_products
from thornbench.models.mlp.compiling import inlined
from thornbench.models.mlp.lanes import (
    TILE,
    WIDTH,
    add_totals,
    fma,
    load,
    load_fourfold,
    load_one,
    repeat,
    round_up,
    store,
    tanh,
    total,
    transpose_rows,
    zeros,
)
from thornbench.models.mlp.network import Weights

STRIDE = TILE + WIDTH  # between rows; at a power of two, they would compete for a few places in the cache
_SPAN = 4 * WIDTH if ROOMY else WIDTH  # the examples that are weighed at once
_BAND = 32  # the rows of `tile` that the backward pass keeps in the fastest cache

_weigh = block_product(4, _SPAN // WIDTH, Walk(row=4, step=1, run=WIDTH, panel=4 * WIDTH), STRIDE)
_dot_products = dot_products(STRIDE)


def table(inputs: Array, outcomes: Array) -> Array:
    rows = zeros(len(inputs), round_up(inputs.shape[1] + 1, 4))
    rows[:, 0], rows[:, 1 : inputs.shape[1] + 1] = outcomes, inputs
    return rows


def pack(weights: Weights) -> Array:
    seeds, inputs, units = weights.hidden.shape
    layer = zeros(seeds, round_up(inputs + 1, 4), round_up(units, 4))
    layer[:, :1, :units], layer[:, 1 : inputs + 1, :units] = weights.hidden_bias, weights.hidden
    end = layer[0].size
    packed = zeros(seeds, end + round_up(layer.shape[2] + 1, WIDTH))
    packed[:, :end] = layer.reshape(seeds, layer.shape[1] // 4, 4, -1, 4).transpose(0, 3, 1, 4, 2).reshape(seeds, end)
    packed[:, end : end + units, None], packed[:, -1:, None] = weights.output, weights.output_bias
    return packed


def unpack(packed: Array, inputs: int, units: int) -> Weights:
    seeds, width = len(packed), round_up(inputs + 1, 4)
    end = round_up(units, 4) * width
    blocks = packed[:, :end].reshape(seeds, -1, width // 4, 4, 4)
    layer = blocks.transpose(0, 2, 4, 1, 3).reshape(seeds, width, -1)[:, :, :units]
    return Weights(layer[:, 1 : inputs + 1], layer[:, :1], packed[:, end : end + units, None], packed[:, -1:, None])


@inlined
def gather(table: Array, order: Array, start: int, count: int, tile: Array, wanted: Array) -> None:
    for at in range(0, count, WIDTH):
        store(tile, at, repeat(1.0))
        for column in range(0, table.shape[1], 4):
            a, b, c, d = transpose_rows(table, column, order, start + at)
            store(tile if column else wanted, column * STRIDE + at, a)
            store(tile, (column + 1) * STRIDE + at, b)
            store(tile, (column + 2) * STRIDE + at, c)
            store(tile, (column + 3) * STRIDE + at, d)


@inlined
def _three_inputs(tile: Array, at: int) -> tuple[Any, Any, Any]:
    return load(tile, STRIDE + at), load(tile, 2 * STRIDE + at), load(tile, 3 * STRIDE + at)


@inlined
def forward(weights: Array, inputs: int, units: int, count: int, tile: Array, hidden: Array, logits: Array) -> None:
    width = round_up(inputs + 1, 4)
    outputs = round_up(units, 4) * width
    # Two passes: fused, the chain of dependent steps is too long for the processor to overlap.
    if width == 4:  # too short a sum to gain from blocks
        for unit in range(units):
            bias, u = load_one(weights, 4 * unit), load_one(weights, 4 * unit + 1)
            v, w = load_one(weights, 4 * unit + 2), load_one(weights, 4 * unit + 3)
            for at in range(0, count, WIDTH):
                x, y, z = _three_inputs(tile, at)
                store(hidden, unit * STRIDE + at, fma(w, z, fma(v, y, fma(u, x, bias))))
    else:
        for at in range(0, count, _SPAN):
            for unit in range(0, units, 4):
                _weigh(weights, unit * width, tile, at, WIDTH, hidden, unit * STRIDE + at, WIDTH, width)
    for at in range(0, count, WIDTH):
        logit = load_one(weights, len(weights) - 1)
        for unit in range(units):
            activation = tanh(load(hidden, unit * STRIDE + at))
            store(hidden, unit * STRIDE + at, activation)
            logit = fma(load_one(weights, outputs + unit), activation, logit)
        store(logits, at, logit)


@inlined
def backward(
    weights: Array, inputs: int, units: int, count: int, tile: Array, hidden: Array, errors: Array, sums: Array
) -> None:
    """Add this tile's gradients to `sums`. The units' own errors may take the place of their activations."""
    width = round_up(inputs + 1, 4)
    outputs = round_up(units, 4) * width
    # The first four columns share a pass with the output weight.
    for unit in range(units):
        output_sum = bias = a = b = c = repeat(0.0)
        for at in range(0, count, WIDTH):
            activation, error = load(hidden, unit * STRIDE + at), load(errors, at)
            output_sum = output_sum + activation * error
            error = fma(activation * error * -1.0, activation, error)
            x, y, z = _three_inputs(tile, at)
            bias, a, b, c = bias + error, fma(error, x, a), fma(error, y, b), fma(error, z, c)
            if width > 4:
                store(hidden, unit * STRIDE + at, error)
        sums[np.uint64(outputs + unit)] += total(output_sum)
        add_totals(sums, unit // 4 * 4 * width + unit % 4 * 4, load_one(weights, outputs + unit), bias, a, b, c)
    for band in range(4, width, _BAND):
        for unit in range(0, units, 4):
            for column in range(band, min(band + _BAND, width), 4):
                block = unit * width + column * 4
                gradients = _dot_products(hidden, unit * STRIDE, tile, column * STRIDE, count)
                store(sums, block, load(sums, block) + gradients * load_fourfold(weights, outputs + unit))
