"""Two roles: `Data` is what a study names under `data`, and its `Source` makes the draws that a job needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Binary, Outcome, TaskName
from thornbench.core.records import Array, Sample
from thornbench.core.seeding import Streams
from thornbench.designs.base import Design, Fresh
from thornbench.display.counted import Part, Text

if TYPE_CHECKING:
    from thornbench.data.summary import CohortSummary


class Data:
    """What a study's `data` can say of itself before anything is read or run.

    Each kind also has `task`, `path` and `credit`: as a key where the user gives it, and otherwise as a constant.
    """

    if TYPE_CHECKING:  # pydantic would not let a key take the place of a real attribute

        @property
        def task(self) -> TaskName | None:
            """None for scores made elsewhere."""

        @property
        def path(self) -> Path | None: ...

        @property
        def credit(self) -> str | None: ...

    @property
    def tests(self) -> Sequence[str]:
        """The test sets that it is known to have."""
        return ()

    def source(self, design: Design | None = None) -> "Source":
        """Its draws. Only a table can be split in more than one way, so the others ignore `design`."""
        raise InputError("This study has scores and no data, so it cannot train. Give it a table or a world.")

    @property
    def draws(self) -> int | None:
        """How many draws it has, if it decides that."""
        return None

    def design_of_draws(self, root_seed: int, draws: Sequence[int]) -> Design | None:
        """How these draws relate when the study states no design, or None if it cannot tell."""
        return self.source().design_of(root_seed, draws) if self.task else None


class Source:
    """The defaults are those of a simulator with a binary outcome."""

    version: ClassVar[int] = 1  # rises with any change to this library that changes the source's draws
    thread_safe: ClassVar[bool] = False

    @property
    def outcome(self) -> Outcome:
        return Binary()

    @property
    def design(self) -> Design:
        return Fresh()

    @property
    def tests(self) -> Sequence[str]:
        """The names of its test sets, if it knows them before it has made a draw."""
        return ()

    @property
    def recoded(self) -> frozenset[str]:
        """The labels of a binary outcome that models see as another, 0 or 1, spelt as `io.labels.loosely` does."""
        return frozenset()

    @property
    def largest_set(self) -> int:
        """In rows, if it knows."""
        return 0

    @property
    def independent_rows(self) -> bool:
        """Whether every row of every draw is a separate individual."""
        return self.design.independent

    def design_of(self, root_seed: int, draws: Sequence[int]) -> Design:
        """`design` with the sizes that these draws really have."""
        return self.design

    def test_rows(self, root_seed: int, draws: Sequence[int]) -> dict[str, tuple[int, int]]:
        """The fewest and the most rows in each test set of these draws, where there are subgroups."""
        return {}

    def lacking_a_class(self, root_seed: int, draws: Sequence[int]) -> dict[str, Array]:
        """For each test set, whether it lacks a class on each draw, if that is known without making the draws."""
        return {}

    @property
    def summary(self) -> "CohortSummary | None":
        """What a table says of its rows."""
        return None

    def identity(self) -> dict[str, Any]:
        """Everything that decides its draws. It is stored, so it holds no row's data."""
        raise NotImplementedError

    def describe(self) -> Text:
        """Sentences for a stranger."""
        raise NotImplementedError

    def draw(self, streams: Streams) -> Sample:
        raise NotImplementedError

    def view(self, features: Sequence[str] | None, raw: bool, key: str, reads_labels: bool = False) -> "Source":
        """The same draws as the model at the study's `key` sees them. It, or a metric, `reads_labels` of classes."""
        if features:
            raise InputError(f"{key}.features chooses among the columns of a table, and this study has none.")
        return self

    def seen_as(self) -> Part:
        """A clause on how its inputs reach a model, where that is a choice."""
        return ""

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        """Refuse now what could only fail partway through these draws."""
