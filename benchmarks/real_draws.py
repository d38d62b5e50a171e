"""Wrong settlements and coverage on real training runs, whose shapes the rules were not tuned to.

    python benchmarks/real_draws.py FILE

FILE holds the accuracies of Dubey (2024, arXiv:2410.00179; MIT licence): the files under
analysis/accuracies_from_paper/ of github.com/kddubey/pretrain-on-test, stacked into one CSV with the columns
train_rows, test_rows, lm, task, draw, base, extra and test. Each series is the lead of one model over another on one
task. It is centred, so that its truth is zero, and dealt with replacement.
"""

import sys

import numpy as np
import pandas as pd
from evidence import ROOT_SEED, markdown
from settling import DRAWS, IF_NORMAL, ON_AVERAGE, first_settlement

import thornbench as tb
from thornbench.core.records import Array

LEADS = (("extra", "base"), ("test", "extra"))
FEWEST_RUNS = 100  # of a series, for its tails to show


def centred_series(runs: pd.DataFrame) -> list[Array]:
    tasks = [task for _, task in runs.groupby(["train_rows", "test_rows", "lm", "task"]) if len(task) >= FEWEST_RUNS]
    leads = [(task[model] - task[against]).to_numpy() for task in tasks for model, against in LEADS]
    return [lead - lead.mean() for lead in leads]


def wrong_settlements(series: Array, studies: int) -> list[float]:
    """By default and under `assume: normal`, looking after every draw."""
    dealt = np.random.default_rng(ROOT_SEED).choice(series, (studies, DRAWS))
    return [float(first_settlement(rule, dealt)[0].astype(bool).mean()) for rule in (ON_AVERAGE, IF_NORMAL)]


def coverage(all_series: list[Array], draws: int, studies: int) -> float:
    """Through `tb.judge`, with each study on a series chosen at random."""
    generator, covered = np.random.default_rng(ROOT_SEED), []
    for place in generator.integers(len(all_series), size=studies):
        scores = {"draw": range(draws), "lead": generator.choice(all_series[place], draws)}
        level = tb.judge(scores, metric="lead", design="fresh").levels[0].estimate
        covered.append(level.low is not None and level.low <= 0 <= level.high)
    return float(np.mean(covered))


if __name__ == "__main__":
    real = centred_series(pd.read_csv(sys.argv[1]))
    wrong = np.array([wrong_settlements(each, 500) for each in real]).T
    rows = [
        [name, f"{rates.mean():.1%}", f"{rates.max():.1%}", int((rates > 0.05).sum())]
        for name, rates in zip(("On average", "On average, `assume: normal`"), wrong, strict=True)
    ]
    print(markdown([f"Rule, on {len(real)} series", "Mean", "Worst series", "Series over 5%"], rows), end="\n\n")
    print(markdown(["Draws", "Coverage"], [[draws, f"{coverage(real, draws, 1000):.1%}"] for draws in (5, 20)]))
