"""The arithmetic behind the long run's numbers and figures, against SciPy or sums done by hand."""

import numpy as np
import pandas as pd
import pytest
from long_tables import verdict
from projects import invented_tables
from scipy import stats

import thornbench as tb
from thornbench.core.runs import Run, Series
from thornbench.verdicts.rules import RISK, EveryDraw, Totals
from thornbench.verdicts.settling import settled_after_each
from thornbury import dealer, figures, peeking, summaries
from thornbury.bert import Bert
from thornbury.close_up import FRESH_SAMPLES, CloseUp
from thornbury.leaderboard import Leaderboard

DRAWS, SEEDS = 60, 12
COLOURS = {"spread": "blue", "inversion": "red"}
_generator = np.random.default_rng(0)
HELD_OUT = 0.8 + 0.01 * _generator.normal(size=(DRAWS, SEEDS))
SHIFTED = (
    0.7 + 2 * _generator.normal(size=(DRAWS, 1)) * (HELD_OUT - 0.8) + 0.02 * _generator.normal(size=(DRAWS, SEEDS))
)
PEARSON = stats.pearsonr(HELD_OUT, SHIFTED, axis=1)
RATIOS = np.ptp(SHIFTED, axis=1) / np.ptp(HELD_OUT, axis=1)


@pytest.fixture(scope="module")
def run():
    draw, seed = np.indices(HELD_OUT.shape).reshape(2, -1) + 1
    return tb.judge(
        pd.DataFrame({"draw": draw, "seed": seed, "held_out": HELD_OUT.ravel(), "shifted": SHIFTED.ravel()})
    )


def test_quantiles_and_tails(run):
    inversion, ordered = run.claims["inversion"], np.sort(PEARSON.statistic)
    assert summaries.quantile(inversion, 0.5).value == pytest.approx(ordered[29])
    assert str(summaries.at_or_below(inversion, ordered[6] + 1e-9)) == "7 of 60 draws"


@pytest.mark.parametrize("sign", [-1, 1])
def test_significance_is_scipys(run, sign):
    expected = ((PEARSON.pvalue < 0.05) & (sign * PEARSON.statistic > 0)).sum()
    assert summaries.significant(run.claims["inversion"], sign).held == expected > 0


def test_fewer_seeds_and_fewer_draws(run):
    def of_seeds(seeds):
        return stats.pearsonr(HELD_OUT[:, seeds], SHIFTED[:, seeds], axis=1).statistic

    inversion = run.claims["inversion"]
    assert summaries.scatter_over_draws(inversion, 5).value == pytest.approx(of_seeds(slice(5)).std(ddof=1))
    halves = stats.pearsonr(of_seeds(slice(0, None, 2)), of_seeds(slice(1, None, 2))).statistic
    assert summaries.agreement_of_halves(inversion).value == pytest.approx(halves)
    assert summaries.first_draws(inversion, 7).typical.value == pytest.approx(
        np.tanh(np.arctanh(PEARSON.statistic[:7]).mean())
    )


@pytest.mark.parametrize("name", COLOURS)
def test_the_hardest_threshold_is_where_the_verdict_turns(run, name):
    finding = run.claims[name]
    hardest, sign = summaries.hardest_threshold(finding).value, finding.claim.sign
    easier, harder = ((sign * (finding.values - hardest) > step).mean() for step in (-1e-9, 1e-9))
    assert harder < 0.95 <= easier


def test_no_legend_covers_a_curve_and_no_label_is_cut_off(run, tmp_path):
    fooled = peeking.by_peeking(run.claims["inversion"])
    made = [
        peeking.evidence(run, COLOURS),
        peeking.false_findings(fooled, peeking.by_collapses()),
        figures.thresholds(run, COLOURS),
        Bert(invented_tables(tmp_path)).fan(),
        Leaderboard(tmp_path).places(),
    ]
    for axes in (picture.axes for figure in made for picture in figure.panels):
        legends = filter(None, [axes.get_legend(), *axes.figure.legends])
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for legend in legends)
        for label in (label for label in (axes.xaxis.label, axes.yaxis.label) if label.get_text()):
            assert all(axes.figure.bbox.contains(*corner) for corner in label.get_window_extent().corners())


def test_a_histogram_has_every_draw_once(run):
    for made, values in zip(figures.distributions(run, COLOURS).panels, (RATIOS, PEARSON.statistic), strict=True):
        counts, edges, _ = made.axes.patches[-1].get_data()
        assert counts.sum() == DRAWS and counts.tolist() == np.histogram(values, edges)[0].tolist()


def test_a_threshold_curve_is_the_share_beyond_each_threshold(run):
    spread, inversion = (
        max(made.axes.lines, key=lambda line: len(line.get_xdata())) for made in figures.thresholds(run, COLOURS).panels
    )
    assert spread.get_ydata() == pytest.approx([(at < RATIOS).mean() for at in spread.get_xdata()])
    assert inversion.get_ydata() == pytest.approx([(PEARSON.statistic < at).mean() for at in inversion.get_xdata()])


def test_narrowing_ends_at_the_whole_runs_figures(run):
    by_draws, by_seeds = figures.narrowing(*[run.claims["inversion"]] * 2, "red").panels
    assert by_draws.axes.lines[0].get_xydata()[-1] == pytest.approx(
        [DRAWS, np.tanh(np.arctanh(PEARSON.statistic).mean())]
    )
    assert by_seeds.axes.lines[0].get_xydata()[-1] == pytest.approx([SEEDS, PEARSON.statistic.std(ddof=1)])


def test_a_map_puts_each_tally_in_its_cell_and_names_its_axes_in_words():
    cells = [(5, 0.1, "died", 1), (5, 0.2, "survived", 9), (20, 0.1, "undecided", 8), (20, 0.2, "died", 2)]
    table = pd.DataFrame(cells[::-1], columns=["model.epochs", "model.learning_rate", "verdict", "held"])
    figure = figures.verdict_map(table.assign(claim="spread", draws=9), 9)
    axes = figure.panels[0].axes
    assert [text.get_text() for text in axes.texts] == [f"{found}\n{held} of 9" for *_, found, held in cells]
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("passes over the data", "learning rate")
    assert "survives in 1 of 4 settings" in str(figure)


def test_close_up_sums():
    own, large = [0.1, 0.2, 0.6], [0.5, 0.7, 0.6]
    scores = {
        Series("", side, how): values
        for side in ("held_out", "shifted")
        for how, values in (("own", own), ("large", large))
    }
    for at in range(FRESH_SAMPLES):
        scores[Series("", "held_out", f"fresh {at}")] = [1 - score for score in own] if at % 2 else own
        scores[Series("", "shifted", f"fresh {at}")] = own
    raised = [{series: np.add(values, by) for series, values in scores.items()} for by in (0, 0.125)]
    close = CloseUp([Run(draw, range(1, 4), each) for draw, each in enumerate(raised, 1)])
    assert close.movement("held_out").value == pytest.approx(np.std([1, -1] * 5, ddof=1))
    assert close.movement("shifted").value == 0
    assert close.spread("shifted", "large").value == pytest.approx(0.1)
    assert (close.gain.value, close.best_possible_gain.value) == pytest.approx((0, 0.1))
    assert close.large_sample_correlation.draws == 0  # a perfect correlation cannot be pooled


@pytest.mark.parametrize(("between_models", "share"), [(0, 1), (1, 0.5)])
def test_the_share_of_the_variance_that_new_test_sets_give(between_models, share):
    generator = np.random.default_rng(1)
    runs = []
    for draw, trained in enumerate(between_models * generator.normal(size=400), 1):
        scores = {Series("", "held_out", f"fresh {at}"): [0, 1] for at in range(FRESH_SAMPLES)}
        for at, tested in enumerate(generator.normal(size=FRESH_SAMPLES)):
            scores[Series("", "shifted", f"fresh {at}")] = [0, np.exp(trained + tested)]
        runs.append(Run(draw, range(1, 3), scores))
    assert CloseUp(runs).share_from_tests(tb.spread_ratio).value == pytest.approx(share, abs=0.06)


def test_peeking_finds_the_known_rates():
    # For normal draws, a t interval looked at from 5 draws to 30 errs in about 22% of studies.
    values = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    run = tb.judge({"draw": range(200), "score": values}, {"c": {"statistic": "score", "above": 0}}, metric="slope")
    fooled = peeking.by_peeking(run.claims["c"])
    assert fooled.by("peeking", 30).held / peeking.SIMULATIONS == pytest.approx(0.22, abs=0.03)
    assert fooled.by("once").held / peeking.SIMULATIONS == pytest.approx(0.05, abs=0.015)
    assert 0 < fooled.by("settled").held / peeking.SIMULATIONS < 0.05


def test_the_script_that_collapses_is_worse_and_fools_only_the_quicker_rule():
    assert peeking.collapsing_scores().mean() < peeking.BASELINE - 0.015
    fooled = peeking.by_collapses()
    assert fooled.by("normal").held / peeking.SIMULATIONS > 0.3
    assert fooled.by("settled").held / peeking.SIMULATIONS < 0.05


@pytest.mark.parametrize(("habit", "assume"), [("normal", "normal"), ("settled", None)])
def test_the_simulated_studies_stop_where_a_users_would(monkeypatch, habit, assume):
    def first_settled(scores):
        count = np.argmax(settled_after_each(peeking.against_baseline(scores, assume).claims["wins"].evidence)) + 1
        return peeking.against_baseline(scores[:count], assume).claims["wins"]

    # The studies that go longest without a collapse are the ones that either rule could get wrong.
    every = peeking.collapsing_scores()
    some = every[np.argsort((every == peeking.CHANCE).argmax(axis=1))[[0, 500, 1000, 1500, -60, -2, -1]]]
    monkeypatch.setattr(peeking, "collapsing_scores", lambda: some)
    fooled = sum(finding.settled and finding.verdict == "survived" for finding in map(first_settled, some))
    assert 0 < peeking.by_collapses().by(habit).held == fooled < len(some)


def test_evidence_reaches_the_bar_where_the_claim_settles(run):
    axes, settles_at = peeking.evidence(run, COLOURS).panels[1].axes, run.claims["inversion"].settles_at
    against, bar = axes.lines[1].get_ydata(), axes.lines[2].get_ydata()[0]
    assert bar == pytest.approx(2 * 2 / 0.05)
    assert against[0] == 1 and max(5, np.argmax(against >= bar)) == settles_at


@pytest.mark.parametrize("share", [0.5, 0.95, 1])
def test_the_dealers_borders_are_the_rule(share):
    rule = EveryDraw(required_share=share, risk=RISK / 2)
    borders = dealer.borders(rule, 130)
    standings = [("died", True), ("died", False), ("undecided", False), ("survived", False), ("survived", True)]
    for draws in (0, 1, 4, 5, 6, 20, 50, 130):
        for held in range(draws + 1):
            expected = verdict(held, draws, share), rule.settled(Totals.of_tally(held, draws))
            assert standings[sum(held >= border for border in borders[draws])] == expected


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.5004, "-0.5004"), (-0.498, "-0.498"), (-0.5, "-0.50"), (0.123, "0.12"), (np.nan, "undefined")],
)
def test_a_dealt_value_shows_its_side_of_the_threshold(value, text):
    assert dealer.precise_text(value, tb.Claim(statistic="correlation", below=-0.5), "z.2f") == text
