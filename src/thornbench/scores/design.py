"""How the draws of a file of scores relate, and the signs that they are less independent than they are taken to be."""

import re
from collections.abc import Sequence

import pandas as pd

from thornbench.config.design import Design, Fresh, KFold, OneSample, Questions
from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.data import indices
from thornbench.io.labels import distinct
from thornbench.io.sheet import header_key
from thornbench.scores.layout import bare
from thornbench.scores.rows import Rows

FEWEST_QUESTIONS = 5  # in a column that only its name marks as questions
_QUESTION = re.compile("(question|item|doc|problem|prompt|example|instance|sample|q)(id|idx|index|no|number|hash)?|id")
_REPEAT = re.compile("(epoch|repeat|repetition|rep|attempt|trial|run|seed|rollout|generation|sample)(idx|index|no)?")


def design_of(rows: Rows, stated: Design | None, splits: Sequence[indices.Split], draws: int) -> Design:
    layout = rows.layout
    if isinstance(stated, Questions) and {"draw", "question"} <= set(layout.keys):
        raise InputError(
            f"{rows.table.origin}: the design is questions, but the column '{layout.keys['draw'][0]}' holds draws. "
            "If those are repeated answers, name it as the seed."
        )
    if stated:
        return stated
    if layout.has_questions:
        return Questions()
    if splits:
        return indices.design_of(indices.checked(splits))
    if layout.is_cross_validation and draws > 1:
        return KFold(folds=draws, assumed=True)
    return Fresh() if "draw" in rows.keys else OneSample()


def clusters_of(rows: Rows, design: Design) -> dict[int, str]:
    """Each question's cluster, if a column of them was named."""
    if "cluster" not in rows.keys:
        return {}
    column = rows.layout.keys["cluster"][0]
    where = f"{rows.table.origin}: column '{column}'"
    if not isinstance(design, Questions) or "draw" not in rows.keys:
        raise InputError(f"{where}: clusters are groups of questions. Name a `question` column, and no `draw`.")
    pairs = rows.keys[["draw", "cluster"]].dropna(subset="draw").drop_duplicates()
    if pairs["cluster"].isna().any():
        line = rows.lines[pairs["cluster"].isna().idxmax()]
        raise InputError(f"{where}, line {line}: a question with no cluster. Fill it in.")
    if pairs["draw"].duplicated().any():
        row = pairs["draw"].duplicated().idxmax()
        clusters = listed(f"'{name}'" for name in pairs["cluster"][pairs["draw"] == pairs["draw"][row]])
        raise InputError(
            f"{where}, line {rows.lines[row]}: this question is in the clusters {clusters}. "
            "If each cluster or test set numbers its own, name both columns, as in --column question=task,doc_id."
        )
    if pairs["cluster"].nunique() < 2:
        raise InputError(f"{where} has only one cluster, and an interval needs several. Leave `cluster` out.")
    return dict(zip(pairs["draw"].astype(int).tolist(), pairs["cluster"].tolist(), strict=True))


def doubts(rows: Rows, design: Design, is_stated: bool) -> list[str]:
    """Notes on draws that are taken to be independent, and seem not to be."""
    if not design.independent:
        return []
    notes = []
    names = (*rows.layout.keys.get("draw", ()), *rows.draw_labels.values())
    if not is_stated and isinstance(design, Fresh) and any("fold" in name.lower() for name in names):
        notes.append(
            "The draws are called folds, but are taken to be fresh samples. "
            "If they share one table, these intervals are too narrow: give the design, as in --design kfold:10."
        )
    for column in _columns_of_questions(rows):
        if _counts_repeats_apart(rows, column, design):
            return [
                *notes,
                f"Values of '{column}' recur in {design.unit}s that count as independent. If they are the same "
                f"questions asked again, these intervals are too narrow: give --column question={column} and no draw, "
                "with the column of repeats as the seed.",
            ]
    return notes


def _columns_of_questions(rows: Rows) -> list[str]:
    keys = rows.layout.keys
    named = [name for name in rows.table.header if _QUESTION.fullmatch(header_key(bare(name)))]
    allowed_for = {name for key in ("model", "test", "cluster") for name in keys.get(key, ())}
    return [name for name in dict.fromkeys([*keys.get("question", ()), *named]) if name not in allowed_for]


def _counts_repeats_apart(rows: Rows, column: str, design: Design) -> bool:
    """Whether one model meets a value of this column in several draws of one test set."""
    keys = rows.layout.keys
    unit = keys.get("draw") or keys.get("question") or []
    repeats = [name for name in rows.table.header if _REPEAT.fullmatch(header_key(bare(name))) and name != column]
    # Without a column of repeats, identifiers that recur are likelier to start again with each task.
    if column in unit and not set(repeats) & set(unit):
        return False
    if isinstance(design, Questions) and not set(repeats) - set(keys.get("seed", ())):
        return False
    meetings = rows.keys.filter(["model", "test", "metric", "draw"])
    if "draw" not in meetings:
        meetings = meetings.assign(draw=meetings.index)
    meetings = meetings.assign(question=pd.Series(distinct(rows.text(column))[0]))[rows.filled(column)]
    if meetings["question"].nunique() < FEWEST_QUESTIONS and column not in keys.get("question", ()):
        return False
    series = meetings.drop_duplicates().drop(columns="draw")
    has_several = len(series.drop_duplicates()) > len(series.assign(question=0).drop_duplicates())
    return has_several and bool(series.duplicated().any())
