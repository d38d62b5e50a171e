"""Sentences about results as a whole: the finding, and what limits it."""

from collections.abc import Sequence

from thornbench.core.counted import Given, Part, Text, how_many, join, listed, plural, say
from thornbench.core.render import Lines, one_line
from thornbench.core.runs import MODEL, whole_tests
from thornbench.show import wording
from thornbench.show.protocol import Shown
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import Overall
from thornbench.verdicts.ranking import Ranking
from thornbench.verdicts.rules import FEWEST_DRAWS, RARE, RISK

MOST_NAMED = 4
_COUNT_WORDS = ("no", "one", "two", "three", "four", "five")


def heading(results: Shown) -> Text:
    fewest, most = results.seed_range
    draws = how_many(results.draws, results.unit)
    if most == 1:
        return say("{}", draws)
    seeds = how_many(most, "seed") if fewest == most else Given(f"{fewest:,} to {plural(most, 'seed')}")
    return say("{} of {}", draws, seeds)


def contests(results: Shown) -> list[Ranking]:
    """The rankings of two models or more, on whole test sets."""
    whole = whole_tests(results.tests)
    return [ranking for ranking in results.rankings if len(ranking.levels) > 1 and ranking.test in whole]


def leaders(ranking: Ranking) -> list[str]:
    """The models that none is shown to beat, best first."""
    return [model for model in ranking.models if ranking.ranges[model][0] == 1] or ranking.models


def can_rank(results: Shown) -> bool:
    return results.draws >= FEWEST_DRAWS and not results.design.one_draw and not results.copied


# The finding.


def headline(results: Shown) -> Text:
    """The finding in one sentence."""
    if results.stated:
        return _verdicts(results)
    if results.overall:
        return over_all(results.overall)
    rankings = contests(results)
    if not rankings:
        return _scores(results)
    if not can_rank(results):
        return _unranked(results, rankings[0])
    if len(rankings) == 1:
        return first_place(rankings[0])
    return _first_places(results, rankings)


def _verdicts(results: Shown) -> Text:
    if results.design.one_draw:
        return say("All the runs share one sample of data, so there are values and no verdicts.")
    verdicts = [finding.verdict for finding in results.claims.values()]
    phrases: list[Part] = []
    for verdict in ("survived", "died", "undecided"):
        if verdict in verdicts:
            which = _claims_counted(verdicts.count(verdict), len(verdicts))
            phrases.append(say("we cannot tell yet about {}" if verdict == "undecided" else "{} " + verdict, which))
    if results.overall and all(finding.unit != results.unit for finding in results.claims.values()):
        return say("Over {}, {}.", how_many(results.overall.tests, "test set"), _in_a_list(phrases))
    opening = "After" if results.design.sequential else "On"
    return say("{} {}, {}.", opening, how_many(results.draws, results.unit), _in_a_list(phrases))


def _claims_counted(count: int, of: int) -> Part:
    if count == of:
        return {1: "the claim", 2: "both claims"}.get(count, "all the claims")
    word = _COUNT_WORDS[count] if count < len(_COUNT_WORDS) else Given(count)
    return say("{} claim" if count == 1 else "{} claims", word)


def _in_a_list(phrases: Sequence[Part]) -> Text:
    return join([join(phrases[:-1], ", "), phrases[-1]], " and ")


def _scores(results: Shown) -> Text:
    """Where no two models can be compared."""
    whole = whole_tests(results.tests)
    in_metric = [level for level in results.levels if level.metric.name == results.metric.name and level.runs]
    levels = [level for level in in_metric if level.test in whole]
    if not levels or len({level.model for level in levels}) > 1:
        return say("No claim is stated, and there is no ranking to show ({}).", how_many(results.draws, results.unit))

    def score(level: Level) -> Text:
        where = Given(f" on {wording.name_test(level.test)}") if len(results.tests) > 1 else ""
        return say("{}{} {}", level.estimate.bare, where, level.estimate.aside)

    measure = Given(results.metric.label + ("" if results.models == [MODEL] else f" of {levels[0].model}"))
    if len(levels) < MOST_NAMED:
        return say("The mean {} is {}.", measure, _in_a_list([score(level) for level in levels]))
    lowest, *_, highest = sorted(levels, key=lambda level: level.value)
    return say("The mean {} runs from {} to {}.", measure, score(lowest), score(highest))


def _unranked(results: Shown, ranking: Ranking) -> Text:
    if results.design.one_draw:
        why = "One sample of data"
    elif results.draws < FEWEST_DRAWS:
        why = f"Fewer than five {results.unit}s"
    else:
        why = f"Identical {results.unit}s"
    first, second = ranking.models[:2]
    gap = ranking.pair(first, second).estimate
    where = f" on {wording.name_test(ranking.test)}" if len(results.tests) > 1 else ""
    template = "{} cannot rank the models: {} and {} are {} apart in {} {}."
    return say(template, why, Given(first), Given(second), gap.bare, Given(ranking.metric.label + where), gap.aside)


def first_place(ranking: Ranking) -> Text:
    """Who is first on one test set. A tie has no winner."""
    tied, metric = leaders(ranking), Given(ranking.metric.label)
    lead = top_pair(ranking)
    first, second, gap = Given(lead.second.model), Given(lead.first.model), lead.estimate
    field = how_many(len(ranking.models), "model")
    if len(tied) == 1 and len(ranking.models) == 2:
        return say("{} beats {} by {} in {} {}.", first, second, gap.bare, metric, gap.aside)
    if len(tied) == 1:
        return say("{} is first of {}, ahead of {} by {} in {} {}.", first, field, second, gap.bare, metric, gap.aside)
    # An interval is about one pair. With many pairs, some will leave out zero by luck.
    alone_it_shows = lead.verdict == "survived"
    return say(
        "{} tie for first{} in {}: the {} between {} could be chance{} {}.",
        Given(listed(tied, MOST_NAMED)),
        say(" of {}", field) if len(ranking.models) > len(tied) else "",
        metric,
        gap.bare,
        "them" if len(tied) == 2 else "the top two",
        say(" among {}", how_many(ranking.adjusted_among, "pair")) if alone_it_shows else "",
        gap.aside,
    )


def top_pair(ranking: Ranking) -> Finding:
    """The best of the leaders against the next of them, or else against the best of the rest."""
    first, second, *_ = dict.fromkeys([*leaders(ranking), *ranking.models])
    return ranking.pair(first, second)


def _first_places(results: Shown, rankings: Sequence[Ranking]) -> Text:
    tests_led: dict[tuple[str, ...], list[str]] = {}
    for ranking in rankings:
        tests_led.setdefault(tuple(sorted(leaders(ranking))), []).append(wording.name_test(ranking.test))
    phrases = [
        say(
            "{} {} on {}",
            Given(listed(tied, MOST_NAMED)),
            "is first" if len(tied) == 1 else "tie for first",
            Given(listed(tests)),
        )
        for tied, tests in tests_led.items()
    ]
    metrics = Given(listed(dict.fromkeys(ranking.metric.label for ranking in rankings)))
    return say("In {}, {} ({}).", metrics, join(phrases, "; "), how_many(results.draws, results.unit))


def over_all(overall: Overall) -> Text:
    """Who is first across the test sets. A tie has no winner."""
    tied = [each.model for each in overall.ranking if each.rank_low == 1]
    first, second, *_ = dict.fromkeys([*tied, *(each.model for each in overall.ranking)])
    wins, ties, losses = record_of(overall, first, second)
    tests, record = how_many(overall.tests, "test set"), wording.record(wins, ties, losses)
    if len(tied) == 1:
        field = how_many(len(overall.ranking), "model")
        return say(
            "{} is first of {} over {}, with {} against the next, {}.",
            Given(first),
            field,
            tests,
            record,
            Given(second),
        )
    template = "{} tie for first over {}: {}'s {} against {} could be chance."
    return say(template, Given(listed(tied, MOST_NAMED)), tests, Given(first), record, Given(second))


def record_of(overall: Overall, model: str, against: str) -> tuple[int, int, int]:
    """Wins, ties and losses."""
    pair = next(pair for pair in overall.pairs if {pair.model, pair.against} == {model, against})
    return (pair.wins, pair.ties, pair.losses) if pair.model == model else (pair.losses, pair.ties, pair.wins)


# What limits it.


def limits(results: Shown) -> Lines:
    """What a reader should know before trusting the finding, a line each. Assumptions come before it instead."""
    by_test_set = bool(results.overall) and not results.stated
    return Lines(
        [
            across_tests(results.overall) if by_test_set and results.overall else ties(results),
            design(results),
            repeats(results),
            "" if by_test_set else standing(results),
            *caveats(results),
        ]
    )


def caveats(results: Shown) -> list[Part]:
    """Less that of the design, which `design` gives."""
    dropped = results.cohort.dropped if results.cohort else {}
    said = [caveat for caveat in results.caveats if caveat != results.design.caveat]
    said += [f"Rows dropped because {reason}: {count}." for reason, count in dropped.items()]
    return [say("Note: {}", Given(caveat)) for caveat in said]


def design(results: Shown) -> Text:
    """Across test sets no interval is given, so the caveat about intervals has nothing to limit."""
    described = results.shown_design.describe()
    if results.overall and not results.stated:
        return say("On each test set, {}: {}.", heading(results), described)
    return join([say("{}: {}.", heading(results), described), Given(results.design.caveat)])


def ties(results: Shown) -> Text:
    """What a range of ranks means, if there is one."""
    rankings = contests(results) if can_rank(results) and not results.stated else []
    if all(low == high or len(each.models) == 2 for each in rankings for low, high in each.ranges.values()):
        return wording.NOTHING
    pairs = how_many(max(ranking.adjusted_among for ranking in rankings), "pair")
    return say("A range of ranks is what the evidence allows, given that {} are compared.", pairs)


def across_tests(overall: Overall) -> Text:
    return say(
        "Each test set counts once. Mean ranks only describe: the range of ranks follows from sign tests over test "
        "sets, with Holm's adjustment for {}.",
        how_many(len(overall.pairs), "pair"),
    )


def repeats(results: Shown) -> Text:
    """The chance that the lead at the top comes out the same way again."""
    rankings = contests(results)
    if results.stated or len(rankings) != 1 or not can_rank(results):
        return wording.NOTHING
    return lead_repeats(top_pair(rankings[0]))


def lead_repeats(lead: Finding) -> Text:
    chance = wording.chance(lead.repeats, lead.draws)
    if not chance or lead.masked or not lead.estimate.value:
        return wording.NOTHING
    models = [lead.second.model, lead.first.model]
    ahead, behind = map(Given, models if lead.estimate.value > 0 else reversed(models))
    fresh = Given(f"{lead.draws:,} fresh {lead.unit}s")
    return say("On {}, the chance that {} is ahead of {} again is {}.", fresh, ahead, behind, chance)


def standing(results: Shown) -> Text:
    """Whether it is all settled, and if not, what the count could hide and what would settle it."""
    findings = results.tested
    if not findings or results.design.one_draw:
        return wording.NOTHING
    unsettled = [finding for finding in findings if not finding.settled]
    if not unsettled:
        return say("Settled: {}.", _promise(results))
    forecast = unsettled[: MOST_NAMED if results.stated else 1]  # a ranking's first is the one nearest the top
    if len(unsettled) == len(findings):
        return wording.provisional(forecast, named=len(findings) > 1)
    noun = "claim" if results.stated else "pair"
    settled = Given(f"{len(findings) - len(unsettled):,} of {plural(len(findings), noun)}")
    others = wording.provisional(forecast, "The rest is provisional", named=True)
    tops = {ranking.test: ranking.models[0] for ranking in contests(results)}
    top_is_open = results.stated or any(pair.second.model == tops[pair.second.test] for pair in unsettled)
    among = "" if top_is_open else ", first place among them"
    return say("Settled for {}{}: {}. {}", settled, among, _promise(results), others)


def _promise(results: Shown) -> Text:
    risk = say("the chance of any wrong settlement is at most {}", Given(f"{RISK:.0%}"))
    if all(finding.rule.rests_on != "interval" for finding in results.tested):
        return risk if results.design.independent else say("{}, unless scores are very skewed", risk)
    if results.assume:
        return say("{}, if scores are normal, as assumed", risk)
    return say(
        "{}, unless an average turns on something rarer than {}", risk, Given(f"1 {results.unit} in {round(1 / RARE)}")
    )


def tested(results: Shown) -> Text:
    """How many claims share the guarantee, and how many of them are settled."""
    findings = results.tested
    if not findings:
        return wording.NOTHING
    settled = sum(finding.settled for finding in findings)
    counts = {"settled": settled, "provisional": len(findings) - settled}
    return say(
        "{} tested: {}{}.",
        how_many(len(findings), "claim" if results.stated else "pair"),
        join((say("{} {}", Given(count), word) for word, count in counts.items() if count), ", "),
        say("; {}", _promise(results)) if settled else "",
    )


def failed_checks(results: Shown, settled: bool) -> list[str]:
    """A line for each verdict that is not its claim's `expect`, and with `settled` for each that is provisional."""
    failures = [
        wording.failed_check(finding, f"has `expect: {finding.claim.expect}`, but its verdict is {finding.verdict}")
        for finding in results.unexpected
    ]
    for finding in results.tested if settled else ():
        if not finding.settled:
            failure = wording.failed_check(finding, f"is provisional. Its verdict is {finding.verdict}")
            failures.append(join([failure, wording.settlement(finding)]))
    return [one_line(failure) for failure in failures]
