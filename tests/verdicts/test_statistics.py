import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import thornbench as tb
from thornbench.verdicts.statistics import SCALES, STATISTICS

ACCURACY = st.integers(1600, 1620).map(lambda right: right / 2000)
SEEDS = st.lists(st.tuples(ACCURACY, ACCURACY), min_size=2, max_size=20)


@given(SEEDS)
def test_statistics_equal_scipys(seeds):
    held_out, shifted = np.transpose(seeds)
    assume(np.ptp(held_out) and np.ptp(shifted))
    expected = {
        "spread_ratio": np.ptp(shifted) / np.ptp(held_out),
        "sd_ratio": stats.tstd(shifted) / stats.tstd(held_out),
        "correlation": stats.pearsonr(held_out, shifted).statistic,
        "rank_correlation": stats.spearmanr(held_out, shifted).statistic,
        "selection_gain": shifted[held_out == held_out.max()].mean() - shifted.mean(),
        "gap": held_out.mean() - shifted.mean(),
        "advantage": shifted.mean() - held_out.mean(),
        "score": shifted.mean(),
    }
    assert {name: each(held_out, shifted) for name, each in STATISTICS.items()} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("statistic", [name for name in STATISTICS if name != "score"])
@given(seeds=SEEDS)
def test_an_error_rate_tells_the_same_story_as_its_accuracy(statistic, seeds):
    held_out, shifted = np.transpose(seeds)
    statistic = STATISTICS[statistic]
    as_errors = statistic(1 - held_out[::-1], 1 - shifted[::-1], higher_is_better=False)
    assert as_errors == pytest.approx(statistic(held_out, shifted), abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("tied", [[0.8, 0.8, 0.8], [0.3, 0.1 + 0.2, 0.3]])
def test_tied_seeds(tied):
    varied = [0.6, 0.7, 0.9]
    for ratio in (tb.spread_ratio, tb.sd_ratio):
        assert ratio(tied, varied) == math.inf
        assert ratio(varied, tied) == 0
        assert math.isnan(ratio(tied, tied))
    for correlation in (tb.correlation, tb.rank_correlation):
        assert math.isnan(correlation(tied, varied))
        assert math.isnan(correlation(varied, tied))
    assert tb.selection_gain(tied, varied) == 0


def test_rounding_error_does_not_decide_a_claim():
    assert (0.9 - 0.7) / (0.8 - 0.7) != 2
    assert tb.spread_ratio([0.7, 0.8], [0.7, 0.9]) == 2


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_a_scale_turns_back(scale):
    assert scale.natural(scale.pooled(0.4)) == pytest.approx(0.4)


def test_unknown_scale_is_refused():
    with pytest.raises(tb.InputError, match="log, fisher, plain"):
        tb.Statistic(max, pooled_on="logit")


@given(
    scores=st.lists(st.tuples(*[st.floats(0.001, 1)] * 2), min_size=1, max_size=5),
    size=st.sampled_from([1e-20, 0.01, 1, 10, 1e6]),
    higher_is_better=st.sampled_from([True, False]),
)
def test_all_draws_at_once_give_what_each_gives_alone(scores, size, higher_is_better):
    first, second = size * np.transpose(scores)
    for statistic in (tb.score, tb.gap, tb.advantage):
        alone = [statistic([one], [other], higher_is_better) for one, other in zip(first, second, strict=True)]
        assert statistic.on_means(first, second, higher_is_better) == pytest.approx(alone, rel=1e-10, abs=0)
