"""A worker process, seen from outside. When it crashes or hangs, the draw and seed that it was on are known."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from thornbench.core.errors import RunError
from thornbench.core.fingerprint import PACKAGE
from thornbench.core.runs import MODEL, Run
from thornbench.running.job import Slot
from thornbench.running.parcel import Parcel

LAST_LINES = 8
OUTPUT_BYTES = 1_000_000  # far more than a crash dump, which comes after the user's own lines
IDLE_SECONDS = 300
_PROGRAM = "import sys; sys.path.append(sys.argv.pop()); from thornbench.running.child import serve; serve()"

_idle: list["Process"] = []


class InWorkerError(Exception):
    """The traceback of a failure in a worker process, as text."""


class Process:
    def __init__(self) -> None:
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - as long-lived as the process
        command = [sys.executable, "-P", "-u", "-c", _PROGRAM, str(PACKAGE.parent)]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._output}
        self._child: Any = subprocess.Popen(command, start_new_session=True, **pipes)
        self._token, self._timed_out, self._killed = "", False, False
        self.expiry: threading.Timer | None = None

    def kill(self) -> None:
        """With everything that it has started."""
        self._killed = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL) if hasattr(os, "killpg") else self._child.kill()

    def end(self) -> None:
        """An idle worker leaves when its pipe closes, and so can tidy up."""
        with suppress(OSError, subprocess.TimeoutExpired):
            self._child.stdin.close()
            self._child.wait(timeout=0.05)
        if self._child.poll() is None:
            self.kill()
        self._child.wait()
        self._child.stdout.close()
        self._output.close()

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._child.poll() is None

    def close_job(self, parcel: Parcel) -> None:
        if self.is_alive and self._token == parcel.token:
            self.run(parcel, [])

    def run(self, parcel: Parcel, slots: Sequence[Slot]) -> list[Run]:
        is_new, self._token = parcel.token != self._token, parcel.token
        surroundings = (os.getcwd(), sys.path, dict(os.environ)) if is_new else None  # noqa: PTH109
        where, timer = None, threading.Timer(0, print)
        try:
            pickle.dump((parcel if is_new else None, surroundings, slots), self._child.stdin)
            self._child.stdin.flush()
            while (message := pickle.load(self._child.stdout))[0] == "starting":
                where = message[1]
                if parcel.timeout:
                    timer.cancel()
                    (timer := threading.Timer(parcel.timeout, self._time_out)).start()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._death(parcel, slots, where) from None
        except BaseException:
            self.kill()
            raise
        finally:
            timer.cancel()
        last_lines = self._pass_on_output(parcel)
        if message[0] == "done":
            return message[1]
        self._token = ""  # it may not have opened the parcel
        kind, text, trace = message[1]
        raise kind(text + last_lines) from InWorkerError(trace) if trace else None

    def _time_out(self) -> None:
        self._timed_out = True
        self.kill()

    def _death(self, parcel: Parcel, slots: Sequence[Slot], where: tuple[int, int] | None) -> RunError:
        code = self._child.wait()
        self.kill()
        cause = f"it ran past its timeout of {parcel.timeout:g} seconds." if self._timed_out else ending(code)
        draw, seed = where or (slots[0].draw if slots else 0, 0)
        which = f"Draw {draw}" + ("" if parcel.is_experiment or parcel.name == MODEL else f" of '{parcel.name}'")
        died = "" if self._timed_out else "A worker process died: "
        return RunError(f"{which} failed{f' at seed {seed}' * bool(seed)}: {died}{cause}{self._pass_on_output(parcel)}")

    def _pass_on_output(self, parcel: Parcel) -> str:
        """A model's output is shown. An experiment's is held back, but for its last lines when it fails."""
        size = os.fstat(self._output.fileno()).st_size
        self._output.seek(max(0, size - OUTPUT_BYTES))
        text = self._output.read().decode(errors="replace")
        self._output.truncate(self._output.seek(0))  # the worker shares this position
        text, _, crash = text.partition("Fatal Python error")
        if not parcel.is_experiment:
            sys.stderr.write(text)
            text = ""
        lines = [line.rstrip()[:200] for line in text.splitlines() if line.strip()][-LAST_LINES:]
        lines += [line.strip() for line in crash.splitlines() if line.startswith("  File")][:1]
        return "".join(f"\n  | {line}" for line in lines)


def ending(code: int) -> str:
    """How a process ended, from its return code."""
    if code >= 0:
        return f"it exited with code {code}."
    name = signal.Signals(-code).name
    if name == "SIGKILL":
        return "it was killed (SIGKILL), perhaps for want of memory. Try fewer jobs."
    return f"it crashed ({name}: {str(signal.strsignal(-code)).lower()})."


@contextmanager
def borrowed() -> Iterator[Process]:
    """Starting one takes seconds, so they are kept for a while between runs."""
    process = None
    while process is None or not process.is_alive:
        try:
            process = _idle.pop()
            if process.expiry:
                process.expiry.cancel()
        except IndexError:
            process = Process()
            break
    try:
        yield process
    finally:
        if process.is_alive:
            process.expiry = threading.Timer(IDLE_SECONDS, _dismiss, [process])
            process.expiry.daemon = True
            process.expiry.start()
            _idle.append(process)
        else:
            process.end()


def _dismiss(process: Process) -> None:
    with suppress(ValueError):
        _idle.remove(process)
        process.end()


@atexit.register
def _dismiss_all() -> None:
    for process in list(_idle):
        _dismiss(process)
