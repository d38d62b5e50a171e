"""Screen claims on the bootstrap of one draw's test sets. Every model, seed and metric meets the same resamples."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from thornbench.config.design import Design
from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.outcomes import Array
from thornbench.core.runs import Series, whole_tests
from thornbench.core.seeding import Purpose, Streams
from thornbench.metrics.metric import Metric, accuracy, balanced_accuracy, require_fit, stored_as
from thornbench.metrics.predictions import Predictions
from thornbench.screening.alarms import Screen, Screened
from thornbench.verdicts.claims import Claim, Placed, place
from thornbench.verdicts.findings import Finding

COUNTS_AT_ONCE = 250_000  # small enough to stay in the processor's cache

ByModel = Mapping[str, Predictions]


def screen_predictions(
    tests: Mapping[str, ByModel],
    claims: Mapping[str, Claim],
    metrics: Sequence[Metric],
    streams: Streams,
    design: Design,
    resamples: int,
) -> Screen:
    """With no claims, it screens the draw's ranking: that each model beats the next, in the first of `metrics`."""
    by_model = next(iter(tests.values()))
    for each in metrics:
        require_fit(each, next(iter(by_model.values())).outcome)
    try:
        placed = list(place(claims or dict(_ranking(tests, metrics[0])), list(by_model), list(tests), metrics))
        if across := [claim.name for claim in placed if claim.second.test not in tests]:
            raise InputError(f"claims.{across[0]} is about other test sets, and a screen resamples rows. Leave it out.")
        resampled = _resampled(tests, placed, streams, resamples)
        screened = {}
        for name, claim, used, first, second in placed:
            pair = _score(used, tests[first.test][first.model]), _score(used, tests[second.test][second.model])
            on_draw = Finding(name, claim, used, np.array([streams.draw]), [pair], design, first, second)
            screened[name] = Screened(on_draw, _values(on_draw, resampled[first], resampled[second]))
    except (ThornbenchError, MemoryError):
        raise
    except Exception as error:
        raise RunError(f"A model, metric or statistic failed in the screen: {brief(error)}") from error
    grouped = any(each.groups is not None for by_model in tests.values() for each in by_model.values())
    return Screen(screened, int(resamples), grouped, design.unit)


def _ranking(tests: Mapping[str, ByModel], metric: Metric) -> Iterator[tuple[str, Claim]]:
    whole = whole_tests(list(tests))
    for test in whole:
        by_model = tests[test]
        if len(by_model) < 2:
            raise InputError("There is nothing to screen. Give a claim, such as {statistic: score, above: 0.8}.")
        means = {model: _score(metric, predictions).mean() for model, predictions in by_model.items()}
        for better, worse in pairwise(sorted(means, key=means.__getitem__, reverse=bool(metric.higher_is_better))):
            name = f"{better} beats {worse}" + (f"/{test}" if len(whole) > 1 else "")
            yield name, Claim.model_validate({"model": better, "beats": worse, "test": test})


def _resampled(
    tests: Mapping[str, ByModel], placed: Sequence[Placed], streams: Streams, resamples: int
) -> dict[Series, Array]:
    """Each test set has a stream of its own, so adding a claim changes no other claim's count."""
    needed: dict[str, dict[Series, Metric]] = defaultdict(dict)
    for claim in placed:
        for series in (claim.first, claim.second):
            needed[series.test][series] = claim.metric
    scores: dict[Series, Array] = {}
    for test, metrics in needed.items():
        wanted = [(metric, tests[test][series.model]) for series, metric in metrics.items()]
        generator = streams.generator(Purpose.SCREEN, list(tests).index(test))
        scores.update(zip(metrics, resampled_scores(wanted, resamples, generator), strict=True))
    return scores


def _values(finding: Finding, first: Array, second: Array) -> Array:
    statistic, direction = finding.claim.statistic, finding.metric.higher_is_better
    values = np.full(len(first), np.nan)
    for at in np.flatnonzero(~(np.isnan(first).any(axis=1) | np.isnan(second).any(axis=1))):
        values[at] = statistic(first[at], second[at], direction)
    return values


def resampled_scores(
    wanted: Sequence[tuple[Metric, Predictions]], resamples: int, generator: np.random.Generator
) -> list[Array]:
    """Resamples x seeds, for each metric and model wanted on one test set. NaN where a resample cannot be scored."""
    _, any_model = wanted[0]
    if not len(any_model.outcomes):  # a subgroup
        return [np.full((resamples, len(predictions.seeds)), np.nan) for _, predictions in wanted]
    scorers = [_block_scorer(metric, predictions) for metric, predictions in wanted]
    picked = times_picked(len(any_model.outcomes), any_model.groups, resamples, generator)
    blocks = [[scorer(counts) for scorer in scorers] for counts in picked]
    return [np.concatenate(scores) for scores in zip(*blocks, strict=True)]


def times_picked(rows: int, groups: Array | None, resamples: int, generator: np.random.Generator) -> Iterator[Array]:
    """Blocks of resamples x rows, saying how often each resample picked each row. A group is picked whole."""
    group_of_row = None if groups is None else np.unique(groups, return_inverse=True)[1]
    units = rows if group_of_row is None else int(group_of_row.max()) + 1
    at_once = max(1, COUNTS_AT_ONCE // rows)
    for start in range(0, resamples, at_once):
        block = min(at_once, resamples - start)
        picks = generator.integers(units, size=(block, units))
        picks += units * np.arange(block)[:, None]
        counts = np.bincount(picks.ravel(), minlength=block * units).reshape(block, units)
        yield counts if group_of_row is None else counts[:, group_of_row]


def _block_scorer(metric: Metric, predictions: Predictions) -> Callable[[Array], Array]:
    if metric.known_as == accuracy.name:  # a mean over rows, so a block of resamples is one product of matrices
        right = (predictions.decisions == predictions.outcomes).T.astype(float)
        return lambda counts: counts.astype(float) @ right / counts.sum(axis=1, keepdims=True)
    every_row = np.arange(len(predictions.outcomes))
    return lambda counts: np.array([_score(metric, predictions.only(every_row.repeat(times))) for times in counts])


def _score(metric: Metric, predictions: Predictions) -> Array:
    """NaN where these rows cannot be scored."""
    same, sign = stored_as(metric, predictions.outcome.task)
    has_nothing_to_balance = same is balanced_accuracy and len(np.unique(predictions.outcomes)) < 2
    scores = {} if has_nothing_to_balance or not len(predictions.outcomes) else same.defined_scores(predictions)
    # Of a scorer that returns a dict, the first.
    return sign * next(iter(scores.values()), np.full(len(predictions.seeds), np.nan))
