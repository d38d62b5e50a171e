"""Could the first draw have warned us? Its screen, and the screen's record over many draws."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thornbench.core.counted import Part, Tally, join, plural, say, table_html
from thornbench.report.blocks import Block
from thornbench.report.figures.canvas import GREY, Figure, panel, series_colour
from thornbench.report.figures.draws import statistic_axis
from thornbench.screening.alarms import Screen
from thornbench.screening.screen import screen
from thornbench.thornbury import screens
from thornbench.thornbury.long_run_figures import histogram
from thornbench.thornbury.runs import LongRuns
from thornbench.thornbury.screens import SCREENED, Alarms

HERE = "This build's"
WORLDS = {
    "no_shift": "No reorganisation",
    "real_inversion": "The ward knows more",
    "no_insight": "The ward knows nothing",
}


@dataclass(frozen=True)
class FirstDay:
    long: LongRuns

    resamples = screens.RESAMPLES

    @cached_property
    def screen(self) -> Screen:
        return screen(self.long.book_study)

    @cached_property
    def here(self) -> dict[str, Alarms]:
        return {name: Alarms.of(self.long.screened, name, self.long.results) for name in SCREENED}

    @cached_property
    def worlds(self) -> dict[str, dict[str, Alarms]]:
        controls = self.long.controls.items()
        return {HERE: self.here} | {
            WORLDS[key]: {name: Alarms.of(run, name) for name in SCREENED} for key, run in controls
        }

    @property
    def hits(self) -> Tally:
        return self._alarms("died")

    @property
    def misses(self) -> Tally:
        return Tally(self.hits.draws - self.hits.held, self.hits.draws)

    @property
    def false_alarms(self) -> Tally:
        return self._alarms("survived")

    @property
    def discriminates(self) -> bool:
        """Whether it catches most lucky draws and spares most sound ones, on enough of each to say so."""
        hits, false = self.hits, self.false_alarms
        return min(hits.draws, false.draws) >= 20 and hits.held > 0.8 * hits.draws and false.held < 0.2 * false.draws

    def _alarms(self, verdict: str) -> Tally:
        found = [each.raised for world in self.worlds.values() for each in world.values() if each.verdict == verdict]
        return Tally(sum(tally.held for tally in found), sum(tally.draws for tally in found))

    def table(self) -> Block:
        def cell(alarms: Alarms) -> Part:
            if not alarms.finding.held:
                return say("held on {}, so nothing to screen", alarms.finding.tally)
            kind = {"died": "dies; hits", "survived": "survives; false alarms", "undecided": "undecided; alarms"}
            return say("{} on {}", kind[alarms.verdict], alarms.raised)

        rows: list[list[Part]] = [[name, *map(cell, world.values())] for name, world in self.worlds.items()]
        return Block(table_html(["World", *(name.capitalize() for name in SCREENED)], rows))

    def resampled(self, colours: Mapping[str, str]) -> Figure:
        panels, tallies = [], []
        for name in SCREENED:
            found = self.screen.claims[name]
            title = f"{name.capitalize()}: {plural(self.screen.resamples, 'resample')} of 1 draw"
            x = f"{found.on_draw.claim.statistic.label} (shaded: the claim holds)"
            with panel(title, f"A histogram. The claim held on {found.tally}.", x, "resamples", 2.6) as made:
                statistic_axis(made.axes, found.on_draw, np.append(found.resampled, found.on_draw.values))
                histogram(made.axes, found.resampled, found.on_draw.values, colours[name])
            panels.append(made)
            tallies.append(say("the {} held on {}", name, found.tally))
        marks = "A bar counts resamples, the triangle marks the draw itself, and the dashed line is the threshold."
        return Figure(panels, say("With the models frozen, {}. {}", join(tallies, ", and "), marks))

    def blind_spot(self) -> Figure:
        seen = [self.here[name].share_seen for name in SCREENED]
        labels = [self.here[name].finding.claim.statistic.label for name in SCREENED]
        title, alt = f"What a screen sees: {plural(self.long.screened.draws, 'draw')}", "One bar a statistic."
        with panel(title, alt, "% of the variance between draws", height=1.7) as made:
            made.axes.barh(labels, 100, color=GREY, alpha=0.3)
            bars = made.axes.barh(
                labels, [np.nan_to_num(100 * (each.value or 0)) for each in seen], color=series_colour(0)
            )
            made.axes.bar_label(bars, ["seen"] * len(seen), label_type="center", color="white")
        caption = say(
            "Resamples reproduce {} of the variance of the {}, and {} of that of the {}. The grey part is unseen.",
            *(part for pair in zip(seen, labels, strict=True) for part in pair),
        )
        return Figure([made], caption)
