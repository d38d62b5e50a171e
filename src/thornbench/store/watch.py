"""The states of the files and variables that some code could read, less what the runs and thornbench have written."""

# Making a Path for each of 100,000 files would take longer than looking at them.
# ruff: noqa: PTH112, PTH113, PTH116, PTH119, PTH202

import json
import os
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from hashlib import pbkdf2_hmac
from pathlib import Path
from typing import Any

from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import KNOWN_DIGESTS, path_key, signature, watched_digest
from thornbench.store.folders import DEFAULT_NAME, FOLDER_NAME
from thornbench.usercode import names

MISSING = ""  # the state of a file that is not there
MOST_FILES = 500_000  # under one folder. With more, it is always in doubt
MOST_BYTES = 2_000_000_000  # read in one look. Past that, a file is known by its size and times
VARIABLE = "the variable "

_MEMORY = "thornbench-files.json"
_ANY = "any"  # the state in which a file that took our standard output is left
_OURS = "thornbench"  # in place of a study, for the files that an output option wrote
_TOOLS = {
    *(".git", ".hg", ".svn", ".github", ".gitignore", ".gitattributes", ".idea", ".vscode", ".DS_Store", ".venv"),
    *("__pycache__", ".ipynb_checkpoints", ".hypothesis", ".coverage", "site-packages", "node_modules"),
    *(DEFAULT_NAME, _MEMORY, "_build", "_config.yml", "_toc.yml"),
}
_TOOLS_FILES = re.compile(r"\..*(_cache|\.sw[op]|\.tmp)|~\$.*|.*(~|-shm|-journal|\.egg-info)")
_NOT_DATA = re.compile(r".*\.(py[ic]?|ipynb)", re.IGNORECASE)  # code that is imported is known to be read
_PROSE = re.compile(r".*\.(md|rst|tex|bib|docx|log)|(readme|licen[cs]e|changelog)(\.txt)?", re.IGNORECASE)
_SCORES_HEADER = re.compile(
    rb"\w+,seed,model,test,metric,score(,cluster)?|draw,seed,held_out,shifted(,(baseline_)?(held_out|shifted)[^,]*)*"
)


class Watch:
    """One study's view of the disk. It remembers digests, and what runs have written, in the folder `root`.

    A file that the runs changed keeps the state that it had before, until something else changes it. One study's
    output may be another's input, so that is kept by study: by its file, or else by its `title`.
    """

    def __init__(self, root: Path, study_file: Path | None = None, title: str = "") -> None:
        self.root = root.resolve()
        self.study_file = study_file.resolve() if study_file else None
        self.folder = self.study_file.parent if self.study_file else Path.cwd()
        self.study = portable(self.study_file, self.root.parent) if self.study_file else ""
        self._writer = self.study or f"script: {title}"
        self._memory = _load(self.root)
        KNOWN_DIGESTS.update(self._memory["digests"] | KNOWN_DIGESTS)
        self._written: dict[str, list[str]] = dict(self._memory["written"].get(self._writer, {}))  # before, after
        self._output_stems = {_stem(name) for name, (before, after) in self._written.items() if before != after}
        self._judged: dict[str, str] = {}  # each model's look finds the same change, which must count once
        self._outputs = {
            self.name(self.root.parent / name): state for name, state in self._memory["written"].get(_OURS, {}).items()
        }
        self._walked: dict[tuple[str, str], dict[str, str]] = {}
        self._unread: dict[str, str] = dict(self._memory["unread"])
        self._asked: set[str] = set()
        self.paths: dict[str, str] = {}  # of each name that has been looked at

    def name(self, path: str | Path) -> str:
        return portable(Path(os.path.normpath(path)), self.folder)

    def look(
        self,
        folders: Iterable[Path],
        texts: Iterable[str] = (),
        homes: Sequence[Path] = (),
        code_folders: Sequence[Path] = (),
    ) -> dict[str, str]:
        """The state of each file under these folders, and of all that the texts name. See `names.named_by`."""
        named = names.named_by(texts, list(map(str, homes)), list(map(str, code_folders)))
        states = {f"{VARIABLE}{name}": _hidden(name, os.environ[name]) for name in named.variables}
        for path, variable in [*((str(folder), "") for folder in folders), *named.paths.items()]:
            place = path, f"${variable}" if variable else self.name(path)
            if place not in self._walked:
                self._walked[place] = self._states(*place)
            states |= self._walked[place]
        for name in states.keys() & self._written.keys():
            before, after = self._written[name]
            if states[name] == after:
                states[name] = before
        for name in states.keys() & self._outputs.keys():
            if self._outputs[name] in (states[name], _ANY):
                states[name] = MISSING
        return {name: state for name, state in states.items() if state != MISSING}

    def look_afresh(self) -> None:
        """Forget the listings that `look` has made."""
        self._walked.clear()

    def state(self, name: str) -> str:
        """The state of one file that is known to be read, however large it is."""
        path = os.path.normpath(self.folder / name)
        self._asked.add(path_key(path))
        try:
            return watched_digest(path)[:20] if os.path.isfile(path) else MISSING
        except OSError:
            return MISSING

    def was_written(self, name: str) -> bool:
        return name in self._written or name in self._outputs

    def blame_runs(
        self, changed: Mapping[str, str], seen_written: Collection[str] = (), is_first_look: bool = True
    ) -> list[str]:
        """Take note of files that changed during runs, each with its earlier state. Give those that they wrote.

        Nothing says who wrote a file from compiled code, or through another program. But runs write from the first
        run on, so a later change is theirs only if it is named like one of their outputs. A file that was there
        before may have been edited by its owner, so it must also have changed in that way once already.
        """
        now = {name: state for states in self._walked.values() for name, state in states.items()}
        theirs = []
        for name, before in changed.items():
            after = now.get(name, MISSING)
            if name.startswith(VARIABLE) or (self._judged.get(name) == after and name not in seen_written):
                continue
            self._judged[name] = after
            if is_first_look or name in seen_written:
                self._output_stems.add(_stem(name))
            if _stem(name) in self._output_stems:
                is_theirs = before == MISSING or name in seen_written or name in self._written
                self._written[name] = [before if is_theirs else after, after]
                if is_theirs:
                    theirs.append(name)
        return theirs

    def save(self) -> None:
        """Keep what has been learnt for the next process. Losing it costs only time, or doubt."""
        if not self._asked or not self.root.is_dir():
            return
        memory = _load(self.root)  # as another study may have left it meanwhile
        memory["digests"] |= {key: KNOWN_DIGESTS[key] for key in self._asked if key in KNOWN_DIGESTS}
        memory["unread"] |= self._unread
        memory["written"].setdefault(self._writer, {}).update(self._written)
        streams = [name for name, state in self._outputs.items() if state == _ANY]
        memory["written"].setdefault(_OURS, {}).update(
            {portable(Path(os.path.normpath(self.folder / name)), self.root.parent): _ANY for name in streams}
        )
        if memory != self._memory:
            _save(self.root, memory)
            self._memory = memory

    def _states(self, place: str, label: str) -> dict[str, str]:
        prefix = "" if label == "." else label
        files: list[tuple[int, str, os.stat_result]] = []
        for rest, status in _files_at(place, with_prose=not self.folder.is_relative_to(place)):
            if len(files) == MOST_FILES:
                return {f"{label} (too many files to watch; narrow it with `depends_on`)": uuid.uuid4().hex}
            name = prefix + rest if prefix else rest.lstrip("/")
            self.paths[name] = os.path.normpath(place + rest)
            files.append((status.st_size, name, status))
        states, budget, streams = {}, MOST_BYTES, _standard_streams()
        for size, name, status in sorted(files):
            key, touched = path_key(self.paths[name]), signature(status)
            self._asked.add(key)
            known = KNOWN_DIGESTS.get(key)
            if (status.st_dev, status.st_ino) in streams:
                self._outputs[name] = _ANY
            elif self._unread.get(key) == touched:
                states[name] = touched
            elif known and known[0] == touched:
                states[name] = known[1][:20]
            elif size > budget:
                states[name] = self._unread[key] = touched
            else:
                budget -= size
                with suppress(OSError):  # then no run could read it either
                    states[name] = watched_digest(self.paths[name], status)[:20]
        return states


def note_output(path: Path, store: Path | None = None) -> None:
    """Say that thornbench has just written this file, so that it puts no run in `store`, or near it, in doubt."""
    path = path.resolve()
    for root in {*(folder / DEFAULT_NAME for folder in path.parents), *([store.resolve()] if store else [])}:
        if root.is_dir() and path.is_file():
            memory = _load(root)
            memory["written"].setdefault(_OURS, {})[portable(path, root.parent)] = watched_digest(path)[:20]
            _save(root, memory)


def is_our_scores(path: Path) -> bool:
    """Whether a file begins as one that `--scores` writes."""
    with path.open("rb") as file:
        return bool(_SCORES_HEADER.fullmatch(file.readline(100_000).rstrip()))


def portable(path: Path, home: Path) -> str:
    """A path relative to `home` if both may be parts of one project, which can then be moved with its store."""
    with suppress(ValueError):  # on another drive
        shared = Path(os.path.commonpath([path, home]))
        if shared == home or not Path.home().is_relative_to(shared):
            return Path(os.path.relpath(path, home)).as_posix()
    return path.as_posix()


def _stem(name: str) -> str:
    """A name up to the end of its first word, which `out/1.pt` shares with `out/2.pt`, and `run_1` with `run_2`."""
    return re.split(r"(?<=[^\W_])[\W_]|\d", name, maxsplit=1)[0]


def _files_at(place: str, with_prose: bool) -> Iterator[tuple[str, os.stat_result]]:
    """A file, or those under a folder, each by what follows `place` in its path. Links are followed."""
    if not os.path.isdir(place):
        for rest in ("", "-wal"):  # SQLite keeps its latest changes beside the database
            if os.path.isfile(place + rest) and (not rest or os.path.getsize(place + rest)):
                yield rest, os.stat(place + rest)
        return
    waiting, visited = [""], set()
    while waiting:
        rest = waiting.pop()
        try:
            real, entries = os.path.realpath(place + rest), sorted(os.scandir(place + rest), key=lambda each: each.name)
        except OSError:
            continue
        if real in visited or _is_made_by_a_tool(place + rest, {entry.name for entry in entries}):
            continue
        visited.add(real)
        is_shallow = names.is_too_broad(real)
        for entry in entries:
            name = entry.name
            if name in _TOOLS or _TOOLS_FILES.fullmatch(name) or (is_shallow and name.startswith(".")):
                continue
            with suppress(OSError):
                if entry.is_dir() and not is_shallow:
                    waiting.append(f"{rest}/{name}")
                elif entry.is_file() and _could_be_data(entry, with_prose):
                    yield f"{rest}/{name}", entry.stat()


def _could_be_data(file: os.DirEntry[str], with_prose: bool) -> bool:
    if file.name.endswith("-wal"):
        return file.stat().st_size > 0
    return not _NOT_DATA.fullmatch(file.name) and (with_prose or not _PROSE.fullmatch(file.name))


def _is_made_by_a_tool(folder: str, contents: set[str]) -> bool:
    """Whether a folder is an environment, a book's pages of draws, or a part of a store."""
    name = os.path.basename(folder)
    if FOLDER_NAME.fullmatch(name):
        return any(each.startswith(("draw-", "seen-")) for each in contents)
    if name == "draws":
        return bool(contents & {".fingerprint", ".lock"})
    return name != "" and bool(contents & {"pyvenv.cfg", "conda-meta"}) and not contents & {"study.yml", DEFAULT_NAME}


def _standard_streams() -> set[tuple[int, int]]:
    """The files to which a shell has sent what this process prints."""
    streams = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            streams.add((status.st_dev, status.st_ino))
    return {(device, number) for device, number in streams if number}


@cache
def _hidden(name: str, value: str) -> str:
    """A digest that is slow to make and short, so that a password cannot be guessed back from it."""
    return pbkdf2_hmac("sha256", os.fsencode(value), os.fsencode(name), 20_000, dklen=4).hex()


def _load(root: Path) -> dict[str, Any]:
    empty: dict[str, Any] = {"digests": {}, "unread": {}, "written": {}}
    with suppress(OSError, ValueError, KeyError, TypeError):
        memory = json.loads((root / _MEMORY).read_bytes())
        return {part: dict(memory[part]) for part in empty}
    return empty


def _save(root: Path, memory: dict[str, Any]) -> None:
    with suppress(RunError):  # a store that cannot be written can still be read
        write_atomically(root / _MEMORY, json.dumps(memory).encode())
