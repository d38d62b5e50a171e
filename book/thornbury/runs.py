"""The bench at scale, on the compiled engine and a root seed that nobody chose. Each run starts on first use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import pandas as pd

from thornbench import MLP, InputError, Results, Sample, Study, Thornbury, sweep
from thornbench.config.long_run import LongRun
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED
from thornbench.core.seeding import Purpose, Streams
from thornbench.running.job import Job
from thornbench.running.workers import Workers
from thornbench.store.runner import Options, open_runners
from thornbury.close_up import CloseUp, CloseUpJob
from thornbury.first_day import FirstDay, ScreenJob

# Each departs from the default world, whatever the study's, so that the right answer is known beforehand.
CONTROLS: dict[str, dict[str, float]] = {
    "no_shift": {"ward_kept": 1},
    "real_inversion": {"ward_insight": 0.5},
    "no_insight": {"ward_insight": 0},
}
MAPS: dict[str, dict[str, list[float]]] = {
    "world": {"data.ward_kept": [0, 0.5, 0.9, 1], "data.ward_insight": [0, 0.08, 0.2, 0.5]},
    "ward": {"data.ward_kept": [0, 0.5, 0.9, 1], "data.ward_noise": [0.05, 0.2, 0.5, 1]},
    "schedule": {"model.epochs": [5, 20, 40, 80], "model.learning_rate": [0.0005, 0.002, 0.01, 0.03]},
}
KEPT = "data.ward_kept"
ALL_CORES = -1


@dataclass(frozen=True)
class LongRuns:
    book_study: Study

    @property
    def sizes(self) -> LongRun:
        return self.book_study.long_run.sized()

    @cached_property
    def study(self) -> Study:
        study = self.book_study
        if not (isinstance(study.data, Thornbury) and isinstance(study.model, MLP)):
            raise InputError("The long runs need Thornbury and the built-in network. For other data: thornbench init.")
        if self.sizes.root_seed == study.root_seed:
            raise InputError("long_run.root_seed is the same as root_seed. Change one, so that the draws are new.")
        unselected = {name: claim.model_copy(update={"found_on": None}) for name, claim in study.claims.items()}
        engine = {"model.engine": "compiled", "model.device": "cpu"}
        return study.changed(
            {"root_seed": self.sizes.root_seed, "draws": self.sizes.draws, "claims": unselected, **engine}
        )

    @cached_property
    def results(self) -> Results:
        return self._run("Long run", {})

    @cached_property
    def many_seeds(self) -> Results:
        return self._run("Many seeds", {"draws": self.sizes.close_up_draws, "seeds": self.sizes.many_seeds})

    @cached_property
    def controls(self) -> dict[str, Results]:
        return {
            name: self._screened(f"Control world: {name}", {"data": self._control(world)}, self.sizes.control_draws)
            for name, world in CONTROLS.items()
        }

    @cached_property
    def screened(self) -> Results:
        """The opening draws of the long run."""
        return self._screened("Screens", {}, min(self.sizes.screen_draws, self.sizes.draws))

    @cached_property
    def first_day(self) -> FirstDay:
        """The screen's record. A control that is this build's own world is left out, as its draws are the same."""
        others = {name: results for name, results in self.controls.items() if not self._is_own_world(CONTROLS[name])}
        return FirstDay(self.book_study, self.results, self.screened, others)

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        study = self.study.changed({"draws": self.sizes.map_draws})
        maps = {}
        for name, grid in MAPS.items():
            map_over = map_over_wards_kept if KEPT in grid else sweep
            maps[name] = map_over(study, grid, jobs=ALL_CORES, progress=f"Map: {name}")
        return maps

    @cached_property
    def close_up(self) -> CloseUp:
        job = CloseUpJob(**_arguments(self.study.prepare().jobs[MODEL]), large_sample=self.sizes.large_sample)
        if self.study.store is None:
            raise InputError("The long runs need a `store`, as several chapters read them. Name a folder.")
        with open_runners({MODEL: job}, self.study.store, Options(Workers(ALL_CORES), "Close-up")) as runners:
            return CloseUp(runners[MODEL].complete(range(1, self.sizes.close_up_draws + 1)))

    def _control(self, world: Mapping[str, float]) -> dict[str, Any]:
        """The keys of a control world's `data`: the default world with one change, at this build's sizes."""
        sizes = self.study.model_dump(include={"data": {"train", "held_out", "shifted"}})["data"]
        return {**sizes, **world}

    def _is_own_world(self, world: Mapping[str, float]) -> bool:
        return Thornbury(**self._control(world)).model_dump() == self.study.model_dump()["data"]

    def _screened(self, label: str, settings: dict[str, Any], draws: int) -> Results:
        """Run and screen each draw, training it once for both."""
        study = self.study.changed(settings)
        prepared = study.prepare()
        job = ScreenJob(**_arguments(prepared.jobs[MODEL]), claims=study.claims, metric=study.metric)
        prepared = replace(prepared, jobs={**prepared.jobs, MODEL: job})
        return prepared.run(range(1, draws + 1), Options(Workers(ALL_CORES), label, explain=False))

    def _run(self, label: str, settings: dict[str, Any]) -> Results:
        return self.study.changed(settings).run(jobs=ALL_CORES, progress=label)


def _arguments(job: Job) -> dict[str, Any]:
    """The arguments for a job that trains the same models, and scores them in another way."""
    return {field.name: getattr(job, field.name) for field in fields(job)}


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
    """What `sweep` gives for a grid of `ward_kept` and one other parameter of the world.

    `ward_kept` changes only the shifted patients, so one set of trained models serves every value of it.
    """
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
