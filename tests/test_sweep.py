import pytest
from helpers import small_study

import thornbench as tb


def test_each_row_is_the_verdict_of_that_points_own_study(trained):
    study = small_study()
    table = tb.sweep(study, {"data.ward_kept": [0, 1], "model.epochs": range(1, 3)})
    assert len(table) == 8
    row = table.set_index(["data.ward_kept", "model.epochs", "claim"]).loc[0, 2, "spread"]
    found = study.changed({"data.ward_kept": 0, "model.epochs": 2}).run().claims["spread"]
    assert (row.verdict, row.held, row.draws) == (found.verdict, found.held, found.draws)
    assert row.typical == found.typical.value
    assert len(trained) == 20


def test_sweeping_a_threshold_trains_once(trained):
    table = tb.sweep(small_study(), {"claims.spread.above": [0, 1000]})
    assert table.query("claim == 'spread'").verdict.tolist() == ["survived", "died"]
    assert trained == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"data.ward_kept": [0, 7]}, "ward_kept"),
        ({"data.ward_kep": [0]}, "did you mean"),
        ({"data.ward_kept": 1}, "list of values"),
        ({"data.ward_kept": []}, "from 1 to 1,000 points"),
        ({"root_seed": range(1001)}, "from 1 to 1,000 points"),
    ],
)
def test_a_bad_grid_fails_before_any_training(grid, message, trained):
    with pytest.raises(tb.InputError, match=message):
        tb.sweep(small_study(), grid)
    assert not trained
