"""A table and its draws in words that may be published."""

from collections.abc import Iterable

from thornbench.core import privacy
from thornbench.core.counted import Given, Part, Text, join, say
from thornbench.data.cohort import Cohort
from thornbench.data.keys import TableKeys
from thornbench.data.splitter import Splitter


def _rows(count: int) -> Given:
    return Given(privacy.count_text(count))


def _listed(names: Iterable[object], last: str = "and") -> Given:
    *most, final = map(str, names)
    return Given(f"{', '.join(most)} {last} {final}" if most else final)


def of_table(table: TableKeys, cohort: Cohort, splitter: Splitter, shifted: int) -> Text:
    origin = say("the table {}", Given(table.path.name)) if table.path else "one table"
    sentences: list[Part] = [
        say("The data are {} rows of {}.", _rows(len(cohort.outcomes)), origin),
        *(say("Rows dropped because {}: {}.", Given(why), _rows(count)) for why, count in cohort.dropped.items()),
        say("The outcome is {}, {}.", Given(table.outcome), _outcome(table, cohort)),
        say("The features are {}.", _listed(table.features)),
        _sides(table, cohort),
        of_splits(splitter, table.disjoint, shifted),
        say("Rows with the same {} are never in two sets.", Given(table.group)) if table.group else "",
    ]
    return join(sentences)


def _outcome(table: TableKeys, cohort: Cohort) -> Text:
    if cohort.outcome.task == "binary":
        return say("which counts as positive when it is {}", _listed(table.positive or ("1", "true"), "or"))
    return say("one of {} classes", Given(cohort.outcome.classes)) if cohort.classes else say("a number")


def _sides(table: TableKeys, cohort: Cohort) -> Part:
    if not (shift := table.shift):
        return ""
    if shift.source:
        sides = say("is {}; the shifted rows are all the others", _listed(shift.source, "or"))
    else:
        start = f"{shift.start:.15g}" if isinstance(shift.start, float) else shift.start
        sides = say("is before {}; the shifted rows are those from then on", Given(start))
    each = ", and each site large enough to publish is also a test set of its own" if cohort.sites else ""
    return say("Training and held-out rows are those whose {} {}{}.", Given(shift.column), sides, each)


def of_splits(splitter: Splitter, disjoint: bool = False, shifted: int = 0) -> Text:
    stratified = ", keeping the shares of the classes" if splitter.stratify else ""
    if splitter.folds:
        return say("The rows are cut into {} folds{}, and each is held out in turn.", Given(splitter.folds), stratified)
    how = "rows that no other draw has" if disjoint else "rows sampled with replacement"
    return say(
        "Each {} takes {}{} training and {} held-out rows at random{}{}.",
        "draw is a separate part of the table, and" if disjoint else "resplit",
        "up to " * bool(splitter.groups.max() + 1 < len(splitter.groups)),
        _rows(splitter.train),
        _rows(splitter.held_out),
        stratified,
        say(", and {} shifted {}", _rows(shifted), how) if shifted else "",
    )


def of_inputs(table: TableKeys, cohort: Cohort, raw: bool) -> Text:
    names = [feature.name for feature in cohort.features]
    chosen = say("only {}", _listed(names)) if len(names) < len(table.features) else "the features"
    how = "as they are" if raw else "imputed, scaled and encoded from the training rows alone"
    return say(", given {} ({})", chosen, how)
