"""The network on the Numba kernel: packs data and weights into the kernel's layout, and back."""

import numpy as np

from thornbench.core.records import Array, Task
from thornbench.models.mlp import simd_trainer
from thornbench.models.mlp.lanes import COLUMNS, WIDTH
from thornbench.models.mlp.network import Schedule, Weights, initial_weights, shuffle_states


def train(task: Task, units: int, schedule: Schedule) -> Weights:
    table = _table(task.train.inputs)
    table[:, 0] = task.train.outcomes
    packed = _pack(initial_weights(task, units))
    simd_trainer.train_seeds(
        table,
        packed,
        units,
        shuffle_states(task),
        schedule.epochs,
        schedule.batch_size,
        schedule.learning_rate,
    )
    return _unpack(packed, task.train.inputs.shape[1], units)


def logits(weights: Weights, inputs: Array) -> Array:
    return simd_trainer.predict(_table(inputs), _pack(weights), weights.hidden.shape[2])


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _table(inputs: Array) -> Array:
    patients, columns = inputs.shape
    table = np.zeros((patients, _round_up(columns + 1, COLUMNS)), np.float32)
    table[:, 1 : columns + 1] = inputs
    return table


def _unpack(packed: Array, inputs: int, units: int) -> Weights:
    """Views, so that writing to them fills `packed`."""
    end = units * _round_up(inputs + 1, COLUMNS)
    first = packed[:, :end].reshape(len(packed), units, -1).transpose(0, 2, 1)
    second = packed[:, end : end + units + 1, None]
    return Weights(first[:, 1 : inputs + 1], first[:, :1], second[:, :-1], second[:, -1:])


def _pack(weights: Weights) -> Array:
    seeds, inputs, units = weights.hidden.shape
    packed = np.zeros((seeds, _round_up(units * _round_up(inputs + 1, COLUMNS) + units + 1, WIDTH)), np.float32)
    for target, values in zip(_unpack(packed, inputs, units), weights, strict=True):
        target[:] = values
    return packed
