"""The study in words, taken from the objects that did the work."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

from thornbench.core.counted import Given, Part, Text, how_many, join, say
from thornbench.report.published import Published
from thornbench.show import tables, wording
from thornbench.studies.prepared import Prepared
from thornbench.study import Study
from thornbench.verdicts.claims import FEWEST_DRAWS
from thornbench.verdicts.findings import Finding

MOST_IN_FULL = 12  # claims or levels; a paragraph with more would not be read


@dataclass(frozen=True)
class Methods:
    study: Study
    results: Published

    @cached_property
    def prepared(self) -> Prepared | None:
        return None if self.study.scores_file else self.study.prepare()

    @property
    def credit(self) -> Part:
        credit = getattr(self.study.data, "credit", None)
        return say("Credit: {}", Given(credit)) if credit else ""

    def about_data(self) -> Text:
        if not self.prepared:
            return join([self._scores(), "This report has seen no rows and no predictions.", self.credit])
        return join([self.prepared.describe(), self.credit])

    def paragraph(self) -> Text:
        """To paste into a paper."""
        results = self.results
        findings = list(results.verdicts.values()) or results.pairs
        rest = len(findings) - MOST_IN_FULL
        return join(
            [
                self.prepared.describe() if self.prepared else self._scores(),
                self._levels(),
                *([] if results.design.one_draw else self._rules(findings)),
                *map(self._claim, findings[:MOST_IN_FULL]),
                say("The downloads have {}.", how_many(rest, "more claim")) if rest > 0 else "",
                tables.tested(results),
                say("The analysis used {}.", Given(f"thornbench {version('thornbench')}")),
                self.credit,
            ]
        )

    def _scores(self) -> Text:
        results = self.results
        return say(
            "The scores were made elsewhere: {}, for {} on {}. They are taken to come from {}.",
            results.heading,
            Given(wording.listed(results.models)) if len(results.models) > 1 else "one model",
            Given(wording.listed([wording.name_test(test) for test in results.tests])),
            results.design.describe(),
        )

    def _levels(self) -> Text:
        results = self.results
        levels = [level for level in tables.in_order(results) if level.runs]
        said = [
            say(
                "{}{} on {} was {}",
                Given(level.metric.label),
                say(" of {}", Given(level.model)) if len(results.models) > 1 else "",
                Given(wording.name_test(level.test)),
                level.estimate,
            )
            for level in levels
        ]
        return say("Mean {}.", join(said, "; ")) if 0 < len(said) <= MOST_IN_FULL else wording.NOTHING

    def _rules(self, findings: list[Finding]) -> list[Text]:
        """Only the rules that some claim was judged by."""
        enough = how_many(FEWEST_DRAWS, self.results.unit)
        rules = {
            False: "Given at least {}, a claim about every one was said to survive if it held on its required share "
            "of them, to die if the one-sided 95% Clopper-Pearson upper bound on that share fell below the "
            "requirement, and otherwise to be undecided.",
            True: "Given at least {}, a claim on average was said to survive if the 95% interval of its typical value "
            "lay wholly on its side of the threshold, to die if it lay wholly on the other or ruled out the claim's "
            "margin, and otherwise to be undecided.",
        }
        return [say(rules[kind], enough) for kind in sorted({finding.claim.on_average for finding in findings})]

    def _claim(self, finding: Finding) -> Text:
        claim, statement = finding.claim, wording.statement(finding)
        share = "" if claim.on_average else say("; required share {}", Given(claim.required_share))
        opening = say("The claim “{}” ({}{})", statement, wording.rule(finding), share)
        if reason := wording.obstacle(finding):
            return say("{} has no verdict. {}", opening, reason)
        shown = finding.name not in self.results.verdicts or finding.name in self.results.claims
        return join(
            [
                say("{} {}{}.", opening, "was " * (finding.verdict == "undecided"), wording.outcome(finding)),
                say("Its typical value was {}.", wording.typical(finding)) if shown and finding.typical else "",
                wording.method(finding) if shown and finding.typical else "",
                wording.left_out(finding),
            ]
        )
