from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from long_tables import ahead_by, judged, noise, verdict
from scipy import integrate, stats

import thornbench as tb
from thornbench.designs.splits import RandomSplits
from thornbench.results import CheckError
from thornbench.verdicts.estimates import anytime_width
from thornbench.verdicts.rules import EveryDraw, Totals
from thornbench.verdicts.tallies import share_evidence

BEATS = {"model": "a", "beats": "b"}
EVERY = BEATS | {"holds": "every_draw"}
RESPLITS = RandomSplits(train=400, test=200)


@pytest.mark.parametrize(("held", "draws", "share"), [(1, 5, 0.95), (88, 88, 0.95), (17, 20, 0.8), (0, 6, 0.5)])
def test_the_evidence_is_the_mean_likelihood_ratio(held, draws, share):
    def ratio(chance):
        return stats.binom.pmf(held, draws, chance) / stats.binom.pmf(held, draws, share)

    expected = integrate.quad(ratio, share, 1)[0] / (1 - share), integrate.quad(ratio, 0, share)[0] / share
    assert np.exp(share_evidence(held, draws, share)) == pytest.approx(expected)


@pytest.mark.parametrize("draws", [6, 20, 300])
def test_the_anytime_interval_ends_where_the_t_martingale_reaches_the_bar(draws):
    """The Gaussian mixture of Wang and Ramdas (arXiv:2310.03722), with a prior precision of 1."""
    values = noise(draws, 1) + anytime_width(np.array(draws), 0.05)
    total, squares = values.sum(), values @ values
    evidence = ((draws + 1) * squares / ((draws + 1) * squares - total**2)) ** (draws / 2) / np.sqrt(draws + 1)
    assert evidence == pytest.approx(20)


@given(failed=st.integers(0, 30), held=st.integers(0, 150), share=st.sampled_from([0.5, 0.8, 0.95, 1]))
@settings(max_examples=40)
def test_a_finding_agrees_with_the_rules_for_a_tally(failed, held, share):
    gains = np.repeat([0.1, -0.1], [held, failed + 1]) + np.linspace(0, 0.01, held + failed + 1)
    claim = {"statistic": "score", "above": 0.5, "holds": "every_draw", "required_share": share}
    found = judged({"a": 0.5 + gains}, claim=claim).claims["claim"]
    assert found.verdict == verdict(held, len(gains), share)
    assert found.settled == EveryDraw(required_share=share).settled(Totals.of_tally(held, len(gains)))
    assert not (found.settled and found.verdict == "undecided")


def test_a_false_claim_is_cheap_to_kill_and_a_true_one_dear_to_prove():
    assert judged(ahead_by(-0.1, 200), wins=EVERY).settles_at() == 5
    assert judged(ahead_by(0.1, 200), wins=EVERY).settles_at() == 105
    assert judged(ahead_by(0.1, 200), wins=EVERY, again=EVERY).settles_at() == 121


@pytest.mark.parametrize(("claim", "count"), [(BEATS, 36), (EVERY, 5), (BEATS | {"holds": "usually"}, 8)])
def test_the_draw_on_which_it_was_found_does_not_count(claim, count):
    assert judged(ahead_by(-0.3, 40), wins=claim).settles_at() == count
    assert judged(ahead_by(-0.3, 40), wins=claim | {"found_on": 1}).settles_at() == count + 1


@given(gain=st.floats(-0.03, 0.03))
@settings(max_examples=10)
def test_settles_at_is_the_first_count_whose_own_results_are_settled(gain):
    results = replace(judged(ahead_by(gain, 14), wins=BEATS, always=EVERY), assume="normal")
    settled = [count for count in range(1, 15) if results.only(range(1, count + 1)).settled]
    assert results.settles_at() == min(settled, default=None)


def test_a_steady_difference_must_outlast_a_run_of_luck():
    level = np.arange(20) / 64
    assert replace(judged({"a": level + 0.25, "b": level}, wins=BEATS), assume="normal").settles_at() == 8


@pytest.mark.parametrize("claim", [BEATS, EVERY])
def test_resplits_cannot_settle_what_the_table_leaves_open(claim):
    scores = ahead_by(0.008, 400)
    fresh, resplit = (judged(scores, design=design, wins=claim) for design in (None, RESPLITS))
    assert (fresh.settled, resplit.settled) == (True, False)
    plan = tb.plan(resplit)
    assert (plan.claims["wins"].needs_more_data, plan.claims["wins"].draws_until_settled) == (True, None)
    assert "only more data" in str(plan)
    assert judged(ahead_by(0.1, 400), design=RESPLITS, wins=claim).settled


def test_the_pairs_of_a_ranking_share_the_risk():
    scores = ahead_by(0.012, 40)
    assert judged(scores).settled
    many = judged(scores | {f"c{at}": 0.3 + noise(40, seed=at) for at in range(5)})
    assert (many.pairs[0].name, many.pairs[0].verdict, many.pairs[0].settled) == ("a beats b", "survived", False)
    assert many.to_dict()["claims_tested"] == 21


def test_the_plan_for_an_unbroken_claim_is_exact():
    assert tb.plan(judged(ahead_by(0.1, 5), wins=EVERY)).claims["wins"].draws_until_settled == 105


def test_the_planned_draws_settle_a_claim_that_goes_on_as_it_began():
    pilot = noise(10, 1) + 0.5
    claim = {"statistic": "score", "above": 0}
    total = tb.plan(judged({"a": pilot}, "slope", claim=claim)).claims["claim"].draws_until_settled
    later = np.random.default_rng(0).normal(0.5, 1, (200, total - 10))
    assert 0.7 < np.mean([judged({"a": [*pilot, *more]}, "slope", claim=claim).settled for more in later]) < 0.92


def test_check():
    judged(ahead_by(0.1, 5), wins=EVERY | {"expect": "survived"}).check()
    with pytest.raises(CheckError, match="'wins' is provisional"):
        judged(ahead_by(0.1, 5), wins=EVERY | {"expect": "survived"}).check(settled=True)
    with pytest.raises(CheckError, match="`expect: died`, but its verdict is survived"):
        judged(ahead_by(0.1), wins=BEATS | {"expect": "died"}).check()
    with pytest.raises(tb.InputError, match="nothing to check"):
        judged(ahead_by(0.1), wins=BEATS).check()


@pytest.mark.parametrize(("design", "overlap"), [(None, 0), (RESPLITS, 0.5)])
@pytest.mark.parametrize(("beyond", "expected"), [(1.001, "survived"), (0.999, "undecided"), (-1.001, "died")])
def test_the_verdict_on_average_turns_at_the_end_of_the_designs_95_percent_interval(design, overlap, beyond, expected):
    half_width = stats.t.ppf(0.975, 19) * 0.01 * np.sqrt(1 / 20 + overlap)
    assert judged(ahead_by(beyond * half_width), design=design, wins=BEATS).claims["wins"].verdict == expected


@pytest.mark.parametrize(("beyond", "settled"), [(1.001, True), (0.999, False)])
@pytest.mark.parametrize("direction", ["above", "below"])
def test_resplits_settle_every_draw_only_if_the_worst_twentieth_of_fresh_samples_would_hold(direction, beyond, settled):
    z = stats.norm.ppf(0.95) * np.sqrt(1.5)
    error = anytime_width(400, 0.05) * np.sqrt(1 + z**2 / 2) + stats.t.ppf(0.975, 399) * np.sqrt(0.5)
    values = (1 if direction == "above" else -1) * (beyond * (z + error) + noise(400, 1))
    claim = {"statistic": "score", direction: 0, "holds": "every_draw"}
    assert (
        judged({"a": values}, tb.Metric(None, "margin", None, fitted=False), RESPLITS, claim=claim).settled == settled
    )


def test_beside_stated_claims_a_pair_is_never_settled():
    scores = ahead_by(0.2, 100)
    assert judged(scores).pairs[0].settled
    results = judged(scores, wins=BEATS)
    assert (results.claims["wins"].settled, results.pairs[0].settled) == (True, False)
