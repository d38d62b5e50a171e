"""The user's own experiment as a job: what every kind shares, a function, and a command."""

import inspect
import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import chdir, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from thornbench.core import progress
from thornbench.core.errors import InputError, RunError, SeedError, ThornbenchError, brief
from thornbench.core.fingerprint import digest, watched_digest
from thornbench.core.runs import Run
from thornbench.display.counted import Given, Text, say
from thornbench.experiments.records import scores_of
from thornbench.running.family import ending, family, kill_all
from thornbench.running.job import Job, Slot, blamed_on
from thornbench.running.notes import GENERATOR_OUTLIVES_RUNS, GENERATOR_RESTARTS
from thornbench.usercode.dependencies import ContentDigest, Dependencies
from thornbench.usercode.fingerprints import Fingerprint, fingerprint, generators_in
from thornbench.usercode.names import SCRIPTS
from thornbench.usercode.references import Reference, forget_users_modules, local_files, resolved

PIPE_BYTES = 65_536
LONGEST_LINE = 20_000_000  # bytes of a command's last line, which is room for the most scores that a run may give


@dataclass(frozen=True)
class ExperimentJob(Job):
    """What every kind of experiment shares. `scripts` is `scripts_now()` when the study was prepared."""

    folder: Path
    params: dict[str, Any]
    depends_on: Dependencies
    seconds_allowed: float | None
    scripts: object

    is_experiment: ClassVar[bool] = True
    kind: ClassVar[str]

    @property
    def isolated(self) -> bool:
        return True

    @property
    def timeout(self) -> float | None:
        return self.seconds_allowed

    @property
    def home(self) -> Path:
        return self.folder

    def code(self) -> Fingerprint:
        raise NotImplementedError

    def call(self, draw: int, seed: int) -> tuple[Any, str | None]:
        """What it gives, and its executed notebook if it is one."""
        raise NotImplementedError

    def scripts_now(self) -> object:
        """The code that it runs from files, besides any that `code` covers."""
        return None

    def identity(self) -> dict[str, Any]:
        params = fingerprint(sorted(self.params.items())) if self.params else None
        files = digest(self.depends_on.digests)
        if self.scripts is not None:
            files = digest(files, self.scripts)
        files = ContentDigest.of(files, self.depends_on.paths.values())
        return {"experiment": {"kind": self.kind, "code": self.code(), "files": files, "params": params}}

    def describe(self) -> Text:
        params = ", ".join(f"{key} = {value}" for key, value in self.params.items())
        return say("the {} {}{}", self.kind, Given(self.title), say(" with {}", Given(params)) if params else "")

    def as_it_reads_now(self, run: Run) -> Run:
        """A stored run, with whatever has been edited since that decides no score."""
        return run

    def run(self, slots: Sequence[Slot]) -> list[Run]:
        return [self._run(draw, seed) for draw, seeds in slots for seed in seeds]

    def _run(self, draw: int, seed: int) -> Run:
        if self.scripts_now() != self.scripts or self.depends_on.have_changed():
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


@dataclass
class _Loaded:
    """A function ready to call, and the randomness that would carry over from one call to the next."""

    function: Any
    generators: list[object]
    seeds_globally: bool = False
    modules_before: frozenset[str] = frozenset()

    @classmethod
    def of(cls, given: Any) -> "_Loaded":
        if not isinstance(given, Reference):
            return cls(given, generators_in(given))
        modules = frozenset(sys.modules)
        before = _global_randomness(afresh=True)
        function = resolved(replace(given))  # a copy, which has not been imported
        return cls(function, generators_in(function), _global_randomness() != before, modules)


def _global_randomness(afresh: bool = False) -> str:
    torch = sys.modules.get("torch")
    if afresh:
        random.seed()
        np.random.seed()  # noqa: NPY002
        if torch:
            torch.seed()  # on every device
    torch_is_seeded = bool(torch and torch.initial_seed() < 2**32)  # a seed from entropy is far longer
    return fingerprint(random.getstate(), np.random.get_state(), torch_is_seeded)  # noqa: NPY002


@dataclass(frozen=True)
class FunctionJob(ExperimentJob):
    """A named function's modules are imported again after any run that would hand their randomness to the next."""

    function: Any
    _loaded: list[_Loaded] = field(default_factory=list, init=False, compare=False)  # one, or none

    kind: ClassVar[str] = "function"

    @property
    def _is_named(self) -> bool:
        return isinstance(self.function, Reference)

    @property
    def isolated(self) -> bool:
        """A function that is already in memory stays with its session, unless it may have to be stopped."""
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
            if not self._loaded:
                self._loaded.append(_Loaded.of(self.function))
        try:
            values, named = self._arguments(1, 1)
            inspect.signature(self._loaded[0].function).bind(*values, **named)
        except TypeError as error:
            raise InputError(f"experiment.function should be called as run(draw, seed), but: {error}.") from None
        except ValueError:  # compiled code with no signature to check
            pass

    def close(self) -> None:
        self._loaded.clear()

    def _run(self, draw: int, seed: int) -> Run:
        self.warm_up()
        (loaded,) = self._loaded
        before = fingerprint(loaded.generators)
        run = super()._run(draw, seed)
        has_moved = fingerprint(loaded.generators) != before
        if self._is_named and (has_moved or loaded.seeds_globally):
            forget_users_modules(loaded.modules_before)
            self._loaded.clear()
        if has_moved:
            return replace(run, notes=[GENERATOR_RESTARTS if self._is_named else GENERATOR_OUTLIVES_RUNS])
        return run

    def call(self, draw: int, seed: int) -> tuple[Any, None]:
        with self._beside_the_study(), redirect_stdout(sys.stderr):
            values, named = self._arguments(draw, seed)
            return self._loaded[0].function(*values, **named), None

    def _arguments(self, draw: int, seed: int) -> tuple[tuple[int, ...], dict[str, Any]]:
        """The arguments of a call. They go by name where they can, so that run(seed, draw) is not crossed."""
        with suppress(ValueError):
            known = inspect.signature(self._loaded[0].function).parameters
            if all(name in known and known[name].kind != known[name].POSITIONAL_ONLY for name in ("draw", "seed")):
                return (), {**self.params, "draw": draw, "seed": seed}
        return (draw, seed), self.params


@dataclass(frozen=True)
class CommandJob(ExperimentJob):
    """A program. It never goes through a shell."""

    command: tuple[str, ...]

    kind: ClassVar[str] = "command"
    runs_a_program: ClassVar[bool] = True

    @property
    def title(self) -> str:
        return " ".join(Path(part).name if Path(part).is_absolute() else part for part in self.command)

    def code(self) -> Fingerprint:
        return fingerprint(self.command)

    def scripts_now(self) -> list[object]:
        """The scripts that it names, and the files beside a Python one that it imports."""
        scripts: list[object] = []
        for before, part in zip(("", *self.command), self.command, strict=False):
            path = self.folder / part
            if before == "-m":
                scripts += local_files([part, f"{part}.__main__"], self.folder, "experiment.command").items()
            elif (not before or path.suffix.lower() in SCRIPTS) and os.path.isfile(path):  # noqa: PTH113 - never raises
                scripts.append(watched_digest(path))
                if path.suffix == ".py":
                    scripts += local_files([path.stem], path.parent, "experiment.command").items()
        return scripts

    @property
    def _environment(self) -> dict[str, str]:
        """The environment, in which `python` is this Python, activated or not."""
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
        code, last = _run_to_its_end(command, self.folder, self._environment)
        if code:
            raise SeedError(seed, ending(code))
        try:
            return json.loads(last), None
        except (ValueError, RecursionError):
            problem = "the last line that it printed is not JSON" if last else "it printed no JSON"
            raise SeedError(seed, f"{problem}. End with a line such as print(json.dumps(score)).") from None


def _run_to_its_end(command: list[str], folder: Path, environment: dict[str, str]) -> tuple[int, bytes]:
    """Run a command, and give its exit code and last line. Whatever it leaves running is ended, and not waited for."""
    reading, writing = os.pipe()
    mark = os.urandom(16).hex().encode()  # a child that has slipped away may hold the pipe open for ever
    tail = bytearray()

    def read() -> None:
        while tail.find(mark, -2 * PIPE_BYTES) < 0:
            chunk = os.read(reading, PIPE_BYTES)
            with suppress(OSError):  # a full disk must not block the command
                os.write(2, chunk.replace(mark, b""))
            tail.extend(chunk)
            del tail[:-LONGEST_LINE]

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        running = subprocess.Popen(command, cwd=folder, env=environment, stdout=writing, process_group=0)
        code = running.wait()
        kill_all(family(running.pid))
    finally:
        os.write(writing, mark)
        reader.join()
        os.close(reading)
        os.close(writing)
    printed = bytes(tail[: tail.rfind(mark)]).rstrip()
    return code, printed[max(printed.rfind(b"\n"), printed.rfind(b"\r")) + 1 :]
