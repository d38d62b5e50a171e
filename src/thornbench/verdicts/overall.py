"""Models across many test sets, each of which counts once. A test set may have a metric of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from thornbench.config.design import Design
from thornbench.core.counted import Text, say
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import Placed
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.ranking import rank_ranges
from thornbench.verdicts.statistics import significant
from thornbench.verdicts.tallies import holm, sign_test

FEWEST_TESTS = 5


class AcrossTests(Design):
    unit = "test set"
    sequential = False
    meaning = "One task or data set, taken as a sample of all those that might have been chosen."

    def describe(self) -> Text:
        return say("test sets, each of which counts once")


@dataclass(frozen=True)
class MeanRank:
    model: str
    mean_rank: float
    rank_low: int
    rank_high: int
    tests: int


@dataclass(frozen=True)
class HeadToHead:
    """`model` has the better mean rank."""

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
    def of(cls, levels: Sequence[Level]) -> "Overall":
        """From one level for each model and test set, in a metric that has a direction."""
        merit: dict[str, dict[str, float]] = {}
        for level in levels:
            sign = 1 if level.metric.higher_is_better else -1
            merit.setdefault(level.test, {})[level.model] = sign * level.value if level.runs else -np.inf
        frame = pd.DataFrame(list(merit.values()), list(merit))
        frame[:] = significant(frame.to_numpy(float))
        return cls(frame, {level.test: level.metric for level in levels})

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
    def ranking(self) -> list[MeanRank]:
        """Mean ranks only describe. The ranges come from the pairs, which no third model can change."""
        shown = [pair for pair in self.pairs if pair.p_adjusted < 0.05]
        wins = [(pair.model, pair.against) if pair.wins > pair.losses else (pair.against, pair.model) for pair in shown]
        ranges, counts = rank_ranges(list(self._mean_ranks), wins), self.merit.count()
        return [MeanRank(model, mean, *ranges[model], int(counts[model])) for model, mean in self._mean_ranks.items()]

    @cached_property
    def pairs(self) -> list[HeadToHead]:
        names = list(combinations(self._mean_ranks, 2))
        records = [self.record(*pair) for pair in names]
        p_values = np.array([sign_test(wins, losses) for wins, _, losses in records])
        adjusted = holm(p_values, len(names))
        return [
            HeadToHead(*pair, *record, float(p), float(p_adjusted))
            for pair, record, p, p_adjusted in zip(names, records, p_values, adjusted, strict=True)
        ]

    def record(self, model: str, against: str) -> tuple[int, int, int]:
        """Wins, ties and losses, on the test sets on which both were run."""
        own, rival = self._by_model[model], self._by_model[against]
        return int((own > rival).sum()), int((own == rival).sum()), int((own < rival).sum())

    def finding(self, placed: Placed, risk: float, on_masked_test: bool) -> Finding:
        """A claim on `test: all`, in which each test set takes the place of a draw."""
        name, claim, metric, first, second = placed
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
        return Finding(
            name, claim, metric, numbers, pairs, AcrossTests(), first, second, risk, 0, labels, on_masked_test
        )

    def to_dict(self) -> dict[str, Any]:
        return {"tests": self.tests, "ranking": [*map(asdict, self.ranking)], "pairs": [*map(asdict, self.pairs)]}

    @cached_property
    def _mean_ranks(self) -> dict[str, float]:
        means = self.merit.rank(axis="columns", ascending=False).mean()
        return {str(model): float(mean) for model, mean in means.sort_values(kind="stable").items()}

    @cached_property
    def _by_model(self) -> dict[str, Array]:
        return {model: self.merit[model].to_numpy() for model in self._mean_ranks}
