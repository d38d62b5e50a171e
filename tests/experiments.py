"""Studies of the user's own experiment."""

import json
from pathlib import Path

from projects import write_notebook

import thornbench as tb

RISES = {"rises": {"statistic": "score", "above": 0}}


def study_of(experiment, path="study.yml", **keys):
    Path(path).write_text(json.dumps({"experiment": experiment, "design": {"kind": "fresh"}, **keys}))
    return tb.Study.load(path)


def scores_of(study, **options):
    return study.run(**options).table["score"].tolist()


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
