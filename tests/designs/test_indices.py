import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as cv
from sklearn.naive_bayes import GaussianNB

import thornbench as tb
from thornbench.designs.indices import checked, design_of
from thornbench.designs.kinds import parse_design
from thornbench.designs.splits import RandomSplits

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(120, 2))
Y = X[:, 0] + GENERATOR.normal(size=120) > 0
GROUPS = np.arange(120) // 10
ORDER = GENERATOR.permutation(120)
IN_TIME = list(cv.TimeSeriesSplit(5).split(X))


def compare(**keys):
    return tb.compare({"bayes": GaussianNB()}, X, Y, store=None, progress=False, **keys)


@pytest.mark.parametrize(
    ("splitter", "groups", "unit", "overlap"),
    [
        (5, None, "fold", 1 / 4),
        (cv.KFold(7), None, "fold", 1 / 6),
        (cv.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), None, "fold", 1 / 2),
        (cv.ShuffleSplit(10, test_size=12, random_state=0), None, "resplit", 12 / 108),
        (cv.ShuffleSplit(6, train_size=20, test_size=30, random_state=0), None, "resplit", 30 / 90),
        (cv.GroupKFold(6), GROUPS, "fold", 1 / 5),
        (cv.LeaveOneGroupOut(), GROUPS, "fold", 1 / 11),
        (cv.GroupShuffleSplit(8, test_size=3, random_state=0), GROUPS, "resplit", 30 / 90),
        (cv.LeaveOneOut(), None, "fold", 1 / 119),
        (cv.TimeSeriesSplit(5, gap=3, max_train_size=30), None, "period", 1 / 5),
        ([(ORDER[train], ORDER[test]) for train, test in IN_TIME], None, "period", 1 / 5),
        ([(fold != GROUPS % 6, fold == GROUPS % 6) for fold in range(6)], None, "fold", 1 / 5),
        ([(part[:16], part[16:]) for part in ORDER.reshape(5, 24)], None, "draw", 0),
    ],
)
def test_any_splitter_gives_the_scores_of_cross_validate_and_its_own_design(splitter, groups, unit, overlap):
    results = compare(cv=splitter, groups=groups)
    expected = cv.cross_validate(GaussianNB(), X, Y, cv=splitter, groups=groups)["test_score"]
    np.testing.assert_allclose(results.table["score"], expected)
    assert (results.unit, results.design.overlap_on("held_out")) == (unit, pytest.approx(overlap))
    assert bool(results.design.never_settles) == (unit == "period")
    assert results.design.model_dump().get("groups") == (None if groups is None else 12)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cv": [(range(80), range(70, 120))]}, "tests on rows that it trains on"),
        ({"cv": [(range(80), range(80, 121))]}, "row numbers below 120"),
        ({"cv": [(range(80), [])]}, "no test rows"),
        ({"cv": [1, 2, 3]}, r"\(train, test\)"),
        ({"cv": []}, "no splits"),
        ({"cv": "five"}, "cannot split"),
        ({"cv": cv.GroupKFold(3)}, "groups"),
        ({"cv": cv.LeavePOut(5)}, "limit of 100,000 splits"),
        ({"cv": [(ORDER[start : start + 50], ORDER[100:]) for start in range(5)]}, "tests on the same rows"),
        ({"cv": [(ORDER[:60], part) for part in ORDER[60:].reshape(5, 12)]}, "trains on the same rows"),
        ({"cv": [(np.flatnonzero(Y), np.flatnonzero(~Y))]}, "trains on a single class"),
        ({"cv": 5, "folds": 5}, "leave out `folds`"),
        ({"cv": 5, "draws": 6}, "5 splits"),
    ],
)
def test_splits_that_cannot_be_judged_are_refused(keys, message):
    with pytest.raises(tb.InputError, match=message):
        compare(**keys)


def test_a_splitter_without_a_seed_takes_the_root_seed_and_is_left_as_it_was():
    splitter = cv.ShuffleSplit(3)
    first, again, other = (compare(cv=splitter, root_seed=seed).table["score"].tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert splitter.random_state is None


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_that_ignores_the_groups_is_not_said_to_keep_them_together():
    results = compare(cv=cv.KFold(5, shuffle=True), groups=GROUPS)
    assert "both sides" in " ".join(results.notes)
    assert "together" not in str(results.design.describe())


def test_test_sets_from_a_part_of_the_table_overlap_as_that_part_does():
    generator = np.random.default_rng(0)
    tests = [generator.choice(300, 200, replace=False) for _ in range(30)]
    design = design_of(checked((np.setdiff1d(np.arange(3000), test), test) for test in tests))
    assert design.sharing("held_out", False).overlap == pytest.approx(200 / 100, rel=0.1)


def test_few_groups_show_in_the_indices_alone():
    splits = cv.GroupShuffleSplit(20, test_size=1, random_state=0).split(X, groups=np.arange(120) % 4)
    assert 2 < design_of(checked(splits)).sharing("held_out", False).freedom <= 3


@given(folds=st.integers(2, 12), repeats=st.integers(1, 3), rows=st.integers(24, 90), seed=st.integers(0, 99))
def test_folds_are_recognised_however_often_they_are_repeated(folds, repeats, rows, seed):
    splitter = cv.RepeatedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    design = design_of(checked(splitter.split(np.zeros(rows))))
    assert design.agrees_with(parse_design(f"kfold:{folds}")) and design.test_sharing is None


def test_the_overlap_of_a_small_training_set_comes_from_the_size_of_its_table():
    assert RandomSplits(train=100, test=2000, rows=20_000).overlap_on("held_out") == 2000 / 18_000
    shifted = tb.Resplit(train=100, held_out=2000, shifted=500, source_rows=20_000, shifted_rows=1000)
    assert shifted.overlap_on("held_out") == shifted.overlap_on("held_out/sex=F") == 2000 / 18_000
    assert shifted.overlap_on("shifted") == shifted.overlap_on("shifted/sex=F") == 0.5
    assert shifted.overlap_on("Basel") == 1
