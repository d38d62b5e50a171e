"""The arithmetic of the built-in metrics and diagnostics. A metric scores every seed of a draw at once."""

import numpy as np

from thornbench.core import limits
from thornbench.core.outcomes import Array

CALIBRATION_BINS = 10
_TINY = np.finfo(float).eps


def accuracy(outcomes: Array, decisions: Array) -> Array:
    return (decisions == outcomes).sum(axis=-1, dtype=np.int32) / len(outcomes)


def balanced_accuracy(outcomes: Array, decisions: Array) -> Array:
    right = decisions == outcomes
    classes = (True, False) if outcomes.dtype == bool else np.unique(outcomes)
    members = [outcomes == each for each in classes]
    return np.mean([(right & rows).sum(axis=-1, dtype=np.int32) / rows.sum() for rows in members], axis=0)


def auroc(outcomes: Array, probabilities: Array) -> Array:
    # Non-negative floats sort as their bits do, which leaves room to carry the outcome in the last
    # bit. A plain sort in single precision then ranks the events, many times faster than an argsort.
    keys = np.atleast_2d(probabilities).astype(np.float32).view(np.uint32)
    keys <<= 1
    keys |= outcomes
    keys.sort()
    tied = ((keys[:, 1:] ^ keys[:, :-1]) == 1).any(axis=1)
    keys &= 1
    keys *= np.arange(len(outcomes), dtype=np.uint32)
    events = int(outcomes.sum())
    wins = keys.sum(axis=1, dtype=np.uint64) - events * (events - 1) / 2
    # Where single precision cannot tell an event from a non-event, count again in full.
    for seed in np.flatnonzero(tied):
        wins[seed] = _wins(outcomes, np.atleast_2d(probabilities)[seed])
    return wins.reshape(probabilities.shape[:-1]) / (events * (len(outcomes) - events))


def _wins(outcomes: Array, probabilities: Array) -> float:
    """Pairs in which the event has the higher probability. A tie counts a half."""
    events, others = np.sort(probabilities[outcomes]), np.sort(probabilities[~outcomes])
    return float((others.searchsorted(events, "left") + others.searchsorted(events, "right")).sum() / 2)


def brier(outcomes: Array, probabilities: Array) -> Array:
    errors = probabilities - outcomes.astype(float)
    return np.square(errors, out=errors).mean(axis=-1)


def log_loss(outcomes: Array, probabilities: Array) -> Array:
    return _surprise(np.abs(probabilities - ~outcomes))


def _surprise(likelihoods: Array) -> Array:
    return -np.log(likelihoods.clip(_TINY, 1 - _TINY)).mean(axis=-1)


def auroc_of_classes(outcomes: Array, probabilities: Array) -> Array:
    """The mean over the classes present, each against the rest."""
    return np.mean([auroc(outcomes == each, probabilities[..., each]) for each in np.unique(outcomes)], axis=0)


def brier_of_classes(outcomes: Array, probabilities: Array) -> Array:
    return np.square(probabilities - np.eye(probabilities.shape[-1])[outcomes]).sum(axis=-1).mean(axis=-1)


def log_loss_of_classes(outcomes: Array, probabilities: Array) -> Array:
    return _surprise(probabilities[..., np.arange(len(outcomes)), outcomes])


def rmse(outcomes: Array, predictions: Array) -> Array:
    return np.sqrt(np.square(predictions - outcomes).mean(axis=-1))


def mae(outcomes: Array, predictions: Array) -> Array:
    return np.abs(predictions - outcomes).mean(axis=-1)


def r2(outcomes: Array, predictions: Array) -> Array:
    return 1 - np.square(predictions - outcomes).mean(axis=-1) / outcomes.var()


def true_variance(outcomes: Array, decisions: Array) -> float:
    """The variance of accuracy between seeds that an infinite test set would show.

    Unbiased (Jordan 2024, arXiv:2304.01910, theorem 2), so one draw's estimate can be negative.
    """
    right = decisions == outcomes
    seeds, rows = right.shape
    share_right = right.sum(axis=0, dtype=np.int32) / seeds
    noise = (share_right * (1 - share_right)).sum() * seeds / (seeds - 1) / rows**2
    observed = (right.sum(axis=1, dtype=np.int32) / rows).var(ddof=1)
    return float(rows / (rows - 1) * (observed - noise))


def calibration_curve(outcomes: Array, probabilities: Array) -> list[list[float]]:
    """Mean predicted risk and share of events of one model, in equal bins too large to single anyone out."""
    bins = min(CALIBRATION_BINS, len(outcomes) // (limits.SMALL_COUNT + 1))
    if not bins:
        return [[], []]
    order = probabilities.argsort(kind="stable")
    edges = np.arange(bins + 1) * len(order) // bins
    sums = np.add.reduceat(np.stack([probabilities[order], outcomes[order]]), edges[:-1], axis=1)
    return (sums / np.diff(edges)).round(4).tolist()
