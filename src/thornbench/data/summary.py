"""What can be said of a cohort in public: a masked comparison of its sides, and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thornbench.core import limits
from thornbench.core.counted import Given, Printable, table_html
from thornbench.core.records import Array
from thornbench.data.cohort import Cohort, Feature
from thornbench.scoring.metrics import auroc

FEWEST_EVENTS = 100
GIVEAWAY = 0.95  # the AUROC of one feature alone
FEWEST_TO_COMPARE = 30
MOST_LEVELS_SHOWN = 12
MASKED = "masked"

Row = tuple[str, str, str]


@dataclass(frozen=True, repr=False)
class CohortSummary(Printable):
    """`rows` compares source with shifted. Counts of 1 to 10 are masked, as is whatever would reveal them."""

    rows: list[Row]
    dropped: dict[str, str]
    warnings: list[str]

    def __str__(self) -> str:
        rows = [("", "Source", "Shifted"), *self.rows]
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self._dropped_lines])

    def html(self) -> str:
        table = table_html(["Cohort", "Source", "Shifted"], [map(Given, row) for row in self.rows])
        return table + "".join(f"<p>{Given(line).html()}</p>" for line in self._dropped_lines)

    @property
    def _dropped_lines(self) -> list[str]:
        lines = [f"Rows dropped because {reason}: {count}." for reason, count in self.dropped.items()]
        return lines or ["No rows were dropped."]


def summarise(cohort: Cohort) -> CohortSummary:
    sides = ~cohort.is_shifted, cohort.is_shifted
    rows = [_row("Rows", [_count(int(side.sum())) for side in sides])]
    rows.append(
        _row(
            "Positive outcome",
            [_shares(np.bincount(cohort.outcomes[side], minlength=2))[1] for side in sides],
        )
    )
    for feature in cohort.features:
        is_number = feature.levels is None
        rows += _numeric_rows(feature, sides) if is_number else _level_rows(feature, sides, cohort.patients)
    dropped = {reason: _count(count) for reason, count in cohort.dropped.items()}
    return CohortSummary(rows, dropped, [*cohort.notes, *_warnings(cohort)])


def _row(label: str, cells: Sequence[str]) -> Row:
    return label, cells[0], cells[1]


def _count(count: int) -> str:
    return f"{MASKED} (1 to {limits.SMALL_COUNT})" if 0 < count <= limits.SMALL_COUNT else f"{count:,}"


def _shares(counts: Array) -> list[str]:
    """Counts that add up to a known total. Enough are hidden that no small one follows by subtraction."""
    hidden = (counts > 0) & (counts <= limits.SMALL_COUNT)
    if hidden.any():
        for place in counts.argsort(kind="stable"):
            # A sum that equals the count of masked cells would show that each is 1.
            if counts[place] and counts[hidden].sum() <= max(limits.SMALL_COUNT, hidden.sum()):
                hidden[place] = True
    return [
        MASKED if hide else f"{count:,} ({count / counts.sum():.1%})"
        for count, hide in zip(counts, hidden, strict=True)
    ]


def _numeric_rows(feature: Feature, sides: Sequence[Array]) -> list[Row]:
    def mean_and_sd(values: Array) -> str:
        values = values[~np.isnan(values)]
        if not len(values):
            return "empty"
        # The mean of a flag is a count in disguise, and with the SD it gives the counts of three values.
        counts = np.unique(values, return_counts=True)[1]
        revealed = counts.min() if len(counts) <= 3 else len(values) - counts.max()
        if revealed <= limits.SMALL_COUNT:
            return MASKED
        return f"{values.mean():,.4g} ({values.std(ddof=1):,.3g})"

    rows = [_row(f"{feature.name}: mean (SD)", [mean_and_sd(feature.values[side]) for side in sides])]
    if (missing := np.isnan(feature.values)).any():
        cells = [_shares(np.bincount(missing[side], minlength=2))[1] for side in sides]
        rows.append(_row(f"{feature.name}: missing", cells))
    return rows


def _level_rows(feature: Feature, sides: Sequence[Array], patients: Array) -> list[Row]:
    """Levels that few patients have are pooled and not named: the name alone could identify someone."""
    names = [*(feature.levels or ()), "(missing)"]
    codes = np.nan_to_num(feature.values, nan=len(names) - 1).astype(int)
    totals = np.bincount(codes, minlength=len(names))
    commonest = (-totals).argsort(kind="stable")[:MOST_LEVELS_SHOWN]
    shown = sorted(code for code in commonest if len(np.unique(patients[codes == code])) > limits.SMALL_COUNT)
    labels = [names[code] for code in shown] + (["(other levels)"] if totals[shown].sum() < len(codes) else [])
    cells = []
    for side in sides:
        counts = np.bincount(codes[side], minlength=len(names))[shown]
        cells.append(_shares(np.append(counts, side.sum() - counts.sum())))
    return [_row(f"{feature.name}: {label}", [side[place] for side in cells]) for place, label in enumerate(labels)]


def _warnings(cohort: Cohort) -> list[str]:
    found = []
    for side, rows in (("source", ~cohort.is_shifted), ("shifted", cohort.is_shifted)):
        outcomes = cohort.outcomes[rows]
        for kind, count in (("events", outcomes.sum()), ("non-events", (~outcomes).sum())):
            if count < FEWEST_EVENTS:
                found.append(f"The {side} side has fewer than {FEWEST_EVENTS} {kind}, so its scores are noisy.")
        for feature in cohort.features:
            missing = np.isnan(feature.values[rows])
            if missing.all():
                found.append(f"'{feature.name}' is empty on the {side} side.")
            elif leak := _leak(feature, rows, outcomes):
                found.append(f"{leak} all but gives the outcome away on the {side} side. Was it known beforehand?")
    return found


def _leak(feature: Feature, rows: Array, outcomes: Array) -> str | None:
    values = feature.values[rows]
    missing = np.isnan(values)
    if _separates(missing.astype(float), outcomes) or _marks_one_class(missing, outcomes):
        return f"Whether '{feature.name}' is missing"
    if feature.levels is None:
        scores, outcomes = values[~missing], outcomes[~missing]
    else:
        # Event rates from one half, tried on the other, so that many small levels do not look like a leak.
        order = outcomes.argsort(kind="stable")  # or cases and controls in turn would fall in different halves
        codes, outcomes = np.nan_to_num(values, nan=len(feature.levels)).astype(int)[order], outcomes[order]
        size = len(feature.levels) + 1
        events, totals = np.bincount(codes[::2], outcomes[::2], size), np.bincount(codes[::2], minlength=size)
        scores, outcomes = ((events + outcomes.mean()) / (totals + 1))[codes[1::2]], outcomes[1::2]
    return f"'{feature.name}'" if _separates(scores, outcomes) else None


def _marks_one_class(missing: Array, outcomes: Array) -> bool:
    """Like a cause of death: filled in for half of one class or more, and hardly ever for the other. Or the reverse."""
    if min(outcomes.sum(), (~outcomes).sum()) < FEWEST_TO_COMPARE:
        return False
    low, high = sorted((missing[outcomes].mean(), missing[~outcomes].mean()))
    return bool((low <= 0.01 and high >= 0.5) or (low <= 0.5 and high >= 0.99))


def _separates(scores: Array, outcomes: Array) -> bool:
    if outcomes.all() or not outcomes.any():
        return False
    area = float(auroc(outcomes, scores - scores.min()))
    return max(area, 1 - area) >= GIVEAWAY
