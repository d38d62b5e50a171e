"""The bootstrap of a test set's rows, or of its whole groups. Every model, seed and metric meets the same resamples."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from tqdm import tqdm

from thornbench.core import limits
from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.outcomes import Array
from thornbench.metrics.metric import Metric, stored_as
from thornbench.metrics.predictions import Predictions
from thornbench.metrics.weighted import Scorer, weighted_scorer

RESAMPLES = 1000
FEWEST_RESAMPLES = 20
COUNTS_AT_ONCE = 250_000  # small enough to stay in the processor's cache
QUIET_SECONDS = 3  # before a progress bar appears, and between its lines in a log


def require_resamples(resamples: int) -> None:
    if not (isinstance(resamples, int | np.integer) and FEWEST_RESAMPLES <= resamples <= limits.RESAMPLES):
        raise InputError(f"resamples should be from {FEWEST_RESAMPLES} to {limits.RESAMPLES:,}, not {resamples!r}.")


@contextmanager
def failures_explained(what: str) -> Iterator[None]:
    """Turn an exception in the user's code into a short error that says `what` failed."""
    try:
        yield
    except (ThornbenchError, MemoryError):
        raise
    except Exception as error:
        raise RunError(f"{what}: {brief(error)}") from error


def scorer_of(metric: Metric, predictions: Predictions, part: Array | None = None) -> Scorer:
    """What scores a block of resamples of these rows, on all of them or on the `part` at some positions."""
    if part is not None:
        of_part = scorer_of(metric, predictions.only(part))
        return lambda counts: of_part(counts.take(part, axis=1))
    same, sign = stored_as(metric, predictions.outcome.task)
    if not len(predictions.outcomes) or (metric.needs_every_class and predictions.lacks_a_class):
        return lambda counts: np.full((len(counts), len(predictions.seeds)), np.nan)
    if quick := weighted_scorer(same.known_as, predictions):
        return lambda counts: sign * quick(counts)
    every_row = np.arange(len(predictions.outcomes))
    return lambda counts: np.array([metric.on(predictions.resampled(every_row.repeat(row))) for row in counts])


def resampled_scores(
    scorers: Sequence[Scorer], rows: Predictions, resamples: int, generator: np.random.Generator
) -> list[Array]:
    """Each scorer's resamples x seeds, on the rows and groups of one test set. NaN where a resample has no score."""
    blocks = []
    pause = 0.2 if sys.stderr.isatty() else QUIET_SECONDS
    bar = tqdm(desc="Resampling", total=resamples, delay=QUIET_SECONDS, mininterval=pause, leave=False)
    # A metric has had its say on all the rows. It would repeat itself on every resample.
    with bar, warnings.catch_warnings(action="ignore"), np.errstate(divide="ignore", invalid="ignore"):
        for counts in times_picked(len(rows.outcomes), rows.groups, resamples, generator):
            blocks.append([scorer(counts) for scorer in scorers])
            bar.update(len(counts))
    return [np.concatenate(scores) for scores in zip(*blocks, strict=True)]


def times_picked(rows: int, groups: Array | None, resamples: int, generator: np.random.Generator) -> Iterator[Array]:
    """Blocks of resamples x rows, saying how often each resample picked each row. A group is picked whole."""
    if not rows:  # a subgroup that a draw lacks
        yield np.zeros((resamples, 0), int)
        return
    group_of_row = None if groups is None else np.unique(groups, return_inverse=True)[1]
    units = rows if group_of_row is None else int(group_of_row.max()) + 1
    at_once = max(1, COUNTS_AT_ONCE // rows)
    for start in range(0, resamples, at_once):
        block = min(at_once, resamples - start)
        picks = generator.integers(units, size=(block, units))
        picks += units * np.arange(block)[:, None]
        counts = np.bincount(picks.ravel(), minlength=block * units).reshape(block, units)
        yield counts if group_of_row is None else counts.take(group_of_row, axis=1)
