"""The same trained models, scored again on other samples, to find where a correlation comes from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from thornbench import Claim, Counted, Finding, Sample, Statistic, Thornbury, accuracy, correlation, selection_gain
from thornbench.core.records import Array, Task, Trained
from thornbench.core.runs import Run, Series
from thornbench.core.seeding import Purpose
from thornbench.running.training import Training
from thornbench.verdicts.evidence import Evidence

FRESH_SAMPLES = 10
PATIENTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class CloseUpJob(Training):
    large_sample: int = 0

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "seeds": self.seeds, "large_sample": self.large_sample}

    def can_use(self, run: Run) -> bool:
        """Accept any stored run: they never hold the study's metrics, and need not."""
        return True

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        world, generator = self.source, task.streams.generator(Purpose.EXTRA_TESTS)
        assert isinstance(world, Thornbury)

        def on_fresh(count: int, side: str) -> list[float]:
            right = np.zeros(self.seeds)
            for start in range(0, count, PATIENTS_AT_ONCE):
                size = min(PATIENTS_AT_ONCE, count - start)
                patients = world.patients(size, generator, reorganised=side == "shifted")
                right += (size * accuracy(patients.outcomes, models.predict(patients.inputs))).round()
            return (right / count).tolist()

        scores = {}
        for side, patients in sample.tests.items():
            scores[Series("", side, "own")] = accuracy(patients.outcomes, models.predict(patients.inputs)).tolist()
            for at in range(FRESH_SAMPLES):
                scores[Series("", side, f"fresh {at}")] = on_fresh(len(patients.outcomes), side)
            scores[Series("", side, "large")] = on_fresh(self.large_sample, side)
        return Run(task.streams.draw, task.seed_numbers, scores)


@dataclass(frozen=True)
class CloseUp:
    """Measures, in accuracy, of the runs that a `CloseUpJob` stored."""

    stored: Sequence[Run]

    fresh_samples = FRESH_SAMPLES

    @property
    def draws(self) -> int:
        return len(self.stored)

    def values(self, side: str, name: str) -> Array:
        return np.array([run.scores[Series("", side, name)] for run in self.stored])

    def correlations(self, replaced: str) -> Array:
        """Correlations, draws x fresh samples, with one side's sample replaced and the other's kept."""
        kept = self.values("shifted" if replaced == "held_out" else "held_out", "own")
        fresh = self._fresh(replaced)
        return np.array([[correlation(new, own) for new in row] for row, own in zip(fresh, kept, strict=True)])

    def movement(self, replaced: str) -> Counted:
        """The SD of the correlation over fresh samples of one side, for fixed models."""
        rows = [row[~np.isnan(row)] for row in self.correlations(replaced)]
        variances = [row.var(ddof=1) for row in rows if len(row) > 1]
        return Counted(math.sqrt(np.mean(variances)) if variances else math.nan, len(variances))

    def share_from_tests(self, statistic: Statistic) -> Counted:
        """The variance of a statistic over fresh test sets for fixed models, as a share of that between draws."""
        held_out, shifted = self._fresh("held_out"), self._fresh("shifted")
        values = [list(map(statistic, *of_draw)) for of_draw in zip(held_out, shifted, strict=True)]
        pooled = pd.DataFrame(statistic.scale.pooled(np.array(values))).replace([-np.inf, np.inf], np.nan)
        within, between = pooled.var(axis="columns").mean(), pooled.var(axis="index").mean()
        return Counted(within / between if between else math.nan, self.draws, style=".0%")

    @property
    def large_sample_correlation(self) -> Counted:
        return self._typical(correlation, self.values("held_out", "large"))

    def spread(self, side: str, how: str) -> Counted:
        """The SD between seeds, on the draw's "own" sample or on the "large" one."""
        return Counted(math.sqrt(self.values(side, how).var(axis=1, ddof=1).mean()), self.draws, style=".4f")

    @property
    def gain(self) -> Counted:
        """What the best held-out seed gains over an average one, on the large shifted sample."""
        return self._typical(selection_gain, self.values("held_out", "own"))

    @property
    def best_possible_gain(self) -> Counted:
        large = self.values("shifted", "large")
        return Counted(float(np.mean(large.max(axis=1) - large.mean(axis=1))), self.draws, style=".4f")

    def _fresh(self, side: str) -> Array:
        """Scores on one side: draws x fresh samples x seeds."""
        return np.stack([self.values(side, f"fresh {at}") for at in range(FRESH_SAMPLES)], axis=1)

    def _typical(self, statistic: Statistic, held_out: Array) -> Counted:
        """The typical value of a statistic of these held-out scores and the large shifted sample's."""
        pairs = list(zip(held_out, self.values("shifted", "large"), strict=True))
        finding = Finding(Evidence("", Claim(statistic=statistic, above=0), accuracy, np.arange(self.draws), pairs))
        return finding.typical or Counted(math.nan, 0)
