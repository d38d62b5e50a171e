"""A claim, and the rule that turns its tally into a verdict."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, InstanceOf, PlainSerializer, model_validator

from thornbench.config.schema import AnyCase, Real, Schema, Whole, by_name
from thornbench.core.records import Array
from thornbench.scoring.metrics import METRICS, Metric
from thornbench.verdicts.estimates import share_bounds
from thornbench.verdicts.statistics import STATISTICS, Statistic

Verdict = Literal["survived", "died", "undecided"]
FEWEST_DRAWS = 5

_ByName = PlainSerializer(lambda named: named.name)
MetricField = Annotated[InstanceOf[Metric], by_name(METRICS, Metric, "metric"), _ByName]
StatisticField = Annotated[InstanceOf[Statistic], by_name(STATISTICS, Statistic, "statistic"), _ByName]


def verdict(held: int, draws: int, required_share: float) -> Verdict:
    if draws < FEWEST_DRAWS:
        return "undecided"
    if held / draws >= required_share:
        return "survived"
    return "died" if share_bounds(held, draws)[1] < required_share else "undecided"


class Claim(Schema):
    """A statement that holds on a draw when a statistic is `above` or `below` a threshold.

    `found_on` names the draw on which it was first noticed: that draw is tallied, but left out of
    estimates. `margin` is the smallest effect that matters. `expect` is the verdict that `--check` wants.
    """

    positional = ("statement", "statistic")

    statement: str = ""
    statistic: StatisticField
    above: Real | None = None
    below: Real | None = None
    metric: MetricField | None = None
    required_share: Annotated[Real, Field(gt=0, le=1)] = 0.95
    found_on: Annotated[Whole, Field(ge=0)] | None = None
    expect: Annotated[Verdict, AnyCase] | None = None
    margin: Real | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give exactly one of `above` and `below`")
        if not 0 < self.statistic.scale.pooled(self.equivalence_margin) < float("inf"):
            example = self.statistic.scale.margin
            raise ValueError(f"`margin` should be the size of an effect in this statistic, such as {example}")
        return self

    @property
    def direction(self) -> str:
        return "below" if self.above is None else "above"

    @property
    def threshold(self) -> float:
        return next(bound for bound in (self.above, self.below) if bound is not None)

    @property
    def equivalence_margin(self) -> float:
        return self.statistic.scale.margin if self.margin is None else self.margin

    def holds(self, values: Array) -> Array:
        return values < self.threshold if self.above is None else values > self.threshold


def metrics_in_use(claims: Mapping[str, Claim], study_metric: Metric) -> list[Metric]:
    """The study's metric, then each other one that a claim names."""
    return list(dict.fromkeys([study_metric, *(claim.metric for claim in claims.values() if claim.metric)]))


DEFAULT_CLAIMS = {
    "spread": {
        "statement": "Seeds that agree on held-out patients disagree after the shift",
        "statistic": "spread_ratio",
        "above": 2,
    },
    "inversion": {
        "statement": "The best model on held-out patients is the worst after the shift",
        "statistic": "correlation",
        "below": -0.5,
    },
}
