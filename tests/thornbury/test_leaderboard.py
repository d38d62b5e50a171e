"""The reference values were computed separately, from LiveBench's scores. The other tests use an invented table."""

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
    whole, leads = livebench.whole, (livebench.lead.estimate, livebench.lead_by_task.estimate)
    computed = len(whole.models), *leads, whole.winners[0].estimate, livebench.swapped
    assert not livebench.top_two_differ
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
    # The t quantiles are for 864 questions and for 17 tasks of unequal sizes.
    assert (lead.high - lead.value) / 1.9627 == pytest.approx(0.0150, abs=5e-5)
    assert (by_task.high - by_task.value) / stats.t.ppf(0.975, 15.7) == pytest.approx(0.0374, abs=1e-4)


def test_the_pairs_that_differ(livebench):
    pairs, order = livebench.whole.pairs, [level.model for level in livebench.whole.rankings[0].levels]
    differ = [pair for pair in pairs if pair.p < 0.05]
    assert (len(pairs), len(differ), sum(pair.p_adjusted < 0.05 for pair in pairs)) == (3486, 3104, 2716)
    assert sum(order.index(pair.first.model) - order.index(pair.second.model) == 1 for pair in differ) == 4


def test_the_leads_that_one_draw_shows_are_forecast_and_checked_on_the_others(board):
    sets = [questions.iloc[:, [0, *range(3, 43, 6)]] for questions in board.dealt]
    forecasts, outcomes = [], []
    for place, questions in enumerate(sets):
        for pair in leaderboard.by_question(questions).pairs:
            ahead, behind = pair.second.model, pair.first.model
            if pair.verdict == "survived":
                test = stats.ttest_rel(questions[ahead], questions[behind])
                forecasts.append(stats.t.cdf(test.statistic / np.sqrt(2), test.df))
                outcomes += [other[ahead].sum() > other[behind].sum() for other in sets[:place] + sets[place + 1 :]]
    found = leaderboard.repeats(sets)
    assert found.leads == len(forecasts) > 0
    assert (found.forecast.value, found.repeated.value) == pytest.approx(
        (np.mean(forecasts), np.mean(outcomes)), abs=0.01
    )


def test_the_top_two_are_compared_by_task_and_among_all_pairs(board):
    by_task = board.questions.groupby("task")[board.whole.rankings[0].models[:2]].sum()
    assert str(board.tasks_led) == f"{(by_task.diff(axis='columns').iloc[:, 1] < 0).sum()} of 6 tasks"
    assert not board.top_two_differ
    board.questions.assign(flawless=1).to_csv("livebench_scores.csv", index=False)
    assert Leaderboard(Path()).top_two_differ


def test_a_panel_of_places_names_its_two_models(board):
    for picture, rivals in zip(board.places().panels, board.rivals.values(), strict=True):
        assert tuple(text.get_text() for text in picture.axes.figure.legends[0].texts) == rivals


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
