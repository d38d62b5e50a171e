import errno
import gzip
import json
import os
from pathlib import Path

import pytest
from helpers import ROOT, small_study

import thornbench as tb
from thornbench.cli import main
from thornbench.store.folders import FORMAT, Folder, folders
from thornbench.store.migrations import upgraded
from thornbench.store.reuse import Reuse
from thornbench.store.watch import Watch


def store_of(study):
    return Reuse(study.prepare().jobs["model"], Watch(study.store)).folder


def test_an_entry_records_its_format_and_provenance():
    study = small_study()
    study.run(1)
    entry = json.loads(gzip.decompress(store_of(study).file(1).read_bytes()))
    assert entry["format"] == FORMAT
    assert entry["provenance"]["parameters"]["model"]["engine"] == "compiled"
    assert {"python", "thornbench", "numpy", "torch", "numba"} <= set(entry["provenance"]["versions"])


def test_format_1_keeps_opening():
    folder = Folder(ROOT / "tests/fixtures/store-format-1", upgraded)
    (run,) = folder.read(1, folder.files()[1])
    assert run.scores["", "shifted", "accuracy"] == [0.845, 0.805, 0.795, 0.8]
    assert run.diagnostics["shifted"].true_variance is not None


def test_a_newer_format_is_refused_and_left_alone():
    study = small_study()
    path, before = store_of(study).file(1), gzip.compress(json.dumps({"draw": 1, "format": FORMAT + 1}).encode())
    path.parent.mkdir(parents=True)
    path.write_bytes(before)
    with pytest.raises(tb.RunError, match="newer thornbench"):
        study.run(1)
    assert path.read_bytes() == before


def test_stored_runs_are_listed_and_only_unused_ones_are_pruned(capsys, trained, caplog):
    for epochs in (1, 2):
        Path("study.yml").write_text(f"{{draws: 2, seeds: 3, model: {{engine: compiled, epochs: {epochs}}}}}")
        assert main(["run"]) == 0
    assert caplog.messages == ["Retraining 'model', as something has changed: model.epochs from 1 to 2."]
    assert main(["run", "--retrain"]) == 0 and trained == [1, 2] * 3
    Path(".thornbench/notes.txt").write_text("mine")
    capsys.readouterr()
    assert main(["store"]) == 0
    assert "3 runs, 2 unused" in capsys.readouterr().out
    assert main(["store", "--prune"]) == main(["run"]) == 0
    assert len(folders(Path(".thornbench"))) == 1 and Path(".thornbench/notes.txt").exists() and len(trained) == 6


def run_study(path, factor, more=""):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"experiment: {{command: [echo, '{factor}']}}\ndesign: fresh\ndraws: 1\n{more}")
    assert main(["run", path]) == 0


def pruned(capsys, *options):
    """How many folders are left, and what was said."""
    capsys.readouterr()
    assert main(["store", *options]) == 0
    return len(folders(Path(".thornbench"))), capsys.readouterr().out


def test_a_dry_run_deletes_nothing(capsys):
    for factor in (1, 2):
        run_study("study.yml", factor)
    Path("environment.yml").write_text("dependencies: [python]")
    left, said = pruned(capsys, "--prune", "--dry-run")
    assert left == 2 and "1 would be pruned" in said
    assert pruned(capsys, "--prune")[0] == 1


def test_the_runs_of_a_neighbour_that_cannot_be_read_are_kept(capsys):
    run_study("study.yml", 1)
    run_study("other.yml", 2)
    Path("other.yml").write_text(Path("other.yml").read_text() + "titel: x")
    left, said = pruned(capsys, "--prune")
    assert left == 2 and "other.yml may use it" in said and "titel" in said
    assert pruned(capsys, "--prune", "--force")[0] == 1


def test_a_study_in_another_folder_keeps_the_runs_that_it_made_or_reused(capsys):
    run_study("study.yml", 1)
    run_study("b/reuses.yml", 1, "store: ../.thornbench")
    run_study("c/makes.yml", 2, "store: ../.thornbench")
    run_study("study.yml", 3)
    left, said = pruned(capsys, "--prune")
    assert left == said.count("in use") == 3
    Path("c").rename("moved")
    run_study("b/reuses.yml", 3, "store: ../.thornbench")
    left, said = pruned(capsys, "--prune")
    assert left == 2 and "moved or deleted" in said


def test_the_runs_of_a_script_are_kept(capsys):
    run_study("study.yml", 1)
    small_study().run(1)
    left, said = pruned(capsys, "--prune")
    assert left == 2 and "used by a script" in said


DAMAGE = {
    "empty": lambda content, other: b"",
    "cut short": lambda content, other: content[:-20],
    "one bit flipped": lambda content, other: content[:200] + bytes([content[200] ^ 1]) + content[201:],
    "not gzip": lambda content, other: b"draw 2",
    "not an entry": lambda content, other: gzip.compress(b"[]"),
    "no result": lambda content, other: gzip.compress(gzip.decompress(content).replace(b'"result"', b'"other"')),
    "another draw": lambda content, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_reported_and_retrained(damage, trained, caplog):
    study = small_study()
    expected, store = study.run(3).scores, store_of(study)
    store.file(2).write_bytes(damage(store.file(2).read_bytes(), store.file(1).read_bytes()))
    assert study.run(3).scores.equals(expected)
    study.run(3)
    assert trained == [1, 2, 3, 2]
    assert caplog.text.count("draw 2 is damaged") == 1


@pytest.mark.filterwarnings("error::UserWarning", "error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_full_disk_is_a_clear_error_and_loses_nothing(jobs, monkeypatch):
    study, write = small_study(), Path.write_bytes
    study.run(2)

    def fill_up(path, content):
        write(path, content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        with pytest.raises(tb.RunError, match=r"No space left on device\. Free some disk space"):
            study.run(40, jobs=jobs)
    store = store_of(study)
    assert sorted(store.file(1).parent.iterdir()) == [store.file(1), store.file(2)]
    assert [run.draw for draw, paths in store.files().items() for run in store.read(draw, paths)] == [1, 2]
