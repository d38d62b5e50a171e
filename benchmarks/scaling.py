"""Whole runs of `thornbench run` on the compiled engine: overhead, cores, growth, memory and rereading.

Run it on a quiet machine. Each run is a fresh process, timed from start to exit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from evidence import markdown
from machine import describe

from thornbench.core.records import Task
from thornbench.core.seeding import Streams
from thornbench.data.thornbury import Thornbury
from thornbench.models.mlp.model import MLP


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(folder: Path, draws: int, jobs: int = 1) -> Cost:
    folder.mkdir(exist_ok=True)
    (folder / "study.yml").write_text("model: {engine: compiled}")
    command = [sys.executable, "-m", "thornbench", "run", "--draws", str(draws), "--jobs", str(jobs)]
    print(f"Timing --draws {draws} --jobs {jobs}", file=sys.stderr)
    started = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{(folder / 'log.txt').read_text()}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def training_seconds(draws: int) -> float:
    """The mean CPU time of one draw's training and nothing else."""
    model, world = MLP(engine="compiled"), Thornbury()
    tasks = [Task(world.draw(Streams(0, draw)).train, Streams(0, draw), 20) for draw in range(1, draws + 1)]
    model.train(tasks[:1])
    started = time.process_time()
    model.train(tasks)
    return (time.process_time() - started) / draws


def main(few: int) -> None:
    many = 10 * few
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # The first of these compiles the kernel if need be.
        start = min(run(folder / f"start-{at}", 1) for at in range(3))
        # In turns, and the best of each, so that a slow spell on the machine does not fall on one side of a ratio.
        rounds = [
            (training_seconds(few // 5), run(folder / f"one-{at}", few), run(folder / f"two-{at}", few, jobs=2))
            for at in range(3)
        ]
        training, one, two = map(min, zip(*rounds, strict=True))
        large, reread = run(folder / "large", many), run(folder / "large", many)
        # A long run cannot dodge slow spells, so it is set against the mean of short ones on both sides of it.
        short = [*(cost for _, cost, _ in rounds), run(folder / "after", few)]
    growth = large.seconds / (sum(cost.seconds for cost in short) / len(short))
    runs = {
        "1 draw, which is start-up": start,
        f"{few:,} draws": one,
        f"{few:,} draws, `--jobs 2`": two,
        f"{many:,} draws": large,
        f"{many:,} draws, all stored": reread,
    }
    whole = (one.cpu_seconds - start.cpu_seconds) / (few - 1)
    ratios = [
        [
            f"A whole draw ({whole * 1000:.1f} ms), over its training ({training * 1000:.1f} ms)",
            f"{whole / training:.2f}",
        ],
        [f"The same with start-up shared among {few:,} draws", f"{one.cpu_seconds / few / training:.2f}"],
        [f"Speed-up of `--jobs 2` at {few:,} draws", f"{one.seconds / two.seconds:.2f}"],
        [f"Time for {many:,} draws over time for {few:,}", f"{growth:.1f}"],
        [f"Peak memory at {many:,} draws, MB", f"{max(large.megabytes, reread.megabytes):,.0f}"],
        [f"Rereading {many:,} draws over training them", f"{reread.seconds / large.seconds:.3f}"],
    ]
    rows = [[name, f"{c.seconds:.1f}", f"{c.cpu_seconds:.1f}", f"{c.megabytes:,.0f}"] for name, c in runs.items()]
    print(describe("numba", "numpy"), end="\n\n")
    print(markdown(["Run", "Wall, s", "CPU, s", "Peak memory, MB"], rows), end="\n\n")
    print(markdown(["Measure", "Found"], ratios))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="of the smaller run; the larger has ten times as many")
    main(max(5, parser.parse_args().draws))
