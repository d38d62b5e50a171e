"""Verdicts on scores made elsewhere. What the user left unsaid is taken from the file."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from thornbench.compat.columns import column_name, has_released_shape
from thornbench.compat.defaults import DEFAULT_CLAIMS
from thornbench.config.design import Design, DesignField, Fresh, KFold, OneSample, Resplit
from thornbench.config.schema import Schema
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, Series
from thornbench.data.table import Labels
from thornbench.metrics.metric import Metric
from thornbench.results import Results
from thornbench.scores.advice import advice
from thornbench.scores.file import ScoreColumns, ScoresFile
from thornbench.scores.layout import UnclearError, layout_of
from thornbench.scores.metric import choose_metric
from thornbench.scores.rows import rows_of
from thornbench.scores.runs import Runs
from thornbench.scores.sources import Source, open_runs
from thornbench.verdicts.claims import Claim, MetricField, metrics_in_use, series_needed


class _Request(Schema):
    claims: dict[str, Claim] | None
    metric: MetricField | None
    design: DesignField | None
    resplit: Resplit | None
    columns: ScoreColumns | None
    where: dict[str, Labels] | None


def judge(
    scores: Source | str | os.PathLike[str],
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
    source: Source,
    claims: Mapping[str, Claim] | None = None,
    metric: Metric | None = None,
    design: Design | None = None,
    columns: ScoreColumns | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Results:
    """None stands for what the user did not say."""
    file = source if isinstance(source, ScoresFile) else None
    columns = columns or (file and file.columns) or ScoreColumns()
    where = where or (file and file.where) or {}
    opened = open_runs(source, columns)
    try:
        layout = layout_of(opened, columns)
        runs = Runs(opened, layout, rows_of(opened, layout, where), file.decimal if file else None)
        return _results(runs, claims, metric, design)
    except UnclearError as error:
        raise InputError(f"{error} {advice(opened, columns, where, _options(file, metric))}") from None


def _options(file: ScoresFile | None, metric: Metric | None) -> dict[str, Any]:
    if file is None:
        return {}
    options = file.model_dump(include={"encoding", "sheet", "decimal"}, exclude_defaults=True)
    if metric and metric.higher_is_better is not None and isinstance(metric.as_written(), str):
        options["metric"] = metric.name
    path = file.path.relative_to(Path.cwd()) if file.path.is_relative_to(Path.cwd()) else file.path
    return {"path": path, **options}


def _results(runs: Runs, claims: Mapping[str, Claim] | None, metric: Metric | None, design: Design | None) -> Results:
    named = [claim.metric for claim in (claims or {}).values()]
    metrics = metrics_in_use(claims or {}, choose_metric(runs, metric, named))
    addresses = runs.addresses(metrics, design or (Fresh() if runs.layout.is_cross_validation else None))
    models, tests = (addresses[key].dropna().unique().tolist() for key in ("model", "test"))
    _require_size(runs.file.origin, addresses, len(models), len(tests))
    runs.notes.extend([*_near_twins(models, "models"), *_near_twins(tests, "test sets")])
    seeds = addresses.groupby("draw")["seed"].nunique()
    if claims is None:
        is_usual = has_released_shape(models, tests) and seeds.max() > 1
        claims = {name: Claim.model_validate(claim) for name, claim in DEFAULT_CLAIMS.items() if is_usual}
    if metrics[0].higher_is_better is None and not claims and len(models) > 1:
        name = metrics[0].name
        raise InputError(
            f"Ranking models needs to know whether a higher '{name}' is better. Add --higher-is-better or "
            f"--lower-is-better, name a known --metric, or write `metric: {{name: {name}, higher_is_better: true}}`."
        )
    needed = _needed(runs, addresses, claims, models, tests, metrics[0])
    table = runs.table(addresses, metrics, needed)
    if runs.layout.is_released and seeds.min() < seeds.max():
        runs.notes.append(
            f"Draws have from {seeds.min()} to {seeds.max()} seeds. Were failed seeds left out? "
            "A spread ratio depends on the count of seeds; an SD ratio does not."
        )
    design = design or _design(runs, table["draw"].nunique())
    notes, labels = [*runs.rows.notes, *runs.notes], {} if design.one_draw else runs.rows.draw_labels
    return Results(table, claims, metrics, design, notes, draw_labels=labels)


def _near_twins(names: list[str], kind: str) -> list[str]:
    """Names are exact, so a slip in one row would quietly make a model of its own."""
    first: dict[str, str] = {}
    return [
        f"'{twin}' and '{name}' count as different {kind}. If they are one, spell them alike."
        for name in names
        if (twin := first.setdefault(name.casefold().rstrip(".,;"), name)) != name
    ]


def _needed(
    runs: Runs, found: pd.DataFrame, claims: Mapping[str, Claim], models: list[str], tests: list[str], metric: Metric
) -> set[Series]:
    """In a file with the released columns, a claim that does not fit is told which column it lacks."""
    if not (runs.layout.is_released and claims and set(models) <= {MODEL, BASELINE}):
        return series_needed(claims, models, tests, metric)
    needed = None
    with suppress(InputError):
        needed = series_needed(claims, models, tests, metric)
    needed = needed or series_needed(claims, [MODEL, BASELINE], [HELD_OUT, SHIFTED], metric)
    if absent := needed - set(found[list(Series._fields)].drop_duplicates().itertuples(index=False)):
        name = column_name(min(absent), metric.name)
        raise InputError(f"{runs.file.origin}: there is no column '{name}'. Add it, or check its spelling.")
    return needed


def _design(runs: Runs, draws: int) -> Design:
    if runs.layout.is_cross_validation and draws > 1:
        runs.notes.append(
            f"The {draws} splits are taken to be one round of {draws}-fold cross-validation. "
            "If they were repeated or shuffled, give the `design`."
        )
        return KFold(folds=draws)
    if "draw" not in runs.rows.keys:
        return OneSample()
    if any("fold" in name.lower() for name in (*runs.layout.keys["draw"], *runs.rows.draw_labels.values())):
        runs.notes.append(
            "The draws are called folds, but are taken to be fresh samples. "
            "If they share one table, these intervals are too narrow: give the design, as in --design kfold:10."
        )
    return Fresh()


def _require_size(origin: str, scores: pd.DataFrame, models: int, tests: int) -> None:
    sizes = {
        "scores": (len(scores), limits.SCORES),
        "draws": (scores["draw"].nunique(), limits.DRAWS),
        "models times test sets": (models * tests, limits.SCORE_SERIES),
        "pairs of models, over all test sets": (models * (models - 1) // 2 * tests, limits.PAIRS),
    }
    for what, (count, limit) in sizes.items():
        if count > limit:
            raise InputError(f"{origin} has {count:,} {what}, over the limit of {limit:,}. Choose some with --where.")
