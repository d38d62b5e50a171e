"""Coverage and error rates for scores of 0 or 1, and for verdicts across test sets."""

from itertools import product

import numpy as np
import pandas as pd
from evidence import ROOT_SEED, markdown
from scipy import stats

import thornbench as tb
from thornbench.core.records import Array
from thornbench.verdicts.estimates import PairedProportions, Pooled, Proportion

SIZES = range(20, 101)
RATES = np.arange(500, 971) / 1000


def level_coverage(size: int, pooling: type[Pooled] = Proportion) -> Array:
    """Exactly, at each of RATES."""
    right = np.arange(size + 1)
    low, high = pooling.of((np.arange(size) < right[:, None]) * 1.0).typical()
    rates = RATES[:, None]
    return (stats.binom.pmf(right, size, rates) * ((low <= rates) & (rates <= high))).sum(1)


def difference_coverage(size: int, pooling: type[Pooled] = PairedProportions) -> Array:
    """Exactly, for two independent models at each pair of some rates."""
    wins, losses = np.array([each for each in product(range(size + 1), repeat=2) if sum(each) <= size]).T
    places = np.arange(size)
    low, high = pooling.of((places < wins[:, None]) * 1.0 - (places >= size - losses[:, None])).typical()
    counts, covered = np.column_stack([wins, losses, size - wins - losses]), []
    for one, other in product((0.5, 0.7, 0.8, 0.9, 0.95, 0.97), repeat=2):
        win, loss = one * (1 - other), other * (1 - one)
        chances = stats.multinomial.pmf(counts, size, [win, loss, 1 - win - loss])
        covered.append(chances[(low <= one - other) & (one - other <= high)].sum())
    return np.array(covered)


def zero_or_one_table() -> str:
    cases = {
        "A level, Agresti and Coull's interval": [level_coverage(size) for size in SIZES],
        "A level, t interval": [level_coverage(size, Pooled) for size in SIZES],
        "A difference, Bonett and Price's interval": [difference_coverage(size) for size in SIZES[::10]],
        "A difference, t interval": [difference_coverage(size, Pooled) for size in SIZES[::10]],
    }
    rows = [[name, f"{np.min(covered):.1%}", f"{np.mean(covered):.1%}"] for name, covered in cases.items()]
    return markdown(["Interval", "Lowest coverage", "Mean coverage"], rows)


def overall_errors(tests: int, models: int, studies: int) -> tuple[float, float, float]:
    """For equal models: how often any is shown to beat another overall, and a stated claim is decided, or settled."""
    generator, wrong = np.random.default_rng(ROOT_SEED), []
    frame = pd.DataFrame(product(range(tests), range(models)), columns=["test", "model"])
    claims = {"general": {"model": "0", "beats": "1", "test": "all"}}
    for _ in range(studies):
        scale = generator.lognormal(size=tests)[frame["test"]]  # tasks differ greatly in how far models differ
        scores = frame.assign(score=scale * generator.exponential(size=len(frame)))
        results = tb.judge(scores, claims, metric="rmse", design="one_sample")
        any_shown = any(each.rank_low > 1 for each in results.overall.ranking)
        wrong.append([any_shown, results.claims["general"].verdict != "undecided", results.settled])
    any_pair, decided, settled = np.mean(wrong, 0)
    return float(any_pair), float(decided), float(settled)


def overall_table(studies: int) -> str:
    rows = [
        [tests, models, *(f"{rate:.1%}" for rate in overall_errors(tests, models, studies))]
        for tests, models in ((10, 2), (22, 7), (39, 7))
    ]
    return markdown(["Test sets", "Models", "Any pair shown", "`test: all` decided", "`test: all` settled"], rows)


if __name__ == "__main__":
    print(zero_or_one_table(), overall_table(400), sep="\n\n")
