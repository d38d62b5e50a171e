"""The keys of a study file, with their defaults and the checks between them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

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
from thornbench.designs.kinds import DesignField
from thornbench.designs.splits import Resplit
from thornbench.experiments.experiment import Experiment
from thornbench.metrics.metric import CALIBRATION, METRICS, Metric, require_fit
from thornbench.models import python_model
from thornbench.models.linear import Linear, Logistic
from thornbench.models.mlp.model import MLP
from thornbench.models.python_model import PythonModel
from thornbench.scores.file import ScoresFile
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


# A default follows from the keys above it. It does not count as stated, so a change of those keys redoes it.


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


class StudyKeys(Schema):
    """The keys of `Study`, which documents them."""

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
