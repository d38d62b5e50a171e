"""Open a file by its kind, or a DataFrame. What cannot be read is named for what it is."""

import functools
import json
import lzma
import re
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io import delimited
from thornbench.io.sheet import RawTable, Sheet, header_names, require_size
from thornbench.io.workbook import open_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".dta", ".sas7bdat", ".xpt")
DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat")  # the usual ones: any other ending is read as text too
TABLE_ENDINGS = (*DELIMITED, *WORKBOOKS, *JSON, *PARQUET, *STATISTICAL, *delimited.OPENERS)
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
    """Read the named columns of a table of examples, and any whose heading `also` accepts."""
    table = open_table(source, names, encoding, tab, decimal)
    sheet = table.select(names, [place for place, name in enumerate(table.header) if not place or also(name)])
    first = next(text for name, text in sheet.columns.items() if 0 in table.places(name))
    last = first[-1].as_py().lower()
    if last in TOTALS and not pc.any(pc.equal(pc.utf8_lower(first[:-1]), last)).as_py():  # or it is a category
        raise InputError(f"{sheet.origin}, line {sheet.lines[-1]}: a row of totals. Remove it.")
    kept = {name: text for name, text in sheet.columns.items() if name in names or also(name)}
    if not (isinstance(source, pd.DataFrame) and table.type_at):  # a file reads the same in every format
        return Sheet(sheet.origin, kept, sheet.lines)
    types = {name: table.type_at(table.places(name)[0]) for name in names}
    return Sheet(sheet.origin, kept, sheet.lines, types=types, unnormalized=table.select(names, as_typed=True))


def open_table(
    source: Path | pd.DataFrame,
    names: Collection[str],
    encoding: str = "utf-8",
    tab: str | None = None,
    decimal: str | None = None,
    whole: bool = False,
) -> RawTable:
    """Read a table's header, which `names` help to find, and with `whole` all its columns too.

    Numbers that become text are written with `decimal`, to read like the text around them.
    """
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

    table = explained(_of_file, source, names, encoding, tab, decimal, whole)
    if not whole or table.stored or not table.header:
        return replace(table, fetch=lambda places: explained(table.fetch, places))
    columns, lines = explained(table.fetch, list(range(len(table.header))))
    return replace(table, fetch=lambda places: ([columns[place] for place in places], lines))


def _of_file(path: Path, names: Collection[str], encoding: str, tab: str | None, decimal: str, whole: bool) -> RawTable:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding '{encoding}'. Use a name such as utf-8, cp1252 or utf-16.") from None
    if delimited.unpacked_size(path) > limits.TABLE_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.TABLE_BYTES:,} bytes, unpacked. Drop some columns.")
    suffix = (path.with_suffix("") if path.suffix.lower() in delimited.OPENERS else path).suffix.lower()
    if suffix in WORKBOOKS:
        return open_workbook(path, names, tab, decimal)
    if suffix in PARQUET:
        return _of_parquet(path, decimal, whole)
    if suffix in STATISTICAL:
        return _of_frame(_statistical(path, suffix, encoding), path.name, decimal)
    with delimited.open_file(path) as file:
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
    """Read a file that holds one JSON object. For any other, give None."""
    text = _json_text(path, encoding).strip()
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith("{") else None
    return None


def _json_text(path: Path, encoding: str) -> str:
    with delimited.open_file(path, encoding) as file:
        text = file.read(limits.JSON_BYTES + 1)
    if len(text) > limits.JSON_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.JSON_BYTES:,} bytes of JSON. {EXPORT}")
    return text


def _of_json(path: Path, encoding: str) -> pd.DataFrame:
    """JSON Lines, a list of objects, or one object of columns."""
    whole = json_object(path, encoding)
    if whole is None:
        return pd.DataFrame(_json_records(path, encoding))
    if not all(isinstance(each, list) for each in whole.values()):
        _refuse_nested_rows(whole, path.name)
    if not all(isinstance(each, list | dict) for each in whole.values()):
        return pd.DataFrame([_flat(whole)])
    try:
        rows = pd.DataFrame(whole, dtype=object).to_dict("records")
    except (ValueError, TypeError):
        raise InputError(f"{path.name} is JSON in a shape that is not supported. {JSON_SHAPES}") from None
    return pd.DataFrame(map(_flat, rows))


def _refuse_nested_rows(whole: dict[str, Any], origin: str) -> None:
    inside = list(whole.items())
    for place, value in inside:
        if isinstance(value, dict):
            inside += [(f"{place}.{key}", each) for key, each in value.items()]
        elif isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
            raise InputError(f"{origin} is one JSON object, with its rows in the list {place}. Save that list alone.")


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


def _of_parquet(path: Path, decimal: str, whole: bool) -> RawTable:
    from pyarrow import parquet

    def read_columns(names: list[str] | None) -> Any:
        try:
            with parquet.ParquetFile(path) as file:
                require_size(file.metadata.num_rows, path.name)
                return file.schema_arrow.names if names is None else file.read(names)
        except pa.ArrowException:
            raise InputError(f"{path.name} is not a readable Parquet file. Export it again.") from None

    def of_columns(names: list[str]) -> RawTable:
        frame = read_columns(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        return _of_frame(frame, path.name, decimal)

    def fetch(places: list[int]) -> tuple[list[Any], Array]:
        return of_columns([header[place] for place in places]).fetch(list(range(len(places))))

    header = read_columns(None)
    return of_columns(header) if whole else RawTable(path.name, header_names(header), fetch)


def _of_frame(frame: pd.DataFrame, origin: str, decimal: str) -> RawTable:
    @functools.cache
    def as_text(place: int) -> Any:
        column = frame.iloc[:, place]
        typed = column if column.dtype.kind in "iuf" else column.astype("string")
        text = pc.fill_null(pc.cast(pa.array(typed, from_pandas=True), pa.string()), "")
        return pc.replace_substring(text, ".", decimal) if column.dtype.kind == "f" and decimal != "." else text

    def stored(place: int) -> Array | None:
        column = frame.iloc[:, place]
        if column.dtype.kind not in "biuf":
            return None
        if column.dtype == "float32":  # which means the short number that it prints as
            column = column.astype(str)
        values = column.astype(float).to_numpy()
        values = np.where(np.isinf(values), np.nan, values)
        return None if (abs(values) > limits.NUMBER).any() else values

    def type_at(place: int) -> str:
        return pd.api.types.infer_dtype(frame.iloc[:, place])

    require_size(len(frame), origin)
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    lines = np.flatnonzero(frame.notna().any(axis=1)) + 1
    if len(lines) < len(frame):
        frame = frame.iloc[lines - 1]
    header = header_names(frame.columns)
    return RawTable(origin, header, lambda places: (list(map(as_text, places)), lines), stored, type_at)
