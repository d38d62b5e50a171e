"""A card for each claim, and the terms that the cards use."""

from html import escape

from thornbench.display.counted import Given, Part, Text, join, say, to_html
from thornbench.report import blocks
from thornbench.report.blocks import Block, claim_name, has_a_value_a_page, is_masked, paragraph, shows_each_value
from thornbench.report.figures import every_draw
from thornbench.report.publication import MeanOnly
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


def cards(results: Results, long_run: Results | None = None, link: bool = True) -> Block:
    """Without `link`, for results whose draws have no pages in this book."""
    made = [
        _card(place, finding, long_run.claims[name] if long_run else None, link)
        for place, (name, finding) in enumerate(results.claims.items(), 1)
    ]
    return Block(f'<div class="thornbench-cards">{"".join(made)}</div>' if made else "")


def _card(place: int, finding: Finding, long_run: Finding | None, link: bool) -> str:
    """The verdict, the claim, and the number that decided it. On a phone the rest folds away."""
    colour, unit = VERDICT_COLOURS[finding.verdict], finding.unit
    verdict = "No verdict"
    if not finding.design.no_verdict:
        verdict = f"{finding.verdict.capitalize()} <small>{wording.standing(finding)}</small>"
    details = [paragraph(_rule(finding))]
    if shows_each_value(finding) and place <= MOST_WITH_FIGURES:
        details.append(every_draw(finding, colour).html())
    details.append(paragraph(join([wording.left_out(finding), "" if long_run else wording.settlement(finding)])))
    if has_a_value_a_page(finding) and link:
        details.append(paragraph(blocks.link(f"each.html#claim-{place}", f"See each {unit}")))
    stated = wording.statement(finding) if finding.claim.statement else wording.claimed(finding)
    return (
        f'<div class="thornbench-card" data-claim="{escape(finding.name)}" data-verdict="{finding.verdict}" '
        f'data-settled="{str(finding.settled).lower()}" style="--claim: {colour}">'
        f'<p class="verdict">{verdict}</p>'
        + paragraph(say("{}: {}", claim_name(finding), stated), "statement")
        + paragraph(_evidence(finding), "evidence")
        + paragraph(_long_run(long_run) if long_run else "", "long-run")
        + f"<details open><summary>The rule and the evidence</summary>{''.join(details)}</details></div>"
    )


def _evidence(finding: Finding) -> Text:
    if is_masked(finding) and not finding.design.has_tally:
        return say("Its values are masked.")
    if is_masked(finding):
        return say("It held on {}. Its values are masked.", finding.tally)
    if isinstance(finding, MeanOnly) and not finding.claim.on_average:
        return say("It held on {}. Its typical value is {}.", finding.tally, wording.typical(finding))
    return join([wording.sentence(finding), wording.repeats(finding)])


def _rule(finding: Finding) -> Text:
    if not finding.rule.requires_a_share:
        counted = say(" Counted: {}.", wording.counts(finding)) if finding.design.has_standing else ""
        return say("Claims that {}.{}", wording.claimed(finding), counted)
    share = Given(f"{100 * finding.claim.required_share:.10g}%")
    return say(
        "Holds when the {} is {}. Must hold on {} of {}s. {}",
        wording.measure(finding),
        wording.bound(finding),
        share,
        finding.unit,
        wording.evidence(finding) if finding.verdict == "survived" else "",
    )


def _long_run(finding: Finding) -> Text:
    """It gives no count at which it settled, which would stand beside the card's own count of draws."""
    standing = f"settles it as {finding.verdict}" if finding.settled else f"leaves it {finding.verdict}, provisionally"
    return say("In a separate long run it held on {}, which {}.", finding.tally, standing)


def terms(results: Results) -> Block:
    """Only the terms that this study's front page uses."""
    unit, findings = results.unit, results.claims.values()
    meanings: dict[str, Part] = {unit: results.design.meaning}
    if results.inventory.has_several_seeds:
        meanings["seed"] = "The number that sets a model's own randomness. Seeds differ in nothing else."
    for statistic in (finding.claim.statistic for finding in results.claims.values()):
        if statistic.name in _STATISTICS:
            meanings[statistic.label] = _STATISTICS[statistic.name]
    for finding in findings:
        meanings[finding.rule.phrase(finding.unit)] = finding.rule.meaning(finding.unit)
    if results.overall or (results.pairs and not findings):
        meanings["rank"] = "A model's place, as a range where a lead could be chance."
    if results.overall:
        meanings["test set"] = "One task. Across them, the question is whether a lead would last on fresh tasks."
    if results.design.has_standing and (findings or (not results.overall and results.pairs)):
        meanings["settled, provisional"] = (
            "A verdict is settled when the evidence is strong enough to allow for repeated looks and for the other "
            "claims. Until then it is provisional."
        )
    items = (
        f"<dt>{Given(term[0].upper() + term[1:]).html()}</dt><dd>{to_html(text)}</dd>"
        for term, text in meanings.items()
    )
    return Block(f'<dl class="thornbench-terms">{"".join(items)}</dl>')
