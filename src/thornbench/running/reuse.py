"""Which stored runs may stand for a job. A fingerprint cannot see everything, so they are also put to the test."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from thornbench.compat.store import migrated_identity
from thornbench.core.errors import RunError
from thornbench.core.fingerprint import digest
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprints_in
from thornbench.running import store
from thornbench.running.job import Job, Slot, versions
from thornbench.running.store import REVISION, Folder, Label

QUICK_SECONDS = 5  # a seed that took less than this is fitted again before its job's draws are reused
VERIFIED_VARIABLE = "THORNBENCH_VERIFIED"  # set by a build for its pages, once it has checked the store itself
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
    def __init__(self, job: Job, root: Path) -> None:
        self.job, self.root = job, root
        self.label = Label(job.identity(), job.name)
        self.key = digest(self.label.identity)
        self.folder = Folder(root / self.key)
        self.fingerprints = list(fingerprints_in(self.label.identity))
        self.notes: list[str] = []
        self.who = "the experiment" if job.is_experiment else f"'{job.name}'"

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
        earlier = [self._changes(label) for _, label in self._others if label.name in (self.job.name, "")]
        changes = min(reversed(earlier), key=len, default={})
        corrections = [str(now) for key, (_, now) in changes.items() if key.endswith("corrected") and now]
        if corrections:
            logger.warning("Retraining %s, as its stored scores were wrong: %s.", self.who, "; ".join(corrections))
        elif changes:
            said = list(dict.fromkeys(self._in_words(key, *values) for key, values in changes.items()))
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
        if not quickest:
            return True
        if not is_certain:
            return self._adopts(folder, quickest[:2], refit)
        fault = self._fault(folder, quickest[0], refit)
        if fault:
            logger.warning("Retraining %s: %s", self.who, fault)
            folder.set_aside()
        return not fault

    def _adopts(self, folder: Folder, stored: list[Run], refit: Refit) -> bool:
        """Whether runs under a release's fingerprint are this job's. If so, later edits are told by today's."""
        if not all(self._agree(run, refit(self.job, self._slot_of(run))) for run in stored):
            return False
        if self.job.audit(stored[0]):
            fault = self._fault(folder, stored[0], refit)
            if fault:
                logger.warning("Retraining %s: %s", self.who, fault)
                folder.set_aside()
                return False
        self._vouch_for(folder)
        return True

    def _vouch_for(self, folder: Folder) -> None:
        with suppress(RunError):  # a store that cannot be written is checked every time
            folder.remember("key", self.key)

    def _fault(self, folder: Folder, stored: Run, refit: Refit) -> str:
        """Why a folder's runs cannot stand, judged by one of them."""
        label = _label(folder)
        is_unaudited = label and label.revision < REVISION and self.key not in folder.recall("key")
        audit = self.job.audit(stored) if is_unaudited else None
        upgrades = _upgrades(stored)
        is_complete = all(each.complete for each in self.fingerprints)
        if is_complete and not audit:
            if not (self.fingerprints or upgrades):
                return ""
            if _seconds_a_seed(stored) >= QUICK_SECONDS:
                if self.fingerprints:
                    logger.warning(
                        "Reusing %s without a check, as one seed takes %.0f seconds. If it reads a file that has "
                        "changed, use --retrain, and list the file under `depends_on`.",
                        *(self.who, _seconds_a_seed(stored)),
                    )
                return ""
        slot = self._slot_of(stored)
        again = refit(audit or self.job, slot)
        if audit and again.notes:
            return f"its stored scores were wrong: {again.notes[0]}."
        if self._agree(stored, again):
            if audit:
                self._vouch_for(folder)
            return ""
        if self._agree(again, refit(self.job, slot)):
            cause = ", ".join(upgrades) or "something that it reads or imports"
            if audit:
                cause += ", or the release that stored it misread the model"
            return f"draw {slot.draw}, seed {slot.seeds.start} now gives other scores, so this has changed: {cause}."
        if not is_complete:
            return "it is not repeatable, and not all of it can be fingerprinted."
        self.notes.append(
            f"{self.who[0].upper()}{self.who[1:]} is not repeatable: one draw and seed, run twice, gave different "
            "scores. Its stored runs were reused, and cannot be checked. Take all randomness from the seed."
        )
        return ""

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
