"""The network on the Numba kernel: lays out data, weights and working space, and calls it a stretch at a time."""

import math
from types import ModuleType

import numpy as np

from thornbench.core import progress
from thornbench.core.records import Array, Task
from thornbench.models.mlp import narrow, simd_trainer, wide
from thornbench.models.mlp.lanes import TILE, WIDTH, round_up, zeros
from thornbench.models.mlp.network import Schedule, Weights, initial_weights, shuffle_states

# Compiled code cannot be interrupted, so it returns after this many weights times tiles: about a tenth of a second.
WORK_AT_ONCE = 10_000_000
# From here up, few lanes are left empty when they run across units.
WIDE_INPUTS, WIDE_UNITS = 16, 32


def train(task: Task, units: int, schedule: Schedule) -> Weights:
    shape = task.train.inputs.shape[1], units
    layout = _layout(*shape)
    table, packed = layout.table(task.train.inputs, task.train.outcomes), layout.pack(initial_weights(task, units))
    settings = schedule.epochs, schedule.batch_size, float(schedule.learning_rate)
    states, cursor, order = shuffle_states(task), np.zeros(1, simd_trainer.CURSOR), _in_order(table)
    scratch = *_scratch(*shape), *zeros(3, packed.shape[1])
    while cursor[0]["seed"] < task.seeds:
        progress.tick()
        simd_trainer.train(table, packed, shape, settings, states, cursor, order, scratch, _tiles(packed))
    return layout.unpack(packed, *shape)


def logits(weights: Weights, inputs: Array) -> Array:
    shape = weights.hidden.shape[1:]
    layout = _layout(*shape)
    table, packed = layout.table(inputs, np.zeros(len(inputs))), layout.pack(weights)
    order, scratch = _in_order(table), _scratch(*shape)
    result = np.empty((len(packed), len(table)), np.float32)
    turns, at_once = len(packed) * round_up(len(table), TILE) // TILE, _tiles(packed)
    for first in range(0, turns, at_once):
        progress.tick()
        simd_trainer.predict(table, packed, shape, order, scratch, result, first, min(first + at_once, turns))
    return result


def _layout(inputs: int, units: int) -> ModuleType:
    return wide if inputs >= WIDE_INPUTS and units >= WIDE_UNITS else narrow


def _tiles(packed: Array) -> int:
    """How many to work through in one call. A tile also has a fixed cost, worth some hundreds of weights."""
    return max(1, WORK_AT_ONCE // (packed.shape[1] + 200))


def _in_order(table: Array) -> Array:
    """Where each row begins, then zeros for the lanes that read past the last row."""
    order = np.arange(len(table) + WIDTH, dtype=np.uint32) * math.prod(table.shape[1:])
    order[len(table) :] = 0
    return order


def _scratch(inputs: int, units: int) -> tuple[Array, ...]:
    """Room, in either layout, for a tile's inputs, activations, logits and outcomes."""
    tile, hidden = (zeros((size + 3 * WIDTH) * narrow.STRIDE) for size in (inputs, units))
    return tile, hidden, *zeros(2, TILE)
