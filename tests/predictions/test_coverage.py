"""A small version of the simulation of coverage."""

import numpy as np
import pytest
from predictions_coverage import WORLDS, coverage


@pytest.mark.parametrize(
    "name", ["1,000 rows, 200 events, 20 log-normal groups", "1,000 rows, 200 events, 3 seeds 10% apart"]
)
def test_the_intervals_cover(name):
    shares = np.array(list(coverage(WORLDS[name], trials=60).values()))
    assert shares.min() >= 0.85 and 0.92 <= shares.mean() < 1
