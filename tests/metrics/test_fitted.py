"""Whether a number is made from the training rows, a score on held-out rows, or of unknown making."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer, make_scorer, median_absolute_error

import thornbench as tb
from thornbench.metrics.scoring import as_metric, as_written, metrics_of


def slope(model, X, y):
    return model.coef_[0]


def slopes(model, X, y):
    return {"first": model.coef_[0], "second": model.coef_[1]}


def gap(outcomes, predictions):
    return np.abs(outcomes - predictions).max()


@pytest.mark.parametrize(
    ("said", "fitted"),
    [
        ("auroc", False),
        ("auc", False),
        ("calibration_slope", False),
        ("f1_macro", False),
        ("neg_log_loss", False),
        (get_scorer("f1"), False),
        (make_scorer(gap), False),
        (median_absolute_error, False),
        (gap, False),
        (slope, None),
        ("slope", None),
        ({"name": "bleu", "higher_is_better": True}, None),
        ({"name": "bleu", "higher_is_better": True, "fitted": False}, False),
        ({"name": "slope", "fitted": True}, True),
        (tb.Metric(slope, fitted=True), True),
    ],
)
def test_it_is_known_or_said_and_outlasts_writing_and_renaming(said, fitted):
    metric = as_metric(said)
    assert metric.fitted is fitted
    assert as_metric(as_written(metric)).fitted is fitted
    if metric.can_be_computed:
        assert metrics_of({"renamed": said})[0].fitted is fitted


def test_a_known_score_cannot_be_called_fitted():
    with pytest.raises(ValueError, match="held-out rows"):
        as_metric({"name": "accuracy", "fitted": True})


@pytest.mark.parametrize(("scorer", "name"), [(slope, "slope"), (slopes, "first")])
def test_a_claim_can_say_it_of_a_scorer_or_of_one_key(scorer, name):
    X = np.random.default_rng(0).normal(size=(60, 2))
    claims = {"up": {"statistic": "score", "metric": {"name": name, "fitted": True}, "above": 0}}
    results = tb.compare(
        {"model": LinearRegression()}, X, X[:, 0] + X[:, 1] ** 2, scoring=scorer, claims=claims, draws=2, store=None
    )
    fitted = {metric.name: metric.fitted for metric in results.metrics}
    assert fitted.pop(name) is True
    assert set(fitted.values()) <= {None}
