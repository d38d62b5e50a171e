"""The description of a user's table: which columns mean what, and how large a draw is."""

import datetime
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from thornbench.config.schema import OneOrMany, RowCount, Schema, StudyPath
from thornbench.data.files.cells import label
from thornbench.data.files.sheet import header_key


def _single_value(value: Any) -> str:
    if value is None or isinstance(value, list | dict):
        raise ValueError("should be a single value; put it in quotes if it is meant as text")
    return str(value)


Labels = Annotated[tuple[Annotated[str, BeforeValidator(_single_value)], ...], OneOrMany, Field(min_length=1)]
Names = Annotated[tuple[str, ...], OneOrMany]


class Shift(Schema):
    """Rows whose `column` is among `source` are the source; or rows from a number or date on are shifted."""

    column: str
    source: Labels | None = None
    start: Any = Field(None, alias="from")

    @field_validator("start")
    @classmethod
    def _number_or_date(cls, start: Any) -> float | datetime.date | None:
        if start is None:
            return None
        try:
            return float(str(start)) if not str(start).isalpha() else datetime.date.fromisoformat(str(start))
        except ValueError:
            try:
                return datetime.date.fromisoformat(str(start).removesuffix(" 00:00:00"))
            except ValueError:
                raise ValueError("should be a number, or a date written as 2024-01-31") from None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.source is None) == (self.start is None):
            raise ValueError("give exactly one of `source` and `from`")
        return self


class Table(Schema):
    """A table of patients with a binary outcome and a shift: a file's `path`, or a DataFrame.

    Its draws are resplits that share patients, unless `disjoint` cuts it into independent ones.
    """

    positional = ("path",)

    kind: Literal["table"] = "table"
    path: StudyPath | None = None
    frame: pd.DataFrame | None = Field(None, exclude=True, repr=False)
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    outcome: str
    positive: Labels | None = None
    negative: Labels | None = None
    features: Annotated[Names, Field(min_length=1)]
    categorical: Names = ()
    missing: Labels | None = None
    shift: Shift
    group: str | None = None
    train: RowCount | None = None
    held_out: RowCount | None = None
    shifted: RowCount | None = None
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
        if self.negative and not self.positive:
            raise ValueError("`negative` needs `positive` too")
        if both := set(map(label, self.positive or ())) & set(map(label, self.negative or ())):
            raise ValueError(f"'{both.pop()}' is under both `positive` and `negative`")
        if self.disjoint and None in (self.train, self.held_out, self.shifted):
            raise ValueError("`disjoint` needs the size of a draw: give `train`, `held_out` and `shifted`")
        return self
