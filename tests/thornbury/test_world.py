import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import thornbench as tb
from thornbench.core.seeding import Streams


@pytest.mark.parametrize("kept", [0, 0.5, 1])
def test_the_covariance_of_the_inputs(kept):
    sample = tb.Thornbury(train=200_000, shifted=200_000, ward_noise=0.75, ward_kept=kept).draw(Streams(0, 1))
    for patients, share in ((sample.train, 1), (sample.tests["shifted"], kept)):
        link = share / np.sqrt(2) / 1.25  # 1.25 = sqrt(1 + 0.75^2)
        expected = [[1, 0, link], [0, 1, link], [link, link, 1]]
        np.testing.assert_allclose(np.cov(patients.inputs.T), expected, atol=0.015)


def test_risk_is_logistic_in_severity_and_the_hunch():
    train = tb.Thornbury(train=200_000, ward_noise=0.75, ward_insight=0.25).draw(Streams(0, 1)).train
    vitals, labs, ward = train.inputs.T
    severity = (vitals + labs) / np.sqrt(2)
    hunch = (1.25 * ward - severity) / 0.75
    fitted = LogisticRegression(C=1e6).fit(np.column_stack([severity, hunch]), train.outcomes)
    np.testing.assert_allclose([*fitted.coef_[0], *fitted.intercept_], [4, 1, 0], atol=0.06)


def test_defaults():
    sizes = {"train": 4000, "held_out": 2000, "shifted": 2000}
    assert tb.Thornbury() == tb.Thornbury(**sizes, ward_noise=0.2, ward_insight=0.08, ward_kept=0.5)


def test_the_reorganisation_changes_only_the_shifted_ward():
    before, after = (tb.Thornbury(ward_kept=kept).draw(Streams(0, 1)) for kept in (1, 0.5))
    np.testing.assert_array_equal(before.train.inputs, after.train.inputs)
    np.testing.assert_array_equal(before.tests["shifted"].outcomes, after.tests["shifted"].outcomes)
    assert (before.tests["shifted"].inputs == after.tests["shifted"].inputs).all(axis=0).tolist() == [True, True, False]


def test_no_patient_comes_twice():
    samples = [tb.Thornbury().draw(Streams(root, draw)) for root in (0, 1) for draw in (1, 2)]
    vitals = np.concatenate(
        [part.inputs[:, 0] for s in samples for part in (s.train, s.tests["held_out"], s.tests["shifted"])]
    )
    assert len(np.unique(vitals)) == 4 * 8000
