"""Numbers that cannot be printed without their count of draws, and sentences made of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape
from statistics import median

MOST_DECIMALS = 10  # past this, the ends of an interval differ by rounding error


def plural(count: int, unit: str) -> str:
    return f"{count:,} {unit}" + ("" if count == 1 else "s")


def listed(names: Iterable[object], most: int = 8, last: str = "and") -> str:
    """As in "a, b and c", or past `most` of them, "a, b and 3 more"."""
    shown = [str(name) for name in names]
    if len(shown) > most:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def number(value: float, style: str) -> str:
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite" if value > 0 else "minus infinity"
    text = format(value, style)
    if style.endswith("%") and 0 < value < 1 and float(text[:-1]) in (0, 100):
        # "100%" would claim every draw, and "0%" none.
        return number(value, f".{int(style[1:-1]) + 1}%")
    return text


def style_for(size: float, spread: float) -> str:
    """A format that shows values of this size, and two digits of a spread between them."""
    if not 0 < size < math.inf:
        return "z.4f"
    power = math.floor(math.log10(size))
    finest = math.floor(math.log10(spread)) if spread > size * 1e-9 else power
    if not -7 < power < 12:
        return f"z.{max(2, power - finest + 1)}e"
    return f"z,.{max(0, min(4, 4 - power), 1 - min(power, finest))}f"


class Printable:
    """Reads the same in a terminal, a notebook and the book."""

    def html(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html()


@dataclass(frozen=True, repr=False)
class Amount(Printable):
    """A result's digits, for a sentence or a table's row that gives the count once for all of its numbers."""

    text: str
    draws: int
    bold: bool = False

    def __str__(self) -> str:
        return self.text

    def html(self) -> str:
        digits = f"<strong>{escape(self.text)}</strong>" if self.bold else escape(self.text)
        return f'<span class="counted" data-draws="{self.draws}">{digits}</span>'


@dataclass(frozen=True, repr=False)
class Counted(Printable):
    """A value, a range (`low` to `high`), or a value with its 95% interval, and the draws behind it.

    `str`, `repr` and format strings all include the count. Arithmetic takes `.value`.

    Args:
        value: The number, or None for a range.
        draws: How many draws it rests on.
        unit: What a draw is called.
        style: The format of the numbers.
        low: The lower end of the range or interval.
        high: Its upper end.

    Example:
        >>> tb.Counted(0.81, 20, low=0.79, high=0.83)
        0.81, 95% interval 0.79 to 0.83 (20 draws)
    """

    value: float | None
    draws: int
    unit: str = "draw"
    style: str = "z.2f"
    low: float | None = None
    high: float | None = None

    def __format__(self, style: str) -> str:
        return f"{self._amount(style or self.style)} {self._count}"

    def __str__(self) -> str:
        return format(self)

    def html(self) -> str:
        return (
            f'<span class="counted" data-draws="{self.draws}">{self._amount(self.style)} '
            f"<small>{self._count}</small></span>"
        )

    def rounded(self, *marks: float) -> "Counted":
        """With the digits that its interval or range supports; see `rounded_alike`."""
        return rounded_alike([self], *marks)[0]

    @property
    def has_interval(self) -> bool:
        return self.value is not None and self.low is not None and self.high is not None

    @property
    def bare(self) -> Amount:
        """The value, or the range where there is no value."""
        alone = replace(self, low=None, high=None) if self.has_interval else self
        return Amount(alone._amount(self.style), self.draws)

    @property
    def bracketed(self) -> Amount:
        """As in "0.782 [0.762, 0.803]"."""
        if not self.has_interval:
            return self.bare
        return Amount(f"{self.bare} [{', '.join(self._ends(self.style))}]", self.draws)

    @property
    def aside(self) -> Amount:
        """What follows `bare` in a sentence, as in "(95% interval 1.4 to 9.1; 20 resplits)"."""
        return self.aside_over(plural(self.draws, self.unit))

    def aside_over(self, count: str, qualifier: str = "") -> Amount:
        """The same, with more said of the count and of the interval."""
        if not self.has_interval:
            return Amount(f"({count})", self.draws)
        return Amount(f"(95% interval{qualifier} {' to '.join(self._ends(self.style))}; {count})", self.draws)

    def _ends(self, style: str) -> list[str]:
        return [number(end, style) for end in (self.low, self.high) if end is not None]

    @property
    def _count(self) -> str:
        return f"({plural(self.draws, self.unit)})"

    def _amount(self, style: str) -> str:
        if self.low is None or self.high is None:
            return number(math.nan if self.value is None else self.value, style)
        span = " to ".join(self._ends(style))
        return span if self.value is None else f"{number(self.value, style)}, 95% interval {span}"


def rounded_alike(column: Sequence[Counted], *marks: float) -> list[Counted]:
    """To two digits of the column's usual half-width.

    A number gets more where its ends would round onto each other, onto zero or onto one of `marks`, since a reader
    decides by which side of a threshold an interval lies.
    """
    widths = [each.high - each.low for each in column if each.low is not None and each.high is not None]
    widths = [width for width in widths if 0 < width < math.inf]
    if not widths:
        return list(column)
    decimals = max(0, 1 - math.floor(math.log10(median(widths) / 2)))
    return [_with_decimals(each, decimals, (0, *marks)) for each in column]


def _with_decimals(counted: Counted, fewest: int, marks: Sequence[float]) -> Counted:
    if not counted.style.endswith("f"):
        return counted
    ends = [end for end in (counted.low, counted.high) if end is not None] or [counted.value or 0]
    for decimals in range(fewest, MOST_DECIMALS + 1):
        shown = [round(end, decimals) for end in ends]
        on_a_mark = any(near != end and near in marks for near, end in zip(shown, ends, strict=True))
        if not on_a_mark and len(set(shown)) == len(set(ends)):
            return replace(counted, style=f"z,.{decimals}f")
    return counted


@dataclass(frozen=True, repr=False)
class Bound(Counted):
    """A bound on a share. It is printed in whole percent, rounded outwards so that it claims no more than it should."""

    style: str = ".0%"
    is_lower: bool = True

    def _amount(self, style: str) -> str:
        if style != self.style or self.value is None:
            return super()._amount(style)
        return f"{(math.floor if self.is_lower else math.ceil)(round(100 * self.value, 9))}%"


@dataclass(frozen=True, repr=False)
class Tally(Printable):
    """So many of so many draws: a result that is its own count."""

    held: int
    draws: int
    unit: str = "draw"

    def __str__(self) -> str:
        return f"{self.held:,} of {plural(self.draws, self.unit)}"

    def html(self) -> str:
        return f'<span class="tally" data-draws="{self.draws}">{self}</span>'


@dataclass(frozen=True, repr=False)
class Given(Printable):
    """What no draw produced: a parameter, a count, a name or the user's own words."""

    value: object

    def __str__(self) -> str:
        if isinstance(self.value, float):
            return f"{self.value:,.10g}"
        return f"{self.value:,}" if type(self.value) is int else str(self.value)

    def html(self) -> str:
        return f'<span class="given">{escape(str(self))}</span>'


Part = str | Printable


@dataclass(frozen=True, repr=False)
class Text(Printable):
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if not all(isinstance(part, str | Printable) for part in self.parts):
            raise TypeError("A number in a sentence must be Counted, a Tally or Given.")

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __bool__(self) -> bool:
        return any(self.parts)

    def html(self) -> str:
        return "".join(map(to_html, self.parts))


def to_html(part: Part) -> str:
    return escape(part) if isinstance(part, str) else part.html()


def say(template: str, *values: Part) -> Text:
    """Fill each {} of the template."""
    first, *rest = template.split("{}")
    return Text((first, *(part for pair in zip(values, rest, strict=True) for part in pair)))


def join(parts: Iterable[Part], separator: str = " ") -> Text:
    """The parts that are not empty, with the separator between them."""
    return Text(tuple(piece for part in parts if part for piece in (separator, part))[1:])


def how_many(count: int, unit: str = "draw") -> Given:
    return Given(plural(count, unit))
