"""Tables, and documents of tables and paragraphs, as text, HTML, Markdown or LaTeX. A user's words stay words."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from thornbench.core.counted import Part, Printable, to_html

LINE_WIDTH = 100

_LATEX: dict[str, str | int | None] = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as part of the \\ before them
    "*": "{*}",
    "±": r"$\pm$",
    "²": r"\textsuperscript{2}",
}


def one_line(part: Part) -> str:
    """Without line breaks or terminal escapes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(part))


def markdown_text(part: Part) -> str:
    """An underscore inside a word is no markup, so `held_out` stays readable."""
    text = one_line(part).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|$~{}]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def latex_text(part: Part) -> str:
    return one_line(part).translate(str.maketrans(_LATEX))


@dataclass(frozen=True, repr=False)
class Tabular(Printable):
    """A table. One without rows is false, and a document leaves it out."""

    header: Sequence[Part]
    rows: Sequence[Sequence[Part]]
    title: Part = ""

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Part]], title: Part = "") -> Self:
        """From rows that map a heading to a cell. A column with nothing in it is left out."""
        headings = dict.fromkeys(heading for row in rows for heading in row)
        header = [heading for heading in headings if any(row.get(heading) for row in rows)]
        return cls(header, [[row.get(heading, "") for heading in header] for row in rows], title)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __str__(self) -> str:
        lines = _aligned([self.header, *self.rows])
        if not self.title:
            return "\n".join(lines)
        return "\n".join([one_line(self.title), *(f"  {line}" for line in lines)])

    def html(self) -> str:
        head = "".join(f'<th scope="col">{to_html(cell)}</th>' for cell in self.header)
        body = "".join("<tr>" + "".join(f"<td>{to_html(cell)}</td>" for cell in row) + "</tr>" for row in self.rows)
        table = f'<table class="table thornbench-table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        title = f"<p>{to_html(self.title)}</p>" if self.title else ""
        return f'{title}<div class="pst-scrollable-table-container">{table}</div>'

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (self.header, *self.rows))
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        return f"**{markdown_text(self.title)}**\n\n{table}" if self.title else table

    def latex(self) -> str:
        """A `tabular` that needs no package. Columns of prose wrap, so that it fits a page."""
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (self.header, *self.rows))
        longest = [max(len(str(cell)) for cell in column) for column in zip(self.header, *self.rows, strict=True)]
        shares = [min(length, 30) + 2 for length in longest]
        room = 1 - 0.035 * len(shares)  # less the space between columns
        wrapped = "".join(rf"p{{{room * share / sum(shares):.2f}\linewidth}}" for share in shares)
        columns = "l" * len(longest) if sum(longest) <= 70 else wrapped
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join([rf"\noindent {latex_text(self.title)}\par\noindent", *body])


class Labelled(Tabular):
    """Rows of a label and a text, about one thing. The header is that thing's name, and what it is or nothing."""

    def __str__(self) -> str:
        heading = ": ".join(filter(None, map(one_line, self.header)))
        return "\n".join([heading, *(f"  {line}" for line in _aligned(self.rows))])


def _aligned(rows: Iterable[Sequence[Part]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


class Document(Printable):
    """Tables and paragraphs, one after another. Any block that is not a table is a paragraph."""

    def __init__(self, blocks: Iterable[Part]) -> None:
        self.blocks = [block for block in blocks if block]

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def __str__(self) -> str:
        return "\n\n".join(str(block) if isinstance(block, Tabular) else _wrapped(block) for block in self.blocks)

    def html(self) -> str:
        blocks = (block.html() if isinstance(block, Tabular) else f"<p>{to_html(block)}</p>" for block in self.blocks)
        # The classes stop Jupyter from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'

    def markdown(self) -> str:
        blocks = (block.markdown() if isinstance(block, Tabular) else markdown_text(block) for block in self.blocks)
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        blocks = (block.latex() if isinstance(block, Tabular) else latex_text(block) for block in self.blocks)
        return "\n\n".join(blocks) + "\n"


def _wrapped(paragraph: Part) -> str:
    return textwrap.fill(one_line(paragraph), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
