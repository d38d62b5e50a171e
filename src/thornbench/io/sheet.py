"""A table whose header is known, and the columns that are wanted of it, held as tidy text.

Messages name columns and lines. They never quote a cell, which may be about a person.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array

# Colour codes, padding and zero-width marks: unseen on screen, but they would make a label a different one.
INVISIBLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
_PRINTABLE = bytes(range(ord("!"), ord("~") + 1))


@dataclass(frozen=True)
class Sheet:
    """Trimmed text columns under the names that were asked for, and the line that each row came from."""

    origin: str
    columns: dict[str, Any]
    lines: Array
    typed: bool = False  # from a table that knows its gaps, so that "NA" is a label like any other
    types: Mapping[str, str] = field(default_factory=dict)  # of a DataFrame's columns, in pandas' `infer_dtype` words
    unnormalized: "Sheet | None" = None  # a DataFrame's columns again, in which x² is not x2
    known: dict[str, bool] = field(default_factory=dict)  # about the whole sheet, so that no column works it out again

    def only(self, rows: Array) -> "Sheet":
        if rows.all():
            return self
        columns = {name: text.filter(rows) for name, text in self.columns.items()}
        unnormalized = self.unnormalized and self.unnormalized.only(rows)
        return Sheet(self.origin, columns, self.lines[rows], self.typed, self.types, unnormalized)

    def error(self, column: str, rows: Array, problem: str) -> InputError:
        """An error about the rows where `rows` is true."""
        more = int(rows.sum()) - 1
        where = f"line {self.lines[rows.argmax()]}" + (f" and {more:,} more" if more else "")
        return InputError(f"{self.origin}: column '{column}', {where}: {problem}")


@dataclass(frozen=True)
class RawTable:
    """A table whose header has been read, and whose columns are read on demand.

    `fetch` gives the columns at some places, as text, and the line of each row. It leaves out empty rows.
    A typed table, such as a DataFrame, also has `stored`, which gives a column of numbers with no text made,
    and `type_at`, which names a column's type.
    """

    origin: str
    header: list[str]
    fetch: Callable[[list[int]], tuple[list[Any], Array]]
    stored: Callable[[int], Array | None] | None = None
    type_at: Callable[[int], str] | None = None

    def numbers(self, name: str) -> Array | None:
        """A column's values, if the table holds them as numbers and not as text."""
        places = self.places(name)
        return self.stored(places[0]) if self.stored and len(places) == 1 else None

    def places(self, name: str) -> list[int]:
        """The columns with this name, or else those that differ from it only in case, spaces, _ and -."""
        exact = [place for place, cell in enumerate(self.header) if cell == name]
        return exact or [place for place, cell in enumerate(self.header) if header_key(cell) == header_key(name)]

    def text(self, name: str) -> Any:
        """The first column with this name, tidy and as typed."""
        [text], _ = self.fetch(self.places(name)[:1])
        return _tidy(text, as_typed=True)

    def select(self, names: Sequence[str], extra: Iterable[int] = (), as_typed: bool = False) -> Sheet:
        """The named columns, and those at the `extra` places. Unless `as_typed`, look-alike letters become one."""
        places = {name: self.places(name) for name in names}
        for name in names:
            if not places[name]:
                raise InputError(f"{self.origin}: there is no column '{name}'. {self._remedy(name, names)}")
        taken = {place for same in places.values() for place in same}
        places = {self.header[place]: [place] for place in extra if place not in taken} | places
        wanted = sorted({place for same in places.values() for place in same})
        columns, lines = self.fetch(wanted)
        if not len(lines):
            raise InputError(f"{self.origin} has a header but no rows.")
        text = {place: _tidy(column, as_typed) for place, column in zip(wanted, columns, strict=True)}
        for name, (first, *others) in places.items():
            if not all(text[first].equals(text[other]) for other in others):
                problem = f"{len(others) + 1} columns are called '{name}', and they differ. Rename all but one."
                raise InputError(f"{self.origin}: {problem}")
        return Sheet(self.origin, {name: text[same[0]] for name, same in places.items()}, lines, bool(self.stored))

    def _remedy(self, name: str, names: Sequence[str]) -> str:
        if not any(self.header):
            return "The file is empty."
        if not matches(self.header, names):  # then this row may be a person's, so it is not quoted
            return f"None of the first {limits.TITLE_ROWS} rows names {', '.join(names)}. Check the header row."
        claimed = set(map(header_key, names))
        unclaimed = {header_key(cell): cell for cell in self.header if header_key(cell) not in claimed}
        longer = [key for key in unclaimed if len(name) > 2 and key.startswith(header_key(name))]
        if nearest := get_close_matches(header_key(name), unclaimed, n=1) or longer:
            encoding = "" if (name + nearest[0]).isascii() else " and the encoding"
            return f"Did you mean '{unclaimed[nearest[0]]}'? Check its spelling{encoding}."
        return "Add it, or check its spelling."


def header_key(cell: object) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", str(cell))).casefold()


def header_names(cells: Iterable[object]) -> list[str]:
    return [" ".join(str(cell).replace("\ufeff", "").split()) for cell in cells]


def matches(row: Iterable[object], names: Collection[str]) -> int:
    return len(set(map(header_key, row)) & set(map(header_key, names)))


def header_place(rows: Sequence[Sequence[str]], names: Collection[str]) -> int:
    """Of the rows with the most of these names, the first that is too full to be a title."""
    named = np.array([matches(row, names) for row in rows] or [0])
    filled = np.array([sum(map(bool, map(str.strip, row))) for row in rows] or [0])
    best = named == named.max()
    return int(np.argmax(best & (filled > filled[best].max() / 2)))


def require_size(rows: int, origin: str) -> None:
    if rows > limits.TABLE_ROWS:
        raise InputError(f"{origin} is over the limit of {limits.TABLE_ROWS:,} rows. Take a sample of it.")


def raw_bytes(text: Any) -> bytes:
    """Every cell's bytes at once, and perhaps more. Searching them is far quicker than searching each cell."""
    chunks = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    return b"".join(chunk.buffers()[2] or b"" for chunk in chunks)


def _tidy(text: Any, as_typed: bool) -> Any:
    unusual = raw_bytes(text).translate(None, _PRINTABLE)
    if unusual.strip(b" "):
        text = pc.replace_substring_regex(text, INVISIBLE, "")
        if not as_typed:
            text = pc.replace_substring_regex(text, r"(\d)(\p{No})", r"\1^\2")  # or 10³ would become 103
            text = pc.utf8_normalize(text, "NFKD")
    return pc.utf8_trim_whitespace(text) if unusual else text
