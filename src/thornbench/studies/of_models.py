"""A study that trains models on a source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thornbench.core import limits
from thornbench.core.counted import Given, Text, how_many, join, say
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Outcome
from thornbench.core.records import Array, Predictions
from thornbench.core.runs import BASELINE, MODEL, Series
from thornbench.data.source import Source
from thornbench.metrics.metric import METRICS, Metric, accuracy, require_fit, stored_as
from thornbench.models.base import ModelKeys
from thornbench.results import Results
from thornbench.running import notes
from thornbench.running.job import Slot
from thornbench.running.training import Training, predictions
from thornbench.studies.prepared import Claims, Prepared, Runs, long_table
from thornbench.verdicts.claims import series_needed


class TestSet(NamedTuple):
    outcome: Outcome
    outcomes: Array
    groups: Array | None
    by_model: dict[str, Predictions]


@dataclass(frozen=True)
class PreparedModels(Prepared):
    """`claims` gives the claims for these test sets, which a simulator does not name until it has run."""

    jobs: Mapping[str, Training]
    source: Source
    claims: Callable[[Sequence[str]], Claims]
    metrics: Sequence[Metric]
    unseeded: frozenset[str]

    def describe(self) -> Text:
        def trained(name: str, job: Training) -> Text:
            subject = {MODEL: "The model", BASELINE: "The baseline"}.get(name) or say("The model {}", Given(name))
            often = "fitted once" if name in self.unseeded else say("trained with {}", how_many(job.seeds, "seed"))
            return say(
                "{} was {}{}, {} on each {}.", subject, job.describe(), job.source.seen_as(), often, self.design.unit
            )

        return join([self.source.describe(), *(trained(name, job) for name, job in self.jobs.items())])

    def results(self, runs: Runs, found: Sequence[str]) -> Results:
        first = next(iter(runs.values()))
        tests = list(dict.fromkeys(series.test for series in first[0].scores))
        scores = {}
        for metric in self.metrics:
            stored, sign = stored_as(metric)
            for model, each in runs.items():
                for test in tests:
                    address = Series("", test, stored.name)
                    if absent := [run.draw for run in each if address not in run.scores]:
                        raise InputError(f"Draw {absent[0]} has no test set '{test}'. Give every draw the same ones.")
                    scores[Series(model, test, metric.name)] = sign * np.array([run.scores[address] for run in each])
        summary, unit = self.source.summary, self.design.unit
        said = [*(summary.warnings if summary else ()), *notes.reported(runs, unit)]
        for name, job in self.jobs.items():
            if not job.only_own_metrics and name != BASELINE and (name == MODEL or name not in self.unseeded):
                said += notes.identical_seeds(name, runs[name], unit)
        said += (
            notes.weak_accuracy(runs, unit, summary.masked_tests if summary else ()) if accuracy in self.metrics else []
        )
        table = long_table([run.draw for run in first], scores)
        context = summary, runs, self.source.independent_rows
        return Results(table, self.claims(tests), self.metrics, self.design, [*said, *found], *context)

    def predictions(self, draw: int) -> dict[str, TestSet]:
        """Every model's predictions on each test set of one draw. They are trained here and now, and not stored."""
        found: dict[str, TestSet] = {}
        for name, job in self.jobs.items():
            ((task, sample, models),) = job.train([Slot(draw, range(1, job.seeds + 1))])
            for test, rows in sample.tests.items():
                made = predictions(task, models, rows)
                with job.blamed_on([draw]):
                    _ = made.values, made.decisions
                found.setdefault(test, TestSet(task.outcome, rows.outcomes, rows.groups, {})).by_model[name] = made
        return found


def prepare_models(
    source: Source,
    models: Mapping[str, ModelKeys],
    claims: Callable[[Sequence[str]], Claims],
    metrics: Sequence[Metric],
    root_seed: int,
    seeds: int,
    store: Path,
    only_these_metrics: bool = False,
) -> PreparedModels:
    """Whatever can be refused is refused here, before any training."""
    for metric in metrics:
        require_fit(metric, source.outcome)
    if source.tests:
        series_needed(claims(source.tests), list(models), source.tests, metrics[0])
    if seeds * source.largest_set * source.outcome.outputs > limits.PREDICTIONS:
        raise InputError(f"Seeds times rows is over the limit of {limits.PREDICTIONS:,}. Lower one of them.")
    computed = dict.fromkeys(stored_as(metric)[0] for metric in metrics)
    own = tuple(metric for metric in computed if only_these_metrics or metric not in METRICS.values())
    jobs = {}
    for name, model in models.items():
        key = name if name in (MODEL, BASELINE) else f"models.{name}"
        seen, ready = source.view(model.features, model.takes_raw_inputs, key), model.prepared(source.outcome, key)
        jobs[name] = Training(name, seeds, seen, ready, root_seed, own, only_these_metrics)
    unseeded = frozenset(name for name, model in models.items() if not model.seeded)
    return PreparedModels(jobs, source.design, store, source, claims, metrics, unseeded)
