"""Outcomes and predictions as people have them, checked and turned into test sets."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError, suggestion
from thornbench.core.outcomes import Array, Binary, Classes, Continuous, Outcome
from thornbench.core.runs import MODEL
from thornbench.metrics.predictions import Predictions

TASKS = ("binary", "multiclass", "regression")
_SHAPE = '{"held_out": (outcomes, predictions)}'


def read_tests(
    tests: Mapping[str, Any], groups: Mapping[str, Any], task: str | None
) -> dict[str, dict[str, Predictions]]:
    if task not in (None, *TASKS):
        raise InputError(f"unknown task '{task}': {suggestion(str(task), TASKS)}")
    if not (isinstance(tests, Mapping) and tests and all(_is_pair(each) for each in tests.values())):
        raise InputError(f"screen takes a study, or a mapping such as {_SHAPE}.")
    if not isinstance(groups, Mapping) or set(groups) - set(tests):
        raise InputError(f"groups should map test sets ({', '.join(map(str, tests))}) to a label for each row.")
    outcomes = {test: _column(given[0], f"The outcomes of '{test}'") for test, given in tests.items()}
    seen = np.concatenate(list(outcomes.values()))
    if task is None and seen.dtype.kind == "f" and (seen != seen.round()).any():
        task = "regression"
    values = {test: _by_model(test, given[1], len(outcomes[test]), task) for test, given in tests.items()}
    if len({frozenset((model, each.shape[0]) for model, each in models.items()) for models in values.values()}) > 1:
        raise InputError("Every test set needs the predictions of the same models, with the same count of seeds.")
    widths = {each.shape[2:] for models in values.values() for each in models.values()}
    if len(widths) > 1:
        raise InputError("The predictions have different counts of classes. Give every model the same columns.")
    outcome, encode = _outcome(seen, widths.pop(), task)
    read = {}
    for test, given in tests.items():
        labels = given[2] if len(given) > 2 else groups.get(test)
        encoded, codes = encode(outcomes[test]), _groups(test, labels, len(outcomes[test]))
        read[str(test)] = {
            model: Predictions.given(outcome, encoded, each, codes) for model, each in values[test].items()
        }
    return read


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) in (2, 3)


def _column(given: Any, what: str) -> Array:
    values = np.asarray(given)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or len(values) < 2:
        raise InputError(f"{what} should be one value a row, for two rows or more; their shape is {values.shape}.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"{what} are missing in {missing:,} of {len(values):,} rows. Leave those rows out.")
    return np.array(values.tolist()) if values.dtype == object else values


def _groups(test: str, labels: Any, rows: int) -> Array | None:
    if labels is None:
        return None
    codes, names = pd.factorize(_column(labels, f"The groups of '{test}'"))
    if len(codes) != rows:
        raise InputError(f"'{test}' has {rows:,} outcomes and {len(codes):,} group labels. Give one label a row.")
    if len(names) < 2:
        raise InputError(f"The rows of '{test}' are all in one group, so there is nothing to resample.")
    return codes


def _by_model(test: str, given: Any, rows: int, task: str | None) -> dict[str, Array]:
    if not (isinstance(given, Mapping) and given):
        return {MODEL: _by_seed(given, rows, task, f"The predictions on '{test}'")}
    return {
        str(model): _by_seed(each, rows, task, f"The predictions of {model!r} on '{test}'")
        for model, each in given.items()
    }


def _by_seed(given: Any, rows: int, task: str | None, what: str) -> Array:
    """Seeds x rows, with a last axis of classes where there are more than two."""
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} should be an array of numbers: probabilities, or values.") from None
    shape = values.shape
    if shape[:1] == (rows,) and shape[1:2] != (rows,):  # one seed
        values = values[None]
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.ndim not in ((2,) if task == "regression" else (2, 3)) or values.shape[1] != rows or not values.size:
        raise InputError(f"{what} have the shape {shape}. They should be seeds x {rows:,} rows (x classes).")
    if not np.isfinite(values).all():
        raise InputError(f"{what} are not all finite numbers. Leave out the seeds that failed.")
    if task == "regression":
        return values
    if values.min() < 0 or values.max() > 1:
        raise InputError(f'{what} are not all from 0 to 1. Turn logits into probabilities, or say task="regression".')
    if values.ndim == 3 and not np.allclose(values.sum(axis=2), 1, atol=0.02):
        raise InputError(f"{what} do not add up to 1 over classes. If their columns are seeds, transpose them.")
    return values[..., 1] if values.shape[2:] == (2,) else values


def _outcome(seen: Array, width: tuple[int, ...], task: str | None) -> tuple[Outcome, Callable[[Array], Array]]:
    """Its kind, and how to encode it. Labels that are not class numbers are sorted, as scikit-learn sorts them."""
    if task == "regression":
        if seen.dtype.kind not in "fiu" or not np.isfinite(seen).all():
            raise InputError("The outcomes of a regression should all be finite numbers.")
        return Continuous(), lambda outcomes: outcomes.astype(float)
    classes, labels = width[0] if width else 2, np.unique(seen)
    if set(labels.tolist()) <= set(range(classes)):
        labels = np.arange(classes)
    if len(labels) != classes or (task == "binary" and width):
        raise InputError(
            f"The outcomes have {len(labels):,} different values, and the predictions are of {classes} classes. "
            'Give a probability for each class, as seeds x rows x classes, or say task="regression".'
        )
    if width:
        return Classes(classes), labels.searchsorted
    return Binary(), lambda outcomes: outcomes == labels[1]
