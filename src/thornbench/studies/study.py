"""A study is data and models, or an experiment, with claims. It is what a study file describes."""

import os
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from thornbench.config import studyfile
from thornbench.core import limits
from thornbench.core.errors import InputError
from thornbench.designs.base import Design
from thornbench.designs.splits import Resplit
from thornbench.display.counted import Given, Part, listed, plural
from thornbench.display.render import LINE_WIDTH, Document, Labelled
from thornbench.experiments.experiment import EXPERIMENT
from thornbench.models.python_model import PythonModel
from thornbench.results import Results
from thornbench.running.workers import Workers
from thornbench.scores.file import ScoresFile
from thornbench.store.runner import Options
from thornbench.studies.judging import judge_scores
from thornbench.studies.keys import AnyModel, StudyKeys
from thornbench.studies.prepared import Prepared, PreparedExperiment, prepare_models
from thornbench.studies.resolve import Request


@dataclass(frozen=True)
class _Origin:
    """The file that a study was read from, which pruning needs. Studies from two files may still be equal."""

    file: Path | None = field(default=None, compare=False)


class Study(StudyKeys):
    """What to run, and what to claim of it. With no arguments it is the book's bench with its two claims.

    Args:
        title: The report's title.
        description: A paragraph for the report's front page, on what was asked and why.
        repository: The web address of the study's repository. The report links to it.
        public: True if nothing here is private, so that a site masks, rounds and withholds nothing.
        words: What the report calls the outcome, the columns, the models and the test sets.
        root_seed: Every random stream derives from it.
        experiment: Your own function, command or notebook, in place of data and models.
        design: How the draws relate. An experiment must state it, and a scores file should. A table works it out, or
            can ask for folds or periods.
        data: A table, a file of scores, or in Python a simulator. By default the book's world.
        models: Any models, by name. In Python, each may be an estimator or a function that makes one.
        model: The model called "model". By default the book's network, unless there are `models`.
        baseline: The model called "baseline".
        seeds: Runs of each model on each draw. By default 20, or 1 for an experiment.
        draws: How many draws, resplits, folds or periods. By default 5, or the design's folds. A verdict needs 5.
        metric: A name, `{name: bleu, higher_is_better: true}`, or in Python a `Metric` or a function. By default
            accuracy, or RMSE for a regression.
        metrics: More metrics to report beside it.
        claims: What to judge, by name. By default, one model with a shift gets the book's two, and several models are
            ranked.
        assume: `normal` settles claims on average by a quicker rule, which is only right for normal draws.
        resplit: The sizes of the resplits that scores made elsewhere came from, where they have a shifted side.
        long_run: The sizes of the main book's long runs.
        store: The folder of finished draws. With none, nothing is kept.

    Example:
        >>> study = tb.Study(model=tb.MLP(engine="compiled"))
        >>> study.run(progress=False).claims["spread"]
        spread: survived, held on 5 of 5 draws
    """

    _origin: _Origin = _Origin()

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(
            self,
            *,
            title: str = ...,
            description: str | None = ...,
            repository: str | None = ...,
            public: bool = ...,
            words: Any = ...,
            root_seed: int = ...,
            draws: int = ...,
            seeds: int = ...,
            metric: Any = ...,
            metrics: Any = ...,
            data: Any = ...,
            model: Any = ...,
            baseline: Any = ...,
            models: Mapping[str, Any] | None = ...,
            experiment: Any = ...,
            design: Any = ...,
            claims: Mapping[str, Any] = ...,
            assume: str | None = ...,
            resplit: Any = ...,
            long_run: Any = ...,
            store: str | os.PathLike[str] | None = ...,
        ) -> None: ...

    def _document(self) -> Document:
        given = textwrap.shorten(repr(self.experiment or self.data), 2 * LINE_WIDTH, placeholder=" ...)")
        rows: list[tuple[str, Part]] = [("Experiment" if self.experiment else "Data", given)]
        if not self.scores_file:
            rows += [(f"Model '{name}'", repr(model)) for name, model in self.all_models.items()]
            sizes = f"{plural(self.draws, 'draw')} of {plural(self.seeds, 'seed')}"
            rows.append(("Runs", f"{sizes}, from root seed {self.root_seed}"))
        if design := self.resplit or self.design:
            rows.append(("Design", design.describe()))
        if "metric" in self.model_fields_set or (self.data and self.data.task):
            rows.append(("Metric", listed(metric.label for metric in (self.metric, *self.metrics))))
        rows += [(f"Claim '{name}'", claim.statement or repr(claim)) for name, claim in self.claims.items()]
        return Document([Labelled(["Study", Given(self.title)], rows)])

    def __repr__(self) -> str:
        return str(self._document())

    def _repr_html_(self) -> str:
        return self._document().html()

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: Mapping[str, Any] | Iterable[str] = ()) -> Self:
        """Read a study file.

        Args:
            path: The file, or a folder that has study.yml or book/study.yml.
            settings: Changes to it, such as {"data.ward_kept": 1} or ["draws=20"].
        """
        path = Path(path)
        if path.is_dir():
            path = studyfile.find(path) or path / "study.yml"
        changes = settings if isinstance(settings, Mapping) else studyfile.parse_settings(settings)
        origin = f"{path} with {', '.join(changes)} changed" if changes else str(path)
        study = cls.with_changes(studyfile.read(path), changes, origin, path.parent)
        study._origin = _Origin(path.absolute())
        return study

    @classmethod
    def with_changes(cls, fields: Mapping[str, Any], changes: Mapping[str, Any], origin: str, folder: Path) -> Self:
        if "claims" not in fields and any(key.startswith("claims.") for key in changes):  # a change to a default one
            others = {key: value for key, value in changes.items() if not key.startswith("claims.")}
            fields = {**fields, "claims": cls.with_changes(fields, others, origin, folder).claims}
        return cls.parse(studyfile.with_settings(fields, changes), origin, folder)

    def changed(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some keys changed.

        Args:
            settings: Dotted keys and their new values, such as {"model.engine": "compiled"}.
        """
        study = self.with_changes(self._stated | {"store": self.store}, settings, "Study", Path())
        study._origin = self._origin
        return study

    def run(
        self,
        draws: int | None = None,
        seeds: int | None = None,
        *,
        jobs: int = 1,
        client: Any = None,
        progress: bool | str = True,
        until_settled: bool = False,
        retrain: bool = False,
        reuse: bool = False,
    ) -> Results:
        """Train the draws that are not stored yet, and judge every claim.

        Args:
            draws: In place of the study's.
            seeds: In place of the study's.
            jobs: Cores to use, or -1 for all.
            client: A Dask client, or a scheduler's address.
            progress: False hides the progress bar. A title for it marks this run as one of several variations, of
                which there is no need to say what has changed.
            until_settled: Stop at the first count of draws, up to `draws`, at which every claim is settled, or as soon
                as it is plain that none can be.
            retrain: Set the stored draws aside, and train them all again.
            reuse: Accept the stored draws, although something that they could have read has changed. It is remembered.
        """
        if retrain and reuse:
            raise InputError("`retrain` sets the stored runs aside, and `reuse` accepts them. Choose one.")
        sizes = {key: value for key, value in (("draws", draws), ("seeds", seeds)) if value is not None}
        study = self.changed(sizes) if sizes else self
        workers = Workers(jobs, client)
        if study.scores_file:
            return study.judge(study.scores_file)
        label = progress or None
        if label is True:
            label = "Running {unit}s" if study.experiment else "Training {unit}s"
        options = Options(
            workers, label, retrain, explain=isinstance(progress, bool), study_file=self._origin.file, reuse=reuse
        )
        return study.prepare().run(range(1, study.draws + 1), options, until_settled)

    def run_draw(self, draw: int) -> Results:
        """One draw alone, trained unless it is stored.

        Args:
            draw: Its number, which may lie beyond the study's `draws`.
        """
        if isinstance(draw, bool) or not isinstance(draw, int | np.integer) or not 0 <= draw <= 2**53:
            raise InputError(f"draw should be a whole number, not {draw!r}.")
        if self.scores_file:
            results = self.judge(self.scores_file)
            if draw not in results.draw_numbers:
                raise InputError(f"{self.scores_file.path.name} has no draw {draw}.")
            return results.only([int(draw)])
        if not 1 <= draw <= limits.DRAWS:
            raise InputError(f"draw should be from 1 to {limits.DRAWS:,}, not {draw}.")
        return self.prepare().run(range(draw, draw + 1), Options(study_file=self._origin.file))

    def judge(self, scores: Any) -> Results:
        """This study's verdicts on scores made elsewhere.

        Args:
            scores: A DataFrame or a path, which is read as the study's own file of scores is; or a `ScoresFile`.
        """
        request, own = self.request_for_scores(), self.scores_file
        if own is None or isinstance(scores, ScoresFile):
            return judge_scores(scores, request)
        if isinstance(scores, str | os.PathLike):
            return judge_scores(own.model_copy(update={"path": Path(scores).absolute()}), request)
        return judge_scores(scores, request, own.columns, own.where)

    def request_for_scores(self, design: Design | None = None) -> Request:
        """Say how to judge scores made elsewhere, by its keys and by its data. `design` takes the place of its own."""
        keys, data = self._asked, self.data if "data" in self.model_fields_set else None
        if data and data.task:
            keys["metric"] = self.metric
        design = design or self.resplit or self.design
        if data and not design:
            design = data.design_of_draws(self.root_seed, range(1, self.draws + 1))
        keys["resplit"], keys["design"] = (design, None) if isinstance(design, Resplit) else (None, design)
        return Request(**keys)

    def prepare(self) -> Prepared:
        """Read the table and the user's files as they stand now."""
        if self.resplit and not self.table:
            raise InputError("The key `resplit` describes scores made elsewhere. Remove it to train this study.")
        request = Request(**self._asked)
        if self.experiment and self.design:
            return PreparedExperiment({EXPERIMENT: self.experiment.job(self.seeds)}, request, self.design, self.store)
        assert self.data is not None
        source = self.data.source(self.design)
        if self.design and not self.design.agrees_with(source.design):
            raise InputError(
                f"design: this study's draws are {source.design.describe()}, which follows from `data`. "
                "Remove `design`, or ask a table for {kind: kfold, folds: N} or {kind: forward, column: C, folds: N}."
            )
        models = self.all_models
        if self._is_of_arrays:
            models = {name: _given_raw_inputs(model) for name, model in models.items()}
        return prepare_models(source, models, request, self.root_seed, self.seeds, self.store, self._is_of_arrays)


def _given_raw_inputs(model: AnyModel) -> AnyModel:
    return model.model_copy(update={"inputs": "raw"}) if isinstance(model, PythonModel) else model
