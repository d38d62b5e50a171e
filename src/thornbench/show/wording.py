"""Sentences about a finding. They are generated from it, so they stay true when it changes."""

from collections.abc import Mapping, Sequence

from thornbench.core.counted import Counted, Given, Part, Text, how_many, join, listed, plural, say
from thornbench.core.render import one_line
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED
from thornbench.show.protocol import Shown
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.rules import FEWEST_DRAWS, RISK

NOTHING = Text(())
IDENTICAL = (
    "All {} hold identical scores, so together they are worth one, and give no verdict. "
    "Either the draw does not change the data, as when an experiment ignores it, or this score cannot vary."
)


def name_draws(draws: Sequence[int], unit: str, labels: Mapping[int, str] | None = None) -> Given:
    """By the names that a file gave them, if it did."""
    names = [f"'{labels[draw]}'" if labels and draw in labels else draw for draw in draws]
    return Given(f"{unit}{'s' if len(draws) > 1 else ''} {listed(names)}")


def name_test(test: str) -> str:
    return {HELD_OUT: "held-out rows", SHIFTED: "shifted rows"}.get(test, test)


def statement(finding: Finding) -> Given:
    """A claim made once for each test set says which."""
    claim = finding.claim
    which = f" ({finding.second.test})" if claim.test not in (None, finding.second.test) else ""
    return Given(claim.statement + which if claim.statement else finding.name)


def measure(finding: Finding) -> Given:
    """What is measured. The model and the test sets are named unless they are the defaults."""
    statistic, first, second = finding.claim.statistic, finding.first, finding.second
    whose = "" if second.model == MODEL else f" of {second.model}"
    the_only_test = finding.claim.test is None and second.test == HELD_OUT
    where = "" if the_only_test else f" on {name_test(second.test)}"
    if statistic.alone:
        return Given(f"mean {finding.metric.label}{whose}{where}")
    if statistic.against_baseline:
        whose += "" if (first.model, whose) == (BASELINE, "") else f" over {first.model}"
    elif first.test != HELD_OUT:
        where += f" against {name_test(first.test)}"
    usual = second.test == SHIFTED and first.test in (HELD_OUT, SHIFTED)
    return Given(f"{statistic.label}{whose} in {finding.metric.label}{'' if usual else where}")


def rule(finding: Finding) -> Text:
    claim = finding.claim
    stated = say("{} {} {}", measure(finding), claim.direction, Given(claim.threshold))
    return stated if finding.rule.rests_on == "tally" else say("{} {}", stated, finding.rule.phrase(finding.unit))


def record(finding: Finding) -> Text:
    wins, ties, losses = finding.record
    counts = how_many(wins, "win"), how_many(ties, "tie"), Given("1 loss" if losses == 1 else f"{losses:,} losses")
    return say("{}, {} and {} in {}", *counts, how_many(finding.draws, finding.unit))


def outcome(finding: Finding) -> Text:
    """The verdict and what was counted: "survived: held on 5 of 5 draws"."""
    if finding.design.one_draw:
        return say("no verdict: the value is {}", finding.range)
    if finding.rule.rests_on == "tally":
        return say("{}: held on {}", finding.verdict, finding.tally)
    counted = record(finding) if finding.claim.statistic.against_baseline else say("held on {}", finding.tally)
    return say("{}: {}", finding.verdict, counted)


def obstacle(finding: Finding) -> Text:
    """Why no count of draws like these can give a verdict; nothing if some count can."""
    if finding.never_defined:
        if not (finding.claim.statistic.between_seeds and finding.seeds_tie):
            return say("It cannot be judged: its statistic is undefined on every {}.", finding.unit)
        one = all(len(second) < 2 for _, second in finding.pairs)
        why = "there is only one" if one else "they all give the same scores, as when a model ignores its seed"
        return say("It can never be defined for this model: it compares seeds, and {}.", why)
    if finding.design.one_draw:
        return say("The runs share one sample of data, so they cannot say what another sample would give.")
    return say(IDENTICAL, how_many(finding.draws, finding.unit)) if finding.identical_draws else NOTHING


def evidence(finding: Finding) -> Text:
    """What the verdict rests on: an interval, a survivor's lower bound, or the worst of the failures."""
    unit = finding.unit
    if obstacle(finding):
        return obstacle(finding)
    if finding.masked:
        return say("Its values are masked.")
    if finding.draws < FEWEST_DRAWS:
        missing = how_many(FEWEST_DRAWS - finding.draws, f"more {unit}")
        return say("We cannot tell yet. A verdict needs at least {}.", missing)
    if finding.rule.rests_on == "interval":
        return _on_average(finding)
    if finding.verdict == "survived" or finding.worst_draw is None:
        return say("With 95% confidence, its true share of {}s is above {}.", unit, finding.share_at_least)
    worst = name_draws([finding.worst_draw], unit, finding.labels), finding.value_on(finding.worst_draw)
    if finding.verdict == "died":
        return say("The worst of the failures: {} gave {}.", *worst)
    return say("We cannot tell yet. It fails too often to survive and too seldom to die: {} gave {}.", *worst)


def _on_average(finding: Finding) -> Text:
    claim, found, threshold = finding.claim, finding.typical, Given(finding.claim.threshold)
    if not found or not finding.pooled or (finding.verdict == "undecided" and found.draws < FEWEST_DRAWS):
        return say("We cannot tell yet. Too few {}s can be averaged.", finding.unit)
    if finding.verdict == "undecided":
        return say("We cannot tell yet. The typical value is {}, which may be either side of {}.", found, threshold)
    side = _side(finding, claim.threshold)
    if finding.verdict == "died" and not side:
        short = Given(claim.equivalence_margin)
        return say("The typical value is {}, which rules out the margin of {} beyond {}.", found, short, threshold)
    return say("The typical value is {}, wholly {} {}.", found, side, threshold)


def settlement(finding: Finding) -> Text:
    """Settled or provisional, and what that means here."""
    if finding.settles_at:
        return say("Settled after {}.", how_many(finding.settles_at, finding.unit))
    if obstacle(finding):
        return say("Provisional, and further runs like these cannot settle it.")
    if finding.design.independent:
        return say("Provisional: more draws could change it.")
    return say("Provisional: more {}s, or another table, could change it.", finding.unit)


def method(finding: Finding) -> Text:
    """How this claim's verdict and interval were made."""
    claim, unit = finding.claim, finding.unit
    if obstacle(finding):
        return NOTHING
    scale = {"plain": "", "log": " on the log scale", "fisher": " on Fisher's z scale"}[claim.statistic.pooled_on]
    correction = NOTHING
    if finding.overlap:
        wider = finding.overlap > finding.design.overlap_on(HELD_OUT)
        correction = say(
            ", with Nadeau and Bengio's correction{} (an overlap of {})",
            " extended to the training and shifted rows" if wider else "",
            Given(float(f"{finding.overlap:.3g}")),
        )
    template = "Its interval is a t interval over {}s{}{}; the verdict follows from the {}."
    return say(template, unit, scale, correction, finding.rule.rests_on)


def typical(finding: Finding) -> Text:
    if finding.typical is None:
        return say("not estimated") if obstacle(finding) else say("too few {}s to estimate", finding.unit)
    if finding.selected_draw is None:
        return say("{}", finding.typical)
    found = name_draws([finding.selected_draw], finding.unit, finding.labels)
    held = finding.holds[finding.draw_numbers == finding.selected_draw].any()
    why = "where it was found" if held else "which the study sets aside"
    return say("{}, leaving out {}, {}", finding.typical, found, why)


def reading(finding: Finding) -> Text:
    centre, threshold = finding.read_against, finding.claim.threshold
    side, at = _side(finding, centre), Given(centre)
    within = say("within {} of {}", size(finding, finding.margin), at) if finding.margin else NOTHING
    if finding.reading == "effect":
        found = say("an effect: the typical value is {} {}", side, at)
    elif finding.reading == "no effect":
        small = say(", though measurably {} it", side) if side else NOTHING
        found = say("no effect beyond the margin: the typical value is {}{}", within, small)
    elif within:
        found = say("cannot see: neither an effect nor its absence ({}) is shown", within)
    else:
        found = say("cannot see: the typical value is not shown to differ from {}", at)
    if centre == threshold or not finding.pooled or finding.draws < FEWEST_DRAWS:
        return found
    return say("{}; it is {} the threshold of {}", found, _side(finding, threshold) or "too near", Given(threshold))


def _side(finding: Finding, value: float) -> str:
    """Where the typical value's interval lies; nothing if it includes the value."""
    if not finding.pooled:
        return ""
    low, high = map(finding.claim.statistic.scale.natural, finding.pooled.typical())
    return "above" if low > value else "below" if high < value else ""


def size(finding: Finding, amount: float) -> Text:
    return say("a factor of {}" if finding.claim.statistic.scale.by_factor else "±{}", Given(amount))


def heterogeneity(finding: Finding) -> Text:
    found, unit = finding.heterogeneity, finding.unit
    if found is None:
        return NOTHING
    return say(
        "{}s {} by more than seed noise, p {} {}. Their scatter (Cochran's Q) is {}, where noise alone gives about {}; "
        "the SD that noise leaves unexplained (tau, on Fisher's scale) is {}",
        unit,
        "differ" if found.p < 0.05 else "are not shown to differ",
        "<" if found.p < 0.001 else "=",
        Counted(max(found.p, 0.001), found.draws, unit, ".3f"),
        Counted(found.q, found.draws, unit, ",.1f"),
        Given(found.draws - 1),
        Counted(found.tau, found.draws, unit),
    )


def left_out(finding: Finding) -> Text:
    """Every draw that is missing from the tally or from the estimates, and why."""
    missing = set(finding.missing_draws)
    undefined = [] if finding.never_defined else [draw for draw in finding.undefined_draws if draw not in missing]
    reasons = {
        "No score to use on {} ({}), as when a run failed: left out of the tally.": sorted(missing),
        "Undefined on {} ({}), as when the seeds tie: left out of the tally.": undefined,
        "Infinite on the pooling scale on {} ({}): tallied, but left out of the estimates.": finding.unpoolable_draws,
    }
    return join(
        say(reason, how_many(len(draws), finding.unit), name_draws(draws, finding.unit, finding.labels))
        for reason, draws in reasons.items()
        if draws
    )


def details(finding: Finding) -> list[tuple[str, Part]]:
    """The estimates behind a verdict, each with a label."""
    rows: list[tuple[str, Part | None]] = [("Rule", rule(finding)), ("Range", finding.range if finding.draws else None)]
    if not obstacle(finding) and not finding.masked:
        share = say("at least {}, at most {}", finding.share_at_least, finding.share_at_most)
        fresh = finding.next_draw and say("{}, the range expected of 95% of fresh samples", finding.next_draw)
        rows += [
            ("Typical value", typical(finding)),
            ("Next draw" if finding.design.independent else "A fresh sample", fresh),
            (f"Share of {finding.unit}s", share if finding.rule.rests_on == "tally" else None),
            ("Reading", reading(finding)),
            ("Heterogeneity", heterogeneity(finding)),
        ]
    return [(label, text) for label, text in (*rows, ("Left out", left_out(finding))) if text]


def heading(results: Shown) -> Text:
    fewest, most = results.seed_range
    seeds = how_many(most, "seed") if fewest == most else Given(f"{fewest:,} to {plural(most, 'seed')}")
    return say("{} of {}", how_many(results.draws, results.unit), seeds)


def tested(results: Shown) -> Text:
    """How many claims share the guarantee, and how many of them are settled."""
    findings = results.tested
    if not findings:
        return NOTHING
    settled = sum(finding.settled for finding in findings)
    counts = {"settled": settled, "provisional": len(findings) - settled}
    wins = sum(finding.verdict != "undecided" for finding in findings)
    exact = results.design.independent and all(finding.rule.rests_on == "tally" for finding in findings)
    promise = say(
        " The chance that any is settled the wrong way is at most {}{}.",
        Given(f"{RISK:.0%}"),
        "" if exact else ", unless scores are very skewed",
    )
    return say(
        "{} tested{}: {}.{}",
        how_many(len(findings), "claim"),
        "" if results.stated else say(", one for each pair of models, with {} shown", how_many(wins, "win")),
        join((say("{} {}", Given(count), word) for word, count in counts.items() if count), ", "),
        promise if settled else "",
    )


def failed_checks(results: Shown, settled: bool) -> list[str]:
    """A line for each verdict that is not its claim's `expect`, and with `settled` for each that is provisional."""
    failures = [
        f"Check failed: '{finding.name}' has `expect: {finding.claim.expect}`, but its verdict is {outcome(finding)}."
        for finding in results.unexpected
    ]
    if settled:
        failures += [
            f"Check failed: '{finding.name}' is provisional. Its verdict is {outcome(finding)}."
            for finding in results.tested
            if not finding.settled
        ]
    return [one_line(failure) for failure in failures]
