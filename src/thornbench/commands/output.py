"""Printing, saving and checking verdicts. Results go to standard output and everything else to standard error."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from thornbench.commands.options import add_json
from thornbench.core.errors import InputError

if TYPE_CHECKING:
    from thornbench.study import Study
    from thornbench.verdicts.results import Results


def add_verdicts(parser: ArgumentParser) -> None:
    add_json(parser)
    parser.add_argument("--check", action="store_true", help="exit 1 unless each verdict is the claim's `expect`")


def add_outputs(parser: ArgumentParser) -> None:
    add_verdicts(parser)
    parser.add_argument("--scores", type=Path, metavar="FILE.csv", help="also write the scores")


def require_expectations(study: "Study", options: Namespace) -> None:
    if options.check and not any(claim.expect for claim in study.claims.values()):
        raise InputError("--check has nothing to check. Give a claim an `expect`, such as `expect: survived`.")


def require_outputs(study: "Study", options: Namespace) -> None:
    """Refuse before training what could only fail after it."""
    require_expectations(study, options)
    if options.scores:
        table = getattr(study.data, "path", None)
        is_input = table and options.scores.resolve() == table.resolve()
        if is_input or options.scores.is_dir() or options.scores.suffix.lower() != ".csv":
            raise InputError(f"--scores {options.scores}: name a .csv file that the study does not read.")


def deliver(results: "Results", options: Namespace) -> int:
    from thornbench.core.files import write_atomically
    from thornbench.verdicts.scores import to_csv

    if options.scores:
        write_atomically(options.scores, to_csv(results.scores).encode())
        if results.resplit:
            print("These scores are of resplits. Judge them with --study, which widens the intervals.", file=sys.stderr)
    return report(results, options)


def report(results: "Results", options: Namespace) -> int:
    print(results.to_json() if options.json else results)
    if not options.check:
        return 0
    for finding in results.unexpected:
        print(
            f"Check failed: '{finding.name}' has `expect: {finding.claim.expect}`, "
            f"but its verdict is {finding.verdict}: held on {finding.tally}.",
            file=sys.stderr,
        )
    return 1 if results.unexpected else 0
