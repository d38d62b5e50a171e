"""The wide view of the long table: a row for each seed of each draw, and a column for each series."""

from collections.abc import Collection, Sequence

import pandas as pd

from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, Series


def column_name(series: Series, study_metric: str) -> str:
    """Name a column: `shifted`, or `shifted_auroc` in another metric, or `baseline_shifted` for another model."""
    model = [] if series.model == MODEL else [series.model]
    return "_".join([*model, series.test, *([] if series.metric == study_metric else [series.metric])])


def has_two_sides(models: Collection[str], tests: Collection[str]) -> bool:
    return {MODEL} <= set(models) <= {MODEL, BASELINE} and set(tests) == {HELD_OUT, SHIFTED}


def wide(table: pd.DataFrame, series: Sequence[Series], study_metric: str) -> pd.DataFrame:
    """Turn the long table into the wide one, with its columns in the order of `series`."""
    scores = table.pivot(index=["draw", "seed"], columns=list(Series._fields), values="score")
    names = [column_name(each, study_metric) for each in series]
    return scores.reindex(columns=list(series)).set_axis(names, axis="columns").sort_index().reset_index()
