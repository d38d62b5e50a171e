"""What a reader should know about a study's runs besides their scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from thornbench.core.counted import Counted, Tally
from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL, Run, Series

BARELY = 0.02  # accuracy over always guessing the commoner outcome
MOST_NAMED = 6

Runs = Mapping[str, Sequence[Run]]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else "")


def _prefix(model: str) -> str:
    return {MODEL: "", BASELINE: "Baseline: "}.get(model, f"{model}: ")


def reported(runs: Runs, unit: str) -> list[str]:
    """What sources and models said, each with the count of draws on which they did. It is said once for all models."""
    models_by_note = defaultdict(list)
    for model, each in runs.items():
        for note in _counted(each, unit):
            models_by_note[note].append(model)
    return [
        note if MODEL in models or len(models) == len(runs) else f"{_prefix(_listed(models))}{note}"
        for note, models in models_by_note.items()
    ]


def _counted(runs: Sequence[Run], unit: str) -> Iterator[str]:
    """Notes that differ only in the column that they start with become one."""
    draws: Counter[str] = Counter()
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        parts = [match.groups("") for note in run.notes if (match := re.fullmatch(r"(?s)('.*' )?(.*?)\.?", note))]
        draws.update({kind: 1 for _, kind in parts})
        for column, kind in parts:
            columns[kind][column] = None
    for kind, count in draws.items():
        names = list(columns[kind])
        subject = names[0] if len(names) == 1 else f"At times, each of {_listed([name.strip() for name in names])} "
        yield f"{subject}{kind} ({Tally(count, len(runs), unit)})."


def identical_seeds(model: str, runs: Sequence[Run], unit: str) -> list[str]:
    count = sum(len(run.seeds) > 1 and all(len(set(each)) == 1 for each in run.scores.values()) for run in runs)
    note = (
        f"{_prefix(model)}The model ignores its seed: every seed made the same predictions on "
        f"{Tally(count, len(runs), unit)}. Spreads and correlations between seeds are undefined there."
    )
    return [note] if count else []


def weak_accuracy(runs: Runs, unit: str, masked_tests: Collection[str]) -> list[str]:
    """The majority's share is a count in disguise, so a test set with a masked count gets no figures."""
    notes, others = [], []
    for model, each in runs.items():
        for test in each[0].diagnostics if model != BASELINE else ():
            accuracy = np.mean([run.scores[Series("", test, "accuracy")] for run in each])
            rates = np.array([run.diagnostics[test].event_rate for run in each])
            if accuracy >= (majority := np.maximum(rates, 1 - rates).mean()) + BARELY:
                continue
            if model != MODEL or test not in SIDES or test in masked_tests:
                others.append(test if len(runs) == 1 else f"{model} on {test}")
                continue
            reached, guessed = (Counted(float(value), len(each), unit, ".3f") for value in (accuracy, majority))
            notes.append(
                f"Mean {test.replace('_', '-')} accuracy, {reached}, "
                f"{'barely beats' if accuracy > majority else 'does not beat'} "
                f"always guessing the majority class, {guessed}. Consider AUROC or balanced accuracy."
            )
    weak = f"Accuracy is little or no better than always guessing the majority class for: {_listed(others)}."
    return notes + [f"{weak} Consider AUROC or balanced accuracy."] * bool(others)


def mixed_versions(runs: Runs) -> list[str]:
    found = defaultdict(set)
    for name, versions in {pair for each in runs.values() for run in each for pair in run.versions.items()}:
        found[name].update(versions.split(", "))
    mixed = [f"{name} ({', '.join(sorted(each))})" for name, each in sorted(found.items()) if len(each) > 1]
    mixed = [each for each in mixed if not each.startswith("thornbench ")]  # its result versions are in the key
    return [f"These scores were made under different versions of {_listed(mixed)}. Use --retrain for one."] * bool(
        mixed
    )
