"""Each luck against a value worked out another way. benchmarks/luck.py has their coverage."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from long_tables import ahead_by, judged, noise
from scipy import stats
from sklearn.model_selection import RepeatedKFold, ShuffleSplit

import thornbench as tb
from thornbench.designs.base import AssumedFresh, OneSample, Questions
from thornbench.designs.indices import design_of
from thornbench.designs.sharing import measured
from thornbench.designs.splits import Forward, KFold, RandomSplits

BEATS = {"model": "a", "beats": "b"}
POSITIVE = {"statistic": "score", "above": 0}
WINDOWS = [(np.arange(end), np.arange(end, end + 60)) for end in range(200, 300, 5)]


def ends(counted):
    return counted.low, counted.high


@pytest.mark.parametrize(
    ("design", "fitted", "overlap"),
    [
        (RandomSplits(train=540, test=60), False, 1 / 9),
        (RandomSplits(train=540, test=60), True, 9),
        (RandomSplits(train=540, test=60), None, 9),
        (RandomSplits(train=60, test=540), True, 1 / 9),
        (RandomSplits(train=60, test=540), None, 9),
        (KFold(folds=10), None, 9),
    ],
)
def test_the_overlap_is_that_of_the_rows_that_made_the_number(design, fitted, overlap):
    results = judged({"a": noise(20, sd=1)}, tb.Metric(None, "mine", None, fitted=fitted), design, claim=POSITIVE)
    expected = stats.t.interval(0.95, 19, 0, np.sqrt(1 / 20 + overlap))
    for estimate in (results.levels[0].estimate, results.claims["claim"].typical):
        assert ends(estimate) == pytest.approx(expected)


def test_a_fitted_number_on_periods_has_little_freedom():
    overlap, freedom = Forward(folds=10).sharing("held_out", True)
    assert overlap > 0.5 and freedom < 4


def test_what_windows_share_is_measured_and_read_back():
    design = design_of(WINDOWS)
    assert design.sharing("held_out", False) == pytest.approx((0.83, 2.8), rel=0.02)
    assert design.never_settles
    stated = tb.judge({"draw": range(20), "accuracy": 0.5 + noise(20)}, design=json.loads(design.model_dump_json()))
    assert stated.design.sharing("held_out", False) == design.sharing("held_out", False)
    assert "sharing" not in design.rounded().model_dump_json()


@given(sets=st.integers(2, 30), rows=st.integers(1, 5))
def test_sets_that_share_no_row_share_no_luck(sets, rows):
    assert measured(list(np.arange(sets * rows).reshape(sets, rows))) == pytest.approx((0, sets - 1), abs=1e-9)


def test_plain_resplits_keep_their_stated_overlap():
    assert design_of(list(ShuffleSplit(20, test_size=200, random_state=0).split(range(600)))) == RandomSplits(
        train=400, test=200
    )


def test_rows_that_only_train_leave_the_luck_of_the_test_rows_as_it_is():
    folds = RepeatedKFold(n_splits=10, n_repeats=10, random_state=0).split(range(100))
    design = design_of([(np.r_[train, 100:600], test) for train, test in folds])
    assert design.sharing("held_out", False).overlap == 1 / 9
    assert design.sharing("held_out", True).overlap > 50


@pytest.mark.parametrize("wrong", [0, 1, 2, 4])
def test_a_share_is_no_surer_than_the_rows_of_its_table(wrong):
    scores = 1 - wrong / 40 + (noise(200, 1e-3) if wrong else np.zeros(200))
    claim = {"statistic": "score", "above": 0.915}
    results = judged({"a": scores}, design=RandomSplits(train=27, test=13), claim=claim)
    exact = stats.binomtest(40 - wrong, 40).proportion_ci().low
    assert (results.levels[0].estimate.low, results.claims["claim"].typical.low) == pytest.approx((exact, exact))
    assert results.claims["claim"].verdict != "survived"


def test_unequal_clusters_are_left_out_one_at_a_time():
    topic = np.repeat(range(6), [40, 20, 10, 10, 10, 10])
    scores = np.random.default_rng(0).normal(size=100)
    frame = pd.DataFrame({"question": range(100), "topic": topic, "reward": scores})
    level = tb.judge(frame, metric="reward", columns={"cluster": "topic"}).levels[0]
    without = np.array([scores[topic != each].mean() for each in range(6)])
    variance = 5 / 6 * ((without - scores.mean()) ** 2).sum()
    assert ends(level.estimate) == pytest.approx(stats.t.interval(0.95, 1 / 0.24 - 1, scores.mean(), variance**0.5))
    assert level.deviations @ level.deviations == pytest.approx(variance)


def test_deviations_give_the_error_of_a_difference():
    results = judged(ahead_by(0.1), design=KFold(folds=5))
    first, second = (level.deviations for level in results.levels)
    assert np.linalg.norm(first - second) == pytest.approx(0.01 * np.sqrt(1 / 20 + 1 / 4))


@pytest.mark.parametrize("sd", [0, 0.3])
def test_seeds_that_meet_every_question_add_what_the_questions_noise_does_not_explain(sd):
    generator = np.random.default_rng(1)
    scores = generator.normal(size=(200, 1)) + generator.normal(size=(200, 4)) + generator.normal(0, sd, 4)
    level = judged({"a": scores}, "reward", Questions()).levels[0]
    residuals = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    units, between = scores.mean(1).var(ddof=1) / 200, scores.mean(0).var(ddof=1)
    part = max(0, between - (residuals**2).sum() / (199 * 3) / 200) / 4
    freedom = (units + part) ** 2 / (units**2 / 199 + (between / 4) ** 2 / 3)
    assert (level.seed_variance, level.sd) == pytest.approx((part, between**0.5))
    assert ends(level.estimate) == pytest.approx(stats.t.interval(0.95, freedom, scores.mean(), (units + part) ** 0.5))


@pytest.mark.parametrize("holds", ["on_average", "usually", "every_draw"])
def test_no_count_of_questions_settles_a_lead_that_the_seeds_could_give(holds):
    def settled(skills):
        by_question = np.random.default_rng(0).normal(0, 0.001, (2, 3000, 3))
        scores = {"a": 0.53 + by_question[0] + skills, "b": 0.5 + by_question[1] + skills}
        return judged(scores, design=Questions(), claim=BEATS | {"holds": holds}).settled

    assert (settled(np.zeros(3)), settled(np.array([-0.03, 0, 0.03]))) == (True, False)


def test_more_questions_cannot_find_a_lead_that_is_smaller_than_the_luck_of_the_seeds():
    by_question = np.random.default_rng(0).normal(0.5, 0.1, (2, 300, 3)) + np.array([-0.03, 0, 0.03])
    results = judged(dict(zip("ab", by_question, strict=True)), design=Questions(), claim=BEATS)
    assert tb.plan(results, detect=0.02).claims["claim"].draws_to_detect is None
    assert "more seeds" in " ".join(str(tb.plan(results, detect=0.02)).split())


@given(counts=st.tuples(st.integers(2, 9), st.integers(2, 9)), seed=st.integers(0, 99))
def test_one_sample_is_welchs_test_and_gives_no_verdict(counts, seed):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(0.6, 0.01, counts[0]), generator.normal(0.5, 0.003, counts[1])
    results = judged({"a": [a], "b": [b]}, design=OneSample(), claim=BEATS)
    found, welch = results.claims["claim"], stats.ttest_ind(a, b, equal_var=False)
    assert (found.p, *ends(found.typical)) == pytest.approx((welch.pvalue, *welch.confidence_interval()))
    assert (found.verdict, found.settled, found.next_draw, found.repeats) == ("undecided", False, None, None)
    assert ends(results.levels[0].estimate) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    assert results.levels[0].sd == pytest.approx(a.std(ddof=1))


def test_one_seed_gives_no_interval_over_seeds():
    results = judged({"a": [[0.8, 0.81, 0.82]], "b": [0.7]}, design=OneSample())
    assert (results.pairs[0].typical, results.pairs[0].p, results.levels[1].sd) == (None, None, None)


def test_a_gap_on_one_sample_pairs_each_seed_with_itself():
    held_out, shifted = np.array([0.9, 0.8, 0.7, 0.6]), np.array([0.88, 0.79, 0.67, 0.58])
    scores = {("a", "held_out"): [held_out], ("a", "shifted"): [shifted]}
    found = judged(scores, design=OneSample(), gap={"statistic": "gap", "above": 0}).claims["gap"]
    assert found.p == pytest.approx(stats.ttest_rel(held_out, shifted).pvalue)


@pytest.mark.parametrize("design", [AssumedFresh(), KFold(folds=80, assumed=True)])
def test_nothing_settles_on_an_assumed_design(design):
    found = judged(ahead_by(0.2, 80), design=design).pairs[0]
    assert (found.verdict, found.settled) == ("survived", False)


@pytest.mark.parametrize(
    ("scores", "claim", "is_given"),
    [
        (ahead_by(0.02), BEATS, True),
        (ahead_by(0.3), BEATS, False),  # even if each unseen run lost by all that an accuracy can
        (ahead_by(0), BEATS, False),
        (ahead_by(0.1), BEATS | {"holds": "every_draw"}, True),
        (ahead_by(0.1, 100), BEATS | {"holds": "every_draw"}, False),
        (ahead_by(-0.1), BEATS | {"holds": "every_draw"}, False),
        (ahead_by(-0.02), BEATS, True),  # a rare success
        (ahead_by(0.02), BEATS | {"holds": "usually"}, False),
    ],
)
def test_what_a_count_could_miss_is_given_only_if_it_could_overturn_the_verdict(scores, claim, is_given):
    assert judged(scores, claim=claim).claims["claim"].could_miss == (1 - 0.05 ** (1 / 20) if is_given else None)


@pytest.mark.parametrize(
    ("lead", "holds", "is_given"), [(0.01, "on_average", True), (0.001, "on_average", False), (0.01, "usually", False)]
)
def test_the_chance_of_repeating_is_only_for_a_lead_that_is_shown_on_average(lead, holds, is_given):
    assert (judged(ahead_by(lead), claim=BEATS | {"holds": holds}).claims["claim"].repeats is not None) == is_given


def test_a_precision_for_a_claim_is_for_its_subgroups_too():
    scores = {("a", test): 0.8 + noise(9) for test in ("held_out", "held_out/sex=F")}
    results = judged(scores, good=POSITIVE | {"test": "each"})
    assert [each.precision for each in tb.plan(results, {"good": 0.002}).claims.values()] == [0.002, 0.002]
