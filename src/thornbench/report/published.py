"""Results as a site may show them. Every page, figure and download is made from these.

Scores give away a test set's class counts: a model that never predicts a rare outcome has the majority's share as
its accuracy, and an AUROC is a fraction with those counts in its denominator. So where the cohort summary masks the
counts, the scores are masked too, and so is every statistic in their units. Ratios and correlations have no units.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import pandas as pd

from thornbench.core import limits, privacy
from thornbench.core.files import to_csv
from thornbench.core.runs import Series
from thornbench.results import Results
from thornbench.show import wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level

SAFE_OF_A_MASKED_CLAIM = ("statement", "statistic", "metric", "holds", "verdict", "settled", "held", "draws")


@dataclass(frozen=True, eq=False, repr=False)
class Published(Results):
    """`claims` has those whose values can be shown, and `verdicts` has them all."""

    @classmethod
    def of(cls, results: Results) -> "Published":
        return cls(**{field.name: getattr(results, field.name) for field in fields(results)})

    @property
    def masked(self) -> list[str]:
        return [test for test in self.tests if self.cohort and test in self.cohort.masked_tests]

    def shows(self, *series: Series) -> bool:
        return not any(each.test in self.masked for each in series)

    @cached_property
    def verdicts(self) -> dict[str, Finding]:
        return self._findings

    @cached_property
    def claims(self) -> dict[str, Finding]:
        return {
            name: finding
            for name, finding in self.verdicts.items()
            if finding.claim.statistic.pooled_on != "plain" or self.shows(*finding.series)
        }

    @property
    def tested(self) -> list[Finding]:
        return list(self.verdicts.values()) if self.stated else self.pairs

    @cached_property
    def levels(self) -> list[Level]:
        return [level for level in super().levels if level.test not in self.masked]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return super().scores.loc[:, [True, True, *map(self.shows, self.series)]]

    def scores_csv(self) -> str:
        return to_csv(self.table[~self.table["test"].isin(self.masked)]) if self.masked else super().scores_csv()

    @property
    def caveats(self) -> list[str]:
        note = (
            f"Scores on {wording.listed([wording.name_test(test) for test in self.masked])} are masked, because they "
            f"would reveal a count of {limits.SMALL_COUNT} rows or fewer. `thornbench run` prints them."
        )
        return [*super().caveats, *([note] if self.masked else [])]

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict()
        for name in self.verdicts.keys() - self.claims.keys():
            whole = self.verdicts[name].to_dict()
            found["claims"][name] = {key: whole[key] for key in SAFE_OF_A_MASKED_CLAIM} | {"masked": True}
        found["claims"] = {name: found["claims"][name] for name in self.verdicts}
        return found | {"design": without_small_counts(found["design"]) if self.cohort else found["design"]}


def without_small_counts(sizes: dict[str, Any]) -> dict[str, Any]:
    """Of a mapping whose whole numbers are counts of rows."""
    return {
        key: privacy.MASKED if type(size) is int and privacy.is_small(size) else size for key, size in sizes.items()
    }
