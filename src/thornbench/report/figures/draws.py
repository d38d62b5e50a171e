"""Figures of any study's draws."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib import ticker

from thornbench.core.counted import Counted, Given, Part, Printable, how_many, join, plural, say, style_for
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.report.blocks import Block
from thornbench.report.figures import levels
from thornbench.report.figures.canvas import INK, Figure, Panel, name_of, name_set, panel, plain_log_ticks
from thornbench.report.published import Published
from thornbench.results import Results
from thornbench.show import wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.statistics import correlation, spread

Sides = tuple[Series, Series]

MOST_LARGE_DOTS = 12
MOST_SCATTERS = 12
MOST_COMPARISONS = 12


def statistic_axis(axes: Any, finding: Finding, values: Array) -> tuple[float, float]:
    """Scale the x axis for this statistic, shade the side on which the claim holds, and give its limits."""
    threshold, statistic = finding.claim.threshold, finding.claim.statistic
    shown = np.append(
        values[np.isfinite(values)], [threshold, *([] if statistic.alone else [statistic.scale.natural(0)])]
    )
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
    statistic = finding.claim.statistic
    x = f"{finding.metric.label if statistic.alone else statistic.label} (shaded: the claim holds)"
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


def sides_of_seeds(results: Published) -> Sides | None:
    """The two test sets on which seeds are compared: by the first claim that does so, or else across the shift."""
    claimed = [(f.first, f.second) for f in results.claims.values() if f.claim.statistic.between_seeds]
    usual = Series(MODEL, HELD_OUT, results.metric.name), Series(MODEL, SHIFTED, results.metric.name)
    there = [sides for sides in (*claimed, usual) if set(sides) <= set(results.series) and results.shows(*sides)]
    return there[0] if there and results.seed_range[1] > 1 else None


def seed_scores(results: Results, sides: Sides, draw: int) -> tuple[Array, Array]:
    return results.grid.pairs(*sides, by_seed=True)[results.draw_numbers.index(draw)]


def scatter(results: Published, sides: Sides, draw: int, of: int, spans: Sequence[float] = ()) -> Panel:
    """One dot a seed. `spans` fixes the width and height of the axes, so that panels can be compared."""
    scores, unit = seed_scores(results, sides, draw), results.unit
    x, y = (f"{name_set(side.test)} {levels.metric_of(results, side).label}" for side in sides)
    r = Counted(correlation(*scores), 1, unit)
    alt = f"One dot for each of {plural(len(scores[0]), 'seed')}: {y} against {x}."
    with panel(f"{name_of(draw, of, unit)}: r = {r}", alt, x, y, 2.7) as made:
        made.axes.plot(*scores, "o", color=INK, markersize=6, markeredgecolor="white", markeredgewidth=0.5, alpha=0.85)
        made.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
        for values, span, set_limits in zip(scores, spans, (made.axes.set_xlim, made.axes.set_ylim), strict=False):
            middle = (values.min() + values.max()) / 2 if len(values) else 0
            set_limits(middle - 0.56 * (span or 0.001), middle + 0.56 * (span or 0.001))
    return made


def joined(title: str, alt: str, names: Sequence[str], scores: Sequence[Array] | Array, metric: str) -> Panel:
    """Two sets of scores on one axis, with a line from each score to its partner."""
    with panel(title, alt, "", metric, 2.7) as made:
        made.axes.plot([0, 1], np.array(scores), "o-", color=INK, alpha=0.5, markersize=4)
        made.axes.set_xticks([0, 1], map(levels.shortened, names))
        made.axes.margins(x=0.25)
    return made


def spread_on(results: Published, draw: int, side: str) -> Counted:
    return _spread(results, Series(results.models[0], side, results.metric.name), draw)


def _spread(results: Published, series: Series, draw: int) -> Counted:
    scores = results.grid[series].by_draw[results.draw_numbers.index(draw)]
    value = spread(scores) if len(scores) and results.shows(series) else math.nan
    return Counted(value, 1, results.unit, style_for(value, 0) if value < 1e-4 else ".4f")


def one_draw(results: Published, draw: int, of: int) -> Printable:
    """Seeds on two test sets where that is what is claimed, and every model where there are several."""
    name, sides = name_of(draw, of, results.unit), sides_of_seeds(results)
    panels: list[Panel] = []
    caption: list[Part] = [Given(f"{name}.")]
    if sides:
        metric, tests = levels.metric_of(results, sides[0]).label, [name_set(side.test) for side in sides]
        panels.append(scatter(results, sides, draw, of))
        caption.append(
            say(
                "Best and worst seed differ in {} by {} on the {} set and by {} on the {} set. "
                "In the first panel one dot is one seed, and r is their correlation.",
                Given(metric),
                *(part for side in sides for part in (_spread(results, side, draw), Given(name_set(side.test)))),
            )
        )
        if len(results.levels) == len(sides):
            alt = "One line a seed, from its score on one test set to its score on the other."
            panels.append(joined(f"{name}: on one axis", alt, tests, seed_scores(results, sides, draw), metric))
            return Figure(panels, join([*caption, "In the second, one line is one seed."]))
    panels += levels.of_one_draw(results, draw, name)
    caption.append(say("In each row, one dot is the score of one seed ({}).", how_many(1, results.unit)))
    return Figure(panels, join(caption)) if panels else Block("")


def scatters(results: Published) -> Printable:
    if not (sides := sides_of_seeds(results)):
        return Block("")
    shown = results.draw_numbers[:MOST_SCATTERS]
    scores = results.grid.pairs(*sides, by_seed=True)[:MOST_SCATTERS]
    spans = [max((spread(each) for each in side if len(each)), default=0) for side in zip(*scores, strict=True)]
    caption = say(
        "The same pipeline on {} of {}. One dot is one seed, and r is their correlation. "
        "Every panel is drawn to the same scale, centred on its own seeds.",
        "each" if len(shown) == results.draws else say("the first {}", Given(len(shown))),
        how_many(results.draws, results.unit),
    )
    return Figure([scatter(results, sides, draw, results.draws, spans) for draw in shown], caption)


def paired_means(finding: Finding) -> Array:
    """The mean of each of the statistic's two arguments, on the draws that have both."""
    return np.array([[side.mean() for side in pair] for pair in finding.pairs if all(map(len, pair))]).reshape(-1, 2).T


def comparisons(results: Published) -> Printable:
    """Both things that a claim compares, on one axis: two models, or one model on two test sets."""
    compared = results.claims.values() if results.stated else results.pairs
    findings = [f for f in compared if f.claim.statistic.of_means and len(f.series) == 2 and f.draws]
    panels, unit = [], results.unit
    for finding in findings[:MOST_COMPARISONS]:
        of_models = finding.first.model != finding.second.model
        names = [side.model if of_models else name_set(side.test) for side in finding.series]
        alt = f"One line a {unit}, from {names[0]} to {names[1]}."
        metric = f"{name_set(finding.second.test)} " * of_models + finding.metric.label
        panels.append(joined(f"{finding.name}: held on {finding.tally}", alt, names, paired_means(finding), metric))
    caption = say(
        "Both sides of {} comparisons, over {}. One line is one {}. Lines that slope the same way agree.",
        "the" if len(panels) == len(findings) else say("the first {}", Given(len(panels))),
        how_many(results.draws, unit),
        unit,
    )
    return Figure(panels, caption) if panels else Block("")
