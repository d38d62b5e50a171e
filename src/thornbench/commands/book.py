"""`build` and `init`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from thornbench.commands import options as shared
from thornbench.commands import output


def register(commands: Any) -> None:
    parser = shared.command(commands, build, "Build the book, with parameters changed for this build")
    shared.add_changes(parser)
    output.add_outputs(parser)
    parser.add_argument("book", nargs="?", type=Path, default=Path("book"), help="default: book")
    parser.add_argument("--quick", action="store_true", help="shrink the long runs, for drafts and tests")

    parser = shared.command(commands, init, "Write a study and a book of your own")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scores", type=Path, metavar="FILE.csv", help="report on this scores file alone")


def build(options: Namespace) -> int:
    from thornbench.report import launch
    from thornbench.study import Study

    launch.require_jupyter_book_1()
    site = launch.project_folder(options.book) / "_build" / "html"
    settings = shared.settings(options) + (["long_run.quick=true"] if options.quick else [])
    study = Study.load(options.book / "study.yml", settings)
    output.require_outputs(study, options)
    launch.build_book(options.book, settings)
    code = output.deliver(study.run(), options)
    print(f"\nThe book is built: {site / 'index.html'}", file=sys.stderr)
    return code


def init(options: Namespace) -> int:
    from thornbench.report.starter import write_starter

    for line in write_starter(options.folder, options.scores):
        print(line)
    return 0
