"""The job of training one model on one source's draws, and scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thornbench.core.counted import Text
from thornbench.core.errors import DIVERGED, RunError, SeedError
from thornbench.core.records import Array, Dataset, Predictions, Sample, Task, Trained
from thornbench.core.runs import MODEL, Diagnostics, Run, Series
from thornbench.core.seeding import Streams
from thornbench.core.usercode import fingerprint
from thornbench.data.source import Source
from thornbench.metrics import diagnostics
from thornbench.metrics.metric import METRICS, Metric
from thornbench.models.base import Model
from thornbench.running.job import Job, Slot, blamed_on

Attempt = tuple[Task, Sample, Trained]


@dataclass(frozen=True)
class Training(Job):
    """Unless `only_own_metrics`, every built-in metric that fits is scored too, so that a new claim retrains nothing.

    Its scores are stored without the model's name, so renaming a model retrains nothing either.
    """

    source: Source
    model: Model
    root_seed: int
    own_metrics: tuple[Metric, ...] = ()
    only_own_metrics: bool = False

    version: ClassVar[int] = 1  # rises with any change to seeding, metrics or diagnostics that changes a result

    @property
    def thread_safe(self) -> bool:
        return self.source.thread_safe and self.model.thread_safe and not self.own_metrics

    @property
    def isolated(self) -> bool:
        return self.model.isolated

    @property
    def slots_at_once(self) -> int:
        return self.model.draws_at_once

    def identity(self) -> dict[str, Any]:
        own = {m.name: "by name" if m.formulas or not m.function else fingerprint(m.function) for m in self.own_metrics}
        return {
            "data": self.source.identity(),
            "model": self.model.identity(),
            "root_seed": self.root_seed,
            "own_metrics": own,
            "result_version": {"data": self.source.version, "model": self.model.version, "scoring": self.version},
        } | ({"only_own_metrics": True} if self.only_own_metrics else {})

    def describe(self) -> Text:
        return self.model.describe()

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        runs = []
        for task, sample, models in self.train(slots):
            with self.blamed_on([task.streams.draw]):
                runs.append(self.score(task, sample, models))
        return runs

    def blamed_on(self, draws: Sequence[int]) -> Any:
        return blamed_on(draws, "" if self.name == MODEL else self.name)

    def train(self, slots: Sequence[Slot]) -> list[Attempt]:
        with self.blamed_on([slot.draw for slot in slots]):
            tasks, samples = [], []
            for draw, seeds in slots:
                samples.append(sample := self._sample(streams := Streams(self.root_seed, draw)))
                tasks.append(
                    Task(sample.train, streams, len(seeds), seeds.start, sample.outcome or self.source.outcome)
                )
            return list(zip(tasks, samples, self.model.train(tasks), strict=True))

    def _sample(self, streams: Streams) -> Sample:
        sample = self.source.draw(streams)
        for name, rows in {"train": sample.train, **sample.tests}.items():
            if (rows.outcomes == rows.outcomes[:1]).all():
                raise RunError(f"Draw {streams.draw} failed: its {name} rows all have one outcome. Raise data.{name}.")
        return sample

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        built_in = [metric for metric in METRICS.values() if metric.fits(task.outcome) and not self.only_own_metrics]
        scores, found = {}, {}
        for test, rows in sample.tests.items():
            predicted = predictions(task, models, rows)
            for metric in (*built_in, *self.own_metrics):
                values = metric.score(task.outcome, rows.outcomes, predicted)
                _require_finite(task, values, f"the metric '{metric.name}' did not give a finite number.")
                scores[Series("", test, metric.name)] = values.tolist()
            if built_in and task.outcome.task == "binary":
                found[test] = Diagnostics(
                    float(rows.outcomes.mean()),
                    diagnostics.true_variance(rows.outcomes, predicted.decisions) if task.seeds > 1 else None,
                    diagnostics.calibration(rows.outcomes, predicted.values[0]),
                )
        notes = [*sample.notes, *models.notes]
        return Run(task.streams.draw, task.seed_numbers, scores, found, notes, versions=models.versions)


def predictions(task: Task, models: Trained, rows: Dataset) -> Predictions:
    def values() -> Array:
        found = models.predict(rows.inputs)
        _require_finite(task, found.reshape(task.seeds, -1).sum(axis=1), DIVERGED)
        return found

    def decisions(made: Predictions) -> Array:
        return models.decide(rows.inputs) if models.decide else task.outcome.decide(made.values)

    made = Predictions(task.seeds, values, decisions)
    made.labels = rows.labels
    return made


def _require_finite(task: Task, by_seed: Array, cause: str) -> None:
    if not np.isfinite(by_seed).all():
        raise SeedError(task.seed_numbers[np.isfinite(by_seed).argmin()], cause)
