"""A Sphinx extension that publishes docs/ with the main book, so that the manual has one source."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docutils.nodes import make_id

from thornbench.core.files import write_atomically

BEFORE_THE_BUILD_LISTS_ITS_PAGES = 300
HEADER = "---\nmyst: {all_links_external: true}\n---\n"  # `for_site` has resolved the links, so Sphinx must not
CODE_OR_LINK = re.compile(r"(?ms)^(`{3,}).*?^\1$|`[^`\n]*`|!?\[([^\[\]]+)\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)")

# Pages that a release published, and where they are now. A link keeps its anchor, unless that was renamed too.
MOVED_PAGES = {
    "claims": "concepts.html",
    "clusters": "scale.html#more-cores",
    "limits": "keys.html#limits",
    "models": "compare.html",
    "performance": "scale.html#performance",
    "privacy": "publish.html#privacy",
    "publishing": "publish.html",
    "score-files": "scores.html",
    "screening": "compare.html#screen-one-training-run",
    "store": "scale.html#the-store",
    "study-file": "keys.html",
    "writing": "publish.html#write-a-chapter",
}
MOVED_SECTIONS = {
    "claims": {"#keys": "keys.html#claims", "#every-draw-or-on-average": "concepts.html#rules"},
    "publishing": {"#installing": "install.html", "#github-pages": "publish.html#put-it-on-the-web"},
}
SIGNPOST = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>This page has moved</title>
<script>if (location.hash) location.replace(({sections})[location.hash] || "{page}" + location.hash)</script>
<meta http-equiv="refresh" content="0; url={address}">
</head><body><p>This page is now part of <a href="{address}">{page}</a>.</p></body></html>
"""


def anchors(source: str) -> dict[str, str]:
    """For each heading, its anchor on GitHub and its anchor on the site."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^(`{3,}).*?^\1$", "", source))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-"): make_id(heading) for heading in headings}


def for_site(page: str, sources: Mapping[str, str]) -> str:
    """A link to a page of the manual stays a link. One to any other file becomes that file's name."""

    def relink(match: re.Match[str]) -> str:
        _, text, path, anchor = match.groups("")
        if not text:
            return match[0]
        target = path or page
        if target in sources:
            section = "#" + anchors(sources[target]).get(anchor, anchor) if anchor else ""
            return f"[{text}]({target.removesuffix('.md')}.html{section})"
        name = path.removeprefix("../") if path.startswith("../") else f"docs/{path}"
        return f"`{name}`" if text.strip("`") in name else f"{text} (`{name}`)"

    # The manual shows how chapters are written, so it holds Jinja statements that must not run.
    return HEADER + CODE_OR_LINK.sub(relink, sources[page]).replace("{%", "{% raw %}{%{% endraw %}")


def _is_asked_for(app: Any) -> bool:
    """A user's own chapter called manual.md is left alone."""
    page = Path(app.srcdir) / "manual.md"
    return page.is_file() and page.read_bytes().startswith(b"---\npublishes: docs\n")


def copy_pages(app: Any, config: Any) -> None:
    book = Path(app.srcdir)
    if not _is_asked_for(app):
        return
    sources = {path.name: path.read_text("utf-8") for path in (book.parent / "docs").glob("*.md")}
    if not sources:  # a copy of the book alone still builds, with plain text for its links into the manual
        config.suppress_warnings = [*config.suppress_warnings, "etoc", "myst.xref_missing"]
    for page in (book / "manual").glob("*.md"):
        if page.name not in sources:
            page.unlink()
    for name in sources:
        page, text = book / "manual" / name, for_site(name, sources).encode()
        if not page.is_file() or page.read_bytes() != text:  # Sphinx rereads whatever is touched
            write_atomically(page, text)


def mark_as_quoted(app: Any, page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    if page.startswith("manual/") and _is_asked_for(app):
        note = "<p><em>From the manual. Its figures come from the commands that it names, not from this build.</em></p>"
        context["body"] = f'<div class="given">{context["body"].replace("</h1>", "</h1>" + note, 1)}</div>'


def write_signposts(app: Any, _failure: Exception | None) -> None:
    folder = Path(app.outdir) / "manual"
    for old, address in MOVED_PAGES.items():
        page, _, _ = address.partition("#")
        if _is_asked_for(app) and (folder / page).is_file():
            signpost = SIGNPOST.format(page=page, address=address, sections=json.dumps(MOVED_SECTIONS.get(old, {})))
            write_atomically(folder / f"{old}.html", signpost.encode())


def setup(app: Any) -> None:
    app.connect("config-inited", copy_pages, priority=BEFORE_THE_BUILD_LISTS_ITS_PAGES)
    app.connect("html-page-context", mark_as_quoted)
    app.connect("build-finished", write_signposts)
