"""`judge`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from thornbench.commands import options as shared
from thornbench.commands import output


def register(commands: Any) -> None:
    parser = shared.command(commands, judge, "Print verdicts on scores made elsewhere")
    output.add_verdicts(parser)
    parser.add_argument("scores", type=Path, help="a table of draw, seed, held_out, shifted")
    parser.add_argument("--study", type=Path, help="take the claims and the metric from this study")
    parser.add_argument("--encoding", help="of the scores file (default: UTF-8)")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if ambiguous")
    parser.add_argument("--sheet", help="of a workbook that has several")


def judge(options: Namespace) -> int:
    from thornbench.data.scores.file import ScoresFile
    from thornbench.study import Study

    study = Study.load(options.study) if options.study else Study()
    output.require_expectations(study, options)
    reading = dict(study.data) if isinstance(study.data, ScoresFile) else {}
    reading |= {key: value for key in ("encoding", "decimal", "sheet") if (value := getattr(options, key))}
    return output.report(study.judge(ScoresFile(**reading | {"path": options.scores})), options)
