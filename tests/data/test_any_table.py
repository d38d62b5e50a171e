"""Any outcome, with a shift or without."""

import numpy as np
import pytest
from patient_tables import extract, table

import thornbench as tb
from thornbench.core.outcomes import Classes, Continuous
from thornbench.data.cohort import load
from thornbench.data.summary import summarise

FRAME = extract()
EACH = {"column": "site", "source": "Zürich", "each": True}


def test_classes_keep_their_names():
    cohort = load(table(FRAME, outcome="smoker", features="age", task="multiclass"))
    assert cohort.outcome == Classes(3)
    assert [cohort.classes[code] for code in cohort.outcomes] == FRAME["smoker"].tolist()
    assert summarise(cohort).rows[2][:2] == ("Outcome: Former", "202 (33.7%)")
    assert (FRAME["smoker"][:600] == "Former").sum() == 202


def test_a_continuous_outcome():
    frame = FRAME.assign(lactate=FRAME["lactate"].mask(FRAME.index < 20), double=FRAME["lactate"] * 2)
    cohort = load(table(frame, outcome="lactate", features=["age", "double"], task="regression"))
    assert (cohort.outcome, cohort.dropped) == (Continuous(), {"the outcome is missing": 20})
    assert cohort.outcomes.tolist() == FRAME["lactate"][20:].tolist()
    assert summarise(cohort).warnings[0].startswith("'double' all but gives the outcome away")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"outcome": "lactate"}, "set data.task to multiclass or regression"),
        ({"outcome": "patient_id", "task": "multiclass"}, "900 classes.*task: regression"),
        ({"outcome": "smoker", "task": "regression"}, "set data.task: multiclass"),
        ({"task": "regression", "positive": 1}, "`positive` is for a binary outcome"),
        ({"shift": None, "shifted": 100}, "`shifted` needs a `shift`"),
        ({"shift": {"column": "admitted", "from": 2024, "each": True}}, "needs `source`"),
    ],
)
def test_keys_that_do_not_fit_the_table(keys, message):
    with pytest.raises(tb.InputError, match=message):
        load(table(FRAME, features="age", **keys))


def test_without_a_shift_none_is_mentioned():
    frame = extract(150).assign(empty=None, void=None, patient_id=lambda f: f["patient_id"].mask(f.index < 2))
    cohort = load(table(frame, shift=None, features=["age", "empty", "void"], group="patient_id"))
    summary = summarise(cohort)
    assert not cohort.is_shifted.any()
    assert summary.rows[0] == ("Rows", "148")
    assert "'void' is empty in the table." in summary.warnings
    text = f"{summary} {summary.html()} {summary.warnings}".lower()
    assert [word for word in ("shift", "source", "patient") if word in text] == []


def test_each_site_is_a_test_set_unless_it_is_small():
    sites = np.repeat(["Zürich", "Bern", "shifted", "MARKER 1", "MARKER 2", "MARKER 3"], [600, 140, 100, 20, 20, 20])
    cohort = load(table(FRAME.assign(site=sites), shift=EACH))
    assert {name: rows.tolist() for name, rows in cohort.sites.items()} == {
        "Bern": list(range(600, 740)),
        "site shifted": list(range(740, 840)),
        "other sites": list(range(840, 900)),
    }
    assert cohort.notes == [
        "3 sites are too small to score or to publish alone, and pooled as the test set 'other sites'."
    ]
