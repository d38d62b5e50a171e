"""What the draws show of one claim: its value on each, and the totals from which its rule gives a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.designs.base import Design, Fresh
from thornbench.designs.sharing import Sharing
from thornbench.display.counted import Bound, Counted, style_for
from thornbench.metrics.metric import ANY, Metric
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.estimates import Interval, Pooled, style_of, within
from thornbench.verdicts.grid import SINGLE_ROUNDING, Column, Pair, Paired
from thornbench.verdicts.luck import as_a_share, luck_of_seeds_in_signs, pooling_for, seeds_parts, ties_are_usual
from thornbench.verdicts.rules import FEWEST_DRAWS, RISK, Rule, Totals
from thornbench.verdicts.statistics import advantage, gap, score, spread

_HELD_OUT, _SHIFTED = Series(MODEL, HELD_OUT, ""), Series(MODEL, SHIFTED, "")


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """A claim with its scores. Nothing here is masked, so a site takes the numbers that it prints from the `Finding`.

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
        assume_normal: Whether a claim on average may settle by the quicker rule for normal draws.
        clusters: A code for each draw, where those with one code belong together.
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
    assume_normal: bool = False
    clusters: Array | None = None

    # What is judged.

    @cached_property
    def rule(self) -> Rule:
        risk = 0.0 if self.never_settles else self.risk
        return replace(self.claim.rule, risk=risk, assume_normal=self.assume_normal)

    @property
    def draws_run(self) -> int:
        """The count of draws, whether or not the statistic is defined on them."""
        return len(self.pairs)

    @property
    def series(self) -> tuple[Series, ...]:
        """Where in the long table the statistic's arguments are from."""
        return (self.second,) if self.claim.statistic.alone else (self.first, self.second)

    @cached_property
    def paired(self) -> Paired:
        return Paired.of(self.pairs)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The scores of each of `series`."""
        return (self.paired.second,) if self.claim.statistic.alone else (self.paired.first, self.paired.second)

    @property
    def failed(self) -> int:
        return sum(column.failed for column in self.columns)

    @property
    def sharing(self) -> Sharing:
        tests = [HELD_OUT] if self.claim.statistic.held_out_overlap_suffices else [self.first.test, self.second.test]
        return max(self.design.sharing(test, self.metric.fitted) for test in tests)

    @property
    def is_difference(self) -> bool:
        return self.claim.statistic in (advantage, gap)

    @property
    def possible(self) -> tuple[float, float]:
        """The lowest and the highest value that the statistic can take."""
        statistic, (lowest, highest) = self.claim.statistic, self.metric.bounds
        if not statistic.of_means:
            return ANY
        return (lowest, highest) if statistic.alone else (lowest - highest, highest - lowest)

    # Draw by draw.

    @property
    def values(self) -> Array:
        """The statistic on each draw, NaN where it is undefined."""
        return _values(self)

    @property
    def on_scale(self) -> Array:
        """The values on the scale on which they are pooled."""
        return self.claim.statistic.scale.pooled(self.values)

    @property
    def defined(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def holds(self) -> Array:
        return self.rule.holds(self.values)

    @property
    def in_pool(self) -> Array:
        return np.isfinite(self.on_scale) & ~self._selected

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

    @property
    def missing_draws(self) -> list[int]:
        """The undefined draws that lack a score, because a run failed or was never made."""
        return self.draw_numbers[(self.paired.first.seeds == 0) | (self.paired.second.seeds == 0)].tolist()

    @property
    def unpoolable_draws(self) -> list[int]:
        """The draws that are tallied but off the pooling scale, as is a ratio of zero, or a perfect correlation."""
        return self.draw_numbers[self.defined & ~np.isfinite(self.on_scale)].tolist()

    @property
    def selected_draw(self) -> int | None:
        """The claim's `found_on` draw, when it is among these."""
        return self.claim.found_on if self._selected.any() else None

    # All the draws together.

    @cached_property
    def totals(self) -> Totals:
        return self.totals_of(self.values, running=False)

    @cached_property
    def running_totals(self) -> Totals:
        """The totals after each draw."""
        return self.totals_of(self.values, running=True)

    def totals_of(self, values: Array, running: bool) -> Totals:
        """Total these values of the statistic, allowing for every luck that the design can see."""
        selected = None if self.claim.found_on is None else self._selected
        overlap, freedom = self.sharing
        totals = self.rule.totals(values, overlap, selected, running, self.pooling, self.clusters)
        pooled = replace(totals.pooled, most_freedom=freedom)
        if self.claim.statistic == score:
            pooled = as_a_share(pooled, self.metric, self.design, self.second.test)
        totals = replace(totals, pooled=pooled)
        if running or not self._is_mean or not self.design.keeps_models:
            return totals
        return self._with_luck_of_seeds(totals, values)

    def _with_luck_of_seeds(self, totals: Totals, values: Array) -> Totals:
        pooled = replace(totals.pooled, seeds=seeds_parts(self.design, *self.columns))
        if self.claim.on_average:
            return replace(totals, pooled=pooled)
        in_signs = luck_of_seeds_in_signs(self.rule.lead(values), self.columns)
        return Totals(totals.every.with_seeds(in_signs), totals.unselected.with_seeds(in_signs), pooled)

    @cached_property
    def side(self) -> int:
        """What the rule makes of the totals: 1 for survived, -1 for died and 0 for undecided."""
        return int(self.rule.verdict(self.totals))

    @property
    def draws(self) -> int:
        return int(self.totals.every.draws)

    @property
    def share_at_least(self) -> Counted:
        """The one-sided 95% lower bound on the share of draws on which the claim holds."""
        return Bound(self.totals.every.bounds[0], self.draws, self.design.unit)

    @property
    def share_at_most(self) -> Counted:
        return Bound(self.totals.every.bounds[1], self.draws, self.design.unit, is_lower=False)

    @cached_property
    def pooling(self) -> type[Pooled]:
        return pooling_for(self.metric, self.design, *self.columns) if self._is_mean else Pooled

    @cached_property
    def pooled(self) -> Pooled | None:
        """The estimate over draws. None with fewer than two that differ."""
        pooled = self.totals.pooled
        return None if pooled.draws < 2 or self.identical_draws else pooled

    @cached_property
    def style(self) -> str:
        """The format of the statistic's values."""
        statistic, pooled = self.claim.statistic, self.pooled
        if statistic.pooled_on != "plain":
            return statistic.scale.style
        if pooled and pooled.size == 1:
            return style_for(float(abs(pooled.mean) + pooled.sd), float(pooled.sd))
        return style_of(self.values)

    def counted(self, value: float | None, draws: int, low: float | None = None, high: float | None = None) -> Counted:
        """Give a number this statistic's style and this design's unit."""
        return Counted(value, draws, self.design.unit, self.style, low, high)

    def natural(self, interval: Interval) -> tuple[float, float]:
        """Bring an interval back from the pooling scale, and cut it to what is possible."""
        return within(self.possible, lambda: self.values, map(self.claim.statistic.scale.natural, interval))

    # What more draws would not mend.

    @cached_property
    def copies(self) -> int:
        """How many draws pass before one differs. A constant score may never vary, if others show that the draws do."""
        if ties_are_usual(self.metric, self.design, *self.columns):
            return 0
        own = min(self.paired.first.leading_copies, self.paired.second.leading_copies)
        if self.alike is not None and self.alike < own and _seeds_tie(self.paired[:own]):
            return self.alike
        return own

    @property
    def all_alike(self) -> bool:
        return self.copies == len(self.pairs)

    @property
    def identical_draws(self) -> bool:
        """Whether there are several draws with the same scores, so that together they are worth one."""
        return self.draws > 1 and self.all_alike

    @property
    def more_would_help(self) -> bool:
        return self.draws > 0 and not self.identical_draws and not self.design.no_verdict

    @property
    def never_defined(self) -> bool:
        """Whether the statistic is undefined for a reason that more draws will not mend."""
        if self.draws or len(self.missing_draws) == len(self.pairs):
            return False
        return len(self.pairs) >= FEWEST_DRAWS or self.compares_tied_seeds

    @property
    def compares_tied_seeds(self) -> bool:
        return self.claim.statistic.between_seeds and _seeds_tie(self.pairs)

    @property
    def never_settles(self) -> str:
        """Why no scores could settle it, or nothing."""
        if self.metric.direction_is_assumed and self.claim.needs_direction:
            return f"It is not settled until you say whether a higher {self.metric.label} is better."
        if self.design.assumption:
            return "It is not settled until you state the design."
        if self.design.keeps_models and not self._is_mean and max(len(each.seed_means) for each in self.columns) > 1:
            return f"It is not settled, because the same seeds meet every {self.design.unit}."
        return self.design.never_settles

    @property
    def _selected(self) -> Array:
        return self.draw_numbers == self.claim.found_on

    @property
    def _is_mean(self) -> bool:
        return self.is_difference or self.claim.statistic == score


@lru_cache(maxsize=64)  # and not kept with each claim, since thousands of pairs may each have thousands of questions
def _values(evidence: Evidence) -> Array:
    paired, statistic, direction = evidence.paired, evidence.claim.statistic, evidence.metric.higher_is_better
    at_once = statistic.on_means(paired.first.draw_means, paired.second.draw_means, direction)
    if at_once is not None:
        if statistic == score and paired.second.is_single_precision:  # 0.8 in 32 bits is not above 0.8
            for end in filter(math.isfinite, evidence.claim.region):
                at_once[np.isclose(at_once, end, rtol=SINGLE_ROUNDING, atol=0)] = end
        return at_once
    values = []
    for draw, pair in zip(evidence.draw_numbers, paired, strict=True):
        try:
            values.append(statistic(*pair, direction))
        except Exception as error:
            raise RunError(f"The statistic of '{evidence.name}' failed on draw {draw}: {brief(error)}") from error
    return np.array(values)


def _seeds_tie(pairs: Sequence[Pair]) -> bool:
    return not any(len(side) and spread(side) for pair in pairs for side in pair)
