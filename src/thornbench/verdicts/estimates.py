"""Estimates across draws, on the pooling scale. docs/methods.md gives each formula and its source.

They work on numbers and on arrays alike, so the interval that is printed is the one that gives the verdict.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import special

from thornbench.core.counted import style_for
from thornbench.core.records import Array

Reading = Literal["effect", "no effect", "cannot see"]
Numbers = Any  # one number, or an array with one for each count of draws
Interval = tuple[Numbers, Numbers]


def total(values: Array, running: bool) -> Numbers:
    """Along the last axis: the sum so far after each draw, or the sum of all."""
    return values.cumsum(-1) if running else values.sum(-1)


@dataclass(frozen=True)
class Pooled:
    """The mean and SD of a statistic over draws. `overlap` is zero for independent draws."""

    mean: Numbers
    sd: Numbers
    draws: Numbers
    overlap: float = 0.0

    @classmethod
    def of(cls, values: Array, overlap: float = 0.0, running: bool = False) -> Self:
        """Of the finite values along the last axis; if `running`, after each one."""
        used = np.isfinite(values)
        count = total(used, running)
        # Measured from the first value, so that equal values have exactly their own mean, and no spread.
        origin = np.take_along_axis(values, used.argmax(-1, keepdims=True), -1)
        with np.errstate(divide="ignore", invalid="ignore"):
            apart = np.where(used, values - origin, 0)
            mean = total(apart, running) / count
            squares = np.maximum(total(apart * apart, running) - count * mean**2, 0)
            return cls(mean + (origin if running else origin[..., 0]), np.sqrt(squares / (count - 1)), count, overlap)

    def typical(self, level: float = 0.95) -> Interval:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.around(self._t(level) * np.sqrt(1 / self.draws + self.overlap))

    def next_draw(self) -> Interval:
        """For a fresh sample, which varies by as much as resplits and their table together."""
        return self.around(self._t(0.95) * np.sqrt(1 + 1 / self.draws + 2 * self.overlap))

    def anytime(self, risk: float) -> Interval:
        """An interval for the typical value that holds at every count of draws at once."""
        return self.around(anytime_width(self.draws, risk) + self._table_error(risk))

    def fresh_quantile(self, below: float, risk: float) -> Interval:
        """An anytime interval for the value under which fresh samples fall on this share of occasions.

        They vary at least as much as resplits, and at most by the overlap more. Each end takes the cautious case.
        """
        z = float(special.ndtri(np.clip(below, 1e-6, 1 - 1e-6)))
        lowest, highest = sorted([z, z * math.sqrt(1 + self.overlap)])

        def error(shift: float) -> Numbers:
            return anytime_width(self.draws, risk) * math.sqrt(1 + shift**2 / 2) + self._table_error(risk)

        with np.errstate(invalid="ignore"):
            return self.mean + (lowest - error(lowest)) * self.sd, self.mean + (highest + error(highest)) * self.sd

    def reading(self, margin: float, centre: float = 0.0) -> Reading:
        """Equivalence by two one-sided tests at 5%; failing that, whether the 95% interval excludes `centre`."""
        if max(abs(end - centre) for end in self.typical(0.90)) < margin:
            return "no effect"
        return "effect" if self.differs_from(centre) else "cannot see"

    def differs_from(self, centre: float) -> bool:
        low, high = self.typical()
        return bool(low > centre or high < centre)

    def around(self, sds: Numbers) -> Interval:
        with np.errstate(invalid="ignore"):
            return self.mean - sds * self.sd, self.mean + sds * self.sd

    def after(self, more: Array, drift: Numbers = 0.0) -> Self:
        """After so many more draws with the same SD, which have moved the mean by `drift`."""
        return replace(self, mean=self.mean + drift, draws=self.draws + more)

    def _t(self, level: float) -> Numbers:
        return special.stdtrit(self.draws - 1, (1 + level) / 2)

    def _table_error(self, risk: float) -> Numbers:
        """In SDs between resplits. It is made once, with the table, so looking again does not add to it."""
        return self._t(1 - risk) * math.sqrt(self.overlap) if self.overlap else 0.0


def anytime_width(draws: Numbers, risk: float) -> Numbers:
    """The half-width of the anytime t interval, in SDs between draws."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = (risk**2 / (draws + 1)) ** np.divide(1, draws)
        room = t * (draws + 1) - 1
        return np.where(room > 0, np.sqrt(np.divide(draws - 1, draws) * (draws + 1) * (1 - t) / room), np.inf)


def share_bounds(held: int, draws: int) -> tuple[float, float]:
    """The two one-sided 95% Clopper-Pearson bounds on the share of draws on which a claim holds."""
    low = special.betaincinv(held, draws - held + 1, 0.05) if held else 0.0
    high = special.betaincinv(held + 1, draws - held, 0.95) if held < draws else 1.0
    return float(low), float(high)


def share_evidence(held: Numbers, draws: Numbers, share: float) -> tuple[Numbers, Numbers]:
    """The logs of two e-values: that the true share is above `share`, and that it is below.

    Each is the likelihood ratio against `share`, averaged over a uniform prior on its side.
    """
    failed = draws - held
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = special.betaln(held + 1, failed + 1) - special.xlogy(held, share) - special.xlogy(failed, 1 - share)
        above = whole + np.log(special.betainc(failed + 1, held + 1, 1 - share)) - np.log(1 - share)
        below = whole + np.log(special.betainc(held + 1, failed + 1, share)) - np.log(share)
    return np.where(share < 1, above, -np.inf), below


def share_shown(held: Numbers, draws: Numbers, share: float, risk: float) -> tuple[Numbers, Numbers]:
    """Where a tally shows the true share to be above `share`, and where below. Each has half of the risk."""
    above, below = share_evidence(held, draws, share)
    return above >= math.log(2 / risk), below >= math.log(2 / risk)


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


def within(bounds: tuple[float, float], values: Array, interval: Iterable[float]) -> tuple[float, float]:
    """An interval cut to what is possible, unless the values themselves show those bounds to be wrong."""
    low, high = interval
    fits = bounds[0] <= values.min() and values.max() <= bounds[1]
    if fits:
        return float(max(low, bounds[0])), float(min(high, bounds[1]))
    return float(low), float(high)


def style_of(values: Array) -> str:
    finite = values[np.isfinite(values)]
    return style_for(float(np.abs(finite).max()), float(finite.std())) if len(finite) else style_for(0, 0)
