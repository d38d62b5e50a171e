"""The user's own simulator as a source of independent draws."""

import pickle
from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from thornbench.config.schema import Schema
from thornbench.core.errors import InputError
from thornbench.core.fingerprint import user_code
from thornbench.core.records import Dataset, Sample
from thornbench.core.seeding import Purpose, Streams

_CONTRACT = (
    "The simulator should return three (inputs, outcomes) pairs: training, held-out and shifted. "
    "Inputs are finite matrices with the same columns, and outcomes are 0 or 1, one a row."
)


class Simulator(Schema):
    """`function(generator)` returns (inputs, outcomes) for training, held-out and shifted patients.

    It must take all of its randomness from the NumPy generator that it is given.
    """

    positional = ("function",)

    kind: Literal["simulator"] = "simulator"
    function: Callable[[np.random.Generator], Any]

    modules: ClassVar = ("data/simulator",)
    thread_safe: ClassVar = False

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "function": user_code(self.function)}

    def draw(self, streams: Streams) -> Sample:
        generator = streams.generator(Purpose.SIMULATOR)
        untouched = pickle.dumps(generator)
        returned = self.function(generator)
        try:
            pairs = [(np.asarray(inputs, float), np.asarray(outcomes, float)) for inputs, outcomes in returned]
        except (TypeError, ValueError):
            raise InputError(_CONTRACT) from None
        if len(pairs) != 3 or not all(
            inputs.ndim == 2
            and inputs.shape[1:] == pairs[0][0].shape[1:]
            and outcomes.shape == inputs.shape[:1]
            and np.isfinite(inputs).all()
            and np.isin(outcomes, (0, 1)).all()
            for inputs, outcomes in pairs
        ):
            raise InputError(_CONTRACT)
        if pickle.dumps(generator) == untouched:
            raise InputError("The simulator never used its generator. Take all randomness from it, so draws are fresh.")
        train, held_out, shifted = (Dataset(inputs, outcomes == 1) for inputs, outcomes in pairs)
        return Sample(train, held_out, shifted)
