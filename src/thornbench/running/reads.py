"""Which of the user's files a run read, and whether they have changed since."""

import functools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import PACKAGE, digest, watched_digest
from thornbench.core.references import SCRATCH_PREFIX, scratch
from thornbench.running import audit_hook
from thornbench.running.audit_hook import ABSENT, LOG_SUFFIX, LOG_VARIABLE, NAMED, READ, WRITTEN

MISSING = ""  # the state of a file that is not there
EDITED_MEANWHILE = "edited during the run"  # a state that no file has
_TOOLS_OWN = {".git", ".hg", ".venv", ".thornbench", ".ipynb_checkpoints", ".DS_Store", "__pycache__", "_build"}
_TOOLS_ENDINGS = ("cache", ".swp")

_logs: list[str] = []  # of the runs under way here. Not by thread, since a run may start threads


@functools.cache
def _install_hook() -> None:
    audit_hook.install(_logs.copy)


@contextmanager
def recording(files: dict[str, str], with_children: bool) -> Iterator[None]:
    """Put the state of each file that was read into `files`, by path. `with_children` changes the environment."""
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
    files.update(_inputs(records, started))


def _tell_children(log: str) -> None:
    folder = scratch() / "startup"
    if not folder.exists():
        write_atomically(folder / "sitecustomize.py", Path(audit_hook.__file__).read_bytes())
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", str(folder))]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(folder), *others])
    os.environ[LOG_VARIABLE] = log


def note_named(paths: Iterable[Path]) -> None:
    """Files that the run is about to be given. Each counts as read, unless the run changes it."""
    for path in paths:
        for log in _logs:
            audit_hook.note(log, NAMED, path)


def _inputs(records: bytes, started: int) -> dict[str, str]:
    fields = iter(os.fsdecode(records).split("\0"))
    written, first_seen = set(), {}
    for kind, changed_at, seen_at, name in zip(fields, fields, fields, fields, strict=False):
        # A library that writes from compiled code raises no event, so a file's age also tells.
        if kind == WRITTEN or started < int(changed_at) <= int(seen_at):
            written.add(name)
        elif name not in first_seen:
            first_seen[name] = kind, int(changed_at)
    states = {}
    for name, (kind, version) in first_seen.items():
        path = Path(name)
        if name in written or path.is_relative_to(PACKAGE) or SCRATCH_PREFIX in name:
            continue
        with suppress(OSError):
            if not path.exists():
                if kind == READ:
                    states[name] = MISSING if version == ABSENT else EDITED_MEANWHILE
            elif path.is_file() and path.stat().st_mtime_ns == version:
                states[name] = state_of(path)
            elif path.is_file() and kind == READ and version != ABSENT:
                states[name] = EDITED_MEANWHILE
    return states


def state_of(path: Path) -> str:
    """A digest of a file, or of all that a folder holds, through links and with hidden files."""
    try:
        if path.is_dir():
            return digest([(each.relative_to(path).as_posix(), state_of(each)) for each in _files_under(path, set())])
        return watched_digest(path)[:20] if path.is_file() else MISSING
    except OSError:
        return MISSING


def _files_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name in _TOOLS_OWN or (path.name.startswith(".") and path.name.endswith(_TOOLS_ENDINGS)):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited and not any(path.glob("draw-*.json.gz")):
            yield from _files_under(path, visited)


def portable(path: Path, home: Path) -> str:
    """Relative to `home` if both may be parts of one project, which can then be moved or copied with its store."""
    with suppress(ValueError):  # on another drive
        shared = Path(os.path.commonpath([path, home]))
        if shared == home or not Path.home().is_relative_to(shared):
            return Path(os.path.relpath(path, home)).as_posix()
    return path.as_posix()


def changed(records: Iterable[Mapping[str, str]], home: Path) -> list[str]:
    """The files that are no longer as these records have them."""
    recorded = {pair for record in records for pair in record.items()}
    now = {name: state_of(Path(os.path.normpath(home / name))) for name in {name for name, _ in recorded}}
    return sorted({name for name, state in recorded if now[name] != state})
