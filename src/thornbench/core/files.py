"""Writing files: whole or absent, and with text that stays text."""

import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from thornbench.core.errors import RunError

if TYPE_CHECKING:
    import pandas as pd

FIGURE_MARK = "Drawn by thornbench"  # in the metadata of a figure, so that a later one may replace it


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


def to_csv(frame: "pd.DataFrame") -> str:
    """CSV in which no text can become a spreadsheet formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    text_columns = frame.select_dtypes(exclude="number").columns
    safe = frame.assign(**{name: frame[name].map(as_text) for name in text_columns})
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")
