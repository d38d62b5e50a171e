from dataclasses import replace

import numpy as np
import pytest
from helpers import scores_frame, small_study, with_ratios
from long_tables import ahead_by, judged

import thornbench as tb
from thornbench.judged.values import every_run
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.forecasts import draws_for_precision
from thornbench.verdicts.rules import EveryDraw, Totals


def advice(ratios, **precision):
    return tb.plan(tb.judge(with_ratios(ratios)), precision).claims["spread"]


def test_a_survivor_needs_no_more_draws_except_to_bound_its_share():
    found = advice([3, 5, 8, 13, 21])
    assert (found.draws_to_settle, found.draws_to_show_share) == (5, 59)


def test_too_few_draws_are_told_to_reach_five():
    assert advice([1, 1, 1]).draws_to_settle == 5


def test_settling_never_takes_fewer_draws_than_a_verdict():
    claim = tb.Claim(statistic="spread_ratio", above=2, found_on=1)
    found = tb.plan(tb.judge(with_ratios([3, 5, 1]), {"spread": claim})).claims["spread"]
    assert found.draws_until_settled == found.draws_to_settle == 15


def test_an_undecided_claim_is_warned_that_it_may_stay_so():
    plan = tb.plan(tb.judge(with_ratios([3, 5, 8, 13, 1])))
    assert plan.claims["spread"].draws_to_settle >= 20  # 19 of 20 is the first tally that could pass
    assert "more may be needed" in str(plan)


def test_half_the_width_takes_four_times_the_draws():
    wide, narrow = (draws_for_precision(Pooled(0, 1, 20), width) for width in (0.1, 0.05))
    assert narrow / wide == pytest.approx(4, rel=0.05)
    assert wide > (1.96 / 0.1) ** 2
    assert draws_for_precision(Pooled(0, 1, 20), 0.5) == 20


def test_resplits_cannot_beat_the_size_of_their_table():
    sizes = tb.Resplit(train=4000, held_out=2000, shifted=2000, source_rows=6000, shifted_rows=2000)
    plan = tb.plan(tb.judge(with_ratios([3, 5, 8, 13, 21]), resplit=sizes))
    assert plan.claims["spread"].draws_for_precision is None
    assert "needs a larger table" in str(plan)


@pytest.mark.parametrize(("between_draws", "narrowing"), [(0, 0.5), (0.1, 0)])
def test_seeds_help_only_against_seed_noise(between_draws, narrowing):
    generator = np.random.default_rng(0)
    scores = generator.normal(0.5, 0.01, (200, 2, 20)) + generator.normal(0, between_draws, (200, 2, 1))
    plan = tb.plan(tb.judge(scores_frame(scores), {"gap": tb.Claim("", tb.gap, above=0)}))
    assert plan.claims["gap"].narrowing_from_seeds == pytest.approx(narrowing, abs=0.1)


def test_time_comes_from_the_stored_draws():
    results = small_study().run(5)
    timed = [replace(run, seconds=450 if run.draw == 1 else 30) for run in every_run(results)]
    results = replace(results, runs={"model": timed, "baseline": timed})
    plan = tb.plan(results, {"spread": 1.25})
    more = plan.claims["spread"].draws_for_precision - 5
    assert f"({more} more, about {more} minutes here)" in str(plan)
    assert tb.plan(results, timed=False).seconds is None


@pytest.mark.parametrize(("precision", "message"), [({"spread": -1}, "such as 1.1"), ({"sprd": 2}, "no claim")])
def test_bad_precision_is_refused(precision, message):
    with pytest.raises(tb.InputError, match=message):
        advice([3, 5], **precision)


@pytest.mark.parametrize("share", [0.7, 0.85, 0.9, 0.98, 0.995])
@pytest.mark.parametrize(("held", "draws"), [(4, 5), (17, 20), (18, 20)])
def test_the_advised_count_settles_a_claim_that_is_not_too_close(held, draws, share):
    total = draws + EveryDraw(low=0).draws_needed(Totals.of_tally(held, draws))[0]
    tallies = held + np.random.default_rng(0).binomial(total - draws, share, 4000)
    assert np.mean(EveryDraw().verdict(Totals.of_tally(tallies, total)) != 0) >= 0.78


def test_one_precision_stands_for_every_claim_or_pair():
    assert tb.plan(judged(ahead_by(0.1)), 0.002).claims["a beats b"].precision == 0.002
    advised = tb.plan(tb.judge(with_ratios([3, 5, 8, 13, 21])), 0.05).claims
    assert (advised["spread"].precision, advised["inversion"].precision) == (1.05, 0.05)


def test_a_claims_json_has_the_forecast_of_its_plan():
    scores = {"draw": range(5), "score": [0.81, 0.83, 0.82, 0.84, 0.82]}
    results = tb.judge(scores, {"good": {"statistic": "score", "above": 0.8}}, metric="accuracy")
    forecast = results.to_dict()["claims"]["good"]["draws_until_settled"]
    assert forecast == tb.plan(results).claims["good"].draws_until_settled > 5
