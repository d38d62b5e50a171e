"""Fit anything with scikit-learn's `fit` and `predict`."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Classes, Outcome, sigmoid
from thornbench.core.records import Array, Dataset

# The parts of scikit-learn whose `predict` may not be the likeliest class.
_OWN_RULE = ("_classification_threshold", "svm", "dummy", "_voting", "frozen", "multiclass")


@dataclass(frozen=True)
class Fitted:
    """One seed's model. Without `decide`, it chooses the likeliest class."""

    predict: Callable[[Any], Array]
    decide: Callable[[Any], Array] | None = None


def chances(by_seen_class: Array, seen: Array, outcome: Outcome) -> Array:
    """Predictions from a column for each class seen in training. A class that was not seen has no chance."""
    every = np.zeros((len(by_seen_class), outcome.classes))
    every[:, seen] = by_seen_class
    return every[:, 1] if outcome.outputs == 1 else every


def seeded_copy(given: Any, seed: int) -> tuple[Any, bool]:
    """With each unset random_state set to the seed; and whether none had been set."""
    model = unfitted_copy(given)
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    states = {name: value for name, value in parameters.items() if name.endswith("random_state")}
    if unset := [name for name, value in states.items() if value is None]:
        model.set_params(**dict.fromkeys(unset, seed))
    return model, 0 < len(unset) == len(states)


def fit(model: Any, train: Dataset, outcome: Outcome, raw: bool, notes: set[str]) -> Fitted:
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    kinds = [type(part) for part in (model, *parts) if hasattr(part, "fit")]
    role = estimator_type(model)
    if role == {"multiclass": "regressor", "regression": "classifier"}.get(outcome.task, ""):
        raise InputError(f"{type(model).__name__} is a {role}, and the task is {outcome.task}. Check `task`.")
    skorch = any(base.__module__.startswith("skorch") for kind in kinds for base in kind.__mro__)

    def own_copy(inputs: Any) -> Any:
        """A model may write to its inputs. Encoded features are stored in single precision, which skorch needs."""
        if skorch and isinstance(inputs, np.ndarray):
            return inputs.astype(np.float32)
        return copy.copy(inputs) if raw else np.array(inputs, float)

    if not outcome.classes:
        model.fit(
            own_copy(train.inputs), train.outcomes.astype(np.float32)[:, None] if skorch else train.outcomes.copy()
        )
        return Fitted(lambda inputs: np.ravel(model.predict(own_copy(inputs))).astype(float))

    labels = np.arange(outcome.classes) if train.labels is None else train.labels
    seen = np.unique(train.outcomes.astype(int))
    model.fit(own_copy(train.inputs), labels[train.outcomes.astype(int)])

    def decide(inputs: Any) -> Array:
        return np.searchsorted(labels, np.ravel(model.predict(own_copy(inputs))))

    if hasattr(model, "predict_proba"):
        usual = all(kind.__module__.startswith("sklearn.") and not _has_own_rule(kind) for kind in kinds)
        return Fitted(
            lambda inputs: chances(np.asarray(model.predict_proba(own_copy(inputs))), seen, outcome),
            None if usual or not hasattr(model, "predict") else decide,  # spares a second pass
        )
    notes.add("The model has no predict_proba, so its Brier score, log loss and calibration mean little.")
    if hasattr(model, "decision_function"):
        return Fitted(lambda inputs: _from_margins(model.decision_function(own_copy(inputs)), seen, outcome), decide)
    if outcome.outputs == 1 and train.labels is None:  # what it predicts is taken for the chance of the event
        return Fitted(lambda inputs: np.ravel(model.predict(own_copy(inputs))).astype(float))
    return Fitted(lambda inputs: chances(np.eye(len(labels))[decide(inputs)], np.arange(len(labels)), outcome))


def _has_own_rule(kind: type) -> bool:
    return any(part in _OWN_RULE for part in kind.__module__.split("."))


def estimator_type(model: Any) -> str | None:
    try:
        return model.__sklearn_tags__().estimator_type
    except AttributeError:
        return None


def unfitted_copy(model: Any) -> Any:
    """A factory may hand out the same object every time."""
    from sklearn.base import clone

    try:
        return clone(model, safe=False)
    except RuntimeError:  # CatBoost, for one, copies its class weights, which `clone` forbids
        return copy.deepcopy(model)


def _from_margins(margins: Array, seen: Array, outcome: Outcome) -> Array:
    if margins.ndim == 1:
        event = sigmoid(margins)
        return chances(np.column_stack([1 - event, event]), seen, outcome)
    return chances(Classes(len(seen)).from_outputs(margins), seen, outcome)
