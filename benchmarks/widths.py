"""The compiled engine against the better of two JAX programs, and against the processor's peak, as networks widen."""

import time

import numpy as np
import peers
from engines import TRAINERS, turn
from evidence import markdown
from machine import describe, use_one_core
from numba import njit

from thornbench.core.records import Dataset, Task
from thornbench.core.seeding import Streams
from thornbench.models.mlp.lanes import WIDTH, fma, load, store
from thornbench.models.mlp.network import Schedule

SHAPES = ((3, 12), (40, 12), (40, 64), (100, 128))
ROWS, SEEDS, ROUNDS = 4000, 20, 5
OURS, *JAX = list(TRAINERS)[:3]


@njit
def eight_chains(values, steps):
    """Independent multiplications and additions in registers, with no constant to crowd them out of AVX2's sixteen."""
    a, b, c, d = load(values, 0), load(values, 1), load(values, 2), load(values, 3)
    e, f, g, h = load(values, 4), load(values, 5), load(values, 6), load(values, 7)
    for _ in range(steps):
        a, b, c, d = fma(a, a, a), fma(b, b, b), fma(c, c, c), fma(d, d, d)
        e, f, g, h = fma(e, e, e), fma(f, f, f), fma(g, g, g), fma(h, h, h)
    store(values, 0, a + b + c + d + e + f + g + h)


def peak() -> float:
    """Operations a second in single precision: the better of that loop and a large product of matrices."""
    zeros, square, steps = np.zeros(2 * WIDTH, np.float32), np.ones((1024, 1024), np.float32), 10_000_000
    work = {lambda: eight_chains(zeros, steps): 16 * WIDTH * steps, lambda: square @ square: 2 * 1024**3}
    rates = []
    for run, operations in [*work.items()] * 20:
        started = time.process_time()
        run()
        rates.append(operations / (time.process_time() - started))
    return max(rates)


def row(inputs: int, units: int, most: float) -> list[object]:
    generator = np.random.default_rng(0)
    values = generator.standard_normal((ROWS, inputs))
    task = Task(Dataset(values, values[:, :2].sum(1) > generator.logistic(size=ROWS)), Streams(0, 1), SEEDS)
    work = peers.Work.of(task, units, Schedule())
    weights = {name: np.concatenate(TRAINERS[name](work), axis=None) for name in (OURS, *JAX)}  # also the warm-up
    apart = max(np.abs(weights[name] - weights[OURS]).max() for name in JAX)
    if not apart < 1e-3:
        raise SystemExit("JAX does not reach the same weights, so it is not doing the same work.")
    rounds = [{name: min(turn(name, work)) for name in weights} for _ in range(ROUNDS)]
    ours, theirs = (min(each[name] for each in rounds for name in names) for names in ([OURS], JAX))
    # A multiplication and an addition for each weight forwards and for its gradient, and again back through the output.
    operations = SEEDS * ROWS * work.schedule.epochs * units * (4 * inputs + 6)
    times = f"{ours * 1000:,.1f}", f"{theirs * 1000:,.1f}"
    return [inputs, units, *times, f"{theirs / ours:.1f}", f"{operations / ours / most:.0%}", f"{apart:.0e}"]


if __name__ == "__main__":
    use_one_core()
    most = peak()
    print(f"{describe('numba', 'jax')} Measured peak: {most / 1e9:.0f} GFLOP/s.\n")
    header = ["Inputs", "Units", "Compiled, ms", "Best JAX, ms", "Times as fast", "Share of peak", "Weights differ by"]
    print(markdown(header, [row(*shape, most) for shape in SHAPES]))
