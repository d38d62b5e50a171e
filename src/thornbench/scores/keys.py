"""Columns of text as the long table's keys: names for models, test sets and metrics, and numbers for the others."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.labels import Levels, as_typed, distinct
from thornbench.io.sheet import Sheet
from thornbench.scores.layout import without_prefix

_NUMBERED = re.compile(r"(\D*?)(\d{1,15})(\D*)")


class Numbered(NamedTuple):
    numbers: Array  # for each row; NaN where it is empty
    labels: dict[int, str]  # of the numbers, unless the file's own were numbers


def names_in(sheet: Sheet, columns: Sequence[str]) -> pd.Categorical:
    """Read names as they were typed, less the apostrophe with which a CSV keeps a label from being a formula."""
    places, combinations = _combinations([_labels_as_typed(sheet.columns[name]) for name in columns])
    names = []
    for labels in combinations:
        first, *others = (re.sub(r"^'(?=[-=+@])", "", label) for label in labels)
        settings = [f"{without_prefix(name)}={label}" for name, label in zip(columns[1:], others, strict=True) if label]
        names.append(", ".join(filter(None, [first, *settings])) or None)
    codes, categories = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(codes[places], pd.Index(categories, dtype=str))


def runs_in(sheet: Sheet, columns: Sequence[str]) -> Numbered:
    """Number the draws or seeds. Whole numbers stay, however they are written, and letter case does not count."""
    if own := _plain_counts(sheet, columns):
        return own
    numbers = np.full(len(sheet.lines), np.nan)
    filled = ~np.any([_is_gap(sheet, name) for name in columns], axis=0)
    if not filled.any():
        return Numbered(numbers, {})
    levels = [Levels.of(sheet.columns[name].filter(filled)) for name in columns]
    places, combinations = _combinations([(each.codes, each.levels) for each in levels])
    given = np.array([as_number(each[0]) for each in combinations])
    labels: dict[int, str] = {}
    if len(columns) > 1 or not ((given >= 0) & (given < 2**53)).all():
        given, labels = _numbered(columns, combinations, _natural)
    numbers[filled] = given[places]
    if (given % 1).any():
        problem = "not a whole number. Number the runs 1, 2, 3, or give them names."
        raise sheet.error(columns[0], numbers % 1 > 0, problem)
    return Numbered(numbers, labels)


def questions_in(sheet: Sheet, columns: Sequence[str]) -> Numbered:
    """Number the questions. An identifier is text: 1.1 is not 1.10, aB is not Ab, and a question may be called None."""
    if own := _plain_counts(sheet, columns):
        return own
    places, combinations = _combinations([_labels_as_typed(sheet.columns[name]) for name in columns])
    is_whole = np.array([all(labels) for labels in combinations])
    given = np.full(len(combinations), np.nan)
    given[is_whole], labels = _numbered(columns, [labels for labels in combinations if all(labels)], str)
    return Numbered(given[places], labels)


def groups_in(keys: pd.DataFrame) -> Array:
    """Number the rows, alike where their keys are alike, with numbers that are small enough for `np.bincount`."""
    groups = np.zeros(len(keys), int)
    for _, column in keys.items():
        if column.dtype == "category":
            codes = column.cat.codes.to_numpy()
        elif column.max() < len(keys):  # draws or seeds that can serve as their own codes
            codes = column.fillna(-1).to_numpy(int)
        else:
            codes = pd.factorize(column)[0]
        lowest, highest = int(codes.min()), int(codes.max())  # an empty cell's code is -1
        if lowest < highest:
            groups = groups * (highest - lowest + 1) + codes - lowest
        if groups.max() > 4 * len(keys):  # hashing is slow, so it is put off until the numbers grow large
            groups = pd.factorize(groups)[0]
    return groups


def as_number(label: str) -> float:
    try:
        return float(re.sub(",0+$", "", label).replace("_", "?"))
    except ValueError:
        return np.nan


def _is_gap(sheet: Sheet, column: str) -> Array:
    text = sheet.columns[column]
    is_blank = np.asarray(pc.is_in(text, pa.array(["", "-"])))
    return is_blank if sheet.typed else is_blank | cells.is_missing(text)


def _plain_counts(sheet: Sheet, columns: Sequence[str]) -> Numbered | None:
    """Read one column of 0, 1, 2 the quick way. For any other, give None."""
    places, text = distinct(sheet.columns[columns[0]])
    if len(columns) > 1 or not cells.matching(text, r"0|[1-9]\d{0,14}").all():
        return None
    return Numbered(np.asarray(pc.cast(text, pa.float64()))[places], {})


def _labels_as_typed(text: Any) -> tuple[Array, list[str]]:
    places, written = distinct(text)
    codes, labels = pd.factorize(np.array([as_typed(cell) for cell in written.to_pylist()], object))
    return codes[places], labels.tolist()


def _combinations(columns: list[tuple[Array, list[str]]]) -> tuple[Array, list[tuple[str, ...]]]:
    """Combine the columns' codes and labels into a code for each row, and the labels that each code stands for."""
    places = columns[0][0]
    for codes, labels in columns[1:]:
        places = pd.factorize(places * len(labels) + codes)[0]
    examples = np.zeros(places.max() + 1, int)
    examples[places] = np.arange(len(places))
    return places, list(zip(*([labels[code] for code in codes[examples]] for codes, labels in columns), strict=True))


def _numbered(
    columns: Sequence[str], combinations: list[tuple[str, ...]], order: Callable[[str], Any]
) -> tuple[Array, dict[int, str]]:
    """Number labels: `fold_3` is 3, and others, such as "repeat 2, fold 1", count from 1 in this order."""
    headings = [without_prefix(name) for name in columns]
    names = [
        ", ".join(f"{name} {label}" if label.isdigit() else label for name, label in zip(headings, labels, strict=True))
        for labels in combinations
    ]
    numbers = _own_numbers(names)
    if not numbers:
        ranks = {name: rank for rank, name in enumerate(sorted(names, key=order), 1)}
        numbers = [ranks[name] for name in names]
    return np.array(numbers), dict(sorted(zip(numbers, names, strict=True)))


def _own_numbers(names: list[str]) -> list[int]:
    """The number in each name, if the names differ in nothing else."""
    matches = [match for match in map(_NUMBERED.fullmatch, names) if match]
    numbers = [int(match[2]) for match in matches]
    frames = {(match[1], match[3]) for match in matches}
    return numbers if len(set(numbers)) == len(names) and len(frames) == 1 else []


def _natural(name: str) -> list[Any]:
    parts = re.split(r"(\d+)", name)
    return [(len(part.lstrip("0")), part) if place % 2 else part for place, part in enumerate(parts)]
