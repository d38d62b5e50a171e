"""The metric that a name in a file means, and a column of scores as numbers which that metric can have."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.sheet import Sheet, header_key
from thornbench.metrics.metric import ANY, METRICS, SCORER_ALIASES, Metric, metric_named
from thornbench.scores.layout import bare, without_marks

ROUNDING = 1e-6
OWN_METRIC = "--metric NAME, and for one of your own --higher-is-better or --lower-is-better"
_STAGE = re.compile(r"^((test|val|valid|validation|eval|dev|best|final)[_/. -])+", re.IGNORECASE)
_SHORT = {"acc": "accuracy", "auc": "auroc", "rocauc": "auroc", "bacc": "balanced_accuracy", "brierscore": "brier"}
_KNOWN = {header_key(name): name for name in (*METRICS, *SCORER_ALIASES)} | _SHORT
# Only a name that starts like one of scikit-learn's scorers is worth the second that importing it takes.
_SCORER = re.compile("f1|neg|precision|recall|average|roc|jaccard|matthews|explained|top.k|d2|adjusted", re.IGNORECASE)


def metric_called(written: str) -> Metric:
    """The metric that a file means by `rmse`, `val_acc` or `metrics.f1`. One that is not known has no direction."""
    name = _STAGE.sub("", bare(written))
    if header_key(name) in _KNOWN:
        return metric_named(_KNOWN[header_key(name)])
    if _SCORER.match(name):
        scorer = metric_named(name)
        if scorer.higher_is_better is not None:
            return scorer
    return Metric(None, bare(written), higher_is_better=None)


def written_for(metric: Metric, offered: Sequence[str]) -> str | None:
    """Which of a file's names is this metric."""

    def is_same(other: Metric) -> bool:
        return other.name == metric.name or (bool(other.formulas) and other.function is metric.function)

    names = [name for name in offered if header_key(metric.name) in (header_key(name), header_key(bare(name)))]
    names = names or [name for name in offered if is_same(metric_called(name))]
    if len(names) > 1:
        raise InputError(
            f"'{names[0]}' and '{names[1]}' could both be the metric {metric.name}. "
            "Choose one with --column score=NAME, or with --where if they are rows."
        )
    return names[0] if names else None


def scores_in(sheet: Sheet, column: str, decimal: str | None) -> Array:
    """NaN where a run failed. 84.5% is 0.845, and True is 1."""
    values = cells.plain_numbers(sheet, column, decimal)
    if values is None:
        text = sheet.columns[column]
        in_percent = np.asarray(pc.ends_with(text, "%"))
        text = without_marks(text)
        for truth, digit in (("true", "1"), ("false", "0")):
            text = pc.if_else(pc.equal(pc.ascii_lower(text), truth), digit, text)
        remedy = "Write each run's score as a plain number, or leave it empty if the run failed."
        values = cells.numbers(replace(sheet, columns={**sheet.columns, column: text}), column, decimal, remedy)
        values = np.where(in_percent, np.round(values / 100, 15), values)
    return values


def require_range(sheet: Sheet, column: str, values: Array, metric: Metric) -> None:
    low, high = metric.bounds
    outside = (values < low - ROUNDING) | (values > high + ROUNDING)
    if outside.any():
        raise sheet.error(column, outside, _out_of_range(values[outside], metric))


def _out_of_range(wrong: Array, metric: Metric) -> str:
    low, high = metric.bounds
    if low == 0 and wrong[0] < 0:
        return (
            f"{metric.name} cannot be negative, and here it is {wrong[0]:g}. "
            "If it is negated, like scikit-learn's neg_log_loss, remove the sign or name that scorer as the metric."
        )
    if math.isinf(high):
        allowed = f"at least {low:g}"
    elif math.isinf(low):
        allowed = f"at most {high:g}"
    else:
        allowed = f"from {low:g} to {high:g}"
    problem = f"{wrong[0]:g} is outside the range of {metric.name}, which is {allowed}."
    percent = " If these are in percent, write them as fractions." if high == 1 and wrong.max() <= 100 else ""
    return f"{problem}{percent} If they are in another metric, say so with {OWN_METRIC}."


def refuse_mixed_units(table: pd.DataFrame, metric: Metric, origin: str) -> None:
    """For a metric with no known range: one model's scores are shares, and another's about 100 times as large."""
    if metric.bounds != ANY or metric.higher_is_better is False:
        return
    by_series = table[table["metric"] == metric.name].groupby(["test", "model"], observed=True)["score"]
    for _, models in by_series.agg(["min", "median", "max"]).groupby("test", observed=True):
        shares = models[(models["min"] >= 0.1) & (models["max"] <= 1)]["median"]
        for (_, model), level in models[(models["min"] > 1) & (models["max"] <= 100)]["median"].items():
            is_hundredth = (level / shares).between(60, 160)
            if is_hundredth.any():
                raise InputError(
                    f"{origin}: the {metric.name} of '{model}' looks like percent, and that of "
                    f"'{is_hundredth.idxmax()[1]}' like fractions. Write them in the same units."
                )
