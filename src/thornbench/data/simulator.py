"""The user's own source of draws: a simulator function, or an object with a `draw` method."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np

from thornbench.config.schema import AnyCase, Schema
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Outcome, TaskName, outcome_of
from thornbench.core.records import SIDES, Dataset, Sample
from thornbench.core.seeding import Purpose, Streams
from thornbench.data.source import Data, Source
from thornbench.designs.base import Design, Fresh
from thornbench.designs.kinds import DesignField
from thornbench.display.counted import Given, Text, say
from thornbench.usercode.fingerprints import fingerprint

_CONTRACT = (
    "The simulator should return three (inputs, outcomes) pairs: training, held-out and shifted; or the training pair "
    'and named test sets, as in `train, {"held_out": pair}`. Inputs are finite matrices with the same columns. '
    "There is one outcome a row: 0 or 1, unless `task` is multiclass (0, 1, 2 and so on) or regression."
)


class Simulator(Schema, Data):
    """Your own source of fresh samples.

    Args:
        function: Takes a NumPy generator, which must be its only source of randomness. It returns (inputs, outcomes)
            pairs: `train, {"name": pair, ...}` for any test sets, or `train, held_out, shifted`. In its place may
            stand an object whose `draw(streams)` returns a `Sample`.
        task: "binary", "multiclass" or "regression".
        design: How its draws relate, if they are not independent.

    Example:
        >>> def world(generator):
        ...     inputs = generator.normal(size=(2, 100, 3))
        ...     train, test = zip(inputs, inputs.sum(axis=2))
        ...     return train, {"fresh": test}
        >>> study = tb.Study(data=tb.Simulator(world, task="regression"), model=tb.Linear())
        >>> study.run(progress=False).tests
        ['fresh']
    """

    positional = ("function",)

    kind: Literal["simulator"] = "simulator"
    function: Any
    task: Annotated[TaskName, AnyCase] = "binary"
    design: DesignField = Fresh()

    path: ClassVar[None] = None
    credit: ClassVar[None] = None

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, function: Any, *, task: str = ..., design: Any = ...) -> None: ...

    def source(self, design: Design | None = None) -> Source:
        if not callable(getattr(self.function, "draw", self.function)):
            raise InputError("Simulator: give a function of a NumPy generator, or an object with a `draw` method.")
        return _DrawnByObject(self) if hasattr(self.function, "draw") else _Simulated(self)


def adopt(value: Any) -> Simulator | None:
    """A function, or an object in the role of a source, given as a study's data."""
    if not callable(getattr(value, "draw", value)):
        return None
    outcome = getattr(value, "outcome", "binary")
    fields = {"task": getattr(outcome, "task", outcome), "design": getattr(value, "design", Fresh())}
    return Simulator.model_validate({"function": value, **fields})


@dataclass(frozen=True)
class _Simulated(Source):
    given: Simulator

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.given.task)

    @property
    def design(self) -> Design:
        return self.given.design

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {"kind": "simulator", "function": fingerprint(self.given.function)}
        if self.given.task != "binary":
            identity["task"] = self.given.task
        if self.given.task == "multiclass":
            identity["rechecked"] = {"why": "the Brier score of two classes was doubled"}
        return identity

    def describe(self) -> Text:
        name = getattr(self.given.function, "__name__", type(self.given.function).__name__)
        return say("The data come from the simulator {}, with a {} outcome.", Given(name), self.given.task)

    def draw(self, streams: Streams) -> Sample:
        generator = streams.generator(Purpose.SIMULATOR)
        untouched = pickle.dumps(generator)
        sample = self._checked(self.given.function(generator))
        if pickle.dumps(generator) == untouched:
            raise InputError("The simulator never used its generator. Take all randomness from it, so draws are fresh.")
        return sample

    def _checked(self, returned: Any) -> Sample:
        try:
            train, tests = _named(returned)
            sets = [_dataset(each) for each in (train, *tests.values())]
        except (TypeError, ValueError, KeyError):
            raise InputError(_CONTRACT) from None
        task, outcomes = self.given.task, np.concatenate([each.outcomes.ravel() for each in sets])
        valid: dict[str, Callable[[], Any]] = {
            "binary": lambda: np.isin(outcomes, (0, 1)),
            "multiclass": lambda: np.isfinite(outcomes) & (outcomes >= 0) & (outcomes.round() == outcomes),
            "regression": lambda: np.isfinite(outcomes),
        }
        if not (tests and valid[task]().all() and all(_fits(each, sets[0]) for each in sets)):
            raise InputError(_CONTRACT)
        kind = {"binary": bool, "multiclass": int, "regression": float}[task]
        train, *sets = (replace(each, outcomes=each.outcomes.astype(kind)) for each in sets)
        outcome = outcome_of(task, max(2, int(outcomes.max()) + 1))
        return Sample(train, dict(zip(map(str, tests), sets, strict=True)), getattr(returned, "notes", ()), outcome)


@dataclass(frozen=True)
class _DrawnByObject(_Simulated):
    def identity(self) -> dict[str, Any]:
        stated: object = getattr(self.given.function, "identity", dict)()
        return super().identity() | {"stated": fingerprint(stated)}

    def describe(self) -> Text:
        own = getattr(self.given.function, "describe", None)
        return say("{}", Given(own())) if own else super().describe()

    def draw(self, streams: Streams) -> Sample:
        return self._checked(self.given.function.draw(streams))


def _named(returned: Any) -> tuple[Any, Mapping[str, Any]]:
    if hasattr(returned, "tests"):
        return returned.train, returned.tests
    if isinstance(returned, Mapping):
        return returned["train"], {name: pair for name, pair in returned.items() if name != "train"}
    train, *tests = returned
    if len(tests) == 1 and isinstance(tests[0], Mapping):
        return train, tests[0]
    return train, dict(zip(SIDES, tests, strict=True))


def _dataset(pair: Any) -> Dataset:
    inputs, outcomes = (pair.inputs, pair.outcomes) if hasattr(pair, "inputs") else pair
    return Dataset(np.asarray(inputs, float), np.asarray(outcomes, float), getattr(pair, "groups", None))


def _fits(rows: Dataset, train: Dataset) -> bool:
    shaped = rows.inputs.ndim == 2 and rows.inputs.shape[1:] == train.inputs.shape[1:]
    return shaped and rows.outcomes.shape == rows.inputs.shape[:1] and bool(np.isfinite(rows.inputs).all())
