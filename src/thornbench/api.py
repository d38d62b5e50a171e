"""The ways in from Python, besides `Study` and `screen`."""

import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.seeding import Streams
from thornbench.data.arrays import TEST_SIZE, Arrays
from thornbench.data.keys import CellValues
from thornbench.designs.base import Design
from thornbench.designs.splits import Resplit
from thornbench.metrics.metric import Metric
from thornbench.metrics.observed import could_be_amounts
from thornbench.metrics.scoring import metrics_of
from thornbench.models.estimator import estimator_type, unrequested
from thornbench.models.python_model import PythonModel
from thornbench.results import Results
from thornbench.scores.file import ScoreColumns
from thornbench.show.frames import row_of
from thornbench.store.runner import progress_bar
from thornbench.studies.judging import judge_scores
from thornbench.studies.resolve import Request
from thornbench.studies.study import Study
from thornbench.verdicts.claims import Claim

DRAWS = 20


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    cv: Any = None,
    draws: int | None = None,
    groups: Any = None,
    subgroups: Any = None,
    params: Mapping[str, Any] | None = None,
    sample_weight: Any = None,
    seeds: int = 1,
    claims: Mapping[str, Any] | None = None,
    assume: str | None = None,
    jobs: int = 1,
    task: str | None = None,
    test_size: float = TEST_SIZE,
    folds: int | None = None,
    root_seed: int = 0,
    until_settled: bool = False,
    store: str | os.PathLike[str] | None = None,
    retrain: bool = False,
    reuse: bool = False,
    client: Any = None,
    progress: bool = True,
) -> Results:
    """Rank models on the same resplits of one table, with intervals that allow for the rows that resplits share.

    Args:
        models: Estimators or pipelines by name; or any other model that a `Study` takes.
        X: The inputs. Their rows reach the models as given: a DataFrame stays one.
        y: The outcome of each row.
        scoring: Anything that `cross_validate` takes, a built-in's name or a `Metric`. Of a list or a dict, the first
            ranks the models. By default accuracy, or RMSE for a regression.
        cv: A scikit-learn splitter, a count of folds, or a list of (train, test) rows, in place of resplits. The design
            is worked out from its splits.
        draws: How many resplits, or folds. By default 20, or all that `cv` gives.
        groups: An ID for each row. Rows with one ID are never on both sides of a resplit. `cv` gets them too, and so
            does a search inside a model.
        subgroups: A column, or a DataFrame of them. The held-out rows with each value are also a test set, such as
            "held_out/sex=F".
        params: Arguments for each model's `fit`. One that has a value for each row is split with the rows.
        sample_weight: Short for `params={"sample_weight": ...}`.
        seeds: Fits of each model on each resplit. A `random_state` left unset is set from the seed.
        claims: By name, each a `Claim` or a mapping.
        assume: "normal" settles claims on average by a quicker rule, which is only right for normal draws.
        jobs: Cores to use, or -1 for all.
        task: "binary", "multiclass" or "regression", where the models, `scoring` and `y` do not show it.
        test_size: The share, or the count, of rows that a resplit holds out. Classes keep their shares.
        folds: Cross-validate with so many folds in place of resplits. More `draws` than that repeat it.
        root_seed: The splits and the seeds derive from it.
        until_settled: Stop before `draws` once every claim, or else every pair, is settled.
        store: A folder in which to keep finished fits' scores, and to find them again. By default nothing is kept.
        retrain: Set the stored scores aside.
        reuse: Accept the stored scores, although something that they could have read has changed.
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
    if not isinstance(params, Mapping | None):
        raise InputError('compare: give `params` by name, as in {"sample_weight": weights}.')
    models = Study.parse({"models": models}, "compare").all_models
    metrics = metrics_of(scoring)
    regression = None if task else _is_regression(models.values(), metrics)
    if sample_weight is not None:
        if "sample_weight" in (params or {}):
            raise InputError("compare: `sample_weight` is in `params` too. Give it once.")
        params = {**(params or {}), "sample_weight": sample_weight}
    if params:
        _require_requests(params, models.values(), metrics)
    splitting = {"cv": cv, "test_size": test_size, "folds": folds, "root_seed": root_seed, "task": task}
    arrays = Arrays.of(X, y, regression=regression, groups=groups, subgroups=subgroups, params=params, **splitting)
    keys = {
        "data": arrays,
        "models": models,
        "claims": claims or {},
        "assume": assume,
        "draws": (arrays.draws or DRAWS) if draws is None else draws,
        "seeds": seeds,
        "root_seed": root_seed,
        "store": store,
    }
    if metrics:
        keys |= {"metric": metrics[0], "metrics": metrics[1:]}
    study = Study.parse(keys, "compare")
    return study.run(
        jobs=jobs, client=client, progress=bool(progress), until_settled=until_settled, retrain=retrain, reuse=reuse
    )


def _require_requests(params: Mapping[str, Any], models: Iterable[Any], metrics: Iterable[Metric]) -> None:
    makers = [model.factory if isinstance(model, PythonModel) else model for model in models]
    if unused := unrequested(params, makers, [metric.function for metric in metrics if metric.reads == "model"]):
        raise InputError(
            f"compare: metadata routing is on, and no model or scorer asks for '{unused[0]}'. "
            "Check its spelling, or ask for it with set_fit_request or set_score_request."
        )


def _is_regression(models: Iterable[Any], metrics: Iterable[Metric]) -> bool | None:
    """As the estimators or else the metrics show; None if only `y` can."""
    factories = [model.factory for model in models if isinstance(model, PythonModel)]
    roles = {estimator_type(factory) for factory in factories if not isinstance(factory, type)}
    if {"classifier", "regressor"} <= roles:
        raise InputError("compare: the models mix classifiers and regressors. Compare one kind at a time.")
    if roles & {"classifier", "regressor"}:
        return "regressor" in roles
    return next((metric.for_regression for metric in metrics if metric.for_regression is not None), None)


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
        task: "binary", "multiclass" or "regression". Pass it for whole numbers such as ratings, which `y` alone
            shows as classes.
        test_size: The share, or the count, of rows that a resplit holds out.
        folds: So many folds, in place of resplits.
        root_seed: The splits derive from it.

    Example:
        >>> [(len(train), len(held_out)) for train, held_out in tb.splits([0, 1] * 30, draws=2)]
        [(40, 20), (40, 20)]
    """
    arrays = Arrays.of(None, y, groups=groups, task=task, test_size=test_size, folds=folds)
    if not task and could_be_amounts(arrays.whole.labels):
        logging.getLogger("thornbench").warning(
            "splits: the whole numbers of y are taken for classes, so these are not the splits that `compare` makes "
            'for regressors. Say which they are, with task="regression" or task="multiclass".'
        )
    study = Study.parse({"data": arrays, "draws": draws, "root_seed": root_seed}, "splits")
    return [arrays.split(Streams(study.root_seed, draw)) for draw in range(1, study.draws + 1)]


class _RequestOfScores(Request):
    columns: ScoreColumns | None
    where: dict[str, CellValues] | None


def judge(
    scores: Any,
    claims: Mapping[str, Claim | Mapping[str, Any]] | None = None,
    *,
    metric: Metric | str | Mapping[str, Any] | None = None,
    resplit: Resplit | None = None,
    design: Design | Mapping[str, Any] | None = None,
    columns: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
    assume: str | None = None,
) -> Results:
    """Verdicts on scores made anywhere.

    Args:
        scores: A file, a DataFrame, columns by name, what `cross_validate` returns, a mapping from each model's
            name to that, or a search's `cv_results_`.
        claims: By name, each a `Claim` or a mapping. With none, models are ranked; a table of `draw, seed, held_out,
            shifted` gets the two usual claims.
        metric: What the scores measure: a name, or `{"name": "bleu", "higher_is_better": True}`.
        resplit: The sizes of resplits of a table with a shift, in place of `design`.
        design: How the draws relate, such as `{"kind": "kfold", "folds": 10}`. By default, what the columns show,
            or the indices that `cross_validate` returned. Draws that are called folds or splits need it.
        columns: Which columns hold what, as in `ScoresFile`.
        where: Which rows count, as in `ScoresFile`.
        assume: "normal" settles claims on average by a quicker rule, which is only right for normal draws.

    Example:
        >>> runs = {"fold": [1, 2, 3], "ridge": [3.1, 2.9, 3.0], "forest": [2.5, 2.6, 2.4]}
        >>> columns = {"draw": "fold", "models": ["ridge", "forest"]}
        >>> tb.judge(runs, columns=columns, metric="rmse", design={"kind": "kfold", "folds": 3}).ranking
        {'held_out': ['forest', 'ridge']}
    """
    keys = {"claims": claims, "metric": metric, "design": design, "resplit": resplit, "assume": assume}
    request = _RequestOfScores.parse(keys | {"columns": columns, "where": where}, "judge")
    if request.design and request.resplit:
        raise InputError("judge: `design` and `resplit` both say how the draws relate. Give one.")
    return judge_scores(scores, request, request.columns, request.where)


def sweep(
    study: Study,
    grid: Mapping[str, Iterable[Any]],
    *,
    jobs: int = 1,
    client: Any = None,
    progress: bool | str = True,
) -> pd.DataFrame:
    """One row for each claim at each point of a grid. With no claims, one for each pair of models, or else each level.

    The caveats of all the points go to standard error, or in Python to the frame's `attrs["notes"]`.

    Args:
        study: The study to vary.
        grid: Dotted keys, each with its values.
        jobs: Cores to use, or -1 for all.
        client: A Dask client, or a scheduler's address.
        progress: False hides the progress bar, and text titles it.

    Columns:
        Each swept key: Its value at this point.
        claim, metric: The claim's name and its metric.
        verdict, settled: The verdict, and whether it is settled. The promise is for one point, not the whole grid.
        held, draws, undefined: The tally, and the draws left out of it.
        typical, low, high, pooled_draws: The typical value, its 95% interval, and the draws behind it.
        reading: "effect", "no effect" or "cannot see".
        independent: False where the draws share rows.
        failed: The runs that gave no score.

    Example:
        >>> study = tb.Study(model=tb.MLP(engine="compiled"))
        >>> tb.sweep(study, {"claims.spread.above": [2, 100]}, progress=False)["verdict"].tolist()[::2]
        ['survived', 'died']
    """
    for key, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The sweep over {key} needs a list of values.")
    axes = {key: list(values) for key, values in grid.items()}
    if not 1 <= math.prod(map(len, axes.values())) <= limits.SWEEP_POINTS:
        raise InputError(f"A sweep takes from 1 to {limits.SWEEP_POINTS:,} points. Change the lists of values.")
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    studies = [study.changed(point) for point in points]  # a bad point fails before any training
    label = "Sweeping" if progress is True else progress
    rows: list[dict[str, Any]] = []
    notes: list[str] = []
    with progress_bar(label or None, len(points)) as bar:
        for point, variant in zip(points, studies, strict=True):
            results = variant.run(jobs=jobs, client=client, progress="")
            rows += [point | row for row in _sweep_rows(results)]
            notes += [*results.assumptions, *results.caveats]
            bar.update()
    frame = pd.DataFrame(rows)
    frame.attrs["notes"] = list(dict.fromkeys(map(str, notes)))
    return frame


def _sweep_rows(results: Results) -> Sequence[dict[str, Any]]:
    if not results.tested:
        return [level.to_dict() for level in results.levels]
    rows = []
    for finding in results.tested:
        values, has_interval = row_of(finding), finding.typical is not None
        rows.append(
            {
                **{key: values[key] for key in ("claim", "metric", "verdict", "held", "draws")},
                "undefined": len(finding.evidence.undefined_draws),
                "typical": values["value"] if has_interval else None,
                "low": values["low"],
                "high": values["high"],
                "pooled_draws": values["pooled_draws"] if has_interval else 0,
                "reading": finding.reading,
                "independent": results.design.independent,
                "settled": values["settled"],
                "failed": finding.failed,
            }
        )
    return rows
