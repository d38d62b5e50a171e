"""How the draws of a file of scores relate."""

import re
from collections.abc import Sequence

import pandas as pd

from thornbench.core.errors import InputError
from thornbench.designs import indices
from thornbench.designs.base import AssumedFresh, Design, Fresh, OneSample, OneTestSet, Questions
from thornbench.designs.splits import KFold
from thornbench.display.counted import listed
from thornbench.io.sheet import header_key
from thornbench.metrics.metric import Metric
from thornbench.scores.layout import SHARED_DATA, without_prefix
from thornbench.scores.metric import is_mean_over_rows
from thornbench.scores.rows import Rows

PREDICTIONS = "name --column outcome=NAME and --column prediction=NAME, or use tb.compare_predictions"
DESIGNS = """Say how they relate, with --design or `design`:
  kfold:10, or {kind: kfold, folds: 10}, for the folds of cross-validation, repeated or not
  resplit:900:100, or {kind: resplit, train: 900, test: 100}, for random splits of one table
  fresh, or {kind: fresh}, only if each had new data of its own
If all runs had the same data, name the column as the `seed`, and not as the `draw`."""
FEWEST_ROWS = 50  # of predictions, where they are told from draws by their looks
_REPEAT = re.compile("(epoch|repeat|repetition|attempt|rollout)(id|idx|index|no)?")
_ROW_ID = re.compile("(row|patient|sample|example|item|case)?(id|idx|index)|row")


def design_of(rows: Rows, stated: Design | None, draws: int, notes: list[str]) -> Design:
    """Check the stated design against the file, or else take the one that its columns show."""
    layout, origin = rows.layout, rows.table.origin
    if isinstance(stated, OneTestSet):
        raise InputError(f"{origin}: the design `rows` is for a file of predictions. For one, {PREDICTIONS}.")
    if {"draw", "question"} <= set(layout.keys):
        _check_sets_of_questions(rows, stated, notes)
    design = stated or (Questions() if layout.has_questions else None)
    if design:
        if design.independent and "draw" not in layout.keys:
            _note_repeats_that_count_apart(rows, notes)
        return design
    if rows.source.splits:
        return indices.design_of(indices.checked(rows.source.splits))
    if layout.is_cross_validation and draws > 1:
        return KFold(folds=draws, assumed=True)
    if "draw" not in rows.keys:
        return OneSample()
    if shared := [name for name in layout.keys["draw"] if SHARED_DATA.search(name)]:
        raise InputError(f"{origin}: draws that are named by the column '{shared[0]}' may share their data. {DESIGNS}")
    return AssumedFresh() if any(map(SHARED_DATA.search, rows.draw_labels.values())) else Fresh()


def _check_sets_of_questions(rows: Rows, stated: Design | None, notes: list[str]) -> None:
    draw = rows.layout.keys["draw"][0]
    remedy = f"If '{draw}' holds repeated answers, name it as the `attempt`; if trained models, as the `seed`."
    if isinstance(stated, Questions):
        raise InputError(f"{rows.table.origin}: the design is questions, but the file also has draws. {remedy}")
    meetings = rows.keys.filter(["test", "question", "draw"]).drop_duplicates()
    if (stated or Fresh()).independent and meetings.drop(columns="draw").duplicated().any():
        notes.append(f"Questions recur in draws that count as independent, so these intervals are too narrow. {remedy}")


def _note_repeats_that_count_apart(rows: Rows, notes: list[str]) -> None:
    allowed_for = {name for key, names in rows.layout.keys.items() if key != "question" for name in names}
    for name in rows.table.header:
        if _REPEAT.fullmatch(header_key(name)) and name not in allowed_for and len(rows.text(name).unique()) > 1:
            notes.append(
                f"Rows that differ in '{name}' count as independent. If they answer the same questions again, these "
                "intervals are too narrow: name it as the `attempt`, and the column of questions as the `question`."
            )


def refuse_metrics_of_many_rows(rows: Rows, design: Design, metrics: Sequence[Metric]) -> None:
    """Refuse a metric such as AUROC where each score is of one question, since their mean is not that metric."""
    pooled = [metric for metric in metrics if not is_mean_over_rows(metric)]
    if pooled and (isinstance(design, Questions) or "question" in rows.layout.keys or _draws_are_test_rows(rows)):
        raise InputError(
            f"{rows.table.origin} has a number for each question or row, and {pooled[0].label} is no mean over rows. "
            f"If these are predictions, {PREDICTIONS}. If each is a whole score, as an answer's token F1 is, give "
            "the metric a name of your own and a direction."
        )


def _draws_are_test_rows(rows: Rows) -> bool:
    """Whether there are many draws, named by a row's ID, with a column of two values beside them as an outcome has."""
    named = rows.layout.keys.get("draw", [""])[0]
    if not _ROW_ID.fullmatch(header_key(without_prefix(named))) or rows.keys["draw"].nunique() < FEWEST_ROWS:
        return False
    keys = {name for names in rows.layout.keys.values() for name in names}
    return any(len(rows.text(name).unique()) == 2 for name in rows.table.header if name and name not in keys)


def clusters_of(rows: Rows, cells: pd.DataFrame, design: Design, notes: list[str]) -> dict[int, str]:
    """Map each question to its cluster, if the file has a column of them. `cells` give each `row` its `draw`."""
    if "cluster" not in rows.keys:
        return {}
    where = f"{rows.table.origin}: column '{rows.layout.keys['cluster'][0]}'"
    if not isinstance(design, Questions) or rows.keys["cluster"].nunique() < 2:
        if "cluster" in rows.layout.stated:
            raise InputError(
                f"{where}: clusters are groups of questions. That takes a `question`, no `draw`, and two or more."
            )
        notes.append("The column called cluster was not used: clusters are two or more groups of questions.")
        return {}
    places = cells["row"].to_numpy()
    pairs = pd.DataFrame({"draw": cells["draw"].to_numpy(), "cluster": rows.keys["cluster"].array.take(places)})
    pairs = pairs.assign(line=rows.lines[places]).dropna(subset="draw").drop_duplicates(["draw", "cluster"])
    unclustered, again = pairs[pairs["cluster"].isna()], pairs[pairs["draw"].duplicated()]
    if len(unclustered):
        raise InputError(f"{where}, line {unclustered['line'].iloc[0]}: a question with no cluster. Fill it in.")
    if len(again):
        clusters = listed(f"'{name}'" for name in pairs["cluster"][pairs["draw"] == again["draw"].iloc[0]])
        raise InputError(
            f"{where}, line {again['line'].iloc[0]}: this question is in the clusters {clusters}. "
            "If each cluster or test set numbers its own, name both columns, as in --column question=task,doc_id."
        )
    return dict(zip(pairs["draw"].astype(int).tolist(), pairs["cluster"].tolist(), strict=True))
