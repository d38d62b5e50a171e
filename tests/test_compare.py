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
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_validate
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
    tb.compare(CLASSIFIERS, *WINE, draws=3, store="store")
    tb.compare(CLASSIFIERS | {"smooth": GaussianNB(var_smoothing=0.1)}, *WINE, draws=3, store="store")
    assert trained == [1, 2, 3] * 3


def test_two_jobs_give_the_scores_of_one_and_seeds_differ():
    models = {"forest": RandomForestClassifier(3)}
    one, two = (tb.compare(models, *WINE, draws=4, seeds=2, jobs=jobs, store=None) for jobs in (1, 2))
    assert one.table.equals(two.table) and one.table.groupby("draw")["score"].nunique().max() == 2


def test_claims_and_settling():
    claims = {"wins": {"model": "bayes", "beats": "guess", "expect": "survived"}}
    careful, quick = (
        tb.compare(CLASSIFIERS, *WINE, claims=claims, draws=100, until_settled=True, assume=assume)
        for assume in (None, "normal")
    )
    for results in (careful, quick):
        results.check(settled=True)
        assert results.draws == results.settles_at()
    assert quick.draws < 10 and quick.draws <= careful.draws < 100
    assert "normal" in quick.assumptions[0] and not careful.assumptions


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"cv": TimeSeriesSplit(12)}, "never settled"), ({"scoring": lambda y, guess: np.ptp(y - guess)}, "a higher")],
)
def test_drawing_stops_when_nothing_can_ever_settle(options, reason):
    results = tb.compare({"mean": DummyRegressor(), "ridge": Ridge()}, *DIABETES, until_settled=True, **options)
    assert results.draws == 5 and not results.settled
    assert "stopped after 5 of" in results.notes[-1] and reason in results.notes[-1]


def test_a_splitter_decides_the_count_unless_fewer_draws_are_asked_for():
    folds = KFold(7, shuffle=True, random_state=0)
    expected = cross_validate(Ridge(), *DIABETES, cv=folds)["test_score"]
    whole, first = (tb.compare({"it": Ridge()}, *DIABETES, scoring="r2", cv=folds, draws=draws) for draws in (None, 3))
    assert (whole.unit, scores_of(whole, "it")) == ("fold", pytest.approx(expected))
    assert scores_of(first, "it") == pytest.approx(expected[:3])


def test_weights_reach_the_fit_by_either_name():
    weights = np.arange(len(DIABETES[1])) % 5
    splits = tb.splits(DIABETES[1], draws=3)
    expected = cross_validate(Ridge(), *DIABETES, cv=splits, params={"sample_weight": weights})["test_score"]
    for options in ({"sample_weight": weights}, {"params": {"sample_weight": weights}}):
        results = tb.compare({"it": Ridge()}, *DIABETES, scoring="r2", draws=3, **options)
        assert scores_of(results, "it") == pytest.approx(expected)


@pytest.mark.parametrize("key", ["specificity", "recall", "accuracy"])
def test_a_claim_names_a_key_of_scoring_even_where_a_metric_has_that_name(key):
    specificity = make_scorer(recall_score, pos_label=0)
    claims = {"wins": {"model": "bayes", "beats": "guess", "metric": key}}
    results = tb.compare(CLASSIFIERS, *CANCER, scoring={"auc": "roc_auc", key: specificity}, claims=claims, draws=3)
    expected = cross_validate(GaussianNB(), *CANCER, scoring=specificity, cv=tb.splits(CANCER[1], draws=3))
    assert results.claims["wins"].values == pytest.approx(expected["test_score"])  # the guess never says 0


def test_subgroups_are_test_sets_with_their_sizes_and_one_class_is_undefined():
    inputs, outcomes = CANCER
    kinds = np.where(np.arange(569) % 2, "odd", np.where(outcomes, "even", "only_ill"))
    results = tb.compare(CLASSIFIERS, inputs, outcomes, subgroups=pd.DataFrame({"kind": kinds}), draws=3)
    sizes = [(kinds[held_out] == "odd").sum() for _, held_out in tb.splits(outcomes, draws=3)]
    assert results.test_rows["held_out/kind=odd"] == (min(sizes), max(sizes))
    assert results.table.query("test == 'held_out/kind=only_ill'")["score"].isna().all() and not results.failed


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([GaussianNB()], *WINE), {}, "by name"),
        ((CLASSIFIERS, WINE[0], WINE[1][1:]), {}, "178"),
        ((CLASSIFIERS, *WINE), {"scoring": "acuracy"}, "did you mean 'accuracy'"),
        ((CLASSIFIERS, *WINE), {"scoring": "rmse"}, "does not fit"),
        ((CLASSIFIERS | {"ridge": Ridge()}, *WINE), {}, "mix classifiers and regressors"),
        (({}, *WINE), {}, "models: is empty"),
        ((CLASSIFIERS, *WINE), {"params": 3}, "give `params` by name"),
        ((CLASSIFIERS | {"ridge": {"kind": "python", "factory": Ridge()}}, *WINE), {}, "mix classifiers"),
        ((CLASSIFIERS, *WINE), {"assume": "gaussian"}, "assume: should be 'normal'"),
        ((CLASSIFIERS, *WINE), {"cv": 3, "draws": 4}, "cv gives 3 splits"),
        ((CLASSIFIERS, *WINE), {"sample_weight": WINE[1], "params": {"sample_weight": WINE[1]}}, "Give it once"),
        ((dict.fromkeys(map(str, range(1001)), GaussianNB()), *WINE), {}, "over the limit of 1,000"),
        ((CLASSIFIERS, *WINE), {"draws": 2000, "seeds": 2000}, "over the limit of 2,000,000"),
        ((CLASSIFIERS, np.zeros((100_000, 1)), np.arange(100_000) % 2), {"seeds": 2000}, "limit of 100,000,000"),
    ],
)
def test_bad_input_is_refused_before_training(arguments, options, message, trained):
    with pytest.raises(tb.InputError, match=message):
        tb.compare(*arguments, **options)
    assert not trained
