"""One figure for a paper: each claim against its threshold, then each model's level."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from thornbench.core.counted import Part, plural
from thornbench.core.render import one_line
from thornbench.show import tables, wording
from thornbench.show.intervals import VERDICT_COLOURS, Interval, draw_intervals
from thornbench.show.protocol import Shown
from thornbench.verdicts.claims import Claim

MOST_PANELS, MOST_ROWS = 40, 60


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    rows: Sequence[Interval]
    claim: Claim | None = None

    @property
    def height(self) -> float:
        return min(len(self.rows), MOST_ROWS) * (0.5 if self.claim else 0.34)


def plot(results: Shown, part: str | None) -> Figure:
    tables.require_part(part)
    makers = {"claims": _claims, "levels": _levels, "pairs": _pairs}
    every = [panel for name in ([part] if part else ["claims", "levels"]) for panel in makers[name](results)]
    panels = every[:MOST_PANELS]
    across = 1 if len(panels) < 4 else 2 if len(panels) < 13 else 3
    lines = [panels[at : at + across] for at in range(0, len(panels), across)]
    heights = [0.85 + max(panel.height for panel in line) for line in lines] or [1]
    figure = Figure(figsize=(6.5 if across == 1 else 4.6 * across, sum(heights) + 0.5), layout="constrained")
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights)
    for at, panel in enumerate(panels):
        _draw(figure.add_subplot(grid[at]), panel)
    dot = results.unit if results.draws > 1 else f"{results.unit} of a claim, or one seed of a level"
    key = f"{wording.heading(results)}. A small dot is one {dot}"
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


def _claims(results: Shown, of_pairs: bool = False) -> list[Chart]:
    """Claims that share an axis and a threshold share a panel."""
    groups: dict[tuple[str, str], tuple[Claim, list[Interval]]] = {}
    for finding in results.pairs if of_pairs else results.claims.values():
        claim = finding.claim
        axis = f"{claim.statistic.label} in {finding.metric.label} (shaded: {claim.direction} {claim.threshold:g})"
        label = f"{_short(finding.name)}\n{tables.verdict(finding)}\nheld on {finding.tally}"
        dots = finding.values[:0] if finding.masked else finding.values
        row = Interval(label, finding.estimate, dots, VERDICT_COLOURS[finding.verdict])
        held = finding.rule.phrase(finding.unit)
        title = f"Pairs on {wording.name_test(finding.second.test)}" if of_pairs else f"Claimed {held}"
        groups.setdefault((title, axis), (claim, []))[1].append(row)
    return [Chart(title, axis, rows, claim) for (title, axis), (claim, rows) in groups.items()]


def _pairs(results: Shown) -> list[Chart]:
    return _claims(results, of_pairs=True)


def _levels(results: Shown) -> list[Chart]:
    """A panel for each test set; or for a single model, a row for each."""
    groups: dict[tuple[str, str], list[Interval]] = {}
    for level in tables.in_order(results):
        test = wording.name_test(level.test)
        title, name = (f"On {test}", level.model) if len(results.models) > 1 else (level.model, test)
        label = f"{_short(name)}\n({plural(level.estimate.draws, results.unit)})"
        row = Interval(label, level.estimate, level.dots)
        groups.setdefault((title, tables.metric_and_direction(level.metric)), []).append(row)
    return [Chart(title, axis, rows) for (title, axis), rows in groups.items()]


def _draw(axes: Any, panel: Chart) -> None:
    rows, claim = panel.rows[:MOST_ROWS], panel.claim
    draw_intervals(axes, rows, claim)
    cut = f" (the first {MOST_ROWS} of {len(panel.rows):,})" if len(panel.rows) > MOST_ROWS else ""
    words = {"fontsize": 8, "parse_math": False}  # a user's dollar signs stay dollar signs
    axes.set_xlabel(textwrap.fill(one_line(panel.axis), 50, max_lines=2), **words)
    axes.set_title(_short(panel.title) + cut, loc="left", fontsize=9, fontweight="bold", parse_math=False)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _short(words: Part) -> str:
    text = one_line(words)
    return text if len(text) <= 44 else f"{text[:21]}…{text[-22:]}"
