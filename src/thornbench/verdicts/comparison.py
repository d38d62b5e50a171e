"""Every ranking of a study's models: on each test set, in each metric, and over all the test sets."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from thornbench.config.words import Words
from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.core.runs import Series, whole_tests
from thornbench.designs.base import Design
from thornbench.metrics.metric import METRICS, Metric
from thornbench.verdicts.claims import Claim, ResolvedClaim
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid
from thornbench.verdicts.levels import Level
from thornbench.verdicts.one_sample import SeedsEvidence
from thornbench.verdicts.overall import FEWEST_TESTS, Overall
from thornbench.verdicts.ranking import Ranking, leads_between
from thornbench.verdicts.resampled import Resampled, RowsEvidence, RowsFinding


@dataclass(frozen=True, eq=False)
class Judge:
    """Makes the levels and the findings of one study. They outlive its results, so it does not hold the long table."""

    grid: Grid
    design: Design
    metrics: Mapping[str, Metric]  # those that were asked for, by name
    draws_differ: bool  # whether that is known without looking at the scores
    labels: Mapping[int, str]
    assume_normal: bool
    clusters: Array | None
    words: Words
    resampled: Mapping[Series, Resampled]
    _alike: dict[str, int] = field(default_factory=dict)  # by metric
    _levels: dict[Series, Level] = field(default_factory=dict)

    def level(self, series: Series) -> Level:
        if series not in self._levels:
            name = series.metric
            metric = self.metrics.get(name) or METRICS.get(name) or Metric(None, name, None)
            level = Level.of(series, metric, self.grid[series], self.design, self.clusters)
            self._levels[series] = self.resampled[series].level(level) if self.resampled else level
        return self._levels[series]

    def finding(self, resolved: ResolvedClaim, risk: float, adjust: Callable[[float], float] | None = None) -> Finding:
        name, claim, metric, first, second = resolved
        if metric.name not in self._alike:
            self._alike[metric.name] = 0 if self.draws_differ else self.grid.alike(metric.name)
        evidence = self._kind_of_evidence(
            name,
            claim,
            metric,
            self.grid.draw_numbers,
            self.grid.pairs(first, second, by_seed=not claim.statistic.of_means),
            self.design,
            first,
            second,
            risk,
            alike=self._alike[metric.name],
            assume_normal=self.assume_normal,
            clusters=self.clusters,
        )
        return (RowsFinding if self.resampled else Finding)(evidence, self.labels, self.words, adjust)

    @property
    def _kind_of_evidence(self) -> Callable[..., Evidence]:
        if self.resampled:
            return partial(RowsEvidence, resampled=self.resampled)
        return SeedsEvidence if self.design.one_draw else Evidence


@dataclass(frozen=True, eq=False)
class Comparison:
    """The pairs that rank whole test sets share `risk`. Those of a subgroup or a further metric are never settled.

    Nothing is judged until it is asked for, so that the overall ranks of a large leaderboard need none of its pairs.
    """

    series: Sequence[Series]
    tests: Sequence[str]
    risk: float
    judge: Judge

    @cached_property
    def all_rankings(self) -> list[Ranking]:
        """In every metric that was asked for and has a direction."""
        scored: dict[tuple[str, str], list[Series]] = {}
        for series in self.series:
            if len(self.judge.grid[series].scores):
                scored.setdefault((series.metric, series.test), []).append(series)
        return [
            self._ranking(metric, scored[metric.name, test])
            for metric in self._directed
            for test in self.tests
            if (metric.name, test) in scored
        ]

    @cached_property
    def rankings(self) -> list[Ranking]:
        """One for each test set, in the first metric that has a direction and scores there."""
        return [ranking for ranking in self.all_rankings if ranking.metric == self._metric_on[ranking.test]]

    def sharing_the_risk(self) -> Iterator[Finding]:
        return (pair for ranking in self.rankings if ranking.test in self._whole for pair in ranking.each_pair())

    @cached_property
    def possible_pairs(self) -> int:
        """All share the risk, even if there are too many to judge, since the scores chose the best model."""
        models = Counter(series.test for series in self._ranked_in(None) if len(self.judge.grid[series].scores))
        return sum(math.comb(count, 2) for count in models.values())

    @property
    def has_too_many_pairs(self) -> bool:
        return self.possible_pairs > limits.PAIRS

    @property
    def leaves_pairs_out(self) -> bool:
        """Whether the overall ranks stand in for the pairs of each test set, which are then judged only on request."""
        return self.has_too_many_pairs and self.overall is not None

    @cached_property
    def overall(self) -> Overall | None:
        ranked = self._ranked_in(None)
        if len({series.model for series in ranked}) < 2 or len({series.test for series in ranked}) < FEWEST_TESTS:
            return None
        return self._overall(ranked)

    def across_tests(self, resolved: ResolvedClaim, risk: float) -> Finding:
        """A claim on `test: all`. If it names its metric, it is about the test sets that have that one."""
        overall = self._overall(self._ranked_in(resolved.metric if resolved.claim.metric else None))
        return overall.finding(resolved, risk, self.judge.words)

    def _overall(self, ranked: Sequence[Series]) -> Overall:
        return Overall.of({series: self.judge.grid[series] for series in ranked}, self.judge.metrics)

    def _ranking(self, metric: Metric, scored: Sequence[Series]) -> Ranking:
        sign = 1 if metric.higher_is_better else -1
        by_mean = sorted(scored, key=lambda series: -sign * self.judge.level(series).value)
        leads = sign * leads_between(np.array([self.judge.grid[series].draw_means for series in by_mean]))
        at_once = math.comb(len(scored), 2) if self.overall else self.possible_pairs
        judge = partial(self._pair, metric, scored[0].test)
        return Ranking([*map(self.judge.level, by_mean)], leads, judge, best_alone=at_once > limits.PAIRS)

    def _ranked_in(self, metric: Metric | None) -> list[Series]:
        """On each whole test set, for each model that was run there. By default in the metric that ranks it."""
        wanted = {test: metric or self._metric_on[test] for test in self._whole}
        names = {test: each.name for test, each in wanted.items() if each and each.higher_is_better is not None}
        columns = {series: self.judge.grid[series] for series in self.series if names.get(series.test) == series.metric}
        return [series for series, column in columns.items() if len(column.scores) or column.failed]

    def _pair(self, metric: Metric, test: str, model: str, against: str, adjust: Callable[[float], float]) -> Finding:
        name, risk = f"{model} beats {against}", 0.0
        if self._whole != {test}:
            name += f"/{test}"
        if metric != self._metric_on[test]:
            name += f" in {metric.label}"
        elif test in self._whole:
            risk = self.risk / self.possible_pairs
        first, second = Series(against, test, metric.name), Series(model, test, metric.name)
        claim = Claim(model=model, beats=against, test=test)
        return self.judge.finding(ResolvedClaim(name, claim, metric, first, second), risk, adjust)

    @cached_property
    def _whole(self) -> set[str]:
        return set(whole_tests(self.tests))

    @property
    def _directed(self) -> list[Metric]:
        return [metric for metric in self.judge.metrics.values() if metric.higher_is_better is not None]

    @cached_property
    def _metric_on(self) -> dict[str, Metric | None]:
        measured = {(series.test, series.metric) for series in self.series}
        return {
            test: next((metric for metric in self._directed if (test, metric.name) in measured), None)
            for test in self.tests
        }
