"""Every scikit-learn classifier and regressor gets, from `tb.compare`, the score that each scorer alone gives it."""

import warnings

import numpy as np
import pytest
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.utils import all_estimators, get_tags

import thornbench as tb

pytestmark = pytest.mark.filterwarnings("ignore")


def problem(load, labels=None):
    """Unscaled, and small enough to be quick."""
    X, y = load()
    rows = np.random.default_rng(0).permutation(len(y))[:120]
    return X[rows, :6], y[rows] if labels is None else np.array(labels)[y[rows]]


PROBLEMS = {
    "binary": problem(lambda: datasets.load_breast_cancer(return_X_y=True), [1, 2]),
    "multiclass": problem(lambda: datasets.load_wine(return_X_y=True), ["rosso", "bianco", "vino"]),
    "regression": problem(lambda: datasets.load_diabetes(return_X_y=True, scaled=False)),
}
SCORERS = {
    "binary": ["accuracy", "balanced_accuracy", "f1", "roc_auc", "roc_auc_ovr", "average_precision", "neg_log_loss"],
    "multiclass": ["accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss", "neg_brier_score"],
    "regression": ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error", "neg_median_absolute_error"],
}
FEW_STEPS = {"n_estimators": 5, "max_iter": 20, "max_subpopulation": 50, "Cs": 2, "cv": 2, "n_neighbors": 4}


def built(kind, task):
    """With what a meta-estimator must be given, and few trees or steps."""
    inner = Ridge() if task == "regression" else LogisticRegression(max_iter=20)
    several = [("a", inner), ("b", Ridge(100) if task == "regression" else NearestCentroid())]
    model = None
    for arguments in ({}, {"estimator": inner}, {"estimators": several}):
        try:
            model = model if model is not None else kind(**arguments)
        except TypeError:
            continue
    known = model.get_params(deep=False)
    if "estimator" in known and kind.__name__ == "SelfTrainingClassifier":
        model.set_params(estimator=GaussianNB())
    wanted = FEW_STEPS | {"random_state": 0, "radius": 1e4}
    return model.set_params(**{name: value for name, value in wanted.items() if name in known})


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
    try:
        expected = own_scores(model, task, train, test)
    except (ValueError, TypeError):
        expected = {}
    if not expected:  # scikit-learn cannot fit or score it on this problem
        with pytest.raises(tb.RunError):
            tb.compare({"it": model}, X, y, draws=1, store=None, progress=False)
        return
    table = tb.compare({"it": model}, X, y, scoring=list(expected), draws=1, store=None, progress=False).table
    assert dict(zip(table["metric"], table["score"], strict=True)) == pytest.approx(expected, rel=1e-9)
