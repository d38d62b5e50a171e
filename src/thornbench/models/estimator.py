"""Fit anything with scikit-learn's `fit` and `predict`, and ask it what scikit-learn's scorers would ask."""

import copy
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Classes, Outcome, sigmoid
from thornbench.core.records import Array, Dataset, Task
from thornbench.metrics.predictions import class_numbers
from thornbench.metrics.recoding import require_unrecoded

NO_CHANCES = "The model has no predict_proba, so its Brier score, log loss and calibration mean little."
FROZEN = "The model holds a FrozenEstimator, which is not retrained on each draw, and may have seen the held-out rows."
_MISMATCHES = (("regressor", "multiclass"), ("classifier", "regression"))
_NOT_LABELS = (
    "the model predicts values that are not the outcome's labels, so it has no classes to score. "
    "Use a classifier, or a metric that only ranks, such as roc_auc"
)


class Fitted:
    """One seed's copy of an estimator. Making this fits it, with each unset `random_state` set to the seed."""

    def __init__(self, given: Any, seed: int, task: Task, raw: bool, notes: set[str]) -> None:
        from sklearn.frozen import FrozenEstimator

        self.model, self.train, self.outcome = unfitted_copy(given), task.train, task.outcome
        self.raw, self.notes = raw, notes
        self.parameters, tags = parameters_of(self.model), _tags(self.model)
        require_unrecoded("The model", self.parameters, self.train.recoded)
        if tags and (tags.estimator_type, self.outcome.task) in _MISMATCHES:
            kind = f"{type(given).__name__} is a {tags.estimator_type}"
            raise InputError(f"{kind}, and the task is {self.outcome.task}. Check `task`.")
        self.takes_kernel = bool(tags and tags.input_tags.pairwise) and self.train.rows is not None
        parts = [self.model, *self.parameters.values()]
        if any(isinstance(part, FrozenEstimator) for part in parts):
            notes.add(FROZEN)
        self.is_skorch = _has_part(parts, "skorch", "NeuralNet")
        numbers = np.arange(self.outcome.classes)
        self.labels = self.train.labelled(numbers)
        takes_only_numbers = self.is_skorch or _has_part(parts, "xgboost", "XGBModel")
        self.knows_labels = not takes_only_numbers or self.labels.tolist() == numbers.tolist()
        if takes_only_numbers:
            self.labels = numbers
        states = [name for name in self.parameters if name.endswith("random_state")]
        unset = [name for name in states if self.parameters[name] is None]
        if unset:
            self.model.set_params(**dict.fromkeys(unset, seed))
        self.was_unseeded = 0 < len(unset) == len(states)
        self._fit()

    def _fit(self) -> None:
        params, settings = _for_fit(self.model, self.train.params), {}
        has_groups = any(name.rpartition("__")[2] == "groups" for name in params)
        if self.train.groups is not None and not has_groups and _splits_by_group(self.parameters):
            if not params:  # then only routing can take them to a search inside a pipeline, and it changes nothing else
                settings = {"enable_metadata_routing": True}
            params = {**params, "groups": self.train.groups}
        targets = self._targets(self.train)
        if self.is_skorch and not self.outcome.classes:
            targets = targets.astype(np.float32)[:, None]
        with with_settings(settings):
            self.model.fit(self._inputs(self.train.inputs), targets, **params)

    def _targets(self, rows: Dataset) -> Array:
        return self.labels[rows.outcomes.astype(int)] if self.outcome.classes else rows.outcomes.copy()

    def _inputs(self, inputs: Any) -> Any:
        """A copy, as a model may write to it. Encoded features are stored in single precision, which skorch needs."""
        if self.takes_kernel:
            from sklearn.utils import _safe_indexing  # documented, in spite of its name

            if np.shape(inputs)[1] <= np.max(self.train.rows):  # type: ignore[arg-type]
                raise InputError("The model takes a precomputed kernel, so X should be square: a column for each row.")
            return _safe_indexing(inputs, self.train.rows, axis=1)
        if self.is_skorch and isinstance(inputs, np.ndarray):
            return inputs.astype(np.float32)
        return copy.copy(inputs) if self.raw else np.array(inputs, float)

    def score(self, scorer: Any, rows: Dataset) -> Any:
        """Call a scorer. As in `cross_validate`, it gets weights only if it has asked for them by metadata routing."""
        requested = _consumes(scorer, "score", list(rows.params)) if rows.params and _is_routing() else ()
        params = {name: rows.params[name] for name in requested}
        return scorer(self.model, self._inputs(rows.inputs), self._targets(rows), **params)

    def decisions(self, inputs: Any) -> Array:
        """The number of the class that the model itself gives each row."""
        if not hasattr(self.model, "predict"):
            return self.outcome.decide(self.values(inputs))
        predicted = self._predicted(inputs)
        classes = class_numbers(predicted, self.labels)
        if classes is not None:
            return classes
        if self.outcome.classes == 2 and self.train.labels is None:  # a table's event, of which this is the chance
            return self.outcome.decide(predicted)
        raise ValueError(_NOT_LABELS)

    def values(self, inputs: Any) -> Array:
        """Chances, or a regressor's predictions."""
        if not self.outcome.classes:
            return self._predicted(inputs).astype(float)
        if hasattr(self.model, "predict_proba"):
            return self._for_every_class(np.asarray(self.model.predict_proba(self._inputs(inputs))))
        self.notes.add(NO_CHANCES)
        if not self._has_margins:
            return self._without_margins(inputs)
        margins = np.asarray(self.model.decision_function(self._inputs(inputs)))
        if margins.size == len(margins):
            event = sigmoid(margins.ravel())
            return self._for_every_class(np.column_stack([1 - event, event]))
        return self._for_every_class(Classes(margins.shape[1]).from_outputs(margins))

    @property
    def ranks_by_chances(self) -> bool:
        """Whether AUROC reads its chances. `roc_auc` prefers margins, and `roc_auc_ovr`, for more classes, chances."""
        return hasattr(self.model, "predict_proba") and (self.outcome.classes > 2 or not self._has_margins)

    def margins(self, inputs: Any) -> Array:
        if self.ranks_by_chances:
            return self.values(inputs)
        if not self._has_margins:
            return self._without_margins(inputs)
        margins = np.asarray(self.model.decision_function(self._inputs(inputs)))
        return self._for_every_class(np.column_stack([-margins, margins]) if margins.size == len(margins) else margins)

    @property
    def _has_margins(self) -> bool:
        """Whether it gives a margin for each class. A support vector machine can give one for each pair instead."""
        shapes = [value for name, value in self.parameters.items() if name.endswith("decision_function_shape")]
        return hasattr(self.model, "decision_function") and not (self.outcome.classes > 2 and "ovo" in shapes)

    def _without_margins(self, inputs: Any) -> Array:
        """Certainty in the predicted class; or, from a regressor of a binary outcome, what it predicts."""
        predicted = self._predicted(inputs)
        classes = class_numbers(predicted, self.labels)
        if self.outcome.classes == 2:
            return (predicted if classes is None else classes).astype(float)
        if classes is None:
            raise ValueError(_NOT_LABELS)
        return np.eye(self.outcome.classes)[classes]

    def _predicted(self, inputs: Any) -> Array:
        return np.ravel(self.model.predict(self._inputs(inputs)))

    def _for_every_class(self, columns: Array) -> Array:
        """Lay out columns that follow the model's `classes_`, or else the sorted labels that it was trained on."""
        classes = None
        if hasattr(self.model, "classes_"):
            classes = class_numbers(np.asarray(self.model.classes_), self.labels)
        if classes is None:
            trained_on = np.unique(self.train.outcomes.astype(int))
            classes = trained_on[self.labels[trained_on].argsort()]
        return for_every_class(columns, classes, self.outcome)


def _has_part(parts: Sequence[Any], package: str, kind: str) -> bool:
    return package in sys.modules and any(isinstance(part, getattr(sys.modules[package], kind)) for part in parts)


def for_every_class(columns: Array, classes: Array, outcome: Outcome) -> Array:
    """Predictions from a column for each of some classes. A class that was not seen in training has no chance."""
    every = np.zeros((len(columns), outcome.classes), np.result_type(columns, np.float32))
    every[:, classes] = columns
    return every[:, 1] if outcome.outputs == 1 else every


def unfitted_copy(model: Any) -> Any:
    """Clone a model, since a factory may hand out the same object every time."""
    from sklearn.base import clone

    try:
        return clone(model, safe=False)
    except RuntimeError:  # CatBoost, for one, copies its class weights, which `clone` forbids
        return copy.deepcopy(model)


def changed_settings() -> dict[str, Any]:
    """Those of scikit-learn's global settings that change what a model does. A worker process would not have them."""
    if "sklearn" not in sys.modules:
        return {}
    settings = sys.modules["sklearn"].get_config()
    defaults = {"enable_metadata_routing": False, "transform_output": "default"}
    return {name: settings[name] for name, default in defaults.items() if settings[name] != default}


def with_settings(settings: Mapping[str, Any]) -> Any:
    """A context in which scikit-learn has these settings."""
    if not settings:
        return nullcontext()
    from sklearn import config_context

    return config_context(**settings)


def estimator_type(model: Any) -> str | None:
    tags = _tags(model)
    return tags.estimator_type if tags else None


def _tags(model: Any) -> Any:
    try:
        return model.__sklearn_tags__()
    except AttributeError:  # not one of scikit-learn's, or a pipeline with such a step
        return None


def parameters_of(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}


def _is_routing() -> bool:
    return "enable_metadata_routing" in changed_settings()


def _consumes(consumer: Any, method: str, names: list[str]) -> set[str]:
    from sklearn.utils.metadata_routing import get_routing_for_object

    return get_routing_for_object(consumer).consumes(method, names)


def unrequested(params: Collection[str], models: Sequence[Any], scorers: Sequence[Any]) -> list[str]:
    """With metadata routing on, the `params` that no model and no scorer asks for. They would have no effect."""
    if not _is_routing() or not all(map(_tags, models)):  # what a factory will make is not known yet
        return []
    asked = [(model, "fit") for model in models] + [(scorer, "score") for scorer in scorers]
    known = {name for each, method in asked for name in _consumes(each, method, list(params))}
    return [name for name in params if name not in known]


def _for_fit(model: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `params` that a model's `fit` gets: all, or with metadata routing on, those that it has asked for."""
    from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

    if not params or not _is_routing():
        return params
    router = MetadataRouter("compare").add(model=model, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    return router.route_params(caller="fit", params=dict(params)).model.fit


def _splits_by_group(parameters: Mapping[str, Any]) -> bool:
    splitters = [value for name, value in parameters.items() if name.endswith("cv")]
    return any(_consumes(splitter, "split", ["groups"]) for splitter in splitters)
