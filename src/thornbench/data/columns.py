"""A table's columns as its study reads them: which cells are missing, and which spellings are one label."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.keys import TableKeys
from thornbench.io import cells
from thornbench.io.labels import Labels, distinct, loosely
from thornbench.io.sheet import Sheet

MOST_NAMES = 8
MERGED = (
    "In {}, spellings that differ only in letter case or by a final .0 were merged. "
    "To keep them apart, set data.exact_labels: true."
)
_PUNCTUATION = ".,;:!?*'\""


class Notes:
    """Notes of one kind become one, which lists the columns."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, note: str, name: str = "") -> None:
        """With a `name`, the note has {} where the names go."""
        self._names[note] += [f"'{name}'"] if name and f"'{name}'" not in self._names[note] else []

    def as_list(self) -> list[str]:
        return [_about(note, names) if names else note for note, names in self._names.items()]


def _about(note: str, names: list[str]) -> str:
    if len(names) > 1:
        note = re.sub(r"^\{\}", "Each of {}", note).replace("Whether {}", "Whether each of {}")
    return note.replace("{}", listed(names), 1)


def listed(names: list[str]) -> str:
    if len(names) > MOST_NAMES:
        names = [*names[: MOST_NAMES - 1], f"{len(names) - MOST_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True)
class Columns:
    sheet: Sheet
    table: TableKeys
    notes: Notes = field(default_factory=Notes)

    def without_missing(self, name: str, meant: Iterable[str] = ()) -> Sheet:
        """The column, emptied where a marker or the study says that it is missing. `meant` are labels in any case."""
        text = self.sheet.columns[name]
        missing = cells.is_missing(text)
        if self.table.missing:
            found = Labels.of(text)
            is_code = any(re.fullmatch(r"0\d+", level) for level in found.levels)
            missing = missing | (found.among if is_code else found.loosely_among)(self.table.missing)
        if meant := [label.casefold() for label in (*meant, *(self.table.not_missing or ()))]:
            missing = missing & ~np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(meant)))
        return replace(self.sheet, columns={**self.sheet.columns, name: pc.if_else(missing, "", text)})

    def numbers(self, name: str, remedy: str) -> Array:
        sheet = self.without_missing(name) if self.table.missing else self.sheet
        return cells.numbers(sheet, name, self.table.decimal, remedy)

    def labels(self, name: str, meant: Iterable[str] = (), words: Iterable[str] = ()) -> Labels:
        """`words` look like markers, and are labels here unless the study lists them as missing."""
        declared = set(map(loosely, self.table.missing or ()))
        meant = [*meant, *(word for word in words if word not in declared)]
        found = Labels.of(self.without_missing(name, meant).columns[name], self.table.exact_labels)
        if found.merged:
            self.notes.add(MERGED, name)
        return found

    def na_as_code(self, name: str) -> list[str]:
        """Beside EU or ZA, NA is North America or Namibia."""
        found = distinct(self.sheet.columns[name])[1]
        return ["na"] if cells.matching(found, "[A-MO-Z][A-Z]|N[B-NP-Z]").any() else []

    def require(self, name: str, found: Labels, key: str, chosen: tuple[str, ...], every: bool = False) -> Array:
        """The rows with a chosen label. An extract may lack a rare outcome, but a misspelt site would change sides."""
        absent = [label for label in chosen if found.find(label) is None]
        problem = f"no row of column '{name}' is {' or '.join(map(repr, absent))}, named in data.{key}"
        if len(absent) == len(chosen) or (absent and every):
            raise InputError(f"{self.sheet.origin}: {problem}. Check its spelling in the file, or take it out.")
        if absent:
            self.notes.add(f"In the table, {problem}.")
        rows, bare = found.among(chosen), {label.casefold().strip(_PUNCTUATION) for label in chosen}
        strays = [level for level in found.levels if level.casefold().strip(_PUNCTUATION) in bare]
        if (wrong := found.among(level for level in strays if level != level.strip(_PUNCTUATION)) & ~rows).any():
            problem = f"a label from data.{key} with stray punctuation. Correct it, or list it there too."
            raise self.sheet.error(name, wrong, problem)
        if (found.loosely_among(chosen) & ~rows).any() and not found.exact:
            self.notes.add("In {}, codes that differ in leading or trailing zeros count as different labels.", name)
        return rows
