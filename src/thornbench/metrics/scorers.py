"""A scorer needs an estimator. This stands in for the models that are not one, such as the built-in network."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from thornbench.core.outcomes import Array
from thornbench.metrics.predictions import Predictions


def stand_ins(predictions: Predictions) -> list[Any]:
    """An estimator for each seed, which answers from its predictions."""
    kind = _Classifier if predictions.outcome.classes else _Regressor
    return [kind(predictions, place) for place in range(len(predictions.seeds))]


class _StandIn(BaseEstimator):
    def __init__(self, predictions: Predictions, place: int) -> None:
        self.predictions, self.place = predictions, place

    def _on(self, inputs: Any) -> Predictions:
        """A scorer of the user's may ask about other inputs than those that it was given."""
        made = self.predictions
        if inputs is made.rows.inputs:
            return made
        return Predictions(made.models, replace(made.rows, inputs=inputs), made.outcome, made.seeds)


class _Regressor(RegressorMixin, _StandIn):
    def predict(self, inputs: Any) -> Array:
        return self._on(inputs).values[self.place]


class _Classifier(ClassifierMixin, _StandIn):
    @property
    def classes_(self) -> Array:
        return self.predictions.labelled(self._sorted_classes)

    @property
    def _sorted_classes(self) -> Array:
        """Scorers take the columns to be in the order of the labels. A table's class numbers may be in another."""
        return self.predictions.labelled(np.arange(self.predictions.outcome.classes)).argsort()

    def predict(self, inputs: Any) -> Array:
        return self.predictions.labelled(self._on(inputs).decisions[self.place])

    def predict_proba(self, inputs: Any) -> Array:
        chances = self._on(inputs).values[self.place]
        by_class = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
        return by_class[:, self._sorted_classes]

    @available_if(lambda self: self.predictions.models.rank is not None)
    def decision_function(self, inputs: Any) -> Array:
        margins = self._on(inputs).margins[self.place]
        if margins.ndim == 2:
            return margins[:, self._sorted_classes]
        return margins if self._sorted_classes[1] else -margins
