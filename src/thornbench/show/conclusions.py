"""Sentences about results as a whole: the finding, and what limits it."""

import math
from collections.abc import Sequence
from itertools import pairwise

from thornbench.config.words import Words
from thornbench.core.runs import MODEL, parent_of, whole_tests
from thornbench.display.counted import Amount, Counted, Given, Part, Text, how_many, join, listed, plural, say
from thornbench.display.notes import Note
from thornbench.display.render import Lines, one_line
from thornbench.judged.values import Judged
from thornbench.show import wording
from thornbench.verdicts.findings import Finding
from thornbench.verdicts.levels import Level
from thornbench.verdicts.overall import Overall
from thornbench.verdicts.ranking import Ranking, is_clear
from thornbench.verdicts.rules import FEWEST_DRAWS, RARE, RISK
from thornbench.verdicts.winners import Winner

MOST_NAMED = 4
_COUNT_WORDS = ("no", "one", "two", "three", "four", "five")


def heading(results: Judged) -> Text:
    """The count of draws and of seeds."""
    draws = say("{}", how_many(results.draws, results.unit))
    if not results.inventory.has_several_seeds:
        return draws
    return say(
        "{} of {}" if results.design.sequential else "{}, {}",
        draws,
        Given(wording.seeds(*results.inventory.seed_range)),
    )


def contests(results: Judged) -> list[Ranking]:
    """The rankings of two models or more, on whole test sets."""
    whole = whole_tests(results.tests)
    return [ranking for ranking in results.rankings if len(ranking.levels) > 1 and ranking.test in whole]


def can_rank(results: Judged) -> bool:
    """Whether the draws are enough, and differ enough, for any pair to have a verdict."""
    return results.draws >= FEWEST_DRAWS and any(
        not ranking.closest.evidence.identical_draws for ranking in contests(results)
    )


# The finding.


def headline(results: Judged) -> Text:
    """The finding in one sentence."""
    if results.stated:
        return _verdicts(results)
    if results.overall:
        return over_all(results.overall, results.words)
    rankings = contests(results)
    if not rankings:
        found = _scores(results)
    elif len(rankings) == 1:
        found = first_place(rankings[0], len(results.tests) > 1)
    else:
        found = _first_places(results, rankings)
    if results.design.scope:
        return say("{}{}", results.design.scope, found)
    return found if rankings else _capitalised(found)


def _capitalised(sentence: Text) -> Text:
    first, *rest = sentence.parts
    return Text((str(first)[0].upper() + str(first)[1:], *rest))


def _verdicts(results: Judged) -> Text:
    if all(finding.design.no_verdict for finding in results.claims.values()):
        return say("{}there are values and no verdicts.", results.design.scope)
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


def _scores(results: Judged) -> Text:
    """Where no two models can be compared."""
    whole = whole_tests(results.tests)
    in_metric = [level for level in results.levels if level.metric.name == results.metric.name and level.runs]
    levels = [level for level in in_metric if level.test in whole]
    if not levels or len({level.model for level in levels}) > 1:
        return say("there is no ranking to show ({}).", how_many(results.draws, results.unit))

    def score(level: Level) -> Text:
        where = Given(f" on {wording.name_test(level.test, results.words)}") if len(results.tests) > 1 else ""
        return say("{}{} {}", level.estimate.bare, where, _aside(results, level.estimate))

    model = results.words.model(levels[0].model)
    measure = Given(results.metric.label + ("" if model == MODEL else f" of {model}"))
    if len(levels) < MOST_NAMED:
        return say("the mean {} is {}.", measure, _in_a_list([score(level) for level in levels]))
    lowest, *_, highest = sorted(levels, key=lambda level: level.value)
    return say("the mean {} runs from {} to {}.", measure, score(lowest), score(highest))


def _aside(results: Judged, level: Counted) -> Amount:
    design, seeds = results.design, wording.seeds(*results.inventory.seed_range)
    if design.interval_over and level.has_interval:
        return level.aside_over(design.counted(plural(level.draws, level.unit), seeds), design.interval_over)
    return level.aside


def first_place(ranking: Ranking, name_the_test: bool = False) -> Text:
    """Who is ahead on one test set, and whether that could be chance."""
    pair = ranking.closest
    model, rival = wording.name_models(pair)
    where = f" on {wording.name_test(ranking.test, pair.words)}" if name_the_test else ""
    if ranking.circle:
        verb = "is ahead of" if ranking.unbeaten else "beats"
        return _going_round(ranking.circle, verb, pair.words, Given(f"{where} on the {pair.unit}s that each two share"))
    if not pair.draws:
        return say("{} and {} share no {}{}, so neither is ahead.", model, rival, pair.unit, Given(where))
    if ranking.is_level:
        return say("{} and {} differ by {}.", model, rival, wording.lead(pair, where))
    if pair.verdict != "survived":
        return say("{} is ahead of {} by {}.", model, rival, wording.lead(pair, where, _doubt(ranking)))
    if len(ranking.models) == 2:
        return say("{} beats {} by {}.", model, rival, wording.lead(pair, where))
    field = how_many(len(ranking.models), "model")
    return say("{} is first of {}, ahead of {} by {}.", model, field, rival, wording.lead(pair, where))


def _doubt(ranking: Ranking) -> Text:
    """Why the top model's lead is not shown."""
    pair = ranking.closest
    if is_clear(pair):
        return wording.NOTHING
    if not pair.evidence.pooled or (pair.evidence.pooled.draws < FEWEST_DRAWS and not pair.design.one_draw):
        return say(", but {} cannot rank the models", _too_little(pair))
    if pair.p is not None and pair.p < 0.05:  # with many pairs, some intervals will leave out zero by luck
        return say(", but that could be chance among {}", how_many(ranking.adjusted_among, "pair"))
    return say(", but that could be chance")


def _too_little(pair: Finding) -> str:
    if pair.design.one_draw:
        return "runs that show no luck of seeds"
    if pair.evidence.identical_draws:
        return f"identical {pair.unit}s"
    return f"fewer than five {wording.independent_unit(pair)}s"


def _going_round(circle: Sequence[str], verb: str, words: Words, where: Part) -> Text:
    names = [words.model(model) for model in (*circle, circle[0])]
    steps = Given(listed(f"{one} {verb} {other}" for one, other in pairwise(names)))
    return say("No model is first{}, because the wins go round: {}.", where, steps)


def who_leads(ranking: Ranking) -> tuple[Given, str]:
    """In brief, as in "a is first", and what follows the names of the test sets on which that is so."""
    pair = ranking.closest
    model, _ = wording.name_models(pair)
    if ranking.circle or not pair.draws or ranking.is_level:
        return Given("no model is ahead"), ""
    if pair.verdict == "survived":
        return Given(f"{model} is first"), ""
    return Given(f"{model} is ahead"), str(_doubt(ranking))


def _first_places(results: Judged, rankings: Sequence[Ranking]) -> Text:
    tests_led: dict[tuple[Given, str], list[str]] = {}
    for ranking in rankings:
        tests_led.setdefault(who_leads(ranking), []).append(wording.name_test(ranking.test, results.words))
    phrases = [say("{} on {}{}", who, Given(listed(tests)), Given(doubt)) for (who, doubt), tests in tests_led.items()]
    metrics = Given(listed(dict.fromkeys(ranking.metric.label for ranking in rankings)))
    return say("{} ({}; {}).", join(phrases, "; "), metrics, heading(results))


def over_all(overall: Overall, words: Words) -> Text:
    """Who is ahead across the test sets, and whether that could be chance."""
    standings, tests = overall.standings, how_many(overall.tests, "test set")
    if standings.circle:
        return _going_round(standings.circle, "beats", words, say(" over {}", tests))
    unshown = [pair for pair, won in zip(overall.against_the_best, standings.beats[0, 1:], strict=True) if not won]
    pair = (unshown or overall.against_the_best)[0]
    model, rival = Given(words.model(pair.model)), Given(words.model(pair.against))
    record = wording.record(pair.wins, pair.ties, pair.losses)
    if unshown:
        return say("{} is ahead over {}, but its {} against {} could be chance.", model, tests, record, rival)
    field = how_many(len(overall.ranking), "model")
    return say("{} is first of {} over {}, with {} against the next, {}.", model, field, tests, record, rival)


# What limits it.


def limits(results: Judged, in_full: bool = False) -> Lines:
    """What a reader should know before trusting the finding, a line each. Assumptions come before it instead."""
    if results.overall and not results.stated:
        kept_fixed = "" if results.design.one_draw else unseen(results)  # each test set then has data of its own
        return Lines([across_tests(results.overall), design(results), kept_fixed, *caveats(results)])
    rankings = contests(results) if not results.stated else []
    is_clustered = results.inventory.design.describe() != results.design.describe()
    goes_without_saying = results.design.keeps_models and not is_clustered and not results.design.caveat
    return Lines(
        [
            *winners(results),
            _ranges_of_ranks(rankings) if rankings and can_rank(results) else "",
            "" if goes_without_saying and not in_full else design(results),
            join([unseen(results), results.design.next_step]),
            wording.repeats(rankings[0].closest) if len(rankings) == 1 else "",
            standing(results),
            *caveats(results),
        ]
    )


def winners(results: Judged) -> list[Text]:
    """What to expect of each top row that is flattered by having been picked from close rivals."""
    if results.stated or results.overall:
        return []
    in_doubt = {ranking.test for ranking in contests(results) if not is_clear(ranking.closest)}
    return [_expected(each, results) for each in results.winners if each.is_flattered and each.test in in_doubt]


def _expected(winner: Winner, results: Judged) -> Text:
    where = f" on {wording.name_test(winner.test, results.words)}" if len(results.tests) > 1 else ""
    return say(
        "{} was picked as the best of {}{}, which flatters its {}. Expect about {} {}.",
        Given(results.words.model(winner.model)),
        Given(winner.among),
        Given(where),
        winner.plain.bare,
        winner.estimate.bare,
        _aside(results, winner.estimate),
    )


def unseen(results: Judged) -> Text:
    """The luck that the design could not see."""
    return join([results.design.seen(results.inventory.has_several_seeds), results.design.unseen])


def caveats(results: Judged, of_subgroups: bool | None = None) -> list[Part]:
    """The caveats but the design's, which `design` gives. By default all, or else those on subgroups or the others."""
    dropped = results.cohort.dropped if results.cohort else {}
    said = [caveat for caveat in results.caveats if caveat != results.design.caveat]
    said += [f"Rows dropped because {reason}: {count}." for reason, count in dropped.items()]
    if of_subgroups is not None:
        said = [each for each in said if (isinstance(each, Note) and bool(parent_of(each.subject))) == of_subgroups]
    return [say("Note: {}", Given(caveat)) for caveat in said]


def design(results: Judged) -> Text:
    """Describe the design, with its caveat unless the finding is across test sets, and so has no interval."""
    described = results.inventory.design.describe()
    if results.design.one_draw:
        seeds = Given(wording.seeds(*results.inventory.seed_range))
        return say("{} on one sample of data.", seeds) if results.inventory.has_several_seeds else wording.NOTHING
    if results.overall and not results.stated:
        return say("On each test set, {}: {}.", heading(results), described)
    return join(
        [say("{}: {}.", heading(results), described), Given(results.design.caveat) if results.design.caveat else ""]
    )


def _ranges_of_ranks(rankings: Sequence[Ranking]) -> Text:
    if all(low == high or len(each.models) == 2 for each in rankings for low, high in each.ranges.values()):
        return wording.NOTHING
    pairs = how_many(max(ranking.adjusted_among for ranking in rankings), "pair")
    return say("A range of ranks is what the evidence allows, given that {} are compared.", pairs)


def across_tests(overall: Overall) -> Text:
    return say(
        "Each test set counts once. Mean ranks only describe: the range of ranks follows from sign tests over test "
        "sets, with Holm's adjustment for {}.",
        how_many(math.comb(len(overall.ranking), 2), "pair"),
    )


def standing(results: Judged) -> Text:
    """Whether it is all settled, and if not, what could change it. Ranks across test sets have no such standing."""
    if results.overall and not results.stated:
        return wording.NOTHING
    findings = [finding for finding in results.tested if finding.design.has_standing]
    unsettled = [finding for finding in findings if not finding.settled]
    if not unsettled:
        return say("Settled: {}.", _promise(results)) if findings else wording.NOTHING
    at_stake = unsettled
    if not results.stated:  # the finding is about the top of each ranking
        at_stake = [ranking.closest for ranking in contests(results) if not ranking.closest.settled] or unsettled[:1]
    if len(unsettled) == len(findings):
        return wording.provisional(at_stake)
    noun = "claim" if results.stated else "pair"
    settled = Given(f"{len(findings) - len(unsettled):,} of {plural(len(findings), noun)}")
    others = wording.provisional(at_stake, "The rest is provisional")
    return say("Settled for {}: {}. {}", settled, _promise(results), others)


def _promise(results: Judged) -> Text:
    risk = say("the chance of any wrong settlement is at most {}", Given(f"{RISK:.0%}"))
    if not any(finding.claim.on_average for finding in results.tested):
        return risk if results.design.independent else say("{}, unless scores are very skewed", risk)
    if results.assume:
        return say("{}, if scores are normal, as assumed", risk)
    rare = Given(f"1 {results.unit} in {round(1 / RARE)}")
    return say("{}, unless an average turns on a failure or a success rarer than {}", risk, rare)


def tested(results: Judged) -> Text:
    """How many claims share the guarantee, and how many of them are settled."""
    findings = [finding for finding in results.tested if finding.design.has_standing]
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


def failed_checks(results: Judged, settled: bool) -> list[str]:
    """A line for each verdict that is not its claim's `expect`, and with `settled` for each that is provisional."""
    failures = []
    for finding in results.unexpected:
        expected = " or ".join(finding.claim.expected)
        failures.append(
            wording.failed_check(finding, f"has `expect: {expected}`, but its verdict is {finding.verdict}")
        )
    for finding in results.tested if settled else ():
        if not finding.settled:
            failure = wording.failed_check(
                finding, f"is {wording.standing(finding) or 'not settled'}. Its verdict is {finding.verdict}"
            )
            failures.append(join([failure, wording.settlement(finding)]))
    return [one_line(failure) for failure in failures]
