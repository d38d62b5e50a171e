"""Designs say how draws relate: what one is called, how much any two of them share, and how a table is split."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, SerializeAsAny

from thornbench.config.schema import RowCount, Schema, Whole, by_kind
from thornbench.core import privacy
from thornbench.core.counted import Given, Part, Text, listed, say
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.rows import Rows
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Purpose, Streams

Size = Annotated[Whole, Field(ge=1)]
_STRATIFIED = ", keeping the shares of the classes"


class Design(Schema):
    """How the draws of a study relate to each other."""

    unit: ClassVar[str] = "draw"
    independent: ClassVar[bool] = True
    one_draw: ClassVar[bool] = False
    settles: ClassVar[bool] = True  # whether enough units can settle a claim
    sequential: ClassVar[bool] = True  # whether units come one after another, so that there is a next one
    meaning: ClassVar[str] = "A fresh sample of data, with the whole experiment run again on it."
    spelled_with: ClassVar[tuple[str, ...]] = ()  # the keys that follow its kind on the command line, as in kfold:10

    def overlap_on(self, test: str) -> float:
        """The data's own sampling variance on this test set, as a multiple of the variance between draws."""
        return 0.0

    def describe(self) -> Text:
        return say("independent samples")

    @property
    def assumption(self) -> str:
        """What was taken on trust about the design. It is said before any result."""
        return ""

    @property
    def caveat(self) -> str:
        """The sentence that limits its results."""
        if self.independent:
            return ""
        return (
            f"These are {self.unit}s of one table, not fresh samples. Each tally is about this table, "
            f"and the intervals are widened for the rows that {self.unit}s share."
        )

    @property
    def draws(self) -> int | None:
        """How many draws it runs unless told otherwise, if it decides that."""
        return None

    @property
    def resplit(self) -> "Resplit | None":
        """The design, if it is one that the key `resplit` can state."""
        return None


class Fresh(Design):
    kind: Literal["fresh"] = "fresh"


class OneSample(Design):
    kind: Literal["one_sample"] = "one_sample"

    independent = False
    one_draw = True

    def describe(self) -> Text:
        return say("one sample of data, on which only the seed varies")

    @property
    def caveat(self) -> str:
        return "All runs share one sample of data, so they count as one draw. Values are shown, and no verdict."


class Splitting(Design):
    """A design that makes its own draws, by splitting one table."""

    independent = False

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
    kind: Literal["resplit"] = "resplit"
    train: Size
    test: Size

    unit = "resplit"
    meaning = "The same table dealt at random into new training and test rows, with the models trained again."
    spelled_with = ("train", "test")

    def overlap_on(self, test: str) -> float:
        return self.test / self.train

    def describe(self) -> Text:
        return say("random splits of one table into {} training and {} test rows", Given(self.train), Given(self.test))

    def sizes(self, rows: int) -> tuple[int, int]:
        return self.train, self.test

    def split(self, rows: Rows, streams: Streams, notes: list[str]) -> Sequence[Array]:
        def attempt(number: int) -> Sequence[Array]:
            held_out, rest = rows.take(rows.shuffled(streams.generator(Purpose.TRAIN, number)), self.test)
            return rest[: self.train], held_out

        return rows.with_two_classes(attempt, notes)

    def describe_splits(self, rows: Rows, each: str = "resplit", more: Part = "") -> Text:
        return say(
            "Each {} takes {}{} training and {} held-out rows at random{}{}.",
            each,
            "up to " if rows.groups.max() + 1 < len(rows.groups) else "",
            Given(privacy.count_text(self.train)),
            Given(privacy.count_text(self.test)),
            _STRATIFIED if rows.stratify else "",
            more,
        )

    def require(self, rows: Rows, root_seed: int, draws: Sequence[int]) -> None:
        super().require(rows, root_seed, draws[:1])  # a resplit that cannot be scored is drawn again


class KFold(Splitting):
    kind: Literal["kfold"] = "kfold"
    folds: Annotated[Whole, Field(ge=2)]

    unit = "fold"
    meaning = "One part of the table, held out for testing while the models train on the rest."
    spelled_with = ("folds",)

    @property
    def draws(self) -> int:
        return self.folds

    def overlap_on(self, test: str) -> float:
        return 1 / (self.folds - 1)

    def describe(self) -> Text:
        return say("{}-fold cross-validation of one table", Given(self.folds))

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


class Resplit(Design):
    """The sizes of resplits of one table that has a shifted side, which is resampled with replacement.

    Args:
        train: Training rows in a resplit.
        held_out: Held-out rows in a resplit.
        shifted: Shifted rows in a resplit.
        source_rows: Rows on the source side of the table.
        shifted_rows: Rows on its shifted side.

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
    independent = False

    def overlap_on(self, test: str) -> float:
        """Nadeau and Bengio allow for the held-out rows. A score after the shift also depends on which
        training and shifted rows the table happens to hold, so the largest of the three terms is used.
        """
        if test == HELD_OUT:
            return self.held_out_overlap
        unused_by_training = max(self.source_rows - self.train, self.held_out)
        resampled = self.shifted / self.shifted_rows if test == SHIFTED else 1.0  # one site is resampled whole
        return max(self.held_out_overlap, self.train / unused_by_training, resampled)

    @property
    def resplit(self) -> "Resplit":
        return self

    @property
    def held_out_overlap(self) -> float:
        return self.held_out / self.train

    @property
    def overlap(self) -> float:
        return self.overlap_on(SHIFTED)

    def describe(self) -> Text:
        return say("random splits of one table, with its shifted rows resampled with replacement")


DESIGNS: dict[str, type[Design]] = {"fresh": Fresh, "resplit": RandomSplits, "kfold": KFold, "one_sample": OneSample}
DesignField = Annotated[SerializeAsAny[Design], by_kind(DESIGNS, Resplit)]
SPELLINGS = listed(
    (":".join([kind, *map(str.upper, design.spelled_with)]) for kind, design in DESIGNS.items()), last="or"
)


def spelled(written: str) -> Design:
    """The design that a command line names, such as kfold:10."""
    kind, *sizes = written.strip().lower().replace("-", "_").replace("k_fold", "kfold").replace("/", ":").split(":")
    design = DESIGNS.get(kind)
    if not design or len(sizes) != len(design.spelled_with) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"--design {written}: write {SPELLINGS}, such as kfold:10.")
    return design.parse(dict(zip(design.spelled_with, map(int, sizes), strict=True)), f"--design {written}")
