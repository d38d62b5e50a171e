"""What `cross_validate` takes, `tb.compare` takes, and gives the same scores."""

import functools

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import datasets, metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge, SGDClassifier
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import thornbench as tb

_generator = np.random.default_rng(0)
X = _generator.normal(size=(150, 4))
Y = (X[:, 0] + X[:, 1] + _generator.normal(size=150) > 0.8).astype(int)
GRADES = np.array([1, 2, 5])[np.digitize(X[:, 0] + _generator.normal(size=150), [-0.6, 0.6])]
WEIGHTS = 1.0 + 4 * Y
GROUPS = _generator.permutation(50).repeat(3)
CANCER, WINE = datasets.load_breast_cancer(return_X_y=True), datasets.load_wine(return_X_y=True)
DRAWS = 3


def compare(model, inputs=X, y=Y, **options):
    models = model if isinstance(model, dict) else {"it": model}
    return tb.compare(models, inputs, y, **{"draws": DRAWS, "store": None, "progress": False, **options})


def scores(results, metric=None, test="held_out"):
    table = results.table
    return table["score"][(table["metric"] == (metric or results.metric.name)) & (table["test"] == test)].tolist()


def reference(model, inputs=X, y=Y, split_groups=None, **options):
    splits = tb.splits(y, draws=DRAWS, groups=split_groups)
    return pytest.approx(cross_val_score(model, inputs, y, cv=splits, error_score="raise", **options), rel=1e-6)


def own_score(model, inputs, y):
    return model.score(inputs[::2], y[::2])


class Reversed(ClassifierMixin, BaseEstimator):
    """Its columns follow its `classes_`, which are not sorted."""

    def fit(self, inputs, y):
        self.inner_ = GaussianNB().fit(inputs, y)
        self.classes_ = self.inner_.classes_[::-1]
        return self

    def predict_proba(self, inputs):
        return self.inner_.predict_proba(inputs)[:, ::-1]


@pytest.mark.parametrize(
    ("model", "data", "scoring"),
    [
        (GridSearchCV(Pipeline([("m", GaussianNB())]), {"m": [NearestCentroid()]}, cv=2), WINE, "accuracy"),
        (SGDClassifier(loss="log_loss", random_state=0), CANCER, "roc_auc"),
        (Perceptron(), CANCER, "roc_auc"),
        (Perceptron(), CANCER, "average_precision"),
        (LinearSVC(), (X, Y), make_scorer(metrics.roc_auc_score, response_method="decision_function")),
        (LogisticRegression(), (X, GRADES), "neg_mean_absolute_error"),
        (LogisticRegression(), (X, Y), own_score),
        (LogisticRegression(), (X, Y), metrics.check_scoring(LogisticRegression())),
        (SGDClassifier(loss="log_loss", random_state=0), (CANCER[0].astype("f4"), CANCER[1]), "neg_log_loss"),
        (SVC(kernel="precomputed"), (X @ X.T, Y), "roc_auc"),
        (KNeighborsClassifier(metric="precomputed"), (metrics.pairwise_distances(X), Y), "f1"),
    ],
)
def test_scores_equal_cross_validates(model, data, scoring):
    assert scores(compare(model, *data, scoring=scoring)) == reference(model, *data, scoring=scoring)


def test_columns_are_read_in_the_order_of_the_models_classes():
    assert scores(compare(Reversed(), X, GRADES, scoring="neg_log_loss")) == reference(
        GaussianNB(), X, GRADES, scoring="neg_log_loss"
    )


def test_margins_of_many_classes_rank_each_against_the_rest():
    def each_against_the_rest(model, inputs, y):
        return metrics.roc_auc_score(np.eye(3)[y], model.decision_function(inputs))

    assert scores(compare(Perceptron(), *WINE, scoring="auroc")) == reference(
        Perceptron(), *WINE, scoring=each_against_the_rest
    )


def test_margins_of_pairs_of_classes_are_not_taken_for_those_of_classes():
    model = SVC(decision_function_shape="ovo")
    assert min(scores(compare(model, StandardScaler().fit_transform(WINE[0]), WINE[1], scoring="auroc"))) > 0.9


@pytest.mark.parametrize("scoring", [own_score, "f1", "roc_auc"])
def test_a_built_in_model_meets_a_scorer_as_an_estimator_does(scoring):
    ours = scores(compare(tb.Logistic(), X, Y + 1, scoring=scoring))
    assert ours == reference(LogisticRegression(), X, Y + 1, scoring=scoring)


def test_a_regressor_of_two_classes_is_ranked_by_its_scores_and_given_no_labels():
    ranked = compare(PLSRegression(1), scoring="roc_auc", task="binary")
    assert scores(ranked) == reference(PLSRegression(1), scoring=make_scorer(metrics.roc_auc_score))
    with pytest.raises(tb.RunError, match="not the outcome's labels"):
        compare(PLSRegression(1), scoring="accuracy", task="binary")


def test_a_dict_names_its_metrics_and_claims_can_use_those_names():
    scoring = {"spec": make_scorer(metrics.recall_score, pos_label=0), "auc": "roc_auc", "loss": "neg_log_loss"}
    claims = {"good": {"statistic": "score", "metric": "auc", "above": 0.5}}
    results = compare(GaussianNB(), scoring=scoring, claims=claims)
    assert results.metric.name == "spec" and results.claims["good"].held == DRAWS
    for name, scorer in scoring.items():
        assert scores(results, name) == reference(GaussianNB(), scoring=scorer)


def test_a_name_in_a_dict_is_not_what_is_stored():
    first, second = (compare(GaussianNB(), scoring={"m": name}, store="kept") for name in ("recall", "precision"))
    assert scores(first) != scores(second)


def test_a_name_in_a_dict_cannot_hide_another_metric():
    with pytest.raises(tb.InputError, match="'recall' has the name of another"):
        compare(GaussianNB(), scoring={"recall": own_score, "sensitivity": "recall"})


def test_two_scorers_of_one_function_are_two_metrics():
    scoring = [make_scorer(metrics.recall_score), make_scorer(metrics.recall_score, pos_label=0)]
    results = compare(GaussianNB(), scoring=scoring)
    for metric, scorer in zip(results.metrics, scoring, strict=True):
        assert scores(results, metric.name) == reference(GaussianNB(), scoring=scorer)


def test_a_scorer_may_return_a_dict():
    def both(model, inputs, y):
        return {name: get_scorer(name)(model, inputs, y) for name in ("recall", "precision")}

    results = compare(GaussianNB(), scoring=both)
    assert [metric.name for metric in results.metrics] == ["recall", "precision"]
    assert scores(results, "precision") == reference(GaussianNB(), scoring="precision")


@pytest.mark.parametrize(
    ("function", "scorer"),
    [
        (metrics.f1_score, "f1"),
        (functools.partial(metrics.recall_score, pos_label=2), make_scorer(metrics.recall_score, pos_label=2)),
        (metrics.roc_auc_score, "roc_auc"),
        (metrics.hinge_loss, make_scorer(metrics.hinge_loss, response_method="decision_function")),
    ],
)
def test_a_bare_function_of_scikit_learns_gets_what_its_scorer_would_give_it(function, scorer):
    model, data = SGDClassifier(loss="log_loss", random_state=0), (CANCER[0], CANCER[1] + 1)
    assert scores(compare(model, *data, scoring=function)) == reference(model, *data, scoring=scorer)


@pytest.mark.parametrize("scoring", [metrics.mean_squared_error, make_scorer(metrics.mean_squared_error)])
def test_an_error_ranks_the_lower_first(scoring):
    results = compare({"mean": DummyRegressor(), "ridge": Ridge()}, X, X[:, 0] + X[:, 1] / 2, scoring=scoring)
    assert results.ranking == {"held_out": ["ridge", "mean"]}


@pytest.mark.parametrize(
    ("model", "name"),
    [(LogisticRegression(), "sample_weight"), (make_pipeline(GaussianNB()), "gaussiannb__sample_weight")],
)
def test_weights_reach_the_fit(model, name):
    weighted = scores(compare(model, scoring="neg_log_loss", params={name: WEIGHTS}))
    assert weighted == reference(model, scoring="neg_log_loss", params={name: WEIGHTS})
    assert weighted != scores(compare(model, scoring="neg_log_loss"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_routed_weights_reach_whichever_asks_for_them(jobs):
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        scorer = make_scorer(metrics.accuracy_score).set_score_request(sample_weight=True)
        options = {"scoring": scorer, "params": {"sample_weight": WEIGHTS}}
        assert scores(compare(model, jobs=jobs, **options)) == reference(model, **options)


def test_a_routed_argument_that_nothing_asks_for_is_refused():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        assert scores(compare(model, params={"sample_weight": WEIGHTS}, scoring="roc_auc")) != scores(
            compare(model, scoring="roc_auc")
        )
        with pytest.raises(tb.InputError, match="asks for 'sample_weigth'"):
            compare(model, params={"sample_weigth": WEIGHTS})


@pytest.mark.parametrize("key", ["half", "f1", "accuracy"])
def test_a_claim_can_name_a_key_of_a_scorers_dict(key):
    def both(model, inputs, labels):
        return {"whole": model.score(inputs, labels), key: model.score(inputs, labels) / 2}

    claims = {"high": {"statistic": "score", "metric": key, "above": 0}}
    halves = compare(GaussianNB(), scoring=both, claims=claims).claims["high"].values
    assert halves == pytest.approx(cross_val_score(GaussianNB(), X, Y, cv=tb.splits(Y, draws=DRAWS)) / 2)
    with pytest.raises(tb.InputError, match=f"no scores in 'other'.* whole, {key}"):
        compare(GaussianNB(), scoring=both, claims={"high": claims["high"] | {"metric": "other"}})


def test_a_scorer_gives_no_direction_to_a_metric_that_is_not_its_own():
    scorer = make_scorer(metrics.accuracy_score)
    wins = {"model": "a", "beats": "b", "metric": "error"}
    runs = {"draw": [1, 2] * 2, "model": ["a", "a", "b", "b"], "metric": ["error"] * 4, "score": [1, 2, 3, 5]}
    with pytest.raises(tb.InputError, match="higher"):
        tb.judge(runs, {"wins": wins}, metric=scorer)
    lower = wins | {"metric": {"name": "error", "higher_is_better": False}}
    with pytest.raises(tb.InputError, match="unknown metric 'error'"):
        compare({"a": GaussianNB(), "b": LogisticRegression()}, scoring=scorer, claims={"wins": lower})


def test_weights_are_never_ignored():
    weighted = {"params": {"sample_weight": WEIGHTS}, "scoring": "neg_log_loss"}
    assert scores(compare(tb.Logistic(), **weighted)) == reference(LogisticRegression(), **weighted)
    with pytest.raises(tb.InputError, match="cannot take `sample_weight`"):
        compare(tb.MLP(), **weighted)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_groups_reach_a_search_that_splits_by_them(routing, in_pipeline):
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3, 5]}, cv=GroupKFold(3))
    model = make_pipeline(StandardScaler(), search) if in_pipeline else search
    with sklearn.config_context(enable_metadata_routing=routing):
        ours = scores(compare(model, groups=GROUPS))
    named = {"gridsearchcv__groups" if in_pipeline else "groups": GROUPS}
    assert scores(compare(model, groups=GROUPS, params=named)) == ours
    with sklearn.config_context(enable_metadata_routing=True):
        assert ours == reference(model, split_groups=GROUPS, params={"groups": GROUPS})


def test_a_kernel_must_be_square():
    with pytest.raises(tb.InputError, match="square"):
        compare(SVC(kernel="precomputed"))


def test_a_frozen_model_is_said_to_be_one():
    frozen = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), GaussianNB())
    (note,) = compare({"frozen": frozen, "plain": GaussianNB()}).notes
    assert note.startswith("frozen: ") and "may have seen the held-out rows" in note


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "f1"])
def test_a_subgroup_is_scored_by_the_model_that_was_fitted_to_everyone(scoring):
    sides = pd.DataFrame({"side": np.where(X[:, 3] > 0, "left", "right")})
    results = compare(LogisticRegression(), scoring=scoring, subgroups=sides)
    for side in ("left", "right"):
        parts = [(train, test[sides["side"].to_numpy()[test] == side]) for train, test in tb.splits(Y, draws=DRAWS)]
        expected = cross_val_score(LogisticRegression(), X, Y, scoring=scoring, cv=parts)
        assert scores(results, test=f"held_out/side={side}") == pytest.approx(expected)


def test_a_subgroup_with_one_class_or_no_rows_is_undefined_there():
    few = np.isin(np.arange(150), [*np.flatnonzero(Y)[:2], *np.flatnonzero(1 - Y)[:2]])
    results = compare(GaussianNB(), scoring=["roc_auc", "f1"], subgroups=pd.DataFrame({"few": few}), draws=20)
    classes = [len(set(Y[test[few[test]]])) for _, test in tb.splits(Y, draws=20)]
    assert set(classes) == {0, 1, 2}
    for metric in ("roc_auc", "f1"):
        assert np.isnan(scores(results, metric, "held_out/few=True")).tolist() == [count < 2 for count in classes]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc", "average_precision"])
def test_only_folds_with_both_classes_are_scored_as_scikit_learn_scores_them(scoring):
    order = Y.argsort(kind="stable")
    expected = cross_val_score(GaussianNB(), X[order], Y[order], scoring=scoring, cv=KFold(5))
    expected[[len(set(Y[order][test])) < 2 for _, test in KFold(5).split(X)]] = np.nan
    results = tb.compare({"it": GaussianNB()}, X[order], Y[order], scoring=scoring, cv=KFold(5), progress=False)
    assert scores(results) == pytest.approx(expected, nan_ok=True)


def test_an_undefined_slope_is_reported_and_stops_nothing():
    results = compare({"guess": DummyClassifier(), "bayes": GaussianNB()}, scoring=["auroc", "calibration_slope"])
    slopes = results.table.query("metric == 'calibration_slope'").groupby("model")["score"].count()
    assert slopes.to_dict() == {"guess": 0, "bayes": DRAWS}
    assert any("slope is undefined" in note for note in results.notes)
