"""Logistic regression, the usual baseline."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from thornbench.config.schema import Schema
from thornbench.core.records import Array, Task, Trained


class Logistic(Schema):
    """scikit-learn's logistic regression. It has no randomness, so it is fitted once for all seeds."""

    kind: Literal["logistic"] = "logistic"

    modules: ClassVar = ("models/logistic",)
    thread_safe: ClassVar = False
    draws_at_once: ClassVar = 1

    def identity(self) -> dict[str, Any]:
        return self.model_dump()

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        return [_fit(task) for task in tasks]


def _fit(task: Task) -> Trained:
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    # Sums split over threads depend on how many there are, and scores must not.
    with threadpool_limits(1):
        fitted = LogisticRegression(max_iter=1000).fit(task.train.inputs.astype(float), task.train.outcomes)

    def predict(inputs: Array) -> Array:
        with threadpool_limits(1):
            return np.tile(fitted.predict_proba(inputs.astype(float))[:, 1], (task.seeds, 1))

    converged = fitted.n_iter_[0] < fitted.max_iter
    return Trained(predict, () if converged else ("Logistic regression stopped before it converged.",))
