"""Open a file by its kind, or a DataFrame. What cannot be read is named for what it is."""

import functools
import json
import lzma
import re
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError, suggestion
from thornbench.core.records import Array
from thornbench.io import delimited
from thornbench.io.sheet import Opened, Sheet, header_names, header_place, matches, require_size

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
TOTALS = ("total", "total:", "totals", "grand total", "sum", "mean", "average")
SAS_ZERO = 16.0**-65  # what pandas makes of a 0 in a transport file
EXPORT = "Export the table as CSV or Parquet."
JSON_SHAPES = "Write one object a line, a list of objects, or an object of lists of one length."
# By its extension, or else by how it starts.
NOT_TEXT: dict[str, tuple[tuple[str, ...], tuple[bytes, ...]]] = {
    f"an SPSS file. {EXPORT}": ((".sav", ".zsav", ".por"), (b"$FL2", b"$FL3")),
    f"an R data file. {EXPORT}": ((".rds", ".rda", ".rdata"), (b"RDX", b"X\n\0\0")),
    f"a Python or NumPy object. {EXPORT}": ((".pkl", ".pickle", ".npy", ".npz"), (b"\x80\x04", b"\x80\x05")),
    f"a database. {EXPORT}": ((".sqlite", ".mdb", ".accdb"), (b"SQLite format", b"\x89HDF")),
    f"a document. {EXPORT}": ((".pdf", ".docx", ".numbers", ".html"), (b"%PDF", b"<!DOCTYPE", b"<html")),
    "an archive or a workbook. Unpack it, or end its name in .xlsx.": ((".zip", ".tar", ".7z", ".zst"), (b"PK\3\4",)),
    "an old Excel workbook. End its name in .xls.": ((), (b"\xd0\xcf\x11\xe0",)),
    "compressed. End its name in .gz.": ((), (b"\x1f\x8b",)),
    "a Parquet file. End its name in .parquet.": ((), (b"PAR1",)),
    "a Stata file. End its name in .dta.": ((), (b"<stata_dta>",)),
    "a SAS file. End its name in .xpt or .sas7bdat.": ((), (b"HEADER RECORD*", bytes(12) + b"\xc2\xea")),
    "a Git LFS pointer. Fetch the file itself with `git lfs pull`.": ((), (b"version https://git-lfs",)),
}


def read(
    source: Path | pd.DataFrame,
    names: Sequence[str],
    encoding: str = "utf-8",
    tab: str | None = None,
    decimal: str | None = None,
    also: Callable[[str], bool] = lambda _: False,
) -> Sheet:
    """The named columns of a table of examples, and any whose heading `also` accepts."""
    table = open_table(source, names, encoding, tab, decimal)
    sheet = table.select(names, [place for place, name in enumerate(table.header) if not place or also(name)])
    first = next(text for name, text in sheet.columns.items() if 0 in table.places(name))
    last = first[-1].as_py().lower()
    if last in TOTALS and not pc.any(pc.equal(pc.utf8_lower(first[:-1]), last)).as_py():  # or it is a category
        raise InputError(f"{sheet.origin}, line {sheet.lines[-1]}: a row of totals. Remove it.")
    kept = {name: text for name, text in sheet.columns.items() if name in names or also(name)}
    return Sheet(sheet.origin, kept, sheet.lines)


def open_table(
    source: Path | pd.DataFrame,
    names: Collection[str],
    encoding: str = "utf-8",
    tab: str | None = None,
    decimal: str | None = None,
) -> Opened:
    """`names` help to find the header. Stored numbers are written with `decimal`, to read like the text around them."""
    decimal = decimal or "."
    if isinstance(source, pd.DataFrame):
        return _of_frame(source, "the DataFrame", decimal)

    def explained(action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except UnicodeError:
            problem = f"is not {encoding} text. Save it as UTF-8, or set its encoding, such as cp1252 or utf-16."
            raise InputError(f"{source.name} {problem}") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
            raise InputError(f"{source.name} is damaged, or is not what its name says. Export it again.") from None

    table = explained(_of_file, source, names, encoding, tab, decimal)
    return Opened(table.origin, table.header, lambda places: explained(table.fetch, places))


def _of_file(path: Path, names: Collection[str], encoding: str, tab: str | None, decimal: str) -> Opened:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.") from None
    if path.stat().st_size > limits.TABLE_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.TABLE_BYTES:,} bytes. Drop some columns.")
    suffix = (path.with_suffix("") if path.suffix.lower() in delimited.OPENERS else path).suffix.lower()
    if suffix in WORKBOOKS:
        return _of_workbook(path, names, tab, decimal)
    if suffix in (".parquet", ".pq"):
        return _of_parquet(path, decimal)
    if suffix in (".dta", ".sas7bdat", ".xpt"):
        return _of_frame(_statistical(path, suffix, encoding), path.name, decimal)
    with delimited.opened(path) as file:
        start = file.read(32)
    for kind, (suffixes, starts) in NOT_TEXT.items():
        if suffix in suffixes or start.startswith(starts):
            raise InputError(f"{path.name} is {kind}")
    if b"\0" in start[:2] and "16" not in encoding and "32" not in encoding:
        raise UnicodeError
    if suffix in JSON:
        return _of_frame(_of_json(path, encoding), path.name, decimal)
    return delimited.open_text(path, names, encoding)


def _statistical(path: Path, suffix: str, encoding: str) -> pd.DataFrame:
    try:
        return pd.read_stata(path) if suffix == ".dta" else pd.read_sas(path, encoding=encoding).replace(SAS_ZERO, 0)
    except UnicodeError:
        raise
    except Exception:  # these parsers raise whatever a damaged file leads them to
        raise InputError(
            f"{path.name} is not a readable {'Stata' if suffix == '.dta' else 'SAS'} file. {EXPORT}"
        ) from None


def json_object(path: Path, encoding: str) -> dict[str, Any] | None:
    """What the file holds, if it is one JSON object."""
    text = _json_text(path, encoding).strip()
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith("{") else None
    return None


def _json_text(path: Path, encoding: str) -> str:
    with delimited.opened(path, encoding) as file:
        text = file.read(limits.JSON_BYTES + 1)
    if len(text) > limits.JSON_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.JSON_BYTES:,} bytes of JSON. {EXPORT}")
    return text


def _of_json(path: Path, encoding: str) -> pd.DataFrame:
    """JSON Lines, a list of objects, or one object of columns."""
    whole = json_object(path, encoding)
    if whole is None:
        return pd.DataFrame(_json_records(path, encoding))
    if not all(isinstance(each, list | dict) for each in whole.values()):
        return pd.DataFrame([_flat(whole)])
    try:
        rows = pd.DataFrame(whole, dtype=object).to_dict("records")
    except (ValueError, TypeError):
        raise InputError(f"{path.name} is JSON in a shape that is not supported. {JSON_SHAPES}") from None
    return pd.DataFrame(map(_flat, rows))


def _json_records(path: Path, encoding: str) -> list[dict[str, Any]]:
    text = _json_text(path, encoding)
    is_list = text.lstrip().startswith("[")
    records: list[dict[str, Any]] = []
    for number, line in enumerate([text] if is_list else re.split("\r\n?|\n", text), 1):
        try:
            parsed = json.loads(line.strip() or "{}")
            records += map(_flat, parsed if is_list else [parsed])
        except (AttributeError, RecursionError):
            raise InputError(f"{path.name} is JSON in a shape that is not supported. {JSON_SHAPES}") from None
        except ValueError as error:
            lines_down = error.lineno - 1 if isinstance(error, json.JSONDecodeError) else 0
            where = f"{path.name}, line {number + lines_down}"
            raise InputError(f"{where}: not a whole JSON object. Write one a line, and remove a cut-off one.") from None
    return records


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested keys become columns such as config.seed. Whole numbers become text, which keeps every digit."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        elif type(value) in (list, int):
            cells[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            cells[prefix + key] = value
    return cells


def _of_workbook(path: Path, names: Collection[str], tab: str | None, decimal: str) -> Opened:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def as_text(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)

    try:
        with CalamineWorkbook.from_path(path) as book:
            if tab is not None and tab not in book.sheet_names:
                raise InputError(f"{path.name} has no sheet '{tab}': {suggestion(tab, book.sheet_names)}")
            shown = {each.name: each.visible == SheetVisibleEnum.Visible for each in book.sheets_metadata}
            tabs = {name: book.get_sheet_by_name(name).to_python(False) for name in ([tab] if tab else shown)}
    except CalamineError:
        raise InputError(f"{path.name} is not a readable workbook. Save it again, without a password.") from None
    tops = {name: [list(map(as_text, row)) for row in rows[: limits.TITLE_ROWS + 1]] for name, rows in tabs.items()}
    starts = {name: header_place(top, names) for name, top in tops.items() if top}
    fits = {name: (matches(tops[name][start], names), shown[name]) for name, start in starts.items()}
    if not fits:
        raise InputError(f"{path.name} is empty.")
    best, *rivals = [name for name in fits if fits[name] == max(fits.values())]
    if rivals and fits[best][0]:
        raise InputError(
            f"{path.name}: the sheets {', '.join([best, *rivals])} all have these columns. Choose a `sheet`."
        )
    start = starts[best] + 1
    rows = {line: row for line, row in enumerate(tabs[best][start:], start + 1) if any(str(c).strip() for c in row)}
    require_size(len(rows), path.name)

    def fetch(places: list[int]) -> tuple[list[Any], Array]:
        columns = [pa.array([as_text(row[place]) for row in rows.values()], pa.string()) for place in places]
        return columns, np.array(list(rows))

    return Opened(path.name, header_names(tops[best][start - 1]), fetch)


def _of_parquet(path: Path, decimal: str) -> Opened:
    from pyarrow import parquet

    def read_columns(names: list[str] | None) -> Any:
        try:
            with parquet.ParquetFile(path) as file:
                require_size(file.metadata.num_rows, path.name)
                return file.schema_arrow.names if names is None else file.read(names)
        except pa.ArrowException:
            raise InputError(f"{path.name} is not a readable Parquet file. Export it again.") from None

    def fetch(places: list[int]) -> tuple[list[Any], Array]:
        table = read_columns([header[place] for place in places])
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        return _of_frame(frame, path.name, decimal).fetch(list(range(len(places))))

    header = read_columns(None)
    return Opened(path.name, header_names(header), fetch)


def _of_frame(frame: pd.DataFrame, origin: str, decimal: str) -> Opened:
    @functools.cache
    def as_text(place: int) -> Any:
        column = frame.iloc[:, place]
        typed = column if column.dtype.kind in "iuf" else column.astype("string")
        text = pc.fill_null(pc.cast(pa.array(typed, from_pandas=True), pa.string()), "")
        return pc.replace_substring(text, ".", decimal) if column.dtype.kind == "f" and decimal != "." else text

    def stored(place: int) -> Array | None:
        column = frame.iloc[:, place]
        if column.dtype not in ("float64", "int64"):  # a float32 means the short number that it prints as
            return None
        values = column.to_numpy(float)
        return None if (abs(values) > limits.NUMBER).any() else values

    require_size(len(frame), origin)
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    lines = np.flatnonzero(frame.notna().any(axis=1)) + 1
    if len(lines) < len(frame):
        frame = frame.iloc[lines - 1]
    return Opened(origin, header_names(frame.columns), lambda places: (list(map(as_text, places)), lines), stored)
