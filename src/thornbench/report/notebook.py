"""What `draw.ipynb` shows."""

import math
import os
from collections.abc import Sequence
from functools import cached_property

from thornbench.core.errors import InputError, suggestion
from thornbench.core.runs import MODEL, Series, parent_of
from thornbench.display.counted import Given, Part, Printable, how_many, listed, number, say
from thornbench.display.render import Document, Tabular
from thornbench.judged.values import every_run
from thornbench.report import blocks, figures
from thornbench.report.blocks import Block
from thornbench.report.publication import Published, publish
from thornbench.results import Results
from thornbench.show import wording
from thornbench.store.reuse import VERIFIED_VARIABLE
from thornbench.studies.study import Study
from thornbench.verdicts.levels import Level

PARAMETERS = ("draw", "study_file", "settings")
MOST_COLUMNS = 6

# During a build, one kernel makes every page. It reads the table or the scores for the first, and keeps the results.
_of_this_build: dict[str, Published] = {}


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


def _whole(study: Study) -> Published:
    key = study.model_dump_json()
    if key not in _of_this_build:
        _of_this_build[key] = publish(study, study.run(progress=False))
    return _of_this_build[key]


class DrawPage:
    def __init__(self, study: Study, results: Results) -> None:
        self.study, self.draw = study, results.draw_numbers[0]
        self.results = results if isinstance(results, Published) else publish(study, results).only([self.draw])

    @cached_property
    def of(self) -> int:
        if self.study.scores_file or self.results.design.one_draw:
            return (self.results.whole or self.study.run(progress=False)).draws
        return max(self.study.draws, self.draw)

    def figure(self) -> Printable:
        return figures.one_draw(self.results, self.draw, self.of)

    def claims(self) -> Printable:
        results, draw = self.results, self.draw
        rows: list[list[Part]] = [
            [
                say("{} {}", blocks.claim_name(finding), wording.statement(finding) if finding.claim.statement else ""),
                wording.rule(finding),
                finding.value_on(draw),
                blocks.outcome_on(finding, draw),
            ]
            for finding in results.claims.values()
            if blocks.has_a_value_a_page(finding)
        ]
        label = results.draw_labels.get(draw)
        called = say("The scores file calls this {} “{}”.", results.unit, Given(label)) if label else ""
        table = (
            Tabular(["Claim", "Rule", "Value", "Here"], rows) or f"The study states no claim about one {results.unit}."
        )
        own_notes = dict.fromkeys(note for run in every_run(results) for note in run.notes)
        return Block(Document([called, table]).html() + blocks.notes(map(Given, own_notes)).html())

    def scores(self) -> Printable:
        """A table for each metric. The count stands once in each heading, and not beside each score."""
        by_metric: dict[str, list[Level]] = {}
        for level in self.results.levels:
            by_metric.setdefault(level.metric.name, []).append(level)
        masked = [wording.name_test(test, self.results.words) for test in self.results.masked]
        note = say("Not shown for one {}: scores on {}.", self.results.unit, Given(listed(masked))) if masked else ""
        return Document([*map(self._table, by_metric.values()), note])

    def _table(self, levels: Sequence[Level]) -> Tabular:
        """A column for each model and test set; where they would be too many, test sets go down the side."""
        results, table = self.results, self.results.table
        tests_down_the_side = len(levels) > MOST_COLUMNS
        scores = table.set_index([*Series._fields, "seed"])["score"].to_dict()
        columns: dict[str, None] = {}
        rows: dict[tuple[str, ...], dict[str, Part]] = {}
        for level in levels:
            test = results.words.test(level.test)
            model = "" if results.models == [MODEL] else results.words.model(level.model)
            column = ", ".join(filter(None, [model, "" if tests_down_the_side else test, level.metric.label]))
            columns[column] = None
            missing = "undefined" if parent_of(level.test) else "failed"
            for seed in sorted(table["seed"].unique()):
                score = scores.get((level.model, level.test, level.metric.name, seed))
                if score is not None:
                    row = rows.setdefault((test, str(seed)) if tests_down_the_side else (str(seed),), {})
                    row[column] = missing if math.isnan(score) else Given(number(score, level.estimate.style))
        header: list[Part] = ["Test set", "Seed"] if tests_down_the_side else ["Seed"]
        header += [say("{} ({})", Given(column), how_many(1, results.unit)) for column in columns]
        body = [[*map(Given, key), *(cells.get(column, "") for column in columns)] for key, cells in rows.items()]
        return Tabular(header, body)
