"""The sentences that limit a result, each made from the values that call for it, and empty if none do."""

from collections.abc import Iterable, Mapping, Sequence

from thornbench.config.words import Words
from thornbench.core.runs import HELD_OUT, MODEL, Series, parent_of
from thornbench.designs.base import Design
from thornbench.display.counted import Given, listed, plural
from thornbench.display.notes import Note
from thornbench.metrics.metric import Metric
from thornbench.verdicts.comparison import Comparison
from thornbench.verdicts.grid import Column
from thornbench.verdicts.irregular import Outlier
from thornbench.verdicts.overall import Overall

MOST_OUTLIERS = 3
IDENTICAL = (
    "All {} hold identical scores, so together they are worth one, and give no verdict. "
    "Either the draw does not change the data, as when an experiment ignores it, or this score cannot vary."
)


def name_draws(draws: Sequence[int], unit: str, labels: Mapping[int, str] | None = None) -> Given:
    """By the names that a file gave them, if it did."""
    names = [f"'{labels[draw]}'" if labels and draw in labels else draw for draw in draws]
    return Given(f"{unit}{'s' if len(draws) > 1 else ''} {listed(names)}")


def assumptions(design: Design, metrics: Sequence[Metric], assume: str | None) -> list[str]:
    said = [design.assumption] if design.assumption else []
    for metric in metrics:
        if metric.direction_is_assumed:
            remedy = f"as in tb.Metric({metric.name}, higher_is_better=False)"
            if metric.function is None:
                remedy = "with --higher-is-better or --lower-is-better, or name the metric"
            said.append(f"A higher {metric.name} is assumed to be better. State it, {remedy}.")
    if assume:
        said.append(
            f"With `assume: {assume}`, claims on average settle as if {design.unit}s were normally distributed. "
            "If runs are skewed or can collapse, a settled verdict may be wrong."
        )
    return said


def unknown_making(design: Design, metrics: Sequence[Metric]) -> str:
    """Of a number that may have been fitted to the training rows, where the intervals are wider for that."""
    unknown = [metric.label for metric in metrics if metric.fitted is None]
    if not unknown or design.sharing(HELD_OUT, None) == design.sharing(HELD_OUT, False):
        return ""
    return (
        f"The intervals of {listed(unknown)} also allow for a number that is fitted to the training rows. "
        "For a score on held-out rows, say `fitted: false` in the metric, and otherwise `fitted: true`."
    )


def copies(identical: int, repeated: Sequence[int], unit: str, labels: Mapping[int, str]) -> str:
    if identical > 1:
        return IDENTICAL.format(plural(identical, unit))
    if not repeated:
        return ""
    return (
        f"Left out, for repeating an earlier {unit} exactly: {plural(len(repeated), unit)} "
        f"({name_draws(repeated, unit, labels)}). Check that each {unit} gets new data."
    )


def too_many_pairs(comparison: Comparison) -> str:
    if not comparison.has_too_many_pairs:
        return ""
    pairs = plural(comparison.possible_pairs, "pair")
    if comparison.leaves_pairs_out:
        return f'The {pairs} of models within test sets are tested only on request, as by to_frame("pairs").'
    return f"Of {pairs} of models, only the best model's are judged. All share the risk."


def failures(failed: Mapping[str, int], models: int, unit: str, words: Words) -> str:
    if not failed:
        return ""
    whose = listed([f"{words.model(model)}: {count:,}" for model, count in failed.items()], 20)
    several = f" ({whose}). A pair of models uses the {unit}s that both have" if models > 1 else ""
    return (
        f"Left out, having no score: {plural(sum(failed.values()), 'failed run')}{several}. If poor runs are the "
        "ones that fail, the rest are biased in their model's favour. Nothing that they could overturn is settled."
    )


def outliers(
    far: Sequence[Outlier],
    unit: str,
    labels: Mapping[int, str],
    models: Sequence[str],
    tests: Sequence[str],
    words: Words,
) -> str:
    def named(run: Outlier) -> str:
        whose = "" if list(models) == [MODEL] else f"{words.model(run.model)} on "
        where = f", {words.test(run.test)}" if len(tests) > 1 else ""
        scores = f"{run.metric.label} {run.score:.3g}, where the median is {run.usual:.3g}"
        return f"{whose}{name_draws([run.draw], unit, labels)}, seed {run.seed}{where} ({scores})"

    if not far:
        return ""
    rest = f"; and {len(far) - MOST_OUTLIERS:,} more" if len(far) > MOST_OUTLIERS else ""
    return f"Far from the other runs, and still counted: {'; '.join(map(named, far[:MOST_OUTLIERS]))}{rest}."


def uneven(columns: Mapping[Series, Column], questions: int, design: Design, words: Words) -> str:
    """Of questions. Models whose scores are on different ones have means that cannot be compared."""
    if design.sequential:
        return ""
    counts = {series: _draws_scored(column) for series, column in columns.items()}
    most: dict[str, int] = {}
    for series, count in counts.items():
        most[series.test] = max(most.get(series.test, 0), count)
    wanted = most if len(most) > 1 else dict.fromkeys(most, questions)
    short = {series.model: count for series, count in counts.items() if count < wanted[series.test]}
    if not short:
        return ""
    whose = listed(f"{words.model(model)} has {count:,}" for model, count in short.items())
    return (
        f"The models differ in their {design.unit}s: {whose}, of {questions:,} in all. "
        f"Each mean is over a model's own, and each pair is compared on the {design.unit}s that both have."
    )


def _draws_scored(column: Column) -> int:
    return len(column.runs if column.stride == 1 else column.means)


def undefined(columns: Mapping[Series, Column], metrics: Sequence[Metric], design: Design, words: Words) -> list[str]:
    """One sentence for whole test sets, which on splits says what to do instead, and one for subgroups."""
    labels = {metric.name: metric.label for metric in metrics}
    runs: dict[tuple[str, str], int] = {}
    for (_, test, metric), column in columns.items():
        if column.undefined and metric in labels:
            runs[metric, test] = max(runs.get((metric, test), 0), column.undefined)

    def where(scores: Iterable[tuple[str, str]]) -> str:
        return listed(
            f"{labels[name]} on {words.test(test)} ({plural(runs[name, test], 'run')})" for name, test in scores
        )

    said = "Undefined where the test rows lack a class or are too few, and left out there: {where}."
    remedy = " To score all rows together, pool the held-out predictions and give them to tb.compare_predictions."
    of_subgroups = [(name, test) for name, test in runs if parent_of(test)]
    of_whole = [each for each in runs if each not in of_subgroups]
    return [
        Note(said if design.keeps_models else said + remedy, where=where(of_whole)) if of_whole else "",
        Note(said, of_subgroups[0][1], where=where(of_subgroups)) if of_subgroups else "",
    ]


def never_run(overall: Overall | None, words: Words) -> str:
    if not overall or not overall.never_run:
        return ""
    whose = listed(f"{words.model(model)} on {plural(count, 'test set')}" for model, count in overall.never_run.items())
    return f"Never run, and so left out of the overall ranks there: {whose}."
