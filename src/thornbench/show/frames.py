"""Results as plain values for a program."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from thornbench.core.runs import Series
from thornbench.designs.base import OneTestSet
from thornbench.judged.values import Judged
from thornbench.show.tables import Subgroup, address, require_part, subgroup_rows
from thornbench.verdicts.findings import Finding


def row_of(finding: Finding) -> dict[str, Any]:
    """A claim or a pair of models."""
    claim, estimate = finding.claim, finding.estimate
    is_tallied = not isinstance(finding.design, OneTestSet)
    held, wins, ties, losses = (finding.held, *finding.record) if is_tallied else (None,) * 4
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


def frame(
    results: Judged, part: str | None, ranks: Callable[[], Mapping[Series, tuple[int, int, int]]]
) -> pd.DataFrame:
    """By default the claims, or with none the levels. Only those need `ranks`, which judges the pairs."""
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
    headings = "rank", "rank_low", "rank_high"
    rows = [
        level.to_dict()
        | {"unit": results.unit}
        | dict(zip(headings, ranks().get(address(level), (None,) * 3), strict=True))
        for level in results.levels
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(headings, "Int64")) if rows else pd.DataFrame()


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
