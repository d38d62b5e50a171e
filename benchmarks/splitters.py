"""How often the 95% interval of `tb.compare` holds the truth: with any splitter, with groups, and in subgroups.

The truth is the mean accuracy of many fresh draws that train on as many rows, or groups, as a split does.
Name some cases on the command line, by a part of their name, to run only those.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from evidence import ROOT_SEED, markdown
from sklearn import model_selection as cv
from sklearn.base import BaseEstimator, ClassifierMixin

import thornbench as tb

TABLES, FRESH_DRAWS = 200, 4000
SUBGROUPS = {"held_out/kind=common": 0.6, "held_out/kind=third": 0.3, "held_out/kind=tenth": 0.1}


class NearestMean(ClassifierMixin, BaseEstimator):
    """Without scikit-learn's checks of input, which would take most of the time."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[np.square(X[:, None] - self.means_).sum(axis=2).argmin(axis=1)]


def sample(rows: int, groups: int | None, generator: np.random.Generator):
    """Inputs, outcomes, groups and subgroups. Groups differ in size and in how hard they are, as do subgroups."""
    X, kind = generator.normal(size=(rows, 5)), generator.choice(3, rows, p=list(SUBGROUPS.values()))
    slope, members = np.array([2, 1, 0.5])[kind], None
    if groups:
        members = generator.choice(groups, rows, p=generator.dirichlet(np.full(groups, 8)))
        slope = slope * generator.lognormal(0, 0.7, groups)[members]
    return X, slope * X[:, 0] + generator.logistic(size=rows) / 2 > 0, members, kind


@dataclass(frozen=True)
class Case:
    rows: int
    train_share: float
    arguments: Mapping[str, Any] = field(default_factory=dict)
    groups: int | None = None
    test: str = "held_out"

    def truth(self, draws: int) -> float:
        generator, scores = np.random.default_rng([ROOT_SEED, 1]), []
        for _ in range(draws):
            groups = self.groups and round(self.groups * self.train_share)
            model = NearestMean().fit(*sample(round(self.rows * self.train_share), groups, generator)[:2])
            X, y, _, kind = sample(500, self.groups and 100, generator)
            chosen = kind == list(SUBGROUPS).index(self.test) if self.test in SUBGROUPS else slice(None)
            scores.append(np.mean(model.predict(X[chosen]) == y[chosen]))
        return float(np.mean(scores))

    def interval(self, number: int) -> tuple[float, float]:
        X, y, groups, kind = sample(self.rows, self.groups, np.random.default_rng([ROOT_SEED, 2, number]))
        subgroups = {"kind": np.array(["common", "third", "tenth"])[kind]} if self.test in SUBGROUPS else None
        keys = {"groups": groups, "subgroups": subgroups, "root_seed": number, "store": None, "progress": False}
        results = tb.compare({"model": NearestMean()}, X, y, **keys, **self.arguments)
        (estimate,) = (level.estimate for level in results.levels if level.test == self.test)
        return estimate.low, estimate.high

    def coverage(self, tables: int = TABLES, fresh_draws: int = FRESH_DRAWS) -> tuple[float, float]:
        """The share of tables whose interval holds the truth, and the mean half-width."""
        truth, (low, high) = self.truth(fresh_draws), np.transpose([self.interval(number) for number in range(tables)])
        return float(np.mean((low <= truth) & (truth <= high))), float(np.mean(high - low) / 2)


def shuffled(rows: int, train: int, test: int) -> Case:
    return Case(rows, train / rows, {"cv": cv.ShuffleSplit(20, train_size=train, test_size=test)})


CASES = {
    "20 shuffle splits: 100 train, 2,000 test, of 20,000": shuffled(20_000, 100, 2000),
    "20 shuffle splits: 1,000 train, 2,000 test, of 6,000": shuffled(6000, 1000, 2000),
    "20 shuffle splits: 4,000 train, 500 test, of 6,000": shuffled(6000, 4000, 500),
    "5 folds repeated 4 times, 600 rows": Case(600, 0.8, {"cv": cv.RepeatedKFold(n_splits=5, n_repeats=4)}),
    "Leave one out, 60 rows": Case(60, 59 / 60, {"cv": cv.LeaveOneOut()}),
    "5 periods without drift, 600 rows": Case(600, 0.5, {"cv": cv.TimeSeriesSplit(5)}),
    **{f"20 resplits, {count} groups of 600 rows": Case(600, 2 / 3, groups=count) for count in (4, 6, 12, 30, 150)},
    "GroupKFold(5), 30 groups": Case(600, 0.8, {"cv": cv.GroupKFold(5)}, 30),
    "Leave one of 6 groups out": Case(600, 5 / 6, {"cv": cv.LeaveOneGroupOut()}, 6),
    **{f"20 resplits, subgroup of {share:.0%} of 600 rows": Case(600, 2 / 3, test=t) for t, share in SUBGROUPS.items()},
}

if __name__ == "__main__":
    chosen = [name for name in CASES if any(part in name for part in sys.argv[1:] or [""])]
    measured = {name: CASES[name].coverage() for name in chosen}
    rows = [[name, f"{share:.1%}", f"{width:.3f}"] for name, (share, width) in measured.items()]
    print(markdown(["Splits", "Coverage", "Half-width"], rows))
