"""What the figures draw, read back from their axes."""

import numpy as np
import pandas as pd
import pytest
from helpers import scores_frame, small_study, with_ratios

import thornbench as tb
from thornbench.judged.values import every_run
from thornbench.report import calibration, figures


def two_models():
    scores = {"draw": [1, 2, 3] * 2, "model": list("aaabbb"), "score": [0.6, 0.7, 0.8, 0.7, 0.9, 0.95]}
    return tb.judge(pd.DataFrame(scores), {"wins": {"model": "b", "beats": "a"}}, metric="accuracy")


def test_a_card_has_a_dot_a_draw_filled_where_the_claim_held():
    axes = figures.every_draw(tb.judge(with_ratios([1, 4, 8])).claims["spread"], "#0072B2").axes
    held, failed = (np.array(dots.get_offsets()) for dots in axes.collections)
    assert held == pytest.approx(np.array([[4, 1], [8, 2]])) and failed == pytest.approx(np.array([[1, 0]]))
    assert axes.get_xscale() == "log" and list(axes.lines[0].get_xdata()) == [2, 2]
    assert axes.patches[0].get_x() == 2  # the shade starts at the threshold


def test_an_infinite_value_sits_on_the_edge():
    scores = scores_frame([([0.8, 0.8], [0.5, 0.6]), ([0.8, 0.81], [0.5, 0.55])])
    axes = figures.every_draw(tb.judge(scores).claims["spread"], "#0072B2").axes
    assert axes.collections[0].get_offsets()[0, 0] == pytest.approx(axes.get_xlim()[1])


def test_scatters_share_a_scale_and_give_each_draws_correlation():
    pairs = [([0.80, 0.81, 0.82], [0.7, 0.6, 0.5]), ([0.70, 0.74, 0.71], [0.50, 0.51, 0.55])]
    panels = figures.scatters(tb.judge(scores_frame(pairs))).panels
    for made, pair in zip(panels, pairs, strict=True):
        assert pytest.approx(np.array(pair)) == made.axes.lines[0].get_xydata().T
        assert f"r = {np.corrcoef(*pair)[0, 1]:.2f} (1 draw)" in made.alt
        assert np.ptp([made.axes.get_xlim(), made.axes.get_ylim()], axis=1) == pytest.approx([1.12 * 0.04, 1.12 * 0.2])


def test_one_draws_caption_gives_both_spreads():
    results = tb.judge(scores_frame([([0.80, 0.81, 0.82], [0.7, 0.6, 0.5])]))
    assert "by 0.0200 (1 draw) on held-out rows and by 0.2000 (1 draw)" in str(figures.one_draw(results, 1, 1))


def test_a_comparison_shows_both_models_draw_by_draw():
    axes = figures.comparisons(two_models()).panels[0].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a", "b"]
    assert [list(line.get_ydata()) for line in axes.lines] == [[0.6, 0.7], [0.7, 0.9], [0.8, 0.95]]


def test_levels_draw_the_mean_its_interval_and_each_draw_with_the_best_first():
    axes = figures.levels(two_models()).panels[0].axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "a"]
    dots, mean, bar = (line.get_xdata() for line in axes.lines[3:])
    half = 4.302653 * 0.1 / 3**0.5  # Student's t on two degrees of freedom
    assert [*dots, *bar, *mean] == pytest.approx([0.6, 0.7, 0.8, 0.7 - half, 0.7 + half, 0.7])


def test_calibration_averages_predicted_less_observed_risk():
    binned = [np.array([[0.2, 0.8], [0.1, 0.7]]), np.array([[0.3, 0.5], [0.4, 0.4]])]
    assert calibration.mean_risks(binned) == pytest.approx(np.array([[0.5, 0.4], [0.4, 0.4]]))
    results = small_study(draws=2).run(progress=False)
    drawn = calibration.figure(results).panels[1].axes.lines[1:]
    for line, run in zip(drawn, every_run(results), strict=True):
        assert pytest.approx(np.array(run.diagnostics["shifted"].calibration)) == line.get_xydata().T
