"""The ways in which a claim can be meant to hold. docs/methods.md gives each rule, and simulations.md its errors.

A rule works on arrays, so one call follows a study draw by draw, or simulates thousands of them.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from scipy import special

from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.display.counted import Text, how_many, say
from thornbench.verdicts.estimates import Interval, Luck, Pooled, summed, total
from thornbench.verdicts.statistics import SCALES, Scale
from thornbench.verdicts.tallies import Numbers, Sides, share_bounds, share_shown, sign_test

Verdict = Literal["survived", "died", "undecided"]
VERDICTS: dict[int, Verdict] = {1: "survived", -1: "died", 0: "undecided"}
FEWEST_DRAWS = 5
USUAL_SHARE = 0.95
RISK = 0.05  # that any claim of a study is ever settled the wrong way
RARE = 0.1  # an average may turn on a failure, or a success, as rare as this, and no rarer
ASSURANCE = 0.8  # the chance that a forecast count of draws reaches its goal


@dataclass(frozen=True)
class Counts:
    """`tied` draws are exactly on the threshold. Clusters and seeds make the counts worth fewer."""

    held: Numbers
    draws: Numbers
    tied: Numbers = 0
    inflation: float = 1.0  # of their variance, by clusters
    by_seeds: float = 0.0  # what each draw adds to that, if the same seeds meet them all

    @property
    def independent(self) -> "Counts":
        if self.inflation == 1 and not self.by_seeds:
            return self
        fewer = self.inflation + self.by_seeds * self.draws
        held, draws, tied = (np.rint(count / fewer).astype(int) for count in (self.held, self.draws, self.tied))
        return Counts(held, draws, np.minimum(tied, draws - held))

    @property
    def lost(self) -> Numbers:
        return self.draws - self.held - self.tied

    @property
    def bounds(self) -> tuple[float, float]:
        """The two one-sided 95% bounds on the share on which the claim holds."""
        return share_bounds(int(self.independent.held), int(self.independent.draws))

    def with_seeds(self, parts: Iterable[Luck]) -> Self:
        """Allow for these parts of the variance of the mean sign, and for how roughly they are known."""
        variance, freedom, _ = summed(parts)
        if not variance or self.tied == self.draws:
            return self
        rough = (special.stdtrit(freedom, 0.975) / special.ndtri(0.975)) ** 2
        return replace(self, by_seeds=float(rough * variance * self.draws / (self.draws - self.tied)))

    def plus(self, more: "Counts") -> Self:
        return replace(self, held=self.held + more.held, draws=self.draws + more.draws, tied=self.tied + more.tied)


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
    assume_normal: bool = False

    name: ClassVar[str]
    rests_on: ClassVar[str]  # what a sentence calls the grounds of its verdict
    requires_a_share: ClassVar[bool] = False  # of draws on which the claim holds
    counts_wins: ClassVar[bool] = False  # against losses, leaving out ties

    def verdict(self, totals: Totals) -> Array:
        """1 for survived, -1 for died and 0 for undecided."""
        raise NotImplementedError

    def anytime_verdict(self, totals: Totals) -> Array:
        """The verdict by evidence that allows for looking at every count of draws."""
        raise NotImplementedError

    def turns_on_failures(self, totals: Totals, share: float, possible: Interval) -> bool:
        """Whether the verdict would change if this share of draws took the worst `possible` value for it."""
        return False

    def phrase(self, unit: str) -> str:
        raise NotImplementedError

    def meaning(self, unit: str) -> str:
        """Explain the rule, for a list of terms."""
        raise NotImplementedError

    def method(self, unit: str) -> Text:
        """State the rule, for a paper."""
        raise NotImplementedError

    def settled(self, totals: Totals) -> Array:
        verdict = self.verdict(totals)
        if not self.risk:
            return np.zeros_like(verdict, bool)
        return (verdict != 0) & (verdict == self.anytime_verdict(totals))

    def lead(self, values: Array) -> Array:
        """How far each value is inside the claim's range. It is negative outside."""
        if self.high == math.inf:
            return values - self.low
        if self.low == -math.inf:
            return self.high - values
        return np.minimum(values - self.low, self.high - values)

    def holds(self, values: Array) -> Array:
        return self.lead(values) > 0

    def totals(
        self,
        values: Array,
        overlap: float = 0.0,
        selected: Array | None = None,
        running: bool = True,
        pooling: type[Pooled] = Pooled,
        clusters: Array | None = None,
    ) -> Totals:
        """After each value along the last axis, or after all. `selected` marks a draw on which the claim was found."""
        others = values if selected is None else np.where(selected, np.nan, values)
        every = self._counts(values, running, clusters)
        unselected = every if selected is None else self._counts(others, running, clusters)
        return Totals(every, unselected, pooling.of(self.scale.pooled(others), overlap, running, clusters))

    def draws_needed(self, now: Totals, most: int = limits.DRAWS) -> tuple[int | None, int | None]:
        """How many more draws would give a verdict, and how many would settle it; None if no count would.

        Later draws are taken to be like these, and as unlucky as ASSURANCE allows.
        """
        more = counts_from(int(now.every.draws) + 1, most) - now.every.draws
        decided, settled = np.zeros((2, len(more)), bool)
        for side in (1, -1):
            later = self._unlucky(now, more, side)
            reached = self.verdict(later) == side
            decided |= reached
            settled |= reached & self.settled(later)
        return first_of(more[decided]), first_of(more[settled])

    def _counts(self, values: Array, running: bool, clusters: Array | None) -> Counts:
        lead = self.lead(values)
        counts = Counts(total(lead > 0, running), total(~np.isnan(lead), running), total(lead == 0, running))
        if clusters is None or counts.draws < 2:
            return counts
        signs = np.sign(lead)
        apart, together = Pooled.of(signs), Pooled.of(signs, clusters=clusters)
        if apart.sd and together.draws > 1:
            inflation = (together.error / apart.error) ** 2
        else:
            inflation = counts.draws / together.worth
        return replace(counts, inflation=max(1.0, float(inflation)))

    def _unlucky(self, now: Totals, more: Array, side: int) -> Totals:
        """After so many more draws whose luck runs against survival (1), or against death (-1)."""
        seen = now.unselected if now.unselected.draws else now.every
        tied = more * seen.tied // seen.draws
        share = seen.held / max(seen.draws - seen.tied, 1)
        added = Counts(_binomial_quantile(1 - ASSURANCE if side > 0 else ASSURANCE, more - tied, share), more, tied)
        mean = self.scale.natural(now.pooled.mean)
        inwards = 1 if mean - self.low < self.high - mean else -1  # from the nearer end of the claim's range
        pooled = now.pooled.after(more, -side * inwards * special.ndtri(ASSURANCE))
        return Totals(now.every.plus(added), now.unselected.plus(added), pooled)

    def _sides(self, pooled_interval: Interval, threshold: float) -> Sides:
        if math.isinf(threshold):
            return threshold < 0, threshold > 0
        with np.errstate(over="ignore"):
            low, high = map(self.scale.back, pooled_interval)
        return low > threshold, high < threshold

    def _share_shown(self, held: Numbers, draws: Numbers, share: float, pooled: Pooled) -> Array:
        """Whether the claim holds on more than this share of fresh samples, or on fewer."""
        side = _side(*share_shown(held, draws, share, self.risk))
        if not pooled.overlap:
            return side
        # A tally of resplits is about one table, so fresh samples must be shown to agree with it.
        tail = (1 - share) / (math.isfinite(self.low) + math.isfinite(self.high))
        at_low = self._sides(pooled.fresh_quantile(tail, self.risk), self.low)
        at_high = self._sides(pooled.fresh_quantile(1 - tail, self.risk), self.high)
        return np.where(side == _inside(at_low, at_high), side, 0)


class EveryDraw(Rule):
    name = "every_draw"
    rests_on = "tally"
    requires_a_share = True

    def verdict(self, totals: Totals) -> Array:
        counts = totals.every.independent
        survives = totals.every.held / np.maximum(totals.every.draws, 1) >= self.required_share
        # Clopper and Pearson's upper bound is below the share exactly when this binomial tail is below 5%.
        dies = special.bdtr(counts.held, counts.draws, self.required_share) < 0.05
        return np.where(counts.draws >= FEWEST_DRAWS, _side(survives, dies), 0)

    def anytime_verdict(self, totals: Totals) -> Array:
        counts = totals.unselected.independent
        side = self._share_shown(counts.held, counts.draws, self.required_share, totals.pooled)
        return np.where(counts.draws >= FEWEST_DRAWS, side, 0)

    def draws_needed(self, now: Totals, most: int = limits.DRAWS) -> tuple[int | None, int | None]:
        decide, settle = super().draws_needed(now, most)
        if self.verdict(now):
            return decide, settle
        decide = self._draws_to_decide(int(now.every.held), int(now.every.draws))
        return decide, decide and settle and max(decide, settle)

    def _draws_to_decide(self, held: int, draws: int) -> int | None:
        """Future tallies are predicted from the present one, with Jeffreys' prior on the share.

        A claim still undecided at the floor is probably a close one, so the count must then also do at
        both edges of the shares that are too close to call.
        """
        from scipy.stats import betabinom, binom

        edges = too_close_to_call(self.required_share) if draws >= FEWEST_DRAWS else ()
        for more in (counts_from(max(draws + 1, FEWEST_DRAWS)) - draws).tolist():
            later = np.arange(more + 1)
            forecasts = [betabinom.pmf(later, more, held + 0.5, draws - held + 0.5)]
            forecasts += [binom.pmf(later, more, share) for share in edges]
            decided = self.verdict(Totals.of_tally(held + later, draws + more)) != 0
            if all(chances[decided].sum() >= ASSURANCE for chances in forecasts):
                return more
        return None

    def turns_on_failures(self, totals: Totals, share: float, possible: Interval) -> bool:
        return bool(
            self.verdict(totals) > 0 and totals.every.held * (1 - share) < self.required_share * totals.every.draws
        )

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

    @property
    def wait(self) -> int:
        """The draws before it can settle. By then anything as common as RARE has shown itself, but for its risk."""
        if self.assume_normal:
            return FEWEST_DRAWS
        return math.ceil(math.log(self.risk / 2) / math.log(1 - RARE))

    def verdict(self, totals: Totals) -> Array:
        interval, (least, most) = totals.pooled.typical(), self._past_margin
        survives = _inside(self._sides(interval, self.low), self._sides(interval, self.high)) > 0
        dies = _inside(self._sides(interval, least), self._sides(interval, most)) < 0
        selected = totals.every.draws - totals.unselected.draws
        return np.where(totals.pooled.draws + selected >= FEWEST_DRAWS, np.where(dies, -1, survives), 0)

    def anytime_verdict(self, totals: Totals) -> Array:
        """Both verdicts are settled against the margin, so that no true value can earn first one, then the other."""
        side = _inside(*(self._shown_sides(totals.pooled, end) for end in self._past_margin))
        return np.where(totals.pooled.draws >= FEWEST_DRAWS, side, 0)

    def turns_on_failures(self, totals: Totals, share: float, possible: Interval) -> bool:
        pooled, verdict = totals.pooled, self.verdict(totals)
        if not verdict or pooled.allows_for_the_unseen:
            return False
        lowest, highest = (self.scale.natural(pooled.mean + share * (end - pooled.mean)) for end in possible)
        if verdict > 0:
            return lowest < self.low or highest > self.high
        least, most = self._past_margin
        return highest > least and lowest < most

    def phrase(self, unit: str) -> str:
        return "on average"

    def meaning(self, unit: str) -> str:
        return (
            "Such a claim survives if the interval of its typical value lies wholly on its side of the threshold, "
            f"and dies if it lies wholly on the other. In between, or with fewer than five {unit}s, it is undecided."
        )

    def method(self, unit: str) -> Text:
        return say(
            "Given at least {}, a claim on average was said to die if the 95% interval of its typical value lay "
            "wholly outside what was claimed or ruled out the claim's margin, to survive if it lay wholly inside, "
            "and otherwise to be undecided.",
            how_many(FEWEST_DRAWS, unit),
        )

    @property
    def _past_margin(self) -> tuple[float, float]:
        if self.margin is None:
            return self.low, self.high
        return self.scale.moved(self.low, self.margin, 1), self.scale.moved(self.high, self.margin, -1)

    def _shown_sides(self, pooled: Pooled, threshold: float) -> Sides:
        if math.isinf(threshold):
            return threshold < 0, threshold > 0
        if exact := pooled.exact_sides(threshold, self.risk):
            return exact
        enough = pooled.worth >= self.wait
        if self.assume_normal:  # equal values say nothing of their spread, so they must outlast a fair coin's luck
            enough = enough & ((pooled.sd > 0) | share_shown(pooled.draws, pooled.draws, 0.5, self.risk)[0])
        above, below = self._sides(pooled.anytime(self.risk, self.assume_normal), threshold)
        return above & enough, below & enough


class Usually(Rule):
    name = "usually"
    rests_on = "record"
    counts_wins = True

    def verdict(self, totals: Totals) -> Array:
        counts = totals.every.independent
        return np.where(sign_test(counts.held, counts.lost) < 0.05, np.sign(counts.held - counts.lost), 0)

    def anytime_verdict(self, totals: Totals) -> Array:
        counts = totals.unselected.independent
        return self._share_shown(counts.held, counts.held + counts.lost, 0.5, totals.pooled)

    def phrase(self, unit: str) -> str:
        return "usually"

    def meaning(self, unit: str) -> str:
        return (
            f"Such a claim survives if it holds on more {unit}s than it fails on, by more than chance would give, "
            "and dies if it is the other way round. Ties are left out. It takes at least six."
        )

    def method(self, unit: str) -> Text:
        return say(
            "A claim that usually holds was judged by the exact two-sided sign test over {}s, at the 95% level, "
            "with ties left out.",
            unit,
        )


RULES: dict[str, type[Rule]] = {rule.name: rule for rule in (EveryDraw, OnAverage, Usually)}


def too_close_to_call(required_share: float) -> tuple[float, float]:
    """Shares so near the required one that no modest count settles a claim: 90% to 98% by default."""
    return max(0.0, required_share - 0.05), min(1.0, required_share + 0.03)


def counts_from(start: int, most: int = limits.DRAWS) -> Array:
    """The counts of draws that a forecast tries: each up to 200 more, then in steps of 2%."""
    counts = list(range(start, start + 201))
    while counts[-1] * 1.02 <= most:
        counts.append(math.ceil(counts[-1] * 1.02))
    return np.array(counts)


def total_with(more: int | None, usable: int, run: int) -> int | None:
    """The draws to run in all for so many `more` that are usable, at the rate seen so far."""
    if more is None or not usable:
        return None
    return run + math.ceil(more * max(1, run / usable))


def first_of(counts: Array) -> int | None:
    return int(counts[0]) if len(counts) else None


def _binomial_quantile(chance: float, trials: Array, share: float) -> Array:
    if share in (0, 1):
        return trials * int(share)
    return np.nan_to_num(np.ceil(special.bdtrik(chance, trials, share))).astype(int)


def _inside(at_low: Sides, at_high: Sides) -> Array:
    """1 where something is shown to be between two ends, and -1 where it is shown to be beyond either."""
    (above_low, below_low), (above_high, below_high) = at_low, at_high
    return _side(above_low & below_high, below_low | above_high)


def _side(survives: Numbers, dies: Numbers) -> Array:
    return np.where(survives, 1, np.where(dies, -1, 0))
