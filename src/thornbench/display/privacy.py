"""The one rule for counts of rows: those of 1 to 10 individuals are masked, and a private site rounds the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thornbench.core import limits
from thornbench.display.counted import Given

MASKED = "masked"
STEP = 5


def is_small(count: float) -> bool:
    return 0 < count <= limits.SMALL_COUNT


def rounded(count: int) -> int:
    """To the nearest 5. Every small count gives the same number, which no other count gives."""
    if count <= limits.SMALL_COUNT:
        return limits.SMALL_COUNT if count else 0
    return max(STEP * round(count / STEP), limits.SMALL_COUNT + STEP)


def count_text(count: int) -> str:
    """A count of rows as a private site gives it."""
    return f"{MASKED} (1 to {limits.SMALL_COUNT})" if is_small(count) else f"{rounded(count):,}"


@dataclass(frozen=True, repr=False)
class RowCount(Given):
    """A count of rows in a sentence. It reads as on a private site, and a public one puts `exact` in its place."""

    exact: int


def rows(count: int, individuals: int | None = None) -> RowCount:
    """The count of rows that are about so many individuals; by default one each."""
    return RowCount(f"a {MASKED} number of" if is_small(individuals or count) else count_text(count), count)


def hidden(counts: ArrayLike, individuals: ArrayLike) -> NDArray[np.bool_]:
    """Which to hide, of counts that add up to a known total, so that no small one follows by subtraction.

    The zeros and the largest go with the small ones. That choice does not depend on how small they are, and the
    largest is the count of which least is known otherwise.
    """
    counts, individuals = np.asarray(counts), np.asarray(individuals)
    if not any(map(is_small, individuals)):
        return np.zeros(len(counts), bool)
    few = individuals <= limits.SMALL_COUNT
    return few | (np.arange(len(counts)) == np.where(few, -1, counts).argmax())


def shares(counts: Sequence[int], individuals: Sequence[int] | None, exact: bool = False) -> list[str]:
    """Each count with its share, worked out from the counts as shown. Without `individuals`, none is hidden."""
    printed, total = list(counts), sum(counts)
    if not exact:
        printed, total = list(map(rounded, printed)), rounded(total)
    hides = np.zeros(len(counts), bool) if individuals is None else hidden(counts, individuals)
    style = ".1%" if exact else ".0%"
    return [
        MASKED if hide else f"{count:,} ({count / total:{style}})" for count, hide in zip(printed, hides, strict=True)
    ]
