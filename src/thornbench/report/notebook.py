"""What `draw.ipynb` shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from thornbench.core.counted import Counted, Given, Part, Printable, table_html
from thornbench.core.errors import InputError, suggestion
from thornbench.data.scores.file import ScoresFile
from thornbench.report.blocks import Block, notes
from thornbench.report.figures import draws
from thornbench.report.figures.canvas import Figure
from thornbench.study import Study
from thornbench.verdicts import wording
from thornbench.verdicts.results import Results

PARAMETERS = ("draw", "study_file", "settings")


def check_parameters(cells_run: Sequence[str]) -> None:
    """Papermill only warns of a misspelt parameter, and would run the default draw under the wrong name."""
    for cell in cells_run:
        if cell.startswith("# Parameters"):
            for line in cell.splitlines():
                name, assigns, _ = line.partition(" = ")
                if assigns and not line.startswith(" ") and name not in PARAMETERS:
                    raise InputError(f"Unknown parameter '{name}': {suggestion(name, PARAMETERS)}")


@dataclass(frozen=True)
class DrawPage:
    study: Study
    results: Results

    @property
    def draw(self) -> int:
        return self.results.draw_numbers[0]

    @property
    def of(self) -> int:
        if isinstance(self.study.data, ScoresFile):
            return self.study.run().draws
        return max(self.study.draws, self.draw)

    def figure(self) -> Figure:
        return draws.one_draw(self.results, self.draw, self.of)

    def claims(self) -> Printable:
        rows: list[list[Part]] = []
        for finding in self.results.claims.values():
            outcome = "held" if finding.held else "did not hold" if finding.draws else "undefined, so not tallied"
            if finding.selected_draw is not None:
                outcome += "; first noticed here"
            rows.append([wording.statement(finding), wording.rule(finding), finding.value_on(self.draw), outcome])
        return Block(table_html(["Claim", "Rule", "Value", "Here"], rows) + notes(self.results).html())

    def scores(self) -> Printable:
        table = self.results.scores.drop(columns="draw").set_index("seed")
        rows = [
            [Given(seed), *(Counted(score, 1, self.results.unit, ".4f") for score in scores)]
            for seed, *scores in table.itertuples()
        ]
        return Block(table_html(["seed", *map(Given, table.columns)], rows))
