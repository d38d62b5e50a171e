"""The long table, sorted once into its series, so that any of them can be read draw by draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from thornbench.core.records import Array
from thornbench.core.runs import Series

Pair = tuple[Array, Array]


@dataclass(frozen=True)
class Column:
    """The scores of one series that did not fail, in order of draw and seed."""

    places: Array  # of each score's draw, among the table's
    runs: Array  # a number for each draw and seed, the same in every series
    scores: Array
    draws: int  # in the whole table
    failed: int = 0

    @cached_property
    def seeds(self) -> Array:
        return np.bincount(self.places, minlength=self.draws)

    @cached_property
    def by_draw(self) -> list[Array]:
        return [self.scores[start:end] for start, end in pairwise([0, *self.seeds.cumsum().tolist()])]

    @property
    def means(self) -> Array:
        """Of the draws that have a score."""
        scored = self.seeds > 0
        return np.bincount(self.places, self.scores, self.draws)[scored] / self.seeds[scored]

    def shared_with(self, other: "Column") -> "Column":
        """Only the runs that both have."""
        if np.array_equal(self.runs, other.runs):
            return self
        kept = np.isin(self.runs, other.runs)
        return Column(self.places[kept], self.runs[kept], self.scores[kept], self.draws)


class Grid:
    def __init__(self, table: pd.DataFrame) -> None:
        places, numbers = pd.factorize(table["draw"].to_numpy(), sort=True)
        seeds, seed_numbers = pd.factorize(table["seed"].to_numpy(), sort=True)
        runs, scores = places * len(seed_numbers) + seeds, table["score"].to_numpy(float)
        codes, names = zip(*(pd.factorize(table[name]) for name in Series._fields), strict=True)
        self.draw_numbers: Array = numbers
        self.models, self.tests, self.metrics = ([str(name) for name in each] for each in names)
        address = np.ravel_multi_index(codes, [max(len(each), 1) for each in names])
        order = np.lexsort((runs, address))
        self.columns: dict[Series, Column] = {}
        for rows in np.split(order, np.flatnonzero(np.diff(address[order])) + 1) if len(order) else ():
            model, test, metric = (code[rows[0]] for code in codes)
            kept = rows[np.isfinite(scores[rows])]
            column = Column(places[kept], runs[kept], scores[kept], len(numbers), len(rows) - len(kept))
            self.columns[Series(self.models[model], self.tests[test], self.metrics[metric])] = column

    def __getitem__(self, series: Series) -> Column:
        nothing = np.zeros(0, int)
        return self.columns.get(series) or Column(nothing, nothing, np.zeros(0), len(self.draw_numbers))

    def pairs(self, first: Series, second: Series, by_seed: bool) -> list[Pair]:
        """For each draw, the scores of two series; `by_seed` keeps only the seeds that both have."""
        one, other = self[first], self[second]
        if by_seed:
            one, other = one.shared_with(other), other.shared_with(one)
        return list(zip(one.by_draw, other.by_draw, strict=True))

    def alike(self, metric: str) -> int:
        """How many draws pass before any score in this metric changes."""
        columns = [column for series, column in self.columns.items() if series.metric == metric]
        return min((leading_copies(column.by_draw) for column in columns), default=0)


def leading_copies(draws: Iterable[Array]) -> int:
    """How many draws pass before one has other scores than the first. A draw with none changes nothing."""
    first, count = None, 0
    for count, scores in enumerate(draws, 1):
        if first is None or not len(first):
            first = scores
        elif len(scores) and (len(scores) != len(first) or (abs(scores - first) > 1e-13 * abs(first)).any()):
            return count - 1
    return count


def count_failed(table: pd.DataFrame) -> dict[str, int]:
    """Each model's runs that gave no score. One that failed on every test set is one run, not one a test set."""
    failed = ~np.isfinite(table["score"].to_numpy(float))
    if not failed.any():
        return {}
    run = ["model", "draw", "seed"]
    tests = table.assign(failed=failed).groupby([*run, "test"], sort=False, observed=True)["failed"].any()
    by_run = tests.groupby(run, sort=False, observed=True)
    counts = by_run.sum().where(~by_run.all(), 1).groupby("model", sort=False, observed=True).sum()
    return {str(model): int(count) for model, count in counts.items() if count}


def as_one_draw(table: pd.DataFrame) -> pd.DataFrame:
    """Runs on one sample of data are seeds of one draw, however they were numbered."""
    if table["draw"].nunique() < 2:
        return table
    return table.assign(draw=table["draw"].min(), seed=table.groupby(["draw", "seed"]).ngroup() + 1)
