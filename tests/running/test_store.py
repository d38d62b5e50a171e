import errno
import gzip
import json
import os
from pathlib import Path

import pytest
from helpers import ROOT, small_study

import thornbench as tb
from thornbench.core.fingerprint import digest
from thornbench.running.store import FORMAT, Store


def store_of(study):
    return Store(study.store, digest(study.prepare().job.identity()))


def test_an_entry_records_its_format_and_provenance():
    study = small_study()
    study.run(1)
    entry = json.loads(gzip.decompress(store_of(study).path(1).read_bytes()))
    assert entry["format"] == FORMAT
    assert entry["provenance"]["parameters"]["model"]["engine"] == "compiled"
    assert {"python", "thornbench", "numpy", "torch", "numba"} <= set(entry["provenance"]["versions"])


def test_format_1_keeps_opening(trained):
    entry = Store(ROOT / "tests/fixtures", "store-format-1").read([1])[1]
    study = small_study()
    store = store_of(study)
    store.write({**entry, "key": store.key})
    results = study.run(1)
    assert not trained
    assert results.scores["shifted"].tolist() == [0.845, 0.805, 0.795, 0.8]
    assert results.to_dict()["true_spread"]["draws"] == tb.plan(results).to_dict()["draws"] == 1


def test_a_newer_format_is_refused_and_left_alone():
    study = small_study()
    store = store_of(study)
    store.write({"draw": 1, "format": FORMAT + 1})
    before = store.path(1).read_bytes()
    with pytest.raises(tb.RunError, match="newer thornbench"):
        study.run(1)
    assert store.path(1).read_bytes() == before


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
    store.path(2).write_bytes(damage(store.path(2).read_bytes(), store.path(1).read_bytes()))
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
    assert sorted(store.path(1).parent.iterdir()) == [store.path(1), store.path(2)]
    assert list(store.read(range(1, 41))) == [1, 2]
