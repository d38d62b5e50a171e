"""The way into a file of scores: open it, and ask which metric its scores are in. A direction is never guessed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from pathlib import Path

from thornbench.config.design import Design
from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.core.notes import Note
from thornbench.io import cells
from thornbench.io.sheet import header_key
from thornbench.metrics.metric import Metric, accuracy
from thornbench.scores.advice import Advice
from thornbench.scores.file import ScoreColumns, ScoresFile
from thornbench.scores.layout import UnclearError, bare, layout_of
from thornbench.scores.metric import metric_called
from thornbench.scores.rows import Rows, rows_of
from thornbench.scores.selection import Selection
from thornbench.scores.sources import OpenedScores, ScoreSource, open_scores

UNNAMED = "score"  # the name of a metric of which only the direction is stated
STRAY = "Most runs on {subject} are in another metric, so its scores in {metric} were left out: {count}."
HIGHER = "A higher score is taken to be better, as it is for all of scikit-learn's scorers."


def read_scores(
    source: ScoreSource | str | os.PathLike[str],
    columns: ScoreColumns | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> "Contents":
    """`columns` and `where` take the place of a `ScoresFile`'s own."""
    if isinstance(source, str | os.PathLike):
        source = ScoresFile(path=Path(source))
    file = source if isinstance(source, ScoresFile) else None
    if file:
        columns, where = columns or file.columns, where or file.where
    columns, where = columns or ScoreColumns(), where or {}
    opened = open_scores(source, columns)
    advice = Advice(opened.table, file, columns, where)
    with advice.attached():
        rows = rows_of(opened.table, layout_of(opened.table, columns, opened.by_model), where)
    return Contents(opened, rows, advice)


@dataclass(frozen=True)
class Contents:
    """What a file of scores holds."""

    source: OpenedScores
    rows: Rows
    advice: Advice
    notes: list[str] = field(default_factory=list)
    tests_in: dict[str, set[str]] = field(default_factory=dict)  # each metric's test sets, where they differ

    def metrics(self, stated: Metric | None, of_claims: Sequence[Metric | None]) -> list[Metric]:
        """What its scores are in, the main one first. `of_claims` has None for a claim in the study's metric."""
        with self.advice.attached():
            metrics = [self._reconciled(stated)] if stated else self._unstated(of_claims)
        if not self.rows.layout.is_from_scikit_learn:
            return metrics
        undirected = [metric for metric in of_claims if metric and metric.higher_is_better is None]
        by_name = {metric.name: metric for metric in [*metrics, *undirected]} | {metrics[0].name: metrics[0]}
        return [self._as_scorer(metric) for metric in by_name.values()]

    def select(self, metrics: Sequence[Metric], design: Design | None) -> Selection:
        """Its scores in these metrics. Those whose metric it does not name are in the first."""
        with self.advice.attached():
            return Selection(self.rows, metrics, design, self.source, self.advice, self.notes, self.tests_in)

    def _as_scorer(self, metric: Metric) -> Metric:
        """Whatever a scorer is called, a higher score is better. A known error keeps its name and loses its sign."""
        if metric.formulas or (metric.higher_is_better is not None and not metric.direction_is_assumed):
            return metric
        self.notes.append(HIGHER)
        return replace(metric, higher_is_better=True, direction_is_assumed=False)

    def _heading(self) -> Metric | None:
        """The metric that the heading of its one column of scores names."""
        unnamed = self.rows.unnamed
        if len(unnamed) == 1 and not {"model", "test"} & set(unnamed[0].says):
            return metric_called(unnamed[0].name)
        return None

    def _reconciled(self, stated: Metric) -> Metric:
        heading = self._heading()
        if stated.name == UNNAMED and not self.rows.unnamed and len(self.rows.metric_names) == 1:
            heading = metric_called(self.rows.metric_names[0])
        if heading is None:
            return stated
        if {stated.higher_is_better, heading.higher_is_better} == {True, False}:
            raise InputError(
                f"{self.rows.table.origin}: the scores are called {heading.name}, in which "
                f"{'higher' if heading.higher_is_better else 'lower'} is better, and the metric is {stated.name}, "
                "in which it is not. Correct the metric, or choose another column."
            )
        if stated.name == UNNAMED and stated.higher_is_better is not None:
            return replace(heading, higher_is_better=stated.higher_is_better)
        return stated

    def _unstated(self, of_claims: Sequence[Metric | None]) -> list[Metric]:
        rows, heading = self.rows, self._heading()
        if rows.layout.is_released and rows.unnamed:
            return [accuracy]
        if heading and heading.higher_is_better is not None:
            return [heading]
        if of_claims and all(of_claims) and (not rows.unnamed or len(set(of_claims)) == 1):
            return [next(filter(None, of_claims))]
        if not rows.unnamed:
            return self._named_by_file()
        if rows.layout.is_cross_validation:
            if self.advice.file and not rows.layout.is_from_scikit_learn:  # lists of numbers could be anything
                return [Metric(None, UNNAMED, higher_is_better=True, direction_is_assumed=True)]
            self.notes.append(HIGHER)
            return [Metric(None, UNNAMED)]
        if heading and header_key(heading.name) == UNNAMED and self._are_shares(rows.unnamed[0].name):
            self.notes.append("No metric was named, so the scores are taken to be accuracy, where higher is better.")
            return [accuracy]
        return [heading or Metric(None, UNNAMED, higher_is_better=None)]

    def _named_by_file(self) -> list[Metric]:
        """The first that is known, and then any that a test set needs because it has none of the earlier ones."""
        rows = self.rows
        offered = {name: metric_called(name) for name in rows.metric_names}
        known = [name for name, metric in offered.items() if metric.higher_is_better is not None]
        # Otherwise these are merely the columns that are left over.
        are_metrics = "metric" in rows.keys or rows.layout.metrics_are_named
        if not rows.layout.scores or not offered or not (are_metrics or len(known) == 1):
            raise UnclearError(f"{rows.table.origin}: cannot tell which column holds the scores.")
        if len(known) > 1 and not rows.layout.is_released:
            self._share_out_tests(known)
        if self.tests_in:
            labels = listed(offered[name].label for name in self.tests_in)
            self.notes.append(f"The test sets differ in metric. Each is judged in the first of {labels} that it has.")
        elif are_metrics and len(offered) > 1:
            names = listed(map(bare, offered))
            self.notes.append(f"The file has {names}. No metric was named, so the first that is known is used.")
        return [offered[name] for name in self.tests_in or (known or list(offered))[:1]]

    def _share_out_tests(self, known: list[str]) -> None:
        """A few stray scores do not decide a test set's metric, or all its other runs would seem to have failed."""
        counts = {name: self.rows.scores_by_test(name) for name in known}
        most = reduce(or_, counts.values())
        tests_in: dict[str, set[str]] = {}
        for name in known:
            tests = {test for test, count in counts[name].items() if 2 * count > most[test]}
            if tests.difference(*tests_in.values()):
                tests_in[name] = tests
        if set(tests_in) <= {known[0]}:
            return
        self.tests_in.update(tests_in)
        for name, tests in tests_in.items():
            for test in sorted(counts[name].keys() - tests):
                self.notes.append(Note(STRAY, test, count=counts[name][test], metric=name))

    def _are_shares(self, column: str) -> bool:
        text = self.rows.text(column)
        shares = cells.matching(text, r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?[eE]-\d+")
        return bool((shares | ~cells.looks_numeric(text)).all())
