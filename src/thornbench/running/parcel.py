"""A job as it travels to another process, which checks that it is about to run the very code that was sent."""

import pickle
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from thornbench.core.errors import InputError, RunError, brief
from thornbench.core.fingerprint import PACKAGE, digest
from thornbench.core.usercode import fingerprints_in
from thornbench.running.job import Job


def library_digest() -> str:
    """Of the code that makes scores, as it stands on this machine's disk."""
    files = [
        path for layer in ("core", "data", "models", "scoring", "running") for path in (PACKAGE / layer).rglob("*.py")
    ]
    files += PACKAGE.glob("*/world.py")
    return digest(sorted(path.read_text(encoding="utf-8") for path in files))


IMPORTED_LIBRARY = library_digest()


@dataclass(frozen=True)
class Parcel:
    """`by_name` leaves the user's modules for the worker to import. `by_value` holds them as they are in memory."""

    name: str
    is_experiment: bool
    timeout: float | None
    thread_safe: bool
    key: str
    library: str
    by_name: bytes
    by_value: bytes | None
    has_modules: bool
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, job: Job, identity: dict[str, Any]) -> "Parcel":
        import cloudpickle

        try:
            by_name, by_value = cloudpickle.dumps(job), None
        except Exception as error:
            raise InputError(
                f"'{job.name}' cannot be sent to another process ({brief(error)}). Open files and connections inside "
                "the function, or define it in a file of its own."
            ) from None
        modules = {name: sys.modules[name] for each in fingerprints_in(identity) for name in sorted(each.modules)}
        added = [modules[name] for name in set(modules) - cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            with suppress(Exception):  # then the worker's own import has to match
                by_value = cloudpickle.dumps((job, modules)) if modules else None
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
        about = job.name, job.is_experiment, job.timeout, job.thread_safe
        return cls(*about, digest(identity), IMPORTED_LIBRARY, by_name, by_value, bool(modules))

    def require_same_library(self) -> None:
        if {IMPORTED_LIBRARY, library_digest()} != {self.library}:
            raise RunError(
                "A worker has a different version of thornbench. Install the same one everywhere, "
                "then restart Python and any workers."
            )

    def open(self) -> Job:
        self.require_same_library()
        if not self.has_modules:
            return pickle.loads(self.by_name)
        with suppress(Exception, SystemExit):
            job = pickle.loads(self.by_name)
            if digest(job.identity()) == self.key:
                return job
        if self.by_value is None:
            raise RunError(
                "Your code, as a worker imports it, is not the code that is loaded here. Reload the module that you "
                'edited, or name the function as "module:function".'
            )
        job, modules = pickle.loads(self.by_value)
        sys.modules.update(modules)  # for imports inside functions
        return job
