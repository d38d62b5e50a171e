"""A file of scores."""

from typing import Literal

from thornbench.config.schema import Schema, StudyPath


class ScoresFile(Schema):
    """Scores made elsewhere, in place of data and a model."""

    positional = ("path",)

    kind: Literal["scores"] = "scores"
    path: StudyPath
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
