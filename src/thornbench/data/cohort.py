"""A user's table as a cohort: outcomes, sides and features, with every dropped row accounted for."""

import datetime
import functools
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import file_digest
from thornbench.core.records import Array
from thornbench.data.files import cells
from thornbench.data.files.sheet import Sheet, Wanted, header_key, read
from thornbench.data.table import Table

# A text feature with more levels than this, most starting with a digit, is a misread measurement.
MOST_NUMBER_LIKE_LEVELS = 12


@dataclass(frozen=True)
class Feature:
    """Numbers, or codes into `levels`; NaN where missing."""

    name: str
    values: Array
    levels: list[str] | None = None


@dataclass(frozen=True)
class Cohort:
    features: list[Feature]
    outcomes: Array
    is_shifted: Array
    patients: Array  # one code a patient; without `group`, one a row
    dropped: dict[str, int]
    notes: list[str]


def load(table: Table) -> Cohort:
    """The last file read is remembered by its content, because a book asks for it once a page."""
    if table.path and table.path.is_file() and table.path.stat().st_size <= limits.TABLE_BYTES:
        return _remembered(table, file_digest(table.path))
    return _read(table)


@functools.lru_cache(maxsize=1)
def _remembered(table: Table, _content: str) -> Cohort:
    return _read(table)


def _read(table: Table) -> Cohort:
    columns = [table.outcome, table.shift.column, *table.features, *([table.group] if table.group else [])]
    source = table.path if table.frame is None else table.frame
    sheet = read(source, Wanted(columns), table.encoding, table.sheet, table.decimal)
    notes: list[str] = []
    outcomes, has_outcome, listed = _outcomes(sheet, table, notes)
    is_shifted, has_side = _sides(sheet, table, notes)
    reasons = {
        "the outcome is missing": ~has_outcome,
        "the outcome is neither positive nor negative": ~listed,
        "the shift column is missing": ~has_side,
    }
    patients = np.arange(len(outcomes))
    if table.group:
        patients, _ = cells.labels(sheet, table.group, exact_numbers=True)
        reasons["the patient's ID is missing"] = cells.is_missing(sheet.columns[table.group])
        in_source = patients[~is_shifted & ~np.any(list(reasons.values()), axis=0)]
        reasons["the row is shifted, but its patient is in the source too"] = is_shifted & np.isin(patients, in_source)
    kept, dropped = np.ones(len(outcomes), bool), {}
    for reason, rows in reasons.items():
        if count := int((kept & rows).sum()):
            dropped[reason] = count
        kept &= ~rows
    for side, rows in (("source", kept & ~is_shifted), ("shifted", kept & is_shifted)):
        if not rows.any():
            why = f" Rows were dropped where {'; '.join(dropped)}." if dropped else ""
            raise InputError(
                f"{sheet.origin}: no row is on the {side} side of '{table.shift.column}'. Check data.shift.{why}"
            )
        if len(np.unique(outcomes[rows])) == 1:
            raise InputError(
                f"{sheet.origin}: column '{table.outcome}' has only one class on the {side} side. "
                "Check data.positive and data.shift."
            )
    sheet = Sheet(sheet.origin, {name: sheet.columns[name].filter(kept) for name in table.features}, sheet.lines[kept])
    features = [_feature(sheet, name, table) for name in table.features]
    # Numbered as they first appear, so that draws do not depend on how IDs are spelled.
    _, first_rows, codes = np.unique(patients[kept], return_index=True, return_inverse=True)
    return Cohort(features, outcomes[kept], is_shifted[kept], first_rows.argsort().argsort()[codes], dropped, notes)


def _among(codes: Array, levels: list[str], chosen: tuple[str, ...]) -> Array:
    wanted = set(map(cells.label, chosen))
    return np.isin(codes, [code for code, level in enumerate(levels) if level in wanted])


def _require_labels(sheet: Sheet, column: str, key: str, chosen: tuple[str, ...], notes: list[str]) -> None:
    """An extract may lack a rare outcome, which is a note. A misspelt site would change sides, which is an error."""
    codes, levels = cells.labels(sheet, column)
    absent = [name for name in chosen if cells.label(name) not in levels]
    problem = f"no row of column '{column}' is {' or '.join(map(repr, absent))}, named in data.{key}"
    if len(absent) == len(chosen) or (absent and key == "shift.source"):
        raise InputError(f"{sheet.origin}: {problem}. Check its spelling and the file's encoding, or take it out.")
    if absent:
        notes.append(f"In the table, {problem}.")
    bare = {cells.label(name).strip(".,;:!?*'\"") for name in chosen}
    strays = tuple(level for level in set(levels) - set(map(cells.label, chosen)) if level.strip(".,;:!?*'\"") in bare)
    if strays:
        problem = f"a label from data.{key} with stray punctuation. Correct it, or list it there too."
        raise sheet.error(column, _among(codes, levels, strays), problem)


def _outcomes(sheet: Sheet, table: Table, notes: list[str]) -> tuple[Array, Array, Array]:
    codes, levels = cells.labels(sheet, table.outcome)
    named = _among(codes, levels, (*(table.positive or ()), *(table.negative or ())))
    present = named | ~(cells.is_missing(sheet.columns[table.outcome]) | _among(codes, levels, table.missing or ()))
    if table.positive is None:
        if (other := present & ~_among(codes, levels, ("0", "1", "false", "true"))).any():
            problem = "the outcome is not 0/1 or true/false. Name the event in data.positive."
            raise sheet.error(table.outcome, other, problem)
        return _among(codes, levels, ("1", "true")), present, present
    _require_labels(sheet, table.outcome, "positive", table.positive, notes)
    positive = _among(codes, levels, table.positive)
    if table.negative:
        _require_labels(sheet, table.outcome, "negative", table.negative, notes)
        return positive, present, named
    if len(np.unique(codes[present & ~positive])) > 1:
        notes.append(
            f"Several labels of '{table.outcome}' count as negative. List data.negative to drop any that are not."
        )
    return positive, present, present


def _sides(sheet: Sheet, table: Table, notes: list[str]) -> tuple[Array, Array]:
    column, start = table.shift.column, table.shift.start
    if table.shift.source:
        _require_labels(sheet, column, "shift.source", table.shift.source, notes)
        codes, levels = cells.labels(sheet, column)
        in_source = _among(codes, levels, table.shift.source)
        # "NA" may be a site, such as Namibia, so only the unmistakable spellings are missing here.
        unknown = _among(codes, levels, ("n/a", "#n/a", "nan", "null", *(table.missing or ())))
        if (_among(codes, levels, ("na",)) & ~in_source & ~unknown).any():
            notes.append(f"Rows whose '{column}' is NA count as shifted. If it means unknown, list it in data.missing.")
        return ~in_source, in_source | ((codes >= 0) & ~unknown)
    sheet = _blank_missing(sheet, column, table)
    text = sheet.columns[column]
    if not isinstance(start, datetime.date):
        holds_dates = table.date_format or cells.looks_numeric(text).sum() < (~cells.is_missing(text)).sum() / 2
        if not (holds_dates and start.is_integer() and 1 <= start <= 9999):
            values = cells.numbers(sheet, column, table.decimal, "Correct it, or leave it empty.")
            return values >= start, ~np.isnan(values)
        start = datetime.date(int(start), 1, 1)
    days = cells.dates(sheet, column, table.date_format)
    return days >= np.datetime64(start), ~np.isnat(days)


def _blank_missing(sheet: Sheet, column: str, table: Table) -> Sheet:
    """Empty the cells that the study's `missing` key names."""
    if not table.missing:
        return sheet
    blank = _among(*cells.labels(sheet, column), table.missing)
    return replace(sheet, columns={**sheet.columns, column: pc.if_else(blank, "", sheet.columns[column])})


def _feature(sheet: Sheet, name: str, table: Table) -> Feature:
    sheet = _blank_missing(sheet, name, table)
    text = sheet.columns[name]
    declared = header_key(name) in map(header_key, table.categorical)
    remedy = "Correct it, name it under data.missing, or list the column under data.categorical."
    present = ~cells.is_missing(text)
    if not declared and 2 * cells.looks_numeric(text).sum() >= present.sum():
        return Feature(name, cells.numbers(sheet, name, table.decimal, remedy))
    codes, levels = cells.labels(sheet, name)
    number_like = cells.matching(pa.array(levels, pa.string()), r"[^\pL\d]*\d.*").sum()
    if not declared and number_like > max(MOST_NUMBER_LIKE_LEVELS, len(levels) / 2):
        problem = (
            "not a plain number such as -1.5. Remove units, bounds and brackets, "
            "or list the column under data.categorical."
        )
        raise sheet.error(name, present & ~cells.looks_numeric(text), problem)
    if len(levels) > limits.LEVELS:
        raise InputError(
            f"{sheet.origin}: column '{name}' has {len(levels):,} categories, over the limit of {limits.LEVELS}. "
            "If it is an ID or free text, take it out of data.features."
        )
    return Feature(name, np.where(codes < 0, np.nan, codes), levels)
