"""Columns of text as calendar days. What could mean two days is an error, never a guess."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.data.files.cells import is_missing, matching
from thornbench.data.files.sheet import Sheet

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
