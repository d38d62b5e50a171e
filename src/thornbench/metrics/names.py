"""The ways in which people spell the names of metrics."""

import re
from collections.abc import Iterable

_STAGE = re.compile(r"^((test|val|valid|validation|eval|dev|best|final)[_/. -])+", re.IGNORECASE)
_SHORT = {"acc": "accuracy", "auc": "auroc", "bacc": "balanced_accuracy", "brierscore": "brier"}
# Only a name that starts like one of scikit-learn's scorers is worth the second that importing it takes.
_SCORER = re.compile(
    "adjusted|average|completeness|d2|explained|f1|fowlkes|homogeneity|jaccard|matthews|mutual|neg|normalized|positive"
    "|precision|rand|recall|roc|top|vmeasure"
)


def scorer_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return get_scorer_names()


def name_in_full(written: str, built_in: Iterable[str]) -> str | None:
    """The built-in or the scorer that a name such as `Log loss`, `auc` or `val_f1` stands for, if any."""
    key = _key(_STAGE.sub("", written.strip()))
    known = {_key(name): name for name in built_in} | _SHORT
    if key not in known and _SCORER.match(key):
        known = {_key(name): name for name in scorer_names()}
    return known.get(key)


def is_spelling_of(written: str, name: str) -> bool:
    """Whether they differ only in letter case, spaces, `_` or `-`."""
    return _key(written) == _key(name)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
