"""`make data`, on invented files and against a server on loopback."""

import io
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import ROOT

script = SimpleNamespace(**runpy.run_path(ROOT / "scripts/get_data.py"))
SOURCE, MADE = b"run,score\n1,0.5\n", b"RUN,SCORE\n1,0.5\n"
INTO = Path("data")


@pytest.fixture
def published(tmp_path):
    folder = tmp_path / "published"
    folder.mkdir()
    (folder / "source.csv").write_bytes(SOURCE)
    return folder


@pytest.fixture
def table(published, serve, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address = f"{serve(published)}source.csv"
    return script.Table("table.csv", script.sha256(MADE), address, script.sha256(SOURCE), bytes.upper)


def test_a_table_is_downloaded_and_derived_once(table, published):
    assert script.get_all([table], INTO, None) == 0
    assert {path.name: path.read_bytes() for path in INTO.iterdir()} == {"table.csv": MADE}
    (published / "source.csv").unlink()
    assert script.get_all([table], INTO, None) == 0


def test_a_damaged_table_is_replaced(table):
    INTO.mkdir()
    (INTO / "table.csv").write_bytes(MADE[:-2])
    assert script.get_all([table], INTO, None) == 0
    assert (INTO / "table.csv").read_bytes() == MADE


@pytest.mark.parametrize(("name", "content"), [("source.csv", SOURCE), ("table.csv", MADE), ("table.csv", SOURCE)])
def test_a_folder_may_hold_the_table_or_its_source(table, published, tmp_path, name, content):
    (published / "source.csv").unlink()
    (tmp_path / name).write_bytes(content)
    assert script.get_all([table], INTO, tmp_path) == 0
    assert (INTO / "table.csv").read_bytes() == MADE


@pytest.mark.parametrize("from_folder", [False, True])
def test_a_file_that_fails_its_checksum_is_not_used(table, published, capsys, from_folder):
    (published / "source.csv").write_bytes(SOURCE + b"2,0.6\n")
    assert script.get_all([table], INTO, published if from_folder else None) == 2
    assert "source.csv does not match its checksum" in capsys.readouterr().err
    assert not INTO.exists()


def test_a_table_that_is_derived_wrongly_is_not_used(table, capsys):
    assert script.get_all([replace(table, make=bytes.title)], INTO, None) == 2
    assert "not the one that the book expects" in capsys.readouterr().err
    assert not INTO.exists()


@pytest.mark.parametrize(("from_folder", "remedy"), [(False, "make data FROM=folder"), (True, "Name a folder")])
def test_a_missing_file_is_named_and_the_others_still_arrive(table, published, capsys, from_folder, remedy):
    missing = replace(table, name="other.csv", source_url=table.source_url.replace("source.csv", "gone.csv"))
    assert script.get_all([missing, table], INTO, published if from_folder else None) == 2
    error = capsys.readouterr().err
    assert "gone.csv" in error and remedy in error
    assert [path.name for path in INTO.iterdir()] == ["table.csv"]


def test_livebench_keeps_the_latest_scores_of_the_questions_that_the_large_models_share():
    def answers(model, questions, score, tstamp=1):
        ids = [f"{question:012}-rest" for question in questions]
        return pd.DataFrame({"question_id": ids, "model": model, "score": score, "tstamp": tstamp})

    parts = [
        answers("weak", [1], 1, tstamp=2),
        answers("weak", range(1000), 0),
        answers("strong", range(1, 1001), 2 / 3),
        answers("small", range(999), 1),
    ]
    made = script.livebench_scores(pd.concat(parts).assign(task="t", category="c").to_parquet())
    assert made.splitlines()[:3] == [
        b"question,task,category,strong,weak",
        b"000000000001,t,c,0.6667,1",
        b"000000000002,t,c,0.6667,0",
    ]
    assert len(pd.read_csv(io.BytesIO(made))) == 999
