from collections import Counter
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from thornbench.models.mlp.network import epoch_orders
from thornbench.models.mlp.shuffle import shuffle


def shuffled(size, state):
    order = np.arange(size, dtype=np.uint32)
    shuffle(order, state)
    return order


def splitmix_halves(counter):
    while True:
        bits = counter = (counter + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield from divmod(bits ^ bits >> 31, 2**32)


@given(size=st.integers(0, 300), start=st.integers(0, 2**64 - 1))
def test_it_is_fisher_yates_on_splitmix64(size, start):
    expected = list(range(size))
    for last, bits in zip(range(size - 1, 0, -1), splitmix_halves(start), strict=False):
        other = bits * (last + 1) >> 32
        expected[last], expected[other] = expected[other], expected[last]
    assert shuffled(size, np.array([start], np.uint64)).tolist() == expected


@pytest.mark.parametrize("size", [4, 5])
def test_every_order_is_equally_likely(size):
    state = np.array([1], np.uint64)
    counts = Counter(shuffled(size, state).tobytes() for _ in range(24_000))
    assert len(counts) == factorial(size)
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_each_epoch_and_seed_has_its_own_order():
    states = np.array([[1], [2]], np.uint64)
    orders = np.concatenate(list(epoch_orders(states, 50, 3)))
    assert len(np.unique(orders, axis=0)) == 6
    assert (np.sort(orders) == np.arange(50)).all()
    assert states.tolist() == [[1], [2]]
