"""Finished draws on disk: one small file each, whole or absent."""

import gzip
import json
import logging
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically

FORMAT = 1
Entry = dict[str, Any]

logger = logging.getLogger("thornbench")


@dataclass(frozen=True)
class Store:
    """The draws of one job, in a folder named after its key. Gzip's checksum detects damage."""

    root: Path
    key: str

    def path(self, draw: int) -> Path:
        return self.root / self.key / f"draw-{draw:06}.json.gz"

    def write(self, entry: Entry) -> None:
        text = json.dumps({"format": FORMAT, "key": self.key, **entry}, allow_nan=False)
        write_atomically(self.path(entry["draw"]), gzip.compress(text.encode(), compresslevel=1))

    def read(self, draws: Iterable[int]) -> dict[int, Entry]:
        """Those of the draws that are stored and sound."""
        return {draw: entry for draw in draws if (entry := self._read(draw))}

    def _read(self, draw: int) -> Entry | None:
        path = self.path(draw)
        try:
            entry = json.loads(gzip.decompress(path.read_bytes()))
            if entry["format"] > FORMAT:
                raise RunError(f"{path} was stored by a newer thornbench (format {entry['format']}). Upgrade.")
            if (entry["key"], entry["draw"]) == (self.key, draw) and entry["result"] and entry["provenance"]:
                return entry
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
            pass
        logger.warning("The stored draw %d is damaged and will be retrained: %s", draw, path)
        return None
