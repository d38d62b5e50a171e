"""Failed runs, scores of 0 or 1, repeated draws and outliers."""

import numpy as np
import pytest
from long_tables import ahead_by, judged, noise
from scipy import stats

import thornbench as tb
from thornbench.designs.base import Questions
from thornbench.designs.splits import KFold

BEATS = {"model": "a", "beats": "b"}
BLEU = {"name": "bleu", "higher_is_better": True}


@pytest.mark.parametrize("metric", ["accuracy", BLEU])
@pytest.mark.parametrize("holds", ["on_average", "usually"])
def test_a_model_whose_poor_runs_fail_does_not_settle_a_win(metric, holds):
    generator = np.random.default_rng(0)
    a, b = generator.normal(0.78, 0.05, 300), generator.normal(0.8, 0.05, 300)
    results = judged({"a": np.where(a < 0.8, np.nan, a), "b": b}, metric, wins=BEATS | {"holds": holds})
    finding = results.claims["wins"]
    assert (finding.verdict, finding.settled, results.settles_at()) == ("survived", False, None)
    assert "could overturn" in finding.held_back
    assert finding.draws_until_settled is None
    assert "biased" in str(results)
    assert results.to_frame()["failed"].tolist() == [finding.failed] == [(a < 0.8).sum()]


@pytest.mark.parametrize("whose", ["a", "b"])
@pytest.mark.parametrize("gain", [0.2, -0.2])
def test_a_failure_that_could_overturn_nothing_holds_nothing_back(whose, gain):
    scores = ahead_by(gain, 200)
    scores[whose][3] = np.nan
    assert judged(scores, wins=BEATS).settled
    assert not judged(scores, BLEU, wins=BEATS).settled
    assert judged(scores, BLEU, wins=BEATS | {"holds": "usually"}).settled


def test_an_unbounded_error_can_only_have_been_worse_than_zero():
    scores = ahead_by(-0.2, 200)
    assert judged(scores | {"b": [np.nan, *scores["b"][1:]]}, "rmse", wins=BEATS).settled
    assert not judged(scores | {"a": [np.nan, *scores["a"][1:]]}, "rmse", wins=BEATS).settled


def test_failed_seeds_count_at_their_worst_within_a_draw():
    def settled(gain):
        scores = ahead_by(gain, 60, 0.001)
        return judged(scores | {"a": [[*[each] * 9, np.nan] for each in scores["a"]]}, wins=BEATS).settled

    assert (settled(0.06), settled(0.075)) == (False, True)  # nine tenths of 0.6667 is 0.6


def test_failed_seeds_leave_a_spread_unknown():
    def settled(failed_draws):
        held_out = [[0.8, 0.81, 0.805]] * 150
        shifted = [[0.5 + draw / 1000, 0.7, np.nan if draw < failed_draws else 0.6] for draw in range(150)]
        scores = {("a", "held_out"): held_out, ("a", "shifted"): shifted}
        return judged(scores, spread={"statistic": "spread_ratio", "above": 2}).settled

    assert (settled(0), settled(10)) == (True, False)


def test_a_subgroups_undefined_score_is_no_failure():
    part = 0.7 + noise(40)
    part[:3] = np.nan
    results = judged({"a": 0.8 + noise(40), ("a", "held_out/sex=F"): part}, c={"statistic": "score", "above": 0.5})
    assert (results.failed, results.levels[1].undefined, results.claims["c"].second.test) == ({}, 3, "held_out")
    assert "held_out/sex=F (3 runs)" in results.caveats[0]


def right_on(count, of):
    return np.arange(of) < count


@pytest.mark.parametrize(
    ("right", "draws", "expected"), [(20, 20, (0.8102, 1)), (12, 20, (0.3860, 0.7817)), (0, 30, (0, 0.1347))]
)
@pytest.mark.parametrize("design", [None, Questions()])
def test_a_level_of_zeros_and_ones_has_agresti_and_coulls_interval(right, draws, expected, design):
    """The expected ends are those of statsmodels' proportion_confint."""
    results = judged({"a": right_on(right, draws)}, design=design, c={"statistic": "score", "above": 0.5})
    for estimate in (results.levels[0].estimate, results.claims["c"].typical):
        assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-4)


def test_folds_of_one_row_are_worth_fewer():
    estimate = judged({"a": right_on(24, 40)}, design=KFold(folds=41)).levels[0].estimate
    assert (estimate.low, estimate.high) == pytest.approx((0.3860, 0.7817), abs=1e-4)


@pytest.mark.parametrize(("threshold", "settles_at"), [(0.5, 8), (0.95, 105), (1, None)])
def test_a_level_of_zeros_and_ones_is_settled_by_the_exact_evidence(threshold, settles_at):
    results = judged({"a": right_on(120, 120)}, c={"statistic": "score", "above": threshold})
    assert results.settles_at() == settles_at


def test_a_difference_of_zeros_and_ones_has_bonett_and_prices_interval():
    a, b = right_on(17, 20), np.roll(right_on(12, 20), -2)  # 7 wins and 2 losses
    finding = judged({"a": a, "b": b}).pairs[0]
    win, loss = 8 / 22, 3 / 22
    error = np.sqrt((win + loss - (win - loss) ** 2) / 22)
    assert (finding.record, finding.typical.value) == ((7, 11, 2), pytest.approx(0.25))
    assert (finding.typical.low, finding.typical.high) == pytest.approx(stats.norm.interval(0.95, win - loss, error))
    assert finding.p == pytest.approx(2 * stats.norm.sf((win - loss) / error))


def test_a_difference_of_zeros_and_ones_is_settled_by_the_questions_on_which_they_differ():
    def settled(wins):
        return judged({"a": right_on(50, 60), "b": right_on(50 - wins, 60)}, design=Questions()).settled

    assert (settled(7), settled(8)) == (False, True)


@pytest.mark.parametrize(("questions", "verdict", "settled"), [(40, "undecided", False), (2000, "survived", True)])
def test_two_models_that_always_agree_match_only_on_enough_questions(questions, verdict, settled):
    answers, claim = right_on(questions // 2, questions), {"model": "a", "matches": "b", "within": 0.01}
    finding = judged({"a": answers, "b": answers}, design=Questions(), same=claim).claims["same"]
    assert (finding.verdict, finding.settled) == (verdict, settled)


FIVE = np.array([0.81, 0.79, 0.83, 0.78, 0.82])
FINE = np.random.default_rng(0).normal(0.8, 0.01, 20)


@pytest.mark.parametrize(
    ("scores", "repeated"),
    [
        ({"a": np.tile(FIVE, 40), "b": [0.8] * 200}, range(6, 201)),
        ({"a": [*FINE[:5], *FINE[2:5]]}, [6, 7, 8]),
        ({"a": np.repeat(FINE[:3], 3)}, [2, 3, 5, 6, 8, 9]),
        ({"a": [*FINE, FINE[3]], "b": [*FINE**2, FINE[3] ** 2]}, [21]),
        ({"a": [*FINE, FINE[3]], "b": [*FINE**2, 0.5]}, []),
        ({"a": np.tile([1, 0, 1, 1], 30)}, []),
        ({"a": np.repeat([0.7, 0.8, 0.9], 30)}, []),
    ],
)
def test_copies_of_earlier_draws_count_once(scores, repeated):
    results = judged(scores)
    assert results.repeated_draws == list(repeated)
    assert results.draws == len(scores["a"]) - len(repeated) == results.levels[0].estimate.draws
    assert any("repeating an earlier draw" in caveat for caveat in results.caveats) == bool(repeated)


@pytest.mark.parametrize("rows", [5, 59, 1000])
@pytest.mark.parametrize("draws", [8, 300])
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_accuracies_that_merely_tie_are_not_copies(rows, draws, precision):
    for scores in np.random.default_rng(0).binomial(rows, 0.9, (10, 2, draws)) / rows:
        assert judged(dict(zip("ab", scores.astype(precision), strict=True))).repeated_draws == []


def test_the_count_at_which_it_settles_is_of_the_draws_that_were_run():
    scores = {model: np.append(values[:3], values) for model, values in ahead_by(0.2, 50).items()}
    results = judged(scores, wins=BEATS)
    assert (results.repeated_draws, results.settles_at()) == ([4, 5, 6], 39)
    assert results.only(range(1, 40)).settled


def test_a_run_at_chance_is_named_by_draw_and_seed():
    scores = 0.85 + noise(24).reshape(8, 3)
    scores[4, 1] = 0.5
    results = judged({"a": scores, "b": 0.8 + noise(8)})
    (outlier,) = results.to_dict()["outliers"]
    assert (outlier["model"], outlier["draw"], outlier["seed"], outlier["score"]) == ("a", 5, 2, 0.5)
    assert "a on draw 5, seed 2" in str(results)


@pytest.mark.parametrize("draws", [5, 10, 100])
def test_ordinary_runs_are_seldom_named(draws):
    studies = np.random.default_rng(0).normal(0, 1, (100, draws))
    assert np.mean([bool(judged({"a": scores}, "slope").outliers) for scores in studies]) <= 0.05
    assert judged({"a": [1, 1, 1, 1, 1, 0.98]}).outliers == []


def test_an_assumed_direction_is_said_first_and_settles_nothing_that_depends_on_it():
    metric = tb.Metric(lambda outcomes, chances: 0, "mine")
    results = judged(ahead_by(0.2, 80), metric, wins=BEATS, level={"model": "a", "statistic": "score", "above": 0})
    assert [finding.settled for finding in results.claims.values()] == [False, True]
    assert str(results).startswith("A higher mine is assumed")


@pytest.mark.parametrize("models", ["a", "ab"])
@pytest.mark.parametrize("decimals", [6, 16])
def test_copies_count_once_in_any_order(models, decimals):
    generator = np.random.default_rng(1)
    real, order = generator.normal(0.85, 0.02, (2, 6)).round(decimals), generator.permutation(42) % 6
    assert judged(dict(zip(models, real[:, order], strict=False))).draws == 6


@pytest.mark.parametrize("rows", [10, 60, 2500])
@pytest.mark.parametrize("decimals", [3, 4, 6])
@pytest.mark.parametrize("errors", [1, 6])
def test_rounded_ratios_that_merely_tie_are_not_copies(rows, decimals, errors):
    for missed, false in np.random.default_rng(0).binomial(rows, errors / (rows + 10), (3, 2, 300)):
        f1 = 2 * (rows - missed) / (2 * rows - missed + false)
        accuracy = 1 - missed / (rows + np.arange(300) % 2)
        for scores in (f1, accuracy):
            assert judged({"a": scores.round(decimals)}).repeated_draws == []


def test_a_score_in_32_bits_ties_with_the_one_that_it_was_rounded_from():
    exact = np.random.default_rng(0).choice([0.55, 0.6, 2 / 3, 0.85], 40)
    results = judged({"a": exact.astype("float32"), "b": exact})
    assert (results.pairs[0].record, results.settled) == ((0, 40, 0), False)
    assert results.levels[0].value == results.levels[1].value
    above = {"statistic": "score", "above": 0.6, "holds": "usually"}
    assert judged({"a": exact.astype("float32")}, claim=above).claims["claim"].record[1] == (exact == 0.6).sum()


@pytest.mark.parametrize(
    ("scores", "count"),
    [
        ([0.9] * 19 + [0.1], 1),
        ([0.9] * 18 + [0.5, 0.1], 2),
        ([1] * 38 + [0.5, 0.1], 2),
        ([1] * 17 + [0.8, 0.8, 0.6], 0),
    ],
)
def test_a_second_bad_run_does_not_hide_the_first(scores, count):
    assert len(judged({"a": scores}).outliers) == count
