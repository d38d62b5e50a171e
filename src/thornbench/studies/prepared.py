"""What every study does once its table is read and its code is found: finish its jobs, until settled if asked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from thornbench.config.design import Design
from thornbench.core.counted import Text
from thornbench.core.errors import InputError
from thornbench.core.records import Array
from thornbench.core.runs import COLUMNS, MODEL, Run, Series
from thornbench.data.source import Source
from thornbench.results import Results
from thornbench.running import notes
from thornbench.running.job import Job
from thornbench.running.runner import Options, Runner, progress_bar
from thornbench.verdicts.claims import FEWEST_DRAWS, Claim

Runs = Mapping[str, Sequence[Run]]
Claims = Mapping[str, Claim]


@dataclass(frozen=True)
class Prepared:
    """Each model is a job of its own, so that adding one trains no other."""

    jobs: Mapping[str, Job]
    design: Design
    store: Path
    source: Source | None

    def describe(self) -> Text:
        """What was done, for a methods paragraph."""
        raise NotImplementedError

    def results(self, runs: Runs, found: Sequence[str]) -> Results:
        raise NotImplementedError

    def run(self, draws: Sequence[int], options: Options, until_settled: bool = False) -> Results:
        with self._runners(options) as runners:

            def results_of(count: int, bar: object = None) -> Results:
                runs = {name: runner.complete(draws[:count], bar) for name, runner in runners.items()}
                found = [note for runner in runners.values() for note in runner.reuse.notes]
                return self.results(runs, [*found, *notes.mixed_versions(runs)])

            if not until_settled:
                return results_of(len(draws))
            label = options.label and f"{options.label.replace('{unit}', self.design.unit)}, until settled"
            with progress_bar(label, len(draws)) as bar:
                count = min(FEWEST_DRAWS, len(draws))
                # Draws are run a few ahead, and the results are cut back to the first count that settles.
                while (settled := (results := results_of(count, bar)).settles_at()) is None and count < len(draws):
                    if not results.tested:
                        raise InputError("There is nothing to settle. Add a claim, or a second model.")
                    bar.update(count - bar.n)
                    count = min(len(draws), count + max(options.workers.lanes, count // 20))
                bar.update(count - bar.n)
            return results if settled in (None, count) else results_of(settled or count)

    @contextmanager
    def _runners(self, options: Options) -> Iterator[dict[str, Runner]]:
        with ExitStack() as held:
            runners = {}
            for name, job in self.jobs.items():
                label = options.label and options.label.replace("{unit}", self.design.unit)
                label = f"{label} ({name})" if label and name != MODEL and len(self.jobs) > 1 else label
                runners[name] = held.enter_context(closing(Runner(job, self.store, replace(options, label=label))))
            yield runners


def long_table(draws: Sequence[int], scores: Mapping[Series, Array]) -> pd.DataFrame:
    """From each series' scores, draws x seeds."""
    values = np.stack(list(scores.values()), axis=-1)
    draw, seed, series = np.indices(values.shape).reshape(3, -1)
    names = (pd.Series(column).array.take(series) for column in zip(*scores, strict=True))
    return pd.DataFrame(dict(zip(COLUMNS, (np.asarray(draws)[draw], seed + 1, *names, values.ravel()), strict=True)))
