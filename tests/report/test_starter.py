"""A user's own report: from a table, from scores alone, and with awkward text."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import projects
import pytest
import site_checks
import starter_check
from helpers import ROOT, thornbench
from patient_tables import COLUMNS, QUICK, extract
from previews import RELEASED_CHAPTERS, filled_in
from site_checks import article, words

import thornbench as tb
from thornbench.cli import main
from thornbench.io.formats import TABLE_ENDINGS
from thornbench.report import launch
from thornbench.report.starter import TEMPLATE

AWKWARD = "</title><script>window.ran=1</script> <b>b</b> `c` {{ 7*7 }} {% if %} $a_{$ *d* & 'e' -- f"
MARKERS = ("PATIENT-7Q", "rarelevelzq", "123456.789")


@pytest.fixture(scope="module")
def table_project(tmp_path_factory):
    generator = np.random.default_rng(0)
    sides = [tb.Thornbury().patients(900, generator, reorganised) for reorganised in (False, True)]
    table = pd.DataFrame(np.vstack([side.inputs for side in sides]), columns=["vitals", "labs", AWKWARD])
    table["died"] = np.concatenate([side.outcomes for side in sides])
    table["site"] = np.repeat(["North", "South"], 900)
    table["id"] = [f"{MARKERS[0]}{row // 2}" for row in range(1800)]
    table["kind"] = [MARKERS[1]] * 3 + list(generator.choice(["a", "b"], 1797))
    table.loc[5, "labs"] = float(MARKERS[2])
    folder = tmp_path_factory.mktemp("own") / "study"
    study = {
        "title": AWKWARD,
        "metrics": ["auroc"],
        "seeds": 6,
        "data": {
            "kind": "table",
            "path": str(folder / "book/patients.csv"),
            "outcome": "died",
            "features": ["vitals", "labs", AWKWARD, "kind"],
            "shift": {"column": "site", "source": ["North"]},
            "group": "id",
            "credit": AWKWARD,
        },
        "model": {"engine": "compiled"},
        "baseline": {"kind": "logistic"},
        "claims": {
            AWKWARD: {"statement": AWKWARD, "statistic": "advantage", "metric": "auroc", "above": 0},
            "b": {"statistic": "gap", "metric": "brier", "above": 0},
            "c": {"statistic": "sd_ratio", "above": 2},
            "d": {"statistic": "rank_correlation", "below": 0},
        },
    }
    projects.starter(folder, json.dumps(study))
    table.to_csv(folder / "book/patients.csv", index=False)
    projects.built(folder)
    return folder


def test_a_table_gives_a_whole_report_that_says_resplits(table_project):
    site = table_project / "_build/html"
    assert site_checks.faults(site) == []
    assert list(site_checks.verdicts(site)) == [AWKWARD, "b", "c", "d"]
    assert "advantage in AUROC" in words(site, "index") and "gap in Brier score" in words(site, "index")
    assert "masked" in words(site, "data") and len(article(site, "data").select("img")) == 4
    assert "Nadeau and Bengio" in words(site, "provenance")
    for page in ("index", "estimates", "data", "draws/resplit-001"):
        assert not re.search(r"\d draws?\b", words(site, page))


@pytest.mark.parametrize("marker", MARKERS)
def test_no_patient_reaches_the_site_or_the_store(table_project, marker):
    assert site_checks.files_holding(table_project / "book", marker) == ["patients.csv"]
    assert site_checks.files_holding(table_project / "_build", marker) == []
    stored = [
        gzip.decompress(path.read_bytes()).decode() for path in (table_project / "book/.thornbench").rglob("*.gz")
    ]
    assert len(stored) == 10 and not any(marker.lower() in text.lower() for text in stored)


def verdicts_in(results):
    return {name: claim["verdict"] for name, claim in results["claims"].items()}


def test_resplits_can_be_judged_again_without_the_table(table_project):
    downloads = table_project / "_build/html/downloads"
    again = json.loads(thornbench("judge", "scores.csv", "--study", "study.yml", "--json", cwd=downloads).stdout)
    assert again["independent"] is False
    assert verdicts_in(again) == verdicts_in(json.loads((downloads / "verdicts.json").read_text()))


def test_users_text_stays_text(table_project):
    site = table_project / "_build/html"
    assert article(site, "index").h1.get_text() == AWKWARD
    for name in ("index", "estimates", "data", "provenance", "draws/resplit-001"):
        assert AWKWARD in words(site, name)
    for page in site_checks.pages(site).values():
        assert not [tag for tag in page.select("b, script") if tag.get_text() in ("b", "window.ran=1")]
    for name in ("figure.svg", "tables.md", "tables.tex"):
        assert "<b>" not in (site / "downloads" / name).read_text()


def test_users_text_stays_text_in_a_browser(table_project, browser, serve):
    address = serve(table_project / "_build/html")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    for name in ("index.html", "data.html", "provenance.html", "search.html?q=resplit"):
        page.goto(address + name, wait_until="networkidle")
        assert page.evaluate("window.ran") is None and AWKWARD in page.title()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_book_from_scores_alone(tmp_path):
    generator = np.random.default_rng(1)
    scores = pd.DataFrame(
        [(draw, seed) for draw in (0, 10, 20, 30, 2024) for seed in range(4)], columns=["draw", "seed"]
    )
    scores = scores.assign(held_out=generator.normal(0.8, 0.001, 20), shifted=generator.normal(0.7, 0.05, 20))
    scores.loc[scores["draw"] == 10, "held_out"] = 0.8
    scores.to_csv("mine.csv", index=False, sep=";", decimal=",")
    assert thornbench("init", "report", "--scores", "mine.csv").returncode == 0
    site = projects.built(tmp_path / "report")
    assert site_checks.verdicts(site) == {"spread": "survived", "inversion": "undecided"}
    assert "Undefined on 1 draw (draw 10)" in words(site, "index") and "infinite (1 draw)" in words(site, "each")
    assert "Draw 2024, one of 5" in words(site, "draws/draw-2024")
    assert site_checks.faults(site) == []


def test_a_released_starter_builds_a_book_of_more_questions_than_it_could_have_pages(tmp_path):
    project = projects.starter(tmp_path / "study")
    for page in RELEASED_CHAPTERS:
        shutil.copy(page, project / "book")
    answers = (np.random.default_rng(0).random((300, 2)) < [0.8, 0.5]).astype(int)
    pd.DataFrame(answers, columns=["large", "small"]).to_csv(project / "book/scores.csv", index_label="question")
    (project / "book/study.yml").write_text(
        "data: {kind: scores, path: scores.csv, columns: {models: '*'}}\nmetric: accuracy"
    )
    site = projects.built(project)
    assert "large beats small" in words(site, "index") and "300 questions have no pages" in words(site, "each")
    assert not (site / "draws").exists() and site_checks.faults(site) == []


def test_the_starter_builds_as_it_stands(tmp_path):
    assert main(["init", "new"]) == 0
    site = projects.built(tmp_path / "new")
    assert set(site_checks.verdicts(site)) == {"spread", "inversion"} and site_checks.faults(site) == []


def test_init_never_overwrites(capsys):
    Path("mine/book").mkdir(parents=True)
    Path("mine/book/study.yml").write_text("draws: 9")
    assert main(["init", "mine"]) == 0
    assert Path("mine/book/study.yml").read_text() == "draws: 9" and Path("mine/.gitignore").exists()
    assert "kept" in capsys.readouterr().out


def test_init_keeps_every_column_of_the_scores_and_refuses_to_leave_an_older_study_in_charge(capsys):
    runs = pd.DataFrame({"fold": [1, 2] * 2, "name": list("aabb"), "auc": [0.6, 0.7, 0.8, 0.9], "f1": 0.5})
    runs.to_csv("runs.csv", index=False)
    options = "--scores runs.csv --column draw=fold --column model=name --column score=auc --design kfold:2"
    assert main(["init", "old"]) == main(f"init new {options}".split()) == 0
    assert Path("new/book/scores.csv").read_bytes() == Path("runs.csv").read_bytes()
    results = tb.Study.load("new").run()
    assert (results.ranking, results.unit, results.metric.name) == ({"held_out": ["b", "a"]}, "fold", "auroc")
    assert main(f"init old {options}".split()) == 2
    assert "study.yml is already there" in capsys.readouterr().err and not Path("old/book/scores.csv").exists()


def test_the_downloads_make_a_public_report_with_the_same_verdicts(table_project):
    downloads = table_project / "_build/html/downloads"
    assert main(["init", "public", "--scores", f"{downloads}/scores.csv", "--study", f"{downloads}/study.yml"]) == 0
    study = tb.Study.load("public")
    assert verdicts_in(study.run().to_dict()) == verdicts_in(json.loads((downloads / "verdicts.json").read_text()))
    pages = filled_in(study)[1]
    assert f"Credit: {AWKWARD}" in pages["index"].get_text() and "credit:" in pages["provenance"].get_text()


@pytest.fixture(scope="module")
def notebook_site(tmp_path_factory):
    """Built by the starter's workflow, in a clone, with the original notebook and its files gone."""
    folder = tmp_path_factory.mktemp("notebook")
    starter_check.write_analysis(folder / "work")
    assert main(["init", str(folder / "mine"), "--notebook", str(folder / "work/analysis.ipynb")]) == 0
    shutil.rmtree(folder / "work")
    with (folder / "mine/book/study.yml").open("a") as study:
        study.write("claims: {rises: {statistic: score, metric: slope, above: 0, expect: survived}}")
    return starter_check.built_from_a_clone(folder / "mine", source=None)


def test_a_users_notebook_becomes_a_page_a_draw_and_its_numbers_become_claims(notebook_site):
    assert site_checks.verdicts(notebook_site) == {"rises": "survived"} and "13.0" in words(notebook_site, "index")
    for draw in range(1, 6):
        summary, notebook = words(notebook_site, f"draws/draw-00{draw}").split("Below is the notebook")
        assert f"1{draw}.0" in summary and "held" in summary and f"slope: 1{draw}" in notebook
        assert f"fitted 1{draw}" not in notebook and "show-output" in notebook and f"tagged {draw}" in notebook
    assert site_checks.files_holding(notebook_site, str(notebook_site.parents[2])) == []


def test_a_notebooks_mathematics_and_images_are_served_from_the_site_alone(notebook_site):
    page = article(notebook_site, "draws/draw-002")
    formulas = [formula.get_text().strip() for formula in page.select(".math")]
    assert formulas[:3] == [r"\(y = \beta x\)", r"\(\times\)", r"\[a < b\]"] and len(formulas) == 7
    assert "from $5 to $9" in page.get_text()
    assert [link["href"] for link in page.select("p a")] == [
        "https://example.org/badge.svg",
        "#My-analysis",
        "https://example.org/paper",
    ]
    images = [(notebook_site / "draws" / image["src"]).read_bytes() for image in page.select("img")]
    assert images == [starter_check.DRAWING.encode()] * 2 + [starter_check.PASTED, starter_check.DRAWING.encode()]
    assert site_checks.broken_or_outside(notebook_site) == starter_check.not_served(notebook_site) == []


def test_no_row_and_no_outside_script_of_a_notebook_is_published(notebook_site):
    project = notebook_site.parents[1]
    for folder in (project / "_build", project / "book/draws"):
        assert site_checks.files_holding(folder, "ROW-7Q") == []
    assert not site_checks.pages(notebook_site)["draws/draw-001.html"].select("article script[src]")


def test_mathematics_is_drawn_and_loaded_only_where_there_is_some(notebook_site, browser, serve):
    assert "mathjax/" not in (notebook_site / "index.html").read_text()
    page, address, asked = browser.new_page(viewport={"width": 390, "height": 800}), serve(notebook_site), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address + "draws/draw-001.html", wait_until="networkidle")
    page.wait_for_selector("mjx-container")
    assert page.locator("mjx-container").count() == 7
    assert page.locator("[data-mjx-error], mjx-container [fill=red]").count() == 0
    assert all(url.startswith(address) for url in asked) and page.evaluate("window.ran") is None


def test_search_finds_a_word_that_stands_only_in_a_table(table_project):
    index = (table_project / "_build/html/searchindex.js").read_text()
    assert "cohort" in json.loads(index.removeprefix("Search.setIndex(").removesuffix(")"))["terms"]


def test_git_ignores_every_kind_of_table_and_a_file_of_predictions():
    Path("mine/book").mkdir(parents=True)
    risks = np.random.default_rng(0).random((2, 200))
    pd.DataFrame({"died": np.arange(200) % 2, "a": risks[0], "b": risks[1]}).to_csv("mine/book/scores.csv", index=False)
    options = "--column outcome=died --column models=a --column models=b --metric auroc"
    assert main(f"init mine --scores mine/book/scores.csv {options}".split()) == 0
    for ending in (*TABLE_ENDINGS, ".CSV", ".csv.gz"):
        Path(f"mine/book/patients{ending}").touch()
    starter_check.run("git init -q && git add -A && git ls-files > ../staged", "mine")
    staged = Path("staged").read_text()
    assert "study.yml" in staged and "patients" not in staged and "scores" not in staged
    assert tb.Study.load("mine").run().unit == "row"


def test_a_site_links_to_the_repository_that_built_it(notebook_site):
    for page in ("index.html", "draws/draw-001.html"):
        assert f'href="{starter_check.REPOSITORY}"' in (notebook_site / page).read_text()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("open('../elsewhere.txt')", "../elsewhere.txt, outside its folder"),
        ("open(f'tables/{draw}.txt')", "../work/tables, outside its folder"),
        ("open('rows.csv')", ".gitignore keeps rows.csv out"),
    ],
)
def test_init_says_at_once_what_a_clone_would_lack(capsys, code, said):
    Path("work/tables").mkdir(parents=True)
    for name in ("elsewhere.txt", "work/rows.csv"):
        Path(name).touch()
    projects.write_notebook("work/analysis.ipynb", "draw = 1", code)
    assert main(["init", "mine", "--notebook", "work/analysis.ipynb"]) == 0
    printed = capsys.readouterr().out
    assert said in printed and "Other outputs are withheld" in printed
    assert Path("mine/analysis.ipynb").exists() == ("outside" not in said)
    assert tb.Study.load("mine").experiment.notebook.is_file()


def test_nine_deaths_follow_from_nothing_on_the_site(tmp_path):
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    data = {"kind": "table", "path": "rows.csv", **COLUMNS}
    claims = {"drop": {"statistic": "gap", "above": 0}, "fan": {"statistic": "sd_ratio", "above": 2}}
    project = projects.starter(
        tmp_path / "rare", json.dumps({"seeds": 3, "data": data, "model": QUICK, "claims": claims})
    )
    frame.to_csv(project / "book/rows.csv", index=False)
    site = projects.built(project)
    assert "Scores on shifted rows are masked" in words(site, "index") and len(site_checks.verdicts(site)) == 2
    levels = {level.test: level.value for level in tb.Study.load(project).run().levels}
    texts = [
        path.read_text() for path in site.rglob("*") if path.suffix in (".html", ".json", ".csv", ".md", ".tex", ".yml")
    ]
    assert any(f"{levels['held_out']:.4f}" in text for text in texts)
    assert not any(f"{levels['shifted']:.4f}" in text for text in texts)
    assert not any(re.search(r"0\.98[0-4]\b|0\.018\b|\b491\b|\b1\.8%", text) for text in texts)
    assert list(pd.read_csv(site / "downloads/scores.csv")) == ["draw", "seed", "held_out"]
    assert list(pd.read_csv(site / "downloads/claims.csv")["claim"]) == ["drop", "fan"]


@pytest.mark.parametrize("command", [["build"], ["init", "new"]])
def test_jupyter_book_2_is_a_clear_error(monkeypatch, capsys, command):
    monkeypatch.setattr(launch, "version", lambda _: "2.0.1")
    assert main(command) == 2
    assert "jupyter-book>=1.0.4,<2" in capsys.readouterr().err


@pytest.mark.parametrize(
    "workflow", [*sorted(ROOT.glob(".github/workflows/*")), TEMPLATE / "dot-github/workflows/book.yml"]
)
def test_workflows_pass_actionlint(workflow):
    program = shutil.which("actionlint", path=Path(sys.executable).parent) or pytest.skip("actionlint is not installed")
    done = subprocess.run([program, workflow], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
