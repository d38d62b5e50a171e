"""Books to build in tests: a copy of the main one, and starters."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from helpers import ROOT, thornbench
from nbformat import v4

from thornbench.cli import main

JUPYTER_BOOK = [str(Path(sys.executable).with_name("jupyter-book")), "build", "book/"]
SMALL = "draws: 5\nseeds: 8\nmodel: {engine: compiled}\n"


def main_book(folder):
    shutil.copytree(ROOT / "book", folder / "book", ignore=shutil.ignore_patterns("draws", "manual", ".thornbench"))
    shutil.copytree(ROOT / "docs", folder / "docs")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, folder)
    edit(folder / "book/study.yml", "quick: false", "quick: true")
    return folder


def story_alone(folder):
    """The main book, with a bare title in place of each chapter that no parameter changes."""
    main_book(folder)
    for name in ("api", "bert", "leaderboard", "your-finding", "your-table"):
        (folder / f"book/{name}.md").write_text("# Unchanged")
    for page in folder.glob("docs/*.md"):  # with its sections, to which the manual's former addresses lead
        sections = re.findall(r"(?m)^##+ .*", page.read_text(encoding="utf-8"))
        page.write_text("\n\n".join(["# Unchanged", *sections]), encoding="utf-8")
    edit(folder / "book/study.yml", "engine: torch", "engine: compiled")
    return folder


def starter(folder, study=SMALL):
    assert main(["init", str(folder)]) == 0
    (folder / "book/study.yml").write_text(study, encoding="utf-8")
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def jupyter_book(folder, **options):
    return subprocess.run(JUPYTER_BOOK, cwd=folder, capture_output=True, text=True, check=False, timeout=900, **options)


def built(folder, *changes, **options):
    """The site after a build that must succeed: bare, or through `thornbench build` if there are changes."""
    done = thornbench("build", *changes, cwd=folder, **options) if changes else jupyter_book(folder, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return folder / "_build/html"


def write_notebook(path, parameters, *cells):
    tagged = [v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})] if parameters else []
    nbformat.write(
        v4.new_notebook(cells=[v4.new_markdown_cell("# Mine"), *tagged, *map(v4.new_code_cell, cells)]), path
    )
