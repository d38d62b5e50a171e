"""What a screen found. It can raise an alarm and nothing else: no word here is a verdict."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thornbench.core.outcomes import Array
from thornbench.display.counted import Counted, Given, Part, Printable, Text, how_many, listed, plural, say
from thornbench.display.render import Document, Labelled
from thornbench.show import wording
from thornbench.verdicts.findings import Finding

CANNOT_SEE = (
    "A screen sees only the luck of the test sets. It cannot see what new training data or retraining would change, "
    "so it can raise an alarm but cannot confirm a claim. For a verdict, run more {}s."
)
FOR_AN_INTERVAL = "For an interval and a verdict about these trained models alone, use tb.compare_predictions."
ASSUMED = "A higher {} is assumed to be better. State its direction with tb.Metric(function, higher_is_better=...)."


@dataclass(frozen=True, repr=False)
class InOneDraw(Printable):
    """So many of so many parts of a single draw, such as its resamples, which must not pass for draws."""

    held: int
    of: int
    part: str = "resample"
    unit: str = "draw"

    def __str__(self) -> str:
        return f"{self._amount} (1 {self.unit})"

    def html(self) -> str:
        return f'<span class="counted" data-draws="1">{self._amount} <small>(1 {self.unit})</small></span>'

    @property
    def _amount(self) -> str:
        return f"{self.held:,} of {plural(self.of, self.part)}"


@dataclass(frozen=True, eq=False, repr=False)
class Screened:
    """One claim on one draw, and its statistic on each resample (NaN where it is undefined)."""

    on_draw: Finding
    resampled: Array

    def __repr__(self) -> str:
        return f"{self.on_draw.name}: {self.summary}"

    @property
    def holds(self) -> bool:
        return bool(self.on_draw.held)

    @property
    def held(self) -> int:
        return int(self.on_draw.claim.rule.holds(self.resampled).sum())

    @property
    def undefined(self) -> int:
        return int(np.isnan(self.resampled).sum())

    @property
    def fragile(self) -> bool:
        """Whether it holds on the draw, but on less than its required share of resamples."""
        return self.holds and self.held / len(self.resampled) < self.on_draw.claim.required_share

    @property
    def assumes_direction(self) -> bool:
        return self.on_draw.metric.direction_is_assumed and self.on_draw.claim.needs_direction

    @property
    def value(self) -> Counted:
        return self.on_draw.evidence.counted(float(self.on_draw.values[0]), 1)

    @property
    def tally(self) -> InOneDraw:
        return InOneDraw(self.held, len(self.resampled), unit=self.on_draw.unit)

    @property
    def summary(self) -> Text:
        if self.holds:
            alarm = "fragile" if self.fragile else "no alarm"
            needed = Given(f"{self.on_draw.claim.required_share * 100:g}%")
            return say("{}: it held on {}, and needs {} of them.", alarm, self.tally, needed)
        state = "does not hold" if self.on_draw.draws else "is undefined"
        return say("nothing to screen: it {} on this {}. It held on {}.", state, self.on_draw.unit, self.tally)

    def details(self) -> list[tuple[str, Part]]:
        rule = say("{} {}", wording.measure(self.on_draw), wording.bound(self.on_draw))
        rows: list[tuple[str, Part]] = [("Screen", self.summary), ("Rule", rule), ("Value", self.value)]
        if self.undefined:
            undefined = InOneDraw(self.undefined, len(self.resampled), unit=self.on_draw.unit)
            rows.append(("Undefined", say("on {}, as when seeds tie or a class is lost: not held there.", undefined)))
        return rows

    def to_dict(self) -> dict[str, Any]:
        return {
            "fragile": self.fragile,
            "held": self.held,
            "resamples": len(self.resampled),
            "draws": 1,
            "holds_on_draw": self.holds,
            "value": self.value.value if np.isfinite(self.on_draw.values[0]) else None,
            "undefined": self.undefined,
            "required_share": self.on_draw.claim.required_share,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Printable):
    """What `tb.screen` gives.

    Args:
        claims: For each claim's name, its `fragile`, `holds`, `held`, `value` and `resampled` values.
        resamples: How many were made of each test set.
        grouped: Whether whole groups were resampled.
        unit: What the study calls a draw.
        draw: Its number, where it has one.

    Example:
        >>> perfect = {"statistic": "score", "above": 0.9}
        >>> tb.screen({"held_out": ([0, 1, 1], [0.1, 0.8, 0.9])}, {"perfect": perfect}).fragile
        []
    """

    claims: Mapping[str, Screened]
    resamples: int
    grouped: bool = False
    unit: str = "draw"
    draw: int | None = None

    @property
    def fragile(self) -> Sequence[str]:
        """The names of the claims that raise an alarm."""
        return [name for name, each in self.claims.items() if each.fragile]

    @property
    def heading(self) -> Text:
        which = f"one {self.unit}" if self.draw is None else Given(f"{self.unit} {self.draw}")
        rows = "groups" if self.grouped else "rows"
        resamples = how_many(self.resamples, "resample")
        return say("Screened on {}: {} of its test {}, with the models frozen", which, resamples, rows)

    @property
    def answer(self) -> Text:
        """Which claims are fragile, in one sentence."""
        holding = [name for name, each in self.claims.items() if each.holds]
        if self.fragile:
            names, verb = Given(listed(self.fragile)), "is" if len(self.fragile) == 1 else "are"
            return say("Alarm: {} {} fragile, and may be the luck of these test rows.", names, verb)
        if holding:
            return say("No alarm: {} stood up to resampling of the test rows.", Given(listed(holding)))
        return say("Nothing to screen: no claim holds on this {}.", self.unit)

    @property
    def assumptions(self) -> list[Text]:
        metrics = dict.fromkeys(each.on_draw.metric for each in self.claims.values() if each.assumes_direction)
        return [say(ASSUMED, Given(metric.name)) for metric in metrics]

    @property
    def caveat(self) -> str:
        return CANNOT_SEE.format(self.unit)

    def to_dict(self) -> dict[str, Any]:
        """What `thornbench screen --json` prints."""
        claims = {name: each.to_dict() for name, each in self.claims.items()}
        return {"claims": claims, "notes": [*map(str, self.assumptions), self.caveat]}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __str__(self) -> str:
        return str(self._document())

    def html(self) -> str:
        return self._document().html()

    def _document(self) -> Document:
        claims = [
            Labelled([Given(name), Given(each.on_draw.claim.statement)], each.details())
            for name, each in self.claims.items()
        ]
        return Document(
            [*self.assumptions, self.answer, *claims, say("{}. {}", self.heading, self.caveat), FOR_AN_INTERVAL]
        )
