import sys

import pytest
from helpers import ROOT
from hypothesis import settings

sys.path.append(str(ROOT / "benchmarks"))
pytest_plugins = ["books"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so each has a store of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trained(monkeypatch):
    """The numbers of the draws that this process stores, as it stores them."""
    from thornbench.store.folders import Folder

    numbers, write = [], Folder.write

    def recording(folder, run, label):
        numbers.append(run.draw)
        write(folder, run, label)

    monkeypatch.setattr(Folder, "write", recording)
    return numbers


def pytest_collection_modifyitems(items):
    """The files that build books go first, so that neither worker ends on a long one alone."""
    items.sort(key=lambda item: item.path.parent.name not in ("report", "thornbury"))
