"""One claim judged on a set of draws: its values, its tally, its verdict and its estimates, each with its count."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import special

from thornbench.config.words import Words
from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.designs.base import Design, Fresh
from thornbench.designs.sharing import Sharing
from thornbench.display.counted import Bound, Counted, Tally, style_for
from thornbench.metrics.metric import ANY, Metric
from thornbench.verdicts import estimates, tallies
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.estimates import (
    Heterogeneity,
    Interval,
    Pooled,
    Reading,
    style_of,
    within,
)
from thornbench.verdicts.grid import SINGLE_ROUNDING, Column, Pair, Paired
from thornbench.verdicts.irregular import extremes
from thornbench.verdicts.luck import (
    as_a_share,
    luck_of_seeds_in_signs,
    over_seeds,
    pooling_for,
    seeds_parts,
    ties_are_usual,
)
from thornbench.verdicts.rules import FEWEST_DRAWS, RISK, VERDICTS, Rule, Totals, Verdict, total_with
from thornbench.verdicts.statistics import advantage, gap, score, spread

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
        second: Where the second is from, which is the claim's own model and test set.
        risk: Its share of the 5% chance that anything is settled the wrong way.
        alike: How many draws pass before anything else shows that they differ, if that is known.
        labels: The names that a file gave its draws.
        assume_normal: Whether a claim on average may settle by the quicker rule for normal draws.
        clusters: A code for each draw, where those with one code belong together.
        adjust: What turns its p-value into Holm's, if it is a pair of a ranking.
        words: What sentences call the models and the test sets.

    Example:
        >>> scores = {"draw": range(6), "score": [0.81, 0.83, 0.80, 0.84, 0.82, 0.82]}
        >>> tb.judge(scores, {"good": {"statistic": "score", "above": 0.7}}, metric="accuracy").claims["good"]
        good: survived, 0.82..., 95% interval 0.80... to 0.83... (6 draws)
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
    assume_normal: bool = False
    clusters: Array | None = None
    adjust: Callable[[float], float] | None = None
    words: Words = field(default_factory=Words)

    def __repr__(self) -> str:
        if self.claim.on_average:
            return f"{self.name}: {self.verdict}, {self.estimate}"
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    # What is judged.

    @cached_property
    def rule(self) -> Rule:
        risk = 0.0 if self.never_settles else self.risk
        return replace(self.claim.rule, risk=risk, assume_normal=self.assume_normal)

    @property
    def unit(self) -> str:
        return self.design.unit

    @property
    def draws_run(self) -> int:
        """The count of draws, whether or not the statistic is defined on them."""
        return len(self.pairs)

    @property
    def series(self) -> tuple[Series, ...]:
        """Where in the long table the statistic's arguments are from."""
        return (self.second,) if self.claim.statistic.alone else (self.first, self.second)

    @property
    def overlap(self) -> float:
        return self._sharing.overlap

    # Draw by draw.

    @property
    def values(self) -> Array:
        """The statistic on each draw, NaN where it is undefined."""
        return _values(self)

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
        """The statistic on one draw."""
        return self.counted(self.values[self.draw_numbers == draw][0], 1)

    @property
    def worst_draw(self) -> int | None:
        """The draw that contradicts the claim most, if any does."""
        if self.held == self.draws:
            return None
        against = np.flatnonzero(self.defined & ~self.holds)
        return int(self.draw_numbers[against[self.rule.lead(self.values[against]).argmin()]])

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

    @property
    def missing_draws(self) -> list[int]:
        """The undefined draws that lack a score, because a run failed or was never made."""
        return self.draw_numbers[(self._paired.first.seeds == 0) | (self._paired.second.seeds == 0)].tolist()

    @property
    def failed(self) -> int:
        """The count of its runs that gave no score."""
        return sum(column.failed for column in self._columns)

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
        return self._totals(self.values, running=False)

    @cached_property
    def running_totals(self) -> Totals:
        """After each draw."""
        return self._totals(self.values, running=True)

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

    @cached_property
    def record(self) -> tuple[int, int, int]:
        """Wins, ties and losses, against the other model if there is one, and otherwise against the threshold."""
        if not self.claim.statistic.against_baseline or self.rule.rests_on == "record" or self.claim.above == 0:
            counts = self.totals.every
            return int(counts.held), int(counts.tied), int(counts.lost)
        return int((self.values > 0).sum()), int((self.values == 0).sum()), int((self.values < 0).sum())

    @cached_property
    def verdict(self) -> Verdict:
        """One of "survived", "died" and "undecided"."""
        if self._all_alike or self._could_be_one_of_many:
            return "undecided"
        return VERDICTS[int(self.rule.verdict(self.totals))]

    @cached_property
    def settled(self) -> bool:
        """Whether the verdict is safe from repeated looks, from the study's other claims and from failed runs."""
        is_safe = self._settled_but_for_failures and bool(self._outlasts_failures(self.totals, running=False))
        return is_safe and self.verdict != "undecided"

    @cached_property
    def settled_after_each(self) -> Array:
        if not self.design.sequential:
            return (np.arange(len(self.pairs)) == len(self.pairs) - 1) & self.settled
        draws_differ = np.arange(len(self.pairs)) >= self._copies
        totals = self.running_totals
        return self.rule.settled(totals) & draws_differ & self._outlasts_failures(totals, running=True)

    @property
    def settles_at(self) -> int | None:
        """The count of draws at which the present verdict was first settled; None while it is provisional.

        Questions come in no order, so they have none.
        """
        if not self.settled or not self.design.sequential:
            return None
        verdicts = self.rule.verdict(self.running_totals)
        return int((self.settled_after_each & (verdicts == verdicts[-1])).argmax()) + 1

    @property
    def held_back(self) -> str:
        """Why more draws like these would not settle it, if that is for some other reason than their spread."""
        if self.never_settles:
            return self.never_settles
        if self._settled_but_for_failures and not self.settled:
            return "It is not settled, because the runs that failed could overturn it."
        return ""

    @property
    def could_miss(self) -> float | None:
        """How common an unseen failure could be, one time in twenty. None if such failures could not overturn it."""
        if not self.pooled or self.verdict == "undecided":
            return None
        share = 1 - 0.05 ** (1 / float(self.pooled.draws))
        return share if self.rule.turns_on_failures(self.totals, share, self._possible) else None

    @cached_property
    def draws_until_settled(self) -> int | None:
        """The count in all that would settle it, if later draws are like these. None if none would."""
        if not self.draws or self.identical_draws or self.design.one_draw or self.held_back:
            return None
        if self.settled:
            return self.draws_run
        _, more = self.rule.draws_needed(self.totals, self.design.most_units)
        return total_with(more, self.draws, self.draws_run)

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
        """The one-sided 95% lower bound on the share of draws on which the claim holds."""
        low, _ = self.totals.every.bounds
        return Bound(low, self.draws, self.unit)

    @property
    def share_at_most(self) -> Counted:
        _, high = self.totals.every.bounds
        return Bound(high, self.draws, self.unit, is_lower=False)

    @property
    def range(self) -> Counted:
        """The lowest and the highest value on any draw."""
        values = self.values[self.defined]
        if len(values) < 2:
            return self.counted(values[0] if len(values) else math.nan, len(values))
        return self.counted(None, self.draws, values.min(), values.max())

    @cached_property
    def pooled(self) -> Pooled | None:
        pooled = self.totals.pooled
        if self.design.one_draw:
            return pooled if pooled.seeds else None
        return None if pooled.draws < 2 or self.identical_draws else pooled

    @cached_property
    def typical(self) -> Counted | None:
        """The typical value with its 95% interval; None with fewer than two draws, or on one sample seeds, to pool."""
        if not self.pooled:
            return None
        value = self.claim.statistic.scale.natural(self.pooled.mean)
        return self.counted(value, self.pooled.count, *self._natural(self.pooled.typical())).rounded(*self.claim.region)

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
        if not self.pooled or self.design.one_draw or not self.design.sequential or self._pooling is not Pooled:
            return None
        return self.counted(None, self.pooled.count, *self._natural(self.pooled.next_draw()))

    @property
    def interval_name(self) -> str:
        return self.totals.pooled.interval_name

    @cached_property
    def p(self) -> float | None:
        """Of a comparison, two-sided. It is the sign test's if the claim usually holds, and else is against no lead."""
        if self.rule.rests_on == "record":
            if self._all_alike:
                return None
            counts = self.totals.every.independent
            return float(tallies.sign_test(counts.held, counts.lost))
        return self.pooled.p if self.pooled and self._is_difference else None

    @property
    def p_adjusted(self) -> float | None:
        """Holm's, among the pairs of its ranking."""
        return self.adjust(self.p) if self.adjust and self.p is not None else None

    @property
    def repeats(self) -> float | None:
        """The chance that a lead that is shown on average keeps its sign on as many fresh draws. Both are noisy."""
        if not (self.pooled and self._is_difference and self.design.independent):
            return None
        if self.verdict == "undecided" or not self.claim.on_average or not self.pooled.differs_from(0):
            return None
        return float(special.stdtr(self.pooled.freedom, self.pooled.z / math.sqrt(2)))

    @property
    def margin(self) -> float | None:
        if self.claim.direction == "between" and self.claim.statistic.pooled_on == "plain":
            return self.claim.region[1] - self.read_against
        return self.claim.equivalence_margin if self.claim.statistic.has_known_units(self.metric) else self.claim.margin

    @property
    def read_against(self) -> float:
        """The threshold of a claim on average or on a score, and otherwise the statistic's value for no effect."""
        if self.claim.direction == "between":
            return sum(self.claim.region) / 2
        if self.claim.on_average or self.claim.statistic.alone:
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
        seeds = self._paired.first.seeds
        usable = self.in_pool & (seeds > 3)
        return estimates.heterogeneity(self._on_scale[usable], seeds[usable]) if usable.sum() > 1 else None

    @cached_property
    def style(self) -> str:
        statistic = self.claim.statistic
        if statistic.pooled_on != "plain":
            return statistic.scale.style
        if self.pooled and self.design.one_draw:
            return style_for(float(abs(self.pooled.mean) + self.pooled.error), float(self.pooled.error))
        if self.pooled and self.pooled.size == 1:
            return style_for(float(abs(self.pooled.mean) + self.pooled.sd), float(self.pooled.sd))
        return style_of(self.values)

    def counted(self, value: float | None, draws: int, low: float | None = None, high: float | None = None) -> Counted:
        """A number in this statistic's style and this finding's unit."""
        return Counted(value, draws, self.unit, self.style, low, high)

    def to_dict(self) -> dict[str, Any]:
        def fields(counted: Counted | None, *names: str) -> dict[str, Any] | None:
            return None if counted is None else {name: getattr(counted, name) for name in (*names, "draws")}

        claim, heterogeneity = self.claim, self.heterogeneity
        other = {"against": self.first.model} if claim.statistic.against_baseline else {"reference": self.first.test}
        wins, ties, losses = self.record
        return {
            **claim.model_dump(exclude_none=True),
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
            "failed": self.failed,
            "p": self.p,
            "repeats": self.repeats,
            "could_miss": self.could_miss,
            "held_back": self.held_back or None,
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

    def _natural(self, interval: Interval) -> tuple[float, float]:
        return within(self._possible, lambda: self.values, map(self.claim.statistic.scale.natural, interval))

    @property
    def _possible(self) -> tuple[float, float]:
        """The lowest and the highest value that the statistic can take."""
        statistic, (lowest, highest) = self.claim.statistic, self.metric.bounds
        if not statistic.of_means:
            return ANY
        return (lowest, highest) if statistic.alone else (lowest - highest, highest - lowest)

    @property
    def _on_scale(self) -> Array:
        return self.claim.statistic.scale.pooled(self.values)

    @property
    def _selected(self) -> Array:
        return self.draw_numbers == self.claim.found_on

    @cached_property
    def _paired(self) -> Paired:
        return Paired.of(self.pairs)

    @property
    def _columns(self) -> tuple[Column, ...]:
        return (self._paired.second,) if self.claim.statistic.alone else (self._paired.first, self._paired.second)

    @property
    def _is_difference(self) -> bool:
        return self.claim.statistic in (advantage, gap)

    @property
    def _is_mean(self) -> bool:
        return self._is_difference or self.claim.statistic == score

    @cached_property
    def _pooling(self) -> type[Pooled]:
        return pooling_for(self.metric, self.design, *self._columns) if self._is_mean else Pooled

    @property
    def _sharing(self) -> Sharing:
        tests = [HELD_OUT] if self.claim.statistic.held_out_overlap_suffices else [self.first.test, self.second.test]
        return max(self.design.sharing(test, self.metric.fitted) for test in tests)

    def _totals(self, values: Array, running: bool) -> Totals:
        selected = None if self.claim.found_on is None else self._selected
        overlap, freedom = self._sharing
        totals = self.rule.totals(values, overlap, selected, running, self._pooling, self.clusters)
        pooled = replace(totals.pooled, most_freedom=freedom)
        if self.claim.statistic == score:
            pooled = as_a_share(pooled, self.metric, self.design, self.second.test)
        if running or not self._is_mean or not self.design.keeps_models:
            return replace(totals, pooled=pooled)
        if self.design.one_draw:
            return replace(totals, pooled=self._over_seeds(pooled))
        pooled = replace(pooled, seeds=seeds_parts(self.design, *self._columns))
        if self.claim.on_average:
            return replace(totals, pooled=pooled)
        in_signs = luck_of_seeds_in_signs(self.rule.lead(values), self._columns)
        return Totals(totals.every.with_seeds(in_signs), totals.unselected.with_seeds(in_signs), pooled)

    def _over_seeds(self, of_the_draw: Pooled) -> Pooled:
        if not of_the_draw.draws:
            return of_the_draw
        first, second = self._paired.first, self._paired.second
        if self.claim.statistic == gap and np.array_equal(first.runs, second.runs):  # each seed met both test sets
            return over_seeds(of_the_draw.mean, replace(first, scores=first.scores - second.scores))
        return over_seeds(of_the_draw.mean, *self._columns)

    @property
    def never_settles(self) -> str:
        """Why no scores could settle it, or nothing."""
        if self.metric.direction_is_assumed and self.claim.needs_direction:
            return f"It is not settled until you say whether a higher {self.metric.label} is better."
        if self.design.assumption:
            return "It is not settled until you state the design."
        if self.design.keeps_models and not self._is_mean and max(len(each.seed_means) for each in self._columns) > 1:
            return f"It is not settled, because the same seeds meet every {self.unit}."
        return self.design.never_settles

    @property
    def _settled_but_for_failures(self) -> bool:
        return not self._all_alike and bool(self.rule.settled(self.totals))

    def _outlasts_failures(self, totals: Totals, running: bool) -> Array | bool:
        """Whether the verdict would be settled all the same, had each failed run given the worst score for it."""
        if not self.failed:
            return True
        verdict, has_failure = self.rule.verdict(totals), self._paired.has_failure
        outlasts = np.ones_like(verdict, bool)
        for direction, values in extremes(self._paired, self.values, self.claim.statistic, self.metric).items():
            filled = self._totals(values, running)
            stands = self.rule.settled(filled) & (self.rule.verdict(filled) == verdict)
            if self.claim.on_average:  # one score that may be anything can carry a mean anywhere
                unbounded = has_failure & ~np.isfinite(self.claim.statistic.scale.pooled(values))
                stands = stands & (estimates.total(unbounded, running) == 0)
            could_only_help = (verdict * self.claim.sign == direction) & (self.claim.direction != "between")
            outlasts = outlasts & (stands | could_only_help)
        return outlasts

    @property
    def _could_be_one_of_many(self) -> bool:
        """Whether it is a pair of a ranking that does not stand out, given the count of pairs."""
        return self.adjust is not None and (self.p_adjusted is None or self.p_adjusted >= 0.05)

    @property
    def _all_alike(self) -> bool:
        return self._copies == len(self.pairs)

    @cached_property
    def _copies(self) -> int:
        """A constant baseline or a perfect score may never vary, if other scores show that the draws do."""
        if ties_are_usual(self.metric, self.design, *self._columns):
            return 0
        own = min(self._paired.first.leading_copies, self._paired.second.leading_copies)
        if self.alike is not None and self.alike < own and _seeds_tie(self._paired[:own]):
            return self.alike
        return own


@lru_cache(maxsize=64)  # and not kept with each finding, since thousands of pairs may each have thousands of questions
def _values(finding: Finding) -> Array:
    paired, statistic, direction = finding._paired, finding.claim.statistic, finding.metric.higher_is_better
    at_once = statistic.on_means(paired.first.draw_means, paired.second.draw_means, direction)
    if at_once is not None:
        if statistic == score and paired.second.is_single_precision:  # 0.8 in 32 bits is not above 0.8
            for end in filter(math.isfinite, finding.claim.region):
                at_once[np.isclose(at_once, end, rtol=SINGLE_ROUNDING, atol=0)] = end
        return at_once
    values = []
    for draw, pair in zip(finding.draw_numbers, paired, strict=True):
        try:
            values.append(statistic(*pair, direction))
        except Exception as error:
            raise RunError(f"The statistic of '{finding.name}' failed on draw {draw}: {brief(error)}") from error
    return np.array(values)


def _seeds_tie(pairs: Sequence[Pair]) -> bool:
    return not any(len(side) and spread(side) for pair in pairs for side in pair)
