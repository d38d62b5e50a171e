"""How good each model is on each test set, and the order that this puts them in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thornbench.config.design import Design
from thornbench.core.counted import Counted
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.metrics.metric import Metric
from thornbench.verdicts.estimates import Pooled, style_of, within
from thornbench.verdicts.findings import Finding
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
    dots: Array = field(repr=False, compare=False)  # each draw's mean, or with one draw each seed's score

    @classmethod
    def of(cls, series: Series, metric: Metric, column: Column, design: Design) -> "Level":
        means, scores, low, high = column.means, column.scores, None, None
        value = float(means.mean()) if len(means) else math.nan
        style = style_of(means if len(means) > 1 else scores)
        if len(means) > 1 and np.ptp(means):
            low, high = within(metric.bounds, means, Pooled.of(means, design.overlap_on(series.test)).typical())
        ends = (float(scores.min()), float(scores.max())) if len(scores) else ()
        estimate = Counted(value, len(means), design.unit, style, low, high)
        seed_range = Counted(None, len(means), design.unit, style, *ends)
        dots = scores if column.draws == 1 else means
        return cls(series.model, series.test, metric, estimate, seed_range, len(scores), column.failed, dots)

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
        }


@dataclass(frozen=True, eq=False)
class Ranking:
    """The models that have a score on one test set, best first. A pair claims that the higher ranked is better."""

    test: str
    metric: Metric
    levels: Sequence[Level]
    pairs: Sequence[Finding]

    @property
    def models(self) -> list[str]:
        return [level.model for level in self.levels]

    @cached_property
    def places(self) -> dict[str, int]:
        """Models with equal means share a place."""
        first_with: dict[str, int] = {}
        return {
            level.model: first_with.setdefault(f"{level.value:.11g}", place)
            for place, level in enumerate(self.levels, 1)
        }

    @property
    def mean_places(self) -> dict[str, float]:
        """Models with equal means get the mean of the places that they fill."""
        places = list(self.places.values())
        return {model: place + (places.count(place) - 1) / 2 for model, place in self.places.items()}


def best_first(levels: Iterable[Level], metric: Metric) -> dict[str, list[Level]]:
    """On each test set, the models that have a score. Nothing, if the metric has no direction."""
    if metric.higher_is_better is None:
        return {}
    by_test: dict[str, list[Level]] = {}
    for level in levels:
        if level.metric.name == metric.name and level.runs:
            by_test.setdefault(level.test, []).append(level)
    sign = -1 if metric.higher_is_better else 1
    return {test: sorted(each, key=lambda level: sign * level.value) for test, each in by_test.items()}
