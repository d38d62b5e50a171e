"""How good each model is on each test set, and the order that this puts them in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thornbench.config.design import Design
from thornbench.core.counted import Counted, style_for
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.metrics.metric import Metric
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.grid import Column


@dataclass(frozen=True)
class Level:
    """One model's mean score on one test set. `estimate` has no interval unless draws differ."""

    model: str
    test: str
    metric: Metric
    estimate: Counted
    seed_range: Counted  # the lowest and the highest score of any run
    runs: int
    failed: int

    @classmethod
    def of(cls, series: Series, metric: Metric, column: Column, design: Design) -> "Level":
        means, scores, low, high = column.means, column.scores, None, None
        value, style = float(means.mean()) if len(means) else math.nan, style_of(means if len(means) > 1 else scores)
        if len(means) > 1 and np.ptp(means):
            low, high = within(metric.bounds, means, Pooled.of(means, design.overlap_on(series.test)).typical())
        ends = (float(scores.min()), float(scores.max())) if len(scores) else ()
        estimate = Counted(value, len(means), design.unit, style, low, high)
        seed_range = Counted(None, len(means), design.unit, style, *ends)
        return cls(series.model, series.test, metric, estimate, seed_range, len(scores), column.failed)

    @property
    def value(self) -> float:
        return math.nan if self.estimate.value is None else self.estimate.value

    def to_dict(self) -> dict[str, Any]:
        numbers = {name: getattr(self.estimate, name) for name in ("value", "low", "high", "draws")}
        address = {"model": self.model, "test": self.test, "metric": self.metric.name}
        return {**address, **numbers, "runs": self.runs, "failed": self.failed}


def rank(levels: Iterable[Level], metric: Metric) -> dict[str, list[Level]]:
    """On each test set, the models that have a score, best first. Nothing, if the metric has no direction."""
    ranked: dict[str, list[Level]] = {}
    for level in levels if metric.higher_is_better is not None else ():
        if level.metric.name == metric.name and level.runs:
            ranked.setdefault(level.test, []).append(level)
    sign = -1 if metric.higher_is_better else 1
    return {test: sorted(found, key=lambda level: sign * level.value) for test, found in ranked.items()}


def within(bounds: tuple[float, float], values: Array, interval: Iterable[float]) -> tuple[float, float]:
    """An interval cut to what is possible, unless the values themselves show those bounds to be wrong."""
    low, high = interval
    fits = bounds[0] <= values.min() and values.max() <= bounds[1]
    return (max(low, bounds[0]), min(high, bounds[1])) if fits else (low, high)


def style_of(values: Array) -> str:
    finite = values[np.isfinite(values)]
    return style_for(float(np.abs(finite).max()), float(finite.std())) if len(finite) else style_for(0, 0)
