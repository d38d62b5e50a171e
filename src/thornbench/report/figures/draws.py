"""Figures of any study's draws."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker

from thornbench.core.counted import Counted, Given, how_many, plural, say
from thornbench.core.records import SIDES, Array
from thornbench.report.figures.canvas import GREY, INK, Figure, Panel, panel, plain_log_ticks, series_colour
from thornbench.verdicts import wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.results import Results
from thornbench.verdicts.statistics import correlation, spread

MOST_LARGE_DOTS = 12
MOST_SCATTERS = 12


def statistic_axis(axes: Any, finding: Finding, values: Array) -> tuple[float, float]:
    """Scale the x axis for this statistic, shade the side on which the claim holds, and give its limits."""
    threshold, statistic = finding.claim.threshold, finding.claim.statistic
    shown = np.append(values[np.isfinite(values)], [threshold, statistic.scale.natural(0)])
    if statistic.pooled_on == "log" and threshold > 0:
        low, high = shown[shown > 0].min() / 1.3, shown.max() * 1.3
        axes.set(xscale="log", xlim=(low, high))
        plain_log_ticks(axes.xaxis)
    else:
        if statistic.pooled_on == "fisher":
            shown = np.append(shown, [-1, 1])
        margin = 0.05 * np.ptp(shown) or 0.01
        low, high = shown.min() - margin, shown.max() + margin
        axes.set_xlim(low, high)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5))
    axes.axvspan(*((low, threshold) if finding.claim.above is None else (threshold, high)), color="#eceff3", zorder=0)
    axes.axvline(threshold, color=INK, linestyle="--", linewidth=1)
    return low, high


def every_draw(finding: Finding, colour: str) -> Panel:
    """One dot a draw, filled where the claim held. Infinite values sit on the edge."""
    count, unit = len(finding.values), finding.unit
    alt = f"One dot a {unit}: {wording.rule(finding)} held on {finding.tally}, with values {finding.range}."
    x = f"{finding.claim.statistic.label} (shaded: the claim holds)"
    with panel(f"Each of {plural(count, unit)}", alt, x, unit, height=1.85) as made:
        values = finding.values.clip(*statistic_axis(made.axes, finding, finding.values))
        for rows, fill in ((finding.holds, colour), (finding.defined & ~finding.holds, "white")):
            size = 42 if count <= MOST_LARGE_DOTS else 14
            dots = {"facecolor": fill, "edgecolor": colour, "linewidth": 1.2, "s": size, "clip_on": False, "zorder": 3}
            sns.scatterplot(x=values[rows], y=np.flatnonzero(rows), ax=made.axes, **dots)
        places = np.arange(0, count, math.ceil(count / 6))
        made.axes.set_yticks(places, finding.draw_numbers[places])
        made.axes.set_ylim(count - 0.4, -0.6)
    return made


def scatter(results: Results, draw: int, of: int, spans: Sequence[float] | None = None) -> Panel:
    """One dot a seed. `spans` fixes the width and height of the axes, so that panels can be compared."""
    scores = _scores_of(results, draw)
    metric, unit = results.metric.label, results.unit
    r = Counted(correlation(scores["held_out"].to_numpy(), scores["shifted"].to_numpy()), 1, unit)
    alt = f"Shifted against held-out {metric} for {plural(len(scores), 'seed')}."
    with panel(f"{name_of(draw, of, unit)}: r = {r}", alt, f"held-out {metric}", f"shifted {metric}", 2.7) as made:
        sns.scatterplot(scores, x="held_out", y="shifted", color=INK, s=36, alpha=0.85, ax=made.axes)
        made.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
        for side, span, set_limits in zip(SIDES, spans or (), (made.axes.set_xlim, made.axes.set_ylim), strict=False):
            middle = (scores[side].min() + scores[side].max()) / 2
            set_limits(middle - 0.56 * (span or 0.001), middle + 0.56 * (span or 0.001))
    return made


def name_of(draw: int, of: int, unit: str) -> str:
    """Scores made elsewhere may number their draws in any way."""
    return f"{unit.capitalize()} {draw} of {of}" if 1 <= draw <= of else f"{unit.capitalize()} {draw}, one of {of}"


def both_sides(results: Results, draw: int, of: int) -> Panel:
    scores = _scores_of(results, draw)
    alt = "One line a seed, from its held-out score to its shifted score."
    with panel(f"{name_of(draw, of, results.unit)}: on one axis", alt, "", results.metric.label, 2.7) as made:
        made.axes.plot(["held-out", "shifted"], scores[list(SIDES)].T, "o-", color=INK, alpha=0.5, markersize=4)
        made.axes.margins(x=0.25)
    return made


def spread_on(results: Results, draw: int, side: str) -> Counted:
    return Counted(spread(_scores_of(results, draw)[side].to_numpy()), 1, results.unit, ".4f")


def one_draw(results: Results, draw: int, of: int) -> Figure:
    caption = say(
        "{}. Best and worst seed differ in {} by {} on held-out patients and by {} after the shift. "
        "Each dot in the first panel, and each line in the second, is one seed; r is their correlation.",
        Given(name_of(draw, of, results.unit)),
        Given(results.metric.label),
        *(spread_on(results, draw, side) for side in SIDES),
    )
    return Figure([scatter(results, draw, of), both_sides(results, draw, of)], caption)


def scatters(results: Results) -> Figure:
    shown = results.draw_numbers[:MOST_SCATTERS]
    by_draw = results.scores[results.scores["draw"].isin(shown)].groupby("draw")[list(SIDES)]
    spans = (by_draw.max() - by_draw.min()).max().tolist()
    caption = say(
        "The same pipeline on {} of {}. One dot is one seed, and r is their correlation. "
        "Every panel is drawn to the same scale, centred on its own seeds.",
        "each" if len(shown) == results.draws else say("the first {}", Given(len(shown))),
        how_many(results.draws, results.unit),
    )
    return Figure([scatter(results, draw, results.draws, spans=spans) for draw in shown], caption)


def calibration(results: Results) -> Figure:
    panels, errors = [], []
    for side in SIDES:
        curves = np.array([np.mean(entry["result"][side]["calibration"], axis=1) for entry in _binned(results, side)])
        bias = float(np.mean(curves[:, 0] - curves[:, 1])) if len(curves) else math.nan
        errors.append(Counted(bias, len(curves), results.unit, "+z.3f"))
        title = f"{side.replace('_', '-').capitalize()} patients, {plural(len(curves), results.unit)}"
        with panel(title, "Observed against predicted risk.", "predicted risk", "share with the outcome") as made:
            made.axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
            for entry in _binned(results, side):
                made.axes.plot(*entry["result"][side]["calibration"], ".-", color=series_colour(0), alpha=0.4)
        panels.append(made)
    caption = say(
        "Predicted less observed risk averages {} on held-out patients and {} after the shift. One line is the first "
        "seed of one {}, and one dot an equal share of its patients. A calibrated model follows the diagonal.",
        *errors,
        results.unit,
    )
    return Figure(panels, caption)


def _scores_of(results: Results, draw: int) -> pd.DataFrame:
    return results.scores[results.scores["draw"] == draw]


def _binned(results: Results, side: str) -> list[dict[str, Any]]:
    return [entry for entry in results.entries if entry["result"][side]["calibration"][0]]
