"""The verdicts of a study, as Python values, text, HTML, JSON, and tables and a figure for a paper."""

import json
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from thornbench.compat import columns
from thornbench.core.counted import Given, Part, Printable, Text, join, say, table_html
from thornbench.core.errors import InputError, ThornbenchError
from thornbench.core.files import to_csv
from thornbench.show import formats, tables, wording
from thornbench.verdicts.claims import require_expectations
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_IN_FULL = 12  # with more claims than this, the text gives each one row


class CheckError(ThornbenchError, AssertionError):
    """A verdict is not the one that its claim expects. Test runners report it as a failed assertion.

    Example:
        >>> claims = {"good": {"statistic": "score", "above": 0.9, "expect": "survived"}}
        >>> tb.judge({"draw": range(5), "score": [0.5, 0.6, 0.4, 0.5, 0.6]}, claims, metric="accuracy").check()
        Traceback (most recent call last):
        thornbench.results.CheckError: Check failed: 'good' has `expect: survived`, but its verdict is died...
    """


@dataclass(frozen=True, eq=False, repr=False)
class Results(Evidence, Printable):
    """What a study found. `claims` maps each claim's name to its `Finding`; docs/results.md lists the rest.

    Args:
        table: The long table of draw, seed, model, test, metric and score. A failed run's score is NaN.
        stated: The claims by name. With none, the models are ranked.
        metrics: The study's metric, then any other that a claim names.
        design: How the draws relate.
        notes: What a reader should know about the data and the training.
        cohort: A summary of the table that the draws came from.
        runs: Each model's runs, one a draw. Empty for scores made elsewhere.
        independent_rows: Whether test rows are independent, as `true_spread` needs.
        draw_labels: The names that a file gave its draws.

    Example:
        >>> scores = {"draw": [1, 2, 1, 2], "model": ["a", "a", "b", "b"], "score": [0.7, 0.8, 0.8, 0.9]}
        >>> tb.judge(scores, metric="accuracy").ranking
        {'held_out': ['b', 'a']}
    """

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The wide view: a row for each seed of each draw, and a column for each model, test set and metric."""
        return columns.wide(self.table, self.series, self.metric.name)

    def scores_csv(self) -> str:
        """The scores as a file that `judge` reads: wide for a model and its baseline on two sides, and else long."""
        return to_csv(self.scores if columns.has_released_shape(self.models, self.tests) else self.table)

    @property
    def independent_patients(self) -> bool:
        return self.independent_rows

    @property
    def heading(self) -> Text:
        return tables.heading(self)

    @property
    def caveats(self) -> list[str]:
        """What the design and the scores call for, then the notes, with those of one kind merged."""
        return tables.caveats(self)

    def check(self, settled: bool = False) -> None:
        """Raise `CheckError` unless each verdict is its claim's `expect`, and with `settled` is settled."""
        require_expectations(self.stated.values())
        failures = [
            f"Check failed: '{found.name}' has `expect: {found.claim.expect}`, "
            f"but its verdict is {wording.outcome(found)}."
            for found in self.unexpected
        ]
        failures += [
            f"Check failed: '{found.name}' is provisional. Its verdict is {wording.outcome(found)}."
            for found in self.tested
            if settled and not found.settled
        ]
        if failures:
            raise CheckError("\n".join(map(formats.one_line, failures)))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A value that is not finite is None."""
        found = {
            "draws": self.draws,
            "seeds": self.seeds,
            "most_seeds": self.seed_range[1],
            "failed_runs": sum(self.failed.values()),
            "independent": self.design.independent,
            "design": self.design.model_dump(),
            "metric": self.metric.name,
            "draw_numbers": self.draw_numbers,
            "claims_tested": len(self.tested),
            "settled": self.settled,
            "claims": {name: finding.to_dict() for name, finding in self.claims.items()},
            "summary": [level.to_dict() for level in self.levels],
            "ranking": self.ranking,
            "pairs": [_row(pair) for pair in self.pairs],
            "notes": list(self.notes),
            "caveats": self.caveats,
        }
        if self.draw_labels:
            found["draw_labels"] = [self.draw_labels.get(draw) for draw in self.draw_numbers]
        if spreads := {test: self.true_spread(test).value for test in self.tests if self._true_variances(test)}:
            found["true_spread"] = {**spreads, "draws": self.draws}
        if self.cohort:
            found["cohort"] = {"rows": self.cohort.rows, "dropped": self.cohort.dropped}
        return json.loads(json.dumps(found), parse_constant=lambda _: None)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def to_frame(self, part: str | None = None) -> pd.DataFrame:
        """A row for each of the "claims", "levels" or "pairs". By default the claims, or with none the levels."""
        part = self._part(part) or ("claims" if self.stated else "levels")
        if part != "levels":
            return pd.DataFrame([_row(found) for found in (self.pairs if part == "pairs" else self.claims.values())])
        ranks = {(*key, self.metric.name): place for key, (place, _) in tables.ranks(self).items()}
        rows = [
            {**level.to_dict(), "unit": self.unit, "rank": ranks.get((level.model, level.test, level.metric.name))}
            for level in self.levels
        ]
        return pd.DataFrame(rows).astype({"rank": "Int64"})

    def to_markdown(self, part: str | None = None) -> str:
        """Tables of the "claims", "levels" or "pairs"; by default all, with the design and the caveats."""
        return self._document(part, formats.as_markdown, formats.markdown_text)

    def to_latex(self, part: str | None = None) -> str:
        """The tables of `to_markdown`, as LaTeX that needs no package."""
        return self._document(part, formats.as_latex, formats.latex_text)

    def plot(self, part: str | None = None) -> "Figure":
        """A Matplotlib figure of the "claims", "levels" or "pairs"; by default the first two."""
        from thornbench.show import figure

        return figure.plot(self, self._part(part))

    def figure_file(self, kind: str = "pdf", part: str | None = None) -> bytes:
        """That figure as the bytes of a "pdf", "svg" or "png" file."""
        from thornbench.show import figure

        return figure.as_file(self.plot(part), kind)

    def __str__(self) -> str:
        blocks = [str(self.cohort)] if self.cohort else []
        blocks += ["\n".join(map(formats.one_line, self._opening)), *map(formats.as_text, self._sheets)]
        for name, finding in self._in_full.items():
            lines = [f"{name}: {finding.claim.statement}".removesuffix(": ")]
            lines += [f"  {label:<18} {text}" for label, text in _in_full(finding)]
            blocks.append("\n".join(map(formats.one_line, lines)))
        blocks += [textwrap.fill(f"Note: {note}", 100, subsequent_indent="      ") for note in self.caveats]
        return "\n".join(map(formats.one_line, "\n\n".join(blocks).split("\n")))

    def html(self) -> str:
        parts = [f"<p>{join(self._opening, '. ').html()}</p>", *map(formats.as_html, self._sheets)]
        parts += [table_html([Given(name), wording.statement(f)], _in_full(f)) for name, f in self._in_full.items()]
        parts += [f"<p>Note: {Given(note).html()}</p>" for note in self.caveats]
        # The classes stop Jupyter from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    @property
    def _opening(self) -> list[Text]:
        return list(filter(None, [self.heading, say("Design: {}", self.design.describe()), tables.tested(self)]))

    @property
    def _in_full(self) -> dict[str, Finding]:
        return self.claims if len(self.claims) <= MOST_IN_FULL else {}

    @property
    def _sheets(self) -> list[tables.Sheet]:
        return [*tables.overview(self), *([tables.claims(self)] if self.claims and not self._in_full else [])]

    def _part(self, part: str | None) -> str | None:
        if part not in (None, "claims", "levels", "pairs"):
            raise InputError(f"There is no table called '{part}'. Choose from claims, levels, pairs.")
        return part

    def _document(self, part: str | None, table: Callable[[tables.Sheet], str], text: Callable[[Part], str]) -> str:
        sheets = {
            None: lambda: [tables.claims(self), *tables.overview(self)],
            "claims": lambda: [tables.claims(self)],
            "levels": lambda: tables.levels(self),
            "pairs": lambda: [tables.pairs(self)],
        }[self._part(part)]()
        remarks: list[Part] = [] if part else [join(self._opening, ". "), *(f"Note: {note}" for note in self.caveats)]
        return "\n\n".join([*(table(sheet) for sheet in sheets if sheet.rows), *map(text, remarks)]) + "\n"


def _in_full(finding: Finding) -> list[tuple[str, Part]]:
    verdict = say("{}. {}", wording.outcome(finding), wording.evidence(finding))
    return [("Verdict", verdict), ("Standing", wording.settlement(finding)), *wording.details(finding)]


def _row(finding: Finding) -> dict[str, Any]:
    """One flat record, for a data frame or the list of pairs."""
    claim, estimate = finding.claim, tables.estimate(finding)
    has_interval = finding.typical is not None
    return {
        "claim": finding.name,
        "statistic": claim.statistic.name,
        "model": finding.second.model,
        "against": finding.first.model if claim.statistic.against_baseline else None,
        "test": finding.second.test,
        "metric": finding.metric.name,
        "direction": claim.direction,
        "threshold": claim.threshold,
        "holds": "on_average" if claim.on_average else "every_draw",
        "verdict": finding.verdict,
        "settled": finding.settled,
        "value": estimate.value,
        "low": estimate.low if has_interval else None,
        "high": estimate.high if has_interval else None,
        "pooled_draws": estimate.draws,
        "held": finding.held,
        **dict(zip(("wins", "ties", "losses"), finding.record, strict=True)),
        "draws": finding.draws,
        "unit": finding.unit,
    }
