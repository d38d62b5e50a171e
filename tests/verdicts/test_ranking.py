"""Pairs, ranges of ranks, questions, and models across test sets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from long_tables import ahead_by, judged, long_table, noise
from scipy import stats

import thornbench as tb
from thornbench.designs.base import Questions
from thornbench.designs.splits import RandomSplits
from thornbench.verdicts.tallies import holm

BEATS = {"model": "a", "beats": "b"}


def test_holms_adjustment_is_that_of_statsmodels():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.6]), 5) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@given(gain=st.floats(0, 0.03), design=st.sampled_from([None, RandomSplits(train=400, test=200)]))
def test_p_agrees_with_the_interval(gain, design):
    (pair,) = judged(ahead_by(gain), design=design).to_dict()["pairs"]
    assert (pair["p"] < 0.05) == (pair["low"] > 0)
    assert (pair["repeats"] is None) == (design is not None or pair["verdict"] == "undecided")


def test_pairs_have_the_paired_t_tests_p_and_an_open_place_is_a_range():
    scores = {
        name: level + noise(12, seed=at) for at, (name, level) in enumerate({"a": 0.802, "b": 0.8, "c": 0.78}.items())
    }
    printed = judged(scores).to_dict()
    tests = [stats.ttest_rel(scores[pair["model"]], scores[pair["against"]]) for pair in printed["pairs"]]
    p_values = np.array([test.pvalue for test in tests])
    assert [pair["p"] for pair in printed["pairs"]] == pytest.approx(p_values)
    assert [pair["p_adjusted"] for pair in printed["pairs"]] == pytest.approx(holm(p_values, 3))
    assert [pair["repeats"] for pair in printed["pairs"]] == pytest.approx(
        [None, *(stats.t.cdf(test.statistic / np.sqrt(2), 11) for test in tests[1:])]
    )
    assert [(level["rank_low"], level["rank_high"]) for level in printed["summary"]] == [(1, 2), (1, 2), (3, 3)]


def test_every_metric_asked_for_has_its_pairs_and_only_the_first_shares_the_risk():
    table = pd.concat([long_table(ahead_by(0.1, 50), metric) for metric in ("accuracy", "brier")])
    results = tb.Results(table, {}, [tb.accuracy, tb.brier])
    assert [(pair.name, pair.settled) for pair in results.pairs] == [
        ("a beats b", True),
        ("b beats a in Brier score", False),
    ]
    assert (results.settled, results.ranking) == (True, {"held_out": ["a", "b"]})


def test_subgroups_are_ranked_but_are_not_tasks():
    parts = ["held_out", *(f"held_out/age={age}" for age in range(5))]
    results = judged({(model, test): scores for test in parts for model, scores in ahead_by(0.1, 40).items()})
    assert (len(results.pairs), len(results.tested), results.settled, results.overall) == (6, 1, True, None)


def clustered(scores, clusters, **claims):
    return replace(judged(scores, design=Questions(), **claims), clusters=dict(enumerate(clusters, 1)))


def test_clusters_widen_an_interval_by_the_sandwich_formula():
    generator = np.random.default_rng(0)
    clusters = np.arange(200) % 8
    a, b = generator.random(200) < 0.4 + clusters / 16, generator.random(200) < 0.4
    results = clustered({"a": a, "b": b}, clusters)
    for estimate, values in ((results.levels[0].estimate, a * 1.0), (results.pairs[0].typical, a * 1.0 - b)):
        sums = pd.Series(values - values.mean()).groupby(clusters).sum()
        error = np.sqrt(8 / 7 * (sums**2).sum()) / 200
        assert (estimate.low, estimate.high) == pytest.approx(stats.t.interval(0.95, 7, values.mean(), error))
        assert (estimate.draws, estimate.unit) == (200, "question")


def test_a_tally_of_questions_in_clusters_that_agree_is_worth_its_clusters():
    clusters = np.arange(200) // 20
    scores = {"a": 0.5 + np.where(clusters < 7, 0.1, -0.1) + noise(200), "b": [0.5] * 200}
    claim = BEATS | {"holds": "usually"}
    assert judged(scores, design=Questions(), c=claim).claims["c"].verdict == "survived"
    assert clustered(scores, clusters, c=claim).claims["c"].verdict == "undecided"


def test_questions_have_no_order():
    results = judged(ahead_by(0.1, 100), design=Questions(), wins=BEATS)
    printed = results.to_dict()
    assert (printed["unit"], printed["draws"], printed["settled"], results.settles_at()) == (
        "question",
        100,
        True,
        None,
    )
    assert (printed["claims"]["wins"]["next_draw"], printed["claims"]["wins"]["settles_at"]) == (None, None)


def test_models_are_compared_on_the_questions_that_both_have():
    scores = ahead_by(0.1, 100)
    results = judged(scores | {"b": scores["b"][:60]}, design=Questions())
    assert results.pairs[0].typical.value == pytest.approx((scores["a"] - scores["b"])[:60].mean())
    assert "b has 60, of 100" in results.caveats[0]


@pytest.mark.parametrize(("lead", "count"), [(0.005, 34), (0.01, 10), (0.0005, 3142)])
def test_the_count_that_detects_a_lead_is_that_of_a_paired_t_test(lead, count):
    """For these effects, statsmodels' TTestPower gives 33.4, 9.9 and 3141.5."""
    plan = tb.plan(judged(ahead_by(0, 50), design=Questions()), detect=lead)
    assert [advice["draws_to_detect"] for advice in plan.to_dict()["claims"].values()] == [count]
    assert f"{count:,} questions" in str(plan)


def test_resplits_cannot_detect_a_lead_within_the_luck_of_their_table():
    results = judged(ahead_by(0.01), design=RandomSplits(train=400, test=200), wins=BEATS)
    assert tb.plan(results, detect=0.019).claims["wins"].draws_to_detect is None
    assert tb.plan(results, detect=0.021).claims["wins"].draws_to_detect > 5


def tasks(**scores):
    """Each model's mean on each task. None is a task that it was never run on."""
    return {
        (model, f"task {task}"): mean + noise(3, seed=task)
        for model, means in scores.items()
        for task, mean in enumerate(means)
        if mean is not None
    }


def test_overall_counts_each_test_set_once_and_a_failure_as_a_loss():
    scores = tasks(a=[0.8] * 9 + [np.nan, np.nan, 0.7], b=[0.7] * 10 + [np.nan, 0.7], c=[0.6] * 11 + [None])
    results = judged(scores, general=BEATS | {"test": "all"})
    overall, finding = results.to_dict()["overall"], results.claims["general"]
    assert overall["tests"] == 12
    records = [(pair["wins"], pair["ties"], pair["losses"]) for pair in overall["pairs"]]
    assert records == [(9, 2, 1), (9, 0, 2), (10, 0, 1)]
    p_values = np.array([stats.binomtest(wins, wins + losses).pvalue for wins, _, losses in records])
    assert [pair["p_adjusted"] for pair in overall["pairs"]] == pytest.approx(holm(p_values, 3))
    assert [tuple(each.values())[:4] for each in overall["ranking"]] == [
        ("a", pytest.approx(16 / 12), 1, 2),
        ("b", pytest.approx(23 / 12), 2, 2),
        ("c", pytest.approx(30 / 11), 2, 3),
    ]
    assert (finding.record, finding.verdict, str(finding.tally)) == ((9, 2, 1), "survived", "9 of 12 test sets")
    assert any("c on 1 test set" in caveat for caveat in results.caveats)


def test_overall_needs_five_test_sets():
    assert [judged(tasks(a=[0.8] * count, b=[0.7] * count)).overall is None for count in (4, 5)] == [True, False]


def test_test_sets_with_different_metrics_are_ranked_together():
    table = long_table(tasks(a=[0.8] * 4 + [0.2] * 4, b=[0.7] * 4 + [0.3] * 4), "auroc")
    table.loc[table["test"] > "task 3", "metric"] = "log_loss"
    claims = {"general": tb.Claim(**BEATS, test="all"), "errors": tb.Claim(**BEATS, test="all", metric="log_loss")}
    results = tb.Results(table, claims, [tb.auroc, tb.log_loss])
    assert [(each.model, each.mean_rank) for each in results.overall.ranking] == [("a", 1), ("b", 2)]
    assert [finding.record for finding in results.claims.values()] == [(8, 0, 0), (4, 0, 0)]
    each = replace(results, stated={"wins": tb.Claim(**BEATS, test="each")}).claims.values()
    assert [finding.typical.value for finding in each] == pytest.approx([0.1] * 8)
    assert results.claims["errors"].typical.value == pytest.approx(0.1)


def test_all_is_for_one_model_beating_another_unless_a_test_set_has_that_name():
    with pytest.raises(tb.InputError, match="usually beats another"):
        judged(tasks(a=[0.8] * 5), c={"statistic": "score", "above": 0, "test": "all"})
    scores = {(model, "all"): values for model, values in ahead_by(0.1).items()}
    assert judged(scores, c=BEATS | {"test": "all"}).claims["c"].rule.name == "on_average"


def test_a_metric_with_no_direction_is_shown_and_the_next_one_ranks():
    table = pd.concat([long_table(ahead_by(0.1), metric) for metric in ("calibration_slope", "brier")])
    assert tb.Results(table, {}, [tb.calibration_slope]).ranking == {}
    assert tb.Results(table, {}, [tb.calibration_slope, tb.brier]).ranking == {"held_out": ["b", "a"]}


def test_resplits_of_four_groups_have_three_degrees_of_freedom():
    results = judged(ahead_by(0.1), design=RandomSplits(train=400, test=200, groups=4))
    for estimate, mean in ((results.pairs[0].typical, 0.1), (results.levels[1].estimate, 0.6)):
        assert (estimate.low, estimate.high) == pytest.approx(stats.t.interval(0.95, 3, mean, 0.01 * np.sqrt(0.55)))
