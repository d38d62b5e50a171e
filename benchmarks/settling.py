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
from scipy.special import ndtri

from thornbench.core.records import Array
from thornbench.designs.base import Design
from thornbench.designs.splits import KFold, RandomSplits
from thornbench.verdicts.estimates import PairedProportions, Pooled, Proportion
from thornbench.verdicts.rules import RISK, EveryDraw, OnAverage, Rule, Usually

DRAWS = 300
ON_AVERAGE, IF_NORMAL = OnAverage(low=0), OnAverage(low=0, assume_normal=True)
EVERY_DRAW, USUALLY = EveryDraw(low=0), Usually(low=0)
RULES = {"On average": ON_AVERAGE, "On average, `assume: normal`": IF_NORMAL, "Usually": USUALLY}
Noise = Callable[[np.random.Generator, tuple[int, ...]], Array]


def collapsing(one_in: int) -> Noise:
    levels, chances = np.array([1, 1 - one_in]) / np.sqrt(one_in - 1), [1 - 1 / one_in, 1 / one_in]
    return lambda generator, shape: generator.choice(levels, shape, p=chances) + generator.normal(0, 0.1, shape)


NOISES: dict[str, Noise] = {  # each has a mean of 0 and an SD of about 1
    "Normal": lambda generator, shape: generator.normal(size=shape),
    "Tied: 80% are zero": lambda generator, shape: generator.choice([-1, 0, 1], shape, p=[0.1, 0.8, 0.1]) * 5**0.5,
    "Exponential": lambda generator, shape: generator.exponential(size=shape) - 1,
    "Log-normal": lambda generator, shape: (generator.lognormal(size=shape) - np.exp(0.5)) / 2.16,
    "1 run in 5 collapses": collapsing(5),
    "1 run in 10 collapses": collapsing(10),
    "1 run in 20 collapses (outside the promise)": collapsing(20),
}
TABLE_ROWS = 600
TABLE_DESIGNS: dict[str, Design] = {"Resplits": RandomSplits(train=400, test=200), "Folds": KFold(folds=10)}


def follow(rule: Rule, values: Array, claims: int, overlap: float, pooling: type[Pooled]) -> tuple[Array, Array]:
    """The verdicts after each draw, and whether they are settled."""
    rule = replace(rule, risk=RISK / claims)
    totals = rule.totals(values, overlap, pooling=pooling)
    # No value is undefined, so every row has the same counts, and what depends on them is worked out once.
    totals = replace(totals, pooled=replace(totals.pooled, draws=np.arange(1, values.shape[-1] + 1)))
    return rule.verdict(totals), rule.settled(totals)


def first_settlement(
    rule: Rule, values: Array, claims: int = 1, overlap: float = 0, pooling: type[Pooled] = Pooled
) -> tuple[Array, Array]:
    """For each row of draws, the first verdict to be settled (0 for none), and the count of draws that it took."""
    verdicts, settled = follow(rule, values, claims, overlap, pooling)
    first = settled.argmax(-1, keepdims=True)
    return np.take_along_axis(verdicts * settled, first, -1)[..., 0], first[..., 0] + 1


def wrong_rate(rule: Rule, values: Array, overlap: float = 0, pooling: type[Pooled] = Pooled) -> float:
    """Of studies x claims x draws, all on their threshold: the share of studies in which any claim is settled."""
    sides = [first_settlement(rule, each, values.shape[1], overlap, pooling)[0] for each in values.swapaxes(0, 1)]
    return float(np.any(sides, 0).mean())


def unguarded_rate(rule: Rule, values: Array, overlap: float = 0) -> float:
    """The share of studies in which a plain verdict, settled or not, is ever other than undecided."""
    return float(follow(rule, values, 1, overlap, Pooled)[0].any(-1).mean())


def cost(sides: Array, counts: Array) -> str:
    """The share settled, and their median count of draws."""
    done = sides != 0
    return f"{done.mean():.0%} ({np.median(counts[done]):.0f})" if done.any() else "0%"


def ranking_of_five(noise: Noise, generator: np.random.Generator, studies: int, draws: int = DRAWS) -> Array:
    """The ten pairs of five equal models. Two have this noise, and three are steady."""
    noisy, steady = noise(generator, (2, studies, draws)), generator.normal(0, 0.1, (3, studies, draws))
    return np.stack([one - other for one, other in combinations([*noisy, *steady], 2)], 1)


def average_errors(studies: int) -> str:
    generator, rows = np.random.default_rng(ROOT_SEED), []
    for name, noise in NOISES.items():
        ten = noise(generator, (studies, 10, DRAWS))
        cases = [ten[:, :1], ten, ranking_of_five(noise, generator, studies)]
        rates = [wrong_rate(ON_AVERAGE, values) for values in cases]
        resplits = ten + generator.normal(0, 0.5**0.5, (studies, 10, 1))  # the luck of each table
        rates += [wrong_rate(ON_AVERAGE, values, overlap=0.5) for values in (resplits[:, :1], resplits)]
        rates += [wrong_rate(IF_NORMAL, values) for values in cases[:2]]
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    columns = ["1 claim", "10 claims", "Ranking", "Resplits, 1", "Resplits, 10"]
    return markdown(["Draws", *columns, "`assume: normal`, 1", "`assume: normal`, 10"], rows)


def other_errors(studies: int) -> str:
    """The rules and the scores that need no assumption, with 1 claim and with 10."""
    chances = np.random.default_rng(ROOT_SEED).random((studies, 10, DRAWS))
    cases = {
        "Usually, true on half of the draws": (USUALLY, chances - 0.5, Pooled),
        "Scores of 0 or 1, a level of 0.97": (OnAverage(low=0.97), (chances < 0.97) * 1.0, Proportion),
        "Scores of 0 or 1, two equal models": (ON_AVERAGE, (chances < 0.1) * 1.0 - (chances > 0.9), PairedProportions),
        "Between 0 and 2, a mean of 0": (OnAverage(low=0, high=2), ndtri(chances), Pooled),
    }
    rows = [
        [name, *(f"{wrong_rate(rule, values[:, :claims], pooling=pooling):.1%}" for claims in (1, 10))]
        for name, (rule, values, pooling) in cases.items()
    ]
    return markdown(["Claim", "1 claim", "10 claims"], rows)


def average_costs(studies: int) -> str:
    noise, effects = np.random.default_rng(ROOT_SEED).normal(size=(studies, DRAWS)), (0.25, 0.5, 1, 2)
    rows = [
        [name, claims, *(cost(*first_settlement(rule, noise + effect, claims)) for effect in effects)]
        for name, rule in RULES.items()
        for claims in (1, 10)
    ]
    return markdown(["Rule", "Claims", *(f"Effect of {effect} SD" for effect in effects)], rows)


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
            wrong_rate(USUALLY, null[:, None], overlap),
            wrong_rate(ON_AVERAGE, null[:, None]),
            wrong_rate(EVERY_DRAW, null[:, None] - fresh_quantile(design)),
        ]
        rows.append([name, *(f"{rate:.1%}" for rate in rates)])
    as_fresh = ["On average, as if fresh", "Every draw, as if fresh"]
    return markdown(["Design", "On average", "10 claims", "Every draw", "Usually", *as_fresh], rows)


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
    """Its decision and the draws that it used, in six batches of five. It tests each direction at `alpha`."""
    from adastop import MultipleAgentsComparator

    comparator = MultipleAgentsComparator(n=5, K=6, B=1000, alpha=RISK / 2, seed=ROOT_SEED)
    for draws in range(5, 31, 5):
        comparator.partial_compare({"first": first[:draws], "second": second[:draws]}, verbose=False)
        if comparator.is_finished:
            break
    return {"larger": 1, "smaller": -1}.get(*comparator.decisions.values(), 0), draws


def beside_adastop(studies: int) -> str:
    """All see the same scores of two models on up to 30 draws. The effect is in SDs of the difference."""
    generator, rows = np.random.default_rng(ROOT_SEED), []
    for shared, effect in ((0, 0), (0, 0.5), (0, 1), (2, 0), (2, 1)):
        common = generator.normal(0, shared, (studies, 60))
        first, second = common + generator.normal(0, 0.5**0.5, (2, studies, 60))
        theirs = np.transpose([adastop(one + effect, other) for one, other in zip(first, second, strict=True)])
        leads = first + effect - second
        ours = [cost(*first_settlement(rule, leads[:, :30])) for rule in RULES.values()]
        rows.append([shared, effect, cost(*theirs), *ours, cost(*first_settlement(ON_AVERAGE, leads))])
    return markdown(["SD that a draw adds to both", "Effect", "AdaStop", *RULES, "On average, up to 60 draws"], rows)


if __name__ == "__main__":
    for table in (every_draw, average_errors, other_errors, average_costs):
        print(table(2000), end="\n\n", flush=True)
    for table in (table_errors, table_costs):
        print(table(400), end="\n\n", flush=True)
    print(beside_adastop(300) if find_spec("adastop") else "AdaStop is not installed.")
