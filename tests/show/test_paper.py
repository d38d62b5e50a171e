import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from long_tables import ahead_by, judged, long_table, noise

import thornbench as tb
from thornbench import cli

AWKWARD = "[x](y) <b>|_a_ *50%* & $^\\bad{#}$ `~`\nnext"
NAMES = ["gradient_boosting_depth_6_rate_0.05_early_stop", "SVM (γ=0.1)", AWKWARD, "MLP-WWM", *"wxyz"]  # noqa: RUF001
METRICS = [tb.accuracy, tb.auroc, tb.brier, tb.log_loss, tb.balanced_accuracy, tb.mae, tb.rmse]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def cells_of(markdown):
    header, _, *rows = [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("|")]
    return header, rows


def in_metrics(count, names=NAMES, claims=None):
    scores = {name: 0.8 - at / 150 + noise(20, seed=at) for at, name in enumerate(names)}
    table = pd.concat(long_table(scores, metric.name) for metric in METRICS[:count])
    return tb.Results(table, claims or {}, METRICS[:count])


def seeds_on(tests, seeds=(5, 5, 5)):
    generator = np.random.default_rng(0)
    rows = [
        (model, f"TASK-{test}", seed, 0.8 - at / 20 + generator.normal(0, 0.004))
        for at, model in enumerate(["ours", "irm", "erm"])
        for test in range(tests)
        for seed in range(seeds[at])
    ]
    return pd.DataFrame(rows, columns=["model", "test", "seed", "score"])


def test_models_by_metrics_with_the_unbeaten_marked():
    level = 0.6 + noise(20, seed=1)
    first = long_table({"a": level + 0.1, "b": level + 0.099 + noise(20, seed=2), "c": level + noise(20, seed=3)})
    second = long_table({"a": level + noise(20, seed=4), "b": level + noise(20, seed=5), "c": level - 0.2}, "brier")
    results = tb.Results(pd.concat([first, second]), {}, [tb.accuracy, tb.brier])
    header, rows = cells_of(results.to_markdown())
    assert header == ["Model", "accuracy, higher is better", "Brier score, lower is better", "Draws"]
    assert rows[0][:2] == ["a", "**0.7000 [0.6953, 0.7047]†**"]
    bold = [[cell.startswith("**") for cell in row[1:3]] for row in rows]
    assert bold == [[True, False], [True, False], [False, True]]
    assert "†" not in rows[2][2]
    assert {row[3] for row in rows} == {"20"}
    assert re.search(r"\\caption\{.*t interval.*Holm.*told apart", results.to_latex())


def test_if_every_model_would_be_marked_none_is():
    level = 0.6 + noise(20, seed=1)
    latex = judged({"a": level + noise(20, seed=2), "b": level + noise(20, seed=3)}).to_latex()
    assert not re.search("textbf|dagger|Bold", latex)


def test_markdown_starts_with_the_finding():
    results = judged(ahead_by(0.1))
    assert results.to_markdown().splitlines()[0] == str(results).splitlines()[0]


@pytest.mark.parametrize("tests", [2, 6])
def test_several_test_sets_make_one_table_of_means_and_sds(tests):
    runs = seeds_on(tests, seeds=(5, 3, 4))
    results = tb.judge(runs, metric="accuracy")
    header, rows = cells_of(results.to_markdown(cells="sd"))
    assert header == ["Model", *(f"TASK-{test}" for test in range(tests)), "Seeds"]
    assert [(row[0], row[-1]) for row in rows] == [("ours", "5"), ("irm", "3"), ("erm", "4")]
    scores = runs.query("model == 'irm' and test == 'TASK-1'")["score"]
    mean, sd = rows[1][2].split(" ± ")
    assert (float(mean), float(sd)) == pytest.approx((scores.mean(), scores.std()), abs=6e-4)
    assert results.to_latex(cells="sd").count(r"\begin{tabular}") == 1


def test_a_count_that_differs_by_test_set_stands_in_its_heading():
    generator = np.random.default_rng(0)
    sizes = {"small": 30, "large": 80}
    rows = [(m, t, f"{t}{q}", generator.random()) for m in "ab" for t in sizes for q in range(sizes[t])]
    results = tb.judge(pd.DataFrame(rows, columns=["model", "test", "question", "score"]), metric="accuracy")
    assert set(cells_of(results.to_markdown())[0]) == {"Model", "small (30 questions)", "large (80 questions)"}
    with pytest.raises(tb.InputError, match="several seeds or draws"):
        results.to_latex(cells="sd")


def test_notes_stay_inside_the_float_and_bear_on_it():
    scores = ahead_by(0.1)
    scores["a"][:3] = np.nan
    claims, models = judged(scores, wins={"model": "a", "beats": "b"}).to_latex(label="tab:main").split("\n\n")
    assert all(
        re.fullmatch(r"\\begin\{table.*3 failed runs.*\\end\{table\*?\}\n?", each, re.S) for each in (claims, models)
    )
    assert r"\label{tab:main:claims}" in claims and "Provisional" in claims
    assert r"\label{tab:main}" in models and "Provisional" not in models


def compiled(latex, options):
    """The count of pages, once it is known that nothing runs off one."""
    paper = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}{latex}\end{{document}}"
    Path("paper.tex").write_text(paper if "toprule" in latex else paper.replace(r"\usepackage{booktabs}", ""), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    assert not re.search("Overfull|too large|^!", log, re.MULTILINE), log
    return int(re.search(r"Output written on paper.pdf \((\d+) page", log)[1])


@needs_latex
@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_tables_compile_with_no_overfull_box(options):
    claim = {"wins": tb.Claim(statement=f"{NAMES[0]} is better", model=NAMES[0], beats=AWKWARD)}
    tables = [in_metrics(count, names).to_latex() for count in (1, 2, 3, 4, 7) for names in (NAMES, "ab")]
    tables += [in_metrics(2, claims=claim).to_latex(part) for part in (None, "levels", "pairs")]
    for tests in (2, 4, 8, 12):
        results = tb.judge(seeds_on(tests), metric="accuracy")
        tables += [results.to_latex(), results.to_latex(cells="sd", booktabs=True, label=f"tab:{tests}")]
    assert compiled("\\clearpage".join(tables), options) >= len(tables)


@needs_latex
def test_three_metrics_make_one_table_and_a_long_one_goes_on():
    assert in_metrics(3).to_latex().count(r"\begin{tabular}") == 1
    many = judged({f"model-{at}": 0.9 - at / 200 + noise(6, seed=at) for at in range(60)})
    assert compiled(many.to_latex(), "onecolumn") == 2


def test_the_command_line_has_the_options(capsys):
    seeds_on(3).to_csv("runs.csv", index=False)
    line = [
        "judge",
        "runs.csv",
        "--metric",
        "accuracy",
        "--label",
        "tab:main",
        "--booktabs",
        "--cells",
        "sd",
        "--format",
    ]
    assert cli.main([*line, "latex"]) == 0
    expected = tb.judge("runs.csv", metric="accuracy").to_latex(label="tab:main", booktabs=True, cells="sd")
    assert capsys.readouterr().out == expected
    assert r"\toprule" in expected and r"\hline" not in expected
    assert cli.main([*line, "csv"]) == 2


@pytest.mark.parametrize("options", [{"label": "a}\\input{x"}, {"cells": "se"}, {"part": "pairs", "cells": "sd"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(tb.InputError):
        judged(ahead_by(0.1)).to_latex(**options)
