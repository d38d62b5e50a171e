import numpy as np
import pytest
from helpers import scores_frame, with_ratios
from long_tables import said
from scipy import stats

import thornbench as tb

TIED, VARIED = [0.8, 0.8, 0.8, 0.8], [0.6, 0.7, 0.9, 0.65]


def spread(ratios, resplit=None, **fields):
    claim = tb.Claim(**{"statistic": "spread_ratio", "above": 2, **fields})
    return tb.judge(with_ratios(ratios), {"claim": claim}, resplit=resplit).claims["claim"]


def test_ratios_are_pooled_on_the_log_scale():
    ratios = [3, 5, 8, 13, 21]
    found = spread(ratios)
    assert found.typical.value == pytest.approx(stats.gmean(ratios))
    expected = np.exp(stats.ttest_1samp(np.log(ratios), 0).confidence_interval())
    assert (found.typical.low, found.typical.high) == pytest.approx(expected)
    assert found.next_draw.low < found.typical.low < found.typical.high < found.next_draw.high
    assert (found.verdict, found.worst_draw, str(found.range)) == ("survived", None, "3.00 to 21.00 (5 draws)")


def test_found_on_is_tallied_but_left_out_of_estimates():
    found = spread([100, 3, 4, 5, 6], found_on=1)
    assert (found.held, found.draws, found.evidence.selected_draw) == (5, 5, 1)
    assert found.typical.value == pytest.approx(stats.gmean([3, 4, 5, 6]))
    assert found.typical.draws == found.next_draw.draws == 4
    assert spread([100, 3, 4, 5, 6], found_on=9).typical.draws == 5


def test_worst_draw_is_the_one_that_contradicts_most():
    assert spread([3, 1.5, 0.5, 9, 1]).worst_draw == 3
    assert spread([3, 1.5, 0.5, 9, 1], above=None, below=2).worst_draw == 4


def test_undefined_draws_leave_the_tally_and_infinite_ones_only_the_pool():
    results = tb.judge(scores_frame([(TIED, VARIED), (TIED, TIED), *[(VARIED, VARIED[::-1])] * 3]))
    ratio, inversion = results.claims.values()
    assert (ratio.held, ratio.draws, ratio.typical.draws) == (1, 4, 3)
    assert (ratio.evidence.undefined_draws, ratio.evidence.unpoolable_draws) == ([2], [1])
    assert (inversion.draws, inversion.evidence.undefined_draws, inversion.verdict) == (3, [1, 2], "undecided")
    assert "Undefined on 2 draws (draws 1 and 2)" in said(results)


@pytest.mark.parametrize(
    ("ratios", "verdict", "reading"),
    [
        ([9, 10, 11, 12, 13], "survived", "effect"),
        ([1.5, 1.6, 1.7, 1.55, 1.65], "died", "effect"),
        ([0.98, 1.02, 1, 1.01, 0.99], "died", "no effect"),
        ([0.2, 5, 1, 0.5, 3], "died", "cannot see"),
        ([10, 11, 12], "undecided", "cannot see"),
    ],
)
def test_the_reading_is_apart_from_the_verdict(ratios, verdict, reading):
    assert (spread(ratios).verdict, spread(ratios).reading) == (verdict, reading)


def test_a_claim_sets_its_own_margin():
    assert spread([1.5, 1.6, 1.7, 1.55, 1.65], margin=2).reading == "no effect"


def test_heterogeneity_is_for_correlations_and_leaves_out_found_on():
    scores = scores_frame(np.random.default_rng(0).random((6, 2, 10)))
    claims = {"r": tb.Claim("", tb.correlation, below=0, found_on=1), "gap": tb.Claim("", tb.gap, above=0)}
    found = tb.judge(scores, claims).claims
    z = np.arctanh(found["r"].values[1:])
    assert found["r"].heterogeneity.q == pytest.approx(7 * ((z - z.mean()) ** 2).sum())
    assert found["gap"].heterogeneity is None


@pytest.mark.parametrize(("statistic", "overlap"), [("spread_ratio", 0.5), ("gap", 2), (lambda a, b: b.max(), 2)])
def test_resplits_are_named_and_corrected(statistic, overlap):
    sizes = tb.Resplit(train=4000, held_out=2000, shifted=2000, source_rows=6000, shifted_rows=2000)
    found = spread([3, 5, 8, 13, 21], sizes, statistic=statistic)
    assert found.evidence.pooled.overlap == overlap
    assert str(found.typical).endswith("(5 resplits)")


def test_a_failing_statistic_names_its_claim_and_draw():
    with pytest.raises(tb.RunError, match="'claim' failed on draw 1: IndexError"):
        str(spread([3], statistic=lambda held_out, shifted: shifted[99]))
