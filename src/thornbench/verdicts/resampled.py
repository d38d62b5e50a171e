"""Levels and findings of trained models, whose units' part is the variance between resamples of the test rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
from scipy import special

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.display.counted import Counted, style_for
from thornbench.metrics.metric import ANY, UNIT, Metric, accuracy
from thornbench.verdicts.claims import ALL, Claim
from thornbench.verdicts.estimates import Interval, Luck, Pooled, seeds_part, summed, within
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.rules import Counts, Totals
from thornbench.verdicts.statistics import advantage, gap, score


class _Bootstrapped(Pooled):
    interval_name = "bootstrap interval"


class _Leaning(_Bootstrapped):
    """Reaches further on the side of the resamples' longer tail, by Johnson's correction for skewness."""

    def typical(self, level: float = 0.95) -> Interval:
        low, high = super().typical(level)
        outward = self.skewness * (2 * special.ndtri((1 + level) / 2) ** 2 + 1) / 6 * self.error
        return low + np.minimum(outward, 0), high + np.maximum(outward, 0)


@dataclass(frozen=True)
class _OnLogitScale(_Bootstrapped):
    stretch: float = 1.0  # the resamples' SD on that scale, over their plain one

    def typical(self, level: float = 0.95) -> Interval:
        half = special.stdtrit(self.freedom, (1 + level) / 2) * self.error * self.stretch
        return special.expit(special.logit(self.mean) - half), special.expit(special.logit(self.mean) + half)


@dataclass(frozen=True)
class RowCounts:
    """The size of a test set or a subgroup. Its units are its groups, or else its rows."""

    rows: int
    units: int
    evenness: float  # unequal groups are worth this share of their count
    understatement: float  # the share of a mean's variance that resampling so few, or such unequal, units shows
    classes: int  # 0 unless the outcomes are classes
    events: int  # the rows of its rarest class; with no classes, all of them
    rarest: int  # likewise, in units

    def trials(self, metric: Metric) -> int:
        """The count that limits what is known of this metric. For most, of two classes, it is that of the events."""
        return self.rarest if self.classes == 2 and metric.known_as != accuracy.name else self.units


@dataclass(frozen=True, eq=False)
class Resampled:
    """One series: each seed's score on all the rows, and as resamples x seeds. It holds nothing about any one row."""

    scores: Array
    resamples: Array
    counts: RowCounts

    @property
    def undefined(self) -> int:
        """The count of resamples that have no score, though all the rows have one."""
        return int(np.isnan(self._moves).sum()) if len(self._defined) else 0

    def less(self, other: "Resampled") -> "Resampled":
        """Seed by seed, for one model on two test sets. It has the counts of the smaller."""
        counts = min(self.counts, other.counts, key=lambda each: each.units)
        return Resampled(self.scores - other.scores, self.resamples - other.resamples, counts)

    def level(self, of_one_draw: Level) -> Level:
        """Give a level its interval and its count of rows, in place of those of the long table's one draw."""
        metric, value, low, high = of_one_draw.metric, of_one_draw.value, None, None
        pooled = self.pooled(value, metric)
        if pooled.draws > 1 and np.ptp(pooled.typical()):
            low, high = within(metric.bounds, lambda: self.scores, pooled.typical())
        rows, style = self.counts.rows if len(self._defined) else 0, _style(pooled)
        return replace(
            of_one_draw,
            estimate=Counted(value, rows, of_one_draw.estimate.unit, style, low, high).rounded(),
            seed_range=replace(of_one_draw.seed_range, draws=rows, style=style),
            interval_name=pooled.interval_name,
            deviations=self._deviations(self._moves),
            seed_variance=float(summed(self._seeds).variance),
        )

    def pooled(self, value: float, metric: Metric) -> Pooled:
        """The uncertainty of its mean over seeds, which is `value`."""
        pooled = self._pooled(value, metric, self._moves, self._seeds)
        if value in (0, 1) and not pooled.error and _may_be_a_share(metric):
            return replace(pooled, share_of=self.counts.trials(metric))
        parts = {each.name: getattr(pooled, each.name) for each in fields(pooled)}
        if 0 < value < 1 and metric.bounds == UNIT:
            return _OnLogitScale(**parts, stretch=self._stretch(value) if pooled.sd > 0 else 1 / (value * (1 - value)))
        if not pooled.sd > 0:
            return pooled
        return _Leaning(**parts | {"skewness": Pooled.of(self._moves).skewness})

    def pooled_difference(self, value: float, metric: Metric, rival: "Resampled | None" = None) -> Pooled:
        """The uncertainty of its difference from a `rival` on the same rows, or of a difference that `less` made."""
        if rival:
            pooled = self._pooled(value, metric, self._moves - rival._moves, self._seeds + rival._seeds)
        else:
            pooled = self._pooled(value, metric, self._moves, self._seeds)
        if pooled.error or metric.bounds != UNIT:
            return pooled
        # Two shares that never differed here may on other rows. As in Bonett and Price, let each have won once.
        return replace(pooled, sd=math.sqrt(2 * pooled.draws) / (self.counts.trials(metric) + 2))

    def _pooled(self, value: float, metric: Metric, moves: Array, seeds: tuple[Luck, ...]) -> Pooled:
        counts = self.counts
        if math.isnan(value) or counts.units < 2 or np.isfinite(moves).sum() < 2:
            return _Bootstrapped(value, math.nan, 1 - math.isnan(value), size=counts.rows)
        error = math.hypot(*self._deviations(moves))
        if error < 1e-12 * np.abs(self._defined).max():  # rounding error alone
            error = 0.0
        return _Bootstrapped(
            value,
            error * math.sqrt(counts.units),
            counts.units,
            size=counts.rows / counts.units,
            most_freedom=max(1, counts.trials(metric) - 1),
            seeds=seeds,
            evenness=counts.evenness,
        )

    def _stretch(self, value: float) -> float:
        """A perfect resample has no logit, so none is taken to go over three quarters of the way to 0 or 1."""
        logits = special.logit(self._moves.clip(value / 4, 1 - (1 - value) / 4))
        return float(np.nanstd(logits) / np.nanstd(self._moves))

    def _deviations(self, moves: Array) -> Array:
        """One for each resample, scaled so that their squares sum to the units' part."""
        used = np.isfinite(moves)
        if used.sum() < 2 or self.counts.units < 2:
            return np.zeros(len(moves))
        return np.where(used, moves - moves[used].mean(), 0) / math.sqrt(self.counts.understatement * (used.sum() - 1))

    @cached_property
    def _defined(self) -> Array:
        return self.scores[np.isfinite(self.scores)]

    @cached_property
    def _of_defined_seeds(self) -> Array:
        return self.resamples[:, np.isfinite(self.scores)]

    @cached_property
    def _moves(self) -> Array:
        """The mean over seeds, on each resample."""
        with np.errstate(invalid="ignore"):
            return self._of_defined_seeds.sum(axis=1) / len(self._defined)

    @cached_property
    def _seeds(self) -> tuple[Luck, ...]:
        """The seeds' part. The rows' noise sets seeds apart by as much as resampling moves them against each other."""
        apart = (self._of_defined_seeds - self._moves[:, None])[np.isfinite(self._moves)]
        resamples, seeds = apart.shape
        if seeds < 2 or resamples < 2:
            return ()
        explained = apart.var(axis=0, ddof=1).sum() / (seeds - 1)
        return (seeds_part(float(self._defined.var(ddof=1)), float(explained), seeds),)


@dataclass(frozen=True, eq=False, repr=False)
class RowsEvidence(Evidence):
    """A claim on average about trained models, with their scores on resamples. `draws` counts rows."""

    resampled: Mapping[Series, Resampled] = field(default_factory=dict)

    @cached_property
    def totals(self) -> Totals:
        value, own, other = float(self.values[0]), self.resampled[self.second], self.resampled[self.first]
        if self.claim.statistic == score:
            pooled = own.pooled(value, self.metric)
        elif self.claim.statistic == gap:
            pooled = own.less(other).pooled_difference(value, self.metric)
        else:
            pooled = own.pooled_difference(value, self.metric, other)
        counts = Counts(0, pooled.count)
        return Totals(counts, counts, pooled)

    @property
    def draws_run(self) -> int:
        return self.draws or self.resampled[self.second].counts.rows

    @property
    def undefined_draws(self) -> list[int]:
        return []

    @property
    def missing_draws(self) -> list[int]:
        return []

    @cached_property
    def style(self) -> str:
        return _style(self.totals.pooled)

    @property
    def all_alike(self) -> bool:
        return False


class RowsFinding(Finding):
    """What was found about trained models, from `RowsEvidence`."""

    @property
    def tally(self) -> NoReturn:
        raise InputError(f"'{self.name}' is about predictions, so it has no tally. Its result is `typical`.")

    @property
    def estimate(self) -> Counted:
        return self.typical or self.evidence.counted(float(self.values[0]), self.draws)

    @property
    def held_back(self) -> str:
        return ""


def require_on_average(claims: Mapping[str, Claim]) -> None:
    """Refuse any claim that needs several draws, or a statistic of seeds."""
    for name, claim in claims.items():
        if claim.statistic not in (advantage, score, gap):
            problem = (
                f"'{claim.statistic.name}' cannot be judged on one test set. Claim `beats`, `matches` or a `score`"
            )
        elif not claim.on_average:
            problem = "predictions give one value for all the rows, and no tally. Write `holds: on_average`"
        elif claim.test == ALL:
            problem = "`test: all` counts test sets, and predictions are judged by rows. Write `test: each`"
        elif claim.found_on is not None:
            problem = "predictions have no draws. Remove `found_on`"
        else:
            continue
        raise InputError(f"claims.{name}: {problem}.")


def _may_be_a_share(metric: Metric) -> bool:
    return metric.bounds == ANY or 0 < metric.bounds[1] < math.inf


def _style(pooled: Pooled) -> str:
    return style_for(float(np.nan_to_num(abs(pooled.mean))), float(np.nan_to_num(pooled.error)))
