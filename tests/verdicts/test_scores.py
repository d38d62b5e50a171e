from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT

import thornbench as tb
from thornbench.core.files import to_csv

V1 = ROOT / "tests/fixtures/v1"
TEXT = (V1 / "scores.csv").read_text()
FRAME = pd.read_csv(V1 / "scores.csv")


def judged(text, **keys):
    Path("scores.csv").write_text(text, encoding="utf-8")
    return tb.judge("scores.csv", **keys)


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


def test_scores_saved_other_ways():
    shuffled = FRAME.iloc[::-1, ::-1].assign(comment="fine")
    shuffled.to_excel("scores.xlsx", startrow=2, index=False)
    shuffled.to_parquet("scores.parquet")
    european = "\ufeffMy scores\n\n" + TEXT.replace(",", ";").replace(".", ",").replace("held_out", "Held Out ")
    for results in (*map(tb.judge, (shuffled, "scores.xlsx", "scores.parquet")), judged(european)):
        pd.testing.assert_frame_equal(results.scores, FRAME, check_exact=True)


def test_advantage_knows_which_way_is_better():
    wins = {"wins": tb.Claim("A beats B", tb.advantage, above=0)}
    assert judged(TEXT, claims=wins, metric="brier").claims["wins"].values.tolist() == [
        -0.01,
        -0.02,
        -0.03,
        0.01,
        -0.04,
    ]


@pytest.mark.parametrize(
    ("claim", "column"),
    [({"statistic": "advantage"}, "baseline_shifted"), ({"statistic": "gap", "metric": "auroc"}, "held_out_auroc")],
)
def test_a_claim_names_the_column_it_lacks(claim, column):
    with pytest.raises(tb.InputError, match=f"no column '{column}'. Add it"):
        tb.judge(FRAME.iloc[:, :4], {"mine": tb.Claim(**claim, above=0)})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("5,3,0.8,0.7,1,1", "line 17: draw 5, seed 3 is repeated"),
        ("5,4,high,0.7,1,1", "column 'held_out', line 17: text where a number should be"),
        ("5,4,0.8,nan,1,1", "column 'shifted', line 17: empty or NaN"),
        ("5,4.5,0.8,0.7,1,1", "column 'seed', line 17: not a whole number"),
        ("6,1,0.8,0.7,1,1", "draw 6 has one seed"),
    ],
)
def test_a_bad_row(row, message):
    with pytest.raises(tb.InputError, match=message):
        judged(f"{TEXT}{row}\n")


def test_odd_scores_are_noted():
    assert "from 2 to 3 seeds" in tb.judge(FRAME[1:]).notes[0]
    assert "outside 0 to 1" in tb.judge(FRAME.assign(shifted=FRAME["shifted"] * 100)).notes[0]


def test_tied_seeds_are_reported_and_not_tallied():
    tied = FRAME.assign(held_out=FRAME["held_out"].where(FRAME["draw"] != 2, 0.87))
    results = tb.judge(tied)
    assert (results.claims["inversion"].draws, results.claims["inversion"].undefined_draws) == (4, [2])
    assert "nan" not in str(results).lower() + results.to_json().lower()


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"=name": ["=1+1", "@a", "plain"], "value": [-0.5, 1, 2]})
    assert to_csv(frame) == "'=name,value\n'=1+1,-0.5\n'@a,1.0\nplain,2.0\n"
