"""What a column's name says: its own name without a tracker's prefix, and the metric that it names."""

import re
from collections.abc import Sequence

from thornbench.core.errors import InputError
from thornbench.io.sheet import header_key
from thornbench.metrics.metric import METRICS, SCORER_ALIASES, Metric, metric_named

_TRACKER = re.compile(r"^(params|metrics|tags|config|summary|hparams?)[./:]\s*", re.IGNORECASE)
_STAGE = re.compile(r"^((test|val|valid|validation|eval|dev|best|final)[_/. -])+", re.IGNORECASE)
_SHORT = {"acc": "accuracy", "auc": "auroc", "rocauc": "auroc", "bacc": "balanced_accuracy", "brierscore": "brier"}
_KNOWN = {header_key(name): name for name in (*METRICS, *SCORER_ALIASES)} | _SHORT
# Only a name that starts like one of scikit-learn's scorers is worth the second that importing it takes.
_SCORER = re.compile("f1|neg|precision|recall|average|roc|jaccard|matthews|explained|top.k|d2|adjusted", re.IGNORECASE)


def bare(column: str) -> str:
    """`params.seed` is `seed`."""
    return _TRACKER.sub("", column)


def metric_called(written: str) -> Metric:
    """The metric that a file means by `rmse`, `val_acc` or `metrics.f1`. One that is not known has no direction."""
    name = _STAGE.sub("", bare(written))
    if header_key(name) in _KNOWN:
        return metric_named(_KNOWN[header_key(name)])
    if _SCORER.match(name) and (known := metric_named(name)).higher_is_better is not None:
        return known
    return Metric(None, bare(written), higher_is_better=None)


def written_for(metric: Metric, offered: Sequence[str]) -> str | None:
    """Which of a file's names is this metric."""

    def same(one: Metric, other: Metric) -> bool:
        return one.name == other.name or (bool(one.formulas) and one.function is other.function)

    found = [name for name in offered if header_key(metric.name) in (header_key(name), header_key(bare(name)))]
    found = found or [name for name in offered if same(metric_called(name), metric)]
    if len(found) > 1:
        raise InputError(
            f"'{found[0]}' and '{found[1]}' could both be the metric {metric.name}. "
            "Choose one with --column score=NAME, or with --where if they are rows."
        )
    return found[0] if found else None
