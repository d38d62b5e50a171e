"""Coverage and wrong settlements where the luck is not only in the test rows, through `tb.judge` and `tb.compare`.

    python benchmarks/luck.py [STUDIES] [WORD]      the cases whose names hold WORD

In every case the truth is on the claim's threshold, so settling it either way is wrong.
"""

import sys
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from evidence import ROOT_SEED, markdown
from numpy.random import Generator
from scipy import special
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import RepeatedKFold, ShuffleSplit

import thornbench as tb
from thornbench.core.records import Array
from thornbench.verdicts.settling import settled_after_each

Case = Callable[[Generator], tb.Finding]
BEATS = {"model": "a", "beats": "b"}


def above(threshold: float, **keys: str) -> dict:
    return {"claim": {"statistic": "score", "above": threshold, **keys}}


def slope(splitter: object, rows: int, design: dict, generator: Generator) -> tb.Finding:
    """The fitted slope of an outcome on pure noise."""
    x, y = generator.normal(size=(2, rows))
    train = np.array([train for train, _ in splits_of(splitter, rows)])
    centred = x[train] - x[train].mean(1, keepdims=True)
    slopes = (centred * y[train]).sum(1) / (centred**2).sum(1)
    scores = {"draw": range(len(slopes)), "slope": slopes}
    return tb.judge(scores, above(0), metric="slope", design=design).claims["claim"]


@cache
def splits_of(splitter: object, rows: int) -> list[tuple[Array, Array]]:
    return list(splitter.split(np.zeros(rows)))


def on_resplits(count: int, train: int, test: int) -> Case:
    design = {"kind": "resplit", "train": train, "test": test}
    return partial(slope, ShuffleSplit(count, test_size=test, random_state=0), train + test, design)


def by_coefficient(model: LinearRegression, X: Array, y: Array) -> float:
    return abs(model.coef_[0]) - abs(model.coef_[1])


def by_permutation(model: LinearRegression, X: Array, y: Array) -> float:
    """How much more shuffling the first feature raises the squared error than the second, over endless shuffles."""
    moved = model.coef_ * (X - X.mean(0))
    rises = 2 * np.mean(moved * (moved + (y - model.predict(X))[:, None]), 0)
    return rises[0] - rises[1]


def order_of_features(lead: Callable, generator: Generator) -> tb.Finding:
    """The recipe of docs/concepts.md, on two features that matter equally."""
    X = generator.normal(size=(300, 3))
    y = X[:, 0] + X[:, 1] + generator.normal(size=300)
    metric = tb.Metric(lead, higher_is_better=None)
    models = {"linear": LinearRegression()}
    results = tb.compare(models, X, y, scoring=metric, claims=above(0), store=None, progress=False)
    return results.claims["claim"]


def given_splits(splits: list[tuple[Array, Array]], generator: Generator) -> tb.Finding:
    """Two fixed rules of equal merit, for which each row's score is noise."""
    train, test = zip(*splits, strict=True)
    scores = {
        name: {
            "test_score": np.array([by_row[rows].mean() for rows in test]),
            "indices": {"train": train, "test": test},
        }
        for name, by_row in zip("ab", generator.random((2, 600)), strict=True)
    }
    return tb.judge(scores, {"claim": BEATS}, metric="accuracy").claims["claim"]


def windows(length: int) -> Case:
    return partial(given_splits, [(np.arange(end), np.arange(end, end + length)) for end in range(200, 240)])


def small_table(accuracy: float, generator: Generator) -> tb.Finding:
    """A fixed rule on 40 resplits of 40 rows."""
    right = generator.random(40) < accuracy
    scores = {"draw": range(40), "score": [right[generator.permutation(40)[:13]].mean() for _ in range(40)]}
    design = {"kind": "resplit", "train": 27, "test": 13}
    return tb.judge(scores, above(accuracy), metric="accuracy", design=design).claims["claim"]


def clusters(sizes: list[int], holds: str, generator: Generator) -> tb.Finding:
    """Each cluster favours one of two models, at random."""
    topic = np.repeat(range(len(sizes)), sizes)
    edge = generator.normal(size=len(sizes))[topic]
    a, b = (generator.logistic(size=(2, len(topic))) < [edge, -edge]) * 1
    answers = pd.DataFrame({"question": range(len(topic)), "topic": topic, "a": a, "b": b})
    columns = {"question": "question", "cluster": "topic", "models": ["a", "b"]}
    return tb.judge(answers, {"claim": BEATS | {"holds": holds}}, metric="accuracy", columns=columns).claims["claim"]


def judged_by_seed(scores: Array, claims: dict, metric: str) -> tb.Finding:
    """From an array of models by seeds by questions."""
    model, seed, question = np.indices(scores.shape).reshape(3, -1)
    answers = {"model": np.array(["a", "b"])[model], "seed": seed, "question": question, "score": scores.ravel()}
    return tb.judge(pd.DataFrame(answers), claims, metric=metric).claims["claim"]


def seeds_on_questions(seeds: int, sd: float, holds: str, generator: Generator) -> tb.Finding:
    """Two equal methods on 500 questions. `sd` is that of a trained model's skill, in logits."""
    ease = generator.normal(1, 1.5, 500) + generator.normal(0, sd, (2, seeds, 1))
    right = generator.logistic(size=ease.shape) < ease
    return judged_by_seed(right * 1.0, {"claim": BEATS | {"holds": holds}}, "accuracy")


def level_on_questions(seeds: int, sd: float, generator: Generator) -> tb.Finding:
    """One method, whose true accuracy is a half."""
    ease = generator.normal(0, 1.5, 500) + generator.normal(0, sd, (1, seeds, 1))
    return judged_by_seed((generator.logistic(size=ease.shape) < ease) * 1.0, above(0.5), "accuracy")


def seeds_on_losses(generator: Generator) -> tb.Finding:
    """A few hard questions make the mean loss, while a seed's confidence decides who wins on all the rest."""
    size = generator.lognormal(0, 2, 500)
    noise = generator.normal(0, np.minimum(size, 1), (2, 3, 500)) + generator.normal(0, 0.2, (2, 3, 1))
    return judged_by_seed(size * np.exp(noise), {"claim": BEATS | {"holds": "usually"}}, "log_loss")


def seeds_on_every_question(generator: Generator) -> tb.Finding:
    """The mean of three seeds is above the threshold on 95% of questions, over all the seeds there could be."""
    scores = generator.normal(size=(1, 3, 500)) + generator.normal(0, 0.5, (1, 3, 1))
    return judged_by_seed(scores, above(special.ndtri(0.05) * (1.25 / 3) ** 0.5, holds="every_draw"), "reward")


def one_sample(counts: tuple[int, int], sds: tuple[float, float], generator: Generator) -> tb.Finding:
    runs = [
        (model, seed, generator.normal(0.8, sd))
        for model, count, sd in zip("ab", counts, sds, strict=True)
        for seed in range(count)
    ]
    scores = pd.DataFrame(runs, columns=["model", "seed", "score"])
    return tb.judge(scores, {"claim": BEATS}, metric="accuracy", design="one_sample").claims["claim"]


def cases() -> dict[str, Case]:
    ten_by_ten = splits_of(RepeatedKFold(n_splits=10, n_repeats=10, random_state=0), 100)
    only_train = [(np.r_[train, 100:600], test) for train, test in ten_by_ten]
    five_by_ten = RepeatedKFold(n_splits=10, n_repeats=5, random_state=0)
    log_normal = np.ceil(np.exp(2 + special.ndtri((np.arange(60) + 0.5) / 60))).astype(int).tolist()
    sizes = {
        "10 equal clusters": [20] * 10,
        "6 clusters of 100 down to 5": [100, 60, 20, 10, 5, 5],
        "11 clusters, one with 75%": [150] + [5] * 10,
        "61 clusters, one with 50%": [300] + [5] * 60,
        "60 clusters of log-normal sizes": log_normal,
    }
    return {
        "A slope, 100 resplits of 400 and 200": on_resplits(100, 400, 200),
        "A slope, 100 resplits of 900 and 100": on_resplits(100, 900, 100),
        "A slope, 5 x 10 folds": partial(slope, five_by_ten, 600, {"kind": "kfold", "folds": 10}),
        "The order of two coefficients": partial(order_of_features, by_coefficient),
        "The order of two permutation importances": partial(order_of_features, by_permutation),
        "10 x 10 folds of 100 rows, and 500 that only train": partial(given_splits, only_train),
        "40 windows of 30 rows, 1 apart": windows(30),
        "40 windows of 60 rows, 1 apart": windows(60),
        **{f"An accuracy of {share} on 40 rows": partial(small_table, share) for share in (0.85, 0.95)},
        **{name: partial(clusters, each, "on_average") for name, each in sizes.items()},
        "61 clusters, one with 50%, usually": partial(clusters, sizes["61 clusters, one with 50%"], "usually"),
        **{
            f"Questions, {seeds} seeds with an SD of {sd}": partial(seeds_on_questions, seeds, sd, "on_average")
            for seeds, sd in ((3, 0), (3, 0.1), (3, 0.2), (3, 0.5), (5, 0.2), (2, 0.2), (2, 0.5))
        },
        **{f"A level, {seeds} seeds with an SD of 0.5": partial(level_on_questions, seeds, 0.5) for seeds in (3, 2)},
        "Questions, 3 seeds with an SD of 0.5, usually": partial(seeds_on_questions, 3, 0.5, "usually"),
        "Questions, 3 seeds, skewed losses, usually": seeds_on_losses,
        "Questions, 3 seeds, on every question": seeds_on_every_question,
        "One sample, 5 and 5 seeds": partial(one_sample, (5, 5), (0.01, 0.01)),
        "One sample, 3 noisy seeds and 10 steady": partial(one_sample, (3, 10), (0.03, 0.01)),
        "One sample, 2 and 2 seeds": partial(one_sample, (2, 2), (0.02, 0.01)),
    }


def rates(case: Case, studies: int) -> tuple[float, float]:
    """The coverage, NaN if there is no interval, and the share that settled. A count covers if it does not decide."""
    generator, outcomes = np.random.default_rng(ROOT_SEED), []
    for _ in range(studies):
        found = case(generator)
        typical = found.typical or found.estimate
        if found.claim.on_average and found.typical:
            covers = typical.low <= found.claim.above <= typical.high
        elif found.rule.name == "usually":
            covers = found.verdict == "undecided"
        else:
            covers = np.nan
        outcomes.append(
            [covers, found.settled or (found.design.sequential and settled_after_each(found.evidence).any())]
        )
    covered, settled = np.array(outcomes, float).T
    return float(np.nanmean(covered)) if np.isfinite(covered).any() else np.nan, float(settled.mean())


if __name__ == "__main__":
    studies, word = int(sys.argv[1]) if sys.argv[1:] else 1000, "".join(sys.argv[2:])
    print(markdown(["Case", "Coverage", "Settled wrongly"], []))
    for name, case in cases().items():
        if word in name:
            coverage, settled = rates(case, studies // 2 if "order" in name else studies)  # these train models
            print(f"| {name} | {coverage:.1%} | {settled:.1%} |".replace("nan%", ""), flush=True)
