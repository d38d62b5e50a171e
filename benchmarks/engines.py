"""Train one default draw with each engine and each peer, side by side on one core."""

import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import peers
from evidence import markdown
from machine import describe, use_one_core

from thornbench.core.records import Task
from thornbench.core.seeding import Streams
from thornbench.data.thornbury import Thornbury
from thornbench.models.mlp.network import Schedule, Weights

ROUNDS = 3
SECONDS_A_TURN = 1.0


def engine(module: str):
    def train(work: peers.Work) -> Weights:
        trainer = import_module(f"thornbench.models.mlp.{module}_engine").train
        if module == "torch":
            return trainer([work.task], work.units, work.schedule)[0]
        return trainer(work.task, work.units, work.schedule)

    return train


TRAINERS = {
    "`engine: compiled`": engine("compiled"),
    "JAX, `jit` + `vmap` + `scan`": peers.jax_vmap,
    "JAX, `jit` + `map` + `scan`": peers.jax_map,
    "`engine: torch`": engine("torch"),
    "`torch.func` vmap": peers.torch_func,
    "scikit-learn `MLPClassifier`": peers.scikit_learn,
    "torch, one model at a time": peers.torch_loop,
}


def default_work() -> peers.Work:
    streams = Streams(0, 1)
    return peers.Work.of(Task(Thornbury().draw(streams).train, streams, 20), 12, Schedule())


def seconds(name: str, work: peers.Work) -> float:
    started = time.process_time()
    TRAINERS[name](work)
    return time.process_time() - started


def turn(name: str, work: peers.Work) -> list[float]:
    times = [seconds(name, work)]
    while sum(times) < SECONDS_A_TURN:
        times.append(seconds(name, work))
    return times


def cold_seconds(name: str, **environment: str) -> float:
    """A fresh process from start to finish: imports, compilation and one draw."""
    before = os.times()
    subprocess.run([sys.executable, __file__, name], env=os.environ | environment, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main() -> None:
    work = default_work()
    names = [name for name in TRAINERS if "JAX" not in name or (find_spec("jax") and find_spec("optax"))]
    if len(names) < len(TRAINERS):
        print('JAX is left out. Install it with: pip install -e ".[bench]"', file=sys.stderr)
    weights = {name: np.concatenate(TRAINERS[name](work), axis=None) for name in names}  # also the warm-up
    errors = {name: np.abs(weights[name] - weights["torch, one model at a time"]).max() for name in names}
    if different := [name for name in names if not errors[name] < 1e-4]:
        sys.exit(f"{different[0]} does not reach the same weights, so it is not doing the same work.")
    # Trainers take turns, so that a slow spell on the machine does not fall on one of them.
    rounds = [{name: turn(name, work) for name in names} for _ in range(ROUNDS)]
    times = {name: [each for times in rounds for each in times[name]] for name in names}
    best = {name: min(times[name]) for name in names}
    compiled = best["`engine: compiled`"]
    rows = [
        [
            name,
            f"{best[name] * 1000:,.1f}",
            f"{np.median(times[name]) * 1000:,.1f}",
            len(times[name]),
            f"{best[name] / compiled:,.1f}",
            f"{errors[name]:.0e}" if errors[name] else "0",
            f"{cold_seconds(name):.1f}",
        ]
        for name in names
    ]
    header = ["Trainer", "Best, ms", "Median, ms", "Trials", "Times compiled", "Weights differ by", "Cold start, s"]
    print(describe("numba", "torch", "jax", "scikit-learn"), markdown(header, rows), sep="\n\n")
    with tempfile.TemporaryDirectory() as empty:
        compiling = cold_seconds("`engine: compiled`", NUMBA_CACHE_DIR=empty)
    print(f"\nThe first run of `engine: compiled`, which compiles the kernel, takes {compiling:.1f} s.")


if __name__ == "__main__":
    use_one_core()
    if sys.argv[1:]:
        TRAINERS[sys.argv[1]](default_work())
    else:
        main()
