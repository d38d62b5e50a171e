"""Every pair of 60 models on 14,000 questions or draws, from the scores to the JSON's values; and the printed
overall ranks of 120 models on 40 tasks.

The floor is a pandas pivot of the long table, already in memory, and its covariance matrix. Each case has a process
of its own, which times the two sides in turn and keeps the best of each. Peak memory is the whole process's.
"""

import resource
import sys
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from evidence import markdown

import thornbench as tb
from thornbench.scores import sources

MODELS, UNITS, REPEATS = 60, 14_000, 2
BOARD_MODELS, TASKS = 120, 40
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # in the units of ru_maxrss


def scores(unit: str, count: int) -> pd.DataFrame:
    """Right or wrong on named questions, or a share on numbered draws. Hard ones are hard for every model."""
    generator = np.random.default_rng(0)
    skill = np.linspace(-1, 1, MODELS) + generator.normal(size=(count, 1)) + generator.normal(size=(count, MODELS))
    values = (skill > 0).astype(float) if unit == "question" else 1 / (1 + np.exp(-skill))
    labels = [generator.bytes(6).hex() for _ in range(count)] if unit == "question" else range(1, count + 1)
    models = [f"organisation/model-{number}" for number in range(MODELS)]
    return pd.DataFrame(values, columns=models).assign(**{unit: labels})


def measure(unit: str, shape: str, form: str) -> list[str]:
    wide = scores(unit, UNITS)
    long = wide.melt(unit, var_name="model", value_name="score")
    source, columns = (long, None) if shape == "long" else (wide, {"models": "*"})
    tb.judge(scores(unit, 20), columns={"models": "*"}, metric="accuracy").to_dict()  # so that no import is timed

    def judge() -> None:
        sources._remembered.cache_clear()
        summary = tb.judge(path if form == "CSV" else source, columns=columns, metric="accuracy").to_dict()
        assert (summary["draws"], len(summary["pairs"])) == (UNITS, MODELS * (MODELS - 1) // 2)

    def floor() -> None:
        long.pivot(index=unit, columns="model", values="score").cov()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        if form == "CSV":
            source.to_csv(path, index=False)
        return [f"{unit}s, {shape} {form}", *timed(judge, floor)]


def measure_tasks(questions: int) -> list[str]:
    """With one question a task, it is a table of one score for each model and task."""
    model, task, question = np.indices((BOARD_MODELS, TASKS, questions)).reshape(3, -1)
    skill = model / BOARD_MODELS + np.random.default_rng(0).normal(size=len(model))
    long = pd.DataFrame({"model": model, "test": task, "question": question}).astype(str)
    long["score"] = (skill > 0).astype(float) if questions > 1 else 1 / (1 + np.exp(-skill))
    source = long if questions > 1 else long.drop(columns="question")
    str(tb.judge(source[model < 3], metric="accuracy"))

    def judge() -> None:
        assert f"over {TASKS} test sets" in str(tb.judge(source, metric="accuracy"))

    def floor() -> None:
        long.pivot(index=["test", "question"], columns="model", values="score").cov()

    return [f"{TASKS} tasks, {len(long):,} scores", *timed(judge, floor)]


def timed(judge: Callable[[], None], floor: Callable[[], None]) -> list[str]:
    times = [[timeit.timeit(side, number=1) for side in (judge, floor)] for _ in range(REPEATS)]
    ours, theirs = np.min(times, axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE
    return [f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}", f"{peak:.0f}"]


def main() -> None:
    cases = product(("question", "draw"), ("long", "wide"), ("DataFrame", "CSV"))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, *case).result() for case in cases]
        rows += [pool.submit(measure_tasks, questions).result() for questions in (1, 100, 400)]
    print(markdown(["Scores", "judge, s", "Pivot and covariance, s", "Times the floor", "Peak, MB"], rows))


if __name__ == "__main__":
    main()
