"""Splits that somebody else made: their design is worked out from the rows that each one trained and tested on."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT
from thornbench.designs.base import Design, Fresh
from thornbench.designs.sharing import Sharing, measured
from thornbench.designs.splits import Forward, KFold, OfOneTable, RandomSplits

Split = tuple[Array, Array]
SIDES = ("train", "test")
BY_CHANCE = 1.05  # how much wider than their kind implies random splits may come out, and more if they are small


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
        if not (len(train) and len(test)):
            raise InputError(f"Split {number} has no {'test' if len(train) else 'training'} rows. Use fewer splits.")
        if np.isin(test, train).any():
            raise InputError(f"Split {number} tests on rows that it trains on, which inflates scores. Keep them apart.")
        splits.append((train, test))
    if not splits:
        raise InputError("There are no splits. A generator gives them only once: pass the splitter, or a list.")
    return splits


def _row_numbers(given: Any, numbers: Array | None) -> Array:
    chosen = np.asarray(given, None if len(given) else int)
    if numbers is not None:
        chosen = numbers[chosen]
    elif chosen.dtype == bool:
        chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or chosen.dtype.kind not in "iu" or (chosen < 0).any():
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
    design: OfOneTable
    sides: Sequence[str]
    if len(splits) > 1 and _in_time_order(splits, trained, tested):
        return _as_measured(Forward(folds=len(splits)).with_sizes(*sizes, None), splits, SIDES)
    if len(splits) > 1 and (trained + tested).max() == 1:
        return Fresh()
    trains_on_the_rest = ((trained + tested)[tested > 0] == len(splits)).all()  # then other rows may only train
    if folds := _folds(splits, size, int(np.count_nonzero(tested)) if trains_on_the_rest else used):
        design = KFold(folds=folds).of_rows(int(np.count_nonzero(tested)))
        sides = SIDES[:1] if np.count_nonzero(tested) < used else ()  # folds say all but which rows only train
    else:
        _require_new_rows(len(splits), trained, tested)
        design, sides = _random_splits(splits, rows or used), SIDES
    if max(map(np.ptp, sizes)) > 1:  # less equal than folds can be
        design = design.with_sizes(*sizes, None)
    return _as_measured(design, splits, sides)


def _as_measured(design: OfOneTable, splits: Sequence[Split], sides: Sequence[str]) -> OfOneTable:
    """Record what the splits share, where their kind implies less. Random splits differ a little from it by chance."""
    found: dict[str, Sharing] = {}
    for side in sides if len(splits) > 1 else ():
        is_training = side == "train"
        sets = [train if is_training else test for train, test in splits]
        sharing, implied = measured(sets), design.sharing(HELD_OUT, is_training)
        fewest = min(sum(map(len, each)) for each in zip(*splits, strict=True))
        if sharing.width(len(splits)) > (BY_CHANCE + fewest**-0.5) * implied.width(len(splits)):
            found[f"{side}_sharing"] = sharing
    return design.model_copy(update=found)


def _in_time_order(splits: Sequence[Split], trained: Array, tested: Array) -> bool:
    """Each split tests on the rows after its training rows; or, in any order of rows, trains on no later test."""
    if all(train.max() < test.min() for train, test in splits) and not np.isin(tested, (0, len(splits))).all():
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
    return rounds[0] if len(set(rounds)) == 1 and rounds[0] > 1 else None


def _require_new_rows(count: int, trained: Array, tested: Array) -> None:
    for verb, uses in (("tests", tested), ("trains", trained)):
        if count > 1 and np.isin(uses, (0, count)).all():
            raise InputError(
                f"Every split {verb} on the same rows, so the splits cannot show how much a score owes to those "
                "rows. Use splits that differ, such as KFold or ShuffleSplit."
            )


def _random_splits(splits: Sequence[Split], rows: int) -> RandomSplits:
    train = round(float(np.mean([len(np.unique(train)) for train, _ in splits])))
    test = round(float(np.mean([len(test) for _, test in splits])))
    return RandomSplits(train=train, test=test, rows=None if abs(train + test - rows) <= 1 else rows)
