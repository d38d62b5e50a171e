"""scikit-learn's scorers, applied to predictions that have already been made."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from thornbench.core.outcomes import Array
from thornbench.metrics.predictions import Predictions


class _Replay(BaseEstimator):
    """A scorer wants an estimator. This one repeats what a seed predicted."""

    def __init__(self, predictions: Predictions, seed: int, classes: Array) -> None:
        self.predictions, self.seed, self.classes = predictions, seed, classes
        self.classes_ = classes

    def predict(self, _inputs: Any) -> Array:
        decisions = self.predictions.decisions[self.seed]
        return self.classes[decisions.astype(int)] if len(self.classes) else decisions


class _Regressor(RegressorMixin, _Replay):
    pass


class _Classifier(ClassifierMixin, _Replay):
    def predict_proba(self, _inputs: Any) -> Array:
        chances = self.predictions.values[self.seed]
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances


def score_with(scorer: Any, predictions: Predictions) -> Array:
    """`scorer` is a name, or what `make_scorer` returns."""
    outcome, outcomes, labels = predictions.outcome, predictions.outcomes, predictions.test_set.labels
    classes = np.arange(outcome.classes) if labels is None else labels
    replay, truth = (_Classifier, classes[outcomes.astype(int)]) if outcome.classes else (_Regressor, outcomes)
    scorer = get_scorer(scorer)
    # A precision of 0 for a class that is never predicted is scikit-learn's own convention.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        seeds = range(len(predictions.seeds))
        return np.array([scorer(replay(predictions, seed, classes), truth, truth) for seed in seeds])
