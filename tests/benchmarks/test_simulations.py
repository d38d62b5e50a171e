"""Small versions of the simulations behind docs/methods.md."""

import evidence
import intervals
import numpy as np
import planner
import pytest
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
    reached, _ = planner.precision_reached(found, pilot, found.pooled.sd / 4, trials=400)
    assert 0.75 <= reached <= 0.95


@pytest.mark.parametrize(("share", "delivers"), [(0.7, True), (0.8, True), (0.99, True), (0.95, False)])
def test_the_advised_draws_settle_a_claim_unless_it_is_borderline(share, delivers):
    assert (planner.settled(share, 5, trials=5000)[0] >= 0.75) == delivers


def test_the_forecast_for_more_seeds_is_near_what_more_seeds_give():
    for many in evidence.findings(WORLD, 60, seeds=80).values():
        forecast = np.median(planner.narrowing_forecasts(many, 20))
        assert forecast == pytest.approx(planner.narrowing_found(many), abs=0.15)
