"""Logs of trackers, tuners and scikit-learn mean what they say."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import randint
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import (
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.tree import DecisionTreeClassifier

import thornbench as tb
from thornbench import cli

SCORES = {"a": [0.80, 0.81, 0.82, 0.83, 0.84], "b": [0.71, 0.70, 0.73, 0.72, 0.74]}
RUNS = pd.DataFrame(SCORES).assign(draw=range(1, 6)).melt("draw", var_name="model", value_name="val_acc")
LEVELS = {"a": pytest.approx(0.82), "b": pytest.approx(0.72)}
DATA = make_regression(100, 3, noise=5, random_state=0)


def levels(results):
    return {level["model"]: level["value"] for level in results.to_dict()["summary"]}


def notes(results):
    return " ".join(results.notes)


def validated(cv=5, **keys):
    models = {"constant": DummyRegressor(), "ridge": Ridge()}
    return {name: cross_validate(model, *DATA, cv=cv, **keys) for name, model in models.items()}


@pytest.mark.parametrize(
    ("finished", "crashed", "other"),
    [
        ("finished", "crashed", "pending"),
        ("FINISHED", "KILLED", "SCHEDULED"),
        ("COMPLETE", "FAIL", "WAITING"),
        ("TrialState.COMPLETE", "TrialState.PRUNED", "TrialState.RUNNING"),
        ("TERMINATED", "ERROR", "PAUSED"),
    ],
)
def test_each_row_is_judged_by_its_own_state(finished, crashed, other):
    stopped = pd.DataFrame({"draw": [6, 7], "model": "a", "val_acc": [0.1, None], "State": [crashed, other]})
    results = tb.judge(pd.concat([RUNS.assign(State=finished), stopped]))
    assert (levels(results), results.failed) == (LEVELS, {"a": 2})
    assert "not known" not in notes(results)


def test_an_unknown_state_is_named_and_hides_no_crash():
    crash = RUNS[:1].assign(draw=6, val_acc=0.1, status="crashed")
    results = tb.judge(pd.concat([RUNS.assign(status=["zombie", *["finished"] * 9]), crash]))
    assert (levels(results), results.failed) == (LEVELS, {"a": 1})
    assert "not known: 'zombie'" in notes(results)


def test_rows_that_only_log_another_column_are_not_failed_runs():
    log = pd.concat([RUNS, RUNS.assign(val_acc=None, train_loss=0.5)]).sort_index(kind="stable")
    results = tb.judge(log)
    assert (levels(results), results.failed, results.draws) == (LEVELS, {}, 5)
    assert "fail" not in notes(results).lower()


def test_a_run_that_never_logged_a_score_has_failed_once():
    only_losses = pd.DataFrame({"draw": 6, "model": "a", "train_loss": [0.5, 0.4, 0.3]})
    assert tb.judge(pd.concat([RUNS, only_losses])).failed == {"a": 1}


def test_a_failure_that_was_run_again_is_still_told():
    assert "run again" in notes(tb.judge(pd.concat([RUNS[:1].assign(val_acc="timeout"), RUNS])))


@pytest.mark.parametrize(("a", "b"), [("\u00b5P", "\u03bcP"), ("x²", "x2"), ("10³", "103"), ("\ufb01t", "fit")])
def test_names_stay_as_they_were_typed(a, b):
    long = RUNS.replace({"a": a, "b": b})
    long.to_csv("runs.csv", index=False)
    wide = long.pivot(index="draw", columns="model", values="val_acc")
    claims = {"wins": {"model": a, "beats": b}}
    for source, columns in (("runs.csv", None), (long, None), (wide, {"models": "*"})):
        results = tb.judge(source, claims, columns=columns, metric="accuracy")
        assert (levels(results), results.claims["wins"].verdict) == ({a: LEVELS["a"], b: LEVELS["b"]}, "survived")
    assert tb.judge(long, where={"model": a}).models == [a]


def test_an_accent_may_be_stored_either_way():
    assert tb.judge(RUNS.assign(model=["e\u0301"] * 3 + ["\u00e9"] * 2 + ["b"] * 5)).models == ["\u00e9", "b"]


def test_a_frame_from_another_library_keeps_its_columns():
    table = pa.Table.from_pandas(RUNS)

    class Foreign:
        """Like a polars frame, it is iterable by column, and speaks Arrow's protocol."""

        def __iter__(self):
            return iter(table.columns)

        def __arrow_c_stream__(self, requested_schema=None):
            return table.__arrow_c_stream__(requested_schema)

    assert levels(tb.judge(Foreign())) == levels(tb.judge(table)) == LEVELS


@pytest.mark.parametrize(("a", "chosen"), [([0], "[0]"), ([0, 1], "[0,1]"), (["x", 0.5], '["x", 0.50]')])
def test_where_matches_a_json_list(a, chosen):
    lists = {"a": a, "b": [1]}
    records = [
        {"args": {"envs": lists[run.model]}, "draw": run.draw, "accuracy": run.val_acc} for run in RUNS.itertuples()
    ]
    Path("runs.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert levels(tb.judge("runs.jsonl", where={"args.envs": chosen})) == {"model": LEVELS["a"]}


@pytest.mark.parametrize("document", [SCORES, RUNS.to_dict("list"), RUNS.to_dict(), RUNS.to_dict("records")])
def test_one_json_document(document):
    Path("runs.json").write_text(json.dumps(document, indent=2))
    assert levels(tb.judge("runs.json")) == LEVELS


def test_lists_in_a_file_have_no_known_direction():
    Path("runs.json").write_text(json.dumps(SCORES))
    assert tb.judge("runs.json").metric.direction_is_assumed
    assert tb.judge("runs.json", metric="rmse").ranking == {"held_out": ["b", "a"]}


@pytest.mark.parametrize("document", [{"a": [1, 2], "b": [1]}, [[1, 2], [3, 4]], 7])
def test_json_of_another_shape_is_not_called_cut_off(document):
    Path("runs.json").write_text(json.dumps(document, indent=2))
    with pytest.raises(tb.InputError, match="shape that is not supported"):
        tb.judge("runs.json")


@pytest.mark.filterwarnings("error")
def test_a_bad_byte_in_a_ragged_row_names_the_encoding(capfd):
    clean = "".join(f"{draw},a,0.5\n" for draw in range(5000))
    Path("runs.csv").write_bytes(f"draw,model,score\n{clean}".encode() + b"7,caf\xe9\n")
    with pytest.raises(tb.InputError, match="is not utf-8 text"):
        tb.judge("runs.csv")
    assert not capfd.readouterr().err


def test_a_halving_search_is_judged_on_one_round():
    search = HalvingGridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 7)}, random_state=0)
    search.fit(*make_classification(150, random_state=0))
    rounds = pd.DataFrame(getattr(search, "all_cv_results_", search.cv_results_))  # as scikit-learn 1.10 has them
    for number, source, where in ((1, search.cv_results_, None), (1, rounds, None), (0, rounds, {"iter": 0})):
        results = tb.judge(source, where=where)
        expected = rounds["mean_test_score"][rounds["iter"] == number]
        assert sorted(levels(results).values()) == pytest.approx(sorted(expected))
        assert ("last round" in notes(results)) == (where is None)


@pytest.mark.parametrize(
    ("scoring", "metric"),
    [
        ({"error": "neg_mean_squared_error"}, None),
        ({"loss": "r2"}, "loss"),
        ({"rmse": "neg_root_mean_squared_error"}, None),
        ("neg_mean_squared_error", mean_squared_error),
        ("neg_mean_absolute_error", {"name": "mine", "higher_is_better": False}),
    ],
)
def test_a_higher_score_from_cross_validate_is_better_whatever_its_name(scoring, metric):
    results = tb.judge(validated(scoring=scoring), metric=metric)
    assert results.ranking == {"held_out": ["ridge", "constant"]}
    assert not results.metric.direction_is_assumed


def test_a_negated_error_is_claimed_in_its_own_units():
    scores = validated(scoring={"r2": "r2", "rmse": "neg_root_mean_squared_error", "err": "neg_max_error"})
    claims = {
        "small": {"statistic": "score", "model": "constant", "metric": "rmse", "below": 10},
        "wins": {"model": "ridge", "beats": "constant", "metric": "err"},
    }
    findings = tb.judge(scores, claims).claims
    assert findings["small"].values == pytest.approx(-scores["constant"]["test_rmse"])
    assert (findings["small"].verdict, findings["wins"].verdict) == ("died", "survived")


def test_a_loss_in_a_log_is_not_taken_for_a_scorer():
    with pytest.raises(tb.InputError, match="higher 'loss' is better"):
        tb.judge({name: {"test_loss": scores} for name, scores in SCORES.items()})


@pytest.mark.parametrize(
    ("cv", "unit", "overlap"),
    [(ShuffleSplit(50, test_size=0.2, random_state=0), "resplit", 0.25), (KFold(10), "fold", 1 / 9)],
)
def test_the_design_follows_from_the_indices(cv, unit, overlap):
    scores = validated(cv, return_indices=True)
    for source in (scores, scores["ridge"]):
        design = tb.judge(source).design
        assert (design.unit, design.overlap_on("held_out")) == (unit, pytest.approx(overlap))
        assert (design.never_settles, design.assumption) == ("", "")


def test_splits_in_time_order_are_periods():
    assert tb.judge(validated(TimeSeriesSplit(5), return_indices=True)).design.unit == "period"


def test_without_indices_or_a_design_nothing_is_settled():
    scores = validated(ShuffleSplit(60, test_size=0.2, random_state=0))
    claims = {"wins": {"model": "ridge", "beats": "constant"}}
    assumed = tb.judge(scores, claims)
    assert assumed.design.assumption
    assert not assumed.claims["wins"].settled
    assert tb.judge(scores, claims, design={"kind": "resplit", "train": 80, "test": 20}).claims["wins"].settled


def test_models_on_different_splits_are_refused():
    scores = {
        f"shuffled by {seed}": cross_validate(
            Ridge(), *DATA, cv=ShuffleSplit(5, random_state=seed), return_indices=True
        )
        for seed in (0, 1)
    }
    with pytest.raises(tb.InputError, match="different rows"):
        tb.judge(scores)


def test_columns_that_are_not_understood_are_listed_with_the_layouts(capsys):
    RUNS.set_axis(["iteration", "learner", "classif.ce"], axis=1).to_csv("runs.csv", index=False)
    assert cli.main(["judge", "runs.csv"]) == 2
    advice = capsys.readouterr().err
    assert "iteration (5), learner (2) and classif.ce (10)" in advice
    assert "a row for each question" in advice
    assert "thornbench judge" not in advice


def test_a_column_for_each_draw_is_to_be_reshaped():
    with pytest.raises(tb.InputError, match="must be reshaped"):
        tb.judge(RUNS.pivot(index="model", columns="draw", values="val_acc"), columns={"draw": "*"})


def test_rows_nested_in_a_json_object_are_pointed_at():
    Path("runs.json").write_text(json.dumps({"id": 1, "results": {"version": 3, "rows": RUNS.to_dict("records")}}))
    with pytest.raises(tb.InputError, match=r"rows in the list results\.rows"):
        tb.judge("runs.json")


def test_a_log_likelihood_is_not_ranked_as_a_perplexity():
    logged = RUNS.assign(perplexity=-RUNS["val_acc"])
    with pytest.raises(tb.InputError, match="perplexity cannot be negative"):
        tb.judge(logged, metric={"name": "perplexity", "higher_is_better": False})


def test_optunas_prefix_may_be_left_out():
    assert levels(tb.judge(RUNS.rename(columns={"draw": "params_draw", "model": "params_model"}))) == LEVELS


def test_a_trial_of_ray_tune_that_stopped_short_has_failed():
    crash = RUNS[:1].assign(draw=6, val_acc=0.1, done=False, training_iteration=1)
    results = tb.judge(pd.concat([RUNS.assign(done=True, training_iteration=10), crash]).assign(trial_id="t"))
    assert (levels(results), results.failed) == (LEVELS, {"a": 1})


def test_a_pass_or_fail_beside_a_score_drops_no_run():
    assert levels(tb.judge(RUNS.assign(status=["PASS"] * 7 + ["FAIL"] * 3))) == LEVELS


def test_a_failure_that_has_a_score_is_asked_about():
    runs = RUNS.assign(status=["success"] * 7 + ["failure"] * 3)
    with pytest.raises(tb.InputError, match="says that they failed have scores"):
        tb.judge(runs)
    assert levels(tb.judge(runs, where={"status": ["success", "failure"]})) == LEVELS


def test_a_random_searchs_repeated_candidates_are_one():
    search = RandomizedSearchCV(Ridge(), {"alpha": randint(1, 4)}, n_iter=8, random_state=0).fit(*DATA).cv_results_
    expected = {
        f"alpha={each['alpha']}": mean for each, mean in zip(search["params"], search["mean_test_score"], strict=True)
    }
    assert levels(tb.judge(search)) == pytest.approx(expected)


def test_what_cross_validation_returns_is_a_held_out_score():
    assert tb.judge(validated(scoring={"mine": "r2"})).metric.fitted is False
    assert tb.judge(validated(), metric={"name": "slope", "fitted": True}).metric.fitted is True
