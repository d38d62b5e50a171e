"""What results show, as tables of words and counted numbers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from thornbench.core.counted import Counted, Given, Part, how_many, plural, say
from thornbench.core.errors import InputError
from thornbench.core.render import Tabular
from thornbench.core.runs import MODEL, Series
from thornbench.metrics.metric import Metric
from thornbench.show import wording
from thornbench.show.protocol import Shown
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.ranking import Level

PARTS = ("claims", "levels", "pairs")
PAIRS_SHOWN = 30  # beyond this, an overview compares each model with the best alone


def verdict(finding: Finding) -> str:
    if finding.design.one_draw:
        return "no verdict"
    return f"{finding.verdict}, {'settled' if finding.settled else 'provisional'}"


@dataclass(frozen=True)
class ClaimRow:
    """A claim or a pair of models as one row: in words for a reader, or as plain values for a program."""

    finding: Finding

    def cells(self, *headings: str) -> dict[str, Part]:
        return {heading: _CELLS[heading](self.finding) for heading in headings}

    def values(self) -> dict[str, Any]:
        finding = self.finding
        claim, typical = finding.claim, finding.estimate
        has_interval = finding.typical is not None
        wins, ties, losses = finding.record
        return {
            "claim": finding.name,
            "statistic": claim.statistic.name,
            "model": finding.second.model,
            "against": finding.first.model if claim.statistic.against_baseline else None,
            "test": finding.second.test,
            "metric": finding.metric.name,
            "direction": claim.direction,
            "threshold": claim.threshold,
            "holds": finding.rule.name,
            "verdict": finding.verdict,
            "settled": finding.settled,
            "value": typical.value,
            "low": typical.low if has_interval else None,
            "high": typical.high if has_interval else None,
            "pooled_draws": typical.draws,
            "held": finding.held,
            "wins": wins,
            "ties": ties,
            "losses": losses,
            "draws": finding.draws,
            "unit": finding.unit,
            "masked": finding.masked,
        }


_CELLS: dict[str, Callable[[Finding], Part]] = {
    "Claim": wording.statement,
    "Rule": wording.rule,
    "Test set": lambda finding: Given(finding.second.test),
    "Model": lambda finding: Given(finding.second.model),
    "Against": lambda finding: Given(finding.first.model),
    "Typical value": lambda finding: finding.estimate,
    "Better by": lambda finding: finding.estimate,
    "Held on": lambda finding: finding.tally,
    "Wins, ties, losses": lambda finding: Given(", ".join(map(str, finding.record))),
    "Verdict": verdict,
}


def require_part(part: str | None) -> None:
    if part not in (None, *PARTS):
        raise InputError(f"There is no table called '{part}'. Choose from {', '.join(PARTS)}.")


def frame(results: Shown, part: str | None) -> pd.DataFrame:
    """By default the claims, or with none the levels."""
    require_part(part)
    if part == "pairs":
        return pd.DataFrame([ClaimRow(pair).values() for pair in results.pairs])
    if part == "claims" or (part is None and results.stated):
        return pd.DataFrame([ClaimRow(finding).values() for finding in results.claims.values()])
    places = _places(results)
    rows = [{**level.to_dict(), "unit": results.unit, "rank": places.get(_address(level))} for level in results.levels]
    return pd.DataFrame(rows).astype({"rank": "Int64"})


def claims(results: Shown) -> Tabular:
    headings = "Claim", "Rule", "Typical value", "Held on", "Verdict"
    return Tabular.of([ClaimRow(finding).cells(*headings) for finding in results.claims.values()], "Claims")


def in_order(results: Shown) -> list[Level]:
    """The levels by metric and test set; in the study's metric, with the best model first."""
    metrics = list(dict.fromkeys(level.metric.name for level in results.levels))
    tests = {test: at for at, test in enumerate(results.tests)}
    places = _places(results)

    def key(level: Level) -> tuple[int, int, int]:
        return metrics.index(level.metric.name), tests[level.test], places.get(_address(level), len(places))

    return sorted(results.levels, key=key)


def _address(level: Level) -> Series:
    return Series(level.model, level.test, level.metric.name)


def metric_and_direction(metric: Metric) -> str:
    return metric.label + {True: " (higher is better)", False: " (lower is better)", None: ""}[metric.higher_is_better]


def levels(results: Shown) -> list[Tabular]:
    """One table for each metric."""
    sheets = []
    for metric, shown in groupby(in_order(results), lambda level: level.metric):
        places = _places(results) if len(results.models) > 1 and metric.name == results.metric.name else {}
        rows: list[dict[str, Part]] = [
            {
                "Test set": Given(level.test),
                "Rank": Given(places[_address(level)]) if _address(level) in places else "",
                "Model": Given(level.model) if results.models != [MODEL] else "",
                "Mean": level.estimate,
                "Range of seeds": level.seed_range if results.draws == 1 and level.runs > 1 else "",
                "Failed runs": Given(level.failed) if level.failed else "",
            }
            for level in shown
        ]
        title = say("{} in {}", "Ranking" if places else "Levels", Given(metric_and_direction(metric)))
        sheets.append(Tabular.of(rows, title))
    return sheets


def _places(results: Shown) -> dict[Series, int]:
    return {
        Series(model, ranking.test, ranking.metric.name): place
        for ranking in results.rankings
        for model, place in ranking.places.items()
    }


def pairs(results: Shown, every: bool = True) -> Tabular:
    """Unless `every` one is wanted, a long list is cut to the best model's."""
    cut = not every and len(results.pairs) > PAIRS_SHOWN
    headings = ["Model", "Against", "Better by", "Wins, ties, losses"]
    if len(results.tests) > 1:
        headings.insert(0, "Test set")
    if not results.stated:
        headings.append("Verdict")
    rows = [
        ClaimRow(pair).cells(*headings)
        for ranking in results.rankings
        for pair in ranking.pairs
        if not cut or pair.second.model == ranking.models[0]
    ]
    whole = len(rows) == results.possible_pairs
    which = "Each pair of models" if whole else "The best model against each of the others"
    return Tabular.of(rows, say("{}, in {}", which, Given(results.metric.label)))


def overall(results: Shown) -> Tabular:
    """Each model over all test sets, when there are more than two."""
    if len(results.rankings) <= 2 or len(results.models) == 1 or results.stated:
        return Tabular.of([])
    places: dict[str, list[tuple[int, float]]] = {}
    for ranking in results.rankings:
        for model, mean_place in ranking.mean_places.items():
            places.setdefault(model, []).append((ranking.places[model], mean_place))
    decided = [pair for pair in results.pairs if pair.verdict != "undecided"]
    winners = [((pair.second if pair.verdict == "survived" else pair.first).model, pair.settled) for pair in decided]
    met = Counter(series.model for pair in results.pairs for series in (pair.first, pair.second))
    means = {model: sum(mean for _, mean in each) / len(each) for model, each in places.items()}
    rows: list[dict[str, Part]] = [
        {
            "Model": Given(model),
            "Mean rank": Counted(means[model], len(places[model]), "test set"),
            "First on": how_many(sum(first == 1 for first, _ in places[model]), "test set"),
            "Wins shown": Given(f"{sum(name == model for name, _ in winners)} of {plural(met[model], 'pair')}"),
            "Wins settled": Given(winners.count((model, True))),
        }
        for model in sorted(means, key=means.__getitem__)
    ]
    return Tabular.of(rows, say("Over all test sets, each with up to {}", how_many(results.draws, results.unit)))


def overview(results: Shown, every_pair: bool = False) -> list[Tabular]:
    """The levels, and where models are compared, their pairs."""
    return [sheet for sheet in (*levels(results), pairs(results, every_pair), overall(results)) if sheet.rows]
