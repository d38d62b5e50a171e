"""The rows that a design splits, and ways to shuffle, cut and resample them that keep each group together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.records import Array

ATTEMPTS = 200  # at a split in which every set has two classes
REDRAWN = "A split that left one set with a single class was drawn again. With so rare a class, scores are noisy."


@dataclass(frozen=True)
class Rows:
    """`numbers` are some rows of a table. `groups`, `classes` and `times` have a value for every row of that table.

    A continuous outcome has no `classes`.
    """

    numbers: Array
    groups: Array
    classes: Array | None
    stratify: bool = False
    times: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def group_sizes(self) -> Array:
        sizes = np.bincount(self.groups[self.numbers])
        return sizes[sizes > 0]

    @property
    def are_grouped(self) -> bool:
        return len(self.group_sizes) < len(self)

    def could_cut_a_group(self, count: int) -> bool:
        """Whether the first so many rows, once shuffled, can end inside a group."""
        return bool(np.ptp(self.group_sizes) or count % self.group_sizes[0])

    def can_be_scored(self, numbers: Array) -> bool:
        return len(numbers) > 1 and (self.classes is None or bool(np.ptp(self.classes[numbers])))

    def with_two_classes(self, attempt: Callable[[int], Sequence[Array]], notes: list[str]) -> Sequence[Array]:
        """The sets of the first attempt in which each can be scored."""
        for number in range(ATTEMPTS):
            sets = attempt(number)
            if all(map(self.can_be_scored, sets)):
                if number and REDRAWN not in notes:
                    notes.append(REDRAWN)
                return sets
        raise InputError(
            "No split has two classes in every set: one class is too rare, or lies in too few groups. "
            "Make the smallest set larger, or check the outcome and the groups."
        )

    def shuffled(self, generator: np.random.Generator) -> Array:
        """Groups in random order, each one's rows together. Stratified, every stretch has the classes' shares."""
        places: Array = generator.permutation(self.groups.max() + 1)
        if self.stratify and self.classes is not None:
            places, present = places.astype(float), np.unique(self.groups[self.numbers])
            for stratum in np.unique(self._strata[present]):
                members = present[self._strata[present] == stratum]
                places[members] = (places[members].argsort().argsort() + generator.random()) / len(members)
        return self.numbers[places[self.groups[self.numbers]].argsort(kind="stable")]

    @cached_property
    def _strata(self) -> Array:
        """Each group's rarest class."""
        assert self.classes is not None
        rarity = np.bincount(self.classes).argsort(kind="stable").argsort()
        strata = np.full(self.groups.max() + 1, len(rarity))
        np.minimum.at(strata, self.groups, rarity[self.classes])
        return strata

    def take(self, shuffled: Array, count: int) -> tuple[Array, Array]:
        """The first rows and the rest. A group cut in two is left out of the rest."""
        end = count
        while end < len(shuffled) and self.groups[shuffled[end]] == self.groups[shuffled[count - 1]]:
            end += 1
        return shuffled[:count], shuffled[end:]

    def take_whole_groups(self, shuffled: Array, count: int) -> tuple[Array, Array]:
        """The first groups that come nearest to so many rows, and the rest. Each has one group at least."""
        ends = np.flatnonzero(np.diff(self.groups[shuffled])) + 1
        if not len(ends):
            raise InputError("Every row is in the same group, so there is none to hold out. Check the groups.")
        end = ends[np.abs(ends - count).argmin()]
        return shuffled[:end], shuffled[end:]

    def periods(self, count: int) -> Array:
        """Each row's period, from 0. They are as equal in size as they can be with no time in two of them."""
        assert self.times is not None
        _, moments, sizes = np.unique(self.times[self.numbers], return_inverse=True, return_counts=True)
        if len(sizes) < count:
            raise InputError(
                f"design: the rows have {len(sizes)} different times, too few for {count - 1} periods after the "
                "first. Lower `folds`, or use a finer `column`."
            )
        rows_until, starts = sizes.cumsum(), [0]
        for left in range(count, 1, -1):  # each period takes its share of the rows that are left
            done = rows_until[starts[-1]] - sizes[starts[-1]]
            last = np.abs(rows_until - done - (len(self) - done) / left).argmin()
            starts.append(int(np.clip(last + 1, starts[-1] + 1, len(sizes) - left + 1)))
        return np.searchsorted(starts, moments, side="right") - 1

    def cuts(self, sizes: Sequence[int], generator: np.random.Generator) -> Iterator[list[Array]]:
        """Sets of these sizes that share no row, again and again until the rows run out."""
        rest = self.shuffled(generator)
        while True:
            sets = []
            for size in sizes:
                taken, rest = self.take(rest, size)
                sets.append(taken)
            if len(sets[-1]) < sizes[-1]:
                return
            yield sets

    def bootstrap(self, count: int, generator: np.random.Generator) -> Array:
        """Whole groups, with replacement: resplits then vary as much as fresh samples would."""
        numbers = self.numbers[self.groups[self.numbers].argsort(kind="stable")]
        _, starts, sizes = np.unique(self.groups[numbers], return_index=True, return_counts=True)
        chosen = generator.integers(len(starts), size=count)
        chosen = chosen[: np.searchsorted(sizes[chosen].cumsum(), count) + 1]
        offsets = np.repeat(starts[chosen] - (sizes[chosen].cumsum() - sizes[chosen]), sizes[chosen])
        return numbers[(offsets + np.arange(len(offsets)))[:count]]
