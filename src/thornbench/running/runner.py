"""Finish a job: read the draws that are stored, train the rest, and store each as it arrives."""

import functools
import multiprocessing
import os
import platform
import sys
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from thornbench.core.errors import InputError, RunError
from thornbench.core.fingerprint import digest
from thornbench.running import cluster
from thornbench.running.job import Job
from thornbench.running.store import Entry, Store

MOST_JOBS = 1024
THREAD_CHUNK = 8  # compiled draws are so quick that handing them out singly keeps the threads waiting


@dataclass(frozen=True)
class Workers:
    """Where draws run: on `jobs` cores here (-1 for all), or on a Dask client or scheduler address."""

    jobs: int = 1
    client: Any = None

    def __post_init__(self) -> None:
        if type(self.jobs) is not int or not (self.jobs == -1 or 1 <= self.jobs <= MOST_JOBS):
            raise InputError(f"jobs should be from 1 to {MOST_JOBS}, or -1 for every core, not {self.jobs!r}.")


@functools.cache
def versions() -> dict[str, str]:
    packages = ("thornbench", "numpy", "scipy", "torch", "numba", "scikit-learn")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}


def run_draws(job: Job, draws: Sequence[int]) -> list[Entry]:
    started = time.perf_counter()
    results = job.run(draws)
    seconds = (time.perf_counter() - started) / len(draws)
    return [
        {"draw": draw, "result": result, "provenance": {"versions": versions(), "seconds": seconds}}
        for draw, result in zip(draws, results, strict=True)
    ]


def complete(job: Job, draws: Sequence[int], root: Path, workers: Workers, label: str | None) -> list[Entry]:
    """The entries of these draws, in order. `label` titles the progress bar; None hides it."""
    identity = job.identity()
    store = Store(root, digest(identity))
    entries = store.read(draws)
    if missing := [draw for draw in draws if draw not in entries]:
        size = job.model.draws_at_once
        batches = [missing[start : start + size] for start in range(0, len(missing), size)]
        with (
            progress_bar(label, len(draws), len(entries)) as bar,
            closing(_train(job, batches, workers)) as trained,
        ):
            for entry in trained:
                entry["provenance"]["parameters"] = identity
                store.write(entry)
                entries[entry["draw"]] = entry
                bar.update()
    return [entries[draw] for draw in draws]


def progress_bar(label: str | None, total: int, done: int = 0) -> Any:
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        disable=label is None,
        bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {n}/{total} [{elapsed}<{remaining}]",
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )


def _train(job: Job, batches: list[list[int]], workers: Workers) -> Generator[Entry, None, None]:
    if workers.client is not None:
        yield from cluster.train(run_draws, job, batches, workers.client)
    elif workers.jobs == 1 or len(batches) == 1:
        for batch in batches:
            yield from run_draws(job, batch)
    else:
        yield from _train_on_cores(job, batches, workers.jobs)


def _train_on_cores(job: Job, batches: list[list[int]], jobs: int) -> Generator[Entry, None, None]:
    from joblib import Parallel, cpu_count, delayed

    failures: list[Exception] = []
    jobs = min(cpu_count() if jobs == -1 else jobs, len(batches))
    run, most_draws = (run_draws, THREAD_CHUNK) if job.thread_safe else (_run_in_child, 1)
    # After a failure nothing more is handed out, but draws already under way are finished and kept.
    chunks = cluster.chunks(batches, jobs, most_draws)
    tasks = (delayed(cluster.attempt)(run, job, chunk) for chunk in chunks if not failures)
    parallel = Parallel(
        n_jobs=jobs,
        backend="threading" if job.thread_safe else "loky",
        return_as="generator_unordered",
        batch_size=1,
    )
    finished = parallel(tasks)
    try:
        for entries, failure in finished:
            yield from entries
            failures += [failure] if failure else []
    except BrokenExecutor:
        raise RunError("A worker process died, perhaps for want of memory. Run again with fewer jobs.") from None
    finally:
        # After Ctrl-C or a full disk, joblib would add a warning about unused results to the real error.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            finished.close()
    if failures:
        raise failures[0]


def _run_in_child(job: Job, draws: Sequence[int]) -> list[Entry]:
    _exit_with_parent()
    return run_draws(job, draws)


@functools.cache
def _exit_with_parent() -> None:
    """After `kill -9`, worker processes would otherwise stay, holding their memory and the output pipes."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    # joblib runs tasks in the calling process when it has one core.
    if type(multiprocessing.current_process()).__name__ == "LokyProcess":
        threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
