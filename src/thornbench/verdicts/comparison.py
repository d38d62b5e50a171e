"""Every ranking of a study's models: on each test set, in each metric, and over all the test sets."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from thornbench.config.design import Design
from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.core.runs import Series, whole_tests
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import Claim, Placed
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import FEWEST_TESTS, Overall
from thornbench.verdicts.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Judge:
    """What the findings of one study share. They outlive its results, so it holds the grid and not the long table."""

    grid: Grid
    design: Design
    alike: Mapping[str, int]  # by metric
    labels: Mapping[int, str]
    masked: Collection[str]
    assume_normal: bool
    clusters: Array | None

    def finding(self, placed: Placed, risk: float) -> Finding:
        name, claim, metric, first, second = placed
        return Finding(
            name,
            claim,
            metric,
            self.grid.draw_numbers,
            self.grid.pairs(first, second, by_seed=not claim.statistic.of_means),
            self.design,
            first,
            second,
            risk,
            alike=self.alike[metric.name],
            labels=self.labels,
            on_masked_test=first.test in self.masked or second.test in self.masked,
            assume_normal=self.assume_normal,
            clusters=self.clusters,
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """`levels` has the masked ones too, so that masking changes no verdict.

    The pairs that rank whole test sets share `risk`. Those of a subgroup or a further metric are never settled.
    """

    levels: Sequence[Level]
    metrics: Sequence[Metric]
    tests: Sequence[str]
    risk: float
    judge: Judge

    @cached_property
    def all_rankings(self) -> list[Ranking]:
        """In every metric that was asked for and has a direction."""
        scored: dict[tuple[Metric, str], list[Level]] = {}
        for level in self.levels:
            if level.runs and level.metric.higher_is_better is not None and level.test not in self.judge.masked:
                scored.setdefault((level.metric, level.test), []).append(level)
        best_alone = self.possible_pairs > limits.PAIRS
        return [
            Ranking.of(scored[metric, test], partial(self._pair, metric, test), best_alone)
            for metric in dict.fromkeys(self.metrics)
            for test in self.tests
            if (metric, test) in scored
        ]

    @cached_property
    def rankings(self) -> list[Ranking]:
        """One for each test set, in the first metric that has a direction and scores there."""
        return [ranking for ranking in self.all_rankings if ranking.metric == self._metric_on[ranking.test]]

    @property
    def sharing_the_risk(self) -> list[Finding]:
        return [pair for ranking in self.rankings if ranking.test in self._whole for pair in ranking.pairs]

    @cached_property
    def possible_pairs(self) -> int:
        """All share the risk, even if there are too many to judge, since the scores chose the best model."""
        models = Counter(level.test for level in self._levels_in(None) if level.runs)
        return sum(math.comb(count, 2) for count in models.values())

    @cached_property
    def ranges(self) -> dict[Series, tuple[int, int]]:
        return {
            Series(model, ranking.test, ranking.metric.name): ranks
            for ranking in self.all_rankings
            for model, ranks in ranking.ranges.items()
        }

    @cached_property
    def overall(self) -> Overall | None:
        levels = self._levels_in(None)
        if len({level.model for level in levels}) < 2 or len({level.test for level in levels}) < FEWEST_TESTS:
            return None
        return Overall.of(levels)

    def across_tests(self, placed: Placed, risk: float) -> Finding:
        """A claim on `test: all`. If it names its metric, it is about the test sets that have that one."""
        overall = Overall.of(self._levels_in(placed.metric if placed.claim.metric else None))
        return overall.finding(placed, risk, on_masked_test=not self._whole.isdisjoint(self.judge.masked))

    def _levels_in(self, metric: Metric | None) -> list[Level]:
        """On each whole test set, for each model that was run there. By default in the metric that ranks it."""
        return [
            level
            for level in self.levels
            if level.test in self._whole
            and level.metric == (metric or self._metric_on[level.test])
            and level.metric.higher_is_better is not None
            and (level.runs or level.failed)
        ]

    def _pair(self, metric: Metric, test: str, model: str, against: str) -> Finding:
        name, risk = f"{model} beats {against}", 0.0
        if self._whole != {test}:
            name += f"/{test}"
        if metric != self._metric_on[test]:
            name += f" in {metric.label}"
        elif test in self._whole:
            risk = self.risk / self.possible_pairs
        first, second = Series(against, test, metric.name), Series(model, test, metric.name)
        claim = Claim(model=model, beats=against, test=test)
        return self.judge.finding(Placed(name, claim, metric, first, second), risk)

    @cached_property
    def _whole(self) -> set[str]:
        return set(whole_tests(self.tests))

    @cached_property
    def _metric_on(self) -> dict[str, Metric | None]:
        measured = {(level.test, level.metric) for level in self.levels}
        directed = [metric for metric in self.metrics if metric.higher_is_better is not None]
        return {test: next((each for each in directed if (test, each) in measured), None) for test in self.tests}
