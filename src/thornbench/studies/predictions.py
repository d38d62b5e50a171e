"""`tb.compare_predictions`: predictions become the long table's one draw, and its resamples give the intervals."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from thornbench.config.schema import RootSeed
from thornbench.core.errors import InputError
from thornbench.core.outcomes import Array
from thornbench.core.runs import COLUMNS, HELD_OUT, Series
from thornbench.core.seeding import Purpose, Streams
from thornbench.data.subgroups import from_columns
from thornbench.designs.base import OneTestSet
from thornbench.display.notes import Note
from thornbench.metrics import conventions
from thornbench.metrics.given import read_tests
from thornbench.metrics.metric import Metric, require_fit
from thornbench.metrics.predictions import Predictions
from thornbench.metrics.resampling import RESAMPLES, failures_explained, require_resamples, resampled_scores, scorer_of
from thornbench.metrics.scoring import metrics_of
from thornbench.results import Results
from thornbench.studies.resolve import DataFacts, Request, default_metric, resolve
from thornbench.verdicts.claims import place
from thornbench.verdicts.resampled import Resampled, RowCounts, require_on_average

FEW_EVENTS, FEW_GROUPS = 30, 20
FEW = "There are fewer than {least} {what} in {subject}, so its intervals may be too narrow."
UNDEFINED = (
    "Up to {share:.0%} of the resamples of {subject} have no {metric}, as when one loses a class. "
    "The intervals are from the others, and may be too narrow."
)


class _RequestOfPredictions(Request):
    root_seed: RootSeed


def compare_predictions(
    predictions: Any,
    y: Any,
    *,
    scoring: Any = None,
    groups: Any = None,
    subgroups: Any = None,
    claims: Mapping[str, Any] | None = None,
    task: str | None = None,
    resamples: int = RESAMPLES,
    root_seed: int = 0,
) -> Results:
    """Rank trained models by their predictions on one test set, allowing for the luck of its rows and of their seeds.

    Args:
        predictions: For each model's name, its chances, margins, labels, values or texts, in the order of `y`. A
            leading axis holds separately trained seeds, and a last axis the classes.
        y: The outcome of each row.
        scoring: A built-in's name, a scikit-learn scorer, a function of outcomes and predictions, or a `Metric`. Of a
            list or a dict, the first ranks the models. By default accuracy, or RMSE for a regression.
        groups: An ID for each row. Rows with one ID are resampled together.
        subgroups: A column, or a DataFrame of them. The rows with each value are also a test set, such as
            "held_out/sex=F".
        claims: By name, each a `Claim` or a mapping that holds on average.
        task: "binary", "multiclass" or "regression", where `y` and `scoring` do not show it.
        resamples: How many to make of the rows.
        root_seed: The resamples derive from it.

    Example:
        >>> chances = {"old": [0.4, 0.6, 0.5, 0.7] * 20, "new": [0.2, 0.4, 0.6, 0.9] * 20}
        >>> tb.compare_predictions(chances, [0, 0, 1, 1] * 20, scoring="auroc").ranking
        {'held_out': ['new', 'old']}
    """
    metrics = metrics_of(scoring)
    keys = {"claims": claims, "metric": metrics[0] if metrics else None, "metrics": metrics[1:], "root_seed": root_seed}
    request = _RequestOfPredictions.parse(keys, "compare_predictions")
    if isinstance(predictions, pd.DataFrame):
        predictions = dict(predictions.items())
    _require_one_order([y, groups, subgroups, *(predictions.values() if isinstance(predictions, Mapping) else ())])
    tests = {HELD_OUT: (y, predictions, groups)}
    return judge_predictions(tests, {HELD_OUT: subgroups}, request, task, resamples, request.root_seed)


def _require_one_order(columns: Sequence[Any]) -> None:
    """Refuse pandas columns that have the same rows in two orders, since rows are paired by position."""
    indexes = [column.index for column in columns if isinstance(column, pd.Series | pd.DataFrame)]
    for one, other in combinations(indexes, 2):
        if len(one) == len(other) and not one.equals(other) and one.isin(other).all():
            raise InputError(
                "compare_predictions: the indexes of the arguments have the same rows in different orders. "
                "Align them, as in `column.loc[y.index]`, or give arrays to pair the rows by position."
            )


def judge_predictions(
    tests: Mapping[str, tuple[Any, Any, Any]],
    subgroups: Mapping[str, Any],
    request: Request,
    task: str | None = None,
    resamples: int = RESAMPLES,
    root_seed: int = 0,
) -> Results:
    """Judge each test set's outcomes, predictions and groups. `subgroups` has any columns that divide its rows."""
    require_resamples(resamples)
    require_on_average(request.claims or {})
    named = [metric for metric in (request.metric, *request.metrics, *request.metrics_of_claims) if metric]
    read = read_tests(tests, {}, task, named, as_given=True)
    by_model = next(iter(read.values()))
    first = next(iter(by_model.values()))
    metrics, claims, _ = resolve(request, DataFacts(default_metric(first.outcome.task)))
    for metric in metrics:
        require_fit(metric, first.outcome)
        _require_event(metric, first)
    parts = {test: _parts(test, read[test], subgroups.get(test)) for test in read}
    # A claim that does not fit is refused before the resampling, which may be long.
    list(place(claims, list(by_model), [name for test in parts for name in parts[test]], metrics))
    resampled: dict[Series, Resampled] = {}
    with failures_explained("A metric failed on the predictions"):
        for number, test in enumerate(read):
            generator = Streams(root_seed, 1).generator(Purpose.SCREEN, number)
            resampled |= _resampled(read[test], parts[test], metrics, resamples, generator)
    scores = [
        (1, seed, *series, score) for series, each in resampled.items() for seed, score in enumerate(each.scores, 1)
    ]
    notes = list(dict.fromkeys(_notes(resampled, metrics)))
    table = pd.DataFrame(scores, columns=list(COLUMNS))
    if table["score"][table["metric"] == metrics[0].name].isna().all():
        raise InputError(f"The {metrics[0].label} of every model is undefined, as when the rows are all of one class.")
    return Results(table, claims, metrics, OneTestSet(), notes, words=request.words, resampled=resampled)


def _require_event(metric: Metric, predictions: Predictions) -> None:
    """Refuse a score of one class, such as F1, where no label is 1, since sorted order need not put the event last."""
    name = conventions.one_class_score(metric.function, metric.known_as)
    if name and (predictions.outcome.classes != 2 or 1 not in predictions.labelled(np.arange(2)).tolist()):
        raise InputError(
            f"'{metric.name}' scores one of two classes, and needs to know which. Make the outcomes 1 for it and 0 "
            f"for the rest, pass make_scorer({name}_score, pos_label=LABEL), or score every class with '{name}_macro'."
        )


def _parts(test: str, by_model: Mapping[str, Predictions], subgroups: Any) -> dict[str, Array | None]:
    """Name the whole test set, with None, and then each subgroup, with the positions of its rows."""
    rows = np.arange(len(next(iter(by_model.values())).outcomes))
    parts: dict[str, Array | None] = {test: None}
    for division in () if subgroups is None else from_columns(subgroups, len(rows)):
        parts |= {name: rows[division.codes == code] for name, code in division.names(test, rows).items()}
    return parts


def _resampled(
    by_model: Mapping[str, Predictions],
    parts: Mapping[str, Array | None],
    metrics: Sequence[Metric],
    resamples: int,
    generator: np.random.Generator,
) -> dict[Series, Resampled]:
    """Score and resample every series of one test set. Its subgroups share its resamples, to be comparable."""
    rows = next(iter(by_model.values()))
    counts = {name: _counts(rows if part is None else rows.only(part)) for name, part in parts.items()}
    scores, scorers = {}, []
    for model, predictions in by_model.items():
        for name, part in parts.items():
            for metric in metrics:
                own = predictions if part is None else predictions.only(part)
                scores[Series(model, name, metric.name)] = metric.on(own)
                scorers.append(scorer_of(metric, predictions, part))
    by_series = zip(scores, resampled_scores(scorers, rows, resamples, generator), strict=True)
    return {series: Resampled(scores[series], each, counts[series.test]) for series, each in by_series}


def _counts(predictions: Predictions) -> RowCounts:
    rows, classes = len(predictions.outcomes), predictions.outcome.classes
    units = np.arange(rows) if predictions.groups is None else pd.factorize(predictions.groups)[0]
    shares = np.bincount(units) / rows
    events, rarest = rows, len(shares)
    if classes:
        rows_by_class = np.bincount(predictions.outcomes)
        units_by_class = np.bincount(np.unique(units * classes + predictions.outcomes) % classes)
        events, rarest = (int(each[each > 0].min()) for each in (rows_by_class, units_by_class))
    squares, cubes = float(shares @ shares), float(shares**2 @ shares)
    evenness = round(1 / squares / len(shares), 12)
    return RowCounts(rows, len(shares), evenness, 1 - 2 * cubes / squares + squares, classes, events, rarest)


def _notes(resampled: Mapping[Series, Resampled], metrics: Sequence[Metric]) -> Iterator[Note]:
    """Say where the intervals are in doubt, with no small count, since a note may be published."""
    by_name = {metric.name: metric for metric in metrics}
    undefined: dict[tuple[str, str], float] = {}
    for (_, test, name), each in resampled.items():
        counts = each.counts
        if np.isnan(each.scores).all():
            continue
        if counts.rows < FEW_EVENTS:
            yield Note(FEW, test, least=FEW_EVENTS, what="rows")
        elif counts.events < FEW_EVENTS and counts.classes == 2:
            yield Note(FEW, test, least=FEW_EVENTS, what="events, or non-events,")
        elif counts.events < FEW_EVENTS and by_name[name].needs_every_class:
            yield Note(FEW, test, least=FEW_EVENTS, what="rows of some class")
        if 1 < counts.units < min(FEW_GROUPS, counts.rows):
            yield Note(FEW, test, least=FEW_GROUPS, what="groups")
        if each.undefined:
            undefined[test, name] = max(each.undefined / len(each.resamples), undefined.get((test, name), 0.01))
    for (test, name), share in undefined.items():
        yield Note(UNDEFINED, test, share=share, metric=by_name[name].label)
