"""The sentence, the rows, the ranks, the pairs and the exports of a ranking never contradict each other."""

import re

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from long_tables import judged, noise, said

from thornbench.designs.base import Fresh, OneSample, Questions
from thornbench.designs.splits import RandomSplits

NAN = np.nan


def going_round(lead, draws=8):
    """Each two of a, b and c share draws that the third lacks."""
    gone, low = np.full(draws, NAN), np.full(draws, 0.5)
    high = low + lead + noise(draws)
    return {"a": np.r_[high, gone, low], "b": np.r_[low, high, gone], "c": np.r_[gone, low, high]}


@st.composite
def tables(draw):
    """Each model lacks a stretch of draws, which may be the easy ones, all but a few, or all that another has."""
    models, draws = draw(st.integers(2, 5)), draw(st.sampled_from([2, 4, 6, 12, 40]))
    generator = np.random.default_rng(draw(st.integers(0, 1000)))
    skill = generator.normal(0, draw(st.sampled_from([0, 0.02, 0.1])), (models, draw(st.sampled_from([1, 2]))))
    scores = np.linspace(0.3, 0.7, draws) + skill.repeat(draws // skill.shape[1], axis=1)
    scores = (scores + generator.normal(0, 0.02, scores.shape)).round(draw(st.sampled_from([1, 6])))
    for row in scores[: draw(st.integers(0, models))]:
        lacking = np.arange(draw(st.integers(0, draws - 1))) + draw(st.integers(0, draws))
        row[lacking % draws] = NAN
    return dict(zip("abcde", scores, strict=False))


@settings(max_examples=60)
@given(tables(), st.sampled_from([Fresh(), Questions(), RandomSplits(train=400, test=200)]), st.booleans())
@example(going_round(0.1), Fresh(), True)
@example(going_round(0.001), Fresh(), True)
@example({"a": [0.5, 0.6, NAN, NAN], "b": [NAN, NAN, 0.7, 0.8]}, Questions(), True)
def test_everything_follows_from_the_pairs_verdicts(scores, design, higher_is_better):
    results = judged(scores, "accuracy" if higher_is_better else "rmse", design)
    printed, (ranking,) = results.to_dict(), results.rankings
    order, pairs = printed["ranking"]["held_out"], printed["pairs"]
    wins = [(pair["model"], pair["against"]) for pair in pairs if pair["verdict"] == "survived"]
    upsets = [(pair["against"], pair["model"]) for pair in pairs if pair["verdict"] == "died"]
    for pair in pairs:
        is_shown = pair["draws"] >= 5 and pair["p_adjusted"] is not None and pair["p_adjusted"] < 0.05
        assert (pair["verdict"] != "undecided") == is_shown >= pair["settled"]
        assert order.index(pair["model"]) < order.index(pair["against"])
    winners, losers = ([pair[side] for pair in wins + upsets] for side in (0, 1))
    ranks = {model: (1 + losers.count(model), len(order) - winners.count(model)) for model in order}
    assert {level["model"]: (level["rank_low"], level["rank_high"]) for level in printed["summary"]} == ranks
    assert ranking.unbeaten == [model for model in order if model not in losers]
    assert ranking.unbeaten[:1] in ([], order[:1])
    assert [winner["model"] for winner in printed["winners"]] in ([], order[:1])

    sentence, table = str(results).split("\n\n")[:2]
    sentence = said(sentence)
    assert re.findall(r"^(?:[\d-]+ +)?([a-e]) ", table, re.MULTILINE) == order
    assert re.findall(r"^\| ([a-e]) \|", results.to_markdown(), re.MULTILINE) == order
    assert bool(re.match(r"\w (beats|is first)", sentence)) == (ranks[order[0]] == (1, 1))
    leads = [pair["value"] for pair in pairs if pair["model"] == order[0] and pair["value"] is not None]
    if min(leads, default=0) < -1e-12:
        assert sentence.startswith("No model is first")
        assert "Behind the best" not in table
    else:
        assert sentence.startswith(f"{order[0]} ")
    if "could be chance (" in sentence:
        assert ranking.closest.typical.low <= 0
    assert not re.search(r"\btie\b|At this rate|nan", said(results) + results.to_markdown())


def test_a_model_that_skipped_the_hard_questions_is_not_first():
    question = np.arange(400)
    flaky = np.where(question < 150, question % 15 > 0, NAN)
    results = judged({"flaky": flaky, "steady": question < 300}, design=Questions())
    assert results.ranking == {"held_out": ["steady", "flaky"]}
    assert said(results).startswith("steady beats flaky by 0.067")


def test_wins_that_go_round_are_named():
    assert "the wins go round: a beats b, b beats c and c beats a." in said(judged(going_round(0.1)))


def test_wins_that_go_round_over_test_sets_are_named():
    scores = {
        (model, f"task {at}"): [score] for model, each in going_round(0.1).items() for at, score in enumerate(each)
    }
    results = judged({key: each for key, each in scores.items() if not np.isnan(each[0])}, design=OneSample())
    assert said(results).startswith(
        "No model is first over 24 test sets, because the wins go round: a beats b, b beats c"
    )
    assert results.overall.standings.unbeaten == []


@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([0, 0.3]))
def test_the_overall_answer_follows_from_the_sign_tests(seed, models, lacking):
    generator = np.random.default_rng(seed)
    scores = generator.normal(generator.normal(0.5, 0.05, (models, 1)), 0.03, (models, 20)).round(2)
    ran = (generator.random(scores.shape) >= lacking) | (np.arange(20) < 5)
    results = judged({(f"m{m}", f"task {t}"): [scores[m, t]] for m, t in np.argwhere(ran)}, design=OneSample())
    overall = results.to_dict()["overall"]
    shown = [pair for pair in overall["pairs"] if pair["p_adjusted"] < 0.05]
    losers = [pair["against" if pair["wins"] > pair["losses"] else "model"] for pair in shown]
    assert [row["rank_low"] for row in overall["ranking"]] == [
        1 + losers.count(row["model"]) for row in overall["ranking"]
    ]
    best = overall["ranking"][0]
    verb = "is first" if best["rank_high"] == 1 else "is ahead"
    assert said(results).startswith(f"{best['model']} {verb}" if best["rank_low"] == 1 else "No model is first")
    pair = overall["pairs"][0]
    both = ran[[int(pair[side][1:]) for side in ("model", "against")]].all(axis=0)
    assert pair["wins"] + pair["ties"] + pair["losses"] == both.sum()
