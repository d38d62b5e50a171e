"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import projects
import pytest
import site_checks
from helpers import ROOT

import thornbench as tb
from thornbury import manual

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", sorted(page for page in PAGES if blocks(page, language)), ids=lambda p: p.name
    )


def succeeds(*command):
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]


@pages_with("python")
def test_python_examples_run(page):
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    succeeds(sys.executable, "example.py")


@pages_with("yaml")
def test_study_examples_are_valid(page):
    for block in blocks(page, "yaml"):
        Path("study.yml").write_text(block, encoding="utf-8")
        assert tb.Study.load("study.yml").model_fields_set


@pages_with("sh")
def test_shell_examples_run(page, tmp_path):
    if page.name == "README.md":
        projects.story_alone(tmp_path)
        shutil.copytree(ROOT / "examples/notebook", "examples/notebook", ignore=shutil.ignore_patterns(".*"))
    # CI runs the make targets itself, and one of them is this test.
    succeeds("sh", "-ec", "\n".join(block for block in blocks(page, "sh") if not block.startswith("make")))


def test_the_example_chapter_builds(tmp_path):
    example = re.search(r"^````text\n(.*?)^````$", (ROOT / "docs/publish.md").read_text(), re.DOTALL | re.MULTILINE)[1]
    project = projects.starter(tmp_path / "study")
    (project / "book/data.md").write_text(f"# Example\n\n{example}")
    assert "of 5 draws, with 8 seeds a draw" in site_checks.words(projects.built(project), "data")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in manual.anchors(target.read_text(encoding="utf-8")), path


def test_the_site_and_the_readme_list_the_whole_manual_in_one_order():
    on_site = re.findall(r"file: manual/(?!changelog)(.*)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
    in_readme = re.findall(
        r"\(docs/(.*?)\.md\)", (ROOT / "README.md").read_text(encoding="utf-8").split("## Manual")[1]
    )
    assert on_site == in_readme and sorted(on_site) == sorted(page.stem for page in ROOT.glob("docs/*.md"))


def test_the_api_reference_names_everything_public():
    reference = (ROOT / "book/api.md").read_text(encoding="utf-8")
    assert [name for name in tb.__all__ if not re.search(rf"(thornbench\.|`){name}\b", reference)] == []


def test_every_member_in_the_api_reference_is_explained():
    reference = (ROOT / "book/api.md").read_text(encoding="utf-8")
    listed = re.findall(r"autoclass:: thornbench\.(\w+).*\n +:members:([^:]+?)\n *(?::|\n|`)", reference)
    members = [(owner, name) for owner, names in listed for name in re.findall(r"\w+", names)]
    assert ("Finding", "heterogeneity") in members
    assert [(owner, name) for owner, name in members if not getattr(getattr(tb, owner), name).__doc__] == []


def test_the_conda_environment_has_the_pins_that_pip_is_given():
    pins = [set(re.findall(r"\S+==\S+", (ROOT / name).read_text())) for name in ("constraints.txt", "environment.yml")]
    assert pins[0] and pins[0] == pins[1]
