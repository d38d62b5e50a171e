"""For a file whose columns were not understood: what they are, and a command with a blank for all that is not sure."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc

from thornbench.config.design import SPELLINGS
from thornbench.core.counted import listed
from thornbench.core.errors import InputError
from thornbench.io.sheet import Opened, header_key
from thornbench.scores.file import KEYS, ScoreColumns, ScoresFile
from thornbench.scores.layout import UnclearError, bare, spelt

MOST_LISTED = 60
BLANK = "NAME"
ROLES = (
    "A draw is a fresh sample, fold or resplit. Scores on each question of a benchmark have a question in its place. "
    "Repeats on the same data are a seed, and a data set or task is a test. "
    "If each model has a column, give models=* in place of model and score."
)


@dataclass(frozen=True)
class Advice:
    """What the user has said so far, which the command keeps."""

    table: Opened
    file: ScoresFile | None
    columns: ScoreColumns
    where: Mapping[str, Sequence[str]]

    @contextmanager
    def attached(self) -> Iterator[None]:
        try:
            yield
        except UnclearError as error:
            raise InputError("\n".join([str(error), *map(_printable, self._lines())])) from None

    def _lines(self) -> list[str]:
        columns, _ = self.table.fetch(list(range(len(self.table.header))))
        named = zip(self.table.header, columns, strict=True)
        counts = listed((f"{name} ({len(pc.unique(text)):,})" for name, text in named if name), MOST_LISTED)
        lines = [f"Its columns, with their counts of distinct values, are {counts}.", ROLES]
        if self.file is None:
            roles = {role: names[0] if len(names) == 1 else names for role, names in self._roles().items()}
            return [*lines, f"Give a `design`, a `metric`, and the column for each {BLANK}: columns={roles}"]
        return [
            *lines,
            f"DESIGN is {SPELLINGS}. A METRIC of your own also needs its direction, higher or lower.",
            "Fill in the words in capitals (in a study file: data.columns, design and metric):",
            f"  {self._command(self.file)}",
        ]

    def _roles(self) -> dict[str, list[str]]:
        """Those that were stated and exist, and a blank for each usual one that no column has by its name."""
        stated = {key: list(names) for key, names in self.columns.by_key.items()}
        for key, named in self.columns.wide.items():
            stated[f"{key}s"] = list(named.values())
        if self.columns.score:
            stated["score"] = [self.columns.score]
        roles = {role: [name if self._has(name) else BLANK for name in names] for role, names in stated.items()}
        given = {*roles, *(header_key(bare(name)) for name in self.table.header)} & {*roles, *KEYS, "score"}
        if not given & {"draw", "question"}:
            roles["draw"] = [BLANK]
        if not given & {"model", "models"}:
            roles["model"] = [BLANK]
        if "score" not in given and not self.columns.wide:
            roles["score"] = [BLANK]
        return roles

    def _has(self, name: str) -> bool:
        try:
            return "*" in name or bool(spelt(self.table, [name]))
        except UnclearError:
            return False

    def _command(self, file: ScoresFile) -> str:
        path = str(file.path.relative_to(Path.cwd()) if file.path.is_relative_to(Path.cwd()) else file.path)
        words = ["thornbench", "judge", f"./{path}" if path.startswith("-") else path]
        for flag, pairs in (("--column", self._roles()), ("--where", self.where)):
            for key, values in pairs.items():
                words += [word for value in values for word in (flag, f"{key}={value}")]
        for key, value in file.model_dump(include={"encoding", "sheet", "decimal"}, exclude_defaults=True).items():
            words += [f"--{key}", value]
        return shlex.join([*words, "--design", "DESIGN", "--metric", "METRIC"])


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
