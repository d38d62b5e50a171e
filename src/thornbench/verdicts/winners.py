"""What to expect on fresh data of a model that was picked for having the best score. docs/methods.md has the method."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thornbench.core.records import Array
from thornbench.display.counted import Counted
from thornbench.verdicts.ranking import Ranking

READINGS = 500  # each is made twice, with opposite luck
FEWEST_MODELS = 3  # the interval of the better of two still covers as it should
WORTH_SAYING = 1 / 3  # standard errors of flattery


@dataclass(frozen=True)
class Winner:
    """The top row of a ranking of `among` models. Its `estimate` is its `plain` level, corrected for the picking."""

    test: str
    model: str
    estimate: Counted
    plain: Counted
    among: int
    is_flattered: bool  # by enough to matter

    def to_dict(self) -> dict[str, Any]:
        numbers = {name: getattr(self.estimate, name) for name in ("value", "low", "high", "draws")}
        return {"test": self.test, "model": self.model, **numbers}


def winner_of(ranking: Ranking) -> Winner | None:
    """None where the top row has no interval, since nothing then says how lucky it could have been."""
    best = ranking.levels[0]
    plain = best.estimate
    if plain.value is None or plain.low is None or plain.high is None:
        return None
    rivals = np.flatnonzero(np.isfinite(ranking.behind_the_best))
    levels = [ranking.levels[place] for place in rivals]
    deviations = np.array([level.deviations for level in levels])
    covariance = deviations @ deviations.T + np.diag([level.seed_variance for level in levels])
    flattery = _flattery(-ranking.behind_the_best[rivals], covariance)
    lowest, highest = best.metric.bounds
    if best.metric.higher_is_better:
        value, low, high = plain.value - flattery, max(plain.low - flattery, min(lowest, plain.low)), plain.high
    else:
        value, low, high = plain.value + flattery, plain.low, min(plain.high + flattery, max(highest, plain.high))
    matters = len(levels) >= FEWEST_MODELS and flattery > WORTH_SAYING * np.sqrt(covariance[0, 0])
    estimate = replace(plain, value=min(max(value, low), high), low=low, high=high)
    return Winner(best.test, best.model, estimate, plain, len(ranking.levels), bool(matters))


def _flattery(merits: Array, covariance: Array) -> float:
    """How far the merit of the first, which is zero, overstates that of whichever model is picked as the best.

    With luck of this covariance added to pick a model and taken away to read it, the picking and the reading are
    independent, as they would be on two samples of data.
    """
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(min=0)) @ axes.T
    luck = np.random.default_rng(0).standard_normal((READINGS, len(merits))) @ root
    luck = np.concatenate([luck, -luck])
    picked = (merits + luck).argmax(axis=1)
    readings = merits[picked] - luck[np.arange(len(luck)), picked]
    return max(0.0, -float(readings.mean()))
