"""Scores that need more than a mean: those that failed, are 0 or 1, repeat earlier ones, or lie far from the rest."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.metrics.metric import Metric
from thornbench.verdicts.grid import Column, Grid, Paired
from thornbench.verdicts.rules import FEWEST_DRAWS
from thornbench.verdicts.statistics import Statistic

COINCIDENCE = 1e-3  # matching draws are copies if the chance of any such match is below this
FINE_TIE = 1e-3  # a generous chance that a score which is no simple fraction ties by luck
MOST_LAGS = 20
FINE_GAP = 20  # in units of their last digit: scores that usually lie so far apart do not keep tying by luck


def failed_runs(grid: Grid, metrics: Collection[str]) -> dict[str, int]:
    """Each model's runs that gave no score. One that failed on every test set is one run, not one a test set."""
    failed: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))  # by model and test set
    for series, column in grid.columns.items():
        if series.metric in metrics and column.failed:
            failed[series.model][series.test].update(column.failed_runs.tolist())
    counts = {}
    for model, by_test in failed.items():
        worked: set[int] = set()
        for series, column in grid.columns.items():
            if series.model == model and series.metric in metrics:
                worked |= set(column.runs.tolist()) - by_test.get(series.test, set())
        tests_failed = Counter(run for runs in by_test.values() for run in runs)
        counts[model] = sum(tests if run in worked else 1 for run, tests in tests_failed.items())
    return counts


def extremes(paired: Paired, values: Array, statistic: Statistic, metric: Metric) -> dict[int, Array]:
    """The lowest (-1) and the highest (1) that each draw's value could have been, had its failed runs given scores."""
    one, other = (
        statistic.on_means(
            paired.first.means_if_failed_were(first),
            paired.second.means_if_failed_were(second),
            metric.higher_is_better,
        )
        for first, second in (metric.bounds, metric.bounds[::-1])
    )
    if one is None or other is None:
        return {side: np.where(paired.has_failure, side * np.inf, values) for side in (-1, 1)}
    return {-1: np.minimum(one, other), 1: np.maximum(one, other)}


def repeated_draws(grid: Grid, metrics: Collection[str]) -> list[int]:
    """The draws whose every score is an earlier draw's, where that is too unlikely to be a tie.

    Coarse scores often tie, so it takes a stretch of draws that follows an earlier stretch. Fine ones need little,
    and no order.
    """
    columns = [column for series, column in grid.columns.items() if series.metric in metrics and len(column.runs)]
    if all(column.is_zero_or_one for column in columns):
        return []
    codes, distinct = pd.factorize(_digests(columns))
    if len(distinct) in (1, len(codes)):  # draws that are all identical get no verdict in any case
        return []
    surprise = _surprise(codes, columns)
    bar = math.log(len(codes) ** 2 / 2 / COINCIDENCE)
    since_last = pd.Series(range(len(codes))).groupby(codes).diff().dropna().astype(int)
    repeated = pd.Series(codes).duplicated().to_numpy() & _are_dealt_again(codes, columns)
    for lag in since_last.value_counts().index[:MOST_LAGS]:
        matches = np.append(np.zeros(lag, bool), codes[lag:] == codes[:-lag])
        stretch = np.cumsum(~matches)
        repeated |= matches & (np.bincount(stretch, surprise * matches)[stretch] > bar)
    return grid.draw_numbers[repeated & (distinct[codes] != 0)].tolist()


def _are_dealt_again(codes: Array, columns: list[Column]) -> bool:
    """Whether nearly every draw comes up several times, though its scores are too fine for that."""
    counts = np.bincount(codes)
    if np.mean(counts > 1) < 0.8:
        return False
    places = np.unique(codes, return_index=True)[1][:200]
    firsts = (np.concatenate([column.on(place)[:1] for place in places]) for column in columns[:8])
    return any(_are_scattered(np.unique(scores)) for scores in firsts)


def _are_scattered(distinct: Array) -> bool:
    """Whether these sorted scores are neither evenly spaced nor counts over counts, to the digits that they have."""
    if len(distinct) < 4:
        return False
    exact_in = (digits for digits in range(1, 12) if all(float(f"{each:.{digits}g}") == each for each in distinct))
    digits = next(exact_in, 7 if np.array_equal(distinct.astype(np.float32), distinct) else 12)
    last_digit = 10.0 ** (math.ceil(math.log10(abs(distinct).max())) - digits)
    gaps = np.diff(distinct)
    usual = float(np.median(gaps))
    if usual < FINE_GAP * last_digit or np.mean(abs(gaps - usual) <= usual / 20 + last_digit) > 0.5:
        return False
    most = int(np.clip(last_digit**-0.5, 1, 100_000))  # fractions with larger denominators can match any score
    fractions = np.array([float(Fraction(each).limit_denominator(most)) for each in distinct.tolist()])
    return int((abs(distinct - fractions) > last_digit / 2).sum()) > 1


def _digests(columns: list[Column]) -> Array:
    """Of all the scores of each draw. It is zero for a draw that has none."""
    digests = np.zeros(columns[0].draws, np.uint64)
    for number, column in enumerate(columns):
        position = (column.seed_places * len(columns) + number).astype(np.uint64)
        np.add.at(digests, column.places, pd.util.hash_array(pd.util.hash_array(column.scores) + position))
    return digests


def _surprise(codes: Array, columns: list[Column]) -> Array:
    """For each draw, minus the log of the chance that it ties with a given other one."""
    counts = np.bincount(codes)
    surprise = -np.log(np.maximum(counts[codes] - 1, 1) / (len(codes) - 1))
    surprise[1:][codes[1:] == codes[:-1]] = 0  # ties in a row may merely have been sorted
    varying = [column for column in columns if column.leading_copies < column.draws]
    fine = np.zeros(len(counts))
    first_places = np.unique(codes, return_index=True)[1]
    for code in np.flatnonzero(counts > 1):
        scores = {float(score) for column in varying[:8] for score in column.on(first_places[code])[:2]}
        fine[code] = min(2, sum(map(_is_fine, scores)))
    return surprise - fine[codes] * math.log(FINE_TIE)


def _is_fine(score: float) -> bool:
    """Whether it has many digits, and is no count over a count, as an accuracy is."""
    coarser = (float(f"{score:.7g}"), float(Fraction(score).limit_denominator(100_000)))
    is_single_precision = abs(score) < 1e38 and score == float(np.float32(score))
    return not is_single_precision and not any(math.isclose(score, each, rel_tol=1e-13) for each in coarser)


class Outlier(NamedTuple):
    model: str
    test: str
    metric: Metric
    draw: int
    seed: int
    score: float
    usual: float  # the median of its fellows


def outliers(grid: Grid, metrics: Mapping[Series, Metric]) -> list[Outlier]:
    """Among these series, each run that is far from its fellows. The farthest comes first."""
    far = [each for series, metric in metrics.items() for each in _far_runs(grid, series, metric)]
    by_run: dict[tuple[str, str, int, int], Outlier] = {}
    for _, outlier in sorted(far, key=lambda each: -each[0]):
        by_run.setdefault((outlier.model, outlier.test, outlier.draw, outlier.seed), outlier)
    return list(by_run.values())


def _far_runs(grid: Grid, series: Series, metric: Metric) -> Iterator[tuple[float, Outlier]]:
    column = grid[series]
    if len(column.scores) < FEWEST_DRAWS or np.isin(column.scores, (0, 1)).all():
        return
    usual = float(np.median(column.scores))
    apart = abs(column.scores - usual)
    # An SD that the outliers do not move. Most scores may tie, so it is at least a hundredth of the usual score.
    sd = max(1.4826 * float(np.median(apart)) or _step(column.scores, usual), abs(usual) / 100)
    if not sd:
        return
    # That SD is rough when there are few runs, so the bar is then higher.
    for at in np.flatnonzero(apart > sd * (6 + 20 / (len(apart) - 2))):
        place, seed = divmod(column.runs[at], column.stride)
        address = int(grid.draw_numbers[place]), int(grid.seed_numbers[seed])
        yield apart[at] / sd, Outlier(series.model, series.test, metric, *address, float(column.scores[at]), usual)


def _step(scores: Array, usual: float) -> float:
    """How coarse the scores are, where most of them tie. A few runs that are all far off show nothing of that."""
    gaps = np.diff(np.unique(scores))
    if len(gaps) < 2 or (gaps.min() > abs(usual) / 3 and np.mean(scores != usual) <= 0.2):
        return 0.0
    return float(gaps.min())
