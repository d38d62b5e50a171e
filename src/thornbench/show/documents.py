"""Results as a whole: what is printed, and what is exported."""

from thornbench.core.counted import Given, Part, Text, join, say
from thornbench.core.render import Document, Labelled
from thornbench.show import tables, wording
from thornbench.show.protocol import Shown
from thornbench.verdicts.findings import Finding

MOST_IN_FULL = 12  # with more claims than this, each gets one row


def summary(results: Shown) -> Document:
    if len(results.claims) <= MOST_IN_FULL:
        claims: list[Part] = [_in_full(finding) for finding in results.claims.values()]
    else:
        claims = [tables.claims(results)]
    return Document([results.cohort or "", _opening(results), *tables.overview(results), *claims, *_notes(results)])


def export(results: Shown, part: str | None) -> Document:
    """One part, or all of them with the design and the caveats."""
    tables.require_part(part)
    if part == "claims":
        return Document([tables.claims(results)])
    if part == "levels":
        return Document(tables.levels(results))
    if part == "pairs":
        return Document([tables.pairs(results)])
    return Document([tables.claims(results), *tables.overview(results), _opening(results), *_notes(results)])


def _opening(results: Shown) -> Text:
    return join([wording.heading(results), say("Design: {}", results.design.describe()), wording.tested(results)], ". ")


def _notes(results: Shown) -> list[Text]:
    return [say("Note: {}", Given(note)) for note in results.caveats]


def _in_full(finding: Finding) -> Labelled:
    verdict = say("{}. {}", wording.outcome(finding), wording.evidence(finding))
    rows = [("Verdict", verdict), ("Standing", wording.settlement(finding)), *wording.details(finding)]
    return Labelled([Given(finding.name), Given(finding.claim.statement)], rows)
