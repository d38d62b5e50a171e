"""What a study calls things, for a reader who has not seen its data."""

from pydantic import Field

from thornbench.config.schema import Schema
from thornbench.core.runs import parent_of


class Words(Schema):
    """What a report calls things, for a reader who has not seen the data.

    Args:
        outcome: What is predicted, such as "dead or dependent at six months".
        columns: What each column holds, by its name.
        models: What each model is, by its name.
        tests: Who or what is in each test set, by its name.
    """

    outcome: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    models: dict[str, str] = Field(default_factory=dict)
    tests: dict[str, str] = Field(default_factory=dict)

    def model(self, name: str) -> str:
        return self.models.get(name, name)

    def test(self, name: str) -> str:
        """A test set's words, or a subgroup's, as in "UK patients, sex: F"."""
        parent = parent_of(name)
        if name in self.tests or not parent:
            return self.tests.get(name, name)
        if parent not in self.tests and self.subgroup(name) == name.removeprefix(f"{parent}/"):
            return name
        return f"{self.test(parent)}, {self.subgroup(name)}"

    def subgroup(self, name: str) -> str:
        """A subgroup's words without its test set's, as in "sex: F"."""
        condition = name.partition("/")[2]
        column, _, value = condition.partition("=")
        if name in self.tests:
            return self.tests[name]
        return f"{self.columns[column]}: {value}" if column in self.columns else condition
