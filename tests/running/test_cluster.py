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
from thornbench.running import cluster, process
from thornbench.running.workers import Workers
from thornbench.store.folders import Folder
from thornbench.store.runner import Options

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
        for each in processes:
            each.kill()
            each.wait()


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
    monkeypatch.setattr(process, "IMPORTED_LIBRARY", "edited")
    with pytest.raises(tb.RunError, match="different version of thornbench"):
        small_study().run(client=dask.client)


def test_scores_are_identical_when_a_worker_is_killed_mid_run(dask, monkeypatch, trained):
    study, write = tb.Study(model=tb.MLP(engine="compiled"), draws=120, seeds=8), Folder.write

    def kill_then_write(*arguments):
        dask.workers[0].kill()
        write(*arguments)

    monkeypatch.setattr(Folder, "write", kill_then_write)
    on_dask = study.run(client=dask.client)
    assert sorted(trained) == list(range(1, 121))
    assert dask.workers[0].wait() < 0
    local = study.changed({"store": "local"}).run()
    assert on_dask.table.equals(local.table)


def test_a_factorys_files_travel_to_workers_that_cannot_see_them(dask):
    files = {Path("tree_model.py"): FACTORY, Path("tree_settings.py"): "DEPTH = 3"}
    for path, source in files.items():
        path.write_text(source)
    study = small_study(model=tb.PythonModel("tree_model:make"))
    local, experiment = study.changed({"store": "local"}).run(4), study.prepare()
    for path in files:
        path.unlink()
    assert experiment.run([1, 2, 3, 4], Options(Workers(client=dask.client))).scores.equals(local.scores)


def test_workers_that_stayed_up_train_the_edited_code(dask):
    Path("tree_model.py").write_text(FACTORY)
    study = small_study(model=tb.PythonModel("tree_model:make"))
    for depth in (1, 6):
        Path("tree_settings.py").write_text(f"DEPTH = {depth}")
        assert study.run(2, client=dask.client).table.equals(study.changed({"store": "local"}).run(2).table)


def test_an_experiment_runs_on_dask(dask):
    study = tb.Study(experiment=lambda draw, seed: 10 * draw + seed, design="fresh", seeds=2, draws=2)
    assert study.run(client=dask.client).table["score"].tolist() == [11, 12, 21, 22]


def test_work_is_cut_small_however_few_workers_are_up():
    client = SimpleNamespace(status="closed", chunks=[])
    client.submit = lambda *arguments, **_: client.chunks.append(arguments[2]) or done
    done = SimpleNamespace(add_done_callback=lambda put: put(done), result=lambda: ([], None))
    list(cluster.Cluster(client, None, True, cluster.LARGEST_CHUNK).run([[draw] for draw in range(200)]))
    assert len(client.chunks) == 200


def test_an_unreachable_scheduler_is_a_clear_error(closed_port, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with pytest.raises(tb.RunError, match=f"No Dask scheduler answers at {closed_port}"):
        small_study().run(client=closed_port)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:port", "pigeon://127.0.0.1:1", "", " "])
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(tb.InputError, match="not a scheduler address"):
        small_study().run(client=address)


def test_a_scheduler_without_workers_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.2)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, **loopback) as empty, pytest.raises(tb.RunError, match="no workers"):
        small_study().run(client=empty.scheduler_address)
