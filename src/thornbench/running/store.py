"""Finished runs on disk: one small file each, whole or absent, in a folder for each job."""

import gzip
import json
import logging
import re
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thornbench.compat import store as format_1
from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.core.runs import Diagnostics, Run, Series

FORMAT = 2
_FOLDER = re.compile(r"[0-9a-f]{20}(-replaced-\w+)?")
_FILE = re.compile(r"draw-(\d+)(-seed-\d+)?\.json\.gz")
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError, AttributeError)

logger = logging.getLogger("thornbench")


@dataclass(frozen=True)
class Label:
    """What a folder holds: the identity of its job, and what the study called that job."""

    identity: dict[str, Any]
    name: str
    format: int = FORMAT

    def describe(self) -> str:
        """Its settings, less the digests."""

        def settings(part: dict[str, Any]) -> str:
            plain = {
                key: value for key, value in part.items() if value and not re.fullmatch("[0-9a-f]{20,}", str(value))
            }
            return " ".join([plain.pop("kind", ""), *(f"{key}={value}" for key, value in plain.items())])

        parts = [settings(self.identity[key]) for key in ("experiment", "model", "data") if key in self.identity]
        return f"{self.name or 'model'}: {', on '.join(parts)}"


@dataclass(frozen=True)
class Folder:
    """The runs of one job, named after its key. Gzip's checksum detects damage."""

    path: Path

    def file(self, draw: int, first_seed: int = 1) -> Path:
        return self.path / f"draw-{draw:06}{f'-seed-{first_seed:04}' * (first_seed > 1)}.json.gz"

    def files(self) -> dict[int, list[Path]]:
        """By draw."""
        found = defaultdict(list)
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in sorted(self.path.iterdir(), key=lambda path: path.name):
                if match := _FILE.fullmatch(path.name):
                    found[int(match[1])].append(path)
        return dict(found)

    def write(self, run: Run, label: Label) -> None:
        result = {
            "seeds": [run.seeds.start, run.seeds.stop - 1],
            "scores": [[*series, values] for series, values in run.scores.items()],
            "diagnostics": {test: vars(found) for test, found in run.diagnostics.items()},
            "notes": run.notes,
            "notebook": run.notebook,
        }
        made = {"versions": run.versions, "seconds": run.seconds, "parameters": label.identity, "name": label.name}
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
                    return Label(
                        entry["provenance"]["parameters"], entry["provenance"].get("name", ""), entry["format"]
                    )
        return None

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
        found = [path for path in root.iterdir() if _FOLDER.fullmatch(path.name) and path.is_dir()]
        return [Folder(path) for path in sorted(found, key=lambda path: path.stat().st_mtime_ns)]
    return []


def _entry(path: Path) -> dict[str, Any]:
    return json.loads(gzip.decompress(path.read_bytes()))


def _run(entry: dict[str, Any]) -> Run:
    result = format_1.migrated_result(entry) if entry["format"] == 1 else entry["result"]
    return Run(
        entry["draw"],
        range(result["seeds"][0], result["seeds"][1] + 1),
        {Series(*address): values for *address, values in result["scores"]},
        {test: Diagnostics(**found) for test, found in result["diagnostics"].items()},
        result["notes"],
        entry["provenance"]["seconds"],
        entry["provenance"]["versions"],
        result.get("notebook"),
    )
