"""The files and folders that a user lists under `depends_on`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thornbench.core.errors import InputError
from thornbench.core.fingerprint import digest, signature, watched_digest

_UNWATCHED = (".", "__pycache__", "_build")


class ContentDigest(str):
    """The digest of some files or folders, which remembers where they are."""

    paths: tuple[Path, ...]

    @classmethod
    def of(cls, found: str, paths: Iterable[Path]) -> "ContentDigest":
        result = cls(found)
        result.paths = tuple(paths)
        return result


@dataclass(frozen=True)
class Dependencies:
    """Nothing is read until a store asks for their digests."""

    paths: dict[str, Path]  # by the name under which they are stored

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

    @property
    def digests(self) -> dict[str, ContentDigest]:
        """Of each file, or of all that a folder holds but hidden files and build output, when first asked."""
        return self._first_seen[1]

    @cached_property
    def _first_seen(self) -> tuple[str, dict[str, ContentDigest]]:
        return self._signature(), {name: _content(path) for name, path in self.paths.items()}

    @property
    def have_changed(self) -> bool:
        """Whether they differ from their `digests`, if those were ever asked for."""
        if "_first_seen" not in vars(self) or self._signature() == self._first_seen[0]:
            return False
        try:
            return self.digests != {name: _content(path) for name, path in self.paths.items()}
        except OSError:
            return True

    def _signature(self) -> str:
        files = [file for path in self.paths.values() for file in _visible_files(str(path))]
        return digest([(file, signature(status)) for file, status in files])


def _content(path: Path) -> ContentDigest:
    if path.is_dir():
        start = len(str(path)) + 1
        files = _visible_files(str(path))
        content: object = [(file[start:].replace(os.sep, "/"), watched_digest(file, status)) for file, status in files]
    else:
        content = watched_digest(path)
    return ContentDigest.of(digest(content), [path])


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
