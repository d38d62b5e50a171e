"""A table's features as a model takes them. Whatever is fitted is fitted on the training rows alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.data.cohort import Feature
from thornbench.data.columns import note_on


def encoded(features: Sequence[Feature], sets: Sequence[Array], notes: list[str]) -> list[Array]:
    """A matrix for each set of rows, the first of which is the training set."""
    rows, trained = np.concatenate(sets), len(sets[0])
    inputs: list[Array] = []
    for feature in features:
        values = feature.values[rows]
        missing = np.isnan(values)
        if missing[:trained].all():
            notes.append(note_on(feature.name, "{subject} is empty in the training rows, so the models do not use it."))
        elif feature.levels is None:
            if missing.any():
                values[missing] = np.median(values[:trained][~missing[:trained]])
            inputs.append(_standard(values, trained))
            if missing[:trained].any():
                inputs.append(_standard(missing, trained))
        else:
            codes = np.where(missing, len(feature.levels), values).astype(int)
            seen = np.bincount(codes[:trained], minlength=len(feature.levels) + 1) > 0
            inputs += list(codes == np.flatnonzero(seen)[:, None])
            if not seen[codes].all():
                notes.append(
                    note_on(feature.name, "{subject} has levels unseen in training; they are encoded as zeros.")
                )
    if not inputs:
        raise InputError("Every column in data.features is empty in the training rows. Choose others.")
    matrix = np.array(inputs, np.float32)
    return [np.ascontiguousarray(part.T) for part in np.split(matrix, np.cumsum(list(map(len, sets[:-1]))), axis=1)]


def _standard(values: Array, trained: int) -> Array:
    mean = values[:trained].mean()
    centred = values - mean
    sd = np.sqrt(np.square(centred[:trained]).mean())
    is_constant = sd <= trained * abs(mean) * np.finfo(float).eps  # all that is left is rounding error
    return (centred if is_constant else centred / sd).astype(np.float32)


def raw(features: Sequence[Feature], sets: Sequence[Array], _notes: list[str]) -> list[pd.DataFrame]:
    """A DataFrame for each set of rows: numbers as floats, categories as text, and NaN where missing."""

    def column(feature: Feature, rows: Array) -> Array:
        if feature.levels is None:
            return feature.values[rows]
        return np.array([*feature.levels, np.nan], object)[np.nan_to_num(feature.values[rows], nan=-1).astype(int)]

    return [pd.DataFrame({feature.name: column(feature, rows) for feature in features}) for rows in sets]
