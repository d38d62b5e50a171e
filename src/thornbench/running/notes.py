"""What a reader should know about a study's runs besides their scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from thornbench.core.records import SIDES
from thornbench.core.runs import BASELINE, MODEL, Run, Series
from thornbench.display.counted import Counted, Tally, listed
from thornbench.display.notes import Note, merged

BARELY = 0.02  # accuracy over always guessing the commoner outcome
MOST_NAMED = 6
_OWN_GENERATOR = "Make the generator inside the function, from `draw` and `seed`."
GENERATOR_RESTARTS = (
    "The experiment uses a random generator that its module makes, and which starts afresh for every run. "
    f"If it has a fixed seed, every run gets the same numbers. {_OWN_GENERATOR}"
)
GENERATOR_OUTLIVES_RUNS = (
    "The experiment uses a random generator that outlives its runs, so its scores depend on their order, "
    f"and with several jobs its draws can repeat each other. {_OWN_GENERATOR}"
)

Runs = Mapping[str, Sequence[Run]]


def reworded(text: str, kind: str, subject: str) -> Note:
    """A note of this kind and subject, whose sentence is already written."""
    note = Note("{text}", subject, text=text)
    note.kind = kind
    return note


def _prefix(model: str) -> str:
    return {MODEL: "", BASELINE: "Baseline: "}.get(model, f"{model}: ")


def reported(runs: Runs, unit: str) -> list[str]:
    """What sources and models said, each with the count of draws on which they did. It is said once for all models."""
    models_by_note = defaultdict(list)
    for model, each in runs.items():
        for note in _counted(each, unit):
            models_by_note[note].append(model)
    return [
        note if MODEL in models or len(models) == len(runs) else f"{_prefix(listed(models, MOST_NAMED))}{note}"
        for note, models in models_by_note.items()
    ]


def _counted(runs: Sequence[Run], unit: str) -> list[str]:
    draws = Counter(note for run in runs for note in dict.fromkeys(run.notes))
    sentences = []
    for note, count in draws.items():
        sentence = f"{note.removesuffix('.')} ({Tally(count, len(runs), unit)})."
        sentences.append(reworded(sentence, note.kind, note.subject) if isinstance(note, Note) else sentence)
    return merged(sentences)


def identical_seeds(model: str, runs: Sequence[Run], unit: str) -> list[str]:
    count = sum(len(run.seeds) > 1 and all(len(set(each)) == 1 for each in run.scores.values()) for run in runs)
    note = (
        f"{_prefix(model)}The model ignores its seed: every seed made the same predictions on "
        f"{Tally(count, len(runs), unit)}. Spreads and correlations between seeds are undefined there."
    )
    return [note] if count else []


def weak_accuracy(runs: Runs, unit: str) -> list[str]:
    """The majority's share is a count in disguise. Its note has the test set as subject, so that a site can mask it."""
    notes: list[str] = []
    others = []
    for model, each in runs.items():
        for test in each[0].diagnostics if model != BASELINE else ():
            accuracy = np.mean([run.scores[Series("", test, "accuracy")] for run in each])
            rates = np.array([run.diagnostics[test].event_rate for run in each])
            if accuracy >= (majority := np.maximum(rates, 1 - rates).mean()) + BARELY:
                continue
            if model != MODEL or test not in SIDES:
                others.append(test if len(runs) == 1 else f"{model} on {test}")
                continue
            reached, guessed = (Counted(float(value), len(each), unit, ".3f") for value in (accuracy, majority))
            sentence = (
                f"Mean {test.replace('_', '-')} accuracy, {reached}, "
                f"{'barely beats' if accuracy > majority else 'does not beat'} "
                f"always guessing the majority class, {guessed}. Consider AUROC or balanced accuracy."
            )
            notes.append(reworded(sentence, "weak accuracy", test))
    if others:
        notes.append(
            "Accuracy is little or no better than always guessing the majority class for: "
            f"{listed(others, MOST_NAMED)}. Consider AUROC or balanced accuracy."
        )
    return notes


def mixed_versions(runs: Runs) -> list[str]:
    by_package = defaultdict(set)
    for name, versions in {pair for each in runs.values() for run in each for pair in run.versions.items()}:
        by_package[name].update(versions.split(", "))
    by_package.pop("thornbench", None)  # its result versions are in the key
    mixed = [f"{name} ({', '.join(sorted(each))})" for name, each in sorted(by_package.items()) if len(each) > 1]
    if not mixed:
        return []
    return [f"These scores were made under different versions of {listed(mixed, MOST_NAMED)}. Use --retrain for one."]
