"""Installed packages, and what tells one version of each from another."""

import functools
import os
import platform
import re
import sys
from contextlib import suppress
from pathlib import Path

from thornbench.core.fingerprint import PACKAGE, digest, watched_digest

PYTHON = "python"
_PLACE = re.compile(r".*[/\\](?:site|dist)-packages[/\\]\w+")

_last_asked: set[tuple[str, int]] = set()
_loaded: dict[str, tuple[object, str]] = {}  # each module, with its package's version when it was first seen


def imported() -> frozenset[str]:
    """Where each installed package that this process has imported is, without any file's ending."""
    return _imported(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _imported(_modules: int) -> frozenset[str]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    places = (_PLACE.match(file) for file in files if isinstance(file, str))
    return frozenset(str(Path(place).absolute()) for place in {match[0] for match in places if match})


def name_of(place: str) -> str:
    """Its name if an import here would find it, so that a new environment is compared with the old. Else its place."""
    folder, name = os.path.split(place)
    return name if folder in _search_path() else place


def version(package: str, as_loaded: bool = False) -> str:
    """The version of a package, by `name_of`; or "" if it is not installed.

    `as_loaded` is for code that runs in this process, which goes on using a module after its package is upgraded.
    """
    if package == PYTHON:
        return platform.python_version()
    module = sys.modules.get(package) if as_loaded else None
    if module is None:
        return _installed_version(package)
    if _loaded.get(package, (None,))[0] is not module:
        _loaded[package] = module, _installed_version(package)
    return _loaded[package][1]


def were_installed_since_last_asked() -> bool:
    """Whether the folders that hold packages have changed, as they do when pip installs or removes one."""
    now = {(folder, Path(folder).stat().st_mtime_ns) for folder in _search_path() if Path(folder).is_dir()}
    has_changed = now != _last_asked
    _last_asked.clear()
    _last_asked.update(now)
    return has_changed


def _search_path() -> list[str]:
    entries = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    return [str(Path(entry).absolute()) for entry in entries if entry.rstrip("/\\").endswith("-packages")]


def _installed_version(package: str) -> str:
    """One that pip fetched from an index is known by its number, and any other by its files."""
    own_folder, name = os.path.split(package)
    if name == PACKAGE.name:  # result versions say when ours matters
        return ""
    for folder in [own_folder] if own_folder else _search_path():
        with suppress(OSError):
            entries, records = _contents(folder, Path(folder).stat().st_mtime_ns)
            if name not in entries:
                continue
            if name in records and not any((record / "direct_url.json").exists() for record in records[name]):
                return ", ".join(map(_number, records[name]))
            top = Path(folder, entries[name])
            files = [top] if top.is_file() else sorted(top.rglob("*.py"))
            return digest([*map(_number, records.get(name, ())), *map(watched_digest, files)])
    return ""


@functools.lru_cache(maxsize=16)
def _contents(folder: str, _changed: int) -> tuple[dict[str, str], dict[str, list[Path]]]:
    """By the name that imports it: each file or folder, and the records of the distributions that installed it."""
    entries: dict[str, str] = {}
    records: dict[str, list[Path]] = {}
    for entry in sorted(path.name for path in Path(folder).iterdir()):
        entries.setdefault(entry.partition(".")[0], entry)
        with suppress(OSError):
            if entry.endswith(".dist-info"):
                listing = Path(folder, entry, "RECORD").read_text(encoding="utf-8", errors="replace")
                for name in set(re.findall(r"^(\w+)[/.]", listing, re.MULTILINE)):
                    records.setdefault(name, []).append(Path(folder, entry))
    return entries, records


def _number(record: Path) -> str:
    """Parsing the whole of the metadata, which holds the README, would take longer than the rest of the check."""
    with (record / "METADATA").open(encoding="utf-8", errors="replace") as lines:
        return next((line.partition(":")[2].strip() for line in lines if line.startswith("Version:")), "")
