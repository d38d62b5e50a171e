"""The look of the site, and what keeps it self-contained."""

import base64
import hashlib
import re
from html import escape
from pathlib import Path
from typing import Any

from thornbench.core.files import write_atomically

STATIC = Path(__file__).parent / "static"


def configure(app: Any, title: str) -> None:
    config = app.config
    config.html_title = config.project = title
    config.html_favicon = config.html_favicon or str(STATIC / "favicon.svg")
    config.html_static_path = [*config.html_static_path, str(STATIC)]
    config.html_copy_source = config.html_show_sourcelink = False
    config.html_theme_options |= {
        "logo": {"text": escape(title)},  # the theme writes it unescaped
        "use_download_button": False,
        "footer_content_items": ["extra-footer.html"],
    }
    app.add_css_file("thornbench.css")
    app.add_js_file("dealer.js")


def finish_page(app: Any, page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    def as_file(match: re.Match[str]) -> str:
        image = base64.b64decode(match[1])
        name = f"_images/{hashlib.sha256(image).hexdigest()[:16]}.png"
        write_atomically(Path(app.outdir) / name, image)
        return f'<img src="{context["pathto"](name, 1)}"'

    body = re.sub(r'<img src="data:image/png;base64,([^"]+)"', as_file, context.get("body", ""))
    if page == app.config.root_doc:
        # Put in last, because Sphinx copies headings into menus and search results as live HTML.
        heading = f'<h1><span class="given">{escape(app.config.html_title)}</span></h1>'
        body = re.sub(r"<h1>.*?</h1>", lambda _: heading, body, count=1, flags=re.DOTALL)
    context["body"] = body
    for key in ("pagetitle", "root_title"):
        context[key] = escape(context.get(key, ""))
    # Thebe is never used here, and its scripts name a server on the internet.
    context["script_files"][:] = [
        script for script in context["script_files"] if "thebe" not in f"{script.filename}{script.attributes}".lower()
    ]
