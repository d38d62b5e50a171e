import io
import re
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


def test_every_estimate_in_a_table_has_its_count():
    results = judged(ahead_by(0.1), wins=BEATS)
    for text, border in ((results.to_markdown(), "|"), (results.to_latex().partition("\\hline")[2], "&")):
        cells = [cell for line in text.splitlines() if border in line for cell in line.split(border)]
        estimates = [cell for cell in cells if re.search(r"\d\.\d", cell)]
        assert len(estimates) == 4
        assert all("(20 draws)" in cell for cell in estimates)


def test_markdown_shows_a_users_words_as_they_are(awkward):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(awkward.to_markdown("claims"))
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert cells[5][0].content == AWKWARD.replace("\n", " ")


def test_latex_has_no_command_or_column_of_the_users(awkward):
    latex = awkward.to_latex("claims")
    assert "\\bad" not in latex
    assert not re.search(r"(?<!\\)[%$#_^~]", latex)
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith("\\\\")} == {4}


def test_a_figure_is_vector_repeatable_and_takes_any_name(awkward):
    pdf = awkward.figure_file("pdf")
    assert pdf.startswith(b"%PDF")
    assert b"/Subtype /Image" not in pdf
    assert pdf == awkward.figure_file("pdf")
    figure = awkward.plot()
    figure.savefig(io.BytesIO())
    found = awkward.claims["wins"].typical
    assert [found.low, found.high] in [list(line.get_xdata()) for line in figure.axes[0].lines]


def test_a_large_ranking_is_summed_up():
    scores = {(f"m{m}", f"t{t}"): 0.9 - m / 10 + noise(10, seed=7 * t + m) for m in range(5) for t in range(4)}
    results = judged(scores)
    assert len(results.to_dict()["pairs"]) == 40
    assert re.search(r"m1 +2.00 \(4 test sets\) +0 test sets +12 of 16 pairs +12\n", str(results))
    assert len(str(results).splitlines()) < 60
    assert "shift" not in (str(results) + results.to_json() + results.to_latex() + str(tb.plan(results))).lower()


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
