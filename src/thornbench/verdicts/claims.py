"""A claim, and the scores in the long table that it is about."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, PlainSerializer, model_validator

from thornbench.config.schema import AnyCase, Real, Schema, Whole, by_name
from thornbench.core.errors import InputError, suggestion
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, Series, whole_tests
from thornbench.metrics.metric import Metric
from thornbench.metrics.scoring import as_metric, as_written
from thornbench.verdicts.rules import RULES, USUAL_SHARE, VERDICTS, OnAverage, Rule, Verdict
from thornbench.verdicts.statistics import STATISTICS, Statistic, advantage

EACH, ALL = "each", "all"

MetricField = Annotated[InstanceOf[Metric], BeforeValidator(as_metric), PlainSerializer(as_written)]
StatisticField = Annotated[
    InstanceOf[Statistic], by_name(STATISTICS, Statistic, "statistic"), PlainSerializer(lambda named: named.name)
]


def _known_rule(name: str) -> str:
    if name not in RULES:
        raise ValueError(f"unknown rule '{name}': {suggestion(name, RULES)}")
    return name


def _known_verdicts(written: Any) -> Any:
    is_list = isinstance(written, list | tuple)
    verdicts = [str(each).strip().lower() for each in (written if is_list else [written])]
    if not verdicts or not set(verdicts) <= set(VERDICTS.values()):
        raise ValueError(f"should be 'survived', 'died' or 'undecided', or a list of them, not {written!r:.60}")
    return tuple(dict.fromkeys(verdicts)) if is_list else verdicts[0]


def _two_ends(ends: Any) -> Any:
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise ValueError("should be two numbers, the lower first, such as [0.9, 1.1]")
    return ends


class Claim(Schema):
    """A statement that a statistic is `above` or `below` a threshold, on every draw, on average or usually.

    Args:
        statement: The claim in words.
        statistic: A built-in's name, a `Statistic`, or a function of two arrays of scores.
        above: The threshold that the statistic should exceed.
        below: The threshold that it should stay under.
        between: Two thresholds that it should stay between.
        metric: The metric, if it is not the study's.
        required_share: The share of draws that "every draw" asks for.
        found_on: The draw on which it was first noticed. That draw is tallied, but left out of estimates.
        expect: The verdict that `check` wants, or a list of those that it accepts.
        margin: The smallest effect that matters.
        model: Whose scores. By default the only model, or the one called "model".
        test: Which test set. By default "shifted", or the only one. "each" makes one claim a test set, and "all"
            claims that one model usually beats another across them.
        reference: The first test set of a statistic that compares two. By default "held_out".
        against: The other model of `advantage`. By default "baseline".
        beats: Short for `statistic="advantage", against=..., above=0`.
        matches: The model that this one is as good as, and no better than, to `within` so much.
        within: The largest difference that counts as a match.
        holds: "every_draw", "usually", or "on_average", which is the default for `beats`, `matches` and `score`.

    Example:
        >>> tb.Claim(model="forest", beats="linear").on_average
        True
    """

    positional = ("statement", "statistic")

    statement: str = ""
    statistic: StatisticField = advantage
    above: Real | None = None
    below: Real | None = None
    between: Annotated[tuple[Real, Real], BeforeValidator(_two_ends)] | None = None
    metric: MetricField | None = None
    required_share: Annotated[Real, Field(gt=0, le=1)] = USUAL_SHARE
    found_on: Annotated[Whole, Field(ge=0)] | None = None
    expect: Annotated[Verdict | tuple[Verdict, ...], BeforeValidator(_known_verdicts)] | None = None
    margin: Real | None = None
    model: str | None = None
    test: str | None = None
    reference: str | None = None
    against: str | None = None
    beats: str | None = None
    matches: str | None = None
    within: Annotated[Real, Field(gt=0)] | None = None
    holds: Annotated[str, AfterValidator(_known_rule), AnyCase] | None = None

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, statement: str = ..., statistic: Any = ..., **keys: Any) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _beats_has_a_threshold(cls, fields: Any) -> Any:
        if isinstance(fields, Mapping) and fields.get("beats") is not None and fields.get("above") is None:
            return {**fields, "above": 0}
        return fields

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.beats is None and self.matches is None and "statistic" not in self.model_fields_set:
            raise ValueError("statistic: is missing; add it, or name the model that this one `beats` or `matches`")
        if (self.matches is None) != (self.within is None):
            raise ValueError("`matches` and `within` go together, as in {matches: full, within: 0.01}")
        thresholds = [each for each in (self.above, self.below, self.between, self.within) if each is not None]
        is_advantage = self.statistic == advantage and self.against in (None, self.beats, self.matches)
        if self.beats is not None and not (is_advantage and len(thresholds) == 1):
            raise ValueError("`beats` stands for a statistic, `against` and `above: 0`; remove it or them")
        if self.matches is not None and not (is_advantage and len(thresholds) == 1):
            raise ValueError("`matches` stands for a statistic, `against` and `between`; remove it or them")
        if len(thresholds) != 1:
            raise ValueError("give exactly one of `above`, `below` and `between`")
        if self.between and self.between[0] >= self.between[1]:
            raise ValueError("`between` should have the lower number first, such as [0.9, 1.1]")
        return self

    @model_validator(mode="after")
    def _fits_its_statistic(self) -> Self:
        statistic = self.statistic
        if self.against and not statistic.against_baseline:
            raise ValueError(f"`against` names the other model of `advantage`; {statistic.name} has none")
        if self.reference and (statistic.against_baseline or statistic.alone):
            raise ValueError(f"{statistic.name} uses one test set; write `test` in place of `reference`")
        if self.required_share != USUAL_SHARE and not self.rule.requires_a_share:
            phrase = self.rule.phrase("draw")
            raise ValueError(f"this claim holds {phrase}, which has no `required_share`; add `holds: every_draw`")
        if self.margin is not None and self.direction == "between":
            raise ValueError("two thresholds already say what matters; remove `margin`")
        if self.margin is not None and not 0 < statistic.scale.pooled(self.margin) < math.inf:
            example = statistic.scale.margin
            raise ValueError(f"`margin` should be the size of an effect in this statistic, such as {example}")
        return self

    @property
    def rule(self) -> Rule:
        """How it is judged when it is a study's only claim."""
        is_about_a_mean = self.beats is not None or self.matches is not None or self.statistic.alone
        kind = RULES[self.holds or ("on_average" if is_about_a_mean else "every_draw")]
        return kind(*self.region, self.statistic.scale, self.required_share, self.margin)

    @property
    def on_average(self) -> bool:
        return isinstance(self.rule, OnAverage)

    @property
    def region(self) -> tuple[float, float]:
        """The statistic should lie strictly between these two. One may be infinite."""
        if self.between:
            return self.between
        if self.within:
            return -self.within, self.within
        low = -math.inf if self.above is None else self.above
        high = math.inf if self.below is None else self.below
        return low, high

    @property
    def direction(self) -> str:
        if self.above is not None:
            return "above"
        return "between" if self.below is None else "below"

    @property
    def sign(self) -> int:
        return 1 if self.below is None else -1

    @property
    def threshold(self) -> float:
        """The threshold, or the lower of two."""
        return self.region[0] if self.below is None else self.below

    @property
    def needs_direction(self) -> bool:
        """Whether it depends on a higher or a lower score being better."""
        return self.statistic.oriented and self.matches is None

    @property
    def equivalence_margin(self) -> float:
        return self.statistic.scale.margin if self.margin is None else self.margin

    @property
    def read_against(self) -> float:
        """The threshold of a claim on average or on a score, and otherwise the statistic's value for no effect."""
        if self.direction == "between":
            return sum(self.region) / 2
        if self.on_average or self.statistic.alone:
            return self.threshold
        return self.statistic.scale.natural(0)

    def margin_of_reading(self, metric: Metric) -> float | None:
        """How near to `read_against` is no effect. None where the metric's units give no default."""
        if self.direction == "between" and self.statistic.pooled_on == "plain":
            return self.region[1] - self.read_against
        return self.equivalence_margin if self.statistic.has_known_units(metric) else self.margin

    @property
    def expected(self) -> tuple[Verdict, ...]:
        """The verdicts that `expect` accepts. There are none if it is not given."""
        if isinstance(self.expect, str):
            return (self.expect,)
        return self.expect or ()


class ResolvedClaim(NamedTuple):
    """A claim on one test set, with the two series that its statistic takes."""

    name: str
    claim: Claim
    metric: Metric
    first: Series
    second: Series

    def in_metric(self, metric: Metric) -> "ResolvedClaim":
        first, second = (series._replace(metric=metric.name) for series in (self.first, self.second))
        return self._replace(metric=metric, first=first, second=second)


def place(
    claims: Mapping[str, Claim], models: Sequence[str], tests: Sequence[str], metrics: Sequence[Metric]
) -> Iterator[ResolvedClaim]:
    """Each claim with its defaults filled in and `each` spelt out. The study's metric is the first of `metrics`."""
    known = {metric.name: metric for metric in reversed(metrics)}
    # A built-in metric that has no direction, such as a calibration slope, is shown and not ranked.
    if not claims and len(models) > 1 and not metrics[0].formulas:
        _require_direction(metrics[0], "Ranking models")
    for name, claim in claims.items():
        statistic, key = claim.statistic, f"claims.{name}"
        metric = known.get(claim.metric.name, claim.metric) if claim.metric else metrics[0]
        model = _choose(f"{key}.model", "model", claim.model, MODEL, models)
        rival = _rival(key, claim, model, models) if statistic.against_baseline else model
        reference = None if statistic.against_baseline or statistic.alone else _reference(key, claim, tests)
        if claim.needs_direction:
            _require_direction(metric, f"{key}: {statistic.name}")
        if claim.test == EACH:
            chosen = {f"{name}/{test}": test for test in tests if test != reference}
        elif claim.test == ALL and ALL not in tests:
            claim, chosen = _across_tests(key, claim), {name: ALL}
        else:
            chosen = {name: _choose_test(f"{key}.test", claim.test, SHIFTED, tests)}
        for label, test in chosen.items():
            if test == reference:
                raise InputError(f"{key}: `test` and `reference` are both '{test}'. Name two different test sets.")
            first = Series(rival, reference or test, metric.name)
            yield ResolvedClaim(label, claim, metric, first, Series(model, test, metric.name))


def series_needed(
    claims: Mapping[str, Claim], models: Sequence[str], tests: Sequence[str], metrics: Sequence[Metric]
) -> set[Series]:
    """The scores that these claims, or else a ranking, will read. It refuses a claim that does not fit."""
    resolved = list(place(claims, list(models), list(tests), metrics))
    if not claims:
        return {Series(model, test, metrics[0].name) for model in models for test in tests}
    needed = {series for each in resolved for series in (each.first, each.second)}
    across = {series for series in needed if series.test not in tests}
    return (needed - across) | {series._replace(test=test) for series in across for test in tests}


def require_expectations(claims: Iterable[Claim]) -> None:
    if not any(claim.expect for claim in claims):
        raise InputError("There is nothing to check. Give a claim an `expect`, such as `expect: survived`.")


def _choose(key: str, noun: str, written: str | None, default: str, known: Sequence[str]) -> str:
    if written is None and default not in known and len(known) > 1:
        each = f", or {EACH}" if key.endswith(".test") else ""
        raise InputError(f"{key} is missing, and there are several {noun}s. Choose from {', '.join(known)}{each}.")
    if written is None:
        return default if default in known else known[0]
    as_read = " ".join(unicodedata.normalize("NFC", written).split())  # from a file of scores
    if written not in known and as_read not in known:
        raise InputError(f"{key}: there is no {noun} called '{written}'; {suggestion(written, known)}")
    return written if written in known else as_read


def _choose_test(key: str, written: str | None, default: str, tests: Sequence[str]) -> str:
    """A subgroup is never the default."""
    return _choose(key, "test set", written, default, whole_tests(tests) if written is None else tests)


def _reference(key: str, claim: Claim, tests: Sequence[str]) -> str:
    if len(tests) < 2:
        raise InputError(
            f"{key}: {claim.statistic.name} compares two test sets, and there is only '{tests[0]}'. "
            "Add another, or claim a `score` or that one model `beats` another."
        )
    return _choose_test(f"{key}.reference", claim.reference, HELD_OUT, tests)


def _across_tests(key: str, claim: Claim) -> Claim:
    if claim.statistic != advantage or claim.holds not in (None, "usually") or claim.found_on is not None:
        raise InputError(
            f"{key}: `test: all` claims that one model usually beats another across the test sets. "
            "Write {model: A, beats: B, test: all}, or use `test: each`."
        )
    return claim.model_copy(update={"holds": "usually"})


def _rival(key: str, claim: Claim, model: str, models: Sequence[str]) -> str:
    named = {"beats": claim.beats, "matches": claim.matches, "against": claim.against}
    role = next((role for role, name in named.items() if name), "against")
    written = named[role]
    if written is None and BASELINE not in models:
        raise InputError(
            f"{key}: `{claim.statistic.name}` needs a baseline. "
            "Name the other model with `against`, or add one, as in `baseline: {kind: logistic}`."
        )
    rival = _choose(f"{key}.{role}", "model", written, BASELINE, models)
    if rival == model:
        raise InputError(f"{key} compares '{model}' with itself. Name two different models.")
    return rival


def _require_direction(metric: Metric, what: str) -> None:
    if metric.higher_is_better is None:
        raise InputError(
            f"{what} needs to know whether a higher '{metric.name}' is better. "
            f"Write the metric as {{name: {metric.name}, higher_is_better: true}}, or false."
        )
