from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from patient_tables import extract, table, table_study

from thornbench import InputError
from thornbench.core.seeding import Streams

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


def test_a_group_that_is_not_a_patient_is_reported():
    frame = extract().assign(ward=np.arange(900) // 150)
    assert "Check data.group" in splits_of(frame, group="ward").draw(FIRST).notes[0]
