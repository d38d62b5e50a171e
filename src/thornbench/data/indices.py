"""Splits that somebody else made: their design is worked out from the rows that each one trained and tested on."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from thornbench.config.design import Design, Forward, Fresh, KFold, RandomSplits
from thornbench.core.errors import InputError
from thornbench.core.records import Array

Split = tuple[Array, Array]


def checked(given: Iterable[Any], rows: int | None = None) -> list[Split]:
    """Pairs of training and test rows, as row numbers. With `rows`, they may be masks or count from the end."""
    splits = []
    numbers = None if rows is None else np.arange(rows)
    for number, pair in enumerate(given, 1):
        try:
            train, test = (_row_numbers(each, numbers) for each in pair)
        except (TypeError, ValueError, IndexError):
            within = "" if rows is None else f" below {rows:,}"
            raise InputError(f"Split {number} should be (train, test): two lists of row numbers{within}.") from None
        if np.isin(test, train).any():
            raise InputError(f"Split {number} tests on rows that it trains on, which inflates scores. Keep them apart.")
        splits.append((train, test))
    if not splits:
        raise InputError("There are no splits. A generator gives them only once: pass the splitter, or a list.")
    return splits


def _row_numbers(given: Any, numbers: Array | None) -> Array:
    chosen = np.asarray(given)
    if numbers is not None:
        chosen = numbers[chosen]
    elif chosen.dtype == bool:
        chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or not len(chosen) or chosen.dtype.kind not in "iu" or chosen.min() < 0:
        raise ValueError
    return chosen


def design_of(splits: Sequence[Split], rows: int | None = None) -> Design:
    """Of checked splits. Unless its `rows` are given, the table is taken to be those that some split uses."""
    size = 1 + max(max(train.max(), test.max()) for train, test in splits)
    trained, tested = np.zeros(size, int), np.zeros(size, int)  # how many splits train, and test, on each row
    for train, test in splits:
        trained[train] += 1
        tested[test] += 1
    sizes = [len(train) for train, _ in splits], [len(test) for _, test in splits]
    used = int(np.count_nonzero(trained + tested))
    design: KFold | RandomSplits
    if len(splits) > 1 and _in_time_order(splits, trained, tested):
        return Forward(folds=len(splits)).with_sizes(*sizes, None)
    if len(splits) > 1 and (trained + tested).max() == 1:
        return Fresh()
    if folds := _folds(splits, size, used):
        design = KFold(folds=folds)
    else:
        _require_new_rows(len(splits), trained, tested)
        design = _random_splits(splits, tested, rows or used)
    groups = _few_groups(splits, np.flatnonzero(trained + tested))
    are_equal = max(map(np.ptp, sizes)) <= 1  # as equal as folds can be
    return design if are_equal and not groups else design.with_sizes(*sizes, groups)


def _few_groups(splits: Sequence[Split], used: Array) -> int | None:
    """How many sets of rows are always tested together, if there are fewer of those than of splits."""
    groups = np.zeros(len(used), int)
    for _, test in splits:
        groups = np.unique(2 * groups + np.isin(used, test), return_inverse=True)[1]
        if groups.max() + 1 >= len(splits):
            return None
    return int(groups.max()) + 1


def _in_time_order(splits: Sequence[Split], trained: Array, tested: Array) -> bool:
    """Each split tests on the rows after its training rows; or, in any order of rows, trains on no later test."""
    if all(train.max() < test.min() for train, test in splits) and tested.max() < len(splits):
        return True
    if tested.max() > 1 or not (trained * tested).any():
        return False
    for ordered in (splits, splits[::-1]):
        period = np.full(len(tested), -1)
        for number, (_, test) in enumerate(ordered):
            period[test] = number
        if all(period[train].max() < number for number, (train, _) in enumerate(ordered)):
            return True
    return False


def _folds(splits: Sequence[Split], size: int, used: int) -> int | None:
    """How many folds, if the test sets deal out the table, once or again and again."""
    is_tested, dealt = np.zeros(size, bool), 0
    rounds: list[int] = []
    for number, (_, test) in enumerate(splits, 1):
        if is_tested[test].any():
            return None
        is_tested[test] = True
        dealt += len(test)
        if dealt == used:
            rounds.append(number - sum(rounds))
            is_tested[:], dealt = False, 0
    return rounds[0] if len(set(rounds)) == 1 else None


def _require_new_rows(count: int, trained: Array, tested: Array) -> None:
    for verb, uses in (("tests", tested), ("trains", trained)):
        if count > 1 and np.isin(uses, (0, count)).all():
            raise InputError(
                f"Every split {verb} on the same rows, so the splits cannot show how much a score owes to those "
                "rows. Use splits that differ, such as KFold or ShuffleSplit."
            )


def _random_splits(splits: Sequence[Split], tested: Array, rows: int) -> RandomSplits:
    """Test sets that share far more rows than chance gives come from a part of the table, and only that counts."""
    train = round(float(np.mean([len(np.unique(train)) for train, _ in splits])))
    test = round(float(np.mean([len(test) for _, test in splits])))
    if len(splits) > 1:
        shared = (tested * (tested - 1)).sum() / (tested.sum() * (len(splits) - 1))
        if shared > 1.5 * test / rows + 0.1:
            rows = max(round(test / shared), test + 1)
    return RandomSplits(train=train, test=test, rows=None if abs(train + test - rows) <= 1 else rows)
