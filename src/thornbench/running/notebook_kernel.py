"""One Python kernel, from this environment, on which papermill runs notebook after notebook."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.running.records import RECORDS_VARIABLE

KERNEL = "python3"
ENGINE = "thornbench"
START_SECONDS = 120
LONGEST_SOCKET_FOLDER = 80  # the whole path of a socket has about 100 bytes
_RESET = "get_ipython().reset(new_session=True)"
_THOROUGH_RESET = f"{_RESET}; __import__('importlib').import_module('thornbench.running.notebook_reset').reset()"


def prefer_own_kernel(folder: Path) -> None:
    """A user's own `python3` kernelspec would otherwise win, and may not have thornbench."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=ERROR"]
    spec = {"argv": command, "display_name": "Python 3", "language": "python"}
    write_atomically(folder / "kernels" / KERNEL / "kernel.json", json.dumps(spec).encode())
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))


@contextmanager
def reused_kernel(folder: Path, records: Path | None = None) -> Iterator[Callable[..., Any]]:
    """A function that executes a notebook with parameters. A fresh kernel would import torch every time.

    With `records`, the notebooks are the user's: `tb.record` writes there, and more is reset between them.
    """
    import nbformat
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from jupyter_core.utils import run_sync
    from papermill.clientwrap import PapermillNotebookClient
    from papermill.engines import Engine, papermill_engines

    with tempfile.TemporaryDirectory() as sockets:
        over_files = os.name != "nt" and len(os.fsencode(sockets)) <= LONGEST_SOCKET_FOLDER
        transport = {"transport": "ipc", "ip": str(Path(sockets) / "kernel")} if over_files else {}
        own_kernel = KernelSpecManager(kernel_dirs=[])
        manager = AsyncKernelManager(kernel_name=KERNEL, kernel_spec_manager=own_kernel, **transport)
        run_sync(manager.start_kernel)(
            cwd=str(folder),
            env=os.environ | ({RECORDS_VARIABLE: str(records)} if records else {}),
            extra_arguments=["--HistoryManager.hist_file=:memory:", "--log-level=ERROR"],
        )
        client = manager.client()

        class ReusedKernel(Engine):
            @classmethod
            def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
                reply = run_sync(client.execute_interactive)(_THOROUGH_RESET if records else _RESET, silent=True)
                if reply["content"]["status"] != "ok":
                    raise RunError(f"The kernel could not be reset between two runs: {reply['content'].get('evalue')}")
                streams = {name: options[name] for name in ("stdout_file", "stderr_file")}
                notebook = PapermillNotebookClient(
                    nb_man, km=manager, kernel_name=kernel_name, record_timing=False, **streams
                )
                notebook.kc = client
                notebook.execute()

        def execute(notebook: Path | str, parameters: Mapping[str, Any], echo: Any = None) -> Any:
            """`notebook` is a file, or its text. What it prints is also written to `echo`."""
            # A notebook object and no output path, because papermill reads braces in paths as a template.
            text = notebook if isinstance(notebook, str) else notebook.read_text(encoding="utf-8")
            options = {"kernel_name": KERNEL, "progress_bar": False, "stdout_file": echo, "stderr_file": echo}
            source = nbformat.reads(text, as_version=4)
            return papermill.execute_notebook(source, None, dict(parameters), engine_name=ENGINE, **options)

        try:
            client.start_channels()
            run_sync(client.wait_for_ready)(timeout=START_SECONDS)
            papermill_engines.register(ENGINE, ReusedKernel)
            yield execute
        finally:
            client.stop_channels()
            if manager.has_kernel:
                run_sync(manager.shutdown_kernel)(now=True)
