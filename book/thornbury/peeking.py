"""Two ways to stop too soon, and how evidence grows until a verdict is settled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from thornbench import Finding, Results, judge
from thornbench.core.records import Array
from thornbench.display.counted import Given, Tally, Text, how_many, join, plural, say
from thornbench.report.canvas import GREY, Figure, Picture, panel, series_colour
from thornbench.show.intervals import INK, plain_log_ticks
from thornbench.verdicts.rules import FEWEST_DRAWS, EveryDraw, OnAverage, Rule
from thornbench.verdicts.tallies import share_evidence

SIMULATIONS, LONGEST = 2000, 100
# The script that collapses: its baseline's accuracy, its usual lead and the SD of that, and how rarely it fails.
BASELINE, LEAD, NOISE, CHANCE, ONE_IN = 0.8, 0.02, 0.005, 0.5, 8
HABITS = {
    "peeking": ("looks after every draw", series_colour(3)),
    "once": ("looks once", GREY),
    "normal": ("settles, assuming normal draws", series_colour(1)),
    "settled": ("settles by the default rule", series_colour(2)),
}


@dataclass(frozen=True)
class Fooled:
    """For each habit, how many simulated studies have reached a false finding, by each count of draws."""

    counts: Mapping[str, Array]

    def by(self, habit: str, draws: int = LONGEST) -> Tally:
        return Tally(int(self.counts[habit][draws - 1]), SIMULATIONS, "simulation")

    def picture(self, title: str) -> Picture:
        alt = f"For each habit, the share of {plural(SIMULATIONS, 'simulation')} that reach a false finding."
        with panel(title, alt, "draws in the study so far", "studies fooled, %", 3.3) as made:
            draws = np.arange(FEWEST_DRAWS, LONGEST + 1)
            for habit, counts in self.counts.items():
                label, colour = HABITS[habit]
                made.axes.plot(draws, 100 * counts[draws - 1] / SIMULATIONS, color=colour, linewidth=2, label=label)
            made.axes.set(xlim=(0, LONGEST), ylim=(-1, None))
            made.axes.figure.legend(loc="outside lower center")
        return made


def by_peeking(finding: Finding) -> Fooled:
    """Studies dealt from a long run, each asking whether the typical value differs from the whole run's own.

    It does not, by construction, so every effect that one of them finds is false.
    """
    deck = finding.claim.statistic.scale.pooled(finding.values[finding.evidence.in_pool])
    if len(np.unique(deck)) < 2:
        return Fooled({})
    dealt = np.random.default_rng(0).choice(deck - deck.mean(), (SIMULATIONS, LONGEST))
    verdicts, settled = _followed(OnAverage(low=0), dealt)
    effect = verdicts != 0
    fooled = {"peeking": effect.cumsum(axis=1) > 0, "once": effect, "settled": settled.cumsum(axis=1) > 0}
    return Fooled({habit: studies.sum(axis=0) for habit, studies in fooled.items()})


def collapsing_scores() -> Array:
    """Studies x draws, of a script that is usually a little ahead of its baseline, and on average behind it."""
    generator, shape = np.random.default_rng(0), (SIMULATIONS, LONGEST)
    usual = generator.normal(BASELINE + LEAD, NOISE, shape)
    return np.where(generator.random(shape) < 1 / ONE_IN, CHANCE, usual)


def against_baseline(scores: Array, assume: Literal["normal"] | None = None) -> Results:
    table = {"draw": range(1, len(scores) + 1), "script": scores, "baseline": np.full(len(scores), BASELINE)}
    claims = {"wins": {"statement": "The script beats the baseline", "model": "script", "beats": "baseline"}}
    return judge(table, claims, columns={"models": ["script", "baseline"]}, metric="accuracy", assume=assume)


def before_a_collapse() -> Results:
    """The fewest draws for a verdict, from the first simulated study that gets so far without a collapse."""
    openings = collapsing_scores()[:, :FEWEST_DRAWS]
    return against_baseline(next(scores for scores in openings if CHANCE not in scores))


def by_collapses() -> Fooled:
    """Studies of the script that collapses, each stopping at its first settled verdict. A survival is false."""
    scores = collapsing_scores()
    judged = {"normal": against_baseline(scores[0], "normal"), "settled": against_baseline(scores[0])}
    counts = {}
    for habit, results in judged.items():
        verdicts, settled = _followed(results.claims["wins"].rule, scores - BASELINE)
        stops = settled & (settled.cumsum(axis=1) == 1)
        counts[habit] = (stops & (verdicts > 0)).cumsum(axis=1).sum(axis=0)
    return Fooled(counts)


def _followed(rule: Rule, values: Array) -> tuple[Array, Array]:
    """The verdict of each study after each draw, and whether it is settled."""
    totals = rule.totals(values)
    # Every study has the same counts, so the widths of the intervals are worked out once.
    totals = replace(totals, pooled=replace(totals.pooled, draws=np.arange(1, LONGEST + 1)))
    return rule.verdict(totals), rule.settled(totals)


def false_findings(peeks: Fooled, collapses: Fooled) -> Figure:
    pictures = [collapses.picture("A script that sometimes collapses")]
    sentences = [
        say(
            "The script that collapses is settled as the winner in {} if we assume normal draws, and in {} by default.",
            collapses.by("normal"),
            collapses.by("settled"),
        )
    ]
    if peeks.counts:
        pictures.insert(0, peeks.picture("Peeking, where there is no effect"))
        template = "A false effect fools {} that look after every draw, and {} that wait until it is settled."
        sentences.insert(0, say(template, peeks.by("peeking"), peeks.by("settled")))
    return Figure(pictures, join([*sentences, "A curve is the share of them fooled so far."]))


def evidence(long: Results, colours: Mapping[str, str]) -> Figure:
    findings = [finding for finding in long.claims.values() if isinstance(finding.rule, EveryDraw)]
    ends = map(standing, findings)
    caption = say(
        "The claim {}. A curve is the evidence so far, for the claim or against it; the dashed line is the bar.",
        join(ends, "; "),
    )
    return Figure([_evidence(finding, colours[finding.name]) for finding in findings], caption)


def standing(finding: Finding) -> Text:
    if finding.settles_at:
        return say("“{}” is settled as {} after {}", Given(finding.name), finding.verdict, how_many(finding.settles_at))
    return say("“{}” is still provisional after {}", Given(finding.name), how_many(len(finding.values)))


def _evidence(finding: Finding, colour: str) -> Picture:
    bar, settles_at = 2 / finding.evidence.risk, finding.settles_at
    shown = min(len(finding.values), max(12, round(1.3 * settles_at))) if settles_at else len(finding.values)
    counts = finding.evidence.running_totals.unselected
    log_odds = share_evidence(counts.held, counts.draws, finding.claim.required_share)
    title = f"{finding.name.capitalize()}: the first {plural(shown, 'draw')}"
    with panel(
        title, "Evidence for and against the claim, draw by draw.", "draws so far", "evidence, as odds", 3.1
    ) as made:
        # Before any draw, the odds are even.
        sides = [np.exp(np.append(0, side[:shown]).clip(-50, 50)) for side in log_odds]
        for odds, label in zip(sides, ("for", "against"), strict=True):
            made.axes.plot(odds, color=colour if odds[-1] == max(side[-1] for side in sides) else GREY, label=label)
        made.axes.axhline(bar, color=INK, linestyle="--", linewidth=1)
        if settles_at:
            made.axes.axvline(settles_at, color=INK, linestyle=":", linewidth=1, label="settled")
        made.axes.set(yscale="log", ylim=(0.01, bar * 1000), xlim=(0, shown))
        plain_log_ticks(made.axes.yaxis)
        made.axes.figure.legend(loc="outside lower center", ncols=3)
    return made
