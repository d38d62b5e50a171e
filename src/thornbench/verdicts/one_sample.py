"""Evidence from seeds that all had one sample of data. Its intervals are over the seeds."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from thornbench.core.records import Array
from thornbench.display.counted import style_for
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.luck import over_seeds
from thornbench.verdicts.rules import Totals
from thornbench.verdicts.statistics import gap


class SeedsEvidence(Evidence):
    """A claim with the scores of one draw's seeds."""

    @cached_property
    def pooled(self) -> Pooled | None:
        """The estimate over seeds. None unless they differ."""
        return self.totals.pooled if self.totals.pooled.seeds else None

    @cached_property
    def style(self) -> str:
        if not self.pooled:
            return super().style
        return style_for(float(abs(self.pooled.mean) + self.pooled.error), float(self.pooled.error))

    def _with_luck_of_seeds(self, totals: Totals, values: Array) -> Totals:
        if not totals.pooled.draws:
            return totals
        first, second, columns = self.paired.first, self.paired.second, self.columns
        if self.claim.statistic == gap and np.array_equal(first.runs, second.runs):  # each seed met both test sets
            columns = (replace(first, scores=first.scores - second.scores),)
        return replace(totals, pooled=over_seeds(totals.pooled.mean, *columns))
