"""Designs say how draws relate: what one is called, and how much any two of them share."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from thornbench.config.schema import RowCount, Schema, Whole, by_kind
from thornbench.core.counted import Given, Text, say
from thornbench.core.runs import HELD_OUT, SHIFTED

Size = Annotated[Whole, Field(ge=1)]


class Design(Schema):
    """How the draws of a study relate to each other."""

    unit: ClassVar[str] = "draw"
    independent: ClassVar[bool] = True
    one_draw: ClassVar[bool] = False

    def overlap_on(self, test: str) -> float:
        """The data's own sampling variance on this test set, as a multiple of the variance between draws."""
        return 0.0

    def describe(self) -> Text:
        return say("independent samples")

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


class RandomSplits(Design):
    kind: Literal["resplit"] = "resplit"
    train: Size
    test: Size

    unit = "resplit"
    independent = False

    def overlap_on(self, test: str) -> float:
        return self.test / self.train

    def describe(self) -> Text:
        return say("random splits of one table into {} training and {} test rows", Given(self.train), Given(self.test))


class KFold(Design):
    kind: Literal["kfold"] = "kfold"
    folds: Annotated[Whole, Field(ge=2)]

    unit = "fold"
    independent = False

    def overlap_on(self, test: str) -> float:
        return 1 / (self.folds - 1)

    def describe(self) -> Text:
        return say("{}-fold cross-validation of one table", Given(self.folds))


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

    unit = "resplit"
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


DESIGNS: dict[str, type[Schema]] = {"fresh": Fresh, "resplit": RandomSplits, "kfold": KFold, "one_sample": OneSample}
DesignField = Annotated[Fresh | RandomSplits | KFold | OneSample | Resplit, by_kind(DESIGNS, Resplit)]
