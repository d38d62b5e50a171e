"""An experiment that is a program. It never goes through a shell."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from thornbench.core.errors import InputError, SeedError
from thornbench.core.fingerprint import digest, watched_digest
from thornbench.core.references import local_files
from thornbench.core.usercode import Fingerprint, fingerprint
from thornbench.running.experiments.base import ExperimentJob
from thornbench.running.process import ending

# An argument with another ending may be a file that the command writes.
_SCRIPTS = (".py", ".r", ".jl", ".sh", ".bash", ".js", ".m", ".pl", ".rb", ".do")


@dataclass(frozen=True)
class CommandJob(ExperimentJob):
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
        found: list[object] = []
        for before, part in zip(("", *self.command), self.command, strict=False):
            path = self.folder / part
            if before == "-m":
                found += local_files([part, f"{part}.__main__"], self.folder, "experiment.command").items()
            elif (not before or path.suffix.lower() in _SCRIPTS) and os.path.isfile(path):  # noqa: PTH113 - never raises
                found.append(watched_digest(path))
                found += (
                    local_files([path.stem], path.parent, "experiment.command").items() if path.suffix == ".py" else []
                )
        return found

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
