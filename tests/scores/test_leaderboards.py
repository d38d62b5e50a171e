"""Scores on each question of a benchmark, and on tasks that differ in metric."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

import thornbench as tb

QUESTIONS = 40
_GENERATOR = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {
        "question": [f"{number * 7919:x}z" for number in range(QUESTIONS)],
        "subject": np.repeat(list("vwxyz"), QUESTIONS // 5),
        "a": _GENERATOR.uniform(0.3, 1, QUESTIONS),
        "b": _GENERATOR.uniform(0, 0.8, QUESTIONS),
    }
)
LONG = WIDE.melt(["question", "subject"], var_name="model", value_name="score")
REPEATED = pd.concat([LONG.assign(epoch=n, score=LONG["score"] * share) for n, share in enumerate((1, 0.8, 0.9))])
ITEMS = REPEATED.rename(columns={"question": "item"})
NARROW = "intervals are too narrow"


def judged(frame, **columns):
    return tb.judge(frame, columns=columns or None, metric="accuracy")


def lead(results):
    [pair] = results.to_dict()["pairs"]
    return pair["value"], pair["low"], pair["high"]


def paired(scale=1.0):
    differences = (WIDE["a"] - WIDE["b"]) * scale
    return pytest.approx((differences.mean(), *stats.ttest_1samp(differences, 0).confidence_interval()))


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (LONG, {}),
        (LONG.rename(columns={"question": "item"}), {"question": "item"}),
        (LONG.sample(frac=1, random_state=0), {}),
        (WIDE, {"models": "*"}),
        (WIDE.assign(question=range(QUESTIONS)), {"models": "*"}),
        (pd.concat([WIDE, WIDE[["a", "b"]].agg(["mean"]).round(3).assign(question="Mean")]), {"models": "*"}),
        (WIDE.assign(question=WIDE.index % 8), {"models": "*", "question": ["subject", "question"]}),
    ],
)
def test_questions_are_the_unit_and_pair_the_models(frame, columns):
    results = judged(frame, **columns)
    assert (results.design.kind, results.to_dict()["unit"], results.draws) == ("questions", "question", QUESTIONS)
    assert lead(results) == paired()
    assert NARROW not in " ".join(results.notes)


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (ITEMS, {"question": "item", "attempt": "epoch"}),
        (REPEATED.rename(columns={"epoch": "attempt"}), {}),
        (
            REPEATED.pivot(index=["question", "epoch"], columns="model", values="score"),
            {"models": "*", "attempt": "epoch"},
        ),
    ],
)
def test_attempts_are_averaged(frame, columns):
    results = judged(frame, **columns)
    assert (results.draws, results.seeds, len(results.table), lead(results)) == (QUESTIONS, 1, len(LONG), paired(0.9))
    assert NARROW not in " ".join(results.notes)


def test_seeds_are_kept_apart_and_attempts_are_not():
    frame = pd.concat([REPEATED.assign(seed=seed, score=REPEATED["score"] / seed) for seed in (1, 2)])
    table = judged(frame, attempt="epoch").table
    expected = frame.groupby(["model", "seed"])["score"].mean()
    assert len(table) == 2 * len(LONG)
    assert table.groupby(["model", "seed"])["score"].mean().to_dict() == pytest.approx(expected.to_dict())


def test_failed_attempts_are_counted():
    frame = pd.DataFrame({"question": [1, 1, 2, 2, 3, 3], "attempt": [1, 2] * 3, "score": [1, None, 1, 0, None, None]})
    results = judged(frame)
    assert results.table["score"].tolist() == pytest.approx([1, 0.5, np.nan], nan_ok=True)
    assert results.failed == {"model": 1}
    assert "Of 6 attempts, 1 failed" in " ".join(results.notes)


@pytest.mark.parametrize(
    "frame", [LONG.rename(columns={"model": "system"}), LONG.assign(question=LONG.index % 8), REPEATED]
)
def test_a_repeated_question_is_not_guessed_at(frame):
    with pytest.raises(tb.InputError, match=r"this repeats the question.* of line 1\..*as the attempt"):
        judged(frame)


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (ITEMS.rename(columns={"epoch": "draw"}), {"columns": {"question": "item"}}),
        (ITEMS, {"columns": {"question": ["item", "epoch"]}}),
        (ITEMS.assign(uid=ITEMS["item"] + ITEMS["epoch"].astype(str)), {"columns": {"question": "uid"}}),
        (ITEMS, {"design": {"kind": "fresh"}}),
    ],
)
def test_repeats_that_count_as_independent_get_a_warning(frame, keys):
    assert NARROW in " ".join(tb.judge(frame, metric="accuracy", **keys).notes)


@pytest.mark.parametrize("metric", ["auroc", "auc", "f1", "f1_macro", "rmse", "balanced_accuracy", roc_auc_score])
def test_a_metric_that_is_no_mean_over_rows_is_refused_by_question(metric):
    for frame in (LONG, LONG.assign(draw=LONG["subject"])):
        with pytest.raises(tb.InputError, match=r"no mean over rows.*compare_predictions"):
            tb.judge(frame, metric=metric)


@pytest.mark.parametrize("metric", ["brier", "log_loss", "mae", {"name": "token_f1", "higher_is_better": True}])
def test_a_mean_over_rows_is_judged_by_question(metric):
    assert tb.judge(LONG, metric=metric).draws == QUESTIONS


def test_predictions_are_not_taken_for_draws():
    rows = pd.DataFrame({"id": range(100), "died": [0, 1] * 50, "risk": np.linspace(0, 1, 100)})
    keys = {"columns": {"draw": "id", "score": "risk"}, "metric": "auroc", "design": {"kind": "fresh"}}
    with pytest.raises(tb.InputError, match="no mean over rows"):
        tb.judge(rows, **keys)
    assert tb.judge(rows.drop(columns="died"), **keys).draws == 100


@pytest.mark.parametrize("grades", [("PASS", "FAIL"), ("passed", "failed"), ("success", "failure"), ("ok", "error")])
def test_a_grade_does_not_drop_the_wrong_answers(grades):
    right = LONG["score"] > 0.5
    results = judged(LONG.assign(score=right.astype(int), status=np.where(right, *grades)))
    assert lead(results)[0] == pytest.approx((WIDE["a"] > 0.5).mean() - (WIDE["b"] > 0.5).mean())
    assert results.failed == {}


def test_disjoint_sets_of_questions_are_fresh_draws():
    results = judged(LONG.assign(draw=LONG["subject"]))
    assert (results.design.kind, results.draws, list(results.notes)) == ("fresh", 5, [])
    assert lead(results)[0] == pytest.approx((WIDE["a"] - WIDE["b"]).mean())


def test_clusters_count_when_they_are_named_or_called_so():
    differences = WIDE["a"] - WIDE["b"]
    by_subject = stats.ttest_1samp(differences.groupby(WIDE["subject"]).mean(), 0)  # the clusters are of one size
    expected = pytest.approx((differences.mean(), *by_subject.confidence_interval()))
    assert lead(judged(LONG, cluster="subject")) == expected
    assert lead(judged(WIDE, models="*", cluster="subject")) == expected
    assert lead(judged(LONG.rename(columns={"subject": "cluster"}))) == expected
    assert lead(judged(LONG)) == paired()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (LONG.assign(question=LONG.index % 8), "line 9: this question is in the clusters 'v', 'w'"),
        (LONG.assign(subject=LONG["subject"].mask(LONG.index == 3)), "line 4: a question with no cluster"),
        (LONG.assign(subject="all"), "two or more"),
        (LONG.rename(columns={"question": "draw"}), "clusters are groups of questions"),
        (LONG.assign(question=LONG["question"].mask(LONG.index == 3)), "line 4: a score with no question"),
    ],
)
def test_unsound_questions_and_clusters_are_refused(frame, message):
    with pytest.raises(tb.InputError, match=message):
        judged(frame, cluster="subject")


def test_exported_questions_are_judged_alike():
    results = judged(REPEATED, attempt="epoch", cluster="subject")
    Path("again.csv").write_text(results.scores_csv(), encoding="utf-8")
    assert lead(judged("again.csv")) == pytest.approx(lead(results))


@given(st.permutations(["1.1", "1.10", "007", "7", "aB", "Ab", "None", "sum", "max_flow", "Mean of x?"]))
def test_every_identifier_is_a_question_of_its_own(names):
    results = judged({"question": [*names, "last"], "score": np.linspace(0, 1, 11)})
    assert results.draws == 11


def test_right_and_wrong_may_be_true_and_false():
    right = WIDE[["a", "b"]] > 0.5
    right.assign(question=WIDE["question"]).to_csv("answers.csv", index=False)
    assert lead(judged("answers.csv", models="*"))[0] == pytest.approx(right["a"].mean() - right["b"].mean())


def tasks():
    """`good` leads on every task. `shaky` failed on task u, and was never run on task z."""
    rows = []
    for task, metric in zip("uvwxyz", ["auc", "logloss"] * 3, strict=True):
        for place, model in enumerate(["good", "shaky", "poor"]):
            for fold in range(3):
                lag = place / 10 + _GENERATOR.uniform(0, 0.01)
                rows.append((fold, model, task, metric, 0.9 - lag if metric == "auc" else 1.2 + lag))
    frame = pd.DataFrame(rows, columns=["draw", "model", "test", "metric", "score"])
    frame.loc[(frame["model"] == "shaky") & (frame["test"] == "u"), "score"] = np.nan
    return frame[(frame["model"] != "shaky") | (frame["test"] != "z")]


TASKS = tasks()
BY_METRIC = TASKS.pivot(index=["draw", "model", "test"], columns="metric", values="score")


@pytest.mark.parametrize("claims", [None, {"wins": {"model": "good", "beats": "poor", "test": "all"}}])
@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (TASKS, None),
        (TASKS.assign(metric=TASKS["metric"].where(TASKS["score"].notna())), None),
        (BY_METRIC, {"metrics": ["auc", "logloss"]}),
    ],
)
def test_test_sets_may_differ_in_metric(frame, columns, claims):
    results = tb.judge(frame, claims, columns=columns)
    table, overall = results.table, results.to_dict()["overall"]
    assert set(zip(table["test"], table["metric"], strict=True)) == set(
        zip("uvwxyz", ["auroc", "log_loss"] * 3, strict=True)
    )
    shaky = table[table["model"] == "shaky"].groupby("test")["score"].count()
    assert shaky.to_dict() == {"u": 0, "v": 3, "w": 3, "x": 3, "y": 3}
    wins = {(pair["model"], pair["against"]): (pair["wins"], pair["losses"]) for pair in overall["pairs"]}
    assert wins == {("good", "poor"): (6, 0), ("good", "shaky"): (5, 0), ("shaky", "poor"): (4, 1)}


def test_a_stray_score_does_not_decide_a_test_sets_metric():
    frame = BY_METRIC.copy()
    frame.loc[(0, "poor", "v"), "auc"] = 0.5
    results = tb.judge(frame, columns={"metrics": ["auc", "logloss"]})
    assert (results.ranking["v"], results.failed) == (["good", "shaky", "poor"], {"shaky": 3})
    assert "on v are in another metric" in " ".join(results.notes)


@pytest.mark.parametrize("stated", [{"metric": "auroc"}, {"metric": "auroc", "metrics": ["log_loss"]}])
def test_a_stray_score_makes_no_failures_when_the_metrics_are_stated(stated):
    frame = BY_METRIC.copy()
    frame.loc[(0, "poor", "v")] = [0.5, None]
    frame.to_csv("tasks.csv")
    data = {"kind": "scores", "path": "tasks.csv", "columns": {"metrics": ["auc", "logloss"]}}
    table = tb.Study.parse({"data": data, **stated}, "study").run().table
    assert set(table["test"][table["metric"] == "auroc"]) == set("uwy")


BOARD = pd.DataFrame({"model": ["new", "old"], **{f"set{n}": [0.7 + n / 100, 0.6 + n / 90] for n in range(6)}})
MEANS = BOARD.iloc[:, 1:].mean(axis=1).round(3)


@pytest.mark.parametrize(
    ("frame", "columns"),
    [
        (BOARD, {"tests": "*"}),
        (BOARD.assign(Average=MEANS), {"tests": "*"}),
        (BOARD.assign(Average=MEANS).melt("model", var_name="test", value_name="score"), None),
        (BOARD.assign(Mean=MEANS).set_index("model").T.rename_axis("dataset"), {"test": "dataset", "models": "*"}),
    ],
)
def test_models_by_data_sets_need_no_design_and_an_average_is_no_data_set(frame, columns):
    results = tb.judge(frame, columns=columns, metric="accuracy")
    [pair] = results.to_dict()["overall"]["pairs"]
    assert (results.design.kind, pair["model"], pair["wins"]) == ("one_sample", "new", 6)


def test_a_column_that_is_only_called_an_average_is_kept():
    results = judged(BOARD.assign(Average=[0.1, 0.2]), tests="*")
    assert "Average" in results.tests
    assert "'Average' is not the mean of the others" in results.notes[0]


def test_a_mean_with_its_spread_is_named():
    with pytest.raises(tb.InputError, match=r"column 'set0', line 1 and 1 more: a mean with its spread"):
        judged(BOARD.assign(set0=["0.7±0.1", "0.6 +/- 0.1"]), tests="*")


def test_test_sets_outside_the_stated_metric_are_named():
    results = tb.judge(TASKS, metric="auroc")
    assert results.tests == ["u", "w", "y"]
    assert "left out: v, x and z" in " ".join(results.notes)


def test_a_bad_score_in_the_second_metric_is_refused():
    with pytest.raises(tb.InputError, match="log_loss cannot be negative"):
        tb.judge(TASKS.assign(score=TASKS["score"].mask(TASKS["test"] == "z", -1)))


def run_recipe(number, **names):
    recipes = re.findall(r"```py\n(.*?)```", (ROOT / "docs/scores.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(recipes[number], {"pd": pd, "tb": tb, **names})


def test_the_recipe_for_lm_evaluation_harness(capsys):
    for (model, task), answers in LONG.groupby(["model", "subject"]):
        Path("results", model).mkdir(parents=True, exist_ok=True)
        lines = pd.DataFrame({"doc_id": range(8), "doc": [{"q": "?"}] * 8, "filter": "none", "acc": answers["score"]})
        generated = lines.rename(columns={"acc": "exact_match"}).assign(filter="strict-match")
        for name, frame in ((f"mmlu_{task}", lines), ("gsm8k", generated)):
            path = f"results/{model}/samples_{name}_2025-01-31T10-00-00.123456.jsonl"
            frame.to_json(path, orient="records", lines=True)
    run_recipe(0)
    lacking, first, *_ = capsys.readouterr().out.splitlines()
    assert "gsm8k" in lacking
    assert first == str(judged(LONG)).splitlines()[0]


def test_the_recipe_for_ray_tune(capsys):
    def trial(draw, model, accuracy, error=None):
        return SimpleNamespace(config={"draw": draw, "model": model}, metrics={"accuracy": accuracy}, error=error)

    trials = [
        trial(draw, model, 0.8 + draw / 99 + (model == "big") / 20) for draw in range(6) for model in ("big", "small")
    ]
    run_recipe(2, grid=[*trials, trial(6, "big", 0.1, MemoryError())])
    printed = capsys.readouterr().out
    assert printed.startswith("big beats small by 0.05")
    assert "1 failed run" in printed
