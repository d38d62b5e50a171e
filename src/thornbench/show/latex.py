"""Tables as LaTeX floats that need no package, fit one or two columns, and in which a user's words stay words."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from thornbench.core.errors import InputError
from thornbench.display.counted import Amount, Part, join
from thornbench.display.render import GAP, LONGEST_WHOLE_WORD, Measure, Tabular, one_line, wrap

# Widths are in digits of \footnotesize, each half an em. These are of the article class, with a little to spare.
PAGE_WIDTH, COLUMN_WIDTH = 80, 51
PAGE_LINES = 44
NARROWEST = 11  # of a column of words
_LETTER_WIDTHS = {
    **dict.fromkeys("0123456789acegovxyzksu/", 1.0),
    **dict.fromkeys("ijl.,:;'![]|", 0.56),
    **dict.fromkeys(" _frt()I", 0.8),
    **dict.fromkeys("bdhnpq", 1.12),
    **dict.fromkeys("mMW%", 2.0),
}
_OTHER_WIDTH = 1.56  # capitals and signs

_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_LATEX: dict[str, str | int | None] = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
    "λ": r"$\lambda$",  # Unicode spells it without the b
    "Δ": r"$\Delta$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "²": r"\textsuperscript{2}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_STYLE = (
    r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}"
    r"\renewcommand{\bfdefault}{b}"  # a bold that is no wider
)


def floats(table: Tabular, notes: Sequence[Part] = (), label: str | None = None, booktabs: bool = False) -> str:
    """A float with the notes inside it, across both columns if it needs them. A long table goes on in further ones."""
    if label is not None and not re.fullmatch(r"[\w:./+-]+", str(label), re.ASCII):
        raise InputError(f"label {label!r}: use letters, digits and : . / + - _ alone, as in tab:main.")
    bands = list(table.fitted(PAGE_WIDTH, NARROWEST, _MEASURE))
    caption = join([table.title, table.caption], ". ")
    is_narrow = all(sum(widths) + GAP * (len(widths) - 1) <= COLUMN_WIDTH for _, widths in bands)
    kind, width = ("table", COLUMN_WIDTH) if is_narrow else ("table*", PAGE_WIDTH)
    prose_lines = sum(_MEASURE.of(text) // width + 1 for text in (caption, *notes))
    pages = _pages(bands, max(PAGE_LINES - prose_lines, PAGE_LINES // 4), booktabs)
    headings = [rf"\caption{{{_text(caption)}}}" + (rf"\label{{{label}}}" if label else "")]
    headings += [rf"\caption{{{_text(join([table.title, '(continued)']))}}}"] * (len(pages) - 1)
    bodies = ["\n\\par\\medskip\n".join(tabulars) for tabulars in pages]
    if notes:  # set ragged, since TeX cannot hyphenate a model's name
        bodies[-1] += "\n\\par\\smallskip\\raggedright\n" + "\\par\n".join(map(_text, notes))
    whole = [
        "\n".join([rf"\begin{{{kind}}}[!htbp]", heading, _STYLE, body, rf"\end{{{kind}}}"])
        for heading, body in zip(headings, bodies, strict=True)
    ]
    return "\n\\clearpage\n".join(whole)  # LaTeX holds only so many floats that wait for a place


def _pages(bands: Sequence[tuple[Tabular, list[int]]], lines_a_page: int, booktabs: bool) -> list[list[str]]:
    """The tabulars of each page."""
    pages: list[list[str]] = [[]]
    lines_left = lines_a_page
    for band, widths in bands:
        for rows, lines in _stretches(band, widths, lines_a_page):
            if lines > lines_left and pages[-1]:
                pages.append([])
                lines_left = lines_a_page
            pages[-1].append(_tabular([band.header, *rows], widths, booktabs))
            lines_left -= lines
    return pages


def _stretches(band: Tabular, widths: Sequence[int], most: int) -> Iterator[tuple[list[Sequence[Part]], int]]:
    """Runs of rows that take no more than so many lines under the header, each with the lines that it takes."""

    def height(row: Sequence[Part]) -> int:
        return max(math.ceil(_MEASURE.of(cell) / width) for cell, width in zip(row, widths, strict=True))

    rows: list[Sequence[Part]] = []
    lines = header_lines = height(band.header) + 1
    for row in band.rows:
        if rows and lines + height(row) > most:
            yield rows, lines
            rows, lines = [], header_lines
        rows.append(row)
        lines += height(row)
    yield rows, lines


def _tabular(rows: Sequence[Sequence[Part]], widths: Sequence[int], booktabs: bool) -> str:
    """The first row is the header. Where one number of a column breaks, all do."""
    top, middle, bottom = (r"\toprule", r"\midrule", r"\bottomrule") if booktabs else (r"\hline",) * 3
    stacked = [
        any(isinstance(cell, Amount) and _MEASURE.of(cell) > width for cell in column)
        for column, width in zip(zip(*rows, strict=True), widths, strict=True)
    ]
    header, *body = (" & ".join(map(_cell, row, widths, stacked)) + r" \\" for row in rows)
    start = rf"\begin{{tabular}}{{@{{}}{'l' * len(widths)}@{{}}}}"
    return "\n".join([start, top, header, middle, *body, bottom, r"\end{tabular}"])


def _cell(cell: Part, width: int, stacked: bool) -> str:
    if isinstance(cell, Amount):
        lines = [_digits(line, cell.bold) for line in (_lines_of_number(cell.text) if stacked else [cell.text])]
        if len(lines) == 1:
            return lines[0]
        return r"\vtop{" + "".join(rf"\hbox{{\strut {line}}}" for line in lines) + "}"
    if _MEASURE.of(cell) <= width:
        return _escaped(one_line(cell))
    return rf"\parbox[t]{{{width / 2:g}em}}{{\raggedright {_text(cell, width)}\strut}}"


def _text(part: Part, width: int = LONGEST_WHOLE_WORD) -> str:
    """A word that is wider than this may break, at its own joints where it has any."""

    def breakable(word: str) -> str:
        pieces = [word] if _MEASURE.of(word) <= width else wrap(word, max(1, math.floor(width / _OTHER_WIDTH)))
        return r"\allowbreak{}".join(map(_escaped, pieces))

    return " ".join(map(breakable, one_line(part).split()))


def _escaped(text: str) -> str:
    escaped = text.translate(str.maketrans(_LATEX))
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # or two hyphens would become a dash
    escaped = re.sub(r"(?<![^ (])'(?=\w)", "`", escaped)  # an opening quotation mark
    if escaped.lstrip().startswith(("[", "*")):  # or the \\ that ends the row before would take them
        return "{}" + escaped
    return escaped


def _digits(text: str, bold: bool) -> str:
    signed = re.sub(r"(?<!e)-", "$-$", _escaped(text))
    return rf"\textbf{{{signed}}}" if bold else signed


def _width(text: str) -> float:
    return sum(_LETTER_WIDTHS.get(letter, _OTHER_WIDTH) for letter in text)


def _lines_of_number(text: str) -> list[str]:
    """Its value, its interval or SD, and its own count."""
    return re.split(r" (?=[\[(±])", text)


_MEASURE = Measure(_width, _lines_of_number)
