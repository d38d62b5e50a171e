"""A Sphinx extension that publishes docs/ and the changelog with the main book, so that the manual has one source."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docutils.nodes import make_id

from thornbench.core.files import write_atomically

BEFORE_THE_BUILD_LISTS_ITS_PAGES = 300
CHANGELOG = "changelog.md"
HEADER = "---\nmyst: {all_links_external: true}\n---\n"  # `for_site` has resolved the links, so Sphinx must not
CODE_OR_LINK = re.compile(r"(?ms)^(`{3,}).*?^\1$|`[^`\n]*`|!?\[([^\[\]]+)\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)")


def anchors(source: str) -> dict[str, str]:
    """For each heading, its anchor on GitHub and its anchor on the site."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^(`{3,}).*?^\1$", "", source))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-"): make_id(heading) for heading in headings}


def for_site(page: str, sources: Mapping[str, str]) -> str:
    """A page for the site. A link into the manual stays a link, and one to another file becomes its name."""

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


def read_sources(project: Path) -> dict[str, str]:
    """Each page by its name, with the changelog as if it too were in docs/."""
    sources = {path.name: path.read_text("utf-8") for path in (project / "docs").glob("*.md")}
    if (project / "CHANGELOG.md").is_file():
        from_docs = re.sub(r"\]\((?!https?:|#)", "](../", (project / "CHANGELOG.md").read_text("utf-8"))
        sources[CHANGELOG] = from_docs.replace("](../docs/", "](")
    return {name: text.replace("](../CHANGELOG.md", f"]({CHANGELOG}") for name, text in sources.items()}


def copy_pages(app: Any, config: Any) -> None:
    book = Path(app.srcdir)
    sources = read_sources(book.parent)
    if CHANGELOG not in sources:  # a copy of the book alone still builds, with plain text for links into the manual
        config.suppress_warnings = [*config.suppress_warnings, "etoc", "myst.xref_missing"]
    for page in (book / "manual").glob("*.md"):
        if page.name not in sources:
            page.unlink()
    for name in sources:
        page, text = book / "manual" / name, for_site(name, sources).encode()
        if not page.is_file() or page.read_bytes() != text:  # Sphinx rereads whatever is touched
            write_atomically(page, text)


def mark_as_quoted(_app: Any, page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    if page.startswith("manual/"):
        note = "<p><em>From the manual. Its figures come from the commands that it names, not from this build.</em></p>"
        body = context["body"].replace("</h1>", "</h1>" + note, 1)
        style = Path(__file__).with_suffix(".css").read_text("utf-8")
        context["body"] = f'<div class="given">{body}</div><style>{style}</style>'


def setup(app: Any) -> None:
    app.connect("config-inited", copy_pages, priority=BEFORE_THE_BUILD_LISTS_ITS_PAGES)
    app.connect("html-page-context", mark_as_quoted)
