"""The unit of work. A notebook, the command line and a Dask worker all run draws through `Job.run`."""

import functools
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from thornbench.core import progress
from thornbench.core.errors import RunError, SeedError, ThornbenchError, brief
from thornbench.core.runs import Run
from thornbench.display.counted import Text
from thornbench.usercode import packages, reads
from thornbench.usercode.audit_hook import IMPORTED


class Slot(NamedTuple):
    """Some seeds of one draw."""

    draw: int
    seeds: range


Batches = Sequence[Sequence[Slot]]
Finished = tuple[list[Run], ThornbenchError | None]
T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """A source and a model, or the user's own experiment. `name` is what the study calls it."""

    name: str
    seeds: int
    watched: bool = field(default=False, kw_only=True)  # whether its runs say which files and packages they used

    is_experiment: ClassVar[bool] = False  # then each seed is run and stored alone, and its output is held back
    runs_a_program: ClassVar[bool] = False  # so that the packages of the process that starts it do not matter

    @property
    def title(self) -> str:
        return self.name

    @property
    def thread_safe(self) -> bool:
        """Whether threads can run it side by side. Otherwise each job is a process."""
        return False

    @property
    def isolated(self) -> bool:
        """Whether it always runs in a process of its own."""
        return False

    @property
    def timeout(self) -> float | None:
        """In seconds, for one seed of one draw."""
        return None

    @property
    def slots_at_once(self) -> int:
        return 1

    @property
    def home(self) -> Path | None:
        """The folder in which it runs, where it has one of its own."""
        return None

    def identity(self) -> dict[str, Any]:
        """Everything that decides its scores. With `seeds` in it, its seeds are only ever run all together.

        A key `corrected`, at any depth, says why the scores that were stored without it are wrong. A key `rechecked`
        holds a `why` for which they may be, and one refit decides.
        """
        raise NotImplementedError

    def describe(self) -> Text:
        raise NotImplementedError

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        raise NotImplementedError

    def can_use(self, run: Run) -> bool:
        """Whether a stored run holds all that is asked for now. One that does not is run again."""
        return True

    def warm_up(self) -> None:
        """Do what only the first run would have to, so that it is neither timed nor timed out."""

    def close(self) -> None:
        """Let go of whatever its runs have shared."""


@functools.cache
def versions() -> dict[str, str]:
    installed = {"python": platform.python_version()}
    for name in ("thornbench", "numpy", "scipy", "torch", "numba", "scikit-learn"):
        with suppress(PackageNotFoundError):  # the light install has no torch or Numba
            installed[name] = version(name)
    return installed


def timed_runs(job: Job, slots: Sequence[Slot], in_worker: bool = False) -> list[Run]:
    """Run the slots, and give each run its seconds, the versions of packages and, if it is watched, what it used."""
    files: dict[str, str] = {}
    with reads.recording(files, with_children=in_worker) if job.watched else nullcontext():
        job.warm_up()
        started = time.perf_counter()
        runs = job.run(slots)
        seconds = (time.perf_counter() - started) / len(slots)
        progress.finished()
    if job.watched and not job.runs_a_program:
        files |= dict.fromkeys(packages.imported(), IMPORTED)
    return [replace(run, seconds=seconds, versions={**versions(), **run.versions}, files=files) for run in runs]


def until_failure(run: Callable[[Sequence[Slot]], list[Run]], batches: Batches) -> Finished:
    """Run batches until one fails. The failure is a value, so that the runs before it come back too."""
    runs: list[Run] = []
    try:
        for batch in batches:
            runs += run(batch)
    except ThornbenchError as failure:
        return runs, failure
    return runs, None


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@contextmanager
def blamed_on(draws: Sequence[int], model: str = "") -> Iterator[None]:
    which = f"Draw {draws[0]}" if len(draws) == 1 else f"One of draws {draws[0]} to {draws[-1]}"
    if model:
        which += f" of '{model}'"
    try:
        yield
    except ThornbenchError:
        raise
    except SeedError as error:
        raise RunError(f"{which} failed at {error}") from error
    except ModuleNotFoundError as error:
        remedy = "Install it. The built-in network needs torch or numba, which `pip install .` brings."
        raise RunError(f"{which} failed: {brief(error)}. {remedy}") from error
    except Exception as error:
        raise RunError(f"{which} failed: {brief(error)}") from error
