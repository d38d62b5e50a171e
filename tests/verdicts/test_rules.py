"""Usually, between, margins, and the wait and the lean of a claim on average."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from long_tables import ahead_by, judged, noise
from scipy import stats

import thornbench as tb
from thornbench.designs.splits import RandomSplits
from thornbench.verdicts.estimates import anytime_width
from thornbench.verdicts.forecasts import Advice

BEATS = {"model": "a", "beats": "b"}
USUALLY = BEATS | {"holds": "usually"}
POSITIVE = {"statistic": "score", "above": 0}


def record(wins, losses, ties=0):
    level = 0.6 + noise(wins + losses + ties + 1)[1:]
    return {"a": level + np.repeat([0.01, -0.3, 0], [wins, losses, ties]), "b": level}


@given(wins=st.integers(0, 30), losses=st.integers(1, 30), ties=st.integers(1, 9))
def test_usually_is_the_exact_sign_test_without_ties(wins, losses, ties):
    finding = judged(record(wins, losses, ties), wins=USUALLY).claims["wins"]
    p = stats.binomtest(wins, wins + losses).pvalue
    assert finding.p == pytest.approx(p)
    assert finding.record == (wins, ties, losses)
    assert finding.verdict == ("undecided" if p >= 0.05 else "survived" if wins > losses else "died")


def test_usually_takes_six_straight_wins_and_settles_in_eight():
    findings = {wins: judged(record(wins, 0), wins=USUALLY).claims["wins"] for wins in (5, 6, 7, 8)}
    assert [(each.verdict, each.settled) for each in findings.values()] == [
        ("undecided", False),
        ("survived", False),
        ("survived", False),
        ("survived", True),
    ]
    assert (Advice(findings[5]).draws_to_settle, findings[5].draws_until_settled) == (6, 8)
    assert not judged(record(7, 0, ties=20), wins=USUALLY).settled
    assert judged(record(0, 20), wins=USUALLY).settles_at() == 8


def test_a_model_that_collapses_usually_wins_and_loses_on_average():
    usually, mean = judged(record(160, 40), usually=USUALLY, mean=BEATS).claims.values()
    assert (usually.verdict, mean.verdict) == ("survived", "died")


@pytest.mark.parametrize(("gain", "settled"), [(0.012, False), (0.03, True)])
def test_usually_on_resplits_allows_for_the_luck_of_the_table(gain, settled):
    assert judged(ahead_by(gain, 100), wins=USUALLY).settled
    assert judged(ahead_by(gain, 100), design=RandomSplits(train=400, test=200), wins=USUALLY).settled == settled


@pytest.mark.parametrize(
    ("mean", "verdict"), [(1, "survived"), (0.91, "undecided"), (1.09, "undecided"), (0.8, "died"), (1.2, "died")]
)
def test_between_survives_wholly_inside_and_dies_wholly_outside(mean, verdict):
    claim = {"statistic": "score", "between": [0.9, 1.1]}
    finding = judged({"a": mean + noise(40, 0.1)}, "slope", c=claim).claims["c"]
    assert (finding.verdict, finding.settled) == (verdict, verdict != "undecided")
    assert finding.held == (abs(finding.values - 1) < 0.1).sum()


def test_the_worst_draw_of_a_claim_between_may_be_on_either_side():
    claim = {"statistic": "score", "between": [0, 10], "holds": "every_draw"}
    assert judged({"a": [5, -1, 13, 2, 4]}, "slope", c=claim).claims["c"].worst_draw == 3
    assert judged({"a": [5, -4, 13, 2, 4]}, "slope", c=claim).claims["c"].worst_draw == 2


@pytest.mark.parametrize("metric", ["accuracy", "slope"])
@pytest.mark.parametrize(("gain", "verdict"), [(0, "survived"), (0.009, "undecided"), (-0.02, "died"), (0.02, "died")])
def test_matches_is_an_advantage_between_two_ends_and_needs_no_direction(metric, gain, verdict):
    claim = {"model": "a", "matches": "b", "within": 0.01}
    assert judged(ahead_by(gain), metric, same=claim).to_dict()["claims"]["same"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"matches": "b"}, "go together"),
        ({"matches": "b", "within": 0.1, "above": 0}, "`matches` stands for"),
        ({"matches": "b", "within": 0.1, "margin": 0.1}, "remove `margin`"),
        ({"beats": "b", "between": [0, 1]}, "`beats` stands for"),
        ({"statistic": "score", "between": [1, 0]}, "lower number first"),
        ({"statistic": "score", "between": 1}, "two numbers"),
        ({"beats": "b", "holds": "usualy"}, "did you mean 'usually'"),
        ({"beats": "b", "holds": "usually", "required_share": 0.5}, "no `required_share`"),
    ],
)
def test_a_claim_that_says_two_things_is_refused(fields, message):
    with pytest.raises(tb.InputError, match=message):
        tb.Claim(**fields)


@pytest.mark.parametrize(("claims", "wait"), [(1, 36), (10, 57)])
def test_even_a_huge_effect_waits_until_a_rare_collapse_would_have_shown(claims, wait):
    results = judged(ahead_by(0.2, 60), **{f"wins{at}": BEATS for at in range(claims)})
    assert results.settles_at() == wait
    early = results.only(range(1, 7)).claims["wins0"]
    assert (early.could_miss, early.draws_until_settled) == (pytest.approx(0.393, abs=0.001), wait)


def test_assuming_normal_draws_keeps_the_quicker_rule_and_says_so():
    results = replace(judged(ahead_by(0.2), wins=BEATS), assume="normal")
    assert results.settles_at() == 5
    assert "assume: normal" in str(results)
    assert "assume: normal" in results.to_dict()["caveats"][0]


@pytest.mark.parametrize("tail", [1, -1])
def test_the_anytime_interval_leans_towards_the_tail_alone(tail):
    skewed = np.random.default_rng(0).exponential(size=50)
    skewed = tail * (skewed - skewed.mean()) / skewed.std(ddof=1)
    width = anytime_width(50, 0.05)
    leaned = width + 3 * abs(stats.skew(skewed)) * (2 * width**2 + 1 / 50) / 6

    def settled(mean):
        return judged({"a": skewed + mean}, "slope", c=POSITIVE).settled

    assert [settled(tail * width * factor) for factor in (0.999, 1.001)] == [False, True]
    assert [settled(-tail * leaned * factor) for factor in (0.999, 1.001)] == [False, True]


@pytest.mark.parametrize("assume_normal", [False, True])
def test_a_small_true_gain_never_settles_both_ways(assume_normal):
    rule = replace(tb.Claim(beats="b", margin=1).rule, assume_normal=assume_normal)
    totals = rule.totals(np.random.default_rng(0).normal(0.3, 1, (200, 400)))
    settled = rule.verdict(totals) * rule.settled(totals)
    assert (settled[:, -1] == -1).all()
    assert not (settled == 1).any()


@pytest.mark.parametrize(
    ("gain", "verdict", "settled"), [(0.005, "died", True), (0.01, "survived", False), (0.02, "survived", True)]
)
@pytest.mark.parametrize("direction", ["above", "below"])
def test_with_a_margin_both_verdicts_are_settled_against_it(direction, gain, verdict, settled):
    values = (1 if direction == "above" else -1) * (gain + noise(100))
    finding = judged({"a": values}, "slope", c={"statistic": "score", direction: 0, "margin": 0.01}).claims["c"]
    assert (finding.verdict, finding.settled) == (verdict, settled)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_no_unit_is_too_small_or_too_large(size):
    values = np.array([0.01, -0.01, 0.03, -0.02, 0.02])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    finding = judged({"a": size * values}, "slope", c=POSITIVE).claims["c"]
    assert (finding.typical.low / size, finding.typical.high / size) == pytest.approx(expected)
