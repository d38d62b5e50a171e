"""Every function of `sklearn.metrics` that is accepted gives what a direct call gives."""

import functools
import inspect

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

import thornbench as tb
from thornbench.metrics.scoring import metric_called

FUNCTIONS = [name for name in sk.__all__ if inspect.isfunction(getattr(sk, name))]
ACCEPTED = [name for name in FUNCTIONS if tb.Metric(getattr(sk, name)).reads != "unknown"]
METHODS = {
    **dict.fromkeys(["brier_score_loss", "d2_brier_score", "d2_log_loss_score", "log_loss"], "predict_proba"),
    **dict.fromkeys(["hinge_loss", "roc_auc_score", "average_precision_score"], "decision_function"),
    "top_k_accuracy_score": "decision_function",
}
ARGUMENTS = {"fbeta_score": {"beta": 2}, "top_k_accuracy_score": {"k": 1}}
OF_THREE = {f"{name}_score": {"average": "macro"} for name in ("f1", "fbeta", "jaccard", "precision", "recall")}
OF_THREE |= {"roc_auc_score": {"multi_class": "ovo"}}
X, THREE = make_classification(150, 5, n_informative=3, n_classes=3, random_state=0)
SPLITS = list(KFold(2, shuffle=True, random_state=0).split(X))


def ours(function, model, y):
    results = tb.compare({"m": model}, X, y, cv=SPLITS, scoring=function, store=None, progress=False)
    return results.table["score"].tolist()


def direct(function, model, y, method, column=1):
    scores = []
    for train, test in SPLITS:
        predicted = getattr(model.fit(X[train], y[train]), method)(X[test])
        scores.append(function(y[test], predicted[:, column] if predicted.shape[1:] == (2,) else predicted))
    return scores


def filled(name, **arguments):
    arguments = ARGUMENTS.get(name, {}) | arguments
    return functools.partial(getattr(sk, name), **arguments) if arguments else getattr(sk, name)


def is_of_values(name):
    return getattr(sk, name).__module__.endswith("_regression")


@pytest.mark.parametrize("name", [name for name in ACCEPTED if is_of_values(name)])
def test_of_values(name):
    y = 50 + X[:, 0] + X[:, 1] ** 2
    assert ours(filled(name), LinearRegression(), y) == pytest.approx(
        direct(filled(name), LinearRegression(), y, "predict")
    )


@pytest.mark.parametrize("y", [THREE % 2, THREE + 1], ids=["two", "three"])
@pytest.mark.parametrize("name", [name for name in ACCEPTED if not is_of_values(name)])
def test_of_classes(name, y):
    is_binary, method = y.max() == 1, METHODS.get(name, "predict")
    function = filled(name, **({} if is_binary else OF_THREE.get(name, {})))
    if not is_binary and name in ("roc_auc_score", "average_precision_score"):
        method = "predict_proba"
    if not is_binary and name == "brier_score_loss" and "labels" not in inspect.signature(function).parameters:
        pytest.skip("this scikit-learn has no Brier score of three classes")
    expected = direct(function, LogisticRegression(), y, method)
    assert ours(function, LogisticRegression(), y) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["average_precision_score", "brier_score_loss"])
@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["ill", "well"]])
def test_a_class_that_a_function_names_stays_that_class(name, labels):
    function, y = filled(name, pos_label=labels[0]), np.array(labels)[THREE % 2]
    expected = direct(function, LogisticRegression(), y, "predict_proba", column=0)
    assert ours(function, LogisticRegression(), y) == pytest.approx(expected)


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - set(ACCEPTED)))
def test_the_others_are_refused_before_training(name):
    with pytest.raises(tb.InputError, match="make_scorer"):
        ours(getattr(sk, name), LogisticRegression(), THREE % 2)


def test_the_function_of_every_scorer_is_accepted():
    assert {sk.get_scorer(name)._score_func.__name__ for name in sk.get_scorer_names()} & set(FUNCTIONS) <= set(
        ACCEPTED
    )


@pytest.mark.parametrize("name", sk.get_scorer_names())
def test_every_scorer_is_known_by_name_and_by_its_task(name):
    metric = metric_called(name)
    assert metric.known_as == name
    assert metric.for_regression == sk.get_scorer(name)._score_func.__module__.endswith("_regression")


def test_a_function_of_classes_is_told_that_it_gets_chances():
    def sensitivity(outcomes, predicted):
        return sk.recall_score(outcomes, predicted)

    with pytest.raises(tb.RunError, match=r"is given chances.*make_scorer\(sensitivity\)"):
        ours(sensitivity, LogisticRegression(), THREE % 2)
    assert ours(sk.make_scorer(sensitivity), LogisticRegression(), THREE % 2) == ours(
        "recall", LogisticRegression(), THREE % 2
    )
