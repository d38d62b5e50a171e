"""A class that the user names stays that class, and a test set that lacks one has no score that needs it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

import thornbench as tb
from thornbench.metrics.metric import Metric

X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
SIGNAL = X["a"].to_numpy() + np.random.default_rng(1).normal(size=300)
THREE, EVENT = np.digitize(SIGNAL, [-1.3, 0.9]), (SIGNAL > 1).astype(int)
PLAIN = LogisticRegression()


def studied(y, metric, model=PLAIN, **keys):
    table = tb.Table(X.assign(y=y), outcome="y", features=["a", "b"], **keys)
    model = model if isinstance(model, tb.Logistic) else tb.PythonModel(model, inputs="raw")
    return (
        tb.Study(data=table, model=model, metric=metric, seeds=1, draws=2, store=None)
        .run(progress=False)
        .table["score"]
        .tolist()
    )


def compared(y, metric, model=PLAIN, **keys):
    return (
        tb.compare({"m": model}, X, y, scoring=metric, store=None, progress=False, **{"draws": 2} | keys)
        .table["score"]
        .tolist()
    )


@pytest.mark.parametrize("labels", [[1, 2, 3], ["ash", "elm", "oak"], [1, 5]])
def test_models_and_scorers_get_a_tables_own_classes(labels):
    y, first = np.array(labels)[np.minimum(THREE, len(labels) - 1)], labels[0]
    scorer, model = (
        make_scorer(recall_score, labels=[first], average="macro"),
        LogisticRegression(class_weight={first: 5}),
    )
    assert studied(y, scorer, model, task="multiclass") == compared(y, scorer, model) != compared(y, scorer)


@pytest.mark.parametrize("model", [PLAIN, tb.Logistic()], ids=["estimator", "built-in"])
@pytest.mark.parametrize("labels", [[2, 10, 30], ["a", "B", "c"], [2, 10]])
def test_chances_follow_labels_that_a_table_sorts_in_another_order(labels, model):
    y = np.array(labels)[np.minimum(THREE, len(labels) - 1)]
    by_scorer = make_scorer(log_loss, greater_is_better=False, response_method="predict_proba")
    assert studied(y, by_scorer, model, task="multiclass") == pytest.approx(
        studied(y, "neg_log_loss", model, task="multiclass")
    )


def own_scorer(model, X, y):
    return np.mean(model.predict(X)[y == 0] == 0)


ILL = "Ill"


def scorer_of_the_ill(model, X, y):
    return np.mean((model.predict(X) == "ill") == (y == "ill"))


@pytest.mark.parametrize(
    ("labels", "metric", "model"),
    [
        ([1, 0], make_scorer(recall_score, pos_label=0), PLAIN),
        ([1, 0], own_scorer, PLAIN),
        ([1, 2], "accuracy", LogisticRegression(class_weight={1: 5})),
        ([1, 2], "accuracy", lambda seed: GridSearchCV(PLAIN, {"class_weight": [None, {1: 5}]})),
        ([1, 2], "accuracy", GridSearchCV(PLAIN, {"C": [1, 2]}, scoring=make_scorer(recall_score, pos_label=2))),
        (["well", "ill"], make_scorer(recall_score, labels=["ill"], average="macro"), PLAIN),
        (["well", "ill"], scorer_of_the_ill, PLAIN),
        (["Well", "Ill"], lambda y, chances: chances[y != ILL].mean(), PLAIN),
        (["well", "ill"], make_scorer(lambda y, said: np.isin(said, ["well", "fit"]).mean()), PLAIN),
    ],
)
def test_naming_a_label_that_the_event_recodes_is_refused(labels, metric, model):
    with pytest.raises(tb.InputError, match="see the event of this table as 1"):
        studied(np.array(labels)[EVENT], metric, model, positive=labels[1])


@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [1, 2], ["well", "ill"]])
def test_true_names_the_event_whatever_its_label(labels):
    model, y = LogisticRegression(class_weight={True: 5}), np.array(labels)[EVENT]
    for metric in ("recall", make_scorer(recall_score, pos_label=True)):
        assert studied(y, metric, model, positive=labels[1]) == compared(EVENT, "recall", model)


def test_a_scorer_that_holds_no_label_sees_the_event_as_1():
    assert studied(np.array(["well", "ill"])[EVENT], own_scorer, positive="ill") == compared(EVENT, own_scorer)


def test_a_model_that_takes_only_class_numbers_is_scored_on_the_labels():
    skorch, torch = pytest.importorskip("skorch"), pytest.importorskip("torch")

    def net(seed):
        return skorch.NeuralNetClassifier(torch.nn.Linear(2, 3), criterion=torch.nn.CrossEntropyLoss, verbose=0)

    def recall(y, label):
        table = tb.Table(X.assign(y=y), outcome="y", features=["a", "b"], task="multiclass")
        metric = make_scorer(recall_score, labels=[label], average="macro")
        study = tb.Study(data=table, model=net, metric=metric, seeds=1, draws=1, store=None)
        return study.run(progress=False).table["score"].tolist()

    assert recall(THREE + 1, 2) == recall(THREE, 1) != recall(THREE, 2)


PATIENTS = np.arange(300) // 50
ONE_HAS_NO_EVENT = np.where(PATIENTS == 0, 0, EVENT)
ONE_LACKS_A_THIRD = np.where(PATIENTS == 0, THREE % 2, THREE)
BY_PATIENT = {"cv": LeaveOneGroupOut(), "groups": PATIENTS, "draws": None}


@pytest.mark.parametrize(
    ("y", "metric", "is_defined"),
    [
        *((ONE_HAS_NO_EVENT, each, False) for each in ("balanced_accuracy", "f1", "matthews_corrcoef", f1_score)),
        *((ONE_LACKS_A_THIRD, each, False) for each in ("balanced_accuracy", "auroc", "roc_auc_ovo", "recall_macro")),
        (ONE_LACKS_A_THIRD, make_scorer(f1_score, average="macro"), False),
        *((ONE_LACKS_A_THIRD, each, True) for each in ("accuracy", "f1_micro", "log_loss")),
    ],
)
def test_a_fold_that_lacks_a_class(y, metric, is_defined):
    first, *others = compared(y, metric, **BY_PATIENT)
    assert np.isfinite(first) == is_defined
    assert np.isfinite(others).all()


def test_a_stored_score_of_a_fold_that_lacks_a_class_is_undefined_too(tmp_path, monkeypatch):
    def run():
        keys = {"scoring": "balanced_accuracy", "store": tmp_path, "progress": False}
        return tb.compare({"majority": DummyClassifier()}, X, ONE_HAS_NO_EVENT, **BY_PATIENT, **keys)

    with monkeypatch.context() as patched:
        patched.setattr(Metric, "needs_every_class", False)
        assert run().table["score"][0] == 1
    results = run()
    assert np.isnan(results.table["score"][0])
    assert "tb.compare_predictions" in str(results)


def test_a_metrics_call_on_one_class_is_undefined_but_a_stray_prediction_is_only_wrong():
    assert np.isnan(tb.balanced_accuracy([1, 1, 1], [1, 0, 1]))
    assert tb.balanced_accuracy(["a", "b", "c", "c"], ["a", "b", "c", "none"]) == pytest.approx(2.5 / 3)


@pytest.mark.parametrize(("weights", "is_wrong"), [(None, False), ({1: 5}, True)])
def test_scores_stored_on_class_numbers_are_retrained_only_if_wrong(weights, is_wrong, trained, caplog):
    """The store was made by these two studies at a1a3630, whose models saw the grades as 0, 1 and 2."""
    shutil.copytree(Path(__file__).with_name("store-of-class-numbers"), "store")
    table = tb.Table(X.assign(y=THREE + 1), outcome="y", features=["a", "b"], task="multiclass")
    study = tb.Study(data=table, model=LogisticRegression(class_weight=weights), seeds=1, draws=2, store="store")
    results = study.run(progress=False)
    assert trained == ([1, 2] if is_wrong else [])
    assert ("was taken for another" in caplog.text) == is_wrong
    assert results.table.equals(study.changed({"store": None}).run(progress=False).table)
