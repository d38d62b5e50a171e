import numpy as np
import pytest
from long_tables import ahead_by, judged, noise, said
from scipy import stats

import thornbench as tb
from thornbench.designs.base import OneSample
from thornbench.designs.splits import KFold, RandomSplits

BEATS = {"model": "a", "beats": "b"}
BLEU = {"name": "bleu", "higher_is_better": True}


def test_a_small_steady_gain_survives_on_average_and_dies_on_every_draw():
    scores = ahead_by(0.022, 100, 0.021)
    mean, each = judged(scores, mean=BEATS, each={**BEATS, "holds": "every_draw"}).claims.values()
    assert (mean.verdict, each.verdict) == ("survived", "died")
    expected = stats.ttest_rel(scores["a"], scores["b"]).confidence_interval()
    assert (mean.typical.low, mean.typical.high) == pytest.approx(expected)
    wins = int((scores["a"] > scores["b"]).sum())
    assert mean.record == (wins, 0, 100 - wins)


@pytest.mark.parametrize(
    ("gain", "draws", "fields", "verdict"),
    [
        (-0.02, 20, {}, "died"),
        (0.001, 20, {}, "undecided"),
        (0.2, 4, {}, "undecided"),
        (0, 20, {"margin": 0.01}, "died"),
        (0, 20, {"margin": 0.003}, "undecided"),
        (0.02, 20, {"margin": 0.022}, "survived"),
        (0.02, 20, {"margin": 0.1}, "died"),
        (0.02, 20, {"above": 0.04}, "died"),
    ],
)
def test_the_verdict_follows_the_interval(gain, draws, fields, verdict):
    assert judged(ahead_by(gain, draws), wins=BEATS | fields).claims["wins"].verdict == verdict


def test_a_lower_error_wins():
    found = judged(ahead_by(0.05), "rmse", wins=BEATS, low={"model": "b", "statistic": "score", "below": 0.7})
    assert [finding.verdict for finding in found.claims.values()] == ["died", "survived"]
    assert found.claims["low"].typical.value == pytest.approx(0.6)
    assert found.ranking == {"held_out": ["b", "a"]}


@pytest.mark.parametrize(("design", "overlap"), [(KFold(folds=10), 1 / 9), (RandomSplits(train=400, test=200), 0.5)])
def test_each_design_has_nadeau_and_bengios_correction(design, overlap):
    results = judged(ahead_by(0.2, 10, 0.08), design=design, wins=BEATS)
    found, level = results.claims["wins"], results.levels[1].estimate
    factor = np.sqrt(1 / 10 + overlap)
    assert (found.typical.low, found.typical.high) == pytest.approx(stats.t.interval(0.95, 9, 0.2, 0.08 * factor))
    assert (level.low, level.high) == pytest.approx(stats.t.interval(0.95, 9, 0.6, 0.01 * factor))
    assert (found.verdict, found.reading) == ("survived", "effect")
    assert str(design.describe()) in str(results)


def test_a_reading_is_about_the_threshold():
    near, far = ({"statistic": "score", "above": threshold} for threshold in (0.8, 0.9))
    results = judged({"a": 0.8 + noise(10, 0.05)}, near=near, far=far)
    assert [finding.reading for finding in results.claims.values()] == ["cannot see", "effect"]
    assert "the typical value is below 0.9" in said(results.details())


def test_no_margin_is_assumed_in_unknown_units():
    scores = ahead_by(0, sd=0.001)
    known, unknown = (judged(scores, metric, wins=BEATS).claims["wins"] for metric in ("accuracy", BLEU))
    assert (known.reading, known.claim.margin_of_reading(known.metric)) == ("no effect", 0.01)
    assert (unknown.reading, unknown.claim.margin_of_reading(unknown.metric), unknown.verdict) == (
        "cannot see",
        None,
        "undecided",
    )


def test_intervals_stay_inside_the_metrics_range():
    results = judged({"a": [1, 1, 1, 0.99, 0.9]}, good={"statistic": "score", "above": 0.5})
    found = results.claims["good"]
    assert found.typical.high == found.next_draw.high == results.levels[0].estimate.high == 1


@pytest.mark.parametrize(("size", "printed"), [(1e-5, "0.00000"), (1e-15, "e-16"), (1e6, "200,000")])
def test_a_verdict_and_its_digits_do_not_depend_on_units(size, printed):
    scores = {model: size * values for model, values in ahead_by(0.2).items()}
    found = judged(scores, BLEU, wins=BEATS).claims["wins"]
    assert (found.verdict, found.typical.value) == ("survived", pytest.approx(0.2 * size, rel=1e-9, abs=0))
    assert printed in str(found.typical)
    assert float(str(found.typical).split(", ")[0].replace(",", "")) == pytest.approx(0.2 * size, rel=0.01, abs=0)


def test_each_makes_one_claim_a_test_set():
    scores = {(m, test): values for test, gain in {"x": 0.1, "y": -0.1}.items() for m, values in ahead_by(gain).items()}
    found = judged(scores, wins=BEATS | {"test": "each"}).claims
    assert {name: finding.verdict for name, finding in found.items()} == {"wins/x": "survived", "wins/y": "died"}
    drop = {"model": "a", "statistic": "gap", "above": 0, "reference": "x", "test": "each"}
    assert {name: f.typical.value for name, f in judged(scores, drop=drop).claims.items()} == {
        "drop/y": pytest.approx(0.2)
    }


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"beats": "b"}, "claims.c.model is missing.*Choose from a, b"),
        ({"model": "a", "beats": "bb"}, "no model called 'bb'; did you mean 'b'"),
        ({"model": "a", "beats": "a"}, "with itself"),
        (BEATS | {"test": "abroad"}, "no test set called 'abroad'"),
        (BEATS | {"metric": "auroc"}, "no scores in 'auroc'"),
        (BEATS | {"below": 1}, "`beats` stands for"),
        ({"model": "a", "statistic": "advantage", "above": 0}, "needs a baseline"),
        ({"model": "a", "statistic": "gap", "above": 0}, "compares two test sets"),
        ({"model": "a", "statistic": "score", "above": 0, "against": "b"}, "score has none"),
        ({"model": "a", "above": 0}, "statistic: is missing"),
    ],
)
def test_a_claim_that_does_not_fit_is_refused(fields, message):
    with pytest.raises(tb.InputError, match=message):
        judged(ahead_by(0.1), c=fields)


def test_a_direction_is_asked_for_only_where_it_is_needed():
    positive = {"model": "a", "statistic": "score", "above": 0}
    results = judged(ahead_by(0.1), "slope", positive=positive)
    assert (results.claims["positive"].verdict, results.ranking) == ("survived", {})
    for claims in ({}, {"wins": BEATS}):
        with pytest.raises(tb.InputError, match="whether a higher 'slope' is better"):
            judged(ahead_by(0.1), "slope", **claims)


def test_failed_runs_are_counted_and_pairs_use_the_draws_that_both_have():
    scores = {"a": [[0.9, 0.7, np.nan], [0.8, 0.7, 0.9], [np.nan], [0.6]], "b": [[0.5], [0.6], [0.1]]}
    results = judged(scores, wins=BEATS)
    found = results.claims["wins"]
    assert found.values == pytest.approx([0.3, 0.2, np.nan, np.nan], nan_ok=True)
    assert (found.evidence.missing_draws, results.failed, results.inventory.seed_range) == ([3, 4], {"a": 2}, (1, 3))
    for words in ("4 draws of 1 to 3 seeds", "2 failed runs", "No score to use on 2 draws (draws 3 and 4)"):
        assert words in said(results)


def test_seeds_pair_by_number_when_one_fails_on_one_test_set():
    scores = {("a", "held_out"): [[0.1, np.nan, 0.3, 0.4]], ("a", "shifted"): [[0.2, 0.9, 0.6, 0.8]]}
    assert judged(scores, r={"statistic": "correlation", "above": 0}).claims["r"].values == pytest.approx([1])


def test_one_sample_is_one_draw_however_it_is_numbered():
    results = judged(ahead_by(0.1), design=OneSample(), wins=BEATS)
    found = results.claims["wins"]
    assert (results.draws, results.seeds, found.verdict, found.settled) == (1, 20, "undecided", False)
    assert (found.typical.value, found.typical.draws) == (pytest.approx(0.1), 1)
    assert tb.plan(results).claims["wins"].needs_more_data


@pytest.mark.parametrize("seeds", [[0.8], [0.8, 0.81]])
@pytest.mark.parametrize("holds", ["on_average", "every_draw"])
def test_identical_draws_never_survive(seeds, holds):
    results = judged({"a": [seeds] * 200, "b": [0.7] * 200}, wins=BEATS | {"holds": holds})
    found = results.claims["wins"]
    assert (found.verdict, found.settled, found.typical, results.settles_at()) == ("undecided", False, None, None)
    assert "All 200 draws hold identical scores" in str(results)
    assert "identical" in results.to_dict()["caveats"][0]


def test_a_constant_score_is_judged_when_other_scores_show_that_draws_differ():
    scores = {"a": 0.8 + noise(10), "b": [0.5] * 10}
    results = judged(scores, wins=BEATS, chance={"model": "b", "statistic": "score", "below": 0.6})
    assert [finding.verdict for finding in results.claims.values()] == ["survived", "survived"]
    assert results.caveats == []


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_claim_that_can_never_be_defined_asks_for_no_draws(seeds):
    scores = {("a", test): [[0.7] * seeds, [0.8] * seeds] for test in ("held_out", "shifted")}
    results = judged(scores, spread={"statistic": "spread_ratio", "above": 2})
    for text in (str(results), str(tb.plan(results))):
        assert "can never be defined" in text
        assert "more draws" not in text
