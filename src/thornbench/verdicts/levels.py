"""How good one model is on one test set."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.designs.base import Design
from thornbench.display.counted import Counted
from thornbench.metrics.metric import Metric
from thornbench.verdicts.estimates import Pooled, jackknife, style_of, summed, within
from thornbench.verdicts.grid import Column
from thornbench.verdicts.luck import as_a_share, over_seeds, pooling_for, seeds_parts, ties_are_usual


@dataclass(frozen=True, repr=False)
class Level:
    """One model's mean score on one test set. `estimate` has no interval unless its repeats differ."""

    model: str
    test: str
    metric: Metric
    estimate: Counted
    seed_range: Counted  # the lowest and the highest score of any run
    runs: int
    failed: int
    undefined: int  # runs that worked, but on which this score is undefined
    interval_name: str
    dots: Array = field(compare=False)  # each draw's mean, or with one draw each seed's score
    sd: float | None = None  # between draws; or between seeds, where the models are trained once
    # What each unit adds to the error. Stacked for the models of a test set, D @ D.T is the covariance of their means.
    deviations: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    seed_variance: float = 0.0  # the seeds' part of the squared error, which no two models share

    @classmethod
    def of(cls, series: Series, metric: Metric, column: Column, design: Design, clusters: Array | None) -> "Level":
        means, scores, low, high = column.means, column.scores, None, None
        value = float(means.mean()) if len(means) else math.nan
        style = style_of(means if len(means) > 1 else scores)
        if design.one_draw:
            pooled = over_seeds(value, column)
        else:
            overlap, freedom = design.sharing(series.test, metric.fitted)
            pooled = pooling_for(metric, design, column).of(column.draw_means, overlap, clusters=clusters)
            pooled = replace(pooled, most_freedom=freedom, seeds=seeds_parts(design, column))
            pooled = as_a_share(pooled, metric, design, series.test)
        draws_differ = pooled.draws > 1 and (np.ptp(means) or ties_are_usual(metric, design, column))
        if draws_differ or (pooled.seeds and design.one_draw):
            low, high = within(metric.bounds, lambda: means, pooled.typical())
        repeats = column.seed_means if design.keeps_models else means
        ends = (float(scores.min()), float(scores.max())) if len(scores) else ()
        return cls(
            series.model,
            series.test,
            metric,
            estimate=Counted(value, len(means), design.unit, style, low, high).rounded(),
            seed_range=Counted(None, len(means), design.unit, style, *ends),
            runs=len(scores),
            failed=column.failed,
            undefined=column.undefined,
            interval_name=pooled.interval_name,
            dots=scores if column.draws == 1 else means,
            sd=float(Pooled.of(repeats).sd) if len(repeats) > 1 else None,
            deviations=_deviations(column, pooled, clusters),
            seed_variance=float(summed(pooled.seeds).variance),
        )

    def __repr__(self) -> str:
        return f"{self.model} on {self.test}: {self.metric.label} {self.estimate}"

    @property
    def value(self) -> float:
        return math.nan if self.estimate.value is None else self.estimate.value

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "test": self.test,
            "metric": self.metric.name,
            "value": self.estimate.value,
            "low": self.estimate.low,
            "high": self.estimate.high,
            "sd": self.sd,
            "draws": self.estimate.draws,
            "runs": self.runs,
            "failed": self.failed,
            "undefined": self.undefined,
        }


def _deviations(column: Column, pooled: Pooled, clusters: Array | None) -> Array:
    """One for each draw of the table, or each cluster. It is zero where the model has no score."""
    scored = column.seeds > 0
    units = np.arange(column.draws) if clusters is None else clusters
    moves = jackknife(column.means - pooled.mean, units[scored], int(units.max(initial=-1)) + 1)
    return moves * math.sqrt(1 + pooled.overlap * pooled.draws)
