"""Figures and tables of the hospital and its long runs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns

from thornbench import Counted, Finding, Results, Study, Thornbury
from thornbench.core.records import SIDES, Array
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Streams
from thornbench.display.counted import Given, Part, Text, how_many, join, plural, say
from thornbench.display.render import Tabular
from thornbench.report.canvas import GREY, Figure, Picture, panel, series_colour
from thornbench.show import wording
from thornbench.show.intervals import INK, VERDICT_COLOURS, plain_log_ticks, shade_claim
from thornbury import summaries
from thornbury.close_up import CloseUp

Colours = Mapping[str, str]
PATIENTS_SHOWN, CLOSE_UPS_SHOWN = 500, 8
VERDICTS = ("died", "undecided", "survived")
IN_WORDS = {
    "data.ward_kept": "share of the old wards kept",
    "data.ward_insight": "how much the hunch knows",
    "data.ward_noise": "how far the ward strays from severity",
    "model.epochs": "passes over the data",
    "model.learning_rate": "learning rate",
}


def reorganisation(study: Study, of: int) -> Figure:
    assert isinstance(study.data, Thornbury)
    first_draw = study.data.draw(Streams(study.root_seed, 1))
    panels, agreement = [], []
    for year, patients in (
        ("Collection year", first_draw.tests[HELD_OUT]),
        ("Deployment year", first_draw.tests[SHIFTED]),
    ):
        vitals, labs, ward = patients.inputs.T
        severity = (vitals + labs) / math.sqrt(2)
        agreement.append(Counted(float(np.corrcoef(severity, ward)[0, 1]), 1))
        alt = f"Ward level against severity, with correlation {agreement[-1]}."
        with panel(f"{year}, draw 1 of {of}", alt, "severity", "ward level") as made:
            sns.scatterplot(
                x=severity[:PATIENTS_SHOWN],
                y=ward[:PATIENTS_SHOWN],
                hue=np.where(patients.outcomes[:PATIENTS_SHOWN], "deteriorates", "stable"),
                hue_order=["deteriorates", "stable"],
                palette=[series_colour(3), GREY],
                s=9,
                linewidth=0,
                ax=made.axes,
            )
            made.axes.set(xlim=(-3.5, 3.5), ylim=(-3.5, 3.5))
            sns.move_legend(made.axes, "upper left", handletextpad=0, borderaxespad=0, markerscale=1.5)
        panels.append(made)
    caption = say(
        "Ward and severity correlate at {} in the collection year and at {} in the deployment year. "
        "One dot is one synthetic patient, from a sample of {}.",
        *agreement,
        Given(f"draw 1 of {of}"),
    )
    return Figure(panels, caption)


def histogram(axes: Any, values: Array, marks: Array, colour: str) -> None:
    """Draw bars across the axis as it is scaled, and a triangle over each mark. Infinite values sit on the edge."""
    edges = _evenly_across(axes, 31)
    counts, _ = np.histogram(values[~np.isnan(values)].clip(edges[0], edges[-1]), edges)
    axes.stairs(counts, edges, fill=True, color=colour, alpha=0.85)
    axes.set_ylim(0, 1.2 * max(counts.max(), 1))
    axes.plot(marks.clip(edges[0], edges[-1]), np.full(len(marks), 1.12 * counts.max()), "v", color=INK)


def distributions(long: Results, colours: Colours, marked: Results | None = None) -> Figure:
    panels = []
    for name, finding in long.claims.items():
        marks = marked.claims[name].values if marked else np.array([])
        title = f"{name.capitalize()}: held on {finding.tally}"
        alt = f"A histogram of the {wording.measure(finding)}, from {finding.range}."
        with panel(title, alt, f"{finding.claim.statistic.label} (shaded: the claim holds)", "draws", 2.6) as made:
            shade_claim(made.axes, finding.claim, np.append(finding.values, marks))
            histogram(made.axes, finding.values, marks, colours[name])
        panels.append(made)
    tallies = join([say("“{}” held on {}", Given(name), each.tally) for name, each in long.claims.items()], "; ")
    triangles = say(" Triangles mark the front page's {}.", how_many(marked.draws)) if marked else ""
    return Figure(
        panels, say("The claim {}. A bar counts draws; the dashed line is the threshold.{}", tallies, triangles)
    )


def narrowing(long: Finding, many_seeds: Finding, colour: str) -> Figure:
    label, draws, seeds = long.claim.statistic.label, len(long.values), len(many_seeds.evidence.pairs[0][0])
    counts = np.unique(np.geomspace(5, draws, 30).round().astype(int))
    so_far = (summaries.first_draws(long, count).typical for count in counts)
    estimates = [typical for typical in so_far if typical]
    alt = "The interval for the typical value, as draws are added."
    with panel(f"More draws: up to {plural(draws, 'draw')}", alt, "draws", f"typical {label}") as by_draws:
        x, low, high = [e.draws for e in estimates], [e.low for e in estimates], [e.high for e in estimates]
        by_draws.axes.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
        by_draws.axes.plot(x, [e.value for e in estimates], color=colour)
        by_draws.axes.axhline(0, color=INK, linewidth=0.8)
        by_draws.axes.set(xscale="log", xlim=(4.5, draws * 1.1))
        plain_log_ticks(by_draws.axes.xaxis)
    counts = np.unique(np.geomspace(5, seeds, 8).round().astype(int))
    title = f"More seeds: {plural(len(many_seeds.values), 'draw')}"
    alt = "The scatter between draws as seeds are added, beside what seed noise alone would give."
    with panel(title, alt, "seeds a draw", f"standard deviation of the {label} between draws") as by_seeds:
        scatter = [summaries.scatter_over_draws(many_seeds, count).value for count in counts]
        sns.lineplot(x=counts, y=scatter, marker="o", color=colour, label="measured", ax=by_seeds.axes)
        sns.lineplot(
            x=counts, y=1 / np.sqrt(counts - 1), color=GREY, linestyle="--", label="seed noise alone", ax=by_seeds.axes
        )
        by_seeds.axes.set(xscale="log", ylim=(0, None))
        plain_log_ticks(by_seeds.axes.xaxis)
    caption = say(
        "First panel: the estimate and its 95% interval, ending at {}. "
        "Second panel: one dot is the scatter between draws at that many seeds, ending at {}.",
        wording.typical(long),
        summaries.scatter_over_draws(many_seeds, seeds),
    )
    return Figure([by_draws, by_seeds], caption)


def fresh_samples(close_up: CloseUp, colour: str) -> Figure:
    panels, shown = [], min(CLOSE_UPS_SHOWN, close_up.draws)
    for side in SIDES:
        title = f"Fresh {side.replace('_', '-')} samples, {shown} of {plural(close_up.draws, 'draw')}"
        alt = f"For fixed models, the correlation moves with a standard deviation of {close_up.movement(side)}."
        with panel(title, alt, "correlation", "draw") as made:
            values = close_up.correlations(side)[:shown]
            rows = np.repeat(np.arange(1, shown + 1), values.shape[1])
            sns.scatterplot(x=values.ravel(), y=rows, color=colour, alpha=0.6, s=28, ax=made.axes)
            made.axes.set(xlim=(-1.05, 1.05), ylim=(shown + 0.6, 0.4), yticks=range(1, shown + 1))
        panels.append(made)
    caption = say(
        "With the models fixed, a new held-out sample moves the correlation by a standard deviation of {}, and a new "
        "shifted sample by {}. One row is one set of trained models; one dot is one new sample.",
        *map(close_up.movement, SIDES),
    )
    return Figure(panels, caption)


def verdicts_by_world(worlds: Mapping[str, Results]) -> Tabular:
    def cell(finding: Finding) -> Text:
        template = "{}: held on {}; typical value {}. {}"
        return say(template, finding.verdict, finding.tally, wording.typical(finding), wording.left_out(finding))

    rows: list[list[Part]] = [[world, *map(cell, results.claims.values())] for world, results in worlds.items()]
    return Tabular(["World", *map(Given, next(iter(worlds.values())).claims)], rows)


def verdict_map(table: pd.DataFrame, draws: int) -> Figure:
    rows, columns = table.columns[:2]
    panels, tallies = [], []
    for name, cells in table.groupby("claim", sort=False):
        cells = cells.assign(
            shade=cells["verdict"].map(VERDICTS.index),
            text=cells["verdict"] + "\n" + cells["held"].astype(str) + " of " + cells["draws"].astype(str),
        )
        shades, texts = (cells.pivot(index=rows, columns=columns, values=value) for value in ("shade", "text"))
        survived = f"{(cells['verdict'] == 'survived').sum()} of {len(cells)} settings"
        tallies.append(say("“{}” survives in {}", Given(name), Given(survived)))
        alt = f"A grid of verdicts. The claim survives in {survived}."
        with panel(
            f"{name.capitalize()}: {plural(draws, 'draw')} a cell", alt, IN_WORDS[columns], IN_WORDS[rows], 3.1
        ) as made:
            sns.heatmap(
                shades.rename(index="{:g}".format, columns="{:g}".format),
                annot=texts.to_numpy(),
                fmt="",
                annot_kws={"size": 8.5},
                cmap=[VERDICT_COLOURS[verdict] for verdict in VERDICTS],
                vmin=0,
                vmax=2,
                cbar=False,
                linewidths=2,
                ax=made.axes,
            )
            made.axes.tick_params(length=0, labelrotation=0)
        panels.append(made)
    caption = say(
        "The claim {}. One cell is one setting, with its verdict and the draws on which the claim held, out of {}.",
        join(tallies, "; "),
        how_many(draws),
    )
    return Figure(panels, caption)


def thresholds(long: Results, colours: Colours) -> Figure:
    limits = [
        say("“{}” reaches it at a threshold of {}", Given(name), summaries.hardest_threshold(finding))
        for name, finding in long.claims.items()
    ]
    caption = say(
        "The dotted line is the share needed to survive: {}. The curve is the share of {} on which the claim "
        "would hold at each threshold, and the dashed line is the threshold in use.",
        join(limits, "; "),
        how_many(long.draws),
    )
    return Figure([_threshold_curve(finding, colours[name]) for name, finding in long.claims.items()], caption)


def _evenly_across(axes: Any, points: int) -> Array:
    low, high = axes.get_xlim()
    if axes.get_xscale() == "log":
        return np.geomspace(low, high, points)
    return np.linspace(low, high, points)


def _threshold_curve(finding: Finding, colour: str) -> Picture:
    claim, values = finding.claim, summaries.defined_values(finding)
    x = f"threshold for the {claim.statistic.label}"
    alt = "The share of draws on which the claim holds, for every threshold."
    with panel(f"{finding.name.capitalize()}: {plural(finding.draws, 'draw')}", alt, x, "share of draws", 2.6) as made:
        shade_claim(made.axes, finding.claim, values)
        made.axes.patches[0].remove()  # here x is a threshold, so neither side of it "holds"
        tried = _evenly_across(made.axes, 300)
        rules = (claim.model_copy(update={claim.direction: at}).rule for at in tried)
        shares = [rule.holds(values).sum() / max(len(values), 1) for rule in rules]
        made.axes.plot(tried, shares, color=colour, linewidth=2)
        made.axes.axhline(claim.required_share, color=INK, linestyle=":", linewidth=1)
        made.axes.set_ylim(0, 1.03)
    return made
