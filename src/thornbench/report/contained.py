"""A user's notebook as a page that loads nothing from outside the site, and links to nothing that the site lacks."""

import base64
import mimetypes
import re
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from docutils import nodes
from sphinx.util import logging

_IMAGE = re.compile(r"""(?i)(?P<before><img\b[^>]*?\ssrc\s*=\s*(["']))(?P<source>.*?)(?P<after>\2[^>]*>)""")
_TAG_THAT_LOADS = re.compile(r"(?i)<(?=/?(?:script|iframe|link|object|embed|video|audio|source|style)\b)")


def contain(doctree: nodes.document, folder: Path, environment: Any) -> None:
    """`folder` is where the notebook lies."""
    _disarm_markdown_cells(doctree)
    _mend_links(doctree)
    _carry_images(doctree, folder, environment)


def _disarm_markdown_cells(doctree: nodes.document) -> None:
    """Show as text any tag in a Markdown cell that would load or run something."""
    for markup in doctree.findall(nodes.raw):
        if "mime_type" not in markup.parent:  # which marks an output
            markup.children = [nodes.Text(_TAG_THAT_LOADS.sub("&lt;", markup.astext()))]


def _mend_links(doctree: nodes.document) -> None:
    """Give headings the anchors that Jupyter does. A link to a file beside the notebook keeps only its words."""
    for section in doctree.findall(nodes.section):
        anchor = section[0].astext().replace(" ", "-")
        if anchor not in doctree.ids:
            section["ids"].append(anchor)
            doctree.ids[anchor] = section
    for link in list(doctree.findall(nodes.reference)):
        address = urlsplit(link.get("refuri", ""))
        if address.path and not (address.scheme or address.netloc):
            link.parent.replace(link, link.children)


def _carry_images(doctree: nodes.document, folder: Path, environment: Any) -> None:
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
