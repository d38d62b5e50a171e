"""What a command prints and writes of its results. A file is only ever replaced by a later output of its kind."""

import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from thornbench.core.errors import InputError
from thornbench.core.files import FIGURE_MARK, to_csv, write_atomically

if TYPE_CHECKING:
    from thornbench.results import Results
    from thornbench.studies.study import Study
    from thornbench.verdicts.claims import Claim

FIGURES = (".pdf", ".svg", ".png")


def require_options(claims: "Mapping[str, Claim]", options: Namespace) -> None:
    """Refuse before any work what could only fail after it."""
    is_table = options.format in ("markdown", "latex", "csv")
    if options.settled and not options.check:
        raise InputError("--settled goes with --check. To draw until the claims are settled, use --until-settled.")
    if options.check and not any(claim.expect for claim in claims.values()):
        raise InputError("--check has nothing to check. Give a claim an `expect`, such as `expect: survived`.")
    if options.json and options.format not in (None, "json"):
        raise InputError(f"--json and --format {options.format} ask for different things. Remove one.")
    if options.table and not options.figure and not is_table:
        raise InputError("--table needs --figure, or --format markdown, latex or csv.")
    if options.table == "differences" and is_table:
        raise InputError("--table differences is a figure. For their table, use --table pairs.")
    if options.details and (options.json or options.format not in (None, "text")):
        raise InputError("--details goes with the text. The JSON has everything already.")
    if (options.label or options.booktabs) and options.format != "latex":
        raise InputError("--label and --booktabs go with --format latex.")
    if options.cells == "sd" and options.format not in ("markdown", "latex"):
        raise InputError("--cells goes with --format latex or markdown.")
    if options.figure:
        if options.figure.suffix.lower() not in FIGURES:
            raise InputError(f"--figure {options.figure}: name a file that ends in {', '.join(FIGURES)}.")
        import matplotlib  # noqa: F401 - a light install lacks it

        _require_replaceable("--figure", options.figure, "a figure", _is_our_figure)


def require_place_for_scores(study: "Study", path: Path | None) -> None:
    if path is None:
        return
    from thornbench.store.watch import is_our_scores

    read = study.data.path if study.data else None
    is_input = read and path.exists() and read.exists() and path.samefile(read)
    if is_input or path.suffix.lower() != ".csv":
        raise InputError(f"--scores {path}: name a .csv file that the study does not read.")
    _require_replaceable("--scores", path, "a file of scores", is_our_scores)


def _require_replaceable(option: str, path: Path, kind: str, is_ours: Callable[[Path], bool]) -> None:
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_ours(path))):
        raise InputError(f"{option} {path}: it is not {kind} that thornbench wrote. Name another file, or remove it.")


def _is_our_figure(path: Path) -> bool:
    content = path.read_bytes()
    return FIGURE_MARK.encode() in content and content.count(b"/Producer") <= 1  # a paper may include our figure


def write_scores(study: "Study", results: "Results", path: Path | None) -> None:
    if path is None:
        return
    require_place_for_scores(study, path)  # again, since the runs may have written there
    _write(path, results.scores_csv().encode(), study.store)
    if not results.design.independent:
        shared = f"These scores are of {results.unit}s that share data."
        print(f"{shared} Judge them with --study, which widens the intervals.", file=sys.stderr)


def _write(path: Path, content: bytes, store: Path | None) -> None:
    """Write an output, and tell the store, whose runs a new file would otherwise put in doubt."""
    from thornbench.store.watch import note_output

    write_atomically(path, content)
    note_output(path, store)


def report(results: "Results", options: Namespace, store: Path | None = None) -> int:
    """Print the results, draw the figure and check the verdicts. It gives the exit code."""
    from thornbench.results import CheckError

    part, cells = options.table, options.cells
    shown = {
        "text": lambda: str(results.details() if options.details else results),
        "json": results.to_json,
        "markdown": lambda: results.to_markdown(part, cells=cells),
        "latex": lambda: results.to_latex(part, label=options.label, booktabs=options.booktabs, cells=cells),
        "csv": lambda: to_csv(results.to_frame(part)),
    }
    print(shown[options.format or ("json" if options.json else "text")]().removesuffix("\n"))
    if options.format == "csv":
        print_notes([*results.assumptions, *results.caveats])
    if options.figure:
        _write(options.figure, results.figure_file(options.figure.suffix[1:].lower(), part), store)
    try:
        if options.check:
            results.check(options.settled)
    except CheckError as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


def print_notes(notes: list[str]) -> None:
    """To standard error, since a CSV has no place for them."""
    from thornbench.display.render import one_line

    for note in notes:
        print(one_line(f"Note: {note}"), file=sys.stderr)
