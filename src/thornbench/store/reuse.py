"""Which stored runs stand for a job. Reuse needs evidence, and doubt is never settled in its favour.

Since the runs were stored                                   They are
nothing that they could have read has changed                reused
their key, or something that they read, has changed          run again
something that they could have read has changed              run again if that is quick; otherwise the user is asked
"""

import logging
import os
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from thornbench.core.errors import InputError, RunError
from thornbench.core.fingerprint import digest
from thornbench.core.runs import Run
from thornbench.display.counted import listed
from thornbench.running import process
from thornbench.running.job import Job, Slot, versions
from thornbench.running.notes import GENERATOR_OUTLIVES_RUNS
from thornbench.store import folders, migrations
from thornbench.store.evidence import PACKAGE, Changes, Evidence, code_in
from thornbench.store.folders import Folder, Label
from thornbench.store.watch import Watch
from thornbench.usercode.references import forget_bytecode

ASK_SECONDS = 60  # runs in doubt that took this long in all are not run again unasked
QUICK_SECONDS = 5  # a seed that took less than this is fitted again before its job's draws are reused
VERIFIED_VARIABLE = "THORNBENCH_VERIFIED"  # set by a build for its pages, to the keys that it has checked
_TOLERANCE = 1e-6  # another processor rounds differently
_CODE = {
    "model.factory": "the model's code",
    "data.function": "the simulator's code",
    "data.content": "the data",
    "experiment.code": "the experiment's code",
    "experiment.files": "the experiment's files",
}

Refit = Callable[[Job, Slot], Run]

logger = logging.getLogger("thornbench")
_checked_keys: set[str] = set()


def vouch_for_checked_runs() -> None:
    """Let this process, and those that it starts, reuse without a check whatever it has checked so far."""
    os.environ[VERIFIED_VARIABLE] = " ".join(["keys:", *sorted(_checked_keys)])


def settle_doubts(reuses: Sequence["Reuse"], accept: bool) -> None:
    """Accept the runs that are in doubt, or let them be run again, or stop to ask. Call it before any run."""
    doubts = [(reuse, folder, changes) for reuse in reuses for folder, changes in reuse.in_doubt()]
    if accept:
        for reuse, folder, _ in doubts:
            reuse.accept(folder)
        return
    seconds = (run.seconds for _, folder, _ in doubts for run in folder.runs())
    if any(total >= ASK_SECONDS for total in accumulate(seconds)):
        who = listed(dict.fromkeys(reuse.who for reuse, _, _ in doubts), 4)
        changed = listed(dict.fromkeys(name for _, _, changes in doubts for name in changes.possible), 4)
        raise InputError(
            f"Something that the stored runs of {who} could have read has changed: {changed}. They took over a minute. "
            "Run them again with `thornbench run --retrain`, or keep them with --reuse if the change cannot matter "
            "(in Python, retrain=True or reuse=True). To watch fewer files, list the inputs under `depends_on`."
        )


class Reuse:
    """One job's part of a store."""

    def __init__(self, job: Job, watch: Watch) -> None:
        self.watch = watch
        self.label = Label(job.identity(), job.name, study=watch.study)
        self._code = code_in(self.label.identity)
        self.job = replace(job, watched=True) if self._code else job
        self.key = digest(self.label.identity)
        self.folder = Folder(watch.root / self.key, migrations.upgraded)
        self.who = "the experiment" if job.is_experiment else f"'{job.name}'"
        self._earlier = migrations.EarlierRuns(self.job, self.label.identity)
        self.notes: list[str] = []
        self._has_stored = False

    @cached_property
    def _evidence(self) -> Evidence | None:
        """None for a job with no code but the library's, whose key says all."""
        return Evidence(self.job, self.label.identity, self.watch) if self._code else None

    def uses(self) -> list[Folder]:
        """The folders in use that hold runs with this job's key."""
        return [folder for folder in self._candidates if not folder.is_set_aside]

    def in_doubt(self) -> list[tuple[Folder, Changes]]:
        return [
            (folder, changes) for folder, changes in self._changes.items() if changes.possible and not changes.known
        ]

    def accept(self, folder: Folder) -> None:
        folder.try_to_remember("accepted", self._changes[folder].possible)
        self._changes[folder] = Changes(has_accepted=True)

    def discard(self) -> None:
        """Put the job's runs out of use. Those from before a change come back if it is undone, and the rest never."""
        for folder in self._candidates:
            folder.set_aside(for_now=self._changes_of(folder).any)
        self._candidates, self._labels = [], {}
        process.dismiss_idle()  # which may hold a package as it was

    def trusted(self, refit: Refit, explain: bool) -> list[Folder]:
        """The folders whose runs can be reused. The others are set aside. `refit` runs one slot now."""
        if self._is_vouched_for:
            return self.uses()

        def repeats(stored: Run, job: Job) -> tuple[bool, Run]:
            seeds = stored.seeds if "seeds" in self.label.identity else stored.seeds[:1]
            again = refit(job, Slot(stored.draw, seeds))
            if self._evidence:
                self._evidence.notice(again)  # a worker's later runs will not import again what this one did
            return self._agree(stored, again), again

        own = [folder for folder in self._changes if self._earlier.is_confirmed(folder, repeats)]
        if explain and not own:
            self._explain()
        sound = [folder for folder in own if self._is_sound(folder, self._changes[folder], repeats)]
        _checked_keys.add(self.key)
        return sound

    def keep(self, run: Run) -> None:
        """Store a run. Its evidence goes first, so that no stored run is without any."""
        if not self._has_stored:
            folders.prepare(self.watch.root)
        self._has_stored = True
        if self._evidence:
            self._evidence.notice(run)
            self._evidence.look_again_if_due()
            self._evidence.save(self.folder)
        self.folder.write(run, self.label)

    def finish(self) -> None:
        """Call when some runs have ended, well or not, to learn what they wrote."""
        if self._evidence:
            self._evidence.look_again()
        if self._evidence and self._has_stored:
            with suppress(RunError):  # which would hide the failure that ended them
                self._evidence.save(self.folder)
            if edited := listed(self._evidence.edited_meanwhile(), 4):
                self.notes.append(f"{edited} changed while {self.who} was running, so its runs may differ. Run again.")

    @property
    def _is_vouched_for(self) -> bool:
        return self.key in os.environ.get(VERIFIED_VARIABLE, "")

    @cached_property
    def _labels(self) -> dict[Folder, Label]:
        labels = {folder: folder.label() for folder in folders.folders(self.watch.root, migrations.upgraded)}
        return {folder: label for folder, label in labels.items() if label and not folder.is_replaced}

    @cached_property
    def _candidates(self) -> list[Folder]:
        """The folders that have this job's key, newest first."""
        found = [
            folder
            for folder, label in reversed(self._labels.items())
            if folder.key == self.key or self._earlier.are_in(folder, label)
        ]
        is_damaged = self.folder not in found and self.folder.path.exists()
        return [*found, self.folder] if is_damaged else found

    @cached_property
    def _changes(self) -> dict[Folder, Changes]:
        """What has changed for each folder in use. Runs that were set aside come back if nothing has."""
        if self._is_vouched_for or self._evidence is None:  # which looks at the files before any run does
            return {folder: Changes() for folder in self.uses()}
        found = {folder: self._changes_of(folder) for folder in self.uses()}
        for folder in self._candidates:
            in_use = Folder(folder.path.with_name(folder.key), folder.upgrade)
            if folder.is_set_aside and (in_use not in found or found[in_use].any):
                since = self._changes_of(folder)
                if not since.any and folder.bring_back():
                    found[in_use] = since
        return found

    def _changes_of(self, folder: Folder) -> Changes:
        if self._evidence is None:
            return Changes()
        return self._evidence.changes(folder) or migrations.changes_without_evidence(folder, self._evidence)

    def _is_sound(self, folder: Folder, changes: Changes, repeats: migrations.Repeats) -> bool:
        if changes.any:
            read = "read" if changes.known else "could have read"
            changed = listed(changes.known or changes.possible, 4)
            logger.warning("Retraining %s: what it %s has changed: %s.", self.who, read, changed)
            forget_bytecode(self.watch.folder / name for name in changes.known)
            if any(name.startswith(PACKAGE) for name in changes.possible):
                process.dismiss_idle()  # which hold the package as it was
            folder.set_aside(for_now=True)
            return False

        label = folder.label()
        fault = self._earlier.fault(folder, label, repeats) if label else ""
        if not fault and not changes.has_accepted:
            fault = self._fault_by_refit(folder, repeats)
        if fault:
            logger.warning("Retraining %s: %s", self.who, fault)
            process.dismiss_idle()
            folder.set_aside()
            return False
        self._record_use(folder, label)
        return True

    def _record_use(self, folder: Folder, label: Label | None) -> None:
        with suppress(RunError):  # a store that cannot be written can still be read
            folders.prepare(self.watch.root)
            if label and label.study != self.label.study:
                folder.remember("study", self.label.study)
            if self._evidence and not folder.has("seen"):
                folder.remember("used", dict(migrations.files_read(folder, self._evidence)))
                self._evidence.save(folder)

    def _fault_by_refit(self, folder: Folder, repeats: migrations.Repeats) -> str:
        """Why the runs cannot stand, judged by running one of them again. It guards against what no evidence shows."""
        stored = next(self._runs_to_refit(folder), None)
        if stored is None:
            return ""
        agrees, again = repeats(stored, self.job)
        if agrees:
            if _upgrades(stored):
                folder.try_to_remember("upgrades", _upgrades(stored))
            return ""
        is_repeatable, last = repeats(again, self.job)
        if is_repeatable:
            cause = ", ".join(_upgrades(stored)) or "something that it reads or imports"
            return f"draw {stored.draw} now gives other scores, so this has changed: {cause}."
        if GENERATOR_OUTLIVES_RUNS in last.notes:
            return "its random generator outlives its runs, so new draws could repeat the stored ones."
        if not all(each.complete for each in self._code):
            return "it is not repeatable, and not all of it can be fingerprinted."
        self.notes.append(
            f"The scores of {self.who} are not repeatable: one draw and seed, run twice, gave different ones. "
            "Take all randomness from the seed."
        )
        return ""

    def _runs_to_refit(self, folder: Folder) -> Iterator[Run]:
        """Any of the stored runs, if one is quick or there is a reason that is worth the wait."""
        files = folder.files()
        for draw in random.SystemRandom().sample(sorted(files), min(3, len(files))):
            for run in folder.read(draw, files[draw], quiet=True):
                if self._code:
                    is_quick = run.seconds / len(run.seeds) < QUICK_SECONDS
                    is_due = is_quick or not all(each.complete for each in self._code)
                else:
                    is_due = _upgrades(run) not in ([], *folder.recall("upgrades"))
                if is_due:
                    yield run

    def _agree(self, stored: Run, again: Run) -> bool:
        """Whether a refit gives the stored scores, on its own seeds and in the metrics that both have."""
        if self.job.is_experiment and stored.scores.keys() != again.scores.keys():
            return False
        if {series.test for series in stored.scores} != {series.test for series in again.scores}:
            return False
        for series in stored.scores.keys() & again.scores.keys():
            now = np.array(again.scores[series])
            then = np.array(stored.scores[series][: len(now)])
            if not (np.isclose(then, now, rtol=_TOLERANCE, atol=1e-12) | np.isnan(now)).all():
                return False
        return True

    def _explain(self) -> None:
        """Say why a job with nothing stored is not the one that was stored under its name."""
        labels = [label for label in reversed(self._labels.values()) if label.name in (self.job.name, "")]
        changes = min(map(self._earlier.differences, labels), key=len, default={})
        corrections = [str(now) for key, (_, now) in changes.items() if key.endswith("corrected")]
        edits = [_in_words(key, *pair) for key, pair in changes.items() if not key.endswith("corrected")]
        if edits:
            said = list(dict.fromkeys(edits))
            more = f", and {len(said) - 4} more" if len(said) > 4 else ""
            logger.warning("Retraining %s, as something has changed: %s%s.", self.who, "; ".join(said[:4]), more)
        elif corrections:
            logger.warning("Retraining %s, as its stored scores were wrong: %s.", self.who, "; ".join(corrections))


def _in_words(key: str, then: object, now: object) -> str:
    if key.startswith("result_version"):
        return "this version of thornbench computes its scores differently"
    if key.startswith(("own_metrics.", "rechecked.")):
        return "the metrics"
    if key.startswith("data.rechecked."):
        return "the outcome's labels"
    if key in _CODE or any(len(str(value)) >= 20 for value in (then, now)):
        return _CODE.get(key, key)
    return f"{key} from {'unset' if then is None else then} to {'unset' if now is None else now}"


def _upgrades(stored: Run) -> list[str]:
    """The numerical packages that have changed since a run. `result_version` says when our own version matters."""
    now = {name: version for name, version in versions().items() if name != "thornbench"}
    return [f"{name} {then} to {now[name]}" for name, then in stored.versions.items() if now.get(name, then) != then]
