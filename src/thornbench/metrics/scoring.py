"""From what people write for a metric, such as a name, a mapping or a function, to a `Metric`, and back."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from thornbench.core.errors import InputError, suggestion
from thornbench.metrics.conventions import scorer_names
from thornbench.metrics.metric import METRICS, SCORER_ALIASES, Metric, scorer_named

_STAGE = re.compile(r"^((test|val|valid|validation|eval|dev|best|final)[_/. -])+", re.IGNORECASE)
_SHORT = {"acc": "accuracy", "auc": "auroc", "bacc": "balanced_accuracy", "brierscore": "brier"}
# Only a name that starts like one of scikit-learn's scorers is worth the second that importing it takes.
_SCORER = re.compile(
    "adjusted|average|completeness|d2|explained|f1|fowlkes|homogeneity|jaccard|matthews|mutual|neg|normalized|positive"
    "|precision|rand|recall|roc|top|vmeasure"
)
_DESCRIPTION = {"name", "higher_is_better", "label", "fitted"}


def metric_called(written: str) -> Metric:
    """The built-in or the scorer that a name such as `auc` or `val_f1` stands for. Any other has no direction."""
    key = _key(_STAGE.sub("", written.strip()))
    known = {_key(name): name for name in (*METRICS, *SCORER_ALIASES)} | _SHORT
    if key not in known and _SCORER.match(key):
        known = {_key(name): name for name in scorer_names()}
    name = known.get(key)
    if name is None:
        return Metric(None, written.strip(), higher_is_better=None)
    if name in METRICS:
        return METRICS[name]
    same, sign = SCORER_ALIASES.get(name, (None, 0))
    return replace(same, name=name, known_as=name) if same and sign > 0 else scorer_named(name)


def metric_named(written: str) -> Metric:
    """As `metric_called`, but a short or a longer name is kept, so that `val_acc` and `test_acc` stay two metrics."""
    metric, name = metric_called(written), written.strip()
    if _key(name) == _key(metric.name):
        return metric
    return replace(metric, name=name, label=name.replace("_", " "))


def is_same(first: Metric, second: Metric) -> bool:
    """Whether they have one name, or are one known metric under two."""
    if first.formulas and second.formulas:
        return first.function is second.function
    return first.name == second.name or first.known_as == second.known_as != ""


def as_metric(value: Any) -> Metric | None:
    """The metric that a study means by a name, `{name: bleu, higher_is_better: true}`, a function or a `Metric`."""
    if value is None or isinstance(value, Metric):
        return value
    if callable(value):
        return Metric(value)
    if not isinstance(value, Mapping):
        return metric_named(str(value))
    higher, fitted = value.get("higher_is_better"), value.get("fitted")
    are_flags = isinstance(higher, bool | None) and isinstance(fitted, bool | None)
    if set(value) - _DESCRIPTION or "name" not in value or not are_flags:
        raise ValueError(
            "should be a name, or a mapping such as {name: bleu, higher_is_better: true} or {name: slope, fitted: true}"
        )
    known = metric_named(str(value["name"]))
    if known.name != known.known_as and (higher is not None or fitted):  # such as a `val_acc` in percent
        known = Metric(None, known.name, higher_is_better=None)
    if known.higher_is_better is not None and higher not in (None, known.higher_is_better):
        raise ValueError(
            f"{'higher' if known.higher_is_better else 'lower'} is better in {known.name}; use another name"
        )
    if fitted and known.fitted is False:
        raise ValueError(f"{known.name} is a score on held-out rows, and not fitted; use another name")
    return replace(
        known,
        higher_is_better=known.higher_is_better if higher is None else higher,
        fitted=known.fitted if fitted is None else fitted,
        label=str(value.get("label", known.label)),
    )


def metrics_of(scoring: Any) -> list[Metric]:
    """The metrics in anything that `cross_validate` takes as `scoring`, or that a study takes as a metric."""
    try:
        if isinstance(scoring, Mapping) and not ("name" in scoring and set(scoring) <= _DESCRIPTION):
            return [_renamed(each, str(name)) for name, each in scoring.items()]
        if isinstance(scoring, set | frozenset):
            scoring = sorted(scoring, key=str)
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        metrics = dict.fromkeys(metric for metric in map(as_metric, listed) if metric)
    except ValueError as error:
        raise InputError(f"scoring: {error}.") from None
    times: Counter[str] = Counter()
    distinct = []
    for metric in metrics:  # two scorers of one function have one name
        times[metric.name] += 1
        distinct.append(_renamed(metric, f"{metric.name}_{times[metric.name]}") if times[metric.name] > 1 else metric)
    return distinct


def _renamed(value: Any, name: str) -> Metric:
    metric = as_metric(value)
    if metric is None or not metric.can_be_computed:
        raise InputError(f"scoring: unknown metric {value!r}: {suggestion(str(value), [*METRICS, *scorer_names()])}")
    return metric if name == metric.name else replace(metric, name=name, label=name.replace("_", " "))


def as_written(metric: Metric) -> str | dict[str, str | bool]:
    """Write a metric as a study file would, to get its name, its direction and `fitted` back."""
    traits = {"higher_is_better": metric.higher_is_better, "fitted": metric.fitted}
    stated = {key: value for key, value in traits.items() if value is not None}
    name_says_all = metric.known_as and metric_named(metric.name).known_as == metric.known_as
    return metric.name if name_says_all or not stated else {"name": metric.name, **stated}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
