"""Sphinx only notices edited pages. This notices everything else that a page's numbers depend on."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from thornbench.core.errors import InputError
from thornbench.core.files import write_atomically
from thornbench.core.fingerprint import PACKAGE, digest, file_digest, watched_digest
from thornbench.judged.values import every_run
from thornbench.report import launch
from thornbench.results import Results
from thornbench.store.watch import MISSING, Watch
from thornbench.studies.study import Study
from thornbench.usercode import names, packages

PACKAGES = ("jupyter-book", "sphinx-book-theme", "matplotlib", "seaborn", "scipy", "pandas", "sphinx-mathjax-offline")
OWN_FILES = ("draw.ipynb", "**/*.py", "*/*.js", "*/*.css", "*.csv", "data/*")
_MARKDOWN_CELL = re.compile(
    r"^(?P<fence>```+|:::+) *\{code-cell\}[^\n]*\n(:[\w-]+:[^\n]*\n|---\n.*?^---\n)*(?P<source>.*?)^(?P=fence)",
    re.MULTILINE | re.DOTALL,
)


def of_results(study: Study, results: Results, book: Path) -> str:
    """A fingerprint of the study, all that running it gave, the whole library, and the book's own code and data."""
    library = [path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    own = [path for pattern in OWN_FILES for path in book.glob(pattern)]
    # The dump is a string, because the order of claims matters and a digest sorts keys.
    return digest(
        study.model_dump_json(),
        launch.build_settings(),
        launch.repository(study),
        hashlib.sha256(pd.util.hash_pandas_object(results.table).to_numpy().tobytes()).hexdigest(),
        [results.design.model_dump(), results.notes, str(results.cohort), list(results.draw_labels.items())],
        [(run.notes, run.versions, run.notebook, run.diagnostics) for run in every_run(results)],
        [watched_digest(file) for file in sorted([*library, *own]) if file.is_file()],
        list(map(version, PACKAGES)),
    )


class CellInputs:
    """All that the chapters' code cells could read, by the rule for a study's runs. Make it before they run."""

    def __init__(self, book: Path, store: Path | None, build: Path) -> None:
        cells = [cell for page in _pages(book) for cell in _code_cells(page)]
        root = store if store and store.is_dir() else build / ".watched"  # the store knows what the runs wrote
        root.mkdir(parents=True, exist_ok=True)
        self._watch = Watch(root, book / "study.yml")
        self._folders = [self._watch.folder] if cells else []
        self._homes = list(dict.fromkeys(page.parent.resolve() for page in _pages(book)))
        self._texts = {text for cell in cells for text in names.texts_in_cell(cell)}
        self._states = self._look()
        imported = sorted(text.removesuffix(".py") for text in self._texts if re.fullmatch(r"\w+\.py", text))
        self.fingerprint = digest(self._states, list(filter(None, map(packages.version, imported))))

    def leave_out_what_they_wrote(self) -> None:
        """Call once they have run, so that their own outputs make no later build stale."""
        self._watch.look_afresh()
        changed = self._look().items() ^ self._states.items()
        self._watch.blame_runs({name: self._states.get(name, MISSING) for name, _ in changed})
        self._watch.save()

    def _look(self) -> dict[str, str]:
        return self._watch.look(self._folders, self._texts, self._homes)


def _pages(book: Path) -> list[Path]:
    pages = (path for pattern in ("*.md", "*.ipynb") for path in book.rglob(pattern))
    return sorted(page for page in pages if not {"_build", ".ipynb_checkpoints"} & set(page.relative_to(book).parts))


def _code_cells(page: Path) -> list[str]:
    """The source of each cell that Sphinx will run. Papermill has run those of the draws' pages."""
    if page.parent.name == "draws" or page.name == "draw.ipynb":
        return []
    text = page.read_text(encoding="utf-8", errors="replace")
    if page.suffix == ".md":
        return [cell["source"] for cell in _MARKDOWN_CELL.finditer(text)]
    try:
        return ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError):  # Sphinx will say so, if it is a chapter
        return []


def of_site(results: str, book: Path, project: Path) -> str:
    """A fingerprint that adds the book's settings and the names of its pages, so that a removed one leaves the site."""
    settings = [file_digest(path) for path in (project / "_config.yml", project / "_toc.yml") if path.is_file()]
    return digest(results, settings, [str(page.relative_to(book)) for page in _pages(book)])


@dataclass(frozen=True)
class Stamp:
    """A fingerprint on disk. It is written only after success, so that whatever was interrupted is done again."""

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
    """A folder of what chapters have computed, which is emptied when its fingerprint changes."""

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
    """Delete the built site, but only ever inside a folder called _build."""
    if site.parent.name != "_build":
        raise InputError(f"Refusing to clear {site}, which is not in a _build folder. Use: jupyter-book build book/")
    for folder in (site, doctrees, site.parent / "jupyter_execute"):
        if folder.parent == site.parent and folder.exists():
            shutil.rmtree(folder)
    site.mkdir(parents=True, exist_ok=True)
