"""The one interval plot: a row for each estimate, on axes that the caller makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import ticker

from thornbench.core.records import Array
from thornbench.display.counted import Counted, Part
from thornbench.display.render import one_line, wrap
from thornbench.verdicts.claims import Claim

VERDICT_COLOURS = {"survived": "#0072B2", "died": "#C24F00", "undecided": "#5F6670"}  # after Okabe and Ito
INK, SHADE = "#222222", "#eceff3"
MOST_DOTS = 300


@dataclass(frozen=True)
class Interval:
    """A large dot for the estimate, a bar for its interval if it has one, and a small dot for each of `dots`."""

    label: str
    estimate: Counted | None
    dots: Array
    colour: str = INK


def draw_intervals(axes: Any, rows: Sequence[Interval], claim: Claim | None = None) -> None:
    """The first row is at the top. With a claim, the axis is that of `shade_claim`."""
    spanned: list[float] = []
    places = draw_rows(axes, [row.label for row in rows])
    for place, row in zip(places, rows, strict=True):
        dots, estimate = row.dots[np.isfinite(row.dots)][:MOST_DOTS], row.estimate
        spanned += dots.tolist()
        if estimate is None:
            axes.plot(dots, np.full(len(dots), place), "o", color=row.colour, alpha=0.55, markersize=5)
            continue
        axes.plot(dots, place + np.linspace(0.14, 0.34, len(dots)), ".", color=row.colour, alpha=0.45, markersize=3.5)
        if estimate.value is None:
            continue
        axes.plot([estimate.value], [place - 0.08], "o", color=row.colour, markersize=5)
        spanned.append(estimate.value)
        if estimate.low is not None and estimate.high is not None:
            axes.plot([estimate.low, estimate.high], [place - 0.08] * 2, color=row.colour, linewidth=2)
            spanned += [estimate.low, estimate.high]
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    if claim:
        shade_claim(axes, claim, np.array(spanned))


def row_heights(labels: Sequence[str]) -> Array:
    """In inches. A long name takes several lines, and a few rows can afford more air than many."""
    lines = np.array([label.count("\n") + 1 for label in labels])
    return np.maximum(0.06 + 0.14 * lines, 0.3 if len(labels) < 20 else 0)


def draw_rows(axes: Any, labels: Sequence[str]) -> Array:
    """Label the y axis from the top, and give the middle of each row. The shortest row is one unit high."""
    heights = row_heights(labels)
    heights /= heights.min(initial=np.inf)
    places = heights.cumsum() - heights / 2
    axes.set_yticks(places, labels, parse_math=False)  # a user's dollar signs stay dollar signs
    axes.set_ylim(heights.sum() + 0.05, -0.05)
    return places


def shade_claim(axes: Any, claim: Claim, values: Array) -> tuple[float, float]:
    """Scale the x axis for these values of the claim's statistic, shade where the claim holds, and give its limits."""
    rule, statistic = claim.rule, claim.statistic
    thresholds = [end for end in (rule.low, rule.high) if np.isfinite(end)]
    spanned = np.append(values[np.isfinite(values)], thresholds)
    if not statistic.alone:
        spanned = np.append(spanned, statistic.scale.natural(0))
    if statistic.pooled_on == "log" and min(thresholds) > 0:
        low, high = spanned[spanned > 0].min() / 1.3, spanned.max() * 1.3
        axes.set(xscale="log", xlim=(low, high))
        plain_log_ticks(axes.xaxis)
    else:
        if statistic.pooled_on == "fisher":
            spanned = np.append(spanned, [-1, 1])
        margin = 0.05 * np.ptp(spanned) or 0.01
        low, high = spanned.min() - margin, spanned.max() + margin
        axes.set_xlim(low, high)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5))
    axes.axvspan(max(rule.low, low), min(rule.high, high), color=SHADE, zorder=0)
    for threshold in thresholds:
        axes.axvline(threshold, color=INK, linestyle="--", linewidth=1)
    return low, high


def plain_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    if high / low > 4:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    else:
        axis.set_major_locator(ticker.MaxNLocator(5))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_locator(ticker.NullLocator())


def wrapped(name: Part, width: int = 28) -> str:
    """A name as a label. It is never cut, since two long names may differ anywhere."""
    return "\n".join(wrap(one_line(name), width))
