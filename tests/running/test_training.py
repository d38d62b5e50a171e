"""Which of the draws that a release stored can still stand."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, small_study
from sklearn.base import BaseEstimator, ClassifierMixin

import thornbench as tb
from thornbench.core.runs import Run, Series
from thornbench.running.job import Slot


def test_only_the_scores_that_a_release_misread_are_retrained(trained, caplog):
    shutil.copytree(ROOT / "tests/fixtures/misread", ".", dirs_exist_ok=True)
    Path("store").rename(".thornbench")
    study = tb.Study.load("study.yml", {"metric": "auroc"})
    table = study.run(progress=False).table
    said = [record.getMessage() for record in caplog.records]
    assert [line.split("'")[1] for line in said] == ["centroid", "margins"]
    assert "accuracy" in said[0] and "AUROC from probabilities" in said[1]
    assert trained == [1, 2, 3] * 2
    assert table.query("model == 'margins'")["score"].min() > 0.5  # the release stored 0.5


class OddOnOneRow(ClassifierMixin, BaseEstimator):
    """It gives the likeliest class, except to the row whose input is `odd`."""

    def __init__(self, odd):
        self.odd = odd

    def fit(self, inputs, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, inputs):
        return np.eye(2)[inputs[:, 0].astype(int) % 2]

    def predict(self, inputs):
        return (inputs[:, 0].astype(int) + (inputs[:, 0] == self.odd)) % 2


def numbered_rows(generator):
    rows = np.concatenate([generator.permutation(20), 20 + generator.permutation(20)])
    return (rows[:20, None], rows[:20] % 2), {"held_out": (rows[20:, None], rows[20:] % 2)}


@pytest.mark.parametrize(
    ("odd", "stored", "is_wrong"),
    [(99, 1.0, False), (30, 1.0, True), (30, 0.95, False), (10, 1.0, True)],
    ids=["on no row", "on a test row", "stored by its own rule", "on a row that other draws would hold out"],
)
def test_one_fit_shows_whether_a_model_was_misread(odd, stored, is_wrong):
    job = tb.Study(data=numbered_rows, model=OddOnOneRow(odd), seeds=1).prepare().jobs["model"]
    audit = job.audit(Run(1, range(1, 2), {Series("", "held_out", "accuracy"): [stored]}))
    (run,) = audit.run([Slot(1, range(1, 2))])
    assert bool(run.notes) == is_wrong


def test_a_store_that_lacks_a_built_in_metric_serves_the_others(trained):
    small_study().run(2)
    small_study(metric="brier").run(2)
    assert trained == [1, 2]
    for name in ("calibration_slope", "calibration_intercept", "calibration_slope"):
        claims = {"some": {"statistic": "score", "metric": name, "above": -100}}
        assert small_study(claims=claims).run(2).claims["some"].held == 2
    assert trained == [1, 2, 1, 2]
