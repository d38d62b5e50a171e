"""The two columns that decide a row's part in a study: its outcome, and its side of the shift."""

import datetime
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.columns import Columns
from thornbench.data.keys import Shift
from thornbench.io import cells
from thornbench.io.dates import dates
from thornbench.io.labels import Labels

MOST_NUMBERED_CLASSES = 20  # an outcome with more different numbers is taken to be a measurement
AS_MISSING = "Correct it, or name it under data.missing."


@dataclass(frozen=True)
class Role:
    values: Array
    unusable: dict[str, Array]  # by the reason for which those rows are dropped
    labels: Labels | None = field(default=None)


def binary(columns: Columns) -> Role:
    table, name = columns.table, columns.table.outcome
    if table.positive is None:
        found = Labels.of(columns.without_missing(name).columns[name])
        if (other := (found.codes >= 0) & ~found.loosely_among(("0", "1", "false", "true"))).any():
            raise columns.sheet.error(name, other, _why_not_binary(columns, found, other))
        return Role(found.loosely_among(("1", "true")), {"the outcome is missing": found.codes < 0})
    found = columns.labels(name, (*table.positive, *(table.negative or ())))
    positive = columns.require(name, found, "positive", table.positive)
    unusable = {"the outcome is missing": found.codes < 0}
    if table.negative:
        negative = columns.require(name, found, "negative", table.negative)
        if (both := positive & negative).any():
            raise columns.sheet.error(name, both, "a label is under both data.positive and data.negative.")
        unusable["the outcome is neither positive nor negative"] = ~positive & ~negative
    elif len(np.unique(found.codes[(found.codes >= 0) & ~positive])) > 1:
        columns.notes.add(f"Several labels of '{name}' count as negative. List data.negative to drop any that are not.")
    return Role(positive, unusable)


def _why_not_binary(columns: Columns, found: Labels, other: Array) -> str:
    numeric = cells.looks_numeric(columns.sheet.columns[columns.table.outcome])
    if len(found.levels) > MOST_NUMBERED_CLASSES and numeric[other].mean() > 0.5:
        return "the outcome looks continuous, and a table's is binary by default. Set data.task: regression."
    problem = "the outcome is not 0/1 or true/false."
    values = len(found.levels) + cells.matching(columns.sheet.columns[columns.table.outcome], "(?i)none").any()
    if values <= 2:
        return f"{problem} Name the event in data.positive."
    remedy = f"For its {values:,} values, set data.task to multiclass or regression"
    if other.sum() < (found.codes >= 0).sum() / 2:
        return f"{problem} If this means unknown, name it under data.missing. {remedy}."
    return f"{problem} {remedy}, or name the event in data.positive."


def multiclass(columns: Columns) -> Role:
    name = columns.table.outcome
    words = ["none"] if cells.is_text(columns.sheet.columns[name]) else []
    found = columns.labels(name, words=words)
    if len(found.levels) > min(limits.LEVELS, max(MOST_NUMBERED_CLASSES, len(found.codes) / 2)):
        raise InputError(
            f"{columns.sheet.origin}: column '{name}' has {len(found.levels):,} classes. The limit is {limits.LEVELS}, "
            "with two rows a class. For a continuous outcome, set data.task: regression."
        )
    return Role(found.codes, {"the outcome is missing": found.codes < 0}, found)


def regression(columns: Columns) -> Role:
    values = columns.numbers(columns.table.outcome, f"{AS_MISSING} For classes, set data.task: multiclass.")
    return Role(values, {"the outcome is missing": np.isnan(values)})


OUTCOME_READERS = {"binary": binary, "multiclass": multiclass, "regression": regression}


def sides(columns: Columns, shift: Shift | None) -> Role:
    """True for a row on the shifted side."""
    if shift is None:
        return Role(np.zeros(len(columns.sheet.lines), bool), {})
    reason = "the shift column is missing"
    if not shift.source:
        is_late, unknown = _from_start(columns, shift.column, shift.start)
        return Role(is_late, {reason: unknown})
    sites = columns.labels(shift.column, shift.source, columns.na_as_code(shift.column))
    is_shifted = ~columns.require(shift.column, sites, "shift.source", shift.source, every=True)
    doubtful = cells.matching(columns.sheet.columns[shift.column], "(?i)na|none") & is_shifted
    if (doubtful & (sites.codes >= 0)).any() and not columns.table.not_missing:
        columns.notes.add(
            "Rows whose {} is NA count as shifted. If it means unknown, list it in data.missing.", shift.column
        )
    if (doubtful & (sites.codes < 0)).any() and not columns.table.missing:
        columns.notes.add(
            "Rows whose {} is NA or None are dropped. If it is a site, list it in data.not_missing.", shift.column
        )
    return Role(is_shifted, {reason: sites.codes < 0}, sites)


def _from_start(columns: Columns, name: str, start: float | datetime.date) -> tuple[Array, Array]:
    sheet, date_format = columns.without_missing(name), columns.table.date_format
    if not isinstance(start, datetime.date):
        holds_dates = date_format or cells.is_text(sheet.columns[name])
        if not (holds_dates and start.is_integer() and 1 <= start <= 9999):
            values = columns.numbers(name, AS_MISSING)
            # Among years, and days written as 20240131, a run of nines stands for unknown.
            for nines, low, high in (("9999", 1800, 2200), (r"9999\d{4}", 1800e4, 2200e4)):
                if low < start < high and low < np.nanmedian(values[values < high].tolist() or [0]) < high:
                    values = np.where(cells.matching(pc.utf8_rtrim(sheet.columns[name], ".0"), nines), np.nan, values)
            return values >= start, np.isnan(values)
        start = datetime.date(int(start), 1, 1)
    days = dates(sheet, name, date_format, start)
    return days >= np.datetime64(start), np.isnat(days)
