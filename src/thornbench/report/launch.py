"""Start a build with changed parameters. They travel in the environment, to Sphinx and to its kernels."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from html import escape
from importlib.metadata import version
from pathlib import Path

from thornbench.config import studyfile
from thornbench.core.errors import InputError, RunError
from thornbench.studies.study import Study

STUDY_VARIABLE = "THORNBENCH_STUDY"
SETTINGS_VARIABLE = "THORNBENCH_SETTINGS"
QUICK = "long_run.quick=true"
JOBS_VARIABLE = "THORNBENCH_JOBS"
REPOSITORY_VARIABLE = "THORNBENCH_REPOSITORY"  # the workflows set it, since they know where they run


def open_study(path: str | Path | None = None, settings: str | Sequence[str] = ()) -> Study:
    """The study of the book being built, with this build's changes. Outside a build, the one in this folder."""
    path = path or os.environ.get(STUDY_VARIABLE) or studyfile.find(Path())
    if path is None:
        raise InputError("There is no study.yml or book/study.yml here. Name one with the parameter `study_file`.")
    own = [settings] if isinstance(settings, str) else settings
    return Study.load(path, [*own, *build_settings()])


def repository(study: Study) -> str | None:
    """The address that the site links to."""
    return study.repository or os.environ.get(REPOSITORY_VARIABLE) or None


def build_settings() -> list[str]:
    return json.loads(os.environ.get(SETTINGS_VARIABLE, "[]"))


def published_settings() -> list[str]:
    """This build's changes, with each path of this machine cut down to the file's name."""
    return [re.sub(r"""(?<=[=\s"'\[,])(?:[A-Za-z]:|~)?[/\\][^"',\]}]*[/\\]""", "", each) for each in build_settings()]


def notice(study: Study) -> str:
    """For the front page of a build that is not the book as its study file describes it."""
    changes = [f"<code>{escape(each)}</code>" for each in published_settings() if each != QUICK]
    sentences = []
    if changes:
        sentences.append(f"<strong>A changed build:</strong> {', '.join(changes)}.")
    if study.long_run.quick:
        sentences.append("<strong>A quick build:</strong> its long runs are cut short.")
    return f'<p class="thornbench-notice">{" ".join(sentences)}</p>' if sentences else ""


def require_jupyter_book_1() -> None:
    installed = version("jupyter-book")
    if not installed.startswith("1."):
        raise InputError(
            f"Jupyter Book {installed} is installed, which ignores _config.yml and builds nothing. "
            'Install version 1: pip install "jupyter-book>=1.0.4,<2"'
        )


def project_folder(book: Path) -> Path:
    """Jupyter Book takes the nearest _config.yml at or above the book, and builds beside it."""
    folders = (book.absolute(), *book.absolute().parents)
    project = next((folder for folder in folders if (folder / "_config.yml").is_file()), None)
    if project is None or not (book / "study.yml").is_file():
        raise InputError(f"{book} is not a book: it needs study.yml, and _config.yml above it. Try: thornbench init")
    return project


def build_book(book: Path, settings: Sequence[str], jobs: int = 1) -> None:
    """Run `jupyter-book build`, showing only progress and faults. It runs in this process, and so dies with it."""
    from jupyter_book.cli.main import build

    os.environ.update({SETTINGS_VARIABLE: json.dumps(list(settings)), JOBS_VARIABLE: str(jobs)})
    print("Building the book.", file=sys.stderr)
    with _standard_output_dropped():
        try:
            build.main(["--quiet", str(book.absolute())], standalone_mode=False)
        except RuntimeError as error:  # how Jupyter Book reports a bad table of contents, or a failure of Sphinx's
            raise RunError(" ".join(str(error).replace("==", "").split())) from None


@contextmanager
def _standard_output_dropped() -> Iterator[None]:
    """By its descriptor, which kernels inherit. Standard output is for the verdicts alone."""
    kept = os.dup(1)
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept, 1)
            os.close(kept)
