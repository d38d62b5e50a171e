"""Columns of text as labels. Codes are text: 0042 is not 042, and 345.1 is not 345.10."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.records import Array

_NUMBER = re.compile(r"[-+]?\d{1,25}([.,]0+|\.\d{1,25})?")
_WHOLE_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)[.,]0")
_FRACTION = re.compile(r"-?\d+[.,](?!0$)\d+")


def normalized(value: object) -> str:
    """Write a label so that spaces, look-alike letters and the way an accent is stored make no difference."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).split())


def as_typed(name: str) -> str:
    """Normalize spaces and accents, and keep look-alike letters apart: x² is not x2."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def loosely(value: object) -> str:
    """Normalize a label, its letter case, and the way that a number is written."""
    text = normalized(value).casefold()
    return format(Decimal(text.replace(",", ".")).normalize() + 0, "f") if _NUMBER.fullmatch(text) else text


def distinct(text: Any) -> tuple[Array, Any]:
    """Each row's place among the column's different cells, and those cells in order of first appearance."""
    encoded = pc.dictionary_encode(text)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return np.asarray(encoded.indices), encoded.dictionary


@dataclass(frozen=True)
class Levels:
    """Each row's code, -1 where the cell is empty, and the labels that the codes stand for."""

    codes: Array
    levels: list[str]
    exact: bool
    merged: bool  # whether some level had several spellings
    normalize: Callable[[str], str] = normalized

    @classmethod
    def of(cls, text: Any, exact: bool = False, normalize: Callable[[str], str] = normalized) -> Self:
        """Unless `exact`, letter case does not count, and among whole numbers 1.0 is 1, as pandas writes it."""
        rows, cells = distinct(text)
        written = keys = shown = [normalize(cell) for cell in cells.to_pylist()]
        if not exact:
            if not any(map(_FRACTION.fullmatch, written)):
                shown = [cell[:-2] if _WHOLE_AS_FLOAT.fullmatch(cell) else cell for cell in written]
            keys = [cell.casefold() for cell in shown]
        rarest_first = (-np.bincount(rows)).argsort(kind="stable")[::-1]
        commonest = {keys[place]: shown[place] for place in rarest_first if keys[place]}
        # Codes are part of a table's store key, so their order must not change.
        order = {key: code for code, key in enumerate(sorted(commonest, key=lambda key: (loosely(key), key)))}
        codes = np.array([order.get(key, -1) for key in keys], int)[rows]
        return cls(codes, [commonest[key] for key in order], exact, len(set(written)) > len(set(keys)), normalize)

    def find(self, name: str) -> int | None:
        """The code of a label that a study names. A plain number also finds its only other spelling: 1 finds 1.00."""
        name = self.normalize(name)
        fold = str if self.exact else str.casefold
        codes = [code for code, level in enumerate(self.levels) if fold(level) == fold(name)]
        if not codes and not self.exact and _NUMBER.fullmatch(name):
            plain = loosely(name)
            codes = [
                code for code, level in enumerate(self.levels) if plain in (name, level) and loosely(level) == plain
            ]
        return codes[0] if len(codes) == 1 else None

    def among(self, names: Iterable[str]) -> Array:
        return np.isin(self.codes, [code for code in map(self.find, names) if code is not None])

    def loosely_among(self, names: Iterable[str]) -> Array:
        wanted = set(map(loosely, names))
        return np.isin(self.codes, [code for code, level in enumerate(self.levels) if loosely(level) in wanted])
