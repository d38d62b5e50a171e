"""A study of a notebook, against one fresh `papermill` command a draw. It stops unless their scores are the same."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evidence import markdown
from machine import describe

from thornbench.experiments.records import RECORDS_VARIABLE

NOTEBOOK = Path(__file__).parent.parent / "examples/notebook/analysis.ipynb"


def timed(command: list[str], folder: Path, **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - started


def with_papermill(folder: Path, draws: range) -> float:
    records = {RECORDS_VARIABLE: str(folder / "records.jsonl")}
    command = ["papermill", NOTEBOOK.name, "out.ipynb", "-p", "draw"]
    return sum(timed([*command, str(draw)], folder, **records) for draw in draws)


def main(draws: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(NOTEBOOK, folder)
        (folder / "study.yml").write_text(f"{{experiment: {{notebook: {NOTEBOOK.name}}}, design: fresh}}")
        # Half on either side of ours, so that a slow spell on the machine falls on both.
        plain = with_papermill(folder, range(1, draws // 2 + 1))
        ours = timed(["thornbench", "run", "--draws", str(draws), "--scores", "scores.csv"], folder)
        plain += with_papermill(folder, range(draws // 2 + 1, draws + 1))
        expected = [json.loads(line)["score"] for line in (folder / "records.jsonl").read_text().splitlines()]
        scores = [float(line.rpartition(",")[2]) for line in (folder / "scores.csv").read_text().splitlines()[1:]]
    if sorted(scores) != sorted(expected):
        sys.exit("The scores are not those of fresh papermill runs.")
    print(describe("papermill", "ipykernel"), end="\n\n")
    row = [str(draws), f"{ours:.1f}", f"{plain:.1f}", f"{ours / plain:.2f}"]
    print(markdown(["Draws", "`thornbench run`, s", "`papermill` commands, s", "Ratio"], [row]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    main(parser.parse_args().draws)
