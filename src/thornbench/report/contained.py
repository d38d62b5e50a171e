"""Mathematics and a notebook's images, published so that a page loads nothing from outside the site."""

import base64
import mimetypes
import re
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from docutils import nodes
from latex2mathml.converter import convert_to_element
from sphinx.util import logging

_IMAGE = re.compile(r"""(?i)(?P<before><img\b[^>]*?\ssrc\s*=\s*(["']))(?P<source>.*?)(?P<after>\2[^>]*>)""")
# The converter knows the starred `align`, which lays out any of these.
_DISPLAYED = re.compile(r"\\(begin|end)\{(?:align|aligned|equation|eqnarray|gather|multline|split)\*?\}")
_NOT_SHOWN = re.compile(r"\\label\{[^}]*\}|\\nonumber|\\notag")


def mathml(latex: str, display: str) -> str:
    """Browsers draw MathML themselves. What cannot be converted is shown as it was typed."""
    try:
        root = convert_to_element(_DISPLAYED.sub(r"\\\1{align*}", _NOT_SHOWN.sub("", latex)), display=display)
    except Exception:  # its errors have no common base, and some are plain IndexError or StopIteration
        return f"<code>{escape(latex)}</code>"
    # It writes character references into the text, and its own serialiser would then let `\text{<b>}` through.
    for element in root.iter():
        element.text = unescape(element.text or "")
    return ElementTree.tostring(root, encoding="unicode", method="html")


def _write_inline(writer: Any, node: nodes.math) -> None:
    writer.body.append(mathml(node.astext(), "inline"))
    raise nodes.SkipNode


def _write_block(writer: Any, node: nodes.math_block) -> None:
    if "amsmath" in node["classes"]:  # MyST labels these at random, so that no two builds would agree
        node["ids"], node["number"] = [], None
    number = f'<span class="eqno">({node["number"]})</span>' if node.get("number") else ""
    opening = writer.starttag(node, "div", CLASS="thornbench-math")
    writer.body.append(f"{opening}{number}{mathml(node.astext(), 'block')}</div>")
    raise nodes.SkipNode


def render_mathematics(app: Any) -> None:
    app.add_html_math_renderer("mathml", (_write_inline, None), (_write_block, None))


def carry_images(doctree: nodes.document, folder: Path, environment: Any) -> None:
    """Put into a page the images that its notebook names, which lie in `folder`. One on the web becomes a link."""

    def carried(tag: re.Match[str]) -> str:
        address = urlsplit(unescape(tag["source"]))
        if address.scheme == "data":
            return tag[0]
        if address.netloc:
            return f'<a href="{escape(address.geturl())}">An image on {escape(address.netloc)}</a>'
        path = folder / unquote(address.path)
        kind = mimetypes.guess_type(path)[0] or ""
        environment.note_dependency(str(path))
        if not (kind.startswith("image/") and path.is_file()):
            logging.getLogger(__name__).warning(f"there is no image {address.path}", location=environment.docname)
            return f"<em>Missing image: {escape(path.name)}</em>"
        inline = f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
        return f"{tag['before']}{inline}{tag['after']}"

    for image in list(doctree.findall(nodes.image)):
        if not image["uri"].startswith("/"):  # as do the outputs of cells, which Sphinx copies
            tag = f'<img src="{escape(image["uri"])}" alt="{escape(image.get("alt", ""))}">'
            image.parent.replace(image, nodes.raw("", tag, format="html"))
    for markup in list(doctree.findall(nodes.raw)):
        markup.children = [nodes.Text(_IMAGE.sub(carried, markup.astext()))]
