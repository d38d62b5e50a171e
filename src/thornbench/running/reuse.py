"""Which stored runs stand for a job: their key matches, the files that they read are unchanged, and a refit agrees."""

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from thornbench.compat.store import migrated_identity
from thornbench.core.counted import listed
from thornbench.core.errors import RunError
from thornbench.core.fingerprint import digest
from thornbench.core.references import forget_bytecode
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprints_in
from thornbench.running import reads, store
from thornbench.running.job import Job, Slot, versions
from thornbench.running.notes import GENERATOR_OUTLIVES_RUNS
from thornbench.running.store import REVISION, Folder, Label

QUICK_SECONDS = 5  # a seed that took less than this is fitted again before its job's draws are reused
VERIFIED_VARIABLE = "THORNBENCH_VERIFIED"  # set by a build for its pages, once it has checked the store itself
MOST_REFITS = 5  # of a job that is not repeatable, to learn how large its noise is
FAR = 10  # standard deviations of that noise
_TOLERANCE = 1e-6  # another processor rounds differently
_CODE = {
    "model.factory": "the model's code",
    "data.function": "the simulator's code",
    "data.content": "the data",
    "experiment.code": "the experiment's code",
}

Refit = Callable[[Job, Slot], Run]

logger = logging.getLogger("thornbench")


class Reuse:
    def __init__(self, job: Job, root: Path, study_file: Path | None = None) -> None:
        self.job, self.root = job, root
        study = reads.portable(study_file.resolve(), root.resolve().parent) if study_file else ""
        self.label = Label(job.identity(), job.name, study=study)
        self.key = digest(self.label.identity)
        self.folder = Folder(root / self.key)
        self.fingerprints = list(fingerprints_in(self.label.identity))
        self.notes: list[str] = []
        self.who = "the experiment" if job.is_experiment else f"'{job.name}'"
        self._home = (job.home or root.parent).resolve()
        self._files: dict[str, str] = {}  # the state of each file that has been read since this was made
        self._unsaved: dict[str, str] = {}

    def watch(self) -> None:
        """Call before any run, to note the state of the folders that the job depends on."""
        folders = [*self.job.watched, *(each.folder for each in self.fingerprints if each.folder)]
        self._notice({str(folder.resolve()): reads.state_of(folder) for folder in folders})

    def notice(self, run: Run) -> None:
        self._notice(run.files)

    def _notice(self, files: Mapping[str, str]) -> None:
        for path, state in files.items():
            earlier = self._files.get(path)
            if earlier == state or (state != reads.MISSING and not os.path.lexists(path)):  # on another machine's disk
                continue
            name = reads.portable(Path(path), self._home)
            if earlier or state == reads.EDITED_MEANWHILE:
                self.notes.append(f"{name} changed while {self.who} was running, so its runs may differ. Run again.")
                state = reads.EDITED_MEANWHILE
            self._files[path] = self._unsaved[name] = state

    def keep(self, run: Run) -> None:
        """What it read is saved first, so that no stored run is without that."""
        self.notice(run)
        if self._unsaved:
            self.folder.remember("read", self._unsaved)
            self._unsaved = {}
        self.folder.write(run, self.label)

    def set_aside(self) -> None:
        for folder, _ in list(self._matching()):
            folder.set_aside()

    def trusted(self, refit: Refit) -> list[Folder]:
        """`refit` runs one slot now, as a missing one would be run."""
        return [folder for folder, is_certain in list(self._matching()) if self._is_sound(folder, is_certain, refit)]

    def uses(self) -> list[Folder]:
        return [folder for folder, _ in self._matching()]

    def _matching(self) -> Iterator[tuple[Folder, bool]]:
        """Each with whether it is the job's for certain. Releases made some fingerprints in other ways."""
        if self.folder.path.exists():
            yield self.folder, True
        for folder, label in self._others:
            if label.revision == REVISION:
                continue
            changed = set(self._changes(label))
            if not changed <= self._incomparable(label):
                continue
            keys = folder.recall("key")
            if not changed or self.key in keys:
                yield folder, True
            elif not keys:
                yield folder, False

    def _incomparable(self, label: Label) -> set[str]:
        """The keys whose fingerprints would differ from this label's even if nothing had changed."""
        marks = {key: value for key, value in _flat(self.label.identity).items() if isinstance(value, Fingerprint)}
        return {key for key, mark in marks.items() if mark.names_library or (mark.in_memory and label.format == 1)}

    @cached_property
    def _others(self) -> list[tuple[Folder, Label]]:
        others = [folder for folder in store.folders(self.root) if folder != self.folder and not folder.is_set_aside]
        labels = [(folder, _label(folder)) for folder in others]
        return [(folder, label) for folder, label in labels if label]

    def _changes(self, label: Label) -> dict[str, tuple[object, object]]:
        then = _flat(migrated_identity(label.identity) if label.format == 1 else label.identity)
        now = self._as_stored
        return {key: (then.get(key), now.get(key)) for key in {**then, **now} if then.get(key) != now.get(key)}

    @cached_property
    def _as_stored(self) -> dict[str, Any]:
        return _flat(json.loads(json.dumps(self.label.identity)))

    def explain(self) -> None:
        """Why a job with nothing stored is not the one that was stored under its name."""
        earlier = [label for _, label in reversed(self._others) if label.name in (self.job.name, "")]
        if not earlier:
            return
        nearest = min(earlier, key=lambda label: len(self._changes(label)))
        changes = self._changes(nearest)
        corrections = {key: str(now) for key, (_, now) in changes.items() if key.endswith("corrected")}
        edits = [key for key in changes if key not in corrections]
        if corrections and set(edits) <= self._incomparable(nearest):
            causes = "; ".join(corrections.values())
            logger.warning("Retraining %s, as its stored scores were wrong: %s.", self.who, causes)
        elif edits:
            said = list(dict.fromkeys(self._in_words(key, *changes[key]) for key in edits))
            more = f", and {len(said) - 4} more" if len(said) > 4 else ""
            logger.warning("Retraining %s, as something has changed: %s%s.", self.who, "; ".join(said[:4]), more)

    def _in_words(self, key: str, then: object, now: object) -> str:
        if key.startswith("result_version"):
            return "this version of thornbench computes its scores differently"
        if key.startswith("own_metrics."):
            return "the metrics"
        if key in _CODE or any(len(str(value)) >= 20 for value in (then, now)):
            return _CODE.get(key, key)
        return f"{key} from {'unset' if then is None else then} to {'unset' if now is None else now}"

    def _is_sound(self, folder: Folder, is_certain: bool, refit: Refit) -> bool:
        if os.environ.get(VERIFIED_VARIABLE) and is_certain:
            return True
        runs = (run for draw, paths in folder.files().items() for run in folder.read(draw, paths, quiet=True))
        # The first few, because the first of all also paid for imports.
        quickest = sorted(islice(runs, 3), key=_seconds_a_seed)
        if not is_certain and not all(self._agree(run, refit(self.job, self._slot_of(run))) for run in quickest[:2]):
            return False
        fault = self._changed_files(folder) or (self._fault(folder, quickest[0], refit) if quickest else "")
        if fault:
            logger.warning("Retraining %s: %s", self.who, fault)
            folder.set_aside()
            return False
        if not is_certain:  # from now on, an edit is told by today's fingerprint
            _remember(folder, "key", self.key)
        self._record_use(folder)
        return True

    def _changed_files(self, folder: Folder) -> str:
        records = folder.recall("read")
        if not all(isinstance(record, dict) for record in records):
            return "the record of the files that it read is damaged."
        names = reads.changed(records, self._home)
        forget_bytecode(self._home / name for name in names)
        return f"what it read has changed: {listed(names, 4)}." if names else ""

    def _record_use(self, folder: Folder) -> None:
        """Whose runs they also are, and what the refit read, which a release did not record."""
        label = _label(folder)
        if label and label.revision and label.study != self.label.study:
            _remember(folder, "study", self.label.study)
        known = {name for record in folder.recall("read") for name in record}
        unknown = {name: state for name, state in self._unsaved.items() if name not in known}
        if unknown:
            _remember(folder, "read", unknown)

    def _fault(self, folder: Folder, stored: Run, refit: Refit) -> str:
        """Why a folder's runs cannot stand, judged by running one of them again."""
        label = _label(folder)
        is_released = label is None or label.revision < REVISION
        audit = self.job.audit(stored) if is_released and self.key not in folder.recall("key") else None
        upgrades = _upgrades(stored)
        is_complete = all(each.complete for each in self.fingerprints)
        if is_complete and not audit:
            if not (self.fingerprints or upgrades):
                return ""
            if _seconds_a_seed(stored) >= QUICK_SECONDS:
                self._say_unchecked(stored, is_released, upgrades)
                return ""
        slot = self._slot_of(stored)
        refits = [refit(audit or self.job, slot)]
        if audit and refits[0].notes:
            return f"its stored scores were wrong: {refits[0].notes[0]}."
        if self._agree(stored, refits[0]):
            if audit:
                _remember(folder, "key", self.key)
            return ""
        where = f"draw {slot.draw}, seed {slot.seeds.start}"
        cause = ", ".join(upgrades) or "something that it reads or imports"
        if audit:
            cause += ", or the release that stored it misread the model"
        refits.append(refit(self.job, slot))
        if self._agree(*refits):
            return f"{where} now gives other scores, so this has changed: {cause}."
        if GENERATOR_OUTLIVES_RUNS in refits[1].notes:
            return "its random generator outlives its runs, so new draws could repeat the stored ones."
        if not is_complete:
            return "it is not repeatable, and not all of it can be fingerprinted."
        while _is_beyond_noise(stored, refits):
            if len(refits) == MOST_REFITS:
                return f"{where} has moved by far more than it does between runs, so this has changed: {cause}."
            refits.append(refit(self.job, slot))
        self.notes.append(
            f"{self._subject} is not repeatable: one draw and seed, run twice, gave different scores. Its stored runs "
            "were reused, and a change smaller than that noise would go unseen. Take all randomness from the seed: "
            "after resuming, a generator that was seeded only once repeats earlier draws."
        )
        return ""

    def _say_unchecked(self, stored: Run, is_released: bool, upgrades: list[str]) -> None:
        if upgrades:
            unseen = f"They were made before {listed(upgrades)}, which may matter."
        elif is_released:
            unseen = "They have no record of the files that they read."
        else:
            unseen = "The files that they were seen to read are unchanged."
        self.notes.append(
            f"{self._subject} takes {_seconds_a_seed(stored):.0f} seconds a seed, so its stored runs were reused "
            f"without a check by refitting. {unseen} If anything else has changed, use --retrain."
        )

    @property
    def _subject(self) -> str:
        return self.who[0].upper() + self.who[1:]

    def _slot_of(self, run: Run) -> Slot:
        return Slot(run.draw, run.seeds if "seeds" in self.label.identity else run.seeds[:1])

    def _agree(self, first: Run, second: Run) -> bool:
        """On the seeds of the second. Which metrics a model's run holds depends on the release that stored it."""
        if self.job.is_experiment and first.scores.keys() != second.scores.keys():
            return False
        if {series.test for series in first.scores} != {series.test for series in second.scores}:
            return False
        return all(
            np.allclose(first.scores[series][: len(values)], values, rtol=_TOLERANCE, atol=1e-12, equal_nan=True)
            for series, values in second.scores.items()
            if series in first.scores
        )


_LABELS: dict[Folder, Label | None] = {}  # a folder's name is the digest of its label, so that never changes


def _label(folder: Folder) -> Label | None:
    if not _LABELS.get(folder):
        _LABELS[folder] = folder.label()
    return _LABELS[folder]


def _remember(folder: Folder, kind: str, fact: object) -> None:
    with suppress(RunError):  # a store that cannot be written can still be read
        folder.remember(kind, fact)


def _is_beyond_noise(stored: Run, refits: Sequence[Run]) -> bool:
    """Whether a stored score is far outside the scatter of the same seed's refits."""
    for series, values in stored.scores.items():
        again = [run.scores[series][0] for run in refits if series in run.scores]
        if len(again) == len(refits):
            allowed = FAR * np.std(again, ddof=1) + _TOLERANCE * abs(values[0])
            if abs(values[0] - np.mean(again)) > allowed:
                return True
    return False


def _flat(identity: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in identity.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _seconds_a_seed(run: Run) -> float:
    return run.seconds / len(run.seeds)


def _upgrades(stored: Run) -> list[str]:
    """Our own version is left out: `result_version` says when that matters."""
    now = {name: version for name, version in versions().items() if name != "thornbench"}
    return [f"{name} {then} to {now[name]}" for name, then in stored.versions.items() if now.get(name, then) != then]
