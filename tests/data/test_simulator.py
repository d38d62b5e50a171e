import numpy as np
import pytest
from patient_tables import QUICK

import thornbench as tb


def flipped_world(generator):
    parts = [generator.normal(size=(300, 5)) for _ in range(3)]
    return [(inputs, sign * inputs[:, 0] > 0) for inputs, sign in zip(parts, (1, 1, -1), strict=True)]


def run(simulator):
    return tb.Study(data=simulator, model=tb.Logistic(), seeds=2).run(draws=2)


@pytest.mark.parametrize("engine", ["compiled", "torch"])
def test_a_simulator_gives_independent_draws(engine):
    results = tb.Study(data=flipped_world, model=QUICK | {"engine": engine, "epochs": 10}, seeds=2).run(draws=2)
    assert results.unit == "draw"
    assert results.scores["held_out"].min() > 0.9
    assert results.scores["shifted"].max() < 0.1


def test_a_simulator_may_spawn_generators():
    assert run(lambda generator: flipped_world(generator.spawn(1)[0])).draws == 2


def test_a_simulator_that_ignores_its_generator_is_refused():
    with pytest.raises(tb.InputError, match="never used its generator"):
        run(lambda generator: flipped_world(np.random.default_rng(0)))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parts: None,
        lambda parts: parts[:2],
        lambda parts: [(x, y + 1) for x, y in parts],
        lambda parts: [(x * np.nan, y) for x, y in parts],
        lambda parts: [(x[:, : place + 1], y) for place, (x, y) in enumerate(parts)],
    ],
)
def test_the_wrong_shape_is_explained(spoil):
    with pytest.raises(tb.InputError, match=r"three \(inputs, outcomes\) pairs"):
        run(lambda generator: spoil(flipped_world(generator)))


def test_a_failure_names_the_draw():
    with pytest.raises(tb.RunError, match="Draw 1 failed: ZeroDivisionError"):
        run(lambda generator: 1 / 0)
