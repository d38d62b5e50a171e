"""Screen claims on the bootstrap of one draw's test sets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Array
from thornbench.core.runs import Series, whole_tests
from thornbench.core.seeding import Purpose, Streams
from thornbench.designs.base import Design
from thornbench.metrics.metric import Metric, require_fit
from thornbench.metrics.predictions import Predictions
from thornbench.metrics.resampling import failures_explained, resampled_scores, scorer_of
from thornbench.screening.alarms import Screen, Screened
from thornbench.verdicts.claims import Claim, ResolvedClaim, place
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding

ByModel = Mapping[str, Predictions]


def screen_predictions(
    tests: Mapping[str, ByModel],
    claims: Mapping[str, Claim],
    metrics: Sequence[Metric],
    streams: Streams,
    design: Design,
    resamples: int,
) -> Screen:
    """Screen the claims; with none, that each model beats the next in the first of `metrics`."""
    by_model = next(iter(tests.values()))
    for each in metrics:
        require_fit(each, next(iter(by_model.values())).outcome)
    with failures_explained("A model, metric or statistic failed in the screen"):
        resolved = list(place(claims or dict(_ranking(tests, metrics[0])), list(by_model), list(tests), metrics))
        if across := [claim.name for claim in resolved if claim.second.test not in tests]:
            raise InputError(f"claims.{across[0]} is about other test sets, and a screen resamples rows. Leave it out.")
        resampled = _resampled(tests, resolved, streams, resamples)
        screened = {}
        for name, claim, used, first, second in resolved:
            pair = used.on(tests[first.test][first.model]), used.on(tests[second.test][second.model])
            on_draw = Finding(Evidence(name, claim, used, np.array([streams.draw]), [pair], design, first, second))
            screened[name] = Screened(on_draw, _values(on_draw, resampled[first], resampled[second]))
    grouped = any(each.groups is not None for by_model in tests.values() for each in by_model.values())
    return Screen(screened, int(resamples), grouped, design.unit)


def _ranking(tests: Mapping[str, ByModel], metric: Metric) -> Iterator[tuple[str, Claim]]:
    whole = whole_tests(list(tests))
    for test in whole:
        by_model = tests[test]
        if len(by_model) < 2:
            raise InputError("There is nothing to screen. Give a claim, such as {statistic: score, above: 0.8}.")
        means = {model: metric.on(predictions).mean() for model, predictions in by_model.items()}
        for better, worse in pairwise(sorted(means, key=means.__getitem__, reverse=bool(metric.higher_is_better))):
            name = f"{better} beats {worse}" + (f"/{test}" if len(whole) > 1 else "")
            yield name, Claim.model_validate({"model": better, "beats": worse, "test": test})


def _resampled(
    tests: Mapping[str, ByModel], resolved: Sequence[ResolvedClaim], streams: Streams, resamples: int
) -> dict[Series, Array]:
    """Each test set has a stream of its own, so adding a claim changes no other claim's count."""
    needed: dict[str, dict[Series, Metric]] = defaultdict(dict)
    for claim in resolved:
        for series in (claim.first, claim.second):
            needed[series.test][series] = claim.metric
    scores: dict[Series, Array] = {}
    for test, metrics in needed.items():
        scorers = [scorer_of(metric, tests[test][series.model]) for series, metric in metrics.items()]
        rows = next(iter(tests[test].values()))
        generator = streams.generator(Purpose.SCREEN, list(tests).index(test))
        scores.update(zip(metrics, resampled_scores(scorers, rows, resamples, generator), strict=True))
    return scores


def _values(finding: Finding, first: Array, second: Array) -> Array:
    statistic, direction = finding.claim.statistic, finding.metric.higher_is_better
    values = np.full(len(first), np.nan)
    for at in np.flatnonzero(~(np.isnan(first).any(axis=1) | np.isnan(second).any(axis=1))):
        values[at] = statistic(first[at], second[at], direction)
    return values
