"""Every random stream, derived from (root seed, draw, seed, purpose) and from nothing else."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """What a stream is for. The numbers are part of every result: add to them, never renumber."""

    TRAIN = 1
    HELD_OUT = 2
    SHIFTED = 3
    WEIGHTS = 4
    ORDER = 5
    FACTORY = 6
    EXTRA_TESTS = 7
    PARTITION = 8
    SIMULATOR = 9
    SITES = 10
    SCREEN = 11


@dataclass(frozen=True)
class Streams:
    """The randomness of one draw. Seeds count from 1; seed 0 stands for the draw's data."""

    root_seed: int
    draw: int

    def generator(self, purpose: Purpose, seed: int = 0) -> np.random.Generator:
        return np.random.default_rng(self._sequence(purpose, seed))

    def word(self, purpose: Purpose, seed: int) -> int:
        """64 random bits, for generators that are not NumPy's."""
        return int(self._sequence(purpose, seed).generate_state(1, np.uint64)[0])

    def _sequence(self, purpose: Purpose, seed: int) -> np.random.SeedSequence:
        # The words that SeedSequence(root_seed, spawn_key=(draw, seed, purpose)) mixes, without its slow conversion.
        high, low = divmod(self.root_seed, 2**32)
        return np.random.SeedSequence(np.array([low, high, 0, 0, self.draw, seed, int(purpose)], np.uint32))
