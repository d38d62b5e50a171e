"""The same data give the same numbers, and the same refusals, by every way in."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression

import thornbench as tb

DRAWS = 3
X = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 2)), columns=["a", "b"])
SIGNAL = X["a"].to_numpy() + np.random.default_rng(1).normal(size=240)
TWO, THREE = (SIGNAL > 0.3).astype(int), np.digitize(SIGNAL, [-0.7, 0.7])
RATINGS = np.digitize(SIGNAL, [-1.5, -0.5, 0.5, 1.5]) + 1
RESPLITS = {"kind": "resplit", "train": 160, "test": 80}


def brier_of_two(y, chances):
    return np.mean((chances[:, 1] - (y == np.unique(y)[1])) ** 2)


def auroc_of_three(y, chances):
    return sk.roc_auc_score(y, chances, multi_class="ovr")


def f1_of_three(y, chances):
    return sk.f1_score(y, np.unique(y)[chances.argmax(axis=1)], average="macro")


CASES = {
    "binary": (TWO, "binary", "brier", brier_of_two),
    "two classes called multiclass": (TWO, "multiclass", "brier", brier_of_two),
    "two words called multiclass": (np.array(["no", "yes"])[TWO], "multiclass", "brier", brier_of_two),
    "a short name": (TWO, "binary", "auc", lambda y, chances: sk.roc_auc_score(y, chances[:, 1])),
    "grades": (THREE + 1, "multiclass", "auroc", auroc_of_three),
    "words": (np.array(["ash", "elm", "oak"])[THREE], "multiclass", "f1_macro", f1_of_three),
    "ratings": (RATINGS, "regression", "rmse", sk.root_mean_squared_error),
    "amounts": (SIGNAL, "regression", "mae", sk.mean_absolute_error),
}


def scores_of(results):
    return results.table["score"].tolist()


def experiment(name, scores, **keys):
    keys.setdefault("design", {"kind": "fresh"})
    study = tb.Study(
        experiment=lambda draw, seed: [{"metric": each, "score": scores[draw - 1]} for each in name.split()],
        draws=len(scores),
        seeds=1,
        store=None,
        **keys,
    )
    return study.run(progress=False)


def judged(name, scores, **keys):
    return tb.judge({"draw": range(len(scores)), "model": ["model"] * len(scores), name: scores}, **keys)


@pytest.mark.parametrize(("y", "task", "metric", "oracle"), CASES.values(), ids=CASES)
def test_the_same_data_give_the_same_scores(y, task, metric, oracle):
    model = LinearRegression() if task == "regression" else LogisticRegression()
    held_out = []
    for train, test in tb.splits(y, draws=DRAWS, task=task):
        fitted = clone(model).fit(X.iloc[train], y[train])
        held_out.append((y[test], (fitted.predict if task == "regression" else fitted.predict_proba)(X.iloc[test])))
    direct = [oracle(*each) for each in held_out]

    compared = tb.compare({"model": model}, X, y, scoring=metric, task=task, draws=DRAWS, store=None, progress=False)
    table = tb.Table(X.assign(y=y), outcome="y", features=["a", "b"], task=task)
    keys = {"metric": metric, "draws": DRAWS, "seeds": 1, "store": None}
    studied = tb.Study(data=table, model=tb.PythonModel(model, inputs="raw"), **keys).run(progress=False)
    claims = {"level": {"statistic": "score", "above": 0}}
    screens = [tb.screen({"held_out": each}, claims, metric=metric, task=task, resamples=20) for each in held_out]
    ran = experiment(metric, direct, design=RESPLITS)
    read = judged(metric, direct, design=RESPLITS)

    assert [screen.to_dict()["claims"]["level"]["value"] for screen in screens] == pytest.approx(direct)
    assert [compared.metric(*each) for each in held_out] == pytest.approx(direct)
    given = [
        tb.compare_predictions({"model": made}, truth, scoring=metric, task=task, resamples=100)
        for truth, made in held_out
    ]
    assert [scores_of(results)[0] for results in given] == pytest.approx(direct)
    for results in (compared, studied, ran, read):
        assert scores_of(results) == pytest.approx(direct)
        assert results.metric.higher_is_better == compared.metric.higher_is_better
        level, expected = results.levels[0].estimate, compared.levels[0].estimate
        assert (level.low, level.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.parametrize(
    "way_in",
    [
        lambda: tb.compare({"m": LogisticRegression()}, X, THREE, task="binary", store=None, progress=False),
        lambda: tb.splits(THREE, task="binary"),
        lambda: tb.screen({"held_out": (THREE, {"a": THREE, "b": THREE[::-1]})}, task="binary"),
        lambda: tb.Table(X.assign(y=THREE), outcome="y", features=["a"], task="binary").source(),
    ],
)
def test_three_classes_are_never_binary(way_in):
    with pytest.raises(tb.InputError, match="multiclass"):
        way_in()


def test_whole_amounts_are_not_classes():
    amounts = np.random.default_rng(0).integers(0, 300, 240)
    rarely_far = amounts + 50 * (np.arange(240) % 2)
    screen = tb.screen({"held_out": (amounts, {"far": rarely_far, "near": amounts + 1})}, resamples=20)
    assert list(screen.to_dict()["claims"]) == ["near beats far"]
    np.testing.assert_equal(tb.splits(amounts), tb.splits(amounts, task="regression"))


def test_whole_numbers_that_could_be_either_need_a_task_or_a_metric():
    tests = {"held_out": (RATINGS, {"far": RATINGS + 50 * (np.arange(240) % 2), "near": RATINGS + 1})}
    with pytest.raises(tb.InputError, match='task="regression"'):
        tb.screen(tests)
    for told in ({"task": "regression"}, {"metric": "mae"}, {"metric": "neg_median_absolute_error"}):
        assert list(tb.screen(tests, resamples=20, **told).to_dict()["claims"]) == ["near beats far"]


@pytest.mark.parametrize(("name", "study_says"), [("acc", "accuracy"), ("auc", "auroc"), ("val_auc", "auc")])
def test_a_metric_is_found_under_another_of_its_names(name, study_says):
    scores = [0.7, 0.8, 0.9]
    for results in (
        experiment(name, scores, metric=study_says),
        judged(name, scores, metric=study_says),
    ):
        assert scores_of(results) == scores
        assert len(results.metrics) == 1
        assert results.metric.higher_is_better


def test_two_stages_of_one_metric_stay_apart_in_an_experiment():
    results = experiment("val_acc test_acc", [0.7, 0.8])
    assert [(metric.name, metric.higher_is_better) for metric in results.metrics] == [
        ("val_acc", True),
        ("test_acc", True),
    ]


@pytest.mark.parametrize("way_in", [experiment, judged])
def test_one_tolerance_for_a_metrics_range(way_in):
    assert scores_of(way_in("accuracy", [0.9, 1.0000001])) == pytest.approx([0.9, 1])
    with pytest.raises(tb.InputError, match=r"1\.001 is outside the range of accuracy"):
        way_in("accuracy", [0.9, 1.001])


def test_a_simulators_two_classes_have_one_brier_score_whatever_their_task():
    def world(generator):
        train, test = np.split(generator.permutation(240), 2)
        return (X.iloc[train], TWO[train]), {"held_out": (X.iloc[test], TWO[test])}

    def brier(task):
        study = tb.Study(data=tb.Simulator(world, task=task), model=tb.Logistic(), metric="brier", seeds=1, store=None)
        return scores_of(study.run(progress=False))

    assert brier("multiclass") == pytest.approx(brier("binary"))


@pytest.mark.parametrize(("y", "is_in_doubt"), [(RATINGS, True), (THREE, False), (TWO + 1, False)])
def test_splits_says_when_it_takes_ratings_for_classes(y, is_in_doubt, caplog):
    np.testing.assert_equal(tb.splits(y), tb.splits(y, task="multiclass"))
    assert caplog.text.count('task="regression"') == is_in_doubt


def test_f1_of_text_labels_needs_to_be_told_its_class():
    y, said = np.array(["well", "ill"])[TWO], np.array(["well", "ill"])[(X["a"] > 0).astype(int)]
    for unsaid in ("f1", sk.f1_score, sk.make_scorer(sk.f1_score)):
        with pytest.raises(tb.InputError, match=r"make_scorer\(f1_score, pos_label=LABEL\)"):
            tb.compare_predictions({"model": said}, y, scoring=unsaid)
    told = sk.make_scorer(sk.f1_score, pos_label="ill")
    results = tb.compare_predictions({"model": said}, y, scoring=told, resamples=20)
    assert scores_of(results) == pytest.approx([sk.f1_score(y, said, pos_label="ill")])
