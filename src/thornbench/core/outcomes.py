"""The kinds of outcome. Each says what its values and predictions look like, and how a network learns it.

Predictions have a leading axis of seeds: the chance of the event (seeds x rows), the chance of each class
(seeds x rows x classes), or the value itself (seeds x rows).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TaskName = Literal["binary", "multiclass", "regression"]


class Outcome(Protocol):
    task: ClassVar[TaskName]
    default_metric: ClassVar[str]

    @property
    def classes(self) -> int:
        """How many, or 0 for a continuous outcome."""

    @property
    def outputs(self) -> int:
        """Of a network that predicts it."""

    def from_outputs(self, outputs: Array) -> Array:
        """Predictions from a network's raw outputs, which have a last axis of `outputs`."""

    def decide(self, predictions: Array) -> Array:
        """The class, or the value, that each prediction points to."""

    def loss(self, outputs: Any, targets: Any, reduction: str) -> Any:
        """On torch tensors. `outputs` has a last axis of `outputs`; `targets` are floats."""


def sigmoid(logits: Array) -> Array:
    """A logit that overflowed becomes NaN, which the job reports."""
    if not np.isfinite(logits).all():
        logits = np.where(np.isfinite(logits), logits, np.nan)
    # The exponential is as precise as the logits are. The rest is in double, so that it does not saturate early.
    with np.errstate(over="ignore"):
        odds_against = np.exp(-logits).astype(float, copy=False)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


@dataclass(frozen=True)
class Binary:
    """Outcomes are booleans."""

    task: ClassVar[TaskName] = "binary"
    default_metric: ClassVar[str] = "accuracy"
    classes: ClassVar[int] = 2
    outputs: ClassVar[int] = 1

    def from_outputs(self, outputs: Array) -> Array:
        return sigmoid(outputs[..., 0])

    def decide(self, predictions: Array) -> Array:
        return predictions > 0.5

    def loss(self, outputs: Any, targets: Any, reduction: str) -> Any:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(outputs.squeeze(-1), targets, reduction=reduction)


@dataclass(frozen=True)
class Classes:
    """Outcomes are whole numbers from 0 to `classes` - 1."""

    classes: int

    task: ClassVar[TaskName] = "multiclass"
    default_metric: ClassVar[str] = "accuracy"

    @property
    def outputs(self) -> int:
        return self.classes

    def from_outputs(self, outputs: Array) -> Array:
        with np.errstate(invalid="ignore"):
            odds = np.exp(outputs.astype(float) - outputs.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def decide(self, predictions: Array) -> Array:
        return predictions.argmax(axis=-1)

    def loss(self, outputs: Any, targets: Any, reduction: str) -> Any:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs.reshape(-1, self.classes), targets.flatten().long(), reduction=reduction)


@dataclass(frozen=True)
class Continuous:
    """Outcomes are floats."""

    task: ClassVar[TaskName] = "regression"
    default_metric: ClassVar[str] = "rmse"
    classes: ClassVar[int] = 0
    outputs: ClassVar[int] = 1

    def from_outputs(self, outputs: Array) -> Array:
        return outputs[..., 0].astype(float)

    def decide(self, predictions: Array) -> Array:
        return predictions

    def loss(self, outputs: Any, targets: Any, reduction: str) -> Any:
        from torch.nn.functional import mse_loss

        return mse_loss(outputs.squeeze(-1), targets, reduction=reduction)


def outcome_of(task: TaskName, classes: int = 2) -> Outcome:
    kinds: dict[str, Outcome] = {"binary": Binary(), "multiclass": Classes(classes), "regression": Continuous()}
    return kinds[task]


def standardised(outcome: Outcome, outcomes: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Targets for a network, and what turns its raw outputs into predictions. It learns values in units of their SD."""
    if outcome.classes:
        return outcomes, outcome.from_outputs
    centre, scale = outcomes.mean(), outcomes.std() or 1.0
    return (outcomes - centre) / scale, lambda outputs: centre + scale * outcome.from_outputs(outputs)
