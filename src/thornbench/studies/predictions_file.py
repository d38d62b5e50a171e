"""A long or wide file of predictions, with its rows matched by ID. No message quotes a row's cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from thornbench.core.errors import InputError
from thornbench.core.outcomes import Array
from thornbench.core.runs import HELD_OUT, MODEL
from thornbench.designs.base import OneTestSet
from thornbench.io import cells
from thornbench.io.labels import Levels
from thornbench.io.sheet import RawTable, Sheet
from thornbench.results import Results
from thornbench.scores.file import ScoreColumns
from thornbench.scores.keys import names_in, questions_in, runs_in
from thornbench.scores.layout import UnclearError, headings, wide_columns
from thornbench.scores.rows import chosen_rows
from thornbench.studies.predictions import judge_predictions
from thornbench.studies.resolve import Request

ROLES = ("row", "model", "seed", "test", "cluster", "prediction")  # a column with one of these names has that role
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
EVENT = "The predictions are read as being of '{}', the later of the two outcomes in sorted order."


def judge_file(
    table: RawTable, decimal: str | None, request: Request, columns: ScoreColumns, where: Mapping[str, Sequence[str]]
) -> Results:
    """The results of a table whose `columns` name an outcome."""
    if not isinstance(request.stated_design, OneTestSet | None):
        raise InputError(
            "Naming an `outcome` makes this a file of predictions, whose design is `rows`. Remove the other."
        )
    notes: list[str] = []
    roles, by_model = _roles(table, columns, notes)
    names = [name for each in (*roles.values(), *by_model.values()) for name in each]
    sheet = table.select(names, as_typed=True).only(chosen_rows(table, where, private=True))
    metrics = [request.metric, *request.metrics, *request.metrics_of_claims]
    as_written = any(metric and metric.is_own for metric in metrics)
    measured = [*roles["outcome"], *(name for each in by_model.values() for name in each)]
    values = _values(sheet, measured, decimal, as_written)
    outcomes, predictions = values[measured[0]], values[measured[1]]
    if outcomes.dtype == object and predictions.dtype != object and len(set(outcomes)) == 2:
        notes.append(EVENT.format(max(outcomes)))
    lines = _Lines(sheet, roles, _keys(sheet, roles), values)
    tests, subgroups = {}, {}
    for test, keys in lines.keys.groupby("test", sort=False, observed=True):
        tests[str(test)], divided = lines.matched(keys, by_model)
        if divided:
            subgroups[str(test)] = divided
    results = judge_predictions(tests, subgroups, request)
    return replace(results, notes=[*notes, *results.notes])


def _roles(
    table: RawTable, columns: ScoreColumns, notes: list[str]
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Find the columns of each role, and those of the predictions: by model if the file is wide, and else under ""."""
    stated: dict[str, Any] = dict(columns) | {"outcome": [columns.outcome]}
    roles = {role: headings(table, stated[role]) for role in (*ROLES, "outcome", "subgroups") if stated[role]}
    taken = [name for names in roles.values() for name in names]
    wide = {each.says["model"]: headings(table, [each.name]) for each in wide_columns(table, columns, taken, notes)}
    for role in ROLES:
        found = [table.header[place] for place in table.places(role)[:1]]
        is_free = found and found[0] not in taken and found not in wide.values()
        if is_free and not (wide and role in ("model", "prediction")):
            roles.setdefault(role, found)
    if wide:
        return roles, wide
    if "prediction" not in roles:
        raise UnclearError(
            f"{table.origin}: cannot tell which column holds the predictions. Name it as `prediction`, "
            "or name a column for each model as `models`."
        )
    return roles, {"": roles.pop("prediction")}


def _values(sheet: Sheet, names: list[str], decimal: str | None, as_written: bool) -> dict[str, Array]:
    """The outcome's column and the predictions', as numbers or as text. Among labels, letter case does not count."""
    values, texts = {}, []
    for name in names:
        text = sheet.columns[name]
        is_text, is_missing = cells.is_text(text), cells.is_missing(text)
        if is_text:
            is_missing = is_missing & ~cells.matching(text, "(?i)none")  # which may well be a class
        if is_missing.any():
            what = "outcome" if name == names[0] else "prediction"
            raise sheet.error(
                name, is_missing, f"the {what} is missing. Fill it in, or leave that row out for every model."
            )
        if is_text:
            texts.append(name)
        else:
            values[name] = _whole_if_all_are(cells.numbers(sheet, name, decimal, "Correct it."))
    if as_written or not texts:
        return values | {name: np.array(sheet.columns[name].to_pylist(), object) for name in texts}
    levels = Levels.of(pa.chunked_array([pa.array(sheet.columns[name].to_pylist()) for name in texts]))
    labels = np.array(levels.levels, object)
    if all(label.casefold() in TRUTHS for label in labels):
        labels = np.array([TRUTHS[label.casefold()] for label in labels])
    return values | dict(zip(texts, np.split(labels[levels.codes], len(texts)), strict=True))


def _whole_if_all_are(numbers: Array) -> Array:
    return numbers.astype(int) if (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53 else numbers


def _keys(sheet: Sheet, roles: Mapping[str, list[str]]) -> pd.DataFrame:
    """Each line's test set, model, seed, row and cluster. With no IDs, each line is a row of its own."""
    keys = pd.DataFrame({"test": HELD_OUT, "model": MODEL, "seed": 1, "row": np.arange(len(sheet.lines))})
    for role in ("test", "model", "seed", "row", "cluster"):
        if role not in roles:
            continue
        if role in ("test", "model"):
            keys[role] = names_in(sheet, roles[role])
        else:
            keys[role] = (runs_in if role == "seed" else questions_in)(sheet, roles[role]).numbers
        if role == "seed" and "model" in roles:  # a model that has no randomness may have no seed
            keys.loc[keys.groupby("model", observed=True)["seed"].transform("count") == 0, "seed"] = 1
        if keys[role].isna().any():
            raise sheet.error(roles[role][0], keys[role].isna().to_numpy(), f"the {role} is missing. Fill it in.")
    if "row" not in roles and len(keys[["model", "seed"]].drop_duplicates()) > 1:
        raise UnclearError(f"{sheet.origin}: the models' rows are matched by an ID. Name its column as `row`.")
    is_repeat = keys.duplicated(["test", "model", "seed", "row"]).to_numpy()
    if is_repeat.any():
        problem = (
            "a duplicate ID. Give each row one line for a model, or name the `model`, `seed` or `test` that differs."
        )
        raise sheet.error(roles["row"][0], is_repeat, problem)
    return keys


@dataclass(frozen=True)
class _Lines:
    """The lines of a file that count, with their keys, and the values of their outcomes and predictions by column."""

    sheet: Sheet
    roles: Mapping[str, list[str]]
    keys: pd.DataFrame
    values: Mapping[str, Array]

    def matched(
        self, keys: pd.DataFrame, by_model: Mapping[str, list[str]]
    ) -> tuple[tuple[Array, dict[str, Array], Array | None], dict[str, Array]]:
        """One test set's outcomes, predictions and groups, and its subgroups' columns, in the order of its IDs."""
        self._require_same_rows(keys)
        places = {
            str(model): of_model.sort_values(["seed", "row"]).index.to_numpy().reshape(of_model["seed"].nunique(), -1)
            for model, of_model in keys.groupby("model", sort=False, observed=True)
        }
        every_run = np.concatenate(list(places.values()))

        def agreed(what: str, column: str, values: Array) -> Array:
            differs = np.zeros(len(values), bool)
            differs[every_run] = values[every_run] != values[every_run[0]]
            if differs.any():
                problem = f"this row has a different {what} for another model or seed. Check that the IDs match."
                raise self.sheet.error(column, differs, problem)
            return values[every_run[0]]

        [outcome] = self.roles["outcome"]
        outcomes, groups = agreed("outcome", outcome, self.values[outcome]), None
        if "cluster" in keys:
            groups = agreed("cluster", self.roles["cluster"][0], self.keys["cluster"].to_numpy())
        subgroups = {name: agreed("subgroup", name, self._labels(name)) for name in self.roles.get("subgroups", ())}
        predictions = {
            label or model: self._stacked(names, at)
            for label, names in by_model.items()
            for model, at in places.items()
        }
        return (outcomes, predictions, groups), subgroups

    def _require_same_rows(self, keys: pd.DataFrame) -> None:
        rows, sizes = keys["row"].nunique(), keys.groupby(["model", "seed"], sort=False, observed=True).size()
        if sizes.min() < rows:
            model, _ = sizes.idxmin()
            whose = f"a seed of '{model}'" if len(sizes[model]) > 1 else f"'{model}'"
            raise InputError(
                f"{self.sheet.origin}: the models have different rows: {whose} has no prediction for "
                f"{rows - sizes.min():,} of the {rows:,} IDs in '{self.roles['row'][0]}'. "
                "Predict the same rows with every model, or keep those that all of them have."
            )

    def _stacked(self, columns: list[str], places: Array) -> Array:
        """Seeds x rows, with a last axis of classes if there is a column for each."""
        stacked = np.stack([self.values[name][places] for name in columns], axis=-1)
        return stacked if len(columns) > 1 else stacked[..., 0]

    def _labels(self, column: str) -> Array:
        levels = Levels.of(self.sheet.columns[column])
        return np.array([*levels.levels, None], object)[levels.codes]
