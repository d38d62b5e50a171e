"""The unit of work. A notebook, the command line and a Dask worker all run draws through `Job.run`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from thornbench.core.errors import DIVERGED, RunError, SeedError, ThornbenchError, brief
from thornbench.core.fingerprint import library_code, user_code
from thornbench.core.records import SIDES, Array, Sample, Task, Trained
from thornbench.core.seeding import Streams
from thornbench.scoring import diagnostics
from thornbench.scoring.metrics import METRICS, Metric


class Component(Protocol):
    @property
    def modules(self) -> tuple[str, ...]:
        """The library modules whose code decides its results."""

    @property
    def thread_safe(self) -> bool:
        """Whether threads can run it side by side. Otherwise each job is a process."""

    def identity(self) -> dict[str, Any]:
        """Everything else that decides its results. It is stored, so it holds no patient's data."""


class Source(Component, Protocol):
    def draw(self, streams: Streams) -> Sample: ...


class Model(Component, Protocol):
    @property
    def draws_at_once(self) -> int: ...

    def train(self, tasks: Sequence[Task]) -> list[Trained]: ...


@contextmanager
def blamed_on(draws: Sequence[int]) -> Iterator[None]:
    which = f"Draw {draws[0]}" if len(draws) == 1 else f"One of draws {draws[0]} to {draws[-1]}"
    try:
        yield
    except ThornbenchError:
        raise
    except SeedError as error:
        raise RunError(f"{which} failed at {error}") from error
    except Exception as error:
        raise RunError(f"{which} failed: {brief(error)}") from error


@dataclass(frozen=True)
class Job:
    """Every built-in metric is scored on every draw, so that a new claim never retrains anything."""

    source: Source
    model: Model
    root_seed: int
    seeds: int
    own_metrics: tuple[Metric, ...] = ()

    @property
    def modules(self) -> tuple[str, ...]:
        return (
            "core/seeding",
            "running/job",
            "scoring/metrics",
            "scoring/diagnostics",
            *self.source.modules,
            *self.model.modules,
        )

    @property
    def thread_safe(self) -> bool:
        return self.source.thread_safe and self.model.thread_safe and not self.own_metrics

    def identity(self) -> dict[str, Any]:
        return {
            "data": self.source.identity(),
            "model": self.model.identity(),
            "root_seed": self.root_seed,
            "seeds": self.seeds,
            "own_metrics": {metric.name: user_code(metric.function) for metric in self.own_metrics},
            "code": library_code(*self.modules),
        }

    def run(self, draws: Sequence[int]) -> list[dict[str, Any]]:
        streams = [Streams(self.root_seed, draw) for draw in draws]
        with blamed_on(draws):
            samples = [self._sample(stream) for stream in streams]
            tasks = [Task(sample.train, stream, self.seeds) for sample, stream in zip(samples, streams, strict=True)]
            trained = self.model.train(tasks)
        results = []
        for stream, sample, models in zip(streams, samples, trained, strict=True):
            with blamed_on([stream.draw]):
                results.append(self.score(stream, sample, models))
        return results

    def _sample(self, streams: Streams) -> Sample:
        sample = self.source.draw(streams)
        for side in ("train", *SIDES):
            outcomes = getattr(sample, side).outcomes
            if outcomes.all() or not outcomes.any():
                raise RunError(
                    f"Draw {streams.draw} failed: its {side} patients all have one outcome. Raise data.{side}."
                )
        return sample

    def score(self, streams: Streams, sample: Sample, models: Trained) -> dict[str, Any]:
        result: dict[str, Any] = {}
        notes = [*sample.notes, *models.notes]
        for side in SIDES:
            patients = getattr(sample, side)
            probabilities = models.predict(patients.inputs)
            _require_finite(probabilities.sum(axis=1), DIVERGED)
            scores = {}
            for metric in (*list(METRICS.values())[:5], *self.own_metrics):
                values = metric(patients.outcomes, probabilities)
                _require_finite(values, f"the metric '{metric.name}' did not give a finite number.")
                scores[metric.name] = values.tolist()
            result[side] = {
                "scores": scores,
                "event_rate": float(patients.outcomes.mean()),
                "true_variance": diagnostics.true_variance(patients.outcomes, probabilities),
                "calibration": diagnostics.calibration(patients.outcomes, probabilities[0]),
            }
        identical = bool((probabilities == probabilities[0]).all())
        return {**result, "seeds_identical": identical, "notes": notes}


def _require_finite(by_seed: Array, cause: str) -> None:
    if not np.isfinite(by_seed).all():
        raise SeedError(int(np.isfinite(by_seed).argmin()) + 1, cause)
