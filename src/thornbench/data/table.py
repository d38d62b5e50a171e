"""A user's table as a study's data, and its draws: splits that share rows, or disjoint cuts that do not."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from thornbench.core import limits
from thornbench.core.errors import InputError, suggestion
from thornbench.core.fingerprint import digest
from thornbench.core.outcomes import Outcome
from thornbench.core.records import SIDES, Array, Dataset, Sample
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Purpose, Streams
from thornbench.data import encoding
from thornbench.data.cohort import Cohort, load
from thornbench.data.keys import TableKeys
from thornbench.data.source import Data
from thornbench.data.splits import SplitSource
from thornbench.data.summary import CohortSummary, describe, summarise
from thornbench.designs.base import Design, Fresh
from thornbench.designs.rows import Rows
from thornbench.designs.splits import Forward, RandomSplits, Resplit, Splitting
from thornbench.display import privacy
from thornbench.display.counted import Given, Part, Text, join, listed, say
from thornbench.io.sheet import header_key


class Table(TableKeys, Data):
    """A table with a row for each example. Its draws are resplits, unless `disjoint` cuts it into independent ones.

    Args:
        path: A file, or a DataFrame.
        encoding: Of a text file.
        sheet: Of a workbook, if several have the columns.
        decimal: The decimal mark, where the numbers do not show it.
        date_format: Such as "%d/%m/%Y", where the dates do not show it.
        outcome: The column to predict.
        task: "binary", "multiclass" or "regression".
        positive: The labels of a binary outcome's event, unless it is 0/1 or true/false.
        negative: Its other labels. Rows with neither are then dropped.
        features: The columns to predict from.
        categorical: Features whose numbers are codes.
        missing: More cells that mean missing, such as -99.
        not_missing: Labels that only look like missing-value markers, such as NA.
        exact_labels: Keep apart labels that differ only in letter case, or by a final ".0".
        shift: `column` with `source` or `from`, and optionally `each`. Without it, the one test set is held_out.
        group: A column of IDs. Rows with one ID stay on one side of every split.
        subgroups: Columns whose values divide the held-out and shifted rows into further test sets. A column of
            numbers takes the first value of each band after the lowest, as in ["sex", {"age": [65, 80]}].
        train: Training rows a draw.
        held_out: Held-out rows a draw.
        shifted: Shifted rows a draw.
        stratify: Keep the classes' shares in each split. By default, only a table without a shift does.
        disjoint: Cut the table into draws that share no row.
        credit: The source and licence of the data, for the report.

    Example:
        >>> tb.Table("homes.csv", outcome="price", task="regression", features=["area", "rooms"]).features
        ('area', 'rooms')
    """

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, path: Any = ..., *, outcome: str, features: Any, **keys: Any) -> None: ...

    @property
    def tests(self) -> Sequence[str]:
        return SIDES if self.shift else (HELD_OUT,)

    def source(self, design: Design | None = None) -> "TableSource":
        """Read the table, and plan its draws. By default they use the whole of the shifted side."""
        if isinstance(design, Forward) and not design.column:
            raise InputError("design.column: is missing; name the column of dates that orders the table.")
        cohort = load(self, design.column if isinstance(design, Forward) else None)
        classes = cohort.outcomes.astype(int) if cohort.outcome.classes else None
        stratify = classes is not None and (not self.shift if self.stratify is None else self.stratify)
        rows = Rows(np.flatnonzero(~cohort.is_shifted), cohort.patients, classes, stratify, cohort.times)
        splitting = _splitting(self, design, len(rows))
        shifted_rows = int(cohort.is_shifted.sum())
        if self.shifted and self.shifted > shifted_rows:
            raise InputError(f"data.shifted is more than the {shifted_rows:,} usable shifted rows. Lower it.")
        if self.disjoint and cohort.sites:
            raise InputError("data.shift.each resamples each site, so its draws cannot be `disjoint`. Leave one out.")
        return TableSource(
            source_rows=rows,
            splitting=splitting,
            divisions=cohort.divisions,
            # Workers get the cohort, in which IDs are numbers and unused columns are gone, and never the user's frame.
            table=self.model_copy(update={"frame": None}),
            cohort=cohort,
            shifted=self.shifted or shifted_rows,
        )

    def design_of_draws(self, root_seed: int, draws: Sequence[int]) -> Design:
        if self.disjoint:
            return Fresh()
        if self.path and not self.path.exists():
            raise InputError(
                f"Intervals for resplits need the size of the table, and {self.path} is not there. "
                f"Put it back, or give the sizes under the key `{'resplit' if self.shift else 'design'}`."
            )
        return self.source().design_of(root_seed, draws)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableSource(SplitSource):
    """The draws of a table. Each has `shifted` rows besides its training and held-out rows."""

    table: TableKeys
    cohort: Cohort
    shifted: int
    raw: bool = False
    labels_are_read: bool = False
    _cuts: dict[int, list[list[Array]]] = field(default_factory=dict)  # by root seed

    thread_safe: ClassVar[bool] = True

    @property
    def outcome(self) -> Outcome:
        return self.cohort.outcome

    @property
    def design(self) -> Design:
        if self.table.disjoint:
            return Fresh()
        if not self.shifted:
            return self.splitting
        train, held_out, shifted = self._sizes
        source_rows, shifted_rows = len(self.source_rows), len(self._shifted_rows)
        return Resplit(
            train=train, held_out=held_out, shifted=shifted, source_rows=source_rows, shifted_rows=shifted_rows
        )

    @property
    def pools(self) -> Mapping[str, Array]:
        shifted = {SHIFTED: self._shifted_rows.numbers} if self.shifted else {}
        return {HELD_OUT: self.source_rows.numbers, **shifted, **self.cohort.sites}

    @property
    def recoded(self) -> frozenset[str]:
        return self.cohort.recoded

    @property
    def largest_set(self) -> int:
        return max(self._sizes)

    @property
    def independent_rows(self) -> bool:
        return self.table.disjoint and bool(self.cohort.patients.max() + 1 == len(self.cohort.patients))

    @cached_property
    def summary(self) -> CohortSummary:
        return summarise(self.cohort)

    def identity(self) -> dict[str, Any]:
        """By content, so that the same table saved another way keeps its stored draws."""
        cohort = self.cohort
        content = hashlib.sha256(repr([feature.levels is None for feature in cohort.features]).encode())
        outcomes = cohort.outcomes.astype(int) if cohort.classes else cohort.outcomes
        for array in (*(each.values for each in cohort.features), outcomes, cohort.is_shifted, cohort.patients):
            content.update(np.ascontiguousarray(array).data)
        names = [feature.name for feature in cohort.features]
        identity = {"kind": "table", "content": content.hexdigest(), "features": names, "disjoint": self.table.disjoint}
        identity |= self.splitting.identity(self.source_rows) | {"shifted": self.shifted} | self.identity_of_subgroups()
        if self.table.disjoint:
            identity.pop("corrected", None)  # it is about resplits, which disjoint cuts are not
        if self.table.task != "binary":
            identity["task"] = self.table.task
        if self.raw:
            identity["raw"] = digest([feature.levels for feature in cohort.features])
        if cohort.sites:
            identity["sites"] = digest([(name, rows.tolist()) for name, rows in cohort.sites.items()])
        return identity | self._identity_of_classes()

    def _identity_of_classes(self) -> dict[str, Any]:
        labels = self.cohort.labels
        if labels is None:
            named: list[Any] = sorted(self.recoded & {"0", "1"})
        else:
            named = [] if labels.tolist() == list(range(len(labels))) else labels.tolist()
        identity: dict[str, Any] = {}
        if len(self.cohort.classes) == 2:
            identity["two_classes"] = {"corrected": "the Brier score of two classes was doubled"}
        if named and self.labels_are_read:
            why = "a class that its model or scorer names was taken for another"
            identity["rechecked"] = {"why": why, "labels": digest(named)}
        return identity

    def describe(self) -> Text:
        sentences: list[Part] = [describe(self.table, self.cohort), self.splitting.describe_splits(self.source_rows)]
        if self.table.disjoint:
            train, held_out = map(privacy.rows, self._sizes[:2])
            template = "Each draw is a separate part of the table, with {} training and {} held-out rows."
            sentences[-1] = say(template, train, held_out)
        if self.shifted:
            how = "that no other draw has" if self.table.disjoint else "sampled with replacement"
            individuals = min(self.shifted, self.cohort.individuals(self._shifted_rows.numbers))
            sentences.append(say("It also takes {} shifted rows {}.", privacy.rows(self.shifted, individuals), how))
        if self.table.group:
            sentences.append(say("Rows with the same {} are never in two sets.", Given(self.table.group)))
        if self.divisions:
            columns = listed([division.column for division in self.divisions], len(self.divisions))
            sentences.append(say("The same fitted models are also scored in subgroups by {}.", Given(columns)))
        return join(sentences)

    def view(self, features: Sequence[str] | None, raw: bool, key: str, reads_labels: bool = False) -> Self:
        known = {header_key(feature.name): feature for feature in self.cohort.features}
        for name in features or ():
            if header_key(name) not in known:
                remedy = suggestion(name, self.table.features)
                raise InputError(f"{key}.features: '{name}' is not among data.features; {remedy}")
        chosen = [known[each] for each in dict.fromkeys(map(header_key, features))] if features else [*known.values()]
        for feature in () if raw else chosen:
            if len(feature.levels or ()) > limits.LEVELS:
                raise InputError(
                    f"The column '{feature.name}' has {len(feature.levels or ()):,} categories, over the limit of "
                    f"{limits.LEVELS}. If it is an ID, take it out of data.features. Free text needs `inputs: raw`."
                )
        rows = sum(self._sizes) + sum(map(len, self.cohort.sites.values()))
        if rows * sum(1 if raw else len(feature.levels or ()) + 1 for feature in chosen) > limits.ENCODED_CELLS:
            raise InputError(
                f"A draw would hold over {limits.ENCODED_CELLS:,} values once its categories are encoded. "
                "Lower the sizes under `data`, or use fewer features."
            )
        return replace(self, cohort=replace(self.cohort, features=chosen), raw=raw, labels_are_read=reads_labels)

    def seen_as(self) -> Part:
        names = [feature.name for feature in self.cohort.features]
        chosen = say("only {}", Given(listed(names, len(names)))) if len(names) < len(self.table.features) else ""
        how = "as they are" if self.raw else "imputed, scaled and encoded from the training rows alone"
        return say(", given {} ({})", chosen or "the features", how)

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        if not self.table.disjoint:
            super().require(root_seed, draws)
            return
        for draw in reversed(draws):
            if not all(map(self.source_rows.can_be_scored, self.rows(Streams(root_seed, draw)))):
                raise InputError(
                    f"Disjoint draw {draw} has a set with one class. Raise the sizes, or set data.stratify."
                )

    def draw(self, streams: Streams) -> Sample:
        notes: list[str] = []
        sets = self.rows(streams, notes)
        inputs = (encoding.raw if self.raw else encoding.encoded)(self.cohort.features, sets, notes)
        train, *tests = map(self._dataset, inputs, sets)
        named = dict(zip(self.pools, tests, strict=True))
        return Sample(train, named, tuple(notes), subgroups=self.subgroups(sets[1:]))

    def _dataset(self, inputs: Any, rows: Array) -> Dataset:
        groups = self.cohort.patients[rows] if self.table.group else None
        return Dataset(inputs, self.cohort.outcomes[rows], groups, self.cohort.labels, recoded=self.recoded)

    def rows(self, streams: Streams, notes: list[str] | None = None) -> Sequence[Array]:
        notes = [] if notes is None else notes
        if self.table.disjoint:
            cuts = self._disjoint_cuts(streams.root_seed)
            if streams.draw > len(cuts):
                raise InputError(
                    f"The table holds {len(cuts)} disjoint draws of this size, not {streams.draw}. "
                    "Lower `draws` or the sizes, or leave out data.disjoint."
                )
            return cuts[streams.draw - 1]

        def resampled(rows: Rows, count: int, purpose: Purpose, first: int = 0) -> Sequence[Array]:
            return rows.with_two_classes(
                lambda attempt: [rows.bootstrap(count, streams.generator(purpose, first + attempt))], notes
            )

        sets = [*super().rows(streams, notes)]
        if self.shifted:
            sets += resampled(self._shifted_rows, self.shifted, Purpose.SHIFTED)
        for place, numbers in enumerate(self.cohort.sites.values()):
            sets += resampled(replace(self.source_rows, numbers=numbers), len(numbers), Purpose.SITES, place << 16)
        return sets

    def _disjoint_cuts(self, root_seed: int) -> list[list[Array]]:
        if root_seed not in self._cuts:
            generator = Streams(root_seed, 0).generator(Purpose.PARTITION)
            train, held_out, shifted = self._sizes
            cuts = [sets[::-1] for sets in self.source_rows.cuts((held_out, train), generator)]
            if shifted:
                shifted_cuts = self._shifted_rows.cuts((shifted,), generator)
                cuts = [first + second for first, second in zip(cuts, shifted_cuts, strict=False)]
            self._cuts[root_seed] = cuts
        return self._cuts[root_seed]

    @property
    def _sizes(self) -> tuple[int, int, int]:
        """The training, held-out and shifted rows that a draw aims for."""
        return *self.splitting.sizes(len(self.source_rows)), self.shifted

    @cached_property
    def _shifted_rows(self) -> Rows:
        return replace(self.source_rows, numbers=np.flatnonzero(self.cohort.is_shifted))


def _splitting(table: TableKeys, design: Design | None, rows: int) -> Splitting:
    """How the source rows are split. By default a third is held out, and the rest trains."""
    train, held_out = table.train, table.held_out
    if isinstance(design, RandomSplits):
        train, held_out = train or design.train, held_out or design.test
    elif isinstance(design, Splitting):
        if table.shift or table.disjoint or train or held_out:
            raise InputError(
                f"design: {design.unit}s use the whole of a table that has no `shift`, sizes or `disjoint`."
            )
        if min(design.sizes(rows)) < 2:
            raise InputError(f"design: the {rows:,} usable rows are too few for so many folds. Lower `folds`.")
        return design
    if not held_out:
        held_out = rows - train if train else rows // 3
    train = train or rows - held_out
    if min(train, held_out) < 2 or train + held_out > rows:
        raise InputError(
            f"data.train and data.held_out do not fit in the {rows:,} usable "
            f"{'source rows' if table.shift else 'rows'}. Lower them, or leave them out."
        )
    return RandomSplits(train=train, test=held_out, rows=rows if train + held_out < rows else None)
