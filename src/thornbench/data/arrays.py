"""Draws from the `X` and `y` that scikit-learn takes. `X` reaches the models as it was given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from thornbench.config.design import Design
from thornbench.core.counted import Given, Text, join, say
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Outcome, outcome_of
from thornbench.core.records import Array, Dataset, Sample
from thornbench.core.runs import HELD_OUT
from thornbench.core.seeding import Streams
from thornbench.core.usercode import fingerprint
from thornbench.data import description
from thornbench.data.source import Source
from thornbench.data.splitter import Splitter


def _column(values: Any, name: str, rows: int | None = None) -> Array:
    found = np.asarray(values)
    found = found[:, 0] if found.shape[1:] == (1,) else found
    if found.ndim != 1 or len(found) != (rows or len(found)):
        raise InputError(f"{name} should have one value for each row, and its shape is {found.shape}.")
    if missing := int(pd.isna(found).sum()):
        raise InputError(f"{name} is missing on {missing:,} rows. Drop those rows, or fill it in.")
    return found


@dataclass(frozen=True)
class Target:
    """An outcome for every row, and how the rows are split."""

    outcomes: Array
    labels: Array | None
    outcome: Outcome
    splitter: Splitter

    @classmethod
    def of(cls, y: Any, groups: Any, regression: bool | None, test_size: float, folds: int | None) -> "Target":
        """Unless told which, it is a regression when `y` has fractions or over half of its values are different."""
        values = _column(y, "y")
        has_fractions = values.dtype.kind == "f" and bool((values % 1).any())
        if regression is None:
            regression = has_fractions or (values.dtype.kind in "iuf" and 2 * len(np.unique(values)) > len(values))
        try:
            labels, codes = (None, values.astype(float)) if regression else np.unique(values, return_inverse=True)
        except (TypeError, ValueError):
            raise InputError(
                f"y should be {'numbers' if regression else 'labels of one type'}. Check `task`."
            ) from None
        if has_fractions and not regression:
            raise InputError('y is continuous, so it has no classes. Use regressors, with task="regression".')
        if not len(codes) or not np.ptp(codes):
            raise InputError("y has a single value, so there is nothing to predict.")
        classes = 0 if labels is None else len(labels)
        outcome = outcome_of("regression" if regression else "binary" if classes == 2 else "multiclass", classes)
        rows = np.arange(len(values))
        held_out = len(rows) // folds if folds else round(test_size * len(rows) if test_size < 1 else test_size)
        if not 2 <= held_out <= len(rows) - 2:
            raise InputError(f"{'folds' if folds else 'test_size'} leaves under 2 of the {len(rows):,} rows in a set.")
        members = rows if groups is None else pd.factorize(_column(groups, "groups", len(rows)))[0]
        strata = None if regression else codes
        splitter = Splitter(rows, members, strata, len(rows) - held_out, held_out, not regression, folds)
        return cls(codes == 1 if classes == 2 else codes, labels, outcome, splitter)


@dataclass(frozen=True)
class Arrays(Source):
    inputs: Any
    target: Target

    def __post_init__(self) -> None:
        rows = self.inputs.shape[0] if hasattr(self.inputs, "shape") else len(self.inputs)
        if rows != len(self.target.outcomes):
            raise InputError(f"X has {rows:,} rows and y has {len(self.target.outcomes):,}. They should match.")

    @property
    def outcome(self) -> Outcome:
        return self.target.outcome

    @property
    def design(self) -> Design:
        return self.target.splitter.design

    @property
    def tests(self) -> tuple[str, ...]:
        return (HELD_OUT,)

    def identity(self) -> dict[str, Any]:
        target = self.target
        content = fingerprint(self.inputs, target.outcomes, target.labels, target.splitter.groups)
        return {"kind": "arrays", "content": content, "task": self.outcome.task, **target.splitter.identity()}

    def describe(self) -> Text:
        rows = say("The data are {} rows, with a {} outcome.", Given(len(self.target.outcomes)), self.outcome.task)
        return join([rows, description.of_splits(self.target.splitter)])

    def require(self, root_seed: int, draws: Any) -> None:
        self.target.splitter.require(root_seed, draws)

    def draw(self, streams: Streams) -> Sample:
        from sklearn.utils import _safe_indexing  # documented, in spite of its name

        target, notes = self.target, list[str]()
        inputs = self.inputs.tocsr() if hasattr(self.inputs, "tocsr") else self.inputs  # not every sparse kind has rows
        train, held_out = (
            Dataset(_safe_indexing(inputs, rows), target.outcomes[rows], target.splitter.groups[rows], target.labels)
            for rows in target.splitter.split(streams, notes)
        )
        return Sample(train, {HELD_OUT: held_out}, tuple(notes))
