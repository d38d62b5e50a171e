"""`screen`."""

from argparse import Namespace
from typing import Any

from thornbench.cli import options as shared


def register(commands: Any) -> None:
    parser = shared.command(commands, screen, "Resample one draw's test sets, and warn of claims that are fragile")
    shared.add_study(parser)
    shared.add_json(parser)
    parser.add_argument("--draw", type=int, default=1, metavar="N", help="which draw (default: 1)")
    parser.add_argument("--resamples", type=int, default=1000, metavar="N", help="how many (default: 1000)")


def screen(options: Namespace) -> int:
    from thornbench.screening.screen import screen

    found = screen(shared.open_study(options), draw=options.draw, resamples=options.resamples)
    print(found.to_json() if options.json else found)
    return 0
