"""What a draw keeps besides its scores. Each is an aggregate: none is about a single row."""

import numpy as np

from thornbench.core import limits
from thornbench.core.records import Array

CALIBRATION_BINS = 10


def true_variance(outcomes: Array, probabilities: Array) -> float:
    """The variance of accuracy between seeds that an infinite test set would show.

    Unbiased (Jordan 2024, arXiv:2304.01910, theorem 2), so one draw's estimate can be negative.
    """
    right = (probabilities > 0.5) == outcomes
    seeds, rows = right.shape
    share_right = right.sum(axis=0, dtype=np.int32) / seeds
    noise = (share_right * (1 - share_right)).sum() * seeds / (seeds - 1) / rows**2
    observed = (right.sum(axis=1, dtype=np.int32) / rows).var(ddof=1)
    return float(rows / (rows - 1) * (observed - noise))


def calibration(outcomes: Array, probabilities: Array) -> list[list[float]]:
    """Mean predicted risk and share of events of one model, in equal bins too large to single anyone out."""
    bins = min(CALIBRATION_BINS, len(outcomes) // (limits.SMALL_COUNT + 1))
    if not bins:
        return [[], []]
    order = probabilities.argsort(kind="stable")
    edges = np.arange(bins + 1) * len(order) // bins
    sums = np.add.reduceat(np.stack([probabilities[order], outcomes[order]]), edges[:-1], axis=1)
    return (sums / np.diff(edges)).round(4).tolist()
