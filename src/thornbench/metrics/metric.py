"""Metrics score one model on one test set, and know their direction and their range."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thornbench.core.errors import InputError, suggestion
from thornbench.core.outcomes import Array, Binary, Outcome
from thornbench.metrics import formulas
from thornbench.metrics.predictions import Predictions

Formula = Callable[[Array, Array], Array]
UNIT, POSITIVE, ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)


@dataclass(frozen=True)
class Metric:
    """A way of scoring one model.

    Args:
        function: Takes `(outcomes, predictions)` of one model, as scikit-learn's metrics do. Predictions are the
            chance of the event, a column of chances for each class, or values. None for scores made elsewhere.
        name: What the table calls it. By default the function's name.
        higher_is_better: Its direction. None if it has none, as for a fitted slope.
        label: What prose calls it.
        all_seeds_at_once: Whether `function` takes predictions with a leading axis of seeds.
        bounds: The lowest and the highest score that there can be.

    Example:
        >>> from sklearn.metrics import average_precision_score
        >>> tb.Metric(average_precision_score, label="AP").name
        'average_precision_score'
    """

    function: Callable[[Array, Array], Array | float] | None = None
    name: str = ""
    higher_is_better: bool | None = True
    label: str = ""
    all_seeds_at_once: bool = False
    bounds: tuple[float, float] = ANY
    # A built-in's formula for each kind of outcome that it fits, and whether it takes decisions, not chances.
    formulas: Mapping[str, Formula] = field(default_factory=dict, compare=False, repr=False)
    decides: bool = field(default=False, repr=False)
    is_scorer: bool = field(default=False, repr=False)  # whether scikit-learn computes it, from its name or scorer

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", "metric"))
        object.__setattr__(self, "label", self.label or self.name.replace("_", " "))

    def __call__(self, outcomes: Array, probabilities: Array) -> Array:
        """One score for each row of `probabilities`, on a binary outcome; or of values, for a regression metric."""
        values = np.asarray(probabilities, float)
        if "regression" in self.formulas:
            return self.formulas["regression"](np.asarray(outcomes, float), values)
        given = Predictions.given(Binary(), np.asarray(outcomes, bool), np.atleast_2d(values))
        return self.score(given).reshape(values.shape[:-1])[()]

    @property
    def for_regression(self) -> bool | None:
        """Whether it is only for a continuous outcome, or only for classes. None if that is not known."""
        formulas = stored_as(self)[0].formulas
        return "regression" in formulas if formulas else None

    def fits(self, outcome: Outcome) -> bool:
        if self.formulas:
            return outcome.task in self.formulas
        return self.is_scorer or self.function is not None

    def score(self, predictions: Predictions) -> Array:
        """One score for each seed."""
        outcome, outcomes = predictions.outcome, predictions.outcomes
        if self.formulas:
            given = predictions.decisions if self.decides else predictions.values
            return np.asarray(self.formulas[outcome.task](outcomes, given))
        if self.function is None or self.is_scorer:
            from thornbench.metrics.scorers import score_with

            return score_with(self.function or self.name, predictions)
        if self.all_seeds_at_once:
            return np.asarray(self.function(outcomes, predictions.values))
        truth = outcomes.astype(int) if outcome.classes else outcomes
        return np.array([float(self.function(truth, row)) for row in predictions.values])

    def score_where_defined(self, predictions: Predictions) -> Array:
        """NaN in place of a score that these rows cannot give, as when they have lost a class."""
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                scores = self.score(predictions)
        except ValueError:  # how scikit-learn's metrics refuse
            if len(np.unique(predictions.outcomes)) >= predictions.outcome.classes:
                raise
            return np.full(len(predictions.seeds), np.nan)
        return np.where(np.isfinite(scores), scores, np.nan)

    def as_written(self) -> str | dict[str, Any]:
        """What a study file says to get its name and direction back."""
        if self.formulas or self.is_scorer or self.higher_is_better is None:
            return self.name
        return {"name": self.name, "higher_is_better": self.higher_is_better}


def _of_classes(name: str, binary: Formula, multiclass: Formula, **traits: Any) -> Metric:
    return Metric(binary, name, all_seeds_at_once=True, formulas={"binary": binary, "multiclass": multiclass}, **traits)


def _of_values(formula: Formula, label: str, **traits: Any) -> Metric:
    return Metric(formula, label=label, all_seeds_at_once=True, formulas={"regression": formula}, **traits)


accuracy = _of_classes("accuracy", formulas.accuracy, formulas.accuracy, bounds=UNIT, decides=True)
balanced_accuracy = _of_classes(
    "balanced_accuracy", formulas.balanced_accuracy, formulas.balanced_accuracy, bounds=UNIT, decides=True
)
auroc = _of_classes("auroc", formulas.auroc, formulas.auroc_of_classes, label="AUROC", bounds=UNIT)
# Summed over three classes or more, a Brier score can reach 2.
brier = _of_classes(
    "brier", formulas.brier, formulas.brier_of_classes, label="Brier score", higher_is_better=False, bounds=(0.0, 2.0)
)
log_loss = _of_classes(
    "log_loss", formulas.log_loss, formulas.log_loss_of_classes, higher_is_better=False, bounds=POSITIVE
)
rmse = _of_values(formulas.rmse, "RMSE", higher_is_better=False, bounds=POSITIVE)
mae = _of_values(formulas.mae, "MAE", higher_is_better=False, bounds=POSITIVE)
r2 = _of_values(formulas.r2, "R²", bounds=(-math.inf, 1.0))

METRICS = {metric.name: metric for metric in (accuracy, balanced_accuracy, auroc, brier, log_loss, rmse, mae, r2)}

# scikit-learn's names for built-in metrics, each with its sign. They are read off the stored scores.
SCORER_ALIASES = {
    "roc_auc": (auroc, 1),
    "roc_auc_ovr": (auroc, 1),
    "neg_log_loss": (log_loss, -1),
    "neg_brier_score": (brier, -1),
    "neg_root_mean_squared_error": (rmse, -1),
    "neg_mean_absolute_error": (mae, -1),
}
_SHARES = ("f1", "precision", "recall", "jaccard", "roc_auc", "average_precision", "top_k")


def metric_named(written: str) -> Metric:
    """A built-in or a scikit-learn scorer. Any other name is a number whose direction nobody has stated."""
    name = written.strip().lower().replace(" ", "_").replace("-", "_")
    if name in METRICS:
        return METRICS[name]
    if name in SCORER_ALIASES:
        same, sign = SCORER_ALIASES[name]
        if sign > 0:
            return replace(same, name=name)
    elif name not in scorer_names():
        return Metric(None, written.strip(), higher_is_better=None)
    if name.startswith("neg_"):
        return Metric(None, name, bounds=(-math.inf, 0.0), is_scorer=True)
    return Metric(None, name, bounds=UNIT if name.startswith(_SHARES) else ANY, is_scorer=True)


def stored_as(metric: Metric) -> tuple[Metric, int]:
    """The metric that is computed for this one, and the sign that turns it into this one."""
    return SCORER_ALIASES.get(metric.name, (metric, 1)) if metric.formulas or metric.is_scorer else (metric, 1)


def scorer_names() -> list[str]:
    from sklearn.metrics import get_scorer_names

    return get_scorer_names()


def as_metric(value: Any) -> Metric | None:
    """From what a study may say: a name, `{name: bleu, higher_is_better: true}`, a function or a `Metric`."""
    if value is None or isinstance(value, Metric):
        return value
    if callable(value):
        if type(value).__module__.startswith("sklearn.metrics._scorer"):
            # Its arguments may differ from those of the scorer with its function's name.
            return Metric(value, f"{getattr(value._score_func, '__name__', 'own')}_scorer", is_scorer=True)
        return Metric(value)
    if not isinstance(value, Mapping):
        return metric_named(str(value))
    higher = value.get("higher_is_better")
    if set(value) - {"name", "higher_is_better", "label"} or "name" not in value or not isinstance(higher, bool | None):
        raise ValueError("should be a name, or a mapping such as {name: bleu, higher_is_better: true}")
    known = metric_named(str(value["name"]))
    if known.higher_is_better is not None and higher not in (None, known.higher_is_better):
        raise ValueError(
            f"{'higher' if known.higher_is_better else 'lower'} is better in {known.name}; use another name"
        )
    direction = known.higher_is_better if higher is None else higher
    return replace(known, higher_is_better=direction, label=str(value.get("label", known.label)))


def metrics_of(scoring: Any) -> list[Metric]:
    """From `compare`'s `scoring`."""
    if scoring is None:
        return []
    try:
        metrics = [as_metric(each) for each in (scoring if isinstance(scoring, list | tuple) else [scoring])]
    except ValueError as error:
        raise InputError(f"scoring: {error}.") from None
    return [metric for metric in metrics if metric]


def require_fit(metric: Metric, outcome: Outcome) -> None:
    """Before training: whether this metric can be computed for this kind of outcome."""
    computed, _ = stored_as(metric)
    if computed.fits(outcome):
        return
    fitting = [name for name, each in METRICS.items() if each.fits(outcome)]
    if computed.formulas:
        raise InputError(
            f"The metric '{metric.name}' does not fit a {outcome.task} outcome. "
            f"Choose from {', '.join(fitting)}, or correct data.task."
        )
    raise InputError(f"unknown metric '{metric.name}': {suggestion(metric.name, [*fitting, *scorer_names()])}")
