"""Which columns of a file say what a run was, and which hold its scores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, SHIFTED
from thornbench.io import cells
from thornbench.io.labels import as_typed
from thornbench.io.sheet import Opened, header_key
from thornbench.scores.file import KEYS, ScoreColumns

_TRACKER = re.compile(r"^(params|metrics|tags|config|summary|hparams?)[./:]\s*", re.IGNORECASE)
_FAILED = r"(?i)[-+]?inf(inity)?|fail(ed)?|error|crashed|diverged|timeout|oom|-+|\x{2013}|\x{2014}"
_SPLIT = re.compile(r"split(\d+)_test_(.+)")


class UnclearError(InputError):
    """The columns do not say what the runs are. Whoever catches this can add advice."""


class ScoreColumn(NamedTuple):
    """A column of scores, and whichever of their model, test set, metric and draw its heading gives."""

    name: str
    says: dict[str, str]


@dataclass(frozen=True)
class Layout:
    keys: dict[str, list[str]]  # the columns for each of KEYS that has any
    scores: list[ScoreColumn]
    optional: list[str]  # keys that were found by their name, and count only if they tell rows apart
    metrics_are_named: bool  # by the headings of the scores
    is_released: bool  # held_out, shifted, baseline_shifted_auroc and so on
    is_cross_validation: bool
    is_from_scikit_learn: bool  # surely, so that a higher score is better
    rounds: str | None  # the column that numbers the rounds of a halving search
    notes: list[str]

    @property
    def has_questions(self) -> bool:
        """Whether a question is the unit. Within draws, questions are only averaged."""
        return "question" in self.keys and "draw" not in self.keys


def layout_of(table: Opened, columns: ScoreColumns, by_model: bool) -> Layout:
    keys = {key: spelt(table, names) for key, names in columns.by_key.items()}
    scores = list(_stated_scores(table, columns, _unused(table, keys, [])))
    free = _unused(table, keys, scores)
    # A column's whole name comes before one with a tracker's prefix.
    by_name = {header_key(bare(name)): name for name in sorted(free, key=lambda name: bare(name) == name)}

    released = [] if scores else _released_scores(by_name)
    folds = [] if scores or released else _cross_validation_scores(free, by_model)
    scores = scores or released or folds
    if not scores and "score" in by_name:
        scores = [ScoreColumn(by_name["score"], {})]

    in_headings = {key for column in scores for key in column.says}
    is_search = "draw" in in_headings
    if is_search and "params" in by_name:
        keys.setdefault("model", [by_name["params"]])
    for key in KEYS:
        if key in by_name and key not in in_headings and not (key == "metric" and released):
            keys.setdefault(key, [by_name[key]])
    if "metric" not in keys and in_headings <= {"draw"}:  # then a claim may name any other column as its metric
        scores = scores + [ScoreColumn(name, {"metric": name}) for name in _unused(table, keys, scores)]

    optional = ["model" if released else "seed"]
    if "draw" in keys:
        optional.insert(0, "question")
    return Layout(
        keys,
        scores,
        optional=[key for key in optional if key in keys and key not in columns.by_key],
        metrics_are_named="metric" in in_headings,
        is_released=bool(released),
        is_cross_validation=bool(folds),
        is_from_scikit_learn=bool(folds) and (is_search or "fit_time" in free),
        rounds="iter" if is_search and {"iter", "n_resources"} <= set(free) else None,
        notes=_passed_over(table, columns, _unused(table, keys, scores)),
    )


def bare(column: str) -> str:
    """Without a tracker's prefix: `params.seed` is `seed`."""
    return _TRACKER.sub("", column)


def spelt(table: Opened, names: Sequence[str]) -> list[str]:
    """The file's own spelling of each name. A tracker's prefix may be left out, and `a,b` may be two names."""
    headings = []
    for name in names:
        parts = [name] if _heading(table, name) else name.split(",")
        for part in parts:
            heading = _heading(table, part)
            if heading is None:
                raise UnclearError(f"{table.origin}: there is no column '{name}'.")
            headings.append(heading)
    return headings


def holds_numbers(table: Opened, name: str) -> bool:
    values = table.numbers(name)
    if values is not None:
        return name != "index" and not np.isnan(values).all()
    text = table.text(name)
    if cells.is_text(text):
        text = without_marks(text)
    return name != "index" and not cells.is_missing(text).all() and not cells.is_text(text)


def without_marks(text: Any) -> Any:
    """Scores with no percent sign, and empty where a word or a dash says that the run failed."""
    return pc.if_else(cells.matching(text, _FAILED), "", pc.utf8_rtrim(text, "% "))


def _holds_truths(table: Opened, name: str) -> bool:
    text = table.text(name)
    return bool(2 * cells.matching(text, "(?i)true|false").sum() > len(text))


def _heading(table: Opened, name: str) -> str | None:
    if places := table.places(name):
        return table.header[places[0]]
    prefixed = [cell for cell in table.header if header_key(bare(cell)) == header_key(name)]
    return prefixed[0] if len(prefixed) == 1 else None


def _unused(table: Opened, keys: dict[str, list[str]], scores: list[ScoreColumn]) -> list[str]:
    taken = {name for names in keys.values() for name in names} | {column.name for column in scores}
    return [name for name in dict.fromkeys(table.header) if name and name not in taken]


def _stated_scores(table: Opened, columns: ScoreColumns, free: list[str]) -> Iterator[ScoreColumn]:
    if columns.score:
        yield ScoreColumn(spelt(table, [columns.score])[0], {})
    for key, named in columns.wide.items():
        others = [name for name in free if name not in named.values() and header_key(bare(name)) not in KEYS]
        for label, pattern in named.items():
            for each, name in _matching(table, label, pattern, others).items():
                yield ScoreColumn(name, {key: as_typed(each)})


def _matching(table: Opened, label: str, pattern: str, others: list[str]) -> dict[str, str]:
    """Columns by label. One that is absent is kept, because that matters only if a claim needs it."""
    if "*" in pattern and not table.places(pattern):
        named = [name for name in others if fnmatchcase(name, pattern)]
        fitting = [name for name in named if holds_numbers(table, name)]
        fitting = fitting or [name for name in named if _holds_truths(table, name)]
        return {bare(name): name for name in fitting} or {label: pattern}
    try:
        names = spelt(table, [pattern])
    except UnclearError:
        names = [pattern]
    if len(names) == 1:
        return {label: names[0]}
    return {bare(name): name for name in names}


def _passed_over(table: Opened, columns: ScoreColumns, free: list[str]) -> list[str]:
    """A wildcard takes columns of numbers, and so would quietly miss a model whose every run failed."""
    patterns = [pattern for named in columns.wide.values() for pattern in named.values()]
    named = [name for name in free if any(fnmatchcase(name, pattern) for pattern in patterns)]
    empty = [name for name in named if cells.is_missing(without_marks(table.text(name))).all()]
    return [f"Columns with no scores at all were left out: {listed(empty)}."] if empty else []


def _released_scores(by_name: dict[str, str]) -> list[ScoreColumn]:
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
    """`cv_results_` has a column for each split, and `cross_validate` a row."""

    def metric(name: str) -> dict[str, str]:
        return {} if name == "score" else {"metric": name}

    splits = [match for match in map(_SPLIT.fullmatch, names) if match]
    if splits:
        return [ScoreColumn(match[0], {"draw": str(int(match[1]) + 1), **metric(match[2])}) for match in splits]
    if by_model or "fit_time" in names or all(name.startswith(("test_", "train_")) for name in names):
        return [ScoreColumn(name, metric(name.removeprefix("test_"))) for name in names if name.startswith("test_")]
    return []
