import gzip
import unicodedata
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from thornbench import InputError
from thornbench.core import limits
from thornbench.io import cells
from thornbench.io.formats import read

WANTED = ["patient_id", "site", "dose"]
CLEAN = "patient_id,site,dose\n007,Zürich,1.5\n7,None,-2.25\n"
ROWS = [["patient_id", "site", "dose"], ["007", "Zürich", 1.5], ["7", "None", -2.25]]


def saved(text, encoding="utf-8"):
    Path("t.csv").write_bytes(text.encode(encoding))
    return Path("t.csv")


def workbook(**tabs):
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    book.save("t.xlsx")
    return Path("t.xlsx")


def rows_of(sheet, decimal=None):
    text = [sheet.columns[name].to_pandas().str.normalize("NFC") for name in ("patient_id", "site")]
    return [list(row) for row in zip(*text, cells.numbers(sheet, "dose", decimal, ""), strict=True)]


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Extract, by site\n\nExported today\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header in words": CLEAN.replace("patient_id,site,dose", "Patient ID, SITE ,Dose "),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes": '"patient_id","site","dose"\n"007","Zürich","1.5"\n"7","None","-2.25"',
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "padding": CLEAN.replace("Zürich", "Zürich\0\u200b"),
    "colour codes": CLEAN.replace("Zürich", "\x1b[32mZürich\x1b[0m"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_text_files_as_people_save_them(way):
    assert rows_of(read(saved(SAVED_AS[way]), WANTED)) == ROWS[1:]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    path = saved(CLEAN, encoding)
    with pytest.raises(InputError, match=r"t\.csv is not utf-8 text.*set its encoding"):
        read(path, WANTED)
    assert rows_of(read(path, WANTED, encoding)) == ROWS[1:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column 'patient_id'"),
        ("patient_id,site,dose\n", "a header but no rows"),
        (CLEAN.replace("dose", "doze"), "no column 'dose'. Did you mean 'doze'"),
        ("patient_id,site,dose,dose\n7,a,1,2\n", "2 columns are called 'dose'"),
        (CLEAN + "8,Bern\n", "line 4: the header has 3 cells and this row has 2"),
        (CLEAN + "8,Bern,1,5\n", "line 4: the header has 3 cells and this row has 4"),
        (CLEAN + '8,"Bern,1\n', "line 4.*quotation mark"),
        (CLEAN + "Total,,-0.75\n", "line 4: a row of totals"),
    ],
)
def test_broken_files_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text), WANTED)


def test_total_is_a_category_when_other_rows_have_it():
    sheet = read(saved("operation\nTotal\nPartial\nTotal\n"), ["operation"])
    assert sheet.columns["operation"].to_pylist() == ["Total", "Partial", "Total"]


def test_a_column_in_use_is_not_suggested_for_another():
    with pytest.raises(InputError, match=r"no column 'dose2'\. Add it"):
        read(saved(CLEAN), ["dose", "dose2"])


def test_a_workbook_is_searched_for_its_table():
    assert rows_of(read(workbook(Notes=[["Read me"]], Data=[["Title"], [], *ROWS]), WANTED)) == ROWS[1:]


def test_two_sheets_that_fit_need_a_choice():
    path = workbook(Old=ROWS[:2], New=ROWS)
    with pytest.raises(InputError, match="Old, New all have these columns"):
        read(path, WANTED)
    assert rows_of(read(path, WANTED, tab="New")) == ROWS[1:]


def test_a_decimal_comma_does_not_turn_stored_numbers_into_thousands():
    path = workbook(Data=[ROWS[0], ["1", "a", 1.234], ["2", "b", "2,5"]])
    assert [row[2] for row in rows_of(read(path, WANTED, decimal=","), ",")] == [1.234, 2.5]
    frame = pd.DataFrame([["1", "a", 1.234]], columns=ROWS[0])
    assert rows_of(read(frame, WANTED, decimal=","), ",") == [["1", "a", 1.234]]


def test_a_named_index_is_a_column():
    assert rows_of(read(pd.DataFrame(ROWS[1:], columns=ROWS[0]).set_index("patient_id"), WANTED)) == ROWS[1:]


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_text_under_another_extension(name):
    with pytest.raises(InputError, match="is not a readable"):
        read(saved(CLEAN).rename(name), WANTED)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_an_absent_file(name):
    with pytest.raises(InputError, match=f"Cannot read {name}"):
        read(Path(name), WANTED)


@pytest.mark.parametrize("limit", ["TABLE_ROWS", "TABLE_BYTES"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="over the limit of 1 "):
        read(saved(CLEAN), WANTED)


def test_a_compressed_file_is_measured_unpacked(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 10_000))
    monkeypatch.setattr(limits, "TABLE_BYTES", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 bytes, unpacked"):
        read(Path("t.csv.gz"), ["a"])


def test_a_stray_cell_far_from_the_table_is_refused():
    book = openpyxl.Workbook()
    book.active.append(["a"])
    book.active.append([1])
    book.active["Z500000"].number_format = "0.0"  # an empty cell takes no room, however it is formatted
    book.save("t.xlsx")
    assert len(read(Path("t.xlsx"), ["a"]).lines) == 1
    book.active["Z500000"] = "x"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="3 filled cells, but reaches row 500,000 and column Z"):
        read(Path("t.xlsx"), ["a"])
