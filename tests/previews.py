"""The starter's chapters, filled in without Sphinx or a kernel."""

import re

from bs4 import BeautifulSoup
from helpers import ROOT

from thornbench.report import facts
from thornbench.report.markup import Chapters
from thornbench.report.notebook import DrawPage
from thornbench.report.publication import publish
from thornbench.report.starter import TEMPLATE

CHAPTERS = [*TEMPLATE.glob("book/*.md"), ROOT / "book/each.md", ROOT / "book/provenance.md"]
RELEASED = ROOT / "tests/report/starter-a1a3630"  # the pages that `init` wrote at that release
RELEASED_CHAPTERS = sorted(RELEASED.glob("*.md"))


def filled_in(study, paths=CHAPTERS):
    """The published results, and by its name each page's text with the results put in as HTML."""
    whole = study.run(progress=False)
    results = publish(study, whole)
    chapters, pages = Chapters(lambda: facts.names(study, results), lambda _, compute: compute()), {}
    for path in paths:
        pages[path.stem] = re.sub(
            r"\{(result|given)\}`(.*?)`|```\{show\} (.*)\n```",
            lambda asked, page=path.stem: chapters.node(page, asked[2] or asked[3], asked[1] == "given").astext(),
            re.sub(r"(?m)^.*\{result\}.*$", r"<p>\g<0></p>", chapters.choose_wording(path.stem, path.read_text())),
        )
    if results.design.sequential:
        page = DrawPage(study, results.only(results.draw_numbers[:1]))
        pages["draw"] = "".join(part.html() for part in (page.figure(), page.claims(), page.scores()))
    return results, {name: BeautifulSoup(html, "html.parser") for name, html in pages.items()}
