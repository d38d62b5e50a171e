"""Stored runs are reused only if nothing that they could have read has changed."""

import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import scores_of, study_of, written
from helpers import small_study
from sklearn.dummy import DummyClassifier

import thornbench as tb
from thornbench.cli import main
from thornbench.core import fingerprint
from thornbench.store import reuse, watch


@pytest.fixture(autouse=True)
def evidence_alone(monkeypatch, tmp_path):
    """With no refit to fall back on, in a study folder that has room beside it."""
    monkeypatch.setattr(reuse, "QUICK_SECONDS", 0)
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")


@pytest.fixture
def slow(monkeypatch):
    monkeypatch.setattr(reuse, "ASK_SECONDS", 0)


def put(path, value):
    """A file that Python's audit hooks will not see being read."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"x": [value]}).to_parquet(path)


def reading(expression, **keys):
    """A study of a function in memory, whose score is this expression. `got` reads what `put` wrote."""
    namespace = {"__name__": "__main__"}
    helpers = "import glob, os, sqlite3, numpy as np, pyarrow.parquet as pq\nfrom pathlib import Path\n"
    helpers += "def got(path): return pq.read_table(str(path))['x'][0].as_py()\n"
    exec(f"{helpers}def run(draw, seed, **params): return float({expression})", namespace)
    return tb.Study(experiment=tb.Experiment(namespace["run"], **keys), design="fresh", draws=2, metric="rmse")


def database(value):
    with closing(sqlite3.connect("d.db")) as connection:
        pd.DataFrame({"x": [value]}).to_sql("t", connection, if_exists="replace")


UNNAMED = "got(bytes([100]).decode())"  # the file d
ROUTES = {
    "any file in the folder": (UNNAMED, lambda value: put("d", value)),
    "a hidden folder": ("got(bytes(b'.a/d').decode())", lambda value: put(".a/d", value)),
    "a new file": ("len(os.listdir(b'a'))", lambda value: put(f"a/{value}", 0)),
    "sqlite": ("sqlite3.connect('file:d.db?mode=ro', uri=True).execute('select x from t').fetchone()[0]", database),
    "a memory map": ("np.memmap('d', dtype='f8')[0]", lambda value: np.array([value], "f8").tofile("d")),
    "a named file elsewhere": ("got('../d.parquet')", lambda value: put("../d.parquet", value)),
    "the start of a name": ("got(f'../a/fold{draw}')", lambda value: [put(f"../a/fold{n}", value) for n in (1, 2)]),
    "a name in parts": ("got(Path.cwd().parent / 'a' / 'd')", lambda value: put("../a/d", value)),
    "a variable": ("os.environ.get('LEVEL', 1)", lambda value: value > 1 and os.environ.update(LEVEL=str(value))),
    "a folder in a variable": (
        "got(os.environ['PLACE'].encode().__add__(b'/d').decode())",
        lambda value: (put("../far/d", value), os.environ.update(PLACE=str(Path("../far").resolve()))),
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_by_any_route_is_seen_and_no_change_is_not(route, trained, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    expression, change = ROUTES[route]
    for value in (1, 2):
        change(value)
        assert scores_of(reading(expression)) == scores_of(reading(expression)) == [value] * 2
    assert trained == [1, 2] * 2


def test_a_folder_several_steps_up_is_watched(monkeypatch):
    Path("one/two").mkdir(parents=True)
    monkeypatch.chdir("one/two")
    for value in (1, 2):
        put("../../../a/d", value)
        assert scores_of(reading("got(Path.cwd().parents[2] / 'a' / 'd')")) == [value] * 2


def test_a_file_that_params_or_named_settings_point_to_is_watched():
    Path("keys.yml").write_text("data: ../b/d")
    for value in (1, 2):
        put("../a/d", value), put("../b/d", value)
        assert scores_of(reading("got(params['path'])", params={"path": "../a/d"})) == [value] * 2
        assert scores_of(reading("got(open('keys.yml').read().split()[1])")) == [value] * 2


@pytest.mark.parametrize("kind", ["function", "command", "notebook"])
def test_each_kind_of_experiment_is_watched(kind, monkeypatch, trained):
    study = study_of(written(kind, "score = os.path.getsize('../a/d') + int(os.environ['LEVEL'])"), draws=1)
    Path("../a").mkdir()
    for size, level in ((1, 10), (2, 10), (2, 20), (2, 20)):
        Path("../a/d").write_text("x" * size)
        monkeypatch.setenv("LEVEL", str(level))
        assert scores_of(study) == [size + level]
    assert trained == [1] * 3


@pytest.mark.parametrize("how", ["in memory", "by name", "imported by a command", "a shell script"])
def test_a_file_that_code_elsewhere_names_beside_itself_is_watched(how, monkeypatch, trained):
    library = Path("../library").resolve()
    library.mkdir()
    (library / "far.sh").write_text('cd "$(dirname "$0")"; wc -c < d.bin')
    (library / "far.py").write_text(
        "from pathlib import Path\ndef run(draw, seed): return (Path(__file__).parent / 'd.bin').stat().st_size"
    )
    monkeypatch.setattr(sys, "path", [str(library), *sys.path])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(["../library", os.environ.get("PYTHONPATH", "")]))
    monkeypatch.delitem(sys.modules, "far", raising=False)
    experiment = {
        "in memory": {"function": importlib.import_module("far").run},
        "by name": {"function": "far:run"},
        "imported by a command": {"command": ["python", "-c", "import far; print(far.run(1, 1))"]},
        "a shell script": {"command": ["sh", "../library/far.sh"]},
    }[how]
    for size in (1, 2, 2):
        (library / "d.bin").write_text("x" * size)
        assert scores_of(tb.Study(experiment=experiment, design="fresh", draws=1, metric="rmse")) == [size]
    assert trained == [1, 1]


def size():
    return Path(bytes([100]).decode()).stat().st_size


def sized_world(generator):
    inputs = generator.normal(size=(2, 50, 1))
    return (inputs[0], inputs[0, :, 0] > 0), {"held_out": (inputs[1], inputs[1, :, 0] > size() - 1)}


@pytest.mark.parametrize(
    "keys",
    [
        {"model": lambda seed: DummyClassifier(strategy="constant", constant=size() - 1)},
        {"metric": tb.Metric(lambda outcomes, chances: size(), "size")},
        {"data": sized_world},
    ],
    ids=["model", "scorer", "simulator"],
)
def test_a_users_model_scorer_or_simulator_is_watched(keys):
    study, found = small_study(**keys, draws=1, seeds=1), []
    for text in ("x", "xx"):
        Path("d").write_text(text)
        found.append(scores_of(study))
        assert found[-1] == scores_of(study.changed({"store": None}))
    assert found[0] != found[1]


def test_a_study_with_none_of_the_users_code_ignores_the_folder(trained):
    for value in (1, 2):
        put("d", value)
        small_study().run(1)
        small_study(model=DummyClassifier()).run(1)
    assert trained == [1, 1]


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("kind", ["function", "command"])
def test_an_upgraded_package_is_seen(kind, has_metadata, monkeypatch, caplog, trained):
    site = Path("../site-packages").resolve()
    study = study_of(written(kind, "import mine\nscore = mine.LEVEL"), draws=1)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), *sys.path]))
    monkeypatch.syspath_prepend(site)
    for level in (1, 22, 22):
        shutil.rmtree(site, ignore_errors=True)
        (record := site / f"my_package-{level}.dist-info").mkdir(parents=True)
        (site / "mine.py").write_text(f"LEVEL = {level}")
        if has_metadata:
            (record / "RECORD").write_text("mine.py,,\n")
            (record / "METADATA").write_text(f"Name: my-package\nVersion: {level}\n")
        importlib.invalidate_caches()
        assert scores_of(study) == [level]
    assert trained == [1, 1]
    assert caplog.messages == ["Retraining the experiment: what it could have read has changed: the package mine."]


def test_slow_runs_in_doubt_stop_to_ask_and_the_answer_is_remembered(slow, capsys, trained):
    study_of(written("command", "score = os.path.getsize(bytes([100]))"), draws=1)
    Path("d").write_text("x")
    assert main(["run"]) == 0
    Path("d").write_text("xx")
    assert main(["run"]) == 2
    assert "has changed: d." in capsys.readouterr().err
    assert main(["run", "--reuse"]) == main(["run"]) == 0 and trained == [1]
    Path("d").write_text("xxx")
    assert main(["run"]) == 2
    assert main(["run", "--retrain"]) == 0
    assert scores_of(tb.Study.load("study.yml")) == [3]


def test_accepted_runs_are_not_overruled_by_a_refit(slow, monkeypatch):
    monkeypatch.setattr(reuse, "QUICK_SECONDS", 5)
    put("d", 1)
    reading(UNNAMED).run()
    put("d", 2)
    assert scores_of(reading(UNNAMED), reuse=True) == scores_of(reading(UNNAMED)) == [1, 1]


def test_a_change_to_what_is_known_to_be_read_asks_nothing_and_cannot_be_accepted(slow):
    for value in (1, 2):
        Path("n").write_text(str(value))
        assert scores_of(reading("open('n').read()"), reuse=True) == [value] * 2


def test_the_minute_is_for_all_the_models_together_and_nothing_runs_before_asking(monkeypatch, trained):
    def make(seed, name):
        time.sleep(0.5)
        return DummyClassifier()

    models = {name: tb.PythonModel(make, params={"name": name}) for name in ("one", "other")}
    study = tb.Study(models=models, draws=1, seeds=1)
    monkeypatch.setattr(reuse, "ASK_SECONDS", sum(runs[0].seconds for runs in study.run().runs.values()) - 0.01)
    put("d", 1)
    with pytest.raises(tb.InputError, match="'one' and 'other' could have read has changed: d"):
        study.run()
    assert trained == [1, 1]


def test_runs_come_back_when_the_change_is_undone(trained):
    for value, retrain in ((1, False), (2, False), (1, False), (3, True), (1, False), (2, False)):
        put("d", value)
        assert scores_of(reading(UNNAMED), retrain=retrain) == [value] * 2
    assert trained == [1, 2] * 3


def test_runs_that_were_retrained_with_nothing_changed_never_come_back(monkeypatch):
    for server, value, retrain in ((1, 0, False), (2, 0, True), (2, 1, False), (2, 0, False)):
        monkeypatch.setattr(os, "server", server, raising=False)
        put("d", value)
        assert scores_of(reading("os.server"), retrain=retrain) == [server] * 2


def test_depends_on_stands_in_for_the_folder(slow, trained):
    put("a/d", 1)
    for value in (1, 2):
        put("unrelated", value)
        reading("draw", depends_on="a").run()
    assert trained == [1, 2]


def test_prose_unused_code_tools_and_the_study_file_are_left_out(slow, trained):
    experiment = written("command", "score = draw")
    for text in ("x", "y"):
        study_of(experiment, draws=1, title=text).run()
        for name in ("notes.md", "other.py", "try.ipynb", ".git/HEAD", "_build/a", "env/pyvenv.cfg", "draws/.lock"):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
    assert trained == [1]


def test_what_the_runs_and_thornbench_wrote_is_left_out(slow):
    Path("model").write_text("from a run by hand")
    script = "date +%N >> calls; date +%N > model; date +%N > ../out{draw}; echo {draw}"
    study_of({"command": ["sh", "-c", script]}, draws=3, metric="rmse")
    for name in ("first", "second"):
        assert main(["run", "--scores", f"{name}.csv"]) == 0
        command = f"'{sys.executable}' -m thornbench run --json > {name}.json"
        assert subprocess.run(command, shell=True, check=False).returncode == 0
        Path("model").unlink(missing_ok=True)
    assert len(Path("calls").read_text().split()) == 5  # the two other processes each refit one draw


def test_a_file_that_the_runs_update_is_still_watched(trained):
    def run(draw, seed):
        with closing(sqlite3.connect("d.db")) as connection, connection:
            connection.execute("create table if not exists log (draw)")
            connection.execute("insert into log values (?)", [draw])
            return connection.execute("select x from t").fetchone()[0]

    for value in (1, 2):
        database(value)
        for _ in range(2):
            assert scores_of(tb.Study(experiment=run, design="fresh", draws=3, metric="rmse")) == [value] * 3
    assert len(trained) == 6


def test_a_file_edited_while_the_runs_are_under_way_leaves_them_in_doubt(monkeypatch):
    put("d", 1)
    monkeypatch.setattr(os, "meanwhile", lambda draw: (draw == 2 and put("d", 2)) or 0, raising=False)
    expression = f"os.meanwhile(draw) + {UNNAMED}"
    monkeypatch.setattr(pd.DataFrame, "to_parquet", lambda *_: subprocess.run(["cp", "../next", "d"], check=True) and 0)
    Path("../next").write_bytes(pd.io.parquet.to_parquet(pd.DataFrame({"x": [2]})))
    assert scores_of(reading(expression)) == [1, 2]
    assert scores_of(reading(expression)) == [2, 2]


def by_its_owner(monkeypatch, scripts):
    """Make `os.meanwhile(draw)` run a shell's line, once, as someone in another window might during that draw."""
    monkeypatch.setattr(os, "meanwhile", lambda draw: os.system(scripts.pop(draw, "true")), raising=False)


def test_a_file_added_while_the_runs_are_under_way_leaves_them_in_doubt(monkeypatch):
    Path("a").mkdir()
    by_its_owner(monkeypatch, {2: "touch a/d"})
    study = reading("os.meanwhile(draw) + len(os.listdir('a'))")
    assert scores_of(study) == [0, 1]
    assert scores_of(study) == [1, 1]


def test_a_file_edited_twice_during_runs_leaves_them_in_doubt_each_time(monkeypatch):
    Path("d").write_text("")
    study = reading("os.meanwhile(draw) + os.path.getsize('d')")
    for size in (0, 1):
        by_its_owner(monkeypatch, {2: "echo >> d"})
        assert scores_of(study) == [size, size + 1]
    assert scores_of(study) == [2, 2]


def test_one_edit_during_runs_is_not_counted_once_for_each_model(slow, monkeypatch):
    Path("d").write_text("")
    by_its_owner(monkeypatch, {1: "echo >> d"})

    def make(seed, name):
        return os.meanwhile(1) or DummyClassifier()

    study = tb.Study(models={name: tb.PythonModel(make, params={"name": name}) for name in "ab"}, draws=1, seeds=1)
    study.run()
    with pytest.raises(tb.InputError, match="has changed: d"):
        study.run()


@pytest.mark.parametrize("make", ["os.system('printf 1 > d')", "Path('d').write_text('1')"])
def test_a_cache_that_the_first_run_made_is_watched_afterwards(make, trained):
    study = reading(f"(os.path.exists('d') or {make}, Path('d').read_text())[1]")
    assert scores_of(study) == scores_of(study) == [1, 1] and trained == [1, 2]
    Path("d").write_text("2")
    assert scores_of(study) == [2, 2]


def test_a_checkpoint_that_every_run_replaces_may_be_left_in_any_state(slow, trained):
    """As it is when the runs are killed."""
    study = reading("os.system(f'echo {draw} > model; mkdir run_{draw}; touch run_{draw}/weights')")
    study.run()
    Path("model").write_text("half")
    study.run()
    assert trained == [1, 2]


def test_a_fresh_clone_reuses_the_store(slow, monkeypatch, trained):
    put("a/d", 1)
    study_of(written("command", "score = draw"), draws=1).run()
    monkeypatch.chdir(shutil.copytree(".", "../clone", copy_function=shutil.copy))
    tb.Study.load("study.yml").run()
    assert trained == [1]


def test_no_variables_value_is_stored_or_said(slow, monkeypatch):
    study = reading("len(os.environ['TOKEN']) + len(os.listdir(os.environ['PLACE']))")
    for name in ("hunter2", "hunter33"):
        put(f"../{name}-place/d", 1)
    monkeypatch.setenv("TOKEN", "hunter2"), monkeypatch.setenv("PLACE", str(Path("../hunter2-place").resolve()))
    study.run()
    monkeypatch.setenv("TOKEN", "hunter33"), monkeypatch.setenv("PLACE", str(Path("../hunter33-place").resolve()))
    with pytest.raises(tb.InputError, match="the variable TOKEN") as caught:
        study.run()
    study.run(reuse=True)
    stored = [path.read_text() for path in Path(".thornbench").rglob("*.json")]
    assert stored and not any("hunter" in text for text in [*stored, str(caught.value)])


@pytest.fixture
def files_read(monkeypatch):
    """The names of the files in this test's folder that are read for their digests."""
    names, file_digest = [], fingerprint.file_digest

    def recording(path):
        names.extend([Path(path).name] if Path(path).is_relative_to(Path.cwd()) else [])
        return file_digest(path)

    monkeypatch.setattr(fingerprint, "file_digest", recording)
    return names


@pytest.mark.parametrize("depends_on", [[], ["a"]])
def test_an_untouched_file_is_not_read_again_even_by_a_new_process(depends_on, files_read):
    put("a/d", 1)
    time.sleep(0.1)
    for _ in range(2):
        reading("draw", depends_on=depends_on).run()
        fingerprint.KNOWN_DIGESTS.clear()
    assert files_read == ["d"]


def test_a_file_too_large_to_read_is_known_by_its_size_and_times(files_read, trained):
    with Path("huge").open("wb") as file:
        file.truncate(10 * watch.MOST_BYTES)
    for is_touched in (False, True, False):
        reading("draw").run()
        if is_touched:
            Path("huge").touch()
    assert not files_read and len(trained) == 4


def test_a_folder_with_too_many_files_is_always_in_doubt(slow, monkeypatch):
    monkeypatch.setattr(watch, "MOST_FILES", 1)
    put("a", 1), put("b", 1)
    reading("draw").run()
    with pytest.raises(tb.InputError, match="too many files"):
        reading("draw").run()


def test_in_a_home_directory_only_the_top_and_what_is_named_are_watched(monkeypatch, trained):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    put("data/d", 1)
    for name, runs in (("Downloads/d", 2), (".bash_history", 2), ("Downloads/e", 2), ("top", 4), ("data/e", 6)):
        put(name, 1)
        reading("len('data')").run()
        assert len(trained) == runs


def test_with_no_store_nothing_is_read_watched_or_left(files_read, monkeypatch):
    monkeypatch.setattr("thornbench.usercode.reads.recording", None)
    monkeypatch.setattr("thornbench.experiments.jobs.ExperimentJob.identity", None)
    put("d", 1)
    assert scores_of(reading(UNNAMED, depends_on="d").changed({"store": None})) == [1, 1]
    assert not files_read and [path.name for path in Path().iterdir()] == ["d"]


@pytest.mark.parametrize("store", [".thornbench", "mine"])
def test_a_store_ignores_itself_in_git_and_nothing_else(store):
    put("mine/d", 1)
    subprocess.run(["git", "init", "-q"], check=True)
    reading("draw").changed({"store": store}).run()
    assert subprocess.check_output(["git", "status", "--porcelain", "-uall"], text=True) == "?? mine/d\n"
