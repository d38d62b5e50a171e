"""Draws from a table: resplits and folds that share rows, or disjoint cuts that do not."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core import limits
from thornbench.core.counted import Part, Text
from thornbench.core.errors import InputError, suggestion
from thornbench.core.fingerprint import digest
from thornbench.core.outcomes import Outcome
from thornbench.core.records import Array, Dataset, Sample
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Purpose, Streams
from thornbench.data import description, encoding
from thornbench.data.cohort import Cohort, load
from thornbench.data.keys import TableKeys
from thornbench.data.source import Source
from thornbench.data.splitter import Splitter
from thornbench.data.summary import CohortSummary, summarise
from thornbench.io.sheet import header_key


@dataclass(frozen=True)
class Splits(Source):
    table: TableKeys
    cohort: Cohort
    splitter: Splitter
    shifted: int
    raw: bool = False
    _cuts: dict[int, list[list[Array]]] = field(default_factory=dict, repr=False)  # by root seed

    thread_safe: ClassVar[bool] = True

    @classmethod
    def of(cls, table: TableKeys, design: Design | None = None) -> "Splits":
        """By default a third of the source is held out, the rest trains, and the shifted side is used whole."""
        cohort, folds = load(table), getattr(design, "folds", None)
        sizes = {"train": getattr(design, "train", None), "held_out": getattr(design, "test", None)}
        table = table.model_copy(update={key: getattr(table, key) or size for key, size in sizes.items()})
        source, shifted_rows = np.flatnonzero(~cohort.is_shifted), int(cohort.is_shifted.sum())
        if folds and (table.shift or table.disjoint or table.train or table.held_out):
            raise InputError("design: folds use the whole of a table that has no `shift`, sizes or `disjoint`.")
        held_out = table.held_out or (len(source) - table.train if table.train else len(source) // (folds or 3))
        train, shifted = table.train or len(source) - held_out, table.shifted or shifted_rows
        if min(train, held_out) < 2 or train + held_out > len(source):
            raise InputError(
                f"data.train and data.held_out do not fit in the {len(source):,} usable {'source ' * bool(shifted)}"
                "rows. Lower them, or leave them out."
            )
        if shifted > shifted_rows:
            raise InputError(f"data.shifted is more than the {shifted_rows:,} usable shifted rows. Lower it.")
        if table.disjoint and cohort.sites:
            raise InputError("data.shift.each resamples each site, so its draws cannot be `disjoint`. Leave one out.")
        classes = cohort.outcomes.astype(int) if cohort.outcome.classes else None
        stratify = classes is not None and (not table.shift if table.stratify is None else table.stratify)
        splitter = Splitter(source, cohort.patients, classes, train, held_out, stratify, folds)
        # Workers get the cohort, in which IDs are numbers and unused columns are gone, and never the user's frame.
        return cls(table.model_copy(update={"frame": None}), cohort, splitter, shifted)

    @property
    def outcome(self) -> Outcome:
        return self.cohort.outcome

    @property
    def design(self) -> Design:
        if self.table.disjoint or not self.shifted:
            return Fresh() if self.table.disjoint else self.splitter.design
        sizes = {"train": self.splitter.train, "held_out": self.splitter.held_out, "shifted": self.shifted}
        return Resplit(**sizes, source_rows=len(self.splitter.rows), shifted_rows=len(self._shifted))

    @property
    def tests(self) -> Sequence[str]:
        return [HELD_OUT, *[SHIFTED] * bool(self.shifted), *self.cohort.sites]

    @property
    def largest_set(self) -> int:
        return max(self.splitter.train, self.splitter.held_out, self.shifted)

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
        found = {"kind": "table", "content": content.hexdigest(), "features": names, "disjoint": self.table.disjoint}
        optional = {
            "task": self.table.task != "binary" and self.table.task,
            "raw": self.raw and digest([feature.levels for feature in cohort.features]),
            "sites": cohort.sites and digest([(name, rows.tolist()) for name, rows in cohort.sites.items()]),
        }
        return found | self.splitter.identity() | {"shifted": self.shifted} | {k: v for k, v in optional.items() if v}

    def describe(self) -> Text:
        return description.of_table(self.table, self.cohort, self.splitter, self.shifted)

    def view(self, features: Sequence[str] | None, raw: bool, key: str) -> "Splits":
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
        rows = self.splitter.train + self.splitter.held_out + self.shifted + sum(map(len, self.cohort.sites.values()))
        if rows * sum(1 if raw else len(feature.levels or ()) + 1 for feature in chosen) > limits.ENCODED_CELLS:
            raise InputError(
                f"A draw would hold over {limits.ENCODED_CELLS:,} values once its categories are encoded. "
                "Lower the sizes under `data`, or use fewer features."
            )
        return replace(self, cohort=replace(self.cohort, features=chosen), raw=raw)

    def seen_as(self) -> Part:
        return description.of_inputs(self.table, self.cohort, self.raw)

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        if not self.table.disjoint:
            return self.splitter.require(root_seed, draws)
        for draw in reversed(draws):
            if not all(map(self.splitter.can_be_scored, self.rows(Streams(root_seed, draw)))):
                raise InputError(
                    f"Disjoint draw {draw} has a set with one class. Raise the sizes, or set data.stratify."
                )
        return None

    def draw(self, streams: Streams) -> Sample:
        notes: list[str] = []
        sets = self.rows(streams, notes)
        if len(sets[0]) < 0.9 * self.splitter.train and not self.splitter.folds:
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

        def resampled(rows: Array, count: int, purpose: Purpose, first: int = 0) -> Sequence[Array]:
            return self.splitter.with_two_classes(
                lambda attempt: [self.splitter.bootstrap(rows, count, streams.generator(purpose, first + attempt))],
                notes,
            )

        sets = [*self.splitter.split(streams, notes)]
        sets += resampled(self._shifted, self.shifted, Purpose.SHIFTED) if self.shifted else []
        for place, rows in enumerate(self.cohort.sites.values()):
            sets += resampled(rows, len(rows), Purpose.SITES, place << 16)
        return sets

    def _disjoint_cuts(self, root_seed: int) -> list[list[Array]]:
        if root_seed not in self._cuts:
            splitter, generator = self.splitter, Streams(root_seed, 0).generator(Purpose.PARTITION)
            source = splitter.cuts(splitter.shuffled(splitter.rows, generator), (splitter.held_out, splitter.train))
            cuts = [[train, held_out] for held_out, train in source]
            if self.shifted:
                shifted = splitter.cuts(splitter.shuffled(self._shifted, generator), (self.shifted,))
                cuts = [first + second for first, second in zip(cuts, shifted, strict=False)]
            self._cuts[root_seed] = cuts
        return self._cuts[root_seed]

    @cached_property
    def _shifted(self) -> Array:
        return np.flatnonzero(self.cohort.is_shifted)
