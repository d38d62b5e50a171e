"""Books to build in tests: a copy of the main one, and starters."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, thornbench
from nbformat import v4

from thornbench import Study
from thornbench.cli import main

JUPYTER_BOOK = [str(Path(sys.executable).with_name("jupyter-book")), "build", "book/"]
SMALL = "draws: 5\nseeds: 8\nmodel: {engine: compiled}\n"


def published_table(name):
    """The folder of one of the tables that `make data` gets. Without it, the test is skipped."""
    if not (ROOT / "book/data" / name).is_file():
        pytest.skip(f"it needs book/data/{name}, which `make data` downloads")
    return ROOT / "book/data"


def invented_tables(folder):
    """Random scores, under the names and in the shapes of the tables that `make data` gets."""
    generator = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "book/data/bert.yml", folder)
    columns = list(Study.load(folder / "bert.yml").data.columns.tests.values())
    spreads = np.geomspace(0.002, 0.1, len(columns))
    runs = pd.DataFrame(generator.normal(0.5, spreads, (40, len(columns))).round(5), columns=columns)
    runs[columns[-1]] = 1
    runs.rename(index="Run {}".format).to_csv(folder / "bert_100_runs.csv", index_label="Run")

    chances = np.linspace(0.7, 0.3, 40) + generator.uniform(-0.2, 0.2, (300, 1))
    answers = pd.DataFrame(generator.binomial(1, chances)).add_prefix("model-")
    labels = pd.DataFrame({"question": [f"q{n}" for n in answers.index], "task": list("abcdef") * 50, "category": "x"})
    labels.join(answers).to_csv(folder / "livebench_scores.csv", index=False)
    return folder


def main_book(folder):
    """With invented tables, so that it is the same book whether or not `make data` has been run."""
    book_without_tables(folder)
    invented_tables(folder / "book/data")
    return folder


def book_without_tables(folder):
    ignored = shutil.ignore_patterns("draws", "manual", ".thornbench", "*.csv", "__pycache__")
    shutil.copytree(ROOT / "book", folder / "book", ignore=ignored)
    shutil.copytree(ROOT / "docs", folder / "docs")
    for name in ("_config.yml", "_toc.yml", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    edit(folder / "book/study.yml", "quick: false", "quick: true")
    return folder


def story_alone(folder):
    """The main book without its tables, and with a bare title in place of the manual and the tours."""
    book_without_tables(folder)
    for name in ("api", "your-finding", "your-table"):
        (folder / f"book/{name}.md").write_text("# Unchanged")
    for page in (*folder.glob("docs/*.md"), folder / "CHANGELOG.md"):
        page.write_text("# Unchanged")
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
