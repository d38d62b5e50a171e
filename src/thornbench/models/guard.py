"""The surroundings in which the user's model runs."""

import functools
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import numpy as np

from thornbench.core import progress
from thornbench.core.errors import SeedError, ThornbenchError, brief

# The generators that are seeded here belong to the whole process.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def users_code(draw: int, seed: int, number: int, notes: set[str]) -> Iterator[None]:
    """Seed it with `number`, name the seed in any failure, and keep what it prints out of the results."""
    progress.starting(draw, seed)
    with _ONE_AT_A_TIME, _seeded(number), redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except (ThornbenchError, SeedError):
            raise
        except (Exception, SystemExit) as error:
            raise SeedError(seed, brief(error)) from error
    # Only the kind of warning: its text may quote the data, and notes are published.
    notes.update(f"The model raised a {warning.category.__name__} in training." for warning in caught)


@contextmanager
def _seeded(number: int) -> Iterator[None]:
    """torch's layers and scikit-learn's splitters draw from global generators. Each is put back afterwards."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(number)
        np.random.seed(number)  # noqa: NPY002
        if "torch" in sys.modules:
            _seed_torch(sys.modules["torch"], number, restore)
        yield


def _seed_torch(torch: Any, number: int, restore: ExitStack) -> None:
    """Each kind of device has generators of its own."""
    if torch.cuda.is_available():
        if torch.cuda.is_initialized():
            restore.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        else:  # asking for their state would start every GPU, and so far they have only the session's seed
            restore.callback(torch.cuda.manual_seed_all, torch.initial_seed())
        torch.cuda.manual_seed_all(number)
    if torch.backends.mps.is_available():
        restore.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        torch.mps.manual_seed(number)
    restore.callback(torch.set_rng_state, torch.get_rng_state())
    torch.default_generator.manual_seed(number)


def one_thread() -> Any:
    """A context in which the numerical libraries loaded so far use one thread.

    Sums split over threads depend on how many there are, and scores must not.
    """
    return _controller(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _controller(_modules: int) -> Any:
    """Finding the libraries takes longer than a small fit, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
