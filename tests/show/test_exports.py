import io
import math
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from long_tables import ahead_by, judged, long_table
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


def test_every_export_carries_failures_and_assumptions():
    scores = ahead_by(0.1)
    scores["a"][:3] = math.nan
    results = replace(judged(scores, wins=BEATS), assume="normal")
    for part in (None, "claims", "levels", "pairs"):
        assert results.to_frame(part)["failed"].max() == 3
        for text in (results.to_markdown(part), results.to_latex(part)):
            assert "3 failed runs" in text
            assert text.index("assume: normal") < text.index("3 failed runs")


def test_markdown_shows_a_users_words_as_they_are(awkward):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(awkward.to_markdown("claims"))
    cells = [token.children for token in tokens if token.type == "inline"][2:]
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


def test_the_first_line_of_markdown_gives_an_only_claim_and_its_size():
    first = judged(ahead_by(0.05), gate={"model": "a", "beats": "b", "above": -0.01}).to_markdown().splitlines()[0]
    assert "a is no worse than b" in first and "0.050" in first
