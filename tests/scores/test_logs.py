"""Logs of trackers, tuners and scikit-learn mean what they say."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import HalvingGridSearchCV, KFold, ShuffleSplit, TimeSeriesSplit, cross_validate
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


@pytest.mark.parametrize("without", [[], ["draw"]])
def test_rows_that_only_log_another_column_are_not_failed_runs(without):
    log = pd.concat([RUNS, RUNS.assign(val_acc=None, train_loss=0.5)]).sort_index(kind="stable")
    results = tb.judge(log.drop(columns=without), design={"kind": "fresh"})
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
    rounds = pd.DataFrame(search.fit(*make_classification(150, random_state=0)).cv_results_)
    for number, where in ((1, None), (0, {"iter": 0})):
        results = tb.judge(search.cv_results_, where=where)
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
        assert (design.settles, design.assumption) == (True, "")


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


MLR3 = pd.DataFrame({"nr": 1, "It's $(a) learner": RUNS["model"], "resampling_id": "cv", "iteration": RUNS["draw"]})
WEKA = pd.DataFrame({"Key_Run": 1, "Key_Fold": RUNS["draw"], "Key_Scheme": RUNS["model"]})


@pytest.mark.parametrize(
    ("frame", "blanks"),
    [
        (MLR3.assign(**{"classif.ce": RUNS["val_acc"]}), ["iteration", "It's $(a) learner", "classif.ce"]),
        (WEKA.assign(Percent_correct=RUNS["val_acc"] * 100), ["Key_Fold", "Key_Scheme", "Percent_correct"]),
    ],
)
def test_the_suggested_command_guesses_nothing_and_works_once_filled_in(frame, blanks, capsys):
    frame.to_csv("my runs.csv", index=False)
    assert cli.main(["judge", "my runs.csv", "--decimal", "."]) == 2
    advice = capsys.readouterr().err
    assert all(f"{name} ({frame[name].nunique()})" in advice for name in frame)
    assert "-is-better" not in advice
    command = advice.splitlines()[-1].strip()
    assert command == (
        "thornbench judge 'my runs.csv' --column draw=NAME --column model=NAME --column score=NAME "
        "--decimal . --design DESIGN --metric METRIC"
    )
    answers = iter([*blanks, "kfold:5", "mine"])
    words = [re.sub("NAME|DESIGN|METRIC", lambda _: next(answers), word) for word in shlex.split(command)[1:]]
    assert cli.main([*words, "--lower-is-better", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["ranking"] == {"held_out": ["b", "a"]}


def test_the_advice_keeps_what_was_stated_and_is_right():
    with pytest.raises(tb.InputError, match=r"no column 'flod'(?s:.*)columns=.*'draw': 'NAME', 'score': 'val_acc'}"):
        tb.judge(RUNS, columns={"draw": "flod", "score": "val_acc"})
