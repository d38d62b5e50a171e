"""Studies with several models, any outcome and any test sets."""

import numpy as np
import pandas as pd
import pytest
import torch
from patient_tables import extract, table
from sklearn.tree import DecisionTreeRegressor

import thornbench as tb
from thornbench.core.seeding import Purpose


@pytest.fixture
def homes():
    generator = np.random.default_rng(0)
    area, district = generator.uniform(30, 200, 600), generator.choice(list("abc"), 600)
    price = 3 * area + 200 * (district == "a") + generator.normal(0, 10, 600)
    return pd.DataFrame({"area": area, "district": district, "price": price, "band": np.digitize(price, [300, 550])})


def levels(results):
    return {level.model: level.value for level in results.levels}


def test_an_ablation_of_a_regression(homes):
    data = tb.Table(homes, outcome="price", task="regression", features=["area", "district"])
    models = {
        "linear": tb.Linear(),
        "no_district": tb.Linear(features=["area"]),
        "stump": tb.PythonModel(DecisionTreeRegressor(), params={"max_depth": 1}),
    }
    claims = {
        "wins": {"model": "linear", "beats": "no_district"},
        "good": {"model": "linear", "statistic": "score", "below": 12},
    }
    results = tb.Study(data=data, models=models, seeds=1, claims=claims).run()
    assert results.ranking == {"held_out": ["linear", "no_district", "stump"]}
    assert levels(results)["linear"] == pytest.approx(10, abs=1)
    assert {found.verdict for found in results.claims.values()} == {"survived"} and "shift" not in str(results)


@pytest.mark.parametrize(
    ("outcome", "task", "outputs", "is_good"),
    [("price", "regression", 1, lambda rmse: rmse < 25), ("band", "multiclass", 3, lambda accuracy: accuracy > 0.9)],
)
def test_torch_trains_every_kind_of_outcome_and_the_compiled_engine_says_that_it_cannot(
    homes, outcome, task, outputs, is_good
):
    data = tb.Table(homes, outcome=outcome, task=task, features=["area", "district"])
    own = tb.PythonModel(lambda seed: torch.nn.LazyLinear(outputs), learning_rate=0.1)
    results = tb.Study(data=data, models={"mlp": tb.MLP(learning_rate=0.05), "own": own}, seeds=2).run(1)
    assert all(map(is_good, levels(results).values()))
    with pytest.raises(tb.InputError, match="engine: torch"):
        tb.Study(data=data, model=tb.MLP(engine="compiled")).run()


def test_a_continuous_outcome_is_told_about_task(homes):
    with pytest.raises(tb.InputError, match="task"):
        tb.Study(data=tb.Table(homes, outcome="price", features=["area"])).run()


def test_each_site_is_a_test_set_and_small_ones_are_pooled():
    frame = extract(1200).assign(site=np.repeat(["Zürich", "Basel", "Bern", "Aarau", "Chur"], [600, 300, 284, 8, 8]))
    data = table(frame, shift={"column": "site", "source": ["Zürich"], "each": True})
    claims = {"good": {"statistic": "score", "above": 0.6, "test": "each"}}
    results = tb.Study(data=data, model=tb.Linear(), seeds=1, claims=claims).run()
    assert {"good/held_out", "good/shifted", "good/Basel"} <= set(results.claims)
    assert "Aarau" not in results.to_json() and "pooled" in " ".join(results.notes)


def test_a_table_is_tested_on_each_next_period_and_in_subgroups(homes):
    data = tb.Table(
        homes.assign(day=range(600)), outcome="price", task="regression", features=["area"], subgroups=["district"]
    )
    design = {"kind": "forward", "column": "day", "folds": 3}
    results = tb.Study(data=data, model=tb.Linear(), seeds=1, design=design, metrics="mae").run()
    assert (results.draws, results.unit) == (3, "period")
    assert results.tests == ["held_out", *(f"held_out/district={name}" for name in "abc")]
    assert results.test_rows["held_out"] == (150, 150)
    assert {level.metric.name for level in results.levels} == {"rmse", "mae"}


def test_a_simulator_names_its_test_sets_and_its_design():
    def world(generator):
        inputs = generator.normal(size=(3, 200, 2))
        train, near, far = zip(inputs, inputs[..., 0] > 0, strict=True)
        return train, {"near": near, "far": (far[0], ~far[1])}

    data = tb.Simulator(world, design={"kind": "resplit", "train": 200, "test": 200})
    claims = {"drop": {"statistic": "gap", "reference": "near", "test": "far", "above": 0.9}}
    results = tb.Study(data=data, model=tb.Linear(), seeds=1, claims=claims).run()
    assert repr(results.claims["drop"]) == "drop: survived, held on 5 of 5 resplits"


def test_an_object_in_the_role_of_a_source_is_accepted():
    class Coins:
        def draw(self, streams):
            inputs = streams.generator(Purpose.TRAIN).normal(size=(2, 100, 1))
            train, test = (tb.Dataset(each, each[:, 0] > 0) for each in inputs)
            return tb.Sample(train, {"held_out": test})

    assert levels(tb.Study(data=Coins(), model=tb.Linear(), seeds=1).run())["model"] > 0.9
