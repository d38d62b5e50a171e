"""Which metrics a file's scores are in, and which way is better."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError
from thornbench.display.counted import listed
from thornbench.io.sheet import header_key
from thornbench.metrics.metric import ANY, POSITIVE, UNIT, Metric, accuracy
from thornbench.metrics.scoring import is_same, metric_called
from thornbench.scores import values
from thornbench.scores.keys import groups_in
from thornbench.scores.layout import UnclearError, without_prefix
from thornbench.scores.rows import Rows

UNNAMED = "score"  # the name of a metric of which at most the direction is known
HIGHER = "A higher score is taken to be better, as it is for all of scikit-learn's scorers."
_MEAN_OVER_ROWS = re.compile(r"(neg_)?((top_k_)?accuracy|brier|log_loss|hamming|hinge|zero_one|mae|mean_).*")


def choose_metrics(
    rows: Rows, stated: Metric | None, of_claims: Sequence[Metric | None], notes: list[str]
) -> list[Metric]:
    """Choose the metrics to judge in, the main one first. `of_claims` has None for a claim in the study's metric."""
    metrics = [_checked_against_heading(rows, stated)] if stated else _unstated(rows, of_claims, notes)
    if not rows.layout.is_cross_validation:
        return metrics
    unknown = [metric for metric in of_claims if metric and metric.higher_is_better is None]
    by_name = {metric.name: metric for metric in [*metrics, *unknown]} | {metrics[0].name: metrics[0]}
    return [_as_scorer(rows, metric, notes) for metric in by_name.values()]


def name_in_file(metric: Metric, offered: Sequence[str]) -> str | None:
    """Find this metric among a file's names for its metrics."""
    names = [name for name in offered if header_key(metric.name) in map(header_key, (name, without_prefix(name)))]
    names = names or [name for name in offered if is_same(metric, _called(name))]
    if len(names) > 1:
        raise InputError(
            f"'{names[0]}' and '{names[1]}' could both be the metric {metric.name}. "
            "Choose one with --column score=NAME, or with --where if they are rows."
        )
    return names[0] if names else None


def tests_in_other_metrics(rows: Rows, metric: str) -> set[str]:
    """Find the test sets that have another known metric in place of this one, but perhaps for a few stray runs."""
    others = [name for name in _known_names(rows) if name != metric]
    if "test" not in rows.keys or not others:
        return set()
    tests, own = rows.keys["test"], rows.in_metric(metric)
    runs = groups_in(rows.keys.drop(columns="metric")) if "metric" in rows.keys else np.arange(len(tests))
    found: set[str] = set()
    for other in map(rows.in_metric, others):
        marks = pd.DataFrame({"own": own, "other": other, "both": other & np.isin(runs, runs[own])})
        counts = marks.groupby(tests, observed=True).sum()
        is_replaced = (counts["both"] == 0) & (counts["own"] < counts["other"])
        is_stray = rows.layout.metrics_are_named & (4 * counts["own"] < counts["other"])
        found |= set(counts.index[is_replaced | is_stray])
    return found


def is_mean_over_rows(metric: Metric) -> bool:
    """Whether each question can have a score of its own. A metric that is not known is taken at its word."""
    known = metric.known_as or _called(metric.name.removesuffix("_score")).known_as
    return not known or bool(_MEAN_OVER_ROWS.fullmatch(known))


def refuse_mixed_units(table: pd.DataFrame, metric: Metric, origin: str) -> None:
    """Refuse one model's scores as shares beside another's in percent, in a metric with no known range."""
    if metric.bounds != ANY or metric.higher_is_better is False:
        return
    by_series = table[table["metric"] == metric.name].groupby(["test", "model"], observed=True)["score"]
    for _, models in by_series.agg(["min", "median", "max"]).groupby("test", observed=True):
        shares = models[(models["min"] >= 0.1) & (models["max"] <= 1)]["median"]
        in_percent = models[(models["min"] > 1) & (models["max"] <= 100)]["median"]
        suspects = np.argwhere(abs(np.divide.outer(in_percent.to_numpy(), shares.to_numpy()) - 110) <= 50)
        if len(suspects):
            large, small = suspects[0]
            raise InputError(
                f"{origin}: the {metric.name} of '{in_percent.index[large][1]}' looks like percent, and that of "
                f"'{shares.index[small][1]}' like fractions. Write them in the same units."
            )


def _called(name: str) -> Metric:
    return metric_called(without_prefix(name))


def _known_names(rows: Rows) -> list[str]:
    return [name for name in rows.metric_names if _called(name).higher_is_better is not None]


def _as_scorer(rows: Rows, metric: Metric, notes: list[str]) -> Metric:
    """Cross-validation gives held-out scores. In scikit-learn's, higher is better, but for an error that we know."""
    if metric.fitted is None:
        metric = replace(metric, fitted=False)
    if not rows.layout.is_from_scikit_learn or metric.formulas:
        return metric
    if metric.higher_is_better is not None and not metric.direction_is_assumed:
        return metric
    notes.append(HIGHER)
    return replace(metric, higher_is_better=True, direction_is_assumed=False)


def _of_heading(rows: Rows) -> Metric | None:
    """Read the metric from the heading of a file's one column of scores."""
    if len(rows.unnamed) == 1 and not {"model", "test"} & set(rows.unnamed[0].says):
        return _called(rows.unnamed[0].name)
    return None


def _checked_against_heading(rows: Rows, stated: Metric) -> Metric:
    """Refuse a direction that the heading contradicts. A metric that is only a direction takes the heading's name."""
    heading = _of_heading(rows)
    if header_key(stated.name) == "perplexity" and stated.higher_is_better is False:
        stated = replace(stated, bounds=POSITIVE)  # lm-evaluation-harness logs a log-likelihood under this name
    if stated.name == UNNAMED and not rows.unnamed and len(rows.metric_names) == 1:
        heading = _called(rows.metric_names[0])
    if heading is None:
        return stated
    if {stated.higher_is_better, heading.higher_is_better} == {True, False}:
        raise InputError(
            f"{rows.table.origin}: the scores are called {heading.name}, in which "
            f"{'higher' if heading.higher_is_better else 'lower'} is better, and the metric is {stated.name}, "
            "in which it is not. Correct the metric, or choose another column."
        )
    if stated.name != UNNAMED or stated.higher_is_better is None:
        return stated
    return heading if heading.known_as else replace(stated, name=heading.name, label=heading.label)


def _unstated(rows: Rows, of_claims: Sequence[Metric | None], notes: list[str]) -> list[Metric]:
    layout, heading = rows.layout, _of_heading(rows)
    if layout.has_sides and rows.unnamed:
        return [accuracy]
    if heading and heading.higher_is_better is not None:
        return [heading]
    if of_claims and all(of_claims) and (not rows.unnamed or len(set(of_claims)) == 1):
        return [next(filter(None, of_claims))]
    if not rows.unnamed:
        return _named_by_file(rows, notes)
    if layout.is_cross_validation and rows.source.is_file:  # lists of numbers could be anything
        return [Metric(None, UNNAMED, higher_is_better=True, direction_is_assumed=True)]
    if layout.is_cross_validation:
        notes.append(HIGHER)
        return [Metric(None, UNNAMED)]
    if heading and header_key(heading.name) == UNNAMED:
        scores = values.roughly(rows.table, rows.unnamed[0].name)[rows.keep]
        if not ((scores < 0) | (scores > 1)).any():
            return [Metric(None, UNNAMED, True, bounds=UNIT, direction_is_assumed=True, fitted=False)]
    return [heading or Metric(None, UNNAMED, higher_is_better=None)]


def _named_by_file(rows: Rows, notes: list[str]) -> list[Metric]:
    """Choose the first metric that is known, and then any that a test set has in its place."""
    offered, known = rows.metric_names, _known_names(rows)
    are_metrics = "metric" in rows.keys or rows.layout.metrics_are_named  # and not merely the columns left over
    if not rows.layout.scores or not offered or not (are_metrics or len(known) == 1):
        raise UnclearError(f"{rows.table.origin}: cannot tell which column holds the scores.")
    chosen = (known or offered)[:1]
    lacking = tests_in_other_metrics(rows, chosen[0])
    for name in known[1:]:
        still_lacking = lacking & tests_in_other_metrics(rows, name)
        if still_lacking != lacking:
            chosen, lacking = [*chosen, name], still_lacking
    if len(chosen) > 1:
        labels = listed(_called(name).label for name in chosen)
        notes.append(f"The test sets differ in metric. Each is judged in the first of {labels} that it has.")
    elif are_metrics and len(offered) > 1:
        names = listed(map(without_prefix, offered))
        notes.append(f"The file has {names}. No metric was named, so the first that is known is used.")
    return list(map(_called, chosen))
