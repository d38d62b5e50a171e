"""What running a draw gives, and the long table of scores that runs and score files alike become."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# The long table has one row a score. `draw` and `seed` are whole numbers, and a score is NaN where a run failed.
COLUMNS = ("draw", "seed", "model", "test", "metric", "score")
MODEL, BASELINE = "model", "baseline"
HELD_OUT, SHIFTED = "held_out", "shifted"


class Series(NamedTuple):
    """An address in the long table."""

    model: str
    test: str
    metric: str


@dataclass(frozen=True)
class Diagnostics:
    """Of a binary outcome on one test set. Each is an aggregate: none is about a single row."""

    event_rate: float
    true_variance: float | None  # of accuracy between seeds, less test-set noise; None for one seed
    calibration: Sequence[Sequence[float]]  # the first seed's predicted and observed risk, in bins


@dataclass(frozen=True)
class Run:
    """One job on one draw. Each series has a score for each of `seeds`, in order."""

    draw: int
    seeds: range
    scores: Mapping[Series, Sequence[float]]
    diagnostics: Mapping[str, Diagnostics] = field(default_factory=dict)  # by test set
    notes: Sequence[str] = ()
    seconds: float = 0.0
    versions: Mapping[str, str] = field(default_factory=dict)
    notebook: str | None = None  # the first seed's executed notebook, where the experiment is one
    files: Mapping[str, str] = field(default_factory=dict, compare=False)  # how it used each path, if it was watched


Runs = Mapping[str, Sequence[Run]]  # by model


def parent_of(test: str) -> str | None:
    """The test set that a subgroup is a part of, as "held_out/sex=F" is of "held_out"."""
    parent, _, part = test.partition("/")
    return parent if parent and "=" in part else None


def whole_tests(tests: Sequence[str]) -> list[str]:
    """Those that are not a subgroup of another."""
    known = set(tests)
    return [test for test in tests if parent_of(test) not in known]
