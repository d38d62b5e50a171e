"""The metric of a file of scores: the user's, or else the one that the file names. A direction is never guessed."""

from collections.abc import Sequence
from dataclasses import replace

from thornbench.core.errors import InputError
from thornbench.data.columns import listed
from thornbench.io import cells
from thornbench.io.sheet import header_key
from thornbench.metrics.metric import Metric, accuracy
from thornbench.scores.layout import UnclearError
from thornbench.scores.names import bare, metric_called
from thornbench.scores.runs import Runs

UNNAMED = "score"  # the name of a metric of which only the direction is stated


def choose_metric(runs: Runs, stated: Metric | None, of_claims: Sequence[Metric | None]) -> Metric:
    """`of_claims` has each claim's own metric, or None for a claim in the study's."""
    is_one_column = len(runs.unnamed) == 1 and not (runs.unnamed[0].model or runs.unnamed[0].test)
    heading = metric_called(runs.unnamed[0].column) if is_one_column else None
    if stated and stated.name == UNNAMED and not runs.unnamed and len(runs.metric_names) == 1:
        heading = metric_called(runs.metric_names[0])
    if stated:
        return _reconciled(stated, heading, runs.file.origin)
    if runs.layout.is_released and runs.unnamed:
        return accuracy
    if heading and heading.higher_is_better is not None:
        return heading
    if of_claims and all(of_claims) and (not runs.unnamed or len(set(of_claims)) == 1):
        return next(filter(None, of_claims))
    if not runs.unnamed:
        return _named_by_file(runs)
    if runs.layout.is_cross_validation:
        runs.notes.append("A higher score is taken to be better, as it is for all of scikit-learn's scorers.")
        return Metric(None, UNNAMED)
    if heading and header_key(heading.name) == UNNAMED and _are_shares(runs):
        runs.notes.append("No metric was named, so the scores are taken to be accuracy, where higher is better.")
        return accuracy
    return heading or Metric(None, UNNAMED, higher_is_better=None)


def _reconciled(stated: Metric, heading: Metric | None, origin: str) -> Metric:
    if heading is None:
        return stated
    if {stated.higher_is_better, heading.higher_is_better} == {True, False}:
        raise InputError(
            f"{origin}: the scores are called {heading.name}, in which "
            f"{'higher' if heading.higher_is_better else 'lower'} is better, and the metric is {stated.name}, "
            "in which it is not. Correct the metric, or choose another column."
        )
    if stated.name == UNNAMED and stated.higher_is_better is not None:
        return replace(heading, higher_is_better=stated.higher_is_better)
    return stated


def _named_by_file(runs: Runs) -> Metric:
    offered = {name: metric_called(name) for name in runs.metric_names}
    known = [name for name, metric in offered.items() if metric.higher_is_better is not None]
    # Otherwise these are merely the columns that are left over.
    are_metrics = "metric" in runs.rows.keys or runs.layout.metrics_are_named
    if not offered or not (are_metrics or len(known) == 1):
        raise UnclearError(f"{runs.file.origin}: cannot tell which column holds the scores.")
    chosen = (known or list(offered))[0]
    if are_metrics and len(offered) > 1:
        names = listed([bare(name) for name in offered])
        runs.notes.append(f"The file has {names}. No metric was named, so the first that is known is used.")
    return offered[chosen]


def _are_shares(runs: Runs) -> bool:
    text = runs.file.select([runs.unnamed[0].column]).only(runs.rows.keep).columns[runs.unnamed[0].column]
    shares = cells.matching(text, r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?[eE]-\d+")
    return bool((shares | ~cells.looks_numeric(text)).all())
