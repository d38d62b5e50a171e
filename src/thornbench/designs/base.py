"""What every design says of its draws, and the designs that split no table."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from pydantic import PrivateAttr

from thornbench.config.schema import Schema
from thornbench.core import limits
from thornbench.designs.sharing import Sharing
from thornbench.display.counted import Text, how_many, say


class Design(Schema):
    """How the draws of a study relate to each other."""

    unit: ClassVar[str] = "draw"
    independent: ClassVar[bool] = True
    one_draw: ClassVar[bool] = False  # whether all its runs are seeds of one draw, however they were numbered
    sequential: ClassVar[bool] = True  # whether units come one after another, so that there is a next one
    keeps_models: ClassVar[bool] = False  # whether each seed is trained once, and then meets every unit
    has_standing: ClassVar[bool] = True  # whether verdicts are called settled or provisional, as more draws could come
    has_tally: ClassVar[bool] = True  # whether a claim has a value on each unit, and not just one for all
    interval_over: ClassVar[str] = ""  # what follows "95% interval", where that is not over its units
    most_units: ClassVar[int] = limits.DRAWS  # that a study can have
    unseen: ClassVar[str] = ""  # the luck that it cannot see, in a sentence
    no_verdict: ClassVar[str] = ""  # why it gives no verdict, if it gives none
    scope: ClassVar[str] = ""  # the words that open a finding, where it holds for these data alone
    next_step: ClassVar[str] = ""  # how to see more of the luck. It is printed, and left out of a paper
    meaning: ClassVar[str] = "A fresh sample of data, with the whole experiment run again on it."
    flag_keys: ClassVar[tuple[str, ...]] = ()  # the keys that follow its kind on the command line, as in kfold:10

    def overlap_on(self, test: str) -> float:
        """The data's own sampling variance in a score on this test set, as a multiple of the variance between draws."""
        return 0.0

    def sharing(self, test: str, fitted: bool | None) -> Sharing:
        """From the training rows for a fitted number, the test rows for a held-out score, and else from the worse."""
        return Sharing()

    def rows_behind(self, test: str) -> int | None:
        """The most rows that this test set can have over all the draws, if there is a known limit."""
        return None

    def describe(self) -> Text:
        return say("independent samples of data")

    def seen(self, several_seeds: bool) -> str:
        """The luck that it allows for, where that is less than a reader would assume."""
        return ""

    def counted(self, units: str, seeds: str) -> str:
        """What an interval was counted over, as in "900 questions, 3 seeds"."""
        return units

    def in_clusters(self, count: int) -> Self:
        """For describing, where its units come in so many clusters."""
        return self

    @property
    def never_settles(self) -> str:
        """Why no count of its units can settle a claim, if none can."""
        return ""

    @property
    def assumption(self) -> str:
        """What was taken on trust about the design. It is said before any result."""
        return ""

    @property
    def caveat(self) -> str:
        """The sentence that limits its results."""
        return ""

    @property
    def draws(self) -> int | None:
        """How many draws it runs unless told otherwise, if it decides that."""
        return None

    def agrees_with(self, other: "Design") -> bool:
        """Whether both ask for the same draws, whatever else either records of how they came out."""
        return type(self) is type(other) and all(getattr(self, key) == getattr(other, key) for key in self.flag_keys)

    def with_sizes(self, train: Sequence[int], test: Sequence[int], groups: int | None) -> Self:
        """As it came out: with these counts of rows, one for each draw, and so many groups kept whole."""
        return self

    def rounded(self) -> Self:
        """For a site to show, and not to compute with."""
        return self


class Fresh(Design):
    """Each draw is an independent sample of data."""

    kind: Literal["fresh"] = "fresh"


class AssumedFresh(Fresh):
    """Draws that are taken to be fresh, though their names suggest otherwise."""

    @property
    def assumption(self) -> str:
        return (
            "The draws are labelled like folds, splits or seeds, and are assumed to be fresh samples, so nothing is "
            "settled. If they share one table, the intervals are too narrow. State the `design`."
        )


class OneSample(Design):
    """Every run used the same data, and only the seed varies."""

    kind: Literal["one_sample"] = "one_sample"

    independent = False
    one_draw = True
    has_standing = False
    interval_over = " over seeds"
    keeps_models = True
    unseen = "Whether that survives other data was not tested."
    no_verdict = "The runs share one sample of data, so they cannot say what another sample would give."
    scope = "On this one sample of data, "
    next_step = "With each row's predictions, tb.compare_predictions tests other test rows."

    def describe(self) -> Text:
        return say("one sample of data, on which only the seed varies")

    def counted(self, units: str, seeds: str) -> str:
        return f"{seeds}, {units}"


class OfTrainedModels(Design):
    """Models that stay as they are, put to a sample of units."""

    sequential = False
    keeps_models = True
    unseen = "Other training data were not tried."
    _clusters: int = PrivateAttr(0)

    def seen(self, several_seeds: bool) -> str:
        return f"This allows for the luck of the test {self.unit}s{' and the seeds' if several_seeds else ''}."

    def counted(self, units: str, seeds: str) -> str:
        return f"{units}, {seeds}"

    def in_clusters(self, count: int) -> Self:
        clustered = self.model_copy()
        clustered._clusters = count
        return clustered

    def _sample_of(self, units: str) -> Text:
        if not self._clusters:
            return say("a sample of {}, put to models that stay as they are", units)
        template = "a sample of {} in {}, put to models that stay as they are; the intervals are cluster-robust"
        return say(template, units, how_many(self._clusters, "cluster"))


class Questions(OfTrainedModels):
    """The models are frozen, and each draw is one question of a test."""

    kind: Literal["questions"] = "questions"

    unit = "question"
    meaning = "One item of the test, put to every model. The models stay as they are."

    def describe(self) -> Text:
        return self._sample_of("questions")


class OneTestSet(OfTrainedModels):
    """The models are trained already, and each has a prediction for every row of a test set."""

    kind: Literal["rows"] = "rows"

    unit = "row"
    has_standing = False
    has_tally = False
    most_units = limits.ROWS
    meaning = "One example of the test set, for which every model made a prediction. The models stay as they are."

    def describe(self) -> Text:
        return self._sample_of("test rows")

    @property
    def never_settles(self) -> str:
        return "Nothing is settled on one test set."
