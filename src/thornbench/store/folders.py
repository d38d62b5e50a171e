"""Finished runs on disk: one small file each, whole or absent, in a folder for each job."""

import gzip
import json
import logging
import math
import re
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import digest
from thornbench.core.runs import Diagnostics, Run, Series
from thornbench.display.notes import Note
from thornbench.running.notes import reworded

FORMAT = 2
REVISION = 2  # rises when fingerprints change, or stored scores need an audit. It adds keys and needs no migration
DEFAULT_NAME = ".thornbench"
FOLDER_NAME = re.compile(r"[0-9a-f]{20}(-(replaced|aside)-\w+)?")
_DIGEST = re.compile("[0-9a-f]{20,}")
_FILE = re.compile(r"draw-(\d+)(-seed-\d+)?\.json\.gz")
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, AttributeError)

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]  # puts an entry in today's format

logger = logging.getLogger("thornbench")


@dataclass(frozen=True)
class Label:
    """What a folder holds: the identity of its job, and what the study called that job."""

    identity: dict[str, Any]
    name: str
    format: int = FORMAT
    revision: int = REVISION
    study: str = ""  # the study file that it was run for, relative to the store's parent, if there was one

    def describe(self) -> str:
        """Its settings in one line, less the digests."""

        def settings(part: dict[str, Any]) -> str:
            plain = {key: value for key, value in part.items() if value and not _DIGEST.fullmatch(str(value))}
            return " ".join([plain.pop("kind", ""), *(f"{key}={value}" for key, value in plain.items())])

        parts = [settings(self.identity[key]) for key in ("experiment", "model", "data") if key in self.identity]
        return f"{self.name or 'model'}: {', on '.join(parts)}"


@dataclass(frozen=True)
class Folder:
    """The runs of one job, named after its key. Gzip's checksum detects damage."""

    path: Path
    upgrade: Upgrade = field(default=dict, compare=False)

    @property
    def key(self) -> str:
        return self.path.name[:20]

    def file(self, draw: int, first_seed: int = 1) -> Path:
        seed = f"-seed-{first_seed:04}" if first_seed > 1 else ""
        return self.path / f"draw-{draw:06}{seed}.json.gz"

    def files(self) -> dict[int, list[Path]]:
        """The files of its runs, by draw."""
        by_draw = defaultdict(list)
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in sorted(self.path.iterdir(), key=lambda path: path.name):
                if match := _FILE.fullmatch(path.name):
                    by_draw[int(match[1])].append(path)
        return dict(by_draw)

    def write(self, run: Run, label: Label) -> None:
        result = {
            "seeds": [run.seeds.start, run.seeds.stop - 1],
            "scores": [
                [*series, [None if math.isnan(v) else v for v in values]] for series, values in run.scores.items()
            ],
            "diagnostics": {test: vars(each) for test, each in run.diagnostics.items()},
            "notes": run.notes,
            "note_kinds": {note: [note.kind, note.subject] for note in run.notes if isinstance(note, Note)},
            "notebook": run.notebook,
        }
        made = {
            "versions": run.versions,
            "seconds": run.seconds,
            "parameters": label.identity,
            "name": label.name,
            "revision": label.revision,
            "study": label.study,
        }
        entry = {"format": FORMAT, "key": self.key, "draw": run.draw, "result": result, "provenance": made}
        content = gzip.compress(json.dumps(entry, allow_nan=False).encode(), compresslevel=1)
        write_atomically(self.file(run.draw, run.seeds.start), content)

    def read(self, draw: int, paths: Iterable[Path], quiet: bool = False) -> Iterator[Run]:
        """The runs in those of a draw's files that are sound."""
        for path in paths:
            try:
                entry = _entry(path)
                if entry["format"] > FORMAT:
                    raise RunError(f"{path} was stored by a newer thornbench (format {entry['format']}). Upgrade.")
                if (entry["key"], entry["draw"]) != (self.key, draw):
                    raise ValueError
                yield _run(self.upgrade(entry))
            except FileNotFoundError:
                pass
            except _DAMAGE:
                if not quiet:
                    logger.warning("The stored draw %d is damaged and will be retrained: %s", draw, path)

    def runs(self) -> Iterator[Run]:
        """All its sound runs."""
        for draw, paths in self.files().items():
            yield from self.read(draw, paths, quiet=True)

    def label(self) -> Label | None:
        if self.path not in _LABELS:
            with suppress(OSError):
                for path in self.path.glob("draw-*.json.gz"):
                    with suppress(*_DAMAGE):
                        _LABELS[self.path] = _label(_entry(path))
                        break
        return _LABELS.get(self.path)

    def remember(self, kind: str, fact: object) -> Path:
        """Keep a fact about all its runs. Each has a file of its own, so that two writers cannot undo each other."""
        path = self.path / f"{kind}-{digest(fact)}.json"
        if not path.exists():
            write_atomically(path, json.dumps(fact).encode())
        return path

    def try_to_remember(self, kind: str, fact: object) -> None:
        with suppress(RunError):  # a store that cannot be written can still be read
            self.remember(kind, fact)

    def recall(self, kind: str) -> list[Any]:
        """Its facts of one kind. One that is damaged comes back as None."""
        facts = []
        for path in sorted(self.path.glob(f"{kind}-*.json")):
            try:
                facts.append(json.loads(path.read_bytes()))
            except _DAMAGE:
                facts.append(None)
        return facts

    def has(self, kind: str) -> bool:
        return any(self.path.glob(f"{kind}-*.json"))

    def studies(self) -> list[str]:
        """The study files that have used it. An empty name stands for a user that is not known."""
        label = self.label()
        return [label.study if label else "", *(name or "" for name in self.recall("study"))]

    def set_aside(self, for_now: bool = False) -> None:
        """Put it out of use, and keep it until the store is pruned. Only one set aside `for_now` can come back."""
        _LABELS.pop(self.path, None)
        name = f"{self.key}-{'aside' if for_now else 'replaced'}-{uuid.uuid4().hex[:8]}"
        try:
            self.path.rename(self.path.with_name(name))
        except FileNotFoundError:  # another process was first
            pass
        except OSError as error:
            raise RunError(f"Cannot set {self.path} aside: {error.strerror}. Check its permissions.") from None

    def bring_back(self) -> bool:
        """Put it in use again, in place of any folder with its key. Say whether that worked."""
        in_use = self.path.with_name(self.key)
        Folder(in_use).set_aside(for_now=True)
        with suppress(OSError):
            self.path.rename(in_use)
            return True
        return False

    @property
    def is_set_aside(self) -> bool:
        return self.path.name != self.key

    @property
    def is_replaced(self) -> bool:
        return "-replaced-" in self.path.name


_LABELS: dict[Path, Label] = {}  # a folder's name is the digest of its label, so that never changes


def folders(root: Path, upgrade: Upgrade = dict) -> list[Folder]:
    """A store's folders, oldest first. Whatever else is in `root` is not ours."""
    found = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        for path in root.iterdir():
            with suppress(FileNotFoundError):  # another process may be setting it aside
                if FOLDER_NAME.fullmatch(path.name) and path.is_dir():
                    found[Folder(path, upgrade)] = path.stat().st_mtime_ns
    return sorted(found, key=found.__getitem__)


def prepare(root: Path) -> None:
    """Make a store ignore itself in git. In a folder that holds other things too, it ignores only its own."""
    if not (root / ".gitignore").exists():
        contents = [path.name for path in root.iterdir()] if root.is_dir() else []
        is_shared = any(not FOLDER_NAME.fullmatch(name) and not name.endswith(".tmp") for name in contents)
        own = f"/.gitignore\n/thornbench-files.json\n/{'[0-9a-f]' * 20}*/\n"
        write_atomically(root / ".gitignore", (own if is_shared else "*\n").encode())


def _label(entry: dict[str, Any]) -> Label:
    made = entry["provenance"]
    return Label(
        made["parameters"], made.get("name", ""), entry["format"], made.get("revision", 0), made.get("study", "")
    )


def _entry(path: Path) -> dict[str, Any]:
    return json.loads(gzip.decompress(path.read_bytes()))


def _notes(result: dict[str, Any]) -> list[str]:
    kinds = result["note_kinds"]
    return [reworded(text, *kinds[text]) if text in kinds else text for text in result["notes"]]


def _run(entry: dict[str, Any]) -> Run:
    result = entry["result"]
    return Run(
        entry["draw"],
        range(result["seeds"][0], result["seeds"][1] + 1),
        {Series(*address): [math.nan if v is None else v for v in values] for *address, values in result["scores"]},
        {test: Diagnostics(**fields) for test, fields in result["diagnostics"].items()},
        _notes(result),
        entry["provenance"]["seconds"],
        entry["provenance"]["versions"],
        result.get("notebook"),
    )
