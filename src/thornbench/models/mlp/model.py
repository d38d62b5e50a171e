"""The built-in network: one layer of tanh units, on either engine."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from thornbench.config.schema import AnyCase, Whole
from thornbench.core import limits
from thornbench.core.errors import DIVERGED, InputError, SeedError
from thornbench.core.outcomes import Outcome, standardised
from thornbench.core.records import Array, Dataset, Task, Trained
from thornbench.display.counted import Given, Text, how_many, say
from thornbench.models.base import Model, ModelKeys
from thornbench.models.mlp.network import Schedule, Weights, refuse_params

GPU_DRAWS_AT_ONCE = 64
NUMBERS_IN_A_STACK = 100_000_000  # of the draws' inputs and their seeds' orders of rows
LARGEST_OUTPUT_WEIGHT = 1e4  # in log-odds; a probability is 0 or 1 in double precision long before this
BYTES_A_WEIGHT = 24  # with its first value in double precision, its gradient and Adam's moments


class MLP(Schedule, ModelKeys):
    """A network with one hidden tanh layer. Both engines start from the same weights and example order.

    Args:
        hidden: Units in the hidden layer.
        epochs: Passes over the training rows.
        batch_size: Rows in a step of Adam.
        learning_rate: Adam's step size.
        engine: "torch" for any outcome, or "compiled", which is faster and for binary outcomes.
        device: "cpu", or "cuda" with the torch engine.
        features: The columns of a table that it sees. By default, all of `data.features`.

    Example:
        >>> tb.Study(model=tb.MLP(hidden=4, engine="compiled")).run(draws=2, progress=False).seeds
        20
    """

    kind: Literal["mlp"] = "mlp"
    hidden: Annotated[Whole, Field(ge=1, le=limits.HIDDEN_UNITS)] = 12
    engine: Annotated[Literal["torch", "compiled"], AnyCase] = "torch"
    device: Annotated[Literal["cpu", "cuda"], AnyCase] = "cpu"

    @model_validator(mode="after")
    def _engine_has_device(self) -> Self:
        if self.engine == "compiled" and self.device == "cuda":
            raise ValueError("the compiled engine runs on the CPU; `device: cuda` needs `engine: torch`")
        return self

    @property
    def thread_safe(self) -> bool:
        return self.engine == "compiled"

    @property
    def draws_at_once(self) -> int:
        return GPU_DRAWS_AT_ONCE if self.device == "cuda" else 1

    def prepared(self, outcome: Outcome, key: str) -> Model:
        if self.engine == "compiled" and outcome.task != "binary":
            raise InputError(
                f"{key}: the compiled engine is for binary outcomes. For {outcome.task}, set `engine: torch`."
            )
        return self

    def describe(self) -> Text:
        sizes = map(Given, (self.hidden, self.learning_rate, self.batch_size))
        template = "a network of {} tanh units (Adam, learning rate {}, batches of {}, {})"
        return say(template, *sizes, how_many(self.epochs, "epoch"))

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        refuse_params(tasks[0].train)
        self._require_memory(tasks)
        scaled = [standardised(task.outcome, task.train.outcomes) for task in tasks]
        tasks = [
            replace(task, train=Dataset(np.asarray(task.train.inputs), targets))
            for task, (targets, _) in zip(tasks, scaled, strict=True)
        ]
        logits: Callable[[Weights, Array], Array]
        if self.engine == "compiled":
            from thornbench.models.mlp import compiled_engine

            logits = compiled_engine.logits
            weights = [compiled_engine.train(task, self.hidden, self) for task in tasks]
        else:
            from thornbench.models.mlp import torch_engine

            logits = torch_engine.logits
            weights = []
            for stack in _stacks(tasks):
                weights += torch_engine.train(stack, self.hidden, self, self.device)
        return [
            _trained(task, each, to_predictions, logits)
            for task, each, (_, to_predictions) in zip(tasks, weights, scaled, strict=True)
        ]

    def _require_memory(self, tasks: Sequence[Task]) -> None:
        needed = sum(task.seeds * task.train.inputs.shape[1] for task in tasks) * self.hidden * BYTES_A_WEIGHT
        if not hasattr(os, "sysconf"):  # Windows
            return
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if needed > memory:
            raise InputError(
                f"The networks' weights need about {needed / 1e9:,.0f} GB of memory, and this machine has "
                f"{memory / 1e9:,.0f} GB. Lower `hidden` or `seeds`, or use fewer features."
            )


def _stacks(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    """Draws that can train together, being of one shape, and no more of them than NUMBERS_IN_A_STACK allows."""
    for ((rows, inputs), seeds, _), alike in groupby(tasks, lambda t: (t.train.inputs.shape, t.seeds, t.outcome)):
        most = max(1, NUMBERS_IN_A_STACK // (rows * (inputs + seeds)))
        while stack := list(islice(alike, most)):
            yield stack


def _trained(
    task: Task, weights: Weights, finish: Callable[[Array], Array], logits: Callable[[Weights, Array], Array]
) -> Trained:
    # A tanh network can blow up and still give finite scores, which would pass for results.
    sound = (abs(weights.output) < LARGEST_OUTPUT_WEIGHT).all(axis=(1, 2))
    if not sound.all():
        raise SeedError(task.seed_numbers[sound.argmin()], DIVERGED)
    return Trained(lambda inputs: finish(logits(weights, np.asarray(inputs)).reshape(task.seeds, len(inputs), -1)))
