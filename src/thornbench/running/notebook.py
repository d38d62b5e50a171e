"""An experiment that is a notebook, run through papermill."""

import ast
import json
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from thornbench.core.errors import InputError, SeedError
from thornbench.core.fingerprint import digest
from thornbench.core.references import imports, local_files
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprint
from thornbench.running.experiment_jobs import ExperimentJob
from thornbench.running.notebook_kernel import reused_kernel

LARGEST_BYTES = 200_000_000


def read_notebook(path: Path) -> str:
    """As JSON, without its outputs."""
    import nbformat

    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{path.name} is over the limit of {LARGEST_BYTES:,} bytes. Clear its outputs.")
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except OSError as error:
        raise InputError(f"experiment.notebook: cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"experiment.notebook: {path.name} is not a Jupyter notebook. Save it as .ipynb.") from None
    if notebook.metadata.get("kernelspec", {}).get("language", "python").lower() != "python":
        raise InputError(f"experiment.notebook: {path.name} is not in Python. Run it through a `command`.")
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook)


def _python(cell: dict[str, Any]) -> str:
    """Less the lines that only IPython understands."""
    return "\n".join(line for line in cell["source"].splitlines() if not line.lstrip().startswith(("%", "!")))


@dataclass(frozen=True)
class NotebookJob(ExperimentJob):
    path: Path
    source: str

    kind: ClassVar[str] = "notebook"

    @property
    def title(self) -> str:
        return self.path.name

    @cached_property
    def _code_cells(self) -> list[dict[str, Any]]:
        return [cell for cell in json.loads(self.source)["cells"] if cell["cell_type"] == "code"]

    @cached_property
    def parameters(self) -> set[str]:
        """Papermill only warns of a name that is not among these, and would run the default draw every time."""
        cells = [cell for cell in self._code_cells if "parameters" in cell["metadata"].get("tags", ())]
        if not cells:
            raise InputError(
                f"{self.title} has no cell tagged `parameters`, so every draw would be the same. "
                "Put `draw = 1` in a cell of its own near the top, and give that cell the tag `parameters`."
            )
        try:
            nodes = ast.walk(ast.parse(_python(cells[0])))
        except SyntaxError as error:
            raise InputError(f"{self.title}: its `parameters` cell, line {error.lineno}: {error.msg}.") from None
        return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}

    def require_parameters(self) -> None:
        varied = ("draw", "seed") if self.seeds > 1 else ("draw",)
        for name in (*varied, *self.params):
            if name not in self.parameters:
                raise InputError(
                    f"{self.title}: its `parameters` cell does not set `{name}`. Add `{name} = 1`, and use it."
                )

    def code(self) -> Fingerprint:
        return fingerprint(
            [(cell["source"], "parameters" in cell["metadata"].get("tags", ())) for cell in self._code_cells]
        )

    def files_now(self) -> str:
        modules: list[str] = []
        for cell in self._code_cells:
            with suppress(SyntaxError):
                modules += imports(_python(cell))
        return digest(
            super().files_now(), sorted(local_files(modules, self.path.parent, "experiment.notebook").items())
        )

    def as_it_reads_now(self, run: Run) -> Run:
        """Editing the prose or the tags reruns nothing."""
        if run.notebook is None:
            return run
        notebook, cells = json.loads(run.notebook), []
        executed = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        for cell in json.loads(self.source)["cells"]:
            if cell["cell_type"] == "code":
                done = executed.pop(0)
                cell.update(outputs=done["outputs"], execution_count=done["execution_count"])
            cells.append(cell)
            if (
                cell["cell_type"] == "code"
                and executed
                and "injected-parameters" in executed[0]["metadata"].get("tags", ())
            ):
                cells.append(executed.pop(0))
        return replace(run, notebook=json.dumps(notebook | {"cells": cells}))

    @cached_property
    def _session(self) -> tuple[ExitStack, Any, Path]:
        held = ExitStack()
        records = Path(held.enter_context(tempfile.TemporaryDirectory())) / "records.jsonl"
        return held, held.enter_context(reused_kernel(self.path.parent, records)), records

    def warm_up(self) -> None:
        _ = self._session

    def close(self) -> None:
        if session := vars(self).pop("_session", None):
            session[0].close()

    def call(self, draw: int, seed: int) -> tuple[Any, str]:
        from nbclient.exceptions import DeadKernelError
        from papermill import PapermillExecutionError

        _, execute, records = self._session
        records.write_bytes(b"")
        given = {name: value for name, value in {"draw": draw, "seed": seed}.items() if name in self.parameters}
        try:
            notebook = execute(self.source, given | self.params, sys.stderr)
        except PapermillExecutionError as error:
            raise SeedError(
                seed, f"{self.title}, cell {error.exec_count}: {error.ename}: {error.evalue[:600]}"
            ) from None
        except DeadKernelError:
            self.close()
            raise SeedError(seed, f"the kernel of {self.title} died: it crashed, exited or was killed.") from None
        if any(output.get("ename") == "SystemExit" for cell in notebook.cells for output in cell.get("outputs", ())):
            raise SeedError(seed, f"{self.title} exited before its last cell.")  # papermill forgives sys.exit(0)
        lines = records.read_text(encoding="utf-8").splitlines()
        if not lines:
            raise SeedError(seed, f"{self.title} recorded nothing. Call tb.record(score) for each number.")
        notebook.metadata.pop("papermill", None)
        return list(map(json.loads, lines)), json.dumps(notebook)
