"""What a request means. A study file, the command line, `compare`, `judge` and `screen` all come through `resolve`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple

from thornbench.config.schema import AnyCase, Schema
from thornbench.config.words import Words
from thornbench.core.errors import InputError
from thornbench.core.outcomes import TaskName, outcome_of
from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL
from thornbench.designs.base import Design, Fresh
from thornbench.designs.kinds import DesignField
from thornbench.designs.splits import Resplit
from thornbench.display.notes import Note
from thornbench.metrics.metric import METRICS, Metric
from thornbench.metrics.scoring import metric_named
from thornbench.verdicts.claims import Claim, MetricField

DEFAULT_CLAIMS = {
    "spread": {
        "statement": "Seeds that agree on held-out patients disagree after the shift",
        "statistic": "spread_ratio",
        "above": 2,
    },
    "inversion": {
        "statement": "Seeds that lead on held-out patients tend to trail after the shift",
        "statistic": "correlation",
        "below": -0.5,
    },
}
ONE_NAME = "two metrics have one name; tell them apart with Metric(function, name=...)."

Assumption = Annotated[Literal["normal"], AnyCase]


class Request(Schema):
    """What the user said. None stands for what they left unsaid."""

    claims: dict[str, Claim] | None = None
    metric: MetricField | None = None
    metrics: tuple[MetricField, ...] = ()  # to report beside `metric`
    design: DesignField | None = None
    resplit: Resplit | None = None
    assume: Assumption | None = None
    words: Words = Words()

    @property
    def stated_design(self) -> Design | None:
        return self.resplit or self.design

    @property
    def metrics_of_claims(self) -> list[Metric | None]:
        """None for a claim in the study's metric."""
        return [claim.metric for claim in (self.claims or {}).values()]

    def unmet(self, scored: Collection[str]) -> list[str]:
        """A note for each of `metrics` that is not among these names."""
        absent = [metric.name for metric in self.metrics if metric.name not in scored]
        return [Note("`metrics` names {subject}, in which there are no scores.", name) for name in absent]


@dataclass(frozen=True)
class DataFacts:
    """What the data or the scores say of themselves, so far as it is known yet."""

    metric: Metric
    models: Sequence[str] = ()
    tests: Sequence[str] = ()
    seeds: int = 1
    design: Design = field(default_factory=Fresh)
    runs_scorers: bool = False  # whether the metrics are yet to be computed, on fitted models


class Resolved(NamedTuple):
    metrics: list[Metric]  # the first ranks the models
    claims: Mapping[str, Claim]
    design: Design


def resolve(request: Request, facts: DataFacts) -> Resolved:
    """Choose the metrics, claims and design. What the user said stands, and the rest follows from the data."""
    claims = _default_claims(facts) if request.claims is None else request.claims
    of_claims = [claim.metric for claim in claims.values() if claim.metric]
    stated = _merged([request.metric or facts.metric, *request.metrics])
    metrics = _merged([*stated, *of_claims])
    if facts.runs_scorers and any(metric.reads == "model" and metric.function for metric in stated):
        metrics[len(stated) :] = map(_as_key_of_scorer, metrics[len(stated) :])
    return Resolved(metrics, claims, request.stated_design or facts.design)


def default_metric(task: TaskName | None) -> Metric:
    """The usual metric of a task. Scores that say nothing of theirs are taken to be of a binary one."""
    return METRICS[outcome_of(task or "binary").default_metric]


def _merged(metrics: Sequence[Metric]) -> list[Metric]:
    """One metric for each name, which has all that was said of it."""
    by_name: dict[str, Metric] = {}
    for metric in metrics:
        by_name[metric.name] = _merged_pair(by_name.get(metric.name, metric), metric)
    return list(by_name.values())


def _merged_pair(first: Metric, second: Metric) -> Metric:
    """Merge two metrics of one name. A mere name stands for the one that is described, as by a key of `scoring`."""
    if second == first or second == metric_named(second.name):
        return first
    if {first.fitted, second.fitted} == {True, False}:
        raise InputError(f"The metric '{first.name}' is fitted in one place and a held-out score in another.")
    fitted = second.fitted if first.fitted is None else first.fitted
    if _is_only_named(second):
        return replace(first, fitted=fitted)
    if _is_only_named(first):
        return replace(second, fitted=fitted)
    if second.function not in (None, first.function) or second.higher_is_better != first.higher_is_better:
        raise InputError(ONE_NAME)
    return replace(first, fitted=fitted)


def _is_only_named(metric: Metric) -> bool:
    return not metric.can_be_computed and metric.higher_is_better is None


def _as_key_of_scorer(metric: Metric) -> Metric:
    """Take a claim's unknown metric for a key of a scorer's dict, since the keys are not known until it has run."""
    return replace(metric, higher_is_better=True, reads="model") if _is_only_named(metric) else metric


def _default_claims(facts: DataFacts) -> dict[str, Claim]:
    """The two usual claims, for the seeds of one model before and after a shift. Otherwise there are none."""
    is_one_model = set(facts.models) - {BASELINE} == {MODEL}
    if is_one_model and set(SIDES) <= set(facts.tests) and facts.seeds > 1:
        return {name: Claim.model_validate(claim) for name, claim in DEFAULT_CLAIMS.items()}
    return {}
