"""How much of their luck splits share, from the rows that each one holds. docs/methods.md gives the formula."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from thornbench.config.schema import Real
from thornbench.core.records import Array

MOST_COMPARED = 200  # sets, evenly spaced, for the degrees of freedom: each is compared with every other


class Sharing(NamedTuple):
    """What the rows that splits share do to the error of their mean."""

    overlap: Annotated[Real, Field(ge=0)] = 0.0  # the table's own sampling variance, over the variance between splits
    freedom: Annotated[Real, Field(ge=1)] = math.inf  # the most degrees of freedom, however many splits there are

    def width(self, splits: int) -> float:
        """Half of the 95% interval for the mean of so many, in SDs between them."""
        from scipy import special

        return float(special.stdtrit(min(self.freedom, splits - 1), 0.975)) * math.sqrt(1 / splits + self.overlap)


def measured(sets: Sequence[Array]) -> Sharing:
    """For the mean of values that each average one of these sets of rows, if every row brings its own luck."""
    count, size = len(sets), 1 + max(int(rows.max()) for rows in sets)

    def weights(rows: Array) -> Array:
        return np.bincount(rows, minlength=size) / len(rows)

    mean, squares = np.zeros(size), 0.0
    for each in map(weights, sets):
        mean += each / count
        squares += float(each @ each)
    shared = float(mean @ mean)
    apart = (squares - count * shared) / (count - 1)
    if apart < 1e-9 * shared:  # the sets are all the same, so their values cannot differ by these rows
        return Sharing()
    overlap = max(0.0, shared / apart - 1 / count)
    return Sharing(float(f"{overlap:.4g}"), float(f"{_freedom(sets, size):.4g}"))


@cache
def of_growing_windows(count: int) -> Sharing:
    """Of the first period, the first two, and so on."""
    return measured([np.arange(periods) for periods in np.linspace(1, count, min(count, 1000), dtype=int)])


def _freedom(sets: Sequence[Array], size: int) -> float:
    """Satterthwaite's, for the variance between the sets' values."""
    chosen = [sets[place] for place in np.linspace(0, len(sets) - 1, min(len(sets), MOST_COMPARED), dtype=int)]
    holds = np.zeros((len(chosen), size), bool)
    for row, rows in zip(holds, chosen, strict=True):
        row[rows] = True
    gram, sizes = np.zeros((len(chosen), len(chosen))), holds.sum(axis=1, keepdims=True)
    for start in range(0, size, 10_000):
        block = holds[:, start : start + 10_000] / sizes
        block -= block.mean(axis=0)
        gram += block @ block.T
    return max(1.0, float(np.trace(gram) ** 2 / (gram**2).sum())) if gram.any() else 1.0
