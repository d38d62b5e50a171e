"""Results as a whole: the finding in one sentence, then one table, then what limits it."""

from dataclasses import replace

from thornbench.display.counted import Given, Part, how_many, join, say
from thornbench.display.render import Document, Labelled, Lines, Tabular
from thornbench.judged.values import Judged
from thornbench.show import conclusions, tables, wording
from thornbench.verdicts.findings import Finding

MOST_IN_SENTENCES = 12  # with more claims than this, each gets one row
MOST_CELLS = 100  # in a table of models by test sets that is printed under the overall ranks


def summary(results: Judged) -> Document:
    """What is printed."""
    if not results.stated:
        answer = tables.answer(results)
    elif len(results.claims) <= MOST_IN_SENTENCES:
        answer = Tabular([], [row for finding in results.claims.values() for row in _in_brief(finding)])
    else:
        answer = replace(tables.claims(results), title="")
    opening = [_assumptions(results), conclusions.headline(results)]
    return Document(
        [*opening, answer, _seeds_beside_overall(results), tables.subgroups(results), conclusions.limits(results)]
    )


def _seeds_beside_overall(results: Judged) -> Part:
    is_small = len(results.models) * len(results.tests) <= MOST_CELLS
    if results.stated or not (results.overall and is_small and tables.has_seeds_alone(results)):
        return ""
    return replace(tables.over_seeds(results), title="On this one sample of each test set")


def details(results: Judged) -> Document:
    """The finding, with all that the summary leaves out."""
    return Document(
        [
            _assumptions(results),
            conclusions.headline(results),
            *map(_in_full, results.claims.values()),
            tables.overall(results),
            *tables.levels(results),
            tables.pairs(results) if _count_of_pairs(results) <= tables.PAIRS_SHOWN else _where_the_pairs_are(results),
            tables.subgroups(results),
            results.cohort.document if results.cohort else "",
            conclusions.limits(results, in_full=True),
        ]
    )


def _where_the_pairs_are(results: Judged) -> Part:
    template = 'For the {} of models, use to_frame("pairs"), or --table pairs --format csv.'
    return say(template, how_many(_count_of_pairs(results), "pair"))


def _count_of_pairs(results: Judged) -> int:
    return sum(ranking.adjusted_among for ranking in results.inventory.rankings)


def _assumptions(results: Judged) -> Lines:
    return Lines(map(Given, results.assumptions))


def _in_brief(finding: Finding) -> list[list[Part]]:
    """The verdict beside the claim, and under it the evidence."""
    stated = wording.statement(finding) if finding.claim.statement else wording.claimed(finding)
    evidence: list[Part] = [wording.sentence(finding), wording.left_out(finding)]
    if finding.claim.statement and wording.allows_a_loss(finding):
        evidence.insert(0, say("Claimed: {}.", wording.comparison(finding)))
    if standing := wording.standing(finding):
        evidence.append(f"{standing.capitalize()}.")
    verdict = wording.verdict(finding).partition(",")[0].capitalize()
    rows: list[list[Part]] = [[verdict, say("{}: {}", Given(finding.name), stated)], ["", join(evidence)]]
    repeats = wording.repeats(finding)
    return [*rows, ["", repeats]] if repeats else rows


def _in_full(finding: Finding) -> Labelled:
    rows = [("Verdict", wording.outcome(finding)), ("Standing", wording.settlement(finding)), *wording.details(finding)]
    rows.append(("Method", wording.obstacle(finding) or wording.method(finding)))
    return Labelled([Given(finding.name), Given(finding.claim.statement)], [row for row in rows if row[1]])
