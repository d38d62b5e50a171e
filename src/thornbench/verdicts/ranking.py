"""The models on one test set. Their pairs' verdicts are the one decision from which the order and the ranks follow."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice, pairwise

import numpy as np

from thornbench.core.records import Array
from thornbench.metrics.metric import Metric
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.statistics import significant
from thornbench.verdicts.tallies import holm

LEVEL = 0.05  # a pair is shown to differ when its adjusted p is below this


@dataclass(frozen=True, eq=False)
class Standings:
    """`beats[i, j]` is true where the model in place i is shown to beat the one in place j."""

    models: Sequence[str]
    beats: Array

    @property
    def ranges(self) -> dict[str, tuple[int, int]]:
        """For each model, the best and the worst rank that the evidence allows."""
        best, worst = 1 + self.beats.sum(axis=0), len(self.models) - self.beats.sum(axis=1)
        return dict(zip(self.models, zip(best.tolist(), worst.tolist(), strict=True), strict=True))

    @property
    def unbeaten(self) -> list[str]:
        return [model for model, lost in zip(self.models, self.beats.any(axis=0), strict=True) if not lost]

    @property
    def circle(self) -> list[str]:
        """If none is unbeaten, some models of which each beats the next, and the last beats the first."""
        if self.unbeaten:
            return []
        path = [0]
        while (winner := int(self.beats[:, path[-1]].argmax())) not in path:
            path.append(winner)
        first, *others = path[path.index(winner) :]
        return [self.models[place] for place in (first, *reversed(others))]


def best_first(*wins: Array) -> list[int]:
    """Order the rows of these matrices of wins, so that next comes whichever loses least often to those that are left.

    Each matrix breaks the ties of the one before, and the present order breaks the rest.
    """
    count = len(wins[0])
    weighted = sum((each * count**power for power, each in enumerate(reversed(wins))), np.zeros((count, count)))
    losses, order = weighted.sum(axis=0), []
    for _ in range(count):
        order.append(int(losses.argmin()))
        losses -= weighted[order[-1]]
        losses[order[-1]] = np.inf
    return order


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The models that have a score on one test set, best first.

    Args:
        by_mean: Their levels, from the best mean to the worst.
        leads: In that order, how much better each row's model is than each column's, on the draws that both have.
        judge: Tests that one model beats another, given what adjusts a p-value for the other pairs.
        best_alone: Whether there are too many pairs to judge any but the best model's.
    """

    by_mean: Sequence[Level]
    leads: Array
    judge: Callable[[str, str, Callable[[float], float]], Finding]
    best_alone: bool = False
    _judged: dict[tuple[str, str], Finding] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"By mean {self.metric.label} on {self.test}: {', '.join(self.models)}"

    @property
    def test(self) -> str:
        return self.by_mean[0].test

    @property
    def metric(self) -> Metric:
        return self.by_mean[0].metric

    @property
    def levels(self) -> list[Level]:
        return [self.by_mean[place] for place in self._order]

    @property
    def models(self) -> list[str]:
        return [level.model for level in self.levels]

    def pair(self, model: str, against: str) -> Finding:
        """That one model is better than another on average. Its verdict allows for all the other pairs."""
        if (model, against) not in self._judged:
            self._judged[model, against] = self.judge(model, against, self._adjusted)
        return self._judged[model, against]

    @cached_property
    def pairs(self) -> list[Finding]:
        """Each claims that the higher ranked of two is better on average. The best model's come first."""
        return list(self.each_pair())

    def each_pair(self) -> Iterator[Finding]:
        """Make the `pairs` one at a time, for a caller that may stop at the first."""
        return (self._pair_at(*places) for places in self._places_of_pairs(self._order))

    @property
    def adjusted_among(self) -> int:
        """The count of pairs that Holm's adjustment allows for."""
        return math.comb(len(self.by_mean), 2)

    @cached_property
    def ranges(self) -> dict[str, tuple[int, int]]:
        """For each model, the best and the worst rank that the evidence allows."""
        return self._standings(self._wins).ranges

    @property
    def unbeaten(self) -> list[str]:
        """The models that no other is shown to beat, best first. There are none if the wins go round."""
        return self._standings(self._wins).unbeaten

    @property
    def circle(self) -> list[str]:
        """If no model is ahead of all the others, some of which each is ahead of the next, and the last of the first.

        That takes models with scores on different draws. If there are no `unbeaten`, these leads are all shown.
        """
        if self._is_ahead_of_all(self._order[0]):
            return []
        return self._standings(self._wins).circle or self._standings(self.leads > 0).circle

    @cached_property
    def closest(self) -> Finding:
        """The top model against the best that it is not clearly ahead of, or else against the second."""
        best, *others = self.models
        pairs = [self.pair(best, model) for model in others]
        return next((pair for pair in pairs if not is_clear(pair)), pairs[0])

    @property
    def is_level(self) -> bool:
        """Whether the `closest` two differ by rounding error at most."""
        return self.behind_the_best[self.models.index(self.closest.first.model)] == 0 or not self.closest.estimate.value

    @cached_property
    def places(self) -> dict[str, int]:
        """Each model's row, counting from 1. Models that are level share a place."""
        places = [1]
        for row, (above, below) in enumerate(pairwise(self._order), 2):
            places.append(places[-1] if self.leads[above, below] == 0 else row)
        return dict(zip(self.models, places, strict=True))

    @property
    def behind_the_best(self) -> Array:
        """For each of `levels`. It is NaN for a model that shares no draw with the best."""
        return self.leads[self._order[0], self._order]

    @cached_property
    def _by_leads(self) -> list[int]:
        return best_first(self.leads > 0)

    @cached_property
    def _order(self) -> list[int]:
        """The verdicts are needed only where some lead runs against every order."""
        ahead = self.leads[np.ix_(self._by_leads, self._by_leads)] > 0
        if self.best_alone or not np.tril(ahead).any():
            return self._by_leads
        return best_first(self._wins, self.leads > 0)

    @cached_property
    def _wins(self) -> Array:
        wins = np.zeros(self.leads.shape, bool)
        for one, other in self._places_of_pairs(self._by_leads):
            verdict = self._pair_at(one, other).verdict
            wins[one, other], wins[other, one] = verdict == "survived", verdict == "died"
        return wins

    def _is_ahead_of_all(self, place: int) -> bool:
        return not (self.leads[place] < 0).any()

    def _standings(self, wins: Array) -> Standings:
        return Standings(self.models, wins[np.ix_(self._order, self._order)])

    def _places_of_pairs(self, order: Sequence[int]) -> list[tuple[int, int]]:
        return list(islice(combinations(order, 2), len(order) - 1 if self.best_alone else None))

    def _pair_at(self, one: int, other: int) -> Finding:
        return self.pair(self.by_mean[one].model, self.by_mean[other].model)

    def _adjusted(self, p: float) -> float:
        p_values, adjusted = self._holm
        place = p_values.searchsorted(p * (1 - 1e-9))  # the same pair the other way round may differ by rounding
        return float(adjusted[place]) if place < len(adjusted) else 1.0

    @cached_property
    def _holm(self) -> tuple[Array, Array]:
        pairs = [self._pair_at(*places) for places in self._places_of_pairs(self._by_leads)]
        p_values = np.sort([pair.p for pair in pairs if pair.p is not None])
        return p_values, holm(p_values, self.adjusted_among)


def is_clear(pair: Finding) -> bool:
    """Whether a lead is beyond the luck that its design can see. One sample shows the luck of seeds, and no verdict."""
    if pair.design.no_verdict:
        return pair.p_adjusted is not None and pair.p_adjusted < LEVEL
    return pair.verdict == "survived"


def leads_between(draw_means: Array) -> Array:
    """From a row for each model, with NaN on a draw that it lacks, each row's mean lead over each other one."""
    scored = ~np.isnan(draw_means)
    if (scored == scored[0]).all():
        means = significant(draw_means[:, scored[0]].mean(axis=1))
        return means[:, None] - means
    weights = scored.astype(float)
    with np.errstate(invalid="ignore"):
        on_shared = significant(np.nan_to_num(draw_means) @ weights.T / (weights @ weights.T))
    return on_shared - on_shared.T
