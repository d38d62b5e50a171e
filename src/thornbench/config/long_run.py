"""The sizes of the main book's long runs."""

from typing import Annotated

from pydantic import Field

from thornbench.config.schema import RootSeed, RowCount, Schema, Whole
from thornbench.core import limits

LongRunDraws = Annotated[Whole, Field(ge=5, le=limits.DRAWS)]


class LongRun(Schema):
    """The sizes of the book's long runs, which use the compiled engine and a root seed that nobody chose."""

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
        small = {"draws": 50, "control_draws": 10, "map_draws": 5, "close_up_draws": 5, "many_seeds": 40}
        small |= {"screen_draws": 20, "large_sample": 20_000}
        return self.model_copy(update={key: min(getattr(self, key), small[key]) for key in small if self.quick})
