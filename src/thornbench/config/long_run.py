"""The sizes of the main book's long runs."""

from typing import Annotated

from pydantic import Field

from thornbench.config.schema import RootSeed, RowCount, Schema, Whole
from thornbench.core import limits

LongRunDraws = Annotated[Whole, Field(ge=5, le=limits.DRAWS)]
QUICK = {
    "draws": 50,
    "control_draws": 10,
    "screen_draws": 20,
    "map_draws": 5,
    "close_up_draws": 5,
    "many_seeds": 40,
    "large_sample": 20_000,
}


class LongRun(Schema):
    """The sizes of the book's long runs, which use the compiled engine and a root seed that nobody chose.

    Args:
        root_seed: It must differ from the study's own, so that the draws are new.
        draws: Draws of the long run. At most 50 with `quick`.
        control_draws: Draws of each control world. At most 10 with `quick`.
        screen_draws: Draws of the long run that are also screened. At most 20 with `quick`.
        map_draws: Draws for each cell of a map. At most 5 with `quick`.
        close_up_draws: Draws that are scored on fresh patients, or trained with `many_seeds`. At most 5 with `quick`.
        many_seeds: Seeds a draw, to show what more seeds do. At most 40 with `quick`.
        large_sample: Patients on whom a model's true accuracy is measured. At most 20,000 with `quick`.
        quick: Shrinks all of these for a draft, as `thornbench build --quick` does.
    """

    root_seed: RootSeed = 1000
    draws: LongRunDraws = 1000
    control_draws: LongRunDraws = 100
    screen_draws: LongRunDraws = 200
    map_draws: LongRunDraws = 20
    close_up_draws: LongRunDraws = 40
    many_seeds: Annotated[Whole, Field(ge=8, le=limits.SEEDS)] = 200
    large_sample: RowCount = 400_000
    quick: bool = False

    def uses(self, identity: dict[str, object]) -> bool:
        """Whether a stored job is one of these long runs."""
        return identity.get("root_seed") == self.root_seed

    def sized(self) -> "LongRun":
        """With `quick`, no larger than a draft needs."""
        if not self.quick:
            return self
        asked = self.model_dump()
        return self.model_copy(update={key: min(asked[key], most) for key, most in QUICK.items()})
