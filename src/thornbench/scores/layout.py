"""Which columns of a file say what a run was, and which hold its scores."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, SHIFTED
from thornbench.display.counted import listed
from thornbench.io.labels import as_typed
from thornbench.io.sheet import RawTable, header_key
from thornbench.scores import values
from thornbench.scores.file import KEYS, ScoreColumns
from thornbench.scores.summaries import without_averages

MOST_LISTED = 60
LAYOUTS = """Name them with --column ROLE=NAME, or `columns`. These layouts are read:
  a row for each question: question, model and score, with attempt for repeated answers
  a row for each run: draw (a sample, fold or resplit) or seed, model and score, with test for a data set
  a column for each model, or each data set: models=* or tests=*, in place of that role and score
  a row for each prediction: row, model, outcome and prediction"""
# What draws are called when they are not fresh samples of data.
SHARED_DATA = re.compile(r"(?i)fold|split|seed|resampl|bootstrap|(?<![a-z])(cv|rep|repeat|repetition|epoch)s?(?![a-z])")
_TRACKER = re.compile(r"^((params|metrics|tags|config|summary|hparams?)[./:]\s*|params_)", re.IGNORECASE)
_SPLIT = re.compile(r"split(\d+)_test_(.+)")


class UnclearError(InputError):
    """The columns do not say what the runs are."""


class ScoreColumn(NamedTuple):
    """A column of scores, and whichever of their model, test set, metric and draw its heading gives."""

    name: str
    says: dict[str, str]


@dataclass(frozen=True)
class Layout:
    keys: dict[str, list[str]]  # the columns for each of KEYS that has any
    stated: Collection[str]  # the keys that the user named. The others were found by their own names
    scores: list[ScoreColumn]
    metrics_are_named: bool  # by the headings of the scores
    has_sides: bool  # held_out, shifted, baseline_shifted_auroc and so on
    is_cross_validation: bool
    is_search: bool
    is_from_scikit_learn: bool  # surely, so that a higher score is better

    @property
    def has_questions(self) -> bool:
        """Whether a question is the unit. Within draws, questions are only averaged."""
        return "question" in self.keys and "draw" not in self.keys


def layout_of(table: RawTable, columns: ScoreColumns, by_model: bool, notes: list[str]) -> Layout:
    keys = {key: headings(table, names) for key, names in columns.by_key.items()}
    if columns.score:
        scores = [ScoreColumn(headings(table, [columns.score])[0], {})]
    else:
        scores = wide_columns(table, columns, _taken(keys, []), notes)
    free = _others(table, _taken(keys, scores))
    # A column's whole name comes before one with a tracker's prefix.
    prefixed_first = sorted(free, key=lambda name: without_prefix(name) == name)
    by_name = {header_key(without_prefix(name)): name for name in prefixed_first}

    sides = [] if scores else _scores_by_side(by_name)
    folds = [] if scores or sides else _cross_validation_scores(free, by_model)
    scores = scores or sides or folds
    if not scores and "score" in by_name:
        scores = [ScoreColumn(by_name["score"], {})]

    in_headings = {key for column in scores for key in column.says}
    is_search = "draw" in in_headings
    if is_search and "params" in by_name:
        keys.setdefault("model", [by_name["params"]])
    for key in KEYS:
        if key in by_name and key not in in_headings and not (key == "metric" and sides):
            keys.setdefault(key, [by_name[key]])
    if "metric" not in keys and in_headings <= {"draw"}:  # then a claim may name any other column as its metric
        scores = scores + [ScoreColumn(name, {"metric": name}) for name in _others(table, _taken(keys, scores))]
    return Layout(
        keys,
        set(columns.by_key),
        scores,
        metrics_are_named="metric" in in_headings,
        has_sides=bool(sides),
        is_cross_validation=bool(folds),
        is_search=is_search,
        is_from_scikit_learn=bool(folds) and (is_search or "fit_time" in free),
    )


@contextmanager
def explaining_columns(table: RawTable) -> Iterator[None]:
    """Add the table's columns, and the layouts that are read, to any `UnclearError`."""
    try:
        yield
    except UnclearError as error:
        counts = (f"{name} ({len(pc.unique(table.text(name))):,})" for name in table.header if name)
        columns = "".join(letter if letter.isprintable() else "?" for letter in listed(counts, MOST_LISTED))
        raise InputError(f"{error}\nIts columns, with counts of distinct values, are {columns}.\n{LAYOUTS}") from None


def without_prefix(column: str) -> str:
    """Remove a tracker's prefix: `params.seed` is `seed`."""
    return _TRACKER.sub("", column)


def headings(table: RawTable, names: Sequence[str]) -> list[str]:
    """Find each name in the header. A tracker's prefix may be left out, and `a,b` may be two names."""
    found = []
    for name in names:
        for part in [name] if _heading(table, name) else name.split(","):
            heading = _heading(table, part)
            if heading is None and "*" in name:
                raise InputError(
                    f"{table.origin}: '{name}' is a wildcard, which only `models`, `tests` and `metrics` take. A file "
                    "with a column for each draw or seed must be reshaped to a row for each, as pandas' melt does."
                )
            if heading is None:
                raise UnclearError(f"{table.origin}: there is no column '{name}'.")
            found.append(heading)
    return found


def wide_columns(table: RawTable, columns: ScoreColumns, taken: Collection[str], notes: list[str]) -> list[ScoreColumn]:
    """Find the column for each of `models`, `tests` or `metrics`. A wildcard passes over those that are `taken`."""
    found = []
    for key, named in columns.wide.items():
        free = _others(table, [*taken, *named.values()])
        free = [name for name in free if header_key(without_prefix(name)) not in KEYS]
        for label, pattern in named.items():
            if "*" in pattern and not table.places(pattern):
                names = _wildcard(table, pattern, free, notes)
                names = names if key == "metric" else without_averages(table, names, key, notes)
                labels = list(map(without_prefix, names))
            else:
                try:
                    names = headings(table, [pattern])
                except UnclearError:  # that matters only if a claim needs it
                    names = [pattern]
                labels = [label] if len(names) == 1 else list(map(without_prefix, names))
            found += [ScoreColumn(name, {key: as_typed(each)}) for name, each in zip(names, labels, strict=True)]
    return list({column.name: column for column in found}.values())


def _wildcard(table: RawTable, pattern: str, free: list[str], notes: list[str]) -> list[str]:
    """Choose the columns of scores among those that match: of numbers, or failing that of True and False."""
    kinds = {name: values.kind_of(table, name) for name in free if fnmatchcase(name, pattern) and name != "index"}
    wanted = "numbers" if "numbers" in kinds.values() else "truths"
    names = [name for name, kind in kinds.items() if kind == wanted]
    if counters := [name for name in names if _counts_rows(table, name)]:
        notes.append(f"Columns that number the rows are not scores, and were left out: {listed(counters)}.")
    if empty := [name for name, kind in kinds.items() if kind == "empty"]:
        notes.append(f"Columns with no scores at all were left out: {listed(empty)}.")
    if names == counters:
        raise UnclearError(f"{table.origin}: no column of scores matches '{pattern}'.")
    return [name for name in names if name not in counters]


def _counts_rows(table: RawTable, name: str) -> bool:
    """Whether a column goes 1, 2, 3, perhaps over and over. One called a fold or the like may be in any order."""
    numbers = values.roughly(table, name)
    numbers = numbers[~np.isnan(numbers)]
    steps = np.unique(numbers)
    if len(steps) < 3 or steps[0] not in (0, 1) or (np.diff(steps) != 1).any():
        return False
    counts = (np.resize(steps, len(numbers)), np.repeat(steps, len(numbers) // len(steps)))
    return bool(SHARED_DATA.search(name)) or any(np.array_equal(numbers, count) for count in counts)


def _heading(table: RawTable, name: str) -> str | None:
    if places := table.places(name):
        return table.header[places[0]]
    prefixed = [cell for cell in table.header if header_key(without_prefix(cell)) == header_key(name)]
    return prefixed[0] if len(prefixed) == 1 else None


def _taken(keys: dict[str, list[str]], scores: list[ScoreColumn]) -> set[str]:
    return {name for names in keys.values() for name in names} | {column.name for column in scores}


def _others(table: RawTable, taken: Collection[str]) -> list[str]:
    return [name for name in dict.fromkeys(table.header) if name and name not in taken]


def _scores_by_side(by_name: dict[str, str]) -> list[ScoreColumn]:
    """Find the columns `held_out` and `shifted`, and their like for the baseline and for other metrics."""
    scores = []
    for model, test in product(("", BASELINE), (HELD_OUT, SHIFTED)):
        for key, name in by_name.items():
            if key.startswith(header_key(model + test)):
                metric = re.sub(r"(?i)^.*?(held[\s_-]*out|shifted)[\s_-]*", "", name)
                says = {"model": model, "test": test, "metric": metric}
                scores.append(ScoreColumn(name, {key: label for key, label in says.items() if label}))
    sides = {column.says["test"] for column in scores if "metric" not in column.says}
    if "score" in by_name:  # beside which a lone `shifted` may well be a flag
        return scores if len(sides) == 2 else []
    return scores if sides or len(scores) > 1 else []


def _cross_validation_scores(names: list[str], by_model: bool) -> list[ScoreColumn]:
    """Find the scores of `cv_results_`, which has a column for each split, or of `cross_validate`, which has a row."""

    def metric(name: str) -> dict[str, str]:
        return {} if name == "score" else {"metric": name}

    splits = [match for match in map(_SPLIT.fullmatch, names) if match]
    if splits:
        return [ScoreColumn(match[0], {"draw": str(int(match[1]) + 1), **metric(match[2])}) for match in splits]
    if by_model or "fit_time" in names or all(name.startswith(("test_", "train_")) for name in names):
        return [ScoreColumn(name, metric(name.removeprefix("test_"))) for name in names if name.startswith("test_")]
    return []
