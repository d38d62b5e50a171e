"""Estimates across draws, on the pooling scale. docs/methods.md gives each formula and its source."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from thornbench.core.records import Array

Reading = Literal["effect", "no effect", "cannot see"]


@dataclass(frozen=True)
class Pooled:
    """The mean and SD of a statistic over draws. `overlap` is zero for independent draws."""

    mean: float
    sd: float
    draws: int
    overlap: float = 0.0

    @classmethod
    def of(cls, values: Array, overlap: float = 0.0) -> "Pooled":
        apart = values - values[0]  # so that equal values have exactly their own mean, and no spread
        return cls(float(values[0] + apart.mean()), float(apart.std(ddof=1)), len(values), overlap)

    def typical(self, level: float = 0.95) -> tuple[float, float]:
        return self._interval(1 / self.draws + self.overlap, level)

    def next_draw(self) -> tuple[float, float]:
        """For a fresh sample, which varies by as much as resplits and their table together."""
        return self._interval(1 + 1 / self.draws + 2 * self.overlap, 0.95)

    def reading(self, margin: float, centre: float = 0.0) -> Reading:
        """Equivalence by two one-sided tests at 5%; failing that, whether the 95% interval excludes `centre`."""
        if max(abs(end - centre) for end in self.typical(0.90)) < margin:
            return "no effect"
        return "effect" if self.differs_from(centre) else "cannot see"

    def differs_from(self, centre: float) -> bool:
        low, high = self.typical()
        return low > centre or high < centre

    def _interval(self, variance_factor: float, level: float) -> tuple[float, float]:
        half = float(special.stdtrit(self.draws - 1, (1 + level) / 2)) * self.sd * math.sqrt(variance_factor)
        return self.mean - half, self.mean + half


@dataclass(frozen=True)
class Heterogeneity:
    q: float
    p: float
    tau: float
    draws: int


def heterogeneity(fisher_z: Array, seeds: Array) -> Heterogeneity:
    """Cochran's Q and the DerSimonian-Laird tau, for correlations over more than three seeds each."""
    weights = seeds - 3.0
    q = float(weights @ (fisher_z - np.average(fisher_z, weights=weights)) ** 2)
    freedom = len(fisher_z) - 1
    tau_squared = max(0.0, float((q - freedom) / (weights.sum() - (weights @ weights) / weights.sum())))
    return Heterogeneity(q, float(special.chdtrc(freedom, q)), math.sqrt(tau_squared), len(fisher_z))


def share_bounds(held: int, draws: int) -> tuple[float, float]:
    """The two one-sided 95% Clopper-Pearson bounds on the share of draws on which a claim holds."""
    low = special.betaincinv(held, draws - held + 1, 0.05) if held else 0.0
    high = special.betaincinv(held + 1, draws - held, 0.95) if held < draws else 1.0
    return float(low), float(high)
