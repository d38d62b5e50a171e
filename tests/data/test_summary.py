import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from patient_tables import FEATURES, extract, table, table_study

from thornbench import InputError
from thornbench.data.cohort import load
from thornbench.data.summary import summarise


def summary_of(frame, **keys):
    return summarise(load(table(frame, **keys)))


def source_cells(frame, **keys):
    return {label: source for label, source, _ in summary_of(frame, **keys).rows}


def test_the_summary_compares_the_sides():
    frame = extract()
    source = frame[:600]
    summary = summary_of(frame)
    assert summary.rows[0] == ("Rows", "600", "300")
    assert summary.warnings == []
    cells = source_cells(frame)
    assert cells["Positive outcome"] == f"{source['died'].sum()} ({source['died'].mean():.1%})"
    assert cells["age: mean (SD)"] == f"{source['age'].mean():.4g} ({source['age'].std():.3g})"
    assert cells["smoker: None"].startswith(f"{(source['smoker'] == 'None').sum()} (")


@pytest.mark.parametrize(("count", "shown"), [(1, False), (10, False), (11, True)])
def test_small_counts_are_masked_wherever_they_would_show(count, shown):
    few = np.arange(900) < count
    frame = extract().assign(flag=few * 1, grade=np.where(few, 2, np.arange(900) % 2))
    frame.loc[few, "lactate"] = np.nan
    frame.loc[:599, "died"] = ~few[:600] * 1  # so the small count is the total less the one shown
    frame.loc[900 - count :, "died"] = np.nan
    keys = {"features": ["flag", "grade", "lactate"]}
    cells = source_cells(frame, **keys) | summary_of(frame, **keys).dropped
    for label in ("Positive outcome", "flag: mean (SD)", "grade: mean (SD)", "lactate: missing"):
        assert (cells[label] != "masked") == shown, label
    assert cells["the outcome is missing"] == ("11" if shown else "masked (1 to 10)")


@given(st.lists(st.integers(0, 25), min_size=1, max_size=11))
def test_no_small_count_follows_by_subtraction(counts):
    names = [f"level {letter}" for letter in "abcdefghijkl"[: len(counts) + 1]]
    levels = [*np.repeat(names, [*counts, 600 - sum(counts)]), *np.resize(names, 300)]
    cells = [cell for label, cell in source_cells(extract().assign(smoker=levels)).items() if "smoker" in label]
    shown = [int(cell.split()[0]) for cell in cells if cell != "masked"]
    assert not [count for count in shown if 1 <= count <= 10]
    if masked := cells.count("masked"):
        assert masked > 1
        assert 600 - sum(shown) > max(10, masked)


@pytest.mark.parametrize(
    ("leak", "warning"),
    [
        (lambda f: f["age"] - 100 * f["died"], "'extra' all but gives the outcome away"),
        (lambda f: f["died"].map({0: "home", 1: "mortuary"}), "'extra' all but gives the outcome away"),
        (lambda f: f["age"].where(f["died"] == 0), "Whether 'extra' is missing"),
        (lambda f: f["age"].where((f["died"] == 1) & (f["age"] > 45)), "Whether 'extra' is missing"),
    ],
)
@pytest.mark.parametrize("in_pairs", [False, True])
def test_a_feature_that_gives_the_outcome_away(leak, warning, in_pairs):
    frame = extract().assign(died=np.arange(900) % 2) if in_pairs else extract()
    warnings = summary_of(frame.assign(extra=leak), features=[*FEATURES, "extra"]).warnings
    assert [found.startswith(warning) for found in warnings] == [True, True]


def test_a_side_of_a_few_rows_is_not_searched_for_leaks():
    frame = extract()[:606].assign(extra=lambda f: f["died"])
    warnings = " ".join(summary_of(frame, features="extra").warnings)
    assert "away on the source side" in warnings
    assert "away on the shifted side" not in warnings


def test_many_small_levels_are_not_a_leak():
    assert summary_of(extract().assign(smoker=np.arange(900) // 2), categorical="smoker").warnings == []


def test_few_events_and_weak_accuracy_are_reported():
    study = table_study(extract().assign(died=np.arange(900) % 5 == 0))
    notes = " ".join(study.run().notes)
    assert "The shifted side has fewer than 100 events" in notes
    assert "The source side" not in notes
    assert "always guessing the majority class" in notes
    assert "majority" not in " ".join(study.changed({"metric": "auroc"}).run().notes)


def test_planted_markers_reach_neither_the_store_nor_the_results(tmp_path):
    frame = extract().assign(name="MARKER name", patient_id=lambda f: "MARKER" + f["patient_id"])
    frame.loc[:19, ["patient_id", "smoker"]] = ["MARKER regular", "MARKER habit"]  # one patient, many rows
    frame.loc[700, ["site", "smoker", "age"]] = ["MARKER site", "MARKER level", 31415926]
    frame.to_csv("t.csv")
    results = table_study("t.csv", group="patient_id").run()
    files = [gzip.decompress(path.read_bytes()).decode() for path in tmp_path.glob(".thornbench/*/*.gz")]
    assert len(files) == 2
    for text in (*files, str(results), results.to_json(), results.html(), results.cohort.html()):
        assert "marker" not in text.lower()
        assert "31415926" not in text
    assert max(text.count(",") for text in files) < 200  # too few numbers to hold one a held-out patient


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text + "MARKER,Basel,2024-01-01,MARKER,1.5,None,1\n",
        lambda text: text + "MARKER,Basel,MARKER,50,1.5,None,1\n",
        lambda text: text + "MARKER,Basel,2024-01-01,50,1.5,None,MARKER\n",
        lambda text: text + "MARKER,Basel\n",
        lambda text: text + '"MARKER"x,Basel\n',
        lambda text: "MARKER,MARKER\n" + text.partition("\n")[2],
    ],
)
def test_errors_quote_no_cell(spoil, tmp_path):
    (tmp_path / "t.csv").write_text(spoil(extract().to_csv(index=False)), encoding="utf-8")
    with pytest.raises(InputError, match=r"t\.csv") as caught:
        load(table("t.csv", shift={"column": "admitted", "from": "2024-01-01"}))
    assert "marker" not in str(caught.value).lower()
