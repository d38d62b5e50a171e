"""Thornbury, a synthetic hospital whose wards are reorganised between collection and deployment."""

import math
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from thornbench.config.schema import Real, RowCount, Schema
from thornbench.core.records import Dataset, Sample
from thornbench.core.seeding import Purpose, Streams

STEEPNESS = 4


class Thornbury(Schema):
    """The synthetic hospital. Every draw is a fresh, independent sample of it.

    `ward_noise` is how much of the nurse's hunch enters the choice of ward, `ward_insight` how much
    the hunch says about the outcome, and `ward_kept` how much of the old wards the reorganisation keeps.
    """

    kind: Literal["thornbury"] = "thornbury"
    train: RowCount = 4000
    held_out: RowCount = 2000
    shifted: RowCount = 2000
    ward_noise: Annotated[Real, Field(ge=0, le=1000)] = 0.2
    ward_insight: Annotated[Real, Field(ge=-1000, le=1000)] = 0.08
    ward_kept: Annotated[Real, Field(ge=-1, le=1)] = 0.5

    modules: ClassVar = ("thornbury/world",)
    thread_safe: ClassVar = True

    def identity(self) -> dict[str, Any]:
        return self.model_dump()

    def draw(self, streams: Streams) -> Sample:
        return Sample(
            self.patients(self.train, streams.generator(Purpose.TRAIN), reorganised=False),
            self.patients(self.held_out, streams.generator(Purpose.HELD_OUT), reorganised=False),
            self.patients(self.shifted, streams.generator(Purpose.SHIFTED), reorganised=True),
        )

    def patients(self, count: int, generator: np.random.Generator, reorganised: bool) -> Dataset:
        """The inputs are vitals, labs and ward. No chart records the hunch."""
        vitals, labs, hunch, reshuffle = generator.standard_normal((4, count))
        severity = (vitals + labs) / math.sqrt(2)
        deteriorates = generator.random(count) < expit(STEEPNESS * (severity + self.ward_insight * hunch))
        ward = (severity + self.ward_noise * hunch) / math.sqrt(1 + self.ward_noise**2)
        if reorganised:
            ward = self.ward_kept * ward + math.sqrt(1 - self.ward_kept**2) * reshuffle
        return Dataset(np.column_stack([vitals, labs, ward]), deteriorates)
