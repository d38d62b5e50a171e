"""The planner's arithmetic: what more draws, or more seeds, would do to a finding."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.verdicts.estimates import Pooled, summed
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.rules import ASSURANCE, FEWEST_DRAWS, counts_from, first_of, total_with

MORE_SEEDS = 4  # the multiple of the present seeds that the advice considers
FEWEST_SEEDS = 8  # to split into halves
HALVINGS = 20
HALVED_DRAWS = 200
_KEYS = (
    "verdict",
    "draws",
    "draws_to_settle",
    "draws_to_show_share",
    "precision",
    "pooled_draws",
    "draws_for_precision",
    "narrowing_from_seeds",
    "narrowing_from_draws",
    "settled",
    "draws_until_settled",
    "needs_more_data",
    "draws_to_detect",
)


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """For one finding. Counts of draws are totals, and None where no count within the limit would do.

    `half_width` and `detect` are in the statistic's own terms, which is a factor for a ratio.
    """

    finding: Finding
    half_width: float | None = None
    detect: float | None = None

    def __post_init__(self) -> None:
        scale = self.finding.claim.statistic.scale
        if self.half_width is not None and not 0 < scale.pooled(self.half_width) < math.inf:
            example = scale.precision
            raise InputError(f"The precision for '{self.finding.name}' should be a half-width such as {example}.")

    def __repr__(self) -> str:
        return f"Advice({self.to_dict()})"

    @property
    def verdict(self) -> str:
        return self.finding.verdict

    @property
    def settled(self) -> bool:
        return self.finding.settled

    @property
    def draws(self) -> int:
        return self._evidence.draws_run

    @property
    def pooled_draws(self) -> int:
        return self._evidence.pooled.count if self._evidence.pooled else 0

    @cached_property
    def draws_to_settle(self) -> int | None:
        """For a verdict other than undecided, which may still be provisional."""
        evidence = self._evidence
        if not evidence.more_would_help:
            return None
        if self.verdict != "undecided":
            return evidence.draws_run
        decide, settle = evidence.rule.draws_needed(evidence.totals, evidence.design.most_units)
        waits_for_other_pairs = evidence.side != 0  # for which only settling allows
        return total_with(settle if waits_for_other_pairs else decide, evidence.draws, evidence.draws_run)

    @property
    def draws_until_settled(self) -> int | None:
        return self.finding.draws_until_settled

    @property
    def needs_more_data(self) -> bool:
        finding = self.finding
        is_stuck = finding.evidence.pooled is not None and finding.draws_until_settled is None and not finding.held_back
        return bool(finding.design.no_verdict) or (is_stuck and not finding.design.independent)

    @property
    def draws_to_show_share(self) -> int | None:
        """For a claim that has never failed, to put the lower bound on its share above the required one."""
        finding, share = self.finding, self.finding.claim.required_share
        if not finding.rule.requires_a_share or finding.verdict != "survived" or finding.held < finding.draws:
            return None
        return math.ceil(math.log(0.05) / math.log(share)) if share < 1 else None

    @property
    def precision(self) -> float | None:
        """In units that we do not know, about half of the present half-width, which only fresh draws can reach."""
        pooled = self._evidence.pooled
        if self.half_width or self.finding.claim.statistic.has_known_units(self.finding.metric):
            return self.half_width or self.finding.claim.statistic.scale.precision
        if not pooled or not pooled.sd or pooled.overlap:
            return None
        return float(f"{(pooled.typical()[1] - pooled.mean) / 2:.1g}")

    @cached_property
    def draws_for_precision(self) -> int | None:
        pooled = self._evidence.pooled
        if not pooled or not self.precision or not self._evidence.more_would_help:
            return None
        half_width = float(self.finding.claim.statistic.scale.pooled(self.precision))
        total = draws_for_precision(pooled, half_width, self.finding.design.most_units)
        found_on = int(self._evidence.selected_draw is not None)  # that draw is lost to the pool only once
        total = total_with(total and total - pooled.count, pooled.count, self.draws - found_on)
        return total and total + found_on

    @cached_property
    def draws_to_detect(self) -> int | None:
        if not self._evidence.pooled or not self.detect or not self._evidence.more_would_help:
            return None
        return draws_to_detect(self._evidence.pooled, float(self.finding.claim.statistic.scale.pooled(self.detect)))

    @cached_property
    def narrowing_from_seeds(self) -> float | None:
        return narrowing_from_seeds(self._evidence)

    @property
    def narrowing_from_draws(self) -> float | None:
        pooled = self._evidence.pooled
        return narrowing_from_draws(pooled) if pooled and self._evidence.more_would_help else None

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _KEYS}

    @property
    def _evidence(self) -> Evidence:
        return self.finding.evidence


def draws_for_precision(pooled: Pooled, half_width: float, most: int = limits.DRAWS) -> int | None:
    """The SD is itself uncertain: a later variance over the present one follows an F distribution."""
    low, high = pooled.typical()
    if high - low <= 2 * half_width:
        return pooled.count
    totals, freedom = counts_from(int(pooled.draws) + 1, most), pooled.draws - 1
    more = totals - pooled.draws
    growth = (freedom + more * special.fdtri(more, freedom, ASSURANCE)) / (totals - 1)
    low, high = replace(pooled.at(totals), sd=pooled.sd * np.sqrt(growth)).typical()
    return _in_questions(first_of(totals[high - low <= 2 * half_width]), pooled)


def draws_to_detect(pooled: Pooled, lead: float) -> int | None:
    """The count at which a true lead of this size has a chance of ASSURANCE that its 95% interval excludes zero."""
    sd = pooled.sd or pooled.error * math.sqrt(pooled.draws)
    if not sd:
        return None
    lasting = pooled.overlap + summed(pooled.seeds).variance / sd**2  # what more units do not remove
    room = (lead / sd / (special.ndtri(0.975) + special.ndtri(ASSURANCE))) ** 2 - lasting
    if room <= 1e-12:
        return None
    # That is the count for a known SD. A t test needs a few more, or with little freedom many more.
    fewest = max(FEWEST_DRAWS, math.floor(1 / room))
    totals = counts_from(fewest, 100 * fewest)
    later = Pooled(0, sd, pooled.draws, pooled.overlap, seeds=pooled.seeds, evenness=pooled.evenness).at(totals)
    errors = special.stdtrit(later.freedom, 0.975) + special.stdtrit(later.freedom, ASSURANCE)
    return _in_questions(first_of(totals[errors * later.error <= lead]), pooled)


def _in_questions(count: int | None, pooled: Pooled) -> int | None:
    """Where there are clusters, more questions are taken to come in new clusters of the same size."""
    return None if count is None else math.ceil(count * pooled.size)


def narrowing_from_seeds(evidence: Evidence) -> float | None:
    """The share by which MORE_SEEDS times the seeds would narrow the interval.

    Two halves of a draw's seeds share its data, so their disagreement is seed noise alone.
    """
    if not evidence.pooled or not evidence.pooled.sd or evidence.design.keeps_models:
        return None
    pairs = []
    for place in np.flatnonzero(evidence.in_pool)[:HALVED_DRAWS]:
        pairs.append(evidence.pairs[place])
        if min(map(len, pairs[-1])) < FEWEST_SEEDS:
            return None
    statistic, generator = evidence.claim.statistic, np.random.default_rng(0)

    def halved(first: Array, second: Array) -> list[float]:
        order = generator.permutation(max(len(first), len(second)))
        parts = (np.array_split(order[order < len(side)], 2) for side in (first, second))
        return [statistic(first[a], second[b], evidence.metric.higher_is_better) for a, b in zip(*parts, strict=True)]

    halves = statistic.scale.pooled(np.array([halved(*pair) for pair in pairs for _ in range(HALVINGS)]))
    halves = halves[np.isfinite(halves).all(axis=1)]
    if not len(halves):
        return None
    seed_share = min(1.0, float(np.mean(np.diff(halves) ** 2)) / 4 / float(evidence.pooled.sd) ** 2)
    return 1 - math.sqrt(1 - seed_share * (1 - 1 / MORE_SEEDS))


def narrowing_from_draws(pooled: Pooled) -> float:
    plain = Pooled(0, pooled.sd or 1, pooled.draws, pooled.overlap, seeds=pooled.seeds)
    now, later = (plain.at(pooled.draws * times).typical()[1] for times in (1, MORE_SEEDS))
    return float(1 - later / now)
