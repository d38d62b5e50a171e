"""`store`."""

import shutil
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thornbench.cli import options as shared
from thornbench.core.errors import InputError, ThornbenchError

if TYPE_CHECKING:
    from thornbench.study import Study


def register(commands: Any) -> None:
    parser = shared.command(commands, store, "List the stored runs, and prune those that no study here uses")
    shared.add_study(parser)
    parser.add_argument("--prune", action="store_true", help="delete the runs that are listed as unused")


def store(options: Namespace) -> int:
    from thornbench.config import studyfile
    from thornbench.core.counted import plural
    from thornbench.core.render import one_line
    from thornbench.running.reuse import Reuse
    from thornbench.running.store import folders

    path = options.study or Path()
    path = studyfile.find(path) if path.is_dir() else path
    if path is None and options.prune:
        raise InputError("There is no study.yml here to say which runs are in use. Name one, or delete .thornbench.")
    study = shared.open_study(options)
    studies = [each for each in (study, *_neighbours(path)) if each.store == study.store and not each.scores_file]
    used = {
        folder for each in studies for job in each.prepare().jobs.values() for folder in Reuse(job, each.store).uses()
    }
    long_runs = [each.long_run for each in studies if "long_run" in each.model_fields_set]
    found, unused = folders(study.store), 0
    for folder in found:
        label = folder.label()
        is_long_run = label and not folder.is_set_aside and any(sizes.uses(label.identity) for sizes in long_runs)
        state = "in use" if folder in used or is_long_run else "pruned" if options.prune else "unused"
        size = sum(file.stat().st_size for file in folder.path.iterdir())
        what = label.describe() if label else "damaged or empty"
        draws = plural(len(folder.files()), "draw")
        print(one_line(f"{folder.path.name[:20]}  {state}  {draws:>12}  {size / 1e6:7.2f} MB  {what}"))
        unused += state != "in use"
        if state == "pruned":
            shutil.rmtree(folder.path)
    hint = "; --prune deletes them" if unused and not options.prune else ""
    print(f"{study.store}: {plural(len(found), 'run')}, {unused} {'pruned' if options.prune else 'unused'}{hint}.")
    return 0


def _neighbours(path: Path | None) -> list["Study"]:
    """The study files in one folder share a store."""
    from thornbench.study import Study

    found = []
    for other in sorted(path.parent.glob("*.y*ml")) if path else ():
        with suppress(ThornbenchError):  # most are not studies at all
            found.append(Study.load(other))
    return found
