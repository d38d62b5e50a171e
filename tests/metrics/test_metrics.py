import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import thornbench as tb
from thornbench.metrics.metric import METRICS

ORACLES = {
    "accuracy": lambda outcomes, risks: sk.accuracy_score(outcomes, risks > 0.5),
    "balanced_accuracy": lambda outcomes, risks: sk.balanced_accuracy_score(outcomes, risks > 0.5),
    "auroc": sk.roc_auc_score,
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
}
# Ties, certainties, and neighbours that single precision cannot tell apart.
RISKS = st.sampled_from([0.0, -0.0, 1.0, 0.5, 0.5 + 1e-12, 0.25, 1e-300, 1 - 1e-15]) | st.floats(0, 1)


@pytest.mark.parametrize("name", ORACLES)
@given(rows=st.lists(st.tuples(st.booleans(), RISKS, RISKS), min_size=2, max_size=30))
def test_metrics_equal_scikit_learns_on_awkward_probabilities(name, rows):
    outcomes, *risks = map(np.array, zip(*rows, strict=True))
    outcomes[:2] = True, False
    expected = [ORACLES[name](outcomes, row) for row in risks]
    assert METRICS[name](outcomes, np.array(risks)) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("patients", [2000, 150_000])
def test_metrics_equal_scikit_learns_on_large_samples(name, patients):
    generator = np.random.default_rng(0)
    risks = generator.random(patients)
    outcomes = generator.random(patients) < risks
    seeds = np.array([risks, risks.round(1), np.linspace(0.1, 0.9, patients)])
    assert METRICS[name](outcomes, seeds) == pytest.approx([ORACLES[name](outcomes, row) for row in seeds], rel=1e-10)
    assert METRICS[name](outcomes, risks) == pytest.approx(ORACLES[name](outcomes, risks))


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_each_metric_knows_which_way_is_better(metric):
    good, bad = metric(np.array([True, False]), np.array([[0.9, 0.1], [0.2, 0.8]]))
    assert (good > bad) == metric.higher_is_better


def test_own_metric_is_called_once_a_seed():
    metric = tb.Metric(sk.average_precision_score)
    assert metric(np.array([True, False]), np.array([[0.9, 0.1], [0.2, 0.8]])).tolist() == [1, 0.5]
    assert metric.label == "average precision score"


@pytest.mark.parametrize(
    ("name", "oracle"), [("rmse", sk.root_mean_squared_error), ("mae", sk.mean_absolute_error), ("r2", sk.r2_score)]
)
def test_regression_metrics_equal_scikit_learns(name, oracle):
    outcomes, *seeds = np.random.default_rng(0).normal(50, 20, (4, 100))
    assert METRICS[name](outcomes, np.array(seeds)) == pytest.approx([oracle(outcomes, row) for row in seeds])
