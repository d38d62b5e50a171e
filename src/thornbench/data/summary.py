"""What can be said of a cohort in public: sentences, a masked table of its sides, and warnings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from thornbench.core import limits, privacy
from thornbench.core.counted import Given, Part, Printable, Text, join, listed, say
from thornbench.core.notes import merged
from thornbench.core.records import Array
from thornbench.core.render import Document, Tabular
from thornbench.data.cautions import cautions
from thornbench.data.cohort import OTHER_LEVELS, Cohort, Feature
from thornbench.data.keys import TableKeys

MOST_LEVELS_SHOWN = 12

Row = tuple[str, ...]
Line = tuple[str, str, Sequence[str]]  # what it is about, a level of that or nothing, and a cell for each side


@dataclass(frozen=True, repr=False)
class CohortSummary(Printable):
    """A label and a cell for each side, a row. Counts of 1 to 10 are masked, as is whatever would reveal them.

    `rows` has levels in lower case, as the released JSON does; `shown` has them as the table spells them.
    `masked_tests` names the test sets whose class counts must not be published, nor follow from what is.
    """

    rows: list[Row]
    dropped: dict[str, str]
    warnings: list[str]
    masked_tests: frozenset[str] = frozenset()
    shown: list[Row] = field(default_factory=list)
    is_rounded: bool = False
    with_rounded_counts: "CohortSummary | None" = None

    def published(self) -> "CohortSummary":
        """As a site shows it."""
        return replace(self.with_rounded_counts or self, masked_tests=self.masked_tests)

    @property
    def sides(self) -> list[str]:
        return ["Source", "Shifted"] if len(self.rows[0]) == 3 else ["All rows"]

    def __str__(self) -> str:
        return str(self.document)

    def html(self) -> str:
        return self.document.html()

    @property
    def document(self) -> Document:
        table = Tabular(["Cohort", *self.sides], [[Given(cell) for cell in row] for row in self.shown or self.rows])
        dropped: list[Part] = [
            Given(f"Rows dropped because {reason}: {count}.") for reason, count in self.dropped.items()
        ]
        rounding = say("Counts are rounded to the nearest {}.", Given(privacy.STEP)) if self.is_rounded else ""
        return Document([table, *(dropped or ["No rows were dropped."]), rounding])


def summarise(cohort: Cohort) -> CohortSummary:
    warnings = merged([*cohort.notes, *cautions(cohort)])
    return replace(_summary(cohort, warnings, exact=True), with_rounded_counts=_summary(cohort, warnings, exact=False))


def _summary(cohort: Cohort, warnings: list[str], exact: bool) -> CohortSummary:
    sides = _sides_of(cohort)
    lines: list[Line] = [("Rows", "", [privacy.count_text(int(side.sum()), exact) for side in sides])]
    if cohort.outcome.task == "binary":
        lines.append(("Positive outcome", "", [privacy.shares(cohort.class_counts(side), exact)[1] for side in sides]))
    else:
        lines += _lines(Feature("Outcome", cohort.outcomes.astype(float), cohort.classes or None), cohort, exact)
    for feature in cohort.features:
        if feature.name in cohort.ids:
            lines.append((f"{feature.name}: looks like an ID", "", ["not shown"] * len(sides)))
        else:
            lines += _lines(feature, cohort, exact)
    # Levels that differ only in case must stay apart.
    can_fold = len({(name, level.casefold()) for name, level, _ in lines}) == len(lines)
    return CohortSummary(
        rows=[(name + (level.casefold() if can_fold else level), *cells) for name, level, cells in lines],
        dropped={reason: privacy.count_text(count, exact) for reason, count in cohort.dropped.items()},
        warnings=warnings,
        shown=[(name + level, *cells) for name, level, cells in lines],
        is_rounded=not exact,
    )


def _sides_of(cohort: Cohort) -> list[Array]:
    return [side for side in (~cohort.is_shifted, cohort.is_shifted) if side.any()]


def _lines(feature: Feature, cohort: Cohort, exact: bool) -> Iterator[Line]:
    if feature.levels is None:
        return _numeric_lines(feature, _sides_of(cohort), exact)
    return _level_lines(feature, cohort, exact)


def _numeric_lines(feature: Feature, sides: Sequence[Array], exact: bool) -> Iterator[Line]:
    def mean_and_sd(values: Array) -> str:
        values = values[~np.isnan(values)]
        if not len(values):
            return "empty"
        if privacy.mean_reveals(values):
            return privacy.MASKED
        if exact:
            return f"{values.mean():,.4g} ({values.std(ddof=1):,.3g})"
        # More digits of a flag's mean would give back the counts that were rounded.
        sd = values.std(ddof=1)
        places = 1 - math.floor(math.log10(sd)) if sd else 4
        return f"{round(values.mean(), places):z,.10g} ({round(sd, places):,.10g})"

    yield f"{feature.name}: mean (SD)", "", [mean_and_sd(feature.values[side]) for side in sides]
    if (missing := np.isnan(feature.values)).any():
        cells = [privacy.shares(np.bincount(missing[side], minlength=2), exact)[1] for side in sides]
        yield f"{feature.name}: missing", "", cells


def _level_lines(feature: Feature, cohort: Cohort, exact: bool) -> Iterator[Line]:
    """Levels that few individuals have are pooled and not named: the name alone could identify someone."""
    names = [*(feature.levels or ()), "(missing)"]
    codes = np.nan_to_num(feature.values, nan=len(names) - 1).astype(int)
    totals = np.bincount(codes, minlength=len(names))
    commonest = (-totals).argsort(kind="stable")[:MOST_LEVELS_SHOWN]
    shown = sorted(code for code in commonest if cohort.individuals(codes == code) > limits.SMALL_COUNT)
    labels = [names[code] for code in shown] + ([OTHER_LEVELS] if totals[shown].sum() < len(codes) else [])
    cells = []
    for side in _sides_of(cohort):
        counts = np.bincount(codes[side], minlength=len(names))[shown]
        cells.append(privacy.shares(np.append(counts, side.sum() - counts.sum()), exact))
    for place, label in enumerate(labels):
        yield f"{feature.name}: ", label, [side[place] for side in cells]


def describe(table: TableKeys, cohort: Cohort) -> Text:
    origin = say("the table {}", Given(table.path.name)) if table.path else "one table"
    counts: list[Part] = [_rows(int(side.sum())) for side in _sides_of(cohort)]
    if table.shift:  # a total would give away a side that is masked
        counts = [say("{} source", counts[0]), say("{} shifted", counts[1])]
    sentences: list[Part] = [
        say("The data are {} rows of {}.", join(counts, " and "), origin),
        say("Counts of rows are rounded to the nearest {}.", Given(privacy.STEP)),
        *(say("Rows dropped because {}: {}.", Given(why), _rows(count)) for why, count in cohort.dropped.items()),
        say("The outcome is {}, {}.", Given(table.outcome), _outcome(table, cohort)),
        say("The features are {}.", _listed(table.features)),
        _sides(table, cohort),
    ]
    return join(sentences)


def _outcome(table: TableKeys, cohort: Cohort) -> Text:
    if cohort.outcome.task == "binary":
        return say("which counts as positive when it is {}", _listed(table.positive or ("1", "true"), "or"))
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


def _rows(count: int) -> Given:
    return Given(privacy.count_text(count))


def _listed(names: Sequence[str], last: str = "and") -> Given:
    return Given(listed(names, len(names), last))
