import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import thornbench as tb
from thornbench.data.arrays import looks_continuous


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
