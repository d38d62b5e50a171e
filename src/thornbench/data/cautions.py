"""Warnings about a cohort: few events, empty columns, IDs, and features that give the outcome away."""

from itertools import pairwise

import numpy as np

from thornbench.core.records import Array
from thornbench.data.cohort import Cohort, Feature
from thornbench.data.columns import note_on
from thornbench.display import privacy
from thornbench.metrics.formulas import auroc

FEWEST_EVENTS = 100
GIVEAWAY = 0.95  # the AUROC of one feature alone
GIVEAWAY_CORRELATION = 0.99  # with a continuous outcome
FEWEST_TO_COMPARE = 30
GIVES_AWAY = "all but gives the outcome away"
LOOKS_LIKE_AN_ID = "{subject} looks like an ID, so its values are not shown. Take it out of data.features."


def cautions(cohort: Cohort) -> list[str]:
    notes = []
    sides = {"table": ~cohort.is_shifted}
    if cohort.is_shifted.any():
        sides = {"source side": ~cohort.is_shifted, "shifted side": cohort.is_shifted}
    for side, rows in sides.items():
        where = f"{'in' if side == 'table' else 'on'} the {side}"
        if cohort.outcome.task == "binary":
            for kind, count in zip(("events", "non-events"), cohort.class_counts(rows)[::-1], strict=True):
                if count < FEWEST_EVENTS:
                    notes.append(f"The {side} has fewer than {FEWEST_EVENTS} {kind}, so its scores are noisy.")
        # A feature is empty in a few rows, or separates them, by chance. To say so would speak of those individuals.
        if privacy.is_small(cohort.individuals(rows)):
            continue
        classes = [rows & (cohort.outcomes == each) for each in range(cohort.outcome.classes)]
        two_largest = sorted(map(cohort.individuals, classes))[-2:]
        can_leak = not any(map(privacy.is_small, two_largest))
        for feature in cohort.features:
            if np.isnan(feature.values[rows]).all():
                notes.append(note_on(feature.name, f"{{subject}} is empty {where}."))
                continue
            leak = can_leak and LEAKS[cohort.outcome.task](feature, rows, cohort.outcomes[rows])
            if leak:
                notes.append(note_on(feature.name, f"{leak} {GIVES_AWAY} {where}. Was it known beforehand?"))
    for feature in cohort.features:
        if feature.name in cohort.ids:
            notes.append(note_on(feature.name, LOOKS_LIKE_AN_ID))
    return notes


def _leak_of_classes(feature: Feature, rows: Array, outcomes: Array) -> str | None:
    """A feature that separates each class from the next, as a copy of the outcome would."""
    classes = np.unique(outcomes)
    for pair in pairwise(classes):
        chosen = np.isin(outcomes, pair)
        if not _leak(feature, np.flatnonzero(rows)[chosen], outcomes[chosen] == pair[1]):
            return None
    return "{subject}"


def _leak_of_values(feature: Feature, rows: Array, outcomes: Array) -> str | None:
    filled = ~np.isnan(feature.values[rows])
    values, outcomes = feature.values[rows][filled], outcomes[filled]
    if feature.levels or len(values) < FEWEST_TO_COMPARE or not (np.ptp(values) and np.ptp(outcomes)):
        return None
    return "{subject}" if abs(np.corrcoef(values, outcomes)[0, 1]) >= GIVEAWAY_CORRELATION else None


def _leak(feature: Feature, rows: Array, outcomes: Array) -> str | None:
    values = feature.values[rows]
    missing = np.isnan(values)
    if missing.any() and (_separates(missing.astype(float), outcomes) or _marks_one_class(missing, outcomes)):
        return "Whether {subject} is missing"
    if feature.levels is None:
        scores, outcomes = values[~missing], outcomes[~missing]
    else:
        # Event rates from one half, tried on the other, so that many small levels do not look like a leak.
        order = outcomes.argsort(kind="stable")  # or cases and controls in turn would fall in different halves
        codes, outcomes = np.nan_to_num(values, nan=len(feature.levels)).astype(int)[order], outcomes[order]
        size = len(feature.levels) + 1
        events, totals = np.bincount(codes[::2], outcomes[::2], size), np.bincount(codes[::2], minlength=size)
        scores, outcomes = ((events + outcomes.mean()) / (totals + 1))[codes[1::2]], outcomes[1::2]
    return "{subject}" if _separates(scores, outcomes) else None


def _marks_one_class(missing: Array, outcomes: Array) -> bool:
    """Like a cause of death: filled in for half of one class or more, and hardly ever for the other. Or the reverse."""
    if min(outcomes.sum(), (~outcomes).sum()) < FEWEST_TO_COMPARE:
        return False
    low, high = sorted((missing[outcomes].mean(), missing[~outcomes].mean()))
    return bool((low <= 0.01 and high >= 0.5) or (low <= 0.5 and high >= 0.99))


def _separates(scores: Array, outcomes: Array) -> bool:
    if outcomes.all() or not outcomes.any():
        return False
    (area,) = auroc(outcomes, scores[None])
    return bool(max(area, 1 - area) >= GIVEAWAY)


LEAKS = {"binary": _leak, "multiclass": _leak_of_classes, "regression": _leak_of_values}
