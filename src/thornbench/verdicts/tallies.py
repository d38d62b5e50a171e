"""One claim followed draw by draw: its values, its tally, its verdict and whether that is settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from thornbench.config.design import Design, Fresh, Resplit
from thornbench.core.counted import Tally
from thornbench.core.errors import RunError, brief
from thornbench.core.records import Array
from thornbench.core.runs import HELD_OUT, MODEL, SHIFTED, Series
from thornbench.metrics.metric import Metric
from thornbench.verdicts.claims import FEWEST_DRAWS, Claim, Verdict
from thornbench.verdicts.grid import Pair, leading_copies
from thornbench.verdicts.settling import RISK, VERDICTS, Course, Totals
from thornbench.verdicts.statistics import spread

_HELD_OUT, _SHIFTED = Series(MODEL, HELD_OUT, ""), Series(MODEL, SHIFTED, "")


@dataclass(frozen=True, eq=False, repr=False)
class Tallied:
    """`Finding` describes the fields, and adds the estimates."""

    name: str
    claim: Claim
    metric: Metric
    draw_numbers: Array
    pairs: Sequence[Pair]
    design: Design = field(default_factory=Fresh)
    first: Series = _HELD_OUT
    second: Series = _SHIFTED
    risk: float = RISK
    alike: int | None = None
    labels: Mapping[int, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.name}: {self.verdict}, held on {self.tally}"

    @property
    def unit(self) -> str:
        return self.design.unit

    @property
    def resplit(self) -> Resplit | None:
        return self.design.resplit

    @property
    def series(self) -> tuple[Series, ...]:
        """Where in the long table the statistic's arguments are from."""
        return (self.second,) if self.claim.statistic.alone else (self.first, self.second)

    @cached_property
    def values(self) -> Array:
        """The statistic on each draw, NaN where it is undefined."""
        values = []
        for draw, pair in zip(self.draw_numbers, self.pairs, strict=True):
            try:
                values.append(self.claim.statistic(*pair, self.metric.higher_is_better))
            except Exception as error:
                raise RunError(f"The statistic of '{self.name}' failed on draw {draw}: {brief(error)}") from error
        return np.array(values)

    @property
    def defined(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def holds(self) -> Array:
        return self.claim.holds(self.values)

    @property
    def held(self) -> int:
        return int(self.holds.sum())

    @property
    def draws(self) -> int:
        """The count of draws on which the statistic is defined."""
        return int(self.defined.sum())

    @property
    def tally(self) -> Tally:
        return Tally(self.held, self.draws, self.unit)

    @property
    def record(self) -> tuple[int, int, int]:
        """Wins, ties and losses: against the other model if there is one, and otherwise against the threshold."""
        claim = self.claim
        lead = self.values if claim.statistic.against_baseline else claim.sign * (self.values - claim.threshold)
        return int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())

    @cached_property
    def course(self) -> Course:
        """The verdict and the evidence after each draw."""
        totals = Totals.running(self.claim, self.values, self.draw_numbers != self.claim.found_on)
        return Course(self.claim, totals, self.overlap, self.risk, np.arange(len(self.pairs)) >= self._copies)

    @property
    def verdict(self) -> Verdict:
        return VERDICTS[self.course.verdicts[-1]] if len(self.pairs) else "undecided"

    @property
    def settled(self) -> bool:
        return bool(len(self.pairs) and self.course.settled[-1])

    @property
    def settles_at(self) -> int | None:
        """The count of draws at which the present verdict was first settled; None while it is provisional."""
        if not self.settled:
            return None
        return int((self.course.settled & (self.course.verdicts == self.course.verdicts[-1])).argmax()) + 1

    @property
    def identical_draws(self) -> bool:
        """Whether every draw holds the same scores, so that together they are worth one."""
        return self.draws > 1 and self._copies == len(self.pairs)

    @property
    def never_defined(self) -> bool:
        """Whether the statistic is undefined for a reason that more draws will not mend."""
        if self.draws or len(self.missing_draws) == len(self.pairs):
            return False
        return len(self.pairs) >= FEWEST_DRAWS or (self.claim.statistic.between_seeds and self.seeds_tie)

    @property
    def seeds_tie(self) -> bool:
        return not any(len(side) and spread(side) for pair in self.pairs for side in pair)

    @property
    def worst_draw(self) -> int | None:
        """The draw that contradicts the claim most, if any does."""
        if self.held == self.draws:
            return None
        against = np.where(self.defined & ~self.holds)[0]
        return int(self.draw_numbers[against[(self.claim.sign * self.values[against]).argmin()]])

    @property
    def undefined_draws(self) -> list[int]:
        return self.draw_numbers[~self.defined].tolist()

    @property
    def missing_draws(self) -> list[int]:
        """The undefined draws that lack a score, because a run failed or was never made."""
        return [int(draw) for draw, pair in zip(self.draw_numbers, self.pairs, strict=True) if not all(map(len, pair))]

    @property
    def selected_draw(self) -> int | None:
        """The claim's `found_on` draw, when it is among these."""
        return self.claim.found_on if (self.draw_numbers == self.claim.found_on).any() else None

    @property
    def overlap(self) -> float:
        tests = [HELD_OUT] if self.claim.statistic.held_out_overlap_suffices else [self.first.test, self.second.test]
        return max(map(self.design.overlap_on, tests))

    @cached_property
    def _copies(self) -> int:
        """A constant baseline or a perfect score may never vary, if other scores show that the draws do."""
        own = min(leading_copies(pair[side] for pair in self.pairs) for side in (0, 1))
        flat = not any(len(side) and spread(side) for pair in self.pairs[:own] for side in pair)
        return min(own, self.alike) if flat and self.alike is not None else own
