"""The rows of a score file that are runs, which of them finished, and each one's keys."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.io import cells
from thornbench.io.labels import Levels, as_typed, distinct
from thornbench.io.sheet import Opened, Sheet, header_key
from thornbench.scores.keys import as_number, groups_in, names_in, questions_in, runs_in
from thornbench.scores.layout import Layout, ScoreColumn, UnclearError, holds_numbers, spelt

_SUMMARY_WORD = (
    r"(?i)\W*(mean|avg|average|median|min(imum)?|max(imum)?|s\.?d|st(an)?d(ard)?|st\.? ?dev|se|sem|stderr|var(iance)?"
    r"|total|sum|count|range|overall|summary|best|worst|iqr|ci|\d\d ?%)(s|ev|dev)?"
)
_SUMMARY = rf"{_SUMMARY_WORD}([\W_]\D*|\W.*[)%])?"
# As Weights & Biases, MLflow, Optuna and Ray Tune write them, perhaps after the name of their class; and plain words.
_FINISHED = r"(?i)(\w+\.)?(finished|completed?|terminated|success(ful)?|succeeded|done|ok)"
_UNFINISHED = (
    r"(?i)(\w+\.)?(fail(ed|ure)?|crashed|killed|error(ed)?|pruned|preempt(ed|ing)|running|pending|scheduled|waiting"
    r"|paused|queued|started|cancell?ed|aborted|interrupted|timeout|timed.out)"
)


@dataclass(frozen=True)
class Rows:
    table: Opened
    layout: Layout
    keep: Array  # which of the table's rows these are
    lines: Array
    keys: pd.DataFrame  # a column for each key that the rows give: numbers, or categories. A question is a draw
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

    def text(self, column: str) -> Any:
        return self.table.text(column).filter(self.keep)

    def filled(self, column: str) -> Array:
        """Nowhere, if there is no such column."""
        return ~cells.is_missing(self.text(column)) if self.table.places(column) else np.zeros(len(self.keys), bool)

    def only_log_others(self, column: str) -> Array:
        """The finished rows with no score here, but a number in a column that is empty wherever there is one."""
        scored, log_others = self.filled(column), np.zeros(len(self.keys), bool)
        rivals = {each.name for each in self.layout.scores if {"model", "test"} & set(each.says)}
        for name in set(self.table.header) - rivals - {""}:
            filled = self.filled(name)
            if scored.any() and not (filled & scored).any() and holds_numbers(self.table, name):
                log_others |= filled
        return log_others & ~self.unfinished

    def in_metric(self, metric: str) -> Array:
        """Of a file with a column of metrics. A failed run may leave that empty, and is then in its test set's."""
        named = self.keys["metric"]
        unsaid = named.isna() & ~np.any([self.filled(column.name) for column in self.layout.scores], axis=0)
        if unsaid.any() and "test" in self.keys:
            unsaid &= self.keys["test"].isin(self.keys["test"][named == metric])
        return np.asarray((named == metric) | unsaid)

    def scores_by_test(self, metric: str) -> Counter[str]:
        """How many scores each test set has in this one of `metric_names`."""
        counts: Counter[str] = Counter()
        for column in self.layout.scores:
            if column.says.get("metric", metric) == metric:
                scored = self.keys[self.filled(column.name)]
                if "metric" in scored:
                    scored = scored[scored["metric"] == metric]
                if "test" in scored:
                    counts += Counter(scored["test"].value_counts().to_dict())
                elif "test" in column.says:
                    counts += Counter({column.says["test"]: len(scored)})
        return counts


def rows_of(table: Opened, layout: Layout, where: Mapping[str, Sequence[str]]) -> Rows:
    wanted = {spelt(table, [name])[0]: values for name, values in where.items()}
    names = [name for columns in layout.keys.values() for name in columns]
    states = [name for name in table.header if header_key(name) in ("state", "status") and name not in names]
    rounds = [layout.rounds] if layout.rounds and layout.rounds not in wanted else []
    sheet = table.select([*names, *wanted, *states, *rounds], extra=[0], as_typed=True)
    keep, notes = ~_repeats_header(table), list(layout.notes)
    for name, values in wanted.items():
        holds_names = any(name in layout.keys.get(key, ()) for key in ("model", "test"))
        keep[keep] = _where(sheet.only(keep), name, values, holds_names)
    is_summary = keep & _summaries(sheet, layout, table.header[0])
    if is_summary.any():
        lines = listed(sheet.lines[is_summary])
        notes.append(f"Rows that sum up others, such as a mean, are not runs and were left out: line {lines}.")
        keep &= ~is_summary
    if not keep.any():
        raise UnclearError(f"{table.origin} has summaries and no runs. Export one row for each run.")
    if rounds:
        keep[keep] = _last_round(sheet.only(keep), rounds[0], notes)
    sheet = sheet.only(keep)
    keys, draw_labels = _keys(sheet, layout)
    rows = Rows(table, layout, keep, sheet.lines, keys, _unfinished(sheet, states, notes), draw_labels, notes)
    return _with_repeats_as_seeds(rows) if layout.has_questions and "seed" not in keys else rows


def _repeats_header(table: Opened) -> Array:
    """As files do that were joined end to end; or only underlines it with dashes."""
    repeats = np.ones(len(table.fetch([])[1]), bool)
    for place, name in enumerate(table.header[:9]):
        if name not in ("", "index") and repeats.any():
            [text], _ = table.fetch([place])
            repeats &= np.asarray(pc.is_in(pc.utf8_trim(text, "\ufeff\r "), pa.array([name, "-", "--", "---"])))
    return repeats


def _where(sheet: Sheet, name: str, values: Sequence[str], holds_names: bool) -> Array:
    """Letter case does not count, except between two names of models or test sets."""
    column = Levels.of(sheet.columns[name], exact=True, spell=as_typed)
    if not holds_names or None in map(column.find, values):
        column = Levels.of(sheet.columns[name], spell=as_typed)

    def level_for(value: str) -> str | None:
        if column.find(value) is not None:
            return value
        return next((level for level in column.levels if _is_same_setting(level, value)), None)

    chosen = []
    for value in values:
        for part in [value] if level_for(value) or value.startswith("[") else value.split(","):
            level = level_for(part)
            if not level:
                has = listed(f"'{each}'" for each in column.levels) or "only empty cells"
                raise InputError(f"{sheet.origin}: `where` leaves no row whose '{name}' is '{part}'. It has {has}.")
            chosen.append(level)
    return column.among(chosen)


def _is_same_setting(one: str, other: str) -> bool:
    """1e-3 is 0.001, and [0,1] is [0, 1]."""
    if one.startswith("["):
        with suppress(ValueError, RecursionError):
            return bool(json.loads(one) == json.loads(other))
    return "e" in one + other and as_number(one) == as_number(other)


def _summaries(sheet: Sheet, layout: Layout, first: str) -> Array:
    """A model may be called "mean" or "max", so only a row with no number of its own can be a summary."""
    counters = [name for key in ("draw", "question", "seed") for name in layout.keys.get(key, ())]
    if not counters and any(first in names for names in layout.keys.values()):
        return np.zeros(len(sheet.lines), bool)
    is_summary, is_unnumbered = np.zeros((2, len(sheet.lines)), bool)
    for name in counters or [first]:
        places, text = distinct(sheet.columns[name])
        is_question = name in layout.keys.get("question", ())
        is_summary |= _sum_up_questions(places, text) if is_question else _sum_up_runs(places, text, is_summary)
        is_unnumbered |= cells.is_missing(text)[places]
    if counters and is_unnumbered.any():
        for name in sheet.columns.keys() - counters:
            is_summary |= is_unnumbered & cells.matching(sheet.columns[name], _SUMMARY)
    return is_summary


def _sum_up_runs(places: Array, text: Any, already: Array) -> Array:
    is_summary = already | cells.matching(text, _SUMMARY)[places]
    # Under runs that are all numbered, a few rows with a word for a name, in whatever language.
    numbered = cells.matching(text, r".*\d.*")[places] & ~is_summary
    named = cells.matching(text, r"\D*\pL\D*")[places] & ~is_summary
    if numbered.sum() >= 3 * max(int(named.sum()), 1) and _below(numbered)[named].all():
        return is_summary | (named & ~cells.is_missing(text)[places])
    return is_summary


def _sum_up_questions(places: Array, text: Any) -> Array:
    """A question may be called anything. So a word such as "mean" counts only among numbered ones, or at the foot."""
    is_word = cells.matching(text, rf"{_SUMMARY_WORD}\W*")
    is_question = ~is_word & ~cells.is_missing(text)
    if cells.matching(text, r"(?s).*\d.*")[is_question].all():
        return is_word[places]
    return is_word[places] & _below(is_question[places])


def _below(rows: Array) -> Array:
    return np.arange(len(rows)) > np.flatnonzero(rows).max(initial=-1)


def _last_round(sheet: Sheet, column: str, notes: list[str]) -> Array:
    """Each round of a halving search has other resources, so only the scores of one round can be compared."""
    rounds = runs_in(sheet, [column]).numbers
    is_last = np.asarray(rounds == rounds.max())
    if not is_last.all():
        notes.append(
            f"This halving search is judged on its last round, which {is_last.sum()} candidates reached by doing well "
            f"before. Choose another round with where={{'{column}': {rounds.min():.0f}}}."
        )
    return is_last


def _unfinished(sheet: Sheet, columns: list[str], notes: list[str]) -> Array:
    """Each row is judged by its own state."""
    unfinished = np.zeros(len(sheet.lines), bool)
    for column in columns:
        places, states = distinct(sheet.columns[column])
        is_unfinished = cells.matching(states, _UNFINISHED)
        unknown = states.filter(~is_unfinished & ~cells.matching(states, _FINISHED) & ~cells.is_missing(states))
        if len(unknown):
            names = listed(f"'{state}'" for state in unknown.to_pylist())
            notes.append(
                f"The column '{column}' has states that are not known: {names}. Their scores count as finished runs. "
                "If they are not, choose the rows with --where."
            )
        unfinished |= is_unfinished[places]
    return unfinished


def _keys(sheet: Sheet, layout: Layout) -> tuple[pd.DataFrame, dict[int, str]]:
    keys = pd.DataFrame(index=range(len(sheet.lines)))
    labels = {}
    for key, columns in layout.keys.items():
        if key == "question":
            keys[key], labels[key] = questions_in(sheet, columns)
        elif key in ("draw", "seed"):
            keys[key], labels[key] = runs_in(sheet, columns)
        else:
            keys[key] = names_in(sheet, columns)
    unit = "question" if layout.has_questions else "draw"
    keys = _without_idle_keys(keys.rename(columns={unit: "draw"}), layout)
    if "question" in keys:  # each draw is a set of questions, and its score is their mean
        within = [key for key in ("question", "seed") if key in keys]
        keys = keys.assign(seed=keys.groupby(within).ngroup() + 1).drop(columns="question")
    return keys, labels.get(unit, {})


def _without_idle_keys(keys: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A `seed` that differs from row to row pairs nothing, and the release ignored `model` and `question` columns."""
    for key in layout.optional:
        others = keys.drop(columns=key)
        if len(others.columns) and not others.duplicated().any():
            pairs_runs = key == "seed" and "draw" in keys and keys[key].notna().all()
            if not (pairs_runs and (keys.groupby("draw")[key].nunique() == 1).all()):
                keys = others
    return keys


def _with_repeats_as_seeds(rows: Rows) -> Rows:
    """Answers to one question are its seeds, unless a column suggests that they are of other models or questions."""
    answers = pd.Series(groups_in(rows.keys))
    counts = np.bincount(answers)
    if counts.max() == 1:
        return rows
    is_repeat = counts[answers] > 1
    scores = {column.name for column in rows.unnamed or rows.layout.scores[:1]}
    for name in filter(None, dict.fromkeys(rows.table.header)):
        kinds = pd.Series(distinct(rows.text(name))[0])[is_repeat]
        is_key = kinds.nunique() <= counts.max() and (kinds.groupby(answers[is_repeat]).nunique() > 1).all()
        if is_key and name not in scores:
            raise UnclearError(
                f"{rows.table.origin}, line {rows.lines[is_repeat][0]}: this question is repeated, and the column "
                f"'{name}' tells its rows apart. Name that as the seed, the model, the test or a part of the question."
            )
    note = f"Questions were answered up to {counts.max():,} times. Their answers are seeds, and are averaged."
    return replace(rows, keys=rows.keys.assign(seed=answers.groupby(answers).cumcount() + 1), notes=[*rows.notes, note])
