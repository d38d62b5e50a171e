"""The former name of `figures` and `intervals`."""

from thornbench.show.figures import as_file, plot
from thornbench.show.intervals import VERDICT_COLOURS

__all__ = ["VERDICT_COLOURS", "as_file", "plot"]
