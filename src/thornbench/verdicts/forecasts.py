"""The planner's arithmetic: what more draws, or more seeds, would do to a finding."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import special

from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.rules import FEWEST_DRAWS, Counts, EveryDraw, Totals

ASSURANCE = 0.8  # the chance that following the advice reaches its goal
MORE_SEEDS = 4  # the multiple of the present seeds that the advice considers
FEWEST_SEEDS = 8  # to split into halves
HALVINGS = 20
HALVED_DRAWS = 200


def _counts(start: int) -> Iterable[int]:
    """Every count up to 200 more, then steps of 2%."""
    count = start
    while count <= limits.DRAWS:
        yield count
        count = count + 1 if count < start + 200 else math.ceil(count * 1.02)


def draws_for_precision(pooled: Pooled, half_width: float) -> int | None:
    """The SD is itself uncertain: a later variance over the present one follows an F distribution."""
    if pooled.typical()[1] - pooled.mean <= half_width:
        return int(pooled.draws)
    for total in _counts(int(pooled.draws) + 1):
        more, freedom = total - pooled.draws, pooled.draws - 1
        growth = (freedom + more * special.fdtri(more, freedom, ASSURANCE)) / (total - 1)
        if Pooled(0, pooled.sd * math.sqrt(growth), total, pooled.overlap).typical()[1] <= half_width:
            return total
    return None


def too_close_to_call(required_share: float) -> tuple[float, float]:
    """Shares so near the required one that no modest count settles a claim: 90% to 98% by default."""
    return max(0.0, required_share - 0.05), min(1.0, required_share + 0.03)


def draws_to_decide(held: int, draws: int, required_share: float) -> int | None:
    """Future tallies are predicted from the present one, with Jeffreys' prior on the share.

    A claim still undecided at the floor is probably a close one, so the count must then also do at
    both edges of the shares that are too close to call.
    """
    from scipy.stats import betabinom, binom

    edges = too_close_to_call(required_share) if draws >= FEWEST_DRAWS else ()
    for total in _counts(max(draws + 1, FEWEST_DRAWS)):
        more = np.arange(total - draws + 1)
        forecasts = [betabinom.pmf(more, total - draws, held + 0.5, draws - held + 0.5)]
        forecasts += [binom.pmf(more, total - draws, share) for share in edges]
        decided = EveryDraw(required_share=required_share).verdict(Totals.of_tally(held + more, total)) != 0
        if all(chances[decided].sum() >= ASSURANCE for chances in forecasts):
            return total
    return None


def further_draws(finding: Finding) -> tuple[int | None, int | None]:
    """How many more defined draws would give a verdict, and how many would settle it; None if no count would.

    Later draws are taken to have the present share, mean and SD, and to be as unlucky as ASSURANCE allows.
    """
    more = np.array(list(_counts(finding.draws + 1))) - finding.draws
    decided, settled = np.zeros((2, len(more)), bool)
    for side in (1, -1):
        totals = _unlucky_totals(finding, more, side)
        reached = finding.rule.verdict(totals) == side
        decided |= reached
        settled |= reached & finding.rule.settled(totals)
    return _first(more[decided]), _first(more[settled])


def _unlucky_totals(finding: Finding, more: Array, side: int) -> Totals:
    """After so many more draws whose luck runs against survival (1), or against death (-1)."""
    from scipy.stats import binom

    now = finding.totals
    seen = now.unselected if now.unselected.draws else now.every
    held = binom.ppf(1 - ASSURANCE if side > 0 else ASSURANCE, more, seen.held / seen.draws).astype(int)
    with np.errstate(invalid="ignore", divide="ignore"):
        luck = special.ndtri(ASSURANCE) * now.pooled.sd * np.sqrt(more) / (now.pooled.draws + more)
    return Totals(
        Counts(now.every.held + held, now.every.draws + more),
        Counts(now.unselected.held + held, now.unselected.draws + more),
        now.pooled.after(more, -side * finding.claim.sign * luck),
    )


def _first(counts: Array) -> int | None:
    return int(counts[0]) if len(counts) else None


def narrowing_from_seeds(finding: Finding) -> float | None:
    """The share by which MORE_SEEDS times the seeds would narrow the interval.

    Two halves of a draw's seeds share its data, so their disagreement is seed noise alone.
    """
    pairs = [pair for pair, used in zip(finding.pairs, finding.in_pool, strict=True) if used][:HALVED_DRAWS]
    if not finding.pooled or not finding.pooled.sd or min(len(side) for pair in pairs for side in pair) < FEWEST_SEEDS:
        return None
    statistic, generator = finding.claim.statistic, np.random.default_rng(0)

    def halved(first: Array, second: Array) -> list[float]:
        order = generator.permutation(max(len(first), len(second)))
        parts = (np.array_split(order[order < len(side)], 2) for side in (first, second))
        return [statistic(first[a], second[b], finding.metric.higher_is_better) for a, b in zip(*parts, strict=True)]

    halves = statistic.scale.pooled(np.array([halved(*pair) for pair in pairs for _ in range(HALVINGS)]))
    halves = halves[np.isfinite(halves).all(axis=1)]
    if not len(halves):
        return None
    seed_share = min(1.0, float(np.mean(np.diff(halves) ** 2)) / 4 / float(finding.pooled.sd) ** 2)
    return 1 - math.sqrt(1 - seed_share * (1 - 1 / MORE_SEEDS))


def narrowing_from_draws(pooled: Pooled) -> float:
    now, later = (Pooled(0, 1, pooled.draws * times, pooled.overlap).typical()[1] for times in (1, MORE_SEEDS))
    return float(1 - later / now)
