"""A plan for a study: for each claim, how many more draws it needs, whether seeds would help, and the time."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

from thornbench.core.errors import InputError
from thornbench.display.counted import Counted, Given, Part, Printable, Text, how_many, listed, plural, say
from thornbench.display.render import Document, Labelled
from thornbench.judged.values import every_run
from thornbench.results import Results
from thornbench.show import conclusions, wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.forecasts import MORE_SEEDS, Advice
from thornbench.verdicts.rules import ASSURANCE, FEWEST_DRAWS, too_close_to_call

MOST_CLAIMS, MOST_PAIRS = 12, 3  # that are printed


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
        detect: The lead that it was asked to find, if any.

    Example:
        >>> scores = {"draw": range(5), "score": [0.81, 0.83, 0.80, 0.84, 0.82]}
        >>> results = tb.judge(scores, {"good": {"statistic": "score", "above": 0.8}}, metric="accuracy")
        >>> tb.plan(results).to_dict()["claims"]["good"]["settled"]
        False
    """

    results: Results
    claims: dict[str, Advice]
    seconds: float | None
    detect: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "draws": self.results.draws,
            "unit": self.results.unit,
            "detect": self.detect,
            "seeds": self.results.seeds,
            "independent": self.results.design.independent,
            "assurance": ASSURANCE,
            "seconds_a_draw": self.seconds,
            "claims": {name: advice.to_dict() for name, advice in self.claims.items()},
        }

    def lines(self, name: str) -> list[tuple[str, Part]]:
        advice = self.claims[name]
        finding, unit = advice.finding, advice.finding.unit
        evidence = finding.estimate if finding.claim.on_average else say("held on {}", finding.tally)
        now = say("{}, {}", advice.verdict, evidence)
        can_settle = not finding.design.never_settles
        if can_settle:
            now = say("{}; {}", now, "settled" if advice.settled else "provisional")
        lines: list[tuple[str, Part]] = [("Now", now)]
        goal_of_more = "To settle it" if can_settle else "For a verdict"
        if reason := wording.obstacle(finding):
            more_data = " Only more data can settle it." if advice.needs_more_data else ""
            return [*lines, (goal_of_more, say("{}{}", reason, more_data))]
        if finding.evidence.pooled is None:
            return [*lines, (goal_of_more, say("too few {}s to say; run {} first", unit, Given(FEWEST_DRAWS)))]
        if advice.detect:
            lead = (
                wording.size(finding, advice.detect)
                if finding.claim.statistic.scale.by_factor
                else Given(advice.detect)
            )
            cost = self._cost(finding, advice.draws_to_detect)
            lines.append(("To detect", say("a lead of {}: {}", lead, cost)))
        if advice.verdict == "undecided":
            lines.append(("For a verdict", self._deciding(finding, advice)))
        if can_settle:
            lines.append(("To settle it", self._settling(finding, advice)))
        if advice.draws_to_show_share:
            share = Given(f"{finding.claim.required_share:.4g}")
            cost = self._cost(finding, advice.draws_to_show_share)
            lines.append(("To bound it", say("for a share shown to be above {}, if none fails: {}", share, cost)))
        if advice.precision:
            goal, cost = wording.size(finding, advice.precision), self._cost(finding, advice.draws_for_precision)
            lines.append(("For precision", say("to within {}: {}", goal, cost)))
        if finding.design.sequential:
            lines.append(("More seeds?", self._seeds(advice)))
        return lines

    def _deciding(self, finding: Finding, advice: Advice) -> Text:
        cost = self._cost(finding, advice.draws_to_settle)
        if not advice.draws_to_settle:
            if finding.claim.on_average and finding.claim.margin is None:
                return say("{}. If there is no difference, a `margin` would let the claim die", cost)
            return cost
        edges = (Given(f"{share:.0%}") for share in too_close_to_call(finding.claim.required_share))
        by_share = finding.draws >= FEWEST_DRAWS and finding.rule.requires_a_share
        close = say("its true share is between {} and {}", *edges) if by_share else "it is closer than it looks"
        return say("{}; more may be needed if {}", cost, close)

    def _settling(self, finding: Finding, advice: Advice) -> Part:
        unit = finding.unit
        if finding.held_back:
            return Given(finding.held_back)
        if advice.needs_more_data:
            return say("only more data can: more {}s do not remove the table's own sampling error", unit)
        cost = self._cost(finding, advice.draws_until_settled)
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

    def _cost(self, finding: Finding, total: int | None) -> Text:
        unit = finding.unit
        if total is None:
            larger = "" if finding.design.independent else "; it needs a larger table"
            if finding.evidence.pooled and any(part.variance for part in finding.evidence.pooled.seeds):
                larger = " alone; it needs more seeds"
            return say("out of reach by more {}s{}", unit, larger)
        more = total - finding.evidence.draws_run
        if more < 0:
            return say("{} would do, so no more are needed", how_many(total, unit))
        if not more:
            return say("no more {}s needed", unit)
        time: Part = ""
        if self.seconds and finding.design.sequential:
            time = Given(f", about {_duration(more * self.seconds)} here")
        return say("{} in all ({} more{})", how_many(total, unit), Given(more), time)

    @property
    def _heading(self) -> Text:
        if not self.claims:
            return say("There is nothing to plan for. State a claim, or add a model to compare.")
        chance = Given(f"{ASSURANCE:.0%}")
        return say(
            "Planned from {}. Each count aims to reach its goal {} of the time.",
            conclusions.heading(self.results),
            chance,
        )

    def _document(self) -> Document:
        source = say("advice from {}", how_many(self.results.draws, self.results.unit))
        names = list(self.claims)[: MOST_CLAIMS if self.results.stated else MOST_PAIRS]
        left_out = how_many(len(self.claims) - len(names), "more claim" if self.results.stated else "more pair")
        rest = say("The plan's JSON has {}.", left_out)
        blocks = [Labelled([Given(name), source], self.lines(name)) for name in names]
        return Document([self._heading, self._detection(), *blocks, rest if len(self.claims) > len(names) else ""])

    def _detection(self) -> Part:
        """With several claims, the answer to `detect` in one sentence."""
        counts = sorted(filter(None, (advice.draws_to_detect for advice in self.claims.values())))
        if len(counts) < 2 or len(counts) < len(self.claims):
            return ""
        middle = how_many(counts[len(counts) // 2], self.results.unit)
        template = "Finding a lead of {} takes about {}: from {} to {}, depending on the comparison."
        return say(template, Given(self.detect), middle, Given(counts[0]), Given(counts[-1]))

    def __str__(self) -> str:
        return str(self._document())

    def html(self) -> str:
        return self._document().html()


def plan(
    results: Results,
    precision: float | Mapping[str | None, float] | None = None,
    timed: bool = True,
    detect: float | None = None,
) -> Plan:
    """Advice for every claim, or with no claims for every pair of models.

    Args:
        results: The draws so far.
        precision: The half-width wanted of every interval, or of each claim's by name. For a ratio, 0.05 and 1.05
            both mean 5%.
        timed: Whether to say how long the draws would take.
        detect: A lead. The plan says how many draws, or questions, would find it with a chance of 80%.

    Example:
        >>> scores = {"draw": range(5), "score": [0.81, 0.83, 0.80, 0.84, 0.82]}
        >>> results = tb.judge(scores, {"good": {"statistic": "score", "above": 0.8}}, metric="accuracy")
        >>> tb.plan(results).claims["good"].draws_until_settled > 5
        True
    """
    if detect is not None and not (isinstance(detect, int | float) and 0 < detect < math.inf):
        raise InputError(f"detect should be a lead above 0, such as 0.02, not {detect!r}.")
    widths: Mapping[str | None, float | None] = precision if isinstance(precision, Mapping) else {None: precision}
    names = [finding.name for finding in results.tested]
    if unknown := set(widths) - {None, *names, *results.stated}:
        raise InputError(f"precision: no claim is called '{unknown.pop()}'. Choose from {listed(names)}.")
    times: dict[int, float] = defaultdict(float)
    for run in every_run(results) if timed else ():
        times[run.draw] += run.seconds
    advice = {
        finding.name: Advice(finding, _precision_for(finding, results, widths), detect and _as_factor(finding, detect))
        for finding in results.tested
    }
    # The median, because the first draw of a run also pays for imports and compilation.
    return Plan(results, advice, median(times.values()) if times else None, detect)


def _precision_for(finding: Finding, results: Results, widths: Mapping[str | None, float | None]) -> float | None:
    """The name of a claim on each test set stands for all of them, and None for every claim."""
    stated_as = [
        name for name, claim in results.stated.items() if claim is finding.claim and finding.name.startswith(name)
    ]
    for name in (finding.name, *stated_as, None):
        if (width := widths.get(name)) is not None:
            return _as_factor(finding, width)
    return None


def _as_factor(finding: Finding, amount: float) -> float:
    """For a ratio, 0.05 means a factor of 1.05."""
    return 1 + amount if finding.claim.statistic.scale.by_factor and 0 < amount <= 1 else amount
