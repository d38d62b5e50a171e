"""The order in which their scores put the models on one test set."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from thornbench.core.records import Array
from thornbench.metrics.metric import Metric
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.rules import FEWEST_DRAWS
from thornbench.verdicts.statistics import DIGITS
from thornbench.verdicts.tallies import holm


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The models that have a score on one test set, best first. `judge` tests that one model beats another."""

    test: str
    metric: Metric
    levels: Sequence[Level]
    judge: Callable[[str, str], Finding]
    best_alone: bool = False  # whether there are too many pairs to judge any but the best model's
    _judged: dict[tuple[str, str], Finding] = field(default_factory=dict)

    @classmethod
    def of(cls, levels: Sequence[Level], judge: Callable[[str, str], Finding], best_alone: bool = False) -> "Ranking":
        """From the levels of one test set, in one metric that has a direction."""
        test, metric = levels[0].test, levels[0].metric
        sign = -1 if metric.higher_is_better else 1
        return cls(test, metric, sorted(levels, key=lambda level: sign * level.value), judge, best_alone)

    def __repr__(self) -> str:
        return f"By mean {self.metric.label} on {self.test}: {', '.join(self.models)}"

    @property
    def models(self) -> list[str]:
        return [level.model for level in self.levels]

    def pair(self, model: str, against: str) -> Finding:
        if (model, against) not in self._judged:
            self._judged[model, against] = replace(self.judge(model, against), adjust=self._adjusted)
        return self._judged[model, against]

    @cached_property
    def pairs(self) -> list[Finding]:
        """Each claims that the higher ranked of two is better on average. The best model's come first."""
        wanted = len(self.levels) - 1 if self.best_alone else None
        return [self.pair(*names) for names in islice(combinations(self.models, 2), wanted)]

    @property
    def adjusted_among(self) -> int:
        """The count of pairs that Holm's adjustment allows for."""
        return math.comb(len(self.levels), 2)

    @cached_property
    def ranges(self) -> dict[str, tuple[int, int]]:
        """For each model, the best and the worst rank that the evidence allows."""
        wins = []
        for pair in self.pairs:
            if pair.pooled and pair.pooled.draws >= FEWEST_DRAWS and self._adjusted(pair.pooled.p) < 0.05:
                model, against = pair.second.model, pair.first.model
                wins.append((model, against) if pair.pooled.mean > 0 else (against, model))
        return rank_ranges(self.models, wins)

    @cached_property
    def places(self) -> dict[str, int]:
        """Models with equal means share a place."""
        first_with: dict[str, int] = {}
        return {
            level.model: first_with.setdefault(f"{level.value:.{DIGITS}g}", place)
            for place, level in enumerate(self.levels, 1)
        }

    def _adjusted(self, p: float) -> float:
        p_values, adjusted = self._holm
        place = p_values.searchsorted(p * (1 - 1e-9))  # the same pair the other way round may differ by rounding
        return float(adjusted[place]) if place < len(adjusted) else 1.0

    @cached_property
    def _holm(self) -> tuple[Array, Array]:
        p_values = np.sort([pair.p for pair in self.pairs if pair.p is not None])
        return p_values, holm(p_values, self.adjusted_among)


def rank_ranges(models: Sequence[str], wins: Iterable[tuple[str, str]]) -> dict[str, tuple[int, int]]:
    """From the winner and the loser of each pair that is shown to differ."""
    shown = list(wins)
    won, lost = Counter(winner for winner, _ in shown), Counter(loser for _, loser in shown)
    return {model: (1 + lost[model], len(models) - won[model]) for model in models}
