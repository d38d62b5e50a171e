"""The long table, sorted once into its series, so that any of them can be read draw by draw."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from thornbench.core.records import Array
from thornbench.core.runs import Series, parent_of
from thornbench.verdicts.estimates import Luck, seeds_part

Pair = tuple[Array, Array]
SINGLE_ROUNDING = 2.0**-24  # the most that 32 bits move a number, as a share of it


def _no_runs() -> Array:
    return np.zeros(0, int)


def _single(scores: Array) -> Array:
    with np.errstate(over="ignore"):
        return scores.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Column:
    """One series, in order of draw and seed. A run's number is its draw's place times `stride`, plus its seed's."""

    runs: Array
    scores: Array
    draws: int  # in the whole table
    stride: int = 1
    failed_runs: Array = field(default_factory=_no_runs)
    undefined: int = 0  # runs that worked, but on which this score is undefined

    @classmethod
    def of(cls, by_draw: Sequence[Array]) -> "Column":
        seeds = np.array([len(scores) for scores in by_draw], int)
        stride = int(seeds.max(initial=1))
        runs = np.flatnonzero(np.arange(stride) < seeds[:, None])
        return cls(runs, np.concatenate([np.zeros(0), *by_draw]), len(by_draw), stride)

    @property
    def failed(self) -> int:
        return len(self.failed_runs)

    @property
    def places(self) -> Array:
        """Of each score's draw, among the table's."""
        return self.runs // self.stride

    @property
    def seed_places(self) -> Array:
        """Of each score's seed, among the table's."""
        return self.runs % self.stride

    @cached_property
    def seeds(self) -> Array:
        return np.bincount(self.places, minlength=self.draws)

    @property
    def failures(self) -> Array:
        """On each draw."""
        return np.bincount(self.failed_runs // self.stride, minlength=self.draws)

    @cached_property
    def by_draw(self) -> list[Array]:
        return list(self._each_draw())

    @cached_property
    def draw_means(self) -> Array:
        """NaN on a draw that has no score."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.places, self.scores, self.draws) / self.seeds

    @cached_property
    def means(self) -> Array:
        """Of the draws that have a score."""
        return self.draw_means[self.seeds > 0]

    @property
    def seed_means(self) -> Array:
        """Of the seeds that have a score."""
        counts = np.bincount(self.seed_places)
        return np.bincount(self.seed_places, self.scores)[counts > 0] / counts[counts > 0]

    @property
    def residuals(self) -> Array:
        """Each score less its draw's mean. Rounding error alone leaves none."""
        residuals = self.scores - self.draw_means[self.places]
        return np.where(abs(residuals) > 1e-13 * abs(self.scores), residuals, 0)

    @property
    def variances_of_means(self) -> Array:
        """On each draw, the variance of its mean over seeds."""
        return np.bincount(self.places, self.residuals**2, self.draws) / np.maximum(self.seeds * (self.seeds - 1), 1)

    @cached_property
    def luck_of_seeds(self) -> Luck:
        """The seeds' part, if each seed is one trained model that met all the draws, or most of them."""
        is_repeated = self.seeds[self.places] > 1
        seeds, residuals = self.seed_places[is_repeated], self.residuals[is_repeated]
        met = np.bincount(seeds)
        count = int(np.count_nonzero(met))
        if count < 2:
            return Luck(0.0, 0)
        between = float((np.bincount(seeds, residuals) ** 2 / np.maximum(met, 1)).sum())
        freedom = len(seeds) - int(np.count_nonzero(self.seeds > 1))
        left = freedom - (count - 1)
        noise = (float(residuals @ residuals) - between) / left if left > 0 else 0.0
        return seeds_part(between / freedom, noise * (count - 1) / freedom, count)

    def means_if_failed_were(self, score: float) -> Array:
        failures = self.failures
        with np.errstate(invalid="ignore"):
            filled = (np.bincount(self.places, self.scores, self.draws) + failures * score) / (self.seeds + failures)
        return np.where(failures > 0, filled, self.draw_means)

    @cached_property
    def is_zero_or_one(self) -> bool:
        """On every draw."""
        means = self.means
        return len(means) > 0 and bool(((means == 0) | (means == 1)).all())

    @cached_property
    def is_single_precision(self) -> bool:
        """Whether the scores went through 32 bits. Whole numbers and short binary fractions show no sign of that."""
        return np.array_equal(_single(self.scores), self.scores) and bool((self.scores * 1024 % 1).any())

    @cached_property
    def leading_copies(self) -> int:
        """How many draws pass before one has other scores than the first. A draw with none changes nothing."""
        first = np.zeros(0)
        for place, scores in enumerate(self._each_draw()):
            if not len(first):
                first = scores
            elif len(scores) and (len(scores) != len(first) or not np.allclose(scores, first, rtol=1e-13, atol=0)):
                return place
        return self.draws

    def shared_with(self, other: "Column") -> "Column":
        """Only the runs that both have."""
        if np.array_equal(self.runs, other.runs):
            return self
        kept = np.isin(self.runs, other.runs)
        return replace(self, runs=self.runs[kept], scores=self.scores[kept])

    def on(self, place: int) -> Array:
        start, end = self.runs.searchsorted([place * self.stride, (place + 1) * self.stride])
        return self.scores[start:end]

    def _each_draw(self) -> Iterator[Array]:
        return (self.scores[start:end] for start, end in pairwise(np.append(0, self.seeds.cumsum())))


@dataclass(frozen=True, eq=False)
class Paired(Sequence[Pair]):
    """For each draw, the two arguments of a statistic."""

    first: Column
    second: Column

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "Paired":
        if isinstance(pairs, Paired):
            return pairs
        listed = list(pairs)
        return cls(Column.of([first for first, _ in listed]), Column.of([second for _, second in listed]))

    @property
    def has_failure(self) -> Array:
        return self.first.failures + self.second.failures > 0

    def __len__(self) -> int:
        return self.first.draws

    def __iter__(self) -> Iterator[Pair]:
        return zip(self.first.by_draw, self.second.by_draw, strict=True)

    def __getitem__(self, place: Any) -> Any:
        chosen = range(len(self))[place]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self.first.on(chosen), self.second.on(chosen)


class Grid:
    """Unless runs `can_fail`, a score that is missing is merely undefined."""

    def __init__(self, table: pd.DataFrame, can_fail: bool = True) -> None:
        places, self.draw_numbers = pd.factorize(table["draw"].to_numpy(), sort=True)
        seeds, self.seed_numbers = pd.factorize(table["seed"].to_numpy(), sort=True)
        draws, stride = len(self.draw_numbers), len(self.seed_numbers)
        runs, scores = places * stride + seeds, table["score"].to_numpy(float)
        codes, names = zip(*(pd.factorize(table[name]) for name in Series._fields), strict=True)
        self.models, self.tests, self.metrics = ([str(name) for name in each] for each in names)
        address = np.ravel_multi_index(codes, [max(len(each), 1) for each in names])
        order = (address * (draws * stride) + runs).argsort(kind="stable")
        self.columns: dict[Series, Column] = {}
        for rows in np.split(order, np.flatnonzero(np.diff(address[order])) + 1) if len(order) else ():
            model, test, metric = (code[rows[0]] for code in codes)
            scored = np.isfinite(scores[rows])
            column = Column(runs[rows[scored]], scores[rows[scored]], draws, stride, runs[rows[~scored]])
            self.columns[Series(self.models[model], self.tests[test], self.metrics[metric])] = column
        self._tell_undefined_from_failed(can_fail)
        for name in self.metrics:
            self._undo_single_precision(name)

    def __getitem__(self, series: Series) -> Column:
        return self.columns.get(series) or Column(_no_runs(), np.zeros(0), len(self.draw_numbers))

    @cached_property
    def seed_range(self) -> tuple[int, int]:
        """The fewest and the most seeds that gave a model a score on a draw."""
        counts = np.concatenate([[0], *(column.seeds for column in self.columns.values())])
        return int(counts[counts > 0].min(initial=counts.max())), int(counts.max())

    def pairs(self, first: Series, second: Series, by_seed: bool) -> Paired:
        """`by_seed` keeps only the seeds that both series have."""
        one, other = self[first], self[second]
        if by_seed:
            return Paired(one.shared_with(other), other.shared_with(one))
        return Paired(one, other)

    def alike(self, metric: str) -> int:
        """How many draws pass before any score in this metric changes."""
        counts = []
        for series, column in self.columns.items():
            if series.metric == metric:
                counts.append(column.leading_copies)
                if counts[-1] == 1:  # no series can change sooner
                    break
        return min(counts, default=0)

    def _undo_single_precision(self, metric: str) -> None:
        """Where a score in 32 bits is another series' score rounded, give it that one's digits, so that they tie."""
        columns = {series: column for series, column in self.columns.items() if series.metric == metric}
        rounded = [series for series, column in columns.items() if column.is_single_precision]
        others = [column.scores for column in columns.values() if len(column.scores) and not column.is_single_precision]
        if not rounded or not others:
            return
        exact = np.unique(np.concatenate(others))
        in_32_bits = _single(exact)
        for series in rounded:
            scores = columns[series].scores
            match = in_32_bits.searchsorted(_single(scores)).clip(max=len(exact) - 1)
            restored = np.where(in_32_bits[match] == scores, exact[match], scores)
            self.columns[series] = replace(columns[series], scores=restored)

    def _tell_undefined_from_failed(self, can_fail: bool) -> None:
        """A run that has a score on a test set has not failed on a part of it."""
        for series, column in self.columns.items():
            if not column.failed:
                continue
            worked = np.full(column.failed, not can_fail)
            if can_fail and (parent := parent_of(series.test)):
                worked = np.isin(column.failed_runs, self[series._replace(test=parent)].runs)
            self.columns[series] = replace(column, failed_runs=column.failed_runs[~worked], undefined=int(worked.sum()))


def as_one_draw(table: pd.DataFrame) -> pd.DataFrame:
    """Runs on one sample of data are seeds of one draw, however they were numbered."""
    if table["draw"].nunique() < 2:
        return table
    return table.assign(draw=table["draw"].min(), seed=table.groupby(["draw", "seed"]).ngroup() + 1)
