"""A study of the user's own experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thornbench.core.counted import Text, how_many, say
from thornbench.core.errors import InputError
from thornbench.core.runs import Series
from thornbench.metrics.metric import Metric, accuracy, metric_named
from thornbench.results import Results
from thornbench.running.experiments.base import ExperimentJob
from thornbench.studies.prepared import Claims, Prepared, Runs, long_table
from thornbench.verdicts.claims import metrics_in_use


@dataclass(frozen=True)
class PreparedExperiment(Prepared):
    """`metric` is None when the study names none."""

    jobs: Mapping[str, ExperimentJob]
    claims: Claims
    metric: Metric | None

    def describe(self) -> Text:
        (job,) = self.jobs.values()
        often = "once" if job.seeds == 1 else say("with {}", how_many(job.seeds, "seed"))
        template = "The scores come from {}, run {} for each {}. Its author states that the {}s are {}."
        return say(template, job.describe(), often, self.design.unit, self.design.unit, self.design.describe())

    def results(self, runs: Runs, found: Sequence[str]) -> Results:
        ((key, job),) = self.jobs.items()
        each = [job.as_it_reads_now(run) for run in runs[key]]
        given = list(dict.fromkeys(series for run in each for series in run.scores))
        metric = self.metric or self._implied_metric(given)
        known = {other.name: other for other in metrics_in_use(self.claims, metric)}
        scores = {}
        for series in given:
            named = known.get(series.metric or metric.name) or metric_named(series.metric)
            named = known.setdefault(named.name, named)
            if (address := series._replace(metric=named.name)) in scores:
                raise InputError(f"The experiment gives two scores for {', '.join(address)}. Name the metric of each.")
            scores[address] = np.array([run.scores.get(series, [np.nan] * job.seeds) for run in each])
            low, high = named.bounds
            if (scores[address] < low - 1e-9).any() or (scores[address] > high + 1e-9).any():
                raise InputError(
                    f"The experiment's scores for {series.model} are outside {low:g} to {high:g}, "
                    f"so they cannot be {named.label}. Say what they are, as in `metric: rmse` or "
                    "`metric: {name: bleu, higher_is_better: true}`. Its finished runs are kept."
                )
        if self.metric is None and metric is accuracy and not any(series.metric for series in given):
            found = [*found, "The study names no `metric`, so the scores are read as accuracy: higher is better."]
        table = long_table([run.draw for run in each], scores)
        return Results(table, self.claims, list(known.values()), self.design, found, runs={key: each})

    def _implied_metric(self, given: Sequence[Series]) -> Metric:
        """The default, accuracy, is assumed only where a direction is needed and no metric is named at all."""
        claimed = [claim.metric for claim in self.claims.values() if claim.metric]
        if all(series.metric for series in given):
            first = metric_named(given[0].metric)
            return next((metric for metric in claimed if metric.name == first.name), first)
        recorded = {metric_named(series.metric).name for series in given if series.metric}
        if unrecorded := [metric for metric in claimed if metric.name not in recorded]:
            return unrecorded[0]
        ranked = not self.claims and len({series.model for series in given}) > 1
        needs_direction = ranked or any(claim.statistic.oriented for claim in self.claims.values())
        return accuracy if needs_direction else Metric(None, "score", higher_is_better=None)
