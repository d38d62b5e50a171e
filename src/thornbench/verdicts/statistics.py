"""Statistics sum up the seeds of one draw. NaN means undefined, and is always reported as such."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.metrics.metric import Metric, log_loss

PooledOn = Literal["plain", "log", "fisher"]
DIGITS = 11  # Accuracies are fractions, so a ratio is often exactly 2. Rounding error must not decide a claim.
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-300, 301)])


@dataclass(frozen=True)
class Scale:
    """Where a statistic is pooled across draws. Zero on it means no effect."""

    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]
    style: str
    margin: float  # the smallest effect that matters, unless a claim sets its own
    precision: float  # the half-width that the planner aims for, unless told otherwise
    by_factor: bool = False  # whether margins and half-widths multiply

    def moved(self, value: float, margin: float, sign: int) -> float:
        """The value that lies a margin above or below another."""
        if self.by_factor:
            return value * margin**sign
        return value + sign * margin

    def pooled(self, values: Array | float) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.forward(np.asarray(values, float))

    def natural(self, value: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.back(np.asarray(value)))


SCALES = {
    "log": Scale(np.log, np.exp, "z,.2f", margin=1.25, precision=1.1, by_factor=True),
    "fisher": Scale(np.arctanh, np.tanh, "z.2f", margin=0.2, precision=0.1),
    "plain": Scale(np.asarray, np.asarray, "z.4f", margin=0.01, precision=0.005),
}


@dataclass(frozen=True, repr=False)
class Statistic:
    """Turns the scores of one draw's seeds into one number.

    Args:
        function: Takes two arrays with a score for each seed: on the claim's `reference` test set, then on its `test`.
        name: What the JSON calls it. By default the function's name.
        pooled_on: The scale on which draws are averaged: "log" for a ratio, "fisher" for a correlation.
        label: What prose calls it.
        oriented: Whether the function expects scores turned so that higher is better.
        against_baseline: Whether its first argument is the other model's scores on the same test set.
        held_out_overlap_suffices: Whether Nadeau and Bengio's correction is enough on resplits with a shift.
        between_seeds: Whether it is undefined for a single seed.
        of_means: Whether it is a mean or a difference of means, so that seeds need not pair up.
        alone: Whether it looks at one model on one test set, which it then gets as both arguments.

    Example:
        >>> worst_drop = tb.Statistic(lambda reference, test: (reference - test).max(), "worst_drop", oriented=True)
        >>> worst_drop([0.9, 0.8], [0.6, 0.7])
        0.3
    """

    function: Callable[[Array, Array], float]
    name: str = ""
    pooled_on: PooledOn = "plain"
    label: str = ""
    oriented: bool = False
    against_baseline: bool = False
    held_out_overlap_suffices: bool = False
    between_seeds: bool = False
    of_means: bool = False
    alone: bool = False

    def __post_init__(self) -> None:
        if self.pooled_on not in SCALES:
            raise InputError(f"Statistic: pooled_on should be one of {', '.join(SCALES)}.")
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", "statistic"))
        object.__setattr__(self, "label", self.label or self.name.replace("_", " "))

    def __repr__(self) -> str:
        return f"Statistic({self.name})"

    def __call__(self, held_out: Array, shifted: Array, higher_is_better: bool | None = True) -> float:
        if min(len(held_out), len(shifted)) < 1 + self.between_seeds:
            return math.nan
        sign = -1 if self.oriented and higher_is_better is False else 1
        value = self.function(sign * np.asarray(held_out, float), sign * np.asarray(shifted, float))
        return float(f"{float(value):.{DIGITS}g}")

    def on_means(self, first: Array, second: Array, higher_is_better: bool | None) -> Array | None:
        """Its value on every draw at once, from the means over seeds; None if it needs each seed's score."""
        if self == score:
            return significant(second)
        if self not in (gap, advantage):
            return None
        if higher_is_better is False:
            first, second = -first, -second
        return _less(first, second) if self == gap else _less(second, first)

    def has_known_units(self, metric: Metric) -> bool:
        """Whether a default margin means anything. A gain of 0.01 is small in accuracy, and may be anything in RMSE."""
        return self.pooled_on != "plain" or 0 < metric.bounds[1] < math.inf or metric == log_loss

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


def significant(values: Array) -> Array:
    """Rounded to DIGITS significant digits."""
    return _rounded(values, DIGITS - 1 - _magnitude(values))


def _magnitude(values: Array) -> Array:
    """The power of ten of each first digit."""
    return np.floor(np.log10(np.fmin(np.fmax(abs(values), 1e-288), 1e288))).astype(int)


def _rounded(values: Array, decimals: Array | int) -> Array:
    factor = _POWERS_OF_TEN[decimals + 300]
    return np.rint(values * factor) / factor


def _less(first: Array, second: Array) -> Array:
    """Rounded, so that means which differ by rounding error alone are tied, whatever their units."""
    size = np.maximum(abs(first), abs(second))
    unusual = np.flatnonzero((size >= 10) | ((size < 0.01) & (size > 0)))
    with np.errstate(invalid="ignore", over="ignore"):
        difference = first - second
        rounded = _rounded(difference, 13)
    if len(unusual):
        rounded[unusual] = _rounded(difference[unusual], 12 - _magnitude(size[unusual]))
    return rounded


def _difference(first: Array, second: Array) -> float:
    return float(_less(first.mean(keepdims=True), second.mean(keepdims=True))[0])


def _selection_gain(held_out: Array, shifted: Array) -> float:
    return _difference(shifted[held_out >= held_out.max() - 1e-13 * abs(held_out.max())], shifted)


def _advantage(baseline_shifted: Array, shifted: Array) -> float:
    return _difference(shifted, baseline_shifted)


def _score(_: Array, scores: Array) -> float:
    return float(scores.sum()) / len(scores)


def _of_seeds(function: Callable[[Array, Array], float], pooled_on: PooledOn, label: str = "") -> Statistic:
    name = function.__name__.removeprefix("_")
    return Statistic(function, name, pooled_on, label, held_out_overlap_suffices=True, between_seeds=True)


spread_ratio = _of_seeds(_spread_ratio, "log")
sd_ratio = _of_seeds(_sd_ratio, "log", "SD ratio")
correlation = _of_seeds(_correlation, "fisher")
rank_correlation = _of_seeds(_rank_correlation, "fisher")
selection_gain = Statistic(_selection_gain, "selection_gain", oriented=True, between_seeds=True)
gap = Statistic(_difference, "gap", oriented=True, of_means=True)
advantage = Statistic(_advantage, "advantage", oriented=True, against_baseline=True, of_means=True)
score = Statistic(_score, "score", of_means=True, alone=True)

STATISTICS = {
    statistic.name: statistic
    for statistic in (spread_ratio, sd_ratio, correlation, rank_correlation, selection_gain, gap, advantage, score)
}
