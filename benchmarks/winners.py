"""How often the top row's interval covers its true score, plain and corrected for the picking, through `tb.judge`.

python benchmarks/winners.py [STUDIES] [WORD]      the cases whose names hold WORD
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from evidence import ROOT_SEED, markdown
from numpy.random import Generator
from scipy import special

import thornbench as tb
from thornbench.core.records import Array

Case = Callable[[Generator], tuple[tb.Results, Array]]  # with each model's true score; models are named by their place
SD, DRAWS = 0.02, 40
ERROR = SD / np.sqrt(DRAWS)


def judged(scores: Array, unit: str = "draw", design: dict | None = None) -> tb.Results:
    """From a row for each unit and a column for each model."""
    units, models = np.indices(scores.shape).reshape(2, -1)
    long = pd.DataFrame({unit: units, "model": [f"m{model}" for model in models], "score": scores.ravel()})
    return tb.judge(long, metric="accuracy", design=design)


def fresh(ahead: Array, generator: Generator) -> tuple[tb.Results, Array]:
    truth = 0.8 + ERROR * ahead
    return judged(generator.normal(truth, SD, (DRAWS, len(truth)))), truth


def uneven(generator: Generator) -> tuple[tb.Results, Array]:
    """The models share their good and bad draws, and some are four times as erratic as others."""
    noise = generator.standard_t(5, (10, 30)) * np.linspace(0.005, 0.02, 30) + generator.normal(0, 0.01, (10, 1))
    return judged(0.7 + noise), np.full(30, 0.7)


def resplits(generator: Generator) -> tuple[tb.Results, Array]:
    right = generator.random((600, 50)) < 0.8
    scores = np.array([right[generator.permutation(600)[:200]].mean(axis=0) for _ in range(20)])
    return judged(scores, design={"kind": "resplit", "train": 400, "test": 200}), np.full(50, 0.8)


def search(generator: Generator) -> tuple[tb.Results, Array]:
    folds = generator.binomial(60, 0.75, (5, 50)) / 60
    cv_results = {f"split{fold}_test_score": scores for fold, scores in enumerate(folds)}
    cv_results["params"] = [{"m": model} for model in range(50)]
    return tb.judge(cv_results, metric="accuracy", design={"kind": "kfold", "folds": 5}), np.full(50, 0.75)


def answers(generator: Generator, count: int) -> tuple[Array, Array]:
    """Of 20 close models, for which the same questions are hard."""
    skill = np.linspace(0.3, 0.5, 20)
    right = skill + generator.normal(size=(count, 1)) + generator.normal(size=(count, 20)) > 0
    return right.astype(int), special.ndtr(skill / np.sqrt(2))


def questions(generator: Generator) -> tuple[tb.Results, Array]:
    right, truth = answers(generator, 100)
    return judged(right, "question"), truth


def predictions(generator: Generator) -> tuple[tb.Results, Array]:
    right, truth = answers(generator, 300)
    y = generator.integers(2, size=300)
    predicted = {f"m{model}": np.where(right[:, model], y, 1 - y) for model in range(20)}
    return tb.compare_predictions(predicted, y, scoring="accuracy", resamples=200), truth


def seeds(generator: Generator) -> tuple[tb.Results, Array]:
    return judged(generator.normal(0.8, SD, (5, 20)), "seed"), np.full(20, 0.8)


CASES: dict[str, Case] = {
    "50 equal, 40 draws": partial(fresh, np.zeros(50)),
    "50 spread by 1 standard error": partial(fresh, special.ndtri(np.linspace(0.01, 0.99, 50))),
    "One is 3 standard errors ahead of 49": partial(fresh, np.append(3, np.zeros(49))),
    "One is far ahead of 9": partial(fresh, np.append(10, np.zeros(9))),
    "30 equal, with shared luck and unequal heavy tails, 10 draws": uneven,
    "50 equal, 20 resplits of one table": resplits,
    "A search of 50 equal candidates, 5 folds": search,
    "20 close, 100 questions": questions,
    "20 close, predictions for 300 rows": predictions,
    "20 equal, 5 seeds on one sample": seeds,
}


def measure(case: Case, studies: int) -> dict[str, tuple[float, float]]:
    """The coverage, and the bias in standard errors of the top row."""
    generator = np.random.default_rng(ROOT_SEED)
    found: dict[str, list[tuple[bool, float]]] = {"plain": [], "corrected": []}
    errors = []
    for _ in range(studies):
        results, truths = case(generator)
        (winner,), best = results.winners, results.rankings[0].levels[0]
        truth = truths[int(winner.model.lstrip("m="))]
        errors.append(np.sqrt(best.deviations @ best.deviations + best.seed_variance))
        for name, estimate in (("plain", winner.plain), ("corrected", winner.estimate)):
            found[name].append((estimate.low <= truth <= estimate.high, estimate.value - truth))
    return {name: tuple(np.mean(rows, axis=0) / [1, np.mean(errors)]) for name, rows in found.items()}


def main(studies: str = "400", word: str = "") -> None:
    rows = [
        [name, *(f"{covered:.0%}, {bias:+z.1f}" for covered, bias in measure(case, int(studies)).values())]
        for name, case in CASES.items()
        if word in name
    ]
    print(markdown(["Models", "Plain: coverage, bias in standard errors", "Corrected"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
