"""The `thornbench` command, and how it ends. `commands` does the work."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from thornbench.cli import commands, store
from thornbench.core.errors import INTERRUPTED, InputError, RunError, ThornbenchError

EXIT_CODES = {
    0: "It ran, whatever the verdicts",
    RunError.exit_code: "A draw, a chapter or `--check` failed",
    InputError.exit_code: "The input was bad, or a package that it needs is not installed",
    INTERRUPTED: "It was interrupted",
}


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
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        remedy = "Add it, or get everything with `pip install .` in thornbench's folder."
        print(f"thornbench: this needs the package '{package}', which is not installed. {remedy}", file=sys.stderr)
        return InputError.exit_code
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
