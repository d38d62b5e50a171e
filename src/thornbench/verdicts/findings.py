"""One claim judged on a set of draws: its values, its tally, its verdict and its estimates, each with its count."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core.counted import Bound, Counted, Masked, Tally
from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.metrics.metric import ANY, Metric, log_loss
from thornbench.verdicts import estimates
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.estimates import Heterogeneity, Interval, Pooled, Reading, style_of, within
from thornbench.verdicts.grid import Pair, leading_copies
from thornbench.verdicts.rules import FEWEST_DRAWS, RISK, VERDICTS, Rule, Totals, Verdict
from thornbench.verdicts.statistics import spread

_HELD_OUT, _SHIFTED = Series(MODEL, HELD_OUT, ""), Series(MODEL, SHIFTED, "")
_SAFE_WHEN_MASKED = ("statement", "statistic", "metric", "holds", "verdict", "settled", "held", "draws")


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
        second: Where the second is from, which is the claim's own model and test set.
        risk: Its share of the 5% chance that anything is settled the wrong way.
        alike: How many draws pass before anything else shows that they differ, if that is known.
        labels: The names that a file gave its draws.
        on_masked_test: Whether a site hides the scores of one of its test sets.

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
    labels: Mapping[int, str] = field(default_factory=dict)
    on_masked_test: bool = False

    def __repr__(self) -> str:
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    # What is judged.

    @cached_property
    def rule(self) -> Rule:
        return replace(self.claim.rule, risk=self.risk)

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

    @property
    def overlap(self) -> float:
        tests = [HELD_OUT] if self.claim.statistic.held_out_overlap_suffices else [self.first.test, self.second.test]
        return max(map(self.design.overlap_on, tests))

    @property
    def masked(self) -> bool:
        """Whether its values are hidden. A ratio or a correlation has no units, so it gives no score away."""
        return self.on_masked_test and self.claim.statistic.pooled_on == "plain"

    # Draw by draw.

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
        return self.rule.holds(self.values)

    @property
    def in_pool(self) -> Array:
        return np.isfinite(self._on_scale) & ~self._selected

    def value_on(self, draw: int) -> Counted:
        return self.counted(self.values[self.draw_numbers == draw][0], 1)

    @property
    def worst_draw(self) -> int | None:
        """The draw that contradicts the claim most, if any does."""
        if self.held == self.draws:
            return None
        against = np.flatnonzero(self.defined & ~self.holds)
        return int(self.draw_numbers[against[(self.claim.sign * self.values[against]).argmin()]])

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

    @property
    def missing_draws(self) -> list[int]:
        """The undefined draws that lack a score, because a run failed or was never made."""
        return [int(draw) for draw, pair in zip(self.draw_numbers, self.pairs, strict=True) if not all(map(len, pair))]

    @property
    def unpoolable_draws(self) -> list[int]:
        """Tallied, but off the pooling scale, as is a ratio of zero or infinity, or a perfect correlation."""
        return self.draw_numbers[self.defined & ~np.isfinite(self._on_scale)].tolist()

    @property
    def selected_draw(self) -> int | None:
        """The claim's `found_on` draw, when it is among these."""
        return self.claim.found_on if self._selected.any() else None

    # The verdict.

    @cached_property
    def totals(self) -> Totals:
        return self.rule.totals(self.values, self.overlap, self._selected, running=False)

    @cached_property
    def running_totals(self) -> Totals:
        """After each draw."""
        return self.rule.totals(self.values, self.overlap, self._selected)

    @property
    def held(self) -> int:
        """The count of draws on which the claim held."""
        return int(self.totals.every.held)

    @property
    def draws(self) -> int:
        """The count of draws on which the statistic is defined."""
        return int(self.totals.every.draws)

    @property
    def tally(self) -> Tally:
        """Both counts, as in "4 of 5 draws"."""
        return Tally(self.held, self.draws, self.unit)

    @property
    def record(self) -> tuple[int, int, int]:
        """Wins, ties and losses, against the other model if there is one, and otherwise against the threshold."""
        claim = self.claim
        lead = self.values if claim.statistic.against_baseline else claim.sign * (self.values - claim.threshold)
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    @cached_property
    def verdict(self) -> Verdict:
        """One of "survived", "died" and "undecided"."""
        return "undecided" if self._all_alike else VERDICTS[int(self.rule.verdict(self.totals))]

    @cached_property
    def settled(self) -> bool:
        """Whether the verdict is safe from repeated looks and from the study's other claims."""
        return not self._all_alike and bool(self.rule.settled(self.totals))

    @cached_property
    def settled_after_each(self) -> Array:
        draws_differ = np.arange(len(self.pairs)) >= self._copies
        return self.rule.settled(self.running_totals) & draws_differ

    @property
    def settles_at(self) -> int | None:
        """The count of draws at which the present verdict was first settled; None while it is provisional."""
        if not self.settled:
            return None
        verdicts = self.rule.verdict(self.running_totals)
        return int((self.settled_after_each & (verdicts == verdicts[-1])).argmax()) + 1

    @property
    def identical_draws(self) -> bool:
        """Whether every draw holds the same scores, so that together they are worth one."""
        return self.draws > 1 and self._all_alike

    @property
    def never_defined(self) -> bool:
        """Whether the statistic is undefined for a reason that more draws will not mend."""
        if self.draws or len(self.missing_draws) == len(self.pairs):
            return False
        return len(self.pairs) >= FEWEST_DRAWS or (self.claim.statistic.between_seeds and self.seeds_tie)

    @property
    def seeds_tie(self) -> bool:
        return _seeds_tie(self.pairs)

    # Estimates.

    @property
    def share_at_least(self) -> Counted:
        low, _ = estimates.share_bounds(self.held, self.draws)
        return Bound(low, self.draws, self.unit)

    @property
    def share_at_most(self) -> Counted:
        _, high = estimates.share_bounds(self.held, self.draws)
        return Bound(high, self.draws, self.unit, is_lower=False)

    @property
    def range(self) -> Counted:
        """The lowest and the highest value on any draw."""
        values = self.values[self.defined]
        if len(values) < 2:
            return self.counted(values[0] if len(values) else math.nan, len(values))
        return self.counted(None, self.draws, values.min(), values.max())

    @property
    def pooled(self) -> Pooled | None:
        if self.totals.pooled.draws < 2 or self.identical_draws:
            return None
        return self.totals.pooled

    @property
    def typical(self) -> Counted | None:
        """The typical value with its 95% interval; None with fewer than two draws to pool."""
        if not self.pooled:
            return None
        value = self.claim.statistic.scale.natural(self.pooled.mean)
        return self.counted(value, int(self.pooled.draws), *self._natural(self.pooled.typical()))

    @property
    def estimate(self) -> Counted:
        """The typical value, or failing that the one value or the range that there is."""
        if self.typical:
            return self.typical
        values = self.values[self.defined]
        return self.counted(values[0], len(values)) if len(set(values)) == 1 else self.range

    @property
    def next_draw(self) -> Counted | None:
        """Where the statistic falls on 95% of fresh draws."""
        if not self.pooled:
            return None
        return self.counted(None, int(self.pooled.draws), *self._natural(self.pooled.next_draw()))

    @property
    def units_are_known(self) -> bool:
        """Whether a default margin means anything. A gain of 0.01 is small in accuracy, and may be anything in RMSE."""
        metric = self.metric
        if self.claim.statistic.pooled_on != "plain" or 0 < metric.bounds[1] < math.inf or metric == log_loss:
            return True
        is_own_function = metric.function is not None and not metric.formulas
        return is_own_function and self.rule.rests_on == "tally"  # as released

    @property
    def margin(self) -> float | None:
        return self.claim.equivalence_margin if self.units_are_known else self.claim.margin

    @property
    def read_against(self) -> float:
        """The threshold of a claim on average or on a score, and otherwise the statistic's value for no effect."""
        if self.rule.rests_on == "interval" or self.claim.statistic.alone:
            return self.claim.threshold
        return self.claim.statistic.scale.natural(0)

    @property
    def reading(self) -> Reading:
        """Whether the typical value differs from `read_against`, which is a different question from the verdict."""
        if not self.pooled or self.draws < FEWEST_DRAWS:
            return "cannot see"
        scale = self.claim.statistic.scale
        margin = float(scale.pooled(self.margin)) if self.margin else 0
        return self.pooled.reading(margin, float(scale.pooled(self.read_against)))

    @property
    def heterogeneity(self) -> Heterogeneity | None:
        """For a correlation, whether draws differ by more than the noise of their seeds."""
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
        """A number in this statistic's style and this finding's unit. Every number that is shown comes through here."""
        if self.masked:
            return Masked(None, draws, self.unit)
        return Counted(value, draws, self.unit, self.style, low, high)

    def to_dict(self) -> dict[str, Any]:
        def fields(counted: Counted | None, *names: str) -> dict[str, Any] | None:
            return None if counted is None else {name: getattr(counted, name) for name in (*names, "draws")}

        claim, heterogeneity = self.claim, self.heterogeneity
        other = {"against": self.first.model} if claim.statistic.against_baseline else {"reference": self.first.test}
        wins, ties, losses = self.record
        whole = {
            **claim.model_dump(exclude_none=True, by_alias=True),
            "metric": self.metric.name,
            "model": self.second.model,
            "test": self.second.test,
            **({} if claim.statistic.alone else other),
            "holds": self.rule.name,
            "verdict": self.verdict,
            "settled": self.settled,
            "settles_at": self.settles_at,
            "held": self.held,
            "draws": self.draws,
            "wins": wins,
            "ties": ties,
            "losses": losses,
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
        if self.masked:
            return {key: whole[key] for key in _SAFE_WHEN_MASKED} | {"masked": True}
        return whole

    def _natural(self, interval: Interval) -> tuple[float, float]:
        statistic, (lowest, highest) = self.claim.statistic, self.metric.bounds
        possible = (lowest, highest) if statistic.alone else (lowest - highest, highest - lowest)
        ends = map(statistic.scale.natural, interval)
        return within(possible if statistic.of_means else ANY, self.values[self.in_pool], ends)

    @property
    def _on_scale(self) -> Array:
        return self.claim.statistic.scale.pooled(self.values)

    @property
    def _selected(self) -> Array:
        return self.draw_numbers == self.claim.found_on

    @property
    def _all_alike(self) -> bool:
        return self._copies == len(self.pairs)

    @cached_property
    def _copies(self) -> int:
        """A constant baseline or a perfect score may never vary, if other scores show that the draws do."""
        own = min(leading_copies(pair[side] for pair in self.pairs) for side in (0, 1))
        if self.alike is not None and _seeds_tie(self.pairs[:own]):
            return min(own, self.alike)
        return own


def _seeds_tie(pairs: Sequence[Pair]) -> bool:
    return not any(len(side) and spread(side) for pair in pairs for side in pair)
