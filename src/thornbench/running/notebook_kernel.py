"""One Python kernel, from this environment, on which papermill runs notebook after notebook."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thornbench.core.files import write_atomically

KERNEL = "python3"
ENGINE = "thornbench"
START_SECONDS = 120


def prefer_own_kernel(folder: Path) -> None:
    """A user's own `python3` kernelspec would otherwise win, and may not have thornbench."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=ERROR"]
    spec = {"argv": command, "display_name": "Python 3", "language": "python"}
    write_atomically(folder / "kernels" / KERNEL / "kernel.json", json.dumps(spec).encode())
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))


@contextmanager
def reused_kernel(folder: Path) -> Iterator[Callable[[Path, Mapping[str, Any]], Any]]:
    """A function that executes a notebook with parameters. A fresh kernel would import torch every time."""
    import papermill
    from jupyter_client.manager import AsyncKernelManager
    from jupyter_core.utils import run_sync
    from papermill.clientwrap import PapermillNotebookClient
    from papermill.engines import Engine, papermill_engines

    with tempfile.TemporaryDirectory() as sockets:
        transport = {} if os.name == "nt" else {"transport": "ipc", "ip": str(Path(sockets) / "kernel")}
        manager = AsyncKernelManager(kernel_name=KERNEL, **transport)
        run_sync(manager.start_kernel)(cwd=str(folder), extra_arguments=["--HistoryManager.hist_file=:memory:"])
        client = manager.client()

        class ReusedKernel(Engine):
            @classmethod
            def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **_: Any) -> None:
                run_sync(client.execute_interactive)("get_ipython().reset(new_session=True)", silent=True)
                notebook = PapermillNotebookClient(nb_man, km=manager, kernel_name=kernel_name, record_timing=False)
                notebook.kc = client
                notebook.execute()

        def execute(template: Path, parameters: Mapping[str, Any]) -> Any:
            import nbformat

            # A notebook object and no output path, because papermill reads braces in paths as a template.
            source = nbformat.read(template, as_version=4)
            return papermill.execute_notebook(
                source, None, dict(parameters), engine_name=ENGINE, kernel_name=KERNEL, progress_bar=False
            )

        try:
            client.start_channels()
            run_sync(client.wait_for_ready)(timeout=START_SECONDS)
            papermill_engines.register(ENGINE, ReusedKernel)
            yield execute
        finally:
            client.stop_channels()
            if manager.has_kernel:
                run_sync(manager.shutdown_kernel)(now=True)
