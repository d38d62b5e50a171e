"""McCoy, Min and Linzen's seeds of BERT, read and judged through the public interface. They are one draw."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import ticker

from thornbench import Counted, Results, Study, correlation, sd_ratio, spread_ratio
from thornbench.core.records import Array
from thornbench.display.counted import Given, how_many, say
from thornbench.report.canvas import GREY, Figure, panel, series_colour
from thornbench.screening.alarms import InOneDraw
from thornbench.show.intervals import INK, plain_log_ticks

HELD_OUT, OVERALL = "MNLI", "HANS"
STATISTICS = {statistic.name: statistic for statistic in (spread_ratio, sd_ratio, correlation)}


class Find(NamedTuple):
    """A group of seeds, and the subcase in which they correlate most negatively."""

    seeds: Array
    subcase: str
    among_group: Counted


class Headlines(NamedTuple):
    seeds: int
    spread_ratio: Counted
    correlation: Counted
    groups_with_a_find: InOneDraw


@dataclass(frozen=True)
class Bert:
    folder: Path

    groups, seeds_a_group = 20_000, 20
    # For a build without the scores. The tests compare them with the scores, where those are present.
    quoted = Headlines(100, Counted(9.06, 1), Counted(0.39, 1), InOneDraw(12_441, groups, "group"))

    @property
    def is_here(self) -> bool:
        return (self.folder / "bert_100_runs.csv").is_file()

    @cached_property
    def results(self) -> Results:
        return Study.load(self.folder / "bert.yml").run()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row a seed, and a column a test set."""
        return self.results.table.pivot(index="seed", columns="test", values="score")[self.results.tests]

    @property
    def seeds(self) -> int:
        return self.results.seeds

    @property
    def subcases(self) -> list[str]:
        return [test for test in self.results.tests if test not in (HELD_OUT, OVERALL)]

    def value(self, statistic: str, test: str) -> Counted:
        """A statistic of all the seeds, on this test set against MNLI."""
        compute = STATISTICS[statistic]
        return Counted(compute(self.scores[HELD_OUT].to_numpy(), self.scores[test].to_numpy()), 1)

    def spread(self, test: str) -> Counted:
        return Counted(float(np.ptp(self.scores[test].to_numpy())), 1, style=".3f")

    def range(self, test: str) -> Counted:
        return Counted(None, 1, style=".3f", low=self.scores[test].min(), high=self.scores[test].max())

    def in_subcases(self, statistic: str) -> pd.Series:
        return pd.Series({test: self.value(statistic, test).value for test in self.subcases})

    @property
    def lowest_correlation(self) -> str:
        return str(self.in_subcases("correlation").idxmin())

    @property
    def widest_spread(self) -> str:
        return str(self.in_subcases("spread_ratio").idxmax())

    @property
    def fanned_out(self) -> InOneDraw:
        return InOneDraw(int((self.in_subcases("sd_ratio") > 2).sum()), len(self.subcases), "subcase")

    @property
    def constant(self) -> InOneDraw:
        return InOneDraw(int((self.in_subcases("spread_ratio") == 0).sum()), len(self.subcases), "subcase")

    @cached_property
    def picked(self) -> Array:
        """Random groups of seeds: a row a group."""
        return np.random.default_rng(0).random((self.groups, self.seeds)).argsort(axis=1)[:, : self.seeds_a_group]

    @cached_property
    def correlations(self) -> Array:
        """Each group's correlation of each subcase with MNLI. NaN where its seeds tie."""

        def centred(test: str) -> Array:
            scores = self.scores[test].to_numpy()[self.picked]
            apart = scores - scores[:, :1]  # so that tied seeds leave exactly nothing
            return apart - apart.mean(axis=1, keepdims=True)

        x = centred(HELD_OUT)
        with np.errstate(invalid="ignore"):
            columns = [(x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1)) for y in map(centred, self.subcases)]
        return np.column_stack(columns)

    @cached_property
    def lowest_in_groups(self) -> Array:
        return np.nanmin(self.correlations, axis=1)

    @property
    def groups_with_a_find(self) -> InOneDraw:
        return InOneDraw(len(self._finders), self.groups, "group")

    @property
    def first_find(self) -> Find | None:
        if not len(self._finders):
            return None
        group = self._finders[0]
        subcase = self.subcases[np.nanargmin(self.correlations[group])]
        return Find(self.picked[group], subcase, Counted(float(self.lowest_in_groups[group]), 1))

    @property
    def least_spread_ratio(self) -> Counted:
        """The lowest spread ratio of any group, rounded down since it is quoted as a floor."""
        before, after = (np.ptp(self.scores[test].to_numpy()[self.picked], axis=1) for test in (HELD_OUT, OVERALL))
        return Counted(float(np.floor(10 * (after / before).min()) / 10), 1, style=".1f")

    def fan(self) -> Figure:
        alt = "One line a seed, from its accuracy on MNLI to its accuracy on HANS."
        with panel(f"{self.seeds} seeds of BERT, 1 draw", alt, "", "accuracy") as lines:
            both = self.scores[[HELD_OUT, OVERALL]]
            lines.axes.plot(list(both), both.T, "o-", color=INK, alpha=0.25, markersize=3, linewidth=0.6)
            lines.axes.margins(x=0.25)
        ratios = self.in_subcases("sd_ratio").sort_values().to_numpy()
        alt = "How much more the seeds vary in each subcase than on MNLI."
        x = "standard deviation over MNLI's"
        with panel(f"{len(ratios)} subcases of HANS, 1 draw", alt, x, "subcases, in order") as dots:
            varied = np.flatnonzero(ratios > 0)
            dots.axes.plot(ratios[varied], varied + 1, "o", color=series_colour(0), markersize=4)
            dots.axes.axvline(2, color=INK, linestyle="--", linewidth=1)
            dots.axes.set_xscale("log")
            plain_log_ticks(dots.axes.xaxis)
        caption = say(
            "The seeds are spread {} times as widely on HANS as on MNLI. In the first panel a line is one seed. "
            "In the second a dot is one subcase, and the dashed line marks twice MNLI's scatter; constant subcases "
            "have no dot.",
            self.value("spread_ratio", OVERALL),
        )
        return Figure([lines, dots], caption)

    def search(self) -> Figure:
        threshold, group = self.results.claims["inversion"].claim.threshold, how_many(self.seeds_a_group, "seed")
        alt, x = "A histogram of the lowest correlation that each group finds.", "lowest correlation in any subcase"
        with panel(f"Groups of {group}, from 1 draw", alt, x, "groups") as bars:
            bars.axes.axvspan(-1, threshold, color="#eceff3", zorder=0)
            bars.axes.stairs(*np.histogram(self.lowest_in_groups, 40, (-1, 0)), fill=True, color=series_colour(3))
            bars.axes.axvline(threshold, color=INK, linestyle="--", linewidth=1)
            bars.axes.set_xlim(-1, 0)
        caption = say(
            "A correlation below {} turns up in {}. A bar counts groups.", Given(threshold), self.groups_with_a_find
        )
        find = self.first_find
        if not find:
            return Figure([bars], caption)
        alt = "The seeds of the first group with a find, among all the seeds."
        with panel("One such find, in 1 draw", alt, "accuracy on MNLI", f"accuracy on {find.subcase}") as dots:
            for seeds, colour, size in ((self.scores, GREY, 8), (self.scores.iloc[find.seeds], series_colour(3), 30)):
                dots.axes.scatter(seeds[HELD_OUT], seeds[find.subcase], color=colour, s=size)
            dots.axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
        return Figure([bars, dots], say("{} A dot is one seed, and the large ones are one group's.", caption))

    @property
    def _finders(self) -> Array:
        return np.flatnonzero(self.results.claims["inversion"].claim.rule.holds(self.lowest_in_groups))
