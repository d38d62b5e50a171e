"""The `experiment` key of a study."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from thornbench.config.schema import OneOrMany, Real, Schema, StudyPath
from thornbench.experiments.jobs import CommandJob, ExperimentJob, FunctionJob
from thornbench.experiments.notebook import NotebookJob, read_notebook
from thornbench.usercode.dependencies import Dependencies
from thornbench.usercode.references import Reference, written_reference

EXPERIMENT = "experiment"


class Experiment(Schema):
    """Your own experiment, in place of data and models. It runs once for each draw and seed, both counted from 1.

    Args:
        function: `run(draw, seed)`, or "module:function" for one in a file beside the study. It returns a number, a
            mapping of model to score, or a list of records with `score` and any of `model`, `test` and `metric`.
        command: A program and its arguments, in which "{draw}" and "{seed}" are filled in. The last line that it
            prints is the same, as JSON.
        notebook: A notebook whose `parameters` cell sets `draw`, and perhaps `seed`. It calls `record` for each number.
        params: More values to hand it: by name to a function, as "{name}" to a command, as parameters to a notebook.
        depends_on: Files and folders that it reads, which are watched in place of the study's whole folder.
        timeout: Seconds after which one run is stopped, and fails.
        folder: Where its files are, and where it runs. By default, the study's folder.

    Example:
        >>> doubled = tb.Experiment(lambda draw, seed: 2 * draw)
        >>> tb.Study(experiment=doubled, design="fresh").run(progress=False).table["score"].tolist()
        [2.0, 4.0, 6.0, 8.0, 10.0]
    """

    positional = ("function",)

    function: Any = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    notebook: StudyPath | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    depends_on: Annotated[tuple[Path, ...], OneOrMany] = ()
    timeout: Annotated[Real, Field(gt=0, le=1e9)] | None = None
    folder: StudyPath = Field(Path(), validate_default=True, exclude=True)

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, function: Any = ..., **keys: Any) -> None: ...

    @model_validator(mode="wrap")
    @classmethod
    def _bare_function(cls, fields: Any, handler: Any) -> Any:
        return handler({"function": fields} if callable(fields) else fields)

    @field_validator("function")
    @classmethod
    def _code_or_reference(cls, function: Any) -> Any:
        return function if function is None or callable(function) else written_reference(function, "train:run")

    @field_validator("command", mode="before")
    @classmethod
    def _one_word_an_item(cls, command: Any) -> Any:
        if command is None:
            return None
        if not isinstance(command, list | tuple) or any(isinstance(part, dict | list | None) for part in command):
            raise ValueError('should be a list, with braces in quotes, such as [python, train.py, "{draw}", "{seed}"]')
        return [str(part) for part in command]

    @field_serializer("function", when_used="json")
    def _by_name(self, function: Any) -> str | None:
        return getattr(function, "__name__", "function") if callable(function) else function

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(each is not None for each in (self.function, self.command, self.notebook)) != 1:
            raise ValueError("give exactly one of `function`, `command` and `notebook`")
        return self

    def job(self, seeds: int) -> ExperimentJob:
        """The experiment as its files stand now."""
        depends_on = Dependencies.of(self.folder, self.depends_on, "experiment.depends_on")
        shared = EXPERIMENT, seeds, self.folder, self.params, depends_on, self.timeout, None
        job: ExperimentJob
        if self.notebook:
            job = NotebookJob(*shared, self.notebook, read_notebook(self.notebook))
            job.require_parameters()
        elif self.command:
            job = CommandJob(*shared, self.command)
        elif callable(self.function):
            job = FunctionJob(*shared, self.function)
        else:
            job = FunctionJob(*shared, Reference.find(self.function, self.folder, "experiment.function"))
        return replace(job, scripts=job.scripts_now())
