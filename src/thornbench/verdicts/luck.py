"""The lucks that a design adds to the plain spread of its units: rows that they share, and seeds that meet them all."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from thornbench.core.records import Array
from thornbench.designs.base import Design, OneSample
from thornbench.metrics.metric import ANY, UNIT, Metric
from thornbench.verdicts.estimates import Luck, PairedProportions, Pooled, Proportion
from thornbench.verdicts.grid import Column


def pooling_for(metric: Metric, design: Design, *columns: Column) -> type[Pooled]:
    """How the means of one series, or the differences between two, are pooled."""
    if design.one_draw or metric.bounds not in (UNIT, ANY) or not all(column.is_zero_or_one for column in columns):
        return Pooled
    return Proportion if len(columns) == 1 else PairedProportions


def ties_are_usual(metric: Metric, design: Design, *columns: Column) -> bool:
    """Answers that are right or wrong may well all be right. Any other score that never changes is suspect."""
    return pooling_for(metric, design, *columns) is not Pooled and (metric.bounds == UNIT or not design.sequential)


def seeds_parts(design: Design, *columns: Column) -> tuple[Luck, ...]:
    """Of the series whose seeds differ. Seeds that are trained again on each draw are in the draws' own spread."""
    parts = (column.luck_of_seeds for column in columns if design.keeps_models)
    return tuple(part for part in parts if part.measured)


def over_seeds(mean: float, *columns: Column) -> Pooled:
    """Welch's estimate on one sample of data. It has no seeds' parts unless each series has several seeds."""
    if any(len(column.scores) < 2 for column in columns):
        return Pooled(mean, 0.0, 1)
    return Pooled(mean, 0.0, 1, seeds=seeds_parts(OneSample(), *columns))


def luck_of_seeds_in_signs(leads: Array, columns: Sequence[Column]) -> tuple[Luck, ...]:
    """The seeds' parts of the mean sign of these leads, for a rule that counts units.

    Each unit is scaled to a size of about 1, as a sign is, so that a few large scores do not hide what the rest show.
    """
    squared = leads**2 + sum(column.variances_of_means for column in columns)
    weights = np.divide(1, np.sqrt(squared), out=np.zeros(len(leads)), where=squared > 0)
    return tuple(replace(column, scores=column.scores * weights[column.places]).luck_of_seeds for column in columns)


def as_a_share(pooled: Pooled, metric: Metric, design: Design, test: str) -> Pooled:
    """Hold the interval of a level between 0 and 1 to what the rows of its table could show."""
    rows = design.rows_behind(test)
    if metric.bounds != UNIT or not rows:
        return pooled
    if "accuracy" in (metric.name, metric.known_as) and np.all(np.abs(pooled.mean - 0.5) == 0.5):
        # Every row was right, or wrong, so the rows are the trials. Other shares are of fewer rows than the table has.
        pooled = Pooled(*astuple(pooled))
    return replace(pooled, share_of=rows)
