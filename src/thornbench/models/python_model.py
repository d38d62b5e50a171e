"""The user's own model: a factory that takes a seed and returns a scikit-learn estimator or a torch module."""

import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from thornbench.config.schema import StudyPath
from thornbench.core.errors import InputError, SeedError, ThornbenchError, brief
from thornbench.core.fingerprint import user_code
from thornbench.core.records import Array, Dataset, Task, Trained
from thornbench.core.seeding import Purpose
from thornbench.models.factory import Factory, require_seed_argument
from thornbench.models.mlp.network import Schedule, probabilities, shuffle_states

# Factories seed torch's global generator, so the threads of a Dask worker must take turns.
_ONE_AT_A_TIME = threading.RLock()


class PythonModel(Schedule):
    """`factory` is a function of the seed, or "module:function" for a file beside the study.

    A torch module returns one logit a patient, and is trained on `epochs`, `batch_size` and `learning_rate`.
    """

    positional = ("factory",)

    kind: Literal["python"] = "python"
    factory: Any
    folder: StudyPath = Field(Path(), validate_default=True, exclude=True)

    @field_validator("factory")
    @classmethod
    def _function_or_reference(cls, factory: Any) -> Any:
        if callable(factory):
            require_seed_argument(factory)
            return factory
        if match := re.fullmatch(r"(\w+(?:[./]\w+)*?)(?:\.py)? *: *(\w+)", str(factory).strip()):
            return f"{match[1].replace('/', '.')}:{match[2]}"
        raise ValueError('should be "module:function", such as "my_model:make" for make() in my_model.py')

    def prepared(self) -> "FactoryModel":
        """The model as its files stand now."""
        make = self.factory if callable(self.factory) else Factory.find(self.factory, self.folder)
        schedule = Schedule(epochs=self.epochs, batch_size=self.batch_size, learning_rate=self.learning_rate)
        return FactoryModel(make, schedule)


@dataclass(frozen=True)
class FactoryModel:
    make: Callable[[int], Any]
    schedule: Schedule

    modules: ClassVar = ("models/python_model", "models/torch_module", "models/mlp/network", "models/mlp/shuffle")
    thread_safe: ClassVar = False
    draws_at_once: ClassVar = 1

    def identity(self) -> dict[str, Any]:
        code = self.make.fingerprint() if isinstance(self.make, Factory) else user_code(self.make)
        return {"kind": "python", "factory": code, **self.schedule.model_dump()}

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        return [self._train(task) for task in tasks]

    def _train(self, task: Task) -> Trained:
        from threadpoolctl import threadpool_limits

        from thornbench.models import torch_module

        notes: set[str] = set()
        predictors, starts = [], []
        states = shuffle_states(task)
        for seed in range(1, task.seeds + 1):
            number = task.streams.word(Purpose.FACTORY, seed) >> 33  # fits every library's idea of a seed
            with _users_code(seed, notes), torch_module.seeded(number):
                model = self.make(number)
                if torch_module.is_module(model):
                    starts.append(torch_module.start_digest(model))
                    predictors.append(torch_module.fit(model, task.train, self.schedule, states[seed - 1]))
                else:
                    # Sums split over threads depend on how many there are, and scores must not.
                    with threadpool_limits(1):
                        predictors.append(_fit_estimator(model, task.train, number, notes))
        if len(starts) > 1 and len(set(starts)) == 1:
            notes.add("The factory ignores its seed: every module starts alike, and only the example order differs.")

        def predict(inputs: Array) -> Array:
            rows = np.empty((task.seeds, len(inputs)))
            with threadpool_limits(1):
                for seed, predictor in enumerate(predictors, 1):
                    with _users_code(seed, set()):
                        rows[seed - 1] = predictor(inputs.copy())
                    if ((rows[seed - 1] < 0) | (rows[seed - 1] > 1)).any():
                        raise SeedError(seed, "the model gave probabilities outside 0 to 1.")
            return rows

        return Trained(predict, tuple(sorted(notes)))


@contextmanager
def _users_code(seed: int, notes: set[str]) -> Iterator[None]:
    """Name the seed in any failure, and keep what the model prints out of the results."""
    with _ONE_AT_A_TIME, redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except ThornbenchError:
            raise
        except (Exception, SystemExit) as error:
            raise SeedError(seed, brief(error)) from error
    # Only the kind of warning: its text may quote the data, and notes are published.
    notes.update(f"The model raised a {warning.category.__name__} in training." for warning in caught)


def _fit_estimator(model: Any, train: Dataset, seed: int, notes: set[str]) -> Callable[[Array], Array]:
    from sklearn.base import clone

    if isinstance(model, type) or not hasattr(model, "fit"):
        raise InputError(
            f"model.factory returned {type(model).__name__}. Return a scikit-learn estimator or a torch module."
        )
    model = clone(model, safe=False)  # a factory may hand out the same object every time
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    unset = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    if unset:
        model.set_params(**dict.fromkeys(unset, seed))
        if all(value is None for name, value in parameters.items() if name.endswith("random_state")):
            notes.add("The factory ignores its seed and leaves random_state unset, so it was set to the seed.")
    model.fit(train.inputs.astype(float), train.outcomes.astype(int))
    if hasattr(model, "predict_proba"):
        return lambda inputs: model.predict_proba(inputs.astype(float))[:, 1]
    notes.add("The model has no predict_proba, so its Brier score, log loss and calibration mean little.")
    if hasattr(model, "decision_function"):
        return lambda inputs: probabilities(model.decision_function(inputs.astype(float)))
    return lambda inputs: model.predict(inputs.astype(float))
