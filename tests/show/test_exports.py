import io
import math
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from long_tables import ahead_by, judged, long_table, noise
from markdown_it import MarkdownIt

import thornbench as tb
from thornbench import cli

BEATS = {"model": "a", "beats": "b"}
AWKWARD = "[x](y) <b>|_a_ *50%* & $^\\bad{#}$ `~`\nnext"


@pytest.fixture
def awkward():
    scores = ahead_by(0.1)
    return judged({AWKWARD: scores["a"], "b": scores["b"]}, wins={"statement": AWKWARD, "model": AWKWARD, "beats": "b"})


def test_frames_hold_the_numbers_with_their_counts():
    results = judged(ahead_by(0.1), wins=BEATS)
    claim = results.to_frame().iloc[0]
    assert (claim["claim"], claim["verdict"], claim["wins"], claim["draws"]) == ("wins", "survived", 20, 20)
    assert claim["value"] == results.to_frame("pairs")["value"][0] == pytest.approx(0.1)
    levels = judged(ahead_by(-0.1)).to_frame()
    assert levels[["model", "rank", "draws"]].to_numpy().tolist() == [["a", 2, 20], ["b", 1, 20]]
    assert levels["value"].tolist() == pytest.approx([0.5, 0.6])
    with pytest.raises(tb.InputError, match="claims, levels, pairs"):
        results.to_frame("level")


def test_the_paper_table_is_models_by_metrics_with_ties_marked():
    level = 0.6 + noise(20, seed=1)
    first = long_table({"a": level + 0.1, "b": level + 0.099 + noise(20, seed=2), "c": level + noise(20, seed=3)})
    second = long_table({"a": level + noise(20, seed=4), "b": level + noise(20, seed=5), "c": level - 0.2}, "brier")
    results = tb.Results(pd.concat([first, second]), {}, [tb.accuracy, tb.brier])
    header, _, *rows = [line.strip("| ").split(" | ") for line in results.to_markdown().splitlines() if "|" in line]
    assert header == ["Model", "accuracy, higher is better", "Brier score, lower is better", "Draws"]
    assert rows[0][:2] == ["a", "**0.7000 [0.6953, 0.7047]†**"]
    assert [[cell.startswith("**") for cell in row[1:3]] for row in rows] == [
        [True, False],
        [True, False],
        [False, True],
    ]
    assert "†" not in rows[2][2]
    assert {row[3] for row in rows} == {"20"}
    latex = results.to_latex()
    assert latex.count(r"\begin{tabular}") == 1
    assert re.search(r"\\caption\{.*t interval.*Holm.*tie for first", latex)


def eight_models(metrics):
    names = ["gradient_boosting_depth_6_rate_0.05_early_stop", "SVM (γ=0.1)", AWKWARD, "logistic regression", *"wxyz"]  # noqa: RUF001
    scores = {name: 0.8 - at / 150 + noise(20, seed=at) for at, name in enumerate(names)}
    return tb.Results(pd.concat(long_table(scores, metric.name) for metric in metrics), {}, metrics)


def compiled(latex):
    """The count of pages, once it is known that nothing runs off one."""
    Path("paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    assert not re.search("Overfull|too large|^!", log, re.MULTILINE), log
    return int(re.search(r"Output written on paper.pdf \((\d+) page", log)[1])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_paper_table_compiles_and_fits_a_page():
    assert compiled(eight_models([tb.accuracy, tb.auroc, tb.brier, tb.log_loss]).to_latex()) == 1
    many = judged({f"model-{at}": 0.9 - at / 200 + noise(6, seed=at) for at in range(60)})
    assert compiled(many.to_latex()) == 2


def test_every_export_carries_failures_and_assumptions():
    scores = ahead_by(0.1)
    scores["a"][:3] = math.nan
    results = replace(judged(scores, wins=BEATS), assume="normal")
    for part in (None, "claims", "levels", "pairs"):
        assert results.to_frame(part)["failed"].max() == 3
        for text in (results.to_markdown(part), results.to_latex(part)):
            assert "3 failed runs" in text
            assert text.index("assume: normal") < text.index("Failed")


def test_a_masked_claim_keeps_its_row_and_loses_its_values():
    scores = {(model, "site"): values for model, values in ahead_by(0.1234).items()}
    results = replace(judged(scores, wins=BEATS), masked=["site"])
    row = results.to_frame().iloc[0]
    assert (row["verdict"], row["masked"]) == ("survived", True)
    assert row[["value", "low", "high", "p", "repeats"]].isna().all()
    assert "| masked |" in results.to_markdown()
    assert "0.12" not in str(results) + str(results.details()) + results.to_markdown() + results.to_latex()
    assert not any(len(line.get_xdata()) > 2 for line in results.plot().axes[0].lines)


def test_markdown_shows_a_users_words_as_they_are(awkward):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(awkward.to_markdown("claims"))
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert cells[6][0].content == AWKWARD.replace("\n", " ")


def test_latex_has_no_command_or_column_of_the_users(awkward):
    latex = awkward.to_latex("claims").replace("$-$", "")
    assert "\\bad" not in latex
    assert not re.search(r"(?<!\\)[%$#_^~]", latex)
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith("\\\\")} == {5}


def test_the_command_line_gives_each_format(capsys):
    long_table(ahead_by(0.1, 6)).to_csv("runs.csv", index=False)
    claim = "{model: a, beats: b, holds: every_draw, expect: survived}"
    Path("study.yml").write_text(f"data: {{kind: scores, path: runs.csv}}\nclaims: {{wins: {claim}}}")

    def printed(*options, code=0):
        assert cli.main(["run", *options]) == code
        return capsys.readouterr().out

    results = tb.Study.load("study.yml").run()
    assert printed("--format", "markdown", "--check") == results.to_markdown()
    assert printed("--format", "latex", "--figure", "figures/claims.pdf") == results.to_latex()
    assert Path("figures/claims.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv(io.StringIO(printed("--format", "csv", "--table", "levels")))["model"].tolist() == ["a", "b"]
    assert "Provisional" in printed("--check", "--settled", code=1)
    for refused in (["--settled"], ["--figure", "claims.docx"], ["--json", "--format", "latex"]):
        assert printed(*refused, code=2) == ""


@pytest.mark.parametrize(("part", "cause"), [("overall", "at least 5 test sets"), ("subgroups", "no subgroups")])
def test_a_part_that_is_not_there_is_refused(part, cause):
    results = judged(ahead_by(0.1))
    for export in (results.to_frame, results.to_latex, results.plot):
        with pytest.raises(tb.InputError, match=cause):
            export(part)
