"""What the release wrote keeps opening, and gives the numbers that it gave then."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import projects
import pytest
import site_checks
from helpers import ROOT, thornbench

RELEASED = ROOT / "tests/released"
STUDIES = ["torch", "compiled", "table", "factory", "bc7d474/models"]
# Claims on average settled too soon. A test below shows that `assume: normal` still gives these as they were.
CORRECTED = {"settled", "settles_at", "draws_until_settled", "needs_more_data", "caveats"}
EXPERIMENTS = ["bc7d474/function", "bc7d474/command", "bc7d474/notebook"]


def unpack(name):
    shutil.copytree(RELEASED / name, ".", dirs_exist_ok=True)
    Path("store").rename(".thornbench")


def stored():
    return {path: path.read_bytes() for path in Path(".thornbench").rglob("draw-*")}


def assert_keeps(found, released, path="JSON"):
    """Keys may be added, and so may the pairs of further metrics. Nothing may go or change, but what was corrected."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in found, f"{path}.{key} is gone"
            is_default_wording = key == "statement" and "is the worst" in value
            if key not in CORRECTED and not is_default_wording:
                assert_keeps(found[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(found) == len(released) or path.endswith(".pairs"), path
        for place, pair in enumerate(zip(found[: len(released)], released, strict=True)):
            assert_keeps(*pair, f"{path}[{place}]")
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


@pytest.mark.parametrize("name", ["function", "bc7d474/compare"])
def test_a_released_store_of_a_scripts_functions_is_reused(name):
    unpack(name)
    before = stored()
    assert_prints(subprocess.run([sys.executable, "script.py"], capture_output=True, text=True), "run.json")
    assert stored() == before


@pytest.mark.parametrize("name", STUDIES)
def test_training_again_gives_the_released_scores(name):
    """If this fails, scores have changed. Mend that, or raise the result version of the part that changed."""
    import thornbench as tb

    results = tb.Study.load(RELEASED / name, {"store": Path("new").absolute()}).run()
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(results.scores_csv())), pd.read_csv(RELEASED / name / "scores.csv"), rtol=1e-5
    )


@pytest.mark.parametrize("name", ["starter", "bc7d474/starter"])
def test_a_released_starter_book_builds(tmp_path, name):
    project = shutil.copytree(RELEASED / name, tmp_path / "starter")
    site = projects.built(project, "--seeds", "8", "--set", "model.engine=compiled")
    assert site_checks.verdicts(site)["spread"] == "survived"
    # The first starter's each.md has no table of claims, so there a card's link opens the top of that page.
    unanchored = [f"index.html has a broken link to each.html#claim-{place}" for place in (1, 2)]
    assert site_checks.faults(site) == (unanchored if name == "starter" else [])


def test_the_released_notebook_book_builds(tmp_path):
    project = shutil.copytree(RELEASED / "bc7d474/notebook-starter", tmp_path / "starter")
    site = projects.built(project, "--draws", "2")
    assert len(list(site.glob("draws/*.html"))) == 2
    assert "score: 1.25764" in (site / "draws/draw-001.html").read_text(encoding="utf-8")
