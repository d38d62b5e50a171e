"""Figures of how good each model is: its scores on each test set, and its calibration."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
from matplotlib import ticker

from thornbench.core.counted import Counted, Given, Part, Printable, how_many, join, plural, say
from thornbench.core.records import Array
from thornbench.core.runs import MODEL, Series
from thornbench.metrics.metric import Metric
from thornbench.report.blocks import Block
from thornbench.report.figures.canvas import GREY, INK, Figure, Panel, name_set, panel, series_colour
from thornbench.report.published import Published
from thornbench.show import tables
from thornbench.verdicts.levels import Level

ROWS_A_PANEL = 16
MOST_PANELS, MOST_PANELS_OF_A_DRAW = 6, 2
MOST_CURVES = 40


def metric_of(results: Published, series: Series) -> Metric:
    return next(metric for metric in results.metrics if metric.name == series.metric)


def shortened(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:10]}…{name[-9:]}"


def grouped(results: Published) -> Iterator[list[Level]]:
    """The rows of each panel: one metric in use, and as many whole test sets as fit."""
    in_use = [level for level in tables.in_order(results) if level.runs]
    size = max(1, ROWS_A_PANEL // len(results.models))
    for _, of_metric in groupby(in_use, lambda level: level.metric.name):
        tests = [list(rows) for _, rows in groupby(of_metric, lambda level: level.test)]
        for start in range(0, len(tests), size):
            yield [level for rows in tests[start : start + size] for level in rows]


def _rows(title: str, results: Published, rows: Sequence[Level], dots: Callable[[Series], Array], bars: bool) -> Panel:
    several_tests = len({level.test for level in rows}) > 1
    by_model = results.models != [MODEL]
    labels = [
        "\n".join(map(shortened, [level.model] * by_model + [name_set(level.test)] * (several_tests or not by_model)))
        for level in rows
    ]
    title += "" if several_tests or not by_model else f", on the {name_set(rows[0].test)} set"
    height = 1.05 + len(rows) * (0.36 if several_tests and by_model else 0.26)
    alt = f"A row of scores for each of: {'; '.join(labels)}.".replace("\n", ", ")
    with panel(title, alt, tables.metric_and_direction(rows[0].metric), height=height) as made:
        for place, level in enumerate(rows):
            scores, mean = dots(Series(level.model, level.test, level.metric.name)), level.estimate
            colour = series_colour(results.models.index(level.model))
            heights = place + (np.linspace(0.15, 0.35, len(scores)) if bars else np.zeros(len(scores)))
            made.axes.plot(scores, heights, "o", color=colour, alpha=0.55, markersize=2.5 if bars else 5)
            if bars:
                made.axes.plot([mean.low, mean.high], [place - 0.1] * 2, color=INK, linewidth=2)
                made.axes.plot([mean.value], [place - 0.1], "o", color=INK, markersize=4.5)
        made.axes.set_yticks(range(len(rows)), labels)
        made.axes.set_ylim(len(rows) - 0.4, -0.6)
        made.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    return made


def levels(results: Published) -> Printable:
    def dots(series: Series) -> Array:
        return results.grid[series].scores if results.draws == 1 else results.grid[series].means

    every, count = list(grouped(results)), plural(results.draws, results.unit)
    panels = [_rows(f"Mean over {count}", results, rows, dots, bars=True) for rows in every[:MOST_PANELS]]
    caption = say(
        "{} Over {}, a large dot is the mean{}, and a small dot is one {}.{}",
        _extremes(every[0]) if every else "",
        Given(count),
        ", its bar is the 95% interval" * (results.draws > 1),
        "seed" if results.draws == 1 else results.unit,
        " The table has the test sets that are not drawn." * (len(every) > MOST_PANELS),
    )
    return Figure(panels, caption) if panels else Block("")


def _extremes(rows: Sequence[Level]) -> Part:
    low, high = (pick(rows, key=lambda level: level.value) for pick in (min, max))
    ends = [Counted(each.value, each.estimate.draws, each.estimate.unit, each.estimate.style) for each in (low, high)]
    if low.value == high.value:
        return say("Mean {} is {}.", Given(low.metric.label), ends[0])
    return say("Mean {} runs from {} to {}.", Given(low.metric.label), *ends)


def of_one_draw(results: Published, draw: int, title: str) -> list[Panel]:
    place = results.draw_numbers.index(draw)
    return [
        _rows(title, results, rows, lambda series: results.grid[series].by_draw[place], bars=False)
        for rows in list(grouped(results))[:MOST_PANELS_OF_A_DRAW]
    ]


def curves(results: Published) -> dict[tuple[str, str], list[Array]]:
    """For each model and test set that has any, each draw's predicted and observed risk in bins."""
    found: dict[tuple[str, str], list[Array]] = {}
    for test in (test for test in results.tests if test not in results.masked):
        for model, runs in results.runs.items():
            binned = [np.array(run.diagnostics[test].calibration) for run in runs if test in run.diagnostics]
            found[model, test] = [curve for curve in binned if curve.size]
    return {key: each for key, each in found.items() if each}


def overestimate(binned: Sequence[Array]) -> float:
    """Predicted less observed risk. Bins hold equal shares of the rows, so their plain mean will do."""
    return (
        float(np.mean([predicted.mean() - observed.mean() for predicted, observed in binned])) if binned else math.nan
    )


def calibration(results: Published) -> Printable:
    panels, errors, unit = [], [], results.unit
    for (model, test), binned in list(curves(results).items())[:MOST_PANELS]:
        name = f"{model}, " * (results.models != [MODEL]) + f"{name_set(test)} set"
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
