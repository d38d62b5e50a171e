"""Tables as people really have them give the right rows, or a message that names the cause."""

import bz2
import csv
import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from patient_tables import FEATURES, extract, table

import thornbench as tb
from thornbench.data.cohort import load
from thornbench.data.summary import summarise

FRAME = extract(90)
LATE = np.arange(90) >= 60
CSV = FRAME.to_csv(index=False)


def arrays(cohort):
    return [array.tobytes() for array in (*(f.values for f in cohort.features), cohort.outcomes, cohort.is_shifted)]


def saved(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def cycled(*values):
    return np.resize(np.array(values, object), 90)


def with_hidden_sheet(name):
    with pd.ExcelWriter(name) as book:
        FRAME[::-1].to_excel(book, sheet_name="Old")
        FRAME.to_excel(book, sheet_name="New")
    book = openpyxl.load_workbook(name)
    book.active, book["Old"].sheet_state = 1, "hidden"
    book.save(name)


WRITERS = {
    "t.csv.gz": lambda name: saved(gzip.compress(CSV.encode()), name),
    "t.tsv.bz2": lambda name: saved(bz2.compress(CSV.replace(",", "\t").encode()), name),
    "row names.tsv": lambda name: FRAME.to_csv(name, sep="\t", index_label=False),
    "write.table.txt": lambda name: FRAME.to_csv(name, sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "aligned.txt": lambda name: saved(FRAME.to_string(index=False), name),
    "wrapped header.csv": lambda name: FRAME.rename(columns={"patient_id": "Serial\nnumber"}).to_csv(name, index=False),
    "wrapped feature.csv": lambda name: FRAME.rename(columns={"lactate": "Lac\r\ntate"}).to_csv(name),
    "repeated column.csv": lambda name: pd.concat([FRAME, FRAME["age"]], axis=1).to_csv(name),
    "line breaks.csv": lambda name: FRAME.assign(comment="one, two\nthree").to_csv(name),
    "spaces before quotes.csv": lambda name: saved(CSV.replace(",Former", ', "Former"'), name),
    "some trailing commas.csv": lambda name: saved(CSV.replace("1\n", "1,,\n"), name),
    "hidden sheet.xlsx": with_hidden_sheet,
    "t.dta": lambda name: FRAME.to_stata(name, version=118),
    "t.jsonl": lambda name: FRAME.to_json(name, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_the_cohort_of_the_dataframe(name):
    WRITERS[name](name)
    assert arrays(load(table(name))) == arrays(load(table(FRAME)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.sav", b"$FL2\xff\xfe", "is an SPSS file. Export"),
        ("t.csv", b"$FL2\xff\xfe", "is an SPSS file. Export"),
        ("t.rds", gzip.compress(b"X\n"), "is an R data file"),
        ("t.sas7bdat", b"\xff" * 400, "not a readable SAS file"),
        ("t.dta", b"\xff" * 400, "not a readable Stata file"),
        ("t.csv", gzip.compress(CSV.encode()), "is compressed"),
        ("t.csv", b"PK\3\4\xff", "is an archive or a workbook"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-40], "is damaged"),
        ("t.csv", b"", "The file is empty"),
        (
            "t.csv",
            CSV.replace("died\n", "died\nWho?,Where?,When?,Age?,Level?,Smokes?,Died?\n"),
            "line 2: .*second header",
        ),
        ("t.csv", FRAME.to_csv(index_label=False), "row.names = FALSE"),
        ("t.csv", CSV.replace(",1\n", ',"1\n', 1), "line \\d: a quotation mark opens a cell"),
        ("t.csv", FRAME.assign(comment="a\nb").to_csv(index=False) + "cut,off\n", "line 182: the header has 8 cells"),
        ("t.jsonl", '{"age": 1}\n{"age', "line 2: not a whole JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_refusal_names_its_real_cause(name, content, cause):
    with pytest.raises(tb.InputError, match=cause) as caught:
        load(table(saved(content, name)))
    assert "encoding" not in str(caught.value)


@pytest.mark.parametrize("codes", [("0042", "042"), ("345.1", "345.10"), ("250.0", "250.00"), ("07", "7")])
def test_codes_are_text(codes):
    saved(FRAME.assign(site=np.where(LATE, *codes[::-1]), smoker=cycled(*codes)).to_csv())
    keys = f"features: smoker, categorical: smoker, shift: {{column: site, source: [{codes[0]}]}}"
    saved(f"data: {{kind: table, path: t.csv, outcome: died, {keys}}}", "study.yml")
    cohort = load(tb.Study.load("study.yml").data)
    assert sorted(cohort.features[0].levels) == sorted(codes)
    assert cohort.is_shifted.tolist() == LATE.tolist()


@pytest.mark.parametrize("spellings", [("1", "0"), ("1.0", "0.0"), ("1.00", "0.00"), ("01", "00")])
def test_a_plain_number_finds_its_label(spellings):
    frame = FRAME.assign(died=np.where(FRAME["died"], *spellings))
    for keys in ({}, {"positive": 1, "negative": 0}):
        assert load(table(frame, **keys)).outcomes.tolist() == (FRAME["died"] == 1).tolist()


def test_merged_spellings_are_noted_once_and_can_be_kept_apart():
    frame = FRAME.assign(gene=cycled("BB", "Bb", "bb"), other=cycled("AA", "Aa", "x"), third=cycled("c", "C"))
    features = ["gene", "other", "third"]
    frame.to_csv("genes.csv", index=False)
    merged, exact = (load(table("genes.csv", features=features, exact_labels=flag)) for flag in (False, True))
    assert (merged.features[0].levels, exact.features[0].levels, exact.notes) == (["BB"], ["BB", "Bb", "bb"], [])
    [note] = [warning for warning in summarise(merged).warnings if "spellings" in warning]
    assert note.startswith("In 'gene'") and "'other' and 'third'" in note
    assert "data.exact_labels" in note


def test_ids_that_differ_in_case_are_different():
    cohort = load(
        table(FRAME.assign(patient_id=[f"{'kK'[row // 60]}{row % 60}" for row in range(90)]), group="patient_id")
    )
    assert (cohort.dropped, cohort.patients.max()) == ({}, 89)


@pytest.mark.parametrize("marker", [".", ".a", ".Z", "#NULL!", "#DIV/0!", "<NA>", "NA", "n/a", "NULL", "\\N"])
def test_a_marker_is_missing_in_every_column(marker):
    frame = FRAME.astype(object)
    for row, column in enumerate(["died", "site", "patient_id", "smoker"]):
        frame.loc[row, column] = marker
    frame.loc[:70, "age"] = marker
    frame.to_csv("markers.csv", index=False)
    cohort = load(table("markers.csv", positive=1, group="patient_id"))
    assert (list(cohort.dropped.values()), cohort.is_shifted.sum()) == ([1, 1, 1], 30)
    age, _, smoker = cohort.features
    assert (age.levels, np.isnan(age.values).sum()) == (None, 68)
    assert (smoker.levels, np.isnan(smoker.values).sum()) == (["Current", "Former", "None"], 1)


def test_a_label_may_look_like_a_marker():
    frame = FRAME.assign(site=np.where(LATE, "NA", "Zürich"))
    assert load(table(frame, not_missing="NA")).is_shifted.sum() == 30
    assert load(table(frame, shift={"column": "site", "source": "NA"})).is_shifted.sum() == 60


@pytest.mark.parametrize(
    ("early", "late", "start", "keys"),
    [
        ("03/2023", "03/2024", "2024-01-01", {}),
        ("3/25/95", "3/25/05", "2000-01-01", {}),
        ("25MAR2023:10:00:00", "25MAR2024:10:00:00", "2024-01-01", {}),
        ("2023-12-31 23:30:00-02:00", "2024-01-01 00:30:00+01:00", 2024, {"date_format": "%Y-%m-%d %H:%M:%S%z"}),
    ],
)
def test_dates_divide_the_sides(early, late, start, keys):
    cohort = load(
        table(FRAME.assign(when=np.where(LATE, late, early)), shift={"column": "when", "from": start}, **keys)
    )
    assert cohort.is_shifted.tolist() == LATE.tolist()


@pytest.mark.parametrize(("days", "start"), [(("3/25/65", "3/25/85"), 1980), (("3/25/15", "3/25/75"), 1950)])
def test_a_year_that_could_be_in_either_century(days, start):
    with pytest.raises(tb.InputError, match="either century"):
        load(table(FRAME.assign(when=cycled(*days)), shift={"column": "when", "from": start}))


@pytest.mark.parametrize(
    ("form", "unknown"),
    [("{}-03-25", "9999-12-31"), ("25/03/{}", "31/12/9999"), ("{}-03-25", "1900-01-01"), ("{}", "9999")],
)
def test_a_date_that_stands_for_unknown_is_on_no_side(form, unknown):
    days = [unknown] * 3 + [form.format(2023 + late) for late in LATE[3:]]
    cohort = load(table(FRAME.assign(when=days), shift={"column": "when", "from": 2024}))
    assert (cohort.dropped, cohort.is_shifted.sum()) == ({"the shift column is missing": 3}, 30)


@pytest.mark.parametrize("features", [FEATURES, ["noise"]])
def test_exact_copies_need_a_group(features):
    frame = extract().assign(noise=np.random.default_rng(0).normal(size=900).round(4)).drop(columns="patient_id")
    copied = pd.concat([frame, frame[:300]]).rename_axis("row").reset_index()
    [note] = load(table(copied, features=features)).notes
    assert "exact copies" in note
    assert "data.group" in note
    assert load(table(copied, features=features, group="row")).notes == []


@pytest.mark.parametrize("features", [["age"], ["smoker"], ["age", "smoker"], ["lactate"], FEATURES])
def test_rows_that_agree_by_chance_are_not_copies(features):
    assert load(table(extract(6000), features=features)).notes == []


def test_features_on_other_rows_than_the_outcome():
    visits = pd.concat([FRAME.assign(died=None), FRAME.assign(age=None, lactate=None, smoker=None)])
    with pytest.raises(tb.InputError, match="is empty in the training rows"):
        tb.Study(data=table(visits, group="patient_id"), model=tb.Logistic(), store=None).run(1, 1, progress=False)


@pytest.mark.parametrize(("column", "features"), [("patient_id", []), ("patient_id", ["patient_id"]), ("ref", ["ref"])])
def test_repeated_visits_without_a_group_name_nobody(column, features):
    frame = extract().drop(columns="patient_id").assign(**{column: [f"MARKER{row // 15}" for row in range(900)]})
    frame.loc[:14, "smoker"] = "MARKER disease"
    summary = summarise(load(table(frame, features=[*FEATURES, *features])))
    assert "marker" not in f"{summary} {summary.rows} {summary.warnings}".lower()
    assert any(f"'{column}' looks like an ID and repeats" in warning for warning in summary.warnings)


def test_a_row_number_among_the_features_looks_like_an_id():
    [warning] = summarise(load(table(extract().assign(n=range(900)), features=[*FEATURES, "n"]))).warnings
    assert warning.startswith("'n' looks like an ID")
