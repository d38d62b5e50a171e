"""Options that several commands share, and the study that they describe."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thornbench.study import Study


def command(commands: Any, action: Callable[[Namespace], int], summary: str) -> ArgumentParser:
    """Add a command named after the function that carries it out."""
    parser = commands.add_parser(action.__name__, help=summary, description=summary)
    parser.set_defaults(action=action)
    return parser


def add_changes(parser: ArgumentParser) -> None:
    parser.add_argument("--draws", type=int, metavar="N", help="how many draws")
    parser.add_argument("--seeds", type=int, metavar="N", help="how many seeds a draw")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a key, as in seeds=40")


def add_study(parser: ArgumentParser) -> None:
    parser.add_argument("study", nargs="?", type=Path, help="default: study.yml or book/study.yml")
    add_changes(parser)


def add_training(parser: ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cores to use, or -1 for all")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def settings(options: Namespace) -> list[str]:
    sizes = [f"{key}={value}" for key in ("draws", "seeds") if (value := getattr(options, key)) is not None]
    return [*options.set, *sizes]


def open_study(options: Namespace) -> "Study":
    from thornbench.config import studyfile
    from thornbench.study import Study

    if path := options.study or studyfile.find(Path()):
        return Study.load(path, settings(options))
    print("There is no study.yml here, so this is the built-in bench with its defaults.", file=sys.stderr)
    return Study.with_changes({}, studyfile.parse_settings(settings(options)), "options", Path())
