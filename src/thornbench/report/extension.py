"""The steps of a build: check the study, run the draws, then let Sphinx run the chapters."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from thornbench.config.schema import Schema
from thornbench.core import limits
from thornbench.core.errors import INTERRUPTED, InputError, RunError, ThornbenchError
from thornbench.experiments import notebook_kernel as kernel
from thornbench.report import blocks, contained, draw_pages, freshness, launch, markup, mathematics, theme
from thornbench.report.about import About
from thornbench.report.freshness import Stamp
from thornbench.report.publication import publish
from thornbench.results import Results
from thornbench.store.reuse import vouch_for_checked_runs

BEFORE_OTHER_LISTENERS = 400  # such as those that read the table of contents, and collect images
NAMES_EVENT = "thornbench-names"  # a book's own extension answers it with more names for its chapters


@contextmanager
def reporting() -> Iterator[None]:
    """Stop in a few lines. Sphinx and Jupyter Book would each add a traceback to anything but SystemExit."""
    try:
        yield
    except ThornbenchError as error:
        print(f"\nthornbench: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None
    except KeyboardInterrupt:
        print("\nthornbench: interrupted. Finished draws are kept; build again to continue.", file=sys.stderr)
        raise SystemExit(INTERRUPTED) from None


class Build(logging.Handler):
    """One build. It also collects Sphinx's warnings: a broken link or directive is a failed chapter."""

    def __init__(self, app: Any) -> None:
        super().__init__(logging.WARNING)
        self.app = app
        self.book, self.site = Path(app.srcdir), Path(app.outdir)
        self.memory = freshness.Memory(self.site.parent / ".computed")
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        from sphinx.util.logging import is_suppressed_warning

        extra = record.__dict__  # Sphinx adds these keys only to the warnings that have them
        # A user's notebook was not written for Sphinx. Its faults are listed, and do not stop the build.
        if self.study.notebook and re.search(r"draws[/\\]", f"{extra.get('location')} {record.getMessage()}"):
            return
        if not is_suppressed_warning(
            extra.get("type", ""), extra.get("subtype", ""), self.app.config.suppress_warnings
        ):
            self.warnings.append(record.getMessage().strip().partition("\n")[0])

    def names(self) -> Mapping[str, Any]:
        from thornbench.report import facts

        names = facts.names(self.study, self.results)
        for more in self.app.emit(NAMES_EVENT, self.study, self.results):
            names |= more
        return names

    @reporting()
    def start(self, app: Any, config: Any) -> None:
        project = launch.project_folder(self.book)
        self._lock()
        os.environ[launch.STUDY_VARIABLE] = str(self.book / "study.yml")
        self.study = launch.open_study()
        self.results = publish(self.study, self._run())
        About(self.study, self.results).require_known_names()
        vouch_for_checked_runs()
        kernel.prefer_own_kernel(self.site.parent / ".jupyter")

        pages = Stamp(self.book / "draws" / ".fingerprint", freshness.of_results(self.study, self.results, self.book))
        if not (pages.is_current and all(path.exists() for path in draw_pages.page_paths(self.book, self.results))):
            pages.remove()
            draw_pages.write_pages(self.book, self.study, self.results)
            pages.write()

        self.cell_inputs = freshness.CellInputs(self.book, self.study.store, self.site.parent)
        of_cells = pages.fingerprint + self.cell_inputs.fingerprint
        self.stamp = Stamp(self.site / ".fingerprint", freshness.of_site(of_cells, self.book, project))
        if not self.stamp.is_current:
            from thornbench.report import provenance

            freshness.clear_output(self.site, Path(app.doctreedir))
            provenance.write_downloads(self.study, self.results, self.site)
        self.stamp.remove()
        self.memory.keep_only(pages.fingerprint)
        executed = freshness.Memory(self.memory.folder / "cells")
        executed.keep_only(of_cells)
        config.nb_execution_cache_path = str(executed.folder / "notebooks")

        if (project / "_toc.yml").is_file():
            config.external_toc_path = (project / "_toc.yml").as_posix()
        if not blocks.paged_draws(self.results):  # the table of contents asks for pages that there are none of
            config.suppress_warnings = [*config.suppress_warnings, "etoc.glob"]
        theme.configure(app, self.study.title, launch.notice(self.study), launch.repository(self.study))
        logging.getLogger("sphinx").addHandler(self)

    def _lock(self) -> None:
        """The operating system releases it, even after kill -9."""
        (self.book / "draws").mkdir(exist_ok=True)
        self.folder_lock = FileLock(self.book / "draws" / ".lock", timeout=0)
        try:
            self.folder_lock.acquire()
        except Timeout:
            raise RunError("Another build is running in this folder. Wait for it to end, then build again.") from None

    def _run(self) -> Results:
        """Once, before any page: it checks the stored draws, and may train them again."""
        if not (self.study.notebook or (self.book / "draw.ipynb").is_file()):
            raise InputError(f"{self.book / 'draw.ipynb'} is missing. `thornbench init` writes one.")
        judged = self.study.run() if self.study.scores_file else None
        draws = judged.draws if judged else self.study.draws
        if draws > limits.BOOK_DRAWS and (not judged or blocks.paged_draws(judged)):
            raise InputError(
                f"{draws:,} draws are over the limit of {limits.BOOK_DRAWS} in a book, where each is a page. "
                "Lower `draws`, or use `thornbench run`."
            )
        return judged or self.study.run(jobs=int(os.environ.get(launch.JOBS_VARIABLE, 1)))

    def contain_notebook(self, app: Any, doctree: Any) -> None:
        if self.study.notebook and app.env.docname.startswith("draws/"):
            mathematics.restore_prices(doctree)
            contained.contain(doctree, self.study.notebook.parent, app.env)

    @reporting()
    def require_executed(self, app: Any, _doctree: Any) -> None:
        page = app.env.docname
        execution = app.env.nb_metadata.get(page, {}).get("exec_data")
        if execution and not execution["succeeded"]:
            lines = re.sub(r"\x1b\[[\d;]*m", "", execution["traceback"]).strip().splitlines()
            raise RunError(f"Chapter '{page}' failed: {lines[-1][:600]}")

    @reporting()
    def finish(self, _app: Any, failure: Exception | None) -> None:
        logging.getLogger("sphinx").removeHandler(self)
        self.cell_inputs.leave_out_what_they_wrote()
        if failure is None and self.warnings:
            raise RunError(f"The book has faults, listed above with their pages. The first: {self.warnings[0]}")
        if failure is None:
            self.stamp.write()
        self.folder_lock.release()


def _signature_from_keys(_app: Any, _what: str, _name: str, thing: Any, *_: Any) -> tuple[str, None] | None:
    """For the API reference: a study class takes its keys, which its real signature does not show."""
    if not (isinstance(thing, type) and issubclass(thing, Schema)):
        return None
    written = [field.alias or name for name, field in thing.model_fields.items()]
    keys = [name for name in written if name not in (*thing.positional, "kind")]
    arguments = [*thing.positional, "*", *keys] if keys else thing.positional
    return f"({', '.join(arguments)})", None


def _keep_quotes_straight(_app: Any, _domain: str, _kind: str, description: Any) -> None:
    """For the API reference: docstrings quote values that a reader will copy into code."""
    description["support_smartquotes"] = False


def setup(app: Any) -> dict[str, Any]:
    build = Build(app)
    app.add_event(NAMES_EVENT)
    app.setup_extension("sphinx.ext.githubpages")
    app.setup_extension("sphinx.ext.autodoc")
    app.setup_extension("sphinx.ext.napoleon")
    mathematics.register(app)
    markup.register(app, markup.Chapters(build.names, build.memory.remember), reporting)
    app.connect("config-inited", build.start, priority=BEFORE_OTHER_LISTENERS)
    app.connect("doctree-read", build.contain_notebook, priority=BEFORE_OTHER_LISTENERS)
    app.connect("doctree-read", build.require_executed)
    app.connect("autodoc-process-signature", _signature_from_keys)
    app.connect("object-description-transform", _keep_quotes_straight)
    app.connect("html-page-context", theme.finish_page, priority=900)
    app.connect("build-finished", build.finish, priority=900)
    return {"parallel_read_safe": False}
