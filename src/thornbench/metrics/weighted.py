"""The commonest metrics on a block of resamples at once, from how often each resample picked each row."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from thornbench.core.outcomes import Array
from thornbench.metrics.predictions import Predictions

NEWTON_STEPS = 30

Scorer = Callable[[Array], Array]  # from counts, as resamples x rows, to scores, as resamples x seeds
OfOneSeed = Callable[[Array], Array]  # from those counts to a score for each resample


def weighted_scorer(name: str, made: Predictions) -> Scorer | None:
    """The quick way to the built-in metric, or the scikit-learn scorer, of this name. None if there is none."""
    outcomes, classes = made.outcomes, made.outcome.classes
    match name, made.outcome.task:
        case "accuracy", _:
            return _mean(made.decisions == outcomes)
        case "brier", "binary":
            return _mean(np.square(made.values - outcomes))
        case "log_loss", "binary":
            tiny = np.finfo(made.values.dtype).eps
            return _mean(-np.log(np.abs(made.values - ~outcomes).clip(tiny, 1 - tiny), dtype=float))
        case "mae", _:
            return _mean(np.abs(made.values - outcomes))
        case "rmse", _:
            squared_error = _mean(np.square(made.values - outcomes))
            return lambda counts: np.sqrt(squared_error(counts))
        case "auroc", "binary":
            return _by_seed([_auroc(outcomes, margins) for margins in made.margins])
        case "calibration_slope", "binary":
            return _by_seed([_slope(outcomes, chances) for chances in made.values])
        case "f1", "binary" if 1 in made.labelled(np.arange(classes)).tolist():
            is_event = made.labelled(np.arange(classes)) == 1  # as scikit-learn has it
            return _by_seed([_f1(outcomes, decisions, is_event) for decisions in made.decisions])
        case "f1_macro", "binary" | "multiclass":
            return _by_seed([_f1(outcomes, decisions, np.ones(classes, bool)) for decisions in made.decisions])
    return None


def _mean(by_seed_and_row: Array) -> Scorer:
    values = by_seed_and_row.T.astype(float)
    return lambda counts: counts.astype(float) @ values / counts.sum(axis=1, keepdims=True)


def _by_seed(scorers: list[OfOneSeed]) -> Scorer:
    return lambda counts: np.column_stack([scorer(counts) for scorer in scorers])


def _auroc(outcomes: Array, margins: Array) -> OfOneSeed:
    """Sort the rows once. An event then beats the running count of the non-events below it, and a tie is a half."""
    order = margins.argsort()
    events, others = order[outcomes[order]], order[~outcomes[order]]
    below = margins[others].searchsorted(margins[events], "left")
    up_to = margins[others].searchsorted(margins[events], "right")

    def auroc(counts: Array) -> Array:
        running = np.zeros((len(counts), len(others) + 1), counts.dtype)
        counts.take(others, axis=1).cumsum(axis=1, out=running[:, 1:])
        of_events = counts.take(events, axis=1)
        twice_beaten = running.take(below, axis=1) + running.take(up_to, axis=1)
        return np.einsum("ij,ij->i", of_events, twice_beaten) / (2 * of_events.sum(axis=1) * running[:, -1])

    return auroc


def _slope(outcomes: Array, chances: Array) -> OfOneSeed:
    """Fit the calibration line to every resample by Newton's method. It is NaN where that does not converge."""
    tiny = np.finfo(float).eps
    log_odds = logit(chances.astype(float).clip(tiny, 1 - tiny))
    spread = log_odds.std() or 1.0
    inputs = np.column_stack([np.ones(len(chances)), (log_odds - log_odds.mean()) / spread])
    products = (inputs[:, :, None] * inputs[:, None, :]).reshape(-1, 4)

    def fitted(counts: Array, start: Array) -> Array:
        lines = np.tile(start, (len(counts), 1))
        for _ in range(NEWTON_STEPS):
            risks = expit(lines @ inputs.T)
            gradient = (counts * (outcomes - risks)) @ inputs
            curvature = ((counts * risks * (1 - risks)) @ products).reshape(-1, 2, 2)
            step = np.einsum("rij,rj->ri", np.linalg.pinv(curvature, 1e-300), gradient)
            lines += step.clip(-2, 2)
            if abs(step).max() < 1e-4:  # and the error is about its square
                break
        has_converged = (abs(step).max(axis=1) < 1e-4) & (np.linalg.det(curvature) > 1e-8)
        return np.where(has_converged[:, None], lines, np.nan)

    [on_all_rows] = np.nan_to_num(fitted(np.ones((1, len(chances))), np.zeros(2)))
    return lambda counts: fitted(counts, on_all_rows)[:, 1] / spread


def _f1(outcomes: Array, decisions: Array, averaged: Array) -> OfOneSeed:
    """The mean F1 of the `averaged` classes, leaving out any that a resample neither has nor predicts."""
    is_outcome, is_decision = _members(outcomes, len(averaged)), _members(decisions, len(averaged))
    hits, mentions = (is_outcome * is_decision)[averaged], (is_outcome + is_decision)[averaged]

    def f1(counts: Array) -> Array:
        by_row = np.ascontiguousarray(counts.T, float)
        times = mentions @ by_row
        mean = (2 * (hits @ by_row) / np.maximum(times, 1)).sum(axis=0) / np.count_nonzero(times, axis=0)
        return np.where(np.count_nonzero(is_outcome @ by_row, axis=0) > 1, mean, np.nan)

    return f1


def _members(classes: Array, count: int) -> csr_array:
    """A row for each class, with a 1 for each of its members."""
    rows = len(classes)
    return csr_array((np.ones(rows), (classes.astype(int), np.arange(rows))), (count, rows))
