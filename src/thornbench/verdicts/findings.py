"""One claim's result as a reader gets it: its verdict, its tally and its estimates, each with its count."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from scipy import special

from thornbench.config.words import Words
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.designs.base import Design
from thornbench.display.counted import Counted, Tally
from thornbench.metrics.metric import Metric
from thornbench.verdicts import estimates, settling, tallies
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.estimates import Heterogeneity, Pooled, Reading
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.rules import FEWEST_DRAWS, VERDICTS, Rule, Verdict, total_with


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """What was found about a claim. `results.claims` holds one for each.

    Args:
        evidence: The claim's scores, and the totals that its verdict follows from.
        labels: The names that a file gave its draws.
        words: What sentences call the models and the test sets.
        adjust: What turns its p-value into Holm's, if it is a pair of a ranking.

    Example:
        >>> scores = {"draw": range(6), "score": [0.81, 0.83, 0.80, 0.84, 0.82, 0.82]}
        >>> tb.judge(scores, {"good": {"statistic": "score", "above": 0.7}}, metric="accuracy").claims["good"]
        good: survived, 0.82..., 95% interval 0.80... to 0.83... (6 draws)
    """

    evidence: Evidence
    labels: Mapping[int, str] = field(default_factory=dict)
    words: Words = field(default_factory=Words)
    adjust: Callable[[float], float] | None = None

    def __repr__(self) -> str:
        if self.claim.on_average:
            return f"{self.name}: {self.verdict}, {self.estimate}"
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    # What is judged.

    @property
    def name(self) -> str:
        return self.evidence.name

    @property
    def claim(self) -> Claim:
        return self.evidence.claim

    @property
    def metric(self) -> Metric:
        return self.evidence.metric

    @property
    def design(self) -> Design:
        return self.evidence.design

    @property
    def first(self) -> Series:
        """The model, test set and metric that the claim compares with."""
        return self.evidence.first

    @property
    def second(self) -> Series:
        """The claim's own model, test set and metric."""
        return self.evidence.second

    @property
    def rule(self) -> Rule:
        return self.evidence.rule

    @property
    def unit(self) -> str:
        return self.design.unit

    # Draw by draw.

    @property
    def values(self) -> Array:
        """The statistic on each draw, NaN where it is undefined."""
        return self.evidence.values

    def value_on(self, draw: int) -> Counted:
        """The statistic on one draw."""
        return self.evidence.counted(self.values[self.evidence.draw_numbers == draw][0], 1)

    @property
    def range(self) -> Counted:
        """The lowest and the highest value on any draw."""
        values = self.values[self.evidence.defined]
        if len(values) < 2:
            return self.evidence.counted(values[0] if len(values) else math.nan, len(values))
        return self.evidence.counted(None, self.draws, values.min(), values.max())

    @property
    def worst_draw(self) -> int | None:
        """The draw that contradicts the claim most, if any does."""
        if self.held == self.draws or not self.design.has_tally:
            return None
        against = self.evidence.defined & ~self.evidence.holds
        return int(self.evidence.draw_numbers[against][self.rule.lead(self.values[against]).argmin()])

    @property
    def held(self) -> int:
        """The count of draws on which the claim held."""
        return int(self.evidence.totals.every.held)

    @property
    def draws(self) -> int:
        """The count of draws on which the statistic is defined."""
        return self.evidence.draws

    @property
    def tally(self) -> Tally:
        """Both counts, as in "4 of 5 draws"."""
        return Tally(self.held, self.draws, self.unit)

    @cached_property
    def record(self) -> tuple[int, int, int]:
        """Wins, ties and losses, against the other model if there is one, and otherwise against the threshold."""
        if not self.claim.statistic.against_baseline or self.rule.counts_wins or self.claim.above == 0:
            counts = self.evidence.totals.every
            return int(counts.held), int(counts.tied), int(counts.lost)
        return int((self.values > 0).sum()), int((self.values == 0).sum()), int((self.values < 0).sum())

    @property
    def failed(self) -> int:
        """The count of its runs that gave no score."""
        return self.evidence.failed

    # The verdict.

    @cached_property
    def verdict(self) -> Verdict:
        """One of "survived", "died" and "undecided"."""
        if self.evidence.all_alike or not self.evidence.side or self._could_be_one_of_many:
            return "undecided"
        return VERDICTS[self.evidence.side]

    @cached_property
    def settled(self) -> bool:
        """Whether the verdict is safe from repeated looks, from the study's other claims and from failed runs."""
        return settling.is_settled(self.evidence) and self.verdict != "undecided"

    @cached_property
    def settles_at(self) -> int | None:
        """The count of draws at which the present verdict was first settled; None while it is provisional.

        Questions come in no order, so they have none.
        """
        if not self.settled or not self.design.sequential:
            return None
        verdicts = self.rule.verdict(self.evidence.running_totals)
        return int((settling.settled_after_each(self.evidence) & (verdicts == verdicts[-1])).argmax()) + 1

    @property
    def held_back(self) -> str:
        """Why more draws like these would not settle it, if that is for some other reason than their spread."""
        if self.evidence.never_settles:
            return self.evidence.never_settles
        if not self.settled and settling.is_settled_but_for_failures(self.evidence):
            return "It is not settled, because the runs that failed could overturn it."
        return ""

    @property
    def could_miss(self) -> float | None:
        """How common an unseen failure could be, one time in twenty. None if such failures could not overturn it."""
        evidence = self.evidence
        if not evidence.pooled or self.verdict == "undecided" or not self.design.has_tally:
            return None
        share = 1 - 0.05 ** (1 / float(evidence.pooled.draws))
        return share if self.rule.turns_on_failures(evidence.totals, share, evidence.possible) else None

    @cached_property
    def draws_until_settled(self) -> int | None:
        """The count in all that would settle it, if later draws are like these. None if none would."""
        evidence = self.evidence
        if not evidence.more_would_help or self.held_back:
            return None
        if self.settled:
            return evidence.draws_run
        _, more = self.rule.draws_needed(evidence.totals, self.design.most_units)
        return total_with(more, self.draws, evidence.draws_run)

    # Estimates.

    @cached_property
    def typical(self) -> Counted | None:
        """The typical value with its 95% interval; None with fewer than two draws, or on one sample seeds, to pool."""
        evidence, pooled = self.evidence, self.evidence.pooled
        if not pooled:
            return None
        value = self.claim.statistic.scale.natural(pooled.mean)
        return evidence.counted(value, pooled.count, *evidence.natural(pooled.typical())).rounded(*self.claim.region)

    @property
    def estimate(self) -> Counted:
        """The typical value, or failing that the one value or the range that there is."""
        if self.typical:
            return self.typical
        values = self.values[self.evidence.defined]
        return self.evidence.counted(values[0], len(values)) if len(set(values)) == 1 else self.range

    @property
    def next_draw(self) -> Counted | None:
        """Where the statistic falls on 95% of fresh draws."""
        evidence, pooled = self.evidence, self.evidence.pooled
        if not pooled or self.design.keeps_models or not self.design.sequential or evidence.pooling is not Pooled:
            return None
        return evidence.counted(None, pooled.count, *evidence.natural(pooled.next_draw()))

    @cached_property
    def p(self) -> float | None:
        """Of a comparison, two-sided. It is the sign test's if the claim usually holds, and else is against no lead."""
        evidence = self.evidence
        if self.rule.counts_wins:
            counts = evidence.totals.every.independent
            return None if evidence.all_alike else float(tallies.sign_test(counts.held, counts.lost))
        return evidence.pooled.p if evidence.pooled and evidence.is_difference else None

    @cached_property
    def p_adjusted(self) -> float | None:
        """Holm's, among the pairs of its ranking."""
        return self.adjust(self.p) if self.adjust and self.p is not None else None

    @property
    def repeats(self) -> float | None:
        """The chance that a lead that is shown on average keeps its sign on as many fresh draws. Both are noisy."""
        pooled = self.evidence.pooled
        if not (pooled and self.evidence.is_difference and self.design.independent):
            return None
        if self.verdict == "undecided" or not self.claim.on_average or not pooled.differs_from(0):
            return None
        return float(special.stdtr(pooled.freedom, pooled.z / math.sqrt(2)))

    @property
    def reading(self) -> Reading:
        """Whether the typical value differs from no effect, or for a claim on average from its threshold."""
        claim, pooled = self.claim, self.evidence.pooled
        if not pooled or self.draws < FEWEST_DRAWS:
            return "cannot see"
        scale, margin = claim.statistic.scale, claim.margin_of_reading(self.metric)
        return pooled.reading(float(scale.pooled(margin)) if margin else 0, float(scale.pooled(claim.read_against)))

    @property
    def heterogeneity(self) -> Heterogeneity | None:
        """For a correlation, whether draws differ by more than the noise of their seeds."""
        if self.claim.statistic.pooled_on != "fisher":
            return None
        seeds = self.evidence.paired.first.seeds
        usable = self.evidence.in_pool & (seeds > 3)
        return estimates.heterogeneity(self.evidence.on_scale[usable], seeds[usable]) if usable.sum() > 1 else None

    @property
    def _could_be_one_of_many(self) -> bool:
        """Whether it is a pair of a ranking that does not stand out, given the count of pairs."""
        return self.adjust is not None and (self.p_adjusted is None or self.p_adjusted >= 0.05)
