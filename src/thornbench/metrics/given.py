"""Outcomes and predictions as people have them, checked and laid out for the metrics."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Array, Classes
from thornbench.core.records import Dataset, Trained
from thornbench.core.runs import MODEL
from thornbench.metrics import observed
from thornbench.metrics.observed import Observed, has_fractions
from thornbench.metrics.predictions import AsGiven, Predictions, class_numbers


class _Metric(Protocol):
    @property
    def for_regression(self) -> bool | None: ...

    @property
    def is_own(self) -> bool: ...


def read_tests(
    tests: Mapping[str, Any],
    groups: Mapping[str, Any],
    task: str | None,
    metrics: Sequence[_Metric] = (),
    as_given: bool = False,
) -> dict[str, dict[str, Predictions]]:
    """Predictions by test set and model, from each test set's `(outcomes, predictions)` and perhaps its groups.

    `metrics` are those that the user named. Their own functions get class numbers and chances, as in `compare`,
    unless `as_given`, or the predictions are labels from which no chance follows.
    """
    is_free_form = as_given and bool(metrics) and all(metric.is_own for metric in metrics)
    read_column = _free_form if is_free_form else _plain
    outcomes = {test: read_column(given[0], f"The outcome{_on(test)}") for test, given in tests.items()}
    raw = {test: _by_model(test, given[1], len(outcomes[test])) for test, given in tests.items()}
    if len({frozenset((model, len(each)) for model, each in models.items()) for models in raw.values()}) > 1:
        raise InputError("Every test set needs the predictions of the same models, with the same count of seeds.")
    y = np.concatenate(list(outcomes.values()))
    if is_free_form:
        arrays, (kind, encoded, labels) = {}, _observed_alone(y, task)
    else:
        arrays = {(test, model): _stacked(raw[test][model], _whose(model, test)) for test in raw for model in raw[test]}
        kind, encoded, labels = _observed(y, list(arrays.values()), task, metrics)
    unseen = kind.classes - len(np.unique(encoded)) if kind.classes else 0
    by_test = np.split(encoded, np.cumsum([len(each) for each in outcomes.values()])[:-1])
    read: dict[str, dict[str, Predictions]] = {}
    for (test, given), values in zip(tests.items(), by_test, strict=True):
        ids = given[2] if len(given) > 2 else groups.get(test)
        # The inputs are row numbers, by which each model looks its predictions up.
        rows = Dataset(np.arange(len(values)), values, _groups(test, ids, len(values)), labels)
        read[str(test)] = {}
        for model, by_seed in raw[test].items():
            if is_free_form:
                trained = Trained(_refusing("Only your own functions can score these predictions."))
            else:
                trained = _model(arrays[test, model], labels, _whose(model, test))
            kept = AsGiven(outcomes[test], by_seed) if as_given or trained.decide else None
            seeds = range(1, len(by_seed) + 1)
            read[str(test)][model] = Predictions(trained, rows, kind, seeds, as_given=kept, spared_classes=unseen)
    return read


def is_one_seed(given: Any, rows: int) -> bool:
    shape = observed.as_array(given).shape
    return shape[:1] == (rows,) and shape[1:2] != (rows,)


def _on(test: str) -> str:
    return f" on '{test}'" if test else ""


def _whose(model: str, test: str) -> str:
    return f"The predictions{_on(test)}" if model == MODEL else f"The predictions of '{model}'{_on(test)}"


def _typed(values: Array) -> Array:
    """A column of objects, as pandas gives, as numbers or text if it holds only those."""
    return observed.as_array(values.tolist()) if values.dtype == object else values


def _plain(given: Any, name: str) -> Array:
    return observed.one_column(_typed(observed.one_column(given, name)), name)


def _free_form(given: Any, name: str) -> Array:
    """One entry for each row, which may be a list, such as a translation's references."""
    values = observed.as_array(given)
    if values.ndim < 2 or not len(values):
        return observed.one_column(given, name)
    observed.require_complete(given, name)
    return values


def _groups(test: str, ids: Any, rows: int) -> Array | None:
    if ids is None:
        return None
    codes, names = pd.factorize(observed.one_column(ids, f"The group{_on(test)}"))
    if len(codes) != rows:
        raise InputError(f"'{test}' has {rows:,} outcomes and {len(codes):,} group labels. Give one label a row.")
    if len(names) < 2:
        raise InputError(f"The rows of '{test}' are all in one group, so there is nothing to resample.")
    return codes


def _by_model(test: str, given: Any, rows: int) -> dict[str, list[Array]]:
    named = given if isinstance(given, Mapping) and given else {MODEL: given}
    return {str(model): _by_seed(each, rows, _whose(model, test)) for model, each in named.items()}


def _by_seed(given: Any, rows: int, whose: str) -> list[Array]:
    """Each seed's predictions, with one entry for each row."""
    whole = observed.as_array(given)
    if is_one_seed(whole, rows) or not whole.ndim:
        seeds = [given]
    elif whole.ndim == 1:  # of seeds whose lengths differ
        seeds = list(given)
    else:
        seeds = list(whole)
    by_seed = [observed.as_array(each) for each in seeds]
    if not by_seed or any(each.shape[:1] != (rows,) for each in by_seed):
        problem = "different lengths" if len({each.shape for each in by_seed}) > 1 else f"the shape {whole.shape}"
        raise InputError(f"{whose} have {problem}. They should be seeds x {rows:,} rows (x classes).")
    for each in seeds:
        if missing := observed.missing_rows(each):
            raise InputError(
                f"{whose} are missing in {missing:,} of {rows:,} rows. "
                "Give each row a label or a finite number, and leave out the seeds that failed."
            )
    return by_seed


def _stacked(by_seed: list[Array], whose: str) -> Array:
    """Seeds x rows, with a last axis of classes where they have one."""
    values = observed.as_array([_typed(each) for each in by_seed])
    if values.shape[2:] == (1,):
        values = values[..., 0]
    if values.dtype == object or (_are_numbers(values) and not np.isfinite(values).all()):
        raise InputError(f"{whose} are not all finite numbers, or labels. Leave out the seeds that failed.")
    if values.ndim > 3 or not values.size:
        raise InputError(f"{whose} have the shape {values.shape}. They should be seeds x rows (x classes).")
    return values


def _are_numbers(values: Array) -> bool:
    return values.dtype.kind in "biuf"


def _observed_alone(y: Array, task: str | None) -> Observed:
    """Outcomes that no built-in metric will read. Unless they are plain values, each row is a class of its own."""
    typed = _typed(y)
    if typed.ndim == 1 and typed.dtype != object:
        return observed.read_outcomes(typed, task)
    return Observed(Classes(len(y)), np.arange(len(y)), None)


def _observed(y: Array, arrays: list[Array], task: str | None, metrics: Sequence[_Metric]) -> Observed:
    of_metrics = {metric.for_regression for metric in metrics} - {None}
    shown = True in of_metrics if of_metrics else _shown_by_predictions(y, arrays)
    if observed.is_regression(y, task, True if has_fractions(y) else shown):
        return observed.read_outcomes(y, "regression")
    labels = _labels(y, arrays)
    is_told = task or of_metrics or any(each.ndim == 3 for each in arrays)
    if not is_told and _are_numbers(y) and len(labels) > max(2, len(np.unique(y))):
        raise InputError(
            "The outcomes are whole numbers, and some predictions are none of them. "
            'Say whether they are amounts or classes, with task="regression" or task="multiclass".'
        )
    return observed.read_outcomes(y, task, False, labels)


def _shown_by_predictions(y: Array, arrays: list[Array]) -> bool | None:
    """Whether the predictions are of a regression, or None if they do not show it."""
    if any(each.ndim == 3 for each in arrays):
        return False
    if _are_numbers(y) and any(map(has_fractions, arrays)):
        return len(np.unique(y)) > 2
    return None


def _labels(y: Array, arrays: list[Array]) -> Array:
    """The sorted classes, with any that only the predictions have."""
    labels = observed.classes_in(y)
    widths = {each.shape[2] for each in arrays if each.ndim == 3}
    if len(widths) > 1:
        raise InputError("The predictions have different counts of classes. Give every model the same columns.")
    if widths:
        (classes,) = widths
    elif len(labels) > 2 and not any(map(has_fractions, arrays)):  # predicted classes, which may include others
        alike = [each.ravel() for each in arrays if _are_numbers(each) == _are_numbers(labels)]
        labels = np.unique(np.concatenate([labels, *alike]))
        classes = len(labels)
    else:
        classes = 2
    if set(labels.tolist()) <= set(range(classes)):
        labels = np.arange(classes)
    if len(labels) != classes:
        raise InputError(
            f"The outcomes have {len(labels):,} different values, and the predictions are of {classes} classes. "
            'Give a probability for each class, as seeds x rows x classes, or say task="regression".'
        )
    return labels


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
