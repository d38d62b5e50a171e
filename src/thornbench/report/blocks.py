"""Cards, tables and paragraphs for any study. The main book and a user's own are made of the same ones."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from thornbench.core.counted import Given, Part, Printable, Text, how_many, join, say, table_html, to_html
from thornbench.report.figures.canvas import VERDICT_COLOURS
from thornbench.report.figures.draws import every_draw
from thornbench.verdicts import wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.results import Results

_COUNT_WORDS = ("no", "one", "two", "three", "four", "five")


@dataclass(frozen=True, repr=False)
class Block(Printable):
    """Finished HTML, in which all text has been escaped."""

    markup: str

    def __str__(self) -> str:
        return self.markup

    def html(self) -> str:
        return self.markup


def paragraph(part: Part, css_class: str = "") -> str:
    return f'<p class="{css_class}">{to_html(part)}</p>' if part else ""


def download(name: str, content: str | bytes, what: Part) -> Block:
    """A link to a file, which the site keeps as downloads/NAME."""
    data = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    link = f'<a download="{escape(name)}" href="data:;base64,{data}">{Given(name).html()}</a>'
    return Block(f"<p>Download {link}: {to_html(what)}</p>")


def colours(results: Results) -> dict[str, str]:
    return {name: VERDICT_COLOURS[finding.verdict] for name, finding in results.claims.items()}


def headline(results: Results) -> Text:
    verdicts = [finding.verdict for finding in results.claims.values()]
    phrases: list[Part] = []
    for verdict in ("survived", "died", "undecided"):
        if not (count := verdicts.count(verdict)):
            continue
        if count == len(verdicts):
            which: Part = {1: "the claim", 2: "both claims"}.get(count, "all the claims")
        else:
            word = _COUNT_WORDS[count] if count < len(_COUNT_WORDS) else Given(count)
            which = say("{} claim" if count == 1 else "{} claims", word)
        phrases.append(say("we cannot tell yet about {}" if verdict == "undecided" else "{} " + verdict, which))
    return say(
        "After {}, {}.", how_many(results.draws, results.unit), join([join(phrases[:-1], ", "), phrases[-1]], " and ")
    )


def cards(results: Results, long_run: Results | None = None) -> Block:
    made = []
    for name, colour in colours(results).items():
        finding = results.claims[name]
        lines = [wording.evidence(finding), wording.left_out(finding)]
        if finding.selected_draw is not None:
            lines.append(
                say("The claim was first noticed on {}.", wording.name_draws([finding.selected_draw], finding.unit))
            )
        long = long_run and long_run.claims[name]
        footer = say("Long run: held on {}.", long.tally) if long else ""
        made.append(
            f'<div class="thornbench-card" data-claim="{escape(name)}" data-verdict="{finding.verdict}" '
            f'style="--claim: {colour}">'
            + paragraph(say("{}: held on {}", finding.verdict.capitalize(), finding.tally), "verdict")
            + paragraph(wording.statement(finding), "statement")
            + paragraph(say("Holds when the {}. Range: {}.", _rule_as_clause(finding), finding.range))
            + every_draw(finding, colour).html()
            + paragraph(join(lines))
            + paragraph(footer, "long-run")
            + "</div>"
        )
    return Block(f'<div class="thornbench-cards">{"".join(made)}</div>')


def _rule_as_clause(finding: Finding) -> Text:
    return say("{} is {} {}", wording.measure(finding), finding.claim.direction, Given(finding.claim.threshold))


def draws_table(results: Results) -> Block:
    """One row a draw. A table of many claims is turned into several, so that it fits a page."""
    findings = list(results.claims.values())
    return Block("".join(_draws_table(results, findings[at : at + 3]) for at in range(0, len(findings), 3)))


def _draws_table(results: Results, findings: list[Finding]) -> str:
    def cell(finding: Finding, place: int, draw: int) -> Text:
        outcome = "held" if finding.holds[place] else "did not hold" if finding.defined[place] else "not tallied"
        return say(
            "{}: {}{}", finding.value_on(draw), outcome, ", first noticed here" if draw == finding.selected_draw else ""
        )

    rows = [
        [Given(str(draw)), *(cell(finding, place, draw) for finding in findings)]
        for place, draw in enumerate(results.draw_numbers)
    ]
    return table_html([results.unit.capitalize(), *map(wording.rule, findings)], rows)


def estimates(findings: Iterable[Finding]) -> Block:
    return Block("".join(table_html([Given(f.name), wording.statement(f)], wording.details(f)) for f in findings))


def notes(results: Results) -> Block:
    if not results.caveats:
        return Block("")
    body = "".join(paragraph(Given(note)) for note in results.caveats)
    return Block(f'<div class="admonition warning"><p class="admonition-title">Read with care</p>{body}</div>')
