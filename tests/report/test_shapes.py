"""The starter's chapters for every shape of study, filled in without Sphinx or a kernel."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import site_checks
from bs4 import BeautifulSoup
from helpers import ROOT

import thornbench as tb
from thornbench.cli import main
from thornbench.report import facts, launch, provenance
from thornbench.report.markup import Chapters
from thornbench.report.notebook import DrawPage
from thornbench.report.starter import TEMPLATE

CHAPTERS = [*TEMPLATE.glob("book/*.md"), ROOT / "book/each.md", ROOT / "book/provenance.md"]
TABLE = {"kind": "table", "path": "rows.csv", "features": ["x", "y"]}
LINEAR = {"wide": {"kind": "linear"}, "Narrow": {"kind": "linear", "features": ["x"]}}
SCORES = {"kind": "scores", "path": "runs.csv"}
BEATS = {"wins": {"model": "wide", "beats": "Narrow"}}
SLOPE = {"rises": {"statistic": "score", "above": 0}}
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


def study_of(shape):
    generator = np.random.default_rng(0)
    x, y, noise = generator.normal(size=(3, 900))
    price, sites = x + y + noise, np.repeat(["North", "South", "West"], 300)
    columns = {"x": x, "y": y, "price": price, "sold": price > 0, "kind": np.digitize(price, [-1, 1]), "site": sites}
    pd.DataFrame(columns).to_csv("rows.csv", index=False)
    runs = [
        (f"fold_{n}", model, base + generator.random())
        for n in range(6)
        for model, base in (("wide", 2), ("Narrow", 4))
    ]
    pd.DataFrame(runs, columns=["draw", "model", "score"]).to_csv("runs.csv", index=False)
    Path("mine.py").write_text("def run(draw, seed):\n    return 1 + draw / 10\n")
    Path("study.yml").write_text(json.dumps(SHAPES[shape]))
    return tb.Study.load("study.yml")


def filled_in(study):
    """Each page's name, and its text with the results put in as HTML."""
    results = launch.published(study.run(progress=False))
    chapters, pages = Chapters(lambda: facts.names(study, results), lambda _, compute: compute()), {}
    for path in CHAPTERS:
        pages[path.stem] = re.sub(
            r"\{(result|given)\}`(.*?)`|```\{show\} (.*)\n```",
            lambda found, page=path.stem: chapters.node(page, found[2] or found[3], found[1] == "given").astext(),
            chapters.choose_wording(path.stem, path.read_text()),
        )
    page = DrawPage(study, study.run_draw(results.draw_numbers[0]))
    pages["draw"] = "".join(part.html() for part in (page.figure(), page.claims(), page.scores()))
    return results, {name: BeautifulSoup(html, "html.parser") for name, html in pages.items()}


EXPECTED = {
    "ranked regression": ["wide ranks first in RMSE", "The outcome is price", "Narrow", "1 claim tested"],
    "classes": ["Survived: 5 wins, 0 ties and 0 losses in 5 resplits", "one of 3 classes"],
    "one model": ["No claim is stated", "Mean accuracy is"],
    "each site": ["drop/West", "It can never be defined"],
    "folds": ["After 6 folds, wide ranks first", "calls this fold “fold_0”", "cross-validation"],
    "one sample": ["values and no verdicts", "No verdict: the value is"],
    "function": ["Claims that on average the mean slope", "mine:run"],
    "command": ["After 5 resplits", "90 training and 10 test rows"],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_has_a_whole_report_whose_downloads_can_be_judged_again(shape, capsys):
    study = study_of(shape)
    results, pages = filled_in(study)
    text = " ".join(page.get_text() for page in pages.values())
    assert [phrase for phrase in EXPECTED[shape] if phrase not in text] == []
    assert "patient" not in text.lower() and ("shift" in text.lower()) == (shape == "each site")
    assert not re.search(r"\bnan\b|None", text) and str(Path.cwd()) not in text and sys.prefix not in text
    assert pages["index"].select("img") and pages["draw"].select("img")
    for level in results.levels:
        assert str(level.estimate) in pages["index"].get_text()
    assert [fault for name, page in pages.items() for fault in site_checks.uncounted_in(name, page)] == []

    provenance.write_downloads(study, results, Path("site"))
    capsys.readouterr()
    assert main(["judge", "site/downloads/scores.csv", "--study", "site/downloads/study.yml", "--json"]) == 0
    again, built = json.loads(capsys.readouterr().out), json.loads(Path("site/downloads/verdicts.json").read_text())
    for part in ("claims", "summary", "ranking", "pairs", "design"):
        assert again[part] == built[part], part


def test_the_methods_and_parameters_name_only_what_was_used():
    pages = filled_in(study_of("ranked regression"))[1]
    text = pages["provenance"].get_text()
    assert all(phrase in text for phrase in ("price", "x and y", "train: 600", "held_out: 300", "Nadeau"))
    assert not any(phrase in text for phrase in ("hidden", "Clopper", "log scale", "long_run", "positive", "baseline"))
