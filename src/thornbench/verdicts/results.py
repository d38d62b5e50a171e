"""The verdicts of a study, as Python values, text, HTML and JSON."""

import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from thornbench.core.counted import Counted, Given, Printable, Text, how_many, say, table_html
from thornbench.core.errors import InputError
from thornbench.core.records import SIDES
from thornbench.data.summary import CohortSummary
from thornbench.running.store import Entry
from thornbench.scoring.metrics import Metric
from thornbench.verdicts import wording
from thornbench.verdicts.claims import Claim
from thornbench.verdicts.estimates import Resplit
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.scores import claim_columns

RESPLIT_CAVEAT = (
    "These are resplits of one table, not fresh samples. Each tally is about this table, "
    "and the intervals are widened for the patients that resplits share."
)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Printable):
    """`scores` is the tidy table and `claims` maps each claim's name to its `Finding`."""

    scores: pd.DataFrame
    stated: Mapping[str, Claim]
    metric: Metric
    resplit: Resplit | None = None
    notes: Sequence[str] = ()
    cohort: CohortSummary | None = None
    entries: Sequence[Entry] = ()  # as stored; empty for scores made elsewhere
    independent_patients: bool = False

    @cached_property
    def claims(self) -> dict[str, Finding]:
        numbers, starts = np.unique(self.scores["draw"], return_index=True)
        findings = {}
        for name, claim in self.stated.items():
            first, second = (np.split(self.scores[c].to_numpy(), starts[1:]) for c in claim_columns(claim, self.metric))
            pairs = list(zip(first, second, strict=True))
            findings[name] = Finding(name, claim, claim.metric or self.metric, numbers, pairs, self.resplit)
        return findings

    @cached_property
    def draw_numbers(self) -> list[int]:
        return self.scores["draw"].unique().tolist()

    @property
    def draws(self) -> int:
        return len(self.draw_numbers)

    @property
    def seeds(self) -> int:
        """Seeds a draw; the fewest, where draws differ."""
        return int(self.scores.groupby("draw").size().min())

    @property
    def unit(self) -> str:
        return "resplit" if self.resplit else "draw"

    @property
    def unexpected(self) -> list[Finding]:
        """The claims whose verdict is not their `expect`."""
        return [found for found in self.claims.values() if found.claim.expect not in (None, found.verdict)]

    def true_spread(self, side: str) -> Counted:
        """The SD of accuracy between seeds on "held_out" or "shifted" patients, free of test-set noise."""
        if not self.independent_patients or side not in SIDES:
            raise InputError('true_spread takes "held_out" or "shifted", on fresh draws with one row a patient.')
        variance = np.mean([entry["result"][side]["true_variance"] for entry in self.entries])
        return Counted(math.sqrt(max(variance, 0)), self.draws, style=".4f")

    @property
    def heading(self) -> Text:
        return say("{} of {}", how_many(self.draws, self.unit), how_many(self.seeds, "seed"))

    @property
    def caveats(self) -> list[str]:
        return [*([RESPLIT_CAVEAT] if self.resplit else []), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A value that is not finite is None."""
        found = {
            "draws": self.draws,
            "seeds": self.seeds,
            "independent": self.resplit is None,
            "metric": self.metric.name,
            "draw_numbers": self.draw_numbers,
            "claims": {name: finding.to_dict() for name, finding in self.claims.items()},
            "notes": list(self.notes),
        }
        if self.independent_patients:
            found["true_spread"] = {
                **{side: self.true_spread(side).value for side in SIDES},
                "draws": self.draws,
            }
        if self.cohort:
            found["cohort"] = {"rows": self.cohort.rows, "dropped": self.cohort.dropped}
        return json.loads(json.dumps(found), parse_constant=lambda _: None)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __str__(self) -> str:
        blocks = [str(self.cohort)] if self.cohort else []
        blocks.append(str(self.heading))
        for name, finding in self.claims.items():
            rows = [("Verdict", _verdict_line(finding)), *wording.details(finding)]
            lines = [f"  {label:<18} {text}" for label, text in rows]
            blocks.append("\n".join([f"{name}: {finding.claim.statement}".removesuffix(": "), *lines]))
        blocks += [textwrap.fill(f"Note: {note}", 100, subsequent_indent="      ") for note in self.caveats]
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", "\n\n".join(blocks))  # no terminal escapes from user text

    def html(self) -> str:
        tables = [
            table_html(
                [Given(name), wording.statement(finding)],
                [("Verdict", _verdict_line(finding)), *wording.details(finding)],
            )
            for name, finding in self.claims.items()
        ]
        notes = [f"<p>Note: {Given(note).html()}</p>" for note in self.caveats]
        # The classes stop Jupyter from reading dollar signs as mathematics.
        body = "".join([f"<p>{self.heading.html()}</p>", *tables, *notes])
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _verdict_line(finding: Finding) -> Text:
    return say("{}: held on {}. {}", finding.verdict, finding.tally, wording.evidence(finding))
