"""What it costs to check that stored runs of the user's code can be reused, in CPU time.

Each run is a fresh process, with its workers. `--against` names the `src` folder of another version to compare with.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from evidence import markdown
from machine import describe

PROGRAM = """
import sys
import thornbench as tb

def run(draw, seed):
    return (draw * 7919 % 1000) / 1000

opened = []
sys.addaudithook(lambda event, arguments: event == "open" and "input-" in str(arguments[0]) and opened.append(1))
experiment = tb.Experiment(run, depends_on=sys.argv[2:])
tb.Study(experiment=experiment, design="fresh", metric="accuracy").run(int(sys.argv[1]), progress=False)
print(len(opened))
"""


def cost(folder: Path, draws: int, *depends_on: str, source: Path | None = None) -> tuple[float, int]:
    """The CPU seconds of one run, and how many of the folder's inputs it opened."""
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", PROGRAM, str(draws), *depends_on]
    opened = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, int(opened)


def unchanged(folder: Path, draws: int, *depends_on: str, source: Path | None = None) -> list[tuple[float, int]]:
    """The cost of a first run, and the lesser of two unchanged ones."""
    first = cost(folder, draws, *depends_on, source=source)
    again = min(cost(folder, draws, *depends_on, source=source) for _ in range(2))
    shutil.rmtree(folder / ".thornbench")
    return [first, again]


def main(files: int, draws: int, against: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        empty, many, large = (Path(scratch, name) for name in ("empty", "many", "large"))
        for folder in (empty, many / "data", large):
            folder.mkdir(parents=True)
        for number in range(files):
            (many / "data" / f"input-{number}").write_text(str(number))
        for number in range(20):
            with (large / f"input-{number}").open("wb") as sparse:
                sparse.truncate(10**9)
        costs = {
            "5 draws, in an empty folder": unchanged(empty, 5),
            f"Beside {files:,} files": unchanged(many, 5),
            f"With {files:,} files under `depends_on`": unchanged(many, 5, "data"),
            "Beside 20 GB": unchanged(large, 5),
            f"{draws:,} draws": unchanged(empty, draws),
        }
        if against:
            costs[f"{draws:,} draws, by the other version"] = unchanged(empty, draws, source=against)
    floor = costs["5 draws, in an empty folder"][1][0]
    rows = [
        [name, f"{first:.1f}", f"{again:.1f}", f"{again / floor:.2f}", f"{opened:,}"]
        for name, ((first, _), (again, opened)) in costs.items()
    ]
    print(describe("numpy"), end="\n\n")
    print(markdown(["Study", "First run, s", "Unchanged, s", "Times the first row", "Files read again"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--draws", type=int, default=10_000)
    parser.add_argument("--against", type=Path)
    main(**vars(parser.parse_args()))
