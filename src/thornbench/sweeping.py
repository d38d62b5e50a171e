"""One study over a grid of parameters."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import pandas as pd

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.running.runner import progress_bar
from thornbench.study import Study


def sweep(
    study: Study,
    grid: Mapping[str, Iterable[Any]],
    *,
    jobs: int = 1,
    client: Any = None,
    progress: bool | str = True,
) -> pd.DataFrame:
    """One row for each claim at each point of a grid such as {"data.ward_kept": [0, 0.5, 1]}."""
    for key, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The sweep over {key} needs a list of values.")
    axes = {key: list(values) for key, values in grid.items()}
    if not 1 <= math.prod(map(len, axes.values())) <= limits.SWEEP_POINTS:
        raise InputError(f"A sweep takes from 1 to {limits.SWEEP_POINTS:,} points. Change the lists of values.")
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    studies = [study.changed(point) for point in points]  # a bad point fails before any training
    rows = []
    with progress_bar("Sweeping" if progress is True else progress or None, len(points)) as bar:
        for point, variant in zip(points, studies, strict=True):
            for name, finding in variant.run(jobs=jobs, client=client, progress=False).claims.items():
                typical = finding.typical
                found = {
                    "claim": name,
                    "metric": finding.metric.name,
                    "verdict": finding.verdict,
                    "held": finding.held,
                    "draws": finding.draws,
                    "undefined": len(finding.undefined_draws),
                    "typical": typical and typical.value,
                    "low": typical and typical.low,
                    "high": typical and typical.high,
                    "pooled_draws": typical.draws if typical else 0,
                    "reading": finding.reading,
                    "independent": finding.resplit is None,
                }
                rows.append(point | found)
            bar.update()
    return pd.DataFrame(rows)
