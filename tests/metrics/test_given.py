"""What a user's own function is given, from predictions made anywhere."""

import numpy as np
import pandas as pd
import pytest

import thornbench as tb
from thornbench.metrics.given import read_tests

TOKENS = [["a"], ["b", "c"], ["d", "e", "f"]]
CHANCES = [[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]


def arguments(outcomes, predictions, others=(), as_given=True):
    seen = []
    own = tb.Metric(lambda *given: seen.append([each.tolist() for each in given]) or 0)
    read = read_tests({"t": (outcomes, predictions)}, {}, None, [*others, own], as_given)["t"]["model"]
    own.on(read.resampled(np.array([2, 0, 0])))
    return seen


@pytest.mark.parametrize(
    ("outcomes", "predictions"),
    [
        (["a b", "c", "d"], ["a", "c", "nan"]),
        (TOKENS, ["a", "b c", "d"]),
        (TOKENS, TOKENS[::-1]),
        ([["a", "b"], ["c", "d"], ["e", "f"]], TOKENS),
        (["no", "yes", "yes"], CHANCES),
        ([3, 10, 4], [2.5, -1, 7]),
    ],
)
@pytest.mark.parametrize("container", [list, pd.Series])
def test_it_gets_them_as_they_are(outcomes, predictions, container):
    expected = [[each[2], each[0], each[0]] for each in (outcomes, predictions)]
    assert arguments(container(outcomes), container(predictions)) == [expected]
    assert arguments(outcomes, [predictions, predictions]) == [expected] * 2


def test_it_does_beside_a_built_in_too_but_a_screen_gives_it_what_compare_does():
    y = ["no", "yes", "yes"]
    assert arguments(y, CHANCES, [tb.auroc]) == [[["yes", "no", "no"], [[0.4, 0.6], [0.9, 0.1], [0.9, 0.1]]]]
    assert arguments(y, CHANCES, as_given=False) == [[[1, 0, 0], [0.6, 0.1, 0.1]]]


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap_among_text_is_missing(gap):
    with pytest.raises(tb.InputError, match="missing in 1 of 3 rows"):
        arguments(["a", "b", "c"], ["a", gap, "c"])
    with pytest.raises(tb.InputError, match="missing in 1 of 3 rows"):
        arguments(["a", gap, "c"], ["a", "b", "c"])
