"""Models as people really write them."""

import os
from pathlib import Path

import numpy as np
import pytest
import skorch
from helpers import small_study
from patient_tables import extract, table
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import thornbench as tb
from thornbench.models.mlp import compiling


def run(model, metric="brier", **keys):
    return small_study(model=model, metric=metric, seeds=2, **keys).run(1)


def module(make, batch_size=50):
    return tb.PythonModel(make, epochs=5, batch_size=batch_size, learning_rate=0.05)


@pytest.mark.parametrize(("width", "ending"), [(1, nn.Sigmoid()), (2, nn.Softmax(dim=1))])
def test_a_module_that_gives_probabilities_scores_as_one_that_gives_logits(width, ending):
    plain, squashed = (
        run(module(lambda _: nn.Linear(3, width))),
        run(module(lambda _: nn.Sequential(nn.Linear(3, width), ending))),
    )
    assert squashed.table["score"].tolist() == pytest.approx(plain.table["score"].tolist(), abs=1e-4)
    assert "read as probabilities" in squashed.notes[0]


@pytest.mark.parametrize(
    "model",
    [
        module(
            lambda _: nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 1)), batch_size=23
        ),  # 300 = 13 * 23 + 1
        module(lambda _: nn.Linear(3, 1).double()),
    ],
)
def test_awkward_modules_learn(model):
    assert run(model).levels[0].value < 0.2


def test_skorch():
    net = skorch.NeuralNetClassifier(nn.Sequential(nn.Linear(3, 2), nn.Softmax(dim=1)), lr=0.5, verbose=0)
    assert run(net).levels[0].value < 0.2


class CopiesItsWeights(LogisticRegression):
    """As CatBoost does, which `clone` refuses."""

    def __init__(self, class_weight):
        super().__init__(class_weight=dict(class_weight))


def test_a_model_that_cannot_be_cloned():
    assert run(CopiesItsWeights({0: 1, 1: 2})).levels[0].value < 0.2


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 3, 4]}, cv=KFold(2, shuffle=True)),
        CalibratedClassifierCV(LogisticRegression(), cv=KFold(2, shuffle=True)),
    ],
)
def test_shuffling_splitters_repeat_and_leave_the_global_generator_alone(model):
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    assert run(model, store="one").table.equals(run(model, store="two").table)
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002


def test_an_estimators_own_threshold_is_respected():
    never = FixedThresholdClassifier(LogisticRegression(), threshold=1.0)
    assert set(run(never, "balanced_accuracy").table["score"]) == {0.5}


def test_a_rare_outcome_is_in_every_set_or_refused_before_training(trained):
    frame = extract().assign(died=np.isin(np.arange(900), [1, 2, 3, 700, 701]))
    assert tb.Study(data=table(frame), model=tb.Linear(), seeds=1, metric="auroc").run(40).draws == 40
    trained.clear()
    with pytest.raises(tb.InputError):
        tb.Study(data=table(frame.assign(died=np.isin(np.arange(900), [1, 700]))), model=tb.Linear()).run(40)
    assert not trained


def test_a_segfault_is_named_by_draw_and_seed_and_not_blamed_on_memory():
    Path("crash.py").write_text("import os\ndef make(seed): os.kill(os.getpid(), 11)")
    with pytest.raises(tb.RunError, match=r"Draw 1 failed at seed 1: .*SIGSEGV") as caught:
        run(tb.PythonModel("crash:make"))
    assert "memory" not in str(caught.value)


def test_weights_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda _: 100)
    with pytest.raises(tb.InputError, match="GB of memory"):
        run(tb.MLP(hidden=4096))


@pytest.mark.parametrize("damage", ["*.nbi", "*.nbc"])
def test_a_damaged_numba_cache_only_costs_time(damage, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))

    def answer():
        def double(number):
            return 2 * number

        return compiling.compiled()(double)(21)

    assert answer() == 42
    (path,) = tmp_path.rglob(damage)
    path.write_bytes(path.read_bytes()[:-40] + bytes(20))
    assert answer() == 42
