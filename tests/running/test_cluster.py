import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import small_study, thornbench

import thornbench as tb
from thornbench.running import cluster
from thornbench.running.runner import Workers
from thornbench.running.store import Store

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FACTORY = """
from sklearn.tree import DecisionTreeClassifier
from tree_settings import DEPTH

def make(seed):
    return DecisionTreeClassifier(max_depth=DEPTH, splitter="random", random_state=seed)
"""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A real scheduler and two worker processes, in a folder of their own. A test may kill one worker."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def start(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *options]
        with (folder / "log.txt").open("a") as log:
            processes.append(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        return processes[-1]

    try:
        scheduler, file = start("scheduler", "--port", "0", "--scheduler-file", "at.json"), folder / "at.json"
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None, (folder / "log.txt").read_text()
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        workers = [
            start("worker", address, "--no-nanny", "--nthreads", "2", "--local-directory", ".") for _ in range(2)
        ]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield SimpleNamespace(address=address, client=client, workers=workers, folder=folder)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can take it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


def test_the_command_gives_the_same_output_on_dask(dask):
    Path("study.yml").write_text("{draws: 20, seeds: 4, model: {engine: compiled}}")
    done = thornbench("run", "--json", "--scheduler", dask.address)
    assert done.returncode == 0, done.stderr
    assert done.stdout == tb.Study.load("study.yml", {"store": "local"}).run().to_json() + "\n"
    assert not list(dask.folder.rglob("*.gz"))


def test_a_failure_on_a_worker_names_its_draw(dask):
    with pytest.raises(tb.RunError, match=r"Draw \d failed: ZeroDivisionError"):
        small_study(data=lambda generator: 1 / 0).run(client=dask.client)


def test_workers_with_other_code_are_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "library_code", lambda *modules: "edited")
    with pytest.raises(tb.RunError, match="different version of thornbench"):
        small_study().run(client=dask.client)


def test_scores_are_identical_when_a_worker_is_killed_mid_run(dask, monkeypatch, trained):
    study, write = tb.Study(model=tb.MLP(engine="compiled"), draws=120, seeds=8), Store.write

    def kill_then_write(store, entry):
        dask.workers[0].kill()
        write(store, entry)

    monkeypatch.setattr(Store, "write", kill_then_write)
    on_dask = study.run(client=dask.client)
    assert not trained
    assert dask.workers[0].wait() < 0
    local = study.changed({"store": "local"}).run()
    assert [entry["result"] for entry in on_dask.entries] == [entry["result"] for entry in local.entries]


def test_a_factorys_files_travel_to_workers_that_cannot_see_them(dask):
    files = {Path("tree_model.py"): FACTORY, Path("tree_settings.py"): "DEPTH = 3"}
    for path, source in files.items():
        path.write_text(source)
    study = small_study(model=tb.PythonModel("tree_model:make"))
    local, experiment = study.changed({"store": "local"}).run(4), study.prepare()
    for path in files:
        path.unlink()
    assert experiment.run([1, 2, 3, 4], Workers(client=dask.client), None).scores.equals(local.scores)


def test_an_unreachable_scheduler_is_a_clear_error(closed_port, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with pytest.raises(tb.RunError, match=f"No Dask scheduler answers at {closed_port}"):
        small_study().run(client=closed_port)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:port", "pigeon://127.0.0.1:1", "", " "])
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(tb.InputError, match="not a scheduler address"):
        small_study().run(client=address)


def test_a_scheduler_without_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.2)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **loopback) as empty, pytest.raises(tb.RunError, match="no workers"):
        small_study().run(client=empty.scheduler_address)
