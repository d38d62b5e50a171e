"""A table as plain text, HTML, Markdown or LaTeX. In each, a user's words stay words."""

import re

from thornbench.core.counted import Part, table_html, to_html
from thornbench.show.tables import Sheet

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


def as_text(sheet: Sheet) -> str:
    rows = [[one_line(cell) for cell in row] for row in (sheet.header, *sheet.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([one_line(sheet.title), *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def as_html(sheet: Sheet) -> str:
    return f"<p>{to_html(sheet.title)}</p>{table_html(sheet.header, sheet.rows)}"


def markdown_text(part: Part) -> str:
    """An underscore inside a word is no markup, so `held_out` stays readable."""
    text = one_line(part).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|$~{}]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def as_markdown(sheet: Sheet) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in (sheet.header, *sheet.rows))
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"**{markdown_text(sheet.title)}**", "", *lines])


def latex_text(part: Part) -> str:
    return one_line(part).translate(str.maketrans(_LATEX))


def as_latex(sheet: Sheet) -> str:
    """A `tabular` that needs no package. Columns of prose wrap, so that it fits a page."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in (sheet.header, *sheet.rows))
    longest = [max(len(str(cell)) for cell in column) for column in zip(sheet.header, *sheet.rows, strict=True)]
    shares = [min(length, 30) + 2 for length in longest]
    room = 1 - 0.035 * len(shares)  # less the space between columns
    wrapped = "".join(rf"p{{{room * share / sum(shares):.2f}\linewidth}}" for share in shares)
    columns = "l" * len(longest) if sum(longest) <= 70 else wrapped
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([rf"\noindent {latex_text(sheet.title)}\par\noindent", *body])
