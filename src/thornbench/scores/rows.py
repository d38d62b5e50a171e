"""The rows of a score file that are runs, and each one's draw, seed, model, test set and metric."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.columns import listed
from thornbench.io import cells
from thornbench.io.labels import Labels
from thornbench.io.sheet import Opened, Sheet, header_key
from thornbench.scores.layout import Layout, UnclearError, resolve
from thornbench.scores.names import bare

_SUMMARY = (
    r"(?i)\W*(mean|avg|average|median|min(imum)?|max(imum)?|s\.?d|st(an)?d(ard)?|st\.? ?dev|se|sem|stderr|var(iance)?"
    r"|total|sum|count|range|overall|summary|best|worst|iqr|ci|\d\d ?%)(s|ev|dev)?([\W_]\D*|\W.*[)%])?"
)
_FINISHED, _UNFINISHED = "(?i)finished|completed?|success|ok|", "(?i)failed|crashed|killed|running|scheduled|preempted"
_NUMBERED = re.compile(r"(\D*?)(\d{1,15})(\D*)")


@dataclass(frozen=True)
class Rows:
    keep: Array  # which of the file's rows these are
    keys: pd.DataFrame  # a column for each key that the rows give
    unfinished: Array  # by a tracker's own account
    draw_labels: dict[int, str]
    notes: list[str]


def rows_of(table: Opened, layout: Layout, where: Mapping[str, Sequence[str]]) -> Rows:
    wanted = {resolve(table, [name])[0]: values for name, values in where.items()}
    states = [name for name in table.header if header_key(name) in ("state", "status")][:1]
    names = [name for columns in layout.keys.values() for name in columns]
    sheet = table.select([*names, *wanted, *states], extra=[0])
    keep, notes = ~_repeats_header(table), []
    for name, values in wanted.items():
        keep[keep] = _where(sheet.only(keep), name, values)
    if (summary := keep & _summaries(sheet, layout, table.header[0])).any():
        lines = listed([str(line) for line in sheet.lines[summary]])
        notes.append(f"Rows that sum up others, such as a mean, are not runs and were left out: line {lines}.")
        keep &= ~summary
    if not keep.any():
        raise UnclearError(f"{table.origin} has summaries and no runs. Export one row for each run.")
    sheet = sheet.only(keep)
    keys, labels = {}, {}
    for key, columns in layout.keys.items():
        if key in ("draw", "seed"):
            keys[key], labels[key] = _numbers(sheet, columns)
        else:
            keys[key] = _labels(sheet, columns)
    frame = _without_idle_keys(pd.DataFrame(keys, index=range(len(sheet.lines))), layout)
    unfinished = np.zeros(len(frame), bool)
    if states and cells.matching(sheet.columns[states[0]], f"{_FINISHED}|{_UNFINISHED}").all():
        unfinished = cells.matching(sheet.columns[states[0]], _UNFINISHED)
    return Rows(keep, frame, unfinished, labels.get("draw", {}), notes)


def _repeats_header(table: Opened) -> Array:
    """As files do that were joined end to end."""
    named = [place for place, name in enumerate(table.header) if name not in ("", "index")][:8]
    columns, _ = table.fetch(named)
    same = [pc.equal(pc.utf8_trim(text, "\ufeff\r "), table.header[n]) for n, text in zip(named, columns, strict=True)]
    return np.all(list(map(np.asarray, same)), axis=0)


def _where(sheet: Sheet, name: str, values: Sequence[str]) -> Array:
    found = Labels.of(sheet.columns[name])

    def label(value: str) -> str | None:
        """A setting such as 1e-3 also finds 0.001."""
        same = [level for level in found.levels if "e" in level + value and _float(level) == _float(value)]
        return value if found.find(value) is not None else next(iter(same), None)

    chosen = {part: label(part) for value in values for part in ([value] if label(value) else value.split(","))}
    for value in (value for value in chosen if not chosen[value]):
        has = listed([f"'{level}'" for level in found.levels] or ["only empty cells"])
        raise InputError(f"{sheet.origin}: `where` leaves no row whose '{name}' is '{value}'. It has {has}.")
    return found.among(filter(None, chosen.values()))


def _summaries(sheet: Sheet, layout: Layout, first: str) -> Array:
    """A model may be called "mean" or "max", so only a row with no number of its own can be a summary."""
    counters = [sheet.columns[name] for key in ("draw", "seed") for name in layout.keys.get(key, ())]
    others = [text for name, text in sheet.columns.items() if not any(text is counter for counter in counters)]
    is_key = any(first in names for names in layout.keys.values())
    found = np.zeros(len(sheet.lines), bool)
    for text in counters or ([] if is_key else [sheet.columns[first]]):
        found |= cells.matching(text, _SUMMARY)
        # Under runs that are all numbered, a few rows with a word for a name, in whatever language.
        numbered, named = cells.matching(text, r".*\d.*") & ~found, cells.matching(text, r"\D*\pL\D*")
        below = np.arange(len(found)) > np.flatnonzero(numbered).max(initial=-1)
        if numbered.sum() >= 3 * max(int((named & below & ~found).sum()), 1) and not (named & ~below & ~found).any():
            found |= named & ~cells.is_missing(text)
    for text in others:
        found |= np.any([cells.is_missing(each) for each in counters], axis=0) & cells.matching(text, _SUMMARY)
    return found


def _labels(sheet: Sheet, columns: list[str]) -> Array:
    """Exactly as written, but for the apostrophe with which a CSV keeps a label from being a formula."""
    parts: list[Array] = []
    for name in columns:
        found = Labels.of(sheet.columns[name], exact=True)
        levels = [re.sub(r"^'(?=[-=+@])", "", level) for level in found.levels]
        named = levels if len(columns) == 1 or not parts else [f"{bare(name)}={level}" for level in levels]
        parts.append(np.array([*named, ""], object)[found.codes])
    joined = (
        parts[0]
        if len(parts) == 1
        else np.array([", ".join(filter(None, row)) for row in zip(*parts, strict=True)], object)
    )
    return np.where(joined == "", np.array(None), joined)


def _numbers(sheet: Sheet, columns: list[str]) -> tuple[Array, dict[int, str]]:
    """Whole numbers stay, `fold_3` is 3, and other labels are numbered from 1 in their natural order. NaN if empty."""
    found = [Labels.of(sheet.columns[name]) for name in columns]
    empty = np.any([cells.is_missing(sheet.columns[name]) for name in columns], axis=0)
    rows, codes = np.unique(np.column_stack([each.codes for each in found])[~empty], axis=0, return_inverse=True)
    parts = [[each.levels[code] for each, code in zip(found, row, strict=True)] for row in rows]
    labels = [
        ", ".join(f"{bare(n)} {p}" if p.isdigit() else p for n, p in zip(columns, row, strict=True)) for row in parts
    ]
    numbers = np.array([_float(row[0]) if len(row) == 1 else np.nan for row in parts])
    values = np.full(len(empty), np.nan)
    if ((numbers >= 0) & (numbers < 2**53)).all():
        values[~empty] = numbers[codes.ravel()]
        if (wrong := values % 1 > 0).any():
            raise sheet.error(columns[0], wrong, "not a whole number. Number the runs 1, 2, 3, or give them names.")
        return values, {}
    ranks = {label: rank for rank, label in enumerate(sorted(labels, key=_natural), 1)}
    given = _own_numbers(labels) or [ranks[label] for label in labels]
    values[~empty] = np.array(given)[codes.ravel()]
    return values, dict(zip(given, labels, strict=True))


def _float(label: str) -> float:
    try:
        return float(re.sub(",0+$", "", label).replace("_", "?"))
    except ValueError:
        return np.nan


def _own_numbers(labels: list[str]) -> list[int]:
    found = [match for match in map(_NUMBERED.fullmatch, labels) if match]
    numbers = [int(match[2]) for match in found]
    return numbers if len(set(numbers)) == len(labels) and len({(m[1], m[3]) for m in found}) == 1 else []


def _natural(label: str) -> list[Any]:
    return [
        (len(part.lstrip("0")), part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", label))
    ]


def _without_idle_keys(keys: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A `seed` that differs from row to row pairs nothing, and the release ignored a `model` column."""
    for key in layout.optional:
        others = keys.drop(columns=key)
        if len(others.columns) and not others.duplicated().any():
            pairs_runs = key == "seed" and "draw" in keys and keys[key].notna().all()
            if not (pairs_runs and (keys.groupby("draw")[key].nunique() == 1).all()):
                keys = others
    return keys
