"""The commands and what they do. Results go to standard output and everything else to standard error.

Each imports what it needs when it runs, so that `--help` is quick.
"""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from thornbench.cli import options as shared
from thornbench.cli import outputs
from thornbench.core.errors import InputError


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
    outputs.require_options(study.claims, options)
    outputs.require_place_for_scores(study, options.scores)
    results = study.run(
        jobs=options.jobs,
        client=options.scheduler,
        until_settled=options.until_settled,
        retrain=options.retrain,
        reuse=options.reuse,
    )
    outputs.write_scores(study, results, options.scores)
    return outputs.report(results, options, study.store)


def plan(options: Namespace) -> int:
    from thornbench.studies import planning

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
    outputs.print_notes(rows.attrs["notes"])
    return 0


def screen(options: Namespace) -> int:
    from thornbench.screening.screen import screen

    screened = screen(shared.open_study(options), draw=options.draw, resamples=options.resamples)
    print(screened.to_json() if options.json else screened)
    return 0


def judge(options: Namespace) -> int:
    from thornbench.studies.judging import judge_scores

    scores, request = shared.scores_to_judge(options, shared.named_study(options))
    outputs.require_options(request.claims or {}, options)
    return outputs.report(judge_scores(scores, request), options)


def build(options: Namespace) -> int:
    from thornbench.report import launch
    from thornbench.studies.study import Study

    launch.require_jupyter_book_1()
    site = launch.project_folder(options.book) / "_build" / "html"
    settings = shared.settings(options) + (["long_run.quick=true"] if options.quick else [])
    study = Study.load(options.book / "study.yml", settings)
    outputs.require_options(study.claims, options)
    outputs.require_place_for_scores(study, options.scores)
    launch.build_book(options.book, settings, options.jobs)
    results = study.run()
    outputs.write_scores(study, results, options.scores)
    code = outputs.report(results, options, study.store)
    print(f"\nThe book is built: {site / 'index.html'}", file=sys.stderr)
    return code


def init(options: Namespace) -> int:
    from thornbench.report import starter

    own: starter.Files = {}
    if options.scores:
        own = starter.for_scores(shared.study_of_scores(options), options.folder)
    else:
        request = shared.request_for_notebook(options)
        own = starter.for_notebook(options.notebook, options.folder, request) if options.notebook else {}
    for line in starter.write_starter(options.folder, own):
        print(line)
    return 0
