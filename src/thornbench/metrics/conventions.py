"""What scikit-learn's conventions say of a function: whether it is a scorer, what it takes, and its direction."""

import functools
import inspect
from typing import Any, Literal

# Of `Predictions`; or the decisions as the user's labels; or the fitted model itself, as a scorer does.
Reads = Literal["values", "decisions", "margins", "labels", "model"]

_LOWER_IS_BETTER = ("_error", "_loss", "_deviance")
_HIGHER_IS_BETTER = ("_score", "_corrcoef")
SHARES = ("f1", "fbeta", "precision", "recall", "jaccard", "roc_auc", "average_precision")  # how their names begin


def what_it_reads(function: Any) -> Reads:
    parameters = _positional(function)
    required = [each for each in parameters if each.default is each.empty]
    if len(required) == 3 or (parameters and parameters[0].name in ("estimator", "model")):
        return "model"
    original = _scikit_learns(function)
    if original is None or original.__module__.endswith("_regression") or original.__name__.endswith("log_loss"):
        return "values"
    by_argument: dict[str, Reads] = {"y_score": "margins", "pred_decision": "margins", "y_proba": "values"}
    return by_argument.get(_positional(original)[1].name, "labels")


def direction(function: Any) -> bool | None:
    """Whether higher is better, or None if only its author knows."""
    if what_it_reads(function) == "model":
        # `make_scorer(mean_squared_error)` is still an error, unless it was told to change the sign.
        is_loss = hasattr(function, "_score_func") and direction(function._score_func) is False
        return not (is_loss and function._sign > 0)
    original = _scikit_learns(function)
    if original is None or not original.__name__.endswith(_LOWER_IS_BETTER + _HIGHER_IS_BETTER):
        return None
    return original.__name__.endswith(_HIGHER_IS_BETTER)


def scores_held_out_rows(function: Any) -> bool:
    """Whether it is known to score predictions against outcomes. A scorer of the user's may ignore its test rows."""
    return what_it_reads(function) != "model" or type(function).__module__.startswith("sklearn.metrics.")


def is_share(function: Any) -> bool:
    """Whether it is known to lie from 0 to 1."""
    if hasattr(function, "_score_func"):
        return function._sign > 0 and is_share(function._score_func)
    original = _scikit_learns(function)
    return original is not None and original.__name__.startswith(SHARES)


def name_of(function: Any) -> str:
    if hasattr(function, "_score_func"):  # its arguments may differ from those of the scorer with its function's name
        return f"{getattr(function._score_func, '__name__', 'own')}_scorer"
    name = getattr(function, "__name__", "metric")
    return "score" if name == "<lambda>" and what_it_reads(function) == "model" else name


def _scikit_learns(function: Any) -> Any:
    """The function of `sklearn.metrics` that this is, with or without some arguments filled in; or None."""
    original = function.func if isinstance(function, functools.partial) else function
    is_theirs = inspect.isfunction(original) and original.__module__.startswith("sklearn.metrics.")
    return original if is_theirs and len(_positional(original)) > 1 else None


def _positional(function: Any) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code with no signature
        return []
    return [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
