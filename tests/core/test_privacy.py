import pytest

from thornbench.core import privacy


@pytest.mark.parametrize(
    ("counts", "hidden"),
    [
        ([9, 491], [True, True]),
        ([11, 489], [False, False]),
        ([0, 500], [False, False]),
        ([3, 40, 90], [True, True, False]),
    ],
)
def test_a_small_count_takes_the_next_one_with_it(counts, hidden):
    assert privacy.hidden(counts).tolist() == hidden
