"""Everything that follows from a long table and its claims: values first, then the ways of showing them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from thornbench.compat import columns
from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core import limits
from thornbench.core.counted import Counted, Printable, Text, listed, plural
from thornbench.core.errors import InputError, ThornbenchError
from thornbench.core.files import to_csv
from thornbench.core.notes import merged
from thornbench.core.runs import MODEL, Run, Runs, Series
from thornbench.data.summary import CohortSummary
from thornbench.metrics.metric import METRICS, Metric
from thornbench.show import documents, tables, wording
from thornbench.verdicts.claims import EACH, Claim, Placed, place, require_expectations
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid, as_one_draw, count_failed
from thornbench.verdicts.ranking import Level, Ranking, best_first
from thornbench.verdicts.rules import RISK

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXPERIMENT = "experiment"  # the key of a user's own experiment in `runs`
MOST_PAIRS = 2000  # beyond this, each model is compared with the best alone


class CheckError(ThornbenchError, AssertionError):
    """A verdict is not the one that its claim expects. Test runners report it as a failed assertion.

    Example:
        >>> claims = {"good": {"statistic": "score", "above": 0.9, "expect": "survived"}}
        >>> tb.judge({"draw": range(5), "score": [0.5, 0.6, 0.4, 0.5, 0.6]}, claims, metric="accuracy").check()
        Traceback (most recent call last):
        thornbench.results.CheckError: Check failed: 'good' has `expect: survived`, but its verdict is died...
    """


@dataclass(frozen=True, eq=False, repr=False)
class Results(Printable):
    """What a study found. `claims` maps each claim's name to its `Finding`; docs/results.md lists the rest.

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
        masked: Test sets whose scores would give a small count away. Verdicts on them are shown, and values are not.

    Example:
        >>> scores = {"draw": [1, 2, 1, 2], "model": ["a", "a", "b", "b"], "score": [0.7, 0.8, 0.8, 0.9]}
        >>> tb.judge(scores, metric="accuracy").ranking
        {'held_out': ['b', 'a']}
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
    whole: "Results | None" = None  # what `only` cut this from, which still decides the models and test sets
    masked: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.design.one_draw:
            object.__setattr__(self, "table", as_one_draw(self.table))
        self._placed  # noqa: B018 - a claim that does not fit is refused now, not when it is printed

    # What was run.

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
        """Those that are not masked. By metric, the study's first; then by model and test set."""
        grid = (self.whole or self).grid
        order = list(dict.fromkeys([*(metric.name for metric in self.metrics), *grid.metrics]))
        return sorted(filter(self.shows, grid.columns), key=lambda series: order.index(series.metric))

    def shows(self, *series: Series) -> bool:
        return not any(each.test in self.masked for each in series)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The wide view, with a row for each seed of each draw, and a column for each model, test set and metric."""
        return columns.wide(self.table, self.series, self.metric.name)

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
    def independent_patients(self) -> bool:
        return self.independent_rows

    @property
    def entries(self) -> list[Run]:
        """Every run, model by model; none for scores made elsewhere."""
        return [run for runs in self.runs.values() for run in runs]

    def only(self, draws: Iterable[int]) -> Self:
        """The results of these draws alone."""
        kept = set(draws)
        if unknown := kept - set(self.draw_numbers):
            raise InputError(f"There is no {self.unit} {min(unknown)}.")
        table = self.table[self.table["draw"].isin(kept)].reset_index(drop=True)
        runs = {name: [run for run in runs if run.draw in kept] for name, runs in self.runs.items()}
        return replace(self, table=table, runs=self.runs if self.design.one_draw else runs, whole=self.whole or self)

    # What was found.

    @cached_property
    def claims(self) -> dict[str, Finding]:
        return {placed.name: self._finding(placed, RISK / len(self._placed)) for placed in self._placed}

    @cached_property
    def levels(self) -> list[Level]:
        """Each model's mean on each test set, in each metric."""
        known = METRICS | {metric.name: metric for metric in reversed(self.metrics)}
        return [
            Level.of(each, known.get(each.metric) or Metric(None, each.metric, None), self.grid[each], self.design)
            for each in self.series
        ]

    @cached_property
    def ranking(self) -> dict[str, list[str]]:
        """On each test set, the models from best to worst in the study's metric."""
        by_test = best_first(self.levels, self.metric)
        return {test: [level.model for level in by_test[test]] for test in self.tests if test in by_test}

    @cached_property
    def rankings(self) -> list[Ranking]:
        by_test = best_first(self.levels, self.metric)
        return [Ranking(test, self.metric, by_test[test], self._pairs_on(test)) for test in self.ranking]

    @cached_property
    def pairs(self) -> list[Finding]:
        """That the higher ranked of two models beats the other on average, for every pair on every test set."""
        return [pair for ranking in self.rankings for pair in ranking.pairs]

    @cached_property
    def possible_pairs(self) -> int:
        """All of these share the risk, even when there are too many to list, since the scores chose the best model."""
        return sum(math.comb(len(models), 2) for models in self.ranking.values())

    @property
    def tested(self) -> list[Finding]:
        """What the guarantee covers, which is the claims, or with none the pairs of the ranking."""
        return list(self.claims.values()) if self.stated else self.pairs

    @property
    def settled(self) -> bool:
        """Whether something was tested, and all of it is settled."""
        return bool(self.tested) and all(finding.settled for finding in self.tested)

    def settles_at(self) -> int | None:
        """The first count of draws at which everything was settled, if there was one."""
        together = np.full(self.draws, bool(self.tested))
        for finding in self.tested:
            together &= finding.settled_after_each
            if not together.any():
                break
        return int(together.argmax()) + 1 if together.any() else None

    @property
    def unexpected(self) -> list[Finding]:
        """The claims whose verdict is not their `expect`."""
        return [finding for finding in self.claims.values() if finding.claim.expect not in (None, finding.verdict)]

    def check(self, settled: bool = False) -> None:
        """Raise `CheckError` unless each verdict is its claim's `expect`, and with `settled` is settled."""
        require_expectations(self.stated.values())
        if failures := wording.failed_checks(self, settled):
            raise CheckError("\n".join(failures))

    @property
    def caveats(self) -> list[str]:
        """What the design and the scores call for, then the notes, with those of one kind merged."""
        said = [self.design.caveat]
        if self.draws > 1 and self.copied:
            said.append(wording.IDENTICAL.format(plural(self.draws, self.unit)))
        if len(self.pairs) < self.possible_pairs:
            said.append(
                f"Of {self.possible_pairs:,} pairs of models, only the best model's are judged. All share the risk."
            )
        if self.failed:
            whose = listed([f"{model}: {count:,}" for model, count in self.failed.items()], 20)
            several = f" ({whose}). A pair of models uses the {self.unit}s that both have"
            runs = plural(sum(self.failed.values()), "failed run")
            said.append(f"Left out, having no score: {runs}{several if len(self.models) > 1 else ''}.")
        said += merged(self.notes)
        if self.masked:
            said.append(
                f"Scores on {listed(map(wording.name_test, self.masked))} are masked, because they would reveal a "
                f"count of {limits.SMALL_COUNT} rows or fewer. `thornbench run` prints them."
            )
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

    # Ways of showing it.

    @property
    def heading(self) -> Text:
        return wording.heading(self)

    def __str__(self) -> str:
        return str(documents.summary(self))

    def html(self) -> str:
        return documents.summary(self).html()

    def to_markdown(self, part: str | None = None) -> str:
        """Tables of the "claims", "levels" or "pairs"; by default all, with the design and the caveats."""
        return documents.export(self, part).markdown()

    def to_latex(self, part: str | None = None) -> str:
        """The tables of `to_markdown`, as LaTeX that needs no package."""
        return documents.export(self, part).latex()

    def to_frame(self, part: str | None = None) -> pd.DataFrame:
        """A row for each of the "claims", "levels" or "pairs". By default the claims, or with none the levels."""
        return tables.frame(self, part)

    def plot(self, part: str | None = None) -> "Figure":
        """A Matplotlib figure of the "claims", "levels" or "pairs"; by default the first two."""
        from thornbench.show import figures

        return figures.plot(self, part)

    def figure_file(self, kind: str = "pdf", part: str | None = None) -> bytes:
        """That figure as the bytes of a "pdf", "svg" or "png" file."""
        from thornbench.show import figures

        return figures.as_file(self.plot(part), kind)

    def scores_csv(self) -> str:
        """The scores as a file that `judge` reads. It is wide for a model and its baseline on two sides."""
        if columns.has_released_shape(self.models, self.tests) and not self.masked:
            return to_csv(self.scores)
        return to_csv(self.table[~self.table["test"].isin(self.masked)])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A value that is not finite is None."""
        whole = {
            "draws": self.draws,
            "seeds": self.seeds,
            "most_seeds": self.seed_range[1],
            "failed_runs": sum(self.failed.values()),
            "independent": self.design.independent,
            "design": self.design.model_dump(),
            "metric": self.metric.name,
            "draw_numbers": self.draw_numbers,
            "claims_tested": len(self.tested),
            "settled": self.settled,
            "claims": {name: finding.to_dict() for name, finding in self.claims.items()},
            "summary": [level.to_dict() for level in self.levels],
            "ranking": self.ranking,
            "pairs": [tables.ClaimRow(pair).values() for pair in self.pairs],
            "notes": list(self.notes),
            "caveats": self.caveats,
        }
        if self.draw_labels:
            whole["draw_labels"] = [self.draw_labels.get(draw) for draw in self.draw_numbers]
        shown = [test for test in self.tests if test not in self.masked]
        if spreads := {test: self.true_spread(test).value for test in shown if self._true_variances(test)}:
            whole["true_spread"] = {**spreads, "draws": self.draws}
        if self.cohort:
            whole["cohort"] = {"rows": self.cohort.rows, "dropped": self.cohort.dropped}
        return json.loads(json.dumps(whole), parse_constant=lambda _: None)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    @cached_property
    def _placed(self) -> list[Placed]:
        grid = (self.whole or self).grid
        if not grid.columns:
            raise InputError("There are no scores to judge.")
        measured = {(series.test, series.metric) for series in grid.columns}
        placed = list(place(self.stated, self.models, self.tests, self.metrics))
        for metric in [each.metric for each in placed] or [self.metric]:
            if metric.name not in grid.metrics:
                known = ", ".join(grid.metrics)
                raise InputError(f"There are no scores in '{metric.name}'. Set `metric` to one of {known}.")
        return [each for each in placed if each.claim.test != EACH or (each.second.test, each.metric.name) in measured]

    def _pairs_on(self, test: str) -> list[Finding]:
        """Stated claims take the whole risk of a wrong settlement, so beside them a pair is never settled."""
        models, metric = self.ranking[test], self.metric
        risk = 0.0 if self.stated else RISK / max(self.possible_pairs, 1)
        wanted = None if self.possible_pairs <= MOST_PAIRS else len(models) - 1  # the best model's come first
        pairs = []
        for better, worse in islice(combinations(models, 2), wanted):
            name = f"{better} beats {worse}" + (f"/{test}" if len(self.tests) > 1 else "")
            claim = Claim(model=better, beats=worse, test=test)
            first, second = Series(worse, test, metric.name), Series(better, test, metric.name)
            pairs.append(self._finding(Placed(name, claim, metric, first, second), risk))
        return pairs

    def _finding(self, placed: Placed, risk: float) -> Finding:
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
            alike=self._alike[metric.name],
            labels=self.draw_labels,
            on_masked_test=not self.shows(first, second),
        )

    @cached_property
    def _alike(self) -> dict[str, int]:
        """Splits that thornbench made itself are known to differ."""
        own_splits = self.runs and EXPERIMENT not in self.runs and not self.design.independent
        return {name: 0 if own_splits else self.grid.alike(name) for name in (self.whole or self).grid.metrics}
