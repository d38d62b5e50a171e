"""Find the wanted columns in a CSV, TSV, Excel or Parquet file or a DataFrame, and hold them as text.

Messages name columns and lines. They never quote a cell, which may be about a patient.
"""

import codecs
import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError, suggestion
from thornbench.core.records import Array

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ROWS_AT_ONCE = 20_000
TOTALS = {"total", "total:", "totals", "grand total", "sum", "mean", "average"}
# Colour codes, padding and zero-width marks: unseen on screen, but they would make a label a different one.
INVISIBLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"


@dataclass(frozen=True)
class Sheet:
    """Trimmed text columns under the names that were asked for, and the line that each row came from."""

    origin: str
    columns: dict[str, Any]
    lines: Array

    def only(self, rows: Array) -> "Sheet":
        return Sheet(self.origin, {name: text.filter(rows) for name, text in self.columns.items()}, self.lines[rows])

    def error(self, column: str, rows: Array, problem: str) -> InputError:
        """An error about the rows where `rows` is true."""
        more = int(rows.sum()) - 1
        where = f"line {self.lines[rows.argmax()]}" + (f" and {more:,} more" if more else "")
        return InputError(f"{self.origin}: column '{column}', {where}: {problem}")


@dataclass(frozen=True)
class Wanted:
    required: Sequence[str]
    optional: Sequence[str] = ()
    also: Callable[[str], bool] | None = None

    def matches(self, header: Iterable[object]) -> int:
        return len({header_key(cell) for cell in header} & {header_key(name) for name in self.required})

    def places(self, header: Sequence[object], origin: str) -> dict[str, int]:
        names = [str(cell).strip() for cell in header]
        keys = [header_key(name) for name in names]
        places = {}
        for name in (*self.required, *self.optional):
            found = [place for place, key in enumerate(keys) if key == header_key(name)]
            found = [place for place in found if names[place] == name] or found
            if len(found) > 1:
                raise InputError(f"{origin}: {len(found)} columns are called '{name}'. Rename all but one.")
            if found:
                places[name] = found[0]
            elif name in self.required:
                raise InputError(f"{origin}: there is no column '{name}'. {self._remedy(name, names, keys)}")
        for place, name in enumerate(names):
            if self.also and self.also(name) and place not in places.values():
                places.setdefault(name, place)
        return places

    def _remedy(self, name: str, names: list[str], keys: list[str]) -> str:
        if not self.matches(names):  # then this row may be a patient's, so it is not quoted
            return f"No header names {', '.join(self.required)}. Check the header row and the encoding."
        unclaimed = set(keys) - set(map(header_key, (*self.required, *self.optional)))
        if nearest := get_close_matches(header_key(name), unclaimed, n=1):
            return f"Did you mean '{names[keys.index(nearest[0])]}'? Check its spelling and the encoding."
        return "Add it, or check its spelling."


def header_key(cell: object) -> str:
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFKC", str(cell))).casefold()


def read(
    source: Path | pd.DataFrame,
    wanted: Wanted,
    encoding: str = "utf-8",
    tab: str | None = None,
    decimal: str | None = None,
) -> Sheet:
    """Cells that are stored as numbers are written with `decimal`, so that they read like the text around them."""
    decimal = decimal or "."
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, wanted, "the DataFrame", decimal)
    try:
        if source.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{source.name} is over the limit of {limits.TABLE_BYTES:,} bytes. Drop some columns.")
        if source.suffix.lower() in WORKBOOKS:
            return _from_workbook(source, wanted, tab, decimal)
        if source.suffix.lower() in (".parquet", ".pq"):
            return _from_parquet(source, wanted, decimal)
        return _from_text(source, wanted, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or 'damaged file'}. Check the path.") from None


def _from_text(path: Path, wanted: Wanted, encoding: str) -> Sheet:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with path.open(encoding=codec, newline="") as file:
            top = list(islice(file, limits.TITLE_ROWS + 1))
            candidates = [(start, separator) for start in range(len(top)) for separator in SEPARATORS]
            start, separator = max(
                candidates,
                key=lambda pair: wanted.matches(
                    next(csv.reader([top[pair[0]]], delimiter=pair[1], skipinitialspace=True))
                ),
                default=(0, ","),
            )
            file.seek(0)
            reader = csv.reader(islice(file, start, None), delimiter=separator, skipinitialspace=True, strict=True)
            try:
                return _from_rows(((start + reader.line_num, row) for row in reader), wanted, path.name)
            except csv.Error as error:
                line = start + reader.line_num
                raise InputError(f"{path.name}, line {line}: {error}. Look for a stray quotation mark.") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text. Save it as UTF-8, or set its encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"Unknown encoding '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.") from None
    except csv.Error:
        raise InputError(f"{path.name} is not a table of text. Save it as CSV.") from None


def _from_workbook(path: Path, wanted: Wanted, tab: str | None, decimal: str) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            if tab is not None and tab not in workbook.sheet_names:
                raise InputError(f"{path.name} has no sheet '{tab}': {suggestion(tab, workbook.sheet_names)}")
            names = workbook.sheet_names if tab is None else [tab]
            tabs = {name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError:
        raise InputError(f"{path.name} is not a readable workbook. Save it again, without a password.") from None
    matches = {name: [*map(wanted.matches, rows[: limits.TITLE_ROWS + 1]), 0] for name, rows in tabs.items()}
    if len(whole := [name for name in tabs if max(matches[name]) == wanted.matches(wanted.required)]) > 1:
        raise InputError(f"{path.name}: the sheets {', '.join(whole)} all have these columns. Choose a `sheet`.")
    best = max(tabs, key=lambda name: max(matches[name]))
    start = int(np.argmax(matches[best]))
    rows = ([_cell_text(cell, decimal) for cell in row] for row in tabs[best][start:])
    return _from_rows(enumerate(rows, start + 1), wanted, path.name)


def _cell_text(cell: object, decimal: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)


def _from_rows(rows: Iterator[tuple[int, list[str]]], wanted: Wanted, origin: str) -> Sheet:
    _, header = next(rows, (0, []))
    places = wanted.places(header, origin)
    width = max(place for place, cell in enumerate(header) if cell.strip()) + 1
    filled = ((line, row) for line, row in rows if any(map(str.strip, row)))
    lines: list[int] = []
    totals: list[int] = []
    pieces: dict[str, list[Any]] = {name: [] for name in places}
    while chunk := list(islice(filled, ROWS_AT_ONCE)):
        for line, row in chunk:
            if len(row) != width and (len(row) < width or any(map(str.strip, row[width:]))):
                raise InputError(
                    f"{origin}, line {line}: the header has {width} cells and this row has {len(row)}. "
                    "Remove notes and cut-off rows, and quote any cell that holds the separator."
                )
            lines.append(line)
            if row[0].strip().casefold() in TOTALS:
                totals.append(line)
        _require_size(len(lines), origin)
        for name, place in places.items():
            pieces[name].append(pa.array([row[place] for _, row in chunk], pa.string()))
    if totals and totals == lines[-1:]:  # on other rows too, it is a category
        raise InputError(f"{origin}, line {totals[0]}: a row of totals. Remove it.")
    return _sheet(origin, {name: pa.chunked_array(parts, pa.string()) for name, parts in pieces.items()}, lines)


def _from_parquet(path: Path, wanted: Wanted, decimal: str) -> Sheet:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            _require_size(file.metadata.num_rows, path.name)
            header = file.schema_arrow.names
            table = file.read([header[place] for place in wanted.places(header, path.name).values()])
    except pa.ArrowException:
        raise InputError(f"{path.name} is not a readable Parquet file. Export it again.") from None
    return _from_frame(table.to_pandas(ignore_metadata=True, integer_object_nulls=True), wanted, path.name, decimal)


def _from_frame(frame: pd.DataFrame, wanted: Wanted, origin: str, decimal: str) -> Sheet:
    def as_text(column: pd.Series) -> Any:
        typed = column if column.dtype.kind in "iuf" else column.astype("string")
        text = pc.fill_null(pc.cast(pa.array(typed, from_pandas=True), pa.string()), "")
        return pc.replace_substring(text, ".", decimal) if column.dtype.kind == "f" else text

    _require_size(len(frame), origin)
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    places = wanted.places(list(frame.columns), origin)
    columns = {name: as_text(frame.iloc[:, place]) for name, place in places.items()}
    filled = frame.notna().any(axis=1).to_numpy()
    return _sheet(origin, {name: text.filter(filled) for name, text in columns.items()}, np.flatnonzero(filled) + 1)


def _require_size(rows: int, origin: str) -> None:
    if rows > limits.TABLE_ROWS:
        raise InputError(f"{origin} is over the limit of {limits.TABLE_ROWS:,} rows. Take a sample of it.")


def _sheet(origin: str, columns: dict[str, Any], lines: Sequence[int] | Array) -> Sheet:
    if not len(lines):
        raise InputError(f"{origin} has a header but no rows.")
    return Sheet(origin, {name: _tidy(text) for name, text in columns.items()}, np.asarray(lines))


def _tidy(text: Any) -> Any:
    text = pc.replace_substring_regex(text, INVISIBLE, "")
    text = pc.replace_substring_regex(text, r"(\d)(\p{No})", r"\1^\2")  # or normalising would turn 10³ into 103
    return pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKD"))
