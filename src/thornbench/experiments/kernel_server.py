"""A program that imports a notebook's packages once, and forks a kernel for each run. It runs no code of the user's.

Its arguments are import statements. It reads a kernel's arguments and environment as a line of JSON, and answers with
the kernel's process id.
"""

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # this folder, whose modules would hide the notebook's

import builtins
import gc
import json
import os
import signal
import tempfile
import warnings
from contextlib import suppress
from types import SimpleNamespace

from ipykernel import kernelapp
from ipykernel.iostream import OutStream

LONGEST_WRITE = 100_000


class BriefStream(OutStream):
    """Only the end of a long text is kept in the notebook, so no more is sent."""

    def write(self, string: str) -> int:
        super().write(string[-LONGEST_WRITE:] if isinstance(string, str) else string)
        return len(string)


def import_as_in_a_kernel(statements: list[str]) -> None:
    """Matplotlib and pandas choose their defaults on import, by whether they are in a kernel."""
    os.environ["MPLBACKEND"] = os.environ.get("MPLBACKEND") or "module://matplotlib_inline.backend_inline"
    vars(builtins)["get_ipython"] = lambda: SimpleNamespace(kernel=None)
    with suppress(Exception):  # the notebook will meet the same error, and say where
        for statement in statements:
            exec(statement, {})
    del vars(builtins)["get_ipython"]
    gc.freeze()  # so that no kernel copies or collects these objects


def serve() -> tuple[list[str], dict[str, str]]:
    """Returns only in a forked process, with what its kernel was asked for."""
    with os.fdopen(os.dup(0)) as requests, os.fdopen(os.dup(1), "w") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        import_as_in_a_kernel(sys.argv[1:])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", file=answers, flush=True)
        for line in requests:
            with warnings.catch_warnings(action="ignore"):  # of BLAS's idle threads, which it restarts after a fork
                kernel = os.fork()
            if not kernel:
                return json.loads(line)
            print(kernel, file=answers, flush=True)
    sys.exit()


def become_kernel(arguments: list[str], environment: dict[str, str]) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.update(environment)
    tempfile.tempdir = None
    # In a new process these would start from the system's entropy. Python sees to `random` itself.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    sys.argv[:] = ["ipykernel_launcher", *arguments]
    kernelapp.launch_new_instance(outstream_class="__main__.BriefStream", parent_handle=os.getppid())


if __name__ == "__main__":
    become_kernel(*serve())
