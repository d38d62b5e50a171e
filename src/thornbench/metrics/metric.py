"""Metrics score one model on one test set, and know their direction and their range."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from thornbench.core.errors import InputError, SeedError, suggestion
from thornbench.core.outcomes import Array, Outcome
from thornbench.core.runs import MODEL
from thornbench.metrics import conventions, formulas, given
from thornbench.metrics.observed import TASKS, has_fractions
from thornbench.metrics.predictions import Predictions

Formula = Callable[[Array, Array], Array]
UNIT, POSITIVE, ANY = (0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf)
_UNSTATED: Any = ...  # None is taken: it states that there is no direction


@dataclass(frozen=True, repr=False)
class Metric:
    """A way of scoring one model.

    Args:
        function: Takes `(outcomes, predictions)` of one model, as scikit-learn's metrics do, or `(model, X, y)`, as
            its scorers do. Predictions are the chance of the event, a column of chances for each class, or values.
            None for scores made elsewhere.
        name: What the table calls it. By default the function's name.
        higher_is_better: Its direction. None if it has none, as for a fitted slope. It is known for scorers and for
            scikit-learn's own functions. For any other, higher is assumed to be better, and nothing is settled.
        label: What prose calls it.
        all_seeds_at_once: Whether `function` takes predictions with a leading axis of seeds.
        bounds: The lowest and the highest score that there can be.
        fitted: True for a number that is made from the training rows, such as a slope, and False for a score on
            held-out rows. Where neither is said or known, intervals allow for the larger of the two lucks.

    Example:
        >>> from sklearn.metrics import median_absolute_error
        >>> tb.Metric(median_absolute_error)
        median_absolute_error (lower is better)
    """

    function: Callable[..., Any] | None = None
    name: str = ""
    higher_is_better: bool | None = _UNSTATED
    label: str = ""
    all_seeds_at_once: bool = False
    bounds: tuple[float, float] = ANY
    formulas: Mapping[str, Formula] = field(default_factory=dict, compare=False)  # a built-in's, for each task
    reads: conventions.Reads = _UNSTATED
    known_as: str = ""  # the name of the built-in, or of scikit-learn's scorer, that this is
    direction_is_assumed: bool = False
    fitted: bool | None = None

    def __post_init__(self) -> None:
        def fill(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        fill("name", self.name or conventions.name_of(self.function))
        fill("label", self.label or self.name.replace("_", " "))
        if self.bounds == ANY and conventions.is_share(self.function):
            fill("bounds", UNIT)
        if self.reads is _UNSTATED:
            fill("reads", conventions.what_it_reads(self.function))
        if self.fitted is None and (
            self.known_as or (self.function and conventions.scores_held_out_rows(self.function))
        ):
            fill("fitted", False)
        if self.higher_is_better is _UNSTATED:
            known = conventions.direction(self.function)
            fill("higher_is_better", known is not False)
            fill("direction_is_assumed", known is None and self.function is not None)

    def __repr__(self) -> str:
        if self.higher_is_better is None:
            return f"{self.name} (no direction)"
        is_ = "is assumed to be" if self.direction_is_assumed else "is"
        return f"{self.name} ({'higher' if self.higher_is_better else 'lower'} {is_} better)"

    def __call__(self, outcomes: Any, probabilities: Any) -> Array:
        """The score of one model's predictions, or one for each row of them. They are read as `tb.screen` reads them.

        Args:
            outcomes: Labels or values. Of two labels, the later in sorted order is the event.
            probabilities: Or predicted labels, or margins for a metric that only ranks, or values.
        """
        predictions = given.read_tests({"": (outcomes, probabilities)}, {}, None, [self])[""][MODEL]
        require_fit(self, predictions.outcome)
        scores = self.on(predictions)
        return scores[0] if given.is_one_seed(probabilities, len(predictions.outcomes)) else scores

    def on(self, predictions: Predictions) -> Array:
        """One score for each seed, and NaN where these rows cannot give one. Of a scorer's dict, the first."""
        computed, sign = stored_as(self, predictions.outcome.task)
        scores = computed.defined_scores(predictions) if len(predictions.outcomes) else {}
        return sign * next(iter(scores.values()), np.full(len(predictions.seeds), np.nan))

    @property
    def for_regression(self) -> bool | None:
        """Whether it is meant for a continuous outcome, or for classes. None if that is not known."""
        if self.formulas:
            return "regression" in self.formulas
        return conventions.for_regression(self.function, self.known_as)

    @property
    def can_be_computed(self) -> bool:
        return bool(self.function or self.known_as)

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own function of outcomes and predictions."""
        is_theirs = self.known_as or conventions.scikit_learn_name(self.function)
        return self.function is not None and self.reads == "values" and not is_theirs

    @property
    def needs_every_class(self) -> bool:
        """Whether it is undefined on rows that lack a class, as balanced accuracy, F1 and AUROC are."""
        return conventions.needs_every_class(self.function, self.known_as)

    def fits(self, outcome: Outcome) -> bool:
        if self.formulas:
            return outcome.task in self.formulas
        if self.reads in ("labels", "margins"):
            return outcome.classes > 0
        if self.reads == "values" and not self.is_own:  # a binary outcome's chances are values too
            return outcome.task != ("multiclass" if self.for_regression else "regression") and self.can_be_computed
        return self.reads != "unknown"

    def score(self, predictions: Predictions) -> Array:
        """One score for each seed."""
        if self.reads == "model":
            return self._numbers(self._scorer_results(predictions))
        assert self.function is not None
        if self.is_own and predictions.as_given:
            return self._call(*predictions.given_rows())
        outcomes, predicted = self._arguments(predictions)
        if self.formulas:
            return np.asarray(self.formulas[predictions.outcome.task](outcomes, predicted))
        if outcomes.dtype == bool and self.reads != "labels" and not self.all_seeds_at_once:
            outcomes = outcomes.astype(int)
        try:
            return self._call(outcomes, predicted)
        except ValueError as error:
            if not (self.is_own and predictions.outcome.classes and has_fractions(predicted)):
                raise
            remedy = f"If it takes predicted classes, pass sklearn.metrics.make_scorer({self.name})"
            raise ValueError(f"'{self.name}' is given chances. {remedy}. It said: {error}") from error

    def _call(self, outcomes: Array, by_seed: Any) -> Array:
        assert self.function is not None
        if self.all_seeds_at_once:
            return np.asarray(self.function(outcomes, np.asarray(by_seed)))
        return self._numbers([self.function(outcomes, of_seed) for of_seed in by_seed])

    def _numbers(self, by_seed: list[Any]) -> Array:
        try:
            return np.array([float(score) for score in by_seed])
        except (TypeError, ValueError):
            raise InputError(f"The metric '{self.name}' should give one number for a model.") from None

    def _arguments(self, predictions: Predictions) -> tuple[Array, Array]:
        match self.reads:
            case "labels":
                return predictions.labelled(predictions.outcomes), predictions.labelled(predictions.decisions)
            case "decisions":
                return predictions.outcomes, predictions.decisions
            case "margins":
                return predictions.outcomes, predictions.margins
        return predictions.outcomes, predictions.values

    def _scorer_results(self, predictions: Predictions) -> list[Any]:
        """What the scorer returns for each seed's fitted model: a number, or several by name."""
        from sklearn.exceptions import UndefinedMetricWarning
        from sklearn.metrics import get_scorer

        from thornbench.metrics.scorers import stand_ins

        scorer = conventions.as_scorer(self.function) if self.function else get_scorer(self.known_as)
        rows = predictions.rows
        if predictions.models.score:
            return predictions.models.score(scorer, rows)
        # A precision of 0 for a class that is never predicted is scikit-learn's own convention.
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            return [scorer(model, rows.inputs, predictions.labelled(rows.outcomes)) for model in stand_ins(predictions)]

    def scores_by_name(self, predictions: Predictions) -> dict[str, Array]:
        """Each seed's score under its own name; or under "name[key]" for each key, where a scorer returns a dict."""
        if self.reads != "model":
            return {self.name: self.score(predictions)}
        results = self._scorer_results(predictions)
        if not isinstance(results[0], Mapping):
            return {self.name: self._numbers(results)}
        return {f"{self.name}[{key}]": self._numbers([each[key] for each in results]) for key in results[0]}

    def defined_scores(self, predictions: Predictions) -> dict[str, Array]:
        """The scores of rows that may lack a class, such as a subgroup's. Undefined ones are NaN or left out."""
        if self.needs_every_class and predictions.lacks_a_class:
            return {}
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                scores = self.scores_by_name(predictions)
        except (ValueError, SeedError):  # how scikit-learn's metrics refuse
            classes = predictions.outcome.classes
            may_be_free_text = self.is_own and predictions.as_given and classes > 2  # any resample lacks some of that
            if may_be_free_text or len(np.unique(predictions.outcomes)) >= classes:
                raise
            return {}
        return {name: np.where(np.isfinite(values), values, np.nan) for name, values in scores.items()}

    def of_key(self, key: str) -> "Metric":
        """The metric under one key of the dict that this scorer returns."""
        return Metric(None, key, higher_is_better=True, fitted=self.fitted)


def _built_in(name: str, higher: bool | None, reads: conventions.Reads = "values", **traits: Any) -> Metric:
    by_task: dict[str, Formula] = {task: traits.pop(task) for task in TASKS if task in traits}
    function = next(iter(by_task.values()))
    return Metric(
        function, name, higher, all_seeds_at_once=True, formulas=by_task, reads=reads, known_as=name, **traits
    )


accuracy = _built_in("accuracy", True, "decisions", binary=formulas.accuracy, multiclass=formulas.accuracy, bounds=UNIT)
balanced_accuracy = _built_in(
    "balanced_accuracy",
    True,
    "decisions",
    binary=formulas.balanced_accuracy,
    multiclass=formulas.balanced_accuracy,
    bounds=UNIT,
)
auroc = _built_in(
    "auroc", True, "margins", binary=formulas.auroc, multiclass=formulas.auroc_of_classes, label="AUROC", bounds=UNIT
)
# Summed over three classes or more, a Brier score can reach 2.
brier = _built_in(
    "brier", False, binary=formulas.brier, multiclass=formulas.brier_of_classes, label="Brier score", bounds=(0.0, 2.0)
)
log_loss = _built_in(
    "log_loss", False, binary=formulas.log_loss, multiclass=formulas.log_loss_of_classes, bounds=POSITIVE
)
rmse = _built_in("rmse", False, regression=formulas.rmse, label="RMSE", bounds=POSITIVE)
mae = _built_in("mae", False, regression=formulas.mae, label="MAE", bounds=POSITIVE)
r2 = _built_in("r2", True, regression=formulas.r2, label="R²", bounds=(-math.inf, 1.0))
calibration_slope = _built_in("calibration_slope", None, binary=formulas.calibration_slope)
calibration_intercept = _built_in("calibration_intercept", None, binary=formulas.calibration_intercept)

# Each of these fits a regression, which can take longer than training. So they are scored only when asked for.
CALIBRATION = (calibration_slope, calibration_intercept)
METRICS = {
    metric.name: metric for metric in (accuracy, balanced_accuracy, auroc, brier, log_loss, rmse, mae, r2, *CALIBRATION)
}

# scikit-learn's names for built-in metrics, each with its sign. They are read off the stored scores.
SCORER_ALIASES = {
    "roc_auc": (auroc, 1),
    "roc_auc_ovr": (auroc, 1),
    "neg_log_loss": (log_loss, -1),
    "neg_brier_score": (brier, -1),
    "neg_root_mean_squared_error": (rmse, -1),
    "neg_mean_absolute_error": (mae, -1),
}


def scorer_named(name: str) -> Metric:
    """Make the metric of one of scikit-learn's scorers, without importing it."""
    bounds = UNIT if name.startswith(conventions.SHARES) else ANY
    if name.startswith("neg_"):
        bounds = (-math.inf, 0.0)
    return Metric(None, name, True, bounds=bounds, reads="model", known_as=name)


def stored_as(metric: Metric, task: str) -> tuple[Metric, int]:
    """The metric that is computed for this one, and the sign that turns it into this one."""
    name = metric.known_as
    if name in METRICS:
        return METRICS[name], 1
    if name in SCORER_ALIASES:
        is_of_numbered_classes = metric.for_regression and task != "regression"
        ranks_by_chances = name == "roc_auc_ovr" and task == "binary"  # where `auroc` reads margins first
        if not (is_of_numbered_classes or ranks_by_chances):
            return SCORER_ALIASES[name]
    return scorer_named(name) if name else metric, 1


def require_fit(metric: Metric, outcome: Outcome) -> None:
    """Refuse a metric that cannot be computed for this kind of outcome."""
    computed, _ = stored_as(metric, outcome.task)
    if computed.fits(outcome):
        return
    if computed.reads == "unknown":
        raise InputError(
            f"The metric '{metric.name}' should give one number from outcomes and predictions, and is not known to. "
            "If it does, wrap it in sklearn.metrics.make_scorer, and say which predictions it takes."
        )
    fitting = [name for name, each in METRICS.items() if each.fits(outcome)]
    if computed.function:
        raise InputError(
            f"The metric '{metric.name}' does not fit a {outcome.task} outcome. "
            f"Choose from {', '.join(fitting)}, or correct the `task`."
        )
    remedy = suggestion(metric.name, [*fitting, *conventions.scorer_names()])
    raise InputError(f"unknown metric '{metric.name}': {remedy}")
