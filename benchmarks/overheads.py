"""What thornbench adds to a user's own model, over the plain way of doing the same work.

The two sides take turns, after a warm-up, and each has the best wall time of its turns. Ours starts from an empty
store every time, and ends with the verdicts.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir

import numpy as np
import pandas as pd
from evidence import markdown
from machine import describe
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import thornbench as tb
from thornbench.core.seeding import Streams

ROUNDS = 5
Race = tuple[str, Callable[[str], object], Callable[[], object]]


def by_hand(model, samples, seeds: int) -> list[list[float]]:
    """The five scores that a study stores, from what each scorer asks of the model.

    They are written out, since scikit-learn's own spend longer on checks.
    """
    scores = []
    for train, tests in samples:
        for seed in range(seeds):
            fitted = clone(model).set_params(random_state=seed).fit(*train)
            for inputs, y in tests:
                risk, right = fitted.predict_proba(inputs)[:, 1], fitted.predict(inputs) == y
                margins = fitted.decision_function(inputs) if hasattr(fitted, "decision_function") else risk
                surprise = -np.log(np.where(y, risk, 1 - risk).clip(1e-16)).mean()
                events, others = np.sort(margins[y]), np.sort(margins[~y])
                auroc = (others.searchsorted(events) + others.searchsorted(events, "right")).mean() / 2 / len(others)
                balanced = (right[y].mean() + right[~y].mean()) / 2
                scores.append([right.mean(), balanced, auroc, ((risk - y) ** 2).mean(), surprise])
    return scores


def draws() -> Iterator[Race]:
    def samples():
        for draw in range(1, 11):
            sample = tb.Thornbury().draw(Streams(0, draw))
            train, *tests = ((rows.inputs, rows.outcomes) for rows in (sample.train, *sample.tests.values()))
            yield train, tests

    for name, model in {
        "logistic regression": LogisticRegression(),
        "a tree": DecisionTreeClassifier(max_depth=4),
    }.items():
        yield (
            f"10 draws of 10 seeds of {name}, over a loop",
            lambda store, model=model: tb.Study(model=model, store=store).run(10, 10, progress=False).to_dict(),
            lambda model=model: by_hand(model, samples(), 10),
        )


def wide_table() -> Iterator[Race]:
    x = np.random.default_rng(0).normal(size=(6000, 100))
    y, frame = x[:, 0] + np.random.default_rng(1).logistic(size=6000) > 0, pd.DataFrame(x).add_prefix("x")
    table = tb.Table(frame.assign(y=y), outcome="y", features=list(frame))

    def samples():
        for train, test in tb.splits(y, draws=20):
            scaler = StandardScaler().fit(x[train])
            yield (scaler.transform(x[train]), y[train]), [(scaler.transform(x[test]), y[test])]

    yield (
        "20 resplits of 100 features, 5 seeds of logistic regression, over a loop",
        lambda store: (
            tb.Study(data=table, model=LogisticRegression(), store=store).run(20, 5, progress=False).to_dict()
        ),
        lambda: by_hand(LogisticRegression(), samples(), 5),
    )


def comparisons() -> Iterator[Race]:
    x, y = load_breast_cancer(return_X_y=True)
    linear = {"linear": make_pipeline(StandardScaler(), LogisticRegression())}
    trees = {"boosting": HistGradientBoostingClassifier(), "forest": RandomForestClassifier(30)}
    for name, models in {"three models": linear | trees, "a linear model alone": linear}.items():
        for jobs in (1, 2):
            yield (
                f"`tb.compare` of {name}, `jobs={jobs}`, over `cross_validate`",
                lambda store, m=models, jobs=jobs: tb.compare(
                    m, x, y, scoring="roc_auc", jobs=jobs, store=store, progress=False
                ).to_dict(),
                lambda m=models, jobs=jobs, splits=tb.splits(y): [  # noqa: B008
                    cross_validate(model, x, y, scoring="roc_auc", cv=splits, n_jobs=jobs) for model in m.values()
                ],
            )


def timed(race: Race, rounds: int) -> list[str]:
    name, ours, theirs = race
    times = []
    for _ in range(rounds + 1):
        with tempfile.TemporaryDirectory() as store:
            marks = [time.perf_counter()]
            for side in (lambda: ours(store), theirs):
                side()
                marks.append(time.perf_counter())
        times.append(np.diff(marks))
    first, second = np.min(times[1:], axis=0)
    return [name, f"{first:.2f}", f"{second:.2f}", f"{first / second:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), threadpool_limits(1):
        rows = [timed(race, ROUNDS) for races in (draws, wide_table, comparisons) for race in races()]
    print(
        describe("scikit-learn"),
        markdown(["Work", "thornbench, s", "Plain, s", "Ratio"], rows),
        sep="\n\n",
    )
