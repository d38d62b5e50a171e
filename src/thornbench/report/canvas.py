"""A figure as the reader gets it: panels with alt text, and a caption."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib import figure
from matplotlib.backends.backend_agg import FigureCanvasAgg

from thornbench.display.counted import Printable, Text

WIDTH_INCHES = 3.7
DOTS_AN_INCH = 200
QUICK_PNG = {"compress_level": 3}
GREY = "#8a8f98"
_COLOURS = ("#4B4BA8", "#8A6D00", "#007A5A", "#A5487E")  # after Okabe and Ito, darkened


def series_colour(place: int) -> str:
    """For marks that stand for no verdict."""
    return _COLOURS[place % len(_COLOURS)]


@dataclass
class Picture:
    alt: str
    axes: Any
    png: bytes = b""

    def html(self) -> str:
        width, height = (round(inches * 100) for inches in self.axes.figure.get_size_inches())
        data = base64.b64encode(self.png).decode()
        return f'<img src="data:image/png;base64,{data}" alt="{escape(self.alt)}" width="{width}" height="{height}">'


@dataclass(frozen=True, repr=False)
class Figure(Printable):
    panels: Sequence[Picture]
    caption: Text

    def __str__(self) -> str:
        return str(self.caption)

    def html(self) -> str:
        images = "".join(panel.html() for panel in self.panels)
        return (
            f'<figure class="thornbench-figure"><div class="panels">{images}</div>'
            f"<figcaption>{self.caption.html()}</figcaption></figure>"
        )


@contextmanager
def panel(title: str, alt: str, x: str, y: str = "", height: float = 2.9) -> Iterator[Picture]:
    """Axes to draw on, rendered on leaving. The title carries the count, and joins the alt text."""
    style = {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper", font_scale=1.1),
        "font.sans-serif": ["DejaVu Sans"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a user's dollar signs stay dollar signs
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        heading = textwrap.fill(title, 42)  # never cut, since two long names may differ anywhere
        height += 0.16 * heading.count("\n")
        canvas = figure.Figure(figsize=(WIDTH_INCHES, height), dpi=DOTS_AN_INCH, layout="constrained")
        made = Picture(f"{title}. {alt}", canvas.subplots())
        yield made
        canvas.suptitle(heading, x=0.02, ha="left", fontsize=10, fontweight="bold")
        made.axes.set(xlabel=textwrap.fill(x, 44), ylabel=textwrap.fill(y, 30))
        image = io.BytesIO()
        # `savefig` would draw everything twice.
        FigureCanvasAgg(canvas).print_png(image, metadata={"Software": None}, pil_kwargs=QUICK_PNG)
        made.png = image.getvalue()


def name_of(draw: int, of: int, unit: str) -> str:
    """Scores made elsewhere may number their draws in any way."""
    return f"{unit.capitalize()} {draw} of {of}" if 1 <= draw <= of else f"{unit.capitalize()} {draw}, one of {of}"
