"""The bench at scale, on the compiled engine and a root seed that nobody chose. Each run starts on first use."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from thornbench.config.long_run import LongRun
from thornbench.core.errors import InputError
from thornbench.core.runs import MODEL, Run
from thornbench.data.thornbury import Thornbury
from thornbench.models.mlp.model import MLP
from thornbench.results import Results
from thornbench.running.runner import Options, Runner
from thornbench.running.training import Training
from thornbench.running.workers import Workers
from thornbench.study import Study
from thornbench.sweeping import sweep
from thornbench.thornbury.close_up import CloseUp, CloseUpJob
from thornbench.thornbury.reorganisations import KEPT, map_over_wards_kept
from thornbench.thornbury.screens import ScreenJob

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
        sizes = {key: getattr(self.study.data, key) for key in ("train", "held_out", "shifted")}
        return {
            name: self._screened(f"Control world: {name}", {"data": sizes | world}, self.sizes.control_draws)
            for name, world in CONTROLS.items()
        }

    @cached_property
    def screened(self) -> Results:
        """The opening draws of the long run."""
        return self._screened("Screens", {}, min(self.sizes.screen_draws, self.sizes.draws))

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        study = self.study.changed({"draws": self.sizes.map_draws})
        return {
            name: (map_over_wards_kept if KEPT in grid else sweep)(study, grid, jobs=ALL_CORES, progress=f"Map: {name}")
            for name, grid in MAPS.items()
        }

    @cached_property
    def close_up(self) -> CloseUp:
        job = CloseUpJob(**vars(self.study.prepare().jobs[MODEL]), large_sample=self.sizes.large_sample)
        return CloseUp(self.stored(job, self.sizes.close_up_draws, "Close-up"))

    def stored(self, job: Training, draws: int, label: str) -> list[Run]:
        """The runs of a job that scores its models in some other way."""
        with closing(Runner(job, self.study.store, Options(Workers(ALL_CORES), label))) as runner:
            return runner.complete(range(1, draws + 1))

    def _screened(self, label: str, settings: dict[str, Any], draws: int) -> Results:
        """Each draw is trained once, for its scores and its screen together."""
        study = self.study.changed(settings)
        prepared = study.prepare()
        job = ScreenJob(**vars(prepared.jobs[MODEL]), claims=study.claims, metric=study.metric)
        prepared = replace(prepared, jobs={**prepared.jobs, MODEL: job})
        return prepared.run(range(1, draws + 1), Options(Workers(ALL_CORES), label, explain=False))

    def _run(self, label: str, settings: dict[str, Any]) -> Results:
        return self.study.changed(settings).run(jobs=ALL_CORES, progress=label)
