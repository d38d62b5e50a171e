"""Short digests of plain values and of files."""

import hashlib
import json
import os
import time
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
_SECOND = 10**9

# The signature and the digest of each file that has been read, by `path_key`. A store carries them between processes.
KNOWN_DIGESTS: dict[str, list[str]] = {}


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:  # noqa: PTH123 - a Path for each of many files costs more than reading them
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_key(path: str) -> str:
    """A name for an absolute path that does not give the path away."""
    return hashlib.blake2b(os.fsencode(path), digest_size=8).hexdigest()


def signature(status: os.stat_result) -> str:
    """What any write to a file changes, even one that puts its time of modification back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def watched_digest(path: str | Path, status: os.stat_result | None = None) -> str:
    """The digest of a file, which is read again only once it has been touched."""
    path = os.path.abspath(path)  # noqa: PTH100
    status = status or os.stat(path)  # noqa: PTH116
    key, touched = path_key(path), signature(status)
    known = KNOWN_DIGESTS.get(key)
    if known and known[0] == touched:
        return known[1]
    # A second write within one tick of the file system's clock would leave the signature as it is.
    tick = _SECOND // 20 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    is_settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    found = file_digest(path)
    if is_settled:
        KNOWN_DIGESTS[key] = [touched, found]
    return found
