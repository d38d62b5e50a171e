import json

import numpy as np
import pandas as pd
import pytest
from helpers import thornbench
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import thornbench as tb

GOOD = {"good": {"statistic": "score", "above": 0.75}}
ILL = metrics.make_scorer(metrics.f1_score, pos_label="ill")
SMALL = {"seeds": 6, "model": {"engine": "compiled"}, "data": {"train": 600, "held_out": 300, "shifted": 300}}


def right_on(right, rows):
    outcomes = np.arange(rows) % 2 == 0
    return outcomes, np.where(np.arange(rows) < right, outcomes, ~outcomes).astype(float)


def noisy(rows=200, seeds=3, seed=0):
    generator = np.random.default_rng(seed)
    outcomes = generator.random(rows) < 0.4
    return outcomes, (0.3 * outcomes + 0.7 * generator.random((seeds, rows)))


def test_the_share_held_is_the_binomial_tail():
    found = tb.screen({"held_out": right_on(80, 100)}, GOOD, resamples=20_000).claims["good"]
    assert found.held / 20_000 == pytest.approx(stats.binom.sf(75, 100, 0.8), abs=0.008)
    assert found.fragile


@pytest.mark.parametrize(
    ("right", "fragile", "said"), [(78, True, "fragile"), (99, False, "no alarm"), (60, False, "not hold")]
)
def test_only_a_claim_that_holds_can_be_fragile(right, fragile, said):
    screen = tb.screen({"held_out": right_on(right, 100)}, GOOD)
    found = screen.to_dict()["claims"]["good"]
    assert (found["fragile"], found["resamples"], found["draws"], found["value"]) == (fragile, 1000, 1, right / 100)
    for text in (str(screen), screen.html()):
        assert said in text and "cannot see" in text and "1,000 resamples" in text
        assert "surviv" not in text.lower() and "1,000 draws" not in text


def test_the_required_share_is_the_claims_own():
    lenient = {"good": GOOD["good"] | {"required_share": 0.5, "holds": "every_draw"}}
    assert tb.screen({"held_out": right_on(78, 100)}, lenient).fragile == []


def test_copies_of_a_row_in_one_group_count_once():
    outcomes, chances = right_on(32, 40)
    once = tb.screen({"held_out": (outcomes, chances)}, GOOD)
    copied = {"held_out": (outcomes.repeat(25), chances.repeat(25))}
    grouped = tb.screen(copied, GOOD, groups={"held_out": [f"p{row}" for row in np.arange(40).repeat(25)]})
    assert grouped.to_dict() == once.to_dict() and grouped.fragile == ["good"]
    assert tb.screen(copied, GOOD).fragile == []


def test_models_meet_the_same_resamples():
    outcomes, chances = noisy()
    found = tb.screen({"t": (outcomes, {"a": chances, "b": chances})}, {"c": {"model": "a", "beats": "b"}})
    assert not found.claims["c"].resampled.any()


def test_another_claim_changes_no_count():
    tests = {"held_out": noisy(), "shifted": noisy(seed=1)}
    more = {"first": {"statistic": "score", "test": "each", "metric": "auroc", "above": 0.8}, **GOOD}
    alone, among = (tb.screen(tests, claims, resamples=50).claims for claims in (GOOD, more))
    assert list(among) == ["first/held_out", "first/shifted", "good"]
    assert among["good"].resampled.tolist() == alone["good"].resampled.tolist()


def test_with_no_claims_it_screens_the_ranking_in_the_metrics_direction():
    generator = np.random.default_rng(0)
    truth = generator.integers(100, size=80)
    guesses = {name: truth + error * generator.normal(size=80) for name, error in {"poor": 30, "fine": 1}.items()}
    for metric in ("rmse", "neg_mean_absolute_error", metrics.mean_squared_error):
        screen = tb.screen({"held_out": (truth, guesses)}, metric=metric, resamples=30)
        assert {name: found.held for name, found in screen.claims.items()} == {"fine beats poor": 30}


@pytest.mark.parametrize("labels", [[0, 1, 2], ["ash", "elm", "oak"], [3, 5, 9], ["no", "yes"], [-1, 1]])
def test_labels_follow_scikit_learns_order_of_columns(labels):
    codes = np.arange(30) % len(labels)
    chances = np.eye(len(labels))[codes]
    found = tb.screen({"held_out": (pd.Series(labels)[codes], chances)}, GOOD, resamples=20).claims["good"]
    assert (found.value.value, found.held) == (1, 20)


@pytest.mark.parametrize("labels", [[0, 1, 2], ["ash", "elm", "oak"], [1, 2], ["no", "yes"]])
def test_predicted_labels_are_screened_in_accuracy(labels):
    codes = np.arange(60) % len(labels)
    predicted = np.array(labels)[np.where(np.arange(60) < 6, (codes + 1) % len(labels), codes)]
    screen = tb.screen({"held_out": (np.array(labels)[codes], predicted)}, GOOD, resamples=20)
    assert screen.claims["good"].value.value == 0.9


@pytest.mark.parametrize(("labels", "metric"), [([1, 2], "f1"), (["ill", "well"], ILL)])
def test_a_scorer_sees_the_outcomes_own_labels(labels, metric):
    outcomes, predicted = np.repeat([0, 1], [10, 90]), np.repeat([0, 1, 0, 1], [3, 7, 5, 85])
    tests = {"held_out": (np.array(labels)[outcomes], np.eye(2)[predicted] * 0.8 + 0.1)}
    assert tb.screen(tests, GOOD, metric=metric, resamples=20).claims["good"].value.value == pytest.approx(1 / 3)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_margins_are_screened_as_the_chances_in_their_order_are(metric):
    outcomes, chances = noisy()
    as_chances, as_margins = (
        tb.screen({"held_out": (outcomes, each)}, GOOD, metric=metric, resamples=20).claims["good"].resampled
        for each in (chances, 5000 * (chances - 0.6))
    )
    assert as_margins == pytest.approx(as_chances)


def test_a_studys_screen_asks_the_model_itself():
    never = FixedThresholdClassifier(LogisticRegression(), threshold=1.0)
    study = tb.Study(data=SMALL["data"], model=never, seeds=1, claims=GOOD)
    for metric in ("balanced_accuracy", "recall_macro"):
        assert set(tb.screen(study, metric=metric, resamples=20).claims["good"].resampled) == {0.5}


@pytest.mark.parametrize("metric", ["auroc", "balanced_accuracy"])
def test_a_resample_that_loses_a_class_is_counted_as_undefined(metric):
    outcomes = np.arange(30) == 0
    screen = tb.screen({"held_out": (outcomes, outcomes * 0.9)}, GOOD, metric=metric)
    found = screen.to_dict()["claims"]["good"]
    assert found["undefined"] / 1000 == pytest.approx((29 / 30) ** 30, abs=0.05)
    assert found["held"] + found["undefined"] == 1000 and found["fragile"] and "Undefined" in str(screen)


@pytest.mark.parametrize(("right", "first"), [(78, "Alarm: good is fragile"), (99, "No alarm"), (60, "Nothing to")])
def test_the_answer_comes_first(right, first):
    assert str(tb.screen({"held_out": right_on(right, 100)}, GOOD)).startswith(first)


def test_an_assumed_direction_is_said_before_the_answer():
    def miss(outcomes, chances):
        return abs(outcomes - chances).mean()

    tests = {"held_out": (noisy()[0], {"a": noisy()[1], "b": noisy(seed=1)[1]})}
    assumed, stated = (
        tb.screen(tests, metric=metric, resamples=20) for metric in (miss, tb.Metric(miss, higher_is_better=False))
    )
    assert str(assumed).startswith("A higher miss is assumed") and "assumed" in assumed.to_dict()["notes"][0]
    assert "assumed" not in str(stated) and list(stated.claims) == ["a beats b"]


def test_a_claim_across_test_sets_cannot_be_screened():
    outcomes, chances = noisy()
    tests = dict.fromkeys("abcde", (outcomes, {"a": chances, "b": chances}))
    with pytest.raises(tb.InputError, match="a screen resamples rows"):
        tb.screen(tests, {"general": {"model": "a", "beats": "b", "test": "all"}})


def test_a_subgroup_is_screened_on_its_own_rows():
    generator = np.random.default_rng(0)
    people = pd.DataFrame({"x": generator.normal(size=600), "ward": np.repeat(["a", "b"], 300)})
    people["y"] = np.where(people["ward"] == "a", people["x"] > 0, generator.random(600) < 0.5)
    table = tb.Table(people, outcome="y", features=["x"], subgroups=["ward"])
    claims = {"good": {"statistic": "score", "test": "each", "between": [0.8, 1.1]}}
    study = tb.Study(data=table, model=tb.Linear(), seeds=1, claims=claims, metric="f1")
    screened, judged = tb.screen(study, resamples=20).claims, study.run_draw(1).claims
    assert [each.value.value for each in screened.values()] == [each.values[0] for each in judged.values()]
    assert (screened["good/held_out/ward=a"].held, screened["good/held_out/ward=b"].held) == (20, 0)


def test_a_claims_words_stay_text():
    claims = {"<i>": GOOD["good"] | {"statement": "<b>bold</b>\x1b[31m"}}
    screen = tb.screen({"held_out": right_on(80, 100)}, claims, resamples=20)
    assert "<b>" not in screen.html() and "<i>" not in screen.html() and "\x1b" not in str(screen)


@pytest.mark.parametrize(
    ("tests", "options", "said"),
    [
        ([1, 2], {}, "a mapping such as"),
        ({"t": ([0, 1, 1], [0.1, 0.2])}, {}, "seeds x 3 rows"),
        ({"t": ([0, 1, 1], [[0.1, 0.2]] * 3)}, {}, "transpose"),
        ({"t": ([0, 1, 1], [-2, 3, 1])}, {}, "logits"),
        ({"t": ([0, 1, 1], [0.1, np.nan, 1])}, {}, "missing"),
        ({"t": ([0, None, 1], [0.1, 0.2, 1])}, {}, "1 of 3 rows"),
        ({"t": ([0, 1, 2], [0.1, 0.2, 1])}, {"metric": "accuracy"}, "3 different values"),
        ({"t": ([0, 1, 1], [0.1, 0.2, 1])}, {"groups": {"t": [1, 2]}}, "one label a row"),
        ({"t": ([0, 1, 1], [0.1, 0.2, 1])}, {"groups": {"t": [1, 1, 1]}}, "one group"),
        ({"t": ([0, 1, 1], [0.1, 0.2, 1])}, {"groups": {"u": [1, 2, 3]}}, "groups should map"),
        ({"t": ([0, 1, 1], [0.1, 0.2, 1])}, {"resamples": 10**9}, "resamples should be"),
        ({"t": ([0, 1, 1], [0.1, 0.2, 1])}, {"metric": "acuracy"}, "accuracy"),
        ({"t": noisy(seeds=3), "u": noisy(seeds=4)}, {}, "same count of seeds"),
    ],
)
def test_bad_input_is_named(tests, options, said):
    with pytest.raises(tb.InputError, match=said):
        tb.screen(tests, GOOD, **options)


def test_a_studys_screen_is_of_the_draw_that_run_judges_and_stores_nothing(tmp_path):
    study = tb.Study(**SMALL, store=tmp_path / "store")
    screen = tb.screen(study, draw=3, resamples=40)
    assert list(tmp_path.iterdir()) == []
    for name, finding in study.run_draw(3).claims.items():
        assert screen.claims[name].value.value == finding.values[0]


def test_a_tables_groups_are_resampled_whole(tmp_path):
    generator = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(150), "x": generator.normal(size=150)})
    people["y"] = (people["x"] + generator.normal(size=150) > 0).astype(int)
    people.loc[people.index.repeat(16)].to_csv(tmp_path / "visits.csv", index=False)

    def scatter(**keys):
        table = tb.Table(path=tmp_path / "visits.csv", outcome="y", features=["x"], **keys)
        study = tb.Study(data=table, model=tb.Linear(), seeds=1, claims=GOOD, store=tmp_path / "store")
        return tb.screen(study, resamples=300).claims["good"].resampled.std()

    assert scatter(group="id") / scatter() == pytest.approx(4, rel=0.3)


def test_the_command_prints_what_python_gives(tmp_path):
    (tmp_path / "study.yml").write_text(json.dumps(SMALL))
    done = thornbench("screen", "--draw", "2", "--resamples", "50", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) == tb.screen(tb.Study.load(tmp_path), draw=2, resamples=50).to_dict()
    assert [path.name for path in tmp_path.iterdir()] == ["study.yml"]


def test_a_study_of_scores_is_sent_to_python():
    study = tb.Study(experiment=lambda draw, seed: draw, design={"kind": "fresh"}, claims=GOOD)
    with pytest.raises(tb.InputError, match=r"tb\.screen"):
        tb.screen(study)
