"""How long a clean CSV takes to read, as a multiple of pyarrow's own time. Best of five each, in one run."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from evidence import markdown
from pyarrow import csv

import thornbench as tb
from thornbench.data import cohort
from thornbench.io.formats import read

ROWS, NUMBERS, CATEGORIES = 200_000, 12, 5


def main() -> None:
    generator = np.random.default_rng(0)
    features = {f"x{place}": generator.normal(50, 10, ROWS).round(2) for place in range(NUMBERS)}
    features |= {f"c{place}": generator.choice(["low", "middle", "high"], ROWS) for place in range(CATEGORIES)}
    frame = pd.DataFrame({"site": generator.choice(["A", "B"], ROWS), "y": generator.integers(2, size=ROWS)} | features)
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.to_csv(path, index=False)
        table = tb.Table(path, outcome="y", features=list(features), shift={"column": "site", "source": "A"})
        steps = {
            "pyarrow.csv.read_csv, one thread": lambda: csv.read_csv(path),
            "the file as tidy columns of text": lambda: read(path, list(frame)),
            "a cohort: values, labels and checks": lambda: cohort._read(table),
        }
        seconds = {name: min(timeit.repeat(step, number=1, repeat=5)) for name, step in steps.items()}
    rows = [[name, f"{taken:.2f}", f"{taken / min(seconds.values()):.1f}"] for name, taken in seconds.items()]
    print(markdown(["Reading", "Wall, s", "Times pyarrow"], rows))


if __name__ == "__main__":
    main()
