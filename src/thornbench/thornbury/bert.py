"""McCoy, Min and Linzen's seeds of BERT, read and judged through the public interface. They are one draw."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thornbench.core.counted import Counted
from thornbench.core.records import Array
from thornbench.report.blocks import Block, download
from thornbench.results import Results
from thornbench.screening.alarms import InOneDraw
from thornbench.study import Study
from thornbench.verdicts import statistics

HELD_OUT, OVERALL = "MNLI", "HANS"


class Find(NamedTuple):
    """A group of seeds, and the subcase in which they correlate most negatively."""

    seeds: Array
    subcase: str
    among_group: Counted


@dataclass(frozen=True)
class Bert:
    folder: Path

    groups, seeds_a_group = 20_000, 20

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
        """Of all the seeds, against MNLI."""
        found = statistics.STATISTICS[statistic]
        return Counted(found(self.scores[HELD_OUT].to_numpy(), self.scores[test].to_numpy()), 1)

    def spread(self, test: str) -> Counted:
        return Counted(statistics.spread(self.scores[test].to_numpy()), 1, style=".3f")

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
        """Groups x seeds of a group."""
        return np.random.default_rng(0).random((self.groups, self.seeds)).argsort(axis=1)[:, : self.seeds_a_group]

    @cached_property
    def correlations(self) -> Array:
        """Groups x subcases, against MNLI. NaN where a group's seeds tie."""

        def centred(test: str) -> Array:
            scores = self.scores[test].to_numpy()[self.picked]
            apart = scores - scores[:, :1]  # so that tied seeds leave exactly nothing
            return apart - apart.mean(axis=1, keepdims=True)

        x = centred(HELD_OUT)
        with np.errstate(invalid="ignore"):
            found = [(x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1)) for y in map(centred, self.subcases)]
        return np.column_stack(found)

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
        """Rounded down, since it is quoted as a floor."""
        before, after = (np.ptp(self.scores[test].to_numpy()[self.picked], axis=1) for test in (HELD_OUT, OVERALL))
        return Counted(float(np.floor(10 * (after / before).min()) / 10), 1, style=".1f")

    def downloads(self) -> Block:
        files = {
            "bert_100_runs.csv": "the scores",
            "bert.yml": "the study file that reads them",
            "bert_licence.txt": "their source and the licence's notice",
        }
        return Block("".join(download(name, (self.folder / name).read_bytes(), files[name]).html() for name in files))

    @property
    def _finders(self) -> Array:
        return np.flatnonzero(self.results.claims["inversion"].claim.holds(self.lowest_in_groups))
