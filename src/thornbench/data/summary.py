"""What can be said of a cohort without showing a row: sentences, a table of its sides, and warnings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from thornbench.config.words import Words
from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.data.cautions import cautions
from thornbench.data.cohort import OTHER_LEVELS, Cohort, Feature
from thornbench.data.keys import TableKeys
from thornbench.display import privacy
from thornbench.display.counted import Given, Part, Printable, Text, join, listed, say
from thornbench.display.notes import merged
from thornbench.display.render import Document, Tabular

MOST_LEVELS_SHOWN = 12

Row = tuple[str, ...]
# For a public site; for the table's owner, with what is about 1 to 10 individuals masked; and for a private site.
Detail = Literal["full", "masked", "rounded"]


@dataclass(frozen=True, repr=False)
class CohortSummary(Printable):
    """Each of `rows` has a label, and a cell for each side."""

    rows: list[Row]
    dropped: dict[str, str]
    warnings: list[str]
    detail: Detail
    words: Words = field(default_factory=Words)  # for its table, and not for `rows`

    def __str__(self) -> str:
        return str(self.document)

    def html(self) -> str:
        return self.document.html()

    @property
    def document(self) -> Document:
        sides = ["All rows"]
        if len(self.rows[0]) == 3:
            sides = [self.words.tests.get(HELD_OUT, "Source"), self.words.tests.get(SHIFTED, "Shifted")]
        rows = [[self._label(label), *map(Given, cells)] for label, *cells in self.rows]
        table = Tabular(["Cohort", *map(Given, sides)], rows)
        dropped: list[Part] = [Given(f"Rows dropped because {why}: {count}.") for why, count in self.dropped.items()]
        rounding = Given(
            f"Whatever rests on {limits.SMALL_COUNT} individuals or fewer is masked, "
            f"and other counts are rounded to the nearest {privacy.STEP}."
        )
        return Document([table, *(dropped or ["No rows were dropped."]), rounding if self.detail == "rounded" else ""])

    def _label(self, label: str) -> Given:
        column, colon, rest = label.partition(": ")
        return Given(self.words.columns.get(column, column) + colon + rest)


def summarise(cohort: Cohort, detail: Detail = "masked") -> CohortSummary:
    cells = _Cells(cohort, detail)
    dropped = {reason: cells.count(count, count) for reason, count in cohort.dropped.items()}
    return CohortSummary(list(cells.rows()), dropped, merged([*cohort.notes, *cautions(cohort)]), detail)


@dataclass(frozen=True)
class _Cells:
    """Writes the cells of a cohort's table. Sets of rows are arrays of their numbers."""

    cohort: Cohort
    detail: Detail

    def rows(self) -> Iterator[Row]:
        cohort, sides = self.cohort, _sides_of(self.cohort)
        yield "Rows", *(self.count(len(side), cohort.individuals(side)) for side in sides)
        if cohort.outcome.task == "binary":
            yield "Positive outcome", *(self._share_with(cohort.outcomes, side) for side in sides)
        else:
            yield from self._rows_of(Feature("Outcome", cohort.outcomes.astype(float), cohort.classes or None), sides)
        for feature in cohort.features:
            if feature.name in cohort.ids:
                yield f"{feature.name}: looks like an ID", *("not shown" for _ in sides)
            else:
                yield from self._rows_of(feature, sides)

    def count(self, rows: int, individuals: int) -> str:
        if self.detail != "full" and privacy.is_small(individuals):
            return privacy.count_text(rows) if privacy.is_small(rows) else privacy.MASKED
        return privacy.count_text(rows) if self.detail == "rounded" else f"{rows:,}"

    def _rows_of(self, feature: Feature, sides: Sequence[Array]) -> Iterator[Row]:
        if feature.levels is not None:
            yield from self._rows_of_levels(feature, sides)
            return
        missing = np.isnan(feature.values)
        yield f"{feature.name}: mean (SD)", *(self._mean(feature.values, side) for side in sides)
        if missing.any():
            yield f"{feature.name}: missing", *(self._share_with(missing, side) for side in sides)

    def _rows_of_levels(self, feature: Feature, sides: Sequence[Array]) -> Iterator[Row]:
        """Levels that few individuals have are pooled and not named: the name alone could identify someone."""
        names = [*(feature.levels or ()), "(missing)"]
        codes = np.nan_to_num(feature.values, nan=len(names) - 1).astype(int)
        totals = np.bincount(codes, minlength=len(names))
        commonest = (-totals).argsort(kind="stable")[:MOST_LEVELS_SHOWN]
        named = sorted(code for code in commonest if totals[code] and not self._are_few(codes == code))
        labels = [names[code] for code in named]
        is_pooled = ~np.isin(codes, named)
        if is_pooled.any():
            labels.append(OTHER_LEVELS)
        cells = [
            self._shares([*(side[codes[side] == code] for code in named), side[is_pooled[side]]]) for side in sides
        ]
        for place, label in enumerate(labels):
            yield f"{feature.name}: {label}", *(side[place] for side in cells)

    def _share_with(self, flag: Array, side: Array) -> str:
        has = flag[side].astype(bool)
        return self._shares([side[~has], side[has]])[1]

    def _shares(self, parts: Sequence[Array]) -> list[str]:
        individuals = None if self.detail == "full" else [self.cohort.individuals(part) for part in parts]
        return privacy.shares([len(part) for part in parts], individuals, exact=self.detail != "rounded")

    def _mean(self, column: Array, side: Array) -> str:
        rows = side[~np.isnan(column[side])]
        values = column[rows]
        if not len(values):
            return privacy.MASKED if self._are_few(side) else "empty"
        if self._mean_reveals(values, rows):
            return privacy.MASKED
        sd = values.std(ddof=1) if len(values) > 1 else 0.0
        if self.detail != "rounded":
            return f"{values.mean():,.4g} ({sd:,.3g})"
        # More digits of a flag's mean would give back the counts that were rounded.
        places = 1 - math.floor(math.log10(sd)) if sd else 4
        return f"{round(values.mean(), places):z,.10g} ({round(sd, places):,.10g})"

    def _mean_reveals(self, values: Array, rows: Array) -> bool:
        """The mean of a flag is a count in disguise, and with the SD it gives the counts of three values."""
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) <= 3:
            return any(self._are_few(rows[values == value]) for value in distinct)
        return self._are_few(rows[values != distinct[counts.argmax()]])

    def _are_few(self, rows: Array) -> bool:
        return self.detail != "full" and privacy.is_small(self.cohort.individuals(rows))


def _sides_of(cohort: Cohort) -> list[Array]:
    return [np.flatnonzero(side) for side in (~cohort.is_shifted, cohort.is_shifted) if side.any()]


def describe(table: TableKeys, cohort: Cohort) -> Text:
    origin = say("the table {}", Given(table.path.name)) if table.path else "one table"
    counts: list[Part] = [privacy.rows(len(side), cohort.individuals(side)) for side in _sides_of(cohort)]
    if table.shift:  # a total would give away a side that is masked
        counts = [say("{} source", counts[0]), say("{} shifted", counts[1])]
    sentences: list[Part] = [
        say("The data are {} rows of {}.", join(counts, " and "), origin),
        *(
            say("We dropped {} rows because {}.", privacy.rows(count), Given(why))
            for why, count in cohort.dropped.items()
        ),
        say("The outcome is {}, {}.", Given(table.outcome), _outcome(table, cohort)),
        say("The features are {}.", _listed(table.features)),
        _sides(table, cohort),
    ]
    return join(sentences)


def _outcome(table: TableKeys, cohort: Cohort) -> Text:
    if cohort.outcome.task == "binary":
        negative = say("when it is {}", _listed(table.negative, "or")) if table.negative else "otherwise"
        positive = _listed(table.positive or ("1", "true"), "or")
        return say("which counts as positive when it is {}, and as negative {}", positive, negative)
    return say("one of {} classes", Given(cohort.outcome.classes)) if cohort.classes else say("a number")


def _sides(table: TableKeys, cohort: Cohort) -> Part:
    shift = table.shift
    if not shift:
        return ""
    if shift.source:
        sides = say("is {}; the shifted rows are all the others", _listed(shift.source, "or"))
    else:
        start = f"{shift.start:.15g}" if isinstance(shift.start, float) else shift.start
        sides = say("is before {}; the shifted rows are those from then on", Given(start))
    each = ", and each site large enough to publish is also a test set of its own" if cohort.sites else ""
    return say("Training and held-out rows are those whose {} {}{}.", Given(shift.column), sides, each)


def _listed(names: Sequence[str], last: str = "and") -> Given:
    return Given(listed(names, len(names), last))
