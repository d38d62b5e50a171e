"""Everything that follows from a long table and its claims, as values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thornbench.config.words import Words
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import MODEL, Run, Runs, Series, whole_tests
from thornbench.data.summary import CohortSummary
from thornbench.designs.base import Design, Fresh
from thornbench.display.counted import Counted
from thornbench.display.notes import merged
from thornbench.judged import caveats
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import ALL, EACH, Claim, ResolvedClaim, place
from thornbench.verdicts.comparison import Comparison, Judge
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid, as_one_draw
from thornbench.verdicts.irregular import Outlier, failed_runs, outliers, repeated_draws
from thornbench.verdicts.levels import Level
from thornbench.verdicts.luck import ties_are_usual
from thornbench.verdicts.overall import Overall
from thornbench.verdicts.ranking import Ranking
from thornbench.verdicts.resampled import Resampled
from thornbench.verdicts.rules import RISK
from thornbench.verdicts.settling import settled_after_each
from thornbench.verdicts.winners import Winner, winner_of

EXPERIMENT = "experiment"  # the key of a user's own experiment in `runs`


@dataclass(frozen=True, eq=False, repr=False)
class Inventory:
    """What tables and figures need to know of what was run. A private site leaves its masked series out of it."""

    grid: Grid
    series: list[Series]  # by metric, the study's first; then by model and test set
    design: Design  # as it is described and exported
    comparison: Comparison

    @property
    def seed_range(self) -> tuple[int, int]:
        return self.grid.seed_range

    @property
    def has_several_seeds(self) -> bool:
        return self.seed_range[1] > 1

    @cached_property
    def rankings(self) -> list[Ranking]:
        """For each test set, a ranking in every metric that was asked for and has a direction."""
        tests = {series.test for series in self.series}
        return [ranking for ranking in self.comparison.all_rankings if ranking.test in tests]


@dataclass(frozen=True, eq=False, repr=False)
class Judged:
    """A long table with its claims. `Results` adds the ways of showing it, which read only this.

    Args:
        table: The long table of draw, seed, model, test, metric and score. A failed run's score is NaN.
        stated: The claims by name. With none, the models are ranked.
        metrics: The study's metric, then any other that a claim names.
        design: How the draws relate.
        notes: What a reader should know about the data and the training.
        cohort: A summary of the table that the draws came from.
        runs: Each model's runs, one a draw. Empty for scores made elsewhere.
        independent_rows: Whether test rows are independent, as `true_spread` needs.
        draw_labels: The names that a file gave its draws.
        assume: "normal" settles claims on average by a quicker rule, which is only right for normal draws.
        clusters: For each question, its cluster.
        test_rows: For each test set, the fewest and the most rows that it had on a draw.
        words: What sentences, tables and figures call the models and the test sets.
        resampled: For predictions on one test set, each series on resamples of its rows.
    """

    table: pd.DataFrame
    stated: Mapping[str, Claim]
    metrics: Sequence[Metric]
    design: Design = field(default_factory=Fresh)
    notes: Sequence[str] = ()
    cohort: CohortSummary | None = None
    runs: Runs = field(default_factory=dict)
    independent_rows: bool = False
    draw_labels: Mapping[int, str] = field(default_factory=dict)
    whole: "Judged | None" = None  # what `only` cut this from, which still decides the models and test sets
    assume: str | None = None
    clusters: Mapping[int, str] = field(default_factory=dict)
    test_rows: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    words: Words = field(default_factory=Words)
    resampled: Mapping[Series, Resampled] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.design.one_draw:
            object.__setattr__(self, "table", as_one_draw(self.table))
            object.__setattr__(self, "draw_labels", {})
        self._resolved  # noqa: B018 - a claim that does not fit is refused now, not when it is printed

    # What was run.

    @cached_property
    def inventory(self) -> Inventory:
        return self._inventory()

    @cached_property
    def repeated_draws(self) -> list[int]:
        """Draws that are exact copies of earlier ones. They are left out of every count."""
        if self._made_own_splits or self.design.keeps_models:
            return []
        return repeated_draws(self._whole_grid, [metric.name for metric in self.metrics])

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @property
    def models(self) -> list[str]:
        """The names of the models."""
        return (self.whole or self)._grid.models

    @property
    def tests(self) -> list[str]:
        """The names of the test sets and their subgroups."""
        return (self.whole or self)._grid.tests

    @cached_property
    def draw_numbers(self) -> list[int]:
        return [] if self.resampled else self._grid.draw_numbers.tolist()

    @property
    def draws(self) -> int:
        """How many draws there are, whatever the unit."""
        return self._rows_and_groups[0] if self.resampled else len(self.draw_numbers)

    @property
    def seeds(self) -> int:
        """Seeds a draw; the fewest, where draws differ."""
        return self._grid.seed_range[0]

    @cached_property
    def failed(self) -> dict[str, int]:
        """For each model that has any, the count of runs that gave no score."""
        return failed_runs(self._grid, [metric.name for metric in self.metrics])

    @cached_property
    def outliers(self) -> list[Outlier]:
        """The runs that are far from their fellows, the farthest first."""
        if not self.design.sequential:  # a hard question is no failure
            return []
        asked = {metric.name: metric for metric in reversed(self.metrics)}
        tests = set(whole_tests(self.tests))
        watched = [series for series in self.inventory.series if series.metric in asked and series.test in tests]
        return outliers(self._grid, {series: asked[series.metric] for series in watched})

    @property
    def unit(self) -> str:
        """What a draw is called here, such as resplit or question."""
        return self.design.unit

    def only(self, draws: Iterable[int]) -> Self:
        """The results of these draws alone."""
        if self.resampled:
            raise InputError("These results hold no row. Choose the rows of the predictions, and compare them again.")
        kept = set(draws)
        if unknown := kept - {*self.draw_numbers, *self.repeated_draws}:
            raise InputError(f"There is no {self.unit} {min(unknown)}.")
        table = self.table[self.table["draw"].isin(kept)].reset_index(drop=True)
        runs = {name: [run for run in runs if run.draw in kept] for name, runs in self.runs.items()}
        return replace(self, table=table, runs=self.runs if self.design.one_draw else runs, whole=self.whole or self)

    # What was found.

    @cached_property
    def claims(self) -> dict[str, Finding]:
        """The `Finding` for each claim, by name."""
        return {resolved.name: self._finding(resolved, RISK / len(self._resolved)) for resolved in self._resolved}

    @cached_property
    def levels(self) -> list[Level]:
        """Each model's mean on each test set, in each metric."""
        return [self._judge.level(series) for series in self.inventory.series]

    @cached_property
    def ranking(self) -> dict[str, list[str]]:
        """On each test set, the models from best to worst in the study's metric."""
        return {ranking.test: ranking.models for ranking in self.rankings}

    @property
    def rankings(self) -> list[Ranking]:
        """One for each test set, in the first of the metrics that it has scores in."""
        return self._comparison.rankings

    @cached_property
    def pairs(self) -> list[Finding]:
        """That the higher ranked of two models is better on average, for every pair, test set and metric."""
        return [pair for ranking in self.inventory.rankings for pair in ranking.pairs]

    @cached_property
    def winners(self) -> list[Winner]:
        """What to expect of the top row on each whole test set, given that it was picked for its score."""
        whole = set(whole_tests(self.tests))
        picked = [winner_of(each) for each in self.rankings if each.test in whole and len(each.levels) > 1]
        return [winner for winner in picked if winner]

    @property
    def overall(self) -> Overall | None:
        """The models across the test sets, if there are five or more."""
        return self._comparison.overall

    @cached_property
    def tested(self) -> list[Finding]:
        """What the guarantee covers, which is the claims, or with none the pairs of the ranking."""
        return list(self._each_tested())

    @property
    def settled(self) -> bool:
        """Whether something was tested, and all of it is settled."""
        return self._tests_something and all(each.settled for each in self._each_tested())

    def settles_at(self) -> int | None:
        """The first count of draws at which everything was settled, if there was one. Questions have none."""
        if not self.design.sequential:
            return None
        together = np.full(self.draws, self._tests_something)
        for finding in self._each_tested():
            if finding.design.sequential:
                together &= settled_after_each(finding.evidence)
            else:  # a claim across test sets is judged on the draws as they stand
                together[:-1] = False
                together &= finding.settled
            if not together.any():
                break
        if not together.any():
            return None
        last = self.draw_numbers[together.argmax()]
        return int((self._whole_grid.draw_numbers <= last).sum())

    @property
    def unexpected(self) -> list[Finding]:
        """The claims whose verdict is not their `expect`."""
        expecting = [finding for finding in self.claims.values() if finding.claim.expected]
        return [finding for finding in expecting if finding.verdict not in finding.claim.expected]

    @property
    def assumptions(self) -> list[str]:
        """What was taken on trust. It is said before any result."""
        return caveats.assumptions(self.design, self.metrics, self.assume)

    @cached_property
    def caveats(self) -> list[str]:
        """What the design and the scores call for, then the notes, with those of one kind merged."""
        columns = {series: self._grid[series] for series in self.inventory.series}
        said = [
            self.design.caveat,
            caveats.copies(self.draws if self._is_copied else 0, self.repeated_draws, self.unit, self.draw_labels),
            caveats.unknown_making(self.design, self.metrics),
            caveats.too_many_pairs(self._comparison),
            caveats.failures(self.failed, len(self.models), self.unit, self.words),
            caveats.outliers(self.outliers, self.unit, self.draw_labels, self.models, self.tests, self.words),
            "" if self.resampled else caveats.uneven(columns, self.draws, self.design, self.words),
            *caveats.undefined(columns, self.metrics, self.design, self.words),
            caveats.never_run(self.overall, self.words),
            *merged(self.notes),
        ]
        return [sentence for sentence in said if sentence]

    def true_spread(self, side: str, model: str | None = None) -> Counted:
        """The SD of accuracy between seeds on a test set, free of that set's noise."""
        variances = self._true_variances(side, model)
        if not variances:
            raise InputError(
                f"true_spread takes one of {', '.join(self.tests)}. "
                "It needs fresh draws of independent rows, a binary outcome and several seeds."
            )
        return Counted(math.sqrt(max(np.mean(variances), 0)), len(variances), style=".4f")

    def _true_variances(self, test: str, model: str | None = None) -> list[float]:
        runs = self.runs.get(model or (MODEL if MODEL in self.runs else self.models[0]), ())
        variances = [
            run.diagnostics[test].true_variance for run in runs if self.independent_rows and test in run.diagnostics
        ]
        return [variance for variance in variances if variance is not None]

    @cached_property
    def _resolved(self) -> list[ResolvedClaim]:
        grid = (self.whole or self)._grid
        if not grid.columns:
            raise InputError("There are no scores to judge.")
        measured = {(series.test, series.metric) for series in grid.columns}
        resolved = list(place(self.stated, self.models, self.tests, self.metrics))
        for metric in [each.metric for each in resolved] or [self.metric]:
            if metric.name not in grid.metrics:
                known = ", ".join(grid.metrics)
                raise InputError(f"There are no scores in '{metric.name}'. Set `metric` to one of {known}.")
        fitting = []
        for each in resolved:
            there = [metric for metric in self.metrics if (each.second.test, metric.name) in measured]
            if each.claim.beats and not each.claim.metric and there:  # a test set may have a metric of its own
                fitting.append(each.in_metric(there[0]))
            elif each.claim.test != EACH or (each.second.test, each.metric.name) in measured:
                fitting.append(each)
        return fitting

    def _inventory(self) -> Inventory:
        grid = (self.whole or self)._grid
        order = list(dict.fromkeys([*(metric.name for metric in self.metrics), *grid.metrics]))
        series = sorted(grid.columns, key=lambda each: order.index(each.metric))
        rows, groups = self._rows_and_groups
        design = self.design.in_clusters(groups if groups < rows else len(set(self.clusters.values())))
        return Inventory(self._grid, series, design, self._comparison)

    @cached_property
    def _grid(self) -> Grid:
        """The grid of the draws that count, which are all but the `repeated_draws`."""
        if not self.repeated_draws:
            return self._whole_grid
        return Grid(self.table[~self.table["draw"].isin(self.repeated_draws)], can_fail=self._can_fail)

    @cached_property
    def _whole_grid(self) -> Grid:
        return Grid(self.table, can_fail=self._can_fail)

    @cached_property
    def _cluster_codes(self) -> Array | None:
        if not self.clusters:
            return None
        return pd.factorize(np.array([self.clusters[draw] for draw in self.draw_numbers], object))[0]

    @cached_property
    def _comparison(self) -> Comparison:
        risk = 0.0 if self.stated else RISK  # stated claims take all of it
        return Comparison([*(self.whole or self)._grid.columns], self.tests, risk, self._judge)

    @property
    def _tests_something(self) -> bool:
        return bool(self.stated or self._comparison.possible_pairs)

    def _each_tested(self) -> Iterable[Finding]:
        return self.claims.values() if self.stated else self._comparison.sharing_the_risk()

    def _finding(self, resolved: ResolvedClaim, risk: float) -> Finding:
        if resolved.second.test == ALL and ALL not in self.tests:
            return self._comparison.across_tests(resolved, risk)
        return self._judge.finding(resolved, risk)

    @cached_property
    def _judge(self) -> Judge:
        metrics: dict[str, Metric] = {}
        for metric in self.metrics:
            metrics.setdefault(metric.name, metric)
        return Judge(
            grid=self._grid,
            design=self.design,
            metrics=metrics,
            draws_differ=self._made_own_splits,
            labels=self.draw_labels,
            assume_normal=self.assume == "normal",
            clusters=self._cluster_codes,
            words=self.words,
            resampled=self.resampled,
        )

    @property
    def _trained_here(self) -> bool:
        """Then a failed fit has stopped the run, so there is none among the scores."""
        return bool(self.runs) and EXPERIMENT not in self.runs

    @property
    def _can_fail(self) -> bool:
        return not self._trained_here and not self.resampled

    @cached_property
    def _rows_and_groups(self) -> tuple[int, int]:
        """Of predictions, over all the whole test sets."""
        counts = {series.test: resampled.counts for series, resampled in self.resampled.items()}
        whole = [counts[test] for test in whole_tests(list(counts))]
        return sum(each.rows for each in whole), sum(each.units for each in whole)

    @property
    def _made_own_splits(self) -> bool:
        """Splits that thornbench made itself are known to differ."""
        return self._trained_here and not self.design.independent

    @property
    def _is_copied(self) -> bool:
        """Whether nothing in the study's metric, or in a claim's, changes from draw to draw."""
        if len(self.draw_numbers) < 2:
            return False
        in_metric = [column for series, column in self._grid.columns.items() if series.metric == self.metric.name]
        never_changes = not self._made_own_splits and all(column.leading_copies == self.draws for column in in_metric)
        if in_metric and never_changes and not ties_are_usual(self.metric, self.design, *in_metric):
            return True
        return any(finding.evidence.identical_draws for finding in self.claims.values())


def every_run(results: Judged) -> list[Run]:
    """List the runs, model by model. Scores made elsewhere have none."""
    return [run for runs in results.runs.values() for run in runs]
