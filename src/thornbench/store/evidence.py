"""What one job's runs read and could have read. It is stored with them, and compared before they are reused.

A folder of runs holds it as facts, which are only ever added:

    used      the state of files that the runs were seen to read
    seen      the state of all else that they could have read, each time that runs were added
    also      more of that, learnt as they ran: packages, and what the code that they imported names
    wrote     the files that they were seen to write, or keep making afresh. Unless a run reads one, no state matters
    updated   the other files that they made or changed, which are compared only as `Watch.look` sees them
    accepted  other states, which the user has said make no difference
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from thornbench.core.runs import Run
from thornbench.running.job import Job
from thornbench.store.folders import Folder, folders
from thornbench.store.watch import MISSING, Watch
from thornbench.usercode import names, packages
from thornbench.usercode.audit_hook import IMPORTED, READ, WRITTEN
from thornbench.usercode.dependencies import REST, ContentDigest
from thornbench.usercode.fingerprints import Fingerprint, fingerprints_in, leaves
from thornbench.usercode.reads import EDITED

PACKAGE = "the package "


@dataclass(frozen=True)
class Changes:
    """By name, what has changed since some runs were stored."""

    known: list[str] = field(default_factory=list)  # to have been read
    possible: dict[str, str] = field(default_factory=dict)  # each with its state now
    has_accepted: bool = False  # whether there are more, which the user has accepted

    @property
    def any(self) -> bool:
        return bool(self.known or self.possible)


DAMAGED = Changes(known=["the record of what it read, which is damaged"])


def code_in(identity: dict[str, Any]) -> list[Fingerprint]:
    """The fingerprints of a job's code and its arguments, and not those of the rows that it is given."""
    is_simulated = identity.get("data", {}).get("kind") == "simulator"
    return list(fingerprints_in({key: part for key, part in identity.items() if key != "data" or is_simulated}))


class Evidence:
    """Make it before any run, since it looks at the files as they then stand."""

    def __init__(self, job: Job, identity: dict[str, Any], watch: Watch) -> None:
        self.job, self.watch = job, watch
        code = code_in(identity)
        home = (job.home or Path()).resolve()
        self._homes = list(dict.fromkeys([home, watch.folder, *([] if job.isolated else [Path.cwd()])]))
        self._code_folders = sorted({folder.resolve() for each in code for folder in each.folders})
        self._texts = {text for each in code for text in each.texts}
        stated = [path for each in leaves(identity).values() if isinstance(each, ContentDigest) for path in each.paths]
        self._folders = [Path(os.path.normpath(path)) for path in stated]
        if not stated and (job.is_experiment or any(each.has_users_code for each in code)):
            self._folders = [watch.folder, home] if job.is_experiment else [watch.folder]
        self._used: dict[str, str] = {}
        self._outputs: dict[str, set[str]] = {"wrote": set(), "updated": set()}
        self._noticed: set[tuple[str, str]] = set()
        self.seen = self._look(())
        self._first = dict(self.seen)  # and what is learnt later, as it was when first looked at
        self._last = dict(self.seen)
        self._next_look = 0.0
        self._facts: list[tuple[str, object]] = [("seen", self.seen), ("also", self._versions([packages.PYTHON]))]
        self._saved: dict[Folder, tuple[Path, int]] = {}  # the file of its first fact, and the count of them

    def changes(self, folder: Folder) -> Changes | None:
        """What differs from the folder's evidence, or None if it has none."""
        seen = folder.recall("seen")
        if not seen:
            return None
        used, also, wrote, updated, accepted = map(folder.recall, ("used", "also", "wrote", "updated", "accepted"))
        if None in (*seen, *used, *also, *wrote, *updated, *accepted):
            return DAMAGED
        written = {name for each in wrote for name in each}
        read = _states_by_name(used)
        inputs = read.keys() - written - {name for each in updated for name in each}
        known = [name for name in sorted(inputs) if read[name] != {self.watch.state(name)}]

        later = _states_by_name(also)
        imported = [name.removeprefix(PACKAGE) for name in later if name.startswith(PACKAGE)]
        now = self.seen | self._named_in(read) | self._versions(imported)
        differing = {name for name, states in later.items() if states != {now.get(name, MISSING)}}
        for states in seen:
            differing |= {name for name, _ in states.items() ^ now.items() if name in states or name not in later}
        deleted_outputs = {name for name in differing if name not in now and self.watch.was_written(name)}
        differing -= (written - read.keys()) | deleted_outputs
        possible = {name: now.get(name, MISSING) for name in sorted(differing) if name not in self.study_files}
        allowed = _states_by_name(accepted)
        unaccepted = {name: state for name, state in possible.items() if state not in allowed[name]}
        return Changes(known, unaccepted, has_accepted=unaccepted != possible)

    @cached_property
    def study_files(self) -> set[str]:
        """The study files that use this store, whose bearing on any runs is all in their keys."""
        studies = {self.watch.study, *(name for folder in folders(self.watch.root) for name in folder.studies())}
        return {self.watch.name(self.watch.root.parent / name) for name in studies}

    def notice(self, run: Run) -> None:
        """Add what a run has used."""
        by_use = defaultdict(list)
        for path, use in sorted(run.files.items() - self._noticed):
            by_use[use].append(packages.name_of(path) if use == IMPORTED else self.watch.name(path))
        self._noticed.update(run.files.items())
        self._add_outputs("wrote", by_use[WRITTEN])
        used = {name: self.watch.state(name) for name in by_use[READ]} | dict.fromkeys(by_use[EDITED], EDITED)
        if self._named_in(used).keys() - self._last.keys():
            self.look_again()  # so that what the run has just made is not taken for an input
        self._used |= used
        named = {name: state for name, state in self._named_in(used).items() if name not in self._last}
        self._first |= named
        self._last |= named
        also = named | self._versions(by_use[IMPORTED])
        self._facts += [(kind, fact) for kind, fact in (("used", used), ("also", also)) if fact]

    def look_again_if_due(self) -> None:
        """Look after the first run, and then as often as costs little, in case this process is killed."""
        if time.monotonic() >= self._next_look:
            self.look_again()

    def look_again(self) -> None:
        """Find what the runs have written from compiled code, or through other programs."""
        started = time.monotonic()
        self.watch.look_afresh()
        now = self._look(self._used)
        changed = {name: self._first.get(name, MISSING) for name, _ in now.items() ^ self._last.items()}
        if changed:
            theirs = self.watch.blame_runs(changed, self._outputs["wrote"], is_first_look=not self._next_look)
            # A file that was made only once may be a cache, or the user's. SQLite's log holds the changes of others.
            made = {name for name in theirs if changed[name] == MISSING and not name.endswith("-wal")}
            self._add_outputs("wrote", made & self._outputs["updated"])
            self._add_outputs("updated", theirs)
            self.watch.save()
            self._last = self._look(self._used)
        self._next_look = time.monotonic() + REST * (time.monotonic() - started)

    def edited_meanwhile(self) -> list[str]:
        """The files that the runs read, and that have been changed by something else since."""
        inputs = self._used.keys() - self._outputs["wrote"] - self._outputs["updated"]
        return [name for name in sorted(inputs) if self.watch.state(name) != self._used[name]]

    def save(self, folder: Folder) -> None:
        """Write the facts that the folder lacks. Another process may have set the folder aside meanwhile."""
        first, count = self._saved.get(folder, (None, 0))
        if first is None or not first.exists():
            first, count = folder.remember(*self._facts[0]), 1
        for kind, fact in self._facts[count:]:
            folder.remember(kind, fact)
        self._saved[folder] = first, len(self._facts)

    def _add_outputs(self, kind: str, files: Iterable[str]) -> None:
        if new := sorted(set(files) - self._outputs[kind]):
            self._outputs[kind].update(new)
            self._facts.append((kind, new))

    def _look(self, used: Iterable[str]) -> dict[str, str]:
        return self.watch.look(self._folders, self._texts, self._homes, self._code_folders) | self._named_in(used)

    def _named_in(self, used: Iterable[str]) -> dict[str, str]:
        """The states of what the Python files among these name."""
        states: dict[str, str] = {}
        for name in used:
            if name.endswith(".py"):
                file = Path(os.path.normpath(self.watch.folder / name))
                states |= self.watch.look((), names.texts_in_file(str(file)), self._homes, [file.parent])
        return states

    def _versions(self, imported: Iterable[str]) -> dict[str, str]:
        return {f"{PACKAGE}{name}": packages.version(name, as_loaded=not self.job.isolated) for name in imported}


def _states_by_name(facts: Iterable[dict[str, str]]) -> defaultdict[str, set[str]]:
    states = defaultdict(set)
    for fact in facts:
        for name, state in fact.items():
            states[name].add(state)
    return states
