"""Open what holds runs: a file, a DataFrame, or what scikit-learn's cross-validation returns."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import file_digest
from thornbench.io.formats import open_table
from thornbench.io.sheet import Opened
from thornbench.scores.file import ScoreColumns, ScoresFile

ScoreSource: TypeAlias = ScoresFile | pd.DataFrame | Mapping[Any, Any] | list[Any]
HEADINGS = ("draw", "seed", "score", "fold")  # which help to find the header, being rare as values
NOT_SCORES = ("estimator", "indices")


def open_scores(source: ScoreSource, columns: ScoreColumns) -> Opened:
    """The last file read is remembered by its content, because a book may ask for it once a page."""
    if not isinstance(source, ScoresFile):
        return _whole(open_table(_as_frame(source, bool(columns.names)), ()))
    path, names = source.path, (*HEADINGS, *columns.names)
    content = file_digest(path) if path.is_file() and path.stat().st_size <= limits.TABLE_BYTES else None
    return _remembered(path, content, names, source.encoding, source.sheet, source.decimal)


@functools.lru_cache(maxsize=1)
def _remembered(path: Path, _content: str | None, *reading: Any) -> Opened:
    return _whole(open_table(path, *reading))


def _whole(table: Opened) -> Opened:
    if not any(table.header):
        raise InputError(f"{table.origin} is empty.")
    columns, lines = table.fetch(list(range(len(table.header))))
    # A column of row names has no heading.
    header = [name or ("index" if not place else "") for place, name in enumerate(table.header)]
    return Opened(table.origin, header, lambda places: ([columns[place] for place in places], lines))


def _as_frame(source: Any, has_columns: bool) -> pd.DataFrame:
    try:
        if isinstance(source, Mapping) and not has_columns and (models := _by_model(source)):
            return pd.concat(models, names=["model", "draw"]).reset_index()
        if isinstance(source, Mapping):
            source = {key: column for key, column in source.items() if key not in NOT_SCORES}
        frame = pd.DataFrame(source)
    except (ValueError, TypeError):
        raise InputError(
            "The scores should be a file, a DataFrame, columns of one length, or what cross_validate returns."
        ) from None
    if "params" in frame and all(isinstance(each, Mapping) for each in frame["params"]):
        frame["params"] = [", ".join(f"{k}={v}" for k, v in each.items()) or "default" for each in frame["params"]]
    has_row_names = frame.index.names == [None] and frame.index.dtype.kind not in "iu"
    return frame.reset_index(allow_duplicates=True) if has_row_names else frame


def _by_model(source: Mapping[Any, Any]) -> dict[str, pd.DataFrame]:
    """Of a mapping from each model's name to what `cross_validate` or `cross_val_score` gave. Else nothing."""
    if {*HEADINGS, "params", "fit_time", "held_out", "shifted", "model"} & {
        name for name, each in source.items() if np.ndim(each) == 1 or name != "model"
    } or all(str(name).startswith(("test_", "train_")) for name in source):
        return {}
    frames = {}
    for name, result in source.items():
        scores = result if isinstance(result, Mapping | pd.DataFrame) else {"test_score": list(result)}
        frame = pd.DataFrame({key: scores[key] for key in scores if str(key).startswith("test_")})
        if frame.empty or not all(kind.kind in "iuf" for kind in frame.dtypes):
            return {}
        frames[str(name)] = frame.assign(fit_time=0).set_axis(range(1, len(frame) + 1))
    if len({len(frame) for frame in frames.values()}) > 1:
        raise InputError("The models have different counts of splits. Give cross_validate the same `cv` for each.")
    return frames
