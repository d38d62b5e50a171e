"""Results made straight from a long table, with no file or training between."""

import numpy as np
import pandas as pd

import thornbench as tb
from thornbench.core.runs import COLUMNS
from thornbench.designs.base import Fresh
from thornbench.metrics.scoring import as_metric
from thornbench.verdicts.rules import VERDICTS, EveryDraw, Totals


def long_table(scores, metric="accuracy"):
    """From a mapping of model, or of (model, test), to a score or a list of seeds' scores for each draw."""
    rows = [
        (draw, seed, *((key, "held_out") if isinstance(key, str) else key), metric, float(score))
        for key, draws in scores.items()
        for draw, seeds in enumerate(draws, 1)
        for seed, score in enumerate(np.atleast_1d(seeds), 1)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def judged(scores, metric="accuracy", design=None, **claims):
    metric, claims = as_metric(metric), {name: tb.Claim(**fields) for name, fields in claims.items()}
    metrics = dict.fromkeys([metric, *(claim.metric for claim in claims.values() if claim.metric)])
    return tb.Results(long_table(scores, metric.name), claims, list(metrics), design or Fresh())


def verdict(held, draws, share):
    return VERDICTS[int(EveryDraw(required_share=share).verdict(Totals.of_tally(held, draws)))]


def said(printable):
    """What it prints, however that is wrapped."""
    return " ".join(str(printable).split())


def noise(draws, sd=0.01, seed=0):
    """Values whose mean is exactly zero and whose SD is exactly this."""
    values = np.random.default_rng(seed).normal(size=draws)
    return (values - values.mean()) / values.std(ddof=1) * sd


def ahead_by(gain, draws=20, sd=0.01):
    """Scores of two models, of which "a" leads "b" by this mean and SD."""
    level = 0.6 + noise(draws, seed=1)
    return {"a": level + gain + noise(draws, sd), "b": level}
