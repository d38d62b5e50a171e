"""Start a build with changed parameters. They travel in the environment, to Sphinx and to its kernels."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from thornbench.config import studyfile
from thornbench.core.errors import InputError
from thornbench.study import Study

STUDY_VARIABLE = "THORNBENCH_STUDY"
SETTINGS_VARIABLE = "THORNBENCH_SETTINGS"


def open_study(path: str | Path | None = None, settings: str | Sequence[str] = ()) -> Study:
    """The study of the book being built, with this build's changes. Outside a build, the one in this folder."""
    path = path or os.environ.get(STUDY_VARIABLE) or studyfile.find(Path())
    if path is None:
        raise InputError("There is no study.yml or book/study.yml here. Name one with the parameter `study_file`.")
    own = [settings] if isinstance(settings, str) else settings
    return Study.load(path, [*json.loads(os.environ.get(SETTINGS_VARIABLE, "[]")), *own])


def require_jupyter_book_1() -> None:
    if not (found := version("jupyter-book")).startswith("1."):
        raise InputError(
            f"Jupyter Book {found} is installed, which ignores _config.yml and builds nothing. "
            'Install version 1: pip install "jupyter-book>=1.0.4,<2"'
        )


def project_folder(book: Path) -> Path:
    """Jupyter Book takes the nearest _config.yml at or above the book, and builds beside it."""
    folders = (book.absolute(), *book.absolute().parents)
    found = next((folder for folder in folders if (folder / "_config.yml").is_file()), None)
    if found is None or not (book / "study.yml").is_file():
        raise InputError(f"{book} is not a book: it needs study.yml, and _config.yml above it. Try: thornbench init")
    return found


def build_book(book: Path, settings: Sequence[str]) -> int:
    """Run `jupyter-book build`, showing only progress and faults, and give its exit code."""
    jupyter_book = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    environment = os.environ | {SETTINGS_VARIABLE: json.dumps(list(settings))}
    print("Building the book.", file=sys.stderr)
    command = [*jupyter_book, "build", "--quiet", str(book.absolute())]
    code = subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=False).returncode
    return code if code >= 0 else 1
