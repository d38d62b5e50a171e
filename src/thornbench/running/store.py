"""Finished runs on disk: one small file each, whole or absent, in a folder for each job."""

import gzip
import json
import logging
import math
import re
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thornbench.compat.store import migrated_note, migrated_result
from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import digest
from thornbench.core.notes import Note
from thornbench.core.runs import Diagnostics, Run, Series
from thornbench.running.notes import reworded

FORMAT = 2
REVISION = 1  # rises when fingerprints change, or stored scores need an audit. It adds keys and needs no migration
_FOLDER = re.compile(r"[0-9a-f]{20}(-replaced-\w+)?")
_DIGEST = re.compile("[0-9a-f]{20,}")
_FILE = re.compile(r"draw-(\d+)(-seed-\d+)?\.json\.gz")
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, AttributeError)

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
        """Its settings, less the digests."""

        def settings(part: dict[str, Any]) -> str:
            plain = {key: value for key, value in part.items() if value and not _DIGEST.fullmatch(str(value))}
            return " ".join([plain.pop("kind", ""), *(f"{key}={value}" for key, value in plain.items())])

        parts = [settings(self.identity[key]) for key in ("experiment", "model", "data") if key in self.identity]
        return f"{self.name or 'model'}: {', on '.join(parts)}"


@dataclass(frozen=True)
class Folder:
    """The runs of one job, named after its key. Gzip's checksum detects damage."""

    path: Path

    def file(self, draw: int, first_seed: int = 1) -> Path:
        seed = f"-seed-{first_seed:04}" if first_seed > 1 else ""
        return self.path / f"draw-{draw:06}{seed}.json.gz"

    def files(self) -> dict[int, list[Path]]:
        """By draw."""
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
        entry = {"format": FORMAT, "key": self.path.name, "draw": run.draw, "result": result, "provenance": made}
        content = gzip.compress(json.dumps(entry, allow_nan=False).encode(), compresslevel=1)
        write_atomically(self.file(run.draw, run.seeds.start), content)

    def read(self, draw: int, paths: Iterable[Path], quiet: bool = False) -> Iterator[Run]:
        """Those of a draw's files that are sound."""
        for path in paths:
            try:
                entry = _entry(path)
                if entry["format"] > FORMAT:
                    raise RunError(f"{path} was stored by a newer thornbench (format {entry['format']}). Upgrade.")
                if (entry["key"], entry["draw"]) != (self.path.name, draw):
                    raise ValueError
                yield _run(entry)
            except FileNotFoundError:
                pass
            except _DAMAGE:
                if not quiet:
                    logger.warning("The stored draw %d is damaged and will be retrained: %s", draw, path)

    def label(self) -> Label | None:
        with suppress(OSError):
            for path in self.path.glob("draw-*.json.gz"):
                with suppress(*_DAMAGE):
                    entry = _entry(path)
                    made = entry["provenance"]
                    since_release = made.get("revision", 0), made.get("study", "")
                    return Label(made["parameters"], made.get("name", ""), entry["format"], *since_release)
        return None

    def remember(self, kind: str, fact: object) -> None:
        """Keep a fact about all its runs. Each has a file of its own, so that two writers cannot undo each other."""
        path = self.path / f"{kind}-{digest(fact)}.json"
        if not path.exists():
            write_atomically(path, json.dumps(fact).encode())

    def recall(self, kind: str) -> list[Any]:
        """A fact that is damaged comes back as None."""
        facts = []
        for path in sorted(self.path.glob(f"{kind}-*.json")):
            try:
                facts.append(json.loads(path.read_bytes()))
            except _DAMAGE:
                facts.append(None)
        return facts

    def studies(self) -> list[str]:
        """The study files that have used it. An empty name stands for a user that is not known."""
        label = self.label()
        return [label.study if label else "", *(name or "" for name in self.recall("study"))]

    def set_aside(self) -> None:
        """Out of use, but kept until the store is pruned."""
        with suppress(FileNotFoundError):
            self.path.rename(self.path.with_name(f"{self.path.name}-replaced-{uuid.uuid4().hex[:8]}"))

    @property
    def is_set_aside(self) -> bool:
        return "-replaced-" in self.path.name


def folders(root: Path) -> list[Folder]:
    """Oldest first. Whatever else is in the store's folder is not ours."""
    with suppress(FileNotFoundError, NotADirectoryError):
        ours = [path for path in root.iterdir() if _FOLDER.fullmatch(path.name) and path.is_dir()]
        return [Folder(path) for path in sorted(ours, key=lambda path: path.stat().st_mtime_ns)]
    return []


def _entry(path: Path) -> dict[str, Any]:
    return json.loads(gzip.decompress(path.read_bytes()))


def _notes(result: dict[str, Any]) -> list[str]:
    if "note_kinds" not in result:
        return [migrated_note(text) for text in result["notes"]]
    kinds = result["note_kinds"]
    return [reworded(text, *kinds[text]) if text in kinds else text for text in result["notes"]]


def _run(entry: dict[str, Any]) -> Run:
    result = migrated_result(entry) if entry["format"] == 1 else entry["result"]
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
