"""What scikit-learn's conventions say of a function: whether it is a scorer, what it takes, and its direction."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

# Of `Predictions`; or the decisions as the user's labels; or the fitted model itself, as a scorer does.
Reads = Literal["values", "decisions", "margins", "labels", "model", "unknown"]

_OF_CHANCES = ("brier_score_loss", "d2_brier_score", "d2_log_loss_score", "log_loss")
_OF_MARGINS = ("average_precision_score", "roc_auc_score", "top_k_accuracy_score")
_OF_LABELS = (
    *("accuracy_score", "balanced_accuracy_score", "cohen_kappa_score", "f1_score", "fbeta_score", "hamming_loss"),
    *("jaccard_score", "matthews_corrcoef", "precision_score", "recall_score", "zero_one_loss"),
)
_LOWER_IS_BETTER = ("_error", "_loss", "_deviance")
_HIGHER_IS_BETTER = ("_score", "_corrcoef")
# How the names of functions and of scorers begin.
SHARES = ("f1", "fbeta", "precision", "recall", "jaccard", "roc_auc", "average_precision", "top_k")
_OF_EVERY_CLASS = (
    *("auroc", "average_precision", "balanced_accuracy", "cohen_kappa", "d2_brier", "d2_log_loss", "f1", "fbeta"),
    *("jaccard", "matthews", "neg_negative_likelihood", "positive_likelihood", "precision", "recall", "roc_auc"),
)
_OF_VALUES = ("d2_absolute", "explained_variance", "neg_max_error", "neg_mean", "neg_median", "neg_root_mean")


def scorer_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return get_scorer_names()


def what_it_reads(function: Any) -> Reads:
    """A function of `sklearn.metrics` is known by its name, since the names of its arguments change and mislead."""
    name = scikit_learn_name(function)
    if not name:
        return "model" if _takes_a_model(function) else "values"
    if _response_method(function):
        return "model"
    if name in _OF_CHANCES or _module(function).endswith("._regression"):
        return "values"
    if name in _OF_MARGINS:
        return "margins"
    compares_labelings = _module(function).endswith("._supervised") and name.endswith("_score")
    return "labels" if name in _OF_LABELS or compares_labelings else "unknown"


def _takes_a_model(function: Any) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code with no signature
        return False
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    required = [each for each in positional if each.default is each.empty]
    return len(required) == 3 or any(each.name in ("estimator", "model") for each in positional[:1])


def _response_method(function: Any) -> tuple[str, ...]:
    """What to ask the model for, where class numbers with chances or margins would not serve a function."""
    name = scikit_learn_name(function)
    if name == "hinge_loss":
        return ("decision_function",)
    if not any(named_classes(arguments_of(function))):
        return ()
    if name in _OF_MARGINS:
        return ("predict_proba",) if "multi_class" in arguments_of(function) else ("decision_function", "predict_proba")
    return ("predict_proba",) if name in _OF_CHANCES else ()


def is_easily_misread(function: Any) -> bool:
    """Whether it is a function of `sklearn.metrics` whose arguments' names do not say which predictions it takes."""
    return bool(_response_method(function)) or scikit_learn_name(function) == "d2_log_loss_score"


def as_scorer(function: Any) -> Any:
    """What reads a model, as something to call with `(model, X, y)`."""
    from sklearn.metrics import make_scorer

    methods = _response_method(function)
    return make_scorer(_bare(function), response_method=methods, **arguments_of(function)) if methods else function


def direction(function: Any) -> bool | None:
    """Whether higher is better, or None if only its author knows."""
    if name := scikit_learn_name(function):
        return name.endswith(_HIGHER_IS_BETTER) if name.endswith(_LOWER_IS_BETTER + _HIGHER_IS_BETTER) else None
    if hasattr(function, "_score_func"):  # `make_scorer(mean_squared_error)` is an error, unless it changes the sign
        return not (direction(function._score_func) is False and function._sign > 0)
    return True if _takes_a_model(function) else None


def scores_held_out_rows(function: Any) -> bool:
    """Whether it is known to score predictions against outcomes. A scorer of the user's may ignore its test rows."""
    return not _takes_a_model(function) or type(function).__module__.startswith("sklearn.metrics.")


def is_users_code(function: Any) -> bool:
    """Whether it is, or is a scorer made from, a function that is not scikit-learn's."""
    return function is not None and not scikit_learn_name(_inner(function))


def is_share(function: Any) -> bool:
    """Whether it is known to lie from 0 to 1."""
    return scikit_learn_name(_inner(function)).startswith(SHARES) and getattr(function, "_sign", 1) > 0


def needs_every_class(function: Any, known_as: str) -> bool:
    """Whether it sets the classes against each other, as F1 does. Averaged over rows, those are only accuracy."""
    is_over_rows = known_as.endswith("_micro") or arguments_of(function).get("average") == "micro"
    return (known_as or scikit_learn_name(_inner(function))).startswith(_OF_EVERY_CLASS) and not is_over_rows


def one_class_score(function: Any, known_as: str) -> str:
    """Which of F1, precision, recall and Jaccard this is, if it is left to score the class called 1; or ""."""
    name = known_as or scikit_learn_name(_inner(function)).removesuffix("_score")
    is_told = {"pos_label", "average"} & set(arguments_of(function))
    return name if name in ("f1", "precision", "recall", "jaccard") and not is_told else ""


def for_regression(function: Any, known_as: str) -> bool | None:
    """Whether it scores values, or classes. None if it is the user's own."""
    if known_as:
        return known_as.startswith(_OF_VALUES)
    return _module(_inner(function)).endswith("._regression") if scikit_learn_name(_inner(function)) else None


def name_of(function: Any) -> str:
    if hasattr(function, "_score_func"):  # its arguments may differ from those of the scorer with its function's name
        return f"{getattr(function._score_func, '__name__', 'own')}_scorer"
    name = getattr(function, "__name__", "metric")
    return "score" if name == "<lambda>" and _takes_a_model(function) else name


def scikit_learn_name(function: Any) -> str:
    """The name of the function of `sklearn.metrics` that this is, perhaps with some arguments filled in; or ""."""
    is_theirs = inspect.isfunction(_bare(function)) and _module(function).startswith("sklearn.metrics.")
    return _bare(function).__name__ if is_theirs else ""


def arguments_of(function: Any) -> dict[str, Any]:
    """The arguments that `make_scorer` or `functools.partial` has filled in."""
    inner = _inner(function)
    filled = inner.keywords if isinstance(inner, functools.partial) else {}
    return filled | (function._kwargs if inner is not function else {})


def named_classes(arguments: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """Each argument of an estimator or a scorer that names a class, with that class. Searches are looked into."""
    for path, value in arguments.items():
        name = str(path).rpartition("__")[2]
        for each in np.ravel(value) if isinstance(value, np.ndarray) and name == "labels" else _listed(value):
            if name in ("pos_label", "labels", "constant") and each is not None:
                yield name, each
            elif name in ("class_weight", "class_weights", "sampling_strategy") and isinstance(each, Mapping):
                yield from ((name, label) for label in each)
            else:
                yield from named_classes(each if isinstance(each, Mapping) else arguments_of(each))


def _listed(value: Any) -> list[Any] | tuple[Any, ...]:
    return value if isinstance(value, list | tuple) else [value]


def _inner(function: Any) -> Any:
    return getattr(function, "_score_func", function)


def _bare(function: Any) -> Any:
    return function.func if isinstance(function, functools.partial) else function


def _module(function: Any) -> str:
    return _bare(function).__module__ or ""
