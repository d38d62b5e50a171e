"""The job of training one model on one source's draws, and scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from thornbench.core.errors import InputError, RunError
from thornbench.core.records import Array, Dataset, Sample, Task, Trained
from thornbench.core.runs import MODEL, Diagnostics, Run, Series, parent_of
from thornbench.core.seeding import Streams
from thornbench.data.source import Source
from thornbench.display.counted import Text
from thornbench.metrics import formulas
from thornbench.metrics.conventions import is_easily_misread
from thornbench.metrics.metric import CALIBRATION, METRICS, Metric, calibration_slope, stored_as
from thornbench.metrics.predictions import Predictions
from thornbench.models.base import Model
from thornbench.running.job import Job, Slot, blamed_on
from thornbench.usercode.fingerprints import fingerprint

_NO_SLOPE = "The calibration slope is undefined where the chances are all alike, or separate the classes."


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
        asked = list(dict.fromkeys(stored_as(metric, self.source.outcome.task)[0] for metric in self.metrics))
        names = [metric.name for metric in asked]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Your metric '{twice[0]}' has the name of another that is in use. Rename it.")
        return asked

    @property
    def _computed(self) -> list[Metric]:
        if self.only_own_metrics:
            return self._asked
        wants_calibration = any(metric in CALIBRATION for metric in self._asked)
        built_in = [metric for metric in METRICS.values() if wants_calibration or metric not in CALIBRATION]
        return [*(metric for metric in built_in if metric.fits(self.source.outcome)), *self._own_metrics]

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
        if any(is_easily_misread(metric.function) for metric in self._own_metrics):
            identity["rechecked"] = {"why": "a function of sklearn.metrics was given the wrong kind of prediction"}
        return identity

    def describe(self) -> Text:
        return self.model.describe()

    def can_use(self, run: Run) -> bool:
        """A draw that was stored before a built-in metric existed is good for all the others."""
        return all(_stored_names(metric, run) for metric in self._asked)

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        runs = []
        for task, sample, models in self.train(slots):
            with self._blamed_on([task.streams.draw]):
                runs.append(self.score(task, sample, models))
        return runs

    def predictions(self, draw: int) -> dict[str, Predictions]:
        """On each test set of one draw, which is trained here and now, and not stored."""
        ((task, sample, models),) = self.train([Slot(draw, range(1, self.seeds + 1))])
        tests = {test: predictions(task, models, rows) for test, rows in sample.tests.items()}
        for subgroup, positions in sample.subgroups.items():
            tests[subgroup] = tests[parent_of(subgroup) or ""].only(positions)
        return tests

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
        """A test set of one outcome is for a splitter to choose, as when it leaves out one row or one group."""
        sample = self.source.draw(streams)
        for name, rows in {"train": sample.train, **({} if self.only_own_metrics else sample.tests)}.items():
            if _has_one_outcome(rows.outcomes):
                remedy = "Use other splits." if self.only_own_metrics else f"Raise data.{name}."
                raise RunError(f"Draw {streams.draw} failed: its {name} rows all have one outcome. {remedy}")
        return sample

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        tests = {test: predictions(task, models, rows) for test, rows in sample.tests.items()}
        by_test = {test: self._scores_on(predicted) for test, predicted in tests.items()}
        for subgroup, positions in sample.subgroups.items():
            parent = parent_of(subgroup) or ""
            undefined = dict.fromkeys(by_test[parent], np.full(task.seeds, np.nan))
            by_test[subgroup] = undefined | self._scores_on_subgroup(tests[parent].only(positions))
        scores = {Series("", test, name): values.tolist() for test in by_test for name, values in by_test[test].items()}
        diagnostics = {}
        if task.outcome.task == "binary" and not self.only_own_metrics:
            diagnostics = {test: _diagnostics(predicted) for test, predicted in tests.items()}
        notes = [*sample.notes, *sorted(models.notes)]
        slopes = [by_test[test][calibration_slope.name] for test in tests if calibration_slope in self._asked]
        if np.isnan(slopes).any():
            notes.append(_NO_SLOPE)
        return Run(task.streams.draw, task.seed_numbers, scores, diagnostics, notes, versions=models.versions)

    def _scores_on(self, predicted: Predictions) -> dict[str, Array]:
        """A score that is not a number stops the run, unless sound predictions can leave it undefined."""
        scores = {}
        for metric in self._computed:
            is_undefined = metric.needs_every_class and predicted.lacks_a_class
            if is_undefined or metric in CALIBRATION or _has_one_outcome(predicted.outcomes):
                scores.update(metric.defined_scores(predicted) or {metric.name: np.full(len(predicted.seeds), np.nan)})
                continue
            for name, values in metric.scores_by_name(predicted).items():
                predicted.require_finite(values, f"the metric '{metric.name}' did not give a finite number.")
                scores[name] = values
        return scores

    def _scores_on_subgroup(self, predicted: Predictions) -> dict[str, Array]:
        scores: dict[str, Array] = {}
        if not _has_one_outcome(predicted.outcomes):
            for metric in self._computed:
                scores.update(metric.defined_scores(predicted))
        return scores

    def scores(self, runs: Sequence[Run]) -> dict[tuple[str, Metric], Array]:
        """Draws x seeds, on each test set in each metric that was asked for."""
        tests = dict.fromkeys(series.test for series in runs[0].scores)
        scores = {}
        for asked in self.metrics:
            stored, sign = stored_as(asked, self.source.outcome.task)
            for name in _stored_names(stored, runs[0]):
                key = name.removeprefix(f"{stored.name}[").removesuffix("]")
                metric = asked if name == stored.name else asked.of_key(key)
                for test in tests:
                    series = Series("", test, name)
                    if absent := [run.draw for run in runs if series not in run.scores]:
                        raise InputError(f"Draw {absent[0]} has no test set '{test}'. Give every draw the same ones.")
                    scores[test, metric] = sign * np.array([run.scores[series] for run in runs], float)
        return scores


def predictions(task: Task, models: Trained, rows: Dataset) -> Predictions:
    return Predictions(models, rows, task.outcome, task.seed_numbers)


def _stored_names(metric: Metric, run: Run) -> list[str]:
    """Its own; or one for each key, where a scorer returns a dict."""
    names = dict.fromkeys(series.metric for series in run.scores)
    return [name for name in names if name == metric.name or name.startswith(f"{metric.name}[")]


def _has_one_outcome(outcomes: Array) -> bool:
    """Whether all the outcomes are alike, or there are none."""
    return bool((outcomes == outcomes[:1]).all())


def _fingerprint(metric: Metric) -> str:
    return "by name" if metric.formulas or not metric.function else fingerprint(metric.function)


def _diagnostics(predicted: Predictions) -> Diagnostics:
    outcomes = predicted.outcomes
    variance = formulas.true_variance(outcomes, predicted.decisions) if len(predicted.seeds) > 1 else None
    curve = formulas.calibration_curve(outcomes, predicted.values[0])
    return Diagnostics(float(outcomes.mean()), variance, curve)
