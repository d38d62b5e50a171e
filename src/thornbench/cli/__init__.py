"""The `thornbench` command: its exit codes. `commands` has the options and does the work."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from thornbench.cli import commands, store
from thornbench.core.errors import INTERRUPTED, ThornbenchError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="thornbench", description="Does this machine-learning finding survive a fresh sample of data?"
    )
    top.add_argument("--version", action="version", version=f"thornbench {version('thornbench')}")
    subparsers = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.register(subparsers)
    store.register(subparsers)
    return top


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack a letter of a claim
    options = parser().parse_args(arguments)
    try:
        code = options.action(options)
        sys.stdout.flush()
        return code
    except ThornbenchError as error:
        print(f"thornbench: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("thornbench: interrupted. Finished draws are kept; run again to continue.", file=sys.stderr)
        return INTERRUPTED
    except MemoryError:
        print("thornbench: out of memory. Use fewer jobs, seeds or rows. Finished draws are kept.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"thornbench: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        return 1
