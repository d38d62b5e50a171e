"""How often thornbench's 95% intervals hold the truth, on fresh draws and on resplits of one table.

The truth is the mean of a large population of fresh draws, on the statistic's pooling scale.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from evidence import CLAIMS, ROOT_SEED, Findings, findings, markdown, subset, table
from scipy.stats import binom

import thornbench as tb
from thornbench.core.records import Array
from thornbench.verdicts.estimates import Pooled
from thornbench.verdicts.tallies import share_bounds

SIZES = (5, 20)
STUDIES = 10_000


def on_scale(finding: tb.Finding) -> Array:
    return finding.claim.statistic.scale.pooled(finding.values)


def coverage(estimates: Sequence[Pooled], population: tb.Finding) -> tuple[float, float]:
    """Of the interval for the typical value, and of the interval for a fresh draw."""
    truth, fresh = population.evidence.pooled.mean, on_scale(population)[population.evidence.defined]
    typical = [low <= truth <= high for low, high in (each.typical() for each in estimates)]
    next_draw = [np.mean((low <= fresh) & (fresh <= high)) for low, high in (each.next_draw() for each in estimates)]
    return float(np.mean(typical)), float(np.mean(next_draw))


def fresh_studies(population: tb.Finding, size: int, studies: int = STUDIES) -> list[Pooled]:
    """Studies dealt from the population with replacement, so that its mean is exactly their truth."""
    values = on_scale(population)[population.evidence.in_pool]
    return [Pooled.of(dealt) for dealt in np.random.default_rng(ROOT_SEED).choice(values, (studies, size))]


def resplit_studies(tables: Sequence[tb.Finding], size: int) -> list[Pooled]:
    """Each table's resplits, cut into studies of this size."""
    starts = range(0, len(tables[0].evidence.pairs) - size + 1, size)
    return [subset(finding, range(start, start + size)).evidence.pooled for finding in tables for start in starts]


def bound_coverage(share: float, draws: int) -> tuple[float, float]:
    """Of the lower and the upper bound. Tallies are binomial, so this is exact."""
    held = np.arange(draws + 1)
    low, high = np.transpose([share_bounds(count, draws) for count in held])
    chances = binom.pmf(held, draws, share)
    return float(chances[low <= share].sum()), float(chances[high >= share].sum())


def fresh_table(population: Findings) -> str:
    rows = [
        [f"`{name}`", *(f"{share:.1%}" for size in SIZES for share in coverage(fresh_studies(found, size), found))]
        for name, found in population.items()
    ]
    return markdown(["Statistic", *(f"{kind}, {size}" for size in SIZES for kind in ("Typical", "Next draw"))], rows)


def bound_table(population: Findings) -> str:
    shares = {name: population[name].held / population[name].draws for name in ("correlation", "selection_gain")}
    rows = [
        [
            f"`{name}` {CLAIMS[name].direction} {CLAIMS[name].threshold:g}",
            f"{share:.1%}",
            *(f"{covered:.1%}" for size in SIZES for covered in bound_coverage(share, size)),
        ]
        for name, share in shares.items()
    ]
    return markdown(
        ["Claim", "True share", *(f"{kind}, {size}" for size in SIZES for kind in ("Lower", "Upper"))], rows
    )


def resplit_table(tables: Sequence[Findings], population: Findings) -> str:
    rows = []
    for name, fresh in population.items():
        studies = [resplit_studies([found[name] for found in tables], size) for size in SIZES]
        shares = [share for estimates in studies for share in coverage(estimates, fresh)]
        uncorrected, _ = coverage([replace(each, overlap=0) for each in studies[-1]], fresh)
        rows.append([f"`{name}`", *(f"{share:.0%}" for share in (*shares, uncorrected))])
    columns = [f"{kind}, {size}" for size in SIZES for kind in ("Typical", "Fresh sample")]
    return markdown(["Statistic", *columns, f"Uncorrected typical, {SIZES[-1]}"], rows)


def main() -> None:
    usual, lopsided = tb.Thornbury(), tb.Thornbury(held_out=500)
    populations = {usual: findings(usual, 3000), lopsided: findings(lopsided, 600)}
    print(fresh_table(populations[usual]), bound_table(populations[usual]), sep="\n\n")
    designs = [(usual, 6000, 2000, 100), (lopsided, 4500, 2000, 60), (usual, 20_000, 8000, 60)]
    for world, source_rows, shifted_rows, count in designs:
        tables = [findings(table(world, source_rows, shifted_rows, at), 20, root_seed=at) for at in range(count)]
        print(f"\n{count} tables of {source_rows:,} + {shifted_rows:,} rows, {world.held_out:,} held out:\n")
        print(resplit_table(tables, populations[world]), flush=True)


if __name__ == "__main__":
    main()
