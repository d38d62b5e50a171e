"""Subgroups: parts of a test set, named as in "held_out/sex=F", on which the same fitted models are scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array

MISSING = "(missing)"


@dataclass(frozen=True)
class Division:
    """One column's subgroups. Every row has a code into `levels`, so none is left out."""

    column: str
    levels: list[str]
    codes: Array

    @classmethod
    def of(cls, column: str, levels: Sequence[str], codes: Array, remedy: str) -> Self:
        """A code of -1 means missing, which is a subgroup of its own."""
        if len(levels) > limits.SUBGROUPS:
            raise InputError(
                f"subgroups: '{column}' has {len(levels):,} different values, "
                f"over the limit of {limits.SUBGROUPS}. {remedy}"
            )
        names = [*levels, MISSING]
        first_so_named = np.array([names.index(name) for name in names])
        return cls(column, names, first_so_named[codes])

    @classmethod
    def of_bands(cls, column: str, values: Array, cuts: Sequence[float]) -> Self:
        """Each cut is the first value of a band."""
        ends = [f"{cut:.15g}" for cut in cuts]
        between = [f"{low} to under {high}" for low, high in pairwise(ends)]
        codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
        return cls.of(column, [f"under {ends[0]}", *between, f"{ends[-1]} and over"], codes, "Use fewer cuts.")

    def names(self, test: str, rows: Array) -> dict[str, int]:
        """Each subgroup that these rows have, with its code."""
        return {f"{test}/{self.column}={self.levels[code]}": code for code in np.unique(self.codes[rows])}


def from_columns(given: Any, rows: int) -> list[Division]:
    """From a DataFrame, a Series, a mapping of names to columns, or one column."""
    columns = _by_name(given)
    if not 0 < len(columns) <= limits.SUBGROUP_COLUMNS:
        raise InputError(f"subgroups should have from 1 to {limits.SUBGROUP_COLUMNS} columns, not {len(columns):,}.")
    divisions = []
    for name, values in columns.items():
        if np.shape(values) != (rows,):
            raise InputError(
                f"subgroups: '{name}' should have one value for each of the {rows:,} rows, and its shape is "
                f'{np.shape(values)}. Give the columns themselves, as in subgroups=frame[["sex"]].'
            )
        codes, levels = pd.factorize(pd.Series(values), sort=True)
        names = [f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels]
        divisions.append(Division.of(str(name), names, codes, "Cut it into bands first, as pandas.cut does."))
    return divisions


def _by_name(given: Any) -> Mapping[Any, Any]:
    if isinstance(given, Mapping):
        return given
    if hasattr(given, "columns"):  # pandas or polars
        return {name: given[name] for name in given.columns}
    name = given.name if hasattr(given, "name") else None
    return {name or "subgroup": given}
