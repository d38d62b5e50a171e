from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thornbench.core.seeding import Purpose, Streams


def test_every_stream_is_distinct():
    keys = list(product([0, 1, 2**32, 2**64 - 1], range(4), Purpose, range(4)))
    assert len({Streams(root, draw).word(purpose, seed) for root, draw, purpose, seed in keys}) == len(keys)


@given(st.integers(0, 2**64 - 1), st.integers(0, 100_000), st.integers(0, 2000), st.sampled_from(Purpose))
def test_a_stream_is_numpys_spawned_one(root, draw, seed, purpose):
    spawned = np.random.SeedSequence(root, spawn_key=(draw, seed, purpose))
    assert Streams(root, draw).generator(purpose, seed).random() == np.random.default_rng(spawned).random()


def test_streams_are_pinned():
    """Every stored result, and the book's chosen root seed, depends on these."""
    assert Streams(7, 3).word(Purpose.ORDER, 2) == 1077177304399254569
    assert Streams(7, 3).generator(Purpose.TRAIN).random() == 0.17541987163738404
