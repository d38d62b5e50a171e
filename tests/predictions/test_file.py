import json

import numpy as np
import pandas as pd
import pytest
from helpers import thornbench
from scipy import special

import thornbench as tb

ROWS = 120
LONG = {"row": "id", "outcome": "died", "prediction": "risk"}
_generator = np.random.default_rng(0)
DIED = (_generator.random(ROWS) < 0.4).astype(int)
RISKS = {
    name: special.expit(skill * (DIED - 0.5) + _generator.normal(size=(seeds, ROWS))).round(4)
    for name, skill, seeds in (("old", 1, 1), ("new", 2, 2))
}


def long_file():
    """Line 2 onwards is old's, line 122 onwards new's first seed."""
    rows = {"id": [f"SECRET{row}" for row in range(ROWS)], "died": DIED, "ward": np.arange(ROWS) // 6}
    runs = [(model, seed, risks) for model in RISKS for seed, risks in enumerate(RISKS[model])]
    frames = [pd.DataFrame(rows | {"model": model, "seed": seed, "risk": risks}) for model, seed, risks in runs]
    return pd.concat(frames, ignore_index=True)


def numbers(results):
    return {(each.model, each.test): each.to_dict() for each in results.levels}, results.pairs[0].p


def judged(frame, columns=LONG, **options):
    return tb.judge(frame, columns=columns, **{"metric": "auroc"} | options)


def test_rows_are_matched_by_id_in_any_order(tmp_path):
    long_file().sample(frac=1, random_state=0).to_csv(tmp_path / "long.csv", index=False)
    assert numbers(judged(tmp_path / "long.csv")) == numbers(tb.compare_predictions(RISKS, DIED, scoring="auroc"))


@pytest.mark.parametrize("is_named", [True, False])
def test_a_cluster_is_a_group(is_named):
    frame = long_file().rename(columns={} if is_named else {"ward": "Cluster"})
    expected = tb.compare_predictions(RISKS, DIED, scoring="auroc", groups=np.arange(ROWS) // 6)
    assert numbers(judged(frame, LONG | ({"cluster": "ward"} if is_named else {}))) == numbers(expected)


def test_the_command_reads_a_wide_file_and_keeps_some_rows(tmp_path):
    wide = pd.DataFrame({"died": DIED, "old": RISKS["old"][0], "new": RISKS["new"][0], "site": ["a", "b"] * 60})
    wide.to_csv(tmp_path / "wide.csv", index=False, sep=";", decimal=",")
    columns = [word for role in ("outcome=died", "models=old", "models=new") for word in ("--column", role)]
    done = thornbench("judge", tmp_path / "wide.csv", *columns, "--metric", "auroc", "--where", "site=a", "--json")
    expected = tb.compare_predictions(wide[["old", "new"]][::2], DIED[::2], scoring="auroc")
    assert json.loads(done.stdout) == expected.to_dict()


def test_a_study_has_test_sets_subgroups_and_a_check(tmp_path):
    frame = long_file().assign(sex=lambda frame: np.where(frame["ward"] < 8, "F", "M"))
    abroad = frame.assign(test="abroad", risk=1 - frame["risk"])
    pd.concat([frame.assign(test="home"), abroad]).to_csv(tmp_path / "long.csv", index=False)
    claims = {"wins": {"model": "new", "beats": "old", "test": "home", "expect": "survived"}}
    data = {"kind": "scores", "path": tmp_path / "long.csv", "columns": LONG | {"subgroups": "sex"}}
    results = tb.Study(data=data, metric="auroc", claims=claims, design={"kind": "rows"}).run()
    results.check()
    assert results.ranking["abroad"] == ["old", "new"] and results.draws == 2 * ROWS
    assert {each.estimate.draws for each in results.levels if each.test == "abroad/sex=F"} == {48}


@pytest.mark.parametrize("labels", [("No", "Yes"), ("FALSE", "TRUE"), ("alive", "dead"), ("None", "Severe")])
def test_outcomes_may_be_words(labels):
    frame = long_file()
    worded = frame.assign(died=np.array(labels)[frame["died"]])
    results = judged(worded)
    assert numbers(results) == numbers(judged(frame))
    assert (f"'{labels[1]}'" in str(results.notes)) == (labels[1] in ("dead", "Severe"))


def test_predicted_labels_match_in_any_letter_case():
    frame = pd.DataFrame({"tree": ["ash", "elm", "oak"] * 20, "a": ["Ash", "ELM", "elm"] * 20, "b": "oak"})
    results = judged(frame, {"outcome": "tree", "models": ["a", "b"]}, metric="accuracy")
    assert [level.value for level in results.levels] == pytest.approx([2 / 3, 1 / 3])


def test_each_class_may_have_a_column_of_chances():
    frame = pd.DataFrame(np.eye(3)[[0, 1, 1] * 20] * 0.7 + 0.1, columns=["p0", "p1", "p2"]).assign(y=[0, 1, 2] * 20)
    [level] = judged(frame, {"outcome": "y", "prediction": ["p0", "p1", "p2"]}, metric="log_loss").levels
    assert level.value == pytest.approx(-np.log([0.8, 0.8, 0.1]).mean())


def test_a_function_gets_a_files_text_as_written():
    frame = pd.DataFrame({"wanted": ["Yes", "No"] * 20, "prediction": ["Yes", "no"] * 20})
    metric = tb.Metric(lambda wanted, written: np.mean(wanted == written), "same", higher_is_better=True)
    assert judged(frame, {"outcome": "wanted"}, metric=metric).levels[0].value == 0.5


def changed(column, value):
    return lambda frame: frame.assign(**{column: frame[column].astype(object).mask(frame.index == 130, value)})


@pytest.mark.parametrize(
    ("change", "columns", "said"),
    [
        (lambda frame: frame.drop(index=[3, 4]), {}, "different rows: 'old' has no prediction for 2 of the 120 IDs"),
        (changed("id", "SECRET"), {}, "different rows"),
        (changed("id", "SECRET3"), {}, "line 132: a duplicate ID"),
        (changed("id", ""), {}, "line 132: the row is missing"),
        (changed("died", 1 - DIED[10]), {}, "line 132: this row has a different outcome"),
        (changed("died", "NA"), {}, "line 132: the outcome is missing"),
        (changed("risk", ""), {}, "line 132: the prediction is missing"),
        (changed("risk", "SECRET"), {}, "line 132: text where a number should be"),
        (changed("ward", "SECRET"), {"cluster": "ward"}, "line 132: this row has a different cluster"),
        (lambda frame: frame, {"row": None}, "Name its column as `row`"),
        (lambda frame: frame, {"prediction": None}, "which column holds the predictions"),
        (lambda frame: frame, {"outcome": "dead"}, "no column 'dead'"),
    ],
)
def test_a_fault_is_named_and_no_cell_is_quoted(change, columns, said, tmp_path):
    change(long_file()).to_csv(tmp_path / "long.csv", index=False)
    with pytest.raises(tb.InputError, match=said) as error:
        judged(tmp_path / "long.csv", LONG | columns)
    assert "SECRET" not in str(error.value)


def test_a_filter_that_leaves_no_row_quotes_no_cell():
    with pytest.raises(tb.InputError, match="leaves no row") as error:
        judged(long_file(), where={"id": "odd"})
    assert "SECRET" not in str(error.value)


def test_another_design_is_refused():
    with pytest.raises(tb.InputError, match="design is `rows`"):
        judged(long_file(), design={"kind": "fresh"})
