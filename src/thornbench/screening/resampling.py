"""The bootstrap of one test set. Every model, seed and metric meets the same resamples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thornbench.core.outcomes import Array, Outcome
from thornbench.core.records import Predictions
from thornbench.metrics.metric import Metric, accuracy, stored_as

COUNTS_AT_ONCE = 250_000  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Exam:
    """One test set, and what each model predicted on it. Rows with the same group are resampled together."""

    outcomes: Array
    predictions: Mapping[str, Predictions]
    groups: Array | None = None


def times_picked(exam: Exam, resamples: int, generator: np.random.Generator) -> Iterator[Array]:
    """Blocks of resamples x rows, saying how often each resample picked each row."""
    group_of_row = None if exam.groups is None else np.unique(exam.groups, return_inverse=True)[1]
    groups = len(exam.outcomes) if group_of_row is None else int(group_of_row.max()) + 1
    at_once = max(1, COUNTS_AT_ONCE // len(exam.outcomes))
    for start in range(0, resamples, at_once):
        block = min(at_once, resamples - start)
        picks = generator.integers(groups, size=(block, groups))
        picks += groups * np.arange(block)[:, None]
        counts = np.bincount(picks.ravel(), minlength=block * groups).reshape(block, groups)
        yield counts if group_of_row is None else counts[:, group_of_row]


def resampled_scores(
    outcome: Outcome, exam: Exam, wanted: Sequence[tuple[str, Metric]], resamples: int, generator: np.random.Generator
) -> list[Array]:
    """Resamples x seeds, for each model and metric wanted. NaN where a resample cannot be scored."""
    scorers = [
        (_Accuracy if metric == accuracy else _AnyMetric)(outcome, exam.outcomes, exam.predictions[model], metric)
        for model, metric in wanted
    ]
    blocks = [[scorer(counts) for scorer in scorers] for counts in times_picked(exam, resamples, generator)]
    return [np.concatenate(scores) for scores in zip(*blocks, strict=True)]


@dataclass
class _AnyMetric:
    outcome: Outcome
    outcomes: Array
    predictions: Predictions
    metric: Metric

    def __call__(self, counts: Array) -> Array:
        every_row = np.arange(len(self.outcomes))
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.array([self._score(every_row.repeat(times)) for times in counts])
        return np.where(np.isfinite(scores), scores, np.nan)

    def _score(self, rows: Array) -> Array:
        whole, outcomes = self.predictions, self.outcomes[rows]
        picked = Predictions(whole.seeds, lambda: whole.values.take(rows, 1), lambda _: whole.decisions.take(rows, 1))
        same, sign = stored_as(self.metric)
        try:
            return sign * same.score(self.outcome, outcomes, picked)
        except ValueError:
            # This is how scikit-learn's metrics refuse a resample that has lost a class.
            if len(np.unique(outcomes)) < self.outcome.classes:
                return np.full(whole.seeds, np.nan)
            raise


class _Accuracy(_AnyMetric):
    """A mean over rows, so a block of resamples is one product of matrices."""

    @cached_property
    def _right(self) -> Array:
        return (self.predictions.decisions == self.outcomes).T.astype(float)

    def __call__(self, counts: Array) -> Array:
        return counts.astype(float) @ self._right / counts.sum(axis=1, keepdims=True)
