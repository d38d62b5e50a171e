"""Draws from the `X` and `y` that scikit-learn takes. `X` reaches the models as it was given."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from thornbench.config.schema import AnyCase, Real, RootSeed, Schema, Whole
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Outcome, TaskName
from thornbench.core.records import Array, Dataset, Sample
from thornbench.core.runs import HELD_OUT
from thornbench.core.seeding import Streams
from thornbench.data.source import Data, Source
from thornbench.data.splits import SplitSource
from thornbench.data.subgroups import from_columns
from thornbench.designs.base import Design
from thornbench.designs.indices import Split, checked, design_of
from thornbench.designs.rows import Rows
from thornbench.designs.splits import KFold, RandomSplits, Splitting
from thornbench.display.counted import Given, Text, join, say
from thornbench.metrics.observed import one_column, read_outcomes
from thornbench.usercode.fingerprints import fingerprint

TEST_SIZE = 1 / 3


def _inputs(X: Any, rows: int) -> Any:
    if X is not None:
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        if count != rows:
            raise InputError(f"X has {count:,} rows and y has {rows:,}. They should match.")
    return X


class _SplitKeys(Schema):
    """What `compare` and `splits` say of the outcome and of how to split."""

    task: Annotated[TaskName, AnyCase] | None = None
    test_size: Annotated[Real, Field(gt=0)] = TEST_SIZE
    folds: Annotated[Whole, Field(ge=2)] | None = None
    cv: Any = None
    root_seed: RootSeed = 0
    params: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.cv is not None and (self.folds or self.test_size != TEST_SIZE):
            raise ValueError("`cv` decides the splits, so leave out `folds` and `test_size`")
        return self

    def splitting(self, rows: int) -> Splitting:
        held_out = round(self.test_size * rows if self.test_size < 1 else self.test_size)
        if self.folds:
            held_out = rows // self.folds
        if not 2 <= held_out <= rows - 2:
            raise InputError(f"{'folds' if self.folds else 'test_size'} leaves under 2 of the {rows:,} rows in a set.")
        return KFold(folds=self.folds) if self.folds else RandomSplits(train=rows - held_out, test=held_out)


def _splits_of(cv: Any, X: Any, y: Array, groups: Array | None, classifier: bool, root_seed: int) -> list[Split]:
    """Split as `cross_validate` does, except that a `random_state` left unset is set from the root seed."""
    from sklearn.model_selection import check_cv

    try:
        splitter = copy.copy(check_cv(cv, y, classifier=classifier))
        if hasattr(splitter, "random_state") and splitter.random_state is None:
            splitter.random_state = root_seed % 2**32
        count = splitter.get_n_splits(X, y, groups) if hasattr(splitter, "get_n_splits") else 0
        if count > limits.DRAWS or count * len(y) > limits.SPLIT_ROWS:
            raise InputError(
                f"{count:,} splits of {len(y):,} rows are over the limit of {limits.DRAWS:,} splits, or of "
                f"{limits.SPLIT_ROWS:,} for splits times rows. Use fewer, such as repeated 10-fold cross-validation."
            )
        return checked(splitter.split(X, y, groups), len(y))
    except InputError as error:
        raise InputError(f"cv: {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cv cannot split these rows. Give a splitter that fits them, or a list of (train, test). {error}"
        ) from None


class _GivenSplits(Splitting):
    """The splits that `cv` gave."""

    splits: list[Any]
    mixes_groups: bool

    def sizes(self, rows: int) -> tuple[int, int]:
        return max(len(train) for train, _ in self.splits), max(len(test) for _, test in self.splits)

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Split:
        if self.mixes_groups:
            notes.append("cv puts rows of one group on both sides of a split, which inflates scores. Try GroupKFold.")
        train, test = self.splits[streams.draw - 1]
        if len(test) == 1 and rows.classes is None:
            notes.append("A test set is one row, where RMSE is the absolute error. Its mean over splits is MAE.")
        return train, test

    def describe_splits(self, rows: Rows) -> Text:
        return say("The splits were given.")

    def identity(self, rows: Rows) -> dict[str, Any]:
        return {"splits": fingerprint(self.splits)}

    def require(self, rows: Rows, root_seed: int, draws: Sequence[int]) -> None:
        """Refuse splits that cannot be trained on. Some metrics can score a test set of one class, or of one row."""
        if max(draws) > len(self.splits):
            raise InputError(f"cv gives {len(self.splits):,} splits, not {max(draws):,}. Leave out `draws`.")
        for draw in draws:
            if not rows.can_be_scored(self.splits[draw - 1][0]):
                raise InputError(f"cv: split {draw} trains on a single class, or a single row. Shuffle or stratify.")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Arrays(SplitSource, Data):
    whole: Dataset
    kind: Outcome
    given_design: Design | None = None  # of the splits that `cv` gave

    path: ClassVar[None] = None
    credit: ClassVar[None] = None

    @classmethod
    def of(
        cls, X: Any, y: Any, *, groups: Any = None, subgroups: Any = None, regression: bool | None = None, **given: Any
    ) -> Self:
        """Check the arguments of `compare`, or of `splits`, which has no `X`.

        `regression` is what the models or metrics show. `task` overrules it, and `y` decides in want of both.
        """
        keys = _SplitKeys.parse(given, "splits" if X is None else "compare")
        y = one_column(y, "y")
        if (y == y[:1]).all():
            raise InputError("y has a single value, so there is nothing to predict.")
        kind, outcomes, labels = read_outcomes(y, keys.task, regression)
        numbers = np.arange(len(y))
        groups = None if groups is None else one_column(groups, "groups", len(y))
        members = numbers if groups is None else pd.factorize(groups)[0]
        classes = outcomes.astype(int) if kind.classes else None
        whole = Dataset(_inputs(X, len(y)), outcomes, groups, labels, numbers, keys.params or {})
        if keys.cv is None:
            splitting, design = keys.splitting(len(y)), None
        else:
            splits = _splits_of(keys.cv, X, y, groups, kind.classes > 0, keys.root_seed)
            mixes = groups is not None and any(np.isin(members[test], members[train]).any() for train, test in splits)
            splitting, design = _GivenSplits(splits=splits, mixes_groups=mixes), design_of(splits, len(y))
        return cls(
            source_rows=Rows(numbers, members, classes, stratify=classes is not None),
            splitting=splitting,
            divisions=() if subgroups is None else from_columns(subgroups, len(y)),
            whole=whole,
            kind=kind,
            given_design=design,
        )

    @property
    def outcome(self) -> Outcome:
        return self.kind

    @property
    def task(self) -> TaskName:
        return self.kind.task

    @property
    def design(self) -> Design:
        return self.given_design or self.splitting

    @property
    def draws(self) -> int | None:
        return len(self.splitting.splits) if isinstance(self.splitting, _GivenSplits) else None

    @property
    def groups_kept_whole(self) -> int | None:
        is_mixed = isinstance(self.splitting, _GivenSplits) and self.splitting.mixes_groups
        return None if is_mixed else super().groups_kept_whole

    @property
    def tests_have_two_classes(self) -> bool:
        return not isinstance(self.splitting, _GivenSplits)

    @property
    def largest_set(self) -> int:
        return max(self.splitting.sizes(len(self.source_rows)))

    def source(self, design: Design | None = None) -> Source:
        return self

    def identity(self) -> dict[str, Any]:
        whole = self.whole
        content = fingerprint(whole.inputs, whole.outcomes, whole.labels, self.source_rows.groups)
        identity = {"kind": "arrays", "content": content, "task": self.kind.task}
        if whole.params:
            identity["params"] = fingerprint(whole.params)
        return identity | self.splitting.identity(self.source_rows) | self.identity_of_subgroups()

    def describe(self) -> Text:
        rows = say("The data are {} rows, with a {} outcome.", Given(len(self.source_rows)), self.kind.task)
        return join([rows, self.splitting.describe_splits(self.source_rows)])

    def split(self, streams: Streams) -> Split:
        train, held_out = self.rows(streams)
        return train, held_out

    def draw(self, streams: Streams) -> Sample:
        notes: list[str] = []
        train, held_out = self.rows(streams, notes)
        whole = self.whole
        if hasattr(whole.inputs, "tocsr"):  # not every sparse kind has rows
            whole = replace(whole, inputs=whole.inputs.tocsr())
        tests = {HELD_OUT: whole.only(held_out)}
        return Sample(whole.only(train), tests, tuple(notes), subgroups=self.subgroups([held_out]))
