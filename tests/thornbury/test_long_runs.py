"""The long runs share training between their parts. That must change no number."""

import numpy as np
import pandas as pd
import pytest

import thornbench as tb
from thornbury import first_day
from thornbury.facts import CHOSEN_ROOT_SEED, first_draw_is_chosen
from thornbury.runs import LongRuns, map_over_wards_kept


@pytest.fixture
def study(tmp_path):
    data, sizes = tb.Thornbury(train=600, held_out=300, shifted=300), {"draws": 8, "screen_draws": 6}
    return tb.Study(data=data, model=tb.MLP(engine="compiled"), seeds=6, long_run=sizes, store=tmp_path)


def test_a_map_over_wards_kept_is_the_plain_sweep(study):
    grid = {"data.ward_kept": [0, 0.9, 1], "data.ward_insight": [0, 0.5]}
    shared = map_over_wards_kept(study, grid, 1, "")
    pd.testing.assert_frame_equal(shared, tb.sweep(study, grid, progress=False), check_exact=True)


def test_stored_screens_are_those_of_the_public_screen(study):
    long = LongRuns(study)
    pd.testing.assert_frame_equal(long.screened.table, long.results.only(range(1, 7)).table)
    direct = [tb.screen(long.study, draw=draw, resamples=first_day.RESAMPLES).claims["spread"] for draw in range(1, 7)]
    alarms = first_day.Alarms.of(long.screened, "spread")
    assert (alarms.raised.held, alarms.raised.draws) == (sum(d.fragile for d in direct), sum(d.holds for d in direct))
    within = np.mean([np.log(found.resampled[np.isfinite(found.resampled)]).var(ddof=1) for found in direct])
    between = np.log([found.value.value for found in direct]).var(ddof=1)
    assert alarms.share_seen.value == pytest.approx(within / between)


def test_a_close_up_is_trained_once(study, trained):
    small = study.changed({"long_run.close_up_draws": 5, "long_run.large_sample": 500})
    assert LongRuns(small).close_up.gain == LongRuns(small).close_up.gain
    assert sorted(trained) == [1, 2, 3, 4, 5]


def test_the_screens_record_counts_a_draw_once_for_each_claim(study):
    day = LongRuns(study.changed({"long_run.control_draws": 5})).first_day
    for claim in first_day.SCREENED:
        judged = [world[claim] for world in day.worlds.values() if world[claim].verdict != "undecided"]
        assert day.hits(claim).draws + day.false_alarms(claim).draws == sum(each.finding.held for each in judged) > 0


@pytest.mark.parametrize(
    ("change", "same"),
    [({"data.ward_kept": 1}, ["no_shift"]), ({"data.ward_insight": 0}, ["no_insight"]), ({"data.ward_kept": 0.9}, [])],
)
def test_a_control_that_is_the_builds_own_world_is_not_screened_twice(study, change, same):
    long = LongRuns(study.changed({"long_run.control_draws": 5, **change}))
    own = long.screened.only(range(1, 6)).table
    assert [name for name, results in long.controls.items() if results.table.equals(own)] == same
    assert set(long.controls) - set(long.first_day.controls) == set(same)


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({"draws": 8, "model.engine": "compiled", "long_run.quick": True}, True),
        ({"data.ward_kept": 1}, False),
        ({"root_seed": 3}, False),
        ({"seeds": 40}, False),
        ({"metric": "auroc"}, False),
        ({"model.epochs": 40}, False),
    ],
)
def test_a_changed_first_draw_is_not_called_chosen(change, chosen):
    assert first_draw_is_chosen(tb.Study(root_seed=CHOSEN_ROOT_SEED).changed(change)) == chosen
