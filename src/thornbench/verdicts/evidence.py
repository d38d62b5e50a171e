"""Everything that follows from a long table and its claims, as values. `Results` adds the ways of showing them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice
from typing import Self

import numpy as np
import pandas as pd

from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core.counted import Counted
from thornbench.core.errors import InputError
from thornbench.core.runs import MODEL, Run, Series
from thornbench.data.summary import CohortSummary
from thornbench.metrics.metric import METRICS, Metric
from thornbench.verdicts.claims import EACH, Claim, Target, targets
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid, as_one_draw, count_failed
from thornbench.verdicts.levels import Level, rank
from thornbench.verdicts.settling import RISK

EXPERIMENT = "experiment"  # the key of a user's own experiment in `runs`
MOST_PAIRS = 2000  # beyond this, each model is compared with the best alone


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    table: pd.DataFrame
    stated: Mapping[str, Claim]
    metrics: Sequence[Metric]
    design: Design = field(default_factory=Fresh)
    notes: Sequence[str] = ()
    cohort: CohortSummary | None = None
    runs: Mapping[str, Sequence[Run]] = field(default_factory=dict)
    independent_rows: bool = False
    draw_labels: Mapping[int, str] = field(default_factory=dict)
    whole: "Evidence | None" = None  # what `only` cut this from, which still decides the models and test sets

    def __post_init__(self) -> None:
        if self.design.one_draw:
            object.__setattr__(self, "table", as_one_draw(self.table))
        self._targets  # noqa: B018 - a claim that does not fit is refused now, not when it is printed

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.table)

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @property
    def models(self) -> list[str]:
        return (self.whole or self).grid.models

    @property
    def tests(self) -> list[str]:
        return (self.whole or self).grid.tests

    @cached_property
    def series(self) -> list[Series]:
        """By metric, the study's first; then by model and test set."""
        grid = (self.whole or self).grid
        order = list(dict.fromkeys([*(metric.name for metric in self.metrics), *grid.metrics]))
        return sorted(grid.columns, key=lambda series: order.index(series.metric))

    @cached_property
    def draw_numbers(self) -> list[int]:
        return self.grid.draw_numbers.tolist()

    @property
    def draws(self) -> int:
        return len(self.draw_numbers)

    @cached_property
    def seed_range(self) -> tuple[int, int]:
        """The fewest and the most seeds that gave a model a score on a draw."""
        counts = np.concatenate([[0], *(column.seeds for column in self.grid.columns.values())])
        return int(counts[counts > 0].min(initial=counts.max())), int(counts.max())

    @property
    def seeds(self) -> int:
        """Seeds a draw; the fewest, where draws differ."""
        return self.seed_range[0]

    @cached_property
    def failed(self) -> dict[str, int]:
        """For each model that has any, the count of runs that gave no score."""
        return count_failed(self.table[self.table["metric"].isin([metric.name for metric in self.metrics])])

    @property
    def copied(self) -> bool:
        """Whether nothing in the study's metric, or in a claim's, changes from draw to draw."""
        return self._alike.get(self.metric.name) == self.draws or any(f.identical_draws for f in self.claims.values())

    @property
    def unit(self) -> str:
        return self.design.unit

    @property
    def resplit(self) -> Resplit | None:
        return self.design.resplit

    @property
    def entries(self) -> list[Run]:
        """Every run, model by model; none for scores made elsewhere."""
        return [run for runs in self.runs.values() for run in runs]

    @cached_property
    def claims(self) -> dict[str, Finding]:
        return self._findings

    @cached_property
    def _findings(self) -> dict[str, Finding]:
        return {target.name: self._finding(target, RISK / len(self._targets)) for target in self._targets}

    @cached_property
    def levels(self) -> list[Level]:
        known = METRICS | {metric.name: metric for metric in reversed(self.metrics)}
        return [
            Level.of(each, known.get(each.metric) or Metric(None, each.metric, None), self.grid[each], self.design)
            for each in self.series
        ]

    @cached_property
    def ranking(self) -> dict[str, list[str]]:
        """On each test set, the models from best to worst in the study's metric."""
        ranked = rank(self.levels, self.metric)
        return {test: [level.model for level in ranked[test]] for test in self.tests if test in ranked}

    @cached_property
    def pairs(self) -> list[Finding]:
        """That the higher ranked of two models beats the other on average, for every pair on every test set.

        Stated claims take the whole risk of a wrong settlement, so beside them a pair is never settled.
        """
        name, risk = self.metric.name, 0.0 if self.stated else RISK / max(self.possible_pairs, 1)
        found = []
        for test, models in self.ranking.items():
            wanted = None if self.possible_pairs <= MOST_PAIRS else len(models) - 1  # the best model's come first
            for better, worse in islice(combinations(models, 2), wanted):
                label = f"{better} beats {worse}" + (f"/{test}" if len(self.tests) > 1 else "")
                claim = Claim(model=better, beats=worse, test=test)
                target = Target(label, claim, self.metric, Series(worse, test, name), Series(better, test, name))
                found.append(self._finding(target, risk))
        return found

    @cached_property
    def possible_pairs(self) -> int:
        """All of these share the risk, even when there are too many to list, since the scores chose the best model."""
        return sum(math.comb(len(models), 2) for models in self.ranking.values())

    @property
    def tested(self) -> list[Finding]:
        """What the guarantee covers: the claims, or with none the pairs of the ranking."""
        return list(self.claims.values()) if self.stated else self.pairs

    @property
    def settled(self) -> bool:
        """Whether something was tested, and all of it is settled."""
        return bool(self.tested) and all(finding.settled for finding in self.tested)

    def settles_at(self) -> int | None:
        """The first count of draws at which everything was settled, if there was one."""
        together = np.full(self.draws, bool(self.tested))
        for finding in self.tested:
            together &= finding.course.settled
            if not together.any():
                break
        return int(together.argmax()) + 1 if together.any() else None

    def only(self, draws: Iterable[int]) -> Self:
        """The results of these draws alone."""
        kept = set(draws)
        if unknown := kept - set(self.draw_numbers):
            raise InputError(f"There is no {self.unit} {min(unknown)}.")
        table = self.table[self.table["draw"].isin(kept)].reset_index(drop=True)
        runs = {name: [run for run in runs if run.draw in kept] for name, runs in self.runs.items()}
        return replace(self, table=table, runs=self.runs if self.design.one_draw else runs, whole=self.whole or self)

    @property
    def unexpected(self) -> list[Finding]:
        """The claims whose verdict is not their `expect`."""
        return [found for found in self.claims.values() if found.claim.expect not in (None, found.verdict)]

    def true_spread(self, side: str, model: str | None = None) -> Counted:
        """The SD of accuracy between seeds on a test set, free of that set's noise."""
        if not (variances := self._true_variances(side, model)):
            raise InputError(
                f"true_spread takes one of {', '.join(self.tests)}. "
                "It needs fresh draws of independent rows, a binary outcome and several seeds."
            )
        return Counted(math.sqrt(max(np.mean(variances), 0)), len(variances), style=".4f")

    def _true_variances(self, test: str, model: str | None = None) -> list[float]:
        runs = self.runs.get(model or (MODEL if MODEL in self.runs else self.models[0]), ())
        found = [
            run.diagnostics[test].true_variance for run in runs if self.independent_rows and test in run.diagnostics
        ]
        return [variance for variance in found if variance is not None]

    @cached_property
    def _targets(self) -> list[Target]:
        if not self.series:
            raise InputError("There are no scores to judge.")
        measured = {(series.test, series.metric) for series in self.series}
        found = list(targets(self.stated, self.models, self.tests, self.metrics))
        for metric in [target.metric for target in found] or [self.metric]:
            if metric.name not in (names := (self.whole or self).grid.metrics):
                raise InputError(f"There are no scores in '{metric.name}'. Set `metric` to one of {', '.join(names)}.")
        return [each for each in found if each.claim.test != EACH or (each.second.test, each.metric.name) in measured]

    def _finding(self, target: Target, risk: float) -> Finding:
        name, claim, metric, first, second = target
        pairs = self.grid.pairs(first, second, by_seed=not claim.statistic.of_means)
        numbers, alike = self.grid.draw_numbers, self._alike[metric.name]
        return Finding(name, claim, metric, numbers, pairs, self.design, first, second, risk, alike, self.draw_labels)

    @cached_property
    def _alike(self) -> dict[str, int]:
        """Splits that thornbench made itself are known to differ."""
        own_splits = self.runs and EXPERIMENT not in self.runs and not self.design.independent
        return {name: 0 if own_splits else self.grid.alike(name) for name in (self.whole or self).grid.metrics}
