"""A file's runs as the long table. Only the scores that are needed have to be there, and to be sound."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from thornbench.config.design import Design
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.runs import COLUMNS, HELD_OUT, MODEL, Series
from thornbench.data.columns import listed
from thornbench.io.sheet import Opened
from thornbench.metrics.metric import Metric
from thornbench.scores.layout import Layout, UnclearError, Value
from thornbench.scores.names import written_for
from thornbench.scores.rows import Rows
from thornbench.scores.values import refuse_mixed_units, scores_in

RUN = list(COLUMNS[:-1])


@dataclass(frozen=True)
class Runs:
    file: Opened
    layout: Layout
    rows: Rows
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def metric_names(self) -> list[str]:
        """As the file writes them, in its metric column or its headings."""
        names = self.rows.keys["metric"] if "metric" in self.rows.keys else [v.metric for v in self.layout.values]
        return [name for name in dict.fromkeys(names) if isinstance(name, str)]

    @property
    def unnamed(self) -> list[Value]:
        """The columns of scores whose metric the file does not say."""
        return [] if "metric" in self.rows.keys else [value for value in self.layout.values if not value.metric]

    def addresses(self, metrics: Sequence[Metric], design: Design | None) -> pd.DataFrame:
        """A row for each score in these metrics: its place in the long table, its column and its row in the file."""
        if len(self.rows.keys) * len(self.unnamed) > limits.SCORES:
            raise InputError(f"{self.file.origin} is over the limit of {limits.SCORES:,} scores. Use `where`.")
        pieces = [piece for metric in metrics for piece in self._pieces(metric, metric is metrics[0])]
        if not pieces:
            wanted = listed([f"'{metric.name}'" for metric in metrics])
            has = f" Its metrics are {listed(self.metric_names)}." if "metric" in self.rows.keys else ""
            raise UnclearError(f"{self.file.origin} has no scores in {wanted}.{has}")
        found = pd.concat(pieces, ignore_index=True)
        if "draw" not in found and "seed" not in found:
            if design is None:
                raise UnclearError(f"{self.file.origin} has no column called draw or seed.")
            found["seed" if design.one_draw else "draw"] = found.groupby(RUN[2:], dropna=False).cumcount() + 1
        elif "draw" not in found and design and not design.independent and not design.one_draw:
            raise UnclearError(f"{self.file.origin} has seeds, and no column called draw to hold the {design.unit}.")
        return found.assign(**{key: 1 for key in ("draw", "seed") if key not in found})

    def _pieces(self, metric: Metric, is_main: bool) -> Iterator[pd.DataFrame]:
        keys = self.rows.keys.assign(row=np.arange(len(self.rows.keys)))
        if is_main and self.unnamed and not self.layout.is_released:
            values = self.unnamed
        elif (written := written_for(metric, self.metric_names)) and "metric" in keys:
            keys, values = keys[keys["metric"] == written], self.layout.values
        else:
            values = [value for value in self.layout.values if written and value.metric == written]
            values = values or (self.unnamed if is_main else [])
        for value in values:
            defaults = {key: name for key, name in (("model", MODEL), ("test", HELD_OUT)) if key not in keys}
            given = {key: name for key, name in value._asdict().items() if name is not None}
            yield keys.assign(**defaults | given | {"metric": metric.name})

    def table(self, addresses: pd.DataFrame, metrics: Sequence[Metric], needed: Collection[Series]) -> pd.DataFrame:
        by_name = {metric.name: metric for metric in metrics}
        is_needed = pd.MultiIndex.from_frame(addresses[RUN[2:]]).isin(list(needed)) | addresses[RUN[2:]].isna().any(
            axis=1
        )
        found, unread = addresses.assign(score=np.nan, needed=is_needed, read=True), []
        for (column, name, wanted), part in found.groupby(["column", "metric", "needed"], sort=False):
            try:
                found.loc[part.index, "score"] = self._scores(column, part["row"].to_numpy(), by_name[name])
            except InputError as error:
                if wanted:
                    raise
                unread.append(str(error).removeprefix(f"{self.file.origin}: ").partition(". ")[0])
                found.loc[part.index, "read"] = False
        if unread:
            others = f" The same goes for {len(unread) - 1:,} more." * (len(unread) > 1)
            self.notes.append(f"Scores that no claim uses were left out ({unread[0].rstrip('.')}).{others}")
        has_scores = found.groupby(RUN[2:], dropna=False)["score"].transform("count") > 0
        found = self._one_score_a_run(found[found["read"] & (found["needed"] | has_scores)])
        if not found["score"].notna().any():
            raise UnclearError(f"{self.file.origin}: column '{addresses['column'].iloc[0]}' has no scores.")
        for metric in metrics:
            refuse_mixed_units(found, metric, self.file.origin)
        kinds = {"draw": "int64", "seed": "int64"} | dict.fromkeys(RUN[2:], str)
        return found[list(COLUMNS)].astype(kinds).reset_index(drop=True)

    def _scores(self, column: str, rows: np.ndarray, metric: Metric) -> np.ndarray:
        if not self.file.places(column):
            raise UnclearError(f"{self.file.origin}: there is no column '{column}'.")
        # Other columns of scores may show which mark is the decimal.
        beside = [value.column for value in self.unnamed[:4] if len(self.file.places(value.column)) == 1]
        sheet, wanted = self.file.select([column, *beside]), np.zeros(len(self.rows.keep), bool)
        finished = ~self.rows.unfinished[rows]
        wanted[np.flatnonzero(self.rows.keep)[rows[finished]]] = True
        scores = np.full(len(rows), np.nan)
        if finished.any():
            scores[finished] = scores_in(sheet.only(wanted), column, metric, self.decimal)
        return scores

    def _one_score_a_run(self, found: pd.DataFrame) -> pd.DataFrame:
        lines = self.file.fetch([])[1][self.rows.keep]
        failed, nameless = found["score"].isna(), found[RUN].isna().any(axis=1)
        if (wrong := found[nameless & ~failed]).size:
            key = wrong[RUN].iloc[0].isna().idxmax()
            raise UnclearError(
                f"{self.file.origin}: column '{self.layout.keys[key][0]}', line {lines[wrong['row'].iloc[0]]}: "
                f"a score with no {key}. Fill it in, or remove the row if it is a summary."
            )
        again = failed & found.assign(failed=failed).sort_values("failed", kind="stable").duplicated(RUN)
        if count := found["row"][nameless | again].nunique():
            self.notes.append(f"Failed runs that were run again, or that do not say what they were: {count:,}.")
        found = found[~nameless & ~again]
        if (repeated := found[found.duplicated(RUN)]).size:
            first = repeated.iloc[0]
            run = ", ".join(f"{key} {self._shown(key, first[key])}" for key in RUN if key in self.rows.keys)
            raise UnclearError(
                f"{self.file.origin}, line {lines[first['row']]}: {run or 'a run'} is repeated. "
                "Keep one row for each, name the column that tells them apart, or choose rows with --where."
            )
        return found

    def _shown(self, key: str, value: object) -> str:
        number = int(value) if isinstance(value, float | np.number) else None
        return f"'{value}'" if number is None else (key == "draw" and self.rows.draw_labels.get(number)) or str(number)
