"""What every source that splits one table has in common: its true sizes, and its subgroups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Streams
from thornbench.data.source import Source
from thornbench.data.subgroups import Division
from thornbench.designs.base import Design
from thornbench.designs.rows import Rows
from thornbench.designs.splits import Forward, Splitting
from thornbench.usercode.fingerprints import fingerprint

TRAIN = "train"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SplitSource(Source):
    """`splitting` divides `source_rows` into training and held-out rows."""

    source_rows: Rows
    splitting: Splitting
    divisions: Sequence[Division] = ()
    _counts: dict[Streams, dict[str, Array]] = field(default_factory=dict)

    @property
    def pools(self) -> Mapping[str, Array]:
        """For each test set that is not a subgroup, the rows that it is drawn from."""
        return {HELD_OUT: self.source_rows.numbers}

    def rows(self, streams: Streams, notes: list[str] | None = None) -> Sequence[Array]:
        """The training rows of one draw, then those of each test set."""
        return self.splitting.split(self.source_rows, streams, [] if notes is None else notes)

    @property
    def design(self) -> Design:
        return self.splitting

    @property
    def tests(self) -> Sequence[str]:
        return [*self.pools, *(name for _, _, names in self.divided for name in names)]

    def require(self, root_seed: int, draws: Sequence[int]) -> None:
        self.splitting.require(self.source_rows, root_seed, draws)

    def design_of(self, root_seed: int, draws: Sequence[int]) -> Design:
        if not (self.source_rows.are_grouped or isinstance(self.splitting, Forward)):
            return self.design
        counts = self.class_counts(root_seed, draws)
        train, held_out = (counts[name].sum(axis=1).tolist() for name in (TRAIN, HELD_OUT))
        return self.design.with_sizes(train, held_out, self.groups_kept_whole)

    @property
    def groups_kept_whole(self) -> int | None:
        return len(self.source_rows.group_sizes) if self.source_rows.are_grouped else None

    def test_rows(self, root_seed: int, draws: Sequence[int]) -> dict[str, tuple[int, int]]:
        if not self.divisions:
            return {}
        counts = self.class_counts(root_seed, draws)
        return {test: (int(counts[test].sum(axis=1).min()), int(counts[test].sum(axis=1).max())) for test in self.tests}

    def lacking_a_class(self, root_seed: int, draws: Sequence[int]) -> dict[str, Array]:
        if self.outcome.classes <= 2 and self.tests_have_two_classes:
            return {}  # which spares making the splits again. A subgroup of one outcome is never scored
        counts = self.class_counts(root_seed, draws)
        return {test: (counts[test] == 0).any(axis=1) for test in self.tests}

    @property
    def tests_have_two_classes(self) -> bool:
        return True

    def class_counts(self, root_seed: int, draws: Sequence[int]) -> dict[str, Array]:
        """For the training set and each test set, draws x classes. A continuous outcome has one class."""
        by_draw = [self._counts_of(Streams(root_seed, draw)) for draw in draws]
        return {name: np.array([counts[name] for counts in by_draw]) for name in by_draw[0]}

    def _counts_of(self, streams: Streams) -> dict[str, Array]:
        if streams not in self._counts:
            train, *tests = self.rows(streams)
            sets = {TRAIN: train, **dict(zip(self.pools, tests, strict=True))}
            sets |= {name: sets[test][positions] for test, name, positions in self._parts(sets)}
            self._counts[streams] = {name: self.count_classes(rows) for name, rows in sets.items()}
        return self._counts[streams]

    def count_classes(self, rows: Array) -> Array:
        classes = self.source_rows.classes
        return np.array([len(rows)]) if classes is None else np.bincount(classes[rows], minlength=self.outcome.classes)

    @cached_property
    def divided(self) -> list[tuple[str, Division, dict[str, int]]]:
        """Each test set with each division of it, and the code of each subgroup. A site is not divided."""
        sides = [test for test in (HELD_OUT, SHIFTED) if test in self.pools]
        return [(test, each, each.names(test, self.pools[test])) for test in sides for each in self.divisions]

    def subgroups(self, tests: Sequence[Array]) -> dict[str, Array]:
        """The positions of each subgroup's rows, given the rows of each test set of a draw."""
        return {name: positions for _, name, positions in self._parts(dict(zip(self.pools, tests, strict=True)))}

    def _parts(self, sets: Mapping[str, Array]) -> Iterator[tuple[str, str, Array]]:
        for test, division, names in self.divided:
            codes = division.codes[sets[test]]
            for name, code in names.items():
                yield test, name, np.flatnonzero(codes == code)

    def identity_of_subgroups(self) -> dict[str, str]:
        content = [(each.column, each.levels, each.codes) for each in self.divisions]
        return {"subgroups": fingerprint(content)} if content else {}
