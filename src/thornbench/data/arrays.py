"""Draws from the `X` and `y` that scikit-learn takes. `X` reaches the models as it was given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from thornbench.config.design import Design, KFold, RandomSplits, Splitting
from thornbench.config.schema import AnyCase, Real, Schema, Whole
from thornbench.core.counted import Given, Text, join, say
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Binary, Classes, Continuous, Outcome, TaskName
from thornbench.core.records import Array, Dataset, Sample
from thornbench.core.rows import Rows
from thornbench.core.runs import HELD_OUT
from thornbench.core.seeding import Streams
from thornbench.core.usercode import fingerprint
from thornbench.data.keys import MOST_NUMBERED_CLASSES
from thornbench.data.source import Data, Source

TEST_SIZE = 1 / 3


def looks_continuous(y: Array) -> bool:
    """Whether it has fractions, or numbers too scattered to be classes: mostly different, or many seen only once."""
    if y.dtype.kind not in "iuf":
        return False
    counts = np.unique(y, return_counts=True)[1]
    is_scattered = len(counts) > MOST_NUMBERED_CLASSES and (counts == 1).mean() > 0.1
    return bool(_has_fractions(y) or 2 * len(counts) > len(y) or is_scattered)


def _has_fractions(y: Array) -> bool:
    return y.dtype.kind == "f" and bool((y % 1).any())


def _column(given: Any, name: str, rows: int | None = None) -> Array:
    values = np.asarray(given)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim != 1 or rows not in (None, len(values)):
        raise InputError(f"{name} should have one value for each row, and its shape is {values.shape}.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"{name} is missing on {missing:,} rows. Drop those rows, or fill it in.")
    return values


def _outcomes(y: Array, regression: bool) -> tuple[Outcome, Array, Array | None]:
    """The kind of outcome, each row's value as the models take it, and what the user calls each class."""
    if _has_fractions(y) and not regression:
        raise InputError('y is continuous, so it has no classes. Use regressors, with task="regression".')
    try:
        if regression:
            return Continuous(), y.astype(float), None
        labels, codes = np.unique(y, return_inverse=True)
    except (TypeError, ValueError):
        raise InputError(f"y should be {'numbers' if regression else 'labels of one type'}. Check `task`.") from None
    if len(labels) == 2:
        return Binary(), codes == 1, labels
    return Classes(len(labels)), codes, labels


class _Keys(Schema):
    """What `compare` and `splits` say of the outcome and of how to split."""

    task: Annotated[TaskName, AnyCase] | None = None
    test_size: Annotated[Real, Field(gt=0)] = TEST_SIZE
    folds: Annotated[Whole, Field(ge=2)] | None = None

    def design(self, rows: int) -> Splitting:
        held_out = round(self.test_size * rows if self.test_size < 1 else self.test_size)
        if self.folds:
            held_out = rows // self.folds
        if not 2 <= held_out <= rows - 2:
            raise InputError(f"{'folds' if self.folds else 'test_size'} leaves under 2 of the {rows:,} rows in a set.")
        return KFold(folds=self.folds) if self.folds else RandomSplits(train=rows - held_out, test=held_out)


@dataclass(frozen=True, eq=False, repr=False)
class Arrays(Source, Data):
    inputs: Any
    outcomes: Array
    labels: Array | None = None
    kind: Outcome = None
    rows: Rows = None
    splitting: Splitting = None

    path: ClassVar[None] = None
    credit: ClassVar[None] = None

    def __post_init__(self) -> None:
        if isinstance(self.outcomes, Arrays):
            if len(self.outcomes.rows) != (self.inputs.shape[0] if hasattr(self.inputs, "shape") else len(self.inputs)):
                raise InputError("X and y should match.")
            vars(self).update(vars(self.outcomes), inputs=self.inputs, splitter=None)

    @classmethod
    def of(cls, X: Any, y: Any, *, groups: Any = None, regression: bool | None = None, **given: Any) -> Self:
        """`regression` is what the models or metrics show. `task` overrules it, and `y` decides in want of both.

        Without `X`, it can only be split.
        """
        keys = _Keys.parse(given, "splits" if X is None else "compare")
        y = _column(y, "y")
        if keys.task:
            regression = keys.task == "regression"
        elif regression is None:
            regression = looks_continuous(y)
        kind, outcomes, labels = _outcomes(y, regression)
        if (outcomes == outcomes[:1]).all():
            raise InputError("y has a single value, so there is nothing to predict.")
        design = keys.design(len(y))
        numbers = np.arange(len(y))
        members = numbers if groups is None else pd.factorize(_column(groups, "groups", len(y)))[0]
        if X is not None:
            inputs = X.shape[0] if hasattr(X, "shape") else len(X)
            if inputs != len(y):
                raise InputError(f"X has {inputs:,} rows and y has {len(y):,}. They should match.")
        classes = outcomes.astype(int) if kind.classes else None
        return cls(X, outcomes, labels, kind, Rows(numbers, members, classes, stratify=classes is not None), design)

    @property
    def outcome(self) -> Outcome:
        return self.kind

    @property
    def design(self) -> Splitting:
        return self.splitting

    @property
    def tests(self) -> tuple[str, ...]:
        return (HELD_OUT,)

    @property
    def task(self) -> TaskName:
        return self.kind.task

    @property
    def largest_set(self) -> int:
        return max(self.splitting.sizes(len(self.rows)))

    def source(self, design: Design | None = None) -> Source:
        return self

    def identity(self) -> dict[str, Any]:
        content = fingerprint(self.inputs, self.outcomes, self.labels, self.rows.groups)
        return {"kind": "arrays", "content": content, "task": self.kind.task, **self.splitting.identity(self.rows)}

    def describe(self) -> Text:
        rows = say("The data are {} rows, with a {} outcome.", Given(len(self.rows)), self.kind.task)
        return join([rows, self.splitting.describe_splits(self.rows)])

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        self.splitting.require(self.rows, root_seed, draws)

    def split(self, streams: Streams) -> tuple[Array, Array]:
        train, held_out = self.splitting.split(self.rows, streams, [])
        return train, held_out

    def draw(self, streams: Streams) -> Sample:
        from sklearn.utils import _safe_indexing  # documented, in spite of its name

        notes: list[str] = []
        inputs = self.inputs.tocsr() if hasattr(self.inputs, "tocsr") else self.inputs  # not every sparse kind has rows
        train, held_out = (
            Dataset(_safe_indexing(inputs, rows), self.outcomes[rows], self.rows.groups[rows], self.labels)
            for rows in self.splitting.split(self.rows, streams, notes)
        )
        return Sample(train, {HELD_OUT: held_out}, tuple(notes))


class Target:  # until comparing.py calls Arrays.of
    @staticmethod
    def of(y: Any, groups: Any, regression: bool | None, test_size: float, folds: int | None) -> Arrays:
        made = Arrays.of(None, y, groups=groups, regression=regression, test_size=test_size, folds=folds)
        vars(made)["splitter"] = type("S", (), {"split": staticmethod(lambda streams, _: made.split(streams))})
        return made
