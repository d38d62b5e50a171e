"""LaTeX that needs no package, and in which a user's words stay words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# A page of the article class, in characters of \footnotesize.
PAGE_WIDTH, PAGE_LINES = 78, 40
NARROWEST = 11  # of a column of words
DIGIT_WIDTH = 0.83  # of a number's digits, points and brackets, against letters
CHARACTER_EMS = 0.51

_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_LATEX: dict[str, str | int | None] = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
    "λ": r"$\lambda$",  # Unicode spells it without the b
    "Δ": r"$\Delta$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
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


def words(text: str) -> str:
    escaped = text.translate(str.maketrans(_LATEX))
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # or two hyphens would become a dash
    escaped = re.sub(r"(?<![^ (])'(?=\S)", "`", escaped)  # an opening quotation mark
    if escaped.lstrip().startswith(("[", "*")):  # or the \\ that ends the row before would take them
        return "{}" + escaped
    return escaped


def digits(text: str, bold: bool) -> str:
    signed = re.sub(r"(?<!e)-", "$-$", words(text))
    return rf"\textbf{{{signed}}}" if bold else signed


def wrapped(broken_words: Iterable[Iterable[str]], width: int) -> str:
    """A cell of several lines. Each word comes in the pieces between which it may break."""
    text = " ".join(r"\allowbreak{}".join(map(words, pieces)) for pieces in broken_words)
    return rf"\parbox[t]{{{width * CHARACTER_EMS:.1f}em}}{{\raggedright {text}\strut}}"


def remarks(paragraphs: Iterable[str]) -> str:
    """Set ragged, since TeX cannot hyphenate a model's name."""
    return "{\\footnotesize\\raggedright\n" + "\n\n".join(paragraphs) + "\\par}"


def tabular(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    start = rf"\begin{{tabular}}{{@{{}}{'l' * len(rows[0])}@{{}}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def floats(captions: Iterable[str], pages: Iterable[Sequence[str]]) -> str:
    """A `table` for each page of tabulars. LaTeX holds only so many that wait for a place, so each is put out."""
    tables = []
    for caption, tabulars in zip(captions, pages, strict=True):
        lines = [
            r"\begin{table}[!htbp]",
            rf"\caption{{{caption}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}",
            r"\renewcommand{\bfdefault}{b}",  # a bold that is no wider
            r"\hfuzz=4pt",  # a word in capitals may reach into the gap between columns
            "\n\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
        tables.append("\n".join(lines))
    return "\n\\clearpage\n".join(tables)
