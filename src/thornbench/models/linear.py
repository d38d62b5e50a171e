"""Linear and logistic regression, the usual baselines. They have no randomness, so one fit serves every seed."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Outcome
from thornbench.core.records import Array, Task, Trained
from thornbench.display.counted import Given, Text, say
from thornbench.models.base import Model, ModelKeys
from thornbench.models.estimator import for_every_class
from thornbench.models.guard import one_thread


class _FittedOnce(ModelKeys):
    seeded = False

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        return [_fit(task) for task in tasks]


class Logistic(_FittedOnce):
    """scikit-learn's logistic regression, for two classes or more.

    Args:
        features: The columns of a table that it sees. By default, all of `data.features`.

    Example:
        >>> tb.Study(baseline=tb.Logistic()).baseline.kind
        'logistic'
    """

    kind: Literal["logistic"] = "logistic"

    def prepared(self, outcome: Outcome, key: str) -> Model:
        if not outcome.classes:
            raise InputError(f"{key}: logistic regression needs classes. For a continuous outcome use `kind: linear`.")
        return self

    def describe(self) -> Text:
        return say("a logistic regression with an L2 penalty, at scikit-learn's default of {}", Given("C = 1"))


class Linear(_FittedOnce):
    """The linear model that fits the outcome: least squares for a continuous one, or else logistic regression.

    Args:
        features: The columns of a table that it sees. By default, all of `data.features`.

    Example:
        >>> tb.Linear(features=["area", "rooms"]).features
        ('area', 'rooms')
    """

    kind: Literal["linear"] = "linear"

    def prepared(self, outcome: Outcome, key: str) -> Model:
        return Logistic() if outcome.classes else self

    def describe(self) -> Text:
        return say("a least-squares linear regression")


def _fit(task: Task) -> Trained:
    from sklearn.linear_model import LinearRegression, LogisticRegression

    model = LogisticRegression(max_iter=1000) if task.outcome.classes else LinearRegression()
    with one_thread():
        model.fit(np.asarray(task.train.inputs, float), task.train.outcomes, **task.train.params)

    def predict(inputs: Array) -> Array:
        inputs = np.asarray(inputs, float)
        with one_thread():
            if task.outcome.classes:
                predictions = for_every_class(model.predict_proba(inputs), model.classes_.astype(int), task.outcome)
            else:
                predictions = model.predict(inputs)
        return np.repeat(predictions[None], task.seeds, axis=0)

    converged = not task.outcome.classes or model.n_iter_[0] < model.max_iter
    return Trained(predict, () if converged else ("Logistic regression stopped before it converged.",))
