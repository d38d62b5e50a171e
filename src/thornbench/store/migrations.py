"""Reading the stores that earlier releases wrote. No other file knows how they differ from today's.

Release  Format  Revision  What differs
5b4fb21  1       0         Keyed on the library's source and the count of seeds. Two fixed test sets
bc7d474  2       0         Notes are plain text. Fingerprints hold the inner names of our own classes
a1a3630  2       1         Fingerprints miss arguments' names and the reach of `try`. Of evidence, only `read` facts

The first two also asked an estimator only for its chances, and worked out its classes and its ranking from those.
"""

import inspect
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from thornbench.core.errors import SeedError
from thornbench.core.fingerprint import digest
from thornbench.core.records import SIDES, Dataset, Sample, Task, Trained
from thornbench.core.runs import Run
from thornbench.display.counted import listed
from thornbench.metrics.metric import Metric
from thornbench.metrics.predictions import Predictions
from thornbench.running.job import Job
from thornbench.running.training import Training, predictions
from thornbench.store.evidence import DAMAGED, Changes, Evidence
from thornbench.store.folders import REVISION, Folder, Label
from thornbench.store.watch import is_our_scores
from thornbench.usercode.fingerprints import Fingerprint, Walk, leaves
from thornbench.usercode.references import Reference

Repeats = Callable[[Run, Job], tuple[bool, Run]]  # runs a stored seed again, and says whether it agrees

_DIAGNOSTICS = ("event_rate", "true_variance", "calibration")
_ROUNDING = 1e-6
_LAG_SECONDS = 1  # between the end of a run and the writing of its file


def upgraded(entry: dict[str, Any]) -> dict[str, Any]:
    """A stored run's entry, in today's format."""
    if entry["format"] == 1:
        entry = entry | {"result": _result_of_format_1(entry)}
    result = entry["result"]
    if "note_kinds" not in result:  # a note about a column began with its name
        matches = filter(None, (re.fullmatch(r"('.*') ([^{}]*)", text, re.DOTALL) for text in result["notes"]))
        result["note_kinds"] = {match[0]: [f"{{subject}} {match[2]}", match[1]] for match in matches}
    return entry


def _result_of_format_1(entry: dict[str, Any]) -> dict[str, Any]:
    result = entry["result"]
    if "scores" in result[SIDES[0]]:
        scores = {side: result[side]["scores"] for side in SIDES}
        diagnostics = {side: {name: result[side][name] for name in _DIAGNOSTICS} for side in SIDES}
    else:  # the book's close-up: accuracy on the draw's own sample, on fresh ones and on a large one
        fresh = {side: {f"fresh {at}": each for at, each in enumerate(result[side]["fresh"])} for side in SIDES}
        scores = {side: {"own": result[side]["own"], **fresh[side], "large": result[side]["large"]} for side in SIDES}
        diagnostics = {}
    return {
        "seeds": [1, entry["provenance"]["parameters"]["seeds"]],
        "scores": [["", side, name, values] for side in SIDES for name, values in scores[side].items()],
        "diagnostics": diagnostics,
        "notes": result.get("notes", []),
    }


class _EarlierWalk(Walk):
    """Makes a fingerprint as revision 1 did."""

    names_library = False

    def _by_public_names(self, value: Any) -> object:
        self.names_library = True
        return super()._by_public_names(value)

    def _origin(self, function: FunctionType) -> str:
        return function.__module__

    def _code(self, code: CodeType) -> object:
        return code.co_code, code.co_consts, code.co_names

    def _members(self, namespace: object) -> dict[str, object]:
        members = (pair for pair in vars(namespace).items() if pair[0] != "_abc_impl")
        return {name: value for name, value in members if not name.startswith("__") or inspect.isfunction(value)}


class EarlierRuns:
    """Finds the runs that an earlier release stored for one job, and checks them once."""

    def __init__(self, job: Job, identity: dict[str, Any]) -> None:
        self.job, self.identity = job, identity
        self.key = digest(identity)

    def differences(self, label: Label) -> dict[str, tuple[object, object]]:
        """Each key in which a stored identity is not the job's, with its value then and now."""
        then = label.identity
        if label.format == 1:  # the library's source gave version 1 of every result
            dropped = ("code",) if "large_sample" in then else ("code", "seeds")
            then = {key: value for key, value in then.items() if key not in dropped}
            then |= {"result_version": {"data": 1, "model": 1, "scoring": 1}}
        then = leaves(then)
        now = self._today if label.revision == REVISION else leaves(self._earlier[0])
        pairs = {key: (then.get(key), now.get(key)) for key in {**then, **now}}
        return {key: pair for key, pair in pairs.items() if pair[0] != pair[1] and key not in self._unknown_to(label)}

    def are_in(self, folder: Folder, label: Label) -> bool:
        """Whether a folder that has another key may hold this job's runs."""
        if label.revision == REVISION or self.differences(label):
            return False
        if heirs := folder.recall("heir"):  # from then on, an edit is told by today's fingerprint
            return self.key in heirs
        keys = folder.recall("key")  # as a1a3630 took it over
        return not keys or self._earlier_key in keys

    def is_confirmed(self, folder: Folder, repeats: Repeats) -> bool:
        """Whether such a folder is this job's. Where its fingerprints cannot tell, two refits do."""
        label = folder.label()
        if not label or folder.key == self.key or folder.has("heir") or folder.has("key"):
            return True
        return not self._unknown_to(label) or all(repeats(run, self.job)[0] for run in _quickest(folder)[:2])

    def fault(self, folder: Folder, label: Label, repeats: Repeats) -> str:
        """Why the folder's scores are wrong, or "" once it has been taken over."""
        if label.revision == REVISION or self.key in folder.recall("heir"):
            return ""
        runs = _quickest(folder)
        if not runs:
            return ""
        is_unchecked = label.revision == 0 and not folder.has("key")
        if is_unchecked and isinstance(self.job, Training) and _may_have_been_misread(self.job):
            faults = repeats(runs[0], Audit.of(self.job, runs[0]))[1].notes
            if faults:
                return f"its stored scores were wrong: {faults[0]}."
        reasons = [str(why) for key, why in self._today.items() if key.endswith("rechecked.why")]
        if reasons and not repeats(runs[0], self.job)[0]:
            return f"its stored scores were wrong: {'; '.join(reasons)}."
        folder.try_to_remember("heir", self.key)
        return ""

    @cached_property
    def _today(self) -> dict[str, Any]:
        return leaves(json.loads(json.dumps(self.identity)))

    @cached_property
    def _earlier(self) -> tuple[dict[str, Any], set[str]]:
        """The identity as a1a3630 would have stored it, and its keys whose fingerprints reach our own objects."""
        naming_library = set()

        def earlier(value: Any, key: str) -> Any:
            if isinstance(value, dict):
                kept = (pair for pair in value.items() if pair[0] != "rechecked")
                return {name: earlier(part, f"{key}.{name}".lstrip(".")) for name, part in kept}
            if not isinstance(value, Fingerprint):
                return value
            walk = _EarlierWalk()
            found = walk.fingerprint(value.things)
            if walk.names_library:
                naming_library.add(key)
            return found

        return json.loads(json.dumps(earlier(self.identity, ""))), naming_library

    @property
    def _earlier_key(self) -> str:
        return digest(self._earlier[0])

    def _unknown_to(self, label: Label) -> set[str]:
        """The keys whose stored fingerprints would differ from today's even if nothing had changed."""
        if label.revision:
            return set()
        marks = {key: value for key, value in leaves(self.identity).items() if isinstance(value, Fingerprint)}
        in_memory = {key for key, mark in marks.items() if not isinstance(mark.things[0], Reference)}
        return self._earlier[1] | (in_memory if label.format == 1 else set())


def changes_without_evidence(folder: Folder, evidence: Evidence) -> Changes:
    """What has changed for runs that have no record of what they could have read: the files that are newer."""
    if None in folder.recall("read"):
        return DAMAGED
    watch, read = evidence.watch, files_read(folder, evidence)
    known = sorted({name for name, state in read if state != watch.state(name)})
    checked = {name for name, _ in read} | evidence.study_files
    spans = list(_spans(folder))
    first_start = min((start for start, _ in spans), default=0.0)
    newer = {}
    for name in sorted((evidence.seen.keys() & watch.paths.keys()) - checked):
        with suppress(OSError):
            changed = os.path.getmtime(watch.paths[name])  # noqa: PTH204
            is_newer = changed > first_start and not any(start <= changed <= end for start, end in spans)
            if is_newer and not is_our_scores(Path(watch.paths[name])):  # of which no release kept a record
                newer[name] = evidence.seen[name]
    return Changes(known, newer)


def files_read(folder: Folder, evidence: Evidence) -> set[tuple[str, str]]:
    """The names and states in the `read` facts of a1a3630, whose names started from another folder."""
    watch = evidence.watch
    home = (evidence.job.home or watch.root.parent).resolve()
    pairs = [(home / name, state) for record in folder.recall("read") for name, state in record.items()]
    return {(watch.name(path), state) for path, state in pairs if not path.is_dir()}


def _quickest(folder: Folder) -> list[Run]:
    """Its first few runs, quickest first, because the first of all also paid for imports."""
    return sorted(islice(folder.runs(), 3), key=lambda run: run.seconds / len(run.seeds))


def _spans(folder: Folder) -> Iterator[tuple[float, float]]:
    """When each stored run began and ended."""
    for run in folder.runs():
        ended = folder.file(run.draw, run.seeds.start).stat().st_mtime
        yield ended - run.seconds - _LAG_SECONDS, ended


def _may_have_been_misread(job: Training) -> bool:
    return job.model.is_users and bool(job.source.outcome.classes)


@dataclass(frozen=True, kw_only=True)
class Audit(Training):
    """Repeats a stored run, and says in its notes whether that run's scores were worked out from chances wrongly.

    The training rows are probed as well as the test sets, since they are held out on other draws.
    """

    stored: Run

    @classmethod
    def of(cls, job: Training, stored: Run) -> "Audit":
        return cls(**{each.name: getattr(job, each.name) for each in fields(Training)}, stored=stored)

    def score(self, task: Task, sample: Sample, models: Trained) -> Run:
        tests = {test: predictions(task, models, rows) for test, rows in sample.tests.items()}
        wrong = [metric.label for metric in self._computed if self._is_wrong(metric, tests, sample.train)]
        why = f"its {listed(wrong)} came from probabilities, and the model's own answers differ"
        return replace(super().score(task, sample, models), notes=[why] if wrong else [])

    def _is_wrong(self, metric: Metric, tests: Mapping[str, Predictions], train: Dataset) -> bool:
        kept = {series.test: scores for series, scores in self.stored.scores.items() if series.metric == metric.name}
        # Where chances would mislead on a test set, the stored score tells whether the release went by them.
        telling = [test for test in kept if test in tests and _chances_mislead(metric, tests[test])]
        if telling:
            return not all(_agree(metric.score(tests[test]), kept[test]) for test in telling)
        any_test = next(iter(tests.values()))
        on_train = Predictions(any_test.models, train, any_test.outcome, any_test.seeds)
        return bool(kept) and _chances_mislead(metric, on_train)


def _chances_mislead(metric: Metric, real: Predictions) -> bool:
    models = real.models
    if not (models.score and real.outcome.classes):
        return False
    has_chances = models.score(lambda model, *_: hasattr(model, "predict_proba"), real.rows)[0]
    guessing = Trained(
        lambda inputs: models.predict(inputs).astype(float), decide=None if has_chances else models.decide
    )
    try:
        return not _agree(metric.score(replace(real, models=guessing, answers={})), metric.score(real))
    except (SeedError, ValueError):  # then the release stopped, and stored nothing for such rows
        return False


def _agree(scores: Sequence[float] | np.ndarray, others: Sequence[float] | np.ndarray) -> bool:
    """Whether two series agree on the seeds of the first."""
    return np.allclose(scores, others[: len(scores)], rtol=_ROUNDING, atol=0, equal_nan=True)
