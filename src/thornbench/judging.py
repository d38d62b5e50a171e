"""Scores made elsewhere become the long table, and meet their claims."""

from collections.abc import Mapping, Sequence
from typing import Any

from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, Series
from thornbench.metrics.metric import Metric
from thornbench.resolve import Offer, Request, resolve
from thornbench.results import Results
from thornbench.scores.file import ScoreColumns
from thornbench.scores.reading import read_scores
from thornbench.scores.selection import Selection
from thornbench.verdicts.claims import Claim, series_needed


def judge_scores(
    scores: Any, request: Request, columns: ScoreColumns | None = None, where: Mapping[str, Sequence[str]] | None = None
) -> Results:
    """The metrics decide which scores are read, and the scores that are read decide the default claims."""
    contents = read_scores(scores, columns, where)
    metric, *others = contents.metrics(request.metric, request.metrics_of_claims)
    request = request.model_copy(update={"metric": metric, "metrics": (*others, *request.metrics)})
    chosen = contents.select(resolve(request, Offer(metric)).metrics, request.stated_design)
    offer = Offer(metric, chosen.models, chosen.tests, chosen.most_seeds, chosen.design)
    metrics, claims, design = resolve(request, offer)
    if metrics[0].higher_is_better is None and not claims and len(chosen.models) > 1:
        raise InputError(
            f"Ranking models needs to know whether a higher '{metric.name}' is better. Add --higher-is-better or "
            "--lower-is-better, name a known --metric, or write "
            f"`metric: {{name: {metric.name}, higher_is_better: true}}`."
        )
    long = chosen.long_table(_needed(chosen, claims, metrics))
    notes = [*long.notes, *request.unmet(set(long.table["metric"].unique()))]
    return Results(
        long.table,
        claims,
        metrics,
        design,
        notes,
        draw_labels=long.draw_labels,
        assume=request.assume,
        clusters=long.clusters,
        words=request.words,
    )


def _needed(chosen: Selection, claims: Mapping[str, Claim], metrics: Sequence[Metric]) -> set[Series]:
    """In a file with the released columns, a claim that does not fit is told which column it lacks."""
    try:
        return series_needed(claims, chosen.models, chosen.tests, metrics)
    except InputError:
        if claims and chosen.has_released_columns:
            return series_needed(claims, [MODEL, BASELINE], [HELD_OUT, SHIFTED], metrics)
        raise
