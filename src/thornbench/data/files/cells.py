"""Columns of text as numbers, labels or dates. What could mean two things is an error, never a guess."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.data.files.sheet import Sheet

# Missing among numbers, dates and outcomes. Among categories only an empty cell is: "None" is a level.
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", ".", "<na>")

_DATE_FORMATS = [
    *(separator.join(order) for separator in "-/." for order in (("%Y", "%m", "%d"), ("%y", "%m", "%d"))),
    *(
        separator.join((*order, year))
        for separator in "-/."
        for order in (("%d", "%m"), ("%m", "%d"))
        for year in ("%Y", "%y")
        if (separator, order[0]) != (".", "%m")  # nobody who writes dots puts the month first
    ),
    *(
        spelling.replace("%b", month)
        for spelling in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y")
        for month in ("%b", "%B")
    ),
    "%Y%m%d",
    "%Y-%m",
]
_TIME_OF_DAY = r"(?i)[T ,]+\d{1,2}:\d\d.*$"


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


def label(value: object) -> str:
    """One spelling for each label: letter case, spaces and the way a number is written do not count."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    if re.fullmatch(r"[-+]?\d{1,25}([.,]0+|\.\d{1,25})?", text):
        return format(Decimal(text.replace(",", ".")).normalize() + 0, "f")
    return text


def labels(sheet: Sheet, column: str, exact_numbers: bool = False) -> tuple[Array, list[str]]:
    """Each row's code, -1 where the cell is empty, and the sorted labels that the codes stand for.

    With `exact_numbers`, 007 and 7 are different labels, as they must be among IDs.
    """
    codes, spellings = pd.factorize(sheet.columns[column].to_pandas())
    found = [spelling.casefold() if exact_numbers else label(spelling) for spelling in spellings.tolist()]
    levels = sorted(set(found) - {""})
    place = {level: code for code, level in enumerate(levels)}
    return np.array([place.get(level, -1) for level in found])[codes], levels


def dates(sheet: Sheet, column: str, date_format: str | None) -> Array:
    """The calendar day as written, NaT where missing. The time of day is ignored."""
    text = sheet.columns[column]
    missing = is_missing(text)
    if not date_format or not re.search("%[HI]", date_format):
        text = pc.replace_substring_regex(text, _TIME_OF_DAY, "")
    codes, spellings = pd.factorize(text.to_pandas())
    present = np.bincount(codes, ~missing) > 0
    formats = [date_format] if date_format else _DATE_FORMATS
    try:
        parsed = [
            pd.to_datetime(spellings, format=form, errors="coerce").tz_localize(None).to_numpy("datetime64[D]")
            for form in formats
        ]
    except ValueError:
        raise sheet.error(column, ~missing, "`date_format` cannot be used. Write it like %d/%m/%Y.") from None
    whole = [days for days in parsed if not np.isnat(days[present]).any()]
    remedy = 'Write dates as 2024-01-31, or set `date_format`, such as "%d/%m/%Y".'
    if not whole:
        if (serial := matching(text, r"\d{5}([.,]\d+)?")).any():
            raise sheet.error(column, serial, "a spreadsheet's count of days. Format the column as dates.")
        best = min(parsed, key=lambda days: np.isnat(days).sum())
        raise sheet.error(column, np.isnat(best)[codes] & ~missing, f"not a date like the others. {remedy}")
    for other in whole[1:]:
        if (differs := (other != whole[0])[codes] & ~missing).any():
            raise sheet.error(column, differs, f"the order of day, month and year is ambiguous. {remedy}")
    return whole[0][codes]
