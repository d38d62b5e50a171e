"""How often a claim is settled the wrong way when one looks after every draw, and how many draws settling takes.

A claim whose truth sits exactly on its threshold is the hardest case: settling it either way counts as wrong.
AdaStop is run beside it if it is installed (`pip install adastop`).
"""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import combinations

import numpy as np
from evidence import ROOT_SEED, markdown

import thornbench as tb
from thornbench.config.design import Design, KFold, RandomSplits
from thornbench.core.records import Array
from thornbench.verdicts.rules import RISK

DRAWS = 300
ON_AVERAGE = tb.Claim(statistic="score", above=0)
EVERY_DRAW = tb.Claim(statistic="score", above=0, holds="every_draw")
Noise = Callable[[np.random.Generator, tuple[int, ...]], Array]
NOISES: dict[str, Noise] = {  # each has a mean of 0 and an SD of about 1
    "Normal": lambda generator, shape: generator.normal(size=shape),
    "Tied: rounded to whole SDs": lambda generator, shape: generator.normal(size=shape).round(),
    "Tied: 80% are zero": lambda generator, shape: generator.choice([-1, 0, 1], shape, p=[0.1, 0.8, 0.1]) * 5**0.5,
    "Skewed: gamma, skewness 0.5": lambda generator, shape: (generator.gamma(16, size=shape) - 16) / 4,
    "Skewed: gamma, skewness 1": lambda generator, shape: (generator.gamma(4, size=shape) - 4) / 2,
    "Skewed: exponential, skewness 2": lambda generator, shape: generator.exponential(size=shape) - 1,
    "One run in ten collapses": lambda generator, shape: (
        generator.choice([1 / 3, -3], shape, p=[0.9, 0.1]) + generator.normal(0, 0.1, shape)
    ),
}
TABLE_ROWS = 600
TABLE_DESIGNS: dict[str, Design] = {"Resplits": RandomSplits(train=400, test=200), "Folds": KFold(folds=10)}


def follow(claim: tb.Claim, values: Array, claims: int, overlap: float) -> tuple[Array, Array]:
    """The verdicts after each draw, and whether they are settled."""
    rule = replace(claim.rule, risk=RISK / claims)
    totals = rule.totals(values, overlap)
    # No value is undefined, so every row has the same counts, and what depends on them is worked out once.
    totals = replace(totals, pooled=replace(totals.pooled, draws=np.arange(1, values.shape[-1] + 1)))
    return rule.verdict(totals), rule.settled(totals)


def first_settlement(claim: tb.Claim, values: Array, claims: int = 1, overlap: float = 0) -> tuple[Array, Array]:
    """For each row of draws, the first verdict to be settled (0 for none), and the count of draws that it took."""
    verdicts, settled = follow(claim, values, claims, overlap)
    first = settled.argmax(-1, keepdims=True)
    return np.take_along_axis(verdicts * settled, first, -1)[..., 0], first[..., 0] + 1


def wrong_rate(claim: tb.Claim, values: Array, overlap: float = 0) -> float:
    """Of studies x claims x draws, all on their threshold: the share of studies in which any claim is settled."""
    sides = [first_settlement(claim, each, values.shape[1], overlap)[0] for each in values.swapaxes(0, 1)]
    return float(np.any(sides, 0).mean())


def unguarded_rate(claim: tb.Claim, values: Array, overlap: float = 0) -> float:
    """The share of studies in which a plain verdict, settled or not, is ever other than undecided."""
    return float(follow(claim, values, 1, overlap)[0].any(-1).mean())


def cost(sides: Array, counts: Array) -> str:
    """The share settled, and their median count of draws."""
    done = sides != 0
    return f"{done.mean():.0%} ({np.median(counts[done]):.0f})" if done.any() else "0%"


def average_errors(studies: int) -> str:
    generator, rows = np.random.default_rng(ROOT_SEED), []
    for name, noise in NOISES.items():
        ten, models = (noise(generator, (studies, count, DRAWS)) for count in (10, 5))
        pairs = np.stack([models[:, one] - models[:, other] for one, other in combinations(range(5), 2)], 1)
        rates = [wrong_rate(ON_AVERAGE, values) for values in (ten[:, :1], ten, pairs)]
        rows.append([name, *(f"{rate:.1%}" for rate in (*rates, unguarded_rate(ON_AVERAGE, ten[:, 0])))])
    return markdown(["Draws", "1 claim", "10 claims", "Ranking of 5 models", "Plain verdict, 1 claim"], rows)


def average_costs(studies: int) -> str:
    noise, effects = np.random.default_rng(ROOT_SEED).normal(size=(studies, DRAWS)), (0.25, 0.5, 1, 2)
    rows = [[m, *(cost(*first_settlement(ON_AVERAGE, noise + effect, m)) for effect in effects)] for m in (1, 10)]
    return markdown(["Claims", *(f"Effect of {effect} SD" for effect in effects)], rows)


def every_draw(studies: int) -> str:
    chances, shares = np.random.default_rng(ROOT_SEED).random((studies, 10, DRAWS)), (0.2, 0.5, 0.8, 0.99, 1)
    rows = [
        [
            claims,
            f"{wrong_rate(EVERY_DRAW, 0.95 - chances[:, :claims]):.1%}",
            *(cost(*first_settlement(EVERY_DRAW, share - chances[:, 0], claims)) for share in shares),
        ]
        for claims in (1, 10)
    ]
    return markdown(["Claims", "Wrong, at 95%", *(f"True share {share:.0%}" for share in shares)], rows)


def one_feature_gains(design: Design, accuracy: float, tables: int, draws: int = DRAWS) -> Array:
    """Tables x draws of the gain of a one-feature classifier of this accuracy over one of accuracy 0.7.

    Each cuts its feature half-way between the means of the two classes in the training rows.
    """
    from scipy.special import ndtri

    generator, places = np.random.default_rng(ROOT_SEED), np.arange(TABLE_ROWS)
    parts = 3 if design.unit == "resplit" else 10
    orders = [generator.permutation(places) % parts for _ in range(draws)]
    tested = np.array([orders[at] == 0 if parts == 3 else orders[at // 10] == at % 10 for at in range(draws)])
    trained, gains = (~tested).astype(float), []
    for _ in range(tables):
        y, scores = generator.random(TABLE_ROWS) < 0.5, []
        for best in (accuracy, 0.7):
            x = generator.normal(size=TABLE_ROWS) + 2 * ndtri(best) * y
            cut = sum(trained @ (x * side) / (trained @ side) for side in (y, ~y)) / 2
            scores.append((((x > cut[:, None]) == y) & tested).sum(1) / tested.sum(1))
        gains.append(scores[0] - scores[1])
    return np.array(gains)


def fresh_quantile(design: Design, share: float = 0.05) -> float:
    """The gain that equal classifiers pass on all but this share of fresh tables."""
    return float(np.quantile(one_feature_gains(design, 0.7, 4000, 1), share))


def table_errors(tables: int) -> str:
    rows = []
    for name, design in TABLE_DESIGNS.items():
        overlap, null = design.overlap_on("held_out"), one_feature_gains(design, 0.7, 10 * tables)
        rates = [
            wrong_rate(ON_AVERAGE, null[:, None], overlap),
            wrong_rate(ON_AVERAGE, null.reshape(tables, 10, DRAWS), overlap),
            wrong_rate(EVERY_DRAW, null[:, None] - fresh_quantile(design), overlap),
            wrong_rate(ON_AVERAGE, null[:, None]),
            wrong_rate(EVERY_DRAW, null[:, None] - fresh_quantile(design)),
        ]
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    as_fresh = ["On average, as if fresh", "Every draw, as if fresh"]
    return markdown(["Design", "On average", "10 claims", "Every draw", *as_fresh], rows)


def table_costs(tables: int) -> str:
    gains, rows = (0.05, 0.1, 0.2), []
    for name, design in TABLE_DESIGNS.items():
        values, overlap = [one_feature_gains(design, 0.7 + gain, tables) for gain in gains], design.overlap_on("")
        on_average = (cost(*first_settlement(ON_AVERAGE, each, 1, overlap)) for each in values)
        either_way = (cost(*first_settlement(EVERY_DRAW, sign * values[-1], 1, overlap)) for sign in (1, -1))
        rows.append([name, *on_average, *either_way])
    columns = [*(f"On average, gain {gain}" for gain in gains), "Every draw, gain 0.2", "Every draw, loss 0.2"]
    return markdown(["Design", *columns], rows)


def adastop(first: Array, second: Array) -> tuple[int, int]:
    """Its decision and the draws that it used, in six batches of five."""
    from adastop import MultipleAgentsComparator

    comparator = MultipleAgentsComparator(n=5, K=6, B=500, alpha=RISK, seed=ROOT_SEED)
    for draws in range(5, 31, 5):
        comparator.partial_compare({"first": first[:draws], "second": second[:draws]}, verbose=False)
        if comparator.is_finished:
            break
    return {"larger": 1, "smaller": -1}.get(*comparator.decisions.values(), 0), draws


def beside_adastop(studies: int) -> str:
    """Both see the same scores of two models on 30 draws. The effect is in SDs of the difference."""
    generator, rows = np.random.default_rng(ROOT_SEED), []
    for shared, effect in ((0, 0), (0, 0.5), (0, 1), (2, 0), (2, 1)):
        common = generator.normal(0, shared, (studies, 30))
        first, second = common + generator.normal(0, 0.5**0.5, (2, studies, 30))
        theirs = np.transpose([adastop(one + effect, other) for one, other in zip(first, second, strict=True)])
        rows.append([shared, effect, cost(*first_settlement(ON_AVERAGE, first + effect - second)), cost(*theirs)])
    return markdown(["SD that a draw adds to both", "Effect", "thornbench", "AdaStop"], rows)


if __name__ == "__main__":
    for table in (every_draw, average_errors, average_costs):
        print(table(2000), end="\n\n", flush=True)
    for table in (table_errors, table_costs):
        print(table(400), end="\n\n", flush=True)
    print(beside_adastop(200) if find_spec("adastop") else "AdaStop is not installed.")
