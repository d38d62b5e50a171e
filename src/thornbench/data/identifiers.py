"""Signs that rows are not independent, or that a column names them: IDs and exact copies."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from thornbench.core.records import Array
from thornbench.data.columns import note_on
from thornbench.data.keys import TableKeys
from thornbench.display import privacy
from thornbench.io import cells
from thornbench.io.labels import distinct
from thornbench.io.sheet import Sheet

FEWEST_IDS = 12
FEWEST_UNNAMED_IDS = 30
ABOVE_CHANCE = 10  # copies are reported when they are this many times what chance would give

_WHO = "patient|pat|pt|subject|subj|usubj|participant|person|record|case|customer|client|user|member|student|study"
_ID_NAME = re.compile(
    rf"(({_WHO}) ?)?(id|identifier|(full |first |last |sur)?name)|({_WHO}|nhs|hospital|account) ?(no|nr|num|number|key)"
    r"|patient|subject|participant|person|customer|user|mrn|pid|uid|uuid|guid|ssn|seqn|eid|e ?mail"
)


def named_like_one(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(" ".join(re.findall(r"[^\W_]+", name.casefold()))))


def find(sheet: Sheet, table: TableKeys, categories: Collection[str]) -> dict[str, Array]:
    """The columns that look like IDs, each as one code an ID. A row without an ID stands alone."""
    others = (table.outcome, table.group, table.shift and table.shift.column)
    ids = {}
    for name, text in sheet.columns.items():
        is_suspect = name not in others and (name in table.features or not table.group)
        if is_suspect and _is_id(name, text, name in categories):
            codes = distinct(text)[0]
            ids[name] = np.where(cells.is_missing(text), -1 - np.arange(len(codes)), codes)
    return ids


def _is_id(name: str, text: Any, is_category: bool) -> bool:
    named = named_like_one(name)
    if not (named or is_category or cells.matching(text[:FEWEST_UNNAMED_IDS], r"\d+").all()):
        return False
    codes, values = distinct(text.filter(~cells.is_missing(text)))
    if named or len(values) < FEWEST_UNNAMED_IDS:
        return named and len(values) >= FEWEST_IDS
    if is_category:  # nearly all different, or serial numbers of which none is common
        shapes = pc.unique(pc.replace_substring_regex(values, r"\d+", "0")).to_pylist()
        is_serial = len(shapes) == 1 and shapes != ["0"] and np.bincount(codes).max() < len(codes) / 10
        return bool(is_serial or len(values) > 0.9 * len(codes))
    if len(values) < len(codes) or not cells.matching(values, r"\d{1,15}").all():
        return False
    numbers = np.asarray(pc.cast(values, "int64"))
    return bool(np.ptp(numbers) < 2 * len(numbers))  # a row number; a measurement would repeat or leave gaps


def warn_of_repeats(ids: Mapping[str, Array], columns: Sequence[Array], notes: list[str]) -> None:
    """For a table without `group`, whose resplits may put rows that belong together on both sides."""
    repeating = {name: codes for name, codes in ids.items() if len(np.unique(codes)) < len(codes)}
    risk = "can be in both the training and the held-out rows, which inflates scores"
    if copies := _copies(pd.DataFrame(dict(enumerate([*columns, *repeating.values()])))):
        about = "" if privacy.is_small(copies) else "about "
        notes.append(
            f"Rows that are exact copies of another, in the columns in use: {about}{privacy.count_text(copies)}. "
            f"A copy {risk}. Remove the duplicates, or set data.group."
        )
    for name in repeating:
        notes.append(
            note_on(name, f"{{subject}} looks like an ID and repeats, so one individual {risk}. Set data.group.")
        )


def _copies(frame: pd.DataFrame) -> int:
    """How many rows repeat an earlier one, or 0 if the columns are so coarse that chance explains them."""
    _, first, counts = np.unique(pd.util.hash_pandas_object(frame, index=False), return_index=True, return_counts=True)
    if len(first) < FEWEST_UNNAMED_IDS or counts.max() == 1:
        return 0
    pairs = len(first) * (len(first) - 1) / 2
    by_chance, seen = pairs, set()
    for _, column in frame.iloc[first].astype(float).items():
        values, order, repeats = np.unique(column, return_inverse=True, return_counts=True)
        if order.tobytes() in seen or by_chance < 1e-3:  # the same column in other units is no further evidence
            continue
        seen.add(order.tobytes())
        values = values[~np.isnan(values)]
        steps = np.ptp(values) / np.diff(values).min() + 1 if len(values) > 1 else len(repeats)
        by_chance *= max((repeats * (repeats - 1)).sum() / 2 / pairs, 1 / steps)
    copied = (counts > 1).sum()
    return len(frame) - len(first) if copied > max(ABOVE_CHANCE * by_chance, len(first) / 200) else 0
