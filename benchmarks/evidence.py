"""Real Thornbury draws, and tables cut from Thornbury, for the simulations to judge."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import thornbench as tb

ROOT_SEED = 2024
CLAIMS = {
    "spread_ratio": tb.Claim(statistic="spread_ratio", above=2),
    "sd_ratio": tb.Claim(statistic="sd_ratio", above=2),
    "correlation": tb.Claim(statistic="correlation", below=-0.5),
    "rank_correlation": tb.Claim(statistic="rank_correlation", below=-0.5),
    "selection_gain": tb.Claim(statistic="selection_gain", above=0),
    "gap": tb.Claim(statistic="gap", above=0),
    "advantage": tb.Claim(statistic="advantage", above=0),
    "score": tb.Claim(statistic="score", above=0.5),
}
Findings = dict[str, tb.Finding]


def findings(data: Any, draws: int, seeds: int = 20, root_seed: int = ROOT_SEED) -> Findings:
    """Every built-in statistic, on the compiled engine with a logistic baseline."""
    with tempfile.TemporaryDirectory() as store:
        models = {"model": tb.MLP(engine="compiled"), "baseline": tb.Logistic()}
        study = tb.Study(data=data, claims=CLAIMS, root_seed=root_seed, store=store, **models)
        return study.run(draws, seeds, progress=False).claims


def table(world: tb.Thornbury, source_rows: int, shifted_rows: int, number: int) -> tb.Table:
    """One table of this world's patients, to be resplit at the world's own sizes."""
    generator = np.random.default_rng([ROOT_SEED, source_rows, number])
    features, years = ["vitals", "labs", "ward"], []
    for year, rows in enumerate((source_rows, shifted_rows)):
        patients = world.patients(rows, generator, reorganised=bool(year))
        years.append(pd.DataFrame(patients.inputs, columns=features).assign(outcome=patients.outcomes, year=year))
    sizes = {"train": world.train, "held_out": world.held_out, "shifted": world.shifted}
    frame = pd.concat(years, ignore_index=True)
    return tb.Table(frame, outcome="outcome", features=features, shift={"column": "year", "from": 1}, **sizes)


def subset(finding: tb.Finding, chosen: Iterable[int]) -> tb.Finding:
    """The finding that a study of only these draws would have given."""
    pairs = [finding.evidence.pairs[index] for index in chosen]
    return replace(finding, evidence=replace(finding.evidence, draw_numbers=np.arange(1, len(pairs) + 1), pairs=pairs))


def markdown(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    header = list(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])
