"""What a reader should know about a run besides its verdicts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thornbench.core.counted import Counted, Tally
from thornbench.core.records import SIDES
from thornbench.running.store import Entry
from thornbench.scoring.metrics import METRICS, Metric, log_loss

BARELY = 0.02  # accuracy over always guessing the commoner outcome


def about_training(entries: Sequence[Entry], unit: str, uses_accuracy: bool = True) -> list[str]:
    notes = about_models(entries, unit)
    if identical := sum(entry["result"]["seeds_identical"] for entry in entries):
        tally = Tally(identical, len(entries), unit)
        notes.append(
            f"The model ignores its seed: every seed made the same predictions on {tally}. "
            "Spreads and correlations between seeds are undefined there."
        )
    for side in SIDES if uses_accuracy else ():
        accuracy = np.mean([entry["result"][side]["scores"]["accuracy"] for entry in entries])
        rates = np.array([entry["result"][side]["event_rate"] for entry in entries])
        majority = np.maximum(rates, 1 - rates).mean()
        if accuracy < majority + BARELY:
            reached, guessed = (Counted(float(value), len(entries), unit, ".3f") for value in (accuracy, majority))
            notes.append(
                f"Mean {side.replace('_', '-')} accuracy, {reached}, "
                f"{'barely beats' if accuracy > majority else 'does not beat'} "
                f"always guessing the majority class, {guessed}. Consider AUROC or balanced accuracy."
            )
    return notes


def about_models(entries: Sequence[Entry], unit: str) -> list[str]:
    """What the source and the model reported, each with the count of draws on which they did."""
    counts = Counter(note for entry in entries for note in entry["result"]["notes"])
    return [f"{note.removesuffix('.')} ({Tally(count, len(entries), unit)})." for note, count in counts.items()]


def about_scores(scores: pd.DataFrame, metric: Metric) -> list[str]:
    notes = []
    seeds = scores.groupby("draw").size()
    if seeds.min() < seeds.max():
        notes.append(
            f"Draws have from {seeds.min()} to {seeds.max()} seeds. Were failed seeds left out? "
            "A spread ratio depends on the count of seeds; an SD ratio does not."
        )
    values = scores[list(SIDES)].to_numpy()
    if METRICS.get(metric.name) is metric and metric is not log_loss and (values.min() < 0 or values.max() > 1):
        notes.append(
            f"Some scores are outside 0 to 1, which {metric.label} cannot be. Thresholds are in the file's units."
        )
    return notes
