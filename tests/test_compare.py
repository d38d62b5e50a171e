"""`tb.compare`, against scikit-learn on the same splits."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, make_scorer, recall_score
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import thornbench as tb

CLASSIFIERS = {"guess": DummyClassifier(), "bayes": GaussianNB()}
CANCER, WINE, DIABETES = (
    load(return_X_y=True) for load in (datasets.load_breast_cancer, datasets.load_wine, datasets.load_diabetes)
)
NAMED = CANCER[0], np.array(["malignant", "benign"])[CANCER[1]]


def scores_of(results, model):
    return results.table.query("model == @model")["score"].to_numpy()


@pytest.mark.parametrize(
    ("data", "model", "scoring", "options"),
    [
        (CANCER, GaussianNB(), "roc_auc", {}),
        (CANCER, GaussianNB(), "average_precision", {"folds": 4}),
        (CANCER, make_pipeline(StandardScaler(), LinearSVC()), "roc_auc", {"test_size": 0.2}),
        (CANCER, GaussianNB(), "f1", {"groups": np.arange(569) // 5}),
        ((CANCER[0], CANCER[1] + 1), GaussianNB(), "f1", {}),  # the positive class is 1, not the greater
        (NAMED, GaussianNB(), make_scorer(recall_score, pos_label="benign"), {}),
        (WINE, GaussianNB(), make_scorer(log_loss, greater_is_better=False, response_method="predict_proba"), {}),
        ((coo_matrix(CANCER[0]), CANCER[1]), MultinomialNB(), "accuracy", {}),
        (NAMED, GaussianNB(), "balanced_accuracy", {}),
        (WINE, GaussianNB(), "f1_macro", {}),
        (WINE, GaussianNB(), "neg_log_loss", {}),
        (WINE, GaussianNB(), "roc_auc_ovr", {}),
        (DIABETES, Ridge(), "neg_root_mean_squared_error", {}),
        (DIABETES, Ridge(), "neg_mean_squared_error", {"task": "regression"}),
        (DIABETES, Ridge(), "r2", {"folds": 3}),
    ],
)
def test_scores_equal_cross_validates_on_the_same_splits(data, model, scoring, options):
    results = tb.compare({"it": model}, *data, scoring=scoring, draws=6, **options)
    splits = tb.splits(data[1], draws=6, **options)
    expected = cross_validate(model, *data, scoring=scoring, cv=splits)["test_score"]
    assert scores_of(results, "it") == pytest.approx(expected, rel=1e-9)


def test_the_interval_of_a_pair_is_nadeau_and_bengios():
    results = tb.compare({"mean": DummyRegressor(), "ridge": Ridge()}, *DIABETES, scoring="rmse", test_size=142)
    gains = scores_of(results, "mean") - scores_of(results, "ridge")
    half = 2.093024 * gains.std(ddof=1) * (1 / 20 + 142 / 300) ** 0.5  # Student's t on 19 degrees of freedom
    (pair,) = results.pairs
    assert (pair.typical.low, pair.typical.high) == pytest.approx((gains.mean() - half, gains.mean() + half))
    assert results.ranking == {"held_out": ["ridge", "mean"]} and pair.record == (20, 0, 0)
    assert "shift" not in str(results) and "20 resplits" in str(results)


def test_splits_keep_class_shares_and_whole_groups():
    outcomes, groups = np.arange(300) % 10 == 0, np.arange(300) // 3
    assert {outcomes[held_out].sum() for _, held_out in tb.splits(outcomes)} == {10}
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in tb.splits(outcomes, groups=groups))
    assert sorted(row for _, test in tb.splits(outcomes, draws=5, folds=5) for row in test) == list(range(300))


@pytest.mark.parametrize("column", ["signal", 1])
def test_a_pipeline_gets_the_frame_as_it_is(column):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": generator.choice(list("abc"), 300), "signal": generator.normal(size=300)})
    outcomes = frame["signal"] + generator.normal(0, 0.3, 300) > 0
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", [column]))
    piped = make_pipeline(columns, LogisticRegression())
    table = tb.Table(frame.assign(y=outcomes), outcome="y", features=list(frame))
    study = tb.Study(data=table, model=tb.PythonModel(piped, inputs="raw"), metric="auroc", seeds=1)
    for results in (tb.compare({"piped": piped}, frame, outcomes, scoring="auroc", draws=5), study.run()):
        assert results.levels[0].value > 0.95


def test_adding_a_model_trains_only_that_model(trained):
    tb.compare(CLASSIFIERS, *WINE, draws=3)
    tb.compare(CLASSIFIERS | {"smooth": GaussianNB(var_smoothing=0.1)}, *WINE, draws=3)
    assert trained == [1, 2, 3] * 3


def test_two_jobs_give_the_scores_of_one_and_seeds_differ():
    models = {"forest": RandomForestClassifier(3)}
    one, two = (tb.compare(models, *WINE, draws=4, seeds=2, jobs=jobs, store=None) for jobs in (1, 2))
    assert one.table.equals(two.table) and one.table.groupby("draw")["score"].nunique().max() == 2


def test_claims_and_settling():
    claims = {"wins": {"model": "bayes", "beats": "guess", "expect": "survived"}}
    results = tb.compare(CLASSIFIERS, *WINE, claims=claims, draws=100, until_settled=True)
    results.check(settled=True)
    assert results.draws < 20


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([GaussianNB()], *WINE), {}, "by name"),
        ((CLASSIFIERS, WINE[0], WINE[1][1:]), {}, "178"),
        ((CLASSIFIERS, *WINE), {"scoring": "acuracy"}, "did you mean 'accuracy'"),
        ((CLASSIFIERS, *WINE), {"scoring": "rmse"}, "does not fit"),
        ((CLASSIFIERS | {"ridge": Ridge()}, *WINE), {}, "mix classifiers and regressors"),
        (({}, *WINE), {}, "models: is empty"),
        ((dict.fromkeys(map(str, range(1001)), GaussianNB()), *WINE), {}, "over the limit of 1,000"),
        ((CLASSIFIERS, *WINE), {"draws": 2000, "seeds": 2000}, "over the limit of 2,000,000"),
        ((CLASSIFIERS, np.zeros((100_000, 1)), np.arange(100_000) % 2), {"seeds": 2000}, "limit of 100,000,000"),
    ],
)
def test_bad_input_is_refused_before_training(arguments, options, message, trained):
    with pytest.raises(tb.InputError, match=message):
        tb.compare(*arguments, **options)
    assert not trained
