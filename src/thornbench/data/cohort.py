"""A user's table as a cohort: outcomes, sides and features, with every dropped row accounted for."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import file_digest
from thornbench.core.outcomes import Binary, Outcome, outcome_of
from thornbench.core.records import Array
from thornbench.data import identifiers
from thornbench.data.columns import AS_MISSING, OUTCOME_READERS, Columns, read_sides, read_times
from thornbench.data.keys import Subgroups, TableKeys
from thornbench.data.subgroups import Division
from thornbench.display import privacy
from thornbench.io import cells
from thornbench.io.formats import read
from thornbench.io.labels import distinct
from thornbench.io.sheet import header_key
from thornbench.metrics.observed import read_outcomes

# A text feature with more levels than this, most starting with a digit, is a misread measurement.
MOST_NUMBER_LIKE_LEVELS = 12
POOLED = "other sites"
OTHER_LEVELS = "(other levels)"
RESERVED_TESTS = ("held_out", "shifted", "each", "train", POOLED)


@dataclass(frozen=True)
class Feature:
    """Numbers, or codes into `levels`; NaN where missing."""

    name: str
    values: Array
    levels: list[str] | None = None


@dataclass(frozen=True)
class Cohort:
    features: list[Feature]
    outcomes: Array  # booleans, codes into `classes`, or floats
    is_shifted: Array
    patients: Array  # one code a group; without `group`, one a row
    dropped: dict[str, int]
    notes: list[str]
    outcome: Outcome = field(default_factory=Binary)
    sites: Mapping[str, Array] = field(default_factory=dict)  # the rows of each test set that `shift.each` adds
    classes: list[str] = field(default_factory=list)  # of a multi-class outcome
    ids: Mapping[str, Array] = field(default_factory=dict)  # codes of the columns that look like IDs, `group` aside
    divisions: Sequence[Division] = ()
    times: Array | None = None  # numbers that order the rows, for a design that goes forward
    recoded: frozenset[str] = frozenset()  # labels of a binary outcome that models see as another, 0 or 1
    outcome_type: str | None = None  # of a DataFrame's column

    @functools.cached_property
    def labels(self) -> Array | None:
        """The classes as models and scorers get them: in a DataFrame's own type, or else whole numbers or text."""
        if not self.classes:
            return None
        if self.outcome_type == "boolean":
            return np.array(self.classes) == "True"
        are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in self.classes)
        return np.array(self.classes).astype(int if are_numbers and self.outcome_type != "string" else str)

    def class_counts(self, rows: Array) -> Array:
        """Count these rows in each class. A continuous outcome has one."""
        codes = self.outcomes[rows].astype(int) if self.outcome.classes else np.zeros(len(self.outcomes[rows]), int)
        return np.bincount(codes, minlength=self.outcome.classes)

    def individuals(self, rows: Array) -> int:
        """The fewest individuals that these rows may be about."""
        codes = [self.patients, *self.ids.values()]
        return min(len(pd.unique(each[rows])) for each in codes)


def load(table: TableKeys, time: str | None = None) -> Cohort:
    """Read a table, with the column `time` that orders it. The last file is remembered, as a book asks once a page."""
    if table.path and table.path.is_file() and table.path.stat().st_size <= limits.TABLE_BYTES:
        return _remembered(table, time, file_digest(table.path))
    return _read(table, time)


@functools.lru_cache(maxsize=1)
def _remembered(table: TableKeys, time: str | None, _content: str) -> Cohort:
    return _read(table, time)


def _read(table: TableKeys, time: str | None = None) -> Cohort:
    names = [table.outcome, *([table.shift.column] if table.shift else []), *table.features]
    names += [each.column for each in table.subgroups] + ([time] if time else [])
    source = table.path if table.frame is None else table.frame
    wanted = [*names, table.group] if table.group else names
    sheet = read(source, wanted, table.encoding, table.sheet, table.decimal, identifiers.named_like_one)
    cells.refuse_second_header(sheet, names)
    columns = Columns(sheet, table)
    outcomes, sides = OUTCOME_READERS[table.task](columns), read_sides(columns, table.shift)
    reasons = outcomes.unusable | sides.unusable
    times = read_times(columns, time) if time else None
    if times is not None:
        reasons["the time is missing"] = np.isnan(times)
    groups = _groups(columns, table.group, sides.values, reasons) if table.group else np.arange(len(sheet.lines))
    kept, dropped = np.ones(len(groups), bool), {}
    for reason, rows in reasons.items():
        if count := int((kept & rows).sum()):
            dropped[reason] = count
        kept &= ~rows
    values, is_shifted, classes = outcomes.values[kept], sides.values[kept], []
    _require_usable(columns, values, is_shifted, dropped)
    if outcomes.labels:
        outcome, values, present = read_outcomes(values, table.task)
        assert present is not None
        classes = [outcomes.labels.levels[code] for code in present]
    else:
        outcome = outcome_of(table.task)
    usable = replace(columns, sheet=sheet.only(kept))
    features = [_feature(usable, name) for name in table.features]
    # Numbered as they first appear, so that draws do not depend on how IDs are spelled.
    _, first_rows, codes = np.unique(groups[kept], return_index=True, return_inverse=True)
    patients = first_rows.argsort().argsort()[codes]
    ids = identifiers.find(usable.sheet, table, {feature.name for feature in features if feature.levels})
    cohort = Cohort(features, values, is_shifted, patients, dropped, columns.notes, outcome, {}, classes, ids)
    divisions = [_division(usable, each, cohort) for each in table.subgroups]
    cohort = replace(
        cohort,
        divisions=divisions,
        recoded=outcomes.recoded,
        times=None if times is None else times[kept],
        outcome_type=sheet.types.get(table.outcome),
    )
    if not table.group:
        every = [values, is_shifted, *(feature.values for feature in features)]
        identifiers.warn_of_repeats(ids, every, columns.notes)
    if table.shift and table.shift.each and sides.labels:
        sites = _sites(cohort, sides.labels.codes[kept], sides.labels.levels, columns)
        return replace(cohort, sites=sites)
    return cohort


def _groups(columns: Columns, name: str, is_shifted: Array, reasons: dict[str, Array]) -> Array:
    """Code each row's ID, as exact text, and add to the `reasons` for dropping rows."""
    text = columns.sheet.columns[name]
    groups, ids = distinct(text)
    if len(pc.unique(pc.utf8_lower(ids))) < len(ids) and not columns.table.exact_labels:
        columns.notes.append(f"Some IDs in '{name}' differ only in letter case, and count as different.")
    reasons["the group is missing"] = cells.is_missing(text)
    in_source = groups[~is_shifted & ~np.any(list(reasons.values()), axis=0)]
    reasons["the row is shifted, but its patient is in the source too"] = is_shifted & np.isin(groups, in_source)
    return groups


def _require_usable(columns: Columns, outcomes: Array, is_shifted: Array, dropped: dict[str, int]) -> None:
    table, origin = columns.table, columns.sheet.origin
    why = f" Rows were dropped where {'; '.join(dropped)}." if dropped else ""
    if not len(outcomes):
        raise InputError(f"{origin}: no row can be used.{why}")
    sides = {" on the source side": ~is_shifted, " on the shifted side": is_shifted}
    for side, rows in sides.items() if table.shift else [("", ~is_shifted)]:
        if table.shift and not rows.any():
            raise InputError(f"{origin}: no row is{side} of '{table.shift.column}'. Check data.shift.{why}")
        if len(np.unique(outcomes[rows])) == 1:
            keys = ["data.positive" if table.task == "binary" else "data.outcome", *(["data.shift"] if side else [])]
            noun = "value" if table.task == "regression" else "class"
            raise InputError(
                f"{origin}: column '{table.outcome}' has only one {noun}{side}. Check {' and '.join(keys)}."
            )


def _feature(columns: Columns, name: str) -> Feature:
    table = columns.table
    text = (columns.without_missing(name) if table.missing else columns.sheet).columns[name]
    declared = header_key(name) in map(header_key, table.categorical) or columns.holds_codes(name)
    if not declared and not cells.is_text(text):
        remedy = "Correct it, name it under data.missing, or list the column under data.categorical."
        return Feature(name, columns.numbers(name, remedy))
    labels = columns.categories(name)
    number_like = cells.matching(pa.array(labels.levels, pa.string()), r"[^\pL\d]*\d.*").sum()
    if not declared and number_like > max(MOST_NUMBER_LIKE_LEVELS, len(labels.levels) / 2):
        problem = (
            "not a plain number such as -1.5. Remove units, bounds and brackets, "
            "or list the column under data.categorical."
        )
        raise columns.sheet.error(name, ~cells.is_missing(text) & ~cells.looks_numeric(text), problem)
    return Feature(name, np.where(labels.codes < 0, np.nan, labels.codes), labels.levels)


def _division(columns: Columns, subgroups: Subgroups, cohort: Cohort) -> Division:
    """One column's subgroups. Values that few individuals have are pooled and not named."""
    name = subgroups.column
    if subgroups.cuts:
        return Division.of_bands(name, columns.numbers(name, AS_MISSING), subgroups.cuts)
    labels = columns.categories(name)
    remedy = f"For numbers, give the cuts between bands, as in {{{name}: [65, 80]}}."
    division = Division.of(name, labels.levels, labels.codes, remedy)
    levels = [
        OTHER_LEVELS if privacy.is_small(cohort.individuals(labels.codes == code)) else level
        for code, level in enumerate(labels.levels)
    ]
    return Division.of(name, levels, labels.codes, remedy) if OTHER_LEVELS in levels else division


def _sites(cohort: Cohort, codes: Array, names: list[str], columns: Columns) -> dict[str, Array]:
    """The rows of each site with two classes large enough to publish. The other sites are pooled, unnamed."""

    def is_large(rows: Array) -> bool:
        large_classes = (cohort.class_counts(rows) > limits.SMALL_COUNT).sum()
        return (
            int(large_classes) >= (2 if cohort.outcome.classes else 1) and cohort.individuals(rows) > limits.SMALL_COUNT
        )

    shifted = np.flatnonzero(cohort.is_shifted)
    shifted = shifted[codes[shifted].argsort(kind="stable")]
    present, starts = np.unique(codes[shifted], return_index=True)
    sites, small = {}, []
    for code, rows in zip(present, np.split(shifted, starts[1:]), strict=True):
        name = names[code]
        while name.casefold() in RESERVED_TESTS or (name != names[code] and name in names):
            name = f"site {name}"
        if is_large(rows):
            sites[name] = rows
        else:
            small.append(rows)
    if len(sites) > limits.SITES:
        raise InputError(f"data.shift.each gives {len(sites):,} sites, over the limit of {limits.SITES}. Leave it out.")
    if small:
        note = f"{len(small):,} sites are" if len(small) > 1 else "1 site is"
        note += " too small to score or to publish alone, and pooled"
        pool = np.sort(np.concatenate(small))
        if is_large(pool):
            sites[POOLED] = pool
            columns.notes.append(f"{note} as the test set '{POOLED}'.")
        else:
            columns.notes.append(f"{note} with the rest in the test set 'shifted'.")
    return sites
