"""Sentences about one finding. They are generated from it, so they stay true when it changes.

Chapters know this module as `say`.
"""

import math
from collections.abc import Sequence

from thornbench.config.words import Words
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED
from thornbench.display.counted import (
    Amount,
    Counted,
    Given,
    Part,
    Text,
    how_many,
    join,
    listed,
    number,
    plural,
    rounded_alike,
    say,
)
from thornbench.judged.caveats import IDENTICAL
from thornbench.judged.caveats import name_draws as name_draws  # chapters call it
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.rules import FEWEST_DRAWS, EveryDraw, OnAverage, Usually

NOTHING = Text(())
_USUAL_TESTS = {HELD_OUT: "held-out rows", SHIFTED: "shifted rows"}
_POOLING_SCALES = {"plain": "", "log": " on the log scale", "fisher": " on Fisher's z scale"}


# Names and numbers.


def name_test(test: str, words: Words | None = None) -> str:
    """As a sentence calls it."""
    named = words.test(test) if words else test
    return _USUAL_TESTS.get(named, named)


def name_models(finding: Finding) -> tuple[Given, Given]:
    """The claim's own model, and the one that it is compared with."""
    return Given(finding.words.model(finding.second.model)), Given(finding.words.model(finding.first.model))


def seeds(fewest: int, most: int) -> str:
    return plural(most, "seed") if fewest == most else f"{fewest:,} to {most:,} seeds"


def clusters(finding: Finding) -> int:
    """The count of clusters that its questions or rows come in; 0 if they come singly."""
    pooled = finding.evidence.totals.pooled
    return int(pooled.draws) if pooled.size > 1 else 0


def independent_unit(finding: Finding) -> str:
    return "cluster" if clusters(finding) else finding.unit


def aside(finding: Finding) -> Amount:
    """Its interval and all that it was counted over, as in "(95% interval 0.02 to 0.05; 900 questions, 3 seeds)"."""
    estimate, design = finding.estimate, finding.design
    counted = plural(estimate.draws, estimate.unit)
    if clusters(finding):
        counted += f" in {plural(clusters(finding), 'cluster')}"
    trained = [int(column.seeds.max(initial=0)) for column in finding.evidence.columns]
    if max(trained) > 1:
        counted = design.counted(counted, seeds(min(trained), max(trained)))
    return estimate.aside_over(counted, design.interval_over)


def size(finding: Finding, amount: float) -> Text:
    return say("a factor of {}" if finding.claim.statistic.scale.by_factor else "±{}", Given(amount))


def p_value(p: float | None, draws: int) -> Part:
    if p is None or math.isnan(p):
        return ""
    return Amount("< 0.001" if p < 0.001 else number(p, ".3f" if p < 0.1 else ".2f"), draws)


# What is claimed.


def statement(finding: Finding) -> Given:
    """A claim made once for each test set says which."""
    claim = finding.claim
    which = f" ({finding.words.test(finding.second.test)})" if claim.test not in (None, finding.second.test) else ""
    return Given(claim.statement + which if claim.statement else finding.name)


def measure(finding: Finding) -> Given:
    """What is measured. The model and the test sets are named unless they are the defaults."""
    statistic = finding.claim.statistic
    model, rival = map(str, name_models(finding))
    whose, where = "" if model == MODEL else f" of {model}", _where(finding)
    if statistic.alone:
        return Given(f"mean {finding.metric.label}{whose}{where}")
    if statistic.against_baseline:
        whose += "" if (model, rival) == (MODEL, BASELINE) else f" over {rival}"
    elif finding.first.test != HELD_OUT:
        where += f" against {name_test(finding.first.test, finding.words)}"
    return Given(f"{statistic.label}{whose} in {finding.metric.label}{where}")


def _where(finding: Finding) -> str:
    test = finding.second.test
    the_only_one = finding.claim.test is None and test == HELD_OUT
    the_usual_one = test == SHIFTED and finding.first.test in (HELD_OUT, SHIFTED) and not finding.claim.statistic.alone
    if the_only_one or (the_usual_one and test not in finding.words.tests) or finding.unit == "test set":
        return ""
    return f" on {name_test(test, finding.words)}"


def bound(finding: Finding) -> Text:
    """Where the statistic is claimed to lie."""
    low, high = finding.rule.low, finding.rule.high
    if high == math.inf:
        return say("above {}", Given(low))
    if low == -math.inf:
        return say("below {}", Given(high))
    return say("between {} and {}", Given(low), Given(high))


def comparison(finding: Finding) -> Text:
    """What is claimed of two models, where there is an everyday way to say it."""
    low, high = finding.rule.low, finding.rule.high
    if not finding.claim.statistic.against_baseline:
        return NOTHING
    names = *name_models(finding), Given(finding.metric.label + _where(finding))
    if low == -high:
        return say("{} matches {} in {}, to within {}", *names, Given(high))
    if high < math.inf:
        return NOTHING
    if low < 0:
        return say("{} is no worse than {} in {}, to within {}", *names, Given(-low))
    if low > 0:
        return say("{} beats {} in {} by more than {}", *names, Given(low))
    return say("{} beats {} in {}", *names)


def claimed(finding: Finding) -> Text:
    """The claim as a clause, with how it is meant to hold."""
    clause = comparison(finding) or say("the {} is {}", measure(finding), bound(finding))
    return say("{}, {}", finding.rule.phrase(finding.unit), clause)


def rule(finding: Finding) -> Text:
    """The claim as a label."""
    if allows_a_loss(finding) or finding.rule.counts_wins:
        return claimed(finding)
    phrase = finding.rule.phrase(finding.unit) if finding.claim.on_average else ""
    return join([measure(finding), bound(finding), phrase])


def is_plain_win(finding: Finding) -> bool:
    """Only then is a win the same as a draw on which the claim held."""
    return finding.claim.statistic.against_baseline and (finding.rule.low, finding.rule.high) == (0, math.inf)


def allows_a_loss(finding: Finding) -> bool:
    return bool(comparison(finding)) and finding.rule.low < 0


# What was found.


def verdict(finding: Finding) -> str:
    if finding.design.no_verdict:
        return "no verdict"
    return ", ".join(filter(None, [finding.verdict, standing(finding)]))


def standing(finding: Finding) -> str:
    """Whether it is "settled" or "provisional"; nothing where the design does not speak of that."""
    if not finding.design.has_standing:
        return ""
    return "settled" if finding.settled else "provisional"


def record(wins: int, ties: int, losses: int) -> Given:
    lost = "1 loss" if losses == 1 else f"{losses:,} losses"
    tied = [plural(ties, "tie")] if ties else []
    return Given(listed([plural(wins, "win"), *tied, lost]))


def counts(finding: Finding) -> Text:
    """One tally, which is of wins where the claim is that one model beats another."""
    if is_plain_win(finding) and not finding.rule.requires_a_share:
        return say("{} in {}", record(*finding.record), how_many(finding.draws, finding.unit))
    return say("held on {}", finding.tally)


def outcome(finding: Finding) -> Text:
    """The verdict and what was counted, as in "survived: held on 5 of 5 draws"."""
    if not finding.design.has_standing:
        return say("{}: the value is {} {}", verdict(finding), finding.estimate.bare, aside(finding))
    return say("{}: {}", finding.verdict, counts(finding))


def sentence(finding: Finding) -> Text:
    """What was found, in the numbers that the verdict follows from."""
    if not finding.draws:
        return obstacle(finding) if finding.evidence.never_defined else say("No {} gave it a value.", finding.unit)
    if obstacle(finding):
        return join([_estimated(finding), "" if finding.design.no_verdict else obstacle(finding)])
    found = {EveryDraw: _tallied, OnAverage: _averaged, Usually: _recorded}[type(finding.rule)](finding)
    if finding.draws < FEWEST_DRAWS or 0 < clusters(finding) < FEWEST_DRAWS:
        return say("{} A verdict needs at least {}.", found, how_many(FEWEST_DRAWS, independent_unit(finding)))
    return found


def _estimated(finding: Finding, ending: Part = "") -> Text:
    return say("The {} is {} {}{}.", measure(finding), finding.estimate.bare, aside(finding), ending)


def _tallied(finding: Finding) -> Text:
    # The metric and the test sets are in the claim's own line, unless a statement stands there.
    what = Given(finding.claim.statistic.label) if finding.claim.statistic.between_seeds else measure(finding)
    tallied = say("The {} was {} on {}", what, bound(finding), finding.tally)
    if finding.worst_draw is None:
        values = finding.range.rounded(finding.rule.low, finding.rule.high)
        return say("{}, from {}." if values.value is None else "{}, at {}.", tallied, values.bare)
    unit, thresholds = finding.unit, (finding.rule.low, finding.rule.high)

    def gave(draw: int) -> tuple[Given, Amount]:
        value, _ = rounded_alike([finding.value_on(draw), finding.range], *thresholds)
        return name_draws([draw], unit, finding.labels), Amount(value.bare.text, finding.draws)

    name, value = gave(finding.worst_draw)
    worst = say("{} gave {}", Given(unit.capitalize() + str(name).removeprefix(unit)), value)
    found_on = finding.evidence.selected_draw
    if found_on is not None and _held_where_found(finding):
        return say("{}. {}. The claim was first noticed on {}, which gave {}.", tallied, worst, *gave(found_on))
    return say("{}. {}.", tallied, worst)


def _held_where_found(finding: Finding) -> bool:
    """A claim was not noticed on a draw where it does not hold, whatever `found_on` says."""
    return bool(finding.evidence.holds[finding.evidence.draw_numbers == finding.evidence.selected_draw].any())


def _averaged(finding: Finding) -> Text:
    if not finding.evidence.pooled or finding.draws < FEWEST_DRAWS or 0 < clusters(finding) < FEWEST_DRAWS:
        return _estimated(finding)
    if finding.verdict == "survived" and is_plain_win(finding):
        return say("{} beats {} by {}.", *name_models(finding), lead(finding, _where(finding)))
    return _estimated(finding, say(", {}", _against_the_bound(finding)))


def lead(finding: Finding, where: str = "", doubt: Part = "") -> Text:
    """As in "0.035 in AUROC (95% interval 0.020 to 0.052; 20 draws)"."""
    return say("{} in {}{} {}", finding.estimate.bare, Given(finding.metric.label + where), doubt, aside(finding))


def _against_the_bound(finding: Finding) -> Text:
    """Where the interval lies."""
    low, high = finding.rule.low, finding.rule.high
    if finding.verdict != "died":
        return say("wholly {}" if finding.verdict == "survived" else "which may or may not be {}", bound(finding))
    if _side(finding, low) == "below":
        return say("wholly below {}", Given(low))
    if _side(finding, high) == "above":
        return say("wholly above {}", Given(high))
    threshold = low if math.isfinite(low) else high
    return say("which rules out the margin of {} beyond {}", Given(finding.claim.equivalence_margin), Given(threshold))


def _recorded(finding: Finding) -> Text:
    p = p_value(finding.p, finding.draws)
    test = say(" (sign test, p {})" if str(p).startswith("<") else " (sign test, p = {})", p) if p else ""
    if is_plain_win(finding):
        model, rival = name_models(finding)
        return say("Against {}, {} has {}{}.", rival, model, counts(finding), test)
    return say("The {} was {} on {}{}.", measure(finding), bound(finding), finding.tally, test)


def obstacle(finding: Finding) -> Text:
    """Why no count of draws like these can give a verdict; nothing if some count can."""
    if finding.evidence.never_defined:
        if not finding.evidence.compares_tied_seeds:
            return say("It cannot be judged: its statistic is undefined on every {}.", finding.unit)
        one = all(len(second) < 2 for _, second in finding.evidence.pairs)
        why = "there is only one" if one else "they all give the same scores, as when a model ignores its seed"
        return say("It can never be defined for this model: it compares seeds, and {}.", why)
    if finding.design.no_verdict:
        return say(finding.design.no_verdict)
    return say(IDENTICAL, how_many(finding.draws, finding.unit)) if finding.evidence.identical_draws else NOTHING


def evidence(finding: Finding) -> Text:
    """What the verdict rests on, to follow `outcome`."""
    if obstacle(finding):
        return obstacle(finding)
    if not finding.rule.requires_a_share or finding.draws < FEWEST_DRAWS:
        grounds = sentence(finding)
    elif finding.verdict == "survived" or finding.worst_draw is None:
        grounds = say(
            "With 95% confidence, its true share of {}s is above {}.", finding.unit, finding.evidence.share_at_least
        )
    else:
        worst = name_draws([finding.worst_draw], finding.unit, finding.labels)
        grounds = say("The worst of the failures: {} gave {}.", worst, finding.value_on(finding.worst_draw))
    return join(["We cannot tell yet." if finding.verdict == "undecided" else "", grounds])


def settlement(finding: Finding) -> Text:
    """Settled or provisional, and what that means here."""
    if not finding.design.has_standing:
        return NOTHING
    if finding.settles_at:
        return say("Settled after {}.", how_many(finding.settles_at, finding.unit))
    return say("Settled.") if finding.settled else provisional([finding])


def provisional(findings: Sequence[Finding], opening: str = "Provisional") -> Text:
    """That other draws could change these findings, what their count could hide, and what else holds them back."""
    reasons = dict.fromkeys(finding.held_back for finding in findings if finding.held_back)
    changed = say("{}: other {}s could change it.", opening, findings[0].unit)
    return join([changed, _could_miss(findings), *map(Given, reasons)])


def _could_miss(findings: Sequence[Finding]) -> Text:
    at_risk = [finding for finding in findings if finding.could_miss]
    if not at_risk:
        return NOTHING
    # A draw on which a claim was noticed is left out of its estimates, so another's count is less puzzling.
    shortest = min(at_risk, key=lambda finding: (finding.evidence.selected_draw is not None, finding.estimate.draws))
    count = say("{}", how_many(shortest.estimate.draws, shortest.unit))
    found_on = shortest.evidence.selected_draw
    if found_on is not None:
        count = say("The {} besides {}", count, name_draws([found_on], shortest.unit, shortest.labels))
    common = Given(f"1 in {max(2, round(1 / (shortest.could_miss or 1))):,}")
    return say("{} can miss a failure as common as {}.", count, common)


def repeats(finding: Finding) -> Text:
    """The chance that a lead which is shown comes out the same way again."""
    if not is_plain_win(finding) or finding.verdict != "survived" or finding.repeats is None:
        return NOTHING
    fresh = Given(f"{finding.draws:,} fresh {finding.unit}s")
    # A forecast is too rough to be given as nearly certain.
    again = Amount("above 99%" if finding.repeats > 0.99 else f"{finding.repeats:.0%}", finding.draws)
    return say("On {}, the chance that {} is ahead of {} again is {}.", fresh, *name_models(finding), again)


# The estimates behind a verdict.


def method(finding: Finding) -> Text:
    """How this claim's verdict and interval were made."""
    if obstacle(finding):
        return NOTHING
    return say("Its interval is {}; the verdict follows from the {}.", interval(finding), finding.rule.rests_on)


def interval(finding: Finding) -> Text:
    scale = _POOLING_SCALES[finding.claim.statistic.pooled_on]
    kind = say("a {} over {}s{}", Given(finding.evidence.totals.pooled.interval_name), finding.unit, scale)
    if clusters(finding):
        kind = say("{}, made cluster-robust", kind)
    if finding.evidence.pooled and finding.evidence.pooled.seeds:
        kind = say("{}, with the luck of the seeds", kind)
    overlap = finding.evidence.sharing.overlap
    if not overlap:
        return kind
    is_plain = overlap == finding.design.overlap_on(HELD_OUT)
    correction = "Nadeau and Bengio's correction" if is_plain else "a correction for shared rows"
    return say("{}, with {} (an overlap of {})", kind, correction, Given(float(f"{overlap:.3g}")))


def typical(finding: Finding) -> Text:
    if finding.typical is None:
        return say("not estimated") if obstacle(finding) else say("too few {}s to estimate", finding.unit)
    if finding.evidence.selected_draw is None:
        return say("{}", finding.typical)
    selected = name_draws([finding.evidence.selected_draw], finding.unit, finding.labels)
    why = "where it was found" if _held_where_found(finding) else "which the study sets aside"
    return say("{}, leaving out {}, {}", finding.typical, selected, why)


def reading(finding: Finding) -> Text:
    """Whether the typical value differs from no effect, or for a claim on average from its threshold."""
    if allows_a_loss(finding) and finding.claim.on_average:
        status = {"survived": "shown", "died": "ruled out", "undecided": "neither shown nor ruled out"}
        return say("it is {} that {}", status[finding.verdict], comparison(finding))
    centre, threshold = finding.claim.read_against, finding.claim.threshold
    margin = finding.claim.margin_of_reading(finding.metric)
    side, at = _side(finding, centre), Given(centre)
    within = say("within {} of {}", size(finding, margin), at) if margin else NOTHING
    if finding.reading == "effect":
        read = say("an effect: the typical value is {} {}", side, at)
    elif finding.reading == "no effect":
        small = say(", though measurably {} it", side) if side else NOTHING
        read = say("no effect beyond the margin: the typical value is {}{}", within, small)
    elif within:
        read = say("cannot see: neither an effect nor its absence ({}) is shown", within)
    else:
        read = say("cannot see: the typical value is not shown to differ from {}", at)
    if centre == threshold or not finding.evidence.pooled or finding.draws < FEWEST_DRAWS:
        return read
    return say("{}; it is {} the threshold of {}", read, _side(finding, threshold) or "too near", Given(threshold))


def _side(finding: Finding, value: float) -> str:
    """Where the typical value's interval lies; nothing if it includes the value."""
    if not finding.evidence.pooled:
        return ""
    low, high = map(finding.claim.statistic.scale.natural, finding.evidence.pooled.typical())
    if low > value:
        return "above"
    return "below" if high < value else ""


def heterogeneity(finding: Finding) -> Text:
    scatter, unit = finding.heterogeneity, finding.unit
    if scatter is None:
        return NOTHING
    return say(
        "{}s {} by more than seed noise, p {} {}. Their scatter (Cochran's Q) is {}, where noise alone gives about {}; "
        "the SD that noise leaves unexplained (tau, on Fisher's scale) is {}",
        unit,
        "differ" if scatter.p < 0.05 else "are not shown to differ",
        "<" if scatter.p < 0.001 else "=",
        Counted(max(scatter.p, 0.001), scatter.draws, unit, ".3f"),
        Counted(scatter.q, scatter.draws, unit, ",.1f"),
        Given(scatter.draws - 1),
        Counted(scatter.tau, scatter.draws, unit),
    )


def left_out(finding: Finding) -> Text:
    """Every draw that is missing from the tally or from the estimates, and why."""
    evidence = finding.evidence
    missing = set(evidence.missing_draws)
    undefined = [] if evidence.never_defined else [draw for draw in evidence.undefined_draws if draw not in missing]
    reasons = {
        "No score to use on {} ({}), as when a run failed: left out of the tally.": sorted(missing),
        "Undefined on {} ({}), as when the seeds tie: left out of the tally.": undefined,
        "Infinite on the pooling scale on {} ({}): tallied, but left out of the estimates.": evidence.unpoolable_draws,
    }
    return join(
        say(reason, how_many(len(draws), finding.unit), name_draws(draws, finding.unit, finding.labels))
        for reason, draws in reasons.items()
        if draws
    )


def details(finding: Finding) -> list[tuple[str, Part]]:
    """The estimates behind a verdict, each with a label."""
    rows: dict[str, Part] = {"Rule": rule(finding)}
    if finding.draws and finding.design.sequential:
        rows["Range"] = finding.range.rounded(*finding.claim.region)
    if finding.typical:
        rows["Typical value"] = typical(finding)
    if not obstacle(finding):
        if finding.next_draw:
            label = "Next draw" if finding.design.independent else "A fresh sample"
            rows[label] = say("{}, the range expected of 95% of fresh samples", finding.next_draw.rounded())
        if finding.rule.requires_a_share:
            bounds = finding.evidence.share_at_least, finding.evidence.share_at_most
            rows[f"Share of {finding.unit}s"] = say("at least {}, at most {}", *bounds)
        if not finding.rule.counts_wins and not math.isfinite(finding.rule.high - finding.rule.low):
            rows["Reading"] = reading(finding)
        rows["Heterogeneity"] = heterogeneity(finding)
    rows["Left out"] = left_out(finding)
    return [(label, text) for label, text in rows.items() if text]


def failed_check(finding: Finding, fault: Part) -> Text:
    """With the effect, its interval and the threshold, so that a log says how near it came."""
    effect: Part = ""
    if not finding.claim.on_average and finding.typical:
        effect = say("The typical value is {}.", typical(finding))
    parts = [say("Check failed: '{}' {}.", Given(finding.name), fault), say("Claimed: {}.", rule(finding))]
    return join([*parts, sentence(finding), effect])
