"""Every scikit-learn classifier and regressor gets, from `tb.compare`, the score that each scorer alone gives it."""

import inspect
import warnings

import numpy as np
import pytest
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.neighbors import NearestCentroid
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import all_estimators, get_tags

import thornbench as tb

pytestmark = pytest.mark.filterwarnings("ignore")


def problem(table, labels=None, dtype=None):
    """Unscaled, and small enough to be quick."""
    X, y = table
    rows = np.random.default_rng(0).permutation(len(y))[:120]
    return X[rows, :6], y[rows] if labels is None else np.array(labels, dtype)[y[rows]]


PROBLEMS = {
    "binary": problem(datasets.load_breast_cancer(return_X_y=True), [1, 2]),
    "multiclass": problem(datasets.load_wine(return_X_y=True), ["rosso", "bianco", "vino"], object),
    "regression": problem(datasets.load_diabetes(return_X_y=True, scaled=False)),
}
SCORERS = {
    "binary": ["accuracy", "balanced_accuracy", "f1", "roc_auc", "roc_auc_ovr", "average_precision", "neg_log_loss"],
    "multiclass": ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss", "neg_brier_score"],
    "regression": ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error", "neg_median_absolute_error"],
}
# Few trees and steps, and whatever else it takes to fit so small a table.
SETTINGS = {"n_estimators": 5, "max_iter": 6, "max_subpopulation": 50, "Cs": 2, "cv": 2, "n_neighbors": 4}
SETTINGS |= {"random_state": 0, "radius": 1e4, "n_components": 1, "reg_param": 0.01}


def built(kind, task):
    """A meta-estimator is given something to wrap."""
    inner = Ridge() if task == "regression" else LogisticRegression(max_iter=20)
    other = Ridge(100) if task == "regression" else NearestCentroid()
    arguments = SETTINGS | {"estimators": [("a", inner), ("b", other)]}
    known = inspect.signature(kind).parameters
    if kind is SelfTrainingClassifier or (
        "estimator" in known and known["estimator"].default is inspect.Parameter.empty
    ):
        arguments["estimator"] = inner
    return kind(**{name: value for name, value in arguments.items() if name in known})


def pairings():
    for task in PROBLEMS:
        for name, kind in all_estimators("regressor" if task == "regression" else "classifier"):
            with warnings.catch_warnings(action="ignore"):
                model = built(kind, task)
            tags = get_tags(model)
            fits_the_task = task != "multiclass" or tags.classifier_tags.multi_class
            if tags.target_tags.single_output and tags.input_tags.two_d_array and fits_the_task:
                yield pytest.param(model, task, id=f"{name}-{task}")


def own_scores(model, task, train, test):
    """One scorer at a time: given several, `cross_validate` shares a response among those that should not."""
    X, y = PROBLEMS[task]
    fitted, scores = clone(model).fit(X[train], y[train]), {}
    for name in SCORERS[task]:
        try:
            scores[name] = get_scorer(name)(fitted, X[test], y[test])
        except (AttributeError, ValueError):  # it has no probabilities, or they are not numbers
            continue
    return scores


@pytest.mark.parametrize(("model", "task"), list(pairings()))
def test_each_score_is_the_scorers_own(model, task):
    X, y = PROBLEMS[task]
    ((train, test),) = tb.splits(y, draws=1, task=task)
    expected = own_scores(model, task, train, test)
    assert len(expected) >= 3
    table = tb.compare({"it": model}, X, y, scoring=list(expected), draws=1, store=None, progress=False).table
    assert dict(zip(table["metric"], table["score"], strict=True)) == pytest.approx(expected, rel=1e-9)
