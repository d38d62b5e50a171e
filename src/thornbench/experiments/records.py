"""The numbers that an experiment gives."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.runs import HELD_OUT, MODEL, Series

RECORDS_VARIABLE = "THORNBENCH_RECORDS"  # the file in which a notebook's run is collected
_KEYS = ("model", "test", "metric", "score")
_SHAPES = (
    "Give a number, a mapping of model to score, or a list of records with `score` and any of model, test, metric."
)


def record(score: float, *, model: str | None = None, test: str | None = None, metric: str | None = None) -> None:
    """Hand one number from a notebook to the study that is running it. Run by hand, it only displays the number.

    Args:
        score: Any number.
        model: Whose score it is. By default "model".
        test: The test set that it is from. By default "held_out".
        metric: What it measures. By default the study's metric.

    Example:
        >>> tb.record(0.8312, model="forest", metric="auroc")
        forest, auroc: 0.8312
    """
    try:
        number = _number(score)
    except ValueError as error:
        raise InputError(f"tb.record: {error}") from None
    given = {"model": model, "test": test, "metric": getattr(metric, "name", metric)}
    names = {key: str(name) for key, name in given.items() if name is not None}
    if path := os.environ.get(RECORDS_VARIABLE):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(json.dumps({**names, "score": number}) + "\n")
    print(f"{', '.join(names.values()) or 'score'}: {number:.6g}")


def scores_of(given: Any) -> dict[Series, list[float]]:
    """A metric that is not named is left empty, for the study to fill in. ValueError says what is wrong."""
    if hasattr(given, "columns"):
        given = given.to_dict("records")
    elif hasattr(given, "items") and not ("score" in given and set(given.keys()) <= set(_KEYS)):
        given = [{"model": model, "score": score} for model, score in given.items()]
    elif not isinstance(given, list | tuple):
        given = [given if isinstance(given, Mapping) else {"score": given}]
    if not 0 < len(given) <= limits.SCORES_OF_A_RUN:
        raise ValueError(f"it gave {len(given):,} scores, where 1 to {limits.SCORES_OF_A_RUN:,} are allowed.")
    scores = {}
    for each in given:
        if not isinstance(each, Mapping) or "score" not in each:
            raise ValueError(f"its list holds something that is not a record with a `score`. {_SHAPES}")
        if unknown := set(each) - {*_KEYS, "draw", "seed"}:
            raise ValueError(f"a record has the unknown key '{unknown.pop()}'. {_SHAPES}")
        names = zip(_KEYS, (MODEL, HELD_OUT, ""), strict=False)
        series = Series(*(default if each.get(key) is None else str(each[key]) for key, default in names))
        which = ", ".join(filter(None, series))
        if series in scores:
            raise ValueError(f"it gave two scores for {which}. Tell them apart by model, test or metric.")
        number = _number(each["score"])
        scores[series] = [number]
        if not math.isfinite(number):
            raise ValueError(f"its score for {which} is {'NaN' if math.isnan(number) else 'infinite'}.")
    return scores


def _number(value: Any) -> float:
    try:
        if not isinstance(value, str | bytes):
            return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        pass
    raise ValueError(
        f"a score should be one number, not {'None' if value is None else type(value).__name__}. {_SHAPES}"
    )
