"""Train the user's torch module on the schedule and example order of the built-in network."""

import copy
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from thornbench.core.outcomes import Outcome, standardised
from thornbench.core.records import Array, Dataset
from thornbench.models.mlp.network import Schedule, epoch_orders, refuse_params
from thornbench.models.mlp.torch_engine import one_thread

ROWS_AT_ONCE = 10_000
_RESHAPING = ("View", "Squeeze", "Unsqueeze", "Reshape", "Select", "Slice", "Clone", "ToCopy", "Alias", "Clamp")


def start_digest(module: torch.nn.Module) -> str:
    """Equal for modules that start from the same weights. A lazy layer's will come from the global generator."""
    start = hashlib.sha256()
    for weights in module.parameters():
        values = torch.get_rng_state() if isinstance(weights, torch.nn.UninitializedParameter) else weights
        start.update(values.detach().cpu().double().numpy().tobytes())
    return start.hexdigest()


def fit(
    module: torch.nn.Module, train: Dataset, outcome: Outcome, schedule: Schedule, state: Array, notes: set[str]
) -> Callable[[Any], Array]:
    """Gives what predicts from new inputs."""
    refuse_params(train)
    module = copy.deepcopy(module).train()  # a factory may hand out the same object every time
    kind = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    values, to_predictions = standardised(outcome, train.outcomes)
    inputs, targets = (torch.tensor(np.asarray(array), dtype=kind) for array in (train.inputs, values))
    normalises_batches = any("BatchNorm" in type(part).__name__ for part in module.modules())
    ending = None

    def outputs(rows: torch.Tensor) -> torch.Tensor:
        nonlocal ending
        raw = module(rows)
        if ending is None:
            ending = _ending(raw.grad_fn) if outcome.classes else ""
        return _logits(raw.reshape(len(rows), -1), ending, outcome)

    with one_thread(), torch.enable_grad():
        optimiser = torch.optim.Adam(module.parameters(), lr=schedule.learning_rate)
        for (order,) in epoch_orders(state[None], len(inputs), schedule.epochs):
            for rows in torch.from_numpy(order).split(schedule.batch_size):
                if len(rows) == 1 < schedule.batch_size and normalises_batches:
                    continue  # a last batch of one row has no variance
                optimiser.zero_grad()
                outcome.loss(outputs(inputs[rows]), targets[rows], "mean").backward()
                optimiser.step()
    module.eval()
    if ending:
        notes.add(f"The module ends in a {ending}, so its outputs were read as probabilities, not logits.")

    def predict(new_inputs: Any) -> Array:
        with one_thread(), torch.no_grad():
            pieces = torch.tensor(np.asarray(new_inputs), dtype=kind).split(ROWS_AT_ONCE)
            return to_predictions(torch.cat([outputs(piece) for piece in pieces]).numpy())

    return predict


def _ending(step: Any) -> str:
    """The last operation, from the graph of gradients: a function in `forward` shows there as a layer does."""
    while step is not None and step.name().startswith(_RESHAPING):
        step = step.next_functions[0][0]
    return next((name.lower() for name in ("Sigmoid", "Softmax") if step and step.name().startswith(name)), "")


def _logits(outputs: torch.Tensor, ending: str, outcome: Outcome) -> torch.Tensor:
    width, tiny = outputs.shape[1], torch.finfo(outputs.dtype).eps
    if ending == "softmax" and width > 1:
        outputs = outputs.clamp(min=tiny).log()
    elif ending:
        outputs = outputs.logit(tiny)
    if width == outcome.outputs:
        return outputs
    if width == outcome.classes == 2:
        return outputs[:, 1:] - outputs[:, :1]
    raise ValueError(f"the module should return {outcome.outputs} a row for this outcome, not {width}")
