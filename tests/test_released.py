"""What the release wrote keeps opening, and gives the numbers that it gave then."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, thornbench

import thornbench as tb

RELEASED = ROOT / "tests/released"
STUDIES = ["torch", "compiled", "table", "factory", "bc7d474/models", "a1a3630/table"]
# Claims on average settled too soon. A test below shows that `assume: normal` still gives these as they were.
CORRECTED = {"settled", "settles_at", "draws_until_settled", "needs_more_data", "caveats"}
WITHHELD = {"repeats", "could_miss"}  # given for fewer kinds of finding than they were
EXPERIMENTS = [
    f"{release}/{kind}" for release in ("bc7d474", "a1a3630") for kind in ("function", "command", "notebook")
]


def unpack(name):
    shutil.copytree(RELEASED / name, ".", dirs_exist_ok=True)
    Path("store").rename(".thornbench")
    for path in Path(".thornbench").rglob("draw-*"):  # git keeps no times, and these were written after their inputs
        os.utime(path)


def stored():
    return {path: path.read_bytes() for path in Path(".thornbench").rglob("draw-*")}


def assert_keeps(found, released, path="JSON"):
    """Keys may be added, and so may the pairs of further metrics. Nothing may go or change, but what was corrected."""
    if isinstance(released, dict):
        for key, value in released.items():
            if key == "masked" and ".pairs" in path:  # only a site masks
                continue
            assert key in found, f"{path}.{key} is gone"
            if key in WITHHELD and found[key] is None:
                continue
            if (
                key == "verdict"
                and ".pairs" in path
                and found[key] == "undecided"
                and (found["p_adjusted"] or 0) > 0.05
            ):
                continue  # a pair's verdict now allows for the other pairs
            is_default_wording = key == "statement" and "is the worst" in value
            if key not in CORRECTED and not is_default_wording:
                assert_keeps(found[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(found) == len(released) or path.endswith(".pairs"), path
        for place, pair in enumerate(zip(found[: len(released)], released, strict=True)):
            assert_keeps(*pair, f"{path}[{place}]")
    elif ".cohort.rows" in path and isinstance(released, str):  # a level is now spelt as the table spells it
        assert found.lower() == released.lower(), path
    else:
        assert found == (pytest.approx(released, rel=1e-9) if isinstance(released, float) else released), path


def assert_prints(done, released):
    assert done.returncode == 0, done.stderr
    assert_keeps(json.loads(done.stdout), json.loads(Path(released).read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", STUDIES + EXPERIMENTS)
def test_a_released_store_is_reused_and_its_json_keeps_every_value(name):
    unpack(name)
    before = stored()
    assert_prints(thornbench("run", "--json", "--scores", "again.csv"), "run.json")
    assert Path("again.csv").read_bytes() == Path("scores.csv").read_bytes()
    assert_prints(thornbench("plan", "--json"), "plan.json")
    assert_prints(thornbench("judge", "scores.csv", "--study", "study.yml", "--json"), "judge.json")
    assert stored() == before


@pytest.mark.parametrize("name", ["bc7d474/function", "bc7d474/models"])
def test_assuming_normal_draws_settles_and_plans_as_the_release_did(name, monkeypatch):
    monkeypatch.setitem(globals(), "CORRECTED", {"caveats"})
    unpack(name)
    for command in ("run", "plan"):
        assert_prints(thornbench(command, "--json", "--set", "assume=normal"), f"{command}.json")


@pytest.mark.parametrize("name", ["function", "bc7d474/compare", "a1a3630/compare"])
def test_a_released_store_of_a_scripts_functions_is_reused(name):
    unpack(name)
    before = stored()
    script = Path("script.py")  # `compare` now keeps a store only if it is named
    script.write_text(re.sub(r"(tb\.compare\(.*draws=\d)\)", r"\1, store='.thornbench')", script.read_text()))
    assert_prints(subprocess.run([sys.executable, "script.py"], capture_output=True, text=True), "run.json")
    assert stored() == before


@pytest.mark.parametrize("name", STUDIES)
def test_training_again_gives_the_released_scores(name):
    """If this fails, scores have changed. Mend that, or raise the result version of the part that changed."""
    results = tb.Study.load(RELEASED / name, {"store": Path("new").absolute()}).run()
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(results.scores_csv())), pd.read_csv(RELEASED / name / "scores.csv"), rtol=1e-5
    )


@pytest.mark.parametrize("path", sorted(RELEASED.glob("starters/*.yml")), ids=lambda path: path.stem)
def test_a_released_starters_study_file_opens(path):
    assert tb.Study.load(path).draws == 5
