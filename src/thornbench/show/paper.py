"""Results as tables for a paper or a pull request, each with the notes that bear on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from thornbench.core.errors import InputError
from thornbench.core.runs import Series
from thornbench.display.counted import Given, Part, join, say
from thornbench.display.render import Document, Lines, Tabular
from thornbench.judged.values import Judged
from thornbench.show import conclusions, latex, tables, wording
from thornbench.show.scoreboard import SHARED_FIRST, CellStyle, columns, scoreboard
from thornbench.verdicts.levels import Level

MOST_TESTS = 10  # that each get a column. Past this, the models' ranks over all of them are given instead


class Exhibit(NamedTuple):
    """A table, the part of the results that it shows, and the notes that go under it."""

    part: str
    table: Tabular
    notes: Sequence[Part] = ()


def markdown(results: Judged, part: str | None, cells: CellStyle) -> str:
    """The finding, then the tables, then their notes."""
    exhibits = _exhibits(results, part, cells)
    standing = conclusions.standing(results)
    notes = {str(note): note for note in [standing, *(note for exhibit in exhibits for note in exhibit.notes)]}
    opening: list[Part] = [Lines(map(Given, results.assumptions)), conclusions.headline(results)]
    if len(results.claims) == 1:
        (only,) = results.claims.values()
        opening[-1] = say("{} Claimed: {}. Found: {}.", opening[-1], wording.claimed(only), only.estimate)
    return Document([*opening, *(exhibit.table for exhibit in exhibits), Lines(notes.values())]).markdown()


def as_latex(results: Judged, part: str | None, label: str | None, booktabs: bool, cells: CellStyle) -> str:
    """A float for each table. The models' scores take `label`, and any other table adds its part's name to it."""
    exhibits = _exhibits(results, part, cells)
    main = next((each for each in exhibits if each.part == "scores"), next(iter(exhibits), None))
    floats = []
    for exhibit in exhibits:
        own_label = label if label is None or exhibit is main else f"{label}:{exhibit.part}"
        notes: list[Part] = [*map(Given, results.assumptions), *(note for note in exhibit.notes if note)]
        floats.append(latex.floats(exhibit.table, notes, own_label, booktabs) + "\n")
    return "\n".join(floats)


def _exhibits(results: Judged, part: str | None, cells: CellStyle) -> list[Exhibit]:
    tables.require_part(results, part)
    if cells not in ("interval", "sd"):
        raise InputError(f"cells should be 'interval' or 'sd', not {cells!r}.")
    if cells == "sd" and part not in (None, "levels"):
        raise InputError(f"cells 'sd' is for the models' scores, which the table '{part}' does not show.")
    design, unseen, standing = conclusions.design(results), conclusions.unseen(results), conclusions.standing(results)
    caveats, on_subgroups = (conclusions.caveats(results, of_subgroups) for of_subgroups in (False, True))
    of_scores = [*conclusions.winners(results), unseen, *caveats]
    of_verdicts = [design, unseen, standing, *caveats]
    match part:
        case None:
            exhibits = [
                Exhibit("claims", tables.claims(results), of_verdicts),
                Exhibit("scores", _scores(results, cells), of_scores),
                Exhibit("subgroups", tables.subgroups(results), on_subgroups),
            ]
        case "levels" if cells == "sd":
            exhibits = [Exhibit("scores", _scoreboard(results, cells), of_scores)]
        case "levels":
            notes = [design, *of_scores, *on_subgroups]
            exhibits = [Exhibit(str(number), table, notes) for number, table in enumerate(tables.levels(results), 1)]
        case "claims":
            exhibits = [Exhibit(part, tables.claims(results), of_verdicts)]
        case "pairs":
            exhibits = [Exhibit(part, tables.pairs(results, results.pairs), of_verdicts)]
        case "overall":
            exhibits = [Exhibit(part, tables.overall(results), caveats)]
        case _:
            notes = [design, unseen, *caveats, *on_subgroups]
            exhibits = [Exhibit(part, tables.subgroups(results), notes)]
    return [exhibit for exhibit in exhibits if exhibit.table]


def _scores(results: Judged, cells: CellStyle) -> Tabular:
    if results.overall and results.overall.tests > MOST_TESTS and cells == "interval":
        return tables.overall(results)
    return _scoreboard(results, cells)


def _scoreboard(results: Judged, cells: CellStyle) -> Tabular:
    """With the unbeaten models marked, and the method in the caption."""
    levels = [level for column in columns(results) for level in column]
    marked = _unbeaten(results) & {Series(level.model, level.test, level.metric.name) for level in levels}
    table = scoreboard(results, cells, marked)
    caption = [conclusions.design(results), _beside_each_mean(results, levels, cells)]
    if marked:
        caption.append(
            say(
                "Bold marks a model that no other is shown to beat (paired tests at {}, Holm's adjustment).",
                Given("5%"),
            )
        )
    if len(marked) > len({(series.test, series.metric) for series in marked}):
        caption.append(f"{SHARED_FIRST}: the marked models of a column cannot be told apart.")
    return replace(table, title=_title(results, levels), caption=join(caption))


def _unbeaten(results: Judged) -> set[Series]:
    """Where every model would be marked, none is."""
    return {
        Series(model, ranking.test, ranking.metric.name)
        for ranking in results.inventory.rankings
        if len(ranking.unbeaten) < len(ranking.models)
        for model in ranking.unbeaten
    }


def _title(results: Judged, levels: Sequence[Level]) -> Given:
    """It gives whichever of the metric and the test set the headings leave out."""
    tests, metrics = {level.test for level in levels}, {level.metric for level in levels}
    if len(tests) > 1 and len(metrics) == 1:
        return Given(f"Mean {tables.metric_and_direction(*metrics)}")
    if len(tests) == 1 < len(results.tests):
        return Given(f"Mean scores on {results.words.test(*tests)}")
    return Given("Mean scores")


def _beside_each_mean(results: Judged, levels: Sequence[Level], cells: CellStyle) -> Part:
    if cells == "sd":
        if all(level.sd is None for level in levels):
            raise InputError("cells 'sd' needs several seeds or draws to take an SD of. Leave it out, for intervals.")
        return say("Cells hold the mean ± the SD over {}s.", "seed" if results.design.keeps_models else results.unit)
    kinds = dict.fromkeys(level.interval_name for level in levels if level.estimate.has_interval)
    over = results.design.interval_over
    corrected = "" if results.design.independent or over else ", corrected for shared rows after Nadeau and Bengio"
    return say("Brackets hold a 95% {}{}{}.", Given(" or ".join(kinds)), over, corrected) if kinds else ""
