from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from patient_tables import extract, table, table_study

import thornbench as tb
from thornbench import InputError
from thornbench.core.seeding import Streams
from thornbench.designs.rows import Rows

FIRST = Streams(0, 1)
DISJOINT = {"disjoint": True, "train": 80, "held_out": 40, "shifted": 40}


def splits_of(frame, **keys):
    return table(frame, **keys).source()


@given(seed=st.integers(0, 2**32), patients=st.integers(100, 600), disjoint=st.booleans())
def test_no_patient_is_in_two_parts(seed, patients, disjoint):
    ids = np.random.default_rng(seed).integers(patients, size=900)
    ids[660:] += patients  # the first 60 shifted rows may be of patients in the source
    frame = extract().assign(patient_id=ids, age=ids)  # a feature that tells whose row it is
    splits = splits_of(frame, group="patient_id", **DISJOINT if disjoint else {})
    draws = (1, 2) if disjoint else (1,)
    parts = [set(splits.cohort.features[0].values[r]) for draw in draws for r in splits.rows(Streams(seed, draw))]
    assert all(parts)
    assert all(first.isdisjoint(second) for first, second in combinations(parts, 2))


def test_default_sizes_and_sides():
    train, held_out, shifted = splits_of(extract()).rows(FIRST)
    assert (len(train), len(held_out), len(shifted)) == (400, 200, 300)
    assert sorted([*train, *held_out]) == list(range(600))
    assert shifted.min() >= 600


def test_resplits_repeat_and_differ():
    splits = splits_of(extract())
    for first, again, second in zip(*map(splits.rows, (FIRST, FIRST, Streams(0, 2))), strict=True):
        assert first.tolist() == again.tolist()
        assert set(first) != set(second)


def test_disjoint_draws_share_no_row_and_are_called_draws():
    splits = splits_of(extract(), **DISJOINT)
    rows = np.concatenate([part for draw in range(1, 6) for part in splits.rows(Streams(0, draw))])
    assert len(set(rows)) == len(rows) == 5 * 160
    results = table_study(extract(), **DISJOINT).run()
    assert results.to_dict()["independent"]
    assert "resplit" not in str(results)


def test_resplits_are_never_called_draws():
    results = table_study(extract()).run(draws=5)
    assert not results.to_dict()["independent"]
    assert "5 resplits" in str(results)
    assert "draw" not in str(results)


def test_too_many_disjoint_draws_are_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="holds 5 disjoint draws of this size, not 6"):
        table_study(extract(), **DISJOINT).run(draws=6)
    assert not (tmp_path / ".thornbench").exists()


@pytest.mark.parametrize("sizes", [{"train": 600}, {"train": 400, "held_out": 201}, {"shifted": 301}])
def test_sizes_that_do_not_fit(sizes):
    with pytest.raises(InputError, match=f"data.{next(iter(sizes))}"):
        splits_of(extract(), **sizes)


def test_imputing_and_scaling_use_the_training_rows():
    frame = extract()
    frame.loc[::5, "lactate"] = np.nan
    splits = splits_of(frame, features="lactate")
    train, _, shifted = splits.rows(FIRST)
    filled = frame["lactate"].fillna(frame["lactate"][train].median())
    expected = (filled[shifted] - filled[train].mean()) / filled[train].std(ddof=0)
    inputs = splits.draw(FIRST).tests["shifted"].inputs
    np.testing.assert_allclose(inputs[:, 0], expected, atol=1e-6)
    assert (inputs[:, 1] > 0).tolist() == frame["lactate"][shifted].isna().tolist()


def test_other_rows_cannot_change_the_training_inputs():
    frame = extract()
    before = splits_of(frame)
    others = frame.index.difference(before.rows(FIRST)[0])
    frame.loc[others, ["age", "lactate", "smoker"]] = [1000, np.nan, "A pipe"]
    after = splits_of(frame).draw(FIRST)
    np.testing.assert_array_equal(after.train.inputs, before.draw(FIRST).train.inputs)
    assert not after.tests["shifted"].inputs[:, 2:].any()
    assert after.notes == ("'smoker' has levels unseen in training; they are encoded as zeros.",)


@pytest.mark.parametrize(("rows", "side"), [(slice(599), "source"), (slice(600, None), "shifted")])
@pytest.mark.parametrize("column", ["lactate", "smoker"])
def test_a_column_empty_on_one_side_is_reported(rows, side, column):
    frame = extract()
    frame.loc[rows, column] = None
    results = table_study(frame).run()
    assert f"'{column}' is empty on the {side} side." in results.notes
    assert np.isfinite(results.scores).all(axis=None)


def test_groups_are_whole_unless_sizes_leave_rows_unused():
    frame = extract().assign(ward=np.arange(900) // 150)
    assert list(map(len, splits_of(frame, group="ward").rows(FIRST)[:2])) == [450, 150]
    sized = splits_of(frame, group="ward", train=350, held_out=200)
    assert list(map(len, sized.rows(FIRST)[:2])) == [300, 200]
    assert "300 training and 200 test rows" in str(sized.design_of(0, [1, 2]).describe())


def forward(frame, folds=5, **keys):
    design = {"kind": "forward", "column": "admitted", "folds": folds}
    return tb.Study(data=table(frame, shift=None, **keys), design=design, model=tb.Logistic(), seeds=1)


@pytest.mark.parametrize("written", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
def test_periods_train_on_all_of_the_past_and_on_nothing_else(written):
    frame = extract()
    days = pd.to_datetime(frame["admitted"])
    study = forward(frame.assign(admitted=days.dt.strftime(written)))
    source, tested = study.data.source(study.design), []
    for draw in range(1, 6):
        train, test = source.rows(Streams(0, draw))
        assert sorted(train) == np.flatnonzero(days < days[test].min()).tolist()
        assert abs(len(test) - 150) <= 3
        tested += test.tolist()
    assert sorted([*source.rows(FIRST)[0], *tested]) == list(range(900))


def test_periods_are_counted_as_such_and_never_settled():
    frame = extract()
    frame.loc[:19, "admitted"] = None
    claims = {"works": {"statistic": "score", "above": 0.1, "holds": "usually"}}
    results = forward(frame, folds=12).changed({"claims": claims}).run(progress=False)
    assert (results.draws, results.unit, results.claims["works"].verdict) == (12, "period", "survived")
    assert not results.claims["works"].settled
    assert "drift" in str(results)
    assert results.cohort.dropped == {"the time is missing": "20"}


def test_a_period_does_not_test_on_a_patient_of_its_past():
    frame = extract().assign(patient_id=np.arange(900) % 700)
    study = forward(frame, group="patient_id")
    source = study.data.source(study.design)
    train, test = source.rows(Streams(0, 5))
    assert set(frame["patient_id"][train]).isdisjoint(frame["patient_id"][test])
    assert "left out" in source.draw(Streams(0, 5)).notes[0]


@given(sizes=st.lists(st.integers(1, 60), min_size=4, max_size=20), count=st.integers(3, 4))
def test_no_period_is_empty_however_uneven_the_times(sizes, count):
    times = np.repeat(range(len(sizes)), sizes)
    numbers = np.arange(len(times))
    periods = Rows(numbers, numbers, None, times=times).periods(count)
    assert np.unique(periods).tolist() == list(range(count))
    assert (np.diff(periods) >= 0).all()
    assert not np.diff(periods)[np.diff(times) == 0].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design.column": None}, "design.column"),
        ({"design.column": "when"}, "when"),
        ({"design.column": "site"}, "not a date"),
        ({"design.column": "died"}, "2 different times"),
        ({"draws": 6}, "5 periods"),
        ({"data.train": 100}, "periods use the whole"),
    ],
)
def test_periods_that_cannot_be_made(changes, message):
    with pytest.raises(InputError, match=message):
        forward(extract()).changed(changes).run(progress=False)


def test_a_tables_subgroups_divide_each_side():
    frame = extract()
    source = splits_of(frame, subgroups=["site", {"age": [65, 50]}])
    bands = ["age=under 50", "age=50 to under 65", "age=65 and over"]
    assert source.tests == [
        *("held_out", "shifted"),
        *(f"held_out/{name}" for name in ["site=Zürich", *bands]),
        *(f"shifted/{name}" for name in ["site=Basel", *bands]),
    ]
    shifted = source.rows(FIRST)[2]
    positions = source.draw(FIRST).subgroups["shifted/age=50 to under 65"]
    assert positions.tolist() == np.flatnonzero(frame["age"][shifted].between(50, 64)).tolist()


def test_subgroups_survive_being_written_out_and_do_not_change_the_splits():
    plain, divided = table(extract()), table(extract(), subgroups={"smoker": None, "age": 65})
    assert table(extract(), subgroups=divided.model_dump(mode="json")["subgroups"]).subgroups == divided.subgroups
    np.testing.assert_equal(plain.source().rows(FIRST), divided.source().rows(FIRST))
    assert plain.source().identity() != divided.source().identity()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"subgroups": "lactate"}, r"\{lactate: \[65, 80\]\}"),
        ({"subgroups": "sex"}, "sex"),
        ({"subgroups": {"smoker": [1]}}, "smoker"),
        ({"subgroups": ["age", "AGE"]}, "twice"),
        ({"subgroups": "patient_id", "group": "patient_id"}, "is the group"),
    ],
)
def test_subgroups_that_cannot_be_made(keys, message):
    with pytest.raises(InputError, match=message):
        splits_of(extract(), **keys)
