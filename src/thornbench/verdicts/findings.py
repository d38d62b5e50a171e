"""One claim judged on a set of draws: its tally, verdict and estimates, each with its count."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from thornbench.core.counted import Counted, Tally
from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.scoring.metrics import Metric
from thornbench.verdicts import estimates
from thornbench.verdicts.claims import FEWEST_DRAWS, Claim, Verdict, verdict
from thornbench.verdicts.estimates import Heterogeneity, Pooled, Reading, Resplit


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """A claim and the evidence on it. `pairs` holds, for each draw, the two arguments of the statistic."""

    name: str
    claim: Claim
    metric: Metric
    draw_numbers: Array
    pairs: Sequence[tuple[Array, Array]]
    resplit: Resplit | None = None

    def __repr__(self) -> str:
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    @property
    def unit(self) -> str:
        return "resplit" if self.resplit else "draw"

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
    def verdict(self) -> Verdict:
        return verdict(self.held, self.draws, self.claim.required_share)

    @property
    def share_at_least(self) -> Counted:
        return Counted(estimates.share_bounds(self.held, self.draws)[0], self.draws, self.unit, ".0%")

    @property
    def share_at_most(self) -> Counted:
        return Counted(estimates.share_bounds(self.held, self.draws)[1], self.draws, self.unit, ".0%")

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
        values = self.values[against]
        return int(self.draw_numbers[against[values.argmax() if self.claim.above is None else values.argmin()]])

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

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

    @cached_property
    def pooled(self) -> Pooled | None:
        if self.in_pool.sum() < 2:
            return None
        return Pooled.of(self._on_scale[self.in_pool], self._overlap)

    @property
    def typical(self) -> Counted | None:
        """The typical value with its 95% interval; None with fewer than two draws to pool."""
        if not self.pooled:
            return None
        value, low, high = map(self.claim.statistic.scale.natural, (self.pooled.mean, *self.pooled.typical()))
        return self.counted(value, self.pooled.draws, low, high)

    @property
    def next_draw(self) -> Counted | None:
        """Where the statistic falls on 95% of fresh draws."""
        if not self.pooled:
            return None
        return self.counted(None, self.pooled.draws, *map(self.claim.statistic.scale.natural, self.pooled.next_draw()))

    @property
    def reading(self) -> Reading:
        """Whether there is any effect, which is a different question from the verdict."""
        if not self.pooled or self.draws < FEWEST_DRAWS:
            return "cannot see"
        return self.pooled.reading(float(self.claim.statistic.scale.pooled(self.claim.equivalence_margin)))

    @property
    def heterogeneity(self) -> Heterogeneity | None:
        """For a correlation: whether draws differ by more than the noise of their seeds."""
        seeds = np.array([len(first) for first, _ in self.pairs])
        usable = self.in_pool & (seeds > 3)
        if self.claim.statistic.pooled_on != "fisher" or usable.sum() < 2:
            return None
        return estimates.heterogeneity(self._on_scale[usable], seeds[usable])

    def counted(self, value: float | None, draws: int, low: float | None = None, high: float | None = None) -> Counted:
        """A number in this statistic's style and this finding's unit."""
        return Counted(value, draws, self.unit, self.claim.statistic.scale.style, low, high)

    def to_dict(self) -> dict[str, Any]:
        def fields(counted: Counted | None, *names: str) -> dict[str, Any] | None:
            return None if counted is None else {name: getattr(counted, name) for name in (*names, "draws")}

        heterogeneity = self.heterogeneity
        return {
            **self.claim.model_dump(exclude_none=True),
            "metric": self.metric.name,
            "verdict": self.verdict,
            "held": self.held,
            "draws": self.draws,
            "values": self.values.tolist(),
            "undefined_draws": self.undefined_draws,
            "unpoolable_draws": self.unpoolable_draws,
            "worst_draw": self.worst_draw,
            "share": {
                "low": self.share_at_least.value,
                "high": self.share_at_most.value,
                "draws": self.draws,
            },
            "typical": fields(self.typical, "value", "low", "high"),
            "next_draw": fields(self.next_draw, "low", "high"),
            "reading": self.reading,
            "margin": self.claim.equivalence_margin,
            "heterogeneity": heterogeneity and asdict(heterogeneity),
        }

    @property
    def _overlap(self) -> float:
        if self.resplit is None:
            return 0.0
        return self.resplit.held_out_overlap if self.claim.statistic.held_out_overlap_suffices else self.resplit.overlap

    @property
    def _on_scale(self) -> Array:
        return self.claim.statistic.scale.pooled(self.values)
