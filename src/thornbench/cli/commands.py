"""The commands and what they do. Results go to standard output and everything else to standard error.

Each imports what it needs when it runs, so that `--help` is quick.
"""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thornbench.cli import options as shared
from thornbench.core.errors import InputError

if TYPE_CHECKING:
    from thornbench.results import Results
    from thornbench.study import Study

FIGURES = (".pdf", ".svg", ".png")


def register(commands: Any) -> None:
    parser = shared.command(commands, run, "Train the missing draws and print the verdicts")
    shared.add_training(parser)
    shared.add_outputs(parser)
    parser.add_argument(
        "--until-settled", action="store_true", help="stop before --draws once every claim is settled, or none can be"
    )
    parser.add_argument("--retrain", action="store_true", help="set the stored draws aside, and train them again")
    parser.add_argument("--reuse", action="store_true", help="accept stored draws that a change has put in doubt")

    parser = shared.command(commands, plan, "Say how many draws, questions or seeds would settle each claim")
    shared.add_training(parser)
    shared.add_json(parser)
    width = "the half-width wanted, such as 0.05; for a ratio, 0.05 and 1.05 both mean 5%%"
    lead = "also say how many draws or questions would find a lead of this size, with a chance of 80%%"
    parser.add_argument("--detect", type=float, metavar="LEAD", help=lead)
    parser.add_argument("--precision", action="append", default=[], metavar="[CLAIM=]WIDTH", help=width)

    parser = shared.command(commands, sweep, "Print, as CSV, the verdicts over a grid of parameters")
    shared.add_training(parser)
    parser.add_argument("--over", action="append", required=True, metavar="KEY=A,B,…", help="an axis, as in seeds=5,20")

    parser = shared.command(commands, screen, "Resample one draw's test sets, and warn of claims that are fragile")
    shared.add_study(parser)
    shared.add_json(parser)
    parser.add_argument("--draw", type=int, default=1, metavar="N", help="which draw (default: 1)")
    parser.add_argument("--resamples", type=int, default=1000, metavar="N", help="how many resamples (default: 1000)")

    parser = shared.command(commands, judge, "Print verdicts on scores made elsewhere")
    parser.add_argument("scores", type=Path, help="a table of runs, long or wide")
    shared.add_reading(parser)
    shared.add_verdicts(parser)

    parser = shared.command(commands, build, "Build the book, with parameters changed for this build")
    shared.add_changes(parser)
    shared.add_outputs(parser)
    parser.add_argument(
        "book", nargs="?", type=Path, default=Path("book"), help="the folder of the chapters (default: book)"
    )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use, or -1 for all")
    parser.add_argument("--quick", action="store_true", help="shrink the long runs, for drafts and tests")

    parser = shared.command(commands, init, "Write a study and a book of your own")
    parser.add_argument("folder", type=Path, help="where to write them; files that are there are kept")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--scores", type=Path, metavar="FILE.csv", help="report on this scores file, which is copied whole"
    )
    source.add_argument("--notebook", type=Path, metavar="FILE.ipynb", help="run this notebook once a draw")
    shared.add_reading(parser)


def run(options: Namespace) -> int:
    study = shared.open_study(options)
    require_outputs(study, options)
    results = study.run(
        jobs=options.jobs,
        client=options.scheduler,
        until_settled=options.until_settled,
        retrain=options.retrain,
        reuse=options.reuse,
    )
    return deliver(results, options)


def plan(options: Namespace) -> int:
    from thornbench import planning

    study = shared.open_study(options)
    precision = _precision(options.precision)
    made = planning.plan(study.run(jobs=options.jobs, client=options.scheduler), precision, detect=options.detect)
    print(json.dumps(made.to_dict(), indent=2) if options.json else made)
    return 0


def _precision(settings: list[str]) -> dict[str | None, float]:
    """By claim. A width with no name is for every claim or pair."""
    widths = {}
    for setting in settings:
        name, _, width = setting.rpartition("=")
        try:
            widths[name or None] = float(width)
        except ValueError:
            raise InputError(f"--precision {setting}: write a number, or CLAIM=NUMBER.") from None
    return widths


def sweep(options: Namespace) -> int:
    from thornbench import api
    from thornbench.config import studyfile
    from thornbench.core.files import to_csv

    grid = {}
    for axis in options.over:
        key, _, values = axis.partition("=")
        if key.strip() in grid:
            raise InputError(f"--over {key} is given twice. List all of its values in one.")
        grid[key.strip()] = studyfile.parse_yaml(f"[{values}]", f"--over {key}")
    rows = api.sweep(shared.open_study(options), grid, jobs=options.jobs, client=options.scheduler)
    print(to_csv(rows), end="")
    _print_notes(rows.attrs["notes"])
    return 0


def screen(options: Namespace) -> int:
    from thornbench.screening.screen import screen

    screened = screen(shared.open_study(options), draw=options.draw, resamples=options.resamples)
    print(screened.to_json() if options.json else screened)
    return 0


def judge(options: Namespace) -> int:
    study = shared.study_of_scores(options)
    require_expectations(study, options)
    return report(study.run(), options)


def build(options: Namespace) -> int:
    from thornbench.report import launch
    from thornbench.study import Study

    launch.require_jupyter_book_1()
    site = launch.project_folder(options.book) / "_build" / "html"
    settings = shared.settings(options) + (["long_run.quick=true"] if options.quick else [])
    study = Study.load(options.book / "study.yml", settings)
    require_outputs(study, options)
    launch.build_book(options.book, settings, options.jobs)
    code = deliver(study.run(), options)
    print(f"\nThe book is built: {site / 'index.html'}", file=sys.stderr)
    return code


def init(options: Namespace) -> int:
    from thornbench.report import starter

    own: starter.Files = {}
    if options.scores:
        own = starter.for_scores(shared.study_of_scores(options))
    else:
        keys = shared.study_keys(options, Path())
        if options.study or set(keys.pop("data")) - {"kind", "path"} or (keys and not options.notebook):
            raise InputError("Those options say how to read scores. Add --scores FILE, or leave them out.")
        own = starter.for_notebook(options.notebook, options.folder, keys) if options.notebook else {}
    for line in starter.write_starter(options.folder, own):
        print(line)
    return 0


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
    if options.table == "differences" and options.format in ("markdown", "latex", "csv"):
        raise InputError("--table differences is a figure. For their table, use --table pairs.")
    if options.details and (options.json or options.format not in (None, "text")):
        raise InputError("--details goes with the text. The JSON has everything already.")
    if options.figure and (options.figure.suffix.lower() not in FIGURES or options.figure.is_dir()):
        raise InputError(f"--figure {options.figure}: name a file that ends in {', '.join(FIGURES)}.")
    if options.figure:
        import matplotlib  # noqa: F401 - a light install lacks it


def require_outputs(study: "Study", options: Namespace) -> None:
    """The same for the options of `add_outputs`."""
    require_expectations(study, options)
    if options.scores:
        read = study.data.path if study.data else None
        is_input = read and options.scores.resolve() == read.resolve()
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
        "text": lambda: str(results.details() if options.details else results),
        "json": results.to_json,
        "markdown": lambda: results.to_markdown(options.table),
        "latex": lambda: results.to_latex(options.table),
        "csv": lambda: to_csv(results.to_frame(options.table)),
    }
    print(shown[options.format or ("json" if options.json else "text")]().removesuffix("\n"))
    if options.format == "csv":
        _print_notes([*results.assumptions, *results.caveats])
    if options.figure:
        write_atomically(options.figure, results.figure_file(options.figure.suffix[1:].lower(), options.table))
    try:
        if options.check:
            results.check(options.settled)
    except CheckError as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


def _print_notes(notes: list[str]) -> None:
    """A CSV has no place for them."""
    from thornbench.core.render import one_line

    for note in notes:
        print(one_line(f"Note: {note}"), file=sys.stderr)
