"""Which test sets, of a table or of predictions, would tell of a few individuals. `publication` masks them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from thornbench.core import limits
from thornbench.core.records import Array
from thornbench.core.runs import SHIFTED, Series, parent_of
from thornbench.core.seeding import Streams
from thornbench.data.cohort import Cohort
from thornbench.data.table import TableSource
from thornbench.display import privacy
from thornbench.verdicts.resampled import Resampled

# Over shared resamples, the scores of two unrelated halves of the rows correlate at about 0.5.
LEAST_CORRELATION_OF_COPIES = 0.65


class SetSize(NamedTuple):
    """Of one test set on one draw."""

    rows: int
    rows_of_a_few: int  # the most that 10 individuals of one class have in it


def sets_of_draw(source: TableSource, root_seed: int, draw: int) -> dict[str, Array]:
    """The rows of each test set and subgroup."""
    tests = source.rows(Streams(root_seed, draw))[1:]
    return _with_subgroups(source, dict(zip(source.pools, tests, strict=True)))


def size_of(cohort: Cohort, rows: Array) -> SetSize:
    return SetSize(len(rows), max(_rows_of_a_few(cohort, each) for each in _classes(cohort, rows)))


def revealing_tests(source: TableSource, root_seed: int, draws: Sequence[int]) -> set[str]:
    """Those with a class of 1 to 10 individuals, on a draw or in the table, and those that give one by subtraction."""
    cohort, pools = source.cohort, _with_subgroups(source, dict(source.pools))
    found = {name for name, rows in pools.items() if _has_a_small_class(cohort, rows)}
    for draw in draws:
        sets = sets_of_draw(source, root_seed, draw)
        found |= {name for name, rows in sets.items() if name not in found and _has_a_small_class(cohort, rows)}
    found.update(_near_copies(source))
    if cohort.sites:
        in_no_site = np.setdiff1d(pools[SHIFTED], np.concatenate(list(cohort.sites.values())))
        if found & set(cohort.sites) or _has_a_small_class(cohort, in_no_site):
            found.update(cohort.sites)
    for test, _, names in source.divided:
        if found & {test, *names}:
            found.update(names)
    return found


def _near_copies(source: TableSource) -> Iterator[str]:
    """Subgroups that differ from one of an earlier column by 1 to 10 individuals, whose scores the difference gives."""
    for (test, first, _), (other_test, second, names) in combinations(source.divided, 2):
        if test != other_test:
            continue
        pool = source.pools[test]
        most_rows = _rows_of_a_few(source.cohort, pool)
        earlier, later = first.codes[pool], second.codes[pool]
        shared = np.zeros((len(first.levels), len(second.levels)), int)
        np.add.at(shared, (earlier, later), 1)
        unshared = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - 2 * shared
        for name, code in names.items():
            for candidate in np.flatnonzero(unshared[:, code] <= most_rows):
                if privacy.is_small(source.cohort.individuals(pool[(earlier == candidate) != (later == code)])):
                    yield name


def revealing_predictions(resampled: Mapping[Series, Resampled]) -> list[str]:
    """As `revealing_tests`. No rows are left to compare, so a near copy is known by its size and its resamples."""
    by_test: dict[str, Resampled] = {}
    for series, each in resampled.items():
        by_test.setdefault(series.test, each)
    found = {test for test, each in by_test.items() if privacy.is_small(each.counts.rarest)}
    for first, second in combinations(filter(parent_of, by_test), 2):
        of_two_columns = parent_of(first) == parent_of(second) and _column(first) != _column(second)
        if of_two_columns and _may_be_near_copies(by_test[first], by_test[second]):
            found.add(second)
    columns = set(map(_column, found))
    return [test for test in by_test if parent_of(test) in found or _column(test) in columns]


def _column(test: str) -> str:
    return test.partition("=")[0]


def _may_be_near_copies(first: Resampled, second: Resampled) -> bool:
    if abs(first.counts.units - second.counts.units) > limits.SMALL_COUNT:
        return False
    one, other = (pd.Series(each.resamples.mean(axis=1)) for each in (first, second))
    return one.corr(other) > LEAST_CORRELATION_OF_COPIES


def _with_subgroups(source: TableSource, sets: dict[str, Array]) -> dict[str, Array]:
    return sets | {
        name: sets[test][division.codes[sets[test]] == code]
        for test, division, names in source.divided
        for name, code in names.items()
    }


def _classes(cohort: Cohort, rows: Array) -> list[Array]:
    """A continuous outcome has one."""
    outcomes = cohort.outcomes[rows]
    return [rows[outcomes == each] for each in range(cohort.outcome.classes)] or [rows]


def _has_a_small_class(cohort: Cohort, rows: Array) -> bool:
    return any(privacy.is_small(cohort.individuals(each)) for each in _classes(cohort, rows))


def _rows_of_a_few(cohort: Cohort, rows: Array) -> int:
    sizes = [np.unique(codes[rows], return_counts=True)[1] for codes in (cohort.patients, *cohort.ids.values())]
    return max(int(np.sort(each)[-limits.SMALL_COUNT :].sum()) for each in sizes)
