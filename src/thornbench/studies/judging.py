"""Scores made elsewhere become the long table, and meet their claims."""

import os
from typing import Any

from thornbench.core.errors import InputError
from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL
from thornbench.results import Results
from thornbench.scores.file import ScoreColumns, ScoresFile
from thornbench.scores.layout import explaining_columns
from thornbench.scores.metric import choose_metrics
from thornbench.scores.rows import Where, read_rows
from thornbench.scores.selection import Selection
from thornbench.scores.sources import ScoresTable, open_scores
from thornbench.studies.resolve import DataFacts, Request, resolve
from thornbench.verdicts.claims import series_needed


def judge_scores(
    scores: Any, request: Request, columns: ScoreColumns | None = None, where: Where | None = None
) -> Results:
    """Judge a file or an object that holds scores. `columns` and `where` take the place of a `ScoresFile`'s own."""
    if isinstance(scores, str | os.PathLike):
        scores = ScoresFile(scores)
    if isinstance(scores, ScoresFile):
        columns, where = columns or scores.columns, where or scores.where
    columns, where = columns or ScoreColumns(), where or {}
    source = open_scores(scores, columns)
    with explaining_columns(source.table):
        if columns.outcome:
            from thornbench.studies.predictions_file import judge_file  # scores need none of its resampling

            return judge_file(source.table, source.decimal, request, columns, where)
        return _judge_table(source, request, columns, where)


def _judge_table(source: ScoresTable, request: Request, columns: ScoreColumns, where: Where) -> Results:
    """The metrics decide which scores are read, and the scores that are read decide the default claims."""
    notes: list[str] = []
    rows = read_rows(source, columns, where, notes)
    metric, *others = choose_metrics(rows, request.metric, request.metrics_of_claims, notes)
    request = request.model_copy(update={"metric": metric, "metrics": (*others, *request.metrics)})
    chosen = Selection(rows, resolve(request, DataFacts(metric)).metrics, request.stated_design, notes)
    facts = DataFacts(metric, chosen.models, chosen.tests, chosen.most_seeds, chosen.design)
    metrics, claims, design = resolve(request, facts)
    if metrics[0].higher_is_better is None and not claims and len(chosen.models) > 1:
        raise InputError(
            f"Ranking models needs to know whether a higher '{metric.name}' is better. Add --higher-is-better or "
            "--lower-is-better, name a known --metric, or write "
            f"`metric: {{name: {metric.name}, higher_is_better: true}}`."
        )
    try:
        needed = series_needed(claims, chosen.models, chosen.tests, metrics)
    except InputError:
        if not rows.layout.has_sides or set(chosen.models) - {MODEL, BASELINE}:
            raise
        needed = series_needed(claims, [MODEL, BASELINE], SIDES, metrics)  # so that the missing column is named
    table = chosen.long_table(needed)
    return Results(
        table,
        claims,
        metrics,
        design,
        [*notes, *request.unmet(set(table["metric"].unique()))],
        draw_labels=rows.draw_labels,
        assume=request.assume,
        clusters=chosen.clusters,
        words=request.words,
    )
