"""Each run of a notebook gives what a fresh papermill run gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from experiments import RISES, scores_of, study_of, written
from projects import write_notebook

import thornbench as tb
from thornbench.experiments import notebook_kernel
from thornbench.judged.values import every_run

IMPORTS = "import os, random, warnings\nimport numpy as np\nimport pandas as pd\nimport thornbench as tb"
LOOKS = """
import helper
seen = [helper.calls, 'seen' in dir(), os.environ.get('X'), np.geterr(), hasattr(np, 'patched'), os.getcwd()]
seen += [pd.get_option('future.infer_string'), pd.get_option('display.max_columns'), warnings.filters[0][0] == 'error']
Path(f'seen-{draw}.txt').write_text(repr(seen))
tb.record(np.random.random(), metric='numpy')
tb.record(random.random(), metric='python')
"""
MEDDLES = """
helper.calls.append(1)
os.environ['X'] = np.patched = '1'
np.seterr(all='raise')
pd.set_option('future.infer_string', not pd.get_option('future.infer_string'))
os.chdir('..')
warnings.simplefilter('error')
"""


def notebook(*cells, parameters="draw = 1", **keys):
    write_notebook("it.ipynb", parameters, *cells)
    return study_of({"notebook": "it.ipynb"}, **keys)


def outputs(run):
    return [output for cell in json.loads(run.notebook)["cells"] for output in cell.get("outputs", ())]


def test_every_run_sees_what_a_fresh_papermill_run_sees_and_has_its_own_entropy():
    Path("helper.py").write_text("calls = []")
    results = notebook(IMPORTS, "from pathlib import Path", LOOKS, MEDDLES, draws=3).run()
    papermill = [sys.executable, "-m", "papermill", *"-k python3 -l python -p draw 4 it.ipynb out.ipynb".split()]  # noqa: SIM905
    subprocess.run(papermill, check=True, capture_output=True)
    assert len({Path(f"seen-{draw}.txt").read_text() for draw in (1, 2, 3, 4)}) == 1
    assert results.table["score"].nunique() == 6


def test_without_fork_each_run_starts_a_kernel_of_its_own(monkeypatch):
    monkeypatch.setattr(notebook_kernel, "CAN_FORK", False)
    study = notebook("import json, thornbench as tb\ntb.record(hasattr(json, 'patched'))\njson.patched = 1")
    (job,) = study.prepare().jobs.values()
    job.warm_up()
    assert [job.call(draw, 1)[0] for draw in (1, 2)] == [[{"score": 0}]] * 2


@pytest.mark.parametrize(
    ("code", "shared"),
    [
        ("%matplotlib inline\nimport numpy\nsize = 3\nfrom sklearn import svm", ["numpy", "svm"]),
        ("import os\nos.environ['OMP_NUM_THREADS'] = '1'\nimport numpy", ["os"]),
        ("%env OMP_NUM_THREADS=1\nimport numpy", []),
        ("import helper\nimport numpy", []),
        ("import numpy\nimport seaborn", ["numpy"]),
    ],
)
def test_only_imports_that_no_earlier_code_can_bear_on_are_shared(code, shared):
    Path("seaborn.py").touch()
    (job,) = notebook(code).prepare().jobs.values()
    assert [statement.split()[-1] for statement in job._opening_imports()] == shared


def test_figures_show_and_open_files_are_flushed():
    cell = "plt.plot([1, 2])\nlog = open('log.txt', 'w')\nlog.write('kept')\ntb.record(1)"
    (run,) = every_run(notebook("import matplotlib.pyplot as plt\nimport thornbench as tb", cell, draws=1).run())
    assert any("image/png" in output.get("data", ()) for output in outputs(run))
    assert Path("log.txt").read_text() == "kept"


def test_a_value_derived_in_the_parameters_cell_follows_the_draw():
    study = notebook("import thornbench as tb\ntb.record(data_seed)", parameters="draw = 1; data_seed = 10 + draw")
    assert scores_of(study.changed({"draws": 3})) == [11, 12, 13]
    assert "`draw`" in study.prepare().jobs["experiment"].identity()["corrected"]


def test_an_edit_to_any_helper_reruns_it(caplog):
    helpers = {"ran.py": "a", "src/far.py": "b", "near.py": "c"}
    Path("src").mkdir()
    for name, value in helpers.items():
        Path(name).write_text(f"{value} = 0")
    cells = "%run ran.py", "import sys\nsys.path.append('src')\nfrom far import b", "from near import c\nx = !ls"
    study = notebook(*cells, "import thornbench as tb\ntb.record(draw + (draw > 3) * (a + b + c))", draws=4)
    assert scores_of(study) == [1, 2, 3, 4]
    for name, value in helpers.items():
        Path(name).write_text(f"{value} = 10")
    assert scores_of(study) == [1, 2, 3, 34]
    assert "what it read has changed: near.py, ran.py and src/far.py." in caplog.text


def test_input_fails_at_once():
    with pytest.raises(tb.RunError, match="StdinNotImplementedError"):
        notebook("input()").run()


def test_only_the_end_of_a_flood_of_output_is_kept():
    flood = "import sys\nfor _ in range(150):\n    print('\\rx' * 100_000, end='', flush=True)\nprint('the end')"
    (run,) = every_run(notebook(flood, "import thornbench as tb\ntb.record(1)", draws=1, claims=RISES).run())
    texts = [output["text"] for output in outputs(run)]
    assert sum(map(len, texts)) < 1.01 * notebook_kernel.MOST_OUTPUTS * notebook_kernel.LONGEST_TEXT
    assert "the end" in texts[-2]


@pytest.mark.parametrize("line", ["!exit {code}", "lines = !exit {code}"])
def test_a_shell_line_that_fails_fails_its_run(line, trained):
    body = f"code, score = 3 * (draw == 2), draw\n!false || true\n{line}"
    with pytest.raises(tb.RunError, match=r"Draw 2 failed .* a `!` line exited with code 3"):
        study_of(written("notebook", body)).run()
    assert trained == [1]
