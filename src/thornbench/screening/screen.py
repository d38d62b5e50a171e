"""`tb.screen`: for a study, or for predictions made anywhere."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.seeding import Streams
from thornbench.metrics.given import read_tests
from thornbench.metrics.metric import Metric
from thornbench.metrics.predictions import Predictions
from thornbench.metrics.resampling import RESAMPLES, require_resamples
from thornbench.screening.alarms import Screen
from thornbench.screening.resampling import screen_predictions
from thornbench.studies.prepared import PreparedModels
from thornbench.studies.resolve import DataFacts, Request, default_metric, resolve
from thornbench.studies.study import Study
from thornbench.verdicts.claims import Claim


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
        return _of_predictions(tests, Request.parse(given, "screen"), groups or {}, task, resamples)
    if groups is not None or task is not None:
        raise InputError("A study's groups and task are keys of its data. Set them there.")
    return _of_study(tests.changed(given), int(draw), resamples)


def _of_predictions(
    given: Any, request: Request, groups: Mapping[str, Any], task: str | None, resamples: int
) -> Screen:
    are_pairs = isinstance(given, Mapping) and all(_is_pair(each) for each in given.values())
    if not (are_pairs and given):
        raise InputError('screen takes a study, or a mapping such as {"held_out": (outcomes, predictions)}.')
    if not isinstance(groups, Mapping) or set(groups) - set(given):
        raise InputError(f"groups should map test sets ({', '.join(map(str, given))}) to a label for each row.")
    named = [metric for metric in (request.metric, *request.metrics_of_claims) if metric]
    tests = read_tests(given, groups, task, named)
    by_model = next(iter(tests.values()))
    outcome = next(iter(by_model.values())).outcome
    seeds = max(len(predictions.seeds) for predictions in by_model.values())
    metrics, claims, design = resolve(
        request, DataFacts(default_metric(outcome.task), list(by_model), list(tests), seeds)
    )
    return screen_predictions(tests, claims, metrics, Streams(0, 1), design, resamples)


def _is_pair(given: Any) -> bool:
    """A third part is the groups."""
    return isinstance(given, tuple | list) and len(given) in (2, 3)


def _of_study(study: Study, draw: int, resamples: int) -> Screen:
    prepared = None if study.experiment or study.scores_file else study.prepare()
    if not isinstance(prepared, PreparedModels):
        raise InputError(
            "A screen needs each row's prediction, and this study has only scores. "
            'In Python, give them to tb.screen({"held_out": (outcomes, predictions)}, claims).'
        )
    prepared.require([draw])
    tests: dict[str, dict[str, Predictions]] = defaultdict(dict)
    for model, job in prepared.jobs.items():
        for test, predictions in job.predictions(draw).items():
            tests[test][model] = predictions
    metrics, claims, _ = prepared.resolved(list(tests))
    streams = Streams(study.root_seed, draw)
    return replace(screen_predictions(tests, claims, metrics, streams, prepared.design, resamples), draw=draw)
