"""A Sphinx extension that publishes docs/ with the main book, so that the manual has one source."""

import re
from pathlib import Path
from typing import Any

from thornbench.core.files import write_atomically

BEFORE_THE_BUILD_LISTS_ITS_PAGES = 300
# Links stay as they are written, because Sphinx does not know GitHub's names for headings.
HEADER = "---\nmyst: {all_links_external: true}\n---\n"
CODE_OR_LINK = re.compile(r"(?ms)^(`{3,}).*?^\1$|`[^`\n]*`|!?\[([^\[\]]+)\]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)")


def for_site(source: str, pages: set[str]) -> str:
    """A link to another page of the manual stays a link. One to any other file becomes that file's name."""

    def relink(match: re.Match[str]) -> str:
        _, text, path, anchor = match.groups("")
        if not path:
            return match[0]
        if path in pages:
            return f"[{text}]({path.removesuffix('.md')}.html{anchor})"
        name = path.removeprefix("../") if path.startswith("../") else f"docs/{path}"
        return f"`{name}`" if text.strip("`") in name else f"{text} (`{name}`)"

    # The manual shows how chapters are written, so it holds Jinja statements that must not run.
    return HEADER + CODE_OR_LINK.sub(relink, source).replace("{%", "{% raw %}{%{% endraw %}")


def _is_asked_for(app: Any) -> bool:
    """A user's own chapter called manual.md is left alone."""
    page = Path(app.srcdir) / "manual.md"
    return page.is_file() and page.read_bytes().startswith(b"---\npublishes: docs\n")


def copy_pages(app: Any, config: Any) -> None:
    book = Path(app.srcdir)
    if not _is_asked_for(app):
        return
    sources = {path.name: path for path in (book.parent / "docs").glob("*.md")}
    if not sources:  # a copy of the book alone still builds, with plain text for its links into the manual
        config.suppress_warnings = [*config.suppress_warnings, "etoc", "myst.xref_missing"]
    for page in (book / "manual").glob("*.md"):
        if page.name not in sources:
            page.unlink()
    for name, source in sources.items():
        page, text = book / "manual" / name, for_site(source.read_text("utf-8"), set(sources)).encode()
        if not page.is_file() or page.read_bytes() != text:  # Sphinx rereads whatever is touched
            write_atomically(page, text)


def mark_as_quoted(app: Any, page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    if page.startswith("manual/") and _is_asked_for(app):
        note = "<p><em>From the manual. Its figures come from the commands that it names, not from this build.</em></p>"
        context["body"] = f'<div class="given">{context["body"].replace("</h1>", "</h1>" + note, 1)}</div>'


def setup(app: Any) -> dict[str, Any]:
    app.connect("config-inited", copy_pages, priority=BEFORE_THE_BUILD_LISTS_ITS_PAGES)
    app.connect("html-page-context", mark_as_quoted)
    return {"parallel_read_safe": True}
