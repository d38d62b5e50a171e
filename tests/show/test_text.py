"""What is printed, read as a stranger would."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT
from long_tables import ahead_by, judged, long_table, noise, said
from scipy import stats

import thornbench as tb
from thornbench.config.words import Words
from thornbench.core import limits
from thornbench.designs.base import OneSample, Questions
from thornbench.designs.splits import KFold
from thornbench.show import tables

BEATS = {"model": "a", "beats": "b"}


def headline(results):
    return said(str(results).partition("\n\n")[0])


def with_a_third(scores, gain):
    return scores | {"c": scores["b"] + gain + noise(len(scores["b"]), seed=5)}


def test_a_win_comes_first_with_its_interval_and_count():
    # The t interval is 0.05 ± 2.093 * 0.03 / sqrt(20).
    assert headline(judged(ahead_by(0.05, sd=0.03))) == (
        "a beats b by 0.050 in accuracy (95% interval 0.036 to 0.064; 20 draws)."
    )
    assert headline(judged(ahead_by(0.05, sd=0.03), "rmse")).startswith("b beats a by 0.050 in RMSE")


def test_three_models_take_a_dozen_lines_and_no_constant_column():
    text = str(judged(with_a_third(ahead_by(0.05), -0.05)))
    assert text.startswith("a is first of 3 models, ahead of b by 0.05")
    assert len(text.splitlines()) <= 12
    assert "held_out" not in text
    assert re.search(r"\n3 +c +0\.55\d+ \[.*\] +0\.1\d+ \[.*\] +20\n", text)


def test_a_lead_that_could_be_chance_is_no_win():
    results = judged(with_a_third(ahead_by(0.001), -0.1))
    assert headline(results).startswith("a is ahead of b by 0.0010 in accuracy, but that could be chance")
    assert "beats" not in headline(results)
    assert re.findall(r"^([\d-]+) +(\w) ", str(results), re.MULTILINE) == [("1-2", "a"), ("1-2", "b"), ("3", "c")]


def test_an_interval_that_only_the_other_pairs_explain_is_said_to_be_so():
    scores = ahead_by(0.005)  # p = 0.038, alone
    results = judged(scores | {"c": scores["b"] - 0.001 + noise(20, 0.05, seed=5)})
    assert results.pairs[0].typical.low > 0
    assert "could be chance among 3 pairs" in headline(results)


@pytest.mark.parametrize(
    "results",
    [
        judged(ahead_by(0.3, draws=4)),
        judged({"a": [0.9], "b": [0.5]}, design=OneSample()),
        judged({"a": [0.9] * 9, "b": [0.5] * 9}),
    ],
)
def test_what_cannot_be_ranked_is_not(results):
    assert "cannot rank the models" in headline(results)
    assert "Rank" not in str(results)
    assert "**0" not in results.to_markdown()


def test_a_provisional_verdict_says_what_it_could_miss_only_if_that_could_overturn_it():
    results = judged(ahead_by(0.05), wins=BEATS)
    last = "Provisional: other draws could change it. 20 draws can miss a failure as common as 1 in 7."
    assert str(results).splitlines()[-1] == last
    assert said(judged(ahead_by(0.001))).endswith("Provisional: other draws could change it.")
    count = results.claims["wins"].draws_until_settled
    assert "a failure or a success rarer than 1 draw in 10" in said(judged(ahead_by(0.05, count), wins=BEATS))


def test_the_chance_of_repeating_is_given_only_for_a_mean_lead_that_is_shown():
    assert "the chance that a is ahead of b again" in said(judged(ahead_by(0.05)))
    assert "again" not in said(judged(ahead_by(0.001)))
    assert "again" not in said(judged(ahead_by(0.05), wins=BEATS | {"holds": "usually"}))


def test_an_assumption_comes_before_the_finding():
    results = replace(judged(ahead_by(0.1)), assume="normal")
    assert "assume: normal" in headline(results)
    assert "assume: normal" in headline(results.details())
    assert "if scores are normal" in said(results)


def test_a_run_at_chance_is_named():
    scores = ahead_by(0.3)
    scores["a"][6] = 0.5
    assert "draw 7, seed 1" in said(judged(scores))


def test_no_worse_than_has_one_tally_and_is_no_effect():
    results = judged(ahead_by(-0.002), ok=BEATS | {"above": -0.01, "statement": "The small one will do"})
    finding = results.claims["ok"]
    assert (finding.verdict, finding.held != finding.record[0]) == ("survived", True)
    for text in (said(results), said(results.details()), results.to_markdown("claims")):
        assert "a is no worse than b in accuracy, to within 0.01" in text
        assert "an effect" not in text
        assert not re.search(r"\d wins", text)


@pytest.mark.parametrize(
    ("gain", "claim", "words"),
    [
        (0, {"model": "a", "matches": "b", "within": 0.01}, "a matches b in accuracy, to within 0.01"),
        (0, {"model": "a", "matches": "b", "within": 0.01}, "wholly between -0.01 and 0.01"),
        (0.05, {"model": "a", "matches": "b", "within": 0.01}, "wholly above 0.01"),
        (0.01, {"model": "a", "matches": "b", "within": 0.01}, "may or may not be between"),
        (0.1, BEATS | {"holds": "usually"}, "20 wins and 0 losses in 20 draws (sign test, p < 0.001)"),
        (-0.1, BEATS, "is -0.1000 (95% interval -0.1047 to -0.0953; 20 draws), wholly below 0"),
        (0, BEATS | {"margin": 0.02}, "rules out the margin of 0.02"),
        (0, {"model": "b", "statistic": "score", "above": 0.5, "holds": "every_draw"}, "on 20 of 20 draws, from 0.5"),
    ],
)
def test_each_kind_of_claim_has_its_words(gain, claim, words):
    assert words in said(judged(ahead_by(gain), it=claim))


def test_a_claim_that_died_names_its_worst_draw_and_where_it_was_noticed():
    claim = {"statistic": "score", "above": 0.7, "holds": "every_draw", "found_on": 1}
    text = said(judged({"model": [0.9, 0.8, 0.6, 0.4, 0.8]}, good=claim))
    assert text.startswith("After 5 draws, the claim died.")
    assert "on 3 of 5 draws. Draw 4 gave 0.40. The claim was first noticed on draw 1, which gave 0.90." in text


@pytest.mark.parametrize("holds", ["on_average", "every_draw", "usually"])
def test_a_failed_check_gives_the_effect_its_interval_and_the_threshold(holds):
    results = judged(ahead_by(0.05, sd=0.03), big=BEATS | {"above": 0.12, "expect": "survived", "holds": holds})
    with pytest.raises(tb.CheckError, match=r"0\.050\b.*95% interval 0\.036 to 0\.064") as failure:
        results.check()
    assert "0.12" in str(failure.value)


def tasks(count, gains):
    return {
        (model, f"task {at}"): 0.5 + gain(at) + noise(5, seed=at + 50 * place)
        for at in range(count)
        for place, (model, gain) in enumerate(gains.items())
    }


def test_many_test_sets_lead_with_the_overall_answer():
    clear = judged(tasks(12, {"a": lambda _: 0.2, "b": lambda _: 0.1, "c": lambda _: 0}))
    assert headline(clear) == "a is first of 3 models over 12 test sets, with 12 wins and 0 losses against the next, b."
    assert len(str(clear).splitlines()) <= 12
    close = judged(tasks(12, {"a": lambda at: 0.2 if at < 8 else 0.05, "b": lambda _: 0.1, "c": lambda _: 0}))
    assert headline(close).startswith("a is ahead over 12 test sets, but its 8 wins and 4 losses against b")
    assert close.to_frame("overall")["mean_rank"].tolist() == pytest.approx([16 / 12, 20 / 12, 3])
    assert "| 1-2 | a | 1.33 |" in close.to_markdown()


def test_a_long_list_of_pairs_says_what_it_leaves_out():
    results = judged(tasks(12, {"a": lambda _: 0.2, "b": lambda _: 0.1, "c": lambda _: 0}))
    assert "For the 36 pairs of models" in str(results.details())
    assert str(tables.pairs(results).title).startswith("24 of the 36 pairs")
    assert results.to_markdown("pairs").count("| task ") == 36


def test_a_leaderboard_counts_questions_and_has_no_next_one():
    luck = np.random.default_rng(0).random((84, 300))
    results = judged({f"m{at}": luck[at] < 0.8 - at / 120 for at in range(84)}, design=Questions())
    assert len(str(results).splitlines()) <= 100
    with_claim = judged({"a": luck[0] < 0.9, "b": luck[1] < 0.3}, design=Questions(), wins=BEATS)
    assert with_claim.settled
    assert "On 300 fresh questions, the chance that" in said(with_claim)
    for text in (said(results), said(with_claim), said(with_claim.details()), with_claim.to_markdown()):
        assert not re.search(r"(?i)draw|next|settled after", text)


def test_a_subgroup_keeps_the_direction_of_the_whole():
    gains = {"held_out": 0.05, "held_out/sex=F": 0.1, "held_out/sex=M": -0.03}
    scores = {(model, test): values for test, gain in gains.items() for model, values in ahead_by(gain).items()}
    scores |= {(model, "held_out/sex=X"): [math.nan] * 20 for model in "ab"}
    results = replace(judged(scores), test_rows={"held_out/sex=M": (40, 52)})
    assert headline(results).startswith("a beats b by 0.05")
    assert re.search(r"sex=M +40-52 +0\.57\d+ \[.*\] +-0\.030\d \[-0\.034\d, -0\.025\d\] +20\n", str(results))
    assert re.search(r"sex=X +undefined", str(results))
    assert results.to_frame("subgroups")["lead"].tolist()[:3] == pytest.approx(list(gains.values()))


def test_in_a_notebook_each_number_has_its_count_beside_it():
    results = judged(with_a_third(ahead_by(0.05), -0.05), wins=BEATS)
    for shown in (results, replace(results, stated={}), results.details()):
        numbers = BeautifulSoup(shown._repr_html_(), "html.parser").select(".counted")
        assert numbers
        assert all(re.search(r"\b20\b", number.find_parent(["tr", "p"]).get_text(" ")) for number in numbers)


def test_the_manual_shows_what_its_example_prints(capsys):
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_seeds_on_one_sample_get_welchs_test_and_no_verdict():
    generator = np.random.default_rng(0)
    seeds = {"a": generator.normal(0.82, 0.004, 5), "b": generator.normal(0.8, 0.008, 3)}
    welch = stats.ttest_ind(*seeds.values(), equal_var=False)
    low, high = welch.confidence_interval()
    results = judged({model: [each] for model, each in seeds.items()}, design=OneSample())
    assert headline(results).startswith("On this one sample of data, a is ahead of b by")
    assert f"(95% interval over seeds {low:.4f} to {high:.4f}; 3 to 5 seeds, 1 draw)" in headline(results)
    assert f"{seeds['a'].mean():.4f} ± {seeds['a'].std(ddof=1):.4f}" in said(results)
    (pair,) = results.to_dict()["pairs"]
    assert (pair["p_adjusted"], pair["verdict"]) == (pytest.approx(welch.pvalue), "undecided")
    assert said(results).count("was not tested") == 1


def test_seeds_on_several_test_sets_share_one_table():
    scores = {(model, f"d{at}"): [each] for at in range(4) for model, each in ahead_by(0.05, 5).items()}
    text = str(judged(scores, design=OneSample()))
    assert len(re.findall(r"^Model .* d0 .* d3$", text, re.MULTILINE)) == text.count("Model") == 1
    assert (text.count(" ± 0."), text.count("< 0.001")) == (8, 4)


def test_predictions_are_never_called_settled_or_provisional():
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=400)
    risks = {name: 1 / (1 + np.exp(generator.normal(size=(3, 400)) - k * y)) for name, k in (("a", 2), ("b", 1))}
    for claims in (None, {"wins": BEATS}):
        results = tb.compare_predictions(risks, y, scoring="auroc", claims=claims, resamples=100)
        assert "400 rows, 3 seeds)" in said(results)
        assert "the test rows and the seeds. Other training data were not tried." in said(results)
        for text in (said(results), said(results.details()), results.to_markdown(), results.to_latex("pairs")):
            assert not re.search(r"(?i)settle|provisional|draw", text)


def test_clusters_are_counted_beside_the_questions():
    results = judged(ahead_by(0.1, 100), design=Questions())
    assert "100 questions in 10 clusters)" in headline(
        replace(results, clusters={at + 1: at // 10 for at in range(100)})
    )


def test_a_number_of_unknown_making_says_why_its_intervals_are_wide():
    for fitted in (None, False):
        results = judged(ahead_by(0.1, 10), tb.Metric(None, "odd", True, fitted=fitted), KFold(folds=10))
        assert ("`fitted: false`" in said(results)) == (fitted is None)


def test_a_studys_words_are_shown_and_its_names_are_exported():
    tests = ("shifted", "shifted/SEX=F")
    scores = {(model, test): each for test in tests for model, each in ahead_by(0.1).items()}
    words = Words(models={"a": "the score", "b": "age alone"}, tests={"shifted": "Italians"}, columns={"SEX": "sex"})
    for claims in ({}, {"wins": BEATS | {"test": tests[1]}}):
        results = replace(judged(scores, **claims), words=words)
        for text in (said(results), said(results.details()), results.to_markdown()):
            assert all(phrase in text for phrase in ("the score", "age alone", "Italians", "sex: F"))
            assert not re.search(r"shifted|SEX|\bb\b", text)
        assert results.to_dict()["ranking"] == {test: ["a", "b"] for test in tests}


def test_subgroups_are_shown_in_the_metric_of_their_claims():
    scores = {("model", test): 0.2 + noise(20) for test in ("held_out", "held_out/sex=F")}
    table = pd.concat([long_table(scores, metric) for metric in ("accuracy", "brier")])
    claim = tb.Claim(statistic="score", metric="brier", test="held_out/sex=F", below=0.3)
    shown = tables.subgroups(tb.Results(table, {"good": claim}, [tb.accuracy, tb.brier]))
    assert [str(heading) for heading in shown.header] == ["Subgroup", "Brier score, lower is better", "Draws"]


def test_a_large_leaderboard_tests_a_tasks_pairs_only_on_request(monkeypatch):
    monkeypatch.setattr(limits, "PAIRS", 20)
    results = judged(tasks(12, {"a": lambda _: 0.2, "b": lambda _: 0.1, "c": lambda _: 0}))
    assert "tested only on request" in said(results)
    assert (results.to_dict()["pairs"], len(results.to_dict()["overall"]["pairs"])) == ([], 3)
    assert len(results.to_frame("pairs")) == 36
