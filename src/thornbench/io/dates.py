"""Columns of text as calendar days. What could mean two days is an error, never a guess."""

import datetime
import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.io.cells import is_missing, matching
from thornbench.io.labels import distinct
from thornbench.io.sheet import Sheet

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
    *("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%b-%Y"),
]
_TIME_OF_DAY = r"(?i)(T|[ ,]+)\d{1,2}:\d\d.*$|:\d\d:\d\d:\d\d.*$"
_ZONES = {"%z": r"\s*(Z|[+-]\d\d(:?\d\d)?)$", "%Z": r"\s*[A-Za-z/_]+$"}
# What databases write for "unknown" or "never": years that cannot be real, and days that are not when they stand alone.
_NO_YEAR = r"(.*\D)?(9999|2999|3000|4712|0000|0001)(\D.*)?|9999\d{4}|00000000"
_NO_DAY = np.array(["1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "2099-12-31"], "M8[D]")
_REMEDY = 'Write dates as 2024-01-31, or set `date_format`, such as "%d/%m/%Y".'


def dates(sheet: Sheet, column: str, date_format: str | None, near: datetime.date | None = None) -> Array:
    """The calendar day as written, NaT where missing. `near` is a day that the study takes to be among them."""
    codes, text = distinct(sheet.columns[column])
    day = pc.replace_substring_regex(text, _TIME_OF_DAY, "")
    present = ~is_missing(text) & ~matching(day, _NO_YEAR)
    formats = [date_format] if date_format else _DATE_FORMATS
    if not date_format or not re.search("%[HI]", date_format):
        text = day
    for zone, pattern in _ZONES.items():  # the day as written needs no zone, and pandas refuses a mix of them
        if formats[0].endswith(zone):
            text, formats = pc.replace_substring_regex(text, pattern, ""), [formats[0].removesuffix(zone).rstrip()]
    rows, text = distinct(pc.if_else(present, text, ""))
    codes, spellings, present = rows[codes], text.to_pylist(), ~is_missing(text)
    try:
        parsed = {
            form: pd.to_datetime(spellings, format=form, errors="coerce").tz_localize(None).to_numpy("M8[D]")
            for form in formats
        }
    except (ValueError, re.error):
        raise sheet.error(column, present[codes], "`date_format` cannot be used. Write it like %d/%m/%Y.") from None
    unread = {form: np.isnat(days) & present for form, days in parsed.items()}
    best = min(formats, key=lambda form: unread[form].sum())
    if unread[best].any():
        serial = matching(text, r"\d{5}([.,]\d+)?")
        if serial.any():
            raise sheet.error(column, serial[codes], "a spreadsheet's count of days. Format the column as dates.")
        if date_format:
            how = "in `date_format`"
        elif (unread[best] != present).any():
            how = "like the others"
        else:
            how = "in a known form"
        raise sheet.error(column, unread[best][codes], f"not a date {how}. {_REMEDY}")
    days = parsed[best]
    for form in formats:
        differs = (parsed[form] != days) & present
        if differs.any() and not unread[form].any():
            raise sheet.error(column, differs[codes], f"the order of day, month and year is ambiguous. {_REMEDY}")
    unclear = _either_century(days, near) & present
    if "%y" in best and unclear.any():
        raise sheet.error(column, unclear[codes], "a two-digit year that could be in either century. Write all four.")
    return np.where(_stands_for_unknown(days), np.datetime64("NaT", "D"), days)[codes]


def _either_century(days: Array, near: datetime.date | None) -> Array:
    """Years up to 68 are read as 20xx. That is in doubt when it is yet to come, or when 19xx would be nearer."""
    years = days.astype("M8[Y]").astype(int) + 1970
    return np.asarray((years >= 2000) & (years > min(datetime.date.today().year + 1, near.year + 50 if near else 9999)))


def _stands_for_unknown(days: Array) -> Array:
    real = days[~np.isin(days, _NO_DAY) & ~np.isnat(days)]
    return np.isin(days, _NO_DAY[~(abs(real - _NO_DAY[:, None]) < np.timedelta64(3650, "D")).any(axis=1)])
