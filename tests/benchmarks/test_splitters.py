"""A small version of the simulation of coverage with groups and in subgroups."""

import pytest
from splitters import CASES


@pytest.mark.parametrize("name", ["20 resplits, 4 groups of 600 rows", "20 resplits, subgroup of 30% of 600 rows"])
def test_the_interval_of_compare_covers_without_being_useless(name):
    coverage, half_width = CASES[name].coverage(tables=40, fresh_draws=300)
    assert coverage >= 0.875
    assert half_width < 0.2
