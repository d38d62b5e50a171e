"""A column of scores as numbers that its metric can have."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.sheet import Sheet
from thornbench.metrics.metric import ANY, Metric

_FAILED = r"(?i)[-+]?inf(inity)?|fail(ed)?|error|crashed|diverged|timeout|oom|-+|\x{2013}|\x{2014}"
ROUNDING = 1e-6
OWN_METRIC = "--metric NAME, and for one of your own --higher-is-better or --lower-is-better"


def scores_in(sheet: Sheet, column: str, metric: Metric, decimal: str | None) -> Array:
    """NaN where a run failed. 84.5% is 0.845."""
    text = sheet.columns[column]
    in_percent = np.asarray(pc.ends_with(text, "%"))
    text = pc.if_else(cells.matching(text, _FAILED), "", pc.utf8_rtrim(text, "% "))
    remedy = "Write each run's score as a plain number, or leave it empty if the run failed."
    values = cells.numbers(replace(sheet, columns={**sheet.columns, column: text}), column, decimal, remedy)
    values = np.where(in_percent, np.round(values / 100, 15), values)
    low, high = metric.bounds
    if (outside := (values < low - ROUNDING) | (values > high + ROUNDING)).any():
        raise sheet.error(column, outside, _out_of_range(values[outside], metric))
    return values


def _out_of_range(wrong: Array, metric: Metric) -> str:
    low, high = metric.bounds
    allowed = (
        f"from {low:g} to {high:g}" if math.isfinite(high - low) else "at least 0" if low == 0 else f"at most {high:g}"
    )
    problem = f"{wrong[0]:g} is outside the range of {metric.name}, which is {allowed}."
    if low == 0 and wrong[0] < 0:
        negated = (
            "If it is negated, like scikit-learn's neg_log_loss, remove the sign or name that scorer as the metric."
        )
        return f"{metric.name} cannot be negative, and here it is {wrong[0]:g}. {negated}"
    percent = " If these are in percent, write them as fractions." if high == 1 and wrong.max() <= 100 else ""
    return f"{problem}{percent} If they are in another metric, say so with {OWN_METRIC}."


def refuse_mixed_units(table: pd.DataFrame, metric: Metric, origin: str) -> None:
    """For a metric with no known range: one model's scores are shares, and another's about 100 times as large."""
    if metric.bounds != ANY or metric.higher_is_better is False:
        return
    scores = table[table["metric"] == metric.name].groupby(["test", "model"])["score"].agg(["min", "median", "max"])
    for _, models in scores.groupby("test"):
        shares = models[(models["min"] >= 0.1) & (models["max"] <= 1)]["median"]
        for (_, model), level in models[(models["min"] > 1) & (models["max"] <= 100)]["median"].items():
            if (alike := (level / shares).between(60, 160)).any():
                raise InputError(
                    f"{origin}: the {metric.name} of '{model}' looks like percent, and that of "
                    f"'{alike.idxmax()[1]}' like fractions. Write them in the same units."
                )
