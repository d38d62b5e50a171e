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
    """One row for each claim at each point of a grid. With no claims, one for each pair of models, or else each level.

    Args:
        study: The study to vary.
        grid: Dotted keys, each with its values.
        jobs: Cores to use, or -1 for all.
        client: A Dask client, or a scheduler's address.
        progress: False hides the progress bar, and text titles it.

    Example:
        >>> study = tb.Study(model=tb.MLP(engine="compiled"))
        >>> tb.sweep(study, {"claims.spread.above": [2, 100]}, progress=False)["verdict"].tolist()[::2]
        ['survived', 'died']
    """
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
            results = variant.run(jobs=jobs, client=client, progress="")
            rows += [] if results.tested else [point | level.to_dict() for level in results.levels]
            for finding in results.tested:
                typical = finding.typical
                found = {
                    "claim": finding.name,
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
                    "independent": results.design.independent,
                    "settled": finding.settled,
                }
                rows.append(point | found)
            bar.update()
    return pd.DataFrame(rows)
