"""No page may show a stale number, and a failure is a few lines that lose nothing."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import projects
import psutil
import pytest
import site_checks
from helpers import ROOT, thornbench
from projects import built, edit, jupyter_book
from site_checks import article, words


@pytest.fixture
def project(starter_project, tmp_path):
    return shutil.copytree(starter_project, tmp_path / "study")


def stored(project):
    return {path: path.stat().st_mtime_ns for path in (project / "book/.thornbench").rglob("*.gz")}


def counts(site):
    return {span["data-draws"] for span in article(site, "index").select("[data-draws]")} - {"1"}


def assert_short_failure(done, code, *phrases):
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr + done.stdout
    message = done.stderr[done.stderr.rindex("thornbench: ") :]
    assert len(message.splitlines()) <= 3 and all(phrase in message for phrase in phrases), message


def test_five_then_eight_then_three_draws(project):
    five = stored(project)
    site = built(project, "--draws", "8")
    assert counts(site) == {"8"} and "Draw 2 of 8" in words(site, "draws/draw-002")
    assert five.items() < stored(project).items()
    edit(project / "book/study.yml", "draws: 5", "draws: 3")
    site = built(project)
    assert counts(site) == {"3"} and set(site_checks.verdicts(site).values()) == {"undecided"}
    assert len(list((site / "draws").iterdir())) == 3
    assert site_checks.files_holding(site, "draw-004") == []
    assert len(stored(project)) == 8


def test_a_changed_parameter_lasts_for_one_build(project):
    before = words(project / "_build/html", "estimates")
    site = built(project, "--set", "data.ward_kept=1")
    assert site_checks.verdicts(site)["spread"] == "died" and "ward_kept: 1.0" in words(site, "provenance")
    assert "A changed build: data.ward_kept=1" in words(site, "index")
    program, *arguments = shlex.split(article(site, "each").pre.get_text())
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=project, capture_output=True, check=True)
    again, page = (nbformat.read(project / name, 4) for name in ("out.ipynb", "book/draws/draw-001.ipynb"))
    assert again.cells[-1].outputs[0].data == page.cells[-1].outputs[0].data
    assert words(built(project), "estimates") == before


def test_a_library_edit_reaches_every_page(project, tmp_path):
    library = shutil.copytree(ROOT / "src/thornbench", tmp_path / "library/thornbench")
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    site, pages = project / "_build/html", ("index", "draws/draw-001")
    before, trained = [words(site, page) for page in pages], stored(project)

    edit(library / "show/wording.py", "its true share", "its real share")
    assert "its real share" in words(built(project, env=environment), "index") and stored(project) == trained

    edit(library / "data/thornbury.py", "STEEPNESS = 4", "STEEPNESS = 2")
    edit(library / "data/source.py", "[int] = 1", "[int] = 2")
    built(project, env=environment)
    assert len(stored(project)) == 10
    assert all(
        words(site, page).replace("real share", "true share") != old for page, old in zip(pages, before, strict=True)
    )


def test_an_unchanged_build_runs_nothing(starter_project):
    made = [*starter_project.glob("book/draws/*.ipynb"), starter_project / "_build/html/estimates.html"]
    before = [path.stat().st_mtime_ns for path in made]
    built(starter_project)
    assert [path.stat().st_mtime_ns for path in made] == before


def test_two_cold_builds_give_the_same_pages_even_with_a_foreign_kernelspec_and_a_long_tmpdir(
    starter_project, tmp_path
):
    spec = tmp_path / "jupyter/kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false", "{connection_file}"], "display_name": "x", "language": "python"}))
    second = projects.starter(tmp_path / "deuxième {copie}")
    add_chapter(second, "print('ran ' + 'here')")
    (scratch := tmp_path / ("a long temporary folder " * 6).strip()).mkdir()
    site = built(second, env=os.environ | {"JUPYTER_PATH": str(tmp_path / "jupyter"), "TMPDIR": str(scratch)})
    assert "ran here" in words(site, "extra")
    for page in ("index", "estimates", "data", "provenance", "draws/draw-003"):
        assert str(article(site, page)) == str(article(starter_project / "_build/html", page))


def add_chapter(project, code):
    header = "---\nfile_format: mystnb\nkernelspec: {name: python3, display_name: Python 3}\n---\n"
    (project / "book/extra.md").write_text(f"{header}# Extra\n\n```{{code-cell}}\n{code}\n```\n")
    edit(project / "_toc.yml", "  - file: data\n", "  - file: data\n  - file: extra\n")


def test_a_chapter_runs_again_when_a_file_that_it_reads_has_changed_and_not_for_prose(project):
    add_chapter(project, "open('times', 'a').write('x')\nprint(open('../value.txt').read())")
    for value in ("old value", "new value"):
        (project / "value.txt").write_text(value)
        assert value in words(built(project), "extra")
    edit(project / "book/extra.md", "# Extra", "# Reworded")
    assert "Reworded" in words(built(project), "extra")
    assert (project / "book/times").read_text() == "xx"


def test_a_failed_chapter_fails_every_build(project):
    add_chapter(project, "1 / 0")
    for _ in range(2):
        assert_short_failure(jupyter_book(project), 1, "'extra'", "ZeroDivisionError")


@pytest.mark.parametrize(
    ("text", "code", "phrase"),
    [
        ("{result}`claims.sprad.tally`", 2, "sprad"),
        ("{result}`claims.spread.taly`", 2, "did you mean 'tally'"),
        ("{result}`claims.spread.held`", 2, "carries no count"),
        ("{% if clams %}x{% endif %}", 2, "clams"),
        ("[gone](gone.md)", 1, "gone"),
    ],
)
def test_a_wrong_name_in_a_chapter_fails_the_build(project, text, code, phrase):
    edit(project / "book/data.md", "# The data\n", f"# The data\n\n{text}\n")
    assert_short_failure(jupyter_book(project), code, phrase)


def test_a_result_typed_into_a_chapter_is_caught(project):
    assert site_checks.faults(project / "_build/html") == []
    edit(project / "book/data.md", "# The data\n", "# The data\n\nThe correlation was -0.89 (5 draws).\n")
    assert site_checks.faults(built(project)) == ["data.html: bare number in 'The correlation was -0.89 (5 draws).'"]


@pytest.mark.parametrize(
    ("code", "phrase"),
    [
        ("raise ValueError('no beds')", "no beds"),
        ("__import__('os')._exit(1)", "kernel died"),
        ("raise SystemExit(0)", "exited"),
    ],
)
def test_a_failed_draw_is_named_and_finished_ones_are_kept(project, code, phrase):
    edit(
        project / "book/draw.ipynb",
        '"results = run_draw',
        f'"if draw == 7: {code}\\n", "results = run_draw',
    )
    assert_short_failure(thornbench("build", "--draws", "8", cwd=project), 1, "draw 7", phrase)
    assert len(stored(project)) == 8


def test_bad_input_leaves_the_site_alone(project):
    assert_short_failure(thornbench("build", "--draws", "201", cwd=project), 2, "limit of 200")
    edit(project / "book/study.yml", "seeds: 8", "seds: 8")
    assert_short_failure(jupyter_book(project), 2, "study.yml", "'seds'", "'seeds'")
    assert counts(project / "_build/html") == {"5"}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_second_build_is_refused_and_a_killed_one_is_mended(project):
    gate = project / "reached"
    add_chapter(
        project, f"import os, time\nif 'STALL' in os.environ: open({str(gate)!r}, 'w').close(); time.sleep(120)"
    )
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    first = subprocess.Popen(
        [sys.executable, "-m", "thornbench", "build"], cwd=project, env=os.environ | {"STALL": "1"}, **options
    )
    try:
        while not gate.exists() and first.poll() is None:
            time.sleep(0.1)
        assert_short_failure(jupyter_book(project), 1, "Another build")
        children = psutil.Process(first.pid).children(recursive=True)
    finally:
        first.kill()
        first.wait()
    deadline = time.monotonic() + 60
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert children and not any(map(is_running, children))
    site = built(project)
    assert counts(site) == {"5"} and site_checks.broken_or_outside(site) == []


def test_the_notebook_runs_by_hand_and_refuses_a_misspelt_parameter(project):
    def papermill(*parameters):
        command = [Path(sys.executable).with_name("papermill"), "book/draw.ipynb", "out.ipynb", *parameters]
        return subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)

    assert papermill("-p", "draw", "7").returncode == 0
    assert "Draw 7 of 7" in (project / "out.ipynb").read_text() and len(stored(project)) == 6
    misspelt = papermill("-p", "drwa", "9")
    assert misspelt.returncode != 0 and "Unknown parameter 'drwa': did you mean 'draw'?" in misspelt.stderr


def test_build_prints_verdicts_and_writes_scores(project):
    done = thornbench("build", "--json", "--scores", "out.csv", cwd=project)
    downloads = project / "_build/html/downloads"
    assert json.loads(done.stdout) == json.loads((downloads / "verdicts.json").read_text())
    assert (project / "out.csv").read_bytes() == (downloads / "scores.csv").read_bytes()
