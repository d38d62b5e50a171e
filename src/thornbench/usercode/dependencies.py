"""The files and folders that a user lists under `depends_on`."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from thornbench.core.errors import InputError
from thornbench.core.fingerprint import digest, signature, watched_digest

REST = 20  # times as long as a look at the files took, before the next
_UNWATCHED = (".", "__pycache__", "_build")

Listings = dict[str, list[tuple[str, os.stat_result]]]


class ContentDigest(str):
    """The digest of some files or folders, which remembers where they are."""

    paths: tuple[Path, ...]

    @classmethod
    def of(cls, found: str, paths: Iterable[Path]) -> "ContentDigest":
        result = cls(found)
        result.paths = tuple(paths)
        return result


@dataclass
class Dependencies:
    """Nothing is read until a store asks for their digests."""

    paths: dict[str, Path]  # by the name under which they are stored
    _signature: str = field(default="", compare=False)  # of their sizes and times, when the digests were made
    _next_check: float = field(default=0.0, compare=False)

    @classmethod
    def of(cls, folder: Path, names: Iterable[Path], key: str) -> "Dependencies":
        paths = {}
        for name in names:
            if not (folder / name).exists():
                raise InputError(f"{key.rpartition('.')[0]}.depends_on: there is no {name} in {folder}. Correct it.")
            paths[name.name if name.is_absolute() else name.as_posix()] = (folder / name).absolute()
        return cls(paths)

    def __bool__(self) -> bool:
        return bool(self.paths)

    @cached_property
    def digests(self) -> dict[str, ContentDigest]:
        """The digest of each file, or of all that a folder holds but hidden files and build output."""
        listings = self._listings()
        self._signature = _signature(listings)
        return self._contents(listings)

    def have_changed(self) -> bool:
        """Whether they differ from their `digests`, if those were made. A large folder is not listed each time."""
        started = time.monotonic()
        if not self._signature or started < self._next_check:
            return False
        try:
            listings = self._listings()
            has_changed = _signature(listings) != self._signature and self._contents(listings) != self.digests
        except OSError:
            return True
        self._next_check = started + REST * (time.monotonic() - started)
        return has_changed

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_next_check": 0.0}  # another machine has another clock

    def _listings(self) -> Listings:
        return {name: list(_visible_files(str(path))) for name, path in self.paths.items()}

    def _contents(self, listings: Listings) -> dict[str, ContentDigest]:
        digests = {}
        for name, path in self.paths.items():
            start = len(str(path)) + 1
            inside = [
                (file[start:].replace(os.sep, "/"), watched_digest(file, status)) for file, status in listings[name]
            ]
            digests[name] = ContentDigest.of(digest(inside if path.is_dir() else watched_digest(path)), [path])
        return digests


def _signature(listings: Listings) -> str:
    return digest([(file, signature(status)) for files in listings.values() for file, status in files])


def _visible_files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """The file itself, or those under a folder, in order. Links to folders are not followed."""
    if os.path.isfile(path):  # noqa: PTH113
        yield path, os.stat(path)  # noqa: PTH116
        return
    try:
        entries = sorted(os.scandir(path), key=lambda entry: os.path.normcase(entry.name))
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(_UNWATCHED):
            continue
        if entry.is_file():
            yield entry.path, entry.stat()
        elif entry.is_dir(follow_symlinks=False):
            yield from _visible_files(entry.path)
