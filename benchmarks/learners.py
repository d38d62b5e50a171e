"""Small scikit-learn learners on known populations, scored on fresh draws, resplits and folds of many tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import sklearn
from evidence import ROOT_SEED
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import thornbench as tb
from thornbench.core.records import Array
from thornbench.designs.base import Design
from thornbench.designs.splits import KFold, RandomSplits

ROWS = 300
RESPLITS, FOLDS = RandomSplits(train=200, test=100), KFold(folds=10)
Rows = tuple[Array, Array]


def curved(rows: int, generator: np.random.Generator) -> Rows:
    x = generator.normal(size=(rows, 5))
    return x, x[:, 0] + x[:, 1] * x[:, 2] + generator.logistic(size=rows) / 2 > 0


def thornbury(rows: int, generator: np.random.Generator) -> Rows:
    patients = tb.Thornbury().patients(rows, generator, reorganised=False)
    return patients.inputs, patients.outcomes


def friedman(rows: int, generator: np.random.Generator) -> Rows:
    x = generator.random((rows, 5))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, signal + generator.normal(size=rows)


@dataclass(frozen=True)
class Problem:
    """A steady learner and an unsteady one, a fully grown tree, on one population."""

    sample: Callable[[int, np.random.Generator], Rows]
    is_regression: bool = False

    def score(self, train: Rows, test: Rows) -> list[float]:
        """The steady learner's accuracy or RMSE, the tree's, and their difference."""
        if self.is_regression:
            learners = Ridge(), DecisionTreeRegressor(random_state=0)
        else:
            learners = GaussianNB(), DecisionTreeClassifier(random_state=0)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            made = np.array([learner.fit(*train).predict(test[0]) for learner in learners])
        scores = np.sqrt(np.mean((made - test[1]) ** 2, 1)) if self.is_regression else np.mean(made == test[1], 1)
        return [*scores, scores[0] - scores[1]]


PROBLEMS = {
    "Curved boundary, accuracy": Problem(curved),
    "Thornbury, accuracy": Problem(thornbury),
    "Friedman's function, RMSE": Problem(friedman, is_regression=True),
}
QUANTITIES = ("steady learner", "tree", "difference")


@cache
def population(problem: Problem, train: int, test: int, draws: int) -> Array:
    """Quantities x fresh draws of these sizes."""
    generator = np.random.default_rng([ROOT_SEED, train])
    scores = [problem.score(problem.sample(train, generator), problem.sample(test, generator)) for _ in range(draws)]
    return np.transpose(scores)


def rows_tested(design: Design) -> int:
    return ROWS // FOLDS.folds if design == FOLDS else RESPLITS.test


def fresh(problem: Problem, design: Design, draws: int) -> Array:
    """The population that a design's intervals speak of."""
    return population(problem, ROWS - rows_tested(design), rows_tested(design), draws)


def studies(problem: Problem, design: Design, tables: int, draws: int) -> Array:
    """Quantities x tables x draws. Folds are repeated with a new shuffle once they run out."""
    generator, size, scores = np.random.default_rng([ROOT_SEED, tables]), rows_tested(design), []
    for _ in range(tables):
        x, y = problem.sample(ROWS, generator)
        for draw in range(draws):
            fold = draw % FOLDS.folds if design == FOLDS else 0
            if fold == 0:
                order = generator.permutation(ROWS)
            tested = order // size == fold
            scores.append(problem.score((x[~tested], y[~tested]), (x[tested], y[tested])))
    return np.transpose(scores).reshape(len(QUANTITIES), tables, draws)
