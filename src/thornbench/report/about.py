"""The study in words: its author's own, then those of the objects that did the work."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

from thornbench.core.errors import InputError, suggestion
from thornbench.core.runs import BASELINE, HELD_OUT, MODEL, SHIFTED, parent_of, whole_tests
from thornbench.display.counted import Given, Part, Text, how_many, join, listed, say
from thornbench.display.render import Document, Tabular
from thornbench.report.blocks import is_masked
from thornbench.report.provenance import holds_predictions
from thornbench.report.publication import Published
from thornbench.show import conclusions, tables, wording
from thornbench.studies.study import Study
from thornbench.verdicts.findings import Finding

MOST_IN_FULL = 12  # claims or levels; a paragraph with more would not be read
_USUAL_MODELS = {MODEL: "The model is", BASELINE: "The baseline is"}
_USUAL_TESTS = {HELD_OUT: "Held-out rows are", SHIFTED: "Shifted rows are"}


@dataclass(frozen=True)
class About:
    study: Study
    results: Published

    def require_known_names(self) -> None:
        words, table = self.study.words, self.study.table
        columns: list[object] = list(words.columns)  # scores made elsewhere do not say what their table had
        if table:
            divided = [subgroups.column for subgroups in table.subgroups]
            columns = [table.outcome, *table.features, *divided, table.group, table.shift and table.shift.column]
        for key, named, known in (
            ("columns", words.columns, [column for column in columns if isinstance(column, str)]),
            ("models", words.models, self.results.models),
            ("tests", words.tests, self.results.exact.tests),
        ):
            for name in named:
                if name not in known:
                    raise InputError(f"words.{key}: the study has no '{name}'; {suggestion(name, known)}")

    def outcome(self) -> Part:
        outcome = self.study.words.outcome
        return say("Outcome: {}.", _clause(outcome)) if outcome else ""

    def in_brief(self) -> Document:
        """For a front page. The author's description stands in for the generated one."""
        paragraphs: list[Part] = [Given(text) for text in (self.study.description or "").split("\n\n") if text.strip()]
        return Document([*(paragraphs or [self._what_was_done, self._names()]), self._credit()])

    def data(self) -> Text:
        description = Given(self.study.description) if self.study.description else ""
        unseen = "No row of the data is on this site." if holds_predictions(self.study) else ""
        return join([description, self.outcome(), self._what_was_done, unseen, self._names(), self._credit()])

    def columns(self) -> Document:
        rows = [[Given(name), Given(text)] for name, text in self.study.words.columns.items()]
        return Document([Tabular(["Column", "Is"], rows)])

    def methods(self) -> Text:
        """A paragraph to paste into a paper."""
        results = self.results
        return join(
            [
                *map(Given, results.assumptions),
                self.outcome(),
                self._what_was_done,
                self._names(),
                self._levels(),
                self._claims() if results.stated else self._ranking(),
                *conclusions.winners(results),
                results.design.unseen,
                say("The analysis used {}.", Given(f"thornbench {version('thornbench')}")),
                self._credit(),
            ]
        )

    @cached_property
    def _what_was_done(self) -> Text:
        results = self.results
        if not self.study.scores_file:
            return results.sentence(self.study.prepare().describe())
        tests = whole_tests(results.tests)
        return say(
            "The {} were made elsewhere: {}, for {}{}. They are taken to come from {}.",
            "predictions" if holds_predictions(self.study) else "scores",
            conclusions.heading(results),
            _named(results.models, "model") if len(results.models) > 1 else "one model",
            ""
            if tests == [HELD_OUT]
            else say(" on {}", _named([wording.name_test(test, results.words) for test in tests], "test set")),
            results.inventory.design.describe(),
        )

    def _names(self) -> Text:
        """The author's words for the names that the generated description uses."""
        words = self.study.words
        return join(
            say("{} {}.", usual.get(name) or say("“{}” is", Given(name)), _clause(text))
            for usual, named in ((_USUAL_MODELS, words.models), (_USUAL_TESTS, words.tests))
            for name, text in named.items()
            if not parent_of(name)
        )

    def _credit(self) -> Part:
        credit = self.study.data.credit if self.study.data else None
        return say("Credit: {}", Given(credit)) if credit else ""

    def _levels(self) -> Text:
        """In every metric where they are few, and otherwise in the study's."""
        results, whole = self.results, whole_tests(self.results.tests)
        every = [level for level in tables.in_order(results) if level.runs and level.test in whole]
        in_metric = [level for level in every if level.metric == results.metric]
        quoted = next((some for some in (every, in_metric) if len(some) <= MOST_IN_FULL), [])
        levels = [
            say(
                "{}{} on {} was {}",
                Given(level.metric.label),
                say(" of {}", Given(results.words.model(level.model))) if len(results.models) > 1 else "",
                Given(wording.name_test(level.test, results.words)),
                level.estimate,
            )
            for level in quoted
        ]
        return say("Mean {}.", join(levels, "; ")) if levels else wording.NOTHING

    def _ranking(self) -> Text:
        results, contests = self.results, conclusions.contests(self.results)
        if results.overall:
            return join([conclusions.headline(results), conclusions.across_tests(results.overall)])
        if not contests:
            return wording.NOTHING
        if not conclusions.can_rank(results):
            return conclusions.headline(results)
        return join(
            [
                conclusions.headline(results),
                say("Each pair of models was compared by {}.", wording.interval(contests[0].closest)),
                "One was shown to beat the other if that comparison held after Holm's adjustment over the pairs.",
                conclusions.tested(results),
            ]
        )

    def _claims(self) -> Text:
        findings = list(self.results.claims.values())
        rules = dict.fromkeys(finding.rule.method(finding.unit) for finding in findings)
        rest = len(findings) - MOST_IN_FULL
        return join(
            [
                "" if self.results.design.no_verdict else join(rules),
                *map(_claim, findings[:MOST_IN_FULL]),
                say("The downloads have {}.", how_many(rest, "more claim")) if rest > 0 else "",
                conclusions.tested(self.results),
            ]
        )


def _claim(finding: Finding) -> Text:
    claim = finding.claim
    share = say("; required share {}", Given(claim.required_share)) if finding.rule.requires_a_share else ""
    opening = say("The claim “{}” ({}{})", wording.statement(finding), wording.rule(finding), share)
    if reason := wording.obstacle(finding):
        return say("{} has no verdict. {}", opening, reason)
    estimated = finding.typical and not is_masked(finding)
    return join(
        [
            say("{} {}{}.", opening, "was " if finding.verdict == "undecided" else "", wording.outcome(finding)),
            say("Its typical value was {}.", wording.typical(finding)) if estimated else "",
            wording.method(finding) if estimated else "",
            wording.left_out(finding),
        ]
    )


def _named(names: list[str], noun: str) -> Given:
    return Given(listed(names)) if len(names) <= 8 else how_many(len(names), noun)


def _clause(text: str) -> Given:
    return Given(text.strip().removesuffix("."))
