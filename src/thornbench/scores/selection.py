"""The scores of a file in some metrics: first where each one is, and then the long table of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from thornbench.compat.columns import column_name
from thornbench.config.design import Design, Fresh
from thornbench.core import limits
from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.core.notes import Note
from thornbench.core.records import Array
from thornbench.core.runs import BASELINE, COLUMNS, HELD_OUT, MODEL, Series
from thornbench.io.sheet import Sheet
from thornbench.metrics.metric import Metric
from thornbench.scores.advice import Advice
from thornbench.scores.design import clusters_of, design_of, doubts
from thornbench.scores.keys import groups_in
from thornbench.scores.layout import ScoreColumn, UnclearError
from thornbench.scores.metric import refuse_mixed_units, require_range, scores_in, written_for
from thornbench.scores.rows import Rows
from thornbench.scores.sources import OpenedScores

RUN, SERIES = list(COLUMNS[:-1]), list(Series._fields)


@dataclass(frozen=True)
class LongTable:
    table: pd.DataFrame
    notes: list[str]
    draw_labels: dict[int, str]
    clusters: dict[int, str]


@dataclass(frozen=True)
class _Piece:
    """The cells of one column that are in one metric."""

    column: ScoreColumn
    metric: Metric
    rows: Array


class Selection:
    """Which models and test sets there are is known before any score is read, so that claims can choose among them."""

    def __init__(
        self,
        rows: Rows,
        metrics: Sequence[Metric],
        design: Design | None,
        source: OpenedScores,
        advice: Advice,
        notes: Sequence[str],
        tests_in: Mapping[str, Collection[str]],
    ) -> None:
        self._rows, self._metrics, self._decimal, self._advice = rows, metrics, source.decimal, advice
        self._origin, self._notes = rows.table.origin, [*rows.notes, *notes]
        self._pieces = self._all_pieces(tests_in)
        self._cells = self._with_draws_and_seeds(self._addresses(), design)
        self.models: list[str] = self._cells["model"].dropna().unique().tolist()
        self.tests: list[str] = self._cells["test"].dropna().unique().tolist()
        seeds = self._cells.groupby("draw")["seed"].nunique()
        self._require_size(len(seeds))
        self._notes += [*_near_twins(self.models, "models"), *_near_twins(self.tests, "test sets")]
        self.most_seeds = int(seeds.to_numpy().max(initial=0))
        if rows.layout.is_released and seeds.min() < seeds.max():
            self._notes.append(
                f"Draws have from {seeds.min()} to {seeds.max()} seeds. Were failed seeds left out? "
                "A spread ratio depends on the count of seeds; an SD ratio does not."
            )
        self._note_tests_left_out()
        self.design = design_of(rows, design, source.splits, len(seeds))
        self._clusters = clusters_of(rows, self.design)
        self._notes += doubts(rows, self.design, is_stated=design is not None)

    @property
    def has_released_columns(self) -> bool:
        """Then a claim may name the baseline or either side, and is told which column the file lacks."""
        return self._rows.layout.is_released and set(self.models) <= {MODEL, BASELINE}

    def long_table(self, needed: Collection[Series]) -> LongTable:
        """Scores that are not `needed` are there too, if they can be read."""
        notes = list(self._notes)
        with self._advice.attached():
            scores = self._scores(needed, notes)
            if not scores["score"].notna().any():
                raise UnclearError(f"{self._origin}: column '{self._pieces[0].column.name}' has no scores.")
            scores = self._one_score_a_run(scores, notes)
        for metric in self._metrics:
            refuse_mixed_units(scores, metric, self._origin)
        names = {key: scores[key].cat.categories.take(scores[key].cat.codes) for key in SERIES}
        table = scores[list(COLUMNS)].astype({"draw": "int64", "seed": "int64"}).reset_index(drop=True).assign(**names)
        return LongTable(table, notes, {} if self.design.one_draw else self._rows.draw_labels, self._clusters)

    def _all_pieces(self, tests_in: Mapping[str, Collection[str]]) -> list[_Piece]:
        rows = self._rows
        if len(rows.keys) * len(rows.unnamed) > limits.SCORES:
            raise InputError(f"{self._origin} is over the limit of {limits.SCORES:,} scores. Use `where`.")
        pieces = [piece for metric in self._metrics for piece in self._pieces_in(metric, tests_in)]
        if not pieces:
            wanted = listed(f"'{metric.name}'" for metric in self._metrics)
            has = f" Its metrics are {listed(rows.metric_names)}." if "metric" in rows.keys else ""
            raise UnclearError(f"{self._origin} has no scores in {wanted}.{has}")
        return pieces

    def _pieces_in(self, metric: Metric, tests_in: Mapping[str, Collection[str]]) -> list[_Piece]:
        rows, chosen = self._rows, np.ones(len(self._rows.keys), bool)
        columns = rows.unnamed if metric is self._metrics[0] else []
        written = written_for(metric, rows.metric_names) if not columns or rows.layout.is_released else None
        if written:
            columns = [column for column in rows.layout.scores if column.says.get("metric") == written]
            if "metric" in rows.keys:
                columns, chosen = rows.layout.scores, rows.in_metric(written)
            if "test" in rows.keys and len(self._metrics) > 1:  # where no run has this metric, none has failed in it
                tests = list(tests_in.get(written) or rows.scores_by_test(written))
                chosen = chosen & (rows.keys["test"].isin(tests) | rows.keys["test"].isna()).to_numpy()
        return [_Piece(column, metric, np.flatnonzero(chosen)) for column in columns if chosen.any()]

    def _addresses(self) -> pd.DataFrame:
        """A row for each score: its place in the long table, its piece, and its row in the file."""
        keys, sizes = self._rows.keys, [len(piece.rows) for piece in self._pieces]
        rows = np.concatenate([piece.rows for piece in self._pieces])
        addresses = {"row": rows, "piece": np.repeat(np.arange(len(sizes)), sizes)}
        addresses |= {key: keys[key].to_numpy()[rows] for key in ("draw", "seed") if key in keys}
        if "draw" in self._pieces[0].column.says:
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
        if self._rows.layout.is_cross_validation:
            design = design or Fresh()
        if "draw" not in cells and "seed" not in cells:
            if design is None:
                raise UnclearError(f"{self._origin} has no column called draw, question or seed.")
            logs = [self._rows.only_log_others(piece.column.name)[piece.rows] for piece in self._pieces]
            cells = cells[~np.concatenate(logs)].reset_index(drop=True)
            count = cells.groupby(SERIES, dropna=False, observed=True).cumcount() + 1
            cells["seed" if design.one_draw else "draw"] = count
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
            "pairs of models, over all test sets": (models * (models - 1) // 2 * tests, limits.PAIRS),
        }
        for what, (count, limit) in sizes.items():
            if count > limit:
                raise InputError(
                    f"{self._origin} has {count:,} {what}, over the limit of {limit:,}. Choose some with --where."
                )

    def _scores(self, needed: Collection[Series], notes: list[str]) -> pd.DataFrame:
        """The cells with their scores, less those that are not needed and cannot be read."""
        cells = self._cells
        series = pd.factorize(groups_in(cells[SERIES]))[0]
        names = cells[SERIES].iloc[pd.Series(series).drop_duplicates().index]
        present = [Series(*name) for name in names.itertuples(index=False)]
        absent = set(needed) - set(present)
        if absent and self.has_released_columns:
            name = column_name(min(absent), self._metrics[0].name)
            raise InputError(f"{self._origin}: there is no column '{name}'. Add it, or check its spelling.")
        # A test set that lacks the main metric is judged in another.
        needed = {*needed, *(each for each in present if each._replace(metric=self._metrics[0].name) in absent)}
        is_needed = (np.array([each in needed for each in present]) | names.isna().any(axis=1).to_numpy())[series]

        scores, is_kept, unread = np.full(len(cells), np.nan), np.ones(len(cells), bool), []
        for piece, places in self._parts(is_needed):
            try:
                scores[places] = self._read(piece, cells["row"].to_numpy()[places], notes)
            except InputError as error:
                if is_needed[places[0]]:
                    raise
                unread.append(str(error).removeprefix(f"{self._origin}: ").partition(". ")[0].rstrip("."))
                is_kept[places] = False
        if unread:
            others = f" The same goes for {len(unread) - 1:,} more." if len(unread) > 1 else ""
            notes.append(f"Scores that no claim uses were left out ({unread[0]}).{others}")
        pieces = cells["piece"].to_numpy()
        is_empty_column = np.bincount(pieces, ~np.isnan(scores))[pieces] == 0
        is_kept &= is_needed | ~is_empty_column
        cells = cells.assign(score=scores)
        return cells if is_kept.all() else cells[is_kept]

    def _parts(self, is_needed: Array) -> Iterator[tuple[_Piece, Array]]:
        """The places of each piece's needed cells, and of its others."""
        ends = self._cells["piece"].searchsorted(range(len(self._pieces)), side="right")
        for piece, places in zip(self._pieces, np.split(np.arange(len(is_needed)), ends[:-1]), strict=True):
            for part in (places[is_needed[places]], places[~is_needed[places]]):
                if len(part):
                    yield piece, part

    def _read(self, piece: _Piece, places: Array, notes: list[str]) -> Array:
        rows, column = self._rows, piece.column.name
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
            values = scores_in(rows.table.select([column, *beside]).only(wanted), column, self._decimal)
        else:
            values = stored[wanted]
        is_negated = (values < 0).any() and not (values > 0).any()
        if rows.layout.is_from_scikit_learn and piece.metric.higher_is_better is False and is_negated:
            notes.append(f"scikit-learn negates an error, so the sign of {piece.metric.label} was removed.")
            values = 0.0 - values
        require_range(Sheet(self._origin, {}, rows.lines[places[finished]]), column, values, piece.metric)
        scores[finished] = values
        return scores

    def _one_score_a_run(self, scores: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
        failed, nameless = scores["score"].isna(), scores[RUN].isna().any(axis=1)
        if (nameless & ~failed).any():
            first = scores[nameless & ~failed].iloc[0]
            key = self._role(first[RUN].isna().idxmax())
            raise UnclearError(
                f"{self._origin}: column '{self._rows.layout.keys[key][0]}', line {self._rows.lines[first['row']]}: "
                f"a score with no {key}. Fill it in, or remove the row if it is a summary."
            )
        runs = pd.Series(groups_in(scores[RUN]), scores.index)
        if np.bincount(runs).max() == 1 and not nameless.any():
            return scores
        again = pd.concat([runs[~failed], runs[failed]]).duplicated().reindex(scores.index)
        if (again & ~failed).any():
            first = scores[again & ~failed].iloc[0]
            run = ", ".join(self._shown(key, first[key]) for key in RUN if key in self._rows.keys)
            raise UnclearError(
                f"{self._origin}, line {self._rows.lines[first['row']]}: {run or 'a run'} is repeated. "
                "Keep one row for each, name the column that tells them apart, or choose rows with --where."
            )
        left_out = nameless | again
        notes += self._left_out(scores[left_out])
        return scores[~left_out]

    def _left_out(self, unscored: pd.DataFrame) -> list[str]:
        """A row that is merely empty here is not a failed run: logs give each kind of value a row of its own."""
        rows, failed = self._rows, set()
        for number, places in unscored.groupby("piece")["row"]:
            says_so = rows.unfinished | rows.filled(self._pieces[number].column.name)
            failed |= set(places[says_so[places]])
        counts = {
            "Failed runs that were run again, or that do not say what they were": len(failed),
            "Rows with no score, which repeat a run or name none, were left out": len(set(unscored["row"]) - failed),
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def _shown(self, key: str, value: str | float) -> str:
        if isinstance(value, str):
            return f"{key} '{value}'"
        if key == "seed" and {"draw", "question"} <= set(self._rows.layout.keys):
            return "a question"
        labels = self._rows.draw_labels if key == "draw" else {}
        return f"{self._role(key)} {labels.get(int(value), int(value))}"

    def _role(self, key: str) -> str:
        """What the file calls a key of the long table."""
        keys = self._rows.layout.keys
        return "question" if key not in keys and "question" in keys else key


def _near_twins(names: list[str], kind: str) -> list[str]:
    """Names are exact, so a slip in one row would quietly make a model of its own."""
    template = "'{twin}' and '{subject}' count as different " + kind + ". If they are one, spell them alike."
    first: dict[str, str] = {}
    notes: list[str] = []
    for name in names:
        twin = first.setdefault(name.casefold().rstrip(".,;"), name)
        if twin != name:
            notes.append(Note(template, name, twin=twin))
    return notes
