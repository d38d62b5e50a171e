"""A study: data and models or an experiment, and claims. It is what a study file describes, and the way in."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from thornbench.compat.defaults import DEFAULT_CLAIMS, WORLD_KIND, BookSizes, World
from thornbench.config import studyfile
from thornbench.config.design import Design, DesignField, Resplit
from thornbench.config.schema import DrawCount, RootSeed, Schema, SeedCount, StudyPath, by_kind
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.outcomes import outcome_of
from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL
from thornbench.data import simulator
from thornbench.data.simulator import Simulator
from thornbench.data.source import Source
from thornbench.data.splits import Splits
from thornbench.data.table import Table
from thornbench.judging import judge_scores
from thornbench.metrics.metric import METRICS, accuracy, require_fit
from thornbench.models import python_model
from thornbench.models.linear import Linear, Logistic
from thornbench.models.mlp.model import MLP
from thornbench.models.python_model import PythonModel
from thornbench.results import Results
from thornbench.running.experiments.spec import EXPERIMENT, Experiment
from thornbench.running.runner import Options
from thornbench.running.workers import Workers
from thornbench.scores.file import ScoresFile
from thornbench.studies.of_experiment import PreparedExperiment
from thornbench.studies.of_models import prepare_models
from thornbench.studies.prepared import Prepared
from thornbench.verdicts.claims import Claim, MetricField, metrics_in_use

MOST_MODELS = 1000

DataField = Annotated[
    World | Table | ScoresFile | Simulator | None,
    by_kind({WORLD_KIND: World, "table": Table, "scores": ScoresFile}, Simulator, wrap=simulator.adopt),
]
AnyModel = MLP | Logistic | Linear | PythonModel
_BY_KIND = by_kind({"mlp": MLP, "logistic": Logistic, "linear": Linear, "python": PythonModel}, wrap=python_model.adopt)
ModelField = Annotated[AnyModel, _BY_KIND]


class Study(Schema):
    """What to run, and what to claim of it. With no arguments it is the book's bench with its two claims.

    Args:
        title: Of the report.
        root_seed: Every random stream derives from it.
        draws: How many draws, resplits or folds. A verdict needs 5.
        seeds: Models trained on each draw: by default 20, or 1 for an experiment.
        metric: A name, a `Metric` or a function. By default accuracy, or RMSE for a regression.
        data: A `Table`, a `Simulator` or its function, a `ScoresFile`, or the book's world.
        model: The model called "model": an `MLP`, `Linear`, `Logistic`, `PythonModel`, estimator or factory.
        baseline: The model called "baseline".
        models: Any models, by name.
        experiment: An `Experiment` or its function, in place of data and models.
        design: How the draws of an experiment or a scores file relate. On a table, `kfold` runs folds.
        claims: A `Claim` for each name. With none, a model on two sides gets the book's two, or models are ranked.
        resplit: The sizes of the resplits that scores made elsewhere came from, where they have a shifted side.
        long_run: The sizes of the main book's long runs.
        store: The folder of finished draws.

    Example:
        >>> study = tb.Study(model=tb.MLP(engine="compiled"))
        >>> study.run(progress=False).claims["spread"]
        spread: survived, held on 5 of 5 draws
    """

    title: str = "Does the finding survive a fresh sample?"
    root_seed: RootSeed = 0
    draws: DrawCount = 5
    seeds: SeedCount = 20
    metric: MetricField = accuracy
    data: DataField = World()
    model: Annotated[AnyModel | None, _BY_KIND] = MLP()
    baseline: ModelField | None = None
    models: Annotated[dict[str, ModelField], Field(min_length=1, max_length=MOST_MODELS)] | None = None
    experiment: Experiment | None = None
    design: DesignField | None = None
    claims: dict[str, Claim] = Field(default_factory=dict)
    resplit: Resplit | None = None
    long_run: BookSizes = BookSizes()
    store: StudyPath = Field(Path(".thornbench"), validate_default=True, exclude=True)

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(
            self,
            *,
            title: str = ...,
            root_seed: int = ...,
            draws: int = ...,
            seeds: int = ...,
            metric: Any = ...,
            data: Any = ...,
            model: Any = ...,
            baseline: Any = ...,
            models: Mapping[str, Any] | None = ...,
            experiment: Any = ...,
            design: Any = ...,
            claims: Mapping[str, Any] = ...,
            resplit: Any = ...,
            long_run: Any = ...,
            store: str | os.PathLike[str] = ...,
        ) -> None: ...

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Defaults that follow from other keys are filled in without counting as stated, so a change redoes them."""
        stated = self.model_fields_set
        if self.experiment and (stray := stated & {"data", "model", "models"} or (self.baseline and {"baseline"})):
            raise ValueError(f"`experiment` takes the place of `{min(stray)}`; remove one of them")
        if self.experiment and not self.design:
            raise ValueError(
                "design: is missing; only you know how an experiment's draws relate. Add {kind: fresh}, "
                "{kind: resplit, train: N, test: N}, {kind: kfold, folds: N} or {kind: one_sample}"
            )
        if twice := set(self.models or ()) & {
            name for name in (MODEL, BASELINE) if name in stated and getattr(self, name)
        }:
            raise ValueError(f"there are two models called '{min(twice)}'; rename the one under `models`")
        defaults: dict[str, Any] = {"data": None, "model": None, "seeds": 1} if self.experiment else {}
        defaults |= {"model": None} if self.models else {}
        defaults["metric"] = METRICS[outcome_of(getattr(self.data, "task", "binary")).default_metric]
        defaults["draws"] = getattr(self.design, "folds", self.draws)
        defaults |= (
            {"draws": 1} if self.design and self.design.one_draw and self.seeds > 1 and "seeds" in stated else {}
        )
        vars(self).update({key: value for key, value in defaults.items() if key not in stated})
        has_sides = self.data and getattr(self.data, "shift", True) and not getattr(self.data, "columns", None)
        vars(self)["claims"] = self._claims_on(SIDES if has_sides else ())
        self._within_limits()
        return self

    def _claims_on(self, tests: Sequence[str]) -> dict[str, Claim]:
        if "claims" in self.model_fields_set:
            return self.claims
        fit = set(SIDES) <= set(tests) and list(self.all_models) in ([MODEL], [MODEL, BASELINE]) and self.seeds > 1
        return {name: Claim.model_validate(claim) for name, claim in DEFAULT_CLAIMS.items() if fit}

    def _within_limits(self) -> None:
        if self.draws * self.seeds > limits.MODELS:
            raise ValueError(f"draws times seeds is over the limit of {limits.MODELS:,} models; lower one of them")
        metrics = {*METRICS.values(), *metrics_in_use(self.claims, self.metric)}
        if len({metric.name for metric in metrics}) < len(metrics):
            raise ValueError("two metrics have one name; tell them apart with Metric(function, name=...)")
        for metric in metrics - set(METRICS.values()) if self.data and not self.scores_file else ():
            try:
                require_fit(metric, outcome_of(getattr(self.data, "task", "binary")))
            except InputError as error:
                raise ValueError(str(error)) from None

    @property
    def all_models(self) -> dict[str, AnyModel]:
        """`model`, `baseline` and `models` together, by name."""
        pair = {MODEL: self.model, BASELINE: self.baseline}
        return {name: model for name, model in pair.items() if model} | (self.models or {})

    @property
    def scores_file(self) -> ScoresFile | None:
        return self.data if isinstance(self.data, ScoresFile) else None

    @property
    def table(self) -> Table | None:
        return self.data if isinstance(self.data, Table) else None

    @property
    def notebook(self) -> Path | None:
        return self.experiment.notebook if self.experiment else None

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Mapping[str, Any] | Iterable[str] = ()) -> Self:
        """Read a study file.

        Args:
            path: The file, or a folder that has study.yml or book/study.yml.
            settings: Changes to it, such as {"data.ward_kept": 1} or ["draws=20"].
        """
        path = Path(path)
        if path.is_dir():
            path = studyfile.find(path) or path / "study.yml"
        changes = settings if isinstance(settings, Mapping) else studyfile.parse_settings(settings)
        origin = f"{path} with {', '.join(changes)} changed" if changes else str(path)
        return cls.with_changes(studyfile.read(path), changes, origin, path.parent)

    @classmethod
    def with_changes(cls, fields: Mapping[str, Any], changes: Mapping[str, Any], origin: str, folder: Path) -> Self:
        if "claims" not in fields and any(key.startswith("claims.") for key in changes):  # a change to a default one
            others = {key: value for key, value in changes.items() if not key.startswith("claims.")}
            fields = {**fields, "claims": cls.with_changes(fields, others, origin, folder).claims}
        return cls.parse(studyfile.with_settings(fields, changes), origin, folder)

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some keys changed.

        Args:
            settings: Dotted keys and their new values, such as {"model.engine": "compiled"}.
        """
        stated = {key: getattr(self, key) for key in (*self.model_fields_set, "store")}
        return self.with_changes(stated, settings, "Study", Path())

    def run(
        self,
        draws: int | None = None,
        seeds: int | None = None,
        *,
        jobs: int = 1,
        client: Any = None,
        progress: bool | str = True,
        until_settled: bool = False,
        retrain: bool = False,
    ) -> Results:
        """Train the draws that are not stored yet, and judge every claim.

        Args:
            draws: In place of the study's.
            seeds: In place of the study's.
            jobs: Cores to use, or -1 for all.
            client: A Dask client, or a scheduler's address.
            progress: False hides the progress bar. A title for it marks this run as one of several variations, of
                which there is no need to say what has changed.
            until_settled: Stop at the first count of draws, up to `draws`, at which every claim is settled.
            retrain: Set the stored draws aside, and train them all again.
        """
        sizes = {key: value for key, value in (("draws", draws), ("seeds", seeds)) if value is not None}
        study, workers = self.changed(sizes) if sizes else self, Workers(jobs, client)
        if study.scores_file:
            return study.judge(study.scores_file)
        label = f"{'Running' if study.experiment else 'Training'} {{unit}}s" if progress is True else progress or None
        options = Options(workers, label, retrain, explain=isinstance(progress, bool))
        return study._run(range(1, study.draws + 1), options, until_settled)

    def _run(self, draws: range, options: Options, until_settled: bool = False) -> Results:
        prepared = self.prepare()
        if prepared.source:
            prepared.source.require(self.root_seed, draws)
        return prepared.run(draws, options, until_settled)

    def run_draw(self, draw: int) -> Results:
        """One draw alone, trained unless it is stored.

        Args:
            draw: Its number, which may lie beyond the study's `draws`.
        """
        if isinstance(draw, bool) or not isinstance(draw, int | np.integer) or not 0 <= draw <= 2**53:
            raise InputError(f"draw should be a whole number, not {draw!r}.")
        if self.scores_file:
            if draw not in (results := self.judge(self.scores_file)).draw_numbers:
                raise InputError(f"{self.scores_file.path.name} has no draw {draw}.")
            return results.only([int(draw)])
        if not 1 <= draw <= limits.DRAWS:
            raise InputError(f"draw should be from 1 to {limits.DRAWS:,}, not {draw}.")
        return self._run(range(draw, draw + 1), Options())

    def judge(self, scores: Any) -> Results:
        """This study's verdicts on scores made elsewhere.

        Args:
            scores: A DataFrame, a `ScoresFile` or the path of one.
        """
        source = ScoresFile(path=Path(scores)) if isinstance(scores, str | os.PathLike) else scores
        stated = self.model_fields_set
        trains = "data" in stated and not self.scores_file
        metric = self.metric if "metric" in stated or trains else None
        return judge_scores(source, self.claims if "claims" in stated else None, metric, self._design_of_scores())

    def _design_of_scores(self) -> Design | None:
        if self.resplit or self.design or not self.table or self.table.disjoint:
            return self.resplit or self.design or getattr(self.data, "design", None)
        if self.table.path and not self.table.path.exists():
            raise InputError(
                f"Intervals for resplits need the size of the table, and {self.table.path} is not there. "
                f"Put it back, or give the sizes under the key `{'resplit' if self.table.shift else 'design'}`."
            )
        return self._source().design

    def prepare(self) -> Prepared:
        """Read the table and the user's files as they stand now."""
        if self.resplit and not self.table:
            raise InputError("The key `resplit` describes scores made elsewhere. Remove it to train this study.")
        if self.experiment and self.design:
            metric = self.metric if "metric" in self.model_fields_set else None
            jobs = {EXPERIMENT: self.experiment.job(self.seeds)}
            return PreparedExperiment(jobs, self.design, self.store, None, self.claims, metric)
        source = self._source()
        if self.design and self.design != source.design:
            raise InputError(
                f"design: this study's draws are {source.design.describe()}, which follows from `data`. "
                "Remove `design`, or ask a table for folds with {kind: kfold, folds: N}."
            )
        metrics = metrics_in_use(self.claims, self.metric)
        return prepare_models(source, self.all_models, self._claims_on, metrics, self.root_seed, self.seeds, self.store)

    def _source(self) -> Source:
        if self.table:
            return Splits.of(self.table, self.design)
        if not hasattr(self.data, "source") or self.data is None:
            raise InputError("This study has scores and no data, so it cannot train. Give it a table or a world.")
        return self.data.source()
