"""The top row, corrected for having been picked."""

import numpy as np
import pytest
import winners
from long_tables import ahead_by, judged, noise, said


def equal_models(count, metric="accuracy", **claims):
    scores = np.random.default_rng(0).normal(0.5, 0.02, (count, 10))
    return judged({f"m{at}": each for at, each in enumerate(scores)}, metric, **claims)


@pytest.mark.parametrize("name", ["50 equal, 40 draws", "20 equal, 5 seeds on one sample"])
def test_the_corrected_interval_covers_where_the_plain_one_does_not(name):
    found = winners.measure(winners.CASES[name], 40)
    assert found["plain"][0] < 0.9
    assert found["corrected"][0] >= 0.9
    assert abs(found["corrected"][1]) < found["plain"][1] / 2


def test_two_level_models_are_flattered_by_the_mean_of_the_larger_of_two_normals():
    (winner,) = judged(ahead_by(0, draws=100)).winners
    assert winner.plain.value - winner.estimate.value == pytest.approx(0.001 / np.sqrt(2 * np.pi), rel=0.1)


def test_it_is_said_once_in_the_text_and_the_exports():
    results = equal_models(50)
    (winner,) = results.to_dict()["winners"]
    plain = results.rankings[0].levels[0].estimate
    assert list(winner) == ["test", "model", "value", "low", "high", "draws"]
    assert (winner["model"], winner["high"], winner["draws"]) == (results.ranking["held_out"][0], plain.high, 10)
    assert winner["value"] - winner["low"] == pytest.approx(plain.value - plain.low)
    for text in (said(results), results.to_markdown(), said(results.to_latex())):
        assert text.count("picked as the best of 50") == 1
    assert equal_models(50).to_dict()["winners"] == [winner]


def test_the_lowest_error_is_expected_to_rise():
    (winner,) = equal_models(50, "rmse").winners
    assert winner.estimate.value > winner.plain.value
    assert winner.estimate.low == winner.plain.low


def test_nothing_is_said_where_the_picking_does_not_matter():
    clear = judged(ahead_by(0.2) | {"c": 0.5 + noise(20, seed=3)})
    assert clear.winners[0].estimate.value == pytest.approx(clear.winners[0].plain.value)
    for results in (clear, equal_models(2), equal_models(50, mine={"model": "m0", "beats": "m1"})):
        assert "picked" not in said(results)
