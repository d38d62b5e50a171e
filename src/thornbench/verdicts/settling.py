"""The verdict after every draw, and when it is settled. docs/methods.md gives each rule and its measured error.

Everything here works on arrays, so one call follows a study draw by draw, or simulates thousands of them.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from thornbench.core.records import Array
from thornbench.verdicts.claims import FEWEST_DRAWS, Claim, Verdict

RISK = 0.05  # that any claim of a study is ever settled the wrong way
VERDICTS: dict[int, Verdict] = {1: "survived", -1: "died", 0: "undecided"}


def share_evidence(held: Array, draws: Array, share: float) -> tuple[Array, Array]:
    """The logs of two e-values: that the true share is above `share`, and that it is below.

    Each is the likelihood ratio against `share`, averaged over a uniform prior on its side.
    """
    failed = draws - held
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = special.betaln(held + 1, failed + 1) - special.xlogy(held, share) - special.xlogy(failed, 1 - share)
        above = whole + np.log(special.betainc(failed + 1, held + 1, 1 - share)) - np.log(1 - share)
        below = whole + np.log(special.betainc(held + 1, failed + 1, share)) - np.log(share)
    return np.where(share < 1, above, -np.inf), below


def share_side(held: Array, draws: Array, share: float, risk: float) -> Array:
    """1 where a tally shows the true share to be above `share`, -1 below. Each direction has half of the risk."""
    above, below = share_evidence(held, draws, share)
    return _side(above >= math.log(2 / risk), below >= math.log(2 / risk))


def is_settled(held: int, draws: int, required_share: float, claims: int = 1) -> bool:
    """Whether a tally of fresh draws settles a claim on every draw, when it is one of so many claims."""
    counts = np.array(held), np.array(draws)
    side = share_side(*counts, required_share, RISK / claims)
    return bool(side and side == _by_tally(*counts, required_share))


def anytime_width(draws: Array, risk: float) -> Array:
    """The half-width of Lai's t interval, which holds at every count at once, in SDs between draws."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = (risk**2 / (draws + 1)) ** (1 / draws)
        room = t * (draws + 1) - 1
        return np.where(room > 0, np.sqrt((draws - 1) / draws * (draws + 1) * (1 - t) / room), np.inf)


@dataclass(frozen=True)
class Totals:
    """What the rules need to know of the draws so far. All but the first two leave out a `found_on` draw."""

    held: Array
    draws: Array
    fair_held: Array
    fair_draws: Array
    pooled: Array  # the count behind `mean` and `sd`, which are on the pooling scale
    mean: Array
    sd: Array

    @classmethod
    def running(cls, claim: Claim, values: Array, fair: Array | bool = True) -> "Totals":
        """After each value along the last axis."""
        held, defined, scaled = claim.holds(values), ~np.isnan(values), claim.statistic.scale.pooled(values)
        used = np.isfinite(scaled) & fair
        # Measured from the first value, so that equal values have exactly their own mean, and no spread.
        origin = np.take_along_axis(np.where(used, scaled, 0), used.argmax(-1, keepdims=True), -1)
        apart, count = np.where(used, scaled - origin, 0), used.cumsum(-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = apart.cumsum(-1) / count
            sd = np.sqrt(np.maximum((apart**2).cumsum(-1) - count * mean**2, 0) / (count - 1))
        tallies = (each.cumsum(-1) for each in (held, defined, held & fair, defined & fair))
        return cls(*tallies, pooled=count, mean=origin + mean, sd=sd)  # type: ignore[misc]


@dataclass(frozen=True)
class Course:
    """A claim's verdicts on these totals: 1 for survived, -1 for died and 0 for undecided.

    `risk` is the claim's share of RISK. `usable` is false where the draws so far are copies of each other.
    """

    claim: Claim
    totals: Totals
    overlap: float = 0.0
    risk: float = RISK
    usable: Array | bool = True

    @cached_property
    def verdicts(self) -> Array:
        totals = self.totals
        if not self.claim.on_average:
            return _by_tally(totals.held, totals.draws, self.claim.required_share) * self.usable
        with np.errstate(divide="ignore", invalid="ignore"):
            width = special.stdtrit(totals.pooled - 1, 0.975) * np.sqrt(1 / totals.pooled + self.overlap)
        enough = totals.pooled + totals.draws - totals.fair_draws >= FEWEST_DRAWS
        return _side(*self._beyond(self._ends(width, width), self.claim.margin)) * (enough & self.usable)

    @cached_property
    def settled(self) -> Array:
        """A verdict is settled when evidence that allows for looking at every count agrees with it."""
        totals, verdicts = self.totals, self.verdicts
        if not self.risk:
            return np.zeros_like(verdicts, bool)
        if self.claim.on_average:
            survives, dies = self._beyond(self.anytime_interval, self.claim.margin)
            # Equal values say nothing of their spread, so they must also outlast a run of luck with a fair coin.
            varied = (totals.sd > 0) | (share_side(totals.pooled, totals.pooled, 0.5, self.risk) > 0)
            enough = varied & (totals.pooled >= FEWEST_DRAWS)
        else:
            side = share_side(totals.fair_held, totals.fair_draws, self.claim.required_share, self.risk)
            survives, dies = self._beyond(self._fresh_sample) if self.overlap else (np.array(True),) * 2
            survives, dies, enough = survives & (side > 0), dies & (side < 0), totals.fair_draws >= FEWEST_DRAWS
        return enough & ((verdicts > 0) & survives | (verdicts < 0) & dies)

    @property
    def evidence(self) -> tuple[Array, Array]:
        """For a claim on every draw, the logs of the e-values for it and against it. One must reach `bar`."""
        return share_evidence(self.totals.fair_held, self.totals.fair_draws, self.claim.required_share)

    @property
    def bar(self) -> float:
        return math.log(2 / self.risk)

    @property
    def anytime_interval(self) -> tuple[Array, Array]:
        """For the typical value, in the statistic's own units."""
        width = anytime_width(self.totals.pooled, self.risk) + self._table_error
        return self._ends(width, width)

    @property
    def _table_error(self) -> Array:
        """In SDs between resplits. It is made once, with the table, so looking again does not add to it."""
        return special.stdtrit(self.totals.pooled - 1, 1 - self.risk / 2) * math.sqrt(self.overlap)

    @property
    def _fresh_sample(self) -> tuple[Array, Array]:
        """An interval for the value that fresh samples pass on the required share of occasions.

        They vary at least as much as resplits, and at most by the overlap more. Each end takes the cautious case.
        """
        z, sign = float(special.ndtri(min(self.claim.required_share, 1 - 1e-6))), self.claim.sign
        shifts = sign * z, sign * z * math.sqrt(1 + self.overlap)
        anytime = anytime_width(self.totals.pooled, self.risk)
        error = [anytime * math.sqrt(1 + shift**2 / 2) + self._table_error for shift in sorted(shifts)]
        return self._ends(error[1] + max(shifts), error[0] - min(shifts))

    def _ends(self, below: Array, above: Array) -> tuple[Array, Array]:
        """So many SDs either side of the mean, in the statistic's own units."""
        mean, sd, back = self.totals.mean, self.totals.sd, self.claim.statistic.scale.back
        with np.errstate(invalid="ignore", over="ignore"):
            return back(mean - below * sd), back(mean + above * sd)

    def _beyond(self, interval: tuple[Array, Array], margin: float | None = None) -> tuple[Array, Array]:
        """Where an interval is wholly on the claim's side, and where it is on the other or short of the margin."""
        claim, sign = self.claim, self.claim.sign
        worst, best = interval[::sign]
        limit = claim.threshold if margin is None else claim.statistic.scale.moved(claim.threshold, margin, sign)
        return claim.holds(worst), sign * best < sign * limit


def _by_tally(held: Array, draws: Array, share: float) -> Array:
    # Clopper and Pearson's upper bound is below the share exactly when this binomial tail is below 5%.
    sides = _side(held / np.maximum(draws, 1) >= share, special.bdtr(held, draws, share) < 0.05)
    return sides * (draws >= FEWEST_DRAWS)


def _side(survives: Array, dies: Array) -> Array:
    return np.where(survives, 1, np.where(dies, -1, 0))
