import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from thornbench.metrics import formulas


def test_calibration_equals_scikit_learns_deciles():
    generator = np.random.default_rng(0)
    risks = generator.random(1000)
    outcomes = generator.random(1000) < risks
    observed, predicted = calibration_curve(outcomes, risks, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(formulas.calibration_curve(outcomes, risks), [predicted, observed], atol=1e-4)


@pytest.mark.parametrize(("patients", "bins"), [(10, 0), (11, 1), (32, 2), (110, 10)])
def test_no_calibration_bin_holds_ten_patients_or_fewer(patients, bins):
    predicted, observed = formulas.calibration_curve(np.arange(patients) % 2 == 0, np.linspace(0, 1, patients))
    assert len(predicted) == len(observed) == bins


def test_true_variance_is_the_mean_covariance_of_being_right_on_two_different_rows():
    generator = np.random.default_rng(0)
    outcomes, decisions = generator.random(7) < 0.5, generator.random((5, 7)) < 0.5
    covariances = np.cov((decisions == outcomes).T)
    assert formulas.true_variance(outcomes, decisions) == pytest.approx(covariances[~np.eye(7, dtype=bool)].mean())


def test_the_calibration_curve_is_kept_to_four_places():
    assert formulas.calibration_curve(np.arange(11) < 3, np.full(11, 1 / 3)) == [[0.3333], [0.2727]]
