import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from thornbench.designs.splits import Resplit
from thornbench.verdicts.estimates import Pooled, heterogeneity
from thornbench.verdicts.tallies import share_bounds

VALUES = np.array([0.3, -0.2, 0.9, 0.4, 0.1, 0.6])


def test_typical_is_the_t_interval():
    assert Pooled.of(VALUES).typical() == pytest.approx(stats.ttest_1samp(VALUES, 0).confidence_interval())


def test_next_draw_ends_where_a_t_test_would_call_the_draw_different():
    for end in Pooled.of(VALUES).next_draw():
        assert stats.ttest_ind(VALUES, [end]).pvalue == pytest.approx(0.05)


def test_overlap_gives_nadeau_and_bengios_interval():
    error = VALUES.std(ddof=1) * np.sqrt(1 / 6 + 2000 / 4000)
    assert Pooled.of(VALUES, 0.5).typical() == pytest.approx(stats.t.interval(0.95, 5, VALUES.mean(), error))


@pytest.mark.parametrize(
    ("source_rows", "shifted_rows", "overlaps"),
    [(6000, 2000, (2, 0.5)), (50_000, 2000, (1, 2 / 48)), (50_000, 50_000, (4 / 46, 2 / 48))],
)
def test_overlap_is_set_by_the_most_reused_rows(source_rows, shifted_rows, overlaps):
    sizes = Resplit(train=4000, held_out=2000, shifted=2000, source_rows=source_rows, shifted_rows=shifted_rows)
    assert (sizes.overlap_on("shifted"), sizes.overlap_on("held_out")) == pytest.approx(overlaps)


def test_q_equals_the_published_value():
    """Molloy, O'Carroll and Ferguson 2014 (doi:10.1007/s12160-013-9524-4), as analysed by R's metafor."""
    sizes = [109, 749, 55, 107, 72, 65, 174, 326, 58, 771, 56, 91, 116, 537, 158, 65]
    r = [0.187, 0.162, 0.34, 0.32, 0.27, 0, 0.175, 0.05, 0.26, 0.01, -0.09, 0.37, 0, 0.15, 0.24, 0.04]
    found = heterogeneity(np.arctanh(r), np.array(sizes))
    assert (round(found.q, 4), round(found.p, 4), found.draws) == (38.1595, 0.0009, 16)


def test_tau_is_the_sd_beyond_seed_noise_and_never_negative():
    seeds = np.full(6, 20)
    assert heterogeneity(VALUES, seeds).tau == pytest.approx(np.sqrt(VALUES.var(ddof=1) - 1 / 17))
    assert heterogeneity(VALUES / 10, seeds).tau == 0


@given(held=st.integers(0, 100), failed=st.integers(1, 100), swap=st.booleans())
def test_share_bounds_are_scipys_exact_ones(held, failed, swap):
    draws, held = held + failed, failed if swap else held
    low = stats.binomtest(held, draws, alternative="greater").proportion_ci().low
    high = stats.binomtest(held, draws, alternative="less").proportion_ci().high
    assert share_bounds(held, draws) == pytest.approx((low, high), abs=1e-8)


def test_it_takes_59_of_59_to_show_95_percent():
    assert round(share_bounds(5, 5)[0], 2) == 0.55
    assert share_bounds(58, 58)[0] < 0.95 < share_bounds(59, 59)[0]


@pytest.mark.parametrize(
    ("mean", "sd", "draws", "reading"),
    [
        (1, 0.5, 5, "effect"),
        (-1, 0.5, 5, "effect"),
        (0, 0.5, 5, "cannot see"),
        (0, 0.5, 100, "no effect"),
        (0.07, 0.5, 1000, "no effect"),  # not zero, but inside the margin
        (0, 0.2, 5, "no effect"),  # the 90% interval is inside the margin, the 95% one is not
    ],
)
def test_readings(mean, sd, draws, reading):
    assert Pooled(mean, sd, draws).reading(margin=0.2) == reading
