"""The user's own model: an estimator, or a factory that takes a seed and returns an estimator or a torch module."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_serializer, field_validator

from thornbench.config.schema import AnyCase, OneOrMany, StudyPath
from thornbench.core.errors import InputError, SeedError
from thornbench.core.outcomes import Outcome
from thornbench.core.records import Array, Task, Trained
from thornbench.core.seeding import Purpose
from thornbench.display.counted import Given, Text, say
from thornbench.models import estimator
from thornbench.models.base import Model, ModelKeys
from thornbench.models.guard import one_thread, users_code
from thornbench.models.mlp.network import Schedule, shuffle_states
from thornbench.usercode.dependencies import Dependencies
from thornbench.usercode.fingerprints import fingerprint
from thornbench.usercode.references import Reference, resolved, written_reference

UNSEEDED = "The factory ignores its seed and leaves random_state unset, so it was set to the seed."


class PythonModel(Schedule, ModelKeys):
    """Your own scikit-learn estimator or torch module.

    Args:
        factory: An estimator; a function that takes a seed and returns an estimator or a torch module; or
            "module:function" for one in a file beside the study.
        params: Passed to the function by name, or set on the estimator.
        features: The columns of a table that it sees. By default, all of `data.features`.
        inputs: "encoded" for a matrix of numbers, or "raw" for a DataFrame of the table's own columns.
        depends_on: Files and folders that it reads, which are watched in place of the study's whole folder.
        epochs: For a torch module, passes over the training rows.
        batch_size: For a torch module, rows in a step of Adam.
        learning_rate: For a torch module, Adam's step size.
        folder: Where "module:function" is found. By default, the study's folder.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> shallow = tb.PythonModel(DecisionTreeClassifier(), params={"max_depth": 2})
        >>> tb.Study(model=shallow, seeds=2).run(draws=1, progress=False).draws
        1
    """

    positional = ("factory",)

    kind: Literal["python"] = "python"
    factory: Any
    params: dict[str, Any] = Field(default_factory=dict)
    inputs: Annotated[Literal["encoded", "raw"], AnyCase] = "encoded"
    depends_on: Annotated[tuple[Path, ...], OneOrMany] = ()
    folder: StudyPath = Field(Path(), validate_default=True, exclude=True)

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, factory: Any, **keys: Any) -> None: ...

    @field_validator("factory")
    @classmethod
    def _code_or_reference(cls, factory: Any) -> Any:
        return factory if callable(factory) or _is_estimator(factory) else written_reference(factory, "my_model:make")

    @field_serializer("factory", when_used="json")
    def _by_name(self, factory: Any) -> str:
        return _name(factory)

    @property
    def takes_raw_inputs(self) -> bool:
        return self.inputs == "raw"

    def prepared(self, outcome: Outcome, key: str) -> Model:
        key += ".factory"
        make = Reference.find(self.factory, self.folder, key) if isinstance(self.factory, str) else self.factory
        if not isinstance(make, Reference):
            _require_arguments(make, self.params, key)
        schedule = Schedule(epochs=self.epochs, batch_size=self.batch_size, learning_rate=self.learning_rate)
        files = Dependencies.of(self.folder, self.depends_on, key)
        return OwnModel(make, self.params, schedule, self.takes_raw_inputs, key, files, estimator.changed_settings())


def adopt(value: Any) -> PythonModel | None:
    """A function or an estimator, given where a study wants a model."""
    return PythonModel.model_validate({"factory": value}) if callable(value) or _is_estimator(value) else None


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def _name(make: Any) -> str:
    return str(make) if isinstance(make, str) else getattr(make, "__name__", type(make).__name__)


def _require_arguments(make: Any, params: dict[str, Any], key: str) -> None:
    """Refuse a factory that cannot take the seed and `params`. RandomForestClassifier would take it for its trees."""
    if _is_estimator(make):
        if unknown := [name for name in params if name not in estimator.parameters_of(make)]:
            raise InputError(f"{key}: {_name(make)} has no parameter '{unknown[0]}'. Correct `params`.")
        return
    try:
        first = next(iter(inspect.signature(make).bind(0, **params).arguments))
    except ValueError:  # compiled code with no signature to check
        return
    except TypeError as error:
        if params:
            raise InputError(f"{key} cannot take the seed and these `params`: {error}.") from None
        first = None
    is_class = isinstance(make, type)
    if not first or (hasattr(make, "named_modules") and not is_class) or (is_class and first != "seed"):
        raise InputError(f"{key} should take one argument, the seed, and return a new model: def make(seed).")


@dataclass(frozen=True)
class OwnModel:
    make: Any
    params: dict[str, Any]
    schedule: Schedule
    raw: bool
    key: str
    files: Dependencies
    settings: dict[str, Any]  # of scikit-learn

    version: ClassVar[int] = 1
    is_users: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = False
    draws_at_once: ClassVar[int] = 1

    @property
    def isolated(self) -> bool:
        return isinstance(self.make, Reference)

    def identity(self) -> dict[str, Any]:
        identity = {"kind": "python", "factory": fingerprint(self.make), **self.schedule.model_dump()}
        if self.params:
            identity["params"] = fingerprint(sorted(self.params.items()))
        if self.files:
            identity["depends_on"] = self.files.digests
        return identity

    def describe(self) -> Text:
        name = Given(self.make.name if self.isolated else _name(self.make))
        params = ", ".join(f"{key} = {value}" for key, value in self.params.items())
        made = say("a {}" if _is_estimator(self.make) else "the model built by {}", name)
        made = say("{} with {}", made, Given(params)) if params else made
        if self.schedule == Schedule():
            return made
        schedule = map(Given, (self.schedule.learning_rate, self.schedule.batch_size, self.schedule.epochs))
        return say("{} (if a torch module: Adam, learning rate {}, batches of {}, epochs: {})", made, *schedule)

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        make = resolved(self.make)
        _require_arguments(make, self.params, self.key)
        return [self._train(make, task) for task in tasks]

    def _train(self, make: Any, task: Task) -> Trained:
        notes: set[str] = set()
        seeds = _Seeds(task, self.settings)
        estimators, modules, starts = [], [], []
        for place, number in enumerate(seeds.numbers):
            with seeds.running(place, notes):
                had_torch, model = "torch" in sys.modules, self._new(make, number)
                if not had_torch and "torch" in sys.modules:  # the factory imported it, too late to be seeded
                    return self._train(make, task)
                if _is_estimator(model):
                    with one_thread():
                        estimators.append(estimator.Fitted(model, number, task, self.raw, notes))
                    if estimators[-1].was_unseeded and not _is_estimator(make):
                        notes.add(UNSEEDED)
                else:
                    from thornbench.models import torch_module

                    starts.append(torch_module.start_digest(model))
                    state = shuffle_states(task)[place]
                    modules.append(torch_module.fit(model, task.train, task.outcome, self.schedule, state, notes))
        if estimators and modules:
            raise InputError(f"{self.key} returned an estimator for one seed, and a torch module for another.")
        if len(starts) > 1 and len(set(starts)) == 1:
            notes.add("The factory ignores its seed: every module starts alike, and only the example order differs.")
        trained = seeds.of_estimators(estimators) if estimators else Trained(seeds.predicting(modules))
        return replace(trained, notes=notes, versions=_package_versions(model))

    def _new(self, make: Any, number: int) -> Any:
        if _is_estimator(make):
            return estimator.unfitted_copy(make).set_params(**self.params) if self.params else make
        model = make(number, **self.params)
        if not _is_estimator(model) and not hasattr(model, "named_modules"):
            kind = type(model).__name__
            raise InputError(f"{self.key} returned {kind}. Return a scikit-learn estimator or a torch module.")
        return model


class _Seeds:
    """The seeds of one task. The user's code runs for each with the same surroundings in fitting and in predicting."""

    def __init__(self, task: Task, settings: dict[str, Any]) -> None:
        self.task, self.settings = task, settings
        # Of 31 bits, which every library takes.
        self.numbers = [task.streams.word(Purpose.FACTORY, seed) >> 33 for seed in task.seed_numbers]

    @contextmanager
    def running(self, place: int, notes: set[str]) -> Iterator[None]:
        guard = users_code(self.task.streams.draw, self.task.seed_numbers[place], self.numbers[place], notes)
        with guard, estimator.with_settings(self.settings):
            yield

    def answers(self, by_seed: Sequence[Callable[..., Any]], *arguments: Any) -> list[Any]:
        answers = []
        with one_thread():
            for place, ask in enumerate(by_seed):
                with self.running(place, set()):
                    answers.append(ask(*arguments))
        return answers

    def stacking(self, by_seed: Sequence[Callable[[Any], Array]]) -> Callable[[Any], Array]:
        return lambda inputs: np.stack(self.answers(by_seed, inputs))

    def predicting(self, by_seed: Sequence[Callable[[Any], Array]]) -> Callable[[Any], Array]:
        def predict(inputs: Any) -> Array:
            values = np.stack(self.answers(by_seed, inputs))
            outside = ((values < 0) | (values > 1 + 1e-6)).reshape(len(by_seed), -1).any(axis=1)
            if self.task.outcome.classes and outside.any():
                seed = self.task.seed_numbers[outside.argmax()]
                raise SeedError(seed, "the model gave probabilities outside 0 to 1.")
            return values

        return predict

    def of_estimators(self, fitted: Sequence[estimator.Fitted]) -> Trained:
        scorers = [each.score for each in fitted]
        trained = Trained(self.predicting([each.values for each in fitted]))
        if all(each.knows_labels for each in fitted):  # otherwise scorers get a stand-in, which does
            trained = replace(trained, score=lambda scorer, rows: self.answers(scorers, scorer, rows))
        if self.task.outcome.classes:
            trained = replace(trained, decide=self.stacking([each.decisions for each in fitted]))
        if self.task.outcome.classes and not all(each.ranks_by_chances for each in fitted):
            trained = replace(trained, rank=self.stacking([each.margins for each in fitted]))
        return trained


def _package_versions(model: Any) -> dict[str, str]:
    """The version of the model's library, such as XGBoost. Those that thornbench depends on are always recorded."""
    package = type(model).__module__.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    return {package: str(version)} if version and package not in ("sklearn", "torch") else {}
