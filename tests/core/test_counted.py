import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thornbench.core.counted import Bound, Counted, Given, Tally, join, say, style_for


@given(value=st.floats(), draws=st.integers(2, 999), ends=st.sampled_from([(None, None), (-1.0, math.inf)]))
def test_no_way_of_printing_drops_the_count(value, draws, ends):
    number = Counted(value, draws, "draw", "z.2f", *ends)
    printed = [str(number), repr(number), f"{number}", f"{number:.1e}", f"{number:.0%}", f"{[number]}"]
    for text in (*printed, number._repr_html_(), str(say("It was {}.", number))):
        assert f"({draws} draws)" in text
        assert "nan" not in text


def test_it_does_not_pass_for_a_bare_number():
    with pytest.raises(TypeError):
        float(Counted(0.5, 5))
    with pytest.raises(TypeError, match="must be Counted"):
        say("It was {}.", 0.5)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (Counted(-0.89, 1), "-0.89 (1 draw)"),
        (Counted(-0.001, 1000, "resplit"), "0.00 (1,000 resplits)"),
        (Counted(None, 5, low=1, high=math.inf), "1.00 to infinite (5 draws)"),
        (Counted(2, 5, low=1, high=3), "2.00, 95% interval 1.00 to 3.00 (5 draws)"),
        (Counted(0.997, 1000, style=".0%"), "99.7% (1,000 draws)"),
        (Counted(0.0002, 5000, style=".0%"), "0.02% (5,000 draws)"),
        (Tally(4, 5), "4 of 5 draws"),
    ],
)
def test_wording(number, text):
    assert str(number) == text


def test_html_carries_the_count_and_escapes_the_rest():
    assert Counted(0.5, 5).html().startswith('<span class="counted" data-draws="5">')
    assert join(["<a>", "", Given("<b>")]).html() == '&lt;a&gt; <span class="given">&lt;b&gt;</span>'


def test_a_bound_is_rounded_outwards():
    assert str(Bound(0.549, 5)) == "54% (5 draws)"
    assert str(Bound(0.451, 5, is_lower=False)) == "46% (5 draws)"
    assert str(Bound(0.57, 5)) == "57% (5 draws)"


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (0.81234, 0.01, "0.8123"),
        (0.9999123, 2e-5, "0.999912"),
        (0.0000312, 1e-5, "0.000031"),
        (3.12e-9, 1e-9, "3.12e-09"),
        (57123.456, 900, "57,123"),
        (0, 0, "0.0000"),
    ],
)
def test_values_keep_the_digits_that_tell_them_apart(value, spread, text):
    assert format(value, style_for(value, spread)) == text
