"""The reference values were computed separately, from LiveBench's scores. The other tests use an invented table."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import invented_tables, published_table
from scipy import stats

from thornbury import leaderboard
from thornbury.leaderboard import Leaderboard


@pytest.fixture(scope="module")
def livebench():
    return Leaderboard(published_table("livebench_scores.csv"))


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    return Leaderboard(invented_tables(tmp_path_factory.mktemp("invented")))


def test_the_quoted_figures_are_those_of_the_scores(livebench):
    computed = len(livebench.whole.models), livebench.lead.estimate, livebench.lead_by_task.estimate, livebench.swapped
    assert list(map(str, livebench.quoted)) == list(map(str, computed))


def test_the_leader_and_its_lead(livebench):
    assert (livebench.whole.draws, livebench.whole.unit, len(livebench.whole.models)) == (864, "question", 84)
    level, lead, by_task = (
        livebench.whole.rankings[0].levels[0].estimate,
        livebench.lead.estimate,
        livebench.lead_by_task.estimate,
    )
    assert (level.value, level.low, level.high) == pytest.approx((0.6667, 0.6370, 0.6964), abs=5e-5)
    assert (lead.value, by_task.value) == pytest.approx((0.0409, 0.0409), abs=5e-5)
    # The t quantiles are for 864 questions and for 17 tasks.
    assert (lead.high - lead.value) / 1.9627 == pytest.approx(0.0150, abs=5e-5)
    assert (by_task.high - by_task.value) / 2.1199 == pytest.approx(0.0374, abs=5e-5)
    assert str(livebench.chance_of_a_repeat) == "97% (864 questions)"


def test_the_pairs_that_differ(livebench):
    pairs, order = livebench.whole.pairs, [level.model for level in livebench.whole.rankings[0].levels]
    differ = [pair for pair in pairs if pair.p < 0.05]
    assert (len(pairs), len(differ), sum(pair.p_adjusted < 0.05 for pair in pairs)) == (3486, 3104, 2716)
    assert sum(order.index(pair.first.model) - order.index(pair.second.model) == 1 for pair in differ) == 4


def forecast_and_outcome(one, other):
    """For every lead on one set of questions, by matrix algebra."""
    covariance, lead = np.cov(one.T) / len(one), np.subtract.outer(one.mean(0), one.mean(0))
    variance = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    ahead, later = lead > 1e-9, np.subtract.outer(other.mean(0), other.mean(0))
    forecast = stats.norm.cdf(lead[ahead] / np.sqrt(2 * variance[ahead]))
    return pd.DataFrame({"forecast": forecast, "repeated": later[ahead] > 1e-9})


def in_bands(pairs_of_sets):
    table = pd.concat([forecast_and_outcome(*sets) for sets in pairs_of_sets], ignore_index=True)
    return table.groupby(pd.cut(table["forecast"], leaderboard.FORECAST_BANDS), observed=True).mean()


def test_the_chapters_forecasts_are_the_formula(livebench):
    sets = [questions.iloc[:, :43] for questions in livebench.dealt[:3]]
    expected = in_bands(permutations([questions.iloc[:, 3:].to_numpy() for questions in sets], 2))
    np.testing.assert_allclose(leaderboard.repeats(sets), expected, atol=0.015)


def test_the_formula_comes_true_on_other_questions(livebench):
    generator, scores = np.random.default_rng(0), livebench.questions.iloc[:, 3:].to_numpy()
    bands = in_bands(scores[generator.permutation(864)[:400].reshape(2, 200)] for _ in range(300)).head(6)
    assert bands["forecast"].tolist() == pytest.approx([0.55, 0.65, 0.75, 0.85, 0.93, 0.97], abs=0.01)
    assert bands["repeated"].tolist() == pytest.approx([0.55, 0.64, 0.75, 0.84, 0.92, 0.97], abs=0.015)


def test_every_question_is_in_one_draw(board):
    assert sorted(pd.concat(board.dealt)["question"]) == sorted(set(board.questions["question"]))
    assert sorted(map(len, board.dealt)) == [60] * 5


def test_the_claims_are_chosen_on_the_first_draw_alone(board):
    first = board.dealt[0].iloc[:, 3:].mean().sort_values(ascending=False)
    gaps = -first.head(10).diff().dropna()
    claims = board.results.claims
    assert claims["distant"].values[0] == pytest.approx(first.iloc[0] - first.iloc[20])
    assert claims["neighbours"].values[0] == pytest.approx(gaps[gaps > 1e-9].min())

    altered = board.questions.copy()
    later = altered.index.difference(board.dealt[0].index)
    altered.loc[later, first.index] = altered.loc[later, first.index[::-1]].to_numpy()
    altered.to_csv("livebench_scores.csv", index=False)
    other = Leaderboard(Path())
    assert other.rivals == board.rivals
    assert other.results.claims["distant"].verdict == "died"


def test_swaps_are_counted_on_the_later_draws(board):
    scores = np.array([questions.iloc[:, 3:].mean() for questions in board.dealt])
    steps = np.diff(scores[:, np.argsort(-scores[0].round(10), kind="stable")], axis=1)
    swapped = steps[1:, steps[0] < -1e-9] > 1e-9
    assert (board.swapped.value, board.swapped.draws) == (pytest.approx(swapped.mean()), 4)
