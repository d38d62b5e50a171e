"""Screens of many draws, each as if it were the only one, set against how each claim really fares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thornbench.config.design import Fresh
from thornbench.core.counted import Counted, Tally
from thornbench.core.records import Sample, Task, Trained
from thornbench.core.runs import MODEL, Run, Series
from thornbench.metrics.metric import Metric, accuracy
from thornbench.results import Results
from thornbench.running.training import Training, predictions
from thornbench.screening.claims import screen_exams
from thornbench.screening.resampling import Exam
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.findings import Finding

RESAMPLES = 200
SCREENED = ("spread", "inversion")


def _address(claim: str) -> Series:
    """Where a run keeps a claim's screen: whether it is fragile, then its variance over resamples, if it has one."""
    return Series("", "held_out", f"screen of {claim}")


@dataclass(frozen=True)
class ScreenJob(Training):
    claims: Mapping[str, Claim] = field(default_factory=dict)
    metric: Metric = accuracy

    def identity(self) -> dict[str, Any]:
        rules = {name: claim.model_dump(exclude={"statement", "expect"}) for name, claim in self._screened.items()}
        screen = {"claims": rules, "metric": self.metric.name, "resamples": RESAMPLES}
        return {**super().identity(), "seeds": self.seeds, "screen": screen}

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        run = super().score(task, sample, models)
        exams = {
            test: Exam(rows.outcomes, {MODEL: predictions(task, models, rows)}) for test, rows in sample.tests.items()
        }
        screen = screen_exams(task.outcome, exams, self._screened, self.metric, task.streams, Fresh(), RESAMPLES)
        kept = {}
        for name, found in screen.claims.items():
            pooled = self.claims[name].statistic.scale.pooled(found.resampled)
            pooled = pooled[np.isfinite(pooled)]
            kept[_address(name)] = [float(found.fragile), *([float(pooled.var(ddof=1))] if len(pooled) > 1 else [])]
        return replace(run, scores={**run.scores, **kept})

    @property
    def _screened(self) -> dict[str, Claim]:
        return {name: self.claims[name] for name in SCREENED}


@dataclass(frozen=True)
class Alarms:
    """One claim in one world. `verdict` is what the whole run in that world makes of the claim."""

    finding: Finding
    stored: Sequence[Sequence[float]]
    verdict: str

    @classmethod
    def of(cls, screened: Results, name: str, whole: Results | None = None) -> "Alarms":
        stored = [run.scores[_address(name)] for run in screened.runs[MODEL]]
        return cls(screened.claims[name], stored, (whole or screened).claims[name].verdict)

    @property
    def raised(self) -> Tally:
        """Of the draws on which the claim held."""
        return Tally(int(sum(kept[0] for kept in self.stored)), self.finding.held)

    @property
    def share_seen(self) -> Counted:
        """The mean variance between a draw's resamples over the variance between draws, on the pooling scale."""
        within, pooled = [kept[1] for kept in self.stored if len(kept) > 1], self.finding.pooled
        share = float(np.mean(within)) / pooled.sd**2 if within and pooled and pooled.sd else math.nan
        return Counted(share, int(self.finding.in_pool.sum()), style=".0%")
