"""Moved to report/canvas.py and show/intervals.py."""

from thornbench.report.canvas import GREY, Figure, name_of, name_set, panel, series_colour  # noqa: F401
from thornbench.report.canvas import Picture as Panel  # noqa: F401
from thornbench.show.intervals import INK, VERDICT_COLOURS, plain_log_ticks  # noqa: F401
