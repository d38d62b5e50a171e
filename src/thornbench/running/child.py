"""The program of a worker process: open parcels, run slots, and say before each seed which one it is."""

import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from typing import Any

from thornbench.core import progress
from thornbench.core.errors import RunError, ThornbenchError, brief
from thornbench.core.references import forget_users_modules
from thornbench.running.job import Job, timed_runs


def serve() -> None:
    # The pipes move out of the way of whatever the user's code reads or prints.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(all_threads=False)
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()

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
            answer("done", timed_runs(job, slots) if slots else [])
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


def _end_with_parent(parent: int) -> None:
    """After `kill -9`, it would otherwise stay, with whatever it has started."""
    while os.getppid() == parent:
        time.sleep(0.3)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
