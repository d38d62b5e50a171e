"""What a request means. A study file, the command line, `compare`, `judge` and `screen` all come through `resolve`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from thornbench.compat.defaults import DEFAULT_CLAIMS
from thornbench.config.design import Design, DesignField, Fresh, Resplit
from thornbench.config.schema import Schema
from thornbench.core.outcomes import outcome_of
from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL
from thornbench.metrics.metric import METRICS, Metric
from thornbench.verdicts.claims import Claim, MetricField, metrics_in_use


class Request(Schema):
    """What the user said. None stands for what they left unsaid."""

    claims: dict[str, Claim] | None = None
    metric: MetricField | None = None
    metrics: tuple[MetricField, ...] = ()  # to report beside `metric`
    design: DesignField | None = None
    resplit: Resplit | None = None

    @property
    def stated_design(self) -> Design | None:
        return self.resplit or self.design

    @property
    def metrics_of_claims(self) -> list[Metric | None]:
        """None for a claim in the study's metric."""
        return [claim.metric for claim in (self.claims or {}).values()]


@dataclass(frozen=True)
class Offer:
    """What the data or the scores say of themselves, so far as it is known yet."""

    metric: Metric
    models: Sequence[str] = ()
    tests: Sequence[str] = ()
    seeds: int = 1
    design: Design = field(default_factory=Fresh)


class Resolved(NamedTuple):
    metrics: list[Metric]  # the first ranks the models
    claims: Mapping[str, Claim]
    design: Design


def resolve(request: Request, offer: Offer) -> Resolved:
    """What the user said stands, and the rest follows from the data."""
    claims = _default_claims(offer) if request.claims is None else request.claims
    metrics = [*metrics_in_use(claims, request.metric or offer.metric), *request.metrics]
    return Resolved(list(dict.fromkeys(metrics)), claims, request.stated_design or offer.design)


def default_metric(task: str | None) -> Metric:
    """Of an outcome. Scores that say nothing of theirs are taken to be of a binary one."""
    return METRICS[outcome_of(task or "binary").default_metric]


def _default_claims(offer: Offer) -> dict[str, Claim]:
    """The usual two compare the seeds of one model before and after a shift. Without claims, models are ranked."""
    is_one_model = set(offer.models) - {BASELINE} == {MODEL}
    if is_one_model and set(SIDES) <= set(offer.tests) and offer.seeds > 1:
        return {name: Claim.model_validate(claim) for name, claim in DEFAULT_CLAIMS.items()}
    return {}
