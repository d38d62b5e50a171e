"""Small versions of the simulations behind docs/methods.md."""

import designs
import evidence
import intervals
import learners
import luck
import numpy as np
import pandas as pd
import planner
import pytest
import questions
import real_draws
import settling
from hypothesis import given
from hypothesis import strategies as st

import thornbench as tb
from thornbench.verdicts.statistics import STATISTICS

WORLD = tb.Thornbury(train=1000, held_out=500, shifted=500)


@pytest.fixture(scope="module")
def population():
    return evidence.findings(WORLD, 200)


@pytest.fixture(scope="module")
def tables():
    return [evidence.findings(evidence.table(WORLD, 1500, 500, at), 5, root_seed=at) for at in range(30)]


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("size", intervals.SIZES)
def test_intervals_cover_on_fresh_draws(population, name, size):
    for covered in intervals.coverage(intervals.fresh_studies(population[name], size, 1000), population[name]):
        assert 0.92 <= covered <= 0.98


@pytest.mark.parametrize("name", STATISTICS)
def test_intervals_cover_on_resplits(population, tables, name):
    studies = intervals.resplit_studies([found[name] for found in tables], 5)
    assert min(intervals.coverage(studies, population[name])) >= 0.9


@given(share=st.floats(0.001, 0.999), draws=st.integers(1, 40))
def test_bounds_on_the_share_never_cover_too_little(share, draws):
    assert min(intervals.bound_coverage(share, draws)) >= 0.95 - 1e-9


@pytest.mark.parametrize("pilot", planner.PILOTS)
def test_the_advised_draws_reach_the_precision(population, pilot):
    found = population["spread_ratio"]
    reached, _ = planner.precision_reached(found, pilot, found.evidence.pooled.sd / 4, trials=400)
    assert 0.75 <= reached <= 0.95


@pytest.mark.parametrize(("share", "delivers"), [(0.7, True), (0.8, True), (0.99, True), (0.95, False)])
def test_the_advised_draws_settle_a_claim_unless_it_is_borderline(share, delivers):
    assert (planner.settled(share, 5, trials=5000)[0] >= 0.75) == delivers


def test_the_forecast_for_more_seeds_is_near_what_more_seeds_give():
    for many in evidence.findings(WORLD, 60, seeds=80).values():
        forecast = np.median(planner.narrowing_forecasts(many, 20))
        assert forecast == pytest.approx(planner.narrowing_found(many), abs=0.15)


def test_each_designs_interval_covers_with_real_learners():
    simulated = designs.with_fresh(designs.simulate("Friedman's function, RMSE", tables=30, draws=10, fresh_draws=150))
    for design, (population, values) in simulated.items():
        pairs = list(zip(population, values[:, :200], strict=True))
        assert np.mean([designs.coverage(*pair, design.overlap_on("held_out")) for pair in pairs]) >= 0.9
    population, values = simulated[learners.RESPLITS]
    assert designs.coverage(population[0], values[0], overlap=0) < 0.8


PROMISED = [name for name in settling.NOISES if "outside" not in name]


@pytest.mark.parametrize("claims", [1, 10])
@pytest.mark.parametrize("noise", PROMISED)
def test_looking_after_every_draw_settles_few_null_claims(noise, claims):
    values = settling.NOISES[noise](np.random.default_rng(0), (600, claims, 100))
    assert settling.wrong_rate(settling.ON_AVERAGE, values) <= 0.05
    assert settling.unguarded_rate(settling.ON_AVERAGE, values[:, 0]) > 0.15


def test_a_model_that_collapses_is_not_settled_above_steady_equals_unless_normal_draws_are_assumed():
    pairs = settling.ranking_of_five(settling.collapsing(10), np.random.default_rng(0), 600, 100)
    assert settling.wrong_rate(settling.ON_AVERAGE, pairs) <= 0.05
    assert settling.wrong_rate(settling.IF_NORMAL, pairs) > 0.2


@pytest.mark.parametrize("rule", settling.RULES.values(), ids=settling.RULES)
def test_the_forecast_count_mostly_settles_a_claim(rule):
    assert planner.settles_as_forecast(rule, 0.5, 20, trials=100)[0] >= 0.65


def test_intervals_for_zeros_and_ones_cover():
    assert min(questions.level_coverage(size).min() for size in questions.SIZES) >= 0.92
    assert min(questions.difference_coverage(size).min() for size in (20, 50, 100)) >= 0.92


def test_equal_models_are_seldom_told_apart_across_test_sets():
    assert max(questions.overall_errors(22, 4, studies=80)) <= 0.1


@pytest.mark.parametrize("claims", [1, 10])
def test_a_claim_true_on_exactly_its_share_is_seldom_settled(claims):
    values = 0.95 - np.random.default_rng(0).random((400, claims, 150))
    assert settling.wrong_rate(settling.EVERY_DRAW, values) <= 0.05


@pytest.mark.parametrize(
    ("rule", "effect", "median"),
    [
        (settling.ON_AVERAGE, 0.5, 43),
        (settling.ON_AVERAGE, 2, 36),
        (settling.IF_NORMAL, 1, 12),
        (settling.USUALLY, 2, 8),
    ],
)
def test_the_draws_needed(rule, effect, median):
    sides, counts = settling.first_settlement(rule, np.random.default_rng(0).normal(effect, 1, (500, 150)))
    assert (sides == 1).mean() > 0.99
    assert np.median(counts) == pytest.approx(median, rel=0.15)


@pytest.mark.parametrize("design", settling.TABLE_DESIGNS.values(), ids=settling.TABLE_DESIGNS)
def test_resplits_of_many_tables_settle_the_population_and_not_the_table(design):
    null, overlap = settling.one_feature_gains(design, 0.7, 400, 60)[:, None], design.overlap_on("held_out")
    assert settling.wrong_rate(settling.ON_AVERAGE, null, overlap) <= 0.05
    assert settling.wrong_rate(settling.ON_AVERAGE, null) > 0.2
    sides, _ = settling.first_settlement(
        settling.ON_AVERAGE, settling.one_feature_gains(design, 0.9, 50, 40), 1, overlap
    )
    assert (sides == 1).mean() > 0.9


@pytest.mark.parametrize(
    "name",
    [
        "A slope, 100 resplits of 900 and 100",
        "10 x 10 folds of 100 rows, and 500 that only train",
        "40 windows of 30 rows, 1 apart",
        "11 clusters, one with 75%",
        "Questions, 3 seeds with an SD of 0.5",
        "Questions, 3 seeds, skewed losses, usually",
        "One sample, 3 noisy seeds and 10 steady",
    ],
)
def test_intervals_allow_for_the_luck_that_is_there(name):
    coverage, settled = luck.rates(luck.cases()[name], 60)
    assert coverage >= 0.85 and settled <= 0.1  # three standard errors from 93% and from 2.5%


def test_real_runs_are_centred_and_dealt_again():
    runs = np.random.default_rng(0).normal([0.5, 0.6, 0.7], 0.01, (100, 3))
    frame = pd.DataFrame(runs, columns=["base", "extra", "test"]).assign(train_rows=1, test_rows=1, lm="a", task="b")
    series = real_draws.centred_series(frame)
    assert len(series) == 2 and max(real_draws.wrong_settlements(series[0], 200)) <= 0.06
    assert real_draws.coverage(series, 5, 40) >= 0.85
