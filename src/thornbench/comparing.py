"""From estimators to a ranking in one call."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from thornbench.config.schema import AnyCase, DrawCount, Real, RootSeed, Schema, SeedCount, Whole
from thornbench.core.errors import InputError
from thornbench.core.outcomes import TaskName
from thornbench.core.records import Array
from thornbench.core.seeding import Streams
from thornbench.data.arrays import Arrays, Target
from thornbench.metrics.metric import METRICS, stored_as
from thornbench.models.estimator import estimator_type
from thornbench.results import Results
from thornbench.running.runner import Options
from thornbench.running.workers import Workers
from thornbench.studies.of_models import prepare_models
from thornbench.study import ModelField
from thornbench.verdicts.claims import Claim, MetricField, metrics_in_use

DRAWS, TEST_SIZE = 20, 1 / 3


class _Comparison(Schema):
    models: Annotated[dict[str, ModelField], Field(min_length=1)] = Field(default_factory=dict)
    scoring: list[MetricField] = Field(default_factory=list)
    claims: dict[str, Claim] = Field(default_factory=dict)
    draws: DrawCount
    seeds: SeedCount = 1
    root_seed: RootSeed
    task: Annotated[TaskName, AnyCase] | None
    test_size: Annotated[Real, Field(gt=0)]
    folds: Annotated[Whole, Field(ge=2)] | None

    @property
    def is_regression(self) -> bool | None:
        """As told, or as the estimators or else the metrics show; None if only `y` can."""
        if self.task:
            return self.task == "regression"
        roles = {estimator_type(getattr(model, "factory", None)) for model in self.models.values()}
        if len(roles := roles & {"classifier", "regressor"}) > 1:
            raise InputError("compare: the models mix classifiers and regressors. Compare one kind at a time.")
        tasks = [stored_as(metric)[0].formulas for metric in self.scoring if stored_as(metric)[0].formulas]
        return "regressor" in roles if roles else "regression" in tasks[0] if tasks else None


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    draws: int = DRAWS,
    groups: Any = None,
    seeds: int = 1,
    claims: Mapping[str, Any] | None = None,
    jobs: int = 1,
    task: str | None = None,
    test_size: float = TEST_SIZE,
    folds: int | None = None,
    root_seed: int = 0,
    until_settled: bool = False,
    store: str | os.PathLike[str] | None = ".thornbench",
    retrain: bool = False,
    client: Any = None,
    progress: bool = True,
) -> Results:
    """Rank models on the same resplits of one table, with intervals that allow for the rows that resplits share.

    Args:
        models: Estimators or pipelines by name; or any other model that a `Study` takes.
        X: The inputs. Their rows reach the models as given: a DataFrame stays one.
        y: The outcome of each row.
        scoring: A metric, or a list whose first ranks the models: a built-in's name, a scikit-learn scorer or its
            name, or a `Metric`. By default accuracy, or RMSE for a regression.
        draws: How many resplits, or folds.
        groups: An ID for each row. Rows with one ID are never on both sides of a split.
        seeds: Fits of each model on each resplit. A `random_state` left unset is set from the seed.
        claims: By name, each a `Claim` or a mapping.
        jobs: Cores to use, or -1 for all.
        task: "binary", "multiclass" or "regression", where the models, `scoring` and `y` do not show it.
        test_size: The share, or the count, of rows that a resplit holds out. Classes keep their shares.
        folds: Cross-validate with so many folds in place of resplits. More `draws` than that repeat it.
        root_seed: The splits and the seeds derive from it.
        until_settled: Stop before `draws` once every claim, or else every pair, is settled.
        store: The folder of finished fits' scores, or None to keep nothing.
        retrain: Set the stored scores aside.
        client: A Dask client, or a scheduler's address.
        progress: Whether to show a progress bar.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.dummy import DummyClassifier
        >>> from sklearn.naive_bayes import GaussianNB
        >>> models = {"guess": DummyClassifier(), "bayes": GaussianNB()}
        >>> tb.compare(models, *load_wine(return_X_y=True), progress=False).ranking
        {'held_out': ['bayes', 'guess']}
    """
    if not isinstance(models, Mapping):
        raise InputError('compare: give the models by name, as in {"forest": RandomForestClassifier()}.')
    scoring = [*scoring] if isinstance(scoring, list | tuple) else [scoring] * (scoring is not None)
    given = {"models": models, "scoring": scoring, "draws": draws, "seeds": seeds, "claims": claims or {}}
    asked = _Comparison.parse(
        given | {"root_seed": root_seed, "task": task, "test_size": test_size, "folds": folds}, "compare"
    )
    source = Arrays(X, Target.of(y, groups, asked.is_regression, asked.test_size, asked.folds))
    first, *others = asked.scoring or [METRICS[source.outcome.default_metric]]
    metrics = list(dict.fromkeys([*metrics_in_use(asked.claims, first), *others]))
    ready = {
        name: model.model_copy(update={"inputs": "raw"} if model.kind == "python" else {})
        for name, model in asked.models.items()
    }
    numbers = range(1, asked.draws + 1)
    source.require(asked.root_seed, numbers)
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()) if store is None else store).absolute()
        sizes = asked.root_seed, asked.seeds, folder
        prepared = prepare_models(source, ready, lambda _: asked.claims, metrics, *sizes, only_these_metrics=True)
        options = Options(Workers(jobs, client), "Training {unit}s" if progress else None, retrain, explain=True)
        return prepared.run(numbers, options, until_settled)


def splits(
    y: Any,
    *,
    draws: int = DRAWS,
    groups: Any = None,
    task: str | None = None,
    test_size: float = TEST_SIZE,
    folds: int | None = None,
    root_seed: int = 0,
) -> list[tuple[Array, Array]]:
    """The training and held-out row numbers of each resplit that `compare` makes, in the form of scikit-learn's `cv`.

    Args:
        y: The outcome of each row.
        draws: How many resplits, or folds.
        groups: An ID for each row.
        task: "binary", "multiclass" or "regression", where `y` does not show it.
        test_size: The share, or the count, of rows that a resplit holds out.
        folds: So many folds, in place of resplits.
        root_seed: The splits derive from it.

    Example:
        >>> [(len(train), len(held_out)) for train, held_out in tb.splits([0, 1] * 30, draws=2)]
        [(40, 20), (40, 20)]
    """
    given = {"draws": draws, "root_seed": root_seed, "task": task, "test_size": test_size, "folds": folds}
    asked = _Comparison.parse(given, "splits")
    splitter = Target.of(y, groups, asked.is_regression, asked.test_size, asked.folds).splitter
    made = (splitter.split(Streams(asked.root_seed, draw), []) for draw in range(1, asked.draws + 1))
    return [(train, held_out) for train, held_out in made]
