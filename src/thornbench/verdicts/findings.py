"""One claim judged on a set of draws: its verdict and its estimates, each with its count."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thornbench.core.counted import Bound, Counted
from thornbench.core.records import Array
from thornbench.metrics.metric import ANY, log_loss
from thornbench.verdicts import estimates
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.estimates import Heterogeneity, Pooled, Reading
from thornbench.verdicts.levels import style_of, within
from thornbench.verdicts.tallies import Tallied


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Tallied):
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
        labels: The names that a file gave its draws.

    Example:
        >>> scores = {"draw": range(6), "score": [0.81, 0.83, 0.80, 0.84, 0.82, 0.82]}
        >>> tb.judge(scores, {"good": {"statistic": "score", "above": 0.7}}, metric="accuracy").claims["good"]
        good: survived, held on 6 of 6 draws
    """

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
    def unpoolable_draws(self) -> list[int]:
        """Tallied, but off the pooling scale: a ratio of zero or infinity, a perfect correlation."""
        return self.draw_numbers[self.defined & ~np.isfinite(self._on_scale)].tolist()

    @property
    def in_pool(self) -> Array:
        return np.isfinite(self._on_scale) & (self.draw_numbers != self.claim.found_on)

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
    def _on_scale(self) -> Array:
        return self.claim.statistic.scale.pooled(self.values)
