"""The arithmetic of the built-in metrics and diagnostics. A metric scores every seed of a draw at once."""

import numpy as np

from thornbench.core import limits
from thornbench.core.outcomes import Array

CALIBRATION_BINS = 10
_WIDEST_SHIFT = 100  # in log-odds: beyond the most extreme chance, and the rarest event, together
_TINY = np.finfo(float).eps


def accuracy(outcomes: Array, decisions: Array) -> Array:
    return (decisions == outcomes).sum(axis=-1, dtype=np.int32) / len(outcomes)


def balanced_accuracy(outcomes: Array, decisions: Array) -> Array:
    right = decisions == outcomes
    members = [outcomes == each for each in np.unique(outcomes)]
    return np.mean([(right & rows).sum(axis=-1, dtype=np.int32) / rows.sum() for rows in members], axis=0)


def auroc(outcomes: Array, margins: Array) -> Array:
    events = int(outcomes.sum())
    are_chances = margins.min() >= 0 and margins.max() <= 1
    wins = _wins_by_bits(outcomes, margins) if are_chances else np.array([_wins(outcomes, row) for row in margins])
    return wins / (events * (len(outcomes) - events))


def _wins_by_bits(outcomes: Array, probabilities: Array) -> Array:
    # Non-negative floats sort as their bits do, which leaves room to carry the outcome in the last
    # bit. A plain sort in single precision then ranks the events, many times faster than an argsort.
    keys = probabilities.astype(np.float32).view(np.uint32)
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
        wins[seed] = _wins(outcomes, probabilities[seed])
    return wins


def _wins(outcomes: Array, margins: Array) -> float:
    """Pairs in which the event is ranked higher. A tie counts a half."""
    events, others = np.sort(margins[outcomes]), np.sort(margins[~outcomes])
    return float((others.searchsorted(events, "left") + others.searchsorted(events, "right")).sum() / 2)


def brier(outcomes: Array, probabilities: Array) -> Array:
    errors = probabilities - outcomes.astype(float)
    return np.square(errors, out=errors).mean(axis=-1)


def log_loss(outcomes: Array, probabilities: Array) -> Array:
    return _surprise(np.abs(probabilities - ~outcomes))


def _surprise(likelihoods: Array) -> Array:
    tiny = np.finfo(likelihoods.dtype).eps  # as in scikit-learn, a certainty is as sure as its precision can say
    return -np.log(likelihoods.clip(tiny, 1 - tiny), dtype=float).mean(axis=-1)


def calibration_slope(outcomes: Array, probabilities: Array) -> Array:
    """Of a logistic regression of the outcome on the predicted log-odds. Under 1, the chances are too extreme."""
    return np.array([_logistic_slope(outcomes, row) for row in _log_odds(probabilities)])


def calibration_intercept(outcomes: Array, probabilities: Array) -> Array:
    """Of that regression with its slope held at 1: the shift in log-odds that makes the mean chance the event rate."""
    from scipy.optimize import brentq
    from scipy.special import expit

    def excess(shift: float, log_odds: Array) -> float:
        return float(expit(log_odds + shift).mean() - outcomes.mean())

    if outcomes.all() or not outcomes.any():
        return np.full(len(probabilities), np.nan)
    return np.array([brentq(excess, -_WIDEST_SHIFT, _WIDEST_SHIFT, (row,)) for row in _log_odds(probabilities)])


def _log_odds(probabilities: Array) -> Array:
    chances = probabilities.astype(float).clip(_TINY, 1 - _TINY)
    return np.log(chances) - np.log1p(-chances)


def _logistic_slope(outcomes: Array, log_odds: Array) -> float:
    """NaN unless the classes overlap: with constant chances there is no slope, and with separated ones no end to it."""
    from scipy.optimize import minimize
    from scipy.special import expit

    events, others = log_odds[outcomes], log_odds[~outcomes]
    if not (events.size and others.size and events.min() < others.max() and others.min() < events.max()):
        return np.nan
    inputs = np.stack([np.ones(len(log_odds)), (log_odds - log_odds.mean()) / log_odds.std()])

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logits = weights @ inputs
        return np.mean(np.logaddexp(0, logits) - outcomes * logits), (inputs * (expit(logits) - outcomes)).mean(axis=1)

    def curvature(weights: Array) -> Array:
        chances = expit(weights @ inputs)
        return (inputs * chances * (1 - chances)) @ inputs.T / len(chances)

    fit = minimize(loss_and_gradient, np.zeros(2), jac=True, hess=curvature, method="trust-exact", tol=1e-12)
    return float(fit.x[1] / log_odds.std())


def auroc_of_classes(outcomes: Array, margins: Array) -> Array:
    """The mean over the classes present, each against the rest."""
    return np.mean([auroc(outcomes == each, margins[..., each]) for each in np.unique(outcomes)], axis=0)


def brier_of_classes(outcomes: Array, probabilities: Array) -> Array:
    """Summed over the classes; but two classes have a binary outcome's score, whatever their task is called."""
    classes = probabilities.shape[-1]
    if classes == 2:
        return brier(outcomes, probabilities[..., 1])
    return np.square(probabilities - np.eye(classes)[outcomes]).sum(axis=-1).mean(axis=-1)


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
