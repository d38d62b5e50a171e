"""A study is data and models, or an experiment, with claims. It is what a study file describes."""

import os
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from thornbench.config import studyfile
from thornbench.config.long_run import LongRun
from thornbench.config.schema import DrawCount, OneOrMany, RootSeed, Schema, SeedCount, StudyPath, by_kind
from thornbench.config.words import Words
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.outcomes import outcome_of
from thornbench.core.runs import BASELINE, MODEL
from thornbench.data import simulator
from thornbench.data.arrays import Arrays
from thornbench.data.simulator import Simulator
from thornbench.data.source import Data
from thornbench.data.table import Table
from thornbench.data.thornbury import Thornbury
from thornbench.designs.base import Design
from thornbench.designs.kinds import DesignField
from thornbench.designs.splits import Resplit
from thornbench.display.counted import Given, Part, listed, plural
from thornbench.display.render import LINE_WIDTH, Document, Labelled
from thornbench.experiments.experiment import EXPERIMENT, Experiment
from thornbench.metrics.metric import CALIBRATION, METRICS, Metric, require_fit
from thornbench.models import python_model
from thornbench.models.linear import Linear, Logistic
from thornbench.models.mlp.model import MLP
from thornbench.models.python_model import PythonModel
from thornbench.results import Results
from thornbench.running.workers import Workers
from thornbench.scores.file import ScoresFile
from thornbench.store.runner import Options
from thornbench.studies.judging import judge_scores
from thornbench.studies.prepared import Prepared, PreparedExperiment, prepare_models
from thornbench.studies.resolve import ONE_NAME, Assumption, DataFacts, Request, default_metric, resolve
from thornbench.verdicts.claims import Claim, MetricField

Keys = Mapping[str, Any]
AnyModel = MLP | Logistic | Linear | PythonModel


def _adopt_data(value: Any) -> object:
    return value if isinstance(value, Arrays) else simulator.adopt(value)


DATA_KINDS: dict[str, type[Schema]] = {"thornbury": Thornbury, "table": Table, "scores": ScoresFile}
MODEL_KINDS: dict[str, type[Schema]] = {"mlp": MLP, "logistic": Logistic, "linear": Linear, "python": PythonModel}
_MODEL_BY_KIND = by_kind(MODEL_KINDS, wrap=python_model.adopt)
DataField = Annotated[SerializeAsAny[Data] | None, by_kind(DATA_KINDS, Simulator, wrap=_adopt_data)]
ModelField = Annotated[AnyModel, _MODEL_BY_KIND]


# A default follows from the keys above it in `Study`. It does not count as stated, so a change of those keys redoes it.


def _default_data(keys: Keys) -> Thornbury | None:
    return None if keys.get("experiment") else Thornbury()


def _default_model(keys: Keys) -> MLP | None:
    return None if keys.get("experiment") or keys.get("models") else MLP()


def _default_seeds(keys: Keys) -> int:
    return 1 if keys.get("experiment") else 20


def _default_draws(keys: Keys) -> int:
    design = keys.get("design")
    if design and design.one_draw and keys.get("seeds", 1) > 1:
        return 1
    return (design and design.draws) or 5


def _default_metric(keys: Keys) -> Metric:
    data = keys.get("data")
    return default_metric(data and data.task)


def _default_claims(keys: Keys) -> dict[str, Claim]:
    tests = keys["data"].tests if keys.get("data") else ()
    facts = DataFacts(_default_metric(keys), list(_models_by_name(keys)), tests, keys.get("seeds", 1))
    return dict(resolve(Request(), facts).claims)


def _models_by_name(keys: Keys) -> dict[str, AnyModel]:
    return {name: keys[name] for name in (MODEL, BASELINE) if keys.get(name)} | (keys.get("models") or {})


@dataclass(frozen=True)
class _Origin:
    """The file that a study was read from, which pruning needs. Studies from two files may still be equal."""

    file: Path | None = field(default=None, compare=False)


class Study(Schema):
    """What to run, and what to claim of it. With no arguments it is the book's bench with its two claims.

    Args:
        title: The report's title.
        description: A paragraph for the report's front page, on what was asked and why.
        repository: The web address of the study's repository. The report links to it.
        public: True if nothing here is private, so that a site masks, rounds and withholds nothing.
        words: What the report calls the outcome, the columns, the models and the test sets.
        root_seed: Every random stream derives from it.
        experiment: Your own function, command or notebook, in place of data and models.
        design: How the draws relate. An experiment must state it, and a scores file should. A table works it out, or
            can ask for folds or periods.
        data: A table, a file of scores, or in Python a simulator. By default the book's world.
        models: Any models, by name. In Python, each may be an estimator or a function that makes one.
        model: The model called "model". By default the book's network, unless there are `models`.
        baseline: The model called "baseline".
        seeds: Runs of each model on each draw. By default 20, or 1 for an experiment.
        draws: How many draws, resplits, folds or periods. By default 5, or the design's folds. A verdict needs 5.
        metric: A name, `{name: bleu, higher_is_better: true}`, or in Python a `Metric` or a function. By default
            accuracy, or RMSE for a regression.
        metrics: More metrics to report beside it.
        claims: What to judge, by name. By default, one model with a shift gets the book's two, and several models are
            ranked.
        assume: `normal` settles claims on average by a quicker rule, which is only right for normal draws.
        resplit: The sizes of the resplits that scores made elsewhere came from, where they have a shifted side.
        long_run: The sizes of the main book's long runs.
        store: The folder of finished draws. With none, nothing is kept.

    Example:
        >>> study = tb.Study(model=tb.MLP(engine="compiled"))
        >>> study.run(progress=False).claims["spread"]
        spread: survived, held on 5 of 5 draws
    """

    title: str = "Does the finding survive a fresh sample?"
    description: str | None = None
    repository: str | None = None
    public: bool = False
    words: Words = Words()
    root_seed: RootSeed = 0
    experiment: Experiment | None = None
    design: DesignField | None = None
    data: DataField = Field(default_factory=_default_data)
    models: Annotated[dict[str, ModelField], Field(min_length=1, max_length=limits.NAMED_MODELS)] | None = None
    model: Annotated[AnyModel | None, _MODEL_BY_KIND] = Field(default_factory=_default_model)
    baseline: ModelField | None = None
    seeds: SeedCount = Field(default_factory=_default_seeds)
    draws: DrawCount = Field(default_factory=_default_draws)
    metric: MetricField = Field(default_factory=_default_metric)
    metrics: Annotated[tuple[MetricField, ...], OneOrMany] = ()
    claims: dict[str, Claim] = Field(default_factory=_default_claims)
    assume: Assumption | None = None
    resplit: Resplit | None = None
    long_run: LongRun = LongRun()
    store: StudyPath | None = Field(Path(".thornbench"), validate_default=True, exclude=True)
    _origin: _Origin = _Origin()

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(
            self,
            *,
            title: str = ...,
            description: str | None = ...,
            repository: str | None = ...,
            public: bool = ...,
            words: Any = ...,
            root_seed: int = ...,
            draws: int = ...,
            seeds: int = ...,
            metric: Any = ...,
            metrics: Any = ...,
            data: Any = ...,
            model: Any = ...,
            baseline: Any = ...,
            models: Mapping[str, Any] | None = ...,
            experiment: Any = ...,
            design: Any = ...,
            claims: Mapping[str, Any] = ...,
            assume: str | None = ...,
            resplit: Any = ...,
            long_run: Any = ...,
            store: str | os.PathLike[str] | None = ...,
        ) -> None: ...

    @field_validator("repository")
    @classmethod
    def _web_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"https?://\S+", address):
            raise ValueError("should be a web address that starts with https://")
        return address

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        trained = {"data": self.data, "model": self.model, "models": self.models, "baseline": self.baseline}
        if self.experiment and (stray := [key for key, value in trained.items() if value]):
            raise ValueError(f"`experiment` takes the place of `{stray[0]}`; remove one of them")
        if self.experiment and not self.design:
            raise ValueError(
                "design: is missing; only you know how an experiment's draws relate. Add {kind: fresh}, "
                "{kind: resplit, train: N, test: N}, {kind: kfold, folds: N} or {kind: one_sample}"
            )
        for name in (MODEL, BASELINE):
            if trained[name] and name in (self.models or ()):
                raise ValueError(f"there are two models called '{name}'; rename the one under `models`")
        if self.draws * self.seeds > limits.MODELS:
            raise ValueError(f"draws times seeds is over the limit of {limits.MODELS:,} models; lower one of them")
        try:
            self._require_metrics()
        except InputError as error:
            raise ValueError(str(error)) from None
        return self

    def _require_metrics(self) -> None:
        """Its own metrics are stored beside the built-in ones that are always scored, so their names must differ."""
        built_in = set() if self._is_of_arrays else set(METRICS.values()) - set(CALIBRATION)
        own = set(resolve(Request(**self._asked), DataFacts(self.metric, runs_scorers=True)).metrics) - built_in
        if len({metric.name for metric in own | built_in}) < len(own | built_in):
            raise InputError(ONE_NAME)
        if self.data and self.data.task:
            for metric in own:
                require_fit(metric, outcome_of(self.data.task))

    @property
    def _is_of_arrays(self) -> bool:
        """Whether `compare` made it, to do as `cross_validate` does: raw inputs, and only the metrics asked for."""
        return isinstance(self.data, Arrays)

    @property
    def _stated(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in self.model_fields_set}

    @property
    def _asked(self) -> dict[str, Any]:
        """The stated keys that make a `Request`."""
        return {key: value for key, value in self._stated.items() if key in Request.model_fields and value is not None}

    @property
    def all_models(self) -> dict[str, AnyModel]:
        """`model`, `baseline` and `models` together, by name."""
        return _models_by_name(dict(self))

    @property
    def scores_file(self) -> ScoresFile | None:
        """Its data, if they are scores made elsewhere."""
        return self.data if isinstance(self.data, ScoresFile) else None

    @property
    def table(self) -> Table | None:
        """Its data, if they are a table."""
        return self.data if isinstance(self.data, Table) else None

    @property
    def notebook(self) -> Path | None:
        """Its experiment's notebook, if it has one."""
        return self.experiment.notebook if self.experiment else None

    def _document(self) -> Document:
        given = textwrap.shorten(repr(self.experiment or self.data), 2 * LINE_WIDTH, placeholder=" ...)")
        rows: list[tuple[str, Part]] = [("Experiment" if self.experiment else "Data", given)]
        if not self.scores_file:
            rows += [(f"Model '{name}'", repr(model)) for name, model in self.all_models.items()]
            sizes = f"{plural(self.draws, 'draw')} of {plural(self.seeds, 'seed')}"
            rows.append(("Runs", f"{sizes}, from root seed {self.root_seed}"))
        if design := self.resplit or self.design:
            rows.append(("Design", design.describe()))
        if "metric" in self.model_fields_set or (self.data and self.data.task):
            rows.append(("Metric", listed(metric.label for metric in (self.metric, *self.metrics))))
        rows += [(f"Claim '{name}'", claim.statement or repr(claim)) for name, claim in self.claims.items()]
        return Document([Labelled(["Study", Given(self.title)], rows)])

    def __repr__(self) -> str:
        return str(self._document())

    def _repr_html_(self) -> str:
        return self._document().html()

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
        study = cls.with_changes(studyfile.read(path), changes, origin, path.parent)
        study._origin = _Origin(path.absolute())
        return study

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
        study = self.with_changes(self._stated | {"store": self.store}, settings, "Study", Path())
        study._origin = self._origin
        return study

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
        reuse: bool = False,
    ) -> Results:
        """Train the draws that are not stored yet, and judge every claim.

        Args:
            draws: In place of the study's.
            seeds: In place of the study's.
            jobs: Cores to use, or -1 for all.
            client: A Dask client, or a scheduler's address.
            progress: False hides the progress bar. A title for it marks this run as one of several variations, of
                which there is no need to say what has changed.
            until_settled: Stop at the first count of draws, up to `draws`, at which every claim is settled, or as soon
                as it is plain that none can be.
            retrain: Set the stored draws aside, and train them all again.
            reuse: Accept the stored draws, although something that they could have read has changed. It is remembered.
        """
        if retrain and reuse:
            raise InputError("`retrain` sets the stored runs aside, and `reuse` accepts them. Choose one.")
        sizes = {key: value for key, value in (("draws", draws), ("seeds", seeds)) if value is not None}
        study = self.changed(sizes) if sizes else self
        workers = Workers(jobs, client)
        if study.scores_file:
            return study.judge(study.scores_file)
        label = progress or None
        if label is True:
            label = "Running {unit}s" if study.experiment else "Training {unit}s"
        options = Options(
            workers, label, retrain, explain=isinstance(progress, bool), study_file=self._origin.file, reuse=reuse
        )
        return study.prepare().run(range(1, study.draws + 1), options, until_settled)

    def run_draw(self, draw: int) -> Results:
        """One draw alone, trained unless it is stored.

        Args:
            draw: Its number, which may lie beyond the study's `draws`.
        """
        if isinstance(draw, bool) or not isinstance(draw, int | np.integer) or not 0 <= draw <= 2**53:
            raise InputError(f"draw should be a whole number, not {draw!r}.")
        if self.scores_file:
            results = self.judge(self.scores_file)
            if draw not in results.draw_numbers:
                raise InputError(f"{self.scores_file.path.name} has no draw {draw}.")
            return results.only([int(draw)])
        if not 1 <= draw <= limits.DRAWS:
            raise InputError(f"draw should be from 1 to {limits.DRAWS:,}, not {draw}.")
        return self.prepare().run(range(draw, draw + 1), Options(study_file=self._origin.file))

    def judge(self, scores: Any) -> Results:
        """This study's verdicts on scores made elsewhere.

        Args:
            scores: A DataFrame or a path, which is read as the study's own file of scores is; or a `ScoresFile`.
        """
        request, own = self.request_for_scores(), self.scores_file
        if own is None or isinstance(scores, ScoresFile):
            return judge_scores(scores, request)
        if isinstance(scores, str | os.PathLike):
            return judge_scores(own.model_copy(update={"path": Path(scores).absolute()}), request)
        return judge_scores(scores, request, own.columns, own.where)

    def request_for_scores(self, design: Design | None = None) -> Request:
        """Say how to judge scores made elsewhere, by its keys and by its data. `design` takes the place of its own."""
        keys, data = self._asked, self.data if "data" in self.model_fields_set else None
        if data and data.task:
            keys["metric"] = self.metric
        design = design or self.resplit or self.design
        if data and not design:
            design = data.design_of_draws(self.root_seed, range(1, self.draws + 1))
        keys["resplit"], keys["design"] = (design, None) if isinstance(design, Resplit) else (None, design)
        return Request(**keys)

    def prepare(self) -> Prepared:
        """Read the table and the user's files as they stand now."""
        if self.resplit and not self.table:
            raise InputError("The key `resplit` describes scores made elsewhere. Remove it to train this study.")
        request = Request(**self._asked)
        if self.experiment and self.design:
            return PreparedExperiment({EXPERIMENT: self.experiment.job(self.seeds)}, request, self.design, self.store)
        assert self.data is not None
        source = self.data.source(self.design)
        if self.design and not self.design.agrees_with(source.design):
            raise InputError(
                f"design: this study's draws are {source.design.describe()}, which follows from `data`. "
                "Remove `design`, or ask a table for {kind: kfold, folds: N} or {kind: forward, column: C, folds: N}."
            )
        models = self.all_models
        if self._is_of_arrays:
            models = {name: _given_raw_inputs(model) for name, model in models.items()}
        return prepare_models(source, models, request, self.root_seed, self.seeds, self.store, self._is_of_arrays)


def _given_raw_inputs(model: AnyModel) -> AnyModel:
    return model.model_copy(update={"inputs": "raw"}) if isinstance(model, PythonModel) else model
