"""The user's own experiment as a job: what every kind shares, a function, and a command."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import chdir, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from thornbench.core import progress
from thornbench.core.counted import Given, Text, say
from thornbench.core.errors import InputError, RunError, SeedError, ThornbenchError, brief
from thornbench.core.fingerprint import digest, watched_digest
from thornbench.core.references import Reference, local_files, resolved
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprint, watched_files
from thornbench.running.job import Job, Slot, blamed_on
from thornbench.running.process import ending
from thornbench.running.records import scores_of

# An argument with another ending may be a file that the command writes.
_SCRIPTS = (".py", ".r", ".jl", ".sh", ".bash", ".js", ".m", ".pl", ".rb", ".do")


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


@dataclass(frozen=True)
class FunctionJob(ExperimentJob):
    function: Any

    kind: ClassVar[str] = "function"

    @property
    def _is_named(self) -> bool:
        return isinstance(self.function, Reference)

    @property
    def isolated(self) -> bool:
        """One that is already in memory stays with its session, unless it may have to be stopped."""
        return self._is_named or self.timeout is not None

    @property
    def title(self) -> str:
        return self.function.name if self._is_named else getattr(self.function, "__name__", "given")

    def code(self) -> Fingerprint:
        return fingerprint(self.function)

    def _beside_the_study(self) -> Any:
        return chdir(self.folder) if self._is_named and self.folder.is_dir() else nullcontext()

    def warm_up(self) -> None:
        with self._beside_the_study():
            function = resolved(self.function)
        try:
            values, named = self._arguments(1, 1)
            inspect.signature(function).bind(*values, **named)
        except TypeError as error:
            raise InputError(f"experiment.function should be called as run(draw, seed), but: {error}.") from None
        except ValueError:  # compiled code with no signature to check
            pass

    def call(self, draw: int, seed: int) -> tuple[Any, None]:
        with self._beside_the_study(), redirect_stdout(sys.stderr):
            values, named = self._arguments(draw, seed)
            return resolved(self.function)(*values, **named), None

    def _arguments(self, draw: int, seed: int) -> tuple[tuple[int, ...], dict[str, Any]]:
        """By name where it has those names, so that run(seed, draw) does not get them crossed."""
        with suppress(ValueError):
            known = inspect.signature(resolved(self.function)).parameters
            if all(name in known and known[name].kind != known[name].POSITIONAL_ONLY for name in ("draw", "seed")):
                return (), {**self.params, "draw": draw, "seed": seed}
        return (draw, seed), self.params


@dataclass(frozen=True)
class CommandJob(ExperimentJob):
    """A program. It never goes through a shell."""

    command: tuple[str, ...]

    kind: ClassVar[str] = "command"

    @property
    def title(self) -> str:
        return " ".join(Path(part).name if Path(part).is_absolute() else part for part in self.command)

    def code(self) -> Fingerprint:
        return fingerprint(self.command, complete=bool(self.depends_on or self._scripts()))

    def files_now(self) -> str:
        return digest(super().files_now(), self._scripts())

    def _scripts(self) -> list[object]:
        """Those that it names, and the files beside a Python one that it imports."""
        scripts: list[object] = []
        for before, part in zip(("", *self.command), self.command, strict=False):
            path = self.folder / part
            if before == "-m":
                scripts += local_files([part, f"{part}.__main__"], self.folder, "experiment.command").items()
            elif (not before or path.suffix.lower() in _SCRIPTS) and os.path.isfile(path):  # noqa: PTH113 - never raises
                scripts.append(watched_digest(path))
                if path.suffix == ".py":
                    scripts += local_files([path.stem], path.parent, "experiment.command").items()
        return scripts

    @property
    def _environment(self) -> dict[str, str]:
        """`python` is this Python, whether or not its environment is activated."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        return os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}

    def warm_up(self) -> None:
        program = self.command[0]
        if not shutil.which(self.folder / program if os.sep in program else program, path=self._environment["PATH"]):
            raise InputError(
                f"experiment.command: there is no program '{program}' that can be run. List the program and then each "
                'argument, as in [python, train.py, "{draw}"].'
            )

    def call(self, draw: int, seed: int) -> tuple[Any, None]:
        values: dict[Any, Any] = {**self.params, "draw": draw, "seed": seed}
        command = [re.sub(r"\{(\w+)\}", lambda at: str(values.get(at[1], at[0])), part) for part in self.command]
        last = b""
        with subprocess.Popen(command, cwd=self.folder, env=self._environment, stdout=subprocess.PIPE) as running:
            for line in running.stdout or ():
                sys.stderr.write(line.decode(errors="replace"))
                last = line if line.strip() else last
        if running.returncode:
            raise SeedError(seed, ending(running.returncode))
        try:
            return json.loads(last), None
        except (ValueError, RecursionError):
            problem = "the last line that it printed is not JSON" if last else "it printed no JSON"
            raise SeedError(seed, f"{problem}. End with a line such as print(json.dumps(score)).") from None
