"""The user's own function, command or notebook."""

from pathlib import Path

import numpy as np
import pytest
from experiments import RISES, scores_of, study_of, written
from projects import write_notebook

import thornbench as tb
from thornbench.cli import main
from thornbench.store.folders import Folder

FAILURES = {
    "raise ValueError('no beds')": "no beds",
    "os._exit(3)": "code 3|died",
    "score = float('nan')": "NaN",
    "os.kill(os.getpid(), 11)": "SIGSEGV|died",
    "time.sleep(600)": "timeout of 4 seconds",
}


@pytest.mark.parametrize("kind", ["function", "command", "notebook"])
def test_each_draw_and_seed_runs_once_and_an_edit_reruns_them(kind, trained, capfd):
    study = study_of(written(kind, "print('chatter')\nscore = 10 * draw + seed"), draws=2, seeds=2, claims=RISES)
    assert study.run().table["score"].tolist() == [11, 12, 21, 22]
    assert study.run(3).draws == 3 and trained == [1, 1, 2, 2, 3, 3]
    written(kind, "score = -draw")
    assert study.run(jobs=1 if kind == "notebook" else 2).table["score"].tolist() == [-1, -1, -2, -2]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("kind", "failure"),
    [(kind, each) for kind in ("function", "command") for each in FAILURES]
    + [("notebook", each) for each in list(FAILURES)[::3]],
)
def test_a_failed_run_is_named_with_its_last_lines_and_finished_ones_are_kept(kind, failure, trained):
    body = f"score = draw\nif draw == 3:\n    print('last words', flush=True)\n    time.sleep(0.3)\n    {failure}"
    experiment = written(kind, body) | ({"timeout": 4} if "sleep" in failure else {})
    with pytest.raises(tb.RunError, match=f"(?s)Draw 3 failed at seed 1: .*({FAILURES[failure]})") as caught:
        study_of(experiment).run()
    assert "last words" in str(caught.value) and "memory" not in str(caught.value) and trained == [1, 2]


def test_a_long_crash_dump_does_not_crowd_out_the_last_lines():
    deep_crash = "def dig(depth): dig(depth - 1) if depth else os.kill(os.getpid(), 11)\nprint('last words')\ndig(200)"
    with pytest.raises(tb.RunError, match=r"SIGSEGV.*\n  \| last words\n  \| File .*it.py.* in dig"):
        study_of(written("function", deep_crash)).run()


def test_a_command_meets_no_shell_and_must_end_in_json():
    with pytest.raises(tb.RunError, match=r"(?s)not JSON.*\$\(touch made\); 1"):
        study_of({"command": ["echo", "$(touch made);", "{draw}"]}).run()
    assert not Path("made").exists()
    with pytest.raises(tb.InputError, match="should be a list"):
        study_of({"command": "python it.py"})


def test_editing_what_a_command_depends_on_reruns_it():
    study = study_of({"command": ["cat", "data/n.json"], "depends_on": ["data/"]}, draws=1)
    Path("data").mkdir()
    for number in (1, 2):
        Path("data/n.json").write_text(str(number))
        assert study.run().table["score"].tolist() == [number]


@pytest.mark.parametrize(
    ("gives", "rows"),
    [
        (0.5, [("model", "held_out", "auroc", 0.5)]),
        ({"a": 0.5, "b": 1}, [("a", "held_out", "auroc", 0.5), ("b", "held_out", "auroc", 1)]),
        (
            [{"score": 0.5, "test": "abroad"}, {"score": -7, "metric": "slope"}],
            [("model", "abroad", "auroc", 0.5), ("model", "held_out", "slope", -7)],
        ),
    ],
)
def test_what_a_run_may_give(gives, rows):
    table = tb.Study(experiment=lambda draw, seed: gives, design="fresh", metric="auroc").run(1).table
    assert list(table.drop(columns=["draw", "seed"]).itertuples(index=False, name=None)) == rows


def test_an_experiment_that_ignores_its_draw_never_survives():
    claims = RISES | {"always": RISES["rises"] | {"holds": "every_draw"}}
    results = tb.Study(experiment=lambda draw, seed: seed, design="fresh", claims=claims, seeds=2).run(100)
    assert {found.verdict for found in results.claims.values()} == {"undecided"}
    assert "identical scores" in str(results)


@pytest.mark.parametrize("run", [lambda seed, draw: draw, lambda *, draw, seed: draw, lambda first, second: first])
def test_draw_and_seed_are_never_crossed(run):
    assert tb.Study(experiment=run, design="fresh").run(3).table["score"].tolist() == [1, 2, 3]


def test_the_design_is_required():
    with pytest.raises(tb.InputError, match="design: is missing"):
        tb.Study(experiment=lambda draw, seed: draw)


def test_a_notebook_without_parameters_is_refused(capsys):
    write_notebook("it.ipynb", None, "draw = 1")
    assert main(["init", "new", "--notebook", "it.ipynb"]) == 2
    assert "no cell tagged `parameters`" in capsys.readouterr().err and not Path("new").exists()


@pytest.mark.parametrize(
    "module",
    [
        "rng = np.random.default_rng(0)\ndef run(draw, seed): return draw + rng.normal()",
        "np.random.seed(0)\ndef run(draw, seed): return draw + np.random.normal()",
        "import random\nrandom.seed(0)\ndef run(draw, seed): return draw + random.random()",
    ],
)
def test_a_modules_generator_gives_the_same_draws_resumed_or_not(module):
    Path("it.py").write_text(f"import numpy as np\n{module}")
    study = study_of({"function": "it:run"})
    study.run(3)
    resumed = study.run(6)
    assert resumed.table["score"].tolist() == scores_of(study.changed({"store": "other"}), draws=6)
    assert resumed.table["score"].diff()[1:].tolist() == pytest.approx([1] * 5)
    assert any("starts afresh" in note for note in resumed.caveats) == ("rng" in module)


def test_a_module_without_randomness_is_imported_once():
    Path("it.py").write_text("open('imports', 'a').write('x')\ndef run(draw, seed): return draw")
    study_of({"function": "it:run"}).run()
    assert Path("imports").read_text() == "x"


def test_a_generator_in_memory_is_flagged_and_never_repeats_a_stored_draw(caplog):
    for draws in (3, 6):
        generator = np.random.default_rng(0)
        results = tb.Study(experiment=lambda draw, seed, rng=generator: rng.normal(), design="fresh").run(draws)
        assert results.table["score"].nunique() == draws
        assert any("outlives its runs" in note for note in results.to_dict()["caveats"])
        Folder(*Path(".thornbench").glob("?" * 20)).file(1).unlink()  # the one draw that a refit would bear out
    assert "could repeat the stored ones" in caplog.text
