"""Excel and OpenDocument workbooks, which calamine reads."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from thornbench.core import limits
from thornbench.core.errors import InputError, suggestion
from thornbench.core.records import Array
from thornbench.io.sheet import RawTable, header_names, header_place, matches, require_size

MOST_EMPTY_CELLS = 10_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>/]*>')


def open_workbook(path: Path, names: Collection[str], tab: str | None, decimal: str) -> RawTable:
    """Open the sheet called `tab`, or else the one whose header has the most of these names."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def as_text(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return str(int(cell)) if cell.is_integer() else str(cell).replace(".", decimal)

    try:
        _refuse_stray_cells(path)
        with CalamineWorkbook.from_path(path) as book:
            if tab is not None and tab not in book.sheet_names:
                raise InputError(f"{path.name} has no sheet '{tab}': {suggestion(tab, book.sheet_names)}")
            shown = {each.name: each.visible == SheetVisibleEnum.Visible for each in book.sheets_metadata}
            tabs = {name: book.get_sheet_by_name(name).to_python(False) for name in ([tab] if tab else shown)}
    except (CalamineError, zipfile.BadZipFile):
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

    return RawTable(path.name, header_names(tops[best][start - 1]), fetch)


def _refuse_stray_cells(path: Path) -> None:
    """calamine holds every cell up to a sheet's last, and aborts the process if they do not fit in memory."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > limits.TABLE_BYTES:
            raise InputError(f"{path.name} unpacks to over the limit of {limits.TABLE_BYTES:,} bytes. Save it as CSV.")
        for part in book.namelist():
            if "worksheets/" not in part:
                continue
            filled, rows, letters = 0, 0, {b"A"}
            for cell in _FILLED_CELL.finditer(book.read(part)):
                filled, rows = filled + 1, int(cell[2])
                letters.add(cell[1])
            last = max(letters, key=lambda column: (len(column), column)).decode()
            columns = sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(last)))
            if rows * columns > MOST_EMPTY_CELLS + 10 * filled:
                raise InputError(
                    f"{path.name}: a sheet has {filled:,} filled cells, but reaches row {rows:,} and column {last}. "
                    "Delete the stray cells far from the table, or save the table as CSV."
                )
