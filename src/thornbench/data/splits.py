"""Draws from a cohort: resplits that share patients, or disjoint cuts that do not."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.core.records import Array, Dataset, Sample
from thornbench.core.seeding import Purpose, Streams
from thornbench.data.cohort import Cohort
from thornbench.data.table import Table
from thornbench.verdicts.estimates import Resplit


@dataclass(frozen=True)
class Splits:
    cohort: Cohort
    train: int
    held_out: int
    shifted: int
    disjoint: bool

    modules: ClassVar = ("data/splits",)
    thread_safe: ClassVar = True

    @classmethod
    def of(cls, cohort: Cohort, table: Table) -> "Splits":
        """By default a third of the source is held out, the rest trains, and the shifted side is used whole."""
        source_rows, shifted_rows = int((~cohort.is_shifted).sum()), int(cohort.is_shifted.sum())
        held_out = table.held_out or (source_rows - table.train if table.train else source_rows // 3)
        train, shifted = table.train or source_rows - held_out, table.shifted or shifted_rows
        if min(train, held_out) < 2 or train + held_out > source_rows:
            raise InputError(
                f"data.train and data.held_out do not fit in the {source_rows:,} usable source rows. "
                "Lower them, or leave them out."
            )
        if shifted > shifted_rows:
            raise InputError(f"data.shifted is more than the {shifted_rows:,} usable shifted rows. Lower it.")
        inputs = sum(len(feature.levels or ()) + 1 for feature in cohort.features)
        if inputs * (train + held_out + shifted) > limits.ENCODED_CELLS:
            raise InputError(
                f"A draw would hold over {limits.ENCODED_CELLS:,} values once its categories are encoded. "
                "Lower data.train, data.held_out and data.shifted, or use fewer features."
            )
        return cls(cohort, train, held_out, shifted, table.disjoint)

    @property
    def resplit(self) -> Resplit | None:
        if self.disjoint:
            return None
        return Resplit(
            train=self.train,
            held_out=self.held_out,
            shifted=self.shifted,
            source_rows=len(self._source),
            shifted_rows=len(self._shifted),
        )

    def identity(self) -> dict[str, Any]:
        """By content, so that the same table saved another way keeps its stored draws."""
        content = hashlib.sha256(repr([feature.levels is None for feature in self.cohort.features]).encode())
        values = [feature.values for feature in self.cohort.features]
        for array in (*values, self.cohort.outcomes, self.cohort.is_shifted, self.cohort.patients):
            content.update(np.ascontiguousarray(array).data)
        sizes = {"train": self.train, "held_out": self.held_out, "shifted": self.shifted}
        names = [feature.name for feature in self.cohort.features]
        return {
            "kind": "table",
            "content": content.hexdigest(),
            "features": names,
            "disjoint": self.disjoint,
            **sizes,
        }

    def draw(self, streams: Streams) -> Sample:
        return self._encode(*self.rows(streams))

    def rows(self, streams: Streams) -> tuple[Array, Array, Array]:
        """The training, held-out and shifted rows of one draw."""
        if self.disjoint:
            cuts = self.disjoint_cuts(streams.root_seed)
            if streams.draw > len(cuts):
                raise InputError(
                    f"The table holds {len(cuts)} disjoint draws of this size, not {streams.draw}. "
                    "Lower `draws` or the sizes, or leave out data.disjoint."
                )
            return cuts[streams.draw - 1]
        source = self._shuffled(self._source, streams.generator(Purpose.TRAIN))
        held_out, rest = self._take(source, self.held_out)
        train, _ = self._take(rest, self.train)
        return train, held_out, self._bootstrap(streams.generator(Purpose.SHIFTED))

    def disjoint_cuts(self, root_seed: int) -> list[tuple[Array, Array, Array]]:
        generator = Streams(root_seed, 0).generator(Purpose.PARTITION)
        source, shifted = self._shuffled(self._source, generator), self._shuffled(self._shifted, generator)
        cuts: list[tuple[Array, Array, Array]] = []
        while True:
            held_out, source = self._take(source, self.held_out)
            train, source = self._take(source, self.train)
            after_shift, shifted = self._take(shifted, self.shifted)
            if len(train) < self.train or len(after_shift) < self.shifted:
                return cuts
            cuts.append((train, held_out, after_shift))

    @cached_property
    def _source(self) -> Array:
        return np.flatnonzero(~self.cohort.is_shifted)

    @cached_property
    def _shifted(self) -> Array:
        rows = np.flatnonzero(self.cohort.is_shifted)
        return rows[self.cohort.patients[rows].argsort(kind="stable")]

    def _shuffled(self, rows: Array, generator: np.random.Generator) -> Array:
        """Patients in random order, each one's rows together."""
        places = generator.permutation(self.cohort.patients.max() + 1)
        return rows[places[self.cohort.patients[rows]].argsort(kind="stable")]

    def _take(self, rows: Array, count: int) -> tuple[Array, Array]:
        """The first rows and the rest. A patient cut in two is left out of the rest."""
        end = count
        while end < len(rows) and self.cohort.patients[rows[end]] == self.cohort.patients[rows[count - 1]]:
            end += 1
        return rows[:count], rows[end:]

    def _bootstrap(self, generator: np.random.Generator) -> Array:
        """Whole patients, with replacement: resplits then vary as much as fresh shifted samples would."""
        _, starts, sizes = np.unique(self.cohort.patients[self._shifted], return_index=True, return_counts=True)
        chosen = generator.integers(len(starts), size=self.shifted)
        chosen = chosen[: np.searchsorted(sizes[chosen].cumsum(), self.shifted) + 1]
        offsets = np.repeat(starts[chosen] - (sizes[chosen].cumsum() - sizes[chosen]), sizes[chosen])
        return self._shifted[(offsets + np.arange(len(offsets)))[: self.shifted]]

    def _encode(self, *splits: Array) -> Sample:
        """Imputing, scaling and encoding are fitted on the training rows alone."""
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        if not len(splits[0]):
            raise InputError("No patient is left for training. Check that data.group names a column of patient IDs.")
        rows = np.concatenate(splits)
        blocks, notes = [], []
        if len(splits[0]) < 0.9 * self.train:
            notes.append("Keeping each patient's rows together left under 90% of the training rows. Check data.group.")
        for feature in self.cohort.features:
            values = feature.values[rows, None]
            train = values[: len(splits[0])]
            if np.isnan(train).all():
                notes.append(f"'{feature.name}' is empty in the training rows, so the models do not use it.")
            elif feature.levels is None:
                encoder = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
                blocks.append(encoder.fit(train).transform(values).astype(np.float32))
            else:
                one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
                blocks.append(one_hot.fit(train).transform(values))
                if not blocks[-1].any(axis=1).all():
                    notes.append(f"'{feature.name}' has levels unseen in training; they are encoded as zeros.")
        if not blocks:
            raise InputError("Every column in data.features is empty in the training rows. Choose others.")
        edges = np.cumsum([len(split) for split in splits[:-1]])
        parts = zip(np.split(np.hstack(blocks), edges), np.split(self.cohort.outcomes[rows], edges), strict=True)
        train_patients, held_out, shifted = (Dataset(*part) for part in parts)
        return Sample(train_patients, held_out, shifted, tuple(notes))
