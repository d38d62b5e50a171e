"""The network in torch. All seeds train at once, and on a GPU the seeds of many draws."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from thornbench.core.errors import InputError
from thornbench.core.records import Array, Task
from thornbench.models.mlp.network import Schedule, Weights, epoch_orders, initial_weights, shuffle_states

ACTIVATIONS_AT_ONCE = 20_000_000  # bounds memory, in training and in scoring


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "model.device is cuda, but torch finds no GPU here. "
            "Set device: cpu, or install a CUDA build of torch on a machine that has one."
        )


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums split over threads depend on how many there are, and scores must not."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def train(tasks: Sequence[Task], units: int, schedule: Schedule, device: str = "cpu") -> list[Weights]:
    """Train draws whose training sets have one shape, as a single stack of networks."""
    require_device(device)
    examples, seeds = len(tasks[0].train.inputs), tasks[0].seeds

    def stacked(arrays: Sequence[Array]) -> torch.Tensor:
        return torch.tensor(np.concatenate(arrays), dtype=torch.float32, device=device)

    inputs = stacked([task.train.inputs for task in tasks])
    outcomes = stacked([task.train.outcomes for task in tasks])
    starts = zip(*(initial_weights(task, units) for task in tasks), strict=True)
    weights = [stacked(layer).requires_grad_() for layer in starts]
    states = np.concatenate([shuffle_states(task) for task in tasks])
    first_rows = np.repeat(np.arange(len(tasks)) * examples, seeds)[:, None]
    piece_size = max(1, ACTIVATIONS_AT_ONCE // (len(tasks) * seeds * max(units, inputs.shape[1])))
    optimiser = torch.optim.Adam(weights, lr=schedule.learning_rate, fused=True)
    with one_thread(), torch.enable_grad():
        for orders in epoch_orders(states, examples, schedule.epochs):
            for batch in torch.as_tensor(orders + first_rows, device=device).split(schedule.batch_size, dim=1):
                optimiser.zero_grad()
                for rows in batch.split(piece_size, dim=1):
                    chosen = inputs.index_select(0, rows.flatten()).view(*rows.shape, -1)
                    # Summed over networks, so each gets the gradient of its own mean loss.
                    loss = tasks[0].outcome.loss(_forward(weights, chosen), outcomes.take(rows), "sum")
                    (loss / batch.shape[1]).backward()
                optimiser.step()
    layers = [np.split(layer.detach().cpu().numpy(), len(tasks)) for layer in weights]
    return [Weights(*draw) for draw in zip(*layers, strict=True)]


def logits(weights: Weights, inputs: Array) -> Array:
    """Seeds x rows, and x outputs where there are several."""
    seeds, _, units = weights.hidden.shape
    layers = [torch.tensor(layer) for layer in weights]
    pieces = torch.tensor(inputs, dtype=torch.float32).split(max(1, ACTIVATIONS_AT_ONCE // (seeds * units)))
    with one_thread():
        return torch.cat([_forward(layers, piece.expand(seeds, -1, -1)) for piece in pieces], dim=1).squeeze(2).numpy()


def _forward(weights: Sequence[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    # Transposed, so that the long axis of rows is the one that is vectorised.
    hidden, hidden_bias, output, output_bias = (layer.mT for layer in weights)
    return torch.baddbmm(output_bias, output, torch.baddbmm(hidden_bias, hidden, inputs.mT).tanh()).mT
