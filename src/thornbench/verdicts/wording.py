"""Sentences about a finding. They are generated from it, so they stay true when it changes."""

from collections.abc import Sequence

from thornbench.core.counted import Counted, Given, Part, Text, how_many, join, say
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.findings import Finding

NOTHING = Text(())


def name_draws(draws: Sequence[int], unit: str) -> Given:
    listed = ", ".join(map(str, draws[:8])) + (f" and {len(draws) - 8:,} more" if len(draws) > 8 else "")
    return Given(f"{unit}{'s' if len(draws) > 1 else ''} {listed}")


def statement(finding: Finding) -> Given:
    return Given(finding.claim.statement or finding.name)


def measure(finding: Finding) -> Given:
    return Given(f"{finding.claim.statistic.label} in {finding.metric.label}")


def rule(finding: Finding) -> Text:
    return say("{} {} {}", measure(finding), finding.claim.direction, Given(finding.claim.threshold))


def evidence(finding: Finding) -> Text:
    """What the verdict rests on: a survivor's lower bound, or the number that killed a dead claim."""
    unit = finding.unit
    if finding.draws < FEWEST_DRAWS:
        missing = how_many(FEWEST_DRAWS - finding.draws, f"more {unit}")
        return say("We cannot tell yet. A verdict needs at least {}.", missing)
    if finding.verdict == "survived" or finding.worst_draw is None:
        return say("With 95% confidence, its true share of {}s is above {}.", unit, finding.share_at_least)
    worst = name_draws([finding.worst_draw], unit), finding.value_on(finding.worst_draw)
    if finding.verdict == "died":
        return say("The number that killed it: {} gave {}.", *worst)
    return say("We cannot tell yet. It fails too often to survive and too seldom to die: {} gave {}.", *worst)


def typical(finding: Finding) -> Text:
    if finding.typical is None:
        return say("too few {}s to estimate", finding.unit)
    if finding.selected_draw is None:
        return say("{}", finding.typical)
    found = name_draws([finding.selected_draw], finding.unit)
    return say("{}, leaving out {}, where it was found", finding.typical, found)


def reading(finding: Finding) -> Text:
    scale, margin = finding.claim.statistic.scale, finding.claim.equivalence_margin
    none = Given(scale.natural(0))
    size = say("a factor of {}" if finding.claim.statistic.pooled_on == "log" else "±{}", Given(margin))
    if finding.pooled is None or finding.reading == "cannot see":
        return say("cannot see: neither an effect nor its absence (within {} of {}) is shown", size, none)
    side = "above" if finding.pooled.mean > 0 else "below"
    if finding.reading == "effect":
        return say("an effect: the typical value is {} {}", side, none)
    small = say(", though measurably {} it", side) if finding.pooled.differs_from_zero else NOTHING
    return say("no effect beyond the margin: the typical value is within {} of {}{}", size, none, small)


def heterogeneity(finding: Finding) -> Text:
    found, unit = finding.heterogeneity, finding.unit
    if found is None:
        return NOTHING
    return say(
        "{}s {} by more than seed noise: Q = {}, p {} {}, tau = {}",
        unit,
        "differ" if found.p < 0.05 else "are not shown to differ",
        Counted(found.q, found.draws, unit, ",.1f"),
        "<" if found.p < 0.001 else "=",
        Counted(max(found.p, 0.001), found.draws, unit, ".3f"),
        Counted(found.tau, found.draws, unit),
    )


def left_out(finding: Finding) -> Text:
    """Every draw that is missing from the tally or from the estimates, and why."""
    reasons = {
        "Undefined on {} ({}), as when the seeds tie: left out of the tally.": finding.undefined_draws,
        "Infinite on the pooling scale on {} ({}): tallied, but left out of the estimates.": finding.unpoolable_draws,
    }
    return join(
        say(reason, how_many(len(draws), finding.unit), name_draws(draws, finding.unit))
        for reason, draws in reasons.items()
        if draws
    )


def details(finding: Finding) -> list[tuple[str, Part]]:
    """The estimates behind a verdict, each with a label."""
    share = say("at least {}, at most {}", finding.share_at_least, finding.share_at_most)
    rows: list[tuple[str, Part | None]] = [
        ("Rule", rule(finding)),
        ("Range", finding.range),
        ("Typical value", typical(finding)),
        ("A fresh sample" if finding.resplit else "Next draw", finding.next_draw),
        (f"Share of {finding.unit}s", share),
        ("Reading", reading(finding)),
        ("Heterogeneity", heterogeneity(finding)),
        ("Left out", left_out(finding)),
    ]
    return [(label, text) for label, text in rows if text]
