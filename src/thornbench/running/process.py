"""A worker process, from both sides, and the parcel in which a job travels to it."""

import atexit
import faulthandler
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedReader
from typing import Any, BinaryIO

from thornbench.core import progress
from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.fingerprint import PACKAGE, digest
from thornbench.core.runs import MODEL, Run
from thornbench.running.family import ending, family, kill_all
from thornbench.running.job import Job, Slot, timed_runs
from thornbench.usercode.fingerprints import fingerprints_in
from thornbench.usercode.references import SCRATCH_PREFIX, SCRATCH_VARIABLE, forget_users_modules

LAST_LINES = 8
OUTPUT_BYTES = 1_000_000  # far more than a crash dump, which comes after the user's own lines
IDLE_SECONDS = 300
_PROGRAM = "import sys; sys.path.append(sys.argv.pop()); from thornbench.running.process import serve; serve()"

_idle: list["Process"] = []


def library_digest() -> str:
    """A digest of all the library's code, as it stands on this machine's disk."""
    return digest(sorted(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")))


IMPORTED_LIBRARY = library_digest()


@dataclass(frozen=True)
class Parcel:
    """A job for another process, which checks that it is about to run the very code that was sent.

    `by_name` leaves the user's modules for the worker to import. `by_value` holds them as they are in memory.
    """

    name: str
    is_experiment: bool
    timeout: float | None
    thread_safe: bool
    key: str
    library: str
    by_name: bytes
    by_value: bytes | None
    has_modules: bool
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, job: Job, identity: dict[str, Any]) -> "Parcel":
        import cloudpickle

        try:
            by_name, by_value = cloudpickle.dumps(job), None
        except Exception as error:
            raise InputError(
                f"'{job.name}' cannot be sent to another process ({brief(error)}). Open files and connections inside "
                "the function, or define it in a file of its own."
            ) from None
        modules = {name: sys.modules[name] for each in fingerprints_in(identity) for name in sorted(each.modules)}
        added = [modules[name] for name in set(modules) - cloudpickle.list_registry_pickle_by_value()]
        try:
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            with suppress(Exception):  # then the worker's own import has to match
                by_value = cloudpickle.dumps((job, modules)) if modules else None
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
        about = job.name, job.is_experiment, job.timeout, job.thread_safe
        return cls(*about, digest(identity), IMPORTED_LIBRARY, by_name, by_value, bool(modules))

    def require_same_library(self) -> None:
        if {IMPORTED_LIBRARY, library_digest()} != {self.library}:
            raise RunError(
                "A worker has a different version of thornbench. Install the same one everywhere, "
                "then restart Python and any workers."
            )

    def open(self) -> Job:
        self.require_same_library()
        if not self.has_modules:
            return pickle.loads(self.by_name)
        with suppress(Exception, SystemExit):
            job = pickle.loads(self.by_name)
            if digest(job.identity()) == self.key:
                return job
        if self.by_value is None:
            raise RunError(
                "Your code, as a worker imports it, is not the code that is loaded here. Reload the module that you "
                'edited, or name the function as "module:function".'
            )
        job, modules = pickle.loads(self.by_value)
        sys.modules.update(modules)  # for imports inside functions
        return job


class InWorkerError(Exception):
    """The traceback of a failure in a worker process, as text."""


class Process:
    """A worker, seen from outside. When it crashes or hangs, the draw and seed that it was on are known."""

    def __init__(self) -> None:
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - as long-lived as the process
        command = [sys.executable, "-P", "-u", "-c", _PROGRAM, str(PACKAGE.parent)]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._output}
        self._scratch = tempfile.mkdtemp(prefix=SCRATCH_PREFIX)
        self._child: Any = subprocess.Popen(command, start_new_session=True, env=self._environment(), **pipes)
        self._token, self._timed_out, self._killed = "", False, False
        self._killing = threading.Lock()
        self.expiry: threading.Timer | None = None
        threading.Thread(target=self._outlive, daemon=True).start()

    def _environment(self) -> dict[str, str]:
        return os.environ | {SCRATCH_VARIABLE: self._scratch}

    def _outlive(self) -> None:
        """What a dead worker leaves behind may hold its pipe open, and we would wait for an answer for ever."""
        self._child.wait()
        self.kill()

    def kill(self) -> None:
        """With everything that it has started."""
        with self._killing:
            if not self._killed:
                self._killed = True
                kill_all(family(self._child.pid))

    def end(self) -> None:
        """An idle worker leaves when its pipe closes, and so can tidy up."""
        with suppress(OSError, subprocess.TimeoutExpired):
            self._child.stdin.close()
            self._child.wait(timeout=0.05)
        self.kill()
        self._child.wait()
        self._child.stdout.close()
        self._output.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._child.poll() is None

    def close_job(self, parcel: Parcel) -> None:
        if self.is_alive and self._token == parcel.token:
            self.run(parcel, [])
            if parcel.is_experiment and len(family(self._child.pid)) > 1:  # it has left something running
                self.kill()

    def run(self, parcel: Parcel, slots: Sequence[Slot]) -> list[Run]:
        is_new, self._token = parcel.token != self._token, parcel.token
        surroundings = (os.getcwd(), sys.path, self._environment()) if is_new else None  # noqa: PTH109
        where, timer = None, threading.Timer(0, print)
        try:
            pickle.dump((parcel if is_new else None, surroundings, slots), self._child.stdin)
            self._child.stdin.flush()
            while (message := pickle.load(self._child.stdout))[0] == "starting":
                where = message[1] if any(message[1]) else None
                timer.cancel()
                if parcel.timeout and where:
                    timer = threading.Timer(parcel.timeout, self._time_out)
                    timer.start()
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
        if self._timed_out:
            cause = f"it ran past its timeout of {parcel.timeout:g} seconds."
        else:
            cause = f"A worker process died: {ending(code)}"
        draw, seed = where or (slots[0].draw if slots else 0, 0)
        of_model = "" if parcel.is_experiment or parcel.name == MODEL else f" of '{parcel.name}'"
        at_seed = f" at seed {seed}" if seed else ""
        return RunError(f"Draw {draw}{of_model} failed{at_seed}: {cause}{self._pass_on_output(parcel)}")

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


@contextmanager
def borrowed() -> Iterator[Process]:
    """Starting one takes seconds, so they are kept for a while between runs."""
    process = None
    while process is None or not process.is_alive:
        try:
            process = _idle.pop()
            if process.expiry:
                process.expiry.cancel()
            if not process.is_alive:
                process.end()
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
def dismiss_idle() -> None:
    """End the workers that are waiting for a job, and so forget all that they have imported."""
    for process in list(_idle):
        _dismiss(process)


def serve() -> None:
    """The program of a worker: open parcels, run slots, and say before each seed which one it is."""
    # The pipes move out of the way of whatever the user's code reads or prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":  # nor may a forked process keep ours open
        os.register_at_fork(after_in_child=lambda: os.dup2(2, answers.fileno(), inheritable=False))
    faulthandler.enable(all_threads=False)
    worker, folder = os.getpid(), os.environ[SCRATCH_VARIABLE]
    threading.Thread(target=_end_with_parent, args=(os.getppid(), folder), daemon=True).start()
    try:
        _answer_requests(requests, answers)
    finally:
        if os.getpid() == worker:
            _tidy_up(folder)


def _answer_requests(requests: BufferedReader, answers: BinaryIO) -> None:
    def answer(*message: Any) -> None:
        answers.write(pickle.dumps(message))
        answers.flush()

    progress.report_to(lambda *where: answer("starting", where))
    own_modules, job = set(sys.modules), Job("", 0)
    while requests.peek(1):
        parcel, surroundings, slots = pickle.load(requests)
        try:
            if parcel:
                job.close()
                _adopt(*surroundings)
                forget_users_modules(own_modules)
                job = parcel.open()
            if not slots:
                job.close()
                forget_users_modules(own_modules)  # and their bytecode, which the next run's worker would trust
            answer("done", timed_runs(job, slots, in_worker=True) if slots else [])
        except ThornbenchError as error:
            answer("failed", (type(error), str(error), error.__cause__ and "".join(traceback.format_exception(error))))
        except Exception as error:
            answer("failed", (RunError, f"A worker process failed: {brief(error)}", traceback.format_exc()))
    job.close()


def _adopt(folder: str, path: list[str], environment: dict[str, str]) -> None:
    """A worker is kept between runs, and its parent may have moved on."""
    os.chdir(folder)
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)


def _end_with_parent(parent: int, folder: str) -> None:
    """After `kill -9`, it would otherwise stay, with whatever it has started."""
    while os.getppid() == parent:
        time.sleep(0.3)
    _tidy_up(folder)
    os._exit(1)


def _tidy_up(folder: str) -> None:
    kill_all(process for process in family(os.getpid()) if process.pid != os.getpid())
    shutil.rmtree(folder, ignore_errors=True)
