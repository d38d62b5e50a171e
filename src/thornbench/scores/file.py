"""The description of a file of scores: which columns mean what, and which rows count."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from thornbench.config.schema import Schema, StudyPath
from thornbench.data.keys import CellValues
from thornbench.data.source import Data

# A column with one of these names has that role.
KEYS = ("draw", "question", "cluster", "seed", "attempt", "model", "test", "metric")
WIDE = {"tests": "test", "models": "model", "metrics": "metric"}
ONLY_OF_SCORES = ("draw", "question", "attempt", "metric", "score", "tests", "metrics")
ONLY_OF_PREDICTIONS = ("row", "prediction", "subgroups")


def _own_names(value: Any) -> Any:
    """Turn a list of columns into a mapping in which each keeps its own name."""
    if isinstance(value, str):
        return {value: value}
    if value is None or isinstance(value, Mapping):
        return value
    return {str(name): name for name in value}


Named = Annotated[dict[str, str], BeforeValidator(_own_names), Field(min_length=1)]


class ScoreColumns(Schema):
    """Which of a file's columns hold what. A column that has a role's name needs no mention, except for `outcome`.

    Args:
        draw: The sample, resplit or fold. This and the next eight may each be a list of columns.
        question: The question of a benchmark. In a file with no `draw`, it is the unit.
        row: In a file of predictions, the ID by which the models' rows are matched.
        cluster: The group of related questions or rows, for which the intervals then allow.
        seed: A separately trained model.
        attempt: A repeated answer of one frozen model. Attempts are averaged.
        model: The model's name.
        test: The test set or task.
        metric: The metric's name.
        score: The number.
        outcome: What really happened. Naming it makes the file one of predictions.
        prediction: What a model predicted for the row: one column, or one for each class.
        subgroups: In a file of predictions, columns that divide the rows.
        tests: In a wide file, a column of scores for each test set: a list, in which `*` is a wildcard, or a
            mapping from names to columns.
        models: Likewise, a column for each model.
        metrics: Likewise, a column for each metric.
    """

    draw: CellValues | None = None
    question: CellValues | None = None
    row: CellValues | None = None
    cluster: CellValues | None = None
    seed: CellValues | None = None
    attempt: CellValues | None = None
    model: CellValues | None = None
    test: CellValues | None = None
    metric: CellValues | None = None
    score: str | None = None
    outcome: str | None = None
    prediction: CellValues | None = None
    subgroups: CellValues | None = None
    tests: Named | None = None
    models: Named | None = None
    metrics: Named | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        stated = dict(self)
        given = [key for key in ("score", "prediction", *WIDE) if stated[key]]
        if len(given) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` both say where the scores are; keep one")
        for many, one in WIDE.items():
            if stated[many] and stated[one]:
                raise ValueError(f"`{many}` gives a column for each {one}, so leave out `{one}`")
        if self.outcome:
            if stray := [key for key in ONLY_OF_SCORES if stated[key]]:
                raise ValueError(f"`outcome` makes this a file of predictions, which has no `{stray[0]}`")
        elif stray := [key for key in ONLY_OF_PREDICTIONS if stated[key]]:
            raise ValueError(f"`{stray[0]}` is for a file of predictions, so name its `outcome` too")
        return self

    @property
    def by_key(self) -> dict[str, tuple[str, ...]]:
        """The columns that are stated to say what a run was."""
        return {key: names for key, names in self if key in (*KEYS, "row") and names}

    @property
    def wide(self) -> dict[str, dict[str, str]]:
        """For a wide file: the key that its headings give, and the column for each name."""
        return {WIDE[key]: named for key, named in self if key in WIDE and named}

    @property
    def names(self) -> list[str]:
        names = [name for columns in self.by_key.values() for name in columns]
        names += filter(None, [self.score, self.outcome, *(self.prediction or ()), *(self.subgroups or ())])
        return names + [name for named in self.wide.values() for name in named.values()]


class ScoresFile(Schema, Data):
    """Scores made elsewhere, in place of data and a model.

    Args:
        path: A text file, workbook, Parquet, JSON or JSON Lines file.
        columns: Which columns hold the `draw` or `question`, `seed`, `model`, `test`, `metric` and `score`.
        where: Keep only the rows in which each of these columns has this value, or one of these values.
        encoding: Of a text file.
        sheet: Of a workbook, if several have the columns.
        decimal: The decimal mark, where the numbers do not show it.
        credit: The source and licence of the data, for the report.

    Example:
        >>> runs = tb.ScoresFile("runs.csv", columns={"draw": "fold", "models": ["a", "b"]}, where={"type": "binary"})
        >>> runs.columns.models
        {'a': 'a', 'b': 'b'}
    """

    positional = ("path",)
    task: ClassVar[None] = None

    kind: Literal["scores"] = "scores"
    path: StudyPath
    columns: ScoreColumns | None = None
    where: dict[str, CellValues] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    credit: str | None = None

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, path: Any, **keys: Any) -> None: ...
