import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, thornbench
from patient_tables import COLUMNS, QUICK, SMALL_WORLD, extract

from thornbench import Study
from thornbench.cli import main
from thornbench.cli.options import DESIGN_HELP, PARTS
from thornbench.config.studyfile import to_yaml
from thornbench.designs.kinds import SPELLINGS
from thornbench.show import tables

V1 = ROOT / "tests/fixtures/v1"


def write_study(**keys):
    Path("study.yml").write_text(to_yaml({"seeds": 4, "data": SMALL_WORLD, "model": QUICK, **keys}), encoding="utf-8")


@pytest.fixture
def command(capsys):
    def run(line):
        return main(line.split()), *capsys.readouterr()

    write_study()
    return run


def test_results_and_progress_go_to_different_streams(command):
    code, out, err = command("run --draws 3 --seeds 2 --set claims.spread.above=3")
    assert code == 0
    assert "3 draws of 2 seeds" in out
    assert "above 3" in out
    assert "3/3" in err


@pytest.mark.parametrize("independent", [True, False])
def test_judging_the_scores_of_a_run_repeats_it(command, independent):
    extract().to_csv("patients.csv")
    claims = {
        "spread": {"statistic": "sd_ratio", "above": 1, "metric": "log_loss"},
        "inversion": {"statistic": "correlation", "below": 0, "metric": "brier", "found_on": 1},
        "wins": {"statistic": "advantage", "above": 0, "metric": "auroc"},
    }
    data = SMALL_WORLD if independent else {"kind": "table", "path": "patients.csv", **COLUMNS}
    write_study(data=data, claims=claims, baseline={"kind": "logistic"})
    _, out, err = command("run --json --scores out/scores.csv")
    ran, judged = json.loads(out), json.loads(command("judge out/scores.csv --study study.yml --json")[1])
    assert judged["claims"] == ran["claims"]
    assert all(claim["typical"]["low"] < claim["typical"]["high"] for claim in ran["claims"].values())
    assert judged["independent"] is ran["independent"] is independent
    assert ("Judge them with --study" not in err) is independent
    assert (
        Path("out/scores.csv").read_text().startswith("draw,seed,held_out,shifted,baseline_held_out,baseline_shifted")
    )


def test_a_study_of_a_regression_judges_its_scores_in_its_own_default_metric(command):
    generator, site = np.random.default_rng(0), np.repeat(["A", "B"], 300)
    x = generator.normal(size=600)
    y = x + generator.normal(size=600) * np.where(site == "A", 0.2, 0.6)
    pd.DataFrame({"x": x, "site": site, "y": y}).to_csv("t.csv")
    table = {"kind": "table", "path": "t.csv", "outcome": "y", "task": "regression", "features": ["x"]}
    data = table | {"shift": {"column": "site", "source": ["A"]}}
    write_study(data=data, model={"kind": "linear"}, seeds=1, claims={"worse": {"statistic": "gap", "above": 0}})
    ran = json.loads(command("run --json --scores scores.csv")[1])
    judged = json.loads(command("judge scores.csv --study study.yml --json")[1])
    assert (judged["metric"], judged["claims"]["worse"]["verdict"]) == ("rmse", "survived")
    assert judged["claims"] == ran["claims"]


@pytest.mark.parametrize("keys", [{"models": {"a": QUICK, "b": {"kind": "logistic"}}}, {"model": QUICK}])
def test_a_bare_precision_is_for_whatever_is_tested(command, keys):
    Path("study.yml").write_text(to_yaml({"seeds": 4, "data": SMALL_WORLD, **keys}))
    code, out, _ = command("plan --precision 0.05 --json")
    asked = [advice["precision"] for advice in json.loads(out)["claims"].values()]
    assert code == 0
    assert asked == ([0.05, 0.05] if "models" in keys else [1.05, 0.05])


def test_a_bare_precision_is_for_the_ranking_of_a_scores_file(command):
    runs = pd.DataFrame({"draw": range(6), "a": [0.8, 0.7, 0.9, 0.8, 0.7, 0.8], "b": [0.6, 0.7, 0.6, 0.5, 0.7, 0.6]})
    runs.melt("draw", var_name="model", value_name="score").to_csv("runs.csv", index=False)
    Path("study.yml").write_text("data: {kind: scores, path: runs.csv}\nmetric: accuracy")
    assert json.loads(command("plan --precision 0.05 --json")[1])["claims"]["a beats b"]["precision"] == 0.05


def test_notes_go_beside_a_csv_and_not_into_it(command):
    Path("runs.csv").write_text("draw,model,score\n1,a,0.5\n1,b,0.6\n2,a,\n2,b,0.7\n3,a,0.4\n3,b,0.8\n")
    caveats = json.loads(command("judge runs.csv --json")[1])["caveats"]
    _, out, err = command("judge runs.csv --format csv")
    assert [row["model"] for row in csv.DictReader(out.splitlines())] == ["a", "b"]
    assert caveats and all(f"Note: {caveat}" in err.splitlines() for caveat in caveats)


def test_a_missing_package_is_named_before_any_training(command, monkeypatch, trained):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    code, _, err = command("run --figure claims.pdf")
    assert (code, trained) == (2, [])
    assert "needs the package 'matplotlib'" in err


def test_the_help_names_every_design_and_table():
    assert (DESIGN_HELP, PARTS) == (SPELLINGS, tables.PARTS)


@pytest.fixture
def runs():
    """Two models on six test sets, where the first leads by about 1 with an SD of 0.1."""
    rows = pd.MultiIndex.from_product([range(8), [*"ab"], [*"uvwxyz"]], names=["draw", "model", "test"]).to_frame()
    noise = np.random.default_rng(0).normal(0, 0.07, len(rows))
    rows.assign(score=(rows["model"] == "b") + 1 + noise).to_csv("runs.csv", index=False)
    claims = "claims: {wins: {model: a, beats: b, test: u}}"
    Path("study.yml").write_text(f"data: {{kind: scores, path: runs.csv}}\nmetric: rmse\n{claims}\n")


@pytest.mark.parametrize("line", ["run", "judge runs.csv --study study.yml"])
def test_normal_draws_are_assumed_only_when_that_is_stated(command, runs, line):
    def settled(options=""):
        return json.loads(command(f"{line} --json {options}")[1])["settled"]

    assert (settled(), settled("--assume normal")) == (False, True)
    Path("study.yml").write_text(Path("study.yml").read_text() + "assume: normal")
    assert settled()
    assert "normal" in command(f"{line} --format csv")[2]


def test_a_smaller_lead_takes_more_draws_to_detect(command, runs):
    large, small = (json.loads(command(f"plan --json --detect {lead}")[1])["claims"]["wins"] for lead in (0.04, 0.02))
    assert 3.5 < small["draws_to_detect"] / large["draws_to_detect"] < 4.1


def test_details_and_the_overall_table(command, runs):
    assert command("run --details")[1] == f"{Study.load('.').run().details()}\n" != command("run")[1]
    rows = csv.DictReader(command("run --format csv --table overall")[1].splitlines())
    assert [(row["model"], float(row["mean_rank"])) for row in rows] == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(("expect", "exit_code"), [("died", 0), ("survived", 1)])
def test_check(command, expect, exit_code):
    write_study(claims={"huge": {"statistic": "gap", "above": 1, "expect": expect}})
    assert command("run --scores scores.csv")[0] == 0
    for line in ("run --check", "judge scores.csv --study study.yml --check"):
        code, out, err = command(line)
        assert code == exit_code
        assert "Died  huge" in out and "0 of 5 draws" in out
        assert ("Check failed: 'huge'" in err) == bool(exit_code)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.yml", "Cannot read absent.yml"),
        ("run --draws 0", "draws: should be"),
        ("run --seeds 0", "seeds: should be"),
        ("run --set data.ward_kpt=1", "did you mean 'ward_kept'"),
        ("run --jobs 0", "jobs should be"),
        ("run --check", "nothing to check"),
        ("run --scores study.yml", "name a .csv file"),
        ("judge absent.csv", "Cannot read"),
        ("judge study.yml", "study.yml, line 2"),
        ("judge study.yml --encoding klingon", "Unknown encoding 'klingon'"),
        ("run --details --json", "--details goes with the text"),
        ("run --table differences --format csv", "use --table pairs"),
        ("plan --precision fine", "write a number"),
        ("sweep --over data.ward_kept=0,2", "data.ward_kept: should be"),
        ("sweep --over seeds=2 --over seeds=3", "given twice"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(command, line, message):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["study.yml"]


def test_scores_never_overwrite_the_table(command):
    Path("patients.csv").write_text("precious")
    write_study(data={"kind": "table", "path": "patients.csv", **COLUMNS})
    assert command("run --scores patients.csv")[0] == 2
    assert Path("patients.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("option", "name"), [("--scores", "data.csv"), *(("--figure", f"it.{kind}") for kind in ("pdf", "svg", "png"))]
)
def test_an_output_replaces_an_earlier_one_and_nothing_else(command, option, name):
    Path(name).write_text("x\n0.1\n")
    code, out, err = command(f"run {option} {name}")
    assert (code, out, Path(name).read_text()) == (2, "", "x\n0.1\n")
    assert "Name another file" in err
    Path(name).unlink()
    assert command(f"run {option} {name}")[0] == 0
    earlier = Path(name).read_bytes()
    assert command(f"run --draws 6 {option} {name}")[0] == 0
    assert Path(name).read_bytes() != earlier


def test_a_long_file_of_scores_is_replaced_too(command):
    write_study(models={"a": QUICK, "b": {"kind": "logistic"}}, claims={})
    assert [command("run --scores scores.csv")[0] for _ in range(2)] == [0, 0]
    assert Path("scores.csv").read_text().startswith("draw,seed,model,test")


def test_a_metric_of_ones_own_can_be_called_fitted_or_held_out(command):
    pd.DataFrame({"draw": range(10), "score": np.linspace(0.3, 0.4, 10)}).to_csv("runs.csv", index=False)

    def width(options):
        (level,) = json.loads(command(f"judge runs.csv --design resplit:900:100 --json {options}")[1])["summary"]
        return level["high"] - level["low"]

    assert width("--metric bleu --fitted false") == pytest.approx(width("--metric auroc"))
    assert width("--metric slope --fitted true") / width("--metric auroc") == pytest.approx(
        (9.1 / (0.1 + 1 / 9)) ** 0.5
    )


def test_a_failed_run_is_exit_1(command):
    code, out, err = command("run --set data.train=2")
    assert (code, out) == (1, "")
    assert "all have one outcome" in err


def test_an_interruption_says_what_is_kept(command, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Study, "run", interrupt)
    code, _, err = command("run")
    assert code == 130
    assert "Finished draws are kept" in err


def test_sweep_sends_each_note_once_to_standard_error(command):
    Path("scores.csv").write_text("draw,score\n1,0.7\n2,0.8\n3,0.9\n", encoding="utf-8")
    claims = {"good": {"statistic": "score", "above": 0.5}}
    Path("study.yml").write_text(to_yaml({"data": {"kind": "scores", "path": "scores.csv"}, "claims": claims}), "utf-8")
    _, out, err = command("sweep --over claims.good.above=0.1,0.2")
    assert len(out.splitlines()) == 3
    assert err.count("Note: A higher score is assumed to be better") == 1


def test_sweep_keeps_a_formula_as_text(command):
    write_study(claims={"=1+1": {"statistic": "gap", "above": -1}})
    rows = list(csv.DictReader(command("sweep --over data.ward_kept=-1,1")[1].splitlines()))
    assert [(row["data.ward_kept"], row["claim"], row["held"]) for row in rows] == [
        ("-1", "'=1+1", "5"),
        ("1", "'=1+1", "5"),
    ]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "pandas", "pydantic"}), (["judge", V1 / "scores.csv"], set())],
)
def test_quick_commands_import_nothing_heavy(arguments, unwanted):
    line = [sys.executable, "-X", "importtime", "-m", "thornbench", *arguments]
    report = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert "thornbench" in imported
    assert not imported & {"torch", "numba", "seaborn", "matplotlib", "sklearn", "papermill", "distributed", *unwanted}


def test_output_is_utf8_in_any_locale():
    write_study(claims={"łódź": {"statistic": "gap", "above": 0}})
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = thornbench("judge", V1 / "scores.csv", "--study", "study.yml", "--json", env=environment, encoding="utf-8")
    assert list(json.loads(done.stdout)["claims"]) == ["łódź"]


def test_the_stroke_example_is_a_study_that_check_can_use():
    study = Study.load(ROOT / "examples/stroke-trial")
    assert all(claim.expect for claim in study.claims.values())
    assert "Open Data Commons Attribution" in study.data.credit


def test_judging_scores_imports_nothing_that_trains():
    code = "import sys; from thornbench.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code, "judge", V1 / "scores.csv"], capture_output=True, text=True)
    modules = set(done.stderr.split())
    assert "thornbench.studies.judging" in modules
    assert not modules & {f"thornbench.{name}" for name in ("store", "running", "experiments", "models", "usercode")}
    assert not modules & {"sklearn", "torch", "psutil", "tqdm", "scipy.stats", "scipy.sparse"}
