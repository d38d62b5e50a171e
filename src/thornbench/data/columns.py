"""A table's columns as its study reads them: missing cells, labels, each row's outcome and its side of the shift."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.keys import Shift, TableKeys
from thornbench.display.notes import Note
from thornbench.io import cells
from thornbench.io.dates import dates
from thornbench.io.labels import Levels, as_typed, distinct, loosely
from thornbench.io.sheet import Sheet
from thornbench.metrics.observed import MOST_NUMBERED_CLASSES

AS_MISSING = "Correct it, or name it under data.missing."
NOT_BINARY = (
    "the outcome is not 0/1 or true/false. Name the event in data.positive, list what means unknown under "
    "data.missing, or set data.task to multiclass or regression."
)
MERGED = (
    "In {subject}, spellings that differ only in letter case or by a final .0 were merged. "
    "To keep them apart, set data.exact_labels: true."
)
_PUNCTUATION = ".,;:!?*'\""


def note_on(column: str, kind: str) -> Note:
    return Note(kind, f"'{column}'")


@dataclass(frozen=True)
class Columns:
    sheet: Sheet
    table: TableKeys
    notes: list[str] = field(default_factory=list)

    def without_missing(self, name: str, meant: Iterable[str] = ()) -> Sheet:
        """The column, emptied where a marker or the study says that it is missing. `meant` are labels in any case."""
        text = self.sheet.columns[name]
        missing = cells.is_missing(text)
        if self.table.missing:
            labels = Levels.of(text)
            is_code = any(re.fullmatch(r"0\d+", level) for level in labels.levels)
            missing = missing | (labels.among if is_code else labels.loosely_among)(self.table.missing)
        meant = [label.casefold() for label in (*meant, *(self.table.not_missing or ()))]
        if meant:
            missing = missing & ~np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(meant)))
        return replace(self.sheet, columns={**self.sheet.columns, name: pc.if_else(missing, "", text)})

    def numbers(self, name: str, remedy: str) -> Array:
        sheet = self.without_missing(name) if self.table.missing else self.sheet
        own_mark = "." if sheet.types.get(name) == "floating" else None
        return cells.numbers(sheet, name, self.table.decimal or own_mark, remedy)

    def labels(self, name: str, meant: Iterable[str] = (), words: Iterable[str] = ()) -> Levels:
        """The column as labels. `words` look like missing values, and are labels unless the study says otherwise."""
        meant = [*meant, *self._undeclared(words)]
        labels = Levels.of(self.without_missing(name, meant).columns[name], self.table.exact_labels)
        if labels.merged:
            self.notes.append(note_on(name, MERGED))
        return labels

    def categories(self, name: str) -> Levels:
        """The column as classes or levels. A DataFrame marks its own gaps, so its labels are taken as they stand."""
        if not self.sheet.unnormalized:
            return self.labels(name, words=["none", *self.na_as_code(name)])
        as_given = replace(self, sheet=self.sheet.unnormalized)
        text = as_given.without_missing(name, self._undeclared(cells.MISSING)).columns[name]
        return Levels.of(text, exact=True, normalize=as_typed)

    def holds_codes(self, name: str) -> bool:
        """Whether a DataFrame's column is categorical by its type, or is text such as 02139, which is no amount."""
        kind, text = self.sheet.types.get(name), self.sheet.columns[name]
        return kind == "categorical" or (kind == "string" and bool(cells.matching(text, r"0\d+").any()))

    def _undeclared(self, words: Iterable[str]) -> list[str]:
        declared = set(map(loosely, self.table.missing or ()))
        return [word for word in words if word not in declared]

    def na_as_code(self, name: str) -> list[str]:
        """The word NA, if it is a label here. Beside EU or ZA, it is North America or Namibia."""
        spellings = distinct(self.sheet.columns[name])[1]
        return ["na"] if cells.matching(spellings, "[A-MO-Z][A-Z]|N[B-NP-Z]").any() else []

    def require(self, name: str, labels: Levels, key: str, chosen: tuple[str, ...], every: bool = False) -> Array:
        """The rows with a chosen label. An extract may lack a rare outcome, but a misspelt site would change sides."""
        absent = [label for label in chosen if labels.find(label) is None]
        problem = f"no row of column '{name}' is {' or '.join(map(repr, absent))}, named in data.{key}"
        if len(absent) == len(chosen) or (absent and every):
            raise InputError(f"{self.sheet.origin}: {problem}. Check its spelling in the file, or take it out.")
        if absent:
            self.notes.append(f"In the table, {problem}.")
        rows, bare = labels.among(chosen), {label.casefold().strip(_PUNCTUATION) for label in chosen}
        strays = [level for level in labels.levels if level.casefold().strip(_PUNCTUATION) in bare]
        wrong = labels.among(level for level in strays if level != level.strip(_PUNCTUATION)) & ~rows
        if wrong.any():
            problem = f"a label from data.{key} with stray punctuation. Correct it, or list it there too."
            raise self.sheet.error(name, wrong, problem)
        if (labels.loosely_among(chosen) & ~rows).any() and not labels.exact:
            self.notes.append(
                note_on(name, "In {subject}, codes that differ in leading or trailing zeros count as different labels.")
            )
        return rows


@dataclass(frozen=True)
class RowValues:
    """A column that decides which rows can be used: the outcome, or the side of the shift."""

    values: Array
    unusable: dict[str, Array]  # by the reason for which those rows are dropped
    labels: Levels | None = None
    recoded: frozenset[str] = frozenset()  # labels of a binary outcome that become another, 0 or 1


def _binary(columns: Columns) -> RowValues:
    table, name = columns.table, columns.table.outcome
    if table.positive is None:
        labels = Levels.of(columns.without_missing(name).columns[name])
        other = (labels.codes >= 0) & ~labels.loosely_among(("0", "1", "false", "true"))
        if other.any():
            raise columns.sheet.error(name, other, NOT_BINARY)
        return RowValues(labels.loosely_among(("1", "true")), {"the outcome is missing": labels.codes < 0})
    labels = columns.labels(name, (*table.positive, *(table.negative or ())))
    positive = columns.require(name, labels, "positive", table.positive)
    unusable = {"the outcome is missing": labels.codes < 0}
    if table.negative:
        negative = columns.require(name, labels, "negative", table.negative)
        both = positive & negative
        if both.any():
            raise columns.sheet.error(name, both, "a label is under both data.positive and data.negative.")
        unusable["the outcome is neither positive nor negative"] = ~positive & ~negative
    elif len(np.unique(labels.codes[(labels.codes >= 0) & ~positive])) > 1:
        columns.notes.append(
            f"Several labels of '{name}' count as negative. List data.negative to drop any that are not."
        )
    kept = ~np.any(list(unusable.values()), axis=0)
    events, others = (
        {loosely(labels.levels[code]) for code in np.unique(labels.codes[kept & rows])}
        for rows in (positive, ~positive)
    )
    return RowValues(positive, unusable, recoded=frozenset(events - {"1", "true"} | others - {"0", "false"}))


def _multiclass(columns: Columns) -> RowValues:
    name = columns.table.outcome
    labels = columns.categories(name) if cells.is_text(columns.sheet.columns[name]) else columns.labels(name)
    if len(labels.levels) > min(limits.LEVELS, max(MOST_NUMBERED_CLASSES, len(labels.codes) / 2)):
        raise InputError(
            f"{columns.sheet.origin}: column '{name}' has {len(labels.levels):,} classes. "
            f"The limit is {limits.LEVELS}, with two rows a class. For a continuous outcome, set data.task: regression."
        )
    return RowValues(labels.codes, {"the outcome is missing": labels.codes < 0}, labels)


def _regression(columns: Columns) -> RowValues:
    values = columns.numbers(columns.table.outcome, f"{AS_MISSING} For classes, set data.task: multiclass.")
    return RowValues(values, {"the outcome is missing": np.isnan(values)})


OUTCOME_READERS = {"binary": _binary, "multiclass": _multiclass, "regression": _regression}


def read_sides(columns: Columns, shift: Shift | None) -> RowValues:
    """True for a row on the shifted side."""
    if shift is None:
        return RowValues(np.zeros(len(columns.sheet.lines), bool), {})
    reason = "the shift column is missing"
    if not shift.source:
        is_late, unknown = _from_start(columns, shift.column, shift.start)
        return RowValues(is_late, {reason: unknown})
    sites = columns.labels(shift.column, shift.source, columns.na_as_code(shift.column))
    is_shifted = ~columns.require(shift.column, sites, "shift.source", shift.source, every=True)
    doubtful = cells.matching(columns.sheet.columns[shift.column], "(?i)na|none") & is_shifted
    if (doubtful & (sites.codes >= 0)).any() and not columns.table.not_missing:
        columns.notes.append(
            f"Rows whose '{shift.column}' is NA count as shifted. If it means unknown, list it in data.missing."
        )
    if (doubtful & (sites.codes < 0)).any() and not columns.table.missing:
        columns.notes.append(
            f"Rows whose '{shift.column}' is NA or None are dropped. If it is a site, list it in data.not_missing."
        )
    return RowValues(is_shifted, {reason: sites.codes < 0}, sites)


def read_times(columns: Columns, name: str) -> Array:
    """Days, or the column's own numbers; NaN where missing."""
    sheet, date_format = columns.without_missing(name), columns.table.date_format
    if date_format or cells.is_text(sheet.columns[name]):
        days = dates(sheet, name, date_format)
        return np.where(np.isnat(days), np.nan, days.astype(float))
    values = columns.numbers(name, AS_MISSING)
    return _without_nines(values, sheet.columns[name], np.nanmedian(values) if np.isfinite(values).any() else 0)


def _without_nines(values: Array, text: Any, near: float) -> Array:
    """Blank a run of nines among years, or days written as 20240131, where it stands for unknown."""
    for nines, low, high in (("9999", 1800, 2200), (r"9999\d{4}", 1800e4, 2200e4)):
        if low < near < high and low < np.nanmedian(values[values < high].tolist() or [0]) < high:
            values = np.where(cells.matching(pc.utf8_rtrim(text, ".0"), nines), np.nan, values)
    return values


def _from_start(columns: Columns, name: str, start: float | datetime.date) -> tuple[Array, Array]:
    sheet, date_format = columns.without_missing(name), columns.table.date_format
    if not isinstance(start, datetime.date):
        holds_dates = date_format or cells.is_text(sheet.columns[name])
        if not (holds_dates and start.is_integer() and 1 <= start <= 9999):
            values = _without_nines(columns.numbers(name, AS_MISSING), sheet.columns[name], start)
            return values >= start, np.isnan(values)
        start = datetime.date(int(start), 1, 1)
    days = dates(sheet, name, date_format, start)
    return days >= np.datetime64(start), np.isnat(days)
