"""Which rows train and which are held out: resplits, folds, or disjoint cuts, keeping each group together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thornbench.config.design import Design, KFold, RandomSplits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.seeding import Purpose, Streams

ATTEMPTS = 200  # at a split in which every set has two classes
REDRAWN = "A split that left one set with a single class was drawn again. With so rare a class, scores are noisy."


@dataclass(frozen=True)
class Splitter:
    """`groups` and `classes` have a code for every row of the table. A continuous outcome has no `classes`."""

    rows: Array
    groups: Array
    classes: Array | None
    train: int
    held_out: int
    stratify: bool = False
    folds: int | None = None

    @property
    def design(self) -> Design:
        return KFold(folds=self.folds) if self.folds else RandomSplits(train=self.train, test=self.held_out)

    def identity(self) -> dict[str, object]:
        options = {"stratify": self.stratify, "folds": self.folds}
        return {"train": self.train, "held_out": self.held_out} | {key: on for key, on in options.items() if on}

    def split(self, streams: Streams, notes: list[str]) -> Sequence[Array]:
        """The training and the held-out rows of one draw."""
        if self.folds:
            repeat, fold = divmod(streams.draw - 1, self.folds)
            rows = self.shuffled(self.rows, Streams(streams.root_seed, repeat).generator(Purpose.PARTITION, 1))
            places = np.cumsum(np.diff(self.groups[rows], prepend=self.groups[rows[0]]) != 0)
            is_held_out = places * self.folds // (places[-1] + 1) == fold
            return np.sort(rows[~is_held_out]), np.sort(rows[is_held_out])

        def attempt(number: int) -> Sequence[Array]:
            held_out, rest = self.take(
                self.shuffled(self.rows, streams.generator(Purpose.TRAIN, number)), self.held_out
            )
            return self.take(rest, self.train)[0], held_out

        return self.with_two_classes(attempt, notes)

    def with_two_classes(self, attempt: Callable[[int], Sequence[Array]], notes: list[str]) -> Sequence[Array]:
        for number in range(ATTEMPTS):
            if all(map(self.can_be_scored, sets := attempt(number))):
                notes += [REDRAWN] if number and REDRAWN not in notes else []
                return sets
        raise InputError(
            "No split has two classes in every set: one class is too rare, or lies in too few groups. "
            "Make the smallest set larger, or check the outcome and the groups."
        )

    def can_be_scored(self, rows: Array) -> bool:
        return len(rows) > 1 and (self.classes is None or bool(np.ptp(self.classes[rows])))

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        """A resplit that cannot be scored is drawn again, but a fold cannot be."""
        for draw in draws if self.folds else draws[:1]:
            if not all(map(self.can_be_scored, self.split(Streams(root_seed, draw), []))):
                raise InputError(f"Fold {draw} would have a single class, or a single row. Use fewer folds.")

    def shuffled(self, rows: Array, generator: np.random.Generator) -> Array:
        """Groups in random order, each one's rows together. Stratified, every stretch has the classes' shares."""
        places: Array = generator.permutation(self.groups.max() + 1)
        if self.stratify and self.classes is not None:
            places, present = places.astype(float), np.unique(self.groups[rows])
            for stratum in np.unique(self._strata[present]):
                members = present[self._strata[present] == stratum]
                places[members] = (places[members].argsort().argsort() + generator.random()) / len(members)
        return rows[places[self.groups[rows]].argsort(kind="stable")]

    @cached_property
    def _strata(self) -> Array:
        """Each group's rarest class."""
        assert self.classes is not None
        rarity = np.bincount(self.classes).argsort(kind="stable").argsort()
        strata = np.full(self.groups.max() + 1, len(rarity))
        np.minimum.at(strata, self.groups, rarity[self.classes])
        return strata

    def take(self, rows: Array, count: int) -> tuple[Array, Array]:
        """The first rows and the rest. A group cut in two is left out of the rest."""
        end = count
        while end < len(rows) and self.groups[rows[end]] == self.groups[rows[count - 1]]:
            end += 1
        return rows[:count], rows[end:]

    def cuts(self, rows: Array, sizes: Sequence[int]) -> Iterator[list[Array]]:
        """Sets of these sizes from the top of `rows`, again and again until the rows run out."""
        while True:
            sets = []
            for size in sizes:
                taken, rows = self.take(rows, size)
                sets.append(taken)
            if len(sets[-1]) < sizes[-1]:
                return
            yield sets

    def bootstrap(self, rows: Array, count: int, generator: np.random.Generator) -> Array:
        """Whole groups, with replacement: resplits then vary as much as fresh samples would."""
        rows = rows[self.groups[rows].argsort(kind="stable")]
        _, starts, sizes = np.unique(self.groups[rows], return_index=True, return_counts=True)
        chosen = generator.integers(len(starts), size=count)
        chosen = chosen[: np.searchsorted(sizes[chosen].cumsum(), count) + 1]
        offsets = np.repeat(starts[chosen] - (sizes[chosen].cumsum() - sizes[chosen]), sizes[chosen])
        return rows[(offsets + np.arange(len(offsets)))[:count]]
