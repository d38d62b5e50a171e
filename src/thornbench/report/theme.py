"""The look of the site, and what keeps it self-contained."""

import base64
import hashlib
import mimetypes
import re
from html import escape
from pathlib import Path
from typing import Any

import markupsafe

from thornbench.core.files import write_atomically
from thornbench.report import mathematics

STATIC = Path(__file__).parent / "static"


def configure(app: Any, title: str, notice: str, repository: str | None) -> None:
    """`notice` is HTML for the top of the front page."""
    config = app.config
    config.html_math_renderer = mathematics.RENDERER
    config.html_title = config.project = title
    config.html_favicon = config.html_favicon or str(STATIC / "favicon.svg")
    config.html_static_path = [*config.html_static_path, str(STATIC)]
    config.html_copy_source = config.html_show_sourcelink = False
    config.html_context = {"default_mode": "auto", **config.html_context, "thornbench_notice": notice}
    config.html_theme_options |= {
        "logo": {"text": escape(title)},  # the theme writes it unescaped
        "use_download_button": False,
        "footer_content_items": ["extra-footer.html"],
    }
    if repository:
        link = f'<a href="{escape(repository)}">Source and installation</a>'
        config.html_theme_options["extra_footer"] = f"{config.html_theme_options.get('extra_footer', '')} {link}"
    app.add_css_file("thornbench.css")
    app.add_js_file("thornbench.js")


def finish_page(app: Any, page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    body = _with_files(context.get("body", ""), Path(app.outdir), context["pathto"])
    if page == app.config.root_doc:
        # Put in last, because Sphinx copies headings into menus and search results as live HTML.
        top = f'<h1><span class="given">{escape(app.config.html_title)}</span></h1>{context["thornbench_notice"]}'
        body = re.sub(r"<h1>.*?</h1>", lambda _: top, body, count=1, flags=re.DOTALL)
    context["body"] = body
    # Some templates escape these and some do not. Markup is not escaped a second time.
    for key in ("pagetitle", "root_title", "docstitle", "shorttitle", "project"):
        context[key] = markupsafe.escape(context.get(key, ""))
    if "html_theme.sidebar_secondary.remove" in (context.get("meta") or {}):
        context["generate_toc_html"] = lambda *_, **__: ""  # or the theme shows a button that opens nothing
    # Thebe is never used here, and its scripts name a server on the internet.
    context["script_files"][:] = [
        script for script in context["script_files"] if "thebe" not in f"{script.filename}{script.attributes}".lower()
    ]


def _with_files(body: str, site: Path, path_to: Any) -> str:
    """Figures and downloads travel inside the HTML, so that a notebook is whole. In the site they are files."""

    def saved(name: str, content: bytes) -> str:
        write_atomically(site / name, content)
        return path_to(name, 1)

    def image(match: re.Match[str]) -> str:
        content = base64.b64decode(match[3])
        name = f"_images/{hashlib.sha256(content).hexdigest()[:16]}{mimetypes.guess_extension(match[2]) or ''}"
        return f'{match[1]}src="{saved(name, content)}"'

    def download(match: re.Match[str]) -> str:
        address = saved(f"downloads/{match[1]}", base64.b64decode(match[2]))
        return f'<a download="{match[1]}" href="{address}"'

    body = re.sub(r'<a href="site:([^"#]+)', lambda match: f'<a href="{path_to(match[1], 1)}', body)
    body = re.sub(r"""(<img\b[^>]*?\s)src=["']data:(image/[\w+.-]+);base64,([\w+/=]+)["']""", image, body)
    return re.sub(r'<a download="(\w[\w.-]*)" href="data:;base64,([^"]*)"', download, body)
