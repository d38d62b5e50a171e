"""Draws from a table: resplits and folds that share rows, or disjoint cuts that do not."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from thornbench.config.design import Design, Fresh, RandomSplits, Resplit, Splitting
from thornbench.core import limits, privacy
from thornbench.core.counted import Given, Part, Text, join, listed, say
from thornbench.core.errors import InputError, suggestion
from thornbench.core.fingerprint import digest
from thornbench.core.outcomes import Outcome
from thornbench.core.records import SIDES, Array, Dataset, Sample
from thornbench.core.rows import Rows
from thornbench.core.runs import HELD_OUT
from thornbench.core.seeding import Purpose, Streams
from thornbench.data import encoding
from thornbench.data.cohort import Cohort, load
from thornbench.data.keys import TableKeys
from thornbench.data.source import Source
from thornbench.data.summary import CohortSummary, describe, summarise
from thornbench.io.sheet import header_key


@dataclass(frozen=True)
class Splits(Source):
    """`splitting` divides `source_rows` into training and held-out rows, and a draw has `shifted` rows besides."""

    table: TableKeys
    cohort: Cohort
    source_rows: Rows
    splitting: Splitting
    shifted: int
    raw: bool = False
    _cuts: dict[int, list[list[Array]]] = field(default_factory=dict, repr=False)  # by root seed

    thread_safe: ClassVar[bool] = True

    @classmethod
    def of(cls, table: TableKeys, design: Design | None = None) -> Self:
        """By default the shifted side is used whole."""
        cohort = load(table)
        classes = cohort.outcomes.astype(int) if cohort.outcome.classes else None
        stratify = not table.shift if table.stratify is None else table.stratify
        rows = Rows(np.flatnonzero(~cohort.is_shifted), cohort.patients, classes, stratify and classes is not None)
        splitting = _splitting(table, design, len(rows))
        shifted_rows = int(cohort.is_shifted.sum())
        shifted = table.shifted or shifted_rows
        if shifted > shifted_rows:
            raise InputError(f"data.shifted is more than the {shifted_rows:,} usable shifted rows. Lower it.")
        if table.disjoint and cohort.sites:
            raise InputError("data.shift.each resamples each site, so its draws cannot be `disjoint`. Leave one out.")
        # Workers get the cohort, in which IDs are numbers and unused columns are gone, and never the user's frame.
        return cls(table.model_copy(update={"frame": None}), cohort, rows, splitting, shifted)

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
        sides = {"source_rows": len(self.source_rows), "shifted_rows": len(self._shifted_rows)}
        return Resplit(train=train, held_out=held_out, shifted=shifted, **sides)

    @property
    def tests(self) -> Sequence[str]:
        return [*(SIDES if self.shifted else [HELD_OUT]), *self.cohort.sites]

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
        for array in (*(each.values for each in cohort.features), cohort.outcomes, cohort.is_shifted, cohort.patients):
            content.update(np.ascontiguousarray(array).data)
        names = [feature.name for feature in cohort.features]
        identity = {"kind": "table", "content": content.hexdigest(), "features": names, "disjoint": self.table.disjoint}
        identity |= self.splitting.identity(self.source_rows) | {"shifted": self.shifted}
        if self.table.task != "binary":
            identity["task"] = self.table.task
        if self.raw:
            identity["raw"] = digest([feature.levels for feature in cohort.features])
        if cohort.sites:
            identity["sites"] = digest([(name, rows.tolist()) for name, rows in cohort.sites.items()])
        return identity

    def describe(self) -> Text:
        grouped = say("Rows with the same {} are never in two sets.", Given(self.table.group))
        return join([describe(self.table, self.cohort), self._describe_splits(), grouped if self.table.group else ""])

    def _describe_splits(self) -> Text:
        if not isinstance(self.splitting, RandomSplits):
            return self.splitting.describe_splits(self.source_rows)
        each, how = "resplit", "sampled with replacement"
        if self.table.disjoint:
            each, how = "draw is a separate part of the table, and", "that no other draw has"
        shifted = say(", and {} shifted rows {}", Given(privacy.count_text(self.shifted)), how)
        return self.splitting.describe_splits(self.source_rows, each, shifted if self.shifted else "")

    def view(self, features: Sequence[str] | None, raw: bool, key: str) -> Self:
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
        return replace(self, cohort=replace(self.cohort, features=chosen), raw=raw)

    def seen_as(self) -> Part:
        names = [feature.name for feature in self.cohort.features]
        chosen = say("only {}", Given(listed(names, len(names)))) if len(names) < len(self.table.features) else ""
        how = "as they are" if self.raw else "imputed, scaled and encoded from the training rows alone"
        return say(", given {} ({})", chosen or "the features", how)

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        if not self.table.disjoint:
            self.splitting.require(self.source_rows, root_seed, draws)
            return
        for draw in reversed(draws):
            if not all(map(self.source_rows.can_be_scored, self.rows(Streams(root_seed, draw)))):
                raise InputError(
                    f"Disjoint draw {draw} has a set with one class. Raise the sizes, or set data.stratify."
                )

    def draw(self, streams: Streams) -> Sample:
        notes: list[str] = []
        sets = self.rows(streams, notes)
        if isinstance(self.splitting, RandomSplits) and len(sets[0]) < 0.9 * self.splitting.train:
            notes.append("Keeping each group's rows together left under 90% of the training rows. Check data.group.")
        inputs = (encoding.raw if self.raw else encoding.encoded)(self.cohort.features, sets, notes)
        train, *tests = (
            Dataset(each, self.cohort.outcomes[rows], self.cohort.patients[rows] if self.table.group else None)
            for each, rows in zip(inputs, sets, strict=True)
        )
        return Sample(train, dict(zip(self.tests, tests, strict=True)), tuple(notes))

    def rows(self, streams: Streams, notes: list[str] | None = None) -> Sequence[Array]:
        """The training rows of one draw, then those of each test set."""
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

        sets = [*self.splitting.split(self.source_rows, streams, notes)]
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
    """By default a third of the source is held out, and the rest trains."""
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
    return RandomSplits(train=train, test=held_out)
