"""The built-in network: one layer of tanh units and one logit, on either engine."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from thornbench.config.schema import AnyCase, Whole
from thornbench.core import limits
from thornbench.core.errors import DIVERGED, SeedError
from thornbench.core.records import Array, Task, Trained
from thornbench.models.mlp.network import Schedule, Weights, probabilities

GPU_DRAWS_AT_ONCE = 64
LARGEST_OUTPUT_WEIGHT = 1e4  # in log-odds; a probability is 0 or 1 in double precision long before this


class MLP(Schedule):
    """A network with one hidden tanh layer. Both engines start from the same weights and example order."""

    kind: Literal["mlp"] = "mlp"
    hidden: Annotated[Whole, Field(ge=1, le=limits.HIDDEN_UNITS)] = 12
    engine: Annotated[Literal["torch", "compiled"], AnyCase] = "torch"
    device: Annotated[Literal["cpu", "cuda"], AnyCase] = "cpu"

    @model_validator(mode="after")
    def _engine_has_device(self) -> Self:
        if self.engine == "compiled" and self.device == "cuda":
            raise ValueError("the compiled engine runs on the CPU; `device: cuda` needs `engine: torch`")
        return self

    @property
    def modules(self) -> tuple[str, ...]:
        engine = ["torch_engine"] if self.engine == "torch" else ["compiled_engine", "simd_trainer", "lanes"]
        return tuple(f"models/mlp/{name}" for name in ("model", "network", "shuffle", *engine))

    @property
    def thread_safe(self) -> bool:
        return self.engine == "compiled"

    @property
    def draws_at_once(self) -> int:
        return GPU_DRAWS_AT_ONCE if self.device == "cuda" else 1

    def identity(self) -> dict[str, Any]:
        return self.model_dump()

    def train(self, tasks: Sequence[Task]) -> list[Trained]:
        if self.engine == "compiled":
            from thornbench.models.mlp import compiled_engine

            return [_trained(compiled_engine.train(task, self.hidden, self), compiled_engine.logits) for task in tasks]
        from thornbench.models.mlp import torch_engine

        return [
            _trained(weights, torch_engine.logits)
            for _, alike in groupby(tasks, key=lambda task: task.train.inputs.shape)
            for weights in torch_engine.train(list(alike), self.hidden, self, self.device)
        ]


def _trained(weights: Weights, logits: Callable[[Weights, Array], Array]) -> Trained:
    # A tanh network can blow up and still give finite scores, which would pass for results.
    sound = (abs(weights.output) < LARGEST_OUTPUT_WEIGHT).all(axis=(1, 2))
    if not sound.all():
        raise SeedError(int(sound.argmin()) + 1, DIVERGED)
    return Trained(lambda inputs: probabilities(logits(weights, inputs)))
