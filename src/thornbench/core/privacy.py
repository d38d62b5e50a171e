"""The one rule for counts of rows: those from 1 to 10 are masked, and on a site the others are then rounded."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thornbench.core import limits

MASKED = "masked"
STEP = 5


def is_small(count: float) -> bool:
    return 0 < count <= limits.SMALL_COUNT


def rounded(count: int) -> int:
    """To the nearest 5. Every small count gives the same number, which no other count gives."""
    if count <= limits.SMALL_COUNT:
        return limits.SMALL_COUNT if count else 0
    return max(STEP * round(count / STEP), limits.SMALL_COUNT + STEP)


def count_text(count: int, exact: bool = False) -> str:
    """A count of rows as it may be published, or if `exact` as the table's owner sees it."""
    if is_small(count):
        return f"{MASKED} (1 to {limits.SMALL_COUNT})"
    return f"{count if exact else rounded(count):,}"


def hidden(counts: ArrayLike) -> NDArray[np.bool_]:
    """Which to hide, of counts that add up to a known total, so that no small one follows by subtraction.

    The zeros and the largest go with the small ones. That choice does not depend on how small they are, and the
    largest is the count of which least is known otherwise.
    """
    counts = np.asarray(counts)
    if not any(map(is_small, counts)):
        return np.zeros(len(counts), bool)
    return (counts <= limits.SMALL_COUNT) | (np.arange(len(counts)) == counts.argmax())


def shares(counts: ArrayLike, exact: bool = False) -> list[str]:
    """Counts that add up to a known total, each with its share, which is worked out from the counts as shown."""
    counts = np.asarray(counts)
    shown, total = counts.tolist(), int(counts.sum())
    if not exact:
        shown, total = list(map(rounded, shown)), rounded(total)
    return [
        MASKED if hide else f"{count:,} ({count / total:.{1 if exact else 0}%})"
        for count, hide in zip(shown, hidden(counts), strict=True)
    ]


def mean_reveals(values: ArrayLike) -> bool:
    """The mean of a flag is a count in disguise, and with the SD it gives the counts of three values."""
    counts = np.unique(values, return_counts=True)[1]
    return is_small(int(counts.min() if len(counts) <= 3 else counts.sum() - counts.max()))
