"""An experiment that is a Python function."""

import inspect
import sys
from contextlib import chdir, nullcontext, redirect_stdout, suppress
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
