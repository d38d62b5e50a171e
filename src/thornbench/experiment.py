"""A study made ready to run: its table read and its model files loaded, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from thornbench.core.records import SIDES
from thornbench.data.splits import Splits
from thornbench.data.summary import summarise
from thornbench.running.job import Job
from thornbench.running.runner import Workers, complete
from thornbench.scoring.metrics import Metric, accuracy
from thornbench.verdicts import notes
from thornbench.verdicts.claims import Claim, metrics_in_use
from thornbench.verdicts.estimates import Resplit
from thornbench.verdicts.results import Results
from thornbench.verdicts.scores import column_name


@dataclass(frozen=True)
class Experiment:
    """The baseline is a job of its own, so that adding one does not retrain the model."""

    job: Job
    baseline: Job | None
    claims: Mapping[str, Claim]
    metric: Metric
    store: Path

    @property
    def splits(self) -> Splits | None:
        return self.job.source if isinstance(self.job.source, Splits) else None

    @property
    def resplit(self) -> Resplit | None:
        return self.splits.resplit if self.splits else None

    def run(self, draws: Sequence[int], workers: Workers, label: str | None) -> Results:
        unit = "resplit" if self.resplit else "draw"
        label = label and label.replace("{unit}", unit)
        entries = complete(self.job, draws, self.store, workers, label)
        by_prefix = {"": entries}
        metrics = metrics_in_use(self.claims, self.metric)
        found = notes.about_training(entries, unit, accuracy in metrics)
        if self.baseline:
            by_prefix["baseline_"] = complete(
                self.baseline, draws, self.store, workers, label and f"{label} (baseline)"
            )
            found += [
                f"Baseline: {note}" for note in notes.about_models(by_prefix["baseline_"], unit) if note not in found
            ]
            for entry, other in zip(entries, by_prefix["baseline_"], strict=True):
                entry["provenance"]["baseline_seconds"] = other["provenance"]["seconds"]
        columns = {
            "draw": np.repeat(draws, self.job.seeds),
            "seed": np.tile(np.arange(1, self.job.seeds + 1), len(draws)),
        }
        for metric in metrics:
            for prefix, stored in by_prefix.items():
                for side in SIDES:
                    values = [entry["result"][side]["scores"][metric.name] for entry in stored]
                    columns[column_name(prefix + side, metric, self.metric)] = np.ravel(values)
        cohort = summarise(self.splits.cohort) if self.splits else None
        return Results(
            pd.DataFrame(columns),
            self.claims,
            self.metric,
            self.resplit,
            [*(cohort.warnings if cohort else ()), *found],
            cohort,
            entries,
            self._patients_are_independent,
        )

    @property
    def _patients_are_independent(self) -> bool:
        if self.splits is None:
            return True
        patients = self.splits.cohort.patients
        return self.splits.disjoint and bool(patients.max() + 1 == len(patients))
