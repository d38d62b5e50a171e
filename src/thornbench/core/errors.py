"""The two ways in which thornbench stops, each with a message that needs no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from traceback import format_exception

INTERRUPTED = 130  # the exit code after Ctrl-C
DIVERGED = "training diverged. Lower the learning rate."


class ThornbenchError(Exception):
    """A failure whose message names the cause and the remedy.

    Example:
        >>> issubclass(tb.InputError, tb.ThornbenchError) and issubclass(tb.RunError, tb.ThornbenchError)
        True
    """

    exit_code = 1

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. A failure in the user's own code keeps the traceback that leads to it."""
        return format_exception(self) if self.__cause__ else [f"{type(self).__name__}: {self}"]


class InputError(ThornbenchError):
    """A study, file or option that cannot be used as it stands.

    Example:
        >>> tb.Study(drws=5)
        Traceback (most recent call last):
        thornbench.core.errors.InputError: Study: unknown key 'drws': did you mean 'draws'?
    """

    exit_code = 2


class RunError(ThornbenchError):
    """Training, storing or building failed. Finished draws are kept.

    Example:
        >>> tb.Study(data=lambda generator: 1 / 0).run(progress=False)
        Traceback (most recent call last):
        thornbench.core.errors.RunError: Draw 1 failed: ZeroDivisionError: division by zero
    """


class SeedError(Exception):
    """One seed's model failed. The job adds the draw, which the model does not know."""

    def __init__(self, seed: int, cause: str) -> None:
        super().__init__(f"seed {seed}: {cause}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from {', '.join(by_lower_case.values())}."


def brief(error: BaseException) -> str:
    """Somebody else's exception in one line. Later lines tend to print the data."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:300]}"
