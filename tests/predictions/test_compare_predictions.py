import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

import thornbench as tb

WINS = {"wins": {"model": "new", "beats": "old"}}


def two_models(rows=600, rate=0.3, seeds=1, skills=(1.0, 1.6)):
    generator = np.random.default_rng(0)
    y, shared = (generator.random(rows) < rate).astype(int), generator.normal(size=rows)
    noise = {name: shared + 0.5 * generator.normal(size=(seeds, rows)) for name in ("old", "new")}
    return {name: special.expit(skill * (y - 0.5) + noise[name]) for name, skill in zip(noise, skills, strict=True)}, y


def placements(y, chances):
    events, others = chances[y == 1, None], chances[y == 0]
    wins = (events > others) + 0.5 * (events == others)
    return wins.mean(axis=1), wins.mean(axis=0)


def delong(by_class):
    return np.sqrt(sum(each.var(ddof=1) / len(each) for each in by_class))


@pytest.mark.parametrize(("rows", "rate"), [(1500, 0.3), (300, 0.1)])
def test_the_errors_of_auroc_are_delongs(rows, rate):
    predictions, y = two_models(rows, rate)
    claims = WINS | {"good": {"statistic": "score", "model": "new", "above": 0.5}}
    found = tb.compare_predictions(predictions, y, scoring="auroc", claims=claims, resamples=5000).claims
    old, new = (placements(y, each[0]) for each in predictions.values())
    assert found["good"].evidence.pooled.error == pytest.approx(delong(new), rel=0.05)
    assert found["wins"].evidence.pooled.error == pytest.approx(delong(map(np.subtract, new, old)), rel=0.05)


def test_a_mean_over_rows_gets_the_paired_t_interval():
    generator = np.random.default_rng(0)
    y, errors = generator.normal(size=200), generator.normal(size=(2, 200)) * [[1.2], [1]]
    predictions = {"old": y + errors[0], "new": y + errors[1]}
    [pair] = tb.compare_predictions(predictions, y, scoring="mae", resamples=20_000).pairs
    expected = stats.ttest_rel(*abs(errors)).confidence_interval()
    assert (pair.typical.low, pair.typical.high) == pytest.approx(tuple(expected), abs=0.002)


@pytest.mark.parametrize(
    ("scoring", "reference"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("f1_macro", lambda y, p: metrics.f1_score(y, p > 0.5, average="macro")),
        ("neg_brier_score", lambda y, p: -metrics.brier_score_loss(y, p)),
        (metrics.matthews_corrcoef, lambda y, p: metrics.matthews_corrcoef(y, p > 0.5)),
        ("calibration_slope", tb.calibration_slope),
    ],
)
def test_a_level_is_the_mean_over_seeds_of_the_metric_on_all_the_rows(scoring, reference):
    predictions, y = two_models(seeds=2)
    predictions["old"] = predictions["old"][0]
    for level in tb.compare_predictions(predictions, y, scoring=scoring, resamples=20).levels:
        by_seed = [reference(y, each) for each in np.atleast_2d(predictions[level.model])]
        assert level.value == pytest.approx(np.mean(by_seed))
        assert level.estimate.low < level.value < level.estimate.high and level.estimate.draws == 600


def test_a_function_gets_text_as_it_is():
    def word_error(references, texts):
        return np.mean(np.array(" ".join(references).split()) != np.array(" ".join(texts).split()))

    texts = {"old": ["a x x", "b", "x x"] * 20, "new": ["a a a", "b", "c x"] * 20}
    metric = tb.Metric(word_error, higher_is_better=False)
    found = tb.compare_predictions(texts, ["a a a", "b", "c c"] * 20, scoring=metric, claims=WINS).claims["wins"]
    assert (found.verdict, found.typical.value) == ("survived", pytest.approx(0.5))


def test_copies_of_a_row_in_one_group_count_once():
    predictions, y = two_models(100)
    copies = {name: each.repeat(9, axis=1) for name, each in predictions.items()}
    [once] = tb.compare_predictions(predictions, y, scoring="auroc").pairs
    [grouped] = tb.compare_predictions(copies, y.repeat(9), scoring="auroc", groups=np.arange(900) // 9).pairs
    assert (grouped.p, grouped.draws) == (pytest.approx(once.p), 900)


def test_one_large_group_leaves_few_degrees_of_freedom():
    predictions, y = two_models()
    [pair] = tb.compare_predictions(predictions, y, groups=np.maximum(np.arange(600) // 10, 35)).pairs
    assert "fewer than 20 groups" in str(tb.compare_predictions(predictions, y, groups=np.arange(600) % 6).notes)
    assert pair.evidence.pooled.freedom == pytest.approx(600**2 / (360**2 + 24 * 10**2) - 1)


def test_seeds_that_differ_add_welchs_error():
    y, misses = np.zeros(50) + 0.5, {"old": [3, 4, 6], "new": [1, 2, 2.5, 4]}
    predictions = {name: y + np.array(each)[:, None] for name, each in misses.items()}
    [pair] = tb.compare_predictions(predictions, y, scoring="mae").pairs
    assert pair.p == pytest.approx(stats.ttest_ind(*misses.values(), equal_var=False).pvalue)


def test_a_subgroup_is_scored_on_its_own_rows_and_can_be_compared():
    predictions, y = two_models()
    is_woman = np.arange(600) < 200
    chances = np.where(is_woman, 1 - predictions["new"], predictions["new"])
    gap = {"statistic": "gap", "reference": "held_out/sex=M", "test": "held_out/sex=F", "above": 0}
    options = {"subgroups": {"sex": np.where(is_woman, "F", "M")}, "claims": {"worse": gap | {"holds": "on_average"}}}
    results = tb.compare_predictions({"new": chances}, y, scoring="auroc", **options)
    _, women, men = results.levels
    assert (women.value, women.estimate.draws) == (pytest.approx(metrics.roc_auc_score(y[:200], chances[0, :200])), 200)
    worse = results.claims["worse"]
    assert (results.draws, worse.verdict) == (600, "survived")
    assert worse.evidence.pooled.error == pytest.approx(
        np.hypot(*map(np.linalg.norm, (women.deviations, men.deviations))), rel=0.1
    )


@pytest.mark.parametrize(("scoring", "trials"), [("accuracy", 100), ("auroc", 40)])
def test_a_perfect_score_has_an_interval_with_width(scoring, trials):
    y = np.arange(100) < 40
    results = tb.compare_predictions({"old": y * 0.9, "new": y * 0.8}, y, scoring=scoring)
    assert results.levels[0].estimate.low == pytest.approx(0.025 ** (1 / trials))
    assert results.pairs[0].typical.low < -0.02


def test_a_share_near_one_has_a_lopsided_interval():
    y = np.arange(200) % 2
    [level] = tb.compare_predictions({"new": np.where(np.arange(200) < 3, 1 - y, y)}, y).levels
    assert (level.estimate.low, level.estimate.high) == pytest.approx(
        tuple(stats.binomtest(197, 200).proportion_ci()), abs=0.01
    )


def test_the_interval_of_a_skewed_error_reaches_further_up():
    errors = np.random.default_rng(0).lognormal(size=100)
    [level] = tb.compare_predictions({"new": errors}, np.zeros(100), scoring="mae").levels
    assert level.estimate.high - level.value > 1.05 * (level.value - level.estimate.low)


def test_few_events_and_undefined_resamples_are_said():
    predictions, _ = two_models(100)
    text = " ".join(str(tb.compare_predictions(predictions, np.arange(100) < 2, scoring="auroc")).split())
    assert "fewer than 30 events" in text and re.search(r"1\d% of the resamples", text)
    assert not tb.compare_predictions(predictions, np.arange(100) < 30, scoring="auroc").notes


@pytest.mark.parametrize("claims", [None, WINS])
def test_every_output_counts_rows_and_none_speaks_of_settling(claims):
    results = tb.compare_predictions(*two_models(seeds=3), scoring=["auroc", "brier"], claims=claims)
    shown = [results, results.details(), results.html(), results.to_markdown(), results.to_latex()]
    for text in map(str, [*shown, tb.plan(results, detect=0.01)]):
        assert "600" in text and not re.search(r"(?i)settl|provisional|\bdraws?\b", re.sub("<.*?>", "", text))
    assert "Other training data were not tried" in " ".join(str(results).split())
    whole = json.loads(results.to_json())
    assert (whole["unit"], whole["draws"], whole["design"], whole["seeds"]) == ("row", 600, {"kind": "rows"}, 3)
    assert {each["draws"] for each in (*whole["summary"], *whole["pairs"], *whole["winners"])} == {600}
    assert results.plot().axes


def test_halving_a_lead_takes_four_times_the_rows():
    results = tb.compare_predictions(*two_models(), scoring="auroc", claims=WINS)
    error = results.claims["wins"].evidence.pooled.error
    needed = [tb.plan(results, detect=2.8 * error / times).claims["wins"].draws_to_detect for times in (1, 2)]
    assert needed == pytest.approx([600, 2400], rel=0.02)


def test_the_root_seed_decides_the_resamples():
    first, again, other = (tb.compare_predictions(*two_models(), root_seed=seed).to_json() for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"claims": {"c": WINS["wins"] | {"holds": "usually"}}}, "holds: on_average"),
        ({"claims": {"c": {"statistic": "spread_ratio", "above": 2}}}, "cannot be judged on one test set"),
        ({"claims": {"c": WINS["wins"] | {"found_on": 1}}}, "found_on"),
        ({"claims": {"c": {"model": "new", "beats": "odd"}}}, "no model called 'odd'"),
        ({"claims": {"c": WINS["wins"] | {"test": "all"}}}, "test: each"),
        ({"y": ["ham", "spam"] * 300, "scoring": "f1"}, "f1_macro"),
        ({"scoring": "acuracy"}, "accuracy"),
        ({"groups": [1, 2]}, "label a row"),
        ({"resamples": 3}, "resamples should be"),
        ({"root_seed": -1}, "root_seed"),
        ({"y": np.ones(600), "scoring": "auroc"}, "one class"),
        ({"y": pd.Series(np.arange(600) % 2)[::-1], "groups": pd.Series(range(600))}, "different orders"),
    ],
)
def test_bad_input_is_named(options, said):
    predictions, y = two_models()
    with pytest.raises(tb.InputError, match=said):
        tb.compare_predictions(predictions, **{"y": y} | options)


def test_what_needs_a_score_for_each_draw_is_refused():
    results = tb.compare_predictions(*two_models())
    for ask in (results.scores_csv, lambda: results.only([1])):
        with pytest.raises(tb.InputError, match=r"(?i)predictions"):
            ask()
