import pytest
from helpers import small_study

import thornbench as tb
from thornbench.core.outcomes import Binary
from thornbench.metrics.metric import CALIBRATION, METRICS
from thornbench.running.job import Slot


def test_a_new_claim_in_any_built_in_metric_trains_nothing(trained):
    small_study().run(3)
    always_scored = [name for name, metric in METRICS.items() if metric.fits(Binary()) and metric not in CALIBRATION]
    claims = {name: tb.Claim("", tb.gap, above=0, metric=name) for name in always_scored}
    assert len(small_study(claims=claims, title="Another").run(3).claims) == 5
    assert trained == [1, 2, 3]


@pytest.mark.parametrize(
    "change", [{"root_seed": 1}, {"data.ward_kept": 0}, {"model.epochs": 2}, {"model.engine": "torch"}]
)
def test_whatever_changes_scores_retrains(change, trained):
    small_study().run(1)
    small_study().changed(change).run(1)
    assert trained == [1, 1]


def test_a_draw_is_the_same_alone_or_among_others():
    job = small_study().prepare().jobs["model"]
    slots = [Slot(draw, range(1, 5)) for draw in (1, 2, 3)]
    assert job.run(slots[2:]) == job.run(slots)[2:]


def test_a_side_with_one_outcome_is_an_error():
    with pytest.raises(tb.RunError, match=r"held_out rows all have one outcome. Raise data\.held_out"):
        small_study().changed({"data.held_out": 2}).run(20)


def test_a_metric_that_is_not_finite_is_an_error():
    with pytest.raises(tb.RunError, match="Draw 1 failed at seed 1: the metric 'odd'"):
        small_study(metric=tb.Metric(lambda outcomes, risks: float("nan"), "odd")).run()


def test_a_store_that_lacks_a_built_in_metric_serves_the_others(trained):
    small_study().run(2)
    small_study(metric="brier").run(2)
    assert trained == [1, 2]
    for name in ("calibration_slope", "calibration_intercept", "calibration_slope"):
        claims = {"some": {"statistic": "score", "metric": name, "above": -100}}
        assert small_study(claims=claims).run(2).claims["some"].held == 2
    assert trained == [1, 2, 1, 2]
