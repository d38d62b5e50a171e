"""The reference values were computed separately, from the authors' file."""

import numpy as np
import pytest
from projects import invented_tables, published_table

import thornbench as tb
from thornbury.bert import Bert


@pytest.fixture(scope="module")
def bert():
    return Bert(published_table("bert_100_runs.csv"))


@pytest.fixture
def invented(tmp_path):
    return Bert(invented_tables(tmp_path))


@pytest.mark.parametrize(
    ("test", "spread_ratio", "sd_ratio", "correlation"),
    [
        ("HANS", 9.06, 9.73, 0.39),
        ("ln_subject/object_swap", 60.2, 71.5, 0.39),
        ("sn_past_participle", 1.82, 1.81, -0.43),
    ],
)
def test_all_the_seeds(bert, test, spread_ratio, sd_ratio, correlation):
    assert bert.value("spread_ratio", test).value == pytest.approx(spread_ratio, rel=0.003)
    assert bert.value("sd_ratio", test).value == pytest.approx(sd_ratio, rel=0.003)
    assert bert.value("correlation", test).value == pytest.approx(correlation, abs=0.005)


def test_they_are_one_draw_with_no_verdict(bert):
    assert (bert.results.draws, bert.seeds) == (1, 100)
    assert {found.verdict for found in bert.results.claims.values()} == {"undecided"}
    assert (str(bert.fanned_out), bert.constant.held) == ("22 of 30 subcases (1 draw)", 2)
    assert bert.lowest_correlation == "sn_past_participle"
    assert bert.widest_spread == (bert.scores.max() - bert.scores.min()).idxmax()


def test_groups_of_twenty(bert):
    assert bert.groups_with_a_find.held / bert.groups == pytest.approx(0.62, abs=0.015)
    assert 3.5 < bert.least_spread_ratio.value < 5


def test_the_quoted_figures_are_those_of_the_scores(bert):
    computed = (
        bert.seeds,
        bert.value("spread_ratio", "HANS"),
        bert.value("correlation", "HANS"),
        bert.groups_with_a_find,
    )
    assert list(map(str, bert.quoted)) == list(map(str, computed))


def test_a_groups_correlations_are_those_of_its_seeds(invented):
    for group, found in zip(invented.picked[:20], invented.correlations, strict=False):
        scores = invented.scores.iloc[group]
        assert len(set(group)) == 20
        np.testing.assert_allclose(
            found, [tb.correlation(scores["MNLI"], scores[name]) for name in invented.subcases], atol=1e-9
        )
    assert (invented.seeds, invented.constant.held) == (40, 1)
