"""What a job needs of a model, and the keys that every model in a study has."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Protocol

from pydantic import Field

from thornbench.config.schema import OneOrMany, Schema
from thornbench.core.outcomes import Outcome
from thornbench.core.records import Task, Trained
from thornbench.display.counted import Text


class Model(Protocol):
    """`version` rises with any change to this library that changes the model's scores."""

    version: ClassVar[int]
    is_users: ClassVar[bool]  # whether it may be an estimator, which reads labels and has its own rules for classes

    @property
    def thread_safe(self) -> bool:
        """Whether threads can train it side by side. Otherwise each job is a process."""

    @property
    def isolated(self) -> bool:
        """Whether it always trains in a process of its own."""

    @property
    def draws_at_once(self) -> int: ...

    def identity(self) -> dict[str, Any]:
        """Everything that decides its results."""

    def describe(self) -> Text: ...

    def train(self, tasks: Sequence[Task]) -> list[Trained]: ...


class ModelKeys(Schema):
    features: Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)] | None = None

    version: ClassVar[int] = 1
    is_users: ClassVar[bool] = False
    seeded: ClassVar[bool] = True  # whether its seeds can differ

    @property
    def takes_raw_inputs(self) -> bool:
        return False

    @property
    def thread_safe(self) -> bool:
        return False

    @property
    def isolated(self) -> bool:
        return False

    @property
    def draws_at_once(self) -> int:
        return 1

    def identity(self) -> dict[str, Any]:
        return self.model_dump(exclude={"features"})  # the source's identity covers those

    def prepared(self, outcome: Outcome, key: str) -> Model:
        """The model as it stands now, or an error about the study's `key` if it cannot learn this outcome."""
        raise NotImplementedError
