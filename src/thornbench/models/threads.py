"""Sums split over threads depend on how many there are, and scores must not."""

import functools
import sys
from typing import Any


def one_thread() -> Any:
    """A context in which the numerical libraries loaded so far use one thread."""
    return _controller(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _controller(_modules: int) -> Any:
    """Finding the libraries takes longer than a small fit, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
