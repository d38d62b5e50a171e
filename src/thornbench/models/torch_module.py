"""Train the user's torch module on the schedule and example order of the built-in network."""

import copy
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from thornbench.core.records import Array, Dataset
from thornbench.models.mlp.network import Schedule, epoch_orders, probabilities
from thornbench.models.mlp.torch_engine import one_thread

ROWS_AT_ONCE = 10_000


def is_module(model: object) -> bool:
    return isinstance(model, torch.nn.Module)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers draw from torch's global generator. It is seeded here and put back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def start_digest(module: torch.nn.Module) -> str:
    """Equal for modules that start from the same weights. A lazy layer's will come from the global generator."""
    start = hashlib.sha256()
    for weights in module.parameters():
        values = torch.get_rng_state() if isinstance(weights, torch.nn.UninitializedParameter) else weights
        start.update(values.detach().cpu().double().numpy().tobytes())
    return start.hexdigest()


def fit(module: torch.nn.Module, train: Dataset, schedule: Schedule, state: Array) -> Callable[[Array], Array]:
    module = copy.deepcopy(module).train()  # a factory may hand out the same object every time
    inputs, outcomes = (torch.tensor(array, dtype=torch.float32) for array in (train.inputs, train.outcomes))
    with one_thread(), torch.enable_grad():
        optimiser = torch.optim.Adam(module.parameters(), lr=schedule.learning_rate)
        for (order,) in epoch_orders(state[None], len(inputs), schedule.epochs):
            for rows in torch.from_numpy(order).split(schedule.batch_size):
                optimiser.zero_grad()
                binary_cross_entropy_with_logits(_logits(module, inputs[rows]), outcomes[rows]).backward()
                optimiser.step()
    module.eval()

    def predict(new_inputs: Array) -> Array:
        with one_thread(), torch.no_grad():
            pieces = torch.tensor(new_inputs, dtype=torch.float32).split(ROWS_AT_ONCE)
            return probabilities(torch.cat([_logits(module, piece) for piece in pieces]).numpy())

    return predict


def _logits(module: torch.nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    output = module(inputs).reshape(len(inputs), -1)
    if output.shape[1] > 2:
        raise ValueError(f"the module should return one logit a patient, or two, not {output.shape[1]}")
    return output[:, 0] if output.shape[1] == 1 else output[:, 1] - output[:, 0]
