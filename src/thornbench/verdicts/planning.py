"""A plan for a whole study: each claim's advice in words, with the time it would take."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from thornbench.core.counted import Counted, Given, Part, Printable, Text, how_many, say, table_html
from thornbench.core.errors import InputError
from thornbench.verdicts.advice import ASSURANCE, MORE_SEEDS, Advice, advise, too_close_to_call
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.results import Results


def _duration(seconds: float) -> str:
    size, unit = next(
        pair for pair in ((3600, "hour"), (60, "minute"), (1, "second")) if seconds >= 2 * pair[0] or pair[0] == 1
    )
    return str(how_many(max(1, round(seconds / size)), unit))


@dataclass(frozen=True, repr=False)
class Plan(Printable):
    """`claims` maps each claim's name to its `Advice`. `seconds` is the time of one draw on one core."""

    results: Results
    claims: dict[str, Advice]
    seconds: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "draws": self.results.draws,
            "seeds": self.results.seeds,
            "independent": self.results.resplit is None,
            "assurance": ASSURANCE,
            "seconds_a_draw": self.seconds,
            "claims": {name: asdict(advice) for name, advice in self.claims.items()},
        }

    def lines(self, name: str) -> list[tuple[str, Part]]:
        advice, finding, unit = self.claims[name], self.results.claims[name], self.results.unit
        verdict = say("{}, held on {}", advice.verdict, finding.tally)
        settle = self._cost(advice.draws_to_settle)
        if advice.verdict == "undecided" and advice.draws_to_settle:
            edges = (Given(f"{share:.0%}") for share in too_close_to_call(finding.claim.required_share))
            close = (
                say("its true share is between {} and {}", *edges) if finding.draws >= FEWEST_DRAWS else "it is close"
            )
            settle = say("{}; more may be needed if {}", settle, close)
        lines: list[tuple[str, Part]] = [("Now", verdict), ("To settle it", settle)]
        if advice.draws_to_show_share:
            share = Given(f"{finding.claim.required_share:.4g}")
            cost = self._cost(advice.draws_to_show_share)
            lines.append(("To bound it", say("for a share shown to be above {}, if none fails: {}", share, cost)))
        if finding.pooled is None:
            return [*lines, ("For precision", say("too few {}s to say; run more first", unit))]
        form = "a factor of {}" if finding.claim.statistic.pooled_on == "log" else "±{}"
        goal = say(form, Given(advice.precision))
        lines.append(("For precision", say("to within {}: {}", goal, self._cost(advice.draws_for_precision))))
        if advice.narrowing_from_seeds is None or advice.narrowing_from_draws is None:
            return [*lines, ("More seeds?", "too few seeds, or too little variation, to say")]
        by_seeds, by_draws = (
            Counted(share, advice.pooled_draws, unit, ".0%")
            for share in (advice.narrowing_from_seeds, advice.narrowing_from_draws)
        )
        better = "seeds" if advice.narrowing_from_seeds > advice.narrowing_from_draws else f"{unit}s"
        template = (
            "{} times the seeds might narrow the interval by roughly {}; as many times the {}s, by {}. Spend on {}."
        )
        return [*lines, ("More seeds?", say(template, Given(MORE_SEEDS), by_seeds, unit, by_draws, better))]

    def _cost(self, total: int | None) -> Text:
        unit = self.results.unit
        if total is None:
            return say(
                "out of reach by more {}s{}",
                unit,
                "; it needs a larger table" if self.results.resplit else "",
            )
        if (more := total - self.results.draws) <= 0:
            return say("no more {}s needed", unit)
        time = Given(f", about {_duration(more * self.seconds)} here") if self.seconds else ""
        return say("{} in all ({} more{})", how_many(total, unit), Given(more), time)

    @property
    def _heading(self) -> Text:
        chance = Given(f"{ASSURANCE:.0%}")
        return say("Planned from {}. Each count aims to reach its goal {} of the time.", self.results.heading, chance)

    def __str__(self) -> str:
        blocks = [
            "\n".join([name, *(f"  {label:<14} {text}" for label, text in self.lines(name))]) for name in self.claims
        ]
        return "\n\n".join([str(self._heading), *blocks])

    def html(self) -> str:
        source = say("Advice from {}", how_many(self.results.draws, self.results.unit))
        tables = [table_html([Given(name), source], self.lines(name)) for name in self.claims]
        return "".join([f"<p>{self._heading.html()}</p>", *tables])


def plan(results: Results, precision: dict[str, float] | None = None, timed: bool = True) -> Plan:
    """Advice for every claim. `precision` maps a claim's name to the half-width wanted of its interval."""
    precision = precision or {}
    if unknown := set(precision) - set(results.claims):
        raise InputError(f"precision: no claim is called '{unknown.pop()}'. Choose from {', '.join(results.claims)}.")
    # The median, because the first draw of a run also pays for imports and compilation.
    times = [
        sum(entry["provenance"].get(key, 0) for key in ("seconds", "baseline_seconds")) for entry in results.entries
    ]
    advice = {name: advise(finding, precision.get(name)) for name, finding in results.claims.items()}
    return Plan(results, advice, median(times) if timed and times else None)
