import numpy as np
import peers
import pytest
import torch
from helpers import small_study
from hypothesis import example, given, settings
from hypothesis import strategies as st

import thornbench as tb
from thornbench.core.outcomes import sigmoid
from thornbench.core.records import Dataset, Task
from thornbench.core.seeding import Streams
from thornbench.metrics import formulas
from thornbench.models.mlp import compiled_engine, torch_engine
from thornbench.models.mlp.network import Schedule, Weights, initial_weights

ENGINES = ["torch", "compiled"]


def random_task(patients, inputs, seeds=2, draw=1):
    generator = np.random.default_rng([patients, inputs, draw])
    values = generator.standard_normal((patients, inputs))
    return Task(Dataset(values, values[:, 0] > generator.logistic(size=patients)), Streams(0, draw), seeds)


def thornbury_task(seeds):
    return Task(tb.Thornbury().draw(Streams(0, 1)).train, Streams(0, 1), seeds)


def distance(first, second):
    return max(np.abs(a - b).max() for a, b in zip(first, second, strict=True))


def test_batched_torch_equals_plain_torch_nn_one_model_at_a_time():
    task = thornbury_task(seeds=2)
    (batched,) = torch_engine.train([task], 12, Schedule())
    with torch_engine.one_thread():
        assert distance(batched, peers.torch_loop(peers.Work.of(task, 12, Schedule()))) < 1e-5
    assert distance(batched, initial_weights(task, 12)) > 0.1


def test_compiled_is_within_1e_4_of_torch_after_the_default_schedule():
    task = thornbury_task(seeds=20)
    assert distance(compiled_engine.train(task, 12, Schedule()), torch_engine.train([task], 12, Schedule())[0]) < 1e-4


@settings(max_examples=25)
@given(patients=st.integers(2, 300), inputs=st.integers(1, 20), units=st.integers(1, 20), batch=st.integers(8, 400))
@example(patients=257, inputs=3, units=12, batch=128)  # a last batch of one
@example(patients=1000, inputs=4, units=7, batch=300)  # several tiles a batch
@example(patients=400, inputs=131, units=33, batch=129)
@example(patients=300, inputs=40, units=64, batch=128)  # the layout for wide layers
@example(patients=257, inputs=17, units=49, batch=200)
@example(patients=37, inputs=1, units=1, batch=1)
@example(patients=50, inputs=7, units=5, batch=5000)
def test_engines_agree_at_any_size(patients, inputs, units, batch):
    task, schedule = random_task(patients, inputs), Schedule(epochs=3, batch_size=batch)
    compiled, (reference,) = compiled_engine.train(task, units, schedule), torch_engine.train([task], units, schedule)
    assert distance(compiled, reference) < 1e-4
    expected = torch_engine.logits(reference, task.train.inputs)
    np.testing.assert_allclose(compiled_engine.logits(reference, task.train.inputs), expected, atol=2e-5)


def test_compiled_tanh_is_within_2e_6_everywhere():
    one, zero = np.ones((1, 1, 1), np.float32), np.zeros((1, 1, 1), np.float32)
    x = np.append(np.linspace(-12, 12, 100_001), [-1e30, 1e30]).astype(np.float32)
    found = compiled_engine.logits(Weights(one, zero, one, zero), x[:, None])[0]
    assert np.abs(found - np.tanh(x.astype(float))).max() < 2e-6


def test_stacked_draws_equal_one_at_a_time():
    """This is how a GPU gets them. The third draw has another shape, as a table's resplit can."""
    tasks = [random_task(150, inputs, draw=draw) for draw, inputs in enumerate([3, 3, 4, 3], 1)]
    model = tb.MLP(epochs=3, batch_size=64)
    for task, stacked in zip(tasks, model.train(tasks), strict=True):
        alone = model.train([task])[0]
        np.testing.assert_allclose(stacked.predict(task.train.inputs), alone.predict(task.train.inputs), atol=1e-6)


def test_batches_split_to_bound_memory_train_the_same(monkeypatch):
    task, schedule = random_task(200, 3), Schedule(epochs=2)
    (whole,) = torch_engine.train([task], 12, schedule)
    monkeypatch.setattr(torch_engine, "ACTIVATIONS_AT_ONCE", 1000)
    assert distance(whole, torch_engine.train([task], 12, schedule)[0]) < 1e-6


def test_memory_is_bounded_for_a_whole_stack_of_draws(monkeypatch):
    tasks = [random_task(200, 3, seeds=4, draw=draw) for draw in range(1, 8)]
    forward, shapes = torch_engine._forward, set()

    def watched(weights, inputs):
        shapes.add(inputs.shape[:2])
        return forward(weights, inputs)

    monkeypatch.setattr(torch_engine, "_forward", watched)
    monkeypatch.setattr(torch_engine, "ACTIVATIONS_AT_ONCE", 5000)
    monkeypatch.setattr("thornbench.models.mlp.model.NUMBERS_IN_A_STACK", 5 * 200 * (3 + 4))
    assert len(tb.MLP(epochs=1).train(tasks)) == 7
    assert {networks for networks, _ in shapes} == {5 * 4, 2 * 4}
    assert max(networks * rows * 12 for networks, rows in shapes) <= 5000


def test_missing_gpu_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(tb.InputError, match="finds no GPU"):
        small_study(model=tb.MLP(device="cuda")).run()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_agrees_with_cpu():
    tasks = [random_task(500, 3, draw=draw) for draw in (1, 2)]
    on_cpu, on_gpu = (torch_engine.train(tasks, 12, Schedule(), device) for device in ("cpu", "cuda"))
    assert max(map(distance, on_cpu, on_gpu)) < 1e-4


def test_compiled_engine_refuses_a_gpu():
    with pytest.raises(tb.InputError, match="needs `engine: torch`"):
        tb.MLP(engine="compiled", device="cuda")


@pytest.mark.parametrize("engine", ENGINES)
def test_more_draws_and_seeds_leave_earlier_ones_unchanged(engine):
    study = small_study().changed({"model.engine": engine, "metric": "log_loss"})
    few, many = study.run(2, 3).scores, study.run(4, 7).scores
    np.testing.assert_allclose(many.query("draw <= 2 and seed <= 3"), few, rtol=1e-6 if engine == "torch" else 0)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learning_rate", [1e6, 1e30, 3e38])
def test_divergence_names_the_draw_and_seed(engine, learning_rate):
    study = small_study(model=tb.MLP(engine=engine, learning_rate=learning_rate, epochs=3))
    with pytest.raises(tb.RunError, match=r"Draw 1 failed at seed \d: training diverged"):
        study.run()
    assert not list(study.store.rglob("*.gz"))


def test_probabilities_saturate_but_do_not_hide_overflow():
    found = sigmoid(np.array([-1e30, 0, 1e30, np.inf, -np.inf, np.nan], np.float32))
    np.testing.assert_array_equal(found, [0, 0.5, 1, np.nan, np.nan, np.nan])


def test_initial_weights_fill_torchs_range():
    weights = initial_weights(random_task(5, 9, seeds=500), units=16)
    for layer, bound in zip(weights, [1 / 3, 1 / 3, 1 / 4, 1 / 4], strict=True):
        assert -bound <= layer.min() < -0.95 * bound
        assert bound >= layer.max() > 0.95 * bound


def test_no_two_draws_or_seeds_share_initial_weights():
    starts = np.concatenate([initial_weights(random_task(5, 3, 10, draw), 4).hidden for draw in range(1, 11)])
    assert len(np.unique(starts, axis=0)) == 100


@pytest.mark.parametrize("reorganised", [False, True])
def test_true_variance_matches_a_very_large_test_set(reorganised):
    world, streams = tb.Thornbury(), Streams(0, 1)
    (models,) = tb.MLP(engine="compiled").train([Task(world.draw(streams).train, streams, 10)])
    large = world.patients(1_000_000, np.random.default_rng(0), reorganised)
    risks = models.predict(large.inputs)
    truth = tb.accuracy(large.outcomes, risks).var(ddof=1)
    small = list(zip(np.split(large.outcomes, 500), np.split(risks, 500, axis=1), strict=True))
    estimates = np.array([formulas.true_variance(outcomes, chances > 0.5) for outcomes, chances in small])
    assert estimates.mean() == pytest.approx(truth, abs=3 * estimates.std() / np.sqrt(len(small)))
    observed = np.mean([tb.accuracy(*sample).var(ddof=1) for sample in small])
    assert observed < 1.05 * truth if reorganised else observed > 5 * truth
