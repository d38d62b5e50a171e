"""A stored score is never wrong: whatever is edited, a run gives what an empty store would."""

import importlib
import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest
from experiments import scores_of, study_of, written
from helpers import ROOT, small_study, thornbench

import thornbench as tb
from thornbench.running import job
from thornbench.store import reuse

TREE = "from sklearn.tree import DecisionTreeClassifier as Tree\n"
READS = TREE + "def make(seed):\n    {}\n    return Tree(max_depth=depth, random_state=0)\n"
# Each is the factory's module and its other files. DEPTH is the edit.
EDITS = {
    "the body": {"": READS.format("depth = DEPTH")},
    "a namespace with a lambda": {
        "": "import types\nkeys = types.SimpleNamespace(depth=DEPTH, f=lambda: 0)\n"
        + READS.format("depth = keys.depth")
    },
    "a namespace with an open file": {
        "": "import types\nkeys = types.SimpleNamespace(depth=DEPTH, f=open(__file__))\n"
        + READS.format("depth = keys.depth")
    },
    "an import in the function": {"": READS.format("from other import depth"), "other.py": "depth = DEPTH"},
    "a package with no __init__": {
        "": "from pack.keys import depth\n" + READS.format("pass"),
        "pack/keys.py": "depth = DEPTH",
    },
    "a decorator's body": {
        "": "from other import deep\n" + TREE + "@deep\ndef make(seed): return Tree(random_state=0)",
        "other.py": "import functools\ndef deep(f):\n"
        "    return functools.wraps(f)(lambda seed: f(seed).set_params(max_depth=DEPTH))",
    },
    "a helper on sys.path": {
        "": "import sys\nsys.path.append('lib')\nfrom far import depth\n" + READS.format("pass"),
        "lib/far.py": "depth = DEPTH",
    },
    "importlib": {
        "": "import importlib\n" + READS.format("depth = importlib.import_module('other').depth"),
        "other.py": "depth = DEPTH",
    },
    "a data file": {
        "": "from pathlib import Path\n" + READS.format("depth = int(Path('n').read_text())"),
        "n": "DEPTH",
    },
    "the environment": {"": "import os\n" + READS.format("depth = int(os.environ['TREE_DEPTH'])")},
    "a base class": {
        "": "from other import Base\nclass Mine(Base): pass\ndef make(seed): return Mine()",
        "other.py": TREE
        + "class Base(Tree):\n    def __init__(self): super().__init__(max_depth=DEPTH, random_state=0)",
    },
}


@pytest.fixture(autouse=True)
def own_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # as a user's workers would run
    monkeypatch.setenv("TREE_DEPTH", "0")
    yield
    forget()


def forget():
    for name in ("mine", "other", "far", "pack", "pack.keys"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def write(files, depth):
    os.environ["TREE_DEPTH"] = str(depth)
    for name, text in files.items():
        (path := Path(name or "mine.py")).parent.mkdir(exist_ok=True)
        path.write_text(text.replace("TREE_DEPTH", "\0").replace("DEPTH", str(depth)).replace("\0", "TREE_DEPTH"))
    forget()


def scores(model, **options):
    return small_study(model=model, seeds=1, draws=2).run(**options).table["score"].tolist()


def expected(depth):
    from sklearn.tree import DecisionTreeClassifier

    return scores(DecisionTreeClassifier(max_depth=depth, random_state=0))


@pytest.mark.parametrize("how", ["by name", "in memory", "on two jobs"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_never_served_old_scores(edit, how, caplog):
    assert expected(1) != expected(5)
    for depth in (1, 5):
        write(EDITS[edit], depth)
        model = tb.PythonModel("mine:make") if how == "by name" else importlib.import_module("mine").make
        caplog.clear()
        assert scores(model, jobs=1 + (how == "on two jobs")) == expected(depth)
    assert "Retraining 'model'" in caplog.text


def test_an_unchanged_model_is_checked_and_reused(trained, caplog):
    write(EDITS["a data file"], 2)
    assert scores(tb.PythonModel("mine:make")) == scores(tb.PythonModel("mine:make"))
    assert trained == [1, 2] and not caplog.text


def test_a_model_that_is_not_repeatable_is_told_from_one_that_changed(trained, monkeypatch):
    monkeypatch.setattr(os, "noise", itertools.count().__next__, raising=False)  # where no fingerprint looks
    study = tb.Study(experiment=lambda draw, seed: os.noise(), design="fresh", draws=2)
    first, second = study.run(), study.run()
    assert second.table.equals(first.table) and trained == [1, 2]
    assert "not repeatable" in second.notes[0]


def test_what_cannot_be_fingerprinted_is_checked_however_slow_it_is(monkeypatch):
    monkeypatch.setattr(reuse, "QUICK_SECONDS", 0)
    for value in (1, 2):
        hidden = (each for each in itertools.repeat(value))
        study = tb.Study(experiment=lambda draw, seed, hidden=hidden: next(hidden), design="fresh", draws=1)
        assert study.run().table["score"].tolist() == [value]


@pytest.mark.parametrize("kind", ["function", "command"])
def test_an_edit_that_leaves_the_checked_draw_alone_is_seen(kind, caplog):
    study = study_of(written(kind, "score = min(draw, int(open('cap').read()))"))
    for cap in (5, 4):
        Path("cap").write_text(str(cap))
        assert scores_of(study) == [1, 2, 3, 4, cap]
    assert caplog.messages == ["Retraining the experiment: what it read has changed: cap."]


def test_a_file_that_an_estimator_opens_is_watched_however_slow_it_is(monkeypatch):
    from sklearn.tree import DecisionTreeClassifier

    monkeypatch.setattr(reuse, "QUICK_SECONDS", 0)
    for depth in (1, 5):
        Path("n").write_text(str(depth))
        make = lambda seed: DecisionTreeClassifier(max_depth=int(Path("n").read_text()), random_state=0)  # noqa: E731
        assert scores(make) == expected(depth)


@pytest.mark.parametrize("command", [["cat", "n.json"], ["sh", "-c", "cat <n.json"], ["dd", "if=n.json"]])
def test_a_file_that_a_command_names_is_watched(command, caplog):
    for number in (1, 2):
        Path("n.json").write_text(str(number))
        assert scores_of(study_of({"command": command}, draws=1)) == [number]
    assert "has changed: n.json" in caplog.text


def test_what_a_run_writes_is_not_watched(trained, caplog):
    body = """
open('log', 'a').write('x'), open('log').read()
time.sleep(0.05), os.system('date +%N > checkpoint'), open('checkpoint').read()
score = draw"""
    studies = (
        study_of(written("function", body), draws=2),
        study_of({"command": ["sh", "-c", "date +%N >> out; echo {draw}"]}, draws=2),
    )
    for study in (*studies, *studies):
        assert scores_of(study) == [1, 2]
    assert trained == [1, 2] * 2 and "read" not in caplog.text


def test_a_script_that_a_warning_quotes_is_not_watched(trained):
    Path("mine.py").write_text("import traceback\ndef run(draw, seed): return len(traceback.format_stack()) * 0")
    study = tb.Study(experiment=importlib.import_module("mine").run, design="fresh", draws=1)
    study.run()
    Path("mine.py").write_text(Path("mine.py").read_text() + "  # a comment")
    study.run()
    assert trained == [1]


def test_a_file_that_was_missing_is_watched_too():
    body = "try: cap = int(open('cap').read())\nexcept OSError: cap = 5\nscore = min(draw, cap)"
    study = study_of(written("function", body))
    assert scores_of(study)[-1] == 5
    Path("cap").write_text("4")
    assert scores_of(study)[-1] == 4


@pytest.mark.parametrize("name", [".hidden", "linked/n"])
def test_all_that_is_under_depends_on_is_watched(name, monkeypatch):
    monkeypatch.setattr(reuse, "QUICK_SECONDS", 0)
    for folder in ("data", "elsewhere"):
        Path(folder).mkdir()
    Path("data/linked").symlink_to("../elsewhere")
    Path("elsewhere/loop").symlink_to("../data")
    for number in (1, 2):
        Path("data", name).write_text(str(number))
        study = study_of({"command": ["sh", "-c", f"cd data; cat {name}"], "depends_on": "data"}, draws=1)
        assert scores_of(study) == [number]


def test_a_copied_project_watches_its_own_files(trained, monkeypatch):
    Path("first").mkdir()
    monkeypatch.chdir("first")
    Path("cap").write_text("5")
    study_of(written("function", "score = min(draw, int(open('cap').read()))")).run()
    copy = Path(shutil.copytree(".", "../second"))
    assert scores_of(tb.Study.load(copy))[-1] == 5 and len(trained) == 5
    (copy / "cap").write_text("4")
    assert scores_of(tb.Study.load(copy))[-1] == 4


def test_the_refit_can_be_of_any_draw(monkeypatch, caplog):
    """A change that no evidence shows, such as a server's, to the last draw alone."""
    study = tb.Study(experiment=lambda draw, seed: min(draw, os.server), design="fresh", metric="rmse")
    monkeypatch.setattr(os, "server", 5, raising=False)
    study.run()
    monkeypatch.setattr(os, "server", 4)
    assert any(scores_of(study)[-1] == 4 for _ in range(200))
    assert "draw 5 now gives other scores" in caplog.text


def test_a_file_that_another_study_wrote_is_an_input():
    def prepare(draw, seed, level):
        return Path("n").write_text(str(level))

    for level in (1, 2):
        tb.Study(experiment=tb.Experiment(prepare, params={"level": level}), design="fresh", draws=1).run()
        study = tb.Study(experiment=lambda draw, seed: int(Path("n").read_text()), design="fresh", draws=1)
        assert scores_of(study) == [level]


def test_draws_from_two_versions_of_a_package_get_a_note(monkeypatch):
    small_study().run(2)
    monkeypatch.setitem(job.versions(), "numpy", "99.0")
    assert "different versions of numpy" in small_study().run(3).notes[-1]


def test_rewording_the_library_strands_nothing_and_a_new_result_version_says_so(tmp_path):
    library = shutil.copytree(ROOT / "src/thornbench", tmp_path / "library/thornbench")
    training = library / "running/training.py"
    Path("study.yml").write_text("{draws: 1, seeds: 2, model: {kind: logistic}}")
    tb.Study.load("study.yml").run()
    edits = {
        ("all have one outcome", "are all alike"): "",
        ("[int] = 1", "[int] = 2"): "computes its scores differently",
    }
    for (old, new), said in edits.items():
        assert old in training.read_text()
        training.write_text(training.read_text().replace(old, new))
        errors = thornbench("run", env=os.environ | {"PYTHONPATH": str(library.parent)}).stderr
        assert said in errors and bool(errors) == bool(said)
