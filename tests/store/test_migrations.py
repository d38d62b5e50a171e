"""Which of the draws that a release stored can still stand."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from experiments import scores_of
from helpers import ROOT
from sklearn.base import BaseEstimator, ClassifierMixin

import thornbench as tb
from thornbench import Sample
from thornbench.core.runs import Run, Series
from thornbench.running.job import Slot
from thornbench.store import migrations, reuse
from thornbench.store.folders import Folder, Label


def test_only_the_scores_that_a_release_misread_are_retrained(trained, caplog):
    shutil.copytree(ROOT / "tests/fixtures/misread", ".", dirs_exist_ok=True)
    Path("store").rename(".thornbench")
    study = tb.Study.load("study.yml", {"metric": "auroc"})
    table = study.run(progress=False).table
    said = [record.getMessage() for record in caplog.records]
    assert [line.split("'")[1] for line in said] == ["centroid", "margins"]
    assert "accuracy" in said[0] and "AUROC came from probabilities" in said[1]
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
    audit = migrations.Audit.of(job, Run(1, range(1, 2), {Series("", "held_out", "accuracy"): [stored]}))
    (run,) = audit.run([Slot(1, range(1, 2))])
    assert bool(run.notes) == is_wrong


def stored_as_released(study, code="0" * 20, revision=0):
    """Its five draws, under another fingerprint and with no evidence."""
    (job,) = study.prepare().jobs.values()
    identity = {"experiment": job.identity()["experiment"] | {"code": code}}
    folder = Folder(Path(".thornbench", "a" * 20))
    for run in job.run([Slot(draw, range(1, 2)) for draw in range(1, 6)]):
        folder.write(run, Label(identity, job.name, revision=revision))
    return folder


def test_runs_with_an_incomparable_key_are_adopted_by_refits_and_then_edits_are_told_by_fingerprint(trained):
    def study(first, last):
        return tb.Study(experiment=lambda draw, seed: Sample and min(first * draw, last), design="fresh")

    folder = stored_as_released(study(1, 5))
    assert scores_of(study(-1, 5)) == [-1, -2, -3, -4, -5] and folder.path.exists()  # they are another job's
    trained.clear()
    assert scores_of(study(1, 5)) == [1, 2, 3, 4, 5] and not trained
    assert scores_of(study(1, 4)) == [1, 2, 3, 4, 4]


@pytest.mark.parametrize("is_newer", [False, True])
def test_released_runs_are_in_doubt_only_if_a_file_is_newer(is_newer, monkeypatch, trained):
    monkeypatch.setattr(reuse, "ASK_SECONDS", 0)
    shutil.copytree(ROOT / "tests/released/a1a3630/function", ".", dirs_exist_ok=True)
    Path("store").rename(".thornbench")
    Path("data.parquet").touch()
    now = time.time()
    for path in Path().rglob("*"):
        age = 100 if path.name.startswith("draw-") else 200
        os.utime(path, (now, now if is_newer and path.name in ("data.parquet", "levels.json") else now - age))
    study = tb.Study.load("study.yml")
    if is_newer:
        with pytest.raises(tb.InputError, match=r"has changed: data\.parquet\. "):
            study.run()
    study.run(reuse=is_newer)
    Path("data.parquet").touch()  # from now on, only its contents count
    study.run()
    assert not trained
    Path("levels.json").write_text('{"new": 0.5, "old": 0.5}')
    assert max(scores_of(study)) < 0.6
