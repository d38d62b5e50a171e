import numpy as np
import pandas as pd
import pytest
from patient_tables import extract, table, table_study

from thornbench import InputError
from thornbench.data.cohort import load

LATE = np.arange(900) >= 600


def with_cells(column, *values):
    """The extract, with the top of one column overwritten."""
    frame = extract().astype({column: object})
    frame.loc[: len(values) - 1, column] = list(values)
    return frame


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "semicolons.csv", "t.parquet", "t.xlsx"])
def test_every_format_gives_the_scores_of_the_dataframe(name):
    frame = extract(300)
    frame = frame.assign(admitted=pd.to_datetime(frame["admitted"]), died=frame["died"] == 1)
    frame.loc[::7, ["lactate", "smoker"]] = None
    {
        "t.csv": lambda: frame.to_csv(name, index=False),
        "t.tsv": lambda: frame.to_csv(name, sep="\t", index=False),
        "semicolons.csv": lambda: frame.to_csv(name, sep=";", decimal=",", encoding="utf-8-sig"),
        "t.parquet": lambda: frame.to_parquet(name),
        "t.xlsx": lambda: frame.to_excel(name, index=False),
    }[name]()
    keys = {"shift": {"column": "admitted", "from": "2024-01-01"}, "group": "patient_id"}
    from_file = table_study(name, **keys).changed({"store": "another"}).run()
    from_frame = table_study(frame, **keys).run()
    pd.testing.assert_frame_equal(from_file.scores, from_frame.scores, check_exact=True)
    assert str(from_file) == str(from_frame)


@pytest.mark.parametrize(
    "shift",
    [
        {"column": "SITE", "source": "zürich "},
        {"column": "year", "from": 2024},
        {"column": "year", "source": [2023]},
        {"column": "admitted", "from": "2024-01-01"},
        {"column": "admitted", "from": 2024},
    ],
)
def test_shift_by_site_year_or_date(shift):
    assert load(table(extract().assign(year=2023 + LATE), shift=shift)).is_shifted.tolist() == LATE.tolist()


def test_features_are_numbers_or_categories():
    frame = extract()
    age, _, smoker = load(table(frame)).features
    assert age.levels is None
    assert age.values.tolist() == frame["age"].tolist()
    assert [smoker.levels[int(code)] for code in smoker.values] == frame["smoker"].tolist()
    assert len(load(table(frame, categorical="age")).features[0].levels) == frame["age"].nunique()


def test_the_study_can_name_codes_for_missing():
    age = load(table(with_cells("age", "> 89", -99, 50), missing=["> 89", -99])).features[0]
    np.testing.assert_array_equal(age.values[:3], [np.nan, np.nan, 50])


def test_the_positive_label_is_explicit_unless_obvious():
    frame = extract()
    words = frame.assign(died=frame["died"].map({1: "Dead", 0: "Alive"}))
    with pytest.raises(InputError, match=r"column 'died'.*data\.positive"):
        load(table(words))
    assert load(table(words, positive="dead")).outcomes.tolist() == (frame["died"] == 1).tolist()


def test_every_dropped_row_is_counted_once():
    frame = with_cells("died", None, "NA", 9, 9, 9)
    frame.loc[4:5, "site"] = None
    frame.loc[6, "patient_id"] = None
    frame.loc[899, "patient_id"] = "000100"
    cohort = load(table(frame, positive=1, negative=0, group="patient_id"))
    assert cohort.dropped == {
        "the outcome is missing": 2,
        "the outcome is neither positive nor negative": 3,
        "the shift column is missing": 1,
        "the group is missing": 1,
        "the row is shifted, but its patient is in the source too": 1,
    }
    assert len(cohort.outcomes) == 892


def test_ids_that_differ_in_leading_zeros_are_different_patients():
    with_cells("patient_id", "007", "7", "007").to_csv("t.csv")
    assert load(table("t.csv", group="patient_id")).patients[:3].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("frame", "keys", "note"),
    [
        (with_cells("died", "lost"), {"positive": 1}, "Several labels of 'died' count as negative"),
        (extract(), {"positive": [1, 2]}, "no row of column 'died' is '2'"),
        (with_cells("site", "NA", "ZA"), {}, "'site' is NA count as shifted"),
        (with_cells("site", "NA"), {}, "'site' is NA or None are dropped"),
    ],
)
def test_doubtful_labels_are_noted(frame, keys, note):
    [found] = load(table(frame, **keys)).notes
    assert note in found


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (with_cells("age", "> 89"), {}, "column 'age', line 1: a bound"),
        (with_cells("age", *(f"{age} y" for age in extract()["age"])), {}, "column 'age'.*Remove units"),
        (with_cells("died", *[0] * 600), {}, "only one class on the source side"),
        (extract().assign(died=lambda f: f["died"] | LATE), {}, "only one class on the shifted side"),
        (with_cells("site", "Zürich."), {}, "column 'site', line 1.*stray punctuation"),
        (extract(), {"positive": "yes"}, "no row of column 'died' is 'yes'"),
        (extract(), {"shift": {"column": "site", "source": ["Zürich", "Basle"]}}, "is 'Basle'"),
        (extract(), {"shift": {"column": "admitted", "from": 2030}}, "no row is on the shifted side"),
        (extract(), {"features": ["age", "Died"]}, "'died' is the outcome"),
        (extract(), {"positive": [1], "negative": [0, 1.0]}, "under both"),
        (extract(), {"shift": {"column": "site"}}, "exactly one of `source` and `from`"),
        (extract(), {"disjoint": True}, "needs the size of a draw"),
    ],
)
def test_a_table_that_cannot_be_used(frame, keys, message):
    with pytest.raises(InputError, match=message):
        load(table(frame, **keys))


def test_features_may_be_the_columns_of_a_frame():
    assert table(extract(), features=extract().columns[3:5]).features == ("age", "lactate")
