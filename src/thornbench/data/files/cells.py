"""Columns of text as numbers. What could mean two things is an error, never a guess."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.files.sheet import Sheet

# As pandas, R, SQL, Excel, SPSS, Stata and SAS write them. Among categories, "None" is a level.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "none", "<na>", "\\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"),
    *(f".{letter}" for letter in ("", *"abcdefghijklmnopqrstuvwxyz_")),
)


def matching(text: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def is_missing(text: Any) -> Array:
    return np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)))


def _number_pattern(decimal: str) -> str:
    mark, thousands = re.escape(decimal), "[, ']" if decimal == "." else "[. ']"
    whole = rf"(?:\d+|[1-9]\d?\d?(?:{thousands}\d\d\d)+)"
    return rf"[-+\x{{2212}}]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?"


def looks_numeric(text: Any) -> Array:
    return matching(text, f"{_number_pattern('.')}|{_number_pattern(',')}")


def _has_decimal_commas(text: Any) -> bool:
    return bool((matching(text, _number_pattern(",")) & ~matching(text, _number_pattern("."))).any())


def numbers(sheet: Sheet, column: str, decimal: str | None, remedy: str) -> Array:
    """Floats, NaN where missing. Without `decimal`, the column must show which mark it uses."""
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
        bound = matching(text, "[<>≤≥].*")[wrong].any()
        found = "a bound written with < or >" if bound else "text"
        raise sheet.error(column, wrong, f"{found} where a number should be. {remedy}")
    if len(marks) == 2:
        unclear = matching(text, ".*,.*")
        dotted = matching(text, r".*\d\..*")
        if dotted.any() and any(map(_has_decimal_commas, sheet.columns.values())):
            unclear = dotted
        if unclear.any():
            problem = "cannot tell a decimal mark from a thousands separator. Remove thousands separators"
            raise sheet.error(column, unclear, f'{problem}, or set `decimal` to "." or ",".')
    for old, new in [*((mark, "") for mark in ".,' +" if mark != marks[0]), (",", "."), ("\u2212", "-")]:
        text = pc.replace_substring(text, old, new)
    values = np.asarray(pc.cast(pc.if_else(missing, "nan", text), pa.float64()))
    if (huge := np.abs(values) > 1e30).any():  # models work in float32
        raise sheet.error(column, huge, "a number too large to be real. Correct it.")
    return values


def is_text(text: Any) -> bool:
    """Whether fewer than half of the filled cells are numbers."""
    return bool(2 * looks_numeric(text).sum() < (~is_missing(text)).sum())


def refuse_second_header(sheet: Sheet, names: Sequence[str]) -> None:
    """Survey tools put the questions under the names: text that no other row has, even among numbers."""
    tops = [sheet.columns[name][:100] for name in names]
    is_odd = all(is_text(top[:1]) and top[0].as_py() not in top[1:].to_pylist() for top in tops)
    if is_odd and any(looks_numeric(top).any() and not is_text(top[1:]) for top in tops):
        raise InputError(f"{sheet.origin}, line {sheet.lines[0]}: this looks like a second header row. Remove it.")
