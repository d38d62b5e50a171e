"""The rows of a score file that are runs, and each one's draw, seed, model, test set and metric."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.labels import Levels, distinct
from thornbench.io.sheet import Opened, Sheet, header_key
from thornbench.scores.layout import Layout, ScoreColumn, UnclearError, bare, spelt

NUMBERED_KEYS = ("draw", "seed")
_SUMMARY = (
    r"(?i)\W*(mean|avg|average|median|min(imum)?|max(imum)?|s\.?d|st(an)?d(ard)?|st\.? ?dev|se|sem|stderr|var(iance)?"
    r"|total|sum|count|range|overall|summary|best|worst|iqr|ci|\d\d ?%)(s|ev|dev)?([\W_]\D*|\W.*[)%])?"
)
_FINISHED, _UNFINISHED = "(?i)finished|completed?|success|ok|", "(?i)failed|crashed|killed|running|scheduled|preempted"
_NUMBERED = re.compile(r"(\D*?)(\d{1,15})(\D*)")


@dataclass(frozen=True)
class Rows:
    table: Opened
    layout: Layout
    keep: Array  # which of the table's rows these are
    lines: Array
    keys: pd.DataFrame  # a column for each key that the rows give: numbers, or categories
    unfinished: Array  # by a tracker's own account
    draw_labels: dict[int, str]
    notes: list[str]

    @cached_property
    def metric_names(self) -> list[str]:
        """As the file writes them, in its metric column or its headings."""
        if "metric" in self.keys:
            return list(self.keys["metric"].cat.categories)
        return list(dict.fromkeys(column.says["metric"] for column in self.layout.scores if "metric" in column.says))

    @cached_property
    def unnamed(self) -> list[ScoreColumn]:
        """The columns of scores whose metric the file does not say."""
        if "metric" in self.keys:
            return []
        return [column for column in self.layout.scores if "metric" not in column.says]


def rows_of(table: Opened, layout: Layout, where: Mapping[str, Sequence[str]]) -> Rows:
    wanted = {spelt(table, [name])[0]: values for name, values in where.items()}
    states = [name for name in table.header if header_key(name) in ("state", "status")][:1]
    names = [name for columns in layout.keys.values() for name in columns]
    sheet = table.select([*names, *wanted, *states], extra=[0])
    keep, notes = ~_repeats_header(table), []
    for name, values in wanted.items():
        keep[keep] = _where(sheet.only(keep), name, values)
    is_summary = keep & _summaries(sheet, layout, table.header[0])
    if is_summary.any():
        lines = listed(sheet.lines[is_summary])
        notes.append(f"Rows that sum up others, such as a mean, are not runs and were left out: line {lines}.")
        keep &= ~is_summary
    if not keep.any():
        raise UnclearError(f"{table.origin} has summaries and no runs. Export one row for each run.")
    sheet = sheet.only(keep)
    keys: dict[str, Any] = {}
    labels = {}
    for key, columns in layout.keys.items():
        if key in NUMBERED_KEYS:
            keys[key], labels[key] = _numbers(sheet, columns)
        else:
            keys[key] = _names(sheet, columns)
    frame = _without_idle_keys(pd.DataFrame(keys, index=range(len(sheet.lines))), layout)
    unfinished = np.zeros(len(frame), bool)
    if states and cells.matching(sheet.columns[states[0]], f"{_FINISHED}|{_UNFINISHED}").all():
        unfinished = cells.matching(sheet.columns[states[0]], _UNFINISHED)
    return Rows(table, layout, keep, sheet.lines, frame, unfinished, labels.get("draw", {}), notes)


def _repeats_header(table: Opened) -> Array:
    """As files do that were joined end to end."""
    places = [place for place, name in enumerate(table.header) if name not in ("", "index")][:8]
    columns, lines = table.fetch(places)
    repeats = np.ones(len(lines), bool)
    for place, text in zip(places, columns, strict=True):
        if repeats.any():
            repeats &= np.asarray(pc.equal(pc.utf8_trim(text, "\ufeff\r "), table.header[place]))
    return repeats


def _where(sheet: Sheet, name: str, values: Sequence[str]) -> Array:
    column = Levels.of(sheet.columns[name])

    def level_for(value: str) -> str | None:
        """A setting such as 1e-3 also finds 0.001."""
        if column.find(value) is not None:
            return value
        return next((each for each in column.levels if "e" in each + value and _float(each) == _float(value)), None)

    chosen = []
    for value in values:
        for part in [value] if level_for(value) else value.split(","):
            level = level_for(part)
            if not level:
                has = listed(f"'{each}'" for each in column.levels) or "only empty cells"
                raise InputError(f"{sheet.origin}: `where` leaves no row whose '{name}' is '{part}'. It has {has}.")
            chosen.append(level)
    return column.among(chosen)


def _summaries(sheet: Sheet, layout: Layout, first: str) -> Array:
    """A model may be called "mean" or "max", so only a row with no number of its own can be a summary."""
    counters = [name for key in NUMBERED_KEYS for name in layout.keys.get(key, ())]
    if not counters and any(first in names for names in layout.keys.values()):
        return np.zeros(len(sheet.lines), bool)
    is_summary, is_unnumbered = np.zeros((2, len(sheet.lines)), bool)
    for name in counters or [first]:
        rows, text = distinct(sheet.columns[name])
        is_summary |= cells.matching(text, _SUMMARY)[rows]
        is_empty = cells.is_missing(text)[rows]
        is_unnumbered |= is_empty
        # Under runs that are all numbered, a few rows with a word for a name, in whatever language.
        numbered = cells.matching(text, r".*\d.*")[rows] & ~is_summary
        named = cells.matching(text, r"\D*\pL\D*")[rows] & ~is_summary
        below = np.arange(len(rows)) > np.flatnonzero(numbered).max(initial=-1)
        if numbered.sum() >= 3 * max(named.sum(), 1) and below[named].all():
            is_summary |= named & ~is_empty
    if counters and is_unnumbered.any():
        for name in sheet.columns.keys() - counters:
            is_summary |= is_unnumbered & cells.matching(sheet.columns[name], _SUMMARY)
    return is_summary


def _combinations(columns: list[Levels]) -> tuple[Array, list[list[str]]]:
    """Each row's place among the different combinations of labels, and those in order of first appearance."""
    places = np.zeros(len(columns[0].codes), int)
    for column in columns:
        places = pd.factorize(places * (len(column.levels) + 1) + column.codes + 1)[0]
    examples = np.zeros(places.max() + 1, int)
    examples[places] = np.arange(len(places))
    labels = [np.array([*column.levels, ""], object)[column.codes[examples]] for column in columns]
    return places, np.column_stack(labels).tolist()


def _names(sheet: Sheet, columns: list[str]) -> pd.Categorical:
    """Exactly as written, but for the apostrophe with which a CSV keeps a label from being a formula."""
    places, combinations = _combinations([Levels.of(sheet.columns[name], exact=True) for name in columns])
    names = []
    for labels in combinations:
        first, *others = (re.sub(r"^'(?=[-=+@])", "", label) for label in labels)
        settings = [f"{bare(name)}={label}" for name, label in zip(columns[1:], others, strict=True) if label]
        names.append(", ".join(filter(None, [first, *settings])) or None)
    codes, categories = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(codes[places], pd.Index(categories, dtype=str))


def _numbers(sheet: Sheet, columns: list[str]) -> tuple[Array, dict[int, str]]:
    """Whole numbers stay, `fold_3` is 3, and other labels are numbered from 1 in their natural order. NaN if empty."""
    values = np.full(len(sheet.lines), np.nan)
    filled = ~np.any([cells.is_missing(sheet.columns[name]) for name in columns], axis=0)
    if not filled.any():
        return values, {}
    places, combinations = _combinations([Levels.of(sheet.only(filled).columns[name]) for name in columns])
    numbers = np.array([_float(labels[0]) for labels in combinations])
    if len(columns) == 1 and ((numbers >= 0) & (numbers < 2**53)).all():
        values[filled] = numbers[places]
        if (numbers % 1).any():
            problem = "not a whole number. Number the runs 1, 2, 3, or give them names."
            raise sheet.error(columns[0], values % 1 > 0, problem)
        return values, {}
    names = [_run_name(columns, labels) for labels in combinations]
    ranks = {name: rank for rank, name in enumerate(sorted(names, key=_natural), 1)}
    given = _own_numbers(names) or [ranks[name] for name in names]
    values[filled] = np.array(given)[places]
    return values, dict(sorted(zip(given, names, strict=True)))


def _run_name(columns: list[str], labels: list[str]) -> str:
    """As in "repeat 2, fold 1"."""
    pairs = zip(columns, labels, strict=True)
    return ", ".join(f"{bare(name)} {label}" if label.isdigit() else label for name, label in pairs)


def _float(label: str) -> float:
    try:
        return float(re.sub(",0+$", "", label).replace("_", "?"))
    except ValueError:
        return np.nan


def _own_numbers(names: list[str]) -> list[int]:
    """The number in each name, if the names differ in nothing else."""
    matches = [match for match in map(_NUMBERED.fullmatch, names) if match]
    numbers = [int(match[2]) for match in matches]
    frames = {(match[1], match[3]) for match in matches}
    return numbers if len(set(numbers)) == len(names) and len(frames) == 1 else []


def _natural(name: str) -> list[Any]:
    parts = re.split(r"(\d+)", name)
    return [(len(part.lstrip("0")), part) if place % 2 else part for place, part in enumerate(parts)]


def _without_idle_keys(keys: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A `seed` that differs from row to row pairs nothing, and the release ignored a `model` column."""
    for key in layout.optional:
        others = keys.drop(columns=key)
        if len(others.columns) and not others.duplicated().any():
            pairs_runs = key == "seed" and "draw" in keys and keys[key].notna().all()
            if not (pairs_runs and (keys.groupby("draw")[key].nunique() == 1).all()):
                keys = others
    return keys
