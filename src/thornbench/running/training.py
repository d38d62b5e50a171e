"""The job of training one model on one source's draws, and scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thornbench.core.counted import Text
from thornbench.core.errors import InputError, RunError
from thornbench.core.records import Array, Dataset, Sample, Task, Trained
from thornbench.core.runs import MODEL, Diagnostics, Run, Series
from thornbench.core.seeding import Streams
from thornbench.core.usercode import fingerprint
from thornbench.data.source import Source
from thornbench.metrics import formulas
from thornbench.metrics.metric import METRICS, Metric, stored_as
from thornbench.metrics.predictions import Predictions
from thornbench.models.base import Model
from thornbench.running.job import Job, Slot, blamed_on


@dataclass(frozen=True)
class Training(Job):
    """Unless `only_own_metrics`, every built-in metric that fits is scored too, so a new claim retrains nothing.

    Its scores are stored without the model's name, so renaming a model retrains nothing either.
    """

    source: Source
    model: Model
    root_seed: int
    metrics: Sequence[Metric] = ()
    only_own_metrics: bool = False

    version: ClassVar[int] = 1  # rises with any change to seeding, metrics or diagnostics that changes a result

    @property
    def thread_safe(self) -> bool:
        return self.source.thread_safe and self.model.thread_safe and not self._own_metrics

    @property
    def isolated(self) -> bool:
        return self.model.isolated

    @property
    def slots_at_once(self) -> int:
        return self.model.draws_at_once

    @property
    def _asked(self) -> list[Metric]:
        """The metrics that must be stored for those that were asked for."""
        return list(dict.fromkeys(stored_as(metric)[0] for metric in self.metrics))

    @property
    def _own_metrics(self) -> list[Metric]:
        """Those that set this job apart from others of the same model and data."""
        return [metric for metric in self._asked if self.only_own_metrics or metric not in METRICS.values()]

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {
            "data": self.source.identity(),
            "model": self.model.identity(),
            "root_seed": self.root_seed,
            "own_metrics": {metric.name: _fingerprint(metric) for metric in self._own_metrics},
            "result_version": {"data": self.source.version, "model": self.model.version, "scoring": self.version},
        }
        if self.only_own_metrics:
            identity["only_own_metrics"] = True
        return identity

    def describe(self) -> Text:
        return self.model.describe()

    def can_use(self, run: Run) -> bool:
        """A draw that was stored before a built-in metric existed is good for all the others."""
        return {metric.name for metric in self._asked} <= {series.metric for series in run.scores}

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        runs = []
        for task, sample, models in self.train(slots):
            with self._blamed_on([task.streams.draw]):
                runs.append(self.score(task, sample, models))
        return runs

    def predictions(self, draw: int) -> dict[str, Predictions]:
        """On each test set of one draw, which is trained here and now, and not stored."""
        ((task, sample, models),) = self.train([Slot(draw, range(1, self.seeds + 1))])
        return {test: predictions(task, models, rows) for test, rows in sample.tests.items()}

    def train(self, slots: Sequence[Slot]) -> list[tuple[Task, Sample, Trained]]:
        with self._blamed_on([slot.draw for slot in slots]):
            tasks, samples = [], []
            for draw, seeds in slots:
                streams = Streams(self.root_seed, draw)
                sample = self._sample(streams)
                samples.append(sample)
                outcome = sample.outcome or self.source.outcome
                tasks.append(Task(sample.train, streams, len(seeds), seeds.start, outcome))
            return list(zip(tasks, samples, self.model.train(tasks), strict=True))

    def _blamed_on(self, draws: Sequence[int]) -> Any:
        return blamed_on(draws, "" if self.name == MODEL else self.name)

    def _sample(self, streams: Streams) -> Sample:
        sample = self.source.draw(streams)
        for name, rows in {"train": sample.train, **sample.tests}.items():
            if (rows.outcomes == rows.outcomes[:1]).all():
                raise RunError(f"Draw {streams.draw} failed: its {name} rows all have one outcome. Raise data.{name}.")
        return sample

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        built_in = [metric for metric in METRICS.values() if metric.fits(task.outcome) and not self.only_own_metrics]
        scores, diagnostics = {}, {}
        for test, rows in sample.tests.items():
            predicted = predictions(task, models, rows)
            for metric in (*built_in, *self._own_metrics):
                values = metric.score(predicted)
                predicted.require_finite(values, f"the metric '{metric.name}' did not give a finite number.")
                scores[Series("", test, metric.name)] = values.tolist()
            if built_in and task.outcome.task == "binary":
                diagnostics[test] = _diagnostics(predicted)
        notes = [*sample.notes, *models.notes]
        return Run(task.streams.draw, task.seed_numbers, scores, diagnostics, notes, versions=models.versions)

    def scores(self, runs: Sequence[Run]) -> dict[tuple[str, Metric], Array]:
        """Draws x seeds, on each test set in each metric that was asked for."""
        tests = dict.fromkeys(series.test for series in runs[0].scores)
        scores = {}
        for metric in self.metrics:
            stored, sign = stored_as(metric)
            for test in tests:
                series = Series("", test, stored.name)
                if absent := [run.draw for run in runs if series not in run.scores]:
                    raise InputError(f"Draw {absent[0]} has no test set '{test}'. Give every draw the same ones.")
                scores[test, metric] = sign * np.array([run.scores[series] for run in runs], float)
        return scores


def predictions(task: Task, models: Trained, rows: Dataset) -> Predictions:
    return Predictions(models, rows, task.outcome, task.seed_numbers)


def _fingerprint(metric: Metric) -> str:
    return "by name" if metric.formulas or not metric.function else fingerprint(metric.function)


def _diagnostics(predicted: Predictions) -> Diagnostics:
    outcomes = predicted.outcomes
    variance = formulas.true_variance(outcomes, predicted.decisions) if len(predicted.seeds) > 1 else None
    curve = formulas.calibration_curve(outcomes, predicted.values[0])
    return Diagnostics(float(outcomes.mean()), variance, curve)
