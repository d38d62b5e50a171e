"""Rows and columns that only sum up the others. A name raises the question, and the numbers answer it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thornbench.core.records import Array
from thornbench.core.runs import COLUMNS
from thornbench.io import cells
from thornbench.io.labels import distinct
from thornbench.io.sheet import RawTable, Sheet
from thornbench.scores import values

AGREEING = 0.9  # the share of a summary's numbers that must be the statistic
_AVERAGE = "mean|avg|average|overall|total|summary"
# What a summary may be called, and the statistics that it may then hold.
_STATISTICS = {
    _AVERAGE: "mean sum",
    "sum|count": "sum count",
    "min(imum)?|max(imum)?|best|worst|range": "min max range",
    r"median|iqr|\d\d ?%": "25% 50% 75% iqr",
    r"s\.?d|st(an)?d(ard|d?ev)?|st\.? ?dev|se|sem|stderr|var(iance)?|ci|\d\d ?% ?ci": "std std0 se ci var",
}


def summary_rows(table: RawTable, sheet: Sheet, rows: Array, keys: dict[str, list[str]], scores: list[str]) -> Array:
    """Find the summaries among these rows of a table. `sheet` has its keys and its first column."""
    roles = {name: key for key, names in keys.items() for name in names}
    if not {"draw", "question", "seed"} & set(keys) and table.header[0] not in scores:
        roles.setdefault(table.header[0], "draw")  # the rows are the runs, and this may hold their names
    suspects = {name: _suspects(sheet.columns[name], key) for name, key in roles.items()}
    found = np.zeros(len(rows), bool)
    if not any(suspects.values()) or table.header == list(COLUMNS):  # the long table itself holds only runs
        return found
    labels = pd.DataFrame({name: sheet.columns[name].to_pylist() for name in roles})
    scores = [name for name in scores if table.places(name) and values.kind_of(table, name) == "numbers"]
    numbers = pd.DataFrame({name: values.roughly(table, name) for name in scores}, labels.index, dtype=float)
    for name, words in suspects.items():
        others = rows & ~labels[name].isin(words).to_numpy()
        are_numbered = others.any() and cells.matching(sheet.columns[name], r"(?s).*\d.*|")[others].all()
        for word in words:
            own = rows & (labels[name] == word).to_numpy()
            beside = [each for each in roles if each != name and labels[each][own].isin(labels[each][others]).all()]
            groups = labels.groupby(beside).ngroup().to_numpy() if beside else np.zeros(len(labels), int)
            has_spreads = any(cells.matching(table.text(each), cells.WITH_SPREAD)[own].any() for each in scores)
            by_group = numbers.set_axis(groups)
            if has_spreads or _sums_up(word, by_group[own], by_group[others]):
                found |= own
            elif own.any() and roles[name] in ("draw", "seed", "question") and are_numbered and _statistics(word):
                problem = "this is named like a summary, but its numbers are not that of the other rows."
                raise sheet.error(name, own, f"{problem} Remove it, or if it is a run, number it like the others.")
    return found


def without_averages(table: RawTable, names: Sequence[str], key: str, notes: list[str]) -> list[str]:
    """Leave out the columns that a wildcard matched and that hold the mean of the others, with a note."""
    kept = [name for name in names if not _is_called(name, _AVERAGE)]
    if len(kept) < 2 or len(kept) == len(names):
        return list(names)
    others = pd.concat([pd.Series(values.roughly(table, name)) for name in kept]).to_frame(0)
    averages = []
    for name in (name for name in names if name not in kept):
        if _sums_up(name, pd.DataFrame(values.roughly(table, name)), others):
            notes.append(f"The column '{name}' sums up the others, and was left out.")
            averages.append(name)
        elif key == "test":  # a model may well be called "mean"
            notes.append(f"The column '{name}' is not the mean of the others, so it counts as a test set.")
    return [name for name in names if name not in averages]


def _suspects(text: Any, key: str) -> list[str]:
    """List a column's labels that may name a summary."""
    _, labels = distinct(text)
    if key in ("model", "test"):
        return labels.filter(cells.matching(labels, _pattern(_AVERAGE))).to_pylist()
    if key not in ("draw", "seed", "question"):
        return []
    is_suspect = cells.matching(labels, _pattern("|".join(_STATISTICS)))
    # Under runs that are all numbered, a word in whatever language.
    is_word = cells.matching(labels, r"\D*\pL\D*") & ~cells.is_missing(labels)
    numbered = np.flatnonzero(cells.matching(labels, r"(?s).*\d.*") & ~is_suspect)
    if key != "question" and len(numbered) >= 3 and not is_word[: numbered.max()].any():
        is_suspect |= is_word
    if key == "question" and (is_word & ~is_suspect).any():  # then a question may be called anything, "max" included
        is_suspect &= np.arange(len(labels)) > np.flatnonzero(~is_suspect).max()
    return labels.filter(is_suspect).to_pylist()


def _pattern(words: str) -> str:
    return rf"(?i)\W*(?:{words})s?([\W_]\D*|\W.*[)%])?"


def _is_called(label: str, words: str) -> bool:
    return bool(re.fullmatch(_pattern(words), label))


def _statistics(label: str) -> list[str]:
    return [each for words, names in _STATISTICS.items() if _is_called(label, words) for each in names.split()]


def _sums_up(label: str, own: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Whether these numbers are a statistic of the others, to rounding. The index of each says which go together."""
    if own.empty or others.empty:
        return False
    by_group = others.groupby(level=0)
    found = {name: by_group.agg(name) for name in ("mean", "sum", "count", "min", "max", "std", "var")}
    found |= {f"{share:.0%}": by_group.quantile(share) for share in (0.25, 0.5, 0.75)}
    found |= {"std0": by_group.std(ddof=0), "se": by_group.sem(), "ci": 1.96 * by_group.sem()}
    found |= {"range": found["max"] - found["min"], "iqr": found["75%"] - found["25%"]}
    is_compared = own.notna().to_numpy() & (found["count"].reindex(own.index) > 1).to_numpy()
    if not is_compared.any():
        return False
    rounding = _half_of_last_digit(own) + _half_of_last_digit(others)
    distances = (abs(own - found[name].reindex(own.index)) for name in _statistics(label) or ["mean", "std"])
    return any((each.to_numpy()[is_compared] <= rounding).mean() >= AGREEING for each in distances)


def _half_of_last_digit(numbers: pd.DataFrame) -> float:
    """Say how far rounding can have moved these numbers. Zeros and ones are taken to be exact."""
    filled = numbers.to_numpy()[numbers.notna().to_numpy()]
    if np.isin(filled, (0, 1)).all():
        return 1e-9
    digits = next((digits for digits in range(6) if (filled.round(digits) == filled).all()), 6)
    return 0.5 * 10.0**-digits + 1e-9
