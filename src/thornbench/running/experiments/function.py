"""An experiment that is a Python function."""

import inspect
import sys
from contextlib import chdir, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any, ClassVar

from thornbench.core.errors import InputError
from thornbench.core.references import Reference, resolved
from thornbench.core.usercode import Fingerprint, fingerprint
from thornbench.running.experiments.base import ExperimentJob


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
            inspect.signature(function).bind(1, 1, **self.params)
        except TypeError as error:
            raise InputError(f"experiment.function should be called as run(draw, seed), but: {error}.") from None
        except ValueError:  # compiled code with no signature to check
            pass

    def call(self, draw: int, seed: int) -> tuple[Any, None]:
        with self._beside_the_study(), redirect_stdout(sys.stderr):
            return resolved(self.function)(draw, seed, **self.params), None
