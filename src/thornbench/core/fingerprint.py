"""Short digests of plain values and of files."""

import functools
import hashlib
import json
from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def watched_digest(path: Path) -> str:
    """For a file that is asked about before every run: a large one is read again only once it has been touched."""
    status = path.stat()
    if status.st_size < 1_000_000:
        return file_digest(path)
    return _remembered(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=100_000)
def _remembered(path: Path, *_touched: int) -> str:
    return file_digest(path)
