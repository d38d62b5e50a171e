import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thornbench import InputError
from thornbench.io import cells
from thornbench.io.dates import dates
from thornbench.io.formats import read
from thornbench.io.labels import Levels


def column(*text):
    return read(pd.DataFrame({"x": text}), ["x"])


@pytest.mark.parametrize(
    ("text", "decimal", "values"),
    [
        (["1.5", "-2", "+.25", "3e-2", "\u22124"], None, [1.5, -2, 0.25, 0.03, -4]),
        (["1,5", "0,875"], None, [1.5, 0.875]),
        (["1,234.5", "2,000"], None, [1234.5, 2000]),
        (["1.234,5", "2.000"], None, [1234.5, 2000]),
        (["1\xa0234,5", "2'000"], None, [1234.5, 2000]),
        (["1,234"], ".", [1234]),
        (["1,234"], ",", [1.234]),
        (["1", "", "NA", "n/a", "NULL", "."], None, [1, *[np.nan] * 5]),
    ],
)
def test_numbers(text, decimal, values):
    np.testing.assert_array_equal(cells.numbers(column(*text), "x", decimal, ""), values)


@given(st.lists(st.floats(-1e30, 1e30), min_size=1))
def test_floats_come_back_exactly(values):
    assert cells.numbers(column(*map(repr, values)), "x", None, "").tolist() == values


@pytest.mark.parametrize(
    ("cell", "decimal", "cause"),
    [
        ("> 89", None, "a bound written with < or >"),
        ("about 5", None, "text where a number should be"),
        ("10³", None, "text where a number should be"),
        ("inf", None, "text where a number should be"),
        ("1e39", None, "a number too large"),
        ("1,234", None, "cannot tell a decimal mark from a thousands separator"),
        ("1.5", ",", 'the decimal mark is not ","'),
    ],
)
def test_a_doubtful_number_names_its_column_and_line(cell, decimal, cause):
    with pytest.raises(InputError, match=f"column 'x', line 2: {cause}"):
        cells.numbers(column("70", cell, "80"), "x", decimal, "")


def test_mixed_decimal_marks():
    with pytest.raises(InputError, match="mixed"):
        cells.numbers(column("1.5", "2,5"), "x", None, "")


def test_labels_ignore_case_spaces_and_the_spelling_of_numbers():
    found = Levels.of(column("None", " NONE ", "North  Wing", "north wing", "1", "1.0", "").columns["x"])
    assert (found.codes.tolist(), found.levels) == ([1, 1, 2, 2, 0, 0, -1], ["1", "None", "North Wing"])


def test_ids_keep_leading_zeros_and_every_digit():
    ids = ["007", "7", "12345678901234567890", "12345678901234567891"]
    assert sorted(Levels.of(column(*ids).columns["x"]).levels) == sorted(ids)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y"),
        *("%B %d, %Y", "%Y-%m-%dT23:30:00-05:00", "%d/%m/%Y 11:30 PM"),
    ],
)
def test_date_spellings(spelling):
    days = pd.to_datetime(["2024-01-31", "2023-02-01"])
    found = dates(column(*days.strftime(spelling), ""), "x", None)
    assert found.astype(str).tolist() == ["2024-01-31", "2023-02-01", "NaT"]


def test_an_ambiguous_date_needs_a_format():
    sheet = column("01/02/2024", "03/04/2024")
    with pytest.raises(InputError, match=r"ambiguous.*date_format"):
        dates(sheet, "x", None)
    assert dates(sheet, "x", "%d/%m/%Y").astype(str).tolist() == ["2024-02-01", "2024-04-03"]


@pytest.mark.parametrize(("cell", "cause"), [("2024-02-30", "not a date"), ("45322", "a spreadsheet's count of days")])
def test_a_wrong_date(cell, cause):
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        dates(column("2024-01-31", cell), "x", None)
