"""`run`, `plan` and `sweep`."""

import json
from argparse import Namespace
from typing import Any

from thornbench.cli import options as shared
from thornbench.cli import output
from thornbench.core.errors import InputError


def register(commands: Any) -> None:
    parser = shared.command(commands, run, "Train the missing draws and print the verdicts")
    shared.add_training(parser)
    output.add_outputs(parser)
    parser.add_argument("--until-settled", action="store_true", help="stop before --draws once every claim is settled")
    parser.add_argument("--retrain", action="store_true", help="set the stored draws aside, and train them again")

    parser = shared.command(commands, plan, "Say how many draws or seeds would settle each claim")
    shared.add_training(parser)
    shared.add_json(parser)
    width = "the half-width wanted, such as 0.05; for a ratio, 0.05 and 1.05 both mean 5%%"
    parser.add_argument("--precision", action="append", default=[], metavar="[CLAIM=]WIDTH", help=width)

    parser = shared.command(commands, sweep, "Print, as CSV, the verdicts over a grid of parameters")
    shared.add_training(parser)
    parser.add_argument("--over", action="append", required=True, metavar="KEY=A,B,…", help="an axis, as in seeds=5,20")


def run(options: Namespace) -> int:
    study = shared.open_study(options)
    output.require_outputs(study, options)
    how = {"until_settled": options.until_settled, "retrain": options.retrain}
    return output.deliver(study.run(jobs=options.jobs, client=options.scheduler, **how), options)


def plan(options: Namespace) -> int:
    from thornbench import planning

    study = shared.open_study(options)
    precision = {}
    for setting in options.precision:
        name, _, text = setting.rpartition("=")
        try:
            width = float(text)
        except ValueError:
            raise InputError(f"--precision {setting}: write a number, or CLAIM=NUMBER.") from None
        for each in [name] if name else study.claims:
            is_ratio = each in study.claims and study.claims[each].statistic.pooled_on == "log"
            precision[each] = 1 + width if is_ratio and 0 < width < 1 else width
    made = planning.plan(study.run(jobs=options.jobs, client=options.scheduler), precision)
    print(json.dumps(made.to_dict(), indent=2) if options.json else made)
    return 0


def sweep(options: Namespace) -> int:
    from thornbench import sweeping
    from thornbench.config import studyfile
    from thornbench.core.files import to_csv

    grid = {}
    for axis in options.over:
        key, _, values = axis.partition("=")
        if key.strip() in grid:
            raise InputError(f"--over {key} is given twice. List all of its values in one.")
        grid[key.strip()] = studyfile.parse_yaml(f"[{values}]", f"--over {key}")
    print(to_csv(sweeping.sweep(shared.open_study(options), grid, jobs=options.jobs, client=options.scheduler)), end="")
    return 0
