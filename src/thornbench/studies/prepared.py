"""A study made ready to run. Here runs become the long table, and meet their claims."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import BASELINE, COLUMNS, MODEL, Runs, Series
from thornbench.data.source import Source
from thornbench.designs.base import Design
from thornbench.display.counted import Given, Text, how_many, join, plural, say
from thornbench.experiments.jobs import ExperimentJob
from thornbench.metrics.metric import Metric, accuracy, require_fit
from thornbench.metrics.ranges import outside_range, why_outside
from thornbench.metrics.recoding import require_same_classes
from thornbench.metrics.scoring import is_same, metric_named
from thornbench.models.base import ModelKeys
from thornbench.results import Results
from thornbench.running import notes
from thornbench.running.job import Job
from thornbench.running.training import Training
from thornbench.store.runner import Options, Runner, open_runners, progress_bar
from thornbench.studies.resolve import DataFacts, Request, Resolved, default_metric, resolve
from thornbench.verdicts.claims import series_needed
from thornbench.verdicts.rules import FEWEST_DRAWS


@dataclass(frozen=True)
class Prepared:
    """A study's jobs: one for each model, so that adding one trains no other. With no `store`, nothing is kept."""

    jobs: Mapping[str, Job]
    request: Request
    design: Design
    store: Path | None

    def describe(self) -> Text:
        """What was done, for a methods paragraph."""
        raise NotImplementedError

    def results(self, runs: Runs, store_notes: Sequence[str]) -> Results:
        raise NotImplementedError

    def require(self, draws: Sequence[int]) -> None:
        """Refuse now what could only fail partway through these draws."""

    def run(self, draws: Sequence[int], options: Options, until_settled: bool = False) -> Results:
        self.require(draws)
        if options.label:
            options = replace(options, label=options.label.replace("{unit}", self.design.unit))
        with open_runners(self.jobs, self.store, options) as runners:
            if until_settled:
                return self._until_settled(runners, draws, options)
            return self._complete(runners, draws)

    def _complete(self, runners: Mapping[str, Runner], draws: Sequence[int], bar: Any = None) -> Results:
        runs = {name: runner.complete(draws, bar) for name, runner in runners.items()}
        of_reuse = [note for runner in runners.values() for note in runner.notes]
        return self.results(runs, [*of_reuse, *notes.mixed_versions(runs)])

    def _until_settled(self, runners: Mapping[str, Runner], draws: Sequence[int], options: Options) -> Results:
        """Run a few draws ahead at a time, and cut the results back to the first count that settles."""
        count = min(FEWEST_DRAWS, len(draws))
        with progress_bar(options.label and f"{options.label}, until settled", len(draws)) as bar:
            while True:
                results = self._complete(runners, draws[:count], bar)
                bar.update(count - bar.n)
                settled_at = results.settles_at()
                if settled_at is not None and settled_at < count:
                    return self._complete(runners, draws[:settled_at], bar)
                if settled_at is not None or count == len(draws):
                    return results
                if not results.tested:
                    raise InputError("There is nothing to settle. Add a claim, or a second model.")
                if self.design.no_verdict or all(finding.evidence.never_settles for finding in results.tested):
                    reason = results.tested[0].evidence.never_settles
                    stop = f"It stopped after {count:,} of {plural(len(draws), results.unit)}, as none would settle it."
                    return replace(results, notes=[*results.notes, f"{stop} {reason}".strip()])
                count = min(len(draws), count + max(options.workers.lanes, count // 20))


@dataclass(frozen=True)
class PreparedModels(Prepared):
    """Models to train on the draws of a source."""

    jobs: Mapping[str, Training]
    source: Source
    root_seed: int
    seeds: int
    unseeded: frozenset[str]

    def resolved(self, tests: Sequence[str]) -> Resolved:
        """The metrics, claims and design. It takes `tests`, which a simulator does not name until it has run."""
        metric = default_metric(self.source.outcome.task)
        return resolve(self.request, DataFacts(metric, list(self.jobs), tests, self.seeds, self.design))

    def require(self, draws: Sequence[int]) -> None:
        self.source.require(self.root_seed, draws)

    def describe(self) -> Text:
        def trained(name: str, job: Training) -> Text:
            subject = {MODEL: "The model", BASELINE: "The baseline"}.get(name) or say("The model {}", Given(name))
            often = "fitted once" if name in self.unseeded else say("trained with {}", how_many(job.seeds, "seed"))
            return say(
                "{} was {}{}, {} on each {}.", subject, job.describe(), job.source.seen_as(), often, self.design.unit
            )

        return join([self.source.describe(), *(trained(name, job) for name, job in self.jobs.items())])

    def results(self, runs: Runs, store_notes: Sequence[str]) -> Results:
        scores: dict[Series, Array] = {}
        metrics: dict[str, Metric] = {}
        for model, job in self.jobs.items():
            for (test, metric), values in job.scores(runs[model]).items():
                # A key of a scorer's dict comes before the known metric that a claim calls by the same name.
                scores.setdefault(Series(model, test, metric.name), values)
                metrics.setdefault(metric.name, metric)
        draws = [run.draw for run in next(iter(runs.values()))]
        of_every_class = [series for series in scores if metrics[series.metric].needs_every_class]
        self._blank_undefined(scores, of_every_class, draws)
        tests = list(dict.fromkeys(series.test for series in scores))
        resolved = self.resolved(tests)
        for stated in resolved.metrics:  # a claim may say `fitted` of one key of a scorer's dict
            if not stated.can_be_computed and stated.fitted is not None and stated.name in metrics:
                metrics[stated.name] = replace(metrics[stated.name], fitted=stated.fitted)
        return Results(
            long_table(draws, scores),
            resolved.claims,
            list(metrics.values()),
            self.source.design_of(self.root_seed, draws),
            notes=[*self._notes(runs, metrics.values()), *store_notes],
            cohort=self.source.summary,
            runs=runs,
            independent_rows=self.source.independent_rows,
            assume=self.request.assume,
            test_rows=self.source.test_rows(self.root_seed, draws),
            words=self.request.words,
        )

    def _blank_undefined(
        self, scores: dict[Series, Array], of_every_class: Sequence[Series], draws: Sequence[int]
    ) -> None:
        """Blank these series wherever their test set lacks a class, since a store may hold a number there."""
        lacking = self.source.lacking_a_class(self.root_seed, draws) if of_every_class else {}
        for series in of_every_class:
            if series.test in lacking:
                scores[series][lacking[series.test]] = np.nan

    def _notes(self, runs: Runs, metrics: Collection[Metric]) -> Iterator[str]:
        unit = self.design.unit
        if summary := self.source.summary:
            yield from summary.warnings
        yield from notes.reported(runs, unit)
        for name, job in self.jobs.items():
            if not job.only_own_metrics and name != BASELINE and (name == MODEL or name not in self.unseeded):
                yield from notes.identical_seeds(name, runs[name], unit)
        if accuracy in metrics:
            yield from notes.weak_accuracy(runs, unit)


def prepare_models(
    source: Source,
    models: Mapping[str, ModelKeys],
    request: Request,
    root_seed: int,
    seeds: int,
    store: Path | None,
    only_own_metrics: bool = False,
) -> PreparedModels:
    """Make a job for each model. Whatever can be refused is refused here, before any training."""
    facts = DataFacts(default_metric(source.outcome.task), list(models), source.tests, seeds, runs_scorers=True)
    metrics, claims, _ = resolve(request, facts)
    for metric in metrics:
        require_fit(metric, source.outcome)
    if source.tests:
        series_needed(claims, list(models), source.tests, metrics)
    if seeds * source.largest_set * source.outcome.outputs > limits.PREDICTIONS:
        raise InputError(f"Seeds times rows is over the limit of {limits.PREDICTIONS:,}. Lower one of them.")
    computed = [metric for metric in metrics if metric.can_be_computed]
    for metric in computed:
        require_same_classes(metric, source.recoded)
    may_name_a_class = any(metric.function and not metric.formulas and not metric.is_own for metric in computed)
    jobs = {}
    for name, model in models.items():
        key = name if name in (MODEL, BASELINE) else f"models.{name}"
        ready = model.prepared(source.outcome, key)
        seen = source.view(model.features, model.takes_raw_inputs, key, ready.is_users or may_name_a_class)
        jobs[name] = Training(name, seeds, seen, ready, root_seed, computed, only_own_metrics)
    unseeded = frozenset(name for name, model in models.items() if not model.seeded)
    return PreparedModels(jobs, request, source.design, store, source, root_seed, seeds, unseeded)


@dataclass(frozen=True)
class PreparedExperiment(Prepared):
    """The user's own experiment, which is the one job."""

    jobs: Mapping[str, ExperimentJob]

    def describe(self) -> Text:
        (job,) = self.jobs.values()
        often = "once" if job.seeds == 1 else say("with {}", how_many(job.seeds, "seed"))
        template = "The scores come from {}, run {} for each {}. Its author states that the {}s are {}."
        return say(template, job.describe(), often, self.design.unit, self.design.unit, self.design.describe())

    def results(self, runs: Runs, store_notes: Sequence[str]) -> Results:
        ((key, job),) = self.jobs.items()
        current = [job.as_it_reads_now(run) for run in runs[key]]
        recorded = list(dict.fromkeys(series for run in current for series in run.scores))
        metrics, claims, _ = resolve(self.request, DataFacts(self._implied_metric(recorded)))
        by_name = {metric.name: metric for metric in metrics}
        by_recorded_name = _by_recorded_name(recorded, metrics)
        scores = {}
        for series in recorded:
            metric = by_recorded_name[series.metric]
            metric = by_name.setdefault(metric.name, metric)
            address = series._replace(metric=metric.name)
            if address in scores:
                raise InputError(f"The experiment gives two scores for {', '.join(address)}. Name the metric of each.")
            scores[address] = np.array([run.scores.get(series, [np.nan] * job.seeds) for run in current])
            _require_range(scores[address], series.model, metric)
        said = [*store_notes, *self.request.unmet({series.metric for series in scores})]
        if self.request.metric is None and metrics[0] is accuracy and not any(series.metric for series in recorded):
            said.append("The study names no `metric`, so the scores are read as accuracy: higher is better.")
        table = long_table([run.draw for run in current], scores)
        metrics = list(by_name.values())
        return Results(
            table,
            claims,
            metrics,
            self.design,
            said,
            runs={key: current},
            assume=self.request.assume,
            words=self.request.words,
        )

    def _implied_metric(self, recorded: Sequence[Series]) -> Metric:
        """The metric of scores that name none. Accuracy is assumed only where a direction is needed."""
        claimed = list(filter(None, self.request.metrics_of_claims))
        if all(series.metric for series in recorded):
            first = metric_named(recorded[0].metric)
            return next((metric for metric in claimed if metric.name == first.name), first)
        names = {metric_named(series.metric).name for series in recorded if series.metric}
        if unrecorded := [metric for metric in claimed if metric.name not in names]:
            return unrecorded[0]
        claims = self.request.claims or {}
        is_ranking = not claims and len({series.model for series in recorded}) > 1
        if is_ranking or any(claim.statistic.oriented for claim in claims.values()):
            return default_metric(None)
        return Metric(None, "score", higher_is_better=None)


def _by_recorded_name(recorded: Sequence[Series], asked: Sequence[Metric]) -> dict[str, Metric]:
    """The metric of each name that an experiment gave. A study's `auroc` finds `auc`, if nothing else could be it."""
    by_name = {metric.name: metric for metric in asked}
    found = {name: metric_named(name) for name in dict.fromkeys(series.metric for series in recorded) if name}
    matched = {name: by_name.get(name) or by_name.get(metric.name) or metric for name, metric in found.items()}
    for wanted in asked:
        alike = [name for name, metric in found.items() if is_same(metric, wanted)]
        if len(alike) == 1 and matched[alike[0]].name not in by_name:
            matched[alike[0]] = wanted
    return matched | {"": asked[0]}


def _require_range(scores: Array, model: str, metric: Metric) -> None:
    wrong = scores[outside_range(scores, metric)]
    if wrong.size:
        raise InputError(
            f"The experiment's scores for {model}: {why_outside(wrong, metric)} If they are in another metric, say so, "
            "as in `metric: rmse` or `metric: {name: bleu, higher_is_better: true}`. Its finished runs are kept."
        )


def long_table(draws: Sequence[int], scores: Mapping[Series, Array]) -> pd.DataFrame:
    """The long table, from each series' scores as draws x seeds."""
    values = np.stack(list(scores.values()), axis=-1)
    draw, seed, series = np.indices(values.shape).reshape(3, -1)
    names = (pd.Series(column).array.take(series) for column in zip(*scores, strict=True))
    return pd.DataFrame(dict(zip(COLUMNS, (np.asarray(draws)[draw], seed + 1, *names, values.ravel()), strict=True)))
