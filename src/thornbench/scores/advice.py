"""For a file whose columns were not understood: what they are, and a command that is likely to work."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from thornbench.core.errors import InputError
from thornbench.io import cells
from thornbench.io.sheet import Opened, header_key
from thornbench.metrics.metric import Metric
from thornbench.scores.file import KEYS, WIDE, ScoreColumns, ScoresFile
from thornbench.scores.layout import UnclearError, bare, holds_numbers, spelt
from thornbench.scores.metric import metric_called

MOST_LISTED = 60
MOST_SPELT_OUT = 8
# In order of preference. Each may end in "id", "name" and the like.
USUAL = {
    "draw": "draw fold cvfold kfold split resample sample repeat repetition rep iteration",
    "seed": "seed randomseed randomstate run trial",
    "model": "model framework method algorithm algo learner classifier estimator arch architecture agent variant",
    "test": "test task dataset testset benchmark split env environment domain site",
    "metric": "metric measure",
    "score": "score result value performance",
}
_REPEATS = re.compile("repeat|repetition|rep")
_LOWER_IS_BETTER = re.compile("loss|err|mse|mae|mape|perplex|ppl|wer|time|regret|cost", re.IGNORECASE)


@dataclass
class Advice:
    """What the user has said so far, which the suggested command keeps."""

    table: Opened
    file: ScoresFile | None
    columns: ScoreColumns
    where: Mapping[str, Sequence[str]]
    metric: Metric | None = None

    @contextmanager
    def attached(self) -> Iterator[None]:
        try:
            yield
        except UnclearError as error:
            raise InputError(f"{error} {_advice(self.table, self.columns, self.where, self._options())}") from None

    def _options(self) -> dict[str, Any]:
        if self.file is None:
            return {}
        options = self.file.model_dump(include={"encoding", "sheet", "decimal"}, exclude_defaults=True)
        if self.metric and self.metric.higher_is_better is not None and isinstance(self.metric.as_written(), str):
            options["metric"] = self.metric.name
        path = self.file.path
        return {"path": path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path, **options}


def _advice(table: Opened, stated: ScoreColumns, where: Mapping[str, Sequence[str]], options: dict[str, Any]) -> str:
    """`options` has the path, if there is a file, and the other options of `judge` that were given."""
    names = [name for name in dict.fromkeys(table.header) if name]
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    listing = f"Its columns are {', '.join(map(_printable, names[:MOST_LISTED]))}{more}."
    columns = _guess(table, names, stated, list(where))
    scores = [name for key in ("score", *WIDE) for name in columns.get(key, ())]
    if not scores:
        return f"{listing} None of them holds scores as plain numbers."
    options = _likely_options(table, columns, scores) | {key: value for key, value in options.items() if value}
    if "path" not in options:
        keys = {key: names if len(names) > 1 or key in WIDE else names[0] for key, names in columns.items()}
        return f"{listing} Say what they hold, such as: columns={keys}, with a `design` and a `metric`."
    path = str(options.pop("path"))
    words = ["thornbench", "judge", f"./{path}" if path.startswith("-") else path]
    for flag, pairs in (("--column", columns), ("--where", where)):
        words += [word for key, values in pairs.items() for value in values for word in (flag, f"{key}={value}")]
    for key, value in options.items():
        words += [f"--{key}"] if value is True else [f"--{key}", str(value)]
    check = "Check each part of this guess. In a study file, they are data.columns, design and metric."
    return f"{listing} {check} Try:\n  {_printable(shlex.join(words))}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _guess(table: Opened, names: list[str], stated: ScoreColumns, used: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for key, given in stated:
        try:
            if given:
                columns[key] = spelt(
                    table, list(given.values()) if key in WIDE else [given] if key == "score" else given
                )
        except UnclearError:
            continue
    text = dict(zip(names, table.fetch([table.places(name)[0] for name in names])[0], strict=True))

    def free() -> list[str]:
        return [name for name in names if name not in used and not any(name in each for each in columns.values())]

    def usual(key: str) -> list[str]:
        found = [
            n
            for word in USUAL[key].split()
            for n in free()
            if re.fullmatch(rf"{word}(id|idx|name|no|number|type)?", header_key(bare(n)))
        ]
        is_counter = key in ("draw", "seed")
        return [name for name in found if not is_counter or cells.matching(text[name], r".*\d.*").mean() > 0.5]

    def repeats() -> int:
        keys = {name: text[name].to_pandas() for key in KEYS for name in columns.get(key, ())}
        return int(pd.DataFrame(keys).duplicated().sum()) if keys else len(text[names[0]]) - 1

    for key in ("draw", "model", "test", "metric", "seed"):
        if key not in columns and f"{key}s" not in columns and (found := usual(key)) and repeats():
            extra = [name for name in found[1:] if key == "draw" and _REPEATS.match(header_key(bare(name)))]
            columns[key] = [*extra[:1], found[0]]
    numeric = [name for name in free() if holds_numbers(table, name)]
    # What else tells the rows apart is likely to be the model, or else the test set.
    for name in sorted(free(), key=lambda name: (name in numeric, len(pc.unique(text[name])))):
        key = next((key for key in ("model", "test") if key not in columns and f"{key}s" not in columns), "model")
        if (before := repeats()) and 1 < len(pc.unique(text[name])) <= len(text[name]) / 2:
            columns[key] = [*columns.get(key, ()), name]
            if repeats() > before * 0.9 or (name in numeric and len(pc.unique(text[name])) > MOST_SPELT_OUT):
                columns[key].pop()
    columns = {key: found for key, found in columns.items() if found}
    if not any(key in columns for key in ("score", *WIDE)):
        measured = [name for name in numeric if name in free() and cells.matching(text[name], r".*[.,].*").any()]
        measured = sorted(
            measured or [n for n in numeric if n in free()],
            key=lambda n: cells.is_missing(text[n]).sum() > len(text[n]) / 10,
        )
        known = [name for name in measured if metric_called(name).higher_is_better is not None]
        neutral = [name for name in usual("score") if name in measured]
        if "model" in columns or "metric" in columns or len(measured) < 2 or neutral or known[:1] == measured[:1]:
            columns["score"] = (neutral + measured if "metric" in columns else known + neutral + measured)[:1]
        else:
            key = "models" if "draw" in columns or "test" in columns else "tests"
            columns[key] = measured if len(measured) <= MOST_SPELT_OUT else ["*"]
    return columns


def _likely_options(table: Opened, columns: dict[str, list[str]], scores: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if folds := [name for name in columns.get("draw", ()) if "fold" in name.lower()]:
        [text], _ = table.fetch(table.places(folds[0])[:1])
        options["design"] = f"kfold:{max(2, cells.matching(pc.unique(text), '.*[0-9].*').sum())}"
    elif "draw" not in columns:
        options["design"] = "one_sample"
    is_known = "metric" in columns or ("score" in columns and metric_called(scores[0]).higher_is_better is not None)
    if not is_known and ("model" in columns or "models" in columns):
        options["lower-is-better" if _LOWER_IS_BETTER.search(scores[0]) else "higher-is-better"] = True
    return options
