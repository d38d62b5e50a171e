"""Tables, and documents of tables and paragraphs, as text, HTML or Markdown. A user's words stay words."""

import math
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple, Self

from thornbench.display.counted import Amount, Given, Part, Printable, to_html

LINE_WIDTH = 120
GAP = 2  # characters between columns
NARROWEST_IN_TEXT = 46
LONGEST_WHOLE_WORD = 18


_LEFT_ALIGNED = "<style>.thornbench-table :is(th, td) { text-align: left !important }</style>"


def one_line(part: Part) -> str:
    """Without line breaks or terminal escapes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(part))


def wrap(text: str, width: int) -> list[str]:
    """Lines that break at spaces. A name too long for a line breaks at its own joints, and is never cut short."""
    joint = rf".{{1,{width}}}$|.{{0,{width - 1}}}[-_/,(]|.{{1,{width}}}"
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return [piece for line in lines for piece in re.findall(joint, line)]


def _markdown_text(part: Part) -> str:
    """An underscore inside a word is no markup, so `held_out` stays readable."""
    if isinstance(part, Amount):
        return f"**{part}**" if part.bold else str(part)
    text = one_line(part).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|$~{}]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


@dataclass(frozen=True, repr=False)
class Tabular(Printable):
    """A table. One without rows is false, and a document leaves it out.

    One that is too wide for a line or a page is cut into bands of columns, if it names the headings that each band
    must have as `repeated`. Then its longest words wrap.
    """

    header: Sequence[Part]
    rows: Sequence[Sequence[Part]]
    title: Part = ""
    caption: Part = ""
    repeated: Collection[str] = ()

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, Part]], title: Part = "", caption: Part = "", repeated: Collection[str] = ()
    ) -> Self:
        """From rows that map a heading to a cell. A column with nothing in it is left out."""
        headings = dict.fromkeys(heading for row in rows for heading in row)
        header = [heading for heading in headings if any(row.get(heading) for row in rows)]
        cells = [[row.get(heading, "") for heading in header] for row in rows]
        return cls([Given(heading) for heading in header], cells, title, caption, repeated)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __str__(self) -> str:
        bands = [
            "\n".join(_aligned([band.header, *band.rows], widths))
            for band, widths in self.fitted(LINE_WIDTH, NARROWEST_IN_TEXT, Measure())
        ]
        return "\n".join(filter(None, [_wrapped(self.title), "\n\n".join(bands), _wrapped(self.caption)]))

    def html(self) -> str:
        head = "".join(f'<th scope="col">{to_html(cell)}</th>' for cell in self.header)
        head = f"<thead><tr>{head}</tr></thead>" if head else ""
        body = "".join("<tr>" + "".join(f"<td>{to_html(cell)}</td>" for cell in row) + "</tr>" for row in self.rows)
        table = f'<table class="table thornbench-table">{head}<tbody>{body}</tbody></table>'
        scrolled = f'<div class="pst-scrollable-table-container">{table}</div>'
        return _paragraph(self.title) + scrolled + _paragraph(self.caption)

    def markdown(self) -> str:
        header = self.header or [""] * len(self.rows[0])
        cells = [[_markdown_text(cell) for cell in row] for row in (header, ["---"] * len(header), *self.rows)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in cells)
        title = f"**{_markdown_text(self.title)}**" if self.title else ""
        return "\n\n".join(filter(None, [title, table, _markdown_text(self.caption)]))

    def fitted(self, room: int, narrowest: int, measure: "Measure") -> Iterator[tuple[Self, list[int]]]:
        """Each band of columns, with their widths. Headings wrap first, and then words down to `narrowest`."""
        header = self.header or [""] * len(self.rows[0] if self.rows else ())
        columns = [
            _Column.of(heading, [row[place] for row in self.rows], measure) for place, heading in enumerate(header)
        ]

        def fits(widths: Sequence[int]) -> bool:
            return sum(widths) + GAP * (len(widths) - 1) <= room

        in_each = [place for place, heading in enumerate(header) if str(heading) in self.repeated]
        bands = [in_each]
        for place in sorted(set(range(len(columns))) - set(in_each)):
            squeezed = [columns[each].width(narrowest) for each in (*bands[-1], place)]
            if in_each and bands[-1] != in_each and not fits(squeezed):
                bands.append(in_each)
            bands[-1] = sorted([*bands[-1], place])
        for band in bands:
            widths = [max(columns[place].width(room), measure.of(header[place])) for place in band]
            for widest in range(room, narrowest - 1, -1):
                if not fits(widths):
                    widths = [columns[place].width(widest) for place in band]
            rows = [[row[place] for place in band] for row in self.rows]
            yield replace(self, header=[header[place] for place in band] if self.header else [], rows=rows), widths


class Measure(NamedTuple):
    """How a medium sets text: how wide it is, and the lines into which a number with its interval may break."""

    width: Callable[[str], float] = len
    lines_of_number: Callable[[str], list[str]] = str.splitlines

    def of(self, part: Part) -> int:
        return math.ceil(self.width(one_line(part)))


class _Column(NamedTuple):
    least: int  # for its numbers and its short words, which never wrap
    most: int
    has_numbers: bool

    @classmethod
    def of(cls, heading: Part, cells: Sequence[Part], measure: Measure) -> Self:
        texts = [cell for cell in cells if not isinstance(cell, Amount)]
        words = [word for text in (heading, *texts) for word in one_line(text).split()]
        unbroken = [word for word in words if len(word) <= LONGEST_WHOLE_WORD]
        unbroken += [line for cell in cells if isinstance(cell, Amount) for line in measure.lines_of_number(cell.text)]
        least, most = (max(map(measure.of, parts), default=1) for parts in (unbroken, [*cells, *words]))
        return cls(least, most, len(texts) < len(cells))

    def width(self, widest: int) -> int:
        if self.has_numbers and widest < self.most:
            return self.least
        return max(self.least, min(self.most, widest))


class Labelled(Tabular):
    """Rows of a label and a text, about one thing. The header is that thing's name, and what it is or nothing."""

    def __str__(self) -> str:
        heading = _wrapped(": ".join(filter(None, map(one_line, self.header))))
        labels = max((len(one_line(label)) for label, _ in self.rows), default=1)
        lines = _aligned(self.rows, [labels, LINE_WIDTH - labels - 2 * GAP])
        return "\n".join([heading, *(f"  {line}" for line in lines)])


def _aligned(rows: Iterable[Sequence[Part]], widths: Sequence[int]) -> list[str]:
    lines = []
    for row in rows:
        for pieces in zip_longest(*map(_pieces, row, widths), fillvalue=""):
            lines.append((" " * GAP).join(map(str.ljust, pieces, widths)).rstrip())
    return lines


def _pieces(cell: Part, width: int) -> list[str]:
    text = one_line(cell)
    return [text] if len(text) <= width or isinstance(cell, Amount) else wrap(text, width)


class Lines(Printable):
    """Sentences that each start a line, with no gap between them."""

    def __init__(self, sentences: Iterable[Part]) -> None:
        self.sentences = [sentence for sentence in sentences if sentence]

    def __bool__(self) -> bool:
        return bool(self.sentences)

    def __str__(self) -> str:
        return "\n".join(map(_wrapped, self.sentences))

    def html(self) -> str:
        return "".join(map(_paragraph, self.sentences))

    def markdown(self) -> str:
        # A paragraph that starts with a user's name must not become a heading or a list.
        paragraphs = (_markdown_text(sentence).lstrip() for sentence in self.sentences)
        return "\n\n".join(re.sub(r"^(\d+(?=[.)] )|(?=[#+-]))", r"\1\\", text) for text in paragraphs)


class Document(Printable):
    """Tables and paragraphs, one after another. Whatever is empty is left out."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.blocks: list[Tabular | Lines] = []
        for part in parts:
            if isinstance(part, Document):
                self.blocks += part.blocks
            elif part:
                self.blocks.append(part if isinstance(part, Tabular | Lines) else Lines([part]))

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.blocks))

    def html(self) -> str:
        # The classes stop Jupyter from reading dollar signs as mathematics.
        body = "".join(block.html() for block in self.blocks)
        return f'<div class="tex2jax_ignore mathjax_ignore">{_LEFT_ALIGNED}{body}</div>'

    def markdown(self) -> str:
        return "\n\n".join(block.markdown() for block in self.blocks) + "\n"


def _paragraph(part: Part) -> str:
    return f"<p>{to_html(part)}</p>" if part else ""


def _wrapped(paragraph: Part) -> str:
    return textwrap.fill(one_line(paragraph), LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
