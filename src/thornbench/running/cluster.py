"""Draws on Dask distributed. Workers get the job over the network and never touch the store."""

import functools
import logging
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.runs import Run
from thornbench.running import process
from thornbench.running.job import Batches, Finished, chunks, timed_runs, until_failure
from thornbench.running.process import Parcel

CONNECT_SECONDS = 5
NO_WORKER_SECONDS = 30
LARGEST_CHUNK = 25
FEWEST_CHUNKS = 500  # whatever the count of workers now: under a batch scheduler, most are still to come

logger = logging.getLogger("thornbench")


def on_worker(parcel: Parcel, batches: Batches) -> Finished:
    """Every task checks its own worker. Users' code runs in a child, where no earlier import can linger."""
    parcel.require_same_library()
    if parcel.thread_safe:
        return until_failure(functools.partial(timed_runs, parcel.open()), batches)
    with process.borrowed() as child:
        return until_failure(functools.partial(child.run, parcel), batches)


def _same(parcel: Parcel) -> Parcel:
    return parcel


@dataclass(frozen=True)
class Cluster:
    """A client that the user passed in may be waiting for batch jobs, so only one made here gives up."""

    client: Any
    parcel: Any  # a future
    gives_up: bool
    largest_chunk: int

    def run(self, batches: Batches) -> Iterator[Run]:
        size = max(1, min(self.largest_chunk // len(batches[0]), len(batches) // FEWEST_CHUNKS))
        futures = [self.client.submit(on_worker, self.parcel, chunk, pure=False) for chunk in chunks(batches, size)]
        finished: SimpleQueue[Any] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        try:
            for _ in futures:
                runs, failure = self._next(finished)
                yield from runs
                if failure:
                    raise failure
        finally:
            if self.client.status == "running":
                self.client.cancel(futures)

    def _next(self, finished: SimpleQueue[Any]) -> Finished:
        alone_since = None
        while True:
            try:
                try:
                    return finished.get(timeout=1).result()
                except Empty:
                    has_workers = bool(self.client.nthreads())
            except ThornbenchError:
                raise
            except (Exception, CancelledError) as error:
                raise RunError(
                    f"The Dask cluster failed ({brief(error)}). Run again: finished draws are kept."
                ) from None
            address = self.client.scheduler.address
            if has_workers:
                alone_since = None
            elif alone_since is None:
                logger.warning("The scheduler at %s has no workers. Waiting for one; finished draws are kept.", address)
                alone_since = time.monotonic()
            elif self.gives_up and time.monotonic() - alone_since > NO_WORKER_SECONDS:
                raise RunError(f"The scheduler has no workers. Start one with: dask worker {address}")


@contextmanager
def connected(client_or_address: Any, parcel: Parcel) -> Iterator[Cluster]:
    with _client(client_or_address) as client:
        # A task rather than scattered data, so that the scheduler can remake it when a worker dies.
        shared = client.submit(_same, parcel, pure=False)
        yield Cluster(client, shared, client is not client_or_address, 1 if parcel.is_experiment else LARGEST_CHUNK)


@contextmanager
def _client(client_or_address: Any) -> Iterator[Any]:
    if not isinstance(client_or_address, str):
        yield client_or_address
        return
    address = client_or_address.strip()
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install "distributed"') from None
    try:
        # Dask would take an empty address as a request to start a cluster of its own.
        get_address_host_port(address)
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"'{address}' is not a scheduler address. Write it as tcp://HOST:PORT.") from None
    except OSError:
        raise RunError(f"No Dask scheduler answers at {address}. Check the address, and that it is running.") from None
    try:
        yield client
    finally:
        # Closing a client whose scheduler has gone logs a traceback, which would bury the real error.
        chatter = logging.getLogger("distributed.client")
        was_disabled, chatter.disabled = chatter.disabled, True
        try:
            client.close()
        finally:
            chatter.disabled = was_disabled
