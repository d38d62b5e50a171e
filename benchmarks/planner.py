"""Whether the planner's advice delivers: plan from a pilot of real Thornbury draws, then follow the advice."""

from dataclasses import replace

import numpy as np
from evidence import ROOT_SEED, Findings, findings, markdown, subset
from intervals import on_scale
from settling import RULES

import thornbench as tb
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.forecasts import MORE_SEEDS, draws_for_precision, narrowing_from_seeds
from thornbench.verdicts.rules import EveryDraw, Rule, Totals

PILOTS = (5, 20)


def is_decided(held: int, draws: int) -> bool:
    return bool(EveryDraw().verdict(Totals.of_tally(held, draws)))


def precision_reached(population: tb.Finding, pilot: int, half_width: float, trials: int = 1000) -> tuple[float, float]:
    """The share of studies that end as narrow as was asked, and the median count advised."""
    generator, values = np.random.default_rng(ROOT_SEED), on_scale(population)[population.evidence.in_pool]
    reached, totals = [], []
    for first in generator.choice(values, (trials, pilot)):
        total = draws_for_precision(Pooled.of(first), half_width)
        if total > pilot:
            low, high = Pooled.of(np.append(first, generator.choice(values, total - pilot))).typical()
            reached.append(high - low <= 2 * half_width)
            totals.append(total)
    return float(np.mean(reached)), float(np.median(totals))


def settled(share: float, pilot: int, trials: int = 20_000) -> tuple[float, float]:
    """Of undecided pilots, the share that are decided at the advised count, and the median of that count.

    Draws are independent, so a tally is binomial whatever the statistic.
    """
    generator = np.random.default_rng(ROOT_SEED)
    undecided = [held for held in range(pilot + 1) if not is_decided(held, pilot)]
    advice = {held: pilot + EveryDraw(low=0).draws_needed(Totals.of_tally(held, pilot))[0] for held in undecided}
    ends = [
        (held + generator.binomial(advice[held] - pilot, share), advice[held])
        for held in generator.binomial(pilot, share, trials)
        if held in advice
    ]
    decided = [is_decided(held, total) for held, total in ends]
    return float(np.mean(decided)), float(np.median([total for _, total in ends]))


def settles_as_forecast(rule: Rule, effect: float, pilot: int, trials: int = 500) -> tuple[float, float]:
    """Of provisional pilots that are given a count under 5,000: the share settled by then, and its median."""
    generator, reached, totals = np.random.default_rng(ROOT_SEED), [], []
    for first in generator.normal(effect, 1, (trials, pilot)):
        now = rule.totals(first, running=False)
        if rule.settled(now):
            continue
        _, more = rule.draws_needed(now)
        if more and more < 5000:
            values = np.append(first, generator.normal(effect, 1, more))
            reached.append(rule.settled(rule.totals(values)).any())
            totals.append(len(values))
    return float(np.mean(reached)), float(np.median(totals))


def forecast_table() -> str:
    rows = [
        [name, effect, *("{:.0%} ({:.0f})".format(*settles_as_forecast(rule, effect, pilot)) for pilot in PILOTS)]
        for name, rule in RULES.items()
        for effect in (0.25, 0.5, 1)
    ]
    return markdown(["Rule", "Effect in SDs", *(f"From {pilot} draws" for pilot in PILOTS)], rows)


def with_fewer_seeds(many: tb.Finding) -> list[tb.Finding]:
    """The same draws, once for each of MORE_SEEDS parts of their seeds."""
    parts = np.array_split(np.arange(len(many.evidence.pairs[0][0])), MORE_SEEDS)
    fewer = ([(first[part], second[part]) for first, second in many.evidence.pairs] for part in parts)
    return [replace(many, evidence=replace(many.evidence, pairs=pairs)) for pairs in fewer]


def narrowing_found(many: tb.Finding) -> float:
    return float(
        1 - many.evidence.pooled.sd / np.sqrt(np.mean([few.evidence.pooled.sd**2 for few in with_fewer_seeds(many)]))
    )


def narrowing_forecasts(many: tb.Finding, pilot: int) -> list[float]:
    few = with_fewer_seeds(many)[0]
    starts = range(0, len(few.evidence.pairs) - pilot + 1, pilot)
    return [narrowing_from_seeds(subset(few, range(start, start + pilot)).evidence) for start in starts]


def precision_table(population: Findings) -> str:
    rows = []
    for name in ("spread_ratio", "correlation", "selection_gain", "gap"):
        scale = population[name].claim.statistic.scale
        results = [precision_reached(population[name], pilot, scale.pooled(scale.precision)) for pilot in PILOTS]
        rows.append([f"`{name}`", scale.precision, *(f"{share:.0%} ({total:.0f})" for share, total in results)])
    return markdown(["Statistic", "Precision", *(f"From {pilot} draws" for pilot in PILOTS)], rows)


def settling_table() -> str:
    rows = [
        [f"{share:.0%}", *("{:.0%} ({:.0f})".format(*settled(share, pilot)) for pilot in PILOTS)]
        for share in (0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)
    ]
    return markdown(["True share", *(f"From {pilot} draws" for pilot in PILOTS)], rows)


def seeds_table(many_seeds: Findings) -> str:
    def spread(forecasts: list[float]) -> str:
        return "{:.0%} ({:.0%} to {:.0%})".format(*np.quantile(forecasts, (0.5, 0.1, 0.9)))

    rows = [
        [f"`{name}`", f"{narrowing_found(many):.0%}", *(spread(narrowing_forecasts(many, pilot)) for pilot in PILOTS)]
        for name, many in many_seeds.items()
    ]
    return markdown(["Statistic", "Found", *(f"Forecast from {pilot} draws" for pilot in PILOTS)], rows)


if __name__ == "__main__":
    print(precision_table(findings(tb.Thornbury(), 3000)), settling_table(), sep="\n\n", end="\n\n")
    print(forecast_table(), end="\n\n")
    print(seeds_table(findings(tb.Thornbury(), 400, seeds=20 * MORE_SEEDS)))
