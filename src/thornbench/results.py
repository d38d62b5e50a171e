"""What a study gives back: what was found, and the ways of showing, exporting and checking it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from thornbench.core.errors import InputError, ThornbenchError
from thornbench.core.files import to_csv
from thornbench.display.counted import Printable
from thornbench.judged.values import Judged
from thornbench.scores import two_sides
from thornbench.show import conclusions, documents, frames, paper
from thornbench.show.scoreboard import CellStyle
from thornbench.verdicts.claims import require_expectations

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CheckError(ThornbenchError, AssertionError):
    """A verdict is not the one that its claim expects. Test runners report it as a failed assertion.

    Example:
        >>> claims = {"good": {"statistic": "score", "above": 0.9, "expect": "survived"}}
        >>> tb.judge({"draw": range(5), "score": [0.5, 0.6, 0.4, 0.5, 0.6]}, claims, metric="accuracy").check()
        Traceback (most recent call last):
        thornbench.results.CheckError: Check failed: 'good' has `expect: survived`, but its verdict is died...
    """


@dataclass(frozen=True, eq=False, repr=False)
class Results(Judged, Printable):
    """What a study found. `claims` maps each claim's name to its `Finding`; docs/results.md lists the rest.

    Example:
        >>> scores = {"draw": [1, 2, 1, 2], "model": ["a", "a", "b", "b"], "score": [0.7, 0.8, 0.8, 0.9]}
        >>> tb.judge(scores, metric="accuracy").ranking
        {'held_out': ['b', 'a']}
    """

    def check(self, settled: bool = False) -> None:
        """Raise `CheckError` unless each verdict is its claim's `expect`, and with `settled` is settled."""
        require_expectations(self.stated.values())
        if failures := conclusions.failed_checks(self, settled):
            raise CheckError("\n".join(failures))

    def __str__(self) -> str:
        return str(documents.summary(self))

    def details(self) -> Printable:
        """Everything that the printed results leave out."""
        return documents.details(self)

    def html(self) -> str:
        return documents.summary(self).html()

    def to_markdown(self, part: str | None = None, *, cells: CellStyle = "interval") -> str:
        """The finding, then the tables of `to_latex` and their notes."""
        return paper.markdown(self, part, cells)

    def to_latex(
        self,
        part: str | None = None,
        *,
        label: str | None = None,
        booktabs: bool = False,
        cells: CellStyle = "interval",
    ) -> str:
        """Tables for a paper, each a float with its notes inside.

        Args:
            part: "claims", "levels", "pairs", "overall" or "subgroups". By default one table of the models by test
                sets and metrics, with the claims and the subgroups if there are any.
            label: Of the models' table. Any other adds its part, as in "tab:main:claims".
            booktabs: Whether to rule it with that package. Otherwise it needs none.
            cells: Beside each mean, its 95% "interval" or its "sd".
        """
        return paper.as_latex(self, part, label, booktabs, cells)

    def to_frame(self, part: str | None = None) -> pd.DataFrame:
        """A row for each of the "claims", "levels" or "pairs". By default the claims, or with none the levels."""
        return frames.frame(self, part)

    def plot(self, part: str | None = None) -> "Figure":
        """A Matplotlib figure of the "claims", "levels" or "pairs"; by default the first two."""
        from thornbench.show import figures

        return figures.plot(self, part)

    def figure_file(self, kind: str = "pdf", part: str | None = None) -> bytes:
        """That figure as the bytes of a "pdf", "svg" or "png" file."""
        from thornbench.show import figures

        return figures.as_file(self.plot(part), kind)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The wide view, with a row for each seed of each draw, and a column for each model, test set and metric."""
        return two_sides.wide(self.table, self.inventory.series, self.metric.name)

    def scores_csv(self) -> str:
        """The scores as a file that `judge` reads. It is wide for a model and its baseline on two sides."""
        if self.resampled:
            raise InputError("Predictions have no scores by row. For each model's score, use to_frame().")
        if two_sides.has_two_sides(self.models, self.tests) and self.design.sequential:
            return to_csv(self.scores)
        table = self.table
        if self.clusters:
            table = table.assign(cluster=table["draw"].map(self.clusters))
        if self.design.sequential:
            return to_csv(table)
        names = table["draw"].map(self.draw_labels) if self.draw_labels else table["draw"]
        return to_csv(table.assign(draw=names).rename(columns={"draw": self.unit}))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A value that is not finite is None."""
        is_summary = self._comparison.leaves_pairs_out
        pairs = [] if is_summary else self.pairs
        whole = {
            "draws": self.draws,
            "seeds": self.seeds,
            "most_seeds": self.inventory.seed_range[1],
            "failed_runs": sum(self.failed.values()),
            "independent": self.design.independent,
            "design": self.inventory.design.model_dump(),
            "unit": self.unit,
            "assume": self.assume,
            "metric": self.metric.name,
            "draw_numbers": self.draw_numbers,
            "repeated_draws": self.repeated_draws,
            "claims_tested": self._comparison.possible_pairs if is_summary and not self.stated else len(self.tested),
            "settled": self.settled,
            "claims": {name: frames.claim_values(finding) for name, finding in self.claims.items()},
            "summary": [
                {key: value for key, value in row.items() if key not in ("unit", "rank")}
                for row in frames.level_rows(self)
            ],
            "ranking": self.ranking,
            "pairs": [frames.row_of(pair) for pair in pairs],
            "winners": [winner.to_dict() for winner in self.winners],
            "notes": list(self.notes),
            "caveats": [*self.assumptions, *self.caveats],
            "outliers": [each._asdict() | {"metric": each.metric.name} for each in self.outliers],
        }
        if self.overall:
            whole["overall"] = self.overall.to_dict()
        if self.draw_labels:
            whole["draw_labels"] = [self.draw_labels.get(draw) for draw in self.draw_numbers]
        if spreads := {test: self.true_spread(test).value for test in self.tests if self._true_variances(test)}:
            whole["true_spread"] = {**spreads, "draws": self.draws}
        if self.cohort:
            whole["cohort"] = {"rows": self.cohort.rows, "dropped": self.cohort.dropped}
        return json.loads(json.dumps(whole), parse_constant=lambda _: None)

    def to_json(self) -> str:
        """`to_dict` as text."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)
