"""Run `draw.ipynb` through papermill once a draw. The executed notebooks become pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thornbench.core.errors import InputError, RunError
from thornbench.core.files import write_atomically
from thornbench.running.notebook_kernel import reused_kernel
from thornbench.running.runner import progress_bar


def page_paths(book: Path, draws: Sequence[int], unit: str) -> list[Path]:
    """Zero-padded, so that the table of contents lists them in order."""
    digits = max(3, len(str(max(draws))))
    return [book / "draws" / f"{unit}-{draw:0{digits}}.ipynb" for draw in draws]


def write_pages(book: Path, draws: Sequence[int], unit: str) -> None:
    import nbformat
    from nbclient.exceptions import DeadKernelError
    from nbformat.reader import NotJSONError
    from papermill import PapermillExecutionError

    template = book / "draw.ipynb"
    for old in (book / "draws").glob("*-[0-9]*.ipynb"):
        old.unlink()
    with reused_kernel(book) as execute, progress_bar(f"Running a notebook a {unit}", len(draws)) as bar:
        for draw, path in zip(draws, page_paths(book, draws, unit), strict=True):
            try:
                notebook = execute(template, {"draw": draw})
            except PapermillExecutionError as error:
                kind = InputError if error.ename == "InputError" else RunError
                cause = error.evalue if error.ename in ("InputError", "RunError") else f"{error.ename}: {error.evalue}"
                raise kind(f"{template.name} failed on {unit} {draw}. {cause[:600]}") from None
            except DeadKernelError:
                raise RunError(f"The kernel died on {unit} {draw}, perhaps for want of memory.") from None
            except NotJSONError:
                raise InputError(
                    f"{template} is not a notebook. Restore it, or copy a new one from `thornbench init`."
                ) from None
            if any(output.output_type == "error" for cell in notebook.cells for output in cell.get("outputs", ())):
                raise RunError(f"{template.name} exited early on {unit} {draw}.")  # papermill forgives sys.exit(0)
            _make_page(notebook, f"{unit.capitalize()} {draw}")
            write_atomically(path, nbformat.writes(notebook).encode())
            bar.update()


def _make_page(notebook: Any, title: str) -> None:
    """Retitle it, and fold the defaults away: only the injected parameters were used."""
    first = notebook.cells[0]
    if first.cell_type == "markdown" and first.source.startswith("# "):
        first.source = f"# {title}\n" + first.source.partition("\n")[2]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.metadata["tags"].append("remove-cell")
    notebook.metadata.pop("papermill", None)
