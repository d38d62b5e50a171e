"""Numbers that the chapters read off a long run."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from thornbench import Counted, Finding, correlation
from thornbench.core.records import Array
from thornbench.display.counted import Tally


def defined_values(finding: Finding) -> Array:
    return finding.values[finding.evidence.defined]


def quantile(finding: Finding, share: float) -> Counted:
    values = defined_values(finding)
    return finding.evidence.counted(
        np.quantile(values, share, method="inverted_cdf") if len(values) else math.nan, len(values)
    )


def at_or_below(finding: Finding, value: float) -> Tally:
    return Tally(int((finding.values <= value).sum()), finding.draws)


def significant(finding: Finding, sign: int) -> Tally:
    """Draws on which the textbook test of a correlation gives p < 0.05, with this sign."""
    freedom = len(finding.evidence.pairs[0][0]) - 2
    t = special.stdtrit(freedom, 0.975)
    return Tally(int((sign * finding.values > t / math.sqrt(freedom + t**2)).sum()), finding.draws)


def first_draws(finding: Finding, count: int) -> Finding:
    whole = finding.evidence
    return replace(finding, evidence=replace(whole, draw_numbers=whole.draw_numbers[:count], pairs=whole.pairs[:count]))


def with_seeds(finding: Finding, seeds: slice) -> Finding:
    pairs = [(first[seeds], second[seeds]) for first, second in finding.evidence.pairs]
    return replace(finding, evidence=replace(finding.evidence, pairs=pairs))


def scatter_over_draws(finding: Finding, seeds: int) -> Counted:
    """The SD of the statistic over draws, had each draw only its first so many seeds."""
    values = defined_values(with_seeds(finding, slice(seeds)))
    return finding.evidence.counted(float(values.std(ddof=1)) if len(values) > 1 else math.nan, len(values))


def agreement_of_halves(finding: Finding) -> Counted:
    """How well the statistic on odd seeds tracks the statistic on even seeds, over draws."""
    odd, even = (with_seeds(finding, slice(start, None, 2)).values for start in (0, 1))
    both = np.isfinite(odd) & np.isfinite(even)
    return Counted(correlation(odd[both], even[both]) if both.any() else math.nan, int(both.sum()))


def hardest_threshold(finding: Finding) -> Counted:
    """The threshold at which the claim would just reach its required share."""
    share = finding.claim.required_share
    return quantile(finding, share if finding.claim.above is None else 1 - share)
