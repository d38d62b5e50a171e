"""What a count of successes shows, and Holm's adjustment. docs/methods.md gives each formula and its source."""

import math
from typing import Any

import numpy as np
from scipy import special

from thornbench.core.records import Array

Numbers = Any  # one number, or an array with one for each count of draws
Sides = tuple[Numbers, Numbers]  # where something is shown to be above a threshold, and where below


def share_bounds(held: int, draws: int) -> tuple[float, float]:
    """The two one-sided 95% Clopper-Pearson bounds on the share of draws on which a claim holds."""
    low = special.betaincinv(held, draws - held + 1, 0.05) if held else 0.0
    high = special.betaincinv(held + 1, draws - held, 0.95) if held < draws else 1.0
    return float(low), float(high)


def share_evidence(held: Numbers, draws: Numbers, share: float) -> tuple[Numbers, Numbers]:
    """The logs of two e-values: that the true share is above `share`, and that it is below.

    Each is the likelihood ratio against `share`, averaged over a uniform prior on its side.
    """
    failed = draws - held
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = special.betaln(held + 1, failed + 1) - special.xlogy(held, share) - special.xlogy(failed, 1 - share)
        above = whole + np.log(special.betainc(failed + 1, held + 1, 1 - share)) - np.log(1 - share)
        below = whole + np.log(special.betainc(held + 1, failed + 1, share)) - np.log(share)
    return np.where(share < 1, above, -np.inf), below


def share_shown(held: Numbers, draws: Numbers, share: float, risk: float) -> Sides:
    """Where a tally shows the true share to be above `share`, and where below. Each has half of the risk."""
    above, below = share_evidence(held, draws, share)
    return above >= math.log(2 / risk), below >= math.log(2 / risk)


def sign_test(wins: Numbers, losses: Numbers) -> Numbers:
    """The exact two-sided p-value."""
    return np.minimum(1, 2 * special.bdtr(np.minimum(wins, losses), wins + losses, 0.5))


def holm(p_values: Array, family: int) -> Array:
    """Holm's adjusted p-values, in the order given. Any of the `family` that are not given count as 1."""
    order = p_values.argsort()
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return adjusted.clip(max=1)
