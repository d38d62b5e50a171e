"""One figure for a paper: each claim against its threshold, then each model's level."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from thornbench.core.counted import Counted, Part, plural
from thornbench.core.records import Array
from thornbench.core.runs import Series
from thornbench.show import tables, wording
from thornbench.show.formats import one_line
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.evidence import Evidence

VERDICT_COLOURS = {"survived": "#0072B2", "died": "#C24F00", "undecided": "#5F6670"}  # after Okabe and Ito
INK = "#222222"
MOST_PANELS, MOST_ROWS, MOST_DOTS = 40, 60, 300


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Counted
    dots: Array
    colour: str = INK


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    rows: Sequence[Row]
    claim: Claim | None = None

    @property
    def height(self) -> float:
        return min(len(self.rows), MOST_ROWS) * (0.5 if self.claim else 0.34)


def plot(found: Evidence, part: str | None) -> Figure:
    makers = {"claims": _claims, "levels": _levels, "pairs": _pairs}
    every = [panel for name in ([part] if part else ["claims", "levels"]) for panel in makers[name](found)]
    panels = every[:MOST_PANELS]
    across = 1 if len(panels) < 4 else 2 if len(panels) < 13 else 3
    lines = [panels[at : at + across] for at in range(0, len(panels), across)]
    heights = [0.85 + max(panel.height for panel in line) for line in lines] or [1]
    figure = Figure(figsize=(6.5 if across == 1 else 4.6 * across, sum(heights) + 0.5), layout="constrained")
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights)
    for at, panel in enumerate(panels):
        _draw(figure.add_subplot(grid[at]), panel)
    dot = found.unit if found.draws > 1 else f"{found.unit} of a claim, or one seed of a level"
    key = f"{tables.heading(found)}. A small dot is one {dot}"
    cut = f" These are the first {MOST_PANELS} of {len(every):,} panels." if len(every) > MOST_PANELS else ""
    figure.supxlabel(f"{key}; a bar is a 95% interval.{cut}", fontsize=8)
    return figure


def as_file(figure: Figure, kind: str) -> bytes:
    """The same figure always gives the same bytes. A PDF has the embedded fonts that journals ask for."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}[kind]
    image = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "thornbench"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=200, metadata=undated)
    return image.getvalue()


def _claims(found: Evidence, of_pairs: bool = False) -> list[Panel]:
    """Claims that share an axis and a threshold share a panel."""
    groups: dict[tuple[str, str], tuple[Claim, list[Row]]] = {}
    for finding in found.pairs if of_pairs else found.claims.values():
        claim = finding.claim
        axis = f"{claim.statistic.label} in {finding.metric.label} (shaded: {claim.direction} {claim.threshold:g})"
        label = f"{_short(finding.name)}\n{tables.verdict(finding)}\nheld on {finding.tally}"
        row = Row(label, tables.estimate(finding), finding.values, VERDICT_COLOURS[finding.verdict])
        held = "on average" if claim.on_average else f"on every {found.unit}"
        title = f"Pairs on {wording.name_test(finding.second.test)}" if of_pairs else f"Claimed {held}"
        groups.setdefault((title, axis), (claim, []))[1].append(row)
    return [Panel(title, axis, rows, claim) for (title, axis), (claim, rows) in groups.items()]


def _pairs(found: Evidence) -> list[Panel]:
    return _claims(found, of_pairs=True)


def _levels(found: Evidence) -> list[Panel]:
    """A panel for each test set; or for a single model, a row for each."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for level in tables.in_order(found):
        test, column = wording.name_test(level.test), found.grid[Series(level.model, level.test, level.metric.name)]
        title, name = (f"On {test}", level.model) if len(found.models) > 1 else (level.model, test)
        label = f"{_short(name)}\n({plural(level.estimate.draws, found.unit)})"
        row = Row(label, level.estimate, column.scores if found.draws == 1 else column.means)
        groups.setdefault((title, tables.metric_and_direction(level.metric)), []).append(row)
    return [Panel(title, axis, rows) for (title, axis), rows in groups.items()]


def _draw(axes: Any, panel: Panel) -> None:
    rows, claim = panel.rows[:MOST_ROWS], panel.claim
    if claim and claim.statistic.pooled_on == "log" and claim.threshold > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5))
        axes.ticklabel_format(axis="x", useOffset=False)
    for place, row in enumerate(rows):
        dots, estimate = row.dots[np.isfinite(row.dots)][:MOST_DOTS], row.estimate
        axes.plot(dots, place + np.linspace(0.12, 0.32, len(dots)), ".", color=row.colour, alpha=0.45, markersize=3.5)
        if estimate.value is not None:
            axes.plot([estimate.value], [place - 0.08], "o", color=row.colour, markersize=5)
            if estimate.low is not None:
                axes.plot([estimate.low, estimate.high], [place - 0.08] * 2, color=row.colour, linewidth=2)
    if claim:
        axes.axvline(claim.threshold, color=INK, linestyle="--", linewidth=0.8)
        limits = axes.get_xlim()
        axes.axvspan(claim.threshold, limits[claim.sign > 0], color="#eceff3", zorder=0)
        axes.set_xlim(limits)
    cut = f" (the first {MOST_ROWS} of {len(panel.rows):,})" if len(panel.rows) > MOST_ROWS else ""
    words = {"fontsize": 8, "parse_math": False}  # a user's dollar signs stay dollar signs
    axes.set_yticks(range(len(rows)), [row.label for row in rows], **words)
    axes.set_xlabel(textwrap.fill(one_line(panel.axis), 50, max_lines=2), **words)
    axes.set_title(_short(panel.title) + cut, loc="left", fontsize=9, fontweight="bold", parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _short(words: Part) -> str:
    text = one_line(words)
    return text if len(text) <= 44 else f"{text[:21]}…{text[-22:]}"
