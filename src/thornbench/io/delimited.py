"""CSV and its relatives. The first lines show the header and the separator, and pyarrow reads the rest."""

import bz2
import codecs
import csv
import gzip
import lzma
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io.sheet import RawTable, header_names, header_place, matches, raw_bytes, require_size

SEPARATORS = ",;\t| "
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
STRAY_QUOTE = "a quotation mark opens a cell and does not close it. Remove it, or double it."


def open_file(path: Path, encoding: str | None = None) -> Any:
    """Open a file, perhaps compressed, as text in this encoding or else as bytes."""
    opener = OPENERS.get(path.suffix.lower(), open)
    if encoding is None:
        return opener(path, "rb")
    return opener(path, "rt", encoding=_codec(encoding), newline="")


def unpacked_size(path: Path) -> int:
    """Count the bytes that a file unpacks to, and stop once they are over the limit."""
    if path.suffix.lower() not in OPENERS:
        return path.stat().st_size
    size = 0
    with open_file(path) as file:
        while size <= limits.TABLE_BYTES and (block := file.read(1 << 20)):
            size += len(block)
    return size


def _codec(encoding: str) -> str:
    """Choose the codec that drops a byte-order mark. It also makes pyarrow decode the rows that it sets aside."""
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def open_text(path: Path, names: Collection[str], encoding: str) -> RawTable:
    with open_file(path, encoding) as file:
        top = list(islice(iter(lambda: file.readline(limits.ROW_BYTES), ""), 2 * limits.TITLE_ROWS))

    def candidate(separator: str) -> tuple[tuple[int, bool, int], str, list[str], int]:
        rows = [_first_row(top[start:], separator) for start in range(min(len(top), limits.TITLE_ROWS) + 1)]
        start = header_place([row for row, _ in rows], names)
        header, length = rows[start]
        below = _first_row([line for line in top[start + length :] if line.strip()], separator)[0]
        is_title = separator == " " and len(header) > 1 and not 0 <= len(below) - len(header) <= 1
        splits = len(header) > 1 and separator != " "
        return (0 if is_title else matches(header, names), splits, len(header)), separator, header, start + length

    _, separator, header, skipped = max(map(candidate, SEPARATORS), key=lambda each: each[0])
    while header and not header[-1].strip():
        header.pop()
    rows = [_first_row(top[start:], separator)[0] for start in range(skipped, len(top))]
    rows = [row for row in rows if any(row)]
    if rows and _has_row_names(header, rows) and (separator != "," or top[skipped].startswith('"1",')):
        header.insert(0, "")
    cells = max(len(header), int(np.median([len(row) for row in rows] or [0])))
    return RawTable(
        path.name, header_names(header), _Body(path, encoding, separator, skipped, len(header), cells).fetch
    )


def _first_row(lines: list[str], separator: str) -> tuple[list[str], int]:
    """Its cells, and how many lines it takes."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return [], 1


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R's write.table starts each row with its name, and gives that column no heading."""
    is_longer = all(len(row) == len(header) + 1 and row[-1].strip() for row in rows[:-1] or rows)
    return is_longer and len({row[0] for row in rows}) == len(rows) > 1


@dataclass(frozen=True)
class _Body:
    path: Path
    encoding: str
    separator: str
    skipped: int  # lines, down to the header's last
    width: int  # of the header
    cells: int  # in most rows, which may end in empty ones

    def fetch(self, places: list[int]) -> tuple[list[Any], Array]:
        irregular: dict[int, str] = {}
        names, pieces, breaks, filled = list(map(str, places)), [], [], []
        for batch in self._batches(irregular):
            pieces.append(pa.record_batch([_unquoted(batch.column(place)) for place in places], names=names))
            breaks.append(self._line_breaks(batch))
            filled.append(self._filled(batch))
            require_size(sum(int((each > 0).sum()) for each in filled) + len(irregular) // 2, self.path.name)
        # Rows that pyarrow set aside are read one at a time, and put back in their places.
        mended = [self._mend(text) for text in irregular.values()]
        columns = [pa.array([row[place] if row else "" for row, _ in mended], pa.string()) for place in places]
        pieces.append(pa.record_batch(columns, names=names))
        filled.append(np.array([count for _, count in mended], int))
        breaks.append(np.array([text.count("\n") for text in irregular.values()], int))
        table, set_aside = pa.Table.from_batches(pieces), np.array(list(irregular), int) - self.skipped - 1
        order = np.append(np.delete(np.arange(len(table)), set_aside), set_aside).argsort(kind="stable")
        counts, extra_lines = np.concatenate(filled)[order], np.concatenate(breaks)[order]
        lines = self.skipped + 1 + np.arange(len(table)) + extra_lines.cumsum() - extra_lines
        wrong = (counts != 0) & (counts != self.width)
        if wrong.any():
            raise InputError(f"{self.path.name}, line {lines[wrong.argmax()]}: {self._problem(counts[wrong][0])}")
        require_size(int((counts > 0).sum()), self.path.name)
        if irregular or not counts.all():
            table = table.take(order[counts > 0])
        return table.columns, lines[counts > 0]

    def _batches(self, irregular: dict[int, str]) -> Any:
        def set_aside(row: Any) -> str:
            irregular[row.number] = row.text
            return "skip" if len(irregular) <= 2 * limits.TABLE_ROWS else "error"

        names = [str(place) for place in range(self.cells)]
        try:
            with open_file(self.path) as file:
                yield from arrow_csv.open_csv(
                    file if self.path.suffix.lower() in OPENERS else self.path,
                    arrow_csv.ReadOptions(
                        use_threads=False,  # or rows would have no numbers
                        block_size=limits.ROW_BYTES,
                        skip_rows=self.skipped,
                        column_names=names,
                        encoding=_codec(self.encoding),
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=set_aside,
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
        except pa.ArrowInvalid as error:
            if not any(sign in str(error) for sign in ("Empty CSV", "Could not skip")):
                require_size(len(irregular), self.path.name)
                problem = f"a row is over the limit of {limits.ROW_BYTES:,} bytes, or {STRAY_QUOTE}"
                raise InputError(f"{self.path.name}: {problem}") from None

    def _line_breaks(self, batch: Any) -> Array:
        counts = [pc.count_substring(text, "\n") for text in batch.columns if b"\n" in raw_bytes(text)]
        return sum(map(np.asarray, counts), np.zeros(len(batch), int))

    def _filled(self, batch: Any) -> Array:
        """For each row: the header's width, 0 if it is empty, more if it is too long, and -1 for an open quote."""
        empty, counts = np.arange(len(batch)), np.full(len(batch), self.width)
        for text in batch.columns:
            if len(empty):
                empty = empty[_is_blank(text.take(empty))]
        for place in range(self.width, self.cells):
            counts[~_is_blank(batch.column(place))] = place + 1
        counts[empty] = 0
        last = batch.columns[-1]
        if b"\n" in raw_bytes(last):  # an open quote there swallows whole rows
            rows = rf"\n([^\n{self.separator}]*[{self.separator}]){{{min(self.cells - 1, 999)}}}[^\n]*\n"
            counts[np.asarray(pc.match_substring_regex(last, rows))] = -1
        return counts

    def _mend(self, text: str) -> tuple[list[str], int]:
        """Cells, if the row only has spaces before quotes or empty cells at its end, and a count as `_filled` gives."""
        try:
            [row] = csv.reader([text], delimiter=self.separator, skipinitialspace=True, strict=True)
        except csv.Error:
            return [], -1
        if not any(map(str.strip, row)):
            return [], 0
        fits = len(row) >= self.width and not any(map(str.strip, row[self.width :]))
        return (row, self.width) if fits else ([], len(row))

    def _problem(self, cells: int) -> str:
        if cells < 0:
            return STRAY_QUOTE
        remedy = "Remove notes and cut-off rows, and quote any cell that holds the separator."
        if cells == self.cells == self.width + 1:
            remedy += " From R, write the table with row.names = FALSE."
        return f"the header has {self.width} cells and this row has {cells}. {remedy}"


def _unquoted(text: Any) -> Any:
    """pyarrow keeps the quotes of a cell that has a space before them."""
    return pc.replace_substring_regex(text, r'^ +"(.*)" *$', r"\1") if b'"' in raw_bytes(text) else text


def _is_blank(text: Any) -> Array:
    return np.asarray(pc.equal(pc.utf8_trim(text, " \t\xa0\x1a\0"), ""))
