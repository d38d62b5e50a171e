"""Results as tables for a reader."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from thornbench.core.errors import InputError
from thornbench.core.runs import MODEL, Series, parent_of, whole_tests
from thornbench.display.counted import Amount, Counted, Given, Part, how_many, join, number, plural, rounded_alike, say
from thornbench.display.render import Tabular
from thornbench.judged.values import Judged
from thornbench.metrics.metric import Metric
from thornbench.show import conclusions, wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import FEWEST_TESTS
from thornbench.verdicts.ranking import Ranking

PARTS = ("claims", "levels", "pairs", "overall", "subgroups")
PAIRS_SHOWN = 30  # beyond this, each model is shown against the best alone
FAILED, SEEDS = "Failed runs", "Seeds"

OVER_SEEDS = "Scores are the mean ± SD over seeds. Intervals are Welch's, at 95%, and the adjusted p is Holm's."

Cells = dict[str, Part]


def require_part(results: Judged, part: str | None, parts: Sequence[str] = PARTS) -> None:
    if part not in (None, *parts):
        raise InputError(f"There is no table called '{part}'. Choose from {', '.join(parts)}.")
    if part == "overall" and not results.overall:
        raise InputError(f"'overall' ranks two models or more over at least {FEWEST_TESTS} test sets. Choose 'levels'.")
    if part == "subgroups" and len(whole_tests(results.tests)) == len(results.tests):
        raise InputError("These results have no subgroups. Name some with `subgroups=`, or `data.subgroups`.")


def metric_and_direction(metric: Metric) -> str:
    return metric.label + {True: ", higher is better", False: ", lower is better", None: ""}[metric.higher_is_better]


def _count_heading(unit: str) -> str:
    return f"{unit.capitalize()}s"


def _in_a_row_of(count: int, estimate: Counted) -> Amount:
    """A row gives its count once. A number that rests on another count gives its own."""
    cell = estimate.bracketed
    return cell if estimate.draws == count else replace(cell, text=f"{cell} ({plural(estimate.draws, estimate.unit)})")


def _range(low: int, high: int) -> Given:
    return Given(f"{low:,}" if low == high else f"{low:,}-{high:,}")


def _without_constant(heading: str, rows: Sequence[Cells]) -> list[Cells]:
    if len({str(row.get(heading)) for row in rows}) > 1:
        return list(rows)
    return [{name: cell for name, cell in row.items() if name != heading} for row in rows]


# Claims and pairs.


def _row_of(finding: Finding, headings: Iterable[str]) -> Cells:
    """A claim or a pair of models. The row ends with its count, and its failed runs."""
    cells = {heading: _CELLS[heading](finding) for heading in headings}
    cells[_count_heading(finding.unit)] = Given(finding.draws)
    return cells | {FAILED: Given(finding.failed) if finding.failed else ""}


def _tallied(finding: Finding, counts: str) -> Part:
    """Where there is one test set, a claim has one value, and nothing to tally."""
    return Amount(counts, finding.draws) if finding.design.has_standing else ""


_CELLS: dict[str, Callable[[Finding], Part]] = {
    "Claim": wording.statement,
    "Rule": wording.rule,
    "Test set": lambda finding: Given(finding.words.test(finding.second.test)),
    "Metric": lambda finding: Given(finding.metric.label),
    "Model": lambda finding: wording.name_models(finding)[0],
    "Against": lambda finding: wording.name_models(finding)[1],
    "Typical value": lambda finding: _in_a_row_of(finding.draws, finding.estimate),
    "Better by": lambda finding: _in_a_row_of(finding.draws, finding.estimate),
    "Held on": lambda finding: _tallied(finding, f"{finding.held:,}"),
    "Wins, ties, losses": lambda finding: _tallied(finding, ", ".join(map(str, finding.record))),
    "p": lambda finding: wording.p_value(finding.p, finding.draws),
    "Adjusted p": lambda finding: wording.p_value(finding.p_adjusted, finding.draws),
    "Verdict": wording.verdict,
}


def claims(results: Judged) -> Tabular:
    headings = "Claim", "Rule", "Verdict", "Typical value", "Held on"
    rows = [_row_of(finding, headings) for finding in results.claims.values()]
    return Tabular.of(rows, "Claims", "Brackets hold 95% intervals.")


def pairs(results: Judged, findings: Sequence[Finding] | None = None) -> Tabular:
    """By default all of a short list, and of a long one the best model's. The title says when some are left out."""
    possible = sum(ranking.adjusted_among for ranking in results.inventory.rankings)
    if findings is None:
        findings = results.pairs if possible <= PAIRS_SHOWN else _against_the_best(results.rankings)
    if not findings:
        return Tabular.of([])
    headings = ["Test set", "Metric", "Model", "Against", "Better by", "Wins, ties, losses", "p", "Adjusted p"]
    if not results.stated:
        headings.append("Verdict")
    rows = _without_constant("Test set", [_row_of(pair, headings) for pair in findings])
    rows = _without_constant("Metric", rows)
    title: Part = "Each pair of models"
    if len(findings) < possible:
        title = Given(f"{len(findings):,} of the {possible:,} pairs of models")
    if "Metric" not in rows[0]:
        title = say("{}, in {}", title, Given(findings[0].metric.label))
    if "Test set" not in rows[0] and len(results.tests) > 1:
        title = say("{}, on {}", title, Given(wording.name_test(findings[0].second.test, results.words)))
    caption = "Brackets hold 95% intervals, each for its own pair. The adjusted p is Holm's."
    repeated = "Test set", "Metric", "Model", "Against", _count_heading(results.unit)
    return Tabular.of(rows, title, caption, repeated)


def _against_the_best(rankings: Iterable[Ranking]) -> list[Finding]:
    return [ranking.pair(ranking.models[0], model) for ranking in rankings for model in ranking.models[1:]]


# Models by metrics.


def in_order(results: Judged) -> list[Level]:
    """The levels by metric and test set, with the best model first where they are ranked."""
    metrics = list(dict.fromkeys(level.metric.name for level in results.levels))
    tests = {test: at for at, test in enumerate(results.tests)}
    places = {
        Series(model, ranking.test, ranking.metric.name): place
        for ranking in results.rankings
        for model, place in ranking.places.items()
    }

    def key(level: Level) -> tuple[int, int, int]:
        return metrics.index(level.metric.name), tests[level.test], places.get(address(level), len(places))

    return sorted(results.levels, key=key)


def address(level: Level) -> Series:
    return Series(level.model, level.test, level.metric.name)


def _asked_for(results: Judged, test: str) -> list[Level]:
    names = {metric.name for metric in results.metrics}
    return [level for level in results.levels if level.test == test and level.metric.name in names]


def _model_rows(results: Judged, levels: Sequence[Level]) -> list[Cells]:
    """A row for each model on one test set, best first, and a column for each metric of the levels."""
    if not levels:
        return []
    test = levels[0].test
    contest = next((each for each in results.rankings if each.test == test and len(each.models) > 1), None)
    by_metric: dict[Metric, list[Level]] = {contest.metric: []} if contest else {}
    for level in levels:
        by_metric.setdefault(level.metric, []).append(level)
    first_of = {level.model: level for column in reversed(by_metric.values()) for level in column}
    order = dict.fromkeys([*(contest.models if contest else ()), *(level.model for level in levels)])
    counts = {model: first_of[model].estimate.draws for model in order}
    named: Cells = {"Test set": Given(results.words.test(test)), "Rank": ""}
    rows: dict[str, Cells] = {model: named | {"Model": Given(results.words.model(model))} for model in order}
    for metric, column in by_metric.items():
        for level, estimate in zip(column, rounded_alike([level.estimate for level in column]), strict=True):
            cell = _in_a_row_of(counts[level.model], estimate)
            if has_seeds_alone(results):
                cell = with_sd(level, estimate)
            rows[level.model][metric_and_direction(metric)] = cell
        if contest and metric == contest.metric:
            for model, cells in _standings(results, contest, counts).items():
                rows[model] |= cells
    for model, row in rows.items():
        level = first_of[model]
        row[SEEDS] = Given(level.runs) if results.draws == 1 and results.inventory.has_several_seeds else ""
        row[_count_heading(results.unit)] = Given(counts[model])
        row[FAILED] = Given(level.failed) if level.failed else ""
    return list(rows.values())


def _standings(results: Judged, ranking: Ranking, counts: Mapping[str, int]) -> dict[str, Cells]:
    cells: dict[str, Cells] = {model: {"Rank": "", "Behind the best": ""} for model in ranking.models}
    if conclusions.can_rank(results):
        for model, ranks in ranking.ranges.items():
            cells[model]["Rank"] = _range(*ranks)
    pairs = [] if ranking.circle else [pair for pair in _against_the_best([ranking]) if pair.draws]
    for pair, gap in zip(pairs, rounded_alike([pair.estimate for pair in pairs]), strict=True):
        row = cells[pair.first.model]
        row["Behind the best"] = _in_a_row_of(counts[pair.first.model], gap)
        if has_seeds_alone(results):
            row["Adjusted p"] = wording.p_value(pair.p_adjusted, pair.draws)
    return cells


def with_sd(level: Level, estimate: Counted) -> Amount:
    spread = "" if level.sd is None else f" ± {number(level.sd, estimate.style)}"
    return Amount(f"{estimate.bare}{spread}", estimate.draws)


def _of_models(results: Judged, rows: Sequence[Cells], title: Part = "", caption: Part = "") -> Tabular:
    rows = _without_constant("Test set", rows)
    if results.models == [MODEL]:
        rows = _without_constant("Model", rows)
    # Test sets may have different metrics, and the counts come after all of them.
    count = _count_heading(results.unit)
    headings = sorted(
        dict.fromkeys(name for row in rows for name in row), key=lambda name: name in (SEEDS, count, FAILED)
    )
    ordered = [{heading: row.get(heading, "") for heading in headings} for row in rows]
    if has_seeds_alone(results) and not caption:
        caption = OVER_SEEDS
    return Tabular.of(ordered, title, caption, ("Test set", "Model", count))


def ranking(results: Judged, test: str, title: Part = "") -> Tabular:
    """The models on one test set, in the metrics that were asked for."""
    return _of_models(results, _model_rows(results, _asked_for(results, test)), title)


def answer(results: Judged) -> Tabular:
    """The one table that goes with the headline."""
    if results.overall:
        return replace(overall(results), title="", caption="")
    if has_seeds_alone(results) and len(conclusions.contests(results)) > 1:
        return over_seeds(results)
    rows = [_model_rows(results, _asked_for(results, test)) for test in whole_tests(results.tests)]
    said_already = len(results.models) == 1 and len(_asked_for(results, results.tests[0])) == len(rows) == 1
    return _of_models(
        results,
        []
        if said_already and not results.failed and not has_seeds_alone(results)
        else [row for each in rows for row in each],
    )


def has_seeds_alone(results: Judged) -> bool:
    """Whether the runs are several seeds on one sample of data."""
    return results.design.one_draw and results.inventory.has_several_seeds


def over_seeds(results: Judged) -> Tabular:
    """Models by test sets. Under each mean and SD is how far it is behind the best, by Welch's test over seeds."""
    whole = whole_tests(results.tests)
    rankings = [ranking for ranking in results.inventory.rankings if ranking.test in whole]
    lines: dict[str, dict[str, Cells]] = {}  # by model, and by what the line holds
    for ranking in rankings:
        parts = [results.words.test(ranking.test)] if len(whole) > 1 else []
        if len(whole) == 1 or len({each.metric for each in rankings}) > 1:
            parts.append(metric_and_direction(ranking.metric))
        for model, cells in _welch_cells(ranking).items():
            for what, cell in cells.items():
                lines.setdefault(model, {}).setdefault(what, {})[": ".join(parts)] = cell
    rows: list[Cells] = []
    for model, by_line in lines.items():
        if results.inventory.seed_range[0] == results.inventory.seed_range[1]:  # the finding gives the count
            del by_line["seeds"]
        for place, (what, cells) in enumerate(by_line.items()):
            rows.append({"Model": "" if place else Given(results.words.model(model)), "Over seeds": what, **cells})
    return Tabular.of(rows, caption=OVER_SEEDS, repeated=("Model", "Over seeds"))


def _welch_cells(ranking: Ranking) -> dict[str, Cells]:
    cells: dict[str, Cells] = {}
    for level, mean in zip(ranking.levels, rounded_alike([each.estimate for each in ranking.levels]), strict=True):
        cells[level.model] = {"mean ± SD": with_sd(level, mean), "seeds": Given(level.runs)}
    pairs = _against_the_best([ranking])
    for pair, gap in zip(pairs, rounded_alike([pair.estimate for pair in pairs]), strict=True):
        cells[pair.first.model] |= {
            "behind the best": gap.bare,
            "its interval": replace(gap, value=None).bare if gap.has_interval else "",
            "adjusted p": wording.p_value(pair.p_adjusted, pair.draws),
        }
    return cells


def levels(results: Judged) -> list[Tabular]:
    """Every level that there is: a table for each test set, or for a single model one table."""
    by_test = {test: [level for level in results.levels if level.test == test] for test in results.tests}
    rows = {test: _model_rows(results, each) for test, each in by_test.items() if each}
    if len(results.models) == 1:
        return [_of_models(results, [row for each in rows.values() for row in each], "Mean scores, with 95% intervals")]
    title = "Mean scores on {}, with 95% intervals"
    return [
        _of_models(results, each, say(title, Given(wording.name_test(test, results.words))))
        for test, each in rows.items()
    ]


# Across test sets, and within them.


def overall(results: Judged) -> Tabular:
    """Each model over all the test sets, where there are enough of them."""
    whole = results.overall
    if not whole:
        return Tabular.of([])
    rows: list[Cells] = []
    for each, pair in zip(whole.ranking, [None, *whole.against_the_best], strict=True):
        record = Amount(str(wording.record(pair.losses, pair.ties, pair.wins)), each.tests) if pair else ""
        rows.append(
            {
                "Rank": _range(each.rank_low, each.rank_high),
                "Model": Given(results.words.model(each.model)),
                "Mean rank": Amount(f"{each.mean_rank:.2f}", each.tests),
                "Against the top row": record,
                "Adjusted p": wording.p_value(pair.p_adjusted, each.tests) if pair else "",
                "Test sets": Given(each.tests),
                FAILED: Given(results.failed[each.model]) if each.model in results.failed else "",
            }
        )
    title = say("Ranks over {}", how_many(whole.tests, "test set"))
    return Tabular.of(rows, title, join([conclusions.across_tests(whole), conclusions.design(results)]))


@dataclass(frozen=True)
class Subgroup:
    """One model on a part of a test set, or on the whole of it. Where it has no scores it has only a name."""

    test: str
    name: str
    metric: Metric
    rows: tuple[int, int] | None  # the fewest and the most on any draw
    level: Level | None
    lead: Finding | None


def rivals(results: Judged) -> tuple[str, str | None]:
    """The two models of the first claim that compares two, or else the top two."""
    for finding in results.claims.values():
        if finding.claim.statistic.against_baseline:
            return finding.second.model, finding.first.model
    for contest in conclusions.contests(results):
        return contest.models[0], contest.models[1]
    return results.models[0], None


def subgroup_rows(results: Judged) -> list[Subgroup]:
    """Each test set that has subgroups, followed by them. They are in the metrics of their claims, if they have any."""
    parents = [test for test in dict.fromkeys(map(parent_of, results.tests)) if test in results.tests]
    if not parents:
        return []
    model, rival = rivals(results)
    tests = [test for parent in parents for test in results.tests if parent in (test, parent_of(test))]
    claimed = [
        finding.metric for finding in results.claims.values() if any(parent_of(s.test) for s in finding.evidence.series)
    ]
    levels = {address(level): level for level in results.levels}
    rankings = {
        (each.test, each.metric.name): each for each in results.inventory.rankings if {model, rival} <= {*each.models}
    }
    groups = []
    for metric in dict.fromkeys(claimed or [results.metric]):
        for test in tests:
            name = f"all {wording.name_test(test, results.words)}" if test in parents else results.words.subgroup(test)
            lead = rankings[test, metric.name].pair(model, rival) if rival and (test, metric.name) in rankings else None
            level = levels.get(Series(model, test, metric.name))
            groups.append(Subgroup(test, name, metric, results.test_rows.get(test), level, lead))
    return groups


def subgroups(results: Judged) -> Tabular:
    """Each subgroup's size, the model's level there, and its lead over the rival."""
    groups = subgroup_rows(results)
    if not groups:
        return Tabular.of([])
    model, rival = (name and results.words.model(name) for name in rivals(results))
    metrics = dict.fromkeys(group.metric for group in groups)
    rows: dict[str, Cells] = {}
    counts: dict[str, int] = {}
    for metric in metrics:
        column = [group for group in groups if group.metric == metric]
        scores = iter(rounded_alike([group.level.estimate for group in column if group.level]))
        leads = iter(rounded_alike([group.lead.estimate for group in column if group.lead]))
        lead_heading = f"Lead over {rival}" + (f" in {metric.label}" if len(metrics) > 1 else "")
        for group in column:
            count = counts.setdefault(group.test, group.level.estimate.draws if group.level else results.draws)
            row = rows.setdefault(group.test, {"Subgroup": Given(group.name)})
            row["Test rows"] = _range(*group.rows) if group.rows else ""
            row[metric_and_direction(metric)] = _in_a_row_of(count, next(scores)) if group.level else "not shown"
            row[lead_heading] = _in_a_row_of(count, next(leads)) if group.lead else ""
    counted = [row | {_count_heading(results.unit): Given(counts[test])} for test, row in rows.items()]
    title = "By subgroup" if model == MODEL else say("{} by subgroup", Given(model))
    caption = "A lead in one subgroup and none in another does not show that they differ. Only a gap claim tests that."
    return Tabular.of(counted, title, caption if rival else "", ("Subgroup", _count_heading(results.unit)))
