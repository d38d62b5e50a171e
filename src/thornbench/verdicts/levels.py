"""How good one model is on one test set."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thornbench.config.design import Design
from thornbench.core.counted import Counted
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.metrics.metric import Metric
from thornbench.verdicts.estimates import style_of, within
from thornbench.verdicts.grid import Column
from thornbench.verdicts.irregular import pooling_for, ties_are_usual


@dataclass(frozen=True, repr=False)
class Level:
    """One model's mean score on one test set. `estimate` has no interval unless draws differ."""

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

    @classmethod
    def of(cls, series: Series, metric: Metric, column: Column, design: Design, clusters: Array | None) -> "Level":
        means, scores, low, high = column.means, column.scores, None, None
        value = float(means.mean()) if len(means) else math.nan
        style = style_of(means if len(means) > 1 else scores)
        pooled = pooling_for(metric, column).of(column.draw_means, design.overlap_on(series.test), clusters=clusters)
        pooled = replace(pooled, most_freedom=design.most_freedom)
        if pooled.draws > 1 and (np.ptp(means) or ties_are_usual(metric, design, column)):
            low, high = within(metric.bounds, lambda: means, pooled.typical())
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
            "draws": self.estimate.draws,
            "runs": self.runs,
            "failed": self.failed,
            "undefined": self.undefined,
        }
