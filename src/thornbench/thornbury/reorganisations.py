"""Maps over `ward_kept`. It changes only the shifted patients, so one set of trained models serves every value."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from thornbench.core.records import Sample
from thornbench.core.runs import HELD_OUT, SHIFTED
from thornbench.core.seeding import Purpose, Streams
from thornbench.data.thornbury import Thornbury
from thornbench.study import Study
from thornbench.sweeping import sweep

KEPT = "data.ward_kept"


class Reorganisations(Thornbury):
    """Thornbury, with the shifted patients that each of several values of `ward_kept` would give."""

    each_kept: tuple[float, ...] = ()

    @property
    def tests(self) -> tuple[str, ...]:
        return (HELD_OUT, *map(str, self.each_kept))

    def draw(self, streams: Streams) -> Sample:
        sample = super().draw(streams)
        tests = {HELD_OUT: sample.tests[HELD_OUT]}
        for kept in self.each_kept:
            world = self.model_copy(update={"ward_kept": kept})
            tests[str(kept)] = world.patients(self.shifted, streams.generator(Purpose.SHIFTED), reorganised=True)
        return Sample(sample.train, tests)


def map_over_wards_kept(study: Study, grid: Mapping[str, Sequence[float]], jobs: int, progress: str) -> pd.DataFrame:
    """What `sweep` gives for a grid of `ward_kept` and one other parameter of the world."""
    (other,) = set(grid) - {KEPT}
    cells = {f"{name}/{kept}": (name, float(kept)) for kept in grid[KEPT] for name in study.claims}
    claims = {}
    for label, (name, kept) in cells.items():
        claim = study.claims[name]
        claims[label] = claim.model_copy(update={"test": str(kept)}) if claim.test in (None, SHIFTED) else claim
    # `ward_kept` itself is left at its default, so that changing the study's retrains nothing here.
    world: dict[str, Any] = study.model_dump()["data"] | {"each_kept": grid[KEPT]}
    del world["ward_kept"]
    worlds = [Reorganisations.model_validate(world | {other.removeprefix("data."): value}) for value in grid[other]]
    table = sweep(study.changed({"data": worlds[0], "claims": claims}), {"data": worlds}, jobs=jobs, progress=progress)
    table.insert(0, other, [getattr(each, other.removeprefix("data.")) for each in table.pop("data")])
    table.insert(0, KEPT, [cells[label][1] for label in table["claim"]])
    table["claim"] = [cells[label][0] for label in table["claim"]]
    return table.sort_values([KEPT, other], kind="stable", ignore_index=True)
