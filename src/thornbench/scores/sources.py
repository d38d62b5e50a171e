"""Open what holds scores: a file, a DataFrame, or what scikit-learn's cross-validation returns."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import file_digest
from thornbench.designs.indices import Split
from thornbench.io.formats import json_object, open_table
from thornbench.io.sheet import RawTable
from thornbench.scores.file import ScoreColumns, ScoresFile

HEADINGS = ("draw", "seed", "score", "fold", "question")  # which help to find the header, being rare as values
NOT_MODELS = (*HEADINGS, "params", "fit_time", "held_out", "shifted")
NOT_SCORES = ("estimator", "indices")
SAME_SPLITS = "Give cross_validate the same `cv` for each, with a `random_state` if it shuffles."


@dataclass(frozen=True)
class ScoresTable:
    """A table of scores, with what its source says of it besides its cells."""

    table: RawTable
    by_model: bool = False  # made from each model's scores on its splits
    splits: Sequence[Split] = ()  # the training and test rows, where `cross_validate` returned them
    decimal: str | None = None
    is_file: bool = False


def open_scores(source: Any, columns: ScoreColumns) -> ScoresTable:
    """Open a `ScoresFile` or an object. The last file is remembered, because a book may ask for it once a page."""
    if not isinstance(source, ScoresFile):
        return _of_object(source, columns, "the DataFrame")
    path, names = source.path, (*HEADINGS, *columns.names)
    content = file_digest(path) if path.is_file() and path.stat().st_size <= limits.TABLE_BYTES else None
    table = _remembered(path, content, names, source.encoding, source.sheet, source.decimal)
    whole = json_object(path, source.encoding) if path.suffix.lower() == ".json" else None
    if whole and not columns.names and _by_model(whole):
        return replace(_of_object(whole, columns, path.name), is_file=True)
    return ScoresTable(table, decimal=source.decimal, is_file=True)


@functools.lru_cache(maxsize=1)
def _remembered(
    path: Path, _content: str | None, names: Sequence[str], encoding: str, sheet: str | None, decimal: str | None
) -> RawTable:
    return _with_header(open_table(path, names, encoding, sheet, decimal, whole=True))


def _with_header(table: RawTable) -> RawTable:
    if not any(table.header):
        raise InputError(f"{table.origin} is empty.")
    return replace(table, header=[table.header[0] or "index", *table.header[1:]])  # row names have no heading


def _of_object(source: Any, columns: ScoreColumns, origin: str) -> ScoresTable:
    try:
        models = _by_model(source) if isinstance(source, Mapping) and not columns.names else {}
        frame = pd.concat(models, names=["model", "draw"]).reset_index() if models else _as_frame(source)
        splits = _shared_splits(list(source.values()) if models else [source])
    except (ValueError, TypeError, KeyError):
        raise InputError(
            "The scores should be a file, a DataFrame, columns of one length, or what cross_validate returns."
        ) from None
    return ScoresTable(_with_header(replace(open_table(frame, ()), origin=origin)), bool(models), splits)


def _as_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, Mapping):
        source = {key: column for key, column in source.items() if key not in NOT_SCORES}
    elif hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.DataFrame | pd.Series):
        source = pa.table(source).to_pandas(integer_object_nulls=True)  # from polars, Arrow, DuckDB and the like
    frame = pd.DataFrame(source)
    if "params" in frame and all(isinstance(each, Mapping) for each in frame["params"]):
        frame["params"] = [", ".join(f"{k}={v}" for k, v in each.items()) or "default" for each in frame["params"]]
    has_row_names = frame.index.names == [None] and frame.index.dtype.kind not in "iu"
    return frame.reset_index(allow_duplicates=True) if has_row_names else frame


def _by_model(source: Mapping[Any, Any]) -> dict[str, pd.DataFrame]:
    """Make a frame for each model, if its name maps to what `cross_validate` or `cross_val_score` gave."""
    has_column_of_models = "model" in source and not isinstance(source["model"], Mapping | pd.DataFrame)
    is_one_result = all(str(name).startswith(("test_", "train_")) for name in source)
    if has_column_of_models or is_one_result or any(name in NOT_MODELS for name in source):
        return {}
    frames = {}
    for name, result in source.items():
        scores = result if isinstance(result, Mapping | pd.DataFrame) else {"test_score": result}
        kept = {key: np.asarray(scores[key]) for key in scores if str(key).startswith("test_") or key == "fit_time"}
        if not kept or not all(each.ndim == 1 and each.dtype.kind in "iuf" for each in kept.values()):
            return {}
        frames[str(name)] = pd.DataFrame(kept).rename(index=lambda split: split + 1)
    if len({len(frame) for frame in frames.values()}) > 1:
        raise InputError(f"The models have different counts of splits. {SAME_SPLITS}")
    return frames


def _shared_splits(results: list[Any]) -> list[Split]:
    """Scores are paired split by split, so every model that says which rows it had must have had the same."""
    indices = [result["indices"] for result in results if isinstance(result, Mapping) and "indices" in result]
    if not indices:
        return []
    first, *others = indices
    for other in others:
        pairs = zip(first["test"], other["test"], strict=True)
        if not all(np.array_equal(np.sort(one), np.sort(another)) for one, another in pairs):
            raise InputError(f"The models were tested on different rows, so their scores do not pair. {SAME_SPLITS}")
    return list(zip(first["train"], first["test"], strict=True))
