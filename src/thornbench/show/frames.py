"""Results as plain values for a program."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from thornbench.core.runs import Series
from thornbench.display.counted import Counted
from thornbench.judged.values import Judged
from thornbench.show.tables import Subgroup, address, require_part, subgroup_rows
from thornbench.verdicts.findings import Finding

_RANKS, _UNRANKED = ("rank", "rank_low", "rank_high"), (None, None, None)


def row_of(finding: Finding) -> dict[str, Any]:
    """Give a claim or a pair of models as a row of plain values."""
    claim, estimate = finding.claim, finding.estimate
    held, wins, ties, losses = _counts(finding)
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
        "value": estimate.value,
        "low": estimate.low if estimate.has_interval else None,
        "high": estimate.high if estimate.has_interval else None,
        "pooled_draws": estimate.draws,
        "held": held,
        "wins": wins,
        "ties": ties,
        "losses": losses,
        "draws": finding.draws,
        "unit": finding.unit,
        "upper_threshold": finding.rule.high if claim.direction == "between" else None,
        "p": finding.p,
        "p_adjusted": finding.p_adjusted,
        "repeats": finding.repeats,
        "failed": finding.failed,
    }


def claim_values(finding: Finding) -> dict[str, Any]:
    """Give a claim as the JSON has it."""
    claim, evidence, heterogeneity = finding.claim, finding.evidence, finding.heterogeneity
    other = {"against": finding.first.model} if claim.statistic.against_baseline else {"reference": finding.first.test}
    held, wins, ties, losses = _counts(finding)
    share = {"low": evidence.share_at_least.value, "high": evidence.share_at_most.value, "draws": finding.draws}
    return {
        **claim.model_dump(exclude_none=True),
        "metric": finding.metric.name,
        "model": finding.second.model,
        "test": finding.second.test,
        **({} if claim.statistic.alone else other),
        "holds": finding.rule.name,
        "verdict": finding.verdict,
        "settled": finding.settled,
        "settles_at": finding.settles_at,
        "draws_until_settled": finding.draws_until_settled,
        "held": held,
        "draws": finding.draws,
        "wins": wins,
        "ties": ties,
        "losses": losses,
        "failed": finding.failed,
        "p": finding.p,
        "repeats": finding.repeats,
        "could_miss": finding.could_miss,
        "held_back": finding.held_back or None,
        "values": finding.values.tolist(),
        "undefined_draws": evidence.undefined_draws,
        "missing_draws": evidence.missing_draws,
        "unpoolable_draws": evidence.unpoolable_draws,
        "identical_draws": evidence.identical_draws,
        "worst_draw": finding.worst_draw,
        "share": share if finding.design.has_tally else None,
        "typical": _numbers(finding.typical, "value", "low", "high"),
        "next_draw": _numbers(finding.next_draw, "low", "high"),
        "reading": finding.reading,
        "margin": claim.margin_of_reading(finding.metric),
        "heterogeneity": heterogeneity and asdict(heterogeneity),
    }


def _counts(finding: Finding) -> tuple[int | None, ...]:
    """The draws on which it held, then its wins, ties and losses."""
    return (finding.held, *finding.record) if finding.design.has_tally else (None,) * 4


def _numbers(counted: Counted | None, *names: str) -> dict[str, float] | None:
    return None if counted is None else {name: getattr(counted, name) for name in (*names, "draws")}


def level_rows(results: Judged) -> list[dict[str, Any]]:
    """Give each level with its place and its range of ranks, unless those would take too many pairs."""
    inventory = results.inventory
    ranks = {
        Series(model, ranking.test, ranking.metric.name): (ranking.places[model], *ends)
        for ranking in ([] if inventory.comparison.leaves_pairs_out else inventory.rankings)
        for model, ends in ranking.ranges.items()
    }
    return [
        level.to_dict() | {"unit": results.unit} | dict(zip(_RANKS, ranks.get(address(level), _UNRANKED), strict=True))
        for level in results.levels
    ]


def frame(results: Judged, part: str | None) -> pd.DataFrame:
    """Give one part as a frame: by default the claims, or with none the levels."""
    require_part(results, part)
    part = part or ("claims" if results.stated else "levels")
    if part == "claims":
        return pd.DataFrame([row_of(finding) for finding in results.claims.values()])
    if part == "pairs":
        return pd.DataFrame([row_of(pair) for pair in results.pairs])
    if part == "overall" and results.overall:
        ranked = results.overall.to_dict()["ranking"]
        return pd.DataFrame([each | {"failed": results.failed.get(each["model"], 0)} for each in ranked])
    if part == "subgroups":
        return pd.DataFrame([_subgroup_values(results, group) for group in subgroup_rows(results)])
    rows = level_rows(results)
    return pd.DataFrame(rows).astype(dict.fromkeys(_RANKS, "Int64")) if rows else pd.DataFrame()


def _subgroup_values(results: Judged, group: Subgroup) -> dict[str, Any]:
    values: dict[str, Any] = {"test": group.test, "metric": group.metric.name, "unit": results.unit}
    if group.rows:
        values["fewest_rows"], values["most_rows"] = group.rows
    if group.level:
        values |= group.level.to_dict()
    if group.lead:
        lead = row_of(group.lead)
        values |= {
            "against": lead["against"],
            "lead": lead["value"],
            "lead_low": lead["low"],
            "lead_high": lead["high"],
        }
    return values
