"""With real learners, how often each design's 95% interval holds the truth, and how often a claim is wrongly settled.

The truth is the mean of many fresh draws that train on as many rows as the design does.
"""

from collections.abc import Mapping

import numpy as np
from evidence import ROOT_SEED, markdown
from learners import FOLDS, PROBLEMS, QUANTITIES, RESPLITS, fresh, studies
from settling import EVERY_DRAW, IF_NORMAL, wrong_rate

from thornbench.core.records import Array
from thornbench.designs.base import Design, Fresh
from thornbench.verdicts.estimates import Pooled

TABLES, DRAWS, FRESH_DRAWS = 200, 50, 2000
COUNTS: dict[Design, tuple[int, ...]] = {Fresh(): (5, 20), RESPLITS: (5, 20, 50), FOLDS: (10, 50)}
Simulated = Mapping[Design, tuple[Array, Array]]  # of each design: its population, and its studies


def simulate(name: str, tables: int = TABLES, draws: int = DRAWS, fresh_draws: int = FRESH_DRAWS) -> Simulated:
    problem = PROBLEMS[name]
    return {d: (fresh(problem, d, fresh_draws), studies(problem, d, tables, draws)) for d in (RESPLITS, FOLDS)}


def with_fresh(simulated: Simulated) -> Simulated:
    """Fresh studies are dealt from the population with replacement, so that its mean is exactly their truth."""
    population = simulated[RESPLITS][0]
    dealt = np.random.default_rng(ROOT_SEED).choice(population, (2000, DRAWS), axis=1)
    return {Fresh(): (population, dealt), **simulated}


def coverage(population: Array, values: Array, overlap: float) -> float:
    intervals = (Pooled.of(study, overlap).typical() for study in values)
    truth = population.mean()
    return float(np.mean([low <= truth <= high for low, high in intervals]))


def coverage_table(problems: Mapping[str, Simulated]) -> str:
    rows = []
    for name, simulated in problems.items():
        designs = with_fresh(simulated)
        for at, quantity in enumerate(QUANTITIES):
            cases = [(design, count, design.overlap_on("")) for design in designs for count in COUNTS[design]]
            shares = [
                coverage(designs[design][0][at], designs[design][1][at, :, :count], overlap)
                for design, count, overlap in (*cases, (RESPLITS, 20, 0))
            ]
            rows.append([name, quantity, *(f"{share:.1%}" for share in shares)])
    columns = [f"{count} {design.unit}s" for design, counts in COUNTS.items() for count in counts]
    return markdown(["Problem", "Of", *columns, "20 resplits, uncorrected"], rows)


def settling_table(problems: Mapping[str, Simulated]) -> str:
    """Each cell is the worst of the three quantities, with the threshold put exactly on the truth."""
    rows = []
    for name, simulated in problems.items():
        rates = [
            max(
                wrong_rate(claim, (values - truth(population))[:, None], design.overlap_on(""))
                for population, values in zip(*made, strict=True)
            )
            for claim, truth in ((IF_NORMAL, np.mean), (EVERY_DRAW, lambda values: np.quantile(values, 0.05)))
            for design, made in with_fresh(simulated).items()
        ]
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    columns = [f"{holds}, {design.unit}s" for holds in ("On average", "Every draw") for design in COUNTS]
    return markdown(["Problem", *columns], rows)


if __name__ == "__main__":
    everything = {name: simulate(name) for name in PROBLEMS}
    print(coverage_table(everything), settling_table(everything), sep="\n\n")
