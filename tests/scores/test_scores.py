"""Runs as they come give the same long table, or a message that says what to do."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

import thornbench as tb
from thornbench import cli
from thornbench.core import limits
from thornbench.scores import sources

V1 = ROOT / "tests/fixtures/v1"
TEXT = (V1 / "scores.csv").read_text()
TWO_SIDES = pd.read_csv(V1 / "scores.csv")
WINS = {"wins": {"statistic": "advantage", "above": 0}}
KFOLD = {"kind": "kfold", "folds": 5}

WIDE = pd.DataFrame(
    {"fold": range(1, 6), "ridge": [0.31, 0.35, 0.3, 0.36, 0.33], "tree": [0.25, 0.26, 0.21, 0.3, 0.22]}
)
LONG = WIDE.melt("fold", var_name="method", value_name="rmse")
BY_NAME = {"draw": "fold", "model": "method"}
OWN_NAMES = LONG.set_axis(["draw", "model", "score"], axis=1)


def judged(text, *claims, **keys):
    Path("scores.csv").write_text(text, encoding="utf-8")
    return tb.judge("scores.csv", *claims, **keys)


def command(capsys, *words):
    code = cli.main(["judge", *words])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def test_files_of_the_first_release_keep_opening():
    claims = tb.Study.load(V1 / "study.yml").judge(V1 / "scores.csv").claims
    assert {name: (found.verdict, found.held) for name, found in claims.items()} == {
        "spread": ("survived", 5),
        "inversion": ("died", 2),
        "wins": ("survived", 4),
    }
    assert claims["spread"].values.tolist() == [10, 15, 12.5, 12.5, 25]
    assert claims["wins"].values.tolist() == [0.01, 0.02, 0.03, -0.01, 0.04]
    data = tb.Study.load(V1 / "table-study.yml").data
    assert (data.path, data.positive, data.shift.source) == (V1 / "patients.csv", ("1", "2"), ("UK",))


def test_scores_of_two_sides_saved_other_ways():
    shuffled = TWO_SIDES.iloc[::-1, ::-1].assign(comment="fine", model="mlp", score=7)
    shuffled.to_excel("scores.xlsx", startrow=2, index=False)
    shuffled.to_parquet("scores.parquet")
    shuffled.to_json("scores.jsonl", orient="records", lines=True)
    european = "\ufeffMy scores\n\n" + TEXT.replace(",", ";").replace(".", ",").replace("held_out", "Held Out ")
    mlflow = TWO_SIDES.rename(columns=lambda name: f"{'params' if name in ('draw', 'seed') else 'metrics'}.{name}")
    named = TWO_SIDES.assign(draw="fold_" + TWO_SIDES["draw"].astype(str), seed="Run " + TWO_SIDES["seed"].astype(str))
    joined = TWO_SIDES[:6].to_csv(index=False) + TWO_SIDES[6:].to_csv(index=False)
    sources = (shuffled, "scores.xlsx", "scores.parquet", "scores.jsonl", mlflow, named, tb.judge(TWO_SIDES).table)
    for results in (*map(tb.judge, sources), judged(european), judged(joined)):
        pd.testing.assert_frame_equal(results.scores, TWO_SIDES, check_exact=True)
        assert list(results.claims) == ["spread", "inversion"]


def test_advantage_knows_which_way_is_better():
    assert judged(TEXT, WINS, metric="brier").claims["wins"].values.tolist() == [-0.01, -0.02, -0.03, 0.01, -0.04]


@pytest.mark.parametrize(
    ("claim", "column"),
    [({"statistic": "advantage"}, "baseline_shifted"), ({"statistic": "gap", "metric": "auroc"}, "held_out_auroc")],
)
def test_a_claim_names_the_column_it_lacks(claim, column):
    with pytest.raises(tb.InputError, match=f"no column '{column}'. Add it"):
        tb.judge(TWO_SIDES.iloc[:, :4], {"mine": tb.Claim(**claim, above=0)})


def test_only_what_a_claim_uses_is_needed_or_checked():
    for frame in (TWO_SIDES.drop(columns="held_out"), TWO_SIDES.assign(held_out="to do", baseline_held_out=80)):
        assert tb.judge(frame, WINS).claims["wins"].values.tolist() == [0.01, 0.02, 0.03, -0.01, 0.04]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("5,3,0.8,0.7,1,1", "line 17: this repeats the draw and seed of line 16"),
        ("5,4,high,0.7,1,1", "column 'held_out', line 17: text where a number should be"),
        ("5,4.5,0.8,0.7,1,1", "column 'seed', line 17: not a whole number"),
        (",4,0.8,0.7,1,1", "column 'draw', line 17: a score with no draw"),
    ],
)
def test_a_bad_row(row, message):
    with pytest.raises(tb.InputError, match=message):
        judged(f"{TEXT}{row}\n")


def test_failed_runs_and_unequal_seeds_are_counted():
    results = judged(f"{TEXT}5,4,nan,,failed,inf\n")
    assert results.failed == {"model": 1, "baseline": 1}
    assert results.claims["spread"].values.tolist() == [10, 15, 12.5, 12.5, 25]
    assert "from 2 to 3 seeds" in tb.judge(TWO_SIDES[1:]).notes[0]


def test_tied_seeds_are_reported_and_not_tallied():
    results = tb.judge(TWO_SIDES.assign(held_out=TWO_SIDES["held_out"].where(TWO_SIDES["draw"] != 2, 0.87)))
    assert (results.claims["inversion"].draws, results.claims["inversion"].evidence.undefined_draws) == (4, [2])
    assert "nan" not in str(results).lower() + results.to_json().lower()


SHAPES = {
    "long": (LONG, {"columns": BY_NAME | {"score": "rmse"}}),
    "a column named for the metric": (LONG, {"columns": BY_NAME}),
    "own names": (OWN_NAMES, {"metric": "rmse"}),
    "a metric column": (pd.concat([OWN_NAMES.assign(metric=name) for name in ("seconds", "RMSE")]), {}),
    "wide": (WIDE, {"columns": {"draw": "fold", "models": ["ridge", "tree"]}, "metric": "rmse"}),
    "wide with a wildcard": (WIDE.assign(note="x"), {"columns": {"draw": "fold", "models": "*"}, "metric": "rmse"}),
    "wide with no numbers": (WIDE.drop(columns="fold"), {"columns": {"models": "*"}, "metric": "rmse"}),
    "where": (
        pd.concat([LONG.assign(rate=rate) for rate in (0.1, 0.001)]),
        {"columns": BY_NAME, "where": {"rate": "1e-3"}},
    ),
    "a seed that pairs nothing": (OWN_NAMES.assign(seed=[None, *range(9)]), {"metric": "rmse"}),
    "a tracker, with a crash that was run again": (
        pd.concat([LONG[:1].assign(State="crashed", rmse=9), LONG.assign(State="finished")]).rename(
            columns={"fold": "config.fold", "rmse": "summary.val/rmse"}
        ),
        {"columns": BY_NAME},
    ),
    "summary rows": (
        pd.concat(
            [
                WIDE,
                WIDE.agg(["mean", "std", "sum"])
                .iloc[[0, 1, 2, 0]]
                .round(3)
                .assign(fold=["Mean", "Std. dev.", "Total", "Mittelwert"]),
                WIDE[:1].assign(fold="95% CI", tree="0.2 ± 0.1"),
            ]
        ),
        {"columns": {"draw": "fold", "models": ["ridge", "tree"]}, "metric": "rmse"},
    ),
    "a mean for each model": (
        pd.concat([LONG, LONG.groupby("method", as_index=False).mean().assign(fold="mean")]),
        {"columns": BY_NAME},
    ),
    "a column that numbers the rows": (
        WIDE.rename(columns={"fold": "n"}),
        {"columns": {"models": "*"}, "metric": "rmse"},
    ),
    "describe": (
        pd.concat([WIDE, WIDE.describe()]).drop(columns="fold"),
        {"columns": {"models": ["ridge", "tree"]}, "metric": "rmse"},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_one_table(shape):
    frame, keys = SHAPES[shape]
    results = tb.judge(frame, design=KFOLD, **keys)
    expected = OWN_NAMES.assign(seed=1, test="held_out", metric="rmse")[list(results.table)]
    pd.testing.assert_frame_equal(results.table, expected)
    assert results.ranking == {"held_out": ["tree", "ridge"]}


def test_draws_may_take_several_columns_and_keep_their_names():
    frame = pd.concat([LONG.assign(repeat=repeat, rmse=LONG["rmse"] * repeat) for repeat in (10, 9)])
    results = tb.judge(frame, columns=BY_NAME | {"draw": ["repeat", "fold"]}, design=KFOLD)
    assert (results.draws, results.draw_labels[6]) == (10, "repeat 10, fold 1")


@pytest.mark.parametrize("name", ["fold", "Split", "seed", "cv_fold", "params.split_id", "repeat"])
def test_draws_that_may_share_their_data_need_a_design(name):
    frame, columns = LONG.rename(columns={"fold": name}), {"draw": name, "model": "method"}
    with pytest.raises(tb.InputError, match=r"may share their data(?s:.*)kfold:10"):
        tb.judge(frame, columns=columns)
    assert tb.judge(frame, columns=columns, design={"kind": "fresh"}).draws == 5


def test_draws_that_are_labelled_as_folds_settle_nothing():
    assert tb.judge(OWN_NAMES.assign(draw="fold_" + OWN_NAMES["draw"].astype(str)), metric="rmse").design.assumption


def test_a_row_of_dashes_renumbers_no_draw():
    assert judged("draw,model,rmse\n-,,-\n1,a,0.5\n2,a,0.6\n").draw_numbers == [1, 2]


def test_whole_scores_that_happen_to_rise_are_no_count():
    board = {"model": list("abc"), "iris": [81, 82, 83], "seeds": [70, 90, 75]}
    assert tb.judge(board, columns={"tests": "*"}, metric="mae").tests == ["iris", "seeds"]


def test_a_long_table_keeps_a_test_set_that_is_the_mean_of_the_others():
    halves = WIDE.assign(overall=(WIDE["ridge"] + WIDE["tree"]) / 2).melt("fold", var_name="test", value_name="score")
    table = halves.assign(draw=halves["fold"], seed=1, model="a", metric="rmse")
    assert "overall" in tb.judge(table[["draw", "seed", "model", "test", "metric", "score"]]).tests


def test_a_draw_is_no_summary_by_its_name_alone():
    countries = WIDE.assign(fold=["DE", "NA", "SE", "CI", "SD"]).rename(columns={"fold": "draw"})
    results = tb.judge(countries, columns={"models": "*"}, metric="rmse")
    assert (sorted(results.draw_labels.values()), list(results.notes)) == (sorted(countries["draw"]), [])
    with pytest.raises(tb.InputError, match="line 5: this is named like a summary"):
        tb.judge(countries.assign(draw=[1, 2, 3, 4, "Mean"]), columns={"models": "*"}, metric="rmse")
    assert tb.judge(countries.assign(draw=[1, 2, 3, 4, "pilot"]), columns={"models": "*"}, metric="rmse").draws == 5


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64"])
def test_typed_numbers_are_not_read_again_as_text(dtype):
    frame = pd.DataFrame({"draw": [1, 2], "a": pd.array([1.125, 2.375], dtype), "b": ["0,5", "0,75"]})
    frame.to_parquet("runs.parquet")
    for source in (frame, "runs.parquet"):
        table = tb.judge(source, columns={"models": "*"}, metric="rmse").table
        assert table["score"].tolist() == [1.125, 2.375, 0.5, 0.75]


def test_a_wildcard_misses_no_column_of_scores():
    text = "draw, a, b, c, d\n-,-,-,-,-\n1, 80%, failed, 0.5,\n2, 90%, failed, 0.7,\n3, 70%, 0.3, 0.6,\n"
    results = judged(text, columns={"models": "*"}, metric="accuracy")
    assert (results.ranking, results.draws, results.failed) == ({"held_out": ["a", "c", "b"]}, 3, {"b": 2})
    assert "no scores at all were left out: d." in results.notes[0]


def test_a_model_may_be_called_mean():
    assert tb.judge(OWN_NAMES.replace("ridge", "mean").iloc[:, [1, 0, 2]], metric="rmse").models == ["mean", "tree"]


def test_seeds_alone_are_one_sample():
    frame = WIDE.assign(fold=[f"Run {number}" for number in range(5)])
    claims = {"fans": {"statistic": "spread_ratio", "reference": "a", "test": "b", "above": 1}}
    results = tb.judge(frame, claims, columns={"seed": "fold", "tests": {"a": "ridge", "b": "tree"}})
    assert (results.draws, results.seeds, results.design.one_draw) == (1, 5, True)
    assert results.claims["fans"].values == pytest.approx([0.09 / 0.06])


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (OWN_NAMES.assign(score=OWN_NAMES["score"] * 100), {}, "whether a higher 'score' is better"),
        (OWN_NAMES.rename(columns={"score": "wer"}), {"columns": {"score": "wer"}}, "a higher 'wer' is better"),
        (LONG, {"columns": BY_NAME | {"score": "rmse"}, "metric": "accuracy"}, "called rmse, in which lower is better"),
        (TWO_SIDES.assign(shifted=TWO_SIDES["shifted"] * 7), {}, "column 'shifted'.*outside the range of accuracy"),
        (TWO_SIDES.assign(baseline_shifted=70), {"claims": WINS}, "column 'baseline_shifted'.*percent"),
        (OWN_NAMES.assign(score=-OWN_NAMES["score"]), {"metric": "log_loss"}, "cannot be negative.*neg_log_loss"),
        (
            WIDE.assign(tree=WIDE["tree"] * 100),
            {"columns": {"seed": "fold", "models": "*"}, "metric": {"name": "bleu", "higher_is_better": True}},
            "'tree' looks like percent",
        ),
        (LONG, {"columns": BY_NAME, "where": {"method": "lasso"}}, "no row whose 'method' is 'lasso'. It has 'ridge'"),
        (LONG, {"columns": {"seed": "fold", "model": "method"}, "design": KFOLD}, "no column called draw"),
    ],
)
def test_what_cannot_be_judged_is_refused_by_name(frame, keys, message):
    with pytest.raises(tb.InputError, match=message):
        tb.judge(frame, **keys)


def test_a_direction_taken_from_a_column_called_score_settles_nothing():
    runs = {"draw": [*range(80)] * 2, "model": ["a"] * 80 + ["b"] * 80, "score": np.linspace(0.1, 0.9, 160) ** 2}
    assumed = tb.judge(runs)
    assert (assumed.metric.direction_is_assumed, assumed.settled) == (True, False)
    assert tb.judge(runs, metric="accuracy").settled


def test_what_scikit_learn_returns():
    from sklearn.datasets import make_regression
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, cross_validate

    data = make_regression(60, 3, noise=5, random_state=0)
    found = {f"alpha={alpha}": cross_validate(Ridge(alpha), *data, return_estimator=True) for alpha in (100, 1)}
    search = GridSearchCV(Ridge(), {"alpha": [100, 1]}).fit(*data).cv_results_
    arrays = {name: result["test_score"] for name, result in found.items()}
    for source in (found, arrays, search, pd.DataFrame(search)):
        results = tb.judge(source)
        assert (results.ranking, results.design.folds) == ({"held_out": ["alpha=1", "alpha=100"]}, 5)
        assert [level.to_dict()["value"] for level in results.levels] == pytest.approx(search["mean_test_score"])
    several = cross_validate(Ridge(), *data, scoring=["r2", "neg_mean_absolute_error"])
    results = tb.judge(several, {"good": {"statistic": "score", "above": -9}}, metric="neg_mean_absolute_error")
    assert results.claims["good"].values == pytest.approx(several["test_neg_mean_absolute_error"])


def test_options_change_a_study(capsys):
    LONG.rename(columns={"rmse": "wer"}).to_csv("runs.csv")
    Path("study.yml").write_text(
        "data: {kind: scores, path: other.csv, columns: {draw: fold, model: method}}\n"
        "claims: {wins: {model: tree, beats: ridge}}"
    )
    options = ["--study", "study.yml", "--column", "score=wer", "--lower-is-better", "--design", "resplit:900:100"]
    found = json.loads(command(capsys, "runs.csv", *options, "--json")[1])
    assert (found["metric"], found["claims"]["wins"]["wins"], found["design"]["train"]) == ("wer", 5, 900)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--design=kfold", "kfold:FOLDS"), ("--column=fold", "draw=fold"), ("--column=drw=fold", "did you mean 'draw'")],
)
def test_a_bad_option(option, message, capsys):
    code, text = command(capsys, "runs.csv", option)
    assert code == 2
    assert message in text


def test_a_file_is_read_again_only_when_it_changes():
    judged(TEXT)
    reads = sources._remembered.cache_info().misses
    judged(TEXT, WINS)
    assert sources._remembered.cache_info().misses == reads
    assert judged(TWO_SIDES[:6].to_csv()).draws == 2


def test_too_many_models_are_refused():
    models = np.arange(limits.PAIRS**0.5 * 2)
    with pytest.raises(tb.InputError, match=r"pairs of models.*over the limit"):
        tb.judge({"draw": 1, "model": models, "score": 0.5})


@pytest.mark.parametrize("slip", ["FOREST", "forest.", "\uff46orest"])
def test_names_that_are_nearly_alike_get_a_note(slip):
    runs = {"draw": [1, 2, 3], "model": ["forest", "forest", slip], "score": [0.7, 0.8, 0.9]}
    assert f"'forest' and '{slip}' count as different models" in tb.judge(runs, metric="accuracy").notes[0]


CELLS = {
    "draw": [1, 2, 3, "Mean", None],
    "question": ["q1", "q2", 7, "sum", None],
    "seed": [1, 2, None],
    "model": ["a", "b", None],
    "test": ["u", "v", "Average", None],
    "metric": ["auc", "logloss", None],
    "State": ["finished", "crashed", "odd"],
    "item": [1, 2, None],
    "attempt": [1, 2, None],
    "cluster": ["x", "y", None],
    "score": [0.2, 0.7, "failed", None],
    "acc": [0.1, 0.9, None],
}
ANY_LOG = st.sets(st.sampled_from(list(CELLS)), min_size=1).flatmap(
    lambda names: st.lists(
        st.fixed_dictionaries({name: st.sampled_from(CELLS[name]) for name in sorted(names)}), min_size=1, max_size=6
    )
)


@given(
    ANY_LOG,
    st.sampled_from([None, {"kind": "fresh"}, {"kind": "questions"}, {"kind": "one_sample"}]),
    st.sampled_from([None, {"models": "*"}, {"cluster": "test"}, {"question": "item"}, {"metrics": ["acc", "score"]}]),
)
def test_any_log_gives_one_score_a_run_or_a_message(log, design, columns):
    with suppress(tb.InputError):
        table = tb.judge(log, design=design, columns=columns).table
        assert not table.drop(columns="score").duplicated().any()
        assert table.drop(columns="score").notna().all(axis=None)
