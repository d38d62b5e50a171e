"""Which columns of a file say what a run was, and which hold its scores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple, cast

from thornbench.core.errors import InputError
from thornbench.core.runs import BASELINE, HELD_OUT, SHIFTED
from thornbench.io import cells
from thornbench.io.sheet import Opened, header_key
from thornbench.scores.file import KEYS, WIDE, ScoreColumns
from thornbench.scores.names import bare

_SPLIT = re.compile(r"split(\d+)_test_(.+)")


class UnclearError(InputError):
    """The columns do not say what the runs are. Whoever catches this can add advice."""


class Value(NamedTuple):
    """A column of scores, and whatever its heading says of them."""

    column: str
    model: str | None = None
    test: str | None = None
    metric: str | None = None
    draw: int | None = None


@dataclass(frozen=True)
class Layout:
    keys: dict[str, list[str]]  # the columns for each of draw, seed, model, test and metric that has any
    values: list[Value]
    optional: frozenset[str]  # keys that were found by their name, and count only if they tell rows apart
    metrics_are_named: bool = False  # by the headings of the scores
    is_released: bool = False  # held_out, shifted, baseline_shifted_auroc and so on
    is_cross_validation: bool = False


def layout_of(table: Opened, columns: ScoreColumns) -> Layout:
    keys = {key: resolve(table, names) for key in KEYS if (names := getattr(columns, key))}
    stated, taken = set(keys), {name for names in keys.values() for name in names}
    free = [name for name in dict.fromkeys(table.header) if name and name not in taken]
    values = list(_stated_values(table, columns, free))
    free = [name for name in free if name not in {value.column for value in values}]
    own = {header_key(bare(name)): name for name in sorted(free, key=lambda name: bare(name) == name)}
    released = [] if values else list(_released_values(own))
    sides = {value.test for value in released if not value.metric}
    if len(sides) < (2 if "score" in own else 1) and not ("score" not in own and len(released) > 1):
        released = []
    folds = [] if values or released else list(_cross_validation_values(free))
    values = values or released or folds or ([Value(own["score"])] if "score" in own else [])
    if folds and folds[0].draw is not None and "params" in own:
        keys.setdefault("model", [own["params"]])
    for key in KEYS:
        is_in_headings = any(getattr(value, key, None) for value in values) or (key == "metric" and released)
        if key in own and not is_in_headings:
            keys.setdefault(key, [own[key]])
    are_named = any(value.metric for value in values)
    if "metric" not in keys and not are_named and not any(value.model or value.test for value in values):
        taken = {name for names in keys.values() for name in names} | {value.column for value in values}
        values += [Value(name, metric=name) for name in free if name not in taken]  # a claim may name any as its metric
    optional = frozenset({"model"} if released else {"seed"}) - stated
    return Layout(keys, values, optional & set(keys), are_named, bool(released), bool(folds))


def resolve(table: Opened, names: Sequence[str]) -> list[str]:
    """The file's own spelling of each name. A tracker's prefix may be left out, and `a,b` may be two names."""

    def find(name: str) -> list[str]:
        unprefixed = [cell for cell in table.header if header_key(bare(cell)) == header_key(name)]
        return [table.header[place] for place in table.places(name)[:1]] or unprefixed[: len(unprefixed) == 1]

    found = []
    for name in names:
        if not find(name) and not all(map(find, name.split(","))):
            raise UnclearError(f"{table.origin}: there is no column '{name}'.")
        found += find(name) or [find(part)[0] for part in name.split(",")]
    return found


def _stated_values(table: Opened, columns: ScoreColumns, free: list[str]) -> Iterator[Value]:
    if columns.score:
        yield Value(resolve(table, [columns.score])[0])
    for many, one in WIDE.items():
        named = getattr(columns, many) or {}
        for name, column in named.items():
            if "*" in column and not table.places(column):
                others = [each for each in free if each not in named.values() and header_key(bare(each)) not in KEYS]
                fitting = [each for each in others if fnmatchcase(each, column) and holds_numbers(table, each)]
                found = {bare(each): each for each in fitting} or {name: column}
            else:
                try:
                    resolved = resolve(table, [column])
                except UnclearError:  # which matters only if a claim needs it
                    resolved = [column]
                found = {name: resolved[0]} if len(resolved) == 1 else {bare(each): each for each in resolved}
            yield from (Value(each, **cast(Any, {one: label})) for label, each in found.items())


def holds_numbers(table: Opened, name: str) -> bool:
    [text], _ = table.fetch(table.places(name)[:1])
    return name != "index" and not cells.is_missing(text).all() and not cells.is_text(text)


def _released_values(own: dict[str, str]) -> Iterator[Value]:
    for prefix, test in product(("", BASELINE), (HELD_OUT, SHIFTED)):
        start = header_key(prefix + test)
        for key in (key for key in own if key.startswith(start)):
            metric = re.sub(r"(?i)^.*?(held[\s_-]*out|shifted)[\s_-]*", "", own[key]) or None
            yield Value(own[key], prefix or None, test, metric)


def _cross_validation_values(names: list[str]) -> Iterator[Value]:
    """`cv_results_` has a column for each split, and `cross_validate` a row."""
    splits: list[tuple[str, int | None, str]] = [
        (name, int(found[1]) + 1, found[2]) for name in names if (found := _SPLIT.fullmatch(name))
    ]
    tests = [name for name in names if name.startswith("test_")]
    is_result = "fit_time" in names or len(tests) == len([name for name in names if not name.startswith("train_")])
    for name, draw, metric in splits or [(name, None, name.removeprefix("test_")) for name in tests if is_result]:
        yield Value(name, metric=None if metric == "score" else metric, draw=draw)
