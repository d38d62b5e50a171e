"""What looking after every draw does, and how evidence grows until a verdict is settled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thornbench.core.counted import Counted, Given, Text, how_many, join, plural, say
from thornbench.core.records import Array
from thornbench.report.canvas import GREY, Figure, Picture, panel, series_colour
from thornbench.results import Results
from thornbench.show.intervals import INK, plain_log_ticks
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.rules import FEWEST_DRAWS, OnAverage
from thornbench.verdicts.tallies import share_evidence

STUDIES, LONGEST = 2000, 100
HABITS = {"peeking": "looks after every draw", "once": "looks once", "settled": "waits until it is settled"}


@dataclass(frozen=True)
class Peeking:
    """Studies dealt from a long run, each asking whether the typical value differs from the whole run's own.

    It does not, by construction, so every effect that one of them finds is false.
    """

    finding: Finding

    studies, longest = STUDIES, LONGEST

    @cached_property
    def fooled(self) -> dict[str, Array]:
        """For each habit, the share of studies that have found an effect, by each count of draws."""
        deck = self.finding.claim.statistic.scale.pooled(self.finding.values[self.finding.in_pool])
        if len(np.unique(deck)) < 2:
            return dict.fromkeys(HABITS, np.full(LONGEST, np.nan))
        dealt = np.random.default_rng(0).choice(deck - deck.mean(), (STUDIES, LONGEST))
        rule = OnAverage(low=0)
        totals = rule.totals(dealt)
        # Every study has the same counts, so the widths of the intervals are worked out once.
        totals = replace(totals, pooled=replace(totals.pooled, draws=np.arange(1, LONGEST + 1)))
        effect = rule.verdict(totals) != 0
        ever = {
            "peeking": effect.cumsum(axis=1) > 0,
            "once": effect,
            "settled": rule.settled(totals).cumsum(axis=1) > 0,
        }
        return {habit: each.mean(axis=0) for habit, each in ever.items()}

    def share(self, habit: str, draws: int = LONGEST) -> Counted:
        return Counted(float(self.fooled[habit][draws - 1]), int(self.finding.in_pool.sum()), style=".1%")


def false_effects(peeks: Peeking) -> Figure:
    title = f"False effects, in studies dealt from {plural(peeks.share('once').draws, 'draw')}"
    alt = "The share of studies that report an effect where there is none, for three habits."
    with panel(title, alt, "draws in the study so far", "studies with a false effect, %") as made:
        counts = np.arange(FEWEST_DRAWS, LONGEST + 1)
        for (habit, label), colour in zip(HABITS.items(), (series_colour(3), GREY, series_colour(2)), strict=True):
            made.axes.plot(counts, 100 * peeks.fooled[habit][counts - 1], color=colour, linewidth=2, label=label)
        made.axes.set(xlim=(0, LONGEST), ylim=(0, None))
        made.axes.legend(loc="center right")
    caption = say(
        "By the end, a false effect has fooled {} of the studies that peek, {} of those that look once, and {} of "
        "those that wait until it is settled. Each curve is the share of {} simulated studies.",
        *map(peeks.share, HABITS),
        Given(STUDIES),
    )
    return Figure([made], caption)


def evidence(long: Results, colours: Mapping[str, str]) -> Figure:
    findings = [finding for finding in long.claims.values() if finding.rule.rests_on == "tally"]
    ends = map(_standing, findings)
    caption = say(
        "The claim {}. A curve is the evidence so far, for the claim or against it; the dashed line is the bar.",
        join(ends, "; "),
    )
    return Figure([_evidence(finding, colours[finding.name]) for finding in findings], caption)


def _standing(finding: Finding) -> Text:
    if finding.settles_at:
        return say("“{}” is settled as {} after {}", Given(finding.name), finding.verdict, how_many(finding.settles_at))
    return say("“{}” is still provisional after {}", Given(finding.name), how_many(len(finding.values)))


def _evidence(finding: Finding, colour: str) -> Picture:
    bar, settles_at = 2 / finding.risk, finding.settles_at
    shown = min(len(finding.values), max(12, round(1.3 * settles_at))) if settles_at else len(finding.values)
    counts = finding.running_totals.unselected
    log_odds = share_evidence(counts.held, counts.draws, finding.claim.required_share)
    title = f"{finding.name.capitalize()}: the first {plural(shown, 'draw')}"
    with panel(title, "Evidence for and against the claim, draw by draw.", "draws so far", "evidence, as odds") as made:
        # Before any draw, the odds are even.
        sides = [np.exp(np.append(0, side[:shown]).clip(-50, 50)) for side in log_odds]
        for odds, label in zip(sides, ("for", "against"), strict=True):
            made.axes.plot(odds, color=colour if odds[-1] == max(side[-1] for side in sides) else GREY, label=label)
        made.axes.axhline(bar, color=INK, linestyle="--", linewidth=1)
        if settles_at:
            made.axes.axvline(settles_at, color=INK, linestyle=":", linewidth=1, label="settled")
        made.axes.set(yscale="log", ylim=(0.01, bar * 1000), xlim=(0, shown))
        plain_log_ticks(made.axes.yaxis)
        made.axes.legend(loc="upper left")
    return made
