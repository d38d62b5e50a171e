"""Python kernels, from this environment, on which papermill runs notebooks."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from thornbench.core.errors import RunError
from thornbench.core.files import write_atomically
from thornbench.running.family import family, kill_all

KERNEL = "python3"
ENGINE = "thornbench"
START_SECONDS = 120
LONGEST_SOCKET_FOLDER = 80  # the whole path of a socket has about 100 bytes
LONGEST_TEXT = 100_000  # characters that are kept of one printed output, from its end
MOST_OUTPUTS = 100  # of a cell, past which printed text joins an earlier output
CAN_FORK = sys.platform == "linux"  # macOS's own libraries do not survive a fork


def prefer_own_kernel(folder: Path) -> None:
    """A user's own `python3` kernelspec would otherwise win, and may not have thornbench."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=ERROR"]
    spec = {"argv": command, "display_name": "Python 3", "language": "python"}
    write_atomically(folder / "kernels" / KERNEL / "kernel.json", json.dumps(spec).encode())
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))


class KernelServer:
    """The handle of `kernel_server.py`, which has run these import statements and forks kernels."""

    def __init__(self, folder: Path, imports: Sequence[str]) -> None:
        command = [sys.executable, str(Path(__file__).with_name("kernel_server.py")), *imports]
        self._process: Any = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._answer()

    def fork(self, arguments: Sequence[str], environment: Mapping[str, str]) -> int:
        print(json.dumps([arguments, environment]), file=self._process.stdin, flush=True)
        return int(self._answer())

    def _answer(self) -> str:
        line = self._process.stdout.readline()
        if not line:
            raise RunError("A kernel could not be started: importing the notebook's packages crashed, or was killed.")
        return line

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class _Forked(psutil.Process):
    """As much of a `Popen` as Jupyter asks of a kernel's process."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0

    def send_signal(self, sig: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(sig)


@contextmanager
def reused_kernel(folder: Path) -> Iterator[Callable[..., Any]]:
    """For the book's own notebook, which leaves nothing behind in a package. Only the variables are cleared."""
    with kernel(folder, clear=True) as execute:
        yield execute


@contextmanager
def kernel(
    folder: Path,
    environment: Mapping[str, str] | None = None,
    server: KernelServer | None = None,
    sockets_in: Path | None = None,
    clear: bool = False,
) -> Iterator[Callable[..., Any]]:
    """A new kernel, as a function that executes a notebook with parameters. It ends with all that it has started."""
    from jupyter_core.utils import run_sync

    with tempfile.TemporaryDirectory(dir=sockets_in) as sockets:
        manager = _manager(Path(sockets), server)
        run_sync(manager.start_kernel)(
            cwd=str(folder),
            env=os.environ | dict(environment or {}),
            extra_arguments=["--HistoryManager.hist_file=:memory:", "--log-level=ERROR"],
        )
        pid, client = manager.provisioner.pid, manager.client()

        def execute(notebook: Path | str, parameters: Mapping[str, Any], echo: Any = None) -> Any:
            """`notebook` is a file, or its text. What it prints is also written to `echo`."""
            if clear:
                run_sync(client.execute_interactive)("get_ipython().reset(new_session=True)", silent=True)
            text = notebook if isinstance(notebook, str) else notebook.read_text(encoding="utf-8")
            return _run_with_papermill(text, parameters, manager, client, echo)

        try:
            client.start_channels(stdin=False)  # so that input() fails, rather than waits
            run_sync(client.wait_for_ready)(timeout=START_SECONDS)
            yield execute
        finally:
            client.stop_channels()
            started = family(pid)
            # Given a moment, it flushes the notebook's open files and runs its exit handlers.
            run_sync(manager.shutdown_kernel)(now=clear)
            kill_all([*started, *family(pid)])


def _manager(sockets: Path, server: KernelServer | None) -> Any:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from jupyter_client.provisioning.local_provisioner import LocalProvisioner

    over_files = os.name != "nt" and len(os.fsencode(sockets)) <= LONGEST_SOCKET_FOLDER
    transport = {"transport": "ipc", "ip": str(sockets / "kernel")} if over_files else {}
    manager = AsyncKernelManager(
        kernel_name=KERNEL,
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        connection_file=str(sockets / "kernel.json"),
        **transport,
    )
    if server is None:
        return manager
    fork = server.fork

    class Forking(LocalProvisioner):
        async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
            self.pid = fork(cmd[cmd.index("-f") :], options["env"])
            self.process = _Forked(self.pid)
            return self.connection_info

    manager.provisioner = Forking(kernel_id=KERNEL, kernel_spec=manager.kernel_spec, parent=manager)
    return manager


def _run_with_papermill(text: str, parameters: Mapping[str, Any], manager: Any, client: Any, echo: Any) -> Any:
    import nbformat
    import papermill
    from papermill.clientwrap import PapermillNotebookClient
    from papermill.engines import Engine, papermill_engines

    class BoundedClient(PapermillNotebookClient):
        def output(self, outputs: list[Any], *message: Any) -> Any:
            added = super().output(outputs, *message)
            if added and added.output_type == "stream":
                _shorten(outputs)
            return added

    class OnOurKernel(Engine):
        @classmethod
        def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **_: Any) -> None:
            streams = {"stdout_file": echo, "stderr_file": echo}
            notebook = BoundedClient(nb_man, km=manager, kernel_name=kernel_name, record_timing=False, **streams)
            notebook.kc = client
            notebook.iopub_timeout = START_SECONDS  # much output can take long to arrive after its cell has ended
            notebook.execute()

    papermill_engines.register(ENGINE, OnOurKernel)
    # A notebook object and no output path, because papermill reads braces in paths as a template.
    source = nbformat.reads(text, as_version=4)
    options = {"engine_name": ENGINE, "kernel_name": KERNEL, "progress_bar": False}
    return papermill.execute_notebook(source, None, dict(parameters), **options)


def _shorten(outputs: list[Any]) -> None:
    """Keep a cell's printed text within bounds, once some has been added as its last output."""
    kept = outputs[-1]
    if len(outputs) > MOST_OUTPUTS:
        earlier = next((each for each in reversed(outputs[:-1]) if each.get("name") == kept.name), None)
        if earlier:
            earlier.text += outputs.pop().text
            kept = earlier
    if len(kept.text) > LONGEST_TEXT:
        kept.text = f"[Earlier text is left out.]\n{kept.text[-LONGEST_TEXT:]}"
