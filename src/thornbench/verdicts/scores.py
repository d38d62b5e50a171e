"""The scores table, the waist of the library: one row for each seed of each draw."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from thornbench.config.schema import Schema, StudyPath
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import SIDES
from thornbench.data.files import cells
from thornbench.data.files.formats import read
from thornbench.scoring.metrics import Metric
from thornbench.verdicts.claims import Claim, metrics_in_use

BASELINE_SIDES = tuple(f"baseline_{side}" for side in SIDES)


class ScoresFile(Schema):
    """Scores made elsewhere, in place of data and a model."""

    positional = ("path",)

    kind: Literal["scores"] = "scores"
    path: StudyPath
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None


def column_name(side: str, metric: Metric, study_metric: Metric) -> str:
    """`shifted` in the study's metric, `shifted_auroc` in another."""
    return side if metric.name == study_metric.name else f"{side}_{metric.name}"


def claim_columns(claim: Claim, study_metric: Metric) -> tuple[str, str]:
    """The columns that hold the two arguments of a claim's statistic."""
    metric = claim.metric or study_metric
    first = "baseline_shifted" if claim.statistic.against_baseline else "held_out"
    return column_name(first, metric, study_metric), column_name("shifted", metric, study_metric)


def read_scores(source: ScoresFile | pd.DataFrame, claims: Mapping[str, Claim], metric: Metric) -> pd.DataFrame:
    """Validated scores with every column that these claims need, sorted by draw and seed."""
    metrics = metrics_in_use(claims, metric)
    known = [column_name(side, each, metric) for each in metrics for side in (*SIDES, *BASELINE_SIDES)]
    needed = {*SIDES, *(name for claim in claims.values() for name in claim_columns(claim, metric))}
    needed |= {column_name(side, each, metric) for each in metrics for side in SIDES}
    names = list(dict.fromkeys(known))
    wanted = ["draw", "seed", *(name for name in names if name in needed)]
    if isinstance(source, pd.DataFrame):
        sheet, decimal = read(source, wanted, also=names.__contains__), None
    else:
        sheet, decimal = read(source.path, wanted, source.encoding, source.sheet, source.decimal, names.__contains__), source.decimal
    columns = {}
    for name in ("draw", "seed", *(name for name in names if name in sheet.columns)):
        is_score = name in names
        remedy = "Write each score as a plain number." if is_score else f"Number the {name}s 1, 2, 3 and so on."
        values = cells.numbers(sheet, name, decimal, remedy)
        if (empty := np.isnan(values)).any():
            raise sheet.error(name, empty, "empty or NaN, as when training diverges. Fill it in, or remove the row.")
        if not is_score and (wrong := (values % 1 != 0) | (values < 0) | (values > 2**53)).any():
            raise sheet.error(name, wrong, f"not a whole number from 0 to 2^53. {remedy}")
        columns[name] = values if is_score else values.astype(np.int64)
    scores = pd.DataFrame(columns)
    if (repeated := scores.duplicated(["draw", "seed"]).to_numpy()).any():
        draw, seed = scores[["draw", "seed"]].to_numpy()[repeated.argmax()]
        raise sheet.error("seed", repeated, f"draw {draw}, seed {seed} is repeated. Keep one row for each.")
    seeds = scores.groupby("draw").size()
    if seeds.min() < 2:
        raise InputError(f"{sheet.origin}: draw {seeds.idxmin()} has one seed. Each draw needs at least 2 seeds.")
    if len(seeds) > limits.DRAWS:
        raise InputError(f"{sheet.origin} is over the limit of {limits.DRAWS:,} draws.")
    return scores.sort_values(["draw", "seed"], ignore_index=True)


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which no text can become a spreadsheet formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    text_columns: Sequence[str] = frame.select_dtypes(exclude="number").columns
    safe = frame.assign(**{name: frame[name].map(as_text) for name in text_columns})
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")
