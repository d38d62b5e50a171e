"""A column of scores as numbers. NaN is a failed run, 84.5% is 0.845, and True is 1."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.sheet import RawTable, Sheet

_FAILED = r"(?i)[-+]?inf(inity)?|fail(ed)?|error|crashed|diverged|timeout|oom|-+|\x{2013}|\x{2014}"


def scores_in(sheet: Sheet, column: str, decimal: str | None) -> Array:
    """Read a column of text, and refuse any cell that is not a score."""
    values = cells.plain_numbers(sheet, column, decimal)
    if values is not None:
        return values
    text = sheet.columns[column]
    remedy = "Write each run's score as a plain number, or leave it empty if the run failed."
    values = cells.numbers(replace(sheet, columns={**sheet.columns, column: _as_digits(text)}), column, decimal, remedy)
    return np.where(np.asarray(pc.ends_with(text, "%")), np.round(values / 100, 15), values)


def roughly(table: RawTable, column: str) -> Array:
    """Read a column only to see what it holds. A comma is a decimal mark, and what is no number is NaN."""
    values = table.numbers(column)
    if values is None:
        values = cells.plain(table.text(column))
    if values is not None:
        return values
    text = pc.replace_substring(_as_digits(table.text(column)), ",", ".")
    return np.asarray(pd.to_numeric(text.to_pandas(), errors="coerce"), float)


def kind_of(table: RawTable, column: str) -> Literal["numbers", "truths", "empty", "text"]:
    """Say what most of a column's cells hold. 81.2±3.1 counts among numbers, so that reading it names the fault."""
    values = table.numbers(column)
    if values is not None and not np.isin(values[~np.isnan(values)], (0, 1)).all():
        return "numbers"
    text = table.text(column)
    if cells.is_text(text):
        if 2 * cells.matching(text, "(?i)true|false").sum() > len(text):
            return "truths"
        text = pc.if_else(cells.matching(text, cells.WITH_SPREAD), "0", _as_digits(text))
    if cells.is_missing(text).all():
        return "empty"
    return "text" if cells.is_text(text) else "numbers"


def _as_digits(text: Any) -> Any:
    text = pc.if_else(cells.matching(text, _FAILED), "", pc.utf8_rtrim(text, "% "))
    for truth, digit in (("true", "1"), ("false", "0")):
        text = pc.if_else(pc.equal(pc.ascii_lower(text), truth), digit, text)
    return text
