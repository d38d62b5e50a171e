"""Draws on Dask distributed. Workers get the job over the network and never touch the store."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from thornbench.core.errors import InputError, RunError, ThornbenchError, brief
from thornbench.core.fingerprint import library_code
from thornbench.running.job import Job
from thornbench.running.store import Entry

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 30
LARGEST_CHUNK = 25
CHUNKS_A_THREAD = 8

Run = Callable[[Job, Sequence[int]], list[Entry]]
Attempt = tuple[list[Entry], ThornbenchError | None]

logger = logging.getLogger("thornbench")


def attempt(run: Run, job: Job, batches: Sequence[Sequence[int]]) -> Attempt:
    """The failure comes back as a value, so that the draws finished before it come back too."""
    entries: list[Entry] = []
    try:
        for batch in batches:
            entries += run(job, batch)
    except ThornbenchError as failure:
        return entries, failure
    return entries, None


def chunks(batches: list[list[int]], threads: int, most_draws: int) -> list[list[list[int]]]:
    """Enough work to be worth handing out, in enough pieces to keep every thread busy to the end."""
    size = max(1, min(most_draws // len(batches[0]), len(batches) // (CHUNKS_A_THREAD * threads)))
    return [batches[start : start + size] for start in range(0, len(batches), size)]


def train(run: Run, job: Job, batches: list[list[int]], client_or_address: Any) -> Iterator[Entry]:
    import cloudpickle

    with _connected(client_or_address) as client:
        from distributed import as_completed

        threads = sum(client.nthreads().values()) or 1
        # A task rather than scattered data, so that the scheduler can remake it when a worker dies.
        shared = client.submit(_unpack, cloudpickle.dumps(job), library_code(*job.modules), pure=False)
        futures = [
            client.submit(attempt, run, shared, chunk, pure=False) for chunk in chunks(batches, threads, LARGEST_CHUNK)
        ]
        try:
            for future in as_completed(futures, loop=client.loop):
                entries, failure = _result(future)
                yield from entries
                if failure:
                    raise failure
        finally:
            if client.status == "running":
                client.cancel(futures)


def _unpack(pickled: bytes, code: str) -> Job:
    job = pickle.loads(pickled)
    if library_code(*job.modules) != code:
        raise RunError("A Dask worker has a different version of thornbench. Install the same one everywhere.")
    return job


def _result(future: Any) -> Attempt:
    from concurrent.futures import CancelledError

    try:
        return future.result()
    except ThornbenchError:
        raise
    except (Exception, CancelledError) as error:
        raise RunError(f"The Dask cluster failed ({brief(error)}). Run again: finished draws are kept.") from None


@contextmanager
def _connected(client_or_address: Any) -> Iterator[Any]:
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
        if not client.nthreads():
            logger.warning("Waiting for a worker to join the scheduler at %s.", address)
            try:
                client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            except TimeoutError:
                raise RunError(f"The scheduler has no workers. Start one with: dask worker {address}") from None
        yield client
    finally:
        # Closing a client whose scheduler has gone logs a traceback, which would bury the real error.
        chatter = logging.getLogger("distributed.client")
        was_disabled, chatter.disabled = chatter.disabled, True
        try:
            client.close()
        finally:
            chatter.disabled = was_disabled
