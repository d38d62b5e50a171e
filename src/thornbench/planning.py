"""A plan for a study: for each claim, how many more draws it needs, whether seeds would help, and the time."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from thornbench.core.counted import Counted, Given, Part, Printable, Text, how_many, listed, plural, say
from thornbench.core.errors import InputError
from thornbench.core.render import Document, Labelled
from thornbench.results import Results
from thornbench.show import wording
from thornbench.verdicts import forecasts
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.forecasts import ASSURANCE, MORE_SEEDS
from thornbench.verdicts.rules import FEWEST_DRAWS


@dataclass(frozen=True)
class Advice:
    """Counts of draws are totals, and None where no count within the limit would do."""

    verdict: str
    draws: int
    draws_to_settle: int | None  # for a verdict other than undecided, which may still be provisional
    draws_to_show_share: int | None
    precision: float | None
    pooled_draws: int
    draws_for_precision: int | None
    narrowing_from_seeds: float | None
    narrowing_from_draws: float | None
    settled: bool
    draws_until_settled: int | None
    needs_more_data: bool


def advise(finding: Finding, precision: float | None = None) -> Advice:
    """`precision` is a half-width in the statistic's own terms: a factor for a ratio."""
    claim, pooled, scale = finding.claim, finding.pooled, finding.claim.statistic.scale
    if precision is None:
        precision = _usual_precision(finding)
    elif not 0 < scale.pooled(precision) < math.inf:
        raise InputError(f"The precision for '{finding.name}' should be a half-width such as {scale.precision}.")
    run, share = len(finding.values), claim.required_share
    by_tally = finding.rule.rests_on == "tally"

    def in_all(more: int | None, usable: int = finding.draws, selected: bool = False) -> int | None:
        """Allow for undefined draws at the rate seen so far. The selected draw is lost only once."""
        return None if more is None or not usable else run + math.ceil(more * max(1, (run - selected) / usable))

    hopeless = bool(wording.obstacle(finding)) or not finding.draws
    decide, settle = (None, None) if hopeless else forecasts.further_draws(finding)
    if by_tally and not hopeless and finding.verdict == "undecided":
        total = forecasts.draws_to_decide(finding.held, finding.draws, share)
        decide = total and total - finding.draws
    for_precision, pooled_draws = None, int(pooled.draws) if pooled else 0
    if pooled and precision:
        total = forecasts.draws_for_precision(pooled, float(scale.pooled(precision)))
        more = None if total is None else total - pooled_draws
        for_precision = in_all(more, pooled_draws, finding.selected_draw is not None)
    unbroken = finding.verdict == "survived" and finding.held == finding.draws and share < 1 and by_tally
    stuck = settle is None and not finding.settled and pooled is not None and not finding.design.independent
    return Advice(
        verdict=finding.verdict,
        draws=run,
        draws_to_settle=in_all(decide if finding.verdict == "undecided" else 0),
        draws_to_show_share=math.ceil(math.log(0.05) / math.log(share)) if unbroken else None,
        precision=precision,
        pooled_draws=pooled_draws,
        draws_for_precision=for_precision,
        narrowing_from_seeds=forecasts.narrowing_from_seeds(finding),
        narrowing_from_draws=forecasts.narrowing_from_draws(pooled) if pooled else None,
        settled=finding.settled,
        draws_until_settled=in_all(0 if finding.settled else settle),
        needs_more_data=stuck or finding.design.one_draw,
    )


def _usual_precision(finding: Finding) -> float | None:
    """In units that we do not know, about half of the present half-width, which only fresh draws can reach."""
    if finding.units_are_known:
        return finding.claim.statistic.scale.precision
    pooled = finding.pooled
    if not pooled or not pooled.sd or pooled.overlap:
        return None
    return float(f"{(pooled.typical()[1] - pooled.mean) / 2:.1g}")


def _duration(seconds: float) -> str:
    for size, unit in ((3600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return plural(round(seconds / size), unit)
    return plural(max(1, round(seconds)), "second")


@dataclass(frozen=True, repr=False)
class Plan(Printable):
    """What `plan` advises.

    Args:
        results: The draws so far.
        claims: The `Advice` for each claim, or with no claims for each pair of models.
        seconds: The time of one draw on one core, if it is known.

    Example:
        >>> scores = {"draw": range(5), "score": [0.81, 0.83, 0.80, 0.84, 0.82]}
        >>> results = tb.judge(scores, {"good": {"statistic": "score", "above": 0.8}}, metric="accuracy")
        >>> tb.plan(results).to_dict()["claims"]["good"]["settled"]
        False
    """

    results: Results
    claims: dict[str, Advice]
    seconds: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "draws": self.results.draws,
            "seeds": self.results.seeds,
            "independent": self.results.design.independent,
            "assurance": ASSURANCE,
            "seconds_a_draw": self.seconds,
            "claims": {name: asdict(advice) for name, advice in self.claims.items()},
        }

    def lines(self, name: str) -> list[tuple[str, Part]]:
        advice, unit = self.claims[name], self.results.unit
        finding = next(finding for finding in self.results.tested if finding.name == name)
        standing = "settled" if advice.settled else "provisional"
        lines: list[tuple[str, Part]] = [("Now", say("{}, held on {}; {}", advice.verdict, finding.tally, standing))]
        if reason := wording.obstacle(finding):
            more_data = " Only more data can settle it." if advice.needs_more_data else ""
            return [*lines, ("To settle it", say("{}{}", reason, more_data))]
        if finding.pooled is None:
            return [*lines, ("To settle it", say("too few {}s to say; run {} first", unit, Given(FEWEST_DRAWS)))]
        if advice.verdict == "undecided":
            lines.append(("For a verdict", self._deciding(finding, advice)))
        lines.append(("To settle it", self._settling(advice)))
        if advice.draws_to_show_share:
            share = Given(f"{finding.claim.required_share:.4g}")
            cost = self._cost(advice.draws_to_show_share)
            lines.append(("To bound it", say("for a share shown to be above {}, if none fails: {}", share, cost)))
        if advice.precision:
            goal = wording.size(finding, advice.precision)
            lines.append(("For precision", say("to within {}: {}", goal, self._cost(advice.draws_for_precision))))
        return [*lines, ("More seeds?", self._seeds(advice))]

    def _deciding(self, finding: Finding, advice: Advice) -> Text:
        cost = self._cost(advice.draws_to_settle)
        if not advice.draws_to_settle:
            if finding.rule.rests_on == "interval" and finding.claim.margin is None:
                return say("{}. If there is no difference, a `margin` would let the claim die", cost)
            return cost
        edges = (Given(f"{share:.0%}") for share in forecasts.too_close_to_call(finding.claim.required_share))
        by_share = finding.draws >= FEWEST_DRAWS and finding.rule.rests_on == "tally"
        close = say("its true share is between {} and {}", *edges) if by_share else "it is closer than it looks"
        return say("{}; more may be needed if {}", cost, close)

    def _settling(self, advice: Advice) -> Text:
        unit = self.results.unit
        if advice.needs_more_data:
            return say("only more data can: more {}s do not remove the table's own sampling error", unit)
        cost = self._cost(advice.draws_until_settled)
        return cost if advice.settled else say("{}, if later {}s are like these", cost, unit)

    def _seeds(self, advice: Advice) -> Part:
        if advice.narrowing_from_seeds is None or advice.narrowing_from_draws is None:
            return "too few seeds, or too little variation, to say"
        unit, shares = self.results.unit, (advice.narrowing_from_seeds, advice.narrowing_from_draws)
        by_seeds, by_draws = (Counted(share, advice.pooled_draws, unit, ".0%") for share in shares)
        template = (
            "{} times the seeds might narrow the interval by roughly {}; as many times the {}s, by {}. Spend on {}."
        )
        return say(
            template, Given(MORE_SEEDS), by_seeds, unit, by_draws, "seeds" if shares[0] > shares[1] else f"{unit}s"
        )

    def _cost(self, total: int | None) -> Text:
        unit = self.results.unit
        if total is None:
            larger = "" if self.results.design.independent else "; it needs a larger table"
            return say("out of reach by more {}s{}", unit, larger)
        if (more := total - self.results.draws) <= 0:
            return say("no more {}s needed", unit)
        time = Given(f", about {_duration(more * self.seconds)} here") if self.seconds else ""
        return say("{} in all ({} more{})", how_many(total, unit), Given(more), time)

    @property
    def _heading(self) -> Text:
        if not self.claims:
            return say("There is nothing to plan for. State a claim, or add a model to compare.")
        chance = Given(f"{ASSURANCE:.0%}")
        return say("Planned from {}. Each count aims to reach its goal {} of the time.", self.results.heading, chance)

    def _document(self) -> Document:
        source = say("advice from {}", how_many(self.results.draws, self.results.unit))
        return Document([self._heading, *(Labelled([Given(name), source], self.lines(name)) for name in self.claims)])

    def __str__(self) -> str:
        return str(self._document())

    def html(self) -> str:
        return self._document().html()


def plan(results: Results, precision: float | Mapping[str | None, float] | None = None, timed: bool = True) -> Plan:
    """Advice for every claim, or with no claims for every pair of models.

    Args:
        results: The draws so far.
        precision: The half-width wanted of every interval, or of each claim's by name. For a ratio, 0.05 and 1.05
            both mean 5%.
        timed: Whether to say how long the draws would take.

    Example:
        >>> scores = {"draw": range(5), "score": [0.81, 0.83, 0.80, 0.84, 0.82]}
        >>> results = tb.judge(scores, {"good": {"statistic": "score", "above": 0.8}}, metric="accuracy")
        >>> tb.plan(results).claims["good"].draws_until_settled > 5
        True
    """
    widths = precision if isinstance(precision, Mapping) else {None: precision}
    names = [finding.name for finding in results.tested]
    if unknown := set(widths) - {None, *names, *results.stated}:
        raise InputError(f"precision: no claim is called '{unknown.pop()}'. Choose from {listed(names)}.")
    times: dict[int, float] = defaultdict(float)
    for run in results.entries if timed else ():
        times[run.draw] += run.seconds
    advice = {finding.name: advise(finding, _precision_for(finding, widths)) for finding in results.tested}
    # The median, because the first draw of a run also pays for imports and compilation.
    return Plan(results, advice, median(times.values()) if times else None)


def _precision_for(finding: Finding, widths: Mapping[str | None, float | None]) -> float | None:
    """The name of a claim on each test set stands for all of them, and None for every claim."""
    for name in (finding.name, finding.name.rpartition("/")[0], None):
        if (width := widths.get(name)) is not None:
            is_share_of_ratio = finding.claim.statistic.scale.by_factor and 0 < width < 1
            return 1 + width if is_share_of_ratio else width
    return None
