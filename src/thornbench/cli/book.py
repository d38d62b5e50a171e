"""`build` and `init`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from thornbench.cli import judge, output
from thornbench.cli import options as shared
from thornbench.core.errors import InputError


def register(commands: Any) -> None:
    parser = shared.command(commands, build, "Build the book, with parameters changed for this build")
    shared.add_changes(parser)
    output.add_outputs(parser)
    parser.add_argument("book", nargs="?", type=Path, default=Path("book"), help="default: book")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use, or -1 for all")
    parser.add_argument("--quick", action="store_true", help="shrink the long runs, for drafts and tests")

    parser = shared.command(commands, init, "Write a study and a book of your own")
    parser.add_argument("folder", type=Path)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--scores", type=Path, metavar="FILE.csv", help="report on this scores file alone")
    source.add_argument("--notebook", type=Path, metavar="FILE.ipynb", help="run this notebook once a draw")
    judge.add_reading_options(parser)


def build(options: Namespace) -> int:
    from thornbench.report import launch
    from thornbench.study import Study

    launch.require_jupyter_book_1()
    site = launch.project_folder(options.book) / "_build" / "html"
    settings = shared.settings(options) + (["long_run.quick=true"] if options.quick else [])
    study = Study.load(options.book / "study.yml", settings)
    output.require_outputs(study, options)
    launch.build_book(options.book, settings, options.jobs)
    code = output.deliver(study.run(), options)
    print(f"\nThe book is built: {site / 'index.html'}", file=sys.stderr)
    return code


def init(options: Namespace) -> int:
    from thornbench.report import starter

    own: starter.Files = {}
    if options.scores:
        own = starter.for_scores(judge.study_of(options, options.scores))
    else:
        keys = judge.study_keys(options, Path())
        if options.study or set(keys.pop("data")) - {"kind", "path"} or (keys and not options.notebook):
            raise InputError("Those options say how to read scores. Add --scores FILE, or leave them out.")
        own = starter.for_notebook(options.notebook, options.folder, keys) if options.notebook else {}
    for line in starter.write_starter(options.folder, own):
        print(line)
    return 0
