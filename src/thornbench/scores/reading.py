"""The way into a file of scores: open it, and ask which metric its scores are in. A direction is never guessed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from thornbench.config.design import Design
from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.io import cells
from thornbench.io.sheet import Opened, header_key
from thornbench.metrics.metric import Metric, accuracy
from thornbench.scores.advice import Advice
from thornbench.scores.file import ScoreColumns, ScoresFile
from thornbench.scores.layout import UnclearError, bare, layout_of
from thornbench.scores.metric import metric_called
from thornbench.scores.rows import Rows, rows_of
from thornbench.scores.selection import Selection
from thornbench.scores.sources import ScoreSource, open_scores

UNNAMED = "score"  # the name of a metric of which only the direction is stated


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
    table = open_scores(source, columns)
    return Contents(table, columns, where, file.decimal if file else None, Advice(table, file, columns, where))


@dataclass
class Contents:
    """What a file of scores holds."""

    table: Opened
    columns: ScoreColumns
    where: Mapping[str, Sequence[str]]
    decimal: str | None
    advice: Advice
    notes: list[str] = field(default_factory=list)

    @cached_property
    def rows(self) -> Rows:
        return rows_of(self.table, layout_of(self.table, self.columns), self.where)

    def metrics(self, stated: Metric | None, of_claims: Sequence[Metric | None]) -> list[Metric]:
        """What its scores are in. `of_claims` has each claim's own metric, or None for a claim in the study's."""
        self.advice.metric = stated
        with self.advice.attached():
            return [self._reconciled(stated) if stated else self._unstated(of_claims)]

    def select(self, metrics: Sequence[Metric], design: Design | None) -> Selection:
        """Its scores in these metrics. Those whose metric it does not name are in the first."""
        with self.advice.attached():
            return Selection(self.rows, metrics, design, self.decimal, self.advice, self.notes)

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
                f"{self.table.origin}: the scores are called {heading.name}, in which "
                f"{'higher' if heading.higher_is_better else 'lower'} is better, and the metric is {stated.name}, "
                "in which it is not. Correct the metric, or choose another column."
            )
        if stated.name == UNNAMED and stated.higher_is_better is not None:
            return replace(heading, higher_is_better=stated.higher_is_better)
        return stated

    def _unstated(self, of_claims: Sequence[Metric | None]) -> Metric:
        rows, heading = self.rows, self._heading()
        if rows.layout.is_released and rows.unnamed:
            return accuracy
        if heading and heading.higher_is_better is not None:
            return heading
        if of_claims and all(of_claims) and (not rows.unnamed or len(set(of_claims)) == 1):
            return next(filter(None, of_claims))
        if not rows.unnamed:
            return self._named_by_file()
        if rows.layout.is_cross_validation:
            self.notes.append("A higher score is taken to be better, as it is for all of scikit-learn's scorers.")
            return Metric(None, UNNAMED)
        if heading and header_key(heading.name) == UNNAMED and self._are_shares(rows.unnamed[0].name):
            self.notes.append("No metric was named, so the scores are taken to be accuracy, where higher is better.")
            return accuracy
        return heading or Metric(None, UNNAMED, higher_is_better=None)

    def _named_by_file(self) -> Metric:
        offered = {name: metric_called(name) for name in self.rows.metric_names}
        known = [name for name, metric in offered.items() if metric.higher_is_better is not None]
        # Otherwise these are merely the columns that are left over.
        are_metrics = "metric" in self.rows.keys or self.rows.layout.metrics_are_named
        if not offered or not (are_metrics or len(known) == 1):
            raise UnclearError(f"{self.table.origin}: cannot tell which column holds the scores.")
        if are_metrics and len(offered) > 1:
            names = listed(map(bare, offered))
            self.notes.append(f"The file has {names}. No metric was named, so the first that is known is used.")
        return offered[(known or list(offered))[0]]

    def _are_shares(self, column: str) -> bool:
        text = self.table.select([column]).only(self.rows.keep).columns[column]
        shares = cells.matching(text, r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?[eE]-\d+")
        return bool((shares | ~cells.looks_numeric(text)).all())
