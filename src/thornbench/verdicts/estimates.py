"""Estimates across draws, on the pooling scale. docs/methods.md gives each formula and its source.

They work on numbers and on arrays alike, so the interval that is printed is the one that gives the verdict.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy import special

from thornbench.core.records import Array
from thornbench.display.counted import style_for
from thornbench.verdicts.tallies import Numbers, Sides, share_shown

Reading = Literal["effect", "no effect", "cannot see"]
Interval = tuple[Numbers, Numbers]

# A sample that has missed the tail also understates its skewness, so the usual correction is tripled.
LEAN = 3
FEW_ERRORS = 5  # in a table. With fewer, the spread between its splits says too little about a share's error


class Luck(NamedTuple):
    """One part of the variance of an estimate, and the degrees of freedom with which that part is known."""

    variance: Numbers
    freedom: Numbers
    measured: Numbers = 0.0  # the variance from which it was found by subtraction, and whose uncertainty it keeps


def summed(lucks: Iterable[Luck]) -> Luck:
    """The sum of independent lucks, on Satterthwaite's degrees of freedom."""
    parts = [luck for luck in lucks if np.any(luck.variance > 0) or np.any(luck.measured)]
    variance = sum(part.variance for part in parts)
    if not parts or not np.any(variance):
        return Luck(0.0, math.inf)
    doubt = sum((np.maximum(part.variance, part.measured) / variance) ** 2 / part.freedom for part in parts)
    with np.errstate(divide="ignore"):
        return Luck(variance, np.maximum(np.divide(1, doubt), reduce(np.minimum, (part.freedom for part in parts))))


def seeds_part(variance: float, explained: float, seeds: int) -> Luck:
    """The luck of one model's seeds, from the variance of their means and how much of it the units' noise explains."""
    return Luck(max(0.0, variance - explained) / seeds, seeds - 1, variance / seeds)


def total(values: Array, running: bool) -> Numbers:
    """Along the last axis: the sum so far after each draw, or the sum of all."""
    if running:
        return values.cumsum(-1)
    return np.int64(np.count_nonzero(values)) if values.dtype == bool and values.ndim == 1 else values.sum(-1)


@dataclass(frozen=True)
class Pooled:
    """The mean, SD and skewness of a statistic over draws. Its squared error is the units' part plus those of `seeds`.

    The units' part is sd² (1 / draws + overlap), and `overlap` is zero for independent draws. Where questions come in
    clusters, each cluster is one of `draws`, and stands for `size` questions on average.
    """

    mean: Numbers
    sd: Numbers
    draws: Numbers
    overlap: float = 0.0
    skewness: Numbers = 0.0
    size: float = 1.0
    most_freedom: float = math.inf  # splits that share many rows have fewer degrees of freedom than their count
    seeds: tuple[Luck, ...] = ()  # one for each model whose seeds meet every unit, so that more units do not shrink it
    evenness: float = 1.0  # unequal clusters are worth this share of their count
    share_of: int | None = None  # the rows of the one table, if this is a score between 0 and 1 on its splits

    interval_name: ClassVar[str] = "t interval"
    allows_for_the_unseen: ClassVar[bool] = False  # whether its interval holds even if a rare value has not come up

    @classmethod
    def of(cls, values: Array, overlap: float = 0.0, running: bool = False, clusters: Array | None = None) -> "Pooled":
        """Of the finite values along the last axis; if `running`, after each one. `clusters` has a code for each."""
        used = np.isfinite(values)
        if clusters is not None and used.any():
            kind = Pooled if np.ptp(values[used]) else cls  # a formula for 0s and 1s knows nothing of clusters
            return kind._of_clusters(values[used], np.unique(clusters[used], return_inverse=True)[1])
        count = total(used, running)
        # Measured from the first value, so that equal values have exactly their own mean, and no spread.
        origin = np.take_along_axis(values, used.argmax(-1, keepdims=True), -1)
        with np.errstate(divide="ignore", invalid="ignore"):
            apart = values - origin
            apart[~used] = 0
            # In a unit that is a power of two near their size, so that no square overflows or vanishes.
            unit = np.ldexp(1.0, np.frexp(np.abs(apart).max(-1, keepdims=True))[1])
            apart /= unit
            squared = apart * apart
            first, second, third = (total(power, running) / count for power in (apart, squared, squared * apart))
            variance = np.maximum(second - first**2, 0)
            skewness = np.where(variance > 0, (third - 3 * first * variance - first**3) / variance**1.5, 0)
            if not running:
                origin, unit = origin[..., 0], unit[..., 0]
            return cls(origin + unit * first, unit * np.sqrt(variance * count / (count - 1)), count, overlap, skewness)

    @classmethod
    def _of_clusters(cls, values: Array, clusters: Array) -> "Pooled":
        sizes, mean = np.bincount(clusters), Pooled.of(values).mean
        count, moves = len(sizes), jackknife(values - mean, clusters)
        sd = math.hypot(*moves) * math.sqrt(count) if count > 1 else math.nan
        evenness = len(values) ** 2 / int(sizes @ sizes) / count
        return cls(mean, sd, count, skewness=Pooled.of(moves).skewness, size=len(values) / count, evenness=evenness)

    @property
    def count(self) -> int:
        """Of the values behind it."""
        return round(self.draws * self.size)

    @property
    def centre(self) -> Numbers:
        """Of the interval."""
        return self.mean

    @property
    def worth(self) -> Numbers:
        """The count of equal units that these amount to."""
        return self.draws if self.evenness == 1 else np.maximum(self.draws * self.evenness, 2)

    @cached_property
    def error(self) -> Numbers:
        """The standard error of the mean."""
        return np.sqrt(self._luck.variance) if self.seeds else self._error_of_units

    @property
    def freedom(self) -> Numbers:
        return self._luck.freedom if self.seeds else self._freedom_of_units

    def typical(self, level: float = 0.95) -> Interval:
        half = special.stdtrit(self.freedom, (1 + level) / 2) * self.error
        return self._within_reach_of_the_table(self.centre - half, self.centre + half, 1 - level)

    @property
    def z(self) -> float:
        """How many standard errors it is from zero."""
        if self.error:
            return float(abs(self.centre) / self.error)
        return math.inf if self.centre else 0.0

    @property
    def p(self) -> float:
        """Two-sided, against zero. It is below 5% exactly when the 95% interval excludes zero."""
        return float(2 * special.stdtr(self.freedom, -self.z))

    def next_draw(self) -> Interval:
        """For a fresh sample, which varies by as much as resplits and their table together."""
        half = special.stdtrit(self.freedom, 0.975) * self.sd * np.sqrt(1 + 1 / self.draws + 2 * self.overlap)
        return self.mean - half, self.mean + half

    def anytime(self, risk: float, assume_normal: bool = False) -> Interval:
        """An interval for the typical value that holds at every count at once. It leans towards the longer tail."""
        skewness = 0.0 if assume_normal else self.skewness
        width = anytime_width(self.worth, risk) + self._table_error(risk, skewness)
        seeds = summed(self.seeds)
        by_seeds = special.stdtrit(seeds.freedom, 1 - risk / 2) * math.sqrt(seeds.variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            outward = LEAN * skewness * (2 * width**2 + np.divide(1, self.worth)) / 6
            low = self.mean - (width - np.minimum(outward, 0)) * self.sd - by_seeds
            high = self.mean + (width + np.maximum(outward, 0)) * self.sd + by_seeds
        return self._within_reach_of_the_table(low, high, risk)

    def exact_sides(self, threshold: float, risk: float) -> Sides | None:
        """By evidence that holds at every count and assumes nothing, if there is any for this kind of value."""
        return None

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

    def after(self, more: Array, luck: float) -> Self:
        """After so many more values like these, whose own mean is `luck` standard errors higher."""
        added = more / self.size
        with np.errstate(invalid="ignore"):
            drift = luck * self.sd * np.sqrt(added) / (self.draws + added)
        return replace(self.at(self.draws + added), mean=self.mean + drift)

    def at(self, draws: Numbers) -> Self:
        """As it would be with so many units in all. More of them leave less of their noise in a seed's mean."""
        seeds = tuple(
            Luck(variance, freedom, variance + (measured - variance) * self.draws / draws)
            for variance, freedom, measured in self.seeds
        )
        return replace(self, draws=draws, seeds=seeds)

    @cached_property
    def _luck(self) -> Luck:
        return summed([Luck(self._error_of_units**2, self._freedom_of_units), *self.seeds])

    @property
    def _error_of_units(self) -> Numbers:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sd * np.sqrt(np.divide(1, self.draws) + self.overlap)

    @property
    def _freedom_of_units(self) -> Numbers:
        return np.minimum(self.worth - 1, self.most_freedom)

    def _within_reach_of_the_table(self, low: Numbers, high: Numbers, risk: float) -> Interval:
        """Widen a share's interval to Clopper and Pearson's on the table's rows, where few are wrong or few right."""
        if not self.share_of:
            return low, high
        rows, right = self.share_of, np.clip(self.mean, 0, 1) * self.share_of

        def bound(others: Numbers) -> Numbers:
            few = np.minimum(others, min(FEW_ERRORS, rows - 1e-9))
            return special.betaincinv(rows - few, few + 1, risk / 2)

        return np.minimum(low, bound(rows - right)), np.maximum(high, 1 - bound(right))

    def _table_error(self, risk: float, skewness: Numbers = 0.0) -> Numbers:
        """In SDs between resplits. It is made once, with the table, so looking again does not add to it."""
        if not self.overlap:
            return 0.0
        freedom = (self.draws - 1) / (1 + 2 * skewness**2)  # a long tail makes the SD itself less certain
        return special.stdtrit(np.minimum(freedom, self.most_freedom), 1 - risk / 2) * math.sqrt(self.overlap)


class _OfZerosAndOnes(Pooled):
    allows_for_the_unseen = True

    @cached_property
    def trials(self) -> Numbers:
        """How many independent draws these are worth. Draws that all agree show no luck of the table to allow for."""
        with np.errstate(divide="ignore"):
            return 1 / (np.divide(1, self.worth) + np.where(self.sd > 0, self.overlap, 0))


class Proportion(_OfZerosAndOnes):
    """Of scores that are 0 or 1. It is as if there were about two more of each."""

    interval_name = "Agresti-Coull interval"

    def typical(self, level: float = 0.95) -> Interval:
        z = special.ndtri((1 + level) / 2)
        trials = self.trials + z**2
        centre = (np.clip(self.mean, 0, 1) * self.trials + z**2 / 2) / trials
        half = z * np.sqrt(centre * (1 - centre) / trials)
        return self._within_reach_of_the_table(np.maximum(centre - half, 0), np.minimum(centre + half, 1), 1 - level)

    def exact_sides(self, threshold: float, risk: float) -> Sides | None:
        if not 0 < threshold < 1:
            return self.mean > max(threshold, 0), self.mean < min(threshold, 1)
        trials = np.minimum(self.trials, self.share_of or math.inf)
        return share_shown(np.clip(self.mean, 0, 1) * trials, trials, threshold, risk)


class PairedProportions(_OfZerosAndOnes):
    """Of differences between two scores that are each 0 or 1. It is as if each side had won once more."""

    interval_name = "Bonett-Price interval"

    @property
    def centre(self) -> Numbers:
        return self.mean * self.trials / (self.trials + 2)

    @cached_property
    def error(self) -> Numbers:
        differing = (self._differing * self.trials + 2) / (self.trials + 2)
        return np.sqrt((differing - self.centre**2) / (self.trials + 2))

    @property
    def freedom(self) -> Numbers:
        return math.inf

    def anytime(self, risk: float, assume_normal: bool = False) -> Interval:
        with np.errstate(invalid="ignore"):
            sd = self.error * np.sqrt(self.trials)  # never zero, even if the two have always agreed
        return Pooled(self.centre, sd, self.worth, self.overlap, self.skewness).anytime(risk, assume_normal)

    def exact_sides(self, threshold: float, risk: float) -> Sides | None:
        """The mean is above zero exactly when wins outnumber losses."""
        if threshold:
            return None
        differing = self._differing * self.trials
        return share_shown(np.clip((differing + self.mean * self.trials) / 2, 0, differing), differing, 0.5, risk)

    @cached_property
    def _differing(self) -> Numbers:
        """The share of draws on which the two differ."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.sd**2 * np.divide(self.draws - 1, self.draws) + self.mean**2


def jackknife(residuals: Array, clusters: Array, count: int = 0) -> Array:
    """How far the mean moves without each cluster, scaled so that the squares sum to its variance."""
    sizes = np.bincount(clusters, minlength=count)
    present, others = np.count_nonzero(sizes), np.maximum(len(residuals) - sizes, 1)
    return np.bincount(clusters, residuals, count) / others * math.sqrt(1 - 1 / max(int(present), 1))


def anytime_width(draws: Numbers, risk: float) -> Numbers:
    """The half-width of Wang and Ramdas's anytime t interval, in SDs between draws."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = (risk**2 / (draws + 1)) ** np.divide(1, draws)
        room = t * (draws + 1) - 1
        return np.where(room > 0, np.sqrt(np.divide(draws - 1, draws) * (draws + 1) * (1 - t) / room), np.inf)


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


def within(bounds: tuple[float, float], values: Callable[[], Array], interval: Iterable[float]) -> tuple[float, float]:
    """An interval cut to what is possible, unless the values themselves show those bounds to be wrong."""
    low, high = map(float, interval)
    if bounds[0] <= low and high <= bounds[1]:
        return low, high
    if np.nanmin(values()) < bounds[0] or np.nanmax(values()) > bounds[1]:
        return low, high
    return max(low, bounds[0]), min(high, bounds[1])


def style_of(values: Array) -> str:
    finite = values[np.isfinite(values)]
    size = float(np.abs(finite).max(initial=0))
    return style_for(size, size * float((finite / size).std()) if size else 0)
