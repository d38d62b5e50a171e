"""The designs whose draws share the rows of one table, and how each splits it."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import (
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from thornbench.config.schema import RowCount, Whole
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import digest
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, SHIFTED, parent_of
from thornbench.core.seeding import Purpose, Streams
from thornbench.designs.base import Design
from thornbench.designs.rows import Rows
from thornbench.designs.sharing import Sharing, of_growing_windows
from thornbench.display import privacy
from thornbench.display.counted import Given, Part, Text, join, say

Size = Annotated[Whole, Field(ge=1)]
Folds = Annotated[Whole, Field(ge=2, le=limits.DRAWS)]
_STRATIFIED = ", keeping the shares of the classes"


def _publishable(train: int, test: int) -> tuple[int, int]:
    """Two sizes to publish beside their sum. A small one is hidden in the other."""
    if privacy.is_small(test):
        train += test
    elif privacy.is_small(train):
        test += train
    return privacy.rounded(train), privacy.rounded(test)


class OfOneTable(Design):
    """Draws that share the rows of one table. Keys that are not given are left out of what it exports."""

    groups: Annotated[Whole, Field(ge=2)] | None = None
    train_range: tuple[Size, Size] | None = None
    test_range: tuple[Size, Size] | None = None
    train_sharing: Sharing | None = None  # as measured, where given splits share more rows than their kind implies
    test_sharing: Sharing | None = None

    independent = False
    size_keys: ClassVar[tuple[str, ...]] = ()  # those of its training and its test rows, if it has them
    _is_rounded: bool = PrivateAttr(False)
    _rows: int | None = PrivateAttr(None)

    @model_serializer(mode="wrap")
    def _given_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}

    @property
    def training_overlap(self) -> float:
        """As `overlap_on`, for a number that is made from the training rows."""
        raise NotImplementedError

    def sharing(self, test: str, fitted: bool | None) -> Sharing:
        parts = [Sharing(0.0, self.groups - 1)] if self.groups else []
        if fitted is not True:
            parts += [Sharing(self.overlap_on(test)), self.test_sharing or Sharing()]
        if fitted is not False:
            parts += [Sharing(self.training_overlap), self.train_sharing or Sharing()]
        return Sharing(max(part.overlap for part in parts), min(part.freedom for part in parts))

    def rows_behind(self, test: str) -> int | None:
        return None if parent_of(test) else self._rows

    def of_rows(self, count: int) -> Self:
        """Where so many rows are ever tested."""
        design = self.model_copy()
        design._rows = count
        return design

    @property
    def caveat(self) -> str:
        return f"They are not fresh samples: the intervals allow for the rows that {self.unit}s share."

    def agrees_with(self, other: Design) -> bool:
        """Where it records how splits came out, its sizes are their means, and not what was asked for."""
        if self.size_keys and self.train_range:
            return type(self) is type(other)
        return super().agrees_with(other)

    def with_sizes(self, train: Sequence[int], test: Sequence[int], groups: int | None) -> Self:
        means = (round(float(np.mean(sizes))) for sizes in (train, test))
        ranges = {"train_range": (min(train), max(train)), "test_range": (min(test), max(test))}
        sized = self.model_copy(update={"groups": groups, **ranges, **dict(zip(self.size_keys, means, strict=False))})
        return sized.of_rows(self._rows or max(np.add(train, test).tolist()))

    def rounded(self) -> Self:
        """A small count becomes the largest such count, which no other is rounded to."""
        keys = self.model_dump(exclude={"folds", "train_sharing", "test_sharing"})
        counts: dict[str, Any] = {key: privacy.rounded(value) for key, value in keys.items() if type(value) is int}
        if self.size_keys:
            counts.update(zip(self.size_keys, _publishable(*(keys[key] for key in self.size_keys)), strict=True))
        ranges = {key: value for key, value in keys.items() if isinstance(value, tuple)}
        has_small = any(privacy.is_small(fewest) for fewest, _ in ranges.values())
        counts |= {key: None if has_small else tuple(map(privacy.rounded, ends)) for key, ends in ranges.items()}
        shown = self.model_copy(update={**counts, "train_sharing": None, "test_sharing": None})
        shown._is_rounded = True
        return shown

    def _count(self, fewest: int, most: int | None = None) -> Given:
        if self._is_rounded and privacy.is_small(fewest):
            return Given(f"a {privacy.MASKED} number of")
        span = f"{fewest:,}" if most in (None, fewest) else f"{fewest:,} to {most:,}"
        return Given(f"about {span}" if self._is_rounded else span)

    def _with_details(self, opening: Text, sizes: bool = True) -> Text:
        parts: list[Part] = [opening]
        if sizes and self.train_range and self.test_range:
            parts.append(
                say("with {} training and {} test rows", self._count(*self.train_range), self._count(*self.test_range))
            )
        if self.groups:
            parts.append(say("keeping together the rows of each of {} groups", self._count(self.groups)))
        return join(parts, ", ")


class Splitting(OfOneTable):
    """A design that makes its own draws."""

    def sizes(self, rows: int) -> tuple[int, int]:
        """The training and held-out rows that it aims for, of so many."""
        raise NotImplementedError

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Sequence[Array]:
        """The training and the held-out rows of one draw."""
        raise NotImplementedError

    def describe_splits(self, rows: Rows) -> Text:
        """A sentence that may be published."""
        raise NotImplementedError

    def identity(self, rows: Rows) -> dict[str, Any]:
        """What decides its splits of these rows, as the store keeps it."""
        train, held_out = self.sizes(len(rows))
        return {"train": train, "held_out": held_out} | ({"stratify": True} if rows.stratify else {})

    def require(self, rows: Rows, root_seed: int, draws: Sequence[int]) -> None:
        """Refuse now what could only fail partway through these draws."""
        for draw in draws:
            if not all(map(rows.can_be_scored, self.split(rows, Streams(root_seed, draw), []))):
                raise InputError(
                    f"{self.unit.capitalize()} {draw} would have a single class, or a single row. Use fewer folds."
                )


class RandomSplits(Splitting):
    """Random splits of one table.

    Args:
        train: Training rows in a split.
        test: Test rows in a split.
        rows: The rows that test sets are drawn from, if that is not `train` plus `test`.
        groups: How many groups of rows were kept whole.
        train_range: The fewest and the most training rows, where splits differ.
        test_range: Likewise for test rows.
    """

    kind: Literal["resplit"] = "resplit"
    train: Size
    test: Size
    rows: Size | None = None

    unit = "resplit"
    meaning = "The same table dealt at random into new training and test rows, with the models trained again."
    flag_keys = size_keys = ("train", "test")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.rows and self.rows <= self.test:
            raise ValueError("`rows` is the size of the whole table, so it should be more than `test`")
        return self

    def overlap_on(self, test: str) -> float:
        """Nadeau and Bengio's test / train takes a split to use the whole table. In general, train is table - test."""
        return self.test / (self.rows - self.test if self.rows else self.train)

    @property
    def training_overlap(self) -> float:
        return self.train / max((self.rows or 0) - self.train, self.test)

    def rows_behind(self, test: str) -> int | None:
        return None if parent_of(test) else self.rows or self.train + self.test

    def describe(self) -> Text:
        table = (
            say("one table of {} rows", self._count(self.rows))
            if self.rows and self.rows > self.train + self.test
            else "one table"
        )
        train, test = self._count(*self.train_range or [self.train]), self._count(*self.test_range or [self.test])
        return self._with_details(
            say("random splits of {} into {} training and {} test rows", table, train, test), False
        )

    def sizes(self, rows: int) -> tuple[int, int]:
        return self.train, self.test

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Sequence[Array]:
        def attempt(number: int) -> Sequence[Array]:
            shuffled = rows.shuffled(streams.generator(Purpose.TRAIN, number))
            if self._uses_all(rows):
                return rows.take_whole_groups(shuffled, self.test)[::-1]
            held_out, rest = rows.take(shuffled, self.test)
            return rest[: self.train], held_out

        return rows.with_two_classes(attempt, notes)

    def _uses_all(self, rows: Rows) -> bool:
        """Otherwise the sizes were asked for, and are kept to even if that takes part of a group."""
        return self.train + self.test == len(rows)

    def identity(self, rows: Rows) -> dict[str, Any]:
        if self._uses_all(rows) and rows.could_cut_a_group(self.test):
            return super().identity(rows) | {"corrected": "a split cut a group in two, and left the rest of it out"}
        return super().identity(rows)

    def describe_splits(self, rows: Rows) -> Text:
        stratified = _STRATIFIED if rows.stratify else ""
        shown = map(privacy.count_text, _publishable(self.train, self.test))
        train, test = map(privacy.RowCount, shown, (self.train, self.test))
        if self._uses_all(rows) and rows.could_cut_a_group(self.test):
            template = "Each resplit holds out the whole groups that come nearest to {} rows, chosen at random{}, {}."
            return say(template, test, stratified, "and trains on the rest")
        at_most = " at most" if rows.could_cut_a_group(self.test) else ""
        return say(
            "Each resplit takes {} training rows{} and {} held-out rows at random{}.", train, at_most, test, stratified
        )

    def require(self, rows: Rows, root_seed: int, draws: Sequence[int]) -> None:
        super().require(rows, root_seed, draws[:1])  # a resplit that cannot be scored is drawn again


class KFold(Splitting):
    """Cross-validation. Draws beyond the count of folds repeat it with a new shuffle.

    Args:
        folds: How many parts the table is cut into.
        assumed: Whether that is a guess about scores made elsewhere. Nothing is then settled.
        groups: How many groups of rows were kept whole.
        train_range: The fewest and the most training rows.
        test_range: Likewise for test rows.
    """

    kind: Literal["kfold"] = "kfold"
    folds: Folds
    assumed: Literal[True] | None = None

    unit = "fold"
    meaning = "One part of the table, held out for testing while the models train on the rest."
    flag_keys = ("folds",)

    @property
    def draws(self) -> int:
        return self.folds

    @property
    def assumption(self) -> str:
        if not self.assumed:
            return ""
        return (
            "The splits are assumed to be the folds of one cross-validation, so nothing is settled. If they are "
            "repeated folds or shuffle splits, the intervals are too narrow. State the `design`, or give what "
            "cross_validate returns with return_indices=True."
        )

    def overlap_on(self, test: str) -> float:
        return 1 / (self.folds - 1)

    @property
    def training_overlap(self) -> float:
        return self.folds - 1

    def describe(self) -> Text:
        return self._with_details(say("{}-fold cross-validation of one table", Given(self.folds)))

    def sizes(self, rows: int) -> tuple[int, int]:
        return rows - rows // self.folds, rows // self.folds

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Sequence[Array]:
        repeat, fold = divmod(streams.draw - 1, self.folds)
        shuffled = rows.shuffled(Streams(streams.root_seed, repeat).generator(Purpose.PARTITION, 1))
        places = np.cumsum(np.diff(rows.groups[shuffled], prepend=rows.groups[shuffled[0]]) != 0)
        is_held_out = places * self.folds // (places[-1] + 1) == fold
        return np.sort(shuffled[~is_held_out]), np.sort(shuffled[is_held_out])

    def describe_splits(self, rows: Rows) -> Text:
        stratified = _STRATIFIED if rows.stratify else ""
        return say("The rows are cut into {} folds{}, and each is held out in turn.", Given(self.folds), stratified)

    def identity(self, rows: Rows) -> dict[str, Any]:
        return super().identity(rows) | {"folds": self.folds}


class Forward(Splitting):
    """Splits in time order: each trains on the past, and tests on the next period.

    Args:
        folds: How many periods are tested. One more comes before them, and only trains.
        column: Of a table: the dates, or numbers, that order its rows.
        groups: How many groups of rows were kept apart.
        train_range: The fewest and the most training rows.
        test_range: Likewise for test rows.
    """

    kind: Literal["forward"] = "forward"
    folds: Folds
    column: str | None = None

    unit = "period"
    meaning = "One stretch of time, used for testing while the models train on the rows that came before it."
    flag_keys = ("folds",)

    @property
    def draws(self) -> int:
        return self.folds

    @property
    def never_settles(self) -> str:
        return "Periods are never settled, because later ones may differ from earlier ones."

    @property
    def caveat(self) -> str:
        return "The intervals ignore drift from one period to the next, so nothing is settled."

    def overlap_on(self, test: str) -> float:
        return 1 / self.folds

    @property
    def training_overlap(self) -> float:
        return of_growing_windows(self.folds).overlap

    def sharing(self, test: str, fitted: bool | None) -> Sharing:
        overlap, freedom = super().sharing(test, fitted)
        return Sharing(overlap, freedom if fitted is False else min(freedom, of_growing_windows(self.folds).freedom))

    def describe(self) -> Text:
        return self._with_details(say("splits of one table in time order, each trained on its past"))

    def sizes(self, rows: int) -> tuple[int, int]:
        return rows - rows // (self.folds + 1), rows // (self.folds + 1)

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Sequence[Array]:
        periods = rows.periods(self.folds + 1)
        past, period = rows.numbers[periods < streams.draw], rows.numbers[periods == streams.draw]
        is_new = ~np.isin(rows.groups[period], rows.groups[past])
        if not is_new.all():
            notes.append("Rows whose group is in the training rows were left out of the period that is tested.")
        return past, period[is_new]

    def describe_splits(self, rows: Rows) -> Text:
        return say(
            "The rows are ordered by {} and cut into {} periods of about equal size. Each but the first is held out "
            "in turn, and the models train on those before it.",
            Given(self.column),
            Given(self.folds + 1),
        )

    def identity(self, rows: Rows) -> dict[str, Any]:
        return {"forward": self.folds, "periods": digest(rows.periods(self.folds + 1).tolist())}

    def require(self, rows: Rows, root_seed: int, draws: Sequence[int]) -> None:
        if max(draws) > self.folds:
            raise InputError(f"The design has {self.folds} periods, not {max(draws)}. Leave out `draws`.")
        super().require(rows, root_seed, draws)


class Resplit(OfOneTable):
    """The sizes of resplits of one table that has a shifted side, which is resampled with replacement.

    Args:
        train: Training rows in a resplit.
        held_out: Held-out rows in a resplit.
        shifted: Shifted rows in a resplit.
        source_rows: Rows on the source side of the table.
        shifted_rows: Rows on its shifted side.
        groups: How many groups of source rows were kept whole.
        train_range: The fewest and the most training rows, where resplits differ.
        test_range: Likewise for held-out rows.

    Example:
        >>> sizes = tb.Resplit(train=4000, held_out=2000, shifted=2000, source_rows=6000, shifted_rows=2000)
        >>> sizes.overlap_on("held_out")
        0.5
    """

    train: RowCount
    held_out: RowCount
    shifted: RowCount
    source_rows: RowCount
    shifted_rows: RowCount

    unit = RandomSplits.unit
    meaning = RandomSplits.meaning
    flag_keys = ("train", "held_out", "shifted")
    size_keys = ("train", "held_out")

    def overlap_on(self, test: str) -> float:
        """Nadeau and Bengio allow for the held-out rows. A score after the shift also depends on which
        training and shifted rows the table happens to hold, so the largest of the three terms is used.
        """
        if HELD_OUT in (test, parent_of(test)):
            return self._held_out_overlap
        is_site = SHIFTED not in (test, parent_of(test))
        resampled = 1.0 if is_site else self.shifted / self.shifted_rows  # one site is resampled whole
        return max(self._held_out_overlap, self.training_overlap, resampled)

    @property
    def _held_out_overlap(self) -> float:
        return self.held_out / max(self.train, self.source_rows - self.held_out)

    @property
    def training_overlap(self) -> float:
        return self.train / max(self.source_rows - self.train, self.held_out)

    def rows_behind(self, test: str) -> int | None:
        return {HELD_OUT: self.source_rows, SHIFTED: self.shifted_rows}.get(test)

    def describe(self) -> Text:
        return self._with_details(say("random splits of one table, with its shifted rows resampled with replacement"))
