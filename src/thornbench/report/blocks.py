"""Tables and paragraphs for any study. The main book and a user's own are made of the same ones."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape

from thornbench.core.runs import whole_tests
from thornbench.display.counted import Given, Part, Printable, Text, how_many, join, say, to_html
from thornbench.display.render import Document, Lines, Tabular
from thornbench.report.publication import MeanOnly, VerdictOnly
from thornbench.results import Results
from thornbench.show import conclusions, tables, wording
from thornbench.verdicts.claims import ALL
from thornbench.verdicts.findings import Finding

CLAIMS_A_TABLE = 3  # more do not fit a page
MOST_ROWS_UNFOLDED, MOST_CLAIMS_UNFOLDED, MOST_TESTS_UNFOLDED = 24, 12, 4
TOP_ROWS = 10


@dataclass(frozen=True, repr=False)
class Block(Printable):
    """Finished HTML, in which all text has been escaped."""

    markup: str

    def __str__(self) -> str:
        return self.markup

    def __bool__(self) -> bool:
        return bool(self.markup)

    def html(self) -> str:
        return self.markup


def paragraph(part: Part, css_class: str = "") -> str:
    return f'<p class="{css_class}">{to_html(part)}</p>' if part else ""


def link(address: str, words: Part) -> Block:
    """`address` is from the root of the site. The theme makes it relative to the page."""
    return Block(f'<a href="site:{escape(address)}">{to_html(words)}</a>')


def download(name: str, content: str | bytes, what: Part) -> Block:
    """A link to a file, which the site keeps as downloads/NAME."""
    data = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    anchor = f'<a download="{escape(name)}" href="data:;base64,{data}">{Given(name).html()}</a>'
    return Block(f'<p class="thornbench-download">Download {anchor}: {to_html(what)}</p>')


def paged_draws(results: Results) -> list[int]:
    """The draws that have a page. A question is no run of an experiment, and there may be thousands."""
    return results.draw_numbers if results.design.sequential else []


def has_a_value_a_page(finding: Finding) -> bool:
    """A claim across test sets has a value for each of those, and none for a draw."""
    return finding.design.sequential and finding.claim.test != ALL


def is_masked(finding: Finding) -> bool:
    return isinstance(finding, VerdictOnly)


def shows_each_value(finding: Finding) -> bool:
    return has_a_value_a_page(finding) and finding.draws > 0 and not isinstance(finding, MeanOnly)


def page_of(draw: int, draws: Sequence[int], unit: str) -> str:
    """Zero-padded, so that the table of contents lists the pages in order."""
    return f"draws/{unit}-{draw:0{max(3, len(str(max(draws))))}}"


def claim_name(finding: Finding) -> Block:
    """A name that is one plain word is shown with a capital, as in a chapter. Any other keeps its letter case."""
    plain = " plain" if finding.name.isalpha() and finding.name.islower() else ""
    return Block(f'<strong class="thornbench-name{plain}">{Given(finding.name).html()}</strong>')


def headline(results: Results) -> Text:
    """The finding, after whatever had to be assumed to reach it."""
    return join([*map(Given, results.assumptions), conclusions.headline(results)])


def limits(results: Results) -> Block:
    return _box("note", "What limits it", conclusions.limits(results))


def caveats(results: Results) -> Block:
    """That of the design reads on from the sentence that describes it."""
    design = conclusions.design(results) if results.design.caveat else ""
    return notes([design, *(Given(caveat) for caveat in results.caveats if caveat != results.design.caveat)])


def notes(sentences: Iterable[Part]) -> Block:
    return _box("warning", "Read with care", Lines(sentences))


def _box(kind: str, title: str, lines: Lines) -> Block:
    html = f'<div class="admonition {kind} thornbench-box"><p class="admonition-title">{title}</p>{lines.html()}</div>'
    return Block(html if lines else "")


def outcome_on(finding: Finding, draw: int) -> str:
    """A claim was not noticed on a draw where it does not hold, whatever `found_on` says."""
    here = finding.evidence.draw_numbers == draw
    if not finding.evidence.holds[here].any():
        return "did not hold" if finding.evidence.defined[here].any() else "not tallied"
    return "held, first noticed here" if draw == finding.evidence.selected_draw else "held"


def draws_table(results: Results) -> Document:
    """One row a draw, which links to its page, and one column a claim."""

    def heading(finding: Finding) -> Block:
        place = list(results.claims).index(finding.name) + 1
        return Block(f'<span id="claim-{place}">{claim_name(finding)}</span><br>{wording.rule(finding).html()}')

    def row(draw: int, findings: Iterable[Finding]) -> list[Part]:
        page = link(f"{page_of(draw, results.draw_numbers, results.unit)}.html", Given(str(draw)))
        return [page, *(say("{}: {}", each.value_on(draw), outcome_on(each, draw)) for each in findings)]

    every = [finding for finding in results.claims.values() if has_a_value_a_page(finding)]
    made = []
    for start in range(0, len(every), CLAIMS_A_TABLE):
        some = every[start : start + CLAIMS_A_TABLE]
        header: list[Part] = [results.unit.capitalize(), *map(heading, some)]
        made.append(Tabular(header, [row(draw, some) for draw in results.draw_numbers]))
    return Document(made)


def estimates(results: Results, findings: Iterable[Finding]) -> Printable:
    """A table for each finding. All the pairs of a ranking are too many for that, and get a row each."""
    findings = list(findings)
    if not results.stated and (not findings or findings in (results.tested, results.pairs)):
        return each_test_set(results) if _has_many_tests(results) else pairs_table(results)
    html = []
    for finding in findings:
        statement = wording.statement(finding) if finding.claim.statement else "Estimates"
        rows: list[tuple[str, Part]] = [("Rule", wording.rule(finding)), ("Values", "masked")]
        table = Tabular([claim_name(finding), statement], rows if is_masked(finding) else wording.details(finding))
        summary = say("{}: {}", claim_name(finding), wording.outcome(finding))
        html.append(table.html() if len(findings) <= MOST_CLAIMS_UNFOLDED else _folded(summary, table.html()))
    return Block("".join(html))


def answer(results: Results) -> Block:
    """The one table that goes with the headline. A long one goes on in a fold."""
    table = tables.answer(results)
    if len(table.rows) <= MOST_ROWS_UNFOLDED:
        return Block(table.html() if table else "")
    top, rest = table.rows[:TOP_ROWS], table.rows[TOP_ROWS:]
    more = _folded(say("The other {}", how_many(len(rest), "row")), replace(table, rows=rest).html())
    return Block(replace(table, rows=top).html() + more)


def levels_table(results: Results) -> Block:
    """Each model's level on each test set. With many test sets, the summary over them comes first."""
    if not _has_many_tests(results):
        return answer(results) or Block("".join(table.html() for table in tables.levels(results)))
    overall = tables.overall(results)
    summary = say("Each of the {}", how_many(len(whole_tests(results.tests)), "test set"))
    return Block((overall.html() if overall else "") + _folded(summary, each_test_set(results).html()))


def each_test_set(results: Results) -> Block:
    """A line for each test set, which opens on its ranking and its pairs."""
    contests = {ranking.test: ranking for ranking in conclusions.contests(results)}
    html = []
    for test in whole_tests(results.tests):
        summary, details = say("{}", Given(wording.name_test(test, results.words))), [tables.ranking(results, test)]
        if test in contests:
            details.append(tables.pairs(results, contests[test].pairs[: tables.PAIRS_SHOWN]))
            who, doubt = conclusions.who_leads(contests[test])
            summary = say("{}: {}{}", summary, who, Given(doubt))
        if any(details):
            html.append(_folded(summary, "".join(table.html() for table in details if table)))
    return Block("".join(html))


def pairs_table(results: Results) -> Block:
    """With many test sets, each one's pairs are under its ranking."""
    table = Tabular.of([]) if _has_many_tests(results) else tables.pairs(results)
    if len(table.rows) <= MOST_ROWS_UNFOLDED:
        return Block(table.html() if table else "")
    return Block(_folded(table.title, replace(table, title="").html()))


def _has_many_tests(results: Results) -> bool:
    return len(results.models) > 1 and len(whole_tests(results.tests)) > MOST_TESTS_UNFOLDED


def _folded(summary: Part, html: str) -> str:
    return f'<details class="thornbench-fold"><summary>{to_html(summary)}</summary>{html}</details>'
