"""Verdicts on scores made elsewhere. What the user left unsaid is taken from the file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from thornbench.compat.columns import has_released_shape
from thornbench.compat.defaults import DEFAULT_CLAIMS
from thornbench.config.design import Design, DesignField, Resplit
from thornbench.config.schema import Schema
from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, Series
from thornbench.data.keys import CellValues
from thornbench.metrics.metric import Metric
from thornbench.results import Results
from thornbench.scores.file import ScoreColumns, ScoresFile
from thornbench.scores.reading import read_scores
from thornbench.scores.selection import Selection
from thornbench.scores.sources import ScoreSource
from thornbench.verdicts.claims import Claim, MetricField, metrics_in_use, series_needed


class _Request(Schema):
    claims: dict[str, Claim] | None
    metric: MetricField | None
    design: DesignField | None
    resplit: Resplit | None
    columns: ScoreColumns | None
    where: dict[str, CellValues] | None


def judge(
    scores: ScoreSource | str | os.PathLike[str],
    claims: Mapping[str, Claim | Mapping[str, Any]] | None = None,
    *,
    metric: Metric | str | Mapping[str, Any] | None = None,
    resplit: Resplit | None = None,
    design: Design | Mapping[str, Any] | None = None,
    columns: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
) -> Results:
    """Verdicts on scores made anywhere.

    Args:
        scores: A file, a DataFrame, columns by name, what `cross_validate` returns, a mapping from each model's
            name to that, or a search's `cv_results_`.
        claims: By name, each a `Claim` or a mapping. With none, models are ranked; a table of `draw, seed, held_out,
            shifted` gets the two usual claims.
        metric: What the scores measure: a name, or `{"name": "bleu", "higher_is_better": True}`.
        resplit: The sizes of resplits of a table with a shift, in place of `design`.
        design: How the draws relate, such as `{"kind": "kfold", "folds": 10}`. By default they are fresh samples.
        columns: Which columns hold what, as in `ScoresFile`.
        where: Which rows count, as in `ScoresFile`.

    Example:
        >>> runs = {"fold": [1, 2, 3], "ridge": [3.1, 2.9, 3.0], "forest": [2.5, 2.6, 2.4]}
        >>> columns = {"draw": "fold", "models": ["ridge", "forest"]}
        >>> tb.judge(runs, columns=columns, metric="rmse", design={"kind": "kfold", "folds": 3}).ranking
        {'held_out': ['forest', 'ridge']}
    """
    fields = {"claims": claims, "metric": metric, "design": design, "resplit": resplit}
    asked = _Request.parse(fields | {"columns": columns, "where": where}, "judge")
    if asked.design and asked.resplit:
        raise InputError("judge: `design` and `resplit` both say how the draws relate. Give one.")
    source = ScoresFile(path=Path(scores)) if isinstance(scores, str | os.PathLike) else scores
    return judge_scores(source, asked.claims, asked.metric, asked.design or asked.resplit, asked.columns, asked.where)


def judge_scores(
    source: ScoreSource,
    claims: Mapping[str, Claim] | None = None,
    metric: Metric | None = None,
    design: Design | None = None,
    columns: ScoreColumns | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Results:
    """None stands for what the user did not say."""
    file = read_scores(source, columns, where)
    [main] = file.metrics(metric, [claim.metric for claim in (claims or {}).values()])
    metrics = metrics_in_use(claims or {}, main)
    held = file.select(metrics, design)
    if claims is None:
        is_usual = has_released_shape(held.models, held.tests) and held.most_seeds > 1
        claims = {name: Claim.model_validate(claim) for name, claim in DEFAULT_CLAIMS.items() if is_usual}
    if metrics[0].higher_is_better is None and not claims and len(held.models) > 1:
        name = metrics[0].name
        raise InputError(
            f"Ranking models needs to know whether a higher '{name}' is better. Add --higher-is-better or "
            f"--lower-is-better, name a known --metric, or write `metric: {{name: {name}, higher_is_better: true}}`."
        )
    long = held.long_table(_needed(held, claims, metrics[0]))
    return Results(long.table, claims, metrics, held.design, long.notes, draw_labels=long.draw_labels)


def _needed(held: Selection, claims: Mapping[str, Claim], metric: Metric) -> set[Series]:
    """In a file with the released columns, a claim that does not fit is told which column it lacks."""
    try:
        return series_needed(claims, held.models, held.tests, metric)
    except InputError:
        if claims and held.has_released_columns:
            return series_needed(claims, [MODEL, BASELINE], [HELD_OUT, SHIFTED], metric)
        raise
