"""What must be true of any built site. Also a script: python tests/site_checks.py _build/html"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup

UNIT = "(?:draw|resplit|fold|period|question|row)"
COUNT = rf"(\d[\d,]*) (?:fresh )?(?:{UNIT}|test set|task|simulation)s?"
# Parameters and users' words, code as typed, and the API's docstrings.
NOT_RESULTS = ".given, code, .math, .cell_input, .highlight-text, dl.py"
LABELS = rf"(?i)\b{UNIT} \d+\b(?![.,]\d)|\b95%|\bL2\b"


def pages(site):
    found = [path for path in sorted(site.rglob("*.html")) if "_static" not in path.parts]
    assert found, f"{site} has no pages"
    return {path.relative_to(site).as_posix(): BeautifulSoup(path.read_bytes(), "html.parser") for path in found}


def article(site, name):
    return BeautifulSoup((site / f"{name}.html").read_bytes(), "html.parser").select_one("article.bd-article")


def words(site, name):
    return " ".join(article(site, name).get_text().split())


def verdicts(site):
    return {card["data-claim"]: card["data-verdict"] for card in article(site, "index").select("[data-claim]")}


def uncounted(site):
    articles = {name: page.select_one("article.bd-article") for name, page in pages(site).items()}
    prose = {name: body for name, body in articles.items() if body and name != "genindex.html"}
    return [fault for name, body in prose.items() for fault in uncounted_in(name, body)]


def carries_count(span):
    """In itself, or once for its whole sentence, row of a table or table."""
    draws, text = f"{int(span['data-draws']):,}", span.get_text()
    own = re.search(rf"\S \({COUNT}\)$" if "counted" in span["class"] else rf"\d of {COUNT}$", text)
    if own or "tally" in span["class"]:
        return bool(own) and own[1] == draws
    around = span.find_parent(["tr", "p", "li", "figcaption", "summary"]) or span
    said = around.get_text(" ")
    if around.name == "tr":
        table = around.find_parent("table")
        headings = [cell.get_text() for cell in table.select("th")]
        cells = dict(zip(headings, (cell.get_text() for cell in around.select("td")), strict=False))
        said += " ".join(["", *headings, *(f"{cell} {heading.lower()}" for heading, cell in cells.items())])
    return draws in re.findall(COUNT, " ".join(said.split()))


def uncounted_in(name, body):
    """Every number that is neither a result with its count nor marked as given."""
    faults = []
    for span in body.select(".counted, .tally"):
        if not carries_count(span) or "nan" in span.get_text():
            faults.append(f"{name}: wrong count in '{span.get_text()}'")
    for image in body.select("img"):
        if not re.search(rf"(?i){COUNT}|{UNIT} \d+(?:, one)? of \d+", image.get("alt", "")):
            faults.append(f"{name}: a figure's alt text has no count: '{image.get('alt')}'")
    for caption in body.select("figcaption"):
        if not re.search(COUNT, caption.get_text()):
            faults.append(f"{name}: a caption has no count")
    for node in body.select(f".counted, .tally, {NOT_RESULTS}"):
        node.extract()
    text = re.sub(LABELS, "", body.get_text(" "))
    faults += [f"{name}: bare number in '{' '.join(m.split())}'" for m in re.findall(r".{0,30}\d.{0,30}", text)]
    return faults


def broken_or_outside(site):
    faults, every = [], pages(site)
    anchors = {(site / name).resolve(): {tag["id"] for tag in page.select("[id]")} for name, page in every.items()}
    for name, page in every.items():
        for tag in page.select("[src], link[href], a[href]"):
            target = urlsplit(tag.get("src") or tag["href"])
            if target.scheme or target.netloc:
                if tag.name != "a" and target.scheme != "data":
                    faults.append(f"{name} loads {target.geturl()}")
                continue
            path = ((site / name).parent / unquote(target.path or Path(name).name)).resolve()
            if target.path.startswith("/") or not path.exists():
                faults.append(f"{name} has a broken link to {target.path}")
            elif target.fragment and unquote(target.fragment) not in anchors.get(path, [target.fragment]):
                faults.append(f"{name} has a broken link to {target.geturl()}")
    return faults


def files_holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def faults(site):
    paths = (str(site.absolute().parent.parent), sys.prefix)
    local = [f"{name} holds a local path" for path in paths for name in files_holding(site, path)]
    return [*uncounted(site), *broken_or_outside(site), *local]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
