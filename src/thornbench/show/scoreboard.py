"""One table of mean scores, with a row for each model and a column for each test set and metric."""

from collections.abc import Collection, Sequence
from statistics import mode
from typing import Literal

from thornbench.core.runs import Series, whole_tests
from thornbench.display.counted import Amount, Given, Part, plural, rounded_alike
from thornbench.display.render import Tabular
from thornbench.judged.values import Judged
from thornbench.show.tables import FAILED, has_seeds_alone, metric_and_direction, with_sd
from thornbench.verdicts.levels import Level

CellStyle = Literal["interval", "sd"]
SHARED_FIRST = "†"


def columns(results: Judged) -> list[list[Level]]:
    """The levels on each whole test set, in each metric that was asked for."""
    by_column: dict[tuple[str, str], list[Level]] = {
        (test, metric.name): [] for test in whole_tests(results.tests) for metric in results.metrics
    }
    for level in results.levels:
        by_column.get((level.test, level.metric.name), []).append(level)
    return [levels for levels in by_column.values() if levels]


def scoreboard(results: Judged, cells: CellStyle = "interval", marked: Collection[Series] = ()) -> Tabular:
    """The best model on the first test set, or over all of them, comes first. The `marked` scores are bold."""
    by_column = columns(results)
    counts = [{level.model: _count(results, level) for level in levels} for levels in by_column]
    rows: dict[str, dict[str, Part]] = {
        model: {"Model": Given(results.words.model(model))} for model in _models_in_order(results, by_column)
    }
    # A count stands once: in each heading where columns differ in it, and otherwise at the end of each row.
    count_of_column = [set(each.values()) for each in counts]
    in_headings = all(len(each) == 1 for each in count_of_column) and len(set().union(*count_of_column)) > 1
    count_of_row = {model: mode(each[model] for each in counts if model in each) for model in rows}
    for levels, count_of in zip(by_column, counts, strict=True):
        heading = _heading(results, levels[0], by_column)
        if in_headings:
            heading += f" ({plural(*count_of[levels[0].model])})"
        firsts = {level.model for level in levels if Series(level.model, level.test, level.metric.name) in marked}
        for level, estimate in zip(levels, rounded_alike([level.estimate for level in levels]), strict=True):
            text = (with_sd(level, estimate) if cells == "sd" else estimate.bracketed).text
            if level.model in firsts and len(firsts) > 1:
                text += SHARED_FIRST
            if not in_headings and count_of[level.model] != count_of_row[level.model]:
                text += f" ({plural(*count_of[level.model])})"
            rows[level.model][heading] = Amount(text, estimate.draws, bold=level.model in firsts)
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    ends: dict[str, dict[str, Part]] = {model: {} for model in rows}
    for model, end in ends.items():
        count, unit = count_of_row[model]
        end[f"{unit.capitalize()}s"] = "" if in_headings else Given(count)
        end[FAILED] = Given(results.failed[model]) if model in results.failed else ""
    ordered = [dict.fromkeys(headings, "") | row | ends[model] for model, row in rows.items()]
    return Tabular.of(ordered, repeated={"Model", *(name for end in ends.values() for name in end)} - {FAILED})


def _models_in_order(results: Judged, by_column: Sequence[Sequence[Level]]) -> list[str]:
    ranked = [each.model for each in results.overall.ranking] if results.overall else []
    ranked += [model for ranking in results.rankings for model in ranking.models]
    present = dict.fromkeys(level.model for levels in by_column for level in levels)
    return [model for model in dict.fromkeys([*ranked, *present]) if model in present]


def _count(results: Judged, level: Level) -> tuple[int, str]:
    """What a score is the mean of."""
    if has_seeds_alone(results):
        return level.runs, "seed"
    return level.estimate.draws, level.estimate.unit


def _heading(results: Judged, level: Level, by_column: Sequence[Sequence[Level]]) -> str:
    """It leaves out a metric that all the test sets share, which the title gives."""
    if len({levels[0].test for levels in by_column}) == 1:
        return metric_and_direction(level.metric)
    if len({levels[0].metric.name for levels in by_column}) == 1:
        return results.words.test(level.test)
    return f"{results.words.test(level.test)}: {metric_and_direction(level.metric)}"
