"""Log the files that a Python process opens, as Python's audit events report them.

A copy of this file is the `sitecustomize` of every Python that a run starts, so it needs only the standard library.
A record in a log is a kind of use, the file's time of change, the time now and the path, each ending in a null byte.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import time
from collections.abc import Callable, Iterable

LOG_VARIABLE = "THORNBENCH_READS"
LOG_SUFFIX = ".thornbench-reads"
READ, WRITTEN, IMPORTED = "read", "written", "imported"
UPDATED = "updated"  # opened both to read and to write, as a database or a memory map is
ABSENT = -1

_EVENTS = frozenset({"open", "os.rename", "os.remove", "sqlite3.connect"})
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_PACKAGE = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\](?:__pycache__[/\\])?(\w+)(?:[/\\].*)?(?:\.[\w-]+)*\.pyc?$")
_QUOTERS = ("linecache", "tokenize")  # they read source only to show it, in a warning or a traceback
_PREFIXES = (sys.prefix, sys.base_prefix, "/usr", "/usr/local")
_INSTALLED = (
    os.path.dirname(os.__file__) + os.sep,
    *(entry for entry in sys.path if re.search(r"python\d+\.zip$", entry)),
    *(os.path.join(prefix, part, "") for prefix in _PREFIXES for part in ("bin", "share", "conda-meta")),
    *("/proc/", "/sys/", "/etc/", "/usr/lib/", "/usr/lib64/", "/var/cache/", "/System/", "/Library/"),
)
_INSTALLED_PARTS = ("site-packages", "dist-packages", ".dist-info", ".egg-info")
_PROGRAMS_FOLDERS = tuple(
    os.path.join(os.path.expanduser("~"), name, "")
    for name in (".cache", ".config", ".local", ".ipython", ".jupyter", ".matplotlib", "Library/Caches")
)


def install(current_logs: Callable[[], Iterable[str]]) -> None:
    """Start logging. A hook cannot be removed, so it asks each time where to log."""

    def hook(event: str, arguments: tuple) -> None:  # type: ignore[type-arg]
        if event not in _EVENTS:
            return
        try:
            for log in current_logs():
                if event == "open":
                    path, mode, flags = arguments
                    if flags & _WRITING:
                        _note(log, WRITTEN, path)
                    elif flags & os.O_RDWR:
                        _note(log, UPDATED, path)
                    elif sys._getframe(1).f_globals.get("__name__") not in _QUOTERS and (mode or os.path.isfile(path)):
                        _note(log, READ, path)
                elif event == "sqlite3.connect":
                    _note(log, UPDATED, arguments[0])
                else:
                    _note(log, WRITTEN, arguments[1] if event == "os.rename" else arguments[0])
        except (OSError, TypeError, ValueError):  # a descriptor, or a log whose run has ended
            pass

    sys.addaudithook(hook)


def _note(log: str, kind: str, path: str | bytes | os.PathLike[str]) -> None:
    path = os.path.abspath(os.fsdecode(path))
    package = _PACKAGE.match(path)
    if package:
        _append(log, IMPORTED, os.path.join(*package.groups()))
    if path.endswith(LOG_SUFFIX) or not _is_users(path):
        return
    folder, name = os.path.split(path)
    if os.path.basename(folder) != "__pycache__":
        _append(log, kind, path)
    elif kind == READ and name.endswith(".pyc"):  # an import that finds its bytecode never opens the source
        _append(log, kind, os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py"))


def _is_users(path: str) -> bool:
    if path.startswith(_INSTALLED) or any(part in path for part in _INSTALLED_PARTS):
        return False
    return not path.startswith(_PROGRAMS_FOLDERS) or os.getcwd().startswith(_PROGRAMS_FOLDERS)


@functools.lru_cache(maxsize=100_000)
def _append(log: str, kind: str, path: str) -> None:
    changed = os.stat(path).st_mtime_ns if os.path.exists(path) else ABSENT
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, os.fsencode(f"{kind}\0{changed}\0{time.time_ns()}\0{path}\0"))
    finally:
        os.close(descriptor)


def _start_as_sitecustomize() -> None:
    """Install the hook, and run the `sitecustomize` that this one hides, if there is one."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    install(lambda: [os.environ[LOG_VARIABLE]] if LOG_VARIABLE in os.environ else [])
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    hidden = PathFinder.find_spec("sitecustomize")
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize" and hasattr(sys, "addaudithook"):  # a command may start any Python
    _start_as_sitecustomize()
