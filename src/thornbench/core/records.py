"""The plain values that pass between sources, models and metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from thornbench.core.outcomes import Array as Array
from thornbench.core.outcomes import Outcome
from thornbench.core.seeding import Streams

SIDES = ("held_out", "shifted")


@dataclass(frozen=True)
class Dataset:
    """A matrix of inputs, one row a patient, and their 0/1 outcomes."""

    inputs: Array
    outcomes: Array


@dataclass(frozen=True)
class Sample:
    """One draw's data."""

    train: Dataset
    held_out: Dataset
    shifted: Dataset
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    """What a model needs in order to train every seed of one draw."""

    train: Dataset
    streams: Streams
    seeds: int


@dataclass(frozen=True)
class Trained:
    """Every seed of one draw. `predict` turns inputs into probabilities, one row a seed."""

    predict: Callable[[Array], Array]
    notes: tuple[str, ...] = ()


class Predictions:
    """Every seed's predictions on one test set. Each kind is made when a metric first asks for it."""

    def __init__(self, seeds: int, values: Callable[[], Array], decisions: Callable[["Predictions"], Array]) -> None:
        self.seeds, self._values, self._decisions = seeds, values, decisions

    @classmethod
    def of(cls, outcome: Outcome, values: Array) -> "Predictions":
        """For a model that decides by the usual rule: the likeliest class."""
        return cls(len(values), lambda: values, lambda _: outcome.decide(values))

    @cached_property
    def values(self) -> Array:
        """Chances, or values: see `outcomes`."""
        return self._values()

    @cached_property
    def decisions(self) -> Array:
        """The class, or value, that each seed gives each row."""
        return self._decisions(self)
