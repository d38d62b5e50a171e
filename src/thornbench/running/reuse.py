"""Which stored runs may stand for a job. A fingerprint cannot see everything, so they are also put to the test."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from thornbench.compat import store as format_1
from thornbench.core.fingerprint import digest
from thornbench.core.runs import Run
from thornbench.core.usercode import Fingerprint, fingerprints_in
from thornbench.running import store
from thornbench.running.job import Job, Slot, versions
from thornbench.running.store import Folder, Label

QUICK_SECONDS = 5  # a seed that took less than this is fitted again before its job's draws are reused
VERIFIED_VARIABLE = "THORNBENCH_VERIFIED"  # set by a build for its pages, once it has checked the store itself
_TOLERANCE = 1e-6  # another processor rounds differently
_CODE = {
    "model.factory": "the model's code",
    "data.function": "the simulator's code",
    "data.content": "the data",
    "experiment.code": "the experiment's code",
}

logger = logging.getLogger("thornbench")


class Reuse:
    def __init__(self, job: Job, root: Path) -> None:
        self.job, self.root = job, root
        self.label = Label(job.identity(), job.name)
        self.folder = Folder(root / digest(self.label.identity))
        self.fingerprints = list(fingerprints_in(self.label.identity))
        self.notes: list[str] = []
        self.who = "the experiment" if job.is_experiment else f"'{job.name}'"

    def set_aside(self) -> None:
        for folder, _ in list(self._matching()):
            folder.set_aside()

    def trusted(self, refit: Callable[[Slot], Run]) -> list[Folder]:
        """`refit` runs one slot now, as a missing one would be run."""
        return [folder for folder, is_certain in list(self._matching()) if self._is_sound(folder, is_certain, refit)]

    def uses(self) -> list[Folder]:
        return [folder for folder, _ in self._matching()]

    def _matching(self) -> Iterator[tuple[Folder, bool]]:
        """Each with whether its key is the job's for certain. Format 1 had another fingerprint for code in memory."""
        if self.folder.path.exists():
            yield self.folder, True
        unknown = {key for key, value in _flat(self.label.identity).items() if getattr(value, "in_memory", False)}
        for folder, label in self._others:
            if label.format == 1 and (changed := set(self._changes(label))) <= unknown:
                yield folder, not changed

    @cached_property
    def _others(self) -> list[tuple[Folder, Label]]:
        others = [folder for folder in store.folders(self.root) if folder != self.folder and not folder.is_set_aside]
        return [(folder, label) for folder in others if (label := _label(folder))]

    def _changes(self, label: Label) -> dict[str, tuple[object, object]]:
        then = _flat(format_1.migrated_identity(label.identity) if label.format == 1 else label.identity)
        now = self._as_stored
        return {key: (then.get(key), now.get(key)) for key in {**then, **now} if then.get(key) != now.get(key)}

    @cached_property
    def _as_stored(self) -> dict[str, Any]:
        return _flat(json.loads(json.dumps(self.label.identity)))

    def explain(self) -> None:
        """Why a job with nothing stored is not the one that was stored under its name."""
        earlier = [self._changes(label) for _, label in self._others if label.name in (self.job.name, "")]
        if changes := min(reversed(earlier), key=len, default=None):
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

    def _is_sound(self, folder: Folder, is_certain: bool, refit: Callable[[Slot], Run]) -> bool:
        runs = (run for draw, paths in folder.files().items() for run in folder.read(draw, paths, quiet=True))
        if os.environ.get(VERIFIED_VARIABLE) and is_certain:
            return True
        # The first few, because the first of all also paid for imports.
        stored = min((run for _, run in zip(range(3), runs, strict=False)), key=_seconds_a_seed, default=None)
        if stored is None:
            return True
        upgrades = _upgrades(stored)
        is_seen = is_certain and all(each.complete for each in self.fingerprints)
        if is_seen and not (self.fingerprints or upgrades):
            return True
        if is_seen and _seconds_a_seed(stored) >= QUICK_SECONDS:
            if self.fingerprints:
                logger.warning(
                    "Reusing %s without a check, as one seed takes %.0f seconds. If it reads a file that has "
                    "changed, use --retrain, and list the file under `depends_on`.",
                    *(self.who, _seconds_a_seed(stored)),
                )
            return True
        whole = "seeds" in self.label.identity
        slot = Slot(stored.draw, stored.seeds if whole else stored.seeds[:1])
        if _agree(stored, again := refit(slot)):
            return True
        if not is_certain:
            return False
        where = f"draw {slot.draw}, seed {slot.seeds.start}"
        if _agree(again, refit(slot)):
            cause = ", ".join(upgrades) or "something that it reads or imports"
            logger.warning("Retraining %s: %s now gives other scores, so this has changed: %s.", self.who, where, cause)
        elif is_seen:
            self.notes.append(
                f"{self.who[0].upper()}{self.who[1:]} is not repeatable: one draw and seed, run twice, gave different "
                "scores. Its stored runs were reused, and cannot be checked. Take all randomness from the seed."
            )
            return True
        else:
            logger.warning("Retraining %s: it is not repeatable, and not all of it can be fingerprinted.", self.who)
        folder.set_aside()
        return False


_LABELS: dict[Folder, Label] = {}  # a folder's name is the digest of its label, so that never changes


def _label(folder: Folder) -> Label | None:
    if folder not in _LABELS and (label := folder.label()):
        _LABELS[folder] = label
    return _LABELS.get(folder)


def _flat(identity: dict[str, Any], prefix: str = "") -> dict[str, Any | Fingerprint]:
    found: dict[str, Any] = {}
    for key, value in identity.items():
        found |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return found


def _seconds_a_seed(run: Run) -> float:
    return run.seconds / len(run.seeds)


def _upgrades(stored: Run) -> list[str]:
    """Our own version is left out: `result_version` says when that matters."""
    now = {name: found for name, found in versions().items() if name != "thornbench"}
    return [f"{name} {then} to {now[name]}" for name, then in stored.versions.items() if now.get(name, then) != then]


def _agree(first: Run, second: Run) -> bool:
    """On the seeds of the second."""
    return first.scores.keys() == second.scores.keys() and all(
        np.allclose(first.scores[series][: len(values)], values, rtol=_TOLERANCE, atol=1e-12)
        for series, values in second.scores.items()
    )
