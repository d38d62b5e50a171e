"""Thornbury, a synthetic hospital whose wards are reorganised between collection and deployment."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from thornbench.config.schema import Real, RowCount, Schema
from thornbench.core.outcomes import TaskName
from thornbench.core.records import SIDES, Dataset, Sample
from thornbench.core.seeding import Purpose, Streams
from thornbench.data.source import Data, Source
from thornbench.designs.base import Design
from thornbench.display.counted import Given, Text, say

STEEPNESS = 4


class Thornbury(Schema, Source, Data):
    """The synthetic hospital. Every draw is a fresh, independent sample of it.

    Args:
        train: Training patients in a draw.
        held_out: Held-out patients, from the same year.
        shifted: Patients from the year after the wards are reorganised.
        ward_noise: How much of the nurse's hunch enters the choice of ward.
        ward_insight: How much the hunch says about the outcome.
        ward_kept: How much of the old wards the reorganisation keeps. At 1 nothing shifts.

    Example:
        >>> tb.Study(data=tb.Thornbury(ward_kept=1)).data.train
        4000
    """

    kind: Literal["thornbury"] = "thornbury"
    train: RowCount = 4000
    held_out: RowCount = 2000
    shifted: RowCount = 2000
    ward_noise: Annotated[Real, Field(ge=0, le=1000)] = 0.2
    ward_insight: Annotated[Real, Field(ge=-1000, le=1000)] = 0.08
    ward_kept: Annotated[Real, Field(ge=-1, le=1)] = 0.5

    task: ClassVar[TaskName] = "binary"
    path: ClassVar[None] = None
    credit: ClassVar[None] = None
    thread_safe: ClassVar[bool] = True

    @property
    def tests(self) -> tuple[str, ...]:
        return SIDES

    @property
    def largest_set(self) -> int:
        return max(self.train, self.held_out, self.shifted)

    def source(self, design: Design | None = None) -> Source:
        return self

    def describe(self) -> Text:
        return say(
            "The data are simulated patients of Thornbury, a synthetic hospital. The outcome is whether a patient "
            "deteriorates, and the features are vitals, labs and ward. Each draw is a new sample of {} training and {} "
            "held-out patients from one year, and {} shifted patients from a later year{}.",
            *map(Given, (self.train, self.held_out, self.shifted)),
            " in which nothing has changed" if self.ward_kept == 1 else ", after the wards were reorganised",
        )

    def identity(self) -> dict[str, Any]:
        return self.model_dump()

    def draw(self, streams: Streams) -> Sample:
        train = self.patients(self.train, streams.generator(Purpose.TRAIN), reorganised=False)
        held_out = self.patients(self.held_out, streams.generator(Purpose.HELD_OUT), reorganised=False)
        shifted = self.patients(self.shifted, streams.generator(Purpose.SHIFTED), reorganised=True)
        return Sample(train, dict(zip(SIDES, (held_out, shifted), strict=True)))

    def patients(self, count: int, generator: np.random.Generator, reorganised: bool) -> Dataset:
        """The inputs are vitals, labs and ward. No chart records the hunch."""
        vitals, labs, hunch, reshuffle = generator.standard_normal((4, count))
        severity = (vitals + labs) / math.sqrt(2)
        deteriorates = generator.random(count) < expit(STEEPNESS * (severity + self.ward_insight * hunch))
        ward = (severity + self.ward_noise * hunch) / math.sqrt(1 + self.ward_noise**2)
        if reorganised:
            ward = self.ward_kept * ward + math.sqrt(1 - self.ward_kept**2) * reshuffle
        return Dataset(np.column_stack([vitals, labs, ward]), deteriorates)
