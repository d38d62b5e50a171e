"""Whether a model's predicted risks are right: a figure, and a sentence where they are far off."""

from collections.abc import Sequence

import numpy as np

from thornbench.core.records import Array
from thornbench.core.runs import MODEL, whole_tests
from thornbench.display.counted import Counted, Given, Printable, Text, how_many, join, plural, say
from thornbench.report.blocks import Block
from thornbench.report.canvas import GREY, Figure, panel, series_colour
from thornbench.results import Results
from thornbench.show import wording

MOST_PANELS, MOST_CURVES, MOST_SENTENCES = 6, 40, 2
FAR_OFF = 0.1  # mean predicted less observed risk


def curves(results: Results) -> dict[tuple[str, str], list[Array]]:
    """For each model and test set that has any, each draw's predicted and observed risk in bins."""
    by_set: dict[tuple[str, str], list[Array]] = {}
    for test in whole_tests(results.tests):
        for model, runs in results.runs.items():
            binned = [np.array(run.diagnostics[test].calibration) for run in runs if test in run.diagnostics]
            by_set[model, test] = [curve for curve in binned if curve.size]
    return {key: each for key, each in by_set.items() if each}


def mean_risks(binned: Sequence[Array]) -> Array:
    """Predicted and observed risk, by draws. Bins are equal, unless a third row gives each one's share of the rows."""
    return np.array([np.average(each[:2], axis=1, weights=each[2] if len(each) > 2 else None) for each in binned]).T


def miscalibration(results: Results) -> Text:
    """A sentence for each test set on which a model's risks are far off, the same way on every draw."""
    sentences: dict[str, Text] = {}
    for (model, test), binned in curves(results).items():
        predicted, observed = mean_risks(binned)
        errors = predicted - observed
        if abs(errors.mean()) >= FAR_OFF and (errors * errors.mean() > 0).all():
            sentence = say(
                "On {}, {} is miscalibrated: its predicted risk averages {}, and the observed share is {} ({}).",
                Given(wording.name_test(test, results.words)),
                _name(results, model),
                *(Counted(float(risks.mean()), len(binned), style=".0%").bare for risks in (predicted, observed)),
                how_many(len(binned), results.unit),
            )
            sentences.setdefault(test, sentence)
    return join(list(sentences.values())[:MOST_SENTENCES])


def figure(results: Results) -> Printable:
    panels, errors, unit = [], [], results.unit
    for (model, test), binned in list(curves(results).items())[:MOST_PANELS]:
        name = wording.name_test(test, results.words)
        if len(results.models) > 1:
            name = f"{_name(results, model)} on {name}"
        predicted, observed = mean_risks(binned).mean(axis=1)
        errors.append(say("{} for {}", Counted(predicted - observed, len(binned), unit, "+z.3f"), Given(name)))
        title = f"{name}: {plural(len(binned[:MOST_CURVES]), unit)}"
        with panel(title, "Observed against predicted risk.", "predicted risk", "share with the outcome") as made:
            made.axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
            for curve in binned[:MOST_CURVES]:
                made.axes.plot(*curve[:2], ".-", color=series_colour(results.models.index(model)), alpha=0.4)
        panels.append(made)
    caption = say(
        "Predicted less observed risk averages {}. One line is the first seed of one of the {}, and one dot a group "
        "of its rows with like risks. A calibrated model follows the diagonal.",
        join(errors, "; "),
        how_many(results.draws, unit),
    )
    return Figure(panels, caption) if panels else Block("")


def _name(results: Results, model: str) -> Given:
    name = results.words.model(model)
    return Given("the model" if name == MODEL else name)
