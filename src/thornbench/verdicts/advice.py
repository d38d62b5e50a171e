"""From the draws so far: how many more, and whether more seeds, would settle each claim."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.findings import Finding

ASSURANCE = 0.8  # the chance that following the advice reaches its goal
MORE_SEEDS = 4  # the multiple of the present seeds that the advice considers
FEWEST_SEEDS = 8  # to split into halves
HALVINGS = 20
HALVED_DRAWS = 200


@dataclass(frozen=True)
class Advice:
    """Counts of draws are totals, and None where no count within the limit would do."""

    verdict: str
    draws: int
    draws_to_settle: int | None
    draws_to_show_share: int | None
    precision: float
    pooled_draws: int
    draws_for_precision: int | None
    narrowing_from_seeds: float | None
    narrowing_from_draws: float | None


def advise(finding: Finding, precision: float | None = None) -> Advice:
    """`precision` is a half-width in the statistic's own terms: a factor for a ratio."""
    scale, share, pooled = finding.claim.statistic.scale, finding.claim.required_share, finding.pooled
    precision = scale.precision if precision is None else precision
    half_width = float(scale.pooled(precision))
    if not 0 < half_width < math.inf:
        raise InputError(f"The precision for '{finding.name}' should be a half-width such as {scale.precision}.")
    run, selected = len(finding.values), finding.selected_draw is not None

    def in_all(needed: int | None, usable: int, selected: bool = False) -> int | None:
        """Allow for undefined draws at the rate seen so far. The selected draw is lost only once."""
        if needed is None or not usable:
            return None
        return run + math.ceil((needed - usable) * max(1, (run - selected) / usable))

    unbroken = finding.verdict == "survived" and finding.held == finding.draws and share < 1
    settle = draws_to_settle(finding.held, finding.draws, share) if finding.verdict == "undecided" else finding.draws
    return Advice(
        verdict=finding.verdict,
        draws=run,
        draws_to_settle=in_all(settle, finding.draws),
        draws_to_show_share=math.ceil(math.log(0.05) / math.log(share)) if unbroken else None,
        precision=precision,
        pooled_draws=pooled.draws if pooled else 0,
        draws_for_precision=in_all(draws_for_precision(pooled, half_width), pooled.draws, selected) if pooled else None,
        narrowing_from_seeds=narrowing_from_seeds(finding),
        narrowing_from_draws=_narrowing_from_draws(pooled) if pooled else None,
    )


def _counts(start: int) -> Iterable[int]:
    """Every count up to 200 more, then steps of 2%."""
    count = start
    while count <= limits.DRAWS:
        yield count
        count = count + 1 if count < start + 200 else math.ceil(count * 1.02)


def draws_for_precision(pooled: Pooled, half_width: float) -> int | None:
    """The SD is itself uncertain: a later variance over the present one follows an F distribution."""
    if pooled.typical()[1] - pooled.mean <= half_width:
        return pooled.draws
    for total in _counts(pooled.draws + 1):
        more, freedom = total - pooled.draws, pooled.draws - 1
        growth = (freedom + more * special.fdtri(more, freedom, ASSURANCE)) / (total - 1)
        if Pooled(0, pooled.sd * math.sqrt(growth), total, pooled.overlap).typical()[1] <= half_width:
            return total
    return None


def too_close_to_call(required_share: float) -> tuple[float, float]:
    """Shares so near the required one that no modest count settles a claim: 90% to 98% by default."""
    return max(0.0, required_share - 0.05), min(1.0, required_share + 0.03)


def draws_to_settle(held: int, draws: int, required_share: float) -> int | None:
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
        # The upper bound is below the required share exactly when this binomial tail is below 5%.
        died = special.bdtr(held + more, total, required_share) < 0.05
        settled = died | ((held + more) / total >= required_share)
        if all(chances[settled].sum() >= ASSURANCE for chances in forecasts):
            return total
    return None


def narrowing_from_seeds(finding: Finding) -> float | None:
    """The share by which MORE_SEEDS times the seeds would narrow the interval.

    Two halves of a draw's seeds share its data, so their disagreement is seed noise alone.
    """
    pairs = [pair for pair, used in zip(finding.pairs, finding.in_pool, strict=True) if used][:HALVED_DRAWS]
    if not finding.pooled or not finding.pooled.sd or min(len(first) for first, _ in pairs) < FEWEST_SEEDS:
        return None
    statistic, generator = finding.claim.statistic, np.random.default_rng(0)
    halves = statistic.scale.pooled(
        np.array(
            [
                [
                    statistic(first[half], second[half], finding.metric.higher_is_better)
                    for half in np.array_split(generator.permutation(len(first)), 2)
                ]
                for first, second in pairs
                for _ in range(HALVINGS)
            ]
        )
    )
    halves = halves[np.isfinite(halves).all(axis=1)]
    if not len(halves):
        return None
    seed_share = min(1.0, float(np.mean(np.diff(halves) ** 2)) / 4 / finding.pooled.sd**2)
    return 1 - math.sqrt(1 - seed_share * (1 - 1 / MORE_SEEDS))


def _narrowing_from_draws(pooled: Pooled) -> float:
    now, later = (Pooled(0, 1, pooled.draws * times, pooled.overlap).typical()[1] for times in (1, MORE_SEEDS))
    return 1 - later / now
