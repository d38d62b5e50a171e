"""The one definition of the network that every engine trains: its weights, start and example order."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from thornbench.config.schema import Real, Schema, Whole
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array, Dataset, Task
from thornbench.core.seeding import Purpose


class Schedule(Schema):
    """Adam with torch's defaults on the mean loss, reshuffled every epoch."""

    epochs: Annotated[Whole, Field(ge=1, le=limits.EPOCHS)] = 20
    batch_size: Annotated[Whole, Field(ge=1, le=limits.ROWS)] = 128
    learning_rate: Annotated[Real, Field(gt=0)] = 0.002


class Weights(NamedTuple):
    """logit = tanh(inputs @ hidden + hidden_bias) @ output + output_bias, for each seed."""

    hidden: Array  # seeds x inputs x units
    hidden_bias: Array  # seeds x 1 x units
    output: Array  # seeds x units x outputs
    output_bias: Array  # seeds x 1 x outputs


def refuse_params(train: Dataset) -> None:
    if train.params:
        raise InputError(f"A network that thornbench trains cannot take `{min(train.params)}`. Compare it without.")


def initial_weights(task: Task, units: int) -> Weights:
    """Uniform in ±1/sqrt(fan-in), as `torch.nn.Linear` starts."""
    inputs, outputs = task.train.inputs.shape[1], task.outcome.outputs
    first_size = (inputs + 1) * units
    uniform = np.stack(
        [
            task.streams.generator(Purpose.WEIGHTS, seed).uniform(-1, 1, first_size + (units + 1) * outputs)
            for seed in task.seed_numbers
        ]
    )
    first = (uniform[:, :first_size] / np.sqrt(inputs)).astype(np.float32).reshape(-1, inputs + 1, units)
    second = (uniform[:, first_size:] / np.sqrt(units)).astype(np.float32).reshape(-1, units + 1, outputs)
    return Weights(first[:, :-1], first[:, -1:], second[:, :-1], second[:, -1:])


def shuffle_states(task: Task) -> Array:
    """Where each seed's shuffle starts: seeds x 1."""
    return np.array([[task.streams.word(Purpose.ORDER, seed)] for seed in task.seed_numbers], np.uint64)


def epoch_orders(states: Array, rows: int, epochs: int) -> Iterator[Array]:
    """The order of examples in each epoch: seeds x rows."""
    from thornbench.models.mlp.shuffle import shuffle

    states = states.copy()
    orders = np.tile(np.arange(rows, dtype=np.uint32), (len(states), 1))
    for _ in range(epochs):
        for order, state in zip(orders, states, strict=True):
            shuffle(order, state)
        yield orders.astype(np.int64)
