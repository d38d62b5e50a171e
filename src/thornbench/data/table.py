"""A user's table as a study's data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from thornbench.config.design import Design, Fresh
from thornbench.core.errors import InputError
from thornbench.core.records import SIDES
from thornbench.core.runs import HELD_OUT
from thornbench.data.keys import TableKeys
from thornbench.data.source import Data, Source
from thornbench.data.splits import Splits


class Table(TableKeys, Data):
    """A table with a row for each example. Its draws are resplits, unless `disjoint` cuts it into independent ones.

    Args:
        path: A file, or a DataFrame.
        encoding: Of a text file.
        sheet: Of a workbook, if several have the columns.
        decimal: The decimal mark, where the numbers do not show it.
        date_format: Such as "%d/%m/%Y", where the dates do not show it.
        outcome: The column to predict.
        task: "binary", "multiclass" or "regression".
        positive: The labels of a binary outcome's event, unless it is 0/1 or true/false.
        negative: Its other labels. Rows with neither are then dropped.
        features: The columns to predict from.
        categorical: Features whose numbers are codes.
        missing: More cells that mean missing, such as -99.
        not_missing: Labels that only look like missing-value markers, such as NA.
        exact_labels: Keep apart labels that differ only in letter case, or by a final ".0".
        shift: `column` with `source` or `from`, and optionally `each`. Without it, the one test set is held_out.
        group: A column of IDs. Rows with one ID stay on one side of every split.
        train: Training rows a draw.
        held_out: Held-out rows a draw.
        shifted: Shifted rows a draw.
        stratify: Keep the classes' shares in each split. By default, only a table without a shift does.
        disjoint: Cut the table into draws that share no row.
        credit: The source and licence of the data, for the report.

    Example:
        >>> tb.Table("homes.csv", outcome="price", task="regression", features=["area", "rooms"]).features
        ('area', 'rooms')
    """

    if TYPE_CHECKING:  # looser than the fields, which hold what the arguments become

        def __init__(self, path: Any = ..., *, outcome: str, features: Any, **keys: Any) -> None: ...

    @property
    def tests(self) -> Sequence[str]:
        return SIDES if self.shift else (HELD_OUT,)

    def source(self, design: Design | None = None) -> Source:
        return Splits.of(self, design)

    def design_of_draws(self) -> Design:
        if self.disjoint:
            return Fresh()
        if self.path and not self.path.exists():
            raise InputError(
                f"Intervals for resplits need the size of the table, and {self.path} is not there. "
                f"Put it back, or give the sizes under the key `{'resplit' if self.shift else 'design'}`."
            )
        return self.source().design
