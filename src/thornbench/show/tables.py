"""What results show, as tables of words and counted numbers. `formats` turns them into text, HTML or LaTeX."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from thornbench.core.counted import Counted, Given, Part, Text, how_many, join, plural, say
from thornbench.core.runs import MODEL
from thornbench.metrics.metric import Metric
from thornbench.show import wording
from thornbench.verdicts.evidence import Evidence
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.settling import RISK

PAIRS_SHOWN = 30  # beyond this, an overview compares each model with the best alone


@dataclass(frozen=True)
class Sheet:
    title: Part
    header: Sequence[Part]
    rows: Sequence[Sequence[Part]]

    @classmethod
    def of(cls, title: Part, rows: Sequence[dict[str, Part]]) -> "Sheet":
        """From rows of heading and cell. A column with nothing in it is left out."""
        header = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        return cls(title, header, [[row[name] for name in header] for row in rows])


def heading(found: Evidence) -> Text:
    fewest, most = found.seed_range
    seeds = how_many(most, "seed") if fewest == most else Given(f"{fewest:,} to {plural(most, 'seed')}")
    return say("{} of {}", how_many(found.draws, found.unit), seeds)


def tested(found: Evidence) -> Text:
    """How many claims share the guarantee, and how many of them are settled."""
    findings = found.tested
    if not findings:
        return wording.NOTHING
    settled = sum(finding.settled for finding in findings)
    counts = {"settled": settled, "provisional": len(findings) - settled}
    wins = sum(finding.verdict != "undecided" for finding in findings)
    exact = found.design.independent and not any(finding.claim.on_average for finding in findings)
    promise = say(
        " The chance that any is settled the wrong way is at most {}{}.",
        Given(f"{RISK:.0%}"),
        "" if exact else ", unless scores are very skewed",
    )
    return say(
        "{} tested{}: {}.{}",
        how_many(len(findings), "claim"),
        "" if found.stated else say(", one for each pair of models, with {} shown", how_many(wins, "win")),
        join((say("{} {}", Given(count), word) for word, count in counts.items() if count), ", "),
        promise if settled else "",
    )


def caveats(found: Evidence) -> list[str]:
    unit, said = found.unit, []
    if found.design.one_draw:
        said.append("All runs share one sample of data, so they count as one draw. Values are shown, and no verdict.")
    elif not found.design.independent:
        said.append(
            f"These are {unit}s of one table, not fresh samples. Each tally is about this table, "
            f"and the intervals are widened for the rows that {unit}s share."
        )
    if found.draws > 1 and found.copied:
        said.append(wording.IDENTICAL.format(plural(found.draws, unit)))
    if len(found.pairs) < found.possible_pairs:
        said.append(
            f"Of {found.possible_pairs:,} pairs of models, only the best model's are judged. All share the risk."
        )
    if failed := found.failed:
        whose = wording.listed([f"{model}: {count:,}" for model, count in failed.items()], 20)
        several = f" ({whose}). A pair of models uses the {unit}s that both have" if len(found.models) > 1 else ""
        said.append(f"Left out, having no score: {plural(sum(failed.values()), 'failed run')}{several}.")
    return [*said, *wording.merged(found.notes)]


def verdict(finding: Finding) -> str:
    if finding.design.one_draw:
        return "no verdict"
    return f"{finding.verdict}, {'settled' if finding.settled else 'provisional'}"


def estimate(finding: Finding) -> Counted:
    """The typical value, or the one value that there is."""
    values = finding.values[finding.defined]
    return finding.typical or (finding.counted(values[0], len(values)) if len(set(values)) == 1 else finding.range)


def claims(found: Evidence) -> Sheet:
    rows: list[dict[str, Part]] = [
        {
            "Claim": wording.statement(finding),
            "Rule": wording.rule(finding),
            "Typical value": estimate(finding),
            "Held on": finding.tally,
            "Verdict": verdict(finding),
        }
        for finding in found.claims.values()
    ]
    return Sheet.of("Claims", rows)


def in_order(found: Evidence) -> list[Level]:
    """The levels by metric and test set; in the study's metric, with the best model first."""
    metrics = list(dict.fromkeys(level.metric.name for level in found.levels))
    tests = {test: at for at, test in enumerate(found.tests)}
    places = {(m, test, found.metric.name): at for test, each in found.ranking.items() for at, m in enumerate(each)}

    def key(level: Level) -> tuple[int, int, int]:
        name = level.metric.name
        return metrics.index(name), tests[level.test], places.get((level.model, level.test, name), len(places))

    return sorted(found.levels, key=key)


def metric_and_direction(metric: Metric) -> str:
    return metric.label + {True: " (higher is better)", False: " (lower is better)", None: ""}[metric.higher_is_better]


def levels(found: Evidence) -> list[Sheet]:
    """One table for each metric."""
    sheets = []
    for metric, shown in groupby(in_order(found), lambda level: level.metric):
        places = ranks(found) if len(found.models) > 1 and metric.name == found.metric.name else {}
        rows: list[dict[str, Part]] = [
            {
                "Test set": Given(level.test),
                "Rank": Given(places[key][0]) if (key := (level.model, level.test)) in places else "",
                "Model": Given(level.model) if found.models != [MODEL] else "",
                "Mean": level.estimate,
                "Range of seeds": level.seed_range if found.draws == 1 and level.runs > 1 else "",
                "Failed runs": Given(level.failed) if level.failed else "",
            }
            for level in shown
        ]
        title = say("{} in {}", "Ranking" if places else "Levels", Given(metric_and_direction(metric)))
        sheets.append(Sheet.of(title, rows))
    return sheets


def ranks(found: Evidence) -> dict[tuple[str, str], tuple[int, float]]:
    """For each model and test set: its place, which tied models share, and the mean of the places that they fill."""
    means = {(level.model, level.test): level.value for level in found.levels if level.metric.name == found.metric.name}
    places = {}
    for test, models in found.ranking.items():
        values = [float(f"{means[model, test]:.11g}") for model in models]
        for model, value in zip(models, values, strict=True):
            first = values.index(value) + 1
            places[model, test] = first, first + (values.count(value) - 1) / 2
    return places


def pairs(found: Evidence, every: bool = True) -> Sheet:
    """Unless `every` one is wanted, a long list is cut to the best model's."""
    cut = not every and len(found.pairs) > PAIRS_SHOWN
    rows: list[dict[str, Part]] = [
        {
            "Test set": Given(pair.second.test) if len(found.tests) > 1 else "",
            "Model": Given(pair.second.model),
            "Against": Given(pair.first.model),
            "Better by": estimate(pair),
            "Wins, ties, losses": Given(", ".join(map(str, pair.record))),
            "Verdict": "" if found.stated else verdict(pair),
        }
        for pair in found.pairs
        if not cut or pair.second.model == found.ranking[pair.second.test][0]
    ]
    whole = len(rows) == found.possible_pairs
    which = "Each pair of models" if whole else "The best model against each of the others"
    return Sheet.of(say("{}, in {}", which, Given(found.metric.label)), rows)


def overall(found: Evidence) -> Sheet:
    """Each model over all test sets, when there are more than two."""
    ranked = ranks(found) if len(found.ranking) > 2 and len(found.models) > 1 and not found.stated else {}
    places: dict[str, list[tuple[int, float]]] = {}
    for (model, _), rank in ranked.items():
        places.setdefault(model, []).append(rank)
    decided = [pair for pair in found.pairs if pair.verdict != "undecided"] if ranked else []
    winners = [((pair.second if pair.verdict == "survived" else pair.first).model, pair.settled) for pair in decided]
    met = Counter(series.model for pair in found.pairs for series in (pair.first, pair.second))
    means = {model: sum(mean for _, mean in each) / len(each) for model, each in places.items()}
    rows: list[dict[str, Part]] = [
        {
            "Model": Given(model),
            "Mean rank": Counted(means[model], len(places[model]), "test set"),
            "First on": how_many(sum(first == 1 for first, _ in places[model]), "test set"),
            "Wins shown": Given(f"{sum(name == model for name, _ in winners)} of {plural(met[model], 'pair')}"),
            "Wins settled": Given(winners.count((model, True))),
        }
        for model in sorted(means, key=means.__getitem__)
    ]
    return Sheet.of(say("Over all test sets, each with up to {}", how_many(found.draws, found.unit)), rows)


def overview(found: Evidence, every_pair: bool = False) -> list[Sheet]:
    """The levels, and where models are compared, their pairs."""
    return [sheet for sheet in (*levels(found), pairs(found, every_pair), overall(found)) if sheet.rows]
