"""What can be said of a cohort in public: a masked description of its sides, and warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from thornbench.core import limits, privacy
from thornbench.core.counted import Given, Printable, table_html
from thornbench.core.records import Array
from thornbench.data.cautions import cautions
from thornbench.data.cohort import Cohort, Feature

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

    @property
    def sides(self) -> list[str]:
        return ["Source", "Shifted"] if len(self.rows[0]) == 3 else ["All rows"]

    def __str__(self) -> str:
        rows = [("", *self.sides), *(self.shown or self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self._dropped_lines])

    def html(self) -> str:
        table = table_html(["Cohort", *self.sides], [map(Given, row) for row in self.shown or self.rows])
        return table + "".join(f"<p>{Given(line).html()}</p>" for line in self._dropped_lines)

    @property
    def _dropped_lines(self) -> list[str]:
        lines = [f"Rows dropped because {reason}: {count}." for reason, count in self.dropped.items()]
        return lines or ["No rows were dropped."]


def summarise(cohort: Cohort) -> CohortSummary:
    sides = [side for side in (~cohort.is_shifted, cohort.is_shifted) if side.any()]
    lines: list[Line] = [("Rows", "", [privacy.count_text(int(side.sum())) for side in sides])]
    if cohort.outcome.task == "binary":
        lines.append(("Positive outcome", "", [privacy.shares(cohort.class_counts(side))[1] for side in sides]))
    else:
        lines += _describe(Feature("Outcome", cohort.outcomes.astype(float), cohort.classes or None), sides, cohort)
    for feature in cohort.features:
        if feature.name in cohort.ids:
            lines.append((f"{feature.name}: looks like an ID", "", ["not shown"] * len(sides)))
        else:
            lines += _describe(feature, sides, cohort)
    # Levels that differ only in case must stay apart.
    can_fold = len({(name, level.casefold()) for name, level, _ in lines}) == len(lines)
    return CohortSummary(
        rows=[(name + (level.casefold() if can_fold else level), *cells) for name, level, cells in lines],
        dropped={reason: privacy.count_text(count) for reason, count in cohort.dropped.items()},
        warnings=[*cohort.notes, *cautions(cohort)],
        masked_tests=_masked_tests(cohort),
        shown=[(name + level, *cells) for name, level, cells in lines],
    )


def _masked_tests(cohort: Cohort) -> frozenset[str]:
    def is_masked(rows: Array) -> bool:
        return bool(privacy.hidden(cohort.class_counts(rows)).any())

    tests = {"held_out": ~cohort.is_shifted, "shifted": cohort.is_shifted, **cohort.sites}
    masked = {name for name, rows in tests.items() if is_masked(rows)}
    in_no_site = np.setdiff1d(np.flatnonzero(cohort.is_shifted), np.concatenate([[], *cohort.sites.values()]))
    if is_masked(in_no_site) or masked & set(cohort.sites):  # it would follow from the other sites, by subtraction
        masked |= set(cohort.sites)
    return frozenset(masked)


def _describe(feature: Feature, sides: Sequence[Array], cohort: Cohort) -> Iterator[Line]:
    return _numeric_lines(feature, sides) if feature.levels is None else _level_lines(feature, sides, cohort)


def _numeric_lines(feature: Feature, sides: Sequence[Array]) -> Iterator[Line]:
    def mean_and_sd(values: Array) -> str:
        if not len(values := values[~np.isnan(values)]):
            return "empty"
        return privacy.MASKED if privacy.mean_reveals(values) else f"{values.mean():,.4g} ({values.std(ddof=1):,.3g})"

    yield f"{feature.name}: mean (SD)", "", [mean_and_sd(feature.values[side]) for side in sides]
    if (missing := np.isnan(feature.values)).any():
        cells = [privacy.shares(np.bincount(missing[side], minlength=2))[1] for side in sides]
        yield f"{feature.name}: missing", "", cells


def _level_lines(feature: Feature, sides: Sequence[Array], cohort: Cohort) -> Iterator[Line]:
    """Levels that few individuals have are pooled and not named: the name alone could identify someone."""
    names = [*(feature.levels or ()), "(missing)"]
    codes = np.nan_to_num(feature.values, nan=len(names) - 1).astype(int)
    totals = np.bincount(codes, minlength=len(names))
    commonest = (-totals).argsort(kind="stable")[:MOST_LEVELS_SHOWN]
    shown = sorted(code for code in commonest if cohort.individuals(codes == code) > limits.SMALL_COUNT)
    labels = [names[code] for code in shown] + (["(other levels)"] if totals[shown].sum() < len(codes) else [])
    cells = []
    for side in sides:
        counts = np.bincount(codes[side], minlength=len(names))[shown]
        cells.append(privacy.shares(np.append(counts, side.sum() - counts.sum())))
    for place, label in enumerate(labels):
        yield f"{feature.name}: ", label, [side[place] for side in cells]
