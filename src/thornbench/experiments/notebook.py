"""An experiment that is a notebook, run through papermill."""

import ast
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from thornbench.core import limits, progress
from thornbench.core.errors import InputError, SeedError
from thornbench.core.runs import Run
from thornbench.display.counted import listed
from thornbench.experiments import notebook_kernel
from thornbench.experiments.jobs import ExperimentJob
from thornbench.experiments.records import RECORDS_VARIABLE
from thornbench.usercode.fingerprints import Fingerprint, fingerprint
from thornbench.usercode.names import texts_in_cell
from thornbench.usercode.references import imports, local_files, scratch

# Packages that work after a fork, and whose entropy `kernel_server` renews. Any other is imported by each run itself.
_SHAREABLE = {
    *sys.stdlib_module_names,
    *("IPython", "joblib", "matplotlib", "numpy", "pandas", "scipy", "seaborn", "sklearn", "statsmodels"),
    *("thornbench", "torch"),
}
_STARTUP = Path(__file__).with_name("kernel_startup.py")


def read_notebook(path: Path) -> str:
    """Read a notebook, and give it as JSON without its outputs."""
    import nbformat

    try:
        if path.stat().st_size > limits.JSON_BYTES:
            raise InputError(f"{path.name} is over the limit of {limits.JSON_BYTES:,} bytes. Clear its outputs.")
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
    """A cell's source, less the lines that only IPython understands."""
    return "\n".join(line for line in cell["source"].splitlines() if not line.lstrip().startswith(("%", "!")))


def _statements(cell: dict[str, Any]) -> list[ast.stmt]:
    """A cell's statements, with IPython's own syntax as the calls that it stands for."""
    from IPython.core.inputtransformer2 import TransformerManager

    return ast.parse(TransformerManager().transform_cell(cell["source"])).body


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _is_inert(statement: ast.stmt) -> bool:
    """Whether it cannot bear on a later import: it names plain values, or asks for the default plots."""
    if ast.unparse(statement) == "get_ipython().run_line_magic('matplotlib', 'inline')":
        return True
    is_plain = not any(isinstance(node, ast.Call | ast.Attribute | ast.Subscript) for node in ast.walk(statement))
    return is_plain and isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr)


@dataclass(frozen=True)
class NotebookJob(ExperimentJob):
    """A notebook, each of whose runs has a kernel of its own."""

    path: Path
    source: str
    _servers: list[notebook_kernel.KernelServer] = field(default_factory=list, init=False, compare=False)  # one at most

    kind: ClassVar[str] = "notebook"
    runs_a_program: ClassVar[bool] = True

    @property
    def home(self) -> Path:
        return self.path.parent

    @property
    def title(self) -> str:
        return self.path.name

    @cached_property
    def _code_cells(self) -> list[dict[str, Any]]:
        return [cell for cell in json.loads(self.source)["cells"] if cell["cell_type"] == "code"]

    @cached_property
    def _parameters_cell(self) -> dict[str, Any]:
        cells = [cell for cell in self._code_cells if "parameters" in cell["metadata"].get("tags", ())]
        if not cells:
            raise InputError(
                f"{self.title} has no cell tagged `parameters`, so every draw would be the same. "
                "Put `draw = 1` in a cell of its own near the top, and give that cell the tag `parameters`."
            )
        return cells[0]

    @cached_property
    def parameters(self) -> set[str]:
        """The names that its `parameters` cell sets. Papermill only warns of any other, and runs the default draw."""
        try:
            return {name for each in _statements(self._parameters_cell) for name in _names(each, ast.Store)}
        except SyntaxError as error:
            raise InputError(f"{self.title}: its `parameters` cell, line {error.lineno}: {error.msg}.") from None

    def require_parameters(self) -> None:
        varied = ("draw", "seed") if self.seeds > 1 else ("draw",)
        for name in (*varied, *self.params):
            if name not in self.parameters:
                raise InputError(
                    f"{self.title}: its `parameters` cell does not set `{name}`. Add `{name} = 1`, and use it."
                )

    def _given(self, draw: int, seed: int) -> dict[str, Any]:
        counts = {name: value for name, value in {"draw": draw, "seed": seed}.items() if name in self.parameters}
        return counts | self.params

    @cached_property
    def _used_too_soon(self) -> set[str]:
        """The given names that the `parameters` cell itself uses. Papermill sets them only after that cell."""
        used = {name for each in _statements(self._parameters_cell) for name in _names(each, ast.Load)}
        return used & set(self._given(1, 1))

    def _source_for(self, given: dict[str, Any]) -> str:
        """The notebook, with each name that is used too soon set just after its default."""
        from papermill.translators import PythonTranslator

        if not self._used_too_soon:
            return self.source
        lines = []
        for statement in _statements(self._parameters_cell):
            names = sorted(_names(statement, ast.Store) & self._used_too_soon)
            lines += [
                ast.unparse(statement),
                *(f"{name} = {PythonTranslator.translate(given[name])}" for name in names),
            ]
        notebook = json.loads(self.source)
        notebook["cells"][notebook["cells"].index(self._parameters_cell)]["source"] = "\n".join(lines)
        return json.dumps(notebook)

    def _opening_imports(self) -> Iterator[str]:
        """The imports before any code that could bear on them, as setting a variable of the environment does."""
        with suppress(SyntaxError):
            for statement in (each for cell in self._code_cells for each in _statements(cell)):
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    packages = {name.partition(".")[0] for name in imports(ast.unparse(statement))}
                    if not packages <= _SHAREABLE or local_files(packages, self.home, "experiment.notebook"):
                        return
                    yield ast.unparse(statement)
                elif not _is_inert(statement):
                    return

    def identity(self) -> dict[str, Any]:
        if not self._used_too_soon:
            return super().identity()
        names = listed(f"`{name}`" for name in sorted(self._used_too_soon))
        return super().identity() | {"corrected": f"its `parameters` cell saw only the default of {names}"}

    def code(self) -> Fingerprint:
        cells = [(cell["source"], "parameters" in cell["metadata"].get("tags", ())) for cell in self._code_cells]
        code = fingerprint(cells)
        code.texts = frozenset(text for source, _ in cells for text in texts_in_cell(source))
        return code

    def scripts_now(self) -> list[tuple[str, bytes]]:
        modules: list[str] = []
        for cell in self._code_cells:
            with suppress(SyntaxError):
                modules += imports(_python(cell))
        return sorted(local_files(modules, self.path.parent, "experiment.notebook").items())

    def as_it_reads_now(self, run: Run) -> Run:
        """A stored run with today's prose and tags, since editing those reruns nothing."""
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

    def warm_up(self) -> None:
        if notebook_kernel.CAN_FORK and not self._servers:
            self._servers.append(notebook_kernel.KernelServer(self.home, list(self._opening_imports())))

    def close(self) -> None:
        while self._servers:
            self._servers.pop().close()

    def call(self, draw: int, seed: int) -> tuple[Any, str]:
        progress.finished()
        with tempfile.TemporaryDirectory(prefix="", dir=scratch(), ignore_cleanup_errors=True) as temporary:
            records = Path(temporary) / "records.jsonl"
            records.touch()
            environment = {RECORDS_VARIABLE: str(records), "TMPDIR": temporary, "PYTHONSTARTUP": str(_STARTUP)}
            notebook = self._executed(draw, seed, environment)
            lines = records.read_text(encoding="utf-8").splitlines()
        if any(output.get("ename") == "SystemExit" for cell in notebook.cells for output in cell.get("outputs", ())):
            raise SeedError(seed, f"{self.title} exited before its last cell.")  # papermill forgives sys.exit(0)
        if not lines:
            raise SeedError(seed, f"{self.title} recorded nothing. Call tb.record(score) for each number.")
        notebook.metadata.pop("papermill", None)
        return list(map(json.loads, lines)), json.dumps(notebook)

    def _executed(self, draw: int, seed: int, environment: dict[str, str]) -> Any:
        from nbclient.exceptions import DeadKernelError
        from papermill import PapermillExecutionError

        given, server = self._given(draw, seed), next(iter(self._servers), None)
        try:
            with notebook_kernel.kernel(self.home, environment, server, sockets_in=scratch()) as execute:
                progress.starting(draw, seed)  # the timeout is for the notebook, and not for its kernel's start
                notebook = execute(self._source_for(given), given, sys.stderr)
                progress.finished()
                return notebook
        except PapermillExecutionError as error:
            cause = f"{self.title}, cell {error.exec_count}: {error.ename}: {error.evalue[:600]}"
            raise SeedError(seed, cause) from None
        except DeadKernelError:
            raise SeedError(seed, f"the kernel of {self.title} died: it crashed, exited or was killed.") from None
