"""Figures of any study: each draw, each seed, each model's level, and its calibration."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import seaborn as sns
from matplotlib import ticker

from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series, whole_tests
from thornbench.display.counted import Counted, Given, Part, Printable, how_many, join, plural, say, style_for
from thornbench.metrics.metric import Metric
from thornbench.report.blocks import MOST_ROWS_UNFOLDED, TOP_ROWS, Block, shows_each_value
from thornbench.report.canvas import Figure, Picture, name_of, panel, series_colour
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


def every_draw(finding: Finding, colour: str) -> Picture:
    """One dot a draw, filled where the claim held. Infinite values sit on the edge."""
    count, unit = len(finding.values), finding.unit
    alt = f"One dot a {unit}: {wording.rule(finding)} held on {finding.tally}, with values {finding.range}."
    statistic = finding.claim.statistic
    x = f"{finding.metric.label if statistic.alone else statistic.label} (shaded: the claim holds)"
    with panel(f"Each of {plural(count, unit)}", alt, x, unit, height=1.85) as made:
        values = finding.values.clip(*shade_claim(made.axes, finding.claim, finding.values))
        for rows, fill in (
            (finding.evidence.holds, colour),
            (finding.evidence.defined & ~finding.evidence.holds, "white"),
        ):
            size = 42 if count <= MOST_LARGE_DOTS else 14
            dots = {"facecolor": fill, "edgecolor": colour, "linewidth": 1.2, "s": size, "clip_on": False, "zorder": 3}
            sns.scatterplot(x=values[rows], y=np.flatnonzero(rows), ax=made.axes, **dots)
        places = np.arange(0, count, math.ceil(count / 6))
        made.axes.set_yticks(places, finding.evidence.draw_numbers[places])
        made.axes.set_ylim(count - 0.4, -0.6)
    return made


def sides_of_seeds(results: Results) -> Sides | None:
    """The two test sets on which seeds are compared: by the first claim that does so, or else across the shift."""
    drawn = filter(shows_each_value, results.claims.values())
    claimed = [(each.first, each.second) for each in drawn if each.claim.statistic.between_seeds]
    usual = Series(MODEL, HELD_OUT, results.metric.name), Series(MODEL, SHIFTED, results.metric.name)
    candidates = [sides for sides in (*claimed, usual) if set(sides) <= set(results.inventory.series)]
    return candidates[0] if candidates and results.inventory.has_several_seeds and results.design.sequential else None


def seed_scores(results: Results, sides: Sides, draw: int) -> tuple[Array, Array]:
    return results.inventory.grid.pairs(*sides, by_seed=True)[results.draw_numbers.index(draw)]


def scatter(results: Results, sides: Sides, draw: int, of: int, spans: Sequence[float] = ()) -> Picture:
    """One dot a seed. `spans` fixes the width and height of the axes, so that panels can be compared."""
    scores, unit = seed_scores(results, sides, draw), results.unit
    x, y = (f"{metric_of(results, side).label} on {_name_test(results, side.test)}" for side in sides)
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
    scores = results.inventory.grid[series].by_draw[results.draw_numbers.index(draw)]
    value = spread(scores) if len(scores) and series in results.inventory.series else math.nan
    return Counted(value, 1, results.unit, style_for(value, 0) if value < 1e-4 else ".4f")


def one_draw(results: Results, draw: int, of: int) -> Printable:
    """Seeds on two test sets where that is what is claimed, and every model where there are several."""
    name, sides = name_of(draw, of, results.unit), sides_of_seeds(results)
    panels: list[Picture] = []
    caption: list[Part] = [Given(f"{name}.")]
    if sides:
        metric, tests = metric_of(results, sides[0]).label, [_name_test(results, side.test) for side in sides]
        panels.append(scatter(results, sides, draw, of))
        caption.append(
            say(
                "Best and worst seed differ in {} by {} on {} and by {} on {}. "
                "In the first panel one dot is one seed, and r is their correlation.",
                Given(metric),
                _spread(results, sides[0], draw),
                Given(tests[0]),
                _spread(results, sides[1], draw),
                Given(tests[1]),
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
    drawn = results.draw_numbers[:MOST_SCATTERS]
    scores = results.inventory.grid.pairs(*sides, by_seed=True)[:MOST_SCATTERS]
    spans = [max((spread(each) for each in side if len(each)), default=0) for side in zip(*scores, strict=True)]
    caption = say(
        "The same pipeline on {} of {}. One dot is one seed, and r is their correlation. "
        "Every panel is drawn to the same scale, centred on its own seeds.",
        "each" if len(drawn) == results.draws else say("the first {}", Given(len(drawn))),
        how_many(results.draws, results.unit),
    )
    return Figure([scatter(results, sides, draw, results.draws, spans) for draw in drawn], caption)


def paired_means(finding: Finding) -> Array:
    """The mean of each of the statistic's two arguments, on the draws that have both."""
    return (
        np.array([[side.mean() for side in pair] for pair in finding.evidence.pairs if all(map(len, pair))])
        .reshape(-1, 2)
        .T
    )


def comparisons(results: Results) -> Printable:
    """Both things that a claim compares, on one axis: two models, or one model on two test sets."""
    if not results.stated and (results.overall or len(results.tested) > MOST_COMPARISONS):
        return Block("")  # any few of so many pairs would be arbitrary
    drawn = filter(shows_each_value, results.tested)
    findings = [each for each in drawn if each.claim.statistic.of_means and len(each.evidence.series) == 2]
    panels, unit = [], results.unit
    for finding in findings[:MOST_COMPARISONS]:
        names, metric = [_name_test(results, side.test) for side in finding.evidence.series], finding.metric.label
        if finding.first.model != finding.second.model:
            names = [results.words.model(side.model) for side in finding.evidence.series]
            metric += f" on {_name_test(results, finding.second.test)}" if len(results.tests) > 1 else ""
        alt = f"One line a {unit}, from {names[0]} to {names[1]}."
        title = f"{finding.name}: held on" if results.stated else f"{names[1]} is ahead of {names[0]} on"
        panels.append(joined(f"{title} {finding.tally}", alt, names, paired_means(finding), metric))
    caption = say(
        "Both sides of {} comparisons, over {}. One line is one {}. Lines that slope the same way agree.",
        "the" if len(panels) == len(findings) else say("the first {}", Given(len(panels))),
        how_many(results.draws, unit),
        unit,
    )
    return Figure(panels, caption) if panels else Block("")


def _name_test(results: Results, test: str) -> str:
    return wording.name_test(test, results.words)


def metric_of(results: Results, series: Series) -> Metric:
    return next(metric for metric in results.metrics if metric.name == series.metric)


def _levels_of_draw(results: Results, draw: int, title: str) -> list[Picture]:
    """A row of seeds for each model and test set, in the study's metric."""
    place, whole = results.draw_numbers.index(draw), whole_tests(results.tests)
    levels = [level for level in tables.in_order(results) if level.metric == results.metric and level.test in whole]
    by_test: dict[str, list[Interval]] = {}
    for level in levels:
        scores = results.inventory.grid[Series(level.model, level.test, level.metric.name)].by_draw[place]
        if len(results.models) > 1:
            heading, label = f"{title}, on {_name_test(results, level.test)}", results.words.model(level.model)
        else:
            heading, label = title, _name_test(results, level.test)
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
    drawn = every[:MOST_PANELS]
    cut = Given(f"These are the first {MOST_PANELS} of {len(every):,} charts.") if len(every) > MOST_PANELS else ""
    caption = join([*dict.fromkeys(chart.caption for chart in drawn), cut])
    most_rows = TOP_ROWS if len(results.models) > MOST_ROWS_UNFOLDED else MOST_ROWS  # as many as the table shows
    return Figure([_picture(chart, most_rows) for chart in drawn], caption) if drawn else Block("")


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
