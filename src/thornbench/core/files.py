"""Writing a file so that it is whole or absent."""

import uuid
from contextlib import suppress
from pathlib import Path

from thornbench.core.errors import RunError


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, whoever else is writing and whenever we are killed."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.write_bytes(content)
        temporary.replace(path)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Free some disk space or check the folder's "
            "permissions, then run again. Finished draws are kept."
        ) from None
