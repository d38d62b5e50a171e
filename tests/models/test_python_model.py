import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from patient_tables import SMALL_WORLD, stored
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import thornbench as tb
from thornbench.core.seeding import Streams

TREE = """
from sklearn.tree import DecisionTreeClassifier

def make(seed):
    from tree_settings import DEPTH
    print("making a tree")
    return DecisionTreeClassifier(max_depth=DEPTH, splitter="random", random_state=seed)
"""
NETWORK = """
from torch import nn

def make(seed):
    return nn.Sequential(nn.LazyLinear(8), nn.ReLU(), nn.Dropout(0.1), nn.Linear(8, 1))
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def study_of(factory, **keys):
    model = tb.PythonModel(factory, epochs=5, batch_size=50, learning_rate=0.05)
    return tb.Study(data=SMALL_WORLD, model=model, seeds=3, draws=2, **keys)


def write_factory(source=TREE, depth=2):
    Path("my_model.py").write_text(source)
    Path("tree_settings.py").write_text(f"DEPTH = {depth}")


@pytest.mark.parametrize(
    "model", [tb.Logistic(), lambda seed: LogisticRegression(random_state=seed)], ids=["built in", "factory"]
)
def test_logistic_regression_equals_scikit_learn_and_has_no_seed(model):
    sample = tb.Thornbury(**SMALL_WORLD).draw(Streams(0, 1))
    fitted = LogisticRegression().fit(sample.train.inputs, sample.train.outcomes)
    results = tb.Study(data=SMALL_WORLD, model=model, seeds=2).run(draws=1)
    assert (
        results.scores["shifted"].tolist()
        == [fitted.score(sample.tests["shifted"].inputs, sample.tests["shifted"].outcomes)] * 2
    )
    assert "The model ignores its seed" in str(results)
    assert results.claims["inversion"].evidence.undefined_draws == [1]


@pytest.mark.parametrize(
    ("factory", "note"),
    [
        (lambda seed: RandomForestClassifier(5, random_state=seed), None),
        (lambda seed: make_pipeline(StandardScaler(), RandomForestClassifier(5)), "leaves random_state unset"),
        (lambda seed: SGDClassifier(random_state=seed), "no predict_proba"),
        (lambda seed: torch.nn.Linear(3, 2), None),
        (lambda seed: torch.nn.Sequential(torch.nn.LazyLinear(1), torch.nn.BatchNorm1d(1)), None),
        (lambda seed: torch.manual_seed(0) and torch.nn.Linear(3, 1), "every module starts alike"),
    ],
)
def test_models_learn_and_differ_by_seed(factory, note):
    state = torch.get_rng_state()
    results = study_of(factory, metric="brier").run(draws=1)
    assert results.scores["held_out"].max() < 0.22  # a coin gives 0.25
    assert results.scores["held_out"].nunique() == 3
    assert [note in found for found in results.notes] == ([True] if note else [])
    assert torch.equal(state, torch.get_rng_state())


def test_editing_the_factory_or_its_helper_retrains(tmp_path, capsys):
    def scores(source=TREE, depth=2):
        write_factory(source, depth)
        return study_of("my_model:make").run(draws=1).scores

    shallow = scores()
    assert capsys.readouterr().out == ""
    before = stored(tmp_path)
    Path("unrelated.py").write_text("DEPTH = 5")
    assert scores().equals(shallow)
    assert stored(tmp_path) == before
    assert not scores(TREE.replace('"random"', '"best"')).equals(shallow)
    assert not scores(depth=9).equals(shallow)
    write_factory()
    assert study_of("my_model:make", store="another").run(draws=1).scores.equals(shallow)


def test_two_jobs_give_the_scores_of_one():
    write_factory()
    Path("my_network.py").write_text(NETWORK)
    study = study_of("my_network:make", baseline=tb.PythonModel("my_model:make"), metric="brier")
    two = study.changed({"store": "another"}).run(jobs=2)
    pd.testing.assert_frame_equal(two.scores, study.run().scores, check_exact=True)


def test_dask_gives_the_scores_of_a_plain_run():
    distributed = pytest.importorskip("distributed")
    write_factory(NETWORK)
    study = study_of("my_model:make", metric="brier")
    with distributed.Client(processes=False, threads_per_worker=2, dashboard_address=None) as client:
        on_dask = study.changed({"store": "another"}).run(client=client)
    pd.testing.assert_frame_equal(on_dask.scores, study.run().scores, check_exact=True)


def test_a_prepared_factory_needs_no_files():
    write_factory()
    job = study_of("my_model:make").prepare().jobs["model"]
    for name in ("my_model.py", "tree_settings.py"):
        Path(name).unlink()
    assert job.model.make.function(7).get_params()["max_depth"] == 2


def test_a_failure_names_draw_and_seed_and_keeps_finished_draws(tmp_path):
    write_factory(
        "from sklearn.tree import DecisionTreeClassifier\ncalls = []\n"
        "def make(seed):\n    calls.append(seed)\n    assert len(calls) != 5, 'no luck'\n"
        "    return DecisionTreeClassifier(random_state=seed)"
    )
    with pytest.raises(tb.RunError, match="Draw 2 failed at seed 2: AssertionError: no luck"):
        study_of("my_model:make").run()
    kept = stored(tmp_path)
    assert len(kept) == 1
    assert study_of("my_model:make").run().draws == 2
    assert kept.items() < stored(tmp_path).items()


class Constant:
    def __init__(self, value):
        self.value = value

    def fit(self, inputs, outcomes):
        return self

    def predict(self, inputs):
        return np.full(len(inputs), self.value)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "diverged"), (2, "outside 0 to 1")])
def test_impossible_predictions_are_never_scored(value, cause):
    with pytest.raises(tb.RunError, match=f"Draw 1 failed at seed 1: .*{cause}"):
        study_of(lambda seed: Constant(value)).run()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def make(seed:\n", "my_model.py, line 1"),
        ("import no_such_package", "importing my_model failed with ModuleNotFoundError"),
        ("def build(seed): ...", "has no function 'make'"),
        ("def make(): ...", "should take one argument, the seed"),
        ("def make(seed): ...", "returned NoneType"),
    ],
)
def test_a_broken_factory_file(source, message):
    write_factory(source)
    with pytest.raises(tb.InputError, match=message):
        study_of("my_model:make").run()


@pytest.mark.parametrize(
    "factory", [RandomForestClassifier, "sklearn.tree._classes:DecisionTreeClassifier", torch.nn.Identity()]
)
def test_a_model_or_its_class_is_not_a_factory(factory):
    with pytest.raises(tb.InputError, match="should take one argument, the seed"):
        study_of(factory).run()
    assert sys.modules["sklearn.tree"].DecisionTreeClassifier is DecisionTreeClassifier


def test_a_study_does_not_borrow_the_factory_of_another(tmp_path):
    write_factory()
    study_of("my_model:make").run(draws=1)
    with pytest.raises(tb.InputError, match=r"there is no my_model\.py"):
        tb.Study(model=tb.PythonModel("my_model:make", folder=tmp_path / "elsewhere")).prepare()
