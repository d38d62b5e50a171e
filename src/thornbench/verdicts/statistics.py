"""Statistics sum up the seeds of one draw. NaN means undefined, and is always reported as such."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.records import Array


@dataclass(frozen=True)
class Scale:
    """Where a statistic is pooled across draws. Zero on it means no effect."""

    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]
    style: str
    margin: float  # the smallest effect that matters, unless a claim sets its own
    precision: float  # the half-width that the planner aims for, unless told otherwise

    def pooled(self, values: Array | float) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.forward(np.asarray(values, float))

    def natural(self, value: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.back(np.asarray(value)))


SCALES = {
    "log": Scale(np.log, np.exp, "z,.2f", margin=1.25, precision=1.1),
    "fisher": Scale(np.arctanh, np.tanh, "z.2f", margin=0.2, precision=0.1),
    "plain": Scale(np.positive, np.positive, "z.4f", margin=0.01, precision=0.005),
}


@dataclass(frozen=True)
class Statistic:
    """`function(held_out, shifted)` turns the scores of one draw's seeds into one number."""

    function: Callable[[Array, Array], float]
    name: str = ""
    pooled_on: Literal["plain", "log", "fisher"] = "plain"
    label: str = ""
    # Whether the function expects scores turned so that higher is better.
    oriented: bool = False
    # Whether it takes the baseline's shifted scores in place of the held-out ones.
    against_baseline: bool = False
    # Whether Nadeau and Bengio's correction is enough on resplits. Otherwise the widest is used.
    held_out_overlap_suffices: bool = False

    def __post_init__(self) -> None:
        if self.pooled_on not in SCALES:
            raise InputError(f"Statistic: pooled_on should be one of {', '.join(SCALES)}.")
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", "statistic"))
        object.__setattr__(self, "label", self.label or self.name.replace("_", " "))

    def __call__(self, held_out: Array, shifted: Array, higher_is_better: bool = True) -> float:
        sign = -1 if self.oriented and not higher_is_better else 1
        value = self.function(sign * np.asarray(held_out, float), sign * np.asarray(shifted, float))
        # Accuracies are fractions, so a ratio is often exactly 2. Rounding error must not decide a claim.
        return float(f"{float(value):.11g}")

    @property
    def scale(self) -> Scale:
        return SCALES[self.pooled_on]


def _ratio(shifted: float, held_out: float) -> float:
    if held_out == 0:
        return math.inf if shifted else math.nan
    return shifted / held_out


def spread(scores: Array) -> float:
    """Best less worst. Scores that differ by rounding error alone are tied."""
    low, high = float(scores.min()), float(scores.max())
    return 0.0 if math.isclose(low, high, rel_tol=1e-13) else high - low


def _spread_ratio(held_out: Array, shifted: Array) -> float:
    return _ratio(spread(shifted), spread(held_out))


def _sd_ratio(held_out: Array, shifted: Array) -> float:
    return _ratio(*(float(side.std()) if spread(side) else 0.0 for side in (shifted, held_out)))


def _correlation(held_out: Array, shifted: Array) -> float:
    if not spread(held_out) or not spread(shifted):
        return math.nan
    x, y = held_out - held_out.mean(), shifted - shifted.mean()
    return float(x @ y / math.sqrt((x @ x) * (y @ y)))


def _rank_correlation(held_out: Array, shifted: Array) -> float:
    from scipy.stats import rankdata

    return _correlation(rankdata(held_out.round(13)), rankdata(shifted.round(13)))


def _difference(first: Array, second: Array) -> float:
    return round(float(first.mean() - second.mean()), 13)


def _selection_gain(held_out: Array, shifted: Array) -> float:
    return _difference(shifted[held_out >= held_out.max() - 1e-13], shifted)


def _advantage(baseline_shifted: Array, shifted: Array) -> float:
    return _difference(shifted, baseline_shifted)


spread_ratio = Statistic(_spread_ratio, "spread_ratio", "log", held_out_overlap_suffices=True)
sd_ratio = Statistic(_sd_ratio, "sd_ratio", "log", label="SD ratio", held_out_overlap_suffices=True)
correlation = Statistic(_correlation, "correlation", "fisher", held_out_overlap_suffices=True)
rank_correlation = Statistic(_rank_correlation, "rank_correlation", "fisher", held_out_overlap_suffices=True)
selection_gain = Statistic(_selection_gain, "selection_gain", oriented=True)
gap = Statistic(_difference, "gap", oriented=True)
advantage = Statistic(_advantage, "advantage", oriented=True, against_baseline=True)

STATISTICS = {
    statistic.name: statistic
    for statistic in (spread_ratio, sd_ratio, correlation, rank_correlation, selection_gain, gap, advantage)
}
