"""The surroundings in which the user's model runs."""

import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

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
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(number)
        yield
