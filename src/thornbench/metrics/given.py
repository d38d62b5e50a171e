"""Outcomes and predictions as people have them, checked and laid out. The screen and a metric's call both read here."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError, suggestion
from thornbench.core.outcomes import Array, Binary, Classes, Continuous, Outcome
from thornbench.core.records import Dataset, Trained
from thornbench.core.runs import MODEL
from thornbench.metrics.predictions import Predictions, class_numbers

TASKS = ("binary", "multiclass", "regression")


def read_tests(
    tests: Mapping[str, Any], groups: Mapping[str, Any], task: str | None, for_regression: bool | None
) -> dict[str, dict[str, Predictions]]:
    """By test set and model, from `(outcomes, predictions)`. `for_regression` is what the metrics say of the task."""
    if task not in (None, *TASKS):
        raise InputError(f"unknown task '{task}': {suggestion(str(task), TASKS)}")
    outcomes = {test: _column(given[0], f"The outcomes{_on(test)}") for test, given in tests.items()}
    arrays = {test: _by_model(test, given[1], len(outcomes[test])) for test, given in tests.items()}
    if len({frozenset((model, len(each)) for model, each in models.items()) for models in arrays.values()}) > 1:
        raise InputError("Every test set needs the predictions of the same models, with the same count of seeds.")
    all_outcomes = np.concatenate(list(outcomes.values()))
    all_arrays = [each for models in arrays.values() for each in models.values()]
    is_regression = task == "regression" if task else _is_regression(all_outcomes, all_arrays, for_regression)
    labels = None if is_regression else _labels(all_outcomes, all_arrays, task)
    read = {}
    for test, given in tests.items():
        ids = given[2] if len(given) > 2 else groups.get(test)
        outcome, encoded = _encoded(outcomes[test], labels)
        # The inputs are row numbers, by which each model looks its predictions up.
        rows = Dataset(np.arange(len(encoded)), encoded, _groups(test, ids, len(encoded)), labels)
        read[str(test)] = {
            model: Predictions(_model(each, labels, _whose(model, test)), rows, outcome, range(1, len(each) + 1))
            for model, each in arrays[test].items()
        }
    return read


def is_one_seed(shape: tuple[int, ...], rows: int) -> bool:
    return shape[:1] == (rows,) and shape[1:2] != (rows,)


def _on(test: str) -> str:
    return f" on '{test}'" if test else ""


def _whose(model: str, test: str) -> str:
    return f"The predictions{_on(test)}" if model == MODEL else f"The predictions of '{model}'{_on(test)}"


def _array(given: Any) -> Array:
    values = np.asarray(given)
    return np.array(values.tolist()) if values.dtype == object else values


def _column(given: Any, what: str) -> Array:
    values = np.asarray(given)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or not len(values):
        raise InputError(f"{what} should be one value a row, and their shape is {values.shape}.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"{what} are missing in {missing:,} of {len(values):,} rows. Leave those rows out.")
    return _array(values)


def _groups(test: str, ids: Any, rows: int) -> Array | None:
    if ids is None:
        return None
    codes, names = pd.factorize(_column(ids, f"The groups of '{test}'"))
    if len(codes) != rows:
        raise InputError(f"'{test}' has {rows:,} outcomes and {len(codes):,} group labels. Give one label a row.")
    if len(names) < 2:
        raise InputError(f"The rows of '{test}' are all in one group, so there is nothing to resample.")
    return codes


def _by_model(test: str, given: Any, rows: int) -> dict[str, Array]:
    named = given if isinstance(given, Mapping) and given else {MODEL: given}
    return {str(model): _by_seed(each, rows, _whose(model, test)) for model, each in named.items()}


def _by_seed(given: Any, rows: int, whose: str) -> Array:
    """Seeds x rows, with a last axis of classes where they have one."""
    try:
        values = _array(given)
    except ValueError:
        raise InputError(f"{whose} have different lengths. Give each seed one for each row.") from None
    shape = values.shape
    if is_one_seed(shape, rows):
        values = values[None]
    if values.shape[2:] == (1,):
        values = values[..., 0]
    if values.ndim not in (2, 3) or values.shape[1] != rows or not values.size:
        raise InputError(f"{whose} have the shape {shape}. They should be seeds x {rows:,} rows (x classes).")
    if values.dtype == object or (_are_numbers(values) and not np.isfinite(values).all()):
        raise InputError(f"{whose} are not all finite numbers, or labels. Leave out the seeds that failed.")
    return values


def _are_numbers(values: Array) -> bool:
    return values.dtype.kind in "biuf"


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != values.round()).any())


def _is_regression(outcomes: Array, arrays: list[Array], for_regression: bool | None) -> bool:
    if for_regression or _has_fractions(outcomes):
        return True
    are_values = all(each.ndim == 2 for each in arrays) and any(map(_has_fractions, arrays))
    return for_regression is None and are_values and _are_numbers(outcomes) and len(np.unique(outcomes)) > 2


def _labels(outcomes: Array, arrays: list[Array], task: str | None) -> Array:
    """The classes, sorted as scikit-learn sorts them."""
    labels = np.unique(outcomes)
    widths = {each.shape[2] for each in arrays if each.ndim == 3}
    if len(widths) > 1:
        raise InputError("The predictions have different counts of classes. Give every model the same columns.")
    if widths:
        (classes,) = widths
    elif len(labels) > 2 and not any(map(_has_fractions, arrays)):  # predicted classes, which may include others
        alike = [each.ravel() for each in arrays if _are_numbers(each) == _are_numbers(labels)]
        labels = np.unique(np.concatenate([labels, *alike]))
        classes = len(labels)
    else:
        classes = 2
    if set(labels.tolist()) <= set(range(classes)):
        labels = np.arange(classes)
    if len(labels) != classes or (task == "binary" and classes > 2):
        raise InputError(
            f"The outcomes have {len(labels):,} different values, and the predictions are of {classes} classes. "
            'Give a probability for each class, as seeds x rows x classes, or say task="regression".'
        )
    return labels


def _encoded(outcomes: Array, labels: Array | None) -> tuple[Outcome, Array]:
    if labels is None:
        if not _are_numbers(outcomes) or not np.isfinite(outcomes).all():
            raise InputError("The outcomes of a regression should all be finite numbers.")
        return Continuous(), outcomes.astype(float)
    if len(labels) == 2:
        return Binary(), outcomes == labels[1]
    return Classes(len(labels)), labels.searchsorted(outcomes)


def _model(given: Array, labels: Array | None, whose: str) -> Trained:
    """Predicted classes, chances, margins or values. Each refuses the metrics that need one of the others."""
    if labels is None:
        if given.ndim == 3 or not _are_numbers(given):
            raise InputError(f"{whose} should be one number for each seed and row, in a regression.")
        return Trained(_lookup(given))
    if given.ndim == 2 and (len(labels) > 2 or _are_labels(given, labels)):
        classes = class_numbers(given, labels)
        if classes is None:
            raise InputError(f"{whose} are neither the outcomes' labels nor a probability for each class.")
        if len(labels) == 2:
            return Trained(_lookup(classes))
        refusal = f"{whose} look like class labels, and this metric needs a probability for each class."
        return Trained(_refusing(refusal), decide=lambda rows: classes.take(rows, axis=1))
    if not _are_numbers(given):
        raise InputError(f"{whose} should be numbers, with a column for each class.")
    values = given[..., 1] if given.shape[2:] == (2,) else given
    if given.min() < 0 or given.max() > 1:
        refusal = (
            f"{whose} are not all from 0 to 1, so they can only be ranked, as AUROC does. "
            'For this metric, turn logits into probabilities, or say task="regression".'
        )
        return Trained(_refusing(refusal), rank=_lookup(values))
    if given.ndim == 3 and not np.allclose(given.sum(axis=2), 1, atol=0.02):
        raise InputError(f"{whose} do not add up to 1 over classes. If their columns are seeds, transpose them.")
    return Trained(_lookup(values))


def _are_labels(given: Array, labels: Array) -> bool:
    """Of a binary outcome. Labels of 0 and 1 are also chances, so they need no telling apart."""
    if not _are_numbers(given):
        return True
    return labels.tolist() != [0, 1] and _are_numbers(labels) and bool(np.isin(given, labels).all())


def _lookup(table: Array) -> Callable[[Any], Array]:
    return lambda rows: table.take(rows, axis=1).astype(float, copy=False)


def _refusing(message: str) -> Callable[[Any], Array]:
    def refuse(_rows: Any) -> NoReturn:
        raise InputError(message)

    return refuse
