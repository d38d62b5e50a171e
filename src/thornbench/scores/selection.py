"""The scores of a file in some metrics: first where each one is, and then the long table of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import COLUMNS, HELD_OUT, MODEL, Series
from thornbench.designs.base import Design
from thornbench.display.counted import listed
from thornbench.display.notes import Note
from thornbench.io.labels import normalized
from thornbench.io.sheet import Sheet
from thornbench.metrics.metric import Metric
from thornbench.metrics.ranges import outside_range, why_outside
from thornbench.scores.design import clusters_of, design_of, refuse_metrics_of_many_rows
from thornbench.scores.keys import groups_in
from thornbench.scores.layout import ScoreColumn, UnclearError
from thornbench.scores.metric import name_in_file, refuse_mixed_units, tests_in_other_metrics
from thornbench.scores.rows import Rows
from thornbench.scores.two_sides import column_name
from thornbench.scores.values import scores_in

RUN, SERIES = list(COLUMNS[:-1]), list(Series._fields)
UNREAD = "No claim uses the column {subject}, which cannot be read and was left out ({why})."
STRAY = "Most runs on {subject} are in another metric, so its scores in {metric} were left out."


@dataclass(frozen=True)
class _Piece:
    """The cells of one column that are in one metric."""

    column: ScoreColumn
    metric: Metric
    rows: Array


class Selection:
    """The places of a file's scores in some metrics. Scores whose metric it does not name are in the first.

    The models and test sets are known before any score is read, so that claims can choose among them.
    """

    def __init__(self, rows: Rows, metrics: Sequence[Metric], design: Design | None, notes: list[str]) -> None:
        self._rows, self._metrics, self._origin, self._notes = rows, metrics, rows.table.origin, notes
        self._pieces = self._all_pieces()
        self._cells = self._with_draws_and_seeds(self._addresses(), design)
        self.models: list[str] = self._cells["model"].dropna().unique().tolist()
        self.tests: list[str] = self._cells["test"].dropna().unique().tolist()
        seeds = self._cells.groupby("draw")["seed"].nunique()
        self._require_size(len(seeds))
        notes += [*_near_twins(self.models, "models"), *_near_twins(self.tests, "test sets")]
        self.most_seeds = int(seeds.to_numpy().max(initial=0))
        if rows.layout.has_sides and seeds.min() < seeds.max():
            notes.append(
                f"Draws have from {seeds.min()} to {seeds.max()} seeds. Were failed seeds left out? "
                "A spread ratio depends on the count of seeds; an SD ratio does not."
            )
        self._note_tests_left_out()
        self.design = design_of(rows, design, len(seeds), notes)
        refuse_metrics_of_many_rows(rows, self.design, [piece.metric for piece in self._pieces])
        self.clusters = clusters_of(rows, self._cells, self.design, notes)

    def long_table(self, needed: Collection[Series]) -> pd.DataFrame:
        """Read the scores. Those that are not `needed` are there too, if they can be read."""
        scores = self._scores(needed)
        if not scores["score"].notna().any():
            raise UnclearError(f"{self._origin}: column '{self._pieces[0].column.name}' has no scores.")
        scores = self._one_score_a_run(scores)
        if "attempt" in scores:
            scores = self._with_attempts_averaged(scores)
        for metric in self._metrics:
            refuse_mixed_units(scores, metric, self._origin)
        names = {key: scores[key].cat.categories.take(scores[key].cat.codes) for key in SERIES}
        return scores[list(COLUMNS)].astype({"draw": "int64", "seed": "int64"}).reset_index(drop=True).assign(**names)

    def _all_pieces(self) -> list[_Piece]:
        rows = self._rows
        if len(rows.keys) * len(rows.unnamed) > limits.SCORES:
            raise InputError(f"{self._origin} is over the limit of {limits.SCORES:,} scores. Use `where`.")
        pieces = [piece for metric in self._metrics for piece in self._pieces_in(metric)]
        if not pieces:
            wanted = listed(f"'{metric.name}'" for metric in self._metrics)
            has = f" Its metrics are {listed(rows.metric_names)}." if "metric" in rows.keys else ""
            raise UnclearError(f"{self._origin} has no scores in {wanted}.{has}")
        return pieces

    def _pieces_in(self, metric: Metric) -> list[_Piece]:
        rows, chosen = self._rows, np.ones(len(self._rows.keys), bool)
        columns = rows.unnamed if metric is self._metrics[0] else []
        written = name_in_file(metric, rows.metric_names) if not columns or rows.layout.has_sides else None
        if written:
            has_metric_column = "metric" in rows.keys
            columns = [each for each in rows.layout.scores if has_metric_column or each.says.get("metric") == written]
            chosen = self._rows_in(written)
        return [_Piece(column, metric, np.flatnonzero(chosen)) for column in columns if chosen.any()]

    def _rows_in(self, metric: str) -> Array:
        """Mark the rows that have, or should have had, a score in this one of the file's metrics."""
        rows, keys = self._rows, self._rows.keys
        own = rows.in_metric(metric)
        chosen = np.ones(len(keys), bool)
        if "metric" in keys:  # which a failed run may leave empty
            chosen = own | keys["metric"].isna().to_numpy()
        if "test" not in keys:
            return chosen
        elsewhere, scored = tests_in_other_metrics(rows, metric), set(keys["test"][own])
        self._notes += [Note(STRAY, test, metric=metric) for test in sorted(elsewhere & scored)]
        if "metric" in keys or len(self._metrics) > 1:  # where no run has this metric, none has failed in it
            elsewhere |= set(keys["test"].cat.categories) - scored
        return chosen & ~keys["test"].isin(elsewhere).to_numpy()

    def _addresses(self) -> pd.DataFrame:
        """Make a row for each score: its place in the long table, its piece, and its row in the file."""
        keys, sizes = self._rows.keys, [len(piece.rows) for piece in self._pieces]
        rows = np.concatenate([piece.rows for piece in self._pieces])
        addresses = {"row": rows, "piece": np.repeat(np.arange(len(sizes)), sizes)}
        addresses |= {key: keys[key].to_numpy()[rows] for key in ("draw", "seed", "attempt") if key in keys}
        if self._rows.layout.is_search:
            addresses["draw"] = np.repeat([int(piece.column.says["draw"]) for piece in self._pieces], sizes)
        for key, default in (("model", MODEL), ("test", HELD_OUT), ("metric", "")):
            addresses[key] = union_categoricals([self._names(piece, key, default) for piece in self._pieces])
        return pd.DataFrame(addresses, copy=False)

    def _names(self, piece: _Piece, key: str, default: str) -> pd.Categorical:
        name = piece.metric.name if key == "metric" else piece.column.says.get(key)
        if name is None and key in self._rows.keys:
            return self._rows.keys[key].array.take(piece.rows)
        return pd.Categorical.from_codes(np.zeros(len(piece.rows), np.int8), pd.Index([name or default], dtype=str))

    def _with_draws_and_seeds(self, cells: pd.DataFrame, design: Design | None) -> pd.DataFrame:
        """Number the rows of a file that does not: as draws, or as the seeds of one sample."""
        if "draw" not in cells and "seed" not in cells:
            count = cells.groupby([*SERIES, *cells.filter(["attempt"])], dropna=False, observed=True).cumcount() + 1
            is_models_by_tests = count.max() == 1 and cells["test"].nunique() > 1
            if not (design or is_models_by_tests or self._rows.layout.is_cross_validation):
                raise UnclearError(
                    f"{self._origin} has no column called draw, question or seed. Name one, or if each row is one, "
                    "give the design: fresh, questions, one_sample, kfold:FOLDS or resplit:TRAIN:TEST."
                )
            cells["seed" if design and design.one_draw else "draw"] = count
        elif "draw" not in cells and design and not design.independent and not design.one_draw:
            raise UnclearError(f"{self._origin} has seeds, and no column called draw to hold the {design.unit}.")
        return cells.assign(**{key: 1 for key in ("draw", "seed") if key not in cells})

    def _note_tests_left_out(self) -> None:
        every = self._rows.keys["test"].cat.categories if "test" in self._rows.keys else ()
        left_out = [test for test in every if test not in self.tests]
        if left_out:
            metrics = listed((metric.name for metric in self._metrics), last="or")
            self._notes.append(f"Test sets with no score in {metrics} were left out: {listed(left_out)}.")

    def _require_size(self, draws: int) -> None:
        models, tests = len(self.models), len(self.tests)
        sizes = {
            "scores": (len(self._cells), limits.SCORES),
            "draws": (draws, limits.DRAWS),
            "models times test sets": (models * tests, limits.SCORE_SERIES),
            "pairs of models": (models * (models - 1) // 2, limits.PAIRS),
        }
        for what, (count, limit) in sizes.items():
            if count > limit:
                raise InputError(
                    f"{self._origin} has {count:,} {what}, over the limit of {limit:,}. Choose some with --where."
                )

    def _scores(self, needed: Collection[Series]) -> pd.DataFrame:
        """Give the cells their scores, and leave out the columns that are not needed and cannot be read."""
        cells = self._cells
        firsts = cells[~pd.Series(groups_in(cells[["piece", *SERIES]])).duplicated().to_numpy()]
        present = [Series(*names) for names in firsts[SERIES].itertuples(index=False)]
        absent = set(needed) - set(present)
        if absent and self._rows.layout.has_sides:
            name = column_name(min(absent), self._metrics[0].name)
            raise InputError(f"{self._origin}: there is no column '{name}'. Add it, or check its spelling.")
        # A test set that lacks the main metric is judged in another.
        needed = {*needed, *(each for each in present if each._replace(metric=self._metrics[0].name) in absent)}
        needed_pieces = set(firsts["piece"][[each in needed for each in present]])
        scores = []
        for number, piece in enumerate(self._pieces):
            try:
                scores.append(self._read(piece))
            except InputError as error:
                if number in needed_pieces:
                    raise
                self._notes.append(Note(UNREAD, piece.column.name, why=str(error).partition(". ")[0].rstrip(".")))
                scores.append(np.full(len(piece.rows), np.nan))
        is_kept = np.array([number in needed_pieces or not np.isnan(each).all() for number, each in enumerate(scores)])
        cells = cells.assign(score=np.concatenate(scores))
        return cells if is_kept.all() else cells[is_kept[cells["piece"]]]

    def _read(self, piece: _Piece) -> Array:
        rows, column, places = self._rows, piece.column.name, piece.rows
        if not rows.table.places(column):
            raise UnclearError(f"{self._origin}: there is no column '{column}'.")
        finished, wanted = ~rows.unfinished[places], np.zeros(len(rows.keep), bool)
        wanted[np.flatnonzero(rows.keep)[places[finished]]] = True
        scores = np.full(len(places), np.nan)
        if not finished.any():
            return scores
        stored = rows.table.numbers(column)
        if stored is None:
            # Other columns of scores may show which mark is the decimal.
            beside = [other.name for other in rows.unnamed[:4] if len(rows.table.places(other.name)) == 1]
            values = scores_in(rows.table.select([column, *beside]).only(wanted), column, rows.source.decimal)
        else:
            values = stored[wanted]
        is_negated = (values < 0).any() and not (values > 0).any()
        if rows.layout.is_from_scikit_learn and piece.metric.higher_is_better is False and is_negated:
            self._notes.append(f"scikit-learn negates an error, so the sign of {piece.metric.label} was removed.")
            values = 0.0 - values
        outside = outside_range(values, piece.metric)
        if outside.any():
            remedy = "For another metric, give --metric NAME, and for your own --higher-is-better or --lower-is-better."
            problem = f"{why_outside(values[outside], piece.metric)} {remedy}"
            raise Sheet(self._origin, {}, rows.lines[places[finished]]).error(column, outside, problem)
        scores[finished] = values
        return scores

    def _one_score_a_run(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Refuse two scores for a run. Rows with no score are left out if they repeat a run, or name none."""
        rows = self._rows
        failed, nameless = scores["score"].isna(), scores[RUN].isna().any(axis=1)
        if (nameless & ~failed).any():
            first = scores[nameless & ~failed].iloc[0]
            key = first[RUN].isna().idxmax()
            role = key if key in rows.layout.keys else "question"
            raise UnclearError(
                f"{self._origin}: column '{rows.layout.keys[role][0]}', line {rows.lines[first['row']]}: "
                f"a score with no {role}. Fill it in, or remove the row if it is a summary."
            )
        runs = pd.Series(groups_in(scores.filter([*RUN, "attempt"])), scores.index)
        if np.bincount(runs).max() == 1 and not nameless.any():
            return scores
        again = pd.concat([runs[~failed], runs[failed]]).duplicated().reindex(scores.index)
        if (again & ~failed).any():
            lines = rows.lines[scores["row"][~failed & (runs == runs[again & ~failed].iloc[0])]]
            raise UnclearError(
                f"{self._origin}, line {lines[1]}: this repeats the {listed(rows.layout.keys) or 'run'} of line "
                f"{lines[0]}. Keep one row for each, choose rows with --where, or name the column that tells them "
                "apart: as the seed for separately trained models, or as the attempt for repeated answers."
            )
        left_out = nameless | again
        count = scores["row"][left_out].nunique()
        self._notes.append(
            f"Rows with no score were left out, as they name no run or one that was run again: {count:,}."
        )
        return scores[~left_out]

    def _with_attempts_averaged(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Give each run the mean of its attempts. It has failed if they all did."""
        by_run = scores["score"].groupby(groups_in(scores[RUN]))
        means = by_run.transform("mean")
        if failed := int((scores["score"].isna() & means.notna()).sum()):
            self._notes.append(
                f"Of {len(scores):,} attempts, {failed:,} failed and are not in the means of the others. "
                "If a failure is a wrong answer, give it a score."
            )
        return scores.assign(score=means)[(by_run.cumcount() == 0).to_numpy()]


def _near_twins(names: list[str], kind: str) -> list[str]:
    """Note names that are nearly alike, since a slip in one row would quietly make a model of its own."""
    template = "'{twin}' and '{subject}' count as different " + kind + ". If they are one, spell them alike."
    first: dict[str, str] = {}
    notes: list[str] = []
    for name in names:
        twin = first.setdefault(normalized(name).casefold().rstrip(".,;"), name)
        if twin != name:
            notes.append(Note(template, name, twin=twin))
    return notes
