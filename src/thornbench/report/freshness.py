"""Sphinx only notices edited pages. This notices everything else that a page's numbers depend on."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from thornbench.core.errors import InputError
from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import PACKAGE, digest, file_digest
from thornbench.report import launch
from thornbench.results import Results
from thornbench.study import Study

PACKAGES = ("jupyter-book", "sphinx-book-theme", "matplotlib", "seaborn", "scipy", "pandas", "sphinx-mathjax-offline")
OWN_FILES = ("draw.ipynb", "**/*.py", "*/*.js", "*/*.css", "*.csv", "data/*")


def of_results(study: Study, results: Results, book: Path) -> str:
    """The study and all that running it gave, the whole library, and the book's own code and data."""
    library = [path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    own = [path for pattern in OWN_FILES for path in book.glob(pattern)]
    # The dump is a string, because the order of claims matters and a digest sorts keys.
    return digest(
        study.model_dump_json(),
        launch.build_settings(),
        launch.repository(study),
        hashlib.sha256(pd.util.hash_pandas_object(results.table).to_numpy().tobytes()).hexdigest(),
        [results.design.model_dump(), results.notes, str(results.cohort), list(results.draw_labels.items())],
        [(run.notes, run.versions, run.notebook, run.diagnostics) for run in results.entries],
        [file_digest(file) for file in sorted([*library, *own]) if file.is_file()],
        list(map(version, PACKAGES)),
    )


def of_site(results: str, book: Path, project: Path) -> str:
    """With the names of the pages, so that a removed one leaves the site."""
    settings = [file_digest(path) for path in (project / "_config.yml", project / "_toc.yml") if path.is_file()]
    pages = [path for pattern in ("*.md", "*.ipynb") for path in book.rglob(pattern) if "_build" not in path.parts]
    return digest(results, settings, sorted(str(page.relative_to(book)) for page in pages))


@dataclass(frozen=True)
class Stamp:
    """Written only after success, so that whatever was interrupted is done again."""

    path: Path
    fingerprint: str

    @property
    def is_current(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() == self.fingerprint.encode()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def write(self) -> None:
        write_atomically(self.path, self.fingerprint.encode())


@dataclass(frozen=True)
class Memory:
    """What chapters have computed, and their executed code cells. It is emptied when the results change."""

    folder: Path

    def keep_only(self, fingerprint: str) -> None:
        stamp = Stamp(self.folder / "fingerprint", fingerprint)
        if not stamp.is_current:
            shutil.rmtree(self.folder, ignore_errors=True)
            stamp.write()

    def remember(self, key: object, compute: Callable[[], Any]) -> Any:
        path = self.folder / f"{digest(key)}.json"
        if not path.is_file():
            write_atomically(path, json.dumps(compute()).encode())
        return json.loads(path.read_bytes())


def clear_output(site: Path, doctrees: Path) -> None:
    """Only ever inside a folder called _build."""
    if site.parent.name != "_build":
        raise InputError(f"Refusing to clear {site}, which is not in a _build folder. Use: jupyter-book build book/")
    for folder in (site, doctrees, site.parent / "jupyter_execute"):
        if folder.parent == site.parent and folder.exists():
            shutil.rmtree(folder)
    site.mkdir(parents=True, exist_ok=True)
