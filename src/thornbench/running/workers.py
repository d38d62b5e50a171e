"""Where slots run: in this thread, in threads, in worker processes, or on Dask."""

import queue
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from thornbench.core import limits, progress
from thornbench.core.errors import InputError, ThornbenchError
from thornbench.core.runs import Run
from thornbench.running import cluster, process
from thornbench.running.job import Batches, Job, Slot, chunks, timed_runs, until_failure
from thornbench.running.process import Parcel
from thornbench.usercode import packages

CLUSTER_LANES = 16
THREAD_CHUNK = 8  # compiled draws are so quick that handing them out singly keeps the threads waiting


@dataclass(frozen=True)
class Workers:
    """Where draws run: on `jobs` cores here (-1 for all), or on a Dask client or scheduler address."""

    jobs: int = 1
    client: Any = None

    def __post_init__(self) -> None:
        if type(self.jobs) is not int or not (self.jobs == -1 or 1 <= self.jobs <= limits.JOBS):
            raise InputError(f"jobs should be from 1 to {limits.JOBS}, or -1 for every core, not {self.jobs!r}.")

    @property
    def lanes(self) -> int:
        """How many draws to have under way at once."""
        return self.cores if self.client is None else CLUSTER_LANES

    @property
    def cores(self) -> int:
        if self.jobs != -1:
            return self.jobs
        from joblib import cpu_count  # which knows of containers' limits

        return cpu_count()


class Pool:
    """The workers of one job, from its first slot until it is closed."""

    def __init__(self, job: Job, workers: Workers, identity: dict[str, Any] | None = None) -> None:
        self.job, self.identity, self.workers = job, identity, workers
        self.in_processes = job.isolated or (workers.cores > 1 and not job.thread_safe)
        self._held = ExitStack()
        self._processes: list[process.Process] = []
        self._free: queue.SimpleQueue[process.Process] = queue.SimpleQueue()

    @cached_property
    def _parcel(self) -> Parcel:
        return Parcel.of(self.job, self.identity or self.job.identity())

    @cached_property
    def _cluster(self) -> cluster.Cluster:
        return self._held.enter_context(cluster.connected(self.workers.client, self._parcel))

    def close(self) -> None:
        with self._held:
            self.job.close()
            for each in self._processes:
                with suppress(ThornbenchError):
                    each.close_job(self._parcel)

    def run(self, batches: Batches) -> Generator[Run, None, None]:
        """Runs as they finish. After a failure nothing more is started, but what is under way is finished and kept."""
        if self.workers.client is not None:
            yield from self._cluster.run(batches)
            return
        lanes = min(self.workers.cores, len(batches))
        if self.in_processes and not self._processes and packages.were_installed_since_last_asked():
            process.dismiss_idle()  # which hold the packages as they were
        while self.in_processes and len(self._processes) < lanes:
            self._processes.append(self._held.enter_context(process.borrowed()))
            self._free.put(self._processes[-1])
        if lanes > 1:
            yield from self._side_by_side(batches, lanes)
        else:
            for batch in batches:
                yield from self._run(batch)

    def _run(self, batch: Sequence[Slot]) -> list[Run]:
        if not self.in_processes:
            return timed_runs(self.job, batch)
        worker = self._free.get()
        try:
            return worker.run(self._parcel, batch)
        finally:
            self._free.put(worker)

    def _side_by_side(self, batches: Batches, lanes: int) -> Generator[Run, None, None]:
        if self.in_processes:
            _ = self._parcel  # made once, before the threads start
            size, most_pending = 1, lanes
        else:
            size, most_pending = max(1, min(THREAD_CHUNK, len(batches) // (8 * lanes))), 2 * lanes
        waiting, stopping = iter(chunks(batches, size)), threading.Event()
        failures: list[ThornbenchError] = []
        with ThreadPoolExecutor(lanes, initializer=progress.stop_when, initargs=(stopping,)) as threads:
            pending: set[Any] = set()
            try:
                while True:
                    if not failures:
                        for chunk in islice(waiting, most_pending - len(pending)):
                            pending.add(threads.submit(until_failure, self._run, chunk))
                    if not pending:
                        break
                    finished, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in finished:
                        runs, failure = future.result()
                        if failure:
                            failures.append(failure)
                        yield from runs
            except BaseException:  # Ctrl-C, or a full disk
                stopping.set()
                for each in self._processes:
                    each.kill()
                raise
        if failures:
            raise failures[0]
