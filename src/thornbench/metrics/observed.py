"""The one reader of outcomes: their task, their classes, and which class is the event."""

from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError, suggestion
from thornbench.core.outcomes import Array, Binary, Classes, Continuous, Outcome, TaskName

TASKS: tuple[TaskName, ...] = get_args(TaskName)
MOST_NUMBERED_CLASSES = 20  # an outcome with more different numbers may be a measurement


class Observed(NamedTuple):
    kind: Outcome
    values: Array  # booleans, class numbers from 0, or floats
    labels: Array | None  # what the user calls each class


def one_column(given: Any, name: str, rows: int | None = None) -> Array:
    """One value for each row, with none missing."""
    values = as_array(given)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim != 1 or not len(values) or rows not in (None, len(values)):
        raise InputError(f"{name} should have one value for each row, and its shape is {values.shape}.")
    require_complete(given, name)
    return values


def as_array(given: Any) -> Array:
    """Entries of different lengths, such as lists of tokens, are kept as objects."""
    try:
        return np.asarray(given)
    except ValueError:
        return np.fromiter(given, object)


def require_complete(given: Any, name: str) -> None:
    if missing := missing_rows(given):
        raise InputError(f"{name} is missing in {missing:,} of {len(given):,} rows. Drop those rows, or fill it in.")


def missing_rows(given: Any) -> int:
    values = as_array(given)
    if values.dtype.kind == "U" and values is not given:  # in a list of text, NumPy spells a NaN out
        values = np.asarray(given, object)
    return int(pd.isna(values).any(axis=tuple(range(1, values.ndim))).sum())


def is_regression(y: Array, task: str | None, shown: bool | None = None) -> bool:
    """By `task`; or else as the models, the metrics or the predictions have `shown`; or else by the look of `y`."""
    if task is None:
        return looks_continuous(y) if shown is None else shown
    if task.lower() not in TASKS:
        raise InputError(f"unknown task '{task}': {suggestion(task, TASKS)}")
    return task.lower() == "regression"


def looks_continuous(y: Array) -> bool:
    """Whether it has fractions, or numbers too scattered to be classes: mostly different, or many seen only once."""
    if y.dtype.kind not in "iuf":
        return False
    counts = np.unique(y, return_counts=True)[1]
    is_mostly_different = len(counts) > max(2, len(y) / 2)
    is_scattered = len(counts) > MOST_NUMBERED_CLASSES and (counts == 1).mean() > 0.1
    return bool(has_fractions(y) or is_mostly_different or is_scattered)


def could_be_amounts(labels: Array | None) -> bool:
    """Whether these sorted classes are more than two numbers that do not count from 0, as ratings from 1 to 5 are."""
    if labels is None or labels.dtype.kind not in "iuf":
        return False
    return len(labels) > 2 and not np.array_equal(labels, range(len(labels)))


def has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != values.round()).any())


def read_outcomes(y: Array, task: str | None, shown: bool | None = None, labels: Array | None = None) -> Observed:
    """Two classes are a binary outcome, whatever it is called, and the later in sorted order is the event.

    `shown` is as for `is_regression`. `labels` are the sorted classes, where `y` may lack some.
    """
    if is_regression(y, task, shown):
        return Observed(Continuous(), _finite_numbers(y), None)
    if has_fractions(y):
        raise InputError('The outcome is continuous, so it has no classes. Use regressors, with task="regression".')
    labels = classes_in(y) if labels is None else labels
    if len(labels) > 2 and task and task.lower() == "binary":
        raise InputError(f'The task is binary, and there are {len(labels):,} classes. Say task="multiclass".')
    numbers = labels.searchsorted(y)
    if len(labels) == 2:
        return Observed(Binary(), numbers == 1, labels)
    return Observed(Classes(len(labels)), numbers, labels)


def classes_in(y: Array) -> Array:
    """The different labels, sorted as scikit-learn sorts them."""
    try:
        return np.unique(y)
    except (TypeError, ValueError):
        raise InputError("The outcomes should be labels of one type, all text or all numbers.") from None


def _finite_numbers(y: Array) -> Array:
    try:
        values = y.astype(float)
        if np.isfinite(values).all():
            return values
    except (TypeError, ValueError):
        pass
    raise InputError("The outcomes of a regression should all be finite numbers. Check `task`.")
