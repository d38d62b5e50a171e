import sys

import pytest
from helpers import ROOT
from hypothesis import settings

sys.path.append(str(ROOT / "benchmarks"))

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so each has a store of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trained(monkeypatch):
    """The numbers of the draws that this process trains, as it trains them."""
    from thornbench.running.job import Job

    numbers, run = [], Job.run

    def recording(job, draws):
        numbers.extend(draws)
        return run(job, draws)

    monkeypatch.setattr(Job, "run", recording)
    return numbers
