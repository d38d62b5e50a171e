"""Which of the user's files a run read or wrote, and which packages it imported."""

import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import PACKAGE
from thornbench.usercode import audit_hook
from thornbench.usercode.audit_hook import ABSENT, IMPORTED, LOG_SUFFIX, LOG_VARIABLE, READ, UPDATED, WRITTEN
from thornbench.usercode.references import scratch

EDITED = "edited during the run"

_logs: list[str] = []  # of the runs under way here. Not by thread, since a run may start threads


@functools.cache
def _install_hook() -> None:
    audit_hook.install(_logs.copy)


@contextmanager
def recording(uses: dict[str, str], with_children: bool) -> Iterator[None]:
    """Fill `uses` with READ, EDITED, WRITTEN or IMPORTED for each path. `with_children` changes the environment."""
    _install_hook()
    descriptor, log = tempfile.mkstemp(LOG_SUFFIX, dir=scratch() if with_children else None)
    started = os.fstat(descriptor).st_mtime_ns  # by the clock that files go by, which lags
    os.close(descriptor)
    if with_children:
        _tell_children(log)
    _logs.append(log)
    try:
        yield
    finally:
        _logs.remove(log)
        records = Path(log).read_bytes()
        Path(log).unlink()
    uses.update(_uses(records, started))


def _tell_children(log: str) -> None:
    folder = scratch() / "startup"
    if not folder.exists():
        write_atomically(folder / "sitecustomize.py", Path(audit_hook.__file__).read_bytes())
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", str(folder))]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(folder), *others])
    os.environ[LOG_VARIABLE] = log


def _uses(records: bytes, started: int) -> dict[str, str]:
    fields = iter(os.fsdecode(records).split("\0"))
    first_uses: dict[str, tuple[str, int]] = {}
    written = set()
    for kind, then, seen_at, path in zip(fields, fields, fields, fields, strict=False):
        # A library that writes from compiled code raises no event, so a file's age also tells.
        if kind == WRITTEN or started < int(then) <= int(seen_at):
            written.add(path)
        first_uses.setdefault(path, (kind, int(then)))
    ours = (f"{PACKAGE}{os.sep}", f"{scratch()}{os.sep}")
    uses = {}
    for path, (kind, changed_at) in first_uses.items():
        if path.startswith(ours) or (kind != IMPORTED and os.path.isdir(path)):  # noqa: PTH112
            continue
        if kind in (WRITTEN, IMPORTED):
            uses[path] = kind
        elif path in written:
            continue
        elif changed_at == _changed_at(path):
            uses[path] = READ
        elif kind != UPDATED and changed_at != ABSENT:
            uses[path] = EDITED
    return uses


def _changed_at(path: str) -> int:
    try:
        return Path(path).stat().st_mtime_ns
    except OSError:
        return ABSENT
