"""Finish a job: read the runs that are stored, do the rest, and store each as it arrives."""

import logging
import math
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tqdm import tqdm

from thornbench.core.runs import MODEL, Run
from thornbench.running.job import Job, Slot, chunks
from thornbench.running.workers import Pool, Workers
from thornbench.store.folders import Folder
from thornbench.store.reuse import Reuse, settle_doubts
from thornbench.store.watch import Watch

SIGN_OF_LIFE_SECONDS = 10

logger = logging.getLogger("thornbench")


@dataclass(frozen=True)
class Options:
    """How to run. `label` titles the progress bar, and None hides it. `explain` says why a job is not stored."""

    workers: Workers = Workers()  # noqa: RUF009 - frozen
    label: str | None = None
    retrain: bool = False
    explain: bool = False
    study_file: Path | None = None  # kept with the runs, so that pruning knows whose they are
    reuse: bool = False  # accept stored runs although something that they could have read has changed


class Runner:
    """One job, for the length of one run. Make it with `open_runners`."""

    def __init__(self, job: Job, watch: Watch | None, options: Options) -> None:
        self.reuse = Reuse(job, watch) if watch else None
        self.job, self.options = self.reuse.job if self.reuse else job, options
        self.pool = Pool(self.job, options.workers, self.reuse.label.identity if self.reuse else None)
        self._parts: dict[int, list[Run]] = {}
        self._said_lacking = self._has_run = False

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the stored runs that were reused, and what an experiment's runs said."""
        runs = [run for parts in self._parts.values() for run in parts] if self.job.is_experiment else []
        of_reuse = self.reuse.notes if self.reuse else []
        return list(dict.fromkeys([*of_reuse, *(note for run in runs for note in run.notes)]))

    def close(self) -> None:
        self.pool.close()

    @cached_property
    def _stored(self) -> list[tuple[Folder, dict[int, list[Path]]]]:
        trusted = self.reuse.trusted(self._refit, self.options.explain) if self.reuse else []
        return [(folder, folder.files()) for folder in trusted]

    def _refit(self, job: Job, slot: Slot) -> Run:
        self._has_run = True
        if job is self.job:
            (run,) = self.pool.run([[slot]])
        else:
            with closing(Pool(job, self.options.workers)) as pool:
                (run,) = pool.run([[slot]])
        return run

    def _read(self, draw: int) -> list[Run]:
        stored = [run for folder, files in self._stored for run in folder.read(draw, files.get(draw, ()))]
        usable = [run for run in stored if self.job.can_use(run)]
        if self.reuse and stored and not usable and not self._said_lacking:
            logger.warning("Retraining %s, as its stored runs lack a score that is now asked for.", self.reuse.who)
            self._said_lacking = True
        return usable

    def missing(self, draws: Sequence[int]) -> list[Slot]:
        slots = []
        for draw in draws:
            if draw not in self._parts:
                self._parts[draw] = self._read(draw)
            done = {seed for run in self._parts[draw] for seed in run.seeds}
            wanted = [seed for seed in range(1, self.job.seeds + 1) if seed not in done]
            if self.job.is_experiment:
                slots += [Slot(draw, range(seed, seed + 1)) for seed in wanted]
            elif wanted:
                slots.append(Slot(draw, range(wanted[0], wanted[-1] + 1)))
        return slots

    def complete(self, draws: Sequence[int], bar: Any = None) -> list[Run]:
        """A run of every seed for each of these draws. Given a `bar`, it shows none of its own."""
        try:
            if slots := self.missing(draws):
                total = len(draws) * (self.job.seeds if self.job.is_experiment else 1)
                with progress_bar(None if bar is not None else self.options.label, total, total - len(slots)) as own:
                    self._run(slots, own)
        finally:
            if self.reuse and self._has_run:
                self._has_run = False
                self.reuse.finish()
        return [_joined(self._parts[draw], self.job.seeds) for draw in draws]

    def _run(self, slots: Sequence[Slot], bar: Any) -> None:
        self._has_run = True
        with closing(self.pool.run(chunks(slots, self.job.slots_at_once))) as finished:
            for run in finished:
                if self.reuse:
                    self.reuse.keep(run)
                self._parts[run.draw].append(replace(run, files={}))
                bar.update()


@contextmanager
def open_runners(jobs: Mapping[str, Job], root: Path | None, options: Options) -> Iterator[dict[str, Runner]]:
    """A runner for each job, once it is settled which stored runs are in doubt. With no `root`, nothing is kept."""
    title = " ".join(job.title for job in jobs.values() if job.is_experiment)
    watch = Watch(root, options.study_file, title) if root else None
    with ExitStack() as held:
        if watch:
            held.callback(watch.save)
        made = {}
        for name, job in jobs.items():
            label = options.label
            if label and name != MODEL and len(jobs) > 1:
                label = f"{label} ({name})"
            made[name] = held.enter_context(closing(Runner(job, watch, replace(options, label=label))))
        reuses = [runner.reuse for runner in made.values() if runner.reuse]
        if options.retrain:
            for reuse in reuses:
                reuse.discard()
        settle_doubts(reuses, accept=options.reuse)
        yield made


def _joined(parts: Sequence[Run], seeds: int) -> Run:
    """Seeds 1 to `seeds` of one draw, from runs that may each hold only some of them, or more."""
    if whole := [run for run in parts if run.seeds == range(1, seeds + 1)]:
        return whole[0]
    used: list[tuple[Run, range]] = []
    seed = 1
    for run in sorted(parts, key=lambda run: (run.seeds.start, -run.seeds.stop)):
        if seed in run.seeds and seed <= seeds:
            taken = range(seed, min(run.seeds.stop, seeds + 1))
            used.append((run, taken))
            seed = taken.stop
    scores: dict[Any, list[float]] = defaultdict(lambda: [math.nan] * seeds)  # an experiment may omit a score
    packages: dict[str, dict[str, None]] = defaultdict(dict)
    for run, taken in used:
        for series, values in run.scores.items():
            scores[series][taken.start - 1 : taken.stop - 1] = values[taken.start - run.seeds.start :][: len(taken)]
        for name, version in run.versions.items():
            packages[name][version] = None
    first = used[0][0]
    return replace(
        first,
        seeds=range(1, seeds + 1),
        scores=dict(scores),
        diagnostics={
            test: replace(each, true_variance=_variance(used, test)) for test, each in first.diagnostics.items()
        },
        notes=list(dict.fromkeys(note for run, _ in used for note in run.notes)),
        seconds=sum(run.seconds * len(taken) / len(run.seeds) for run, taken in used),
        versions={name: ", ".join(versions) for name, versions in packages.items()},
    )


def _variance(used: Sequence[tuple[Run, range]], test: str) -> float | None:
    """The weighted mean of the parts' unbiased estimates. Predictions are not stored, so it cannot be redone."""
    estimates = [(len(run.seeds) - 1, run.diagnostics[test].true_variance or 0.0) for run, _ in used]
    freedom = sum(weight for weight, _ in estimates)
    return sum(weight * value for weight, value in estimates) / freedom if freedom else None


@contextmanager
def progress_bar(label: str | None, total: int, done: int = 0) -> Iterator[Any]:
    """A progress bar whose clock keeps moving through a long draw."""
    layout = "{desc}: {percentage:3.0f}%|{bar:20}| {n}/{total} [{elapsed}<{remaining}]"
    pause, ended = 0.2 if sys.stderr.isatty() else SIGN_OF_LIFE_SECONDS, threading.Event()

    def keep_moving() -> None:
        while not ended.wait(max(1, pause)):
            bar.refresh()

    with tqdm(
        desc=label, total=total, initial=done, disable=label is None, bar_format=layout, mininterval=pause
    ) as bar:
        if label is not None:
            threading.Thread(target=keep_moving, daemon=True).start()
        try:
            yield bar
        finally:
            ended.set()
