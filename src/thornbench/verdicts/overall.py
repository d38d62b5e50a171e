"""Models across many test sets, each of which counts once. A test set may have a metric of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thornbench.config.words import Words
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.designs.base import Design
from thornbench.display.counted import Text, say
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import ResolvedClaim
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Column
from thornbench.verdicts.ranking import LEVEL, Standings, best_first
from thornbench.verdicts.statistics import significant
from thornbench.verdicts.tallies import holm, sign_test

FEWEST_TESTS = 5


class AcrossTests(Design):
    unit = "test set"
    sequential = False
    meaning = "One task or data set, taken as a sample of all those that might have been chosen."

    def describe(self) -> Text:
        return say("test sets, each of which counts once")


class MeanRank(NamedTuple):
    model: str
    mean_rank: float
    rank_low: int
    rank_high: int
    tests: int


class HeadToHead(NamedTuple):
    model: str
    against: str
    wins: int
    ties: int
    losses: int
    p: float
    p_adjusted: float


@dataclass(frozen=True, eq=False, repr=False)
class Overall:
    """`merit` has a row for each test set and a column for each model, and higher is better in every cell.

    It is minus infinity where all of a model's runs failed, and NaN where it was never run.
    """

    merit: pd.DataFrame
    metrics: Mapping[str, Metric]  # by test set

    @classmethod
    def of(cls, columns: Mapping[Series, Column], metrics: Mapping[str, Metric]) -> "Overall":
        """From one series for each model and test set, in one of these metrics that has a direction."""
        merit: dict[str, dict[str, float]] = {}
        for (model, test, metric), column in columns.items():
            sign = 1 if metrics[metric].higher_is_better else -1
            merit.setdefault(test, {})[model] = sign * _mean(column) if len(column.scores) else -np.inf
        frame = pd.DataFrame(list(merit.values()), list(merit))
        frame[:] = significant(frame.to_numpy(float))
        return cls(frame, {series.test: metrics[series.metric] for series in columns})

    def __repr__(self) -> str:
        ranks = ", ".join(f"{each.model} {each.mean_rank:.2f}" for each in self.ranking)
        return f"Mean ranks over {self.tests} test sets: {ranks}"

    @property
    def tests(self) -> int:
        return len(self.merit)

    @property
    def never_run(self) -> dict[str, int]:
        """For each model that has any, the count of test sets on which it was not run."""
        return {str(model): int(count) for model, count in self.merit.isna().sum().items() if count}

    @cached_property
    def standings(self) -> Standings:
        """The pairs decide, since no third model can change one. Mean ranks order the models that they leave open."""
        beats = (self._adjusted_p < LEVEL) & (self._wins > self._wins.T)
        order = best_first(beats)
        return Standings(self._mean_ranks.index[order].tolist(), beats[np.ix_(order, order)])

    @cached_property
    def ranking(self) -> list[MeanRank]:
        counts = self.merit.count()
        return [
            MeanRank(model, float(self._mean_ranks[model]), low, high, int(counts[model]))
            for model, (low, high) in self.standings.ranges.items()
        ]

    @cached_property
    def pairs(self) -> list[HeadToHead]:
        """Each has the higher ranked of two models first. The best model's come first."""
        order = self._mean_ranks.index.get_indexer(pd.Index(self.standings.models))
        models, against = (order[places] for places in np.triu_indices(len(order), 1))
        return self._head_to_head(models, against)

    @cached_property
    def against_the_best(self) -> list[HeadToHead]:
        """The first of the `pairs`."""
        best, *others = self._mean_ranks.index.get_indexer(pd.Index(self.standings.models))
        return self._head_to_head(np.full(len(others), best), np.array(others))

    def finding(self, resolved: ResolvedClaim, risk: float, words: Words) -> Finding:
        """A claim on `test: all`, in which each test set takes the place of a draw."""
        name, claim, metric, first, second = resolved
        merit = self.merit.reindex(columns=[first.model, second.model]).to_numpy(copy=True)
        merit[np.isneginf(merit).all(axis=1)] = 0  # both failed, which is a tie
        if all(each.name == metric.name for each in self.metrics.values()):
            merit *= 1 if metric.higher_is_better else -1
        elif claim.region == (0, np.inf):  # leads in different metrics cannot be averaged, but wins can
            merit = np.where(np.isnan(merit), np.nan, merit > merit[:, ::-1])
            assumed = any(each.direction_is_assumed for each in self.metrics.values())
            metric = Metric(None, "wins", True, label="share of test sets won", direction_is_assumed=assumed)
        else:
            raise InputError(f"claims.{name}: the test sets have different metrics, so only a plain `beats` fits all.")
        pairs = [(rival[~np.isnan(rival)], own[~np.isnan(own)]) for rival, own in merit[:, :, None]]
        numbers, labels = np.arange(1, self.tests + 1), dict(enumerate(self.merit.index, 1))
        evidence = Evidence(name, claim, metric, numbers, pairs, AcrossTests(), first, second, risk, alike=0)
        return Finding(evidence, labels, words)

    def to_dict(self) -> dict[str, Any]:
        ranking, pairs = ([row._asdict() for row in rows] for rows in (self.ranking, self.pairs))
        return {"tests": self.tests, "ranking": ranking, "pairs": pairs}

    def _head_to_head(self, models: Array, against: Array) -> list[HeadToHead]:
        names, wins = self._mean_ranks.index.to_numpy(), self._wins
        ran = self._in_order.notna().to_numpy(float)
        ties = (ran.T @ ran).astype(int) - wins - wins.T
        numbers = [each[models, against] for each in (wins, ties, wins.T, self._p, self._adjusted_p)]
        return list(map(HeadToHead, *(column.tolist() for column in (names[models], names[against], *numbers))))

    @cached_property
    def _mean_ranks(self) -> "pd.Series[float]":
        """Best first. The matrices below have their rows and columns in this order."""
        return self.merit.rank(axis="columns", ascending=False).mean().sort_values(kind="stable")

    @property
    def _in_order(self) -> pd.DataFrame:
        return self.merit[self._mean_ranks.index]

    @cached_property
    def _wins(self) -> Array:
        """Of each row's model over each column's, on the test sets on which both were run."""
        merit = self._in_order.to_numpy()
        return (merit[:, :, None] > merit[:, None, :]).sum(axis=0)

    @cached_property
    def _p(self) -> Array:
        return sign_test(self._wins, self._wins.T)

    @cached_property
    def _adjusted_p(self) -> Array:
        above = np.triu_indices(len(self._p), 1)
        adjusted = np.ones_like(self._p)
        adjusted[above] = adjusted.T[above] = holm(self._p[above], len(above[0]))
        return adjusted


def _mean(column: Column) -> float:
    """Over draws, as a level is. With one run a draw, that needs no array as long as all the test sets' draws."""
    means = column.scores if column.stride == 1 else column.means
    return float(means.sum()) / len(means)
