"""One draw's training in other libraries, from thornbench's initial weights and example order.

Each peer is given the order ready made and is not charged for shuffling. thornbench's engines are.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thornbench.core.records import Array, Task
from thornbench.models.mlp.network import Schedule, Weights, epoch_orders, initial_weights, shuffle_states


@dataclass(frozen=True)
class Work:
    task: Task
    units: int
    schedule: Schedule
    inputs: Array
    outcomes: Array
    start: Weights
    orders: Array  # seeds x epochs x patients

    @classmethod
    def of(cls, task: Task, units: int, schedule: Schedule) -> "Work":
        inputs, outcomes = task.train.inputs.astype(np.float32), task.train.outcomes.astype(np.float32)
        orders = np.stack(list(epoch_orders(shuffle_states(task), len(inputs), schedule.epochs)), axis=1)
        return cls(task, units, schedule, inputs, outcomes, initial_weights(task, units), orders)


def torch_loop(work: Work) -> Weights:
    """Plain `torch.nn`, one model at a time."""
    import torch
    from torch import nn

    inputs, outcomes, size = torch.tensor(work.inputs), torch.tensor(work.outcomes), work.schedule.batch_size
    trained = []
    for *start, orders in zip(*work.start, torch.tensor(work.orders), strict=True):
        first, second = (
            nn.utils.skip_init(nn.Linear, *sizes) for sizes in [(inputs.shape[1], work.units), (work.units, 1)]
        )
        model = nn.Sequential(first, nn.Tanh(), second)
        for parameter, values in zip(model.parameters(), start, strict=True):
            parameter.data.copy_(torch.tensor(values).T.reshape(parameter.shape))
        optimiser = torch.optim.Adam(model.parameters(), lr=work.schedule.learning_rate, fused=True)
        for order in orders:
            for x, y in zip(inputs[order].split(size), outcomes[order].split(size), strict=True):
                optimiser.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(model(x).squeeze(1), y).backward()
                optimiser.step()
        trained.append([parameter.detach().numpy().T for parameter in model.parameters()])
    return _stacked(trained, work)


def torch_func(work: Work) -> Weights:
    """`vmap` of the loss and one backward pass, which is faster than `vmap` of `grad`."""
    import torch

    def loss(weights, x, y):
        hidden, hidden_bias, output, output_bias = weights
        logits = output.T @ (hidden.T @ x.T + hidden_bias.T).tanh() + output_bias
        return torch.nn.functional.binary_cross_entropy_with_logits(logits[0], y)

    inputs, outcomes, size = torch.tensor(work.inputs), torch.tensor(work.outcomes), work.schedule.batch_size
    weights = [torch.tensor(layer, requires_grad=True) for layer in work.start]
    optimiser = torch.optim.Adam(weights, lr=work.schedule.learning_rate, fused=True)
    losses = torch.func.vmap(loss)
    for order in torch.from_numpy(work.orders).unbind(1):
        shuffled = inputs.index_select(0, order.flatten()).view(*order.shape, -1)
        for x, y in zip(shuffled.split(size, 1), outcomes.take(order).split(size, 1), strict=True):
            optimiser.zero_grad()
            losses(weights, x, y).sum().backward()
            optimiser.step()
    return Weights(*(layer.detach().numpy() for layer in weights))


def scikit_learn(work: Work) -> Weights:
    from sklearn import config_context
    from sklearn.neural_network import MLPClassifier

    trained = []
    for hidden, hidden_bias, output, output_bias, orders in zip(*work.start, work.orders, strict=True):
        model = MLPClassifier(
            (work.units,),
            activation="tanh",
            alpha=0,
            batch_size=work.schedule.batch_size,
            learning_rate_init=work.schedule.learning_rate,
            shuffle=False,
        )
        # It has no public way to start from given weights.
        layers = [(hidden.copy(), hidden_bias[0].copy()), (output.copy(), output_bias[0].copy())]
        model._init_coef = lambda *_, layers=layers: layers.pop(0)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for order in orders:
                model.partial_fit(work.inputs[order], work.task.train.outcomes[order], classes=[False, True])
        trained.append([model.coefs_[0], model.intercepts_[0], model.coefs_[1], model.intercepts_[1]])
    return _stacked(trained, work)


def jax_vmap(work: Work) -> Weights:
    return _jax(work, vectorised=True)


def jax_map(work: Work) -> Weights:
    return _jax(work, vectorised=False)


def _jax(work: Work, vectorised: bool) -> Weights:
    train = _jax_trainer(work.schedule.batch_size, work.schedule.learning_rate, vectorised)
    table = np.column_stack([work.inputs, work.outcomes])
    return Weights(*map(np.asarray, train(work.start, work.orders.astype(np.int32), table)))


@functools.cache
def _jax_trainer(batch_size: int, learning_rate: float, vectorised: bool) -> Callable:
    import jax
    import jax.numpy as jnp
    import optax

    optimiser = optax.adam(learning_rate)

    def loss(weights, batch):
        activations = jnp.tanh(weights.hidden.T @ batch[:-1] + weights.hidden_bias.T)
        logits = (weights.output.T @ activations + weights.output_bias)[0]
        # This has the gradient of the cross-entropy, and spares the logarithm.
        return (jax.lax.stop_gradient(jax.nn.sigmoid(logits) - batch[-1]) * logits).mean()

    def step(state, batch):
        weights, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(weights, batch), moments)
        return (optax.apply_updates(weights, updates), moments), None

    def train_seed(table, weights, orders):
        def take(rows):
            return table.at[rows].get(mode="promise_in_bounds").T

        def epoch(state, order):
            whole = len(order) // batch_size * batch_size
            state, _ = jax.lax.scan(lambda s, rows: step(s, take(rows)), state, order[:whole].reshape(-1, batch_size))
            return step(state, take(order[whole:])) if whole < len(order) else (state, None)

        return jax.lax.scan(epoch, (weights, optimiser.init(weights)), orders)[0][0]

    @jax.jit
    def train(start, orders, table):
        if vectorised:
            return jax.vmap(functools.partial(train_seed, table))(start, orders)
        return jax.lax.map(lambda seed: train_seed(table, *seed), (start, orders))

    return train


def _stacked(by_seed: list[list[Array]], work: Work) -> Weights:
    layers = zip(zip(*by_seed, strict=True), work.start, strict=True)
    return Weights(*(np.stack(layer).reshape(like.shape) for layer, like in layers))
