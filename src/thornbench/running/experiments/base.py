"""What the three kinds of experiment share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from thornbench.core import progress
from thornbench.core.counted import Given, Text, say
from thornbench.core.errors import RunError, SeedError, ThornbenchError, brief
from thornbench.core.fingerprint import digest
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprint, watched_files
from thornbench.running.experiments.records import scores_of
from thornbench.running.job import Job, Slot, blamed_on


@dataclass(frozen=True)
class ExperimentJob(Job):
    """`files` is the digest of its files when the study was prepared."""

    folder: Path
    params: dict[str, Any]
    depends_on: tuple[Path, ...]
    seconds_allowed: float | None
    files: str

    is_experiment: ClassVar[bool] = True
    kind: ClassVar[str]

    @property
    def isolated(self) -> bool:
        return True

    @property
    def timeout(self) -> float | None:
        return self.seconds_allowed

    @property
    def title(self) -> str:
        raise NotImplementedError

    def code(self) -> Fingerprint:
        raise NotImplementedError

    def call(self, draw: int, seed: int) -> tuple[Any, str | None]:
        """What it gives, and its executed notebook if it is one."""
        raise NotImplementedError

    def files_now(self) -> str:
        return digest(watched_files(self.folder, self.depends_on, "experiment.depends_on"))

    def identity(self) -> dict[str, Any]:
        params = fingerprint(sorted(self.params.items())) if self.params else None
        return {"experiment": {"kind": self.kind, "code": self.code(), "files": self.files, "params": params}}

    def describe(self) -> Text:
        params = ", ".join(f"{key} = {value}" for key, value in self.params.items())
        return say("the {} {}{}", self.kind, Given(self.title), say(" with {}", Given(params)) if params else "")

    def as_it_reads_now(self, run: Run) -> Run:
        """A stored run, with whatever has been edited since that decides no score."""
        return run

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        return [self._run(draw, seed) for draw, seeds in slots for seed in seeds]

    def _run(self, draw: int, seed: int) -> Run:
        if self.files_now() != self.files:
            raise RunError(
                f"Draw {draw} was not run: the experiment's files are not as they were when the run began. "
                "Run again. Keep its outputs out of `depends_on`, and give every worker the same files."
            )
        progress.starting(draw, seed)
        with blamed_on([draw]):
            try:
                given, notebook = self.call(draw, seed)
            except SeedError:
                raise
            except (Exception, SystemExit) as error:
                raise SeedError(seed, str(error) if isinstance(error, ThornbenchError) else brief(error)) from error
            try:
                return Run(draw, range(seed, seed + 1), scores_of(given), notebook=notebook if seed == 1 else None)
            except ValueError as error:
                raise SeedError(seed, str(error)) from None
