"""Mathematics, drawn by a copy of MathJax that the site serves, and that only a page with mathematics loads."""

import json
import re
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from docutils import nodes

from thornbench.core.files import write_atomically

RENDERER = "thornbench"
_CLASS = "thornbench-math"
_SCRIPT = "tex-svg-full.js"  # with its fonts and every extension inside, so that it fetches nothing
_SETTINGS = {
    "tex": {"packages": {"[-]": ["html", "require"]}},
    # A dollar sign or a backslash outside a formula stays text.
    "options": {"ignoreHtmlClass": ".*", "processHtmlClass": _CLASS, "enableMenu": False},
}


def register(app: Any) -> None:
    app.add_html_math_renderer(RENDERER, (_write_inline, None), (_write_block, None))
    app.connect("html-page-context", _load_where_needed)


def restore_prices(doctree: nodes.document) -> None:
    """Turn back into text what lies between two amounts of money, as in "from $5 to $9"."""
    for formula in list(doctree.findall(nodes.math)):
        following = formula.next_node(descend=False, siblings=True)
        before_a_digit = isinstance(following, nodes.Text) and following[:1].isdigit()
        if before_a_digit and re.fullmatch(r"\d[^\\^]*", formula.astext()):
            formula.parent.replace(formula, nodes.Text(f"${formula.astext()}$"))


def _write_inline(writer: Any, node: nodes.math) -> None:
    writer.body.append(rf'<span class="math {_CLASS}">\({escape(node.astext())}\)</span>')
    raise nodes.SkipNode


def _write_block(writer: Any, node: nodes.math_block) -> None:
    if "amsmath" in node["classes"]:  # MyST labels these at random, so that no two builds would agree
        node["ids"], node["number"] = [], None
    number = f'<span class="eqno">({node["number"]})</span>' if node.get("number") else ""
    opening = writer.starttag(node, "div", CLASS=f"math {_CLASS}")
    writer.body.append(rf"{opening}{number}\[{escape(node.astext())}\]</div>")
    raise nodes.SkipNode


def _load_where_needed(app: Any, _page: str, _template: str, context: dict[str, Any], _doctree: Any) -> None:
    if not re.search(rf'<(?:span|div) class="[^"]*{_CLASS}', context.get("body", "")):
        return
    copy = Path(app.outdir, "_static", "mathjax", _SCRIPT)
    if not copy.exists():
        write_atomically(copy, files("sphinx-mathjax-offline").joinpath(f"static/mathjax/{_SCRIPT}").read_bytes())
    app.add_js_file(None, body=f"window.MathJax = {json.dumps(_SETTINGS)};")
    app.add_js_file(f"mathjax/{_SCRIPT}", loading_method="defer")
