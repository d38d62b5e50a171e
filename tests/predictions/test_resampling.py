import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from thornbench.metrics import resampling
from thornbench.metrics.given import read_tests
from thornbench.metrics.resampling import resampled_scores, scorer_of, times_picked
from thornbench.metrics.scoring import metric_named

ROWS = 120
GROUPS = np.arange(ROWS) // 3


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=2, max_size=30), st.integers(1, 40))
def test_a_resample_picks_as_many_whole_groups_as_there_are(groups, resamples):
    groups = np.array(groups)
    counts = np.concatenate(list(times_picked(len(groups), groups, resamples, np.random.default_rng(0))))
    labels, first = np.unique(groups, return_index=True)
    assert (counts == counts[:, first][:, labels.searchsorted(groups)]).all()
    assert counts[:, first].sum(axis=1).tolist() == [len(labels)] * resamples


def made(kind):
    """Outcomes, and two seeds' predictions. Chances have many ties, and the last of four classes is rare."""
    generator = np.random.default_rng(0)
    if kind == "values":
        return generator.normal(size=ROWS), generator.normal(size=(2, ROWS))
    if kind == "classes":
        outcomes, *predicted = generator.choice(list("abcd"), (3, ROWS), p=[0.5, 0.3, 0.19, 0.01])
        return outcomes, np.array(predicted)
    outcomes = (generator.random(ROWS) < 0.4).astype(int)
    chances = (0.05 + 0.3 * outcomes + 0.6 * generator.random((2, ROWS))).round(1).clip(0.1, 0.9)
    return outcomes + (kind == "one and two"), chances


@pytest.mark.parametrize("part", [None, np.arange(0, ROWS, 2)], ids=["whole", "subgroup"])
@pytest.mark.parametrize(
    ("name", "kind", "reference"),
    [
        ("accuracy", "chances", lambda y, p: metrics.accuracy_score(y, p > 0.5)),
        ("auroc", "chances", metrics.roc_auc_score),
        ("brier", "chances", metrics.brier_score_loss),
        ("neg_log_loss", "chances", lambda y, p: -metrics.log_loss(y, p)),
        ("calibration_slope", "chances", metric_named("calibration_slope")),
        ("f1", "chances", lambda y, p: metrics.f1_score(y, p > 0.5)),
        ("f1", "one and two", lambda y, p: metrics.f1_score(y, 1 + (p > 0.5))),
        ("average_precision", "chances", metrics.average_precision_score),
        ("f1_macro", "classes", lambda y, p: metrics.f1_score(y, p, average="macro")),
        ("accuracy", "classes", metrics.accuracy_score),
        ("rmse", "values", metrics.root_mean_squared_error),
        ("mae", "values", metrics.mean_absolute_error),
    ],
)
def test_resampled_scores_are_scikit_learns_on_the_picked_rows(name, kind, reference, part, monkeypatch):
    monkeypatch.setattr(resampling, "COUNTS_AT_ONCE", 300)
    outcomes, predicted = made(kind)
    read = read_tests({"t": (outcomes, predicted, GROUPS)}, {}, "regression" if kind == "values" else None)["t"][
        "model"
    ]
    (scores,) = resampled_scores([scorer_of(metric_named(name), read, part)], read, 5, np.random.default_rng(1))
    counts = np.concatenate(list(times_picked(ROWS, GROUPS, 5, np.random.default_rng(1))))
    rows = np.arange(ROWS) if part is None else part
    picks = [rows.repeat(times[rows]) for times in counts]
    assert scores == pytest.approx(np.array([[reference(outcomes[at], p[at]) for p in predicted] for at in picks]))
