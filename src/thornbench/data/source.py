"""What a job needs of the source of its draws."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from thornbench.config.design import Design, Fresh
from thornbench.core.counted import Part, Text
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Binary, Outcome
from thornbench.core.records import Sample
from thornbench.core.seeding import Streams

if TYPE_CHECKING:
    from thornbench.data.summary import CohortSummary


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
    def largest_set(self) -> int:
        """In rows, if it knows."""
        return 0

    @property
    def independent_rows(self) -> bool:
        """Whether every row of every draw is a separate individual."""
        return self.design.independent

    @property
    def summary(self) -> "CohortSummary | None":
        return None

    def identity(self) -> dict[str, Any]:
        """Everything that decides its draws. It is stored, so it holds no row's data."""
        raise NotImplementedError

    def describe(self) -> Text:
        """Sentences for a stranger."""
        raise NotImplementedError

    def draw(self, streams: Streams) -> Sample:
        raise NotImplementedError

    def view(self, features: Sequence[str] | None, raw: bool, key: str) -> "Source":
        """The same draws as the model at the study's `key` sees them."""
        if features:
            raise InputError(f"{key}.features chooses among the columns of a table, and this study has none.")
        return self

    def seen_as(self) -> Part:
        """A clause on how its inputs reach a model, where that is a choice."""
        return ""

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        """Refuse now what could only fail partway through these draws."""
