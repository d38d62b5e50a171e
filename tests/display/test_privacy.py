import pytest

from thornbench.display import privacy


@pytest.mark.parametrize(
    ("counts", "hidden"),
    [
        ([9, 491], [True, True]),
        ([11, 489], [False, False]),
        ([0, 500], [False, False]),
        ([3, 40, 90], [True, False, True]),
    ],
)
def test_a_small_count_takes_the_largest_with_it(counts, hidden):
    assert privacy.hidden(counts, counts).tolist() == hidden


def test_counts_are_masked_and_then_rounded():
    counts = [0, 1, 10, 11, 17, 18, 407, 408, 12_343]
    assert list(map(privacy.rounded, counts)) == [0, 10, 10, 15, 15, 20, 405, 410, 12_345]
    assert list(map(privacy.count_text, counts[:4])) == ["0", "masked (1 to 10)", "masked (1 to 10)", "15"]
