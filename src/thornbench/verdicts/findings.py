"""One claim judged on a set of draws: its tally, verdict and estimates, each with its count."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core.counted import Bound, Counted, Tally
from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.scoring.metrics import ANY, Metric, log_loss
from thornbench.verdicts import estimates
from thornbench.verdicts.claims import FEWEST_DRAWS, Claim, Verdict
from thornbench.verdicts.estimates import Heterogeneity, Pooled, Reading
from thornbench.verdicts.grid import Pair, leading_copies
from thornbench.verdicts.levels import style_of, within
from thornbench.verdicts.settling import RISK, VERDICTS, Course, Totals
from thornbench.verdicts.statistics import spread

_HELD_OUT, _SHIFTED = Series(MODEL, HELD_OUT, ""), Series(MODEL, SHIFTED, "")


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """A claim and the evidence on it. `results.claims` holds one for each claim.

    Args:
        name: The claim's name.
        claim: What is claimed.
        metric: The metric of the scores.
        draw_numbers: The draws, in order.
        pairs: For each draw, the two arguments of the statistic.
        design: How the draws relate.
        first: Where in the long table the first argument is from.
        second: Where the second is from: the claim's own model and test set.
        risk: Its share of the 5% chance that anything is settled the wrong way.
        alike: How many draws pass before anything else shows that they differ, if that is known.

    Example:
        >>> scores = {"draw": range(6), "score": [0.81, 0.83, 0.80, 0.84, 0.82, 0.82]}
        >>> tb.judge(scores, {"good": {"statistic": "score", "above": 0.7}}, metric="accuracy").claims["good"]
        good: survived, held on 6 of 6 draws
    """

    name: str
    claim: Claim
    metric: Metric
    draw_numbers: Array
    pairs: Sequence[Pair]
    design: Design = field(default_factory=Fresh)
    first: Series = _HELD_OUT
    second: Series = _SHIFTED
    risk: float = RISK
    alike: int | None = None

    def __repr__(self) -> str:
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    @property
    def unit(self) -> str:
        return self.design.unit

    @property
    def resplit(self) -> Resplit | None:
        return self.design.resplit

    @property
    def series(self) -> tuple[Series, ...]:
        """Where in the long table the statistic's arguments are from."""
        return (self.second,) if self.claim.statistic.alone else (self.first, self.second)

    @cached_property
    def values(self) -> Array:
        """The statistic on each draw, NaN where it is undefined."""
        values = []
        for draw, pair in zip(self.draw_numbers, self.pairs, strict=True):
            try:
                values.append(self.claim.statistic(*pair, self.metric.higher_is_better))
            except Exception as error:
                raise RunError(f"The statistic of '{self.name}' failed on draw {draw}: {brief(error)}") from error
        return np.array(values)

    @property
    def defined(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def holds(self) -> Array:
        return self.claim.holds(self.values)

    @property
    def held(self) -> int:
        return int(self.holds.sum())

    @property
    def draws(self) -> int:
        """The count of draws on which the statistic is defined."""
        return int(self.defined.sum())

    @property
    def tally(self) -> Tally:
        return Tally(self.held, self.draws, self.unit)

    @property
    def record(self) -> tuple[int, int, int]:
        """Wins, ties and losses: against the other model if there is one, and otherwise against the threshold."""
        claim = self.claim
        lead = self.values if claim.statistic.against_baseline else claim.sign * (self.values - claim.threshold)
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    @cached_property
    def course(self) -> Course:
        """The verdict and the evidence after each draw."""
        totals = Totals.running(self.claim, self.values, self.draw_numbers != self.claim.found_on)
        return Course(self.claim, totals, self.overlap, self.risk, np.arange(len(self.pairs)) >= self._copies)

    @property
    def verdict(self) -> Verdict:
        return VERDICTS[self.course.verdicts[-1]] if len(self.pairs) else "undecided"

    @property
    def settled(self) -> bool:
        return bool(len(self.pairs) and self.course.settled[-1])

    @property
    def settles_at(self) -> int | None:
        """The count of draws at which the present verdict was first settled; None while it is provisional."""
        if not self.settled:
            return None
        return int((self.course.settled & (self.course.verdicts == self.course.verdicts[-1])).argmax()) + 1

    @property
    def identical_draws(self) -> bool:
        """Whether every draw holds the same scores, so that together they are worth one."""
        return self.draws > 1 and self._copies == len(self.pairs)

    @property
    def never_defined(self) -> bool:
        """Whether the statistic is undefined for a reason that more draws will not mend."""
        if self.draws or len(self.missing_draws) == len(self.pairs):
            return False
        return len(self.pairs) >= FEWEST_DRAWS or (self.claim.statistic.between_seeds and self.seeds_tie)

    @property
    def seeds_tie(self) -> bool:
        return not any(len(side) and spread(side) for pair in self.pairs for side in pair)

    @property
    def share_at_least(self) -> Counted:
        return Bound(estimates.share_bounds(self.held, self.draws)[0], self.draws, self.unit)

    @property
    def share_at_most(self) -> Counted:
        return Bound(estimates.share_bounds(self.held, self.draws)[1], self.draws, self.unit, is_lower=False)

    @property
    def range(self) -> Counted:
        values = self.values[self.defined]
        if len(values) < 2:
            return self.counted(values[0] if len(values) else math.nan, len(values))
        return self.counted(None, self.draws, values.min(), values.max())

    def value_on(self, draw: int) -> Counted:
        return self.counted(self.values[self.draw_numbers == draw][0], 1)

    @property
    def worst_draw(self) -> int | None:
        """The draw that contradicts the claim most, if any does."""
        if self.held == self.draws:
            return None
        against = np.where(self.defined & ~self.holds)[0]
        return int(self.draw_numbers[against[(self.claim.sign * self.values[against]).argmin()]])

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

    @property
    def missing_draws(self) -> list[int]:
        """The undefined draws that lack a score, because a run failed or was never made."""
        return [int(self.draw_numbers[at]) for at in np.flatnonzero(~self.defined) if not all(map(len, self.pairs[at]))]

    @property
    def unpoolable_draws(self) -> list[int]:
        """Tallied, but off the pooling scale: a ratio of zero or infinity, a perfect correlation."""
        return self.draw_numbers[self.defined & ~np.isfinite(self._on_scale)].tolist()

    @property
    def selected_draw(self) -> int | None:
        """The claim's `found_on` draw, when it is among these."""
        return self.claim.found_on if (self.draw_numbers == self.claim.found_on).any() else None

    @property
    def in_pool(self) -> Array:
        return np.isfinite(self._on_scale) & (self.draw_numbers != self.claim.found_on)

    @property
    def overlap(self) -> float:
        tests = [HELD_OUT] if self.claim.statistic.held_out_overlap_suffices else [self.first.test, self.second.test]
        return max(map(self.design.overlap_on, tests))

    @cached_property
    def pooled(self) -> Pooled | None:
        if self.in_pool.sum() < 2 or self.identical_draws:
            return None
        return Pooled.of(self._on_scale[self.in_pool], self.overlap)

    @property
    def typical(self) -> Counted | None:
        """The typical value with its 95% interval; None with fewer than two draws to pool."""
        if not self.pooled:
            return None
        value = self.claim.statistic.scale.natural(self.pooled.mean)
        return self.counted(value, self.pooled.draws, *self._natural(self.pooled.typical()))

    @property
    def next_draw(self) -> Counted | None:
        """Where the statistic falls on 95% of fresh draws."""
        return self.counted(None, self.pooled.draws, *self._natural(self.pooled.next_draw())) if self.pooled else None

    @property
    def units_are_known(self) -> bool:
        """Whether a default margin means anything: 0.01 is small for accuracy, and may be anything for an RMSE."""
        metric, claim = self.metric, self.claim
        as_released = metric == log_loss or (
            metric.function is not None and not metric.formulas and not claim.on_average
        )
        return claim.statistic.pooled_on != "plain" or 0 < metric.bounds[1] < math.inf or as_released

    @property
    def margin(self) -> float | None:
        return self.claim.equivalence_margin if self.units_are_known else self.claim.margin

    @property
    def read_against(self) -> float:
        """The threshold of a claim on average or on a score, and otherwise the statistic's value for no effect."""
        claim = self.claim
        return claim.threshold if claim.on_average or claim.statistic.alone else claim.statistic.scale.natural(0)

    @property
    def reading(self) -> Reading:
        """Whether the typical value differs from `read_against`, which is a different question from the verdict."""
        if not self.pooled or self.draws < FEWEST_DRAWS:
            return "cannot see"
        pooled = self.claim.statistic.scale.pooled
        return self.pooled.reading(float(pooled(self.margin)) if self.margin else 0, float(pooled(self.read_against)))

    @property
    def heterogeneity(self) -> Heterogeneity | None:
        """For a correlation: whether draws differ by more than the noise of their seeds."""
        if self.claim.statistic.pooled_on != "fisher":
            return None
        seeds = np.array([len(first) for first, _ in self.pairs])
        usable = self.in_pool & (seeds > 3)
        return estimates.heterogeneity(self._on_scale[usable], seeds[usable]) if usable.sum() > 1 else None

    @cached_property
    def style(self) -> str:
        statistic = self.claim.statistic
        return style_of(self.values) if statistic.pooled_on == "plain" else statistic.scale.style

    def counted(self, value: float | None, draws: int, low: float | None = None, high: float | None = None) -> Counted:
        """A number in this statistic's style and this finding's unit."""
        return Counted(value, draws, self.unit, self.style, low, high)

    def to_dict(self) -> dict[str, Any]:
        def fields(counted: Counted | None, *names: str) -> dict[str, Any] | None:
            return None if counted is None else {name: getattr(counted, name) for name in (*names, "draws")}

        claim, heterogeneity = self.claim, self.heterogeneity
        other = {"against": self.first.model} if claim.statistic.against_baseline else {"reference": self.first.test}
        return {
            **claim.model_dump(exclude_none=True, by_alias=True),
            "metric": self.metric.name,
            "model": self.second.model,
            "test": self.second.test,
            **({} if claim.statistic.alone else other),
            "holds": "on_average" if claim.on_average else "every_draw",
            "verdict": self.verdict,
            "settled": self.settled,
            "settles_at": self.settles_at,
            "held": self.held,
            "draws": self.draws,
            **dict(zip(("wins", "ties", "losses"), self.record, strict=True)),
            "values": self.values.tolist(),
            "undefined_draws": self.undefined_draws,
            "missing_draws": self.missing_draws,
            "unpoolable_draws": self.unpoolable_draws,
            "identical_draws": self.identical_draws,
            "worst_draw": self.worst_draw,
            "share": {"low": self.share_at_least.value, "high": self.share_at_most.value, "draws": self.draws},
            "typical": fields(self.typical, "value", "low", "high"),
            "next_draw": fields(self.next_draw, "low", "high"),
            "reading": self.reading,
            "margin": self.margin,
            "heterogeneity": heterogeneity and asdict(heterogeneity),
        }

    def _natural(self, interval: tuple[float, float]) -> tuple[float, float]:
        statistic, (lowest, highest) = self.claim.statistic, self.metric.bounds
        possible = (lowest, highest) if statistic.alone else (lowest - highest, highest - lowest)
        ends = map(statistic.scale.natural, interval)
        return within(possible if statistic.of_means else ANY, self.values[self.in_pool], ends)

    @cached_property
    def _copies(self) -> int:
        """A constant baseline or a perfect score may never vary, if other scores show that the draws do."""
        own = min(leading_copies(pair[side] for pair in self.pairs) for side in (0, 1))
        flat = not any(len(side) and spread(side) for pair in self.pairs[:own] for side in pair)
        return min(own, self.alike) if flat and self.alike is not None else own

    @cached_property
    def _on_scale(self) -> Array:
        return self.claim.statistic.scale.pooled(self.values)
