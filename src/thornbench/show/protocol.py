"""What this package reads of a `Results`, which sits above it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from thornbench.config.design import Design
from thornbench.data.summary import CohortSummary
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.overall import Overall
from thornbench.verdicts.ranking import Level, Ranking


@dataclass(frozen=True)  # so that a property may stand for each of these
class Shown(Protocol):
    design: Design
    unit: str
    draws: int
    seed_range: tuple[int, int]
    cohort: CohortSummary | None
    metric: Metric
    models: list[str]
    tests: list[str]
    levels: list[Level]
    rankings: list[Ranking]
    pairs: Sequence[Finding]
    stated: Mapping[str, Claim]
    claims: dict[str, Finding]
    tested: Sequence[Finding]
    unexpected: list[Finding]
    caveats: list[str]
    assume: str | None
    assumptions: list[str]
    metrics: Sequence[Metric]
    all_rankings: list[Ranking]
    overall: Overall | None
    failed: dict[str, int]
    copied: bool
    masked: Sequence[str]
    test_rows: Mapping[str, tuple[int, int]]
    shown_design: Design
