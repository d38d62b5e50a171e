"""What the seeds of one model predict on one test set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from thornbench.core.errors import DIVERGED, SeedError
from thornbench.core.outcomes import Array, Outcome
from thornbench.core.records import Dataset, Trained


class AsGiven(NamedTuple):
    """Outcomes, and each seed's predictions, just as the user gave them."""

    outcomes: Array
    by_seed: list[Array]


@dataclass(frozen=True, eq=False)
class Predictions:
    """On the rows of `test_set` at `positions`, or on all of them. Each kind has a leading axis of seeds.

    The models are asked for each kind once, when a metric first reads it. The parts of a test set share the `answers`.
    """

    models: Trained
    test_set: Dataset
    outcome: Outcome
    seeds: range
    positions: Array | None = None
    answers: dict[str, Array] = field(default_factory=dict, repr=False)
    as_given: AsGiven | None = None  # for the user's own functions, in place of class numbers and chances
    spared_classes: int = 0  # how many its rows may lack, such as those that only the predictions have

    def only(self, positions: Array) -> Self:
        """On some of these rows, as for a subgroup."""
        return replace(self, positions=positions if self.positions is None else self.positions[positions])

    def resampled(self, positions: Array) -> Self:
        """On a resample of these rows. It may miss a rare class by chance, so any two classes will do."""
        return replace(self.only(positions), spared_classes=self.outcome.classes)

    @cached_property
    def rows(self) -> Dataset:
        return self.test_set if self.positions is None else self.test_set.only(self.positions)

    @cached_property
    def outcomes(self) -> Array:
        return self._part(self.test_set.outcomes, axis=0)

    @cached_property
    def lacks_a_class(self) -> bool:
        """Whether these rows have one class only, or fewer than the data."""
        if not self.outcome.classes:
            return False
        return len(np.unique(self.outcomes)) < max(2, self.outcome.classes - self.spared_classes)

    def given_rows(self) -> AsGiven:
        assert self.as_given is not None
        outcomes, by_seed = self.as_given
        return AsGiven(self._part(outcomes, axis=0), [self._part(each, axis=0) for each in by_seed])

    @property
    def groups(self) -> Array | None:
        return None if self.test_set.groups is None else self._part(self.test_set.groups, axis=0)

    @cached_property
    def values(self) -> Array:
        """Chances, or values, as `core.outcomes` lays them out."""
        return self._answer("values", self.models.predict)

    @cached_property
    def decisions(self) -> Array:
        """The class, or value, that each seed gives each row."""
        if self.models.decide:
            return self._answer("decisions", self.models.decide)
        return self.outcome.decide(self.values)

    @cached_property
    def margins(self) -> Array:
        """What the rows are ranked by, laid out as chances are. Chances near 0 or 1 tie where margins do not."""
        return self._answer("margins", self.models.rank) if self.models.rank else self.values

    def labelled(self, classes: Array) -> Array:
        """What the user calls these classes."""
        return self.test_set.labelled(classes) if self.outcome.classes else classes

    def _answer(self, kind: str, ask: Callable[[Any], Array]) -> Array:
        if kind not in self.answers:
            answer = ask(self.test_set.inputs)
            self.require_finite(answer.reshape(len(self.seeds), -1).sum(axis=1), DIVERGED)
            self.answers[kind] = answer
        return self._part(self.answers[kind], axis=1)

    def _part(self, whole: Array, axis: int) -> Array:
        return whole if self.positions is None else whole.take(self.positions, axis)

    def require_finite(self, by_seed: Array, cause: str) -> None:
        if not np.isfinite(by_seed).all():
            raise SeedError(self.seeds[np.isfinite(by_seed).argmin()], cause)


def class_numbers(predicted: Array, labels: Array) -> Array | None:
    """The place of each among the labels, or None unless all of them are labels."""
    distinct, inverse = np.unique(predicted, return_inverse=True)
    places = {label: place for place, label in enumerate(labels.tolist())}
    numbers = [places.get(label) for label in distinct.tolist()]
    return None if None in numbers else np.array(numbers)[inverse].reshape(predicted.shape)
