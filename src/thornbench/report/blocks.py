"""Tables and paragraphs for any study. The main book and a user's own are made of the same ones."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape

from thornbench.core.counted import Given, Part, Printable, Text, how_many, join, say, to_html
from thornbench.core.render import Document, Tabular
from thornbench.results import Results
from thornbench.show import tables, wording
from thornbench.verdicts.findings import Finding

CLAIMS_A_TABLE = 3  # more do not fit a page
MOST_ROWS_UNFOLDED = 24
_COUNT_WORDS = ("no", "one", "two", "three", "four", "five")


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


def page_of(draw: int, draws: Sequence[int], unit: str) -> str:
    """Zero-padded, so that the table of contents lists the pages in order."""
    return f"draws/{unit}-{draw:0{max(3, len(str(max(draws))))}}"


def claim_name(finding: Finding) -> Block:
    """A name that is one plain word is shown with a capital, as in a chapter. Any other keeps its letter case."""
    plain = " plain" if finding.name.isalpha() and finding.name.islower() else ""
    return Block(f'<strong class="thornbench-name{plain}">{Given(finding.name).html()}</strong>')


def headline(results: Results) -> Text:
    after = how_many(results.draws, results.unit)
    if results.design.one_draw:
        return say("All the runs share one sample of data, so there are values and no verdicts.")
    if not results.claims:
        return say("After {}, {}.", after, _leaders(results))
    verdicts = [finding.verdict for finding in results.claims.values()]
    phrases: list[Part] = []
    for verdict in ("survived", "died", "undecided"):
        count = verdicts.count(verdict)
        if not count:
            continue
        if count == len(verdicts):
            which: Part = {1: "the claim", 2: "both claims"}.get(count, "all the claims")
        else:
            word = _COUNT_WORDS[count] if count < len(_COUNT_WORDS) else Given(count)
            which = say("{} claim" if count == 1 else "{} claims", word)
        phrases.append(say("we cannot tell yet about {}" if verdict == "undecided" else "{} " + verdict, which))
    return say("After {}, {}.", after, join([join(phrases[:-1], ", "), phrases[-1]], " and "))


def _leaders(results: Results) -> Part:
    if not results.pairs:
        return "these are the scores. No claim is stated, so there is no verdict"
    firsts = [model for ranking in results.rankings for model, place in ranking.places.items() if place == 1]
    best = max(firsts, key=firsts.count)
    ties = len([model for model in set(firsts) if firsts.count(model) == firsts.count(best)]) > 1
    if len(results.ranking) > 1:
        where = Given(f" on {firsts.count(best)} of {len(results.ranking)} test sets")
        return say("{} ranks first in {}{}", Given(best), Given(results.metric.label), where)
    clear = all(pair.verdict == "survived" for pair in results.pairs if pair.second.model == best)
    caution = ", and beats each other model on average" if clear else ", but is not shown to beat every other model"
    return say(
        "{} {} first in {}{}", Given(best), "ties for" if ties else "ranks", Given(results.metric.label), caution
    )


def outcome_on(finding: Finding, draw: int) -> str:
    """A claim was not noticed on a draw where it does not hold, whatever `found_on` says."""
    here = finding.draw_numbers == draw
    if not finding.holds[here].any():
        return "did not hold" if finding.defined[here].any() else "not tallied"
    return "held, first noticed here" if draw == finding.selected_draw else "held"


def draws_table(results: Results) -> Document:
    """One row a draw, which links to its page, and one column a claim."""

    def heading(place: int, finding: Finding) -> Block:
        return Block(f'<span id="claim-{place}">{claim_name(finding)}</span><br>{wording.rule(finding).html()}')

    def row(draw: int, findings: Iterable[Finding]) -> list[Part]:
        page = link(f"{page_of(draw, results.draw_numbers, results.unit)}.html", Given(str(draw)))
        return [page, *(say("{}: {}", each.value_on(draw), outcome_on(each, draw)) for each in findings)]

    every = list(results.claims.values()) if paged_draws(results) else []
    made = []
    for start in range(0, len(every), CLAIMS_A_TABLE):
        some = every[start : start + CLAIMS_A_TABLE]
        header: list[Part] = [results.unit.capitalize(), *(heading(*each) for each in enumerate(some, start + 1))]
        made.append(Tabular(header, [row(draw, some) for draw in results.draw_numbers]))
    return Document(made)


def estimates(findings: Iterable[Finding]) -> Document:
    def table(finding: Finding) -> Tabular:
        statement = wording.statement(finding) if finding.claim.statement else "Estimates"
        return Tabular([claim_name(finding), statement], wording.details(finding))

    return Document(map(table, findings))


def levels_table(results: Results) -> Block:
    """Each model's level on each test set. With many test sets, the summary over them comes first."""
    return Block("".join(map(_folded_if_long, [tables.overall(results), *tables.levels(results)])))


def pairs_table(results: Results) -> Block:
    return Block(_folded_if_long(tables.pairs(results, every=False)))


def _folded_if_long(table: Tabular) -> str:
    if len(table.rows) <= MOST_ROWS_UNFOLDED:
        return table.html() if table else ""
    title = say("{}: show all {}", table.title, how_many(len(table.rows), "row"))
    return f"<details><summary>{title.html()}</summary>{replace(table, title='').html()}</details>"


def notes(caveats: Iterable[str]) -> Block:
    body = "".join(paragraph(Given(note)) for note in caveats)
    return Block(body and f'<div class="admonition warning"><p class="admonition-title">Read with care</p>{body}</div>')
