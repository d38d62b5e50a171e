"""The description of a user's table: which columns mean what, and how large a draw is."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from thornbench.config.schema import AnyCase, OneOrMany, Real, RowCount, Schema, StudyPath
from thornbench.core import limits
from thornbench.core.outcomes import TaskName
from thornbench.io.labels import normalized
from thornbench.io.sheet import header_key


def _single_value(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        raise ValueError("should be a single value; put it in quotes if it is meant as text")
    return str(value)


CellValues = Annotated[tuple[Annotated[str, BeforeValidator(_single_value)], ...], OneOrMany, Field(min_length=1)]
Names = Annotated[tuple[str, ...], OneOrMany]


class Shift(Schema):
    """What divides a table into a source side, on which models train, and a shifted side.

    Args:
        column: The column that divides them, such as a site, a year or a date.
        source: The labels of the source side. Every other row is shifted.
        from: In place of `source`: the first number, year or date that is shifted.
        each: With `source`: make each other site a test set of its own too.
    """

    column: str
    source: CellValues | None = None
    start: Any = Field(None, alias="from")
    each: bool = False

    @field_validator("start")
    @classmethod
    def _number_or_date(cls, start: Any) -> float | datetime.date | None:
        if start is None:
            return None
        text = str(start).strip()
        if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", text) and text.count(".") < 2:
            return float(text)
        try:
            return datetime.date.fromisoformat(re.sub("[ T]00:00:00$", "", text))
        except ValueError:
            raise ValueError("should be a number, or a date written as 2024-01-31") from None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.source is None) == (self.start is None):
            raise ValueError("give exactly one of `source` and `from`")
        if self.each and self.source is None:
            raise ValueError("`each` makes a test set of each other site, so it needs `source`, not `from`")
        return self


class Subgroups(Schema):
    """One column that divides the test sets.

    Args:
        column: Its name.
        cuts: For a column of numbers, the first value of each band after the lowest.
    """

    column: str
    cuts: Annotated[tuple[Real, ...], OneOrMany] = ()

    @field_validator("cuts")
    @classmethod
    def _in_order(cls, cuts: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(cuts)))


def _by_column(given: Any) -> list[Any]:
    """A column may be given by its name alone, or as {name: cuts}."""
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, dict) and not isinstance(entry.get("column"), str):
            entries += [{"column": column, "cuts": cuts if cuts is not None else ()} for column, cuts in entry.items()]
        elif entry is not None:
            entries.append(entry if isinstance(entry, dict | Subgroups) else {"column": entry})
    return entries


class TableKeys(Schema):
    """The keys of `Table`, which documents them."""

    positional = ("path",)

    kind: Literal["table"] = "table"
    path: StudyPath | None = None
    frame: pd.DataFrame | None = Field(None, exclude=True, repr=False)
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    outcome: str
    task: Annotated[TaskName, AnyCase] = "binary"
    positive: CellValues | None = None
    negative: CellValues | None = None
    features: Annotated[Names, Field(min_length=1)]
    categorical: Names = ()
    missing: CellValues | None = None
    not_missing: CellValues | None = None
    exact_labels: bool = False
    shift: Shift | None = None
    group: str | None = None
    subgroups: Annotated[
        tuple[Subgroups, ...], BeforeValidator(_by_column), Field(max_length=limits.SUBGROUP_COLUMNS)
    ] = ()
    train: RowCount | None = None
    held_out: RowCount | None = None
    shifted: RowCount | None = None
    stratify: bool | None = None
    disjoint: bool = False
    credit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _frame_as_path(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("path"), pd.DataFrame):
            return {**fields, "path": None, "frame": fields["path"]}
        return fields

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        features = [header_key(name) for name in self.features]
        if (self.path is None) == (self.frame is None):
            raise ValueError("give the table's `path`")
        for role, name in (("outcome", self.outcome), ("group", self.group)):
            if name is not None and header_key(name) in features:
                raise ValueError(f"'{name}' is the {role}, so it cannot be among the `features`")
        if repeated := [name for name in self.features if self.features.count(name) > 1]:
            raise ValueError(f"`features` lists '{repeated[0]}' twice")
        if stray := [name for name in self.categorical if header_key(name) not in features]:
            raise ValueError(f"'{stray[0]}' is under `categorical` but not among the `features`")
        divided = [header_key(each.column) for each in self.subgroups]
        if len(set(divided)) < len(divided):
            raise ValueError("`subgroups` lists a column twice")
        if self.group and header_key(self.group) in divided:
            raise ValueError(f"'{self.group}' is the group, so it cannot be among the `subgroups`")
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive` too")
        if self.positive and self.task != "binary":
            raise ValueError(f"`positive` is for a binary outcome, and `task` is {self.task}; leave one out")
        if both := set(map(normalized, self.positive or ())) & set(map(normalized, self.negative or ())):
            raise ValueError(f"'{both.pop()}' is under both `positive` and `negative`")
        if self.shifted and not self.shift:
            raise ValueError("`shifted` needs a `shift`; add one, or leave it out")
        sizes = {"train": self.train, "held_out": self.held_out} | ({"shifted": self.shifted} if self.shift else {})
        if self.disjoint and None in sizes.values():
            raise ValueError(f"`disjoint` needs the size of a draw: give {', '.join(f'`{key}`' for key in sizes)}")
        return self
