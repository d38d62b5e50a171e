"""Figures of any study: each draw, each seed, each model's level, and its calibration."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import seaborn as sns
from matplotlib import ticker

from thornbench.core.counted import Counted, Given, Part, Printable, how_many, join, plural, say, style_for
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series, whole_tests
from thornbench.metrics.metric import Metric
from thornbench.report.blocks import MOST_ROWS_UNFOLDED, TOP_ROWS, Block, has_a_value_a_page
from thornbench.report.canvas import GREY, Figure, Picture, name_of, name_set, panel, series_colour
from thornbench.results import Results
from thornbench.show import conclusions, tables, wording
from thornbench.show.figures import Chart, charts
from thornbench.show.intervals import INK, Interval, shade_claim, wrapped
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.statistics import correlation, spread

Sides = tuple[Series, Series]

MOST_LARGE_DOTS = 12
MOST_SCATTERS = 12
MOST_COMPARISONS = 12
MOST_ROWS, LABEL_WIDTH = 40, 20
MOST_PANELS, MOST_PANELS_OF_A_DRAW = 6, 2
MOST_CURVES = 40


def every_draw(finding: Finding, colour: str) -> Picture:
    """One dot a draw, filled where the claim held. Infinite values sit on the edge."""
    count, unit = len(finding.values), finding.unit
    alt = f"One dot a {unit}: {wording.rule(finding)} held on {finding.tally}, with values {finding.range}."
    statistic = finding.claim.statistic
    x = f"{finding.metric.label if statistic.alone else statistic.label} (shaded: the claim holds)"
    with panel(f"Each of {plural(count, unit)}", alt, x, unit, height=1.85) as made:
        values = finding.values.clip(*shade_claim(made.axes, finding.claim, finding.values))
        for rows, fill in ((finding.holds, colour), (finding.defined & ~finding.holds, "white")):
            size = 42 if count <= MOST_LARGE_DOTS else 14
            dots = {"facecolor": fill, "edgecolor": colour, "linewidth": 1.2, "s": size, "clip_on": False, "zorder": 3}
            sns.scatterplot(x=values[rows], y=np.flatnonzero(rows), ax=made.axes, **dots)
        places = np.arange(0, count, math.ceil(count / 6))
        made.axes.set_yticks(places, finding.draw_numbers[places])
        made.axes.set_ylim(count - 0.4, -0.6)
    return made


def sides_of_seeds(results: Results) -> Sides | None:
    """The two test sets on which seeds are compared: by the first claim that does so, or else across the shift."""
    claimed = [(f.first, f.second) for f in results.claims.values() if f.claim.statistic.between_seeds]
    usual = Series(MODEL, HELD_OUT, results.metric.name), Series(MODEL, SHIFTED, results.metric.name)
    candidates = [sides for sides in (*claimed, usual) if set(sides) <= set(results.series)]
    return candidates[0] if candidates and results.seed_range[1] > 1 and results.design.sequential else None


def seed_scores(results: Results, sides: Sides, draw: int) -> tuple[Array, Array]:
    return results.grid.pairs(*sides, by_seed=True)[results.draw_numbers.index(draw)]


def scatter(results: Results, sides: Sides, draw: int, of: int, spans: Sequence[float] = ()) -> Picture:
    """One dot a seed. `spans` fixes the width and height of the axes, so that panels can be compared."""
    scores, unit = seed_scores(results, sides, draw), results.unit
    x, y = (f"{name_set(side.test)} {metric_of(results, side).label}" for side in sides)
    r = Counted(correlation(*scores), 1, unit)
    alt = f"One dot for each of {plural(len(scores[0]), 'seed')}: {y} against {x}."
    with panel(f"{name_of(draw, of, unit)}: r = {r}", alt, x, y, 2.7) as made:
        made.axes.plot(*scores, "o", color=INK, markersize=6, markeredgecolor="white", markeredgewidth=0.5, alpha=0.85)
        made.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
        for values, span, set_limits in zip(scores, spans, (made.axes.set_xlim, made.axes.set_ylim), strict=False):
            middle = (values.min() + values.max()) / 2 if len(values) else 0
            set_limits(middle - 0.56 * (span or 0.001), middle + 0.56 * (span or 0.001))
    return made


def joined(title: str, alt: str, names: Sequence[str], scores: Sequence[Array] | Array, metric: str) -> Picture:
    """Two sets of scores on one axis, with a line from each score to its partner."""
    with panel(title, alt, "", metric, 2.7) as made:
        made.axes.plot([0, 1], np.array(scores), "o-", color=INK, alpha=0.5, markersize=4)
        made.axes.set_xticks([0, 1], [wrapped(name, 18) for name in names])
        made.axes.margins(x=0.25)
    return made


def spread_on(results: Results, draw: int, side: str) -> Counted:
    return _spread(results, Series(results.models[0], side, results.metric.name), draw)


def _spread(results: Results, series: Series, draw: int) -> Counted:
    scores = results.grid[series].by_draw[results.draw_numbers.index(draw)]
    value = spread(scores) if len(scores) and results.shows(series) else math.nan
    return Counted(value, 1, results.unit, style_for(value, 0) if value < 1e-4 else ".4f")


def one_draw(results: Results, draw: int, of: int) -> Printable:
    """Seeds on two test sets where that is what is claimed, and every model where there are several."""
    name, sides = name_of(draw, of, results.unit), sides_of_seeds(results)
    panels: list[Picture] = []
    caption: list[Part] = [Given(f"{name}.")]
    if sides:
        metric, tests = metric_of(results, sides[0]).label, [name_set(side.test) for side in sides]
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
    panels += _levels_of_draw(results, draw, name)
    caption.append(say("In each row, one dot is the score of one seed ({}).", how_many(1, results.unit)))
    return Figure(panels, join(caption)) if panels else Block("")


def scatters(results: Results) -> Printable:
    sides = sides_of_seeds(results)
    if not sides:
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


def comparisons(results: Results) -> Printable:
    """Both things that a claim compares, on one axis: two models, or one model on two test sets."""
    compared = results.claims.values() if results.stated else results.pairs
    if not results.stated and len(compared) > MOST_COMPARISONS:  # any few of them would be arbitrary
        return Block("")
    paired = [f for f in compared if f.claim.statistic.of_means and len(f.series) == 2 and has_a_value_a_page(f)]
    findings = [finding for finding in paired if finding.draws and not finding.masked]
    panels, unit = [], results.unit
    for finding in findings[:MOST_COMPARISONS]:
        of_models = finding.first.model != finding.second.model
        names = [side.model if of_models else name_set(side.test) for side in finding.series]
        alt = f"One line a {unit}, from {names[0]} to {names[1]}."
        metric = f"{name_set(finding.second.test)} {finding.metric.label}" if of_models else finding.metric.label
        title = f"{finding.name}: held on" if results.stated else f"{names[1]} is ahead of {names[0]} on"
        panels.append(joined(f"{title} {finding.tally}", alt, names, paired_means(finding), metric))
    caption = say(
        "Both sides of {} comparisons, over {}. One line is one {}. Lines that slope the same way agree.",
        "the" if len(panels) == len(findings) else say("the first {}", Given(len(panels))),
        how_many(results.draws, unit),
        unit,
    )
    return Figure(panels, caption) if panels else Block("")


def metric_of(results: Results, series: Series) -> Metric:
    return next(metric for metric in results.metrics if metric.name == series.metric)


def _levels_of_draw(results: Results, draw: int, title: str) -> list[Picture]:
    """A row of seeds for each model and test set, in the study's metric."""
    place, whole = results.draw_numbers.index(draw), whole_tests(results.tests)
    levels = [level for level in tables.in_order(results) if level.metric == results.metric and level.test in whole]
    by_test: dict[str, list[Interval]] = {}
    for level in levels:
        scores = results.grid[Series(level.model, level.test, level.metric.name)].by_draw[place]
        if len(results.models) > 1:
            heading, label = f"{title}, on the {name_set(level.test)} set", level.model
        else:
            heading, label = title, name_set(level.test)
        row = Interval(wrapped(label), None, scores, series_colour(results.models.index(level.model)))
        by_test.setdefault(heading, []).append(row)
    axis, alt = tables.metric_and_direction(results.metric), say("One dot is one seed.")
    return [
        _picture(Chart(heading, axis, rows, alt)) for heading, rows in list(by_test.items())[:MOST_PANELS_OF_A_DRAW]
    ]


def _picture(chart: Chart, most_rows: int = MOST_ROWS) -> Picture:
    """At a phone's width, where labels must be narrower."""
    rows = [
        replace(row, label="\n".join(wrapped(line, LABEL_WIDTH) for line in row.label.split("\n")))
        for row in chart.rows[:most_rows]
    ]
    cut = f": the first {most_rows} of {len(chart.rows):,}" if len(chart.rows) > most_rows else ""
    narrow = replace(chart, rows=rows)
    alt = f"{chart.caption} A row for each of: {'; '.join(row.label for row in rows)}.".replace("\n", " ")
    with panel(chart.title + cut, alt, chart.axis, height=1.15 + narrow.height) as made:
        narrow.draw(made.axes)
    return made


def _charts(results: Results, part: str) -> Printable:
    every = charts(results, part)
    shown = every[:MOST_PANELS]
    cut = Given(f"These are the first {MOST_PANELS} of {len(every):,} charts.") if len(every) > MOST_PANELS else ""
    caption = join([*dict.fromkeys(chart.caption for chart in shown), cut])
    most_rows = TOP_ROWS if len(results.models) > MOST_ROWS_UNFOLDED else MOST_ROWS  # as many as the table shows
    return Figure([_picture(chart, most_rows) for chart in shown], caption) if shown else Block("")


def levels(results: Results) -> Printable:
    """Scores on different tasks share no scale, so across many the figure is of mean ranks."""
    return _charts(results, "overall" if results.overall else "levels")


def ranking(results: Results) -> Printable:
    """The figure that goes with the headline of a study that states no claim."""
    if results.overall or not conclusions.contests(results):
        return levels(results)
    return _charts(results, "differences")


def subgroups(results: Results) -> Block:
    table = tables.subgroups(results)
    return Block(table.html() + _charts(results, "subgroups").html() if table else "")


def curves(results: Results) -> dict[tuple[str, str], list[Array]]:
    """For each model and test set that has any, each draw's predicted and observed risk in bins."""
    by_set: dict[tuple[str, str], list[Array]] = {}
    for test in (test for test in whole_tests(results.tests) if test not in results.masked):
        for model, runs in results.runs.items():
            binned = [np.array(run.diagnostics[test].calibration) for run in runs if test in run.diagnostics]
            by_set[model, test] = [curve for curve in binned if curve.size]
    return {key: each for key, each in by_set.items() if each}


def overestimate(binned: Sequence[Array]) -> float:
    """Predicted less observed risk. Bins hold equal shares of the rows, so their plain mean will do."""
    return float(np.mean([predicted.mean() - observed.mean() for predicted, observed in binned]))


def calibration(results: Results) -> Printable:
    panels, errors, unit = [], [], results.unit
    for (model, test), binned in list(curves(results).items())[:MOST_PANELS]:
        name = f"{name_set(test)} set" if results.models == [MODEL] else f"{model}, {name_set(test)} set"
        errors.append(say("{} for {}", Counted(overestimate(binned), len(binned), unit, "+z.3f"), Given(name)))
        title = f"{name}: {plural(len(binned[:MOST_CURVES]), unit)}"
        with panel(title, "Observed against predicted risk.", "predicted risk", "share with the outcome") as made:
            made.axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
            for curve in binned[:MOST_CURVES]:
                made.axes.plot(*curve, ".-", color=series_colour(results.models.index(model)), alpha=0.4)
        panels.append(made)
    caption = say(
        "Predicted less observed risk averages {}. One line is the first seed of one of the {}, and one dot an equal "
        "share of its rows. A calibrated model follows the diagonal.",
        join(errors, "; "),
        how_many(results.draws, unit),
    )
    return Figure(panels, caption) if panels else Block("")
