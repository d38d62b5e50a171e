import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from long_tables import verdict

import thornbench as tb


@pytest.mark.parametrize(
    ("draws", "died", "undecided", "survived"), [(0, 0, 1, 0), (4, 0, 5, 0), (5, 4, 1, 1), (20, 17, 2, 2)]
)
def test_verdict_table(draws, died, undecided, survived):
    expected = ["died"] * died + ["undecided"] * undecided + ["survived"] * survived
    assert [verdict(held, draws, 0.95) for held in range(draws + 1)] == expected


@given(draws=st.integers(1, 80), share=st.floats(0.01, 1))
def test_holding_on_more_draws_never_worsens_the_verdict(draws, share):
    ranks = [["died", "undecided", "survived"].index(verdict(held, draws, share)) for held in range(draws + 1)]
    assert ranks == sorted(ranks)


def test_a_threshold_is_strict_and_an_undefined_value_never_holds():
    values = np.array([-1, 0, 1, np.inf, np.nan])
    assert tb.Claim("", tb.gap, above=0).rule.holds(values).tolist() == [False, False, True, True, False]
    assert tb.Claim("", tb.gap, below=0).rule.holds(values).tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "exactly one of"),
        ({"above": 1, "below": 2}, "exactly one of"),
        ({"above": float("nan")}, "finite"),
        ({"above": 2, "margin": 0.5}, "such as 1.25"),
        ({"above": 2, "required_share": 95}, "required_share"),
        ({"above": 2, "statistic": "spred_ratio"}, "did you mean 'spread_ratio'"),
    ],
)
def test_bad_claims_are_refused(fields, message):
    with pytest.raises(tb.InputError, match=message):
        tb.Claim(**{"statistic": "spread_ratio", **fields})


@pytest.mark.parametrize(
    ("written", "expected", "dumped"),
    [
        (" Survived", ("survived",), "survived"),
        (["survived", "Undecided"], ("survived", "undecided"), ["survived", "undecided"]),
        (None, (), None),
    ],
)
def test_a_claim_expects_one_verdict_or_any_of_a_list(written, expected, dumped):
    claim = tb.Claim(model="a", beats="b", expect=written)
    assert (claim.expected, claim.model_dump(mode="json")["expect"]) == (expected, dumped)


@pytest.mark.parametrize("written", [[], "won", ["died", "won"], True])
def test_an_unknown_expectation_is_refused(written):
    with pytest.raises(tb.InputError, match="expect: should be 'survived', 'died' or 'undecided', or a list"):
        tb.Claim(model="a", beats="b", expect=written)
