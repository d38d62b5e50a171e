"""The order of examples, shared by every engine."""

import numpy as np
from numba import uint64

from thornbench.core.records import Array
from thornbench.models.mlp.compiling import compiled


@compiled()
def shuffle(order: Array, state: Array) -> None:
    """Fisher-Yates in place, driven by SplitMix64. `state` holds one uint64 and is advanced."""
    # Three loops, because the compiler vectorises the first two only when they stand alone.
    size, counter = len(order), state[0]
    words = np.empty(size // 2, np.uint64)
    for pair in range(len(words)):
        counter += np.uint64(0x9E3779B97F4A7C15)
        bits = (counter ^ (counter >> uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> uint64(27))) * np.uint64(0x94D049BB133111EB)
        words[pair] = bits ^ (bits >> uint64(31))
    state[0] = counter
    # Each half of a word picks one of the places that are left.
    half, low = uint64(32), uint64(0xFFFFFFFF)
    for pair in range(len(words)):
        bits, left = words[pair], uint64(size - 2 * pair)
        first, second = (bits >> half) * (left & low), (bits & low) * ((left - uint64(1)) & low)
        words[pair] = (first >> half) | (second & ~low)
    others = words.view(np.uint32)
    for step in range(size - 1):
        last, other = uint64(size - 1 - step), others[step]
        order[last], order[other] = order[other], order[last]
