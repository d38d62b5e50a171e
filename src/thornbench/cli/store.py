"""`store`: list the stored runs, and delete only those that are known to be unused."""

import os
import re
import shutil
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thornbench.cli import options as shared
from thornbench.core.errors import InputError, ThornbenchError

if TYPE_CHECKING:
    from thornbench.store.folders import Folder
    from thornbench.studies.study import Study

_LIKE_A_STUDY = re.compile(rb"\b(experiment|data|models?|baseline|claims|design|draws|seeds|root_seed)\W?\s*:")


def register(commands: Any) -> None:
    parser = shared.command(commands, store, "List the stored runs, and prune those that no study uses")
    shared.add_study(parser)
    parser.add_argument("--prune", action="store_true", help="delete the runs that are listed as unused")
    parser.add_argument("--dry-run", action="store_true", help="say what --prune would delete, and delete nothing")
    parser.add_argument("--force", action="store_true", help="with --prune, also delete the runs kept in doubt")


def store(options: Namespace) -> int:
    from thornbench.config import studyfile
    from thornbench.display.counted import plural
    from thornbench.display.render import one_line
    from thornbench.store.folders import folders

    path = options.study or Path()
    path = studyfile.find(path) if path.is_dir() else path
    if path is None and options.prune:
        raise InputError("There is no study.yml here to say which runs are in use. Name one, or delete .thornbench.")
    study = shared.open_study(options)
    if study.store is None:
        raise InputError("This study has `store: null`, so it keeps no runs.")
    fate = "unused"
    if options.dry_run:
        fate = "would be pruned"
    elif options.prune:
        fate = "pruned"

    stored = folders(study.store)
    users = _Users(study, study.store, path, stored)
    states = []
    for folder in stored:
        doubt = "" if folder in users.used or options.force else users.doubt(folder)
        if folder in users.used:
            states.append("in use")
        else:
            states.append("kept" if doubt else fate)
        label = folder.label()
        size = sum(file.stat().st_size for file in folder.path.iterdir())
        what = label.describe() if label else "damaged or empty"
        draws = plural(len(folder.files()), "draw")
        print(one_line(f"{folder.key}  {states[-1]}  {draws:>12}  {size / 1e6:7.2f} MB  {what}"))
        if doubt:
            print(f"  Kept, as {one_line(doubt)}")
        if states[-1] == "pruned":
            shutil.rmtree(folder.path)
    hint = "; --prune deletes them" if "unused" in states else ""
    print(f"{study.store}: {plural(len(stored), 'run')}, {states.count(fate)} {fate}{hint}.")
    if "kept" in states:
        print(f"{states.count('kept')} kept in doubt, which --prune --force would delete too.")
    return 0


class _Users:
    """The studies that may use a store: one that is given, those beside it, and those that its runs were made for."""

    def __init__(self, study: "Study", root: Path, path: Path | None, stored: list["Folder"]) -> None:
        self.root, self.stored = root.resolve(), stored
        self.used: set[Folder] = set()
        self.unreadable: dict[Path, str] = {}
        self.beside = [other.resolve() for other in sorted(path.parent.glob("*.y*ml"))] if path else []
        self._add(study, root)
        named = [self._path_of(name) for folder in stored for name in folder.studies() if name]
        for other in dict.fromkeys([*self.beside, *named]):
            self._read(other, root, is_named=other in named)

    def _path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self.root.parent / name))

    def _read(self, path: Path, root: Path, is_named: bool) -> None:
        from thornbench.studies.study import Study

        if not path.is_file():
            self.unreadable[path] = "it has been moved or deleted."
            return
        try:
            study = Study.load(path)
            if is_named or (study.store and study.store.resolve() == self.root):
                self._add(study, root)
        except ThornbenchError as error:
            if is_named or not os.access(path, os.R_OK) or _LIKE_A_STUDY.search(path.read_bytes()):
                self.unreadable[path] = str(error)

    def _add(self, study: "Study", root: Path) -> None:
        from thornbench.store.reuse import Reuse
        from thornbench.store.watch import Watch

        if study.scores_file:
            return
        watch = Watch(root)
        for job in study.prepare().jobs.values():
            self.used.update(Reuse(job, watch).uses())
        if "long_run" in study.model_fields_set:
            labels = {folder: folder.label() for folder in self.stored if not folder.is_set_aside}
            self.used.update(
                folder for folder, label in labels.items() if label and study.long_run.uses(label.identity)
            )

    def doubt(self, folder: "Folder") -> str:
        """Why a study that we could not ask may still use these runs."""
        if folder.is_set_aside:
            return ""
        names = folder.studies()
        for path in [*(self._path_of(name) for name in names if name), *self.beside]:
            if path in self.unreadable:
                return f"{os.path.relpath(path)} may use it, and cannot be read: {self.unreadable[path]}"
        if not all(names):
            return "it was used by a script, or does not say which study it is for."
        return ""
