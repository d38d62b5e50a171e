"""The starter's chapters for every shape of study, filled in without Sphinx or a kernel."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import site_checks
from previews import CHAPTERS, RELEASED_CHAPTERS, filled_in

import thornbench as tb
from thornbench.cli import main
from thornbench.report import provenance
from thornbench.report.about import About

TABLE = {"kind": "table", "path": "rows.csv", "features": ["x", "y"]}
LINEAR = {"wide": {"kind": "linear"}, "Narrow": {"kind": "linear", "features": ["x"]}}
SCORES = {"kind": "scores", "path": "runs.csv"}
BEATS = {"wins": {"model": "wide", "beats": "Narrow"}}
SLOPE = {"rises": {"statistic": "score", "above": 0}}
LONG = "gradient boosting, tuned for an hour on one core, then refitted with seed "
SHAPES = {
    "ranked regression": {"data": TABLE | {"outcome": "price", "task": "regression"}, "models": LINEAR, "seeds": 1},
    "classes": {"data": TABLE | {"outcome": "kind", "task": "multiclass"}, "models": LINEAR, "claims": BEATS},
    "one model": {"data": TABLE | {"outcome": "sold"}, "model": {"kind": "linear"}},
    "each site": {
        "data": TABLE | {"outcome": "sold", "shift": {"column": "site", "source": ["North"], "each": True}},
        "model": {"kind": "logistic"},
        "claims": {
            "drop": {"statistic": "gap", "above": 0, "test": "each"},
            "fan": {"statistic": "sd_ratio", "above": 2},
        },
    },
    "folds": {"data": SCORES, "metric": "rmse", "design": {"kind": "kfold", "folds": 6}},
    "one sample": {"data": SCORES, "metric": "rmse", "design": {"kind": "one_sample"}, "claims": BEATS},
    "subgroups": {"data": TABLE | {"outcome": "sold", "subgroups": ["shop"]}, "models": LINEAR, "seeds": 1},
    "tasks": {"data": SCORES | {"path": "tasks.csv"}, "metric": "rmse", "design": {"kind": "kfold", "folds": 5}},
    "a claim across tasks": {
        "data": SCORES | {"path": "tasks.csv"},
        "metric": "rmse",
        "design": {"kind": "kfold", "folds": 5},
        "claims": {"general": {"model": LONG + "a", "beats": "poor", "test": "all"}},
    },
    "questions": {
        "data": SCORES | {"path": "answers.csv", "columns": {"question": "item", "cluster": "subject", "models": "*"}},
        "metric": "accuracy",
        "claims": {"same": {"model": "wide", "matches": "Narrow", "within": 0.01}},
    },
    "predictions": {
        "data": SCORES | {"path": "risks.csv", "columns": {"outcome": "sold", "models": ["wide", "Narrow"]}},
        "metric": "auroc",
        "claims": BEATS,
    },
    "ranked predictions": {
        "data": SCORES | {"path": "risks.csv", "columns": {"outcome": "sold", "models": ["wide", "Narrow"]}},
        "metric": "auroc",
    },
    "seeds": {"data": SCORES | {"path": "seeds.csv"}, "metric": "rmse", "design": {"kind": "one_sample"}},
    "near ties": {"data": SCORES | {"path": "near.csv"}, "metric": "rmse", "design": {"kind": "fresh"}},
    "function": {
        "experiment": {"function": "mine:run"},
        "design": {"kind": "fresh"},
        "metric": "slope",
        "claims": SLOPE,
    },
    "command": {
        "experiment": {"command": [sys.executable, "-S", "-c", "print(0.{draw}1)"]},
        "design": {"kind": "resplit", "train": 90, "test": 10},
    },
}


def study_of(shape, **keys):
    generator = np.random.default_rng(0)
    x, y, noise = generator.normal(size=(3, 900))
    price, sites = x + y + noise, np.repeat(["North", "South", "West"], 300)
    columns = {"x": x, "y": y, "price": price, "sold": price > 0, "kind": np.digitize(price, [-1, 1]), "site": sites}
    columns["shop"] = generator.choice(["corner", "mall"], 900)
    columns["shop"] = np.where(np.arange(900) % 50 == 0, "stall", columns["shop"])
    pd.DataFrame(columns).to_csv("rows.csv", index=False)
    runs = [
        (f"fold_{n}", model, base + generator.random())
        for n in range(6)
        for model, base in (("wide", 2), ("Narrow", 4))
    ]
    pd.DataFrame(runs, columns=["draw", "model", "score"]).to_csv("runs.csv", index=False)
    tasks = [
        (fold, model, f"task {task}", 10**task + base + generator.random() / 10)
        for task in range(9)
        for model, base in ((LONG + "a", task % 2), (LONG + "b", 0.5), ("poor", 3))
        for fold in range(5)
    ]
    pd.DataFrame(tasks, columns=["draw", "model", "test", "score"]).to_csv("tasks.csv", index=False)
    answers = {model: (generator.random(300) < rate).astype(int) for model, rate in (("wide", 0.8), ("Narrow", 0.4))}
    items = {"item": [f"q{n}" for n in range(300)], "subject": np.arange(300) % 12}
    pd.DataFrame(items | answers).to_csv("answers.csv", index=False)
    risks = {"sold": (price > 0) * 1, "wide": 1 / (1 + np.exp(-x - y)), "Narrow": 1 / (1 + np.exp(-x))}
    pd.DataFrame(risks).to_csv("risks.csv", index=False)
    pd.DataFrame([(n // 2, *run[1:]) for n, run in enumerate(runs)], columns=["seed", "model", "score"]).to_csv(
        "seeds.csv", index=False
    )
    near = [(draw, f"m{model}", 5 + generator.random()) for draw in range(6) for model in range(12)]
    pd.DataFrame(near, columns=["draw", "model", "score"]).to_csv("near.csv", index=False)
    Path("mine.py").write_text("def run(draw, seed):\n    return 1 + draw / 10\n")
    Path("study.yml").write_text(json.dumps(SHAPES[shape] | keys))
    return tb.Study.load("study.yml")


EXPECTED = {
    "ranked regression": ["wide beats Narrow by", "The outcome is price", "Narrow", "1 pair tested"],
    "classes": ["Survived", "5 wins and 0 losses in 5 resplits", "one of 3 classes"],
    "one model": ["The mean accuracy is"],
    "each site": ["drop/West", "It can never be defined"],
    "folds": ["wide beats Narrow by", "calls this fold “fold_0”", "cross-validation"],
    "one sample": ["values and no verdicts", "No verdict"],
    "subgroups": ["Does it hold for everyone?", "shop=corner", "shop=stall", "Lead over Narrow"],
    "tasks": ["is ahead over 9 test sets", f"task 0: {LONG}a is first"],
    "a claim across tasks": ["9 wins and 0 losses in 9 test sets", "Each of the 9 test sets"],
    "questions": ["On 300 questions, the claim died", "have no pages of their own", "wide matches Narrow"],
    "predictions": ["Survived", "wide beats Narrow by", "900 rows", "Other training data were not tried"],
    "ranked predictions": ["wide beats Narrow by", "The predictions were made elsewhere"],
    "seeds": ["On this one sample of data, wide is ahead", "over the seeds of 1 draw"],
    "near ties": ["was picked as the best of 12"],
    "function": ["Claims that on average, the mean slope", "mine:run"],
    "command": ["5 resplits", "90 training and 10 test rows"],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_has_a_whole_report_whose_downloads_can_be_judged_again(shape, capsys):
    study = study_of(shape, public=True)
    results, pages = filled_in(study)
    text = " ".join(page.get_text() for page in pages.values())
    assert [phrase for phrase in EXPECTED[shape] if phrase not in text] == []
    assert "patient" not in text.lower() and ("shift" in text.lower()) == (shape == "each site")
    assert not re.search(r"\bnan\b|None", text) and str(Path.cwd()) not in text and sys.prefix not in text
    assert pages["index"].select("img") and ("draw" not in pages or pages["draw"].select("img"))
    assert "next draw" not in text.lower() or shape != "questions"
    assert [fault for name, page in pages.items() for fault in site_checks.uncounted_in(name, page)] == []

    provenance.write_downloads(study, results, Path("site"))
    assert "masked" not in text and "rounded" not in text and "tie for" not in text and "At this rate" not in text
    if "predictions" in shape:
        assert not Path("site/downloads/scores.csv").exists() and "settled" not in text.lower()
        return
    capsys.readouterr()
    assert main(["judge", "site/downloads/scores.csv", "--study", "site/downloads/study.yml", "--json"]) == 0
    again, built = json.loads(capsys.readouterr().out), json.loads(Path("site/downloads/verdicts.json").read_text())
    for part in ("claims", "summary", "ranking", "pairs", "design", "overall"):
        assert again.get(part) == built.get(part), part


@pytest.mark.parametrize("chapters", [CHAPTERS, RELEASED_CHAPTERS], ids=["today's", "released"])
def test_a_report_across_tasks_leads_with_the_finding_and_folds_each_task_away(chapters):
    pages = filled_in(study_of("tasks"), chapters)[1]
    front = pages["index"].get_text()
    assert "is ahead over 9 test sets" in front and "runs from" not in front
    (figure,) = pages["index"].select("img")
    assert "Mean ranks" in figure["alt"]
    assert all(LONG + seed in " ".join(figure["alt"].split()) for seed in "ab")
    assert len(pages["estimates"].select("details > summary")) == 9
    for page in (pages["index"], pages["estimates"]):
        assert len([table for table in page.select("table") if not table.find_parent("details")]) <= 3


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_has_a_private_report(shape):
    study = study_of(shape)
    results, pages = filled_in(study)
    assert [fault for name, page in pages.items() for fault in site_checks.uncounted_in(name, page)] == []
    assert results.to_dict()["ranking"].items() <= results.exact.to_dict()["ranking"].items()
    provenance.write_downloads(study, results, Path("site"))
    for path in Path("site/downloads").iterdir():
        assert path.stem in ("figure", "study") or not re.search(r"\.0*[1-9]\d{4}", path.read_text()), path.name
    assert "as built" not in pages["provenance"].get_text()


def test_a_second_metric_keeps_the_table_of_pairs():
    page = filled_in(study_of("ranked regression", metrics=["mae"]))[1]["estimates"]
    (table,) = page.select("table")
    assert "Better by" in table.get_text() and "MAE" in table.get_text()


def test_a_long_ranking_says_which_pairs_are_left_out():
    scores = [(draw, f"m{model}", model + draw * model % 3) for draw in range(6) for model in range(30)]
    pd.DataFrame(scores, columns=["draw", "model", "score"]).to_csv("runs.csv", index=False)
    pages = filled_in(tb.Study.parse({"data": SCORES, "metric": "rmse", "design": "fresh"}, "test"))[1]
    assert "29 of the 435 pairs" in pages["estimates"].get_text()
    assert len(pages["index"].select("tbody tr")) == 30 and len(pages["index"].select("details tbody tr")) == 20


def test_a_study_says_in_its_own_words_what_it_is_about():
    study_of("one model")
    words = {"outcome": "sold <b>in a week</b>", "columns": {"x": "floor area"}, "models": {"model": "a plain fit"}}
    keys = SHAPES["one model"] | {"description": "Picked from five.\n\nSo take care.", "words": words}
    study = tb.Study.parse(keys, "test")
    results, pages = filled_in(study)
    front = pages["index"].get_text()
    assert all(phrase in front for phrase in (words["outcome"], "Picked from five.", "of a plain fit"))
    assert "floor area: mean" in pages["data"].get_text() and not pages["index"].select("b")
    assert "Picked from five." in filled_in(study, RELEASED_CHAPTERS)[1]["index"].get_text()
    About(study, results).require_known_names()
    with pytest.raises(tb.InputError, match=r"words\.models: the study has no 'modle'; did you mean 'model'"):
        About(tb.Study.parse(keys | {"words": {"models": {"modle": "x"}}}, "test"), results).require_known_names()


def test_the_methods_and_parameters_name_only_what_was_used():
    pages = filled_in(study_of("ranked regression"))[1]
    text = pages["provenance"].get_text()
    assert all(phrase in text for phrase in ("price", "x and y", "train: 600", "held_out: 300", "Nadeau"))
    assert not any(phrase in text for phrase in ("hidden", "Clopper", "log scale", "long_run", "positive", "baseline"))
