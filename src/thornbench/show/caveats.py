"""The sentences that limit a result, each made from the values that call for it, and empty if none do."""

from collections.abc import Mapping, Sequence

from thornbench.config.design import Design
from thornbench.core import limits
from thornbench.core.counted import listed, plural
from thornbench.core.runs import MODEL
from thornbench.metrics.metric import Metric
from thornbench.show import wording
from thornbench.verdicts.irregular import Outlier
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import Overall

MOST_OUTLIERS = 3


def assumptions(design: Design, metrics: Sequence[Metric], assume: str | None) -> list[str]:
    said = [design.assumption] if design.assumption else []
    said += [
        f"A higher {metric.name} is assumed to be better, so nothing that depends on its direction is settled. "
        f"State it, as in tb.Metric({metric.name}, higher_is_better=False)."
        for metric in metrics
        if metric.direction_is_assumed
    ]
    if assume:
        said.append(
            f"With `assume: {assume}`, claims on average settle as if {design.unit}s were normally distributed. "
            "If runs are skewed or can collapse, a settled verdict may be wrong."
        )
    return said


def copies(identical: int, repeated: Sequence[int], unit: str, labels: Mapping[int, str]) -> str:
    if identical > 1:
        return wording.IDENTICAL.format(plural(identical, unit))
    if not repeated:
        return ""
    return (
        f"Left out, for repeating an earlier {unit} exactly: {plural(len(repeated), unit)} "
        f"({wording.name_draws(repeated, unit, labels)}). Check that each {unit} gets new data."
    )


def too_many_pairs(pairs: int) -> str:
    if pairs <= limits.PAIRS:
        return ""
    return f"Of {pairs:,} pairs of models, only the best model's are judged. All share the risk."


def failures(failed: Mapping[str, int], models: int, unit: str) -> str:
    if not failed:
        return ""
    whose = listed([f"{model}: {count:,}" for model, count in failed.items()], 20)
    several = f" ({whose}). A pair of models uses the {unit}s that both have" if models > 1 else ""
    return (
        f"Left out, having no score: {plural(sum(failed.values()), 'failed run')}{several}. If poor runs are the "
        "ones that fail, the rest are biased in their model's favour. Nothing that they could overturn is settled."
    )


def outliers(
    far: Sequence[Outlier], unit: str, labels: Mapping[int, str], models: Sequence[str], tests: Sequence[str]
) -> str:
    def named(run: Outlier) -> str:
        whose = "" if list(models) == [MODEL] else f"{run.model} on "
        where = f", {run.test}" if len(tests) > 1 else ""
        scores = f"{run.metric.label} {run.score:.3g}, where the median is {run.usual:.3g}"
        return f"{whose}{wording.name_draws([run.draw], unit, labels)}, seed {run.seed}{where} ({scores})"

    if not far:
        return ""
    rest = f"; and {len(far) - MOST_OUTLIERS:,} more" if len(far) > MOST_OUTLIERS else ""
    return f"Far from the other runs, and still counted: {'; '.join(map(named, far[:MOST_OUTLIERS]))}{rest}."


def uneven(levels: Sequence[Level], questions: int, design: Design) -> str:
    """Of questions. Models whose scores are on different ones have means that cannot be compared."""
    if design.sequential:
        return ""
    most: dict[str, int] = {}
    for level in levels:
        most[level.test] = max(most.get(level.test, 0), level.estimate.draws)
    wanted = most if len(most) > 1 else dict.fromkeys(most, questions)
    short = {level.model: level.estimate.draws for level in levels if level.estimate.draws < wanted[level.test]}
    if not short:
        return ""
    whose = listed(f"{model} has {count:,}" for model, count in short.items())
    return (
        f"The models differ in their {design.unit}s: {whose}, of {questions:,} in all. "
        f"Each mean is over a model's own, and each pair is compared on the {design.unit}s that both have."
    )


def undefined(levels: Sequence[Level]) -> str:
    counts: dict[str, int] = {}
    for level in levels:
        name = f"{level.metric.label} on {level.test}"
        counts[name] = max(counts.get(name, 0), level.undefined)
    where = [f"{name} ({plural(count, 'run')})" for name, count in counts.items() if count]
    if not where:
        return ""
    return f"Undefined at times, as when a subgroup has one class or no rows, and left out there: {listed(where)}."


def never_run(overall: Overall | None) -> str:
    if not overall or not overall.never_run:
        return ""
    whose = listed(f"{model} on {plural(count, 'test set')}" for model, count in overall.never_run.items())
    return f"Never run, and so left out of the overall ranks there: {whose}."


def masked(tests: Sequence[str]) -> str:
    if not tests:
        return ""
    return (
        f"Scores on {listed(map(wording.name_test, tests))} are masked, because they would reveal a count of "
        f"{limits.SMALL_COUNT} rows or fewer. `thornbench run` prints them."
    )
