"""Charts of results, each drawn on any axes, and one figure of them for a paper."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from thornbench.core.errors import InputError
from thornbench.core.files import FIGURE_MARK
from thornbench.core.runs import whole_tests
from thornbench.display.counted import Given, Text, how_many, listed, plural, say
from thornbench.judged.values import Judged
from thornbench.show import conclusions, tables, wording
from thornbench.show.intervals import (
    INK,
    SHADE,
    VERDICT_COLOURS,
    Interval,
    draw_intervals,
    draw_rows,
    row_heights,
    wrapped,
)
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.overall import Overall

MOST_CHARTS, MOST_ROWS = 40, 100
NO_DOTS = np.array([])


@dataclass(frozen=True)
class Chart:
    """Rows of intervals on one axis. The title carries the count, and the caption says what a mark is."""

    title: str
    axis: str
    rows: Sequence[Interval]
    caption: Text
    claim: Claim | None = None
    from_zero: bool = False

    @property
    def height(self) -> float:
        """Of the rows alone, in inches."""
        return float(row_heights([row.label for row in self.rows[:MOST_ROWS]]).sum())

    @property
    def heading(self) -> str:
        cut = f" (the first {MOST_ROWS} of {len(self.rows):,})" if len(self.rows) > MOST_ROWS else ""
        return self.title + cut

    def draw(self, axes: Any) -> None:
        draw_intervals(axes, self.rows[:MOST_ROWS], self.claim)
        if self.from_zero:
            axes.axvline(0, color=INK, linestyle="--", linewidth=1)


@dataclass(frozen=True)
class MeanRanks(Chart):
    """Beside the dots, a bar joins each run of rows in which no two models are shown to differ."""

    ties: Sequence[tuple[int, int]] = ()

    def draw(self, axes: Any) -> None:
        rows, models = self.rows[:MOST_ROWS], len(self.rows)
        places = draw_rows(axes, [row.label for row in rows])
        for place, row in zip(places, rows, strict=True):
            axes.plot([1, *row.dots], [place, place], color=SHADE, linewidth=3, zorder=1)
            axes.plot(row.dots, [place], "o", color=row.colour, markersize=6)
        step = (models - 1) * min(0.04, 0.3 / max(len(self.ties), 1))
        for lane, (top, bottom) in enumerate(self.ties, 1):
            ends = places.take([top, bottom], mode="clip") + np.array([-0.2, 0.2])
            if top < len(rows):
                axes.plot([1 - step * lane] * 2, ends, color=INK, linewidth=2.5)
        ticks = ticker.MaxNLocator(7, integer=True).tick_values(1, models)
        axes.set_xticks([1, *(tick for tick in ticks if 1 < tick <= models)])
        axes.set_xlim(1 - step * (len(self.ties) + 1), models + step)
        axes.spines["bottom"].set_bounds(1, models)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)


def charts(results: Judged, part: str | None = None) -> list[Chart]:
    """By default the claims, or else the mean ranks, the paired differences or the levels; then any subgroups."""
    if part:
        return _MAKERS[part](results)
    return (_claims(results) or _overall(results) or _differences(results) or _levels(results)) + _subgroups(results)


def _marks(results: Judged, large: str, small: str = "") -> Text:
    """The caption of a chart of intervals. `small` is what one small dot stands for, if there are any."""
    dots = f" A small dot is one {small}." if small else ""
    if tables.has_seeds_alone(results):
        over = say("the seeds of {}", how_many(1, results.unit))
    elif results.draws == 1:
        return say("A large dot is {} of {}, which has no interval.{}", large, how_many(1, results.unit), dots)
    else:
        over = say("{}", how_many(results.draws, results.unit))
    return say("A large dot is {} over {}, and its bar the 95% interval.{}", large, over, dots)


def _dot_of_findings(results: Judged) -> str:
    """One question's score is 0 or 1, which as a dot would only stretch the axis."""
    return results.unit if results.design.sequential and results.draws > 1 else ""


def _of_finding(label: str, finding: Finding) -> Interval:
    dots = finding.values if finding.design.sequential and finding.draws > 1 else NO_DOTS
    return Interval(label, finding.estimate, dots, VERDICT_COLOURS[finding.verdict])


def _counted(name: str, draws: int, results: Judged) -> str:
    """A chart's title has the usual count, so only a row that has another gives it."""
    return wrapped(name) + ("" if draws == results.draws else f"\n({plural(draws, results.unit)})")


def _claims(results: Judged) -> list[Chart]:
    """Claims that share an axis and a threshold share a chart."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in results.claims.values():
        title = f"Claimed {finding.rule.phrase(finding.unit)}"
        statistic = finding.claim.statistic
        what = "mean" if statistic.alone else f"{statistic.label} in"
        axis = f"{what} {finding.metric.label} (shaded: {wording.bound(finding)})"
        groups.setdefault((title, axis), []).append(finding)
    made = []
    for (title, axis), findings in groups.items():
        rows = [_of_finding(_label_of_claim(each), each) for each in findings]
        made.append(Chart(title, axis, rows, _marks(results, "the mean", _dot_of_findings(results)), findings[0].claim))
    return made


def _label_of_claim(finding: Finding) -> str:
    count = finding.tally if finding.design.has_standing else plural(finding.draws, finding.unit)
    return f"{wrapped(finding.name)}\n{wording.verdict(finding)}\n{count}"


def _leads(results: Judged, title: str, axis: str, rows: Sequence[Interval]) -> Chart:
    has_dots = any(len(row.dots) for row in rows)
    caption = _marks(results, "the mean difference", results.unit if has_dots else "")
    if any(row.colour != VERDICT_COLOURS["undecided"] for row in rows if row.estimate):
        caption = say(
            "{} Colour marks a difference that is shown, with Holm's adjustment over the pairs of models.", caption
        )
    return Chart(f"{title} ({plural(results.draws, results.unit)})", axis, rows, caption, from_zero=True)


def _on(results: Judged, test: str) -> str:
    return f", on {wording.name_test(test, results.words)}" if len(results.tests) > 1 else ""


def _differences(results: Judged) -> list[Chart]:
    """Levels can overlap where the paired difference is clear, since models share their good and bad draws."""
    made, named = [], results.words.model
    for ranking in conclusions.contests(results):
        best, *others = ranking.models
        gaps = [ranking.pair(best, model) for model in others]
        rows = [_of_finding(_counted(named(gap.first.model), gap.draws, results), gap) for gap in gaps]
        axis = f"how much worse in {ranking.metric.label}"
        made.append(_leads(results, f"Behind {named(best)}{_on(results, ranking.test)}", axis, rows))
    return made


def _pairs(results: Judged) -> list[Chart]:
    made = []
    for ranking in results.inventory.rankings:
        rows = []
        for pair in ranking.pairs:
            model, rival = wording.name_models(pair)
            rows.append(_of_finding(f"{wrapped(model)}\nover {_counted(str(rival), pair.draws, results)}", pair))
        if rows:
            title, axis = f"Each pair{_on(results, ranking.test)}", f"how much better in {ranking.metric.label}"
            made.append(_leads(results, title, axis, rows))
    return made


def _levels(results: Judged) -> list[Chart]:
    """A chart for each test set; or for a single model, a row for each."""
    groups: dict[tuple[str, str], list[Interval]] = {}
    whole, count = whole_tests(results.tests), plural(results.draws, results.unit)
    dot = _dot_of_findings(results)
    if results.inventory.has_several_seeds and (results.draws == 1 or results.resampled):
        dot = "seed"
    for level in tables.in_order(results):
        if level.test not in whole:
            continue
        title, name = f"Mean scores ({count})", wording.name_test(level.test, results.words)
        if len(results.models) > 1:
            title, name = f"Mean scores{_on(results, level.test)} ({count})", results.words.model(level.model)
        row = Interval(_counted(name, level.estimate.draws, results), level.estimate, level.dots if dot else NO_DOTS)
        groups.setdefault((title, tables.metric_and_direction(level.metric)), []).append(row)
    return [Chart(title, axis, rows, _marks(results, "the mean", dot)) for (title, axis), rows in groups.items()]


def _subgroups(results: Judged) -> list[Chart]:
    """In each metric that their claims use, a forest plot of the lead over the rival, or else of the model's level."""
    model, rival = (results.words.model(name or "") for name in tables.rivals(results))
    groups, made = tables.subgroup_rows(results), []
    for metric in dict.fromkeys(group.metric for group in groups):
        column = [group for group in groups if group.metric == metric]
        of_leads = any(group.lead for group in column)
        rows = [_of_subgroup(group, of_leads, results) for group in column]
        if of_leads:
            axis = f"how much better in {metric.label}"
            made.append(_leads(results, f"Lead of {model} over {rival}, by subgroup", axis, rows))
        else:
            title = f"By subgroup ({plural(results.draws, results.unit)})"
            made.append(Chart(title, tables.metric_and_direction(metric), rows, _marks(results, "the mean")))
    return made


def _of_subgroup(group: tables.Subgroup, of_lead: bool, results: Judged) -> Interval:
    """Only its mean: one draw's score in a subgroup can tell of a few individuals."""
    if of_lead and group.lead and group.lead.draws:
        return replace(_of_finding(_counted(group.name, group.lead.draws, results), group.lead), dots=NO_DOTS)
    if not of_lead and group.level and group.level.runs:
        return Interval(_counted(group.name, group.level.estimate.draws, results), group.level.estimate, NO_DOTS)
    return Interval(f"{wrapped(group.name)}\n(no score)", None, NO_DOTS)


def _overall(results: Judged) -> list[Chart]:
    overall = results.overall
    if not overall:
        return []
    rows = [
        Interval(wrapped(f"{results.words.model(each.model)} ({each.mean_rank:.2f})"), None, np.array([each.mean_rank]))
        for each in overall.ranking
    ]
    caption = say(
        "A dot is a model's mean rank over {}. A bar joins models of which no two are shown to differ, by sign tests "
        "at {} with Holm's adjustment.",
        how_many(overall.tests, "test set"),
        Given("5%"),
    )
    title = f"Mean ranks over {plural(overall.tests, 'test set')}"
    return [MeanRanks(title, "mean rank, lower is better", rows, caption, ties=tied_runs(overall))]


def tied_runs(overall: Overall) -> list[tuple[int, int]]:
    """The first and last row of each longest run of models in which no pair is shown to differ."""
    models = [each.model for each in overall.ranking]
    differ = {frozenset((pair.model, pair.against)) for pair in overall.pairs if pair.p_adjusted < 0.05}
    runs: list[tuple[int, int]] = []
    top = 0
    for bottom, model in enumerate(models):
        while any(frozenset((model, above)) in differ for above in models[top:bottom]):
            top += 1
        if runs and runs[-1][0] == top:
            runs.pop()
        if top < bottom:
            runs.append((top, bottom))
    return runs


_MAKERS: dict[str, Callable[[Judged], list[Chart]]] = {
    "claims": _claims,
    "levels": _levels,
    "pairs": _pairs,
    "overall": _overall,
    "subgroups": _subgroups,
    "differences": _differences,
}


class NotebookFigure(Figure):
    """A figure made without pyplot shows in a notebook only if it can give its own image."""

    def _repr_png_(self) -> bytes:
        return as_file(self, "png", dots_an_inch=110)


def plot(results: Judged, part: str | None) -> Figure:
    tables.require_part(results, part, list(_MAKERS))
    every = charts(results, part)
    drawn = every[:MOST_CHARTS]
    across = 1 if len(drawn) < 4 else 2
    width = 6.5 if across == 1 else 9.5
    notes = [*results.assumptions, *dict.fromkeys(str(chart.caption) for chart in drawn)]
    if len(every) > MOST_CHARTS:
        notes.append(f"These are the first {MOST_CHARTS} of {len(every):,} charts.")
    if results.failed:
        notes.append(f"Left out, having no score: {plural(sum(results.failed.values()), 'failed run')}.")
    note = textwrap.fill(
        " ".join(notes if drawn else [f"These results have no {part or 'scores'} to draw."]), round(width * 16)
    )
    lines = [drawn[at : at + across] for at in range(0, len(drawn), across)]
    heights = [0.8 + max(chart.height for chart in line) for line in lines] or [0.1]
    figure = NotebookFigure(figsize=(width, sum(heights) + 0.16 * (note.count("\n") + 2)), layout="constrained")
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights)
    words: dict[str, Any] = {"fontsize": 8, "parse_math": False}  # a user's dollar signs stay dollar signs
    for at, chart in enumerate(drawn):
        axes = figure.add_subplot(grid[at])
        chart.draw(axes)
        axes.set_xlabel(wrapped(chart.axis, 70 if across == 1 else 45), **words)
        title = wrapped(chart.heading, 62 if across == 1 else 36)
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold", parse_math=False)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(note, x=0.01, ha="left", **words)
    return figure


def as_file(figure: Figure, kind: str, dots_an_inch: int = 200) -> bytes:
    """The same figure always gives the same bytes. A PDF has the embedded fonts that journals ask for."""
    undated = {
        "pdf": {"Creator": FIGURE_MARK, "CreationDate": None},
        "svg": {"Creator": FIGURE_MARK, "Date": None},
        "png": {"Software": FIGURE_MARK},
    }
    if kind not in undated:
        raise InputError(f"A figure can be {listed(undated, last='or')}, not '{kind}'.")
    image = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "thornbench"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=dots_an_inch, metadata=undated[kind])
    return image.getvalue()
