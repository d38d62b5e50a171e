"""A card for each claim, and the terms that the cards use."""

from html import escape

from thornbench.core.counted import Given, Part, Text, how_many, join, say, to_html
from thornbench.report.blocks import Block, claim_name, link, outcome_on, paragraph
from thornbench.report.figures import every_draw
from thornbench.results import Results
from thornbench.show import wording
from thornbench.show.intervals import VERDICT_COLOURS
from thornbench.verdicts.findings import Finding

MOST_WITH_FIGURES = 40

_STATISTICS = {
    "spread_ratio": "The gap between the best and the worst seed on one test set, over that gap on the other.",
    "sd_ratio": "The standard deviation between seeds on one test set, over that on the other.",
    "correlation": "Whether seeds that lead on one test set also lead on the other. If it is negative, they trail.",
    "rank_correlation": "Whether seeds keep their order from one test set to the other. If negative, it reverses.",
    "selection_gain": "How much better than average the seed that led on one test set does on the other.",
    "gap": "How much worse the mean score is on one test set than on the other.",
    "advantage": "How much better one model's mean score is than the other's, on the same test set.",
}


def colours(results: Results) -> dict[str, str]:
    return {name: VERDICT_COLOURS[finding.verdict] for name, finding in results.claims.items()}


def cards(results: Results, long_run: Results | None = None) -> Block:
    made = [
        _card(place, finding, long_run.claims[name] if long_run else None)
        for place, (name, finding) in enumerate(results.claims.items(), 1)
    ]
    return Block(f'<div class="thornbench-cards">{"".join(made)}</div>' if made else "")


def _card(place: int, finding: Finding, long_run: Finding | None) -> str:
    """What a phone shows first comes first. The rest folds away there."""
    colour, shown, unit = VERDICT_COLOURS[finding.verdict], not finding.masked, finding.unit
    outcome = wording.outcome(finding).html()
    standing = "" if finding.design.one_draw else f" <small>{'settled' if finding.settled else 'provisional'}</small>"
    statement = say(". {}", wording.statement(finding)) if finding.claim.statement else ""
    details = [
        paragraph(join([_rule(finding), say("Range: {}.", finding.range) if shown and finding.draws else ""])),
        every_draw(finding, colour).html() if shown and finding.draws and place <= MOST_WITH_FIGURES else "",
        paragraph(
            join([_noticed(finding), wording.left_out(finding), "" if long_run else wording.settlement(finding)])
        ),
        paragraph(link(f"each.html#claim-{place}", f"See each {unit}")),
    ]
    return (
        f'<div class="thornbench-card" data-claim="{escape(finding.name)}" data-verdict="{finding.verdict}" '
        f'data-settled="{str(finding.settled).lower()}" style="--claim: {colour}">'
        f'<p class="verdict">{outcome[0].upper()}{outcome[1:]}{standing}</p>'
        + paragraph(say("{}{}", claim_name(finding), statement), "statement")
        + paragraph(wording.evidence(finding) if shown else "Its values are masked.", "evidence")
        + paragraph(_long_run(long_run) if long_run else "", "long-run")
        + f"<details open><summary>The rule, and each {unit}</summary>{''.join(details)}</details></div>"
    )


def _rule(finding: Finding) -> Text:
    claim = finding.claim
    rule = say("{} is {} {}", wording.measure(finding), claim.direction, Given(claim.threshold))
    if claim.rule.rests_on != "tally":
        return say("Claims that {} the {}.", claim.rule.phrase(finding.unit), rule)
    share = Given(f"{100 * claim.required_share:.10g}%")
    return say("Holds when the {}. Must hold on {} of {}s.", rule, share, finding.unit)


def _noticed(finding: Finding) -> Part:
    draw = finding.selected_draw
    if draw is None or not outcome_on(finding, draw).startswith("held"):
        return ""
    return say("First noticed on {}.", wording.name_draws([draw], finding.unit))


def _long_run(finding: Finding) -> Text:
    standing = say("{}, still provisional", finding.verdict)
    if finding.settles_at:
        # The card's own draws are others, and as many of them may still be provisional.
        standing = say("settled as {} after {} of its own", finding.verdict, how_many(finding.settles_at, finding.unit))
    return say("Long run: held on {}; {}.", finding.tally, standing)


def terms(results: Results) -> Block:
    """Only the terms that this study's front page uses."""
    unit, findings = results.unit, results.tested
    meanings: dict[str, Part] = {unit: results.design.meaning}
    if results.seed_range[1] > 1:
        meanings["seed"] = "The number that sets a model's own randomness. Seeds differ in nothing else."
    for statistic in (finding.claim.statistic for finding in results.claims.values()):
        if statistic.name in _STATISTICS:
            meanings[statistic.label] = _STATISTICS[statistic.name]
    for finding in findings:
        meanings[finding.rule.phrase(unit)] = finding.rule.meaning(unit)
    if findings:
        meanings["settled, provisional"] = (
            "A verdict is settled when the evidence is strong enough to allow for repeated looks and for the other "
            "claims. Until then it is provisional."
        )
    items = (
        f"<dt>{Given(term[0].upper() + term[1:]).html()}</dt><dd>{to_html(text)}</dd>"
        for term, text in meanings.items()
    )
    return Block(f'<dl class="thornbench-terms">{"".join(items)}</dl>')
