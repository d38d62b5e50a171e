"""Printing, saving and checking verdicts. Results go to standard output and everything else to standard error."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from thornbench.cli.options import add_json
from thornbench.core.errors import InputError

if TYPE_CHECKING:
    from thornbench.results import Results
    from thornbench.study import Study

FIGURES = (".pdf", ".svg", ".png")


def add_verdicts(parser: ArgumentParser) -> None:
    add_json(parser)
    formats = ["text", "json", "markdown", "latex", "csv"]
    parser.add_argument("--format", choices=formats, type=str.lower, help="how to print the results (default: text)")
    parts = ["claims", "levels", "pairs"]
    parser.add_argument("--table", choices=parts, help="only this part, in markdown, latex, csv or the figure")
    parser.add_argument("--figure", type=Path, metavar="FILE.pdf", help="also draw the results, as PDF, SVG or PNG")
    parser.add_argument("--check", action="store_true", help="exit 1 unless each verdict is the claim's `expect`")
    parser.add_argument("--settled", action="store_true", help="with --check, also fail on a provisional verdict")


def add_outputs(parser: ArgumentParser) -> None:
    add_verdicts(parser)
    parser.add_argument("--scores", type=Path, metavar="FILE.csv", help="also write the scores")


def require_expectations(study: "Study", options: Namespace) -> None:
    """Refuse before any work what could only fail after it, among the options of `add_verdicts`."""
    if options.settled and not options.check:
        raise InputError("--settled goes with --check. To draw until the claims are settled, use --until-settled.")
    if options.check and not any(claim.expect for claim in study.claims.values()):
        raise InputError("--check has nothing to check. Give a claim an `expect`, such as `expect: survived`.")
    if options.json and options.format not in (None, "json"):
        raise InputError(f"--json and --format {options.format} ask for different things. Remove one.")
    if options.table and not options.figure and options.format not in ("markdown", "latex", "csv"):
        raise InputError("--table needs --figure, or --format markdown, latex or csv.")
    if options.figure and (options.figure.suffix.lower() not in FIGURES or options.figure.is_dir()):
        raise InputError(f"--figure {options.figure}: name a file that ends in {', '.join(FIGURES)}.")


def require_outputs(study: "Study", options: Namespace) -> None:
    """The same for the options of `add_outputs`."""
    require_expectations(study, options)
    if options.scores:
        table = getattr(study.data, "path", None)
        is_input = table and options.scores.resolve() == table.resolve()
        if is_input or options.scores.is_dir() or options.scores.suffix.lower() != ".csv":
            raise InputError(f"--scores {options.scores}: name a .csv file that the study does not read.")


def deliver(results: "Results", options: Namespace) -> int:
    from thornbench.core.files import write_atomically

    if options.scores:
        write_atomically(options.scores, results.scores_csv().encode())
        if not results.design.independent:
            shared = f"These scores are of {results.unit}s that share data."
            print(f"{shared} Judge them with --study, which widens the intervals.", file=sys.stderr)
    return report(results, options)


def report(results: "Results", options: Namespace) -> int:
    from thornbench.core.files import to_csv, write_atomically
    from thornbench.results import CheckError

    shown = {
        "text": lambda: str(results),
        "json": results.to_json,
        "markdown": lambda: results.to_markdown(options.table),
        "latex": lambda: results.to_latex(options.table),
        "csv": lambda: to_csv(results.to_frame(options.table)),
    }
    print(shown[options.format or ("json" if options.json else "text")]().removesuffix("\n"))
    if options.figure:
        write_atomically(options.figure, results.figure_file(options.figure.suffix[1:].lower(), options.table))
    try:
        if options.check:
            results.check(options.settled)
    except CheckError as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0
