"""Verdicts on scores made elsewhere."""

from pathlib import Path
from typing import Any

import pandas as pd

from thornbench.compat.defaults import DEFAULT_CLAIMS
from thornbench.config.design import Fresh
from thornbench.core.records import SIDES
from thornbench.scoring.metrics import accuracy, as_metric
from thornbench.verdicts.claims import Claim, metrics_in_use
from thornbench.verdicts.results import Results


def judge_scores(source: Any, claims: Any, metric: Any, design: Any) -> Results:
    frame = pd.read_csv(source.path, float_precision="round_trip") if hasattr(source, "path") else source
    claims = {name: Claim.model_validate(claim) for name, claim in (claims or DEFAULT_CLAIMS).items()}
    metrics = metrics_in_use(claims, metric or accuracy)
    parts = [
        frame[["draw", "seed"]].assign(model=model, test=side, metric=each.name, score=frame[column])
        for each in metrics
        for model, prefix in (("model", ""), ("baseline", "baseline_"))
        for side in SIDES
        if (column := prefix + side + ("" if each is metrics[0] else f"_{each.name}")) in frame
    ]
    return Results(pd.concat(parts, ignore_index=True), claims, metrics, design or Fresh())


def judge(scores: Any, claims: Any = None, *, metric: Any = None, resplit: Any = None) -> Results:
    scores = pd.read_csv(scores) if isinstance(scores, str | Path) else scores
    return judge_scores(scores, claims, as_metric(metric), resplit)
