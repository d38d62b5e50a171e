import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.naive_bayes import GaussianNB

import thornbench as tb
from thornbench.data.arrays import Arrays
from thornbench.metrics.observed import looks_continuous

X = np.random.default_rng(0).normal(size=(600, 2))
Y = X.sum(axis=1) + np.random.default_rng(1).normal(size=600) > 0


def compare(**keys):
    return tb.compare({"bayes": GaussianNB()}, X, Y, store=None, progress=False, **keys)


def test_splits_of_the_diabetes_outcome_are_those_of_a_regression():
    y = load_diabetes().target
    np.testing.assert_equal(tb.splits(y), tb.splits(y, task="regression"))


@pytest.mark.parametrize(
    ("y", "continuous"),
    [
        ([0.5, 1.0] * 30, True),
        (np.random.default_rng(0).normal(60, 12, 500).round(), True),
        (np.arange(1000) % 100, False),
        ([0] * 50 + [1] * 50 + [2], False),
        ([str(number) for number in range(50)], False),
    ],
)
def test_what_looks_continuous(y, continuous):
    assert looks_continuous(np.asarray(y)) == continuous


def test_groups_lose_no_rows_and_the_sizes_printed_are_the_true_ones():
    groups = np.repeat(range(4), 150)
    assert {(len(train), len(test)) for train, test in tb.splits(Y, groups=groups)} == {(450, 150)}
    printed = " ".join(str(compare(groups=groups, draws=5)).split())
    assert "450 training and 150 test rows" in printed
    assert "4 groups" in printed


@given(sizes=st.lists(st.integers(2, 40), min_size=2, max_size=30), seed=st.integers(0, 2**32))
def test_every_row_is_on_one_side_with_the_rest_of_its_group(sizes, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))
    assume(len(groups) >= 6)
    for train, test in tb.splits(np.linspace(0, 1, len(groups)), groups=groups, draws=2, root_seed=seed):
        assert sorted([*train, *test]) == list(range(len(groups)))
        assert set(groups[train]).isdisjoint(groups[test])
        assert abs(len(test) - len(groups) / 3) <= max(sizes)


def test_sizes_that_vary_are_printed_as_their_range():
    groups = np.sqrt(np.arange(600)).astype(int)
    held_out = [len(test) for _, test in tb.splits(Y, groups=groups, draws=6)]
    results = compare(groups=groups, draws=6)
    assert f"{min(held_out)} to {max(held_out)} test rows" in str(results.design.describe())
    assert results.to_dict()["design"]["test"] == round(np.mean(held_out))


@pytest.mark.parametrize(("size", "corrected"), [(1, False), (4, False), (150, True)])
def test_only_stores_whose_splits_cut_a_group_are_set_aside(size, corrected):
    identity = Arrays.of(X, Y, groups=np.arange(600) // size).identity()
    assert ("corrected" in identity) == corrected
    assert "corrected" not in Arrays.of(X, Y, groups=np.arange(600) // size, folds=4).identity()


def test_a_subgroups_score_is_that_of_the_same_fit_on_its_rows():
    sex = pd.Series(np.resize(["F", "M", "M", None], 600), name="sex")
    results = compare(subgroups=sex.to_frame(), draws=3)
    assert results.tests == ["held_out", "held_out/sex=F", "held_out/sex=M", "held_out/sex=(missing)"]
    expected, sizes = [], []
    for train, test in tb.splits(Y, draws=3):
        women = test[sex[test] == "F"]
        expected.append(GaussianNB().fit(X[train], Y[train]).score(X[women], Y[women]))
        sizes.append(len(women))
    np.testing.assert_allclose(results.table.query("test == 'held_out/sex=F'")["score"], expected)
    assert results.test_rows["held_out/sex=F"] == (min(sizes), max(sizes))


@pytest.mark.parametrize(
    ("subgroups", "names"),
    [
        (np.arange(600) % 2, ["subgroup=0", "subgroup=1"]),
        (pd.Series(np.resize([1.0, np.nan], 600), name="a"), ["a=1", "a=(missing)"]),
        ({"a": Y, "b": [1, "1"] * 300}, ["a=False", "a=True", "b=1"]),
        ({"age": pd.cut(np.arange(600), [-1, 99, 999], labels=["young", "old"])}, ["age=young", "age=old"]),
    ],
)
def test_subgroups_are_named_as_their_values_are(subgroups, names):
    assert Arrays.of(X, Y, subgroups=subgroups).tests == ["held_out", *(f"held_out/{name}" for name in names)]


@pytest.mark.parametrize(
    ("subgroups", "message"),
    [(["sex"], "columns themselves"), ("sex", "columns themselves"), ({"age": X[:, 0]}, "bands"), ({}, "from 1 to")],
)
def test_subgroups_that_cannot_be_used(subgroups, message):
    with pytest.raises(tb.InputError, match=message):
        compare(subgroups=subgroups)
