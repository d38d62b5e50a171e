"""The ways in which a claim can be meant to hold. docs/methods.md gives each rule, and simulations.md its errors.

A rule works on arrays, so one call follows a study draw by draw, or simulates thousands of them.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy import special

from thornbench.core.counted import Text, how_many, say
from thornbench.core.records import Array
from thornbench.verdicts.estimates import Interval, Numbers, Pooled, share_shown, total
from thornbench.verdicts.statistics import SCALES, Scale

Verdict = Literal["survived", "died", "undecided"]
VERDICTS: dict[int, Verdict] = {1: "survived", -1: "died", 0: "undecided"}
FEWEST_DRAWS = 5
USUAL_SHARE = 0.95
RISK = 0.05  # that any claim of a study is ever settled the wrong way


@dataclass(frozen=True)
class Counts:
    held: Numbers
    draws: Numbers


@dataclass(frozen=True)
class Totals:
    """What a rule needs to know of the draws so far. Only `every` counts the draw on which a claim was found."""

    every: Counts
    unselected: Counts
    pooled: Pooled

    @classmethod
    def of_tally(cls, held: Numbers, draws: Numbers) -> "Totals":
        """Of fresh draws, for a rule that only counts."""
        return cls(Counts(held, draws), Counts(held, draws), Pooled(math.nan, math.nan, 0))


@dataclass(frozen=True)
class Rule:
    """How values that should lie between `low` and `high` become a verdict. `risk` is the claim's share of RISK."""

    low: float = -math.inf
    high: float = math.inf
    scale: Scale = SCALES["plain"]
    required_share: float = USUAL_SHARE
    margin: float | None = None
    risk: float = RISK

    name: ClassVar[str]
    rests_on: ClassVar[Literal["tally", "interval", "record"]]  # what to quote as the evidence

    def verdict(self, totals: Totals) -> Array:
        """1 for survived, -1 for died and 0 for undecided."""
        raise NotImplementedError

    def shown(self, totals: Totals) -> Array:
        """The same, by evidence that allows for looking at every count of draws."""
        raise NotImplementedError

    def phrase(self, unit: str) -> str:
        raise NotImplementedError

    def meaning(self, unit: str) -> str:
        """For a list of terms."""
        raise NotImplementedError

    def method(self, unit: str) -> Text:
        """For a paper."""
        raise NotImplementedError

    def settled(self, totals: Totals) -> Array:
        verdict = self.verdict(totals)
        if not self.risk:
            return np.zeros_like(verdict, bool)
        return (verdict != 0) & (verdict == self.shown(totals))

    def holds(self, values: Array) -> Array:
        return _inside((values, values), self.low, self.high)

    def totals(
        self, values: Array, overlap: float = 0.0, selected: Array | bool = False, running: bool = True
    ) -> Totals:
        """After each value along the last axis, or after all. `selected` marks a draw on which the claim was found."""
        held, defined, unselected = self.holds(values), ~np.isnan(values), np.logical_not(selected)
        return Totals(
            Counts(total(held, running), total(defined, running)),
            Counts(total(held & unselected, running), total(defined & unselected, running)),
            Pooled.of(np.where(unselected, self.scale.pooled(values), np.nan), overlap, running),
        )

    def _side_of(self, pooled_interval: Interval, margin: float | None = None) -> Array:
        """1 where an interval is wholly where the claim says; -1 where it is wholly outside, or short of the margin."""
        with np.errstate(over="ignore"):
            low, high = map(self.scale.back, pooled_interval)
        least, most = self.low, self.high
        if margin is not None:
            least, most = self.scale.moved(least, margin, 1), self.scale.moved(most, margin, -1)
        return _side(_inside((low, high), self.low, self.high), (high < least) | (low > most))


class EveryDraw(Rule):
    name = "every_draw"
    rests_on = "tally"

    def verdict(self, totals: Totals) -> Array:
        held, draws = totals.every.held, totals.every.draws
        survives = held / np.maximum(draws, 1) >= self.required_share
        # Clopper and Pearson's upper bound is below the share exactly when this binomial tail is below 5%.
        dies = special.bdtr(held, draws, self.required_share) < 0.05
        return np.where(draws >= FEWEST_DRAWS, _side(survives, dies), 0)

    def shown(self, totals: Totals) -> Array:
        counts = totals.unselected
        side = _side(*share_shown(counts.held, counts.draws, self.required_share, self.risk))
        if totals.pooled.overlap:  # a tally of resplits is about one table, so fresh samples must be shown to agree
            below = self.required_share if self.low == -math.inf else 1 - self.required_share
            side = np.where(side == self._side_of(totals.pooled.fresh_quantile(below, self.risk)), side, 0)
        return np.where(counts.draws >= FEWEST_DRAWS, side, 0)

    def phrase(self, unit: str) -> str:
        return f"on every {unit}"

    def meaning(self, unit: str) -> str:
        return (
            f"A claim holds on a {unit} or it does not. It survives if it holds on its required share of them, and "
            "dies if it fails too often for chance to excuse. In between, or with fewer than five, it is undecided."
        )

    def method(self, unit: str) -> Text:
        return say(
            "Given at least {}, a claim about every one was said to survive if it held on its required share "
            "of them, to die if the one-sided 95% Clopper-Pearson upper bound on that share fell below the "
            "requirement, and otherwise to be undecided.",
            how_many(FEWEST_DRAWS, unit),
        )


class OnAverage(Rule):
    name = "on_average"
    rests_on = "interval"

    def verdict(self, totals: Totals) -> Array:
        selected = totals.every.draws - totals.unselected.draws
        enough = totals.pooled.draws + selected >= FEWEST_DRAWS
        return np.where(enough, self._side_of(totals.pooled.typical(), self.margin), 0)

    def shown(self, totals: Totals) -> Array:
        pooled = totals.pooled
        # Equal values say nothing of their spread, so they must also outlast a run of luck with a fair coin.
        outlasts_luck, _ = share_shown(pooled.draws, pooled.draws, 0.5, self.risk)
        enough = ((pooled.sd > 0) | outlasts_luck) & (pooled.draws >= FEWEST_DRAWS)
        return np.where(enough, self._side_of(pooled.anytime(self.risk), self.margin), 0)

    def phrase(self, unit: str) -> str:
        return "on average"

    def meaning(self, unit: str) -> str:
        return (
            "Such a claim survives if the interval of its typical value lies wholly on its side of the threshold, "
            f"and dies if it lies wholly on the other. In between, or with fewer than five {unit}s, it is undecided."
        )

    def method(self, unit: str) -> Text:
        return say(
            "Given at least {}, a claim on average was said to survive if the 95% interval of its typical value "
            "lay wholly on its side of the threshold, to die if it lay wholly on the other or ruled out the claim's "
            "margin, and otherwise to be undecided.",
            how_many(FEWEST_DRAWS, unit),
        )


RULES: dict[str, type[Rule]] = {rule.name: rule for rule in (EveryDraw, OnAverage)}


def _inside(interval: Interval, low: float, high: float) -> Array:
    """Strictly. A side with no bound takes in even an infinite value."""
    if low == -math.inf:
        return interval[1] < high
    if high == math.inf:
        return interval[0] > low
    return (interval[0] > low) & (interval[1] < high)


def _side(survives: Numbers, dies: Numbers) -> Array:
    return np.where(survives, 1, np.where(dies, -1, 0))
