"""The plain values that pass between sources, models and metrics."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thornbench.core.outcomes import Array as Array
from thornbench.core.outcomes import Binary, Outcome
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Streams

SIDES = (HELD_OUT, SHIFTED)


@dataclass(frozen=True)
class Dataset:
    """Inputs, one row an example, and their outcomes.

    Args:
        inputs: A matrix of numbers, or anything that the models take.
        outcomes: Booleans, class numbers from 0, or floats.
        groups: An ID for each row, where rows with one ID belong together.
        labels: What the user calls each class, where their models expect those names.
        rows: The number of each row in the inputs that it was taken from.
        params: What a model's `fit` takes besides inputs and outcomes, such as these rows' `sample_weight`.
        recoded: The labels of a table's binary outcome that models see as another, 0 or 1.

    Example:
        >>> import numpy as np
        >>> len(tb.Dataset(np.eye(2), np.array([True, False])).outcomes)
        2
    """

    inputs: Any
    outcomes: Array
    groups: Array | None = None
    labels: Array | None = None
    rows: Array | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    recoded: frozenset[str] = frozenset()

    def only(self, positions: Array) -> "Dataset":
        """Some of its rows. As in `cross_validate`, a parameter with no entry for each row is kept whole."""

        def part(value: Any) -> Any:
            shape = (len(value),) if isinstance(value, list | tuple) else np.shape(value)
            return _take(value, positions) if shape[:1] == self.outcomes.shape else value

        params = {name: part(value) for name, value in self.params.items()}
        inputs = _take(self.inputs, positions)
        outcomes, groups, rows = self.outcomes[positions], part(self.groups), part(self.rows)
        return replace(self, inputs=inputs, outcomes=outcomes, groups=groups, rows=rows, params=params)

    def labelled(self, classes: Array) -> Array:
        """What the user calls the classes with these numbers."""
        numbers = classes.astype(int)
        return numbers if self.labels is None else self.labels[numbers]


def _take(rows: Any, positions: Array) -> Any:
    if isinstance(rows, np.ndarray):
        return rows[positions]
    from sklearn.utils import _safe_indexing  # documented, in spite of its name

    return _safe_indexing(rows, positions)


@dataclass(frozen=True)
class Sample:
    """One draw's data.

    Args:
        train: What the models learn from.
        tests: The test sets, by name.
        notes: What a reader should know about this draw.
        outcome: Its kind of outcome, where the source could not say beforehand how many classes there are.
        subgroups: For names such as "held_out/sex=F", the positions of those rows in their test set.

    Example:
        >>> import numpy as np
        >>> rows = tb.Dataset(np.eye(2), np.array([True, False]))
        >>> list(tb.Sample(rows, {"held_out": rows}).tests)
        ['held_out']
    """

    train: Dataset
    tests: Mapping[str, Dataset]
    notes: tuple[str, ...] = ()
    outcome: Outcome | None = None
    subgroups: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """What a model needs in order to train so many seeds of one draw, from `first_seed` on."""

    train: Dataset
    streams: Streams
    seeds: int
    first_seed: int = 1
    outcome: Outcome = field(default_factory=Binary)

    @property
    def seed_numbers(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)


@dataclass(frozen=True)
class Trained:
    """The seeds of one task. `predict` turns inputs into predictions, one row a seed.

    An estimator also answers for itself: `decide` gives its classes, `rank` its margins, and `score` what a scorer
    makes of each seed on some rows. `versions` are of the packages that it came from. `notes` may grow as it is asked.
    """

    predict: Callable[[Any], Array]
    notes: Collection[str] = ()
    decide: Callable[[Any], Array] | None = None
    rank: Callable[[Any], Array] | None = None
    score: Callable[[Any, Dataset], list[Any]] | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
