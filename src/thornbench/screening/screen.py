"""`tb.screen`: for a study, or for predictions made anywhere."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thornbench.compat.defaults import DEFAULT_CLAIMS
from thornbench.config.design import Fresh
from thornbench.config.schema import Schema
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import SIDES
from thornbench.core.runs import MODEL
from thornbench.core.seeding import Streams
from thornbench.metrics.metric import METRICS, Metric, stored_as
from thornbench.screening.alarms import Screen
from thornbench.screening.claims import RESAMPLES, require_resamples, screen_exams
from thornbench.screening.predictions import read_exams
from thornbench.screening.resampling import Exam
from thornbench.studies.of_models import PreparedModels
from thornbench.study import Study
from thornbench.verdicts.claims import Claim, MetricField


def screen(
    tests: Study | Mapping[str, tuple[Any, ...]],
    claims: Mapping[str, Claim | Mapping[str, Any]] | None = None,
    *,
    metric: Metric | str | Mapping[str, Any] | None = None,
    groups: Mapping[str, Any] | None = None,
    task: str | None = None,
    resamples: int = RESAMPLES,
    draw: int = 1,
) -> Screen:
    """Resample one draw's test sets with the models frozen, and warn of each claim that is fragile.

    It can only raise an alarm, because it never sees other training data. Nothing is stored.

    Args:
        tests: For each test set, `(outcomes, predictions)`. Predictions are seeds x rows, with a last axis of
            classes where there are more than two, or a mapping of model to those. Or a `Study`, which trains one draw.
        claims: By name. By default the study's, or the two usual ones, or that each model beats the next.
        metric: By default the study's, or accuracy, or RMSE for a continuous outcome.
        groups: For each test set, a label for each row. Rows with one label are resampled together.
        task: "binary", "multiclass" or "regression", where the outcomes and the metric do not show it.
        resamples: How many to make of each test set.
        draw: Which of a study's draws.

    Example:
        >>> outcomes, chances = [0, 0, 1, 1, 1], [0.2, 0.6, 0.7, 0.8, 0.9]
        >>> tb.screen({"held_out": (outcomes, chances)}, {"good": {"statistic": "score", "above": 0.7}}).fragile
        ['good']
    """
    require_resamples(resamples)
    if isinstance(draw, bool) or not isinstance(draw, int | np.integer) or not 1 <= draw <= limits.DRAWS:
        raise InputError(f"draw should be a whole number from 1 to {limits.DRAWS:,}, not {draw!r}.")
    given = {key: value for key, value in (("claims", claims), ("metric", metric)) if value is not None}
    if not isinstance(tests, Study):
        return _of_predictions(tests, _Asked.parse(given, "screen"), groups or {}, task, resamples)
    if groups is not None or task is not None:
        raise InputError("A study's groups and task are keys of its data. Set them there.")
    return _of_study(tests.changed(given), int(draw), resamples)


class _Asked(Schema):
    claims: dict[str, Claim] | None = None
    metric: MetricField | None = None


def _of_predictions(tests: Any, asked: _Asked, groups: Mapping[str, Any], task: str | None, resamples: int) -> Screen:
    named = [each for each in (asked.metric, *(claim.metric for claim in (asked.claims or {}).values())) if each]
    of_values = any("regression" in stored_as(metric)[0].formulas for metric in named)
    outcome, exams = read_exams(tests, groups, task or ("regression" if of_values else None))
    claims, models = asked.claims, next(iter(exams.values())).predictions
    if claims is None and set(SIDES) <= set(exams) and MODEL in models:
        claims = _Asked.parse({"claims": DEFAULT_CLAIMS}, "screen").claims
    metric = asked.metric or METRICS[outcome.default_metric]
    return screen_exams(outcome, exams, claims or {}, metric, Streams(0, 1), Fresh(), resamples)


def _of_study(study: Study, draw: int, resamples: int) -> Screen:
    prepared = None if study.experiment or study.scores_file else study.prepare()
    if not isinstance(prepared, PreparedModels):
        raise InputError(
            "A screen needs each row's prediction, and this study has only scores. "
            'In Python, give them to tb.screen({"held_out": (outcomes, predictions)}, claims).'
        )
    prepared.source.require(study.root_seed, [draw])
    made = prepared.predictions(draw)
    exams = {test: Exam(each.outcomes, each.by_model, each.groups) for test, each in made.items()}
    outcome, streams = next(iter(made.values())).outcome, Streams(study.root_seed, draw)
    found = screen_exams(outcome, exams, prepared.claims(list(made)), study.metric, streams, prepared.design, resamples)
    return replace(found, draw=draw)
