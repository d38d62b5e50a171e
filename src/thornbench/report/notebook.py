"""What `draw.ipynb` shows."""

import os
from collections.abc import Sequence
from functools import cached_property

from thornbench.core.counted import Given, Part, Printable, how_many, number, say, table_html
from thornbench.core.errors import InputError, suggestion
from thornbench.core.runs import MODEL, Series
from thornbench.report import blocks
from thornbench.report.blocks import Block
from thornbench.report.figures import draws
from thornbench.report.figures.canvas import name_set
from thornbench.report.published import Published
from thornbench.results import Results
from thornbench.running.reuse import VERIFIED_VARIABLE
from thornbench.show import wording
from thornbench.study import Study
from thornbench.verdicts.levels import Level

PARAMETERS = ("draw", "study_file", "settings")
MOST_COLUMNS = 6

# During a build, one kernel makes every page. It reads the table or the scores for the first, and keeps the results.
_of_this_build: dict[str, Results] = {}


def check_parameters(cells_run: Sequence[str]) -> None:
    """Papermill only warns of a misspelt parameter, and would run the default draw under the wrong name."""
    for cell in cells_run:
        if cell.startswith("# Parameters"):
            for line in cell.splitlines():
                name, assigns, _ = line.partition(" = ")
                if assigns and not line.startswith(" ") and name not in PARAMETERS:
                    raise InputError(f"Unknown parameter '{name}': {suggestion(name, PARAMETERS)}")


def run_draw(study: Study, draw: int) -> Results:
    """`study.run_draw`, less the reading of files that an earlier page of this build has read."""
    whole = _whole(study) if os.environ.get(VERIFIED_VARIABLE) else None
    return whole.only([draw]) if whole and draw in whole.draw_numbers else study.run_draw(draw)


def _whole(study: Study) -> Results:
    key = study.model_dump_json()
    if key not in _of_this_build:
        _of_this_build[key] = study.run(progress=False)
    return _of_this_build[key]


class DrawPage:
    def __init__(self, study: Study, results: Results) -> None:
        self.study, self.results = study, Published.of(results)
        self.draw = results.draw_numbers[0]

    @cached_property
    def of(self) -> int:
        if self.study.scores_file or self.results.design.one_draw:
            return (self.results.whole or self.study.run(progress=False)).draws
        return max(self.study.draws, self.draw)

    def figure(self) -> Printable:
        return draws.one_draw(self.results, self.draw, self.of)

    def claims(self) -> Printable:
        results, draw = self.results, self.draw
        rows: list[list[Part]] = [
            [
                say("{} {}", blocks.claim_name(finding), wording.statement(finding) if finding.claim.statement else ""),
                wording.rule(finding),
                blocks.value_on(results, finding, draw),
                blocks.outcome_on(finding, draw),
            ]
            for finding in results.verdicts.values()
        ]
        table = table_html(["Claim", "Rule", "Value", "Here"], rows) if rows else "<p>The study states no claim.</p>"
        label = results.draw_labels.get(draw)
        called = (
            blocks.paragraph(say("The scores file calls this {} “{}”.", results.unit, Given(label))) if label else ""
        )
        own_notes = dict.fromkeys(note for run in results.entries for note in run.notes)
        return Block(called + table + blocks.notes(own_notes).html())

    def scores(self) -> Printable:
        """A table for each metric. The count stands once in each heading, and not beside each score."""
        by_metric: dict[str, list[Level]] = {}
        for level in self.results.levels:
            by_metric.setdefault(level.metric.name, []).append(level)
        masked = Given(wording.listed([wording.name_test(test) for test in self.results.masked]))
        note = blocks.paragraph(say("Scores on {} are masked.", masked)) if self.results.masked else ""
        return Block("".join(map(self._table, by_metric.values())) + note)

    def _table(self, levels: Sequence[Level]) -> str:
        """A column for each model and test set; where they would be too many, test sets go down the side."""
        results, table = self.results, self.results.table
        stacked = len(levels) > MOST_COLUMNS and len(results.models) > 1
        scores = table.set_index([*Series._fields, "seed"])["score"].to_dict()
        columns: dict[str, None] = {}
        rows: dict[tuple[str, ...], dict[str, Part]] = {}
        for level in levels:
            test = name_set(level.test)
            column = ", ".join(
                [level.model] * (results.models != [MODEL]) + [test] * (not stacked) + [level.metric.label]
            )
            columns[column] = None
            for seed in sorted(table["seed"].unique()):
                if (score := scores.get((level.model, level.test, level.metric.name, seed))) is not None:
                    cell = Given(number(score, level.estimate.style)) if score == score else "failed"
                    rows.setdefault((test, str(seed)) if stacked else (str(seed),), {})[column] = cell
        header = [say("{} ({})", Given(column), how_many(1, results.unit)) for column in columns]
        body = [[*map(Given, key), *(cells.get(column, "") for column in columns)] for key, cells in rows.items()]
        return table_html([*["Test set"] * stacked, "Seed", *header], body)
