"""What a site may show. `publish` is the one step between a study's results and every page and download.

A public study shows everything. A private one is judged on its exact scores too, and then:

- a test set whose scores would tell of 10 individuals or fewer is masked, and its claims keep only their verdicts;
- a subgroup gives only its mean over draws;
- scores in files have `DIGITS` significant digits, and counts of a table's rows are rounded;
- calibration bins are merged until each has more than 10 individuals of each class;
- a notebook keeps its figures, mathematics and recorded scores.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from thornbench.core import limits
from thornbench.core.runs import SHIFTED, Run, whole_tests
from thornbench.data.simulator import Simulator
from thornbench.data.summary import summarise
from thornbench.data.table import TableSource
from thornbench.data.thornbury import Thornbury
from thornbench.designs.base import Design
from thornbench.display import privacy
from thornbench.display.counted import Counted, Part, Text, listed
from thornbench.display.notes import Note
from thornbench.judged.values import Inventory, every_run
from thornbench.report import small_sets
from thornbench.results import Results
from thornbench.show import wording
from thornbench.studies.study import Study
from thornbench.verdicts.claims import ALL
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.grid import Grid
from thornbench.verdicts.irregular import Outlier
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import Overall
from thornbench.verdicts.ranking import Ranking

Each = TypeVar("Each", bound=Any)

DIGITS = 4
SHOW_TAG = "show-output"
_IMAGES = ("image/png", "image/jpeg", "image/svg+xml")
_WITHHELD = f"*An output is withheld. To show it, tag the cell `{SHOW_TAG}`, or put `public: true` in the study.*"
_STATED_NUMBERS = ("above", "below", "between", "within", "margin", "required_share", "threshold", "upper_threshold")
_KEYS_OF_A_MASKED_CLAIM = ("statement", "statistic", "metric", "holds", "verdict", "settled", "held", "draws")


def is_public(study: Study) -> bool:
    return study.public or isinstance(study.data, Thornbury | Simulator)


def publish(study: Study, results: Results) -> "Published":
    parts = {each.name: getattr(results, each.name) for each in fields(Results) if each.init}
    if is_public(study):
        if study.table:
            parts["cohort"] = replace(summarise(_source(study).cohort, "full"), words=results.words)
        return Published(**parts, exact=results)
    if study.table:
        parts |= _of_a_private_table(_source(study), study.root_seed, results)
    elif results.resampled:
        masked = small_sets.revealing_predictions(results.resampled)
        parts |= {"masked": masked, "notes": _notes_except(results, masked)}
    return Private(**parts, exact=results)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Published(Results):
    """Results as a public site shows them. `masked` names the test sets whose scores a site leaves out."""

    exact: Results
    masked: Sequence[str] = ()

    @property
    def is_public(self) -> bool:
        return True

    @property
    def withheld(self) -> Collection[str]:
        """The test sets whose score on each draw is not shown."""
        return ()

    def only(self, draws: Iterable[int]) -> Self:
        exact = self.exact.only(draws)
        kept = {run.draw for run in every_run(exact)}
        runs = {name: [run for run in each if run.draw in kept] for name, each in self.runs.items()}
        return replace(self, exact=exact, table=exact.table, whole=exact.whole, runs=runs)

    def sentence(self, text: Text) -> Text:
        """A sentence about the study's table, with its counts of rows as this site gives them."""
        return Text(tuple(map(_in_full, text.parts)))

    def sizes(self, keys: dict[str, Any]) -> dict[str, Any]:
        """The keys of the study's table, with its counts of rows as this site gives them."""
        return keys

    def withhold_outputs(self, notebook: Any) -> None:
        """Take out of an executed notebook whatever this site does not show."""


def _in_full(part: Part) -> Part:
    if isinstance(part, privacy.RowCount):
        return replace(part, value=part.exact)
    return Text(tuple(map(_in_full, part.parts))) if isinstance(part, Text) else part


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Private(Published):
    """Results as a private site shows them. Every verdict is that of `exact`."""

    rounded_design: Design | None = None

    def __post_init__(self) -> None:
        table = self.exact.table[~self.exact.table["test"].isin(self.withheld)]
        object.__setattr__(self, "table", table.assign(score=table["score"].map(significant)))

    @property
    def is_public(self) -> bool:
        return False

    @cached_property
    def withheld(self) -> Collection[str]:
        return {*self.masked, *self._subgroups}

    @property
    def _subgroups(self) -> set[str]:
        return set(self.exact.tests) - set(whole_tests(self.exact.tests))

    def sentence(self, text: Text) -> Text:
        return text

    def sizes(self, keys: dict[str, Any]) -> dict[str, Any]:
        """The training and held-out rows add up to a known total, so a small count of either takes both with it."""
        counts = {key: keys[key] for key in ("train", "held_out", "shifted") if key in keys}
        others = {key: value for key, value in keys.items() if key not in counts}
        if any(map(privacy.is_small, counts.values())):
            return others
        return others | {key: privacy.rounded(count) for key, count in counts.items()}

    def only(self, draws: Iterable[int]) -> Self:
        """A subgroup's mean over a few draws would give its score on each, so here it is masked."""
        return replace(super().only(draws), masked=[test for test in self.exact.tests if test in self.withheld])

    # What was found.

    @property
    def _grid(self) -> Grid:
        return self.exact.inventory.grid

    @property
    def repeated_draws(self) -> list[int]:
        return self.exact.repeated_draws

    def _inventory(self) -> Inventory:
        exact = self.exact.inventory
        return replace(exact, series=self._unmasked(exact.series), design=self.rounded_design or exact.design)

    @cached_property
    def tests(self) -> list[str]:
        left_out = self._subgroups.intersection(self.masked)
        return [test for test in self.exact.tests if test not in left_out]

    @cached_property
    def levels(self) -> list[Level]:
        return [_mean_only(each) if each.test in self.withheld else each for each in self._unmasked(self.exact.levels)]

    @cached_property
    def claims(self) -> dict[str, Finding]:
        return {name: self._as_published(finding) for name, finding in self.exact.claims.items()}

    @cached_property
    def pairs(self) -> list[Finding]:
        return [self._as_published(pair) for pair in self.exact.pairs if pair.second.test not in self.masked]

    @cached_property
    def tested(self) -> list[Finding]:
        if self.stated:
            return list(self.claims.values())
        return [pair for pair in self.exact.tested if pair.second.test not in self.masked]

    @property
    def rankings(self) -> list[Ranking]:
        return self._unmasked(self.exact.rankings)

    @property
    def overall(self) -> Overall | None:
        return self.exact.overall

    @cached_property
    def outliers(self) -> list[Outlier]:
        return self._unmasked(self.exact.outliers)

    def _unmasked(self, of_tests: Iterable[Each]) -> list[Each]:
        return [each for each in of_tests if each.test not in self.masked]

    def _as_published(self, finding: Finding) -> Finding:
        tests = {side.test for side in finding.evidence.series}
        if ALL in tests:
            tests = set(whole_tests(self.tests))
        if not tests.isdisjoint(self.masked):
            return cast(Finding, VerdictOnly(finding))
        return finding if tests.isdisjoint(self.withheld) else cast(Finding, MeanOnly(finding))

    @property
    def assumptions(self) -> list[str]:
        """They come before any result, and so does the news that there are no scores to show."""
        if self.levels or not self.masked:
            return self.exact.assumptions
        return [f"Every score in this report is masked, {_WHY_MASKED}", *self.exact.assumptions]

    @cached_property
    def caveats(self) -> list[str]:
        names = listed(wording.name_test(test, self.words) for test in self.masked)
        masked = [f"Scores on {names} are masked, {_WHY_MASKED}"] if self.masked and self.levels else []
        return [*super().caveats, *masked]

    # Files.

    def to_dict(self) -> dict[str, Any]:
        whole = super().to_dict()
        for name, finding in self.claims.items():
            if isinstance(finding, VerdictOnly):
                whole["claims"][name] = {key: whole["claims"][name][key] for key in _KEYS_OF_A_MASKED_CLAIM}
                whole["claims"][name]["masked"] = True
            elif isinstance(finding, MeanOnly):
                whole["claims"][name]["values"] = None
        return cast(dict[str, Any], _with_few_digits(whole))

    def to_frame(self, part: str | None = None) -> pd.DataFrame:
        frame = super().to_frame(part)
        found = frame.select_dtypes(float).drop(columns=list(_STATED_NUMBERS), errors="ignore")
        return frame.assign(**{name: column.map(significant) for name, column in found.items()})

    def plot(self, part: str | None = None) -> Figure:
        """A vector figure keeps every digit of its marks."""
        figure = super().plot(part)
        for line in (line for axes in figure.axes for line in axes.lines):
            line.set_xdata([significant(value) for value in np.ravel(line.get_xdata())])
        return figure

    # Notebooks.

    def withhold_outputs(self, notebook: Any) -> None:
        from nbformat import v4

        notebook.metadata.pop("widgets", None)
        recorded = {
            f"{score:.6g}": series.test not in self.withheld
            for run in every_run(self)
            for series, scores in run.scores.items()
            for score in scores
        }
        for cell in notebook.cells:
            if cell.cell_type == "code" and SHOW_TAG not in cell.metadata.get("tags", ()):
                parts = [part for output in cell.outputs for part in _published_parts(output, recorded)]
                bundles = [part for part in parts if part] + ([{"text/markdown": _WITHHELD}] if None in parts else [])
                cell.outputs = [v4.new_output("display_data", bundle) for bundle in bundles]


_WHY_MASKED = (
    f"so as to tell nothing about a group of {limits.SMALL_COUNT} individuals or fewer. "
    "Whoever has the data sees the scores with `thornbench run`."
)


def _published_parts(output: Any, recorded: Mapping[str, bool]) -> list[dict[str, str] | None]:
    """What is kept of one output, with None for anything withheld. `recorded` has the digits that `record` prints."""
    if output.output_type == "stream":
        lines = [line.rpartition(": ") for line in output.text.splitlines() if line.strip()]
        return [
            {"text/plain": f"{name}: {significant(float(digits)):g}"} if recorded.get(digits) else None
            for name, _, digits in lines
        ]
    bundle = output.get("data", {})
    for kind in _IMAGES:
        if kind in bundle:
            return [{kind: bundle[kind]}]
    is_a_table = "text/html" in bundle or "{tabular" in bundle.get("text/latex", "")
    return [{"text/latex": bundle["text/latex"]}] if "text/latex" in bundle and not is_a_table else [None]


def significant(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _with_few_digits(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each if key in _STATED_NUMBERS else _with_few_digits(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_few_digits, value))
    return significant(value) if isinstance(value, float) else value


@dataclass(frozen=True, repr=False)
class Masked(Counted):
    """A number that a site may not show. It holds its count and nothing else."""

    def _amount(self, style: str) -> str:
        return privacy.MASKED


class MeanOnly:
    """A finding about a subgroup, without its value on any one draw. All else is the finding's own."""

    values = np.array([])
    worst_draw = None

    def __init__(self, finding: Finding) -> None:
        self._finding = finding

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finding, name)

    def value_on(self, draw: int) -> Counted:
        return Masked(None, 1, self.unit)

    @property
    def range(self) -> Counted:
        return Masked(None, self.draws, self.unit)

    @property
    def estimate(self) -> Counted:
        return self.typical or self.range


class VerdictOnly(MeanOnly):
    """A finding about a masked test set, with its verdict and tally alone."""

    next_draw = p = p_adjusted = repeats = heterogeneity = None

    @property
    def draws(self) -> int:
        """For predictions it counts the test set's rows, which may be few."""
        draws = self._finding.draws
        return draws if self.design.has_tally else privacy.rounded(draws)

    @property
    def typical(self) -> Counted:
        return self.range


def _mean_only(level: Level) -> Level:
    return replace(level, dots=MeanOnly.values, seed_range=Masked(None, level.estimate.draws, level.estimate.unit))


def _notes_except(results: Results, masked: Collection[str]) -> list[str]:
    return [note for note in results.notes if not (isinstance(note, Note) and note.subject in masked)]


# A private table.


def _source(study: Study) -> TableSource:
    assert study.table
    return study.table.source(study.design)


def _of_a_private_table(source: TableSource, root_seed: int, results: Results) -> dict[str, Any]:
    """The members of `Private` that the table's rows decide."""
    draws = sorted({*results.draw_numbers, *(results.whole or results).draw_numbers})
    revealing = small_sets.revealing_tests(source, root_seed, draws)
    design = results.design
    if SHIFTED in source.pools and privacy.is_small(source.cohort.individuals(source.pools[SHIFTED])):
        design = design.model_copy(update={key: 1 for key in ("shifted", "shifted_rows") if hasattr(design, key)})
    return {
        "masked": [test for test in results.tests if test in revealing],
        "rounded_design": design.rounded(),
        "cohort": replace(summarise(source.cohort, "rounded"), words=results.words),
        "notes": _notes_except(results, revealing),
        "test_rows": {
            test: tuple(map(privacy.rounded, ends)) for test, ends in results.test_rows.items() if test not in revealing
        },
        "runs": {
            model: [_with_large_bins(run, source, root_seed, revealing) for run in runs]
            for model, runs in results.runs.items()
        },
    }


def _with_large_bins(run: Run, source: TableSource, root_seed: int, masked: Collection[str]) -> Run:
    sets = small_sets.sets_of_draw(source, root_seed, run.draw) if run.diagnostics else {}
    diagnostics = {
        test: replace(each, calibration=merged_bins(each.calibration, small_sets.size_of(source.cohort, sets[test])))
        for test, each in run.diagnostics.items()
        if test not in masked
    }
    return replace(run, diagnostics=diagnostics)


def merged_bins(curve: Sequence[Sequence[float]], size: small_sets.SetSize) -> list[list[float]]:
    """Predicted risk, observed risk and share of the rows, in bins that no 10 individuals could fill with one class."""
    predicted, observed = np.array(curve)
    rows = np.diff(np.arange(len(observed) + 1) * size.rows // max(len(observed), 1))
    totals = np.stack([predicted * rows, observed * rows, rows], axis=1)
    bins: list[Any] = []
    pending = np.zeros(3)
    for each in totals:
        pending = pending + each
        events = round(pending[1])
        if min(events, pending[2] - events) > size.rows_of_a_few:
            bins.append(pending)
            pending = np.zeros(3)
    if not bins:
        return [[], []]
    bins[-1] = bins[-1] + pending
    risk, events, rows = np.array(bins).T
    return [(risk / rows).tolist(), (events / rows).tolist(), (rows / size.rows).tolist()]
