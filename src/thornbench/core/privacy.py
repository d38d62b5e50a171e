"""The one masking rule: no count from 1 to 10 is published, nor anything that it would follow from."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thornbench.core import limits

MASKED = "masked"


def is_small(count: float) -> bool:
    return 0 < count <= limits.SMALL_COUNT


def count_text(count: int) -> str:
    """A count of rows as it may be published."""
    return f"{MASKED} (1 to {limits.SMALL_COUNT})" if is_small(count) else f"{count:,}"


def hidden(counts: ArrayLike) -> NDArray[np.bool_]:
    """Which to hide, of counts that add up to a known total, so that no small one follows by subtraction."""
    counts = np.asarray(counts)
    hide = np.array([is_small(count) for count in counts], bool)
    if hide.any():
        for place in counts.argsort(kind="stable"):
            # A sum that equals the count of masked cells would show that each is 1.
            if counts[place] and counts[hide].sum() <= max(limits.SMALL_COUNT, hide.sum()):
                hide[place] = True
    return hide


def shares(counts: ArrayLike) -> list[str]:
    """Counts that add up to a known total, each with its share, as they may be published."""
    counts = np.asarray(counts)
    return [
        MASKED if hide else f"{count:,} ({count / counts.sum():.1%})"
        for count, hide in zip(counts, hidden(counts), strict=True)
    ]


def mean_reveals(values: ArrayLike) -> bool:
    """The mean of a flag is a count in disguise, and with the SD it gives the counts of three values."""
    counts = np.unique(values, return_counts=True)[1]
    return is_small(int(counts.min() if len(counts) <= 3 else counts.sum() - counts.max()))
