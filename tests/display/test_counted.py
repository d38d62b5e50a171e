import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from thornbench.display.counted import Bound, Counted, Given, Tally, join, rounded_alike, say, style_for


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


@pytest.mark.parametrize(
    ("ends", "marks", "text"),
    [
        ((55.587, 50.691, 60.482), (), "55.6 [50.7, 60.5]"),
        ((0.78234, 0.76191, 0.80277), (), "0.782 [0.762, 0.803]"),
        ((57123.4, 56001.9, 58244.9), (), "57,123 [56,002, 58,245]"),
        ((5.02, 0.004, 10.036), (), "5.020 [0.004, 10.036]"),  # "0.0" would seem to take in zero
        ((7.0, 2.03, 11.97), (2,), "7.00 [2.03, 11.97]"),
    ],
)
def test_digits_follow_the_width_of_the_interval(ends, marks, text):
    value, low, high = ends
    assert str(Counted(value, 20, low=low, high=high).rounded(*marks).bracketed) == text


@given(low=st.floats(-1e3, 1e3), width=st.floats(1e-5, 1e3), mark=st.sampled_from([0, 0.5, -0.01, 2]))
def test_rounding_never_moves_an_end_onto_or_across_a_threshold(low, width, mark):
    assume(min(abs(low - mark), abs(low + width - mark)) > 1e-9)
    number = Counted(low + width / 2, 5, low=low, high=low + width).rounded(mark)
    for end in (number.low, number.high):
        shown = float(format(end, number.style).replace(",", ""))
        assert (shown > mark, shown < mark) == (end > mark, end < mark)


def test_a_column_shares_its_digits_unless_an_interval_would_vanish():
    column = [Counted(0.5, 5, low=0.5 - half, high=0.5 + half) for half in (0.02, 0.03, 0.0002)]
    assert [str(each.bare) for each in rounded_alike([*column, Counted(0.25, 5)])] == ["0.500"] * 2 + [
        "0.5000",
        "0.250",
    ]
