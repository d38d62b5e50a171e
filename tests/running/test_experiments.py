"""The user's own function, command or notebook."""

import json
from pathlib import Path

import pytest
from projects import write_notebook

import thornbench as tb
from thornbench.cli import main

RISES = {"rises": {"statistic": "score", "above": 0}}
FAILURES = {
    "raise ValueError('no beds')": "no beds",
    "os._exit(3)": "code 3|died",
    "score = float('nan')": "NaN",
    "os.kill(os.getpid(), 11)": "SIGSEGV|died",
    "time.sleep(600)": "timeout of 4 seconds",
}


def study_of(experiment, **keys):
    Path("study.yml").write_text(json.dumps({"experiment": experiment, "design": {"kind": "fresh"}, **keys}))
    return tb.Study.load("study.yml")


def written(kind, body):
    """An experiment of this kind, whose `body` sets `score` from `draw` and `seed`."""
    body = f"import os, time\n{body}"
    if kind == "notebook":
        write_notebook("it.ipynb", "draw = 1\nseed = 1", body, "import thornbench as tb\ntb.record(score)")
        return {"notebook": "it.ipynb"}
    function = "def run(draw, seed):\n    " + f"{body}\nreturn score".replace("\n", "\n    ")
    as_program = "if __name__ == '__main__':\n    print(json.dumps(run(*map(int, sys.argv[1:]))))"
    Path("it.py").write_text(f"import json, sys\n{function}\n{as_program}\n")
    return {"function": "it:run"} if kind == "function" else {"command": ["python", "it.py", "{draw}", "{seed}"]}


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


def test_notebook_runs_see_nothing_of_each_other():
    Path("helper.py").write_text("calls = []")
    cell = (
        "import helper, os\nhelper.calls.append(1)\nseen = len(helper.calls) + ('seen' in dir()) + ('X' in os.environ)"
    )
    write_notebook("it.ipynb", "draw = 1", cell, "os.environ['X'] = '1'\nimport thornbench as tb\ntb.record(seen)")
    assert study_of({"notebook": "it.ipynb"}, draws=3).run().table["score"].tolist() == [1, 1, 1]


def test_a_notebook_without_parameters_is_refused(capsys):
    write_notebook("it.ipynb", None, "draw = 1")
    assert main(["init", "new", "--notebook", "it.ipynb"]) == 2
    assert "no cell tagged `parameters`" in capsys.readouterr().err and not Path("new").exists()
