"""Each formula of docs/methods.md, written out again with SciPy, against the code that gives verdicts."""

import math
from dataclasses import replace

import numpy as np
import pytest
from long_tables import ahead_by, judged, noise
from scipy import stats

import thornbench as tb
from thornbench.core import limits
from thornbench.designs.base import Questions
from thornbench.verdicts.estimates import PairedProportions, Pooled, Proportion, anytime_width, within
from thornbench.verdicts.forecasts import Advice, draws_for_precision, draws_to_detect, narrowing_from_draws
from thornbench.verdicts.rules import Counts, EveryDraw, OnAverage, Totals, Usually, counts_from, too_close_to_call
from thornbench.verdicts.statistics import SCALES, significant
from thornbench.verdicts.tallies import share_bounds, share_evidence, share_shown

SKEWED = 3 + 2 * np.random.default_rng(0).exponential(size=40)
MEAN, SD, SKEW = SKEWED.mean(), SKEWED.std(ddof=1), stats.skew(SKEWED)
BEATS = {"model": "a", "beats": "b"}
POSITIVE = {"statistic": "score", "above": 0}


def test_running_moments_are_those_of_each_beginning_without_its_gaps():
    running = Pooled.of(np.array([np.nan, *SKEWED[:5], np.inf, *SKEWED[5:]]), running=True)
    for place, count in ((3, 3), (6, 5), (41, 40)):
        values = SKEWED[:count]
        moments = running.draws[place], running.mean[place], running.sd[place], running.skewness[place]
        assert moments == pytest.approx((count, values.mean(), values.std(ddof=1), stats.skew(values)))
    assert Pooled.of(np.ones(3)).skewness == 0


def test_the_intervals_on_resplits():
    pooled, t = Pooled.of(SKEWED, 0.3), stats.t.ppf(0.975, 39)
    assert pooled.next_draw() == pytest.approx(MEAN + np.array([-1, 1]) * t * SD * math.sqrt(1 + 1 / 40 + 0.6))
    plain = anytime_width(40, 0.01) + stats.t.ppf(0.995, 39) * math.sqrt(0.3)
    assert pooled.anytime(0.01, assume_normal=True) == pytest.approx((MEAN - plain * SD, MEAN + plain * SD))
    width = anytime_width(40, 0.01) + stats.t.ppf(0.995, 39 / (1 + 2 * SKEW**2)) * math.sqrt(0.3)
    lean = SKEW * (2 * width**2 + 1 / 40) / 2
    assert pooled.anytime(0.01) == pytest.approx((MEAN - width * SD, MEAN + (width + lean) * SD))


def test_the_interval_for_a_quantile_of_fresh_samples():
    def error(z):
        return anytime_width(40, 0.05) * math.sqrt(1 + z**2 / 2) + stats.t.ppf(0.975, 39) * math.sqrt(0.3)

    near, far = stats.norm.ppf(0.9), stats.norm.ppf(0.9) * math.sqrt(1.3)
    expected = MEAN + SD * (near - error(near)), MEAN + SD * (far + error(far))
    assert Pooled.of(SKEWED, 0.3).fresh_quantile(0.9, 0.05) == pytest.approx(expected)
    assert np.isfinite([Pooled.of(SKEWED, 0.3).fresh_quantile(share, 0.05) for share in (0, 1)]).all()


@pytest.mark.parametrize(("beyond", "reading"), [(1.001, "no effect"), (0.999, "cannot see")])
def test_equivalence_takes_the_90_percent_interval(beyond, reading):
    assert Pooled(5, 1, 20).reading(beyond * stats.t.ppf(0.95, 19) / math.sqrt(20), centre=5) == reading


def test_no_spread_gives_a_p_of_zero_or_one():
    assert (Pooled(1.0, 0.0, 5).p, Pooled(0.0, 0.0, 5).p) == (0, 1)


def test_later_values_move_the_mean_by_their_share_of_their_luck():
    later = Pooled(1, 2, 10, size=3).after(np.array([90]), luck=0.5)
    assert (later.draws[0], later.mean[0]) == pytest.approx((40, 1 + 30 / 40 * 0.5 * 2 / math.sqrt(30)))


def test_a_difference_of_zeros_and_ones_away_from_zero_settles_by_its_adjusted_mean_and_sd():
    values = np.repeat([1.0, -1, 0], [9, 3, 38])
    mean = 6 / 52
    expected = Pooled(mean, math.sqrt((14 / 52 - mean**2) * 50 / 52), 50, skewness=stats.skew(values))
    assert PairedProportions.of(values).anytime(0.05) == pytest.approx(expected.anytime(0.05))


@pytest.mark.parametrize(("wins", "losses"), [(20, 4), (20, 5), (20, 6), (4, 20), (6, 20)])
def test_the_exact_evidence_on_zeros_and_ones_is_that_of_their_tally(wins, losses):
    expected = share_shown(wins, wins + losses, 0.5, 0.05)
    assert PairedProportions.of(np.repeat([1.0, -1, 0], [wins, losses, 30])).exact_sides(0, 0.05) == expected
    assert Proportion.of(np.repeat([1.0, 0], [wins, losses])).exact_sides(0.5, 0.05) == expected


@pytest.mark.parametrize(("threshold", "sides"), [(0, (True, False)), (-1, (True, False)), (1, (False, True))])
def test_one_of_each_shows_a_share_to_be_between_0_and_1(threshold, sides):
    assert Proportion.of(np.array([0.0, 1])).exact_sides(threshold, 0.05) == sides


def test_an_interval_is_cut_to_the_bounds_unless_the_values_break_them():
    assert within((0, 1), lambda: np.array([0, 1]), (-0.5, 1.5)) == (0, 1)
    assert within((0, 1), lambda: np.array([0, 1.1]), (-0.5, 1.5)) == (-0.5, 1.5)
    assert within((0, 1), lambda: np.array([-0.1, 1]), (-0.5, 0.5)) == (-0.5, 0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lead_cannot_pass_the_width_of_its_metrics_range(sign):
    metric = tb.Metric(None, "grade", True, bounds=(1, 5))
    high, low = ([5, 5, 4.9], [1, 1, 4])[::sign]
    typical = judged({"a": high, "b": low}, metric, wins=BEATS).claims["wins"].typical
    assert max(-typical.low, typical.high) == 4


def test_a_claim_between_is_read_against_its_middle():
    finding = judged({"a": 3 + noise(9)}, "slope", c={"statistic": "score", "between": [2, 6]}).claims["c"]
    assert (finding.claim.read_against, finding.claim.margin_of_reading(finding.metric), finding.reading) == (
        4,
        2,
        "no effect",
    )


def test_rounding_keeps_eleven_digits_and_thirteen_of_a_differences_scores():
    assert significant(np.array([1234.56789012345, 0.000123456789012345])).tolist() == [1234.5678901, 0.00012345678901]
    first, lead = np.array([0.5, 5, 50, 0.05, 0.005]), 1.23456789e-9
    expected = [round(lead, decimals) for decimals in (13, 13, 11, 13, 15)]
    assert tb.advantage.on_means(first, first + lead, True) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_margin_multiplies_a_ratio():
    assert [SCALES["log"].moved(3, 2, sign) for sign in (1, -1)] == [6, 1.5]


def test_clusters_divide_a_tally_by_the_ratio_of_its_variances():
    signs, clusters = np.repeat([1.0, 1, -1, 1, 0, -1], 10), np.arange(60) // 20
    sums = np.bincount(clusters, signs - signs.mean())
    inflation = 3 / 2 * (sums**2).sum() / 60**2 / (signs.var(ddof=1) / 60)
    counts = Usually(low=0).totals(signs, running=False, clusters=clusters).every
    assert counts.inflation == pytest.approx(inflation)
    assert counts.independent == Counts(*(round(count / inflation) for count in (30, 60, 10)))
    assert Usually(low=0).totals(np.ones(60), running=False, clusters=clusters).every.independent == Counts(3, 3, 0)
    assert Usually(low=0).totals(signs, running=False, clusters=np.arange(60) % 2).every.inflation == 1


def test_resplits_leave_half_of_the_failing_share_to_each_end_of_a_claim_between():
    tally, pooled = Counts(400, 400), Pooled(0, 1, 400, 0.5)
    _, end = pooled.fresh_quantile(0.975, 0.05)
    settled = [EveryDraw(-end * by, end * by).settled(Totals(tally, tally, pooled)) for by in (0.999, 1.001)]
    assert settled == [False, True]


@pytest.mark.parametrize(
    ("values", "found_on", "verdict"), [(5, None, "survived"), (5, 1, "survived"), (4, 1, "undecided")]
)
def test_five_draws_give_a_verdict_on_average_even_if_one_is_set_aside(values, found_on, verdict):
    assert judged(ahead_by(0.2, values), wins=BEATS | {"found_on": found_on}).claims["wins"].verdict == verdict


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rule", [OnAverage(low=3), OnAverage(high=3), OnAverage(low=3, high=9)])
def test_the_forecast_on_average_is_the_first_count_that_survives_bad_luck(rule, sign):
    def first(width):
        more = np.arange(1, 200)
        worst = 0.4 - stats.norm.ppf(0.8) * np.sqrt(more) / (10 + more)
        return more[np.argmax(worst > width(10 + more))]

    counts = Counts(5, 10)
    assert rule.draws_needed(Totals(counts, counts, Pooled(3 + sign * 0.4, 1, 10))) == (
        first(lambda draws: stats.t.ppf(0.975, draws - 1) / np.sqrt(draws)),
        first(lambda draws: anytime_width(draws, 0.05)),
    )


@pytest.mark.parametrize(("wins", "losses"), [(6, 2), (2, 6)])
def test_the_forecast_for_usually_keeps_the_share_of_ties(wins, losses):
    more = np.arange(1, 200)
    untied = more - more // 5
    ahead = 6 + stats.binom.ppf(0.2, untied, 0.75)
    expected = more[np.argmax(share_shown(ahead, 8 + untied, 0.5, 0.05)[0])]
    rule = Usually(low=0)
    assert rule.draws_needed(rule.totals(np.repeat([1.0, -1, 0], [wins, losses, 2]), running=False))[1] == expected


def test_the_counts_that_a_forecast_tries():
    counts = counts_from(7)
    assert counts[[0, 200, 201]].tolist() == [7, 207, 212]
    assert 98_000 < counts[-1] <= 100_000


def test_the_forecast_for_a_close_tally():
    assert too_close_to_call(0.95) == pytest.approx((0.9, 0.98))
    assert (too_close_to_call(0.01)[0], too_close_to_call(1)[1]) == (0, 1)
    assert EveryDraw(low=0).draws_needed(Totals.of_tally(4, 5))[0] == 139 - 5


def test_the_count_for_a_precision_allows_for_a_larger_sd():
    totals = np.arange(11, 200)
    variance = (9 + (totals - 10) * stats.f.ppf(0.8, totals - 10, 9)) / (totals - 1)
    expected = totals[np.argmax(stats.t.ppf(0.975, totals - 1) * 2 * np.sqrt(variance / totals) <= 0.5)]
    assert draws_for_precision(Pooled(7, 2, 10), 0.5) == expected
    assert draws_for_precision(Pooled(7, 2, 10, size=3), 0.5) == 3 * expected
    assert draws_for_precision(Pooled(7, 2, 10), 1.44) == 10 < draws_for_precision(Pooled(7, 2, 10), 1.42)


@pytest.mark.parametrize("overlap", [0, 0.02])
@pytest.mark.parametrize("lead", [0.9, 1.3, 2.1, 3])
def test_the_count_to_detect_a_lead(lead, overlap):
    totals = np.arange(5, 999)
    reach = (stats.t.ppf(0.975, totals - 1) + stats.t.ppf(0.8, totals - 1)) * 2 * np.sqrt(1 / totals + overlap)
    assert draws_to_detect(Pooled(0, 2, 10, overlap), lead) == totals[np.argmax(reach <= lead)]


def test_four_times_the_draws_narrow_an_interval():
    expected = 1 - stats.t.ppf(0.975, 39) / stats.t.ppf(0.975, 9) / 2
    assert narrowing_from_draws(Pooled(3, 2, 10)) == pytest.approx(expected)


def test_a_count_allows_for_draws_that_give_no_value():
    scores = ahead_by(0.2, 12)
    finding = judged(scores | {"b": scores["b"][:9]}, wins=BEATS | {"found_on": 1}).claims["wins"]
    more = finding.rule.draws_needed(finding.evidence.totals)[1]
    assert finding.draws_until_settled == 12 + math.ceil(more * 12 / 9)
    pooled_more = draws_for_precision(finding.evidence.pooled, 0.002) - 8
    assert Advice(finding, 0.002).draws_for_precision == 12 + math.ceil(pooled_more * 11 / 8)


@pytest.mark.parametrize("usual", [0, 200])
@pytest.mark.parametrize(("beyond", "named"), [(1.001, True), (0.999, False)])
def test_the_bar_for_an_outlier(usual, beyond, named):
    sd = max(1.4826, usual / 100)
    scores = usual + np.array([-1, -0.9, -0.5, 0, 1.1, 1.2, beyond * sd * (6 + 20 / 5)])
    assert bool(judged({"a": scores}, "slope").outliers) == named


@pytest.mark.parametrize(
    ("scores", "named"),
    [([1, 2, 3, 3, 3], []), ([0.9, 0.9, 0.9, 0.9, 0.5], [0.5]), ([0.9, 0.88, 0.9, 0.5, 0.9], [0.5])],
)
def test_a_step_of_a_coarse_score_is_no_outlier(scores, named):
    assert [each.score for each in judged({"a": scores}, "slope").outliers] == named


@pytest.mark.parametrize(("draws", "is_repeat"), [(25, True), (24, False)])
def test_the_bar_for_a_stretch_of_coarse_copies(draws, is_repeat):
    """Four matches have a chance of 1 in (n - 1) to the fourth, and the bar is 1 in 500 n squared."""
    scores = np.arange(draws - 4) / 100
    assert bool(judged({"a": [*scores, *scores[:4]]}).repeated_draws) == is_repeat


@pytest.mark.parametrize(("draws", "is_repeat"), [(1990, True), (2010, False)])
def test_no_more_than_two_fine_scores_of_a_draw_count_towards_a_copy(draws, is_repeat):
    scores = np.random.default_rng(0).random((3, draws - 1))
    results = judged({name: [*each, each[0]] for name, each in zip("abc", scores, strict=True)})
    assert bool(results.repeated_draws) == is_repeat


def test_a_failure_that_could_only_help_is_no_obstacle():
    errors = {"a": 1 + noise(200), "b": [math.nan, *2 + noise(199)]}
    assert judged(errors, "rmse", wins=BEATS | {"holds": "usually"}).settled
    assert judged(errors, "rmse", wins=BEATS).settled
    assert judged(errors, "rmse", loses={"model": "b", "beats": "a"}).settled


def test_fewer_than_five_draws_give_no_range_of_ranks_and_no_chance_of_repeating():
    few, enough = (judged(ahead_by(0.2, draws)) for draws in (4, 5))
    assert (few.rankings[0].ranges["b"], few.pairs[0].repeats) == ((1, 2), None)
    assert (enough.rankings[0].ranges["b"], enough.pairs[0].repeats) == ((2, 2), pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize(("beyond", "ranks"), [(1.001, (1, 1)), (0.999, (1, 2))])
def test_a_rank_is_ruled_out_at_five_percent(beyond, ranks):
    gain = beyond * stats.t.ppf(0.975, 19) * 0.01 / math.sqrt(20)
    assert judged(ahead_by(gain)).rankings[0].ranges["a"] == ranks


def test_the_higher_mean_may_lose_on_the_questions_that_both_have():
    scores = ahead_by(-0.1, 40)
    results = judged(scores | {"a": [*scores["a"], *0.9 + noise(40)]}, design=Questions())
    assert (results.ranking["held_out"], results.rankings[0].ranges) == (["b", "a"], {"a": (2, 2), "b": (1, 1)})


def test_clusters_count_as_draws_in_what_could_be_missed():
    results = replace(judged(ahead_by(0.1, 40), design=Questions()), clusters={at + 1: at % 8 for at in range(40)})
    assert results.pairs[0].could_miss == pytest.approx(1 - 0.05 ** (1 / 8))


@pytest.mark.parametrize(("held", "draws"), [(0, 5), (3, 5), (5, 5), (17, 20)])
def test_the_bounds_on_a_share_are_clopper_and_pearsons(held, draws):
    assert share_bounds(held, draws) == pytest.approx(stats.binomtest(held, draws).proportion_ci(0.9, "exact"))


def test_no_tally_shows_a_share_above_one():
    assert share_evidence(500, 500, 1)[0] == -np.inf


def test_a_score_is_the_mean_of_its_seeds():
    assert tb.score([0.2, 0.6], [0.2, 0.6]) == 0.4


def test_thirteen_decimals_end_at_scores_of_ten_and_of_a_hundredth():
    first, lead = np.array([10.5, 0.0095]), 1.23456789e-9
    assert tb.advantage.on_means(first, first + lead, True) == pytest.approx([1.23e-9, 1.234568e-9], rel=1e-9, abs=0)


def test_one_draw_and_two():
    one, two = (judged({"a": [0.7, 0.9][:draws]}, c=POSITIVE).claims["c"] for draws in (1, 2))
    assert (one.estimate.value, one.typical, one.range.value, one.value_on(1).draws) == (0.7, None, 0.7, 1)
    assert (two.typical.value, two.range.low, two.range.high) == (pytest.approx(0.8), 0.7, 0.9)
    same = judged({"a": [0.7, 0.7]}, c=POSITIVE).claims["c"]
    assert (same.evidence.identical_draws, same.estimate.value) == (True, 0.7)
    assert tb.plan(judged({"a": [0.7]}, c=POSITIVE)).claims["c"].pooled_draws == 0
    assert judged({"a": [[0.7, 0.9]]}).levels[0].dots.tolist() == [0.7, 0.9]
    assert judged({"a": [[0.7, 0.9], [0.5, 0.7]]}).levels[0].dots == pytest.approx([0.8, 0.6])


@pytest.mark.parametrize("holds", ["every_draw", "on_average"])
def test_four_draws_beside_the_one_that_it_was_found_on_settle_nothing(holds):
    results = replace(judged(ahead_by(0.3, 5), wins=BEATS | {"holds": holds, "found_on": 1}), assume="normal")
    assert (results.claims["wins"].verdict, results.settled) == ("survived", False)


def test_a_finding_says_when_it_settled():
    assert judged(ahead_by(0.2, 40), wins=BEATS).claims["wins"].settles_at == 36
    assert judged(ahead_by(-0.2, 5), wins=BEATS | {"holds": "every_draw"}).claims["wins"].settles_at == 5


@pytest.mark.parametrize(("draws", "never"), [(4, False), (5, True)])
def test_a_statistic_undefined_on_five_draws_is_given_up(draws, never):
    claim = {"statistic": tb.Statistic(lambda first, second: math.nan, alone=True), "above": 0}
    assert judged({"a": 0.5 + noise(draws)}, c=claim).claims["c"].evidence.never_defined == never


@pytest.mark.parametrize("direction", ["above", "below"])
def test_a_failed_seed_counts_against_a_statistic_of_ones_own_and_only_against_it(direction):
    def settled(failures):
        sign, worst = 1 if direction == "above" else -1, tb.Statistic(lambda _, scores: scores.min(), alone=True)
        scores = [[sign * (1 + draw / 99), math.nan if draw < failures else sign] for draw in range(20)]
        claim = {"statistic": worst, direction: -sign, "holds": "usually"}
        return judged({"a": scores}, "slope", c=claim).settled

    assert (settled(2), settled(6)) == (True, False)


def test_past_the_limit_only_the_best_models_pairs_are_judged(monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 5)
    results = judged({name: level / 10 + noise(9, seed=level) for level, name in enumerate("abcd", 1)})
    assert [pair.name for pair in results.pairs] == ["d beats c", "d beats b", "d beats a"]
    assert results.pairs[2].p_adjusted == pytest.approx(6 * results.pairs[2].p, rel=1e-9, abs=0)


def test_a_lead_across_test_sets_is_in_the_metrics_units():
    scores = {(model, f"task {at}"): each for at in range(5) for model, each in ahead_by(0.1 + at / 100, 3).items()}
    assert judged(scores, c=BEATS | {"test": "all"}).claims["c"].typical.value == pytest.approx(0.12)


def test_the_forecast_for_a_short_tally_takes_jeffreys_prior():
    def chance(more):
        tallies = np.arange(more + 1)
        decided = EveryDraw().verdict(Totals.of_tally(held + tallies, 4 + more)) != 0
        return stats.betabinom.pmf(tallies, more, held + 0.5, 4 - held + 0.5)[decided].sum()

    for held in range(5):
        expected = next(more for more in range(1, 99) if chance(more) >= 0.8)
        assert EveryDraw(low=0).draws_needed(Totals.of_tally(held, 4))[0] == expected


def test_the_forecast_between_two_ends_is_from_the_nearer():
    totals = Totals(Counts(5, 10), Counts(5, 10), Pooled(8.6, 1, 10))
    assert OnAverage(low=3, high=9).draws_needed(totals) == OnAverage(high=9).draws_needed(totals)


def test_in_unknown_units_the_plan_aims_at_half_of_the_present_half_width():
    advice = tb.plan(judged({"a": 50 + noise(10, 11)}, "slope", c=POSITIVE)).claims["c"]
    assert (advice.precision, advice.draws_for_precision) == (4, draws_for_precision(Pooled(0, 11, 10), 4))


@pytest.mark.parametrize(("seeds", "share"), [(7, None), (8, 0.5), (8, 2)])
def test_the_narrowing_from_seeds_follows_their_share_of_the_variance(seeds, share):
    scores = noise(40, 0.2)[:, None] + noise(seeds, 0.2 * math.sqrt(seeds * (share or 1)))
    narrowing = tb.plan(judged({"a": scores}, "slope", c=POSITIVE)).claims["c"].narrowing_from_seeds
    assert narrowing == (share and pytest.approx(1 - math.sqrt(1 - 0.75 * min(share, 1)), abs=0.02))
