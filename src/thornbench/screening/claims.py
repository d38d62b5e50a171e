"""Screen claims on one draw's test sets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from thornbench.config.design import Design
from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.outcomes import Array, Outcome
from thornbench.core.runs import Series
from thornbench.core.seeding import Purpose, Streams
from thornbench.metrics.metric import Metric, require_fit, stored_as
from thornbench.screening.alarms import Screen, Screened
from thornbench.screening.resampling import Exam, resampled_scores
from thornbench.verdicts.claims import Claim, Target, metrics_in_use, targets
from thornbench.verdicts.findings import Finding

RESAMPLES = 1000
FEWEST_RESAMPLES, MOST_RESAMPLES = 20, 100_000


def require_resamples(resamples: int) -> None:
    if not (isinstance(resamples, int | np.integer) and FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES):
        raise InputError(f"resamples should be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}, not {resamples!r}.")


def screen_exams(
    outcome: Outcome,
    exams: Mapping[str, Exam],
    claims: Mapping[str, Claim],
    metric: Metric,
    streams: Streams,
    design: Design,
    resamples: int = RESAMPLES,
) -> Screen:
    """With no claims, it screens the draw's ranking: that each model beats the next."""
    require_resamples(resamples)
    metrics = {each.name: each for each in reversed(metrics_in_use(claims, metric))}
    for each in metrics.values():
        require_fit(each, outcome)

    def score(series: Series) -> Array:
        exam = exams[series.test]
        same, sign = stored_as(metrics[series.metric])
        return sign * same.score(outcome, exam.outcomes, exam.predictions[series.model])

    models, tests = list(next(iter(exams.values())).predictions), list(exams)
    try:
        stated = claims or dict(_ranking(models, tests, metric, score))
        aimed = list(targets(stated, models, tests, metrics_in_use(claims, metric)))
        resampled = _resampled(outcome, exams, aimed, streams, resamples)
        found = {}
        for name, claim, used, first, second in aimed:
            pair = score(first), score(second)
            on_draw = Finding(name, claim, used, np.array([streams.draw]), [pair], design, first, second)
            found[name] = Screened(on_draw, _values(on_draw, resampled[first], resampled[second]))
    except (ThornbenchError, MemoryError):
        raise
    except Exception as error:
        raise RunError(f"A metric or statistic failed in the screen: {brief(error)}") from error
    return Screen(found, int(resamples), any(exam.groups is not None for exam in exams.values()), design.unit)


def _ranking(
    models: Sequence[str], tests: Sequence[str], metric: Metric, score: Callable[[Series], Array]
) -> Iterator[tuple[str, Claim]]:
    if len(models) < 2:
        raise InputError("There is nothing to screen. Give a claim, such as {statistic: score, above: 0.8}.")
    for test in tests:
        means = {model: score(Series(model, test, metric.name)).mean() for model in models}
        for better, worse in pairwise(sorted(means, key=means.__getitem__, reverse=bool(metric.higher_is_better))):
            name = f"{better} beats {worse}" + (f"/{test}" if len(tests) > 1 else "")
            yield name, Claim.model_validate({"model": better, "beats": worse, "test": test})


def _resampled(
    outcome: Outcome, exams: Mapping[str, Exam], aimed: Sequence[Target], streams: Streams, resamples: int
) -> dict[Series, Array]:
    """Each test set has a stream of its own, so adding a claim changes no other claim's count."""
    needed: dict[str, dict[Series, Metric]] = defaultdict(dict)
    for target in aimed:
        for series in (target.first, target.second):
            needed[series.test][series] = target.metric
    found: dict[Series, Array] = {}
    for test, metrics in needed.items():
        wanted = [(series.model, metric) for series, metric in metrics.items()]
        generator = streams.generator(Purpose.SCREEN, list(exams).index(test))
        found |= zip(metrics, resampled_scores(outcome, exams[test], wanted, resamples, generator), strict=True)
    return found


def _values(finding: Finding, first: Array, second: Array) -> Array:
    statistic, direction = finding.claim.statistic, finding.metric.higher_is_better
    values = np.full(len(first), np.nan)
    for at in np.flatnonzero(~(np.isnan(first).any(axis=1) | np.isnan(second).any(axis=1))):
        values[at] = statistic(first[at], second[at], direction)
    return values
