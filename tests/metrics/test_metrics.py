import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import thornbench as tb
from thornbench.metrics.metric import CALIBRATION, METRICS, SCORER_ALIASES, stored_as
from thornbench.metrics.scoring import metric_named

ORACLES = {
    "accuracy": lambda outcomes, risks: sk.accuracy_score(outcomes, risks > 0.5),
    "balanced_accuracy": lambda outcomes, risks: sk.balanced_accuracy_score(outcomes, risks > 0.5),
    "auroc": sk.roc_auc_score,
    "brier": sk.brier_score_loss,
    "log_loss": sk.log_loss,
}
# Ties, certainties, and neighbours that single precision cannot tell apart.
RISKS = st.sampled_from([0.0, -0.0, 1.0, 0.5, 0.5 + 1e-12, 0.25, 1e-300, 1 - 1e-15]) | st.floats(0, 1)
HOURS = np.linspace(0.5, 5.5, 20)[:, None]
PASSED = np.array([0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1])
FITTED = LogisticRegression(C=np.inf, tol=1e-12).fit(HOURS, PASSED).decision_function(HOURS)


@pytest.mark.parametrize("name", ORACLES)
@given(rows=st.lists(st.tuples(st.booleans(), RISKS, RISKS), min_size=2, max_size=30))
def test_metrics_equal_scikit_learns_on_awkward_probabilities(name, rows):
    outcomes, *risks = map(np.array, zip(*rows, strict=True))
    outcomes[:2] = True, False
    expected = [ORACLES[name](outcomes, row) for row in risks]
    assert METRICS[name](outcomes, np.array(risks)) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("patients", [2000, 150_000])
def test_metrics_equal_scikit_learns_on_large_samples(name, patients):
    generator = np.random.default_rng(0)
    risks = generator.random(patients)
    outcomes = generator.random(patients) < risks
    seeds = np.array([risks, risks.round(1), np.linspace(0.1, 0.9, patients)])
    assert METRICS[name](outcomes, seeds) == pytest.approx([ORACLES[name](outcomes, row) for row in seeds], rel=1e-10)
    assert METRICS[name](outcomes, risks) == pytest.approx(ORACLES[name](outcomes, risks))


@pytest.mark.parametrize("metric", [each for each in METRICS.values() if each not in CALIBRATION], ids=str)
def test_each_metric_knows_which_way_is_better(metric):
    good, bad = metric(np.array([True, False]), np.array([[0.9, 0.1], [0.2, 0.8]]))
    assert (good > bad) == metric.higher_is_better


def test_own_metric_is_called_once_a_seed():
    metric = tb.Metric(sk.average_precision_score)
    assert metric(np.array([True, False]), np.array([[0.9, 0.1], [0.2, 0.8]])).tolist() == [1, 0.5]
    assert metric.label == "average precision score"


@pytest.mark.parametrize(
    ("name", "oracle"), [("rmse", sk.root_mean_squared_error), ("mae", sk.mean_absolute_error), ("r2", sk.r2_score)]
)
def test_regression_metrics_equal_scikit_learns(name, oracle):
    outcomes, *seeds = np.random.default_rng(0).normal(50, 20, (4, 100))
    assert METRICS[name](outcomes, np.array(seeds)) == pytest.approx([oracle(outcomes, row) for row in seeds])


@given(st.lists(st.tuples(st.booleans(), st.floats(-1e300, 1e300)), min_size=2, max_size=30))
def test_auroc_is_of_the_order_of_any_margins(rows):
    outcomes, margins = map(np.array, zip(*rows, strict=True))
    outcomes[:2] = True, False
    assert tb.auroc(outcomes, margins) == pytest.approx(sk.roc_auc_score(outcomes, stats.rankdata(margins)))


@pytest.mark.parametrize("labels", [[1, 2], [-1, 1], ["ill", "well"], [3, 5, 9], ["ash", "elm", "oak"]])
def test_a_metric_takes_labels_as_scikit_learn_does(labels):
    generator = np.random.default_rng(0)
    outcomes = generator.choice(labels, 60)
    chances = generator.dirichlet(np.ones(len(labels)), 60)
    predicted = np.array(labels)[chances.argmax(axis=1)]
    for_auroc = chances[:, 1] if len(labels) == 2 else chances
    assert tb.accuracy(outcomes, chances) == tb.accuracy(outcomes, predicted) == sk.accuracy_score(outcomes, predicted)
    assert tb.balanced_accuracy(outcomes, predicted) == pytest.approx(sk.balanced_accuracy_score(outcomes, predicted))
    assert tb.auroc(outcomes, chances) == pytest.approx(sk.roc_auc_score(outcomes, for_auroc, multi_class="ovr"))
    assert tb.log_loss(outcomes, chances) == pytest.approx(sk.log_loss(outcomes, chances))
    squares = np.square(chances - (outcomes[:, None] == np.array(labels))).sum(axis=1).mean()
    assert tb.brier(outcomes, chances) == pytest.approx(squares / 2 if len(labels) == 2 else squares)


@pytest.mark.parametrize(
    ("metric", "outcomes", "predictions", "said"),
    [
        (tb.accuracy, [0, 0, 1], [-2, -1, 0.5], "can only be ranked"),
        (tb.brier, [0, 0, 1], [0.2, 0.1, 1.5], "can only be ranked"),
        (tb.log_loss, [0, 1, 2], [0, 1, 1], "look like class labels"),
        (tb.accuracy, ["a", "b", "b"], ["a", "b", "B"], "neither the outcomes' labels"),
        (tb.auroc, [0.5, 1.5, 1], [0.2, 0.1, 1], "does not fit a regression"),
        (tb.Metric(sk.confusion_matrix), [0, 1], [0, 1], "should give one number"),
        (tb.rmse, ["a", "b"], [1, 2], "finite numbers"),
    ],
)
def test_a_metric_refuses_what_it_cannot_score(metric, outcomes, predictions, said):
    with pytest.raises(tb.InputError, match=said):
        metric(outcomes, predictions)


def test_own_function_of_values_gets_them_as_they_are():
    assert tb.Metric(sk.max_error)([10, 20, 30], [10.5, 22, 30]) == 2


@pytest.mark.parametrize("name", sk.get_scorer_names())
def test_the_direction_of_a_function_is_that_of_its_scorer(name):
    scorer = sk.get_scorer(name)
    metric = tb.Metric(scorer._score_func)
    if scorer._score_func.__name__ in sk.__all__:
        assert (metric.higher_is_better, metric.direction_is_assumed) == (scorer._sign > 0, False)
    assert repr(tb.Metric(scorer)).endswith("(higher is better)")


def test_any_other_functions_direction_is_assumed_until_it_is_stated():
    def my_error(outcomes, predictions):
        return abs(outcomes - predictions).mean()

    assert repr(tb.Metric(my_error)) == "my_error (higher is assumed to be better)"
    assert not any(tb.Metric(my_error, higher_is_better=each).direction_is_assumed for each in (True, False, None))
    assert tb.Metric(functools.partial(sk.mean_pinball_loss, alpha=0.9)).higher_is_better is False


def test_calibration_of_two_levels_of_risk_has_a_closed_form():
    """Told 20% and 60%, two sets of patients had 10 and 30 events in 100."""
    outcomes = np.concatenate([np.arange(100) < 10, np.arange(100) < 30])
    chances = np.repeat([0.2, 0.6], 100)
    assert tb.calibration_slope(outcomes, chances) == pytest.approx(np.log(27 / 7) / np.log(6), rel=1e-8)
    # The odds are multiplied by the k at which k / (4 + k) + 3k / (2 + 3k) = 0.4.
    assert tb.calibration_intercept(outcomes, chances) == pytest.approx(np.log(np.roots([4.8, 8.4, -3.2]).max()))


@given(st.floats(0.2, 3), st.floats(-3, 3))
def test_calibration_undoes_a_distortion_of_a_fitted_model(stretch, shift):
    """A logistic regression has a slope of 1 and an intercept of 0 on the rows that it was fitted to."""
    assert tb.calibration_slope(PASSED, expit(stretch * FITTED + shift)) == pytest.approx(1 / stretch, rel=1e-5)
    assert tb.calibration_intercept(PASSED, expit(FITTED + shift)) == pytest.approx(-shift, abs=1e-5)


@pytest.mark.parametrize(
    "chances", [[0.3] * 4, [0.1, 0.2, 0.7, 0.8], [0.9, 0.8, 0.2, 0.1], [0.1, 0.5, 0.5, 0.9], [0.9, 0.5, 0.5, 0.1]]
)
def test_a_slope_is_undefined_unless_the_classes_overlap(chances):
    assert np.isnan(tb.calibration_slope([0, 0, 1, 1], chances))


@pytest.mark.parametrize("outcome", [0, 1])
def test_calibration_is_undefined_with_one_outcome(outcome):
    assert np.isnan([metric([outcome] * 3, [0.2, 0.4, 0.5]) for metric in CALIBRATION]).all()


def test_calibration_survives_certainties():
    """As a tree's are. A certainty is taken to fall short by the precision of a float."""
    outcomes, chances = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.repeat([0.0, 1.0], 4)
    certain = -np.log(np.finfo(float).eps)
    assert tb.calibration_slope(outcomes, chances) == pytest.approx(np.log(3) / certain)
    assert tb.calibration_intercept(outcomes, np.zeros(8)) == pytest.approx(certain)
    assert tb.calibration_intercept(outcomes, np.ones(8)) == pytest.approx(-certain)


def test_auroc_of_margins_either_side_of_zero():
    assert tb.auroc([0, 0, 1, 1], [[-2, -1, 0.5, 0.7], [-2, 0.6, 0.5, 0.7]]).tolist() == [1, 0.75]


@pytest.mark.parametrize("name", SCORER_ALIASES)
def test_a_scorers_name_gives_that_scorers_number(name):
    metric, scorer = metric_named(name), sk.get_scorer(name)
    outcomes, chances = np.array([0, 1, 1, 0, 1]), np.array([0.1, 0.9, 0.3, 0.4, 0.6])
    assert metric(outcomes, chances) == pytest.approx(scorer._sign * scorer._score_func(outcomes, chances))
    assert metric.higher_is_better


@pytest.mark.parametrize(
    ("names", "bounds"),
    [
        ("accuracy balanced_accuracy auroc roc_auc f1 average_precision", (0, 1)),
        ("brier", (0, 2)),
        ("log_loss rmse mae", (0, np.inf)),
        ("r2", (-np.inf, 1)),
        ("neg_log_loss neg_max_error", (-np.inf, 0)),
        ("calibration_slope d2_absolute_error_score", (-np.inf, np.inf)),
    ],
)
def test_the_range_that_intervals_are_cut_to(names, bounds):
    assert {metric_named(name).bounds for name in names.split()} == {bounds}


def test_scikit_learns_shares_keep_their_range_as_functions_and_scorers():
    negated = sk.make_scorer(sk.recall_score, greater_is_better=False)
    assert tb.Metric(sk.f1_score).bounds == tb.Metric(sk.make_scorer(sk.recall_score, pos_label=0)).bounds == (0, 1)
    assert tb.Metric(negated).bounds == tb.Metric(sk.r2_score).bounds == (-np.inf, np.inf)


def test_a_certainty_that_is_right_still_costs_what_it_does_in_scikit_learn():
    assert tb.log_loss([0, 1], [0.0, 1.0]) == pytest.approx(sk.log_loss([0, 1], [0.0, 1.0]), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("name", "task", "stored", "sign"),
    [
        ("roc_auc", "binary", "auroc", 1),
        ("roc_auc_ovr", "multiclass", "auroc", 1),
        ("roc_auc_ovr", "binary", "roc_auc_ovr", 1),
        ("neg_mean_absolute_error", "regression", "mae", -1),
        ("neg_mean_absolute_error", "multiclass", "neg_mean_absolute_error", 1),
    ],
)
def test_a_scorer_is_read_off_a_built_in_only_where_they_agree(name, task, stored, sign):
    computed, to_this_one = stored_as(metric_named(name), task)
    assert (computed.name, to_this_one) == (stored, sign)
    assert metric_named("roc_auc").label == "AUROC"
