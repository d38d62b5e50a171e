"""A study: data, a model and claims. It is what a study file describes, and the way into the library."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from thornbench.config import studyfile
from thornbench.config.schema import DrawCount, RootSeed, RowCount, Schema, SeedCount, StudyPath, Whole, by_kind
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.seeding import Streams
from thornbench.data import cohort
from thornbench.data.simulator import Simulator
from thornbench.data.splits import Splits
from thornbench.data.table import Table
from thornbench.experiment import Experiment
from thornbench.models.logistic import Logistic
from thornbench.models.mlp.model import MLP
from thornbench.models.python_model import PythonModel
from thornbench.running.job import Job, Source
from thornbench.running.runner import Workers
from thornbench.scoring.metrics import METRICS, Metric, accuracy
from thornbench.thornbury.world import Thornbury
from thornbench.verdicts import notes
from thornbench.verdicts.claims import DEFAULT_CLAIMS, Claim, MetricField, metrics_in_use
from thornbench.verdicts.estimates import Resplit
from thornbench.verdicts.results import Results
from thornbench.verdicts.scores import ScoresFile, read_scores

DataField = Annotated[
    Thornbury | Table | ScoresFile | Simulator,
    by_kind({"thornbury": Thornbury, "table": Table, "scores": ScoresFile}, Simulator),
]
ModelField = Annotated[
    MLP | Logistic | PythonModel,
    by_kind({"mlp": MLP, "logistic": Logistic, "python": PythonModel}, PythonModel),
]
LongRunDraws = Annotated[Whole, Field(ge=5, le=limits.DRAWS)]


class LongRun(Schema):
    """The sizes of the book's long runs, which use the compiled engine and a root seed that nobody chose."""

    root_seed: RootSeed = 1000
    draws: LongRunDraws = 1000
    control_draws: LongRunDraws = 100
    map_draws: LongRunDraws = 20
    close_up_draws: LongRunDraws = 40
    many_seeds: Annotated[Whole, Field(ge=8, le=limits.SEEDS)] = 200
    large_sample: RowCount = 400_000
    quick: bool = False

    def sized(self) -> "LongRun":
        """With `quick`, no larger than a draft needs."""
        small = {"draws": 50, "control_draws": 10, "map_draws": 5, "close_up_draws": 5, "many_seeds": 40}
        small["large_sample"] = 20_000
        return self.model_copy(update={key: min(getattr(self, key), small[key]) for key in small if self.quick})


class Study(Schema):
    """Data, a model and claims. With no arguments it is the Thornbury bench with its two claims."""

    title: str = "The finding that did not survive"
    root_seed: RootSeed = 0
    draws: DrawCount = 5
    seeds: SeedCount = 20
    metric: MetricField = accuracy
    data: DataField = Thornbury()
    model: ModelField = MLP()
    baseline: ModelField | None = None
    claims: dict[str, Claim] = Field(DEFAULT_CLAIMS, validate_default=True, min_length=1)
    resplit: Resplit | None = None
    long_run: LongRun = LongRun()
    store: StudyPath = Field(Path(".thornbench"), validate_default=True, exclude=True)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.draws * self.seeds > limits.MODELS:
            raise ValueError(f"draws times seeds is over the limit of {limits.MODELS:,} models; lower one of them")
        metrics = [*METRICS.values(), *self._own_metrics]
        if len({metric.name for metric in metrics}) < len(metrics):
            raise ValueError("two metrics have one name; tell them apart with Metric(function, name=...)")
        return self

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Mapping[str, Any] | Iterable[str] = ()) -> Self:
        """Read a study file, or the one in a folder. `settings` change it: {"data.ward_kept": 1}."""
        path = Path(path)
        if path.is_dir():
            path = studyfile.find(path) or path / "study.yml"
        if not isinstance(settings, Mapping):
            settings = studyfile.parse_settings(settings)
        fields = studyfile.with_settings({"claims": DEFAULT_CLAIMS, **studyfile.read(path)}, settings)
        origin = f"{path} with {', '.join(settings)} changed" if settings else str(path)
        return cls.parse(fields, origin, path.parent)

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with dotted keys changed: `study.changed({"model.engine": "compiled"})`."""
        return self.parse(studyfile.with_settings(self, settings), "Study")

    def run(
        self,
        draws: int | None = None,
        seeds: int | None = None,
        *,
        jobs: int = 1,
        client: Any = None,
        progress: bool | str = True,
    ) -> Results:
        """Train the draws that are not stored yet, and judge every claim.

        `jobs` is a count of cores, or -1 for all. `client` is a Dask client or a scheduler's address.
        `progress` hides the progress bar, or gives it a title.
        """
        sizes = {key: value for key, value in (("draws", draws), ("seeds", seeds)) if value is not None}
        study = self.changed(sizes) if sizes else self
        workers = Workers(jobs, client)
        if isinstance(study.data, ScoresFile):
            return study.judge(study.data)
        label = "Training {unit}s" if progress is True else progress or None
        return study.prepare().run(range(1, study.draws + 1), workers, label)

    def run_draw(self, draw: int) -> Results:
        """One draw alone, trained unless it is stored. It may lie beyond the study's `draws`."""
        if isinstance(draw, bool) or not isinstance(draw, int | np.integer) or not 0 <= draw <= 2**53:
            raise InputError(f"draw should be a whole number, not {draw!r}.")
        if isinstance(self.data, ScoresFile):
            scores = self.judge(self.data).scores
            if draw not in scores["draw"].to_numpy():
                raise InputError(f"{self.data.path.name} has no draw {draw}.")
            return Results(scores[scores["draw"] == draw], self.claims, self.metric, self.resplit)
        if not 1 <= draw <= limits.DRAWS:
            raise InputError(f"draw should be from 1 to {limits.DRAWS:,}, not {draw}.")
        return self.prepare().run([int(draw)], Workers(), None)

    def judge(self, scores: pd.DataFrame | ScoresFile | str | os.PathLike[str]) -> Results:
        """This study's verdicts on scores made elsewhere."""
        if not isinstance(scores, pd.DataFrame | ScoresFile):
            scores = ScoresFile(path=Path(scores))
        table = read_scores(scores, self.claims, self.metric)
        resplit = self.resplit
        if resplit is None and isinstance(self.data, Table) and not self.data.disjoint:
            if self.data.path and not self.data.path.exists():
                raise InputError(
                    f"Intervals for resplits need the size of the table, and {self.data.path} is not there. "
                    "Put it back, or give the sizes under the key `resplit`."
                )
            resplit = Splits.of(cohort.load(self.data), self.data).resplit
        return Results(table, self.claims, self.metric, resplit, notes.about_scores(table, self.metric))

    def prepare(self) -> Experiment:
        """Read the table and the model's files as they stand now."""
        if self.resplit and not isinstance(self.data, Table):
            raise InputError("The key `resplit` describes scores made elsewhere. Remove it to train this study.")
        for name, claim in self.claims.items():
            if claim.statistic.against_baseline and self.baseline is None:
                raise InputError(f"claims.{name}: `advantage` needs a baseline. Add `baseline: {{kind: logistic}}`.")
        source = self._source()
        patients = max(source.train, source.held_out, source.shifted) if isinstance(source, Thornbury | Splits) else 0
        if self.seeds * patients > limits.PREDICTIONS:
            raise InputError(f"Seeds times patients is over the limit of {limits.PREDICTIONS:,}. Lower one of them.")
        if isinstance(source, Splits) and source.disjoint:
            source.rows(Streams(self.root_seed, self.draws))  # refuses at once if the table is too small

        def job(model: MLP | Logistic | PythonModel) -> Job:
            ready = model.prepared() if isinstance(model, PythonModel) else model
            return Job(source, ready, self.root_seed, self.seeds, self._own_metrics)

        return Experiment(
            job(self.model), job(self.baseline) if self.baseline else None, self.claims, self.metric, self.store
        )

    def _source(self) -> Source:
        if isinstance(self.data, ScoresFile):
            raise InputError("This study has scores and no data, so it cannot train. Give it a table or a world.")
        return Splits.of(cohort.load(self.data), self.data) if isinstance(self.data, Table) else self.data

    @property
    def _own_metrics(self) -> tuple[Metric, ...]:
        return tuple(metric for metric in metrics_in_use(self.claims, self.metric) if metric not in METRICS.values())


def judge(
    scores: pd.DataFrame | str | os.PathLike[str],
    claims: Mapping[str, Claim] | None = None,
    *,
    metric: Metric | str = "accuracy",
    resplit: Resplit | None = None,
) -> Results:
    """Verdicts on a table of `draw, seed, held_out, shifted` made anywhere; by default on the two usual claims."""
    fields = {"claims": DEFAULT_CLAIMS if claims is None else claims, "metric": metric, "resplit": resplit}
    return Study.parse(fields, "judge").judge(scores)
