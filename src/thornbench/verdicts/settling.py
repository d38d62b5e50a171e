"""Whether a verdict is safe from repeated looks, and from whatever the failed runs might have scored."""

import numpy as np

from thornbench.core.records import Array
from thornbench.verdicts.estimates import total
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.irregular import extremes
from thornbench.verdicts.rules import Totals


def is_settled(evidence: Evidence) -> bool:
    return is_settled_but_for_failures(evidence) and bool(_outlasts_failures(evidence, evidence.totals, running=False))


def is_settled_but_for_failures(evidence: Evidence) -> bool:
    rule = evidence.rule
    if evidence.all_alike or not rule.risk or not evidence.side:
        return False
    return evidence.side == int(rule.anytime_verdict(evidence.totals))


def settled_after_each(evidence: Evidence) -> Array:
    """For each count of draws that come one after another, whether those draws alone settle the claim."""
    draws_differ = np.arange(len(evidence.pairs)) >= evidence.copies
    totals = evidence.running_totals
    return evidence.rule.settled(totals) & draws_differ & _outlasts_failures(evidence, totals, running=True)


def _outlasts_failures(evidence: Evidence, totals: Totals, running: bool) -> Array | bool:
    """Whether the verdict would be settled all the same, had each failed run given the worst score for it."""
    if not evidence.failed:
        return True
    rule, claim, paired = evidence.rule, evidence.claim, evidence.paired
    verdict, has_failure = rule.verdict(totals), paired.has_failure
    outlasts = np.ones_like(verdict, bool)
    for direction, values in extremes(paired, evidence.values, claim.statistic, evidence.metric).items():
        filled = evidence.totals_of(values, running)
        stands = rule.settled(filled) & (rule.verdict(filled) == verdict)
        if claim.on_average:  # one score that may be anything can carry a mean anywhere
            unbounded = has_failure & ~np.isfinite(claim.statistic.scale.pooled(values))
            stands = stands & (total(unbounded, running) == 0)
        could_only_help = (verdict * claim.sign == direction) & (claim.direction != "between")
        outlasts = outlasts & (stands | could_only_help)
    return outlasts
