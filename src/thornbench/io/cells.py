"""Columns of text as numbers. What could mean two things is an error, never a guess."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io.sheet import Sheet, raw_bytes

# As pandas, R, SQL, Excel, SPSS, Stata and SAS write them. Among categories, "None" is a level.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "none", "<na>", "\\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"),
    *(f".{letter}" for letter in ("", *"abcdefghijklmnopqrstuvwxyz_")),
)
WITH_SPREAD = r"[-+$\d.,% ]*\d[%$ ]*((±|\+/?-|\\pm)[$ ]*[\d.,]+[%$ ]*|\(±? ?[\d.,]+%?\))"


def matching(text: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def is_missing(text: Any) -> Array:
    return np.asarray(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)))


def _number_pattern(decimal: str) -> str:
    mark, thousands = re.escape(decimal), "[, ']" if decimal == "." else "[. ']"
    whole = rf"(?:\d+|[1-9]\d?\d?(?:{thousands}\d\d\d)+)"
    return rf"[-+\x{{2212}}]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?"


def looks_numeric(text: Any) -> Array:
    return matching(text, f"{_number_pattern('.')}|{_number_pattern(',')}")


def plain(text: Any) -> Array | None:
    """Read a column of gaps and numbers such as -1.5e3 the quick way. For any other, give None."""
    with suppress(pa.ArrowInvalid):
        pc.cast(text[:100], pa.float64())  # a cast that fails is slow
        values = np.asarray(pc.cast(text, pa.float64()))
        if (np.abs(values) <= limits.NUMBER).all():
            return values
    try:
        filled = pc.cast(pc.if_else(is_missing(text), pa.scalar(None, pa.string()), text), pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.asarray(filled) if pc.all(pc.less_equal(pc.abs(filled), limits.NUMBER), min_count=0).as_py() else None


def _has_decimal_commas(sheet: Sheet) -> bool:
    if "decimal commas" not in sheet.known:
        with_commas = (text for text in sheet.columns.values() if b"," in raw_bytes(text))
        only_so = (matching(text, _number_pattern(",")) & ~matching(text, _number_pattern(".")) for text in with_commas)
        sheet.known["decimal commas"] = any(rows.any() for rows in only_so)
    return sheet.known["decimal commas"]


def plain_numbers(sheet: Sheet, column: str, decimal: str | None) -> Array | None:
    """Read a column in which every cell is empty or a number with a point. For any other, give None."""
    if decimal == "," or (decimal is None and _has_decimal_commas(sheet)):
        return None
    return plain(sheet.columns[column])


def numbers(sheet: Sheet, column: str, decimal: str | None, remedy: str) -> Array:
    """Floats, NaN where missing. Without `decimal`, the column must show which mark it uses."""
    values = plain_numbers(sheet, column, decimal)
    if values is not None:
        return values
    text = sheet.columns[column]
    missing = is_missing(text)
    fits = {mark: matching(text, _number_pattern(mark)) | missing for mark in decimal or ".,"}
    marks = [mark for mark in fits if fits[mark].all()]
    if not marks:
        wrong = ~max(fits.values(), key=np.sum)
        if looks_numeric(text)[wrong].all():
            if decimal:
                raise sheet.error(column, wrong, f'the decimal mark is not "{decimal}". Correct it, or `decimal`.')
            raise sheet.error(column, wrong, "decimal points and decimal commas are mixed. Use one of them.")
        if matching(text, WITH_SPREAD)[wrong].any():
            problem = "a mean with its spread, such as 81.2±3.1, is not one number."
            raise sheet.error(column, wrong, f"{problem} Give each run's own value, or keep the mean alone.")
        is_bound = matching(text, "[<>≤≥].*")[wrong].any()
        what = "a bound written with < or >" if is_bound else "text"
        raise sheet.error(column, wrong, f"{what} where a number should be. {remedy}")
    if len(marks) == 2:
        unclear = matching(text, ".*,.*")
        dotted = matching(text, r".*\d\..*")
        if dotted.any() and _has_decimal_commas(sheet):
            unclear = dotted
        if unclear.any():
            problem = "cannot tell a decimal mark from a thousands separator. Remove thousands separators"
            raise sheet.error(column, unclear, f'{problem}, or set `decimal` to "." or ",".')
    for mark in ".,' +".replace(marks[0], ""):
        text = pc.replace_substring(text, mark, "")
    text = pc.replace_substring(pc.replace_substring(text, ",", "."), "\u2212", "-")
    values = np.asarray(pc.cast(pc.if_else(missing, "nan", text), pa.float64()))
    huge = np.abs(values) > limits.NUMBER
    if huge.any():
        raise sheet.error(column, huge, "a number too large to be real. Correct it.")
    return values


def is_text(text: Any) -> bool:
    """Whether fewer than half of the filled cells are numbers."""
    if plain(text[:100]) is not None and plain(text) is not None:
        return False
    counts = pc.value_counts(text)
    cells, repeats = counts.field("values"), np.asarray(counts.field("counts"))
    return bool(2 * repeats[looks_numeric(cells)].sum() < repeats[~is_missing(cells)].sum())


def refuse_second_header(sheet: Sheet, names: Sequence[str]) -> None:
    """Survey tools put the questions under the names: text that no other row has, even among numbers."""
    tops = [sheet.columns[name][:100] for name in names]
    is_odd = all(is_text(top[:1]) and top[0].as_py() not in top[1:].to_pylist() for top in tops)
    if is_odd and any(looks_numeric(top).any() and not is_text(top[1:]) for top in tops):
        raise InputError(f"{sheet.origin}, line {sheet.lines[0]}: this looks like a second header row. Remove it.")
