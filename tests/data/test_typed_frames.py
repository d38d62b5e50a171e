"""A DataFrame has said what its values are, so none is guessed at again."""

import numpy as np
import pandas as pd
import pytest

import thornbench as tb


def cohort(x, y=(0, 1), beside=("a",), **keys):
    frame = pd.DataFrame({"x": pd.Series(x).repeat(60 // len(x)).array, "z": list(beside) * (60 // len(beside))})
    return tb.Table(frame.assign(y=list(y) * (60 // len(y))), outcome="y", features=["x", "z"], **keys).source().cohort


LABELS = [["aa", "Aa", "AA"], ["NA", "null", "Asia"], ["x²", "x2", "y"], ["007", "07", "7"]]


@pytest.mark.parametrize("labels", LABELS)
def test_labels_stay_as_they_are(labels):
    read = cohort(labels, labels, task="multiclass")
    feature = read.features[0]
    assert [feature.levels[int(code)] for code in feature.values[::20]] == labels
    assert read.labels[read.outcomes[:3]].tolist() == labels
    assert not read.dropped


@pytest.mark.parametrize("labels", [[True, False], ["1", "2", "3"], [1, 2, 3]])
def test_classes_keep_their_type(labels):
    read = cohort([1, 2], labels, task="multiclass")
    assert repr(sorted(read.labels.tolist())) == repr(sorted(labels))


def test_a_categorical_column_of_numbers_is_categorical():
    assert cohort(pd.Categorical([1, 2, 10])).features[0].levels == ["1", "10", "2"]


def test_floats_are_exact_even_beside_decimal_commas():
    for values in ([1.234, 2.345], [np.pi * 1e-20, 0.1 + 0.2]):
        assert cohort(values, beside=["1,5", "2,5"]).features[0].values[::30].tolist() == values


def test_gaps_and_declared_markers_are_still_missing():
    feature = cohort(["a", None, "NA"], missing=["NA"]).features[0]
    assert (feature.levels, np.isnan(feature.values).sum()) == (["a"], 40)
