"""The rows of a score file that are runs, which of them finished, and each one's keys."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.display.counted import listed
from thornbench.io import cells
from thornbench.io.labels import Levels, as_typed, distinct
from thornbench.io.sheet import RawTable, Sheet, header_key
from thornbench.scores import values
from thornbench.scores.file import ScoreColumns
from thornbench.scores.keys import as_number, groups_in, names_in, questions_in, runs_in
from thornbench.scores.layout import Layout, ScoreColumn, UnclearError, headings, layout_of
from thornbench.scores.sources import ScoresTable
from thornbench.scores.summaries import summary_rows

Where = Mapping[str, Sequence[str]]
# As Weights & Biases, MLflow, Optuna and Ray Tune write them, perhaps after the name of their class.
_FINISHED = r"(?i)(\w+\.)?(finished|completed?|terminated|done|ok)"
_STOPPED = (
    r"(?i)(\w+\.)?(crashed|killed|error(ed)?|pruned|preempt(ed|ing)|running|pending|scheduled|waiting"
    r"|paused|queued|started|cancell?ed|aborted|interrupted|timeout|timed.out)"
)
# These may say that a run ended, or that an answer was right.
_PASSED, _SUCCEEDED, _FAILED = "(?i)pass(ed)?", "(?i)success(ful)?|succeeded", r"(?i)(\w+\.)?fail(ed|ure)?"


@dataclass(frozen=True)
class Rows:
    source: ScoresTable
    layout: Layout
    keep: Array  # which of the table's rows these are
    lines: Array
    keys: pd.DataFrame  # a column for each key that the rows give: numbers, or categories. A question is a draw
    unfinished: Array  # by a tracker's own account
    draw_labels: dict[int, str]

    @property
    def table(self) -> RawTable:
        return self.source.table

    @cached_property
    def metric_names(self) -> list[str]:
        """The metrics as the file writes them, in its metric column or its headings."""
        if "metric" in self.keys:
            return list(self.keys["metric"].cat.categories)
        return list(dict.fromkeys(column.says["metric"] for column in self.layout.scores if "metric" in column.says))

    @cached_property
    def unnamed(self) -> list[ScoreColumn]:
        """The columns of scores whose metric the file does not say."""
        if "metric" in self.keys:
            return []
        return [column for column in self.layout.scores if "metric" not in column.says]

    def text(self, column: str) -> Any:
        return self.table.text(column).filter(self.keep)

    def filled(self, column: str) -> Array:
        """Mark the rows that have something in this column, which need not exist."""
        return ~cells.is_missing(self.text(column)) if self.table.places(column) else np.zeros(len(self.keys), bool)

    def in_metric(self, metric: str) -> Array:
        """Mark the rows that name this one of `metric_names`, or that have a score in its column."""
        if "metric" in self.keys:
            return np.asarray(self.keys["metric"] == metric)
        return np.any([self.filled(each.name) for each in self.layout.scores if each.says.get("metric") == metric], 0)


def read_rows(source: ScoresTable, columns: ScoreColumns, where: Where, notes: list[str]) -> Rows:
    """Work out a table's layout, keep the rows that are runs, and read their keys."""
    table = source.table
    layout = layout_of(table, columns, source.by_model, notes)
    names = [name for columns in layout.keys.values() for name in columns]
    sheet = table.select(names, extra=[0], as_typed=True)
    keep = chosen_rows(table, where)
    if layout.is_search and {"iter", "n_resources"} <= set(table.header) and "iter" not in where:
        keep &= _last_round(values.roughly(table, "iter"), notes)
    scores = [column.name for column in layout.scores if "metric" not in column.says]
    scores = scores or [column.name for column in layout.scores if table.places(column.name)]
    is_summary = summary_rows(table, sheet, keep, layout.keys, scores)
    if is_summary.any():
        notes.append(f"Rows that sum up others, such as a mean, were left out: line {listed(sheet.lines[is_summary])}.")
        keep &= ~is_summary
    if not keep.any():
        raise UnclearError(f"{table.origin} has no runs. Export one row for each run.")
    unfinished = _stopped_trials(table, notes)
    for name in table.header:
        if header_key(name) in ("state", "status") and name not in names:
            unfinished |= _unfinished(
                table, name, layout, is_chosen=header_key(name) in map(header_key, where), notes=notes
            )
    sheet = sheet.only(keep)
    keys, draw_labels = _keys(sheet, layout)
    return Rows(source, layout, keep, sheet.lines, keys, unfinished[keep], draw_labels)


def chosen_rows(table: RawTable, where: Where, private: bool = False) -> Array:
    """Mark the rows that `where` chooses, less those that only repeat the header. `private` cells are never quoted."""
    keep = ~_repeats_header(table)
    for name, wanted in where.items():
        [heading] = headings(table, [name])
        keep[keep] = _has_value(table.select([heading], as_typed=True).only(keep), heading, wanted, private)
    return keep


def _repeats_header(table: RawTable) -> Array:
    """Mark the header's copies, as files have that were joined end to end, and the dashes that underline it."""
    repeats = np.ones(len(table.fetch([])[1]), bool)
    for place, name in enumerate(table.header[:9]):
        if name not in ("", "index") and repeats.any():
            [text], _ = table.fetch([place])
            repeats &= np.asarray(pc.is_in(pc.utf8_trim(text, "\ufeff\r "), pa.array([name, "-", "--", "---"])))
    return repeats


def _has_value(sheet: Sheet, name: str, wanted: Sequence[str], private: bool) -> Array:
    """Mark the rows with one of these values. Letter case counts only if each is there just as it was written."""
    column = Levels.of(sheet.columns[name], exact=True, normalize=as_typed)
    if None in map(column.find, wanted) or any(value[:1].isdigit() for value in wanted):
        column = Levels.of(sheet.columns[name], normalize=as_typed)

    def level_for(value: str) -> str | None:
        if column.find(value) is not None:
            return value
        return next((level for level in column.levels if _is_same_setting(level, value)), None)

    chosen = []
    for value in wanted:
        for part in [value] if level_for(value) or value.startswith("[") else value.split(","):
            level = level_for(part)
            if not level:
                quoted = listed(f"'{each}'" for each in column.levels) or "only empty cells"
                has = "other values" if private else quoted
                problem = f"`where` leaves no row whose '{name}' is '{part}'. It has {has}."
                raise InputError(f"{sheet.origin}: {problem}")
            chosen.append(level)
    return column.among(chosen)


def _is_same_setting(one: str, other: str) -> bool:
    """1e-3 is 0.001, and [0,1] is [0, 1]."""
    if one.startswith("["):
        with suppress(ValueError, RecursionError):
            return bool(json.loads(one) == json.loads(other))
    return "e" in one + other and as_number(one) == as_number(other)


def _last_round(rounds: Array, notes: list[str]) -> Array:
    """Mark a halving search's last round. Each has other resources, so only one round's scores can be compared."""
    is_last = np.asarray(rounds == rounds.max())
    if rounds.max() > 0:
        notes.append(
            f"This halving search is judged on its last round, which {is_last.sum()} candidates reached by doing well "
            "before. Choose another with where={'iter': 0}, on its all_cv_results_ if it has them."
        )
    return is_last


def _stopped_trials(table: RawTable, notes: list[str]) -> Array:
    """Mark the trials of Ray Tune, which writes no state, that are not `done` and stopped short of those that are."""
    stopped = np.zeros(len(table.fetch([])[1]), bool)
    if {"done", "training_iteration", "trial_id"} <= set(table.header):
        is_done, steps = values.roughly(table, "done") == 1, values.roughly(table, "training_iteration")
        stopped = ~is_done & (steps < steps[is_done].max(initial=0))
    if stopped.any():
        notes.append(f"Trials that are not `done`, and stopped short, count as failed runs: {stopped.sum():,}.")
    return stopped


def _unfinished(table: RawTable, column: str, layout: Layout, is_chosen: bool, notes: list[str]) -> Array:
    """Mark the runs that a column of states says did not finish. A grade, such as PASS or FAIL, is no such state."""
    places, states = distinct(table.text(column))
    finished, stopped, passed, succeeded, failed = (
        cells.matching(states, words) for words in (_FINISHED, _STOPPED, _PASSED, _SUCCEEDED, _FAILED)
    )
    scores = [each.name for each in layout.scores if table.places(each.name)][:1]
    numbers = values.roughly(table, scores[0]) if scores else np.full(len(places), np.nan)
    if "question" in layout.keys or np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
        stopped_with_score = (stopped[places] & ~np.isnan(numbers)).sum()
        if stopped_with_score:
            notes.append(
                f"Answers that '{column}' says did not finish have scores, which count: {stopped_with_score:,}."
            )
        return np.zeros(len(places), bool)
    if not passed.any() and (finished.any() or (stopped.any() and not succeeded.any())):
        stopped |= failed
    elif not passed.any() and not is_chosen and (failed[places] & ~np.isnan(numbers)).any():
        raise InputError(
            f"{table.origin}: rows whose '{column}' says that they failed have scores. If those runs did not finish, "
            f"empty their scores. If the scores count, remove the column, or list its values under --where {column}=."
        )
    unknown = states.filter(~(finished | stopped | passed | succeeded | failed | cells.is_missing(states)))
    if len(unknown):
        names = listed(f"'{state}'" for state in unknown.to_pylist())
        notes.append(f"The column '{column}' has states that are not known: {names}. Their scores count.")
    return np.asarray(stopped[places])


def _keys(sheet: Sheet, layout: Layout) -> tuple[pd.DataFrame, dict[int, str]]:
    keys = pd.DataFrame(index=range(len(sheet.lines)))
    labels = {}
    for key, columns in layout.keys.items():
        if key in ("question", "attempt"):
            keys[key], labels[key] = questions_in(sheet, columns)
        elif key in ("draw", "seed"):
            keys[key], labels[key] = runs_in(sheet, columns)
        else:
            keys[key] = names_in(sheet, columns)
    unit = "question" if layout.has_questions else "draw"
    keys = keys.rename(columns={unit: "draw"})
    # A `seed` that differs from row to row pairs nothing, and beside `held_out` a `model` may be a mere remark.
    idle = "model" if layout.has_sides else "seed"
    if idle in keys and idle not in layout.stated and _is_idle(keys, idle):
        keys = keys.drop(columns=idle)
    if layout.is_search and "model" in keys:  # a random search may try a candidate again
        keys["attempt"] = keys.groupby("model", observed=True).cumcount()
    if "question" in keys:  # each draw is a set of questions, which are averaged as attempts are
        keys["attempt"] = groups_in(keys.filter(["question", "attempt"]))
    return keys, labels.get(unit, {})


def _is_idle(keys: pd.DataFrame, key: str) -> bool:
    """Whether the other keys tell the rows apart, and this one is not a seed that each draw has to itself."""
    others = keys.drop(columns=key)
    if not len(others.columns) or others.duplicated().any():
        return False
    is_on_every_draw = key == "seed" and "draw" in keys and keys[key].notna().all()
    return not (is_on_every_draw and (keys.groupby("draw")[key].nunique() == 1).all())
