import numpy as np
import pandas as pd
import pytest
from patient_tables import QUICK, SMALL_WORLD, extract, stored, table_study
from sklearn.metrics import brier_score_loss

import thornbench as tb
from thornbench.config.long_run import LongRun


@pytest.fixture
def study():
    return tb.Study(data=SMALL_WORLD, model=QUICK, seeds=3, draws=2)


@pytest.mark.parametrize(
    ("settings", "trained"),
    [
        ({"title": "Another", "claims.spread.statement": "Reworded", "claims.spread.above": 3}, 0),
        ({"claims.new": {"statistic": "gap", "metric": "auroc", "above": 0}, "metric": "brier"}, 0),
        ({"description": "Why", "words.outcome": "falls ill", "repository": "https://a.example"}, 0),
        ({"draws": 1}, 0),
        ({"draws": 5}, 3),
        ({"baseline": {"kind": "logistic"}}, 2),
        ({"data.ward_kept": 1}, 2),
        ({"model.epochs": 3}, 2),
        ({"root_seed": 1}, 2),
    ],
)
def test_only_what_changes_scores_is_trained(study, settings, trained, tmp_path):
    study.run()
    before = stored(tmp_path)
    study.changed(settings).run()
    assert before.items() <= stored(tmp_path).items()
    assert len(stored(tmp_path)) == 2 + trained


def test_a_table_retrains_when_a_value_that_it_uses_changes(tmp_path):
    frame = extract()
    for saved, draws in ((frame, 2), (frame.assign(unused=1), 2), (frame.replace({"age": {50: 51}}), 4)):
        saved.to_csv("t.csv")
        table_study("t.csv").run()
        assert len(stored(tmp_path)) == draws


def test_a_study_with_no_store_keeps_nothing(study, tmp_path):
    unkept = study.changed({"store": None}).run(draws=3)
    assert not list(tmp_path.iterdir())
    assert unkept.table.equals(study.run(draws=3).table)


def test_a_default_is_redone_when_the_key_that_it_follows_changes():
    study = tb.Study().changed({"data": tb.Table("homes.csv", outcome="price", task="regression", features=["area"])})
    assert (study.metric, study.claims) == (tb.rmse, {})
    assert study.changed({"design": {"kind": "kfold", "folds": 7}}).draws == 7


def test_one_draw_alone_is_that_draw_of_the_study(study):
    alone = study.changed({"store": "another"}).run_draw(np.int64(3)).scores
    pd.testing.assert_frame_equal(alone, study.run(draws=3).scores[6:].reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize("draw", [0, -1, 1.5, True, "7"])
def test_a_draw_is_a_whole_number_from_one(study, draw):
    with pytest.raises(tb.InputError, match="draw should be"):
        study.run_draw(draw)


def test_advantage_compares_with_the_baseline_run_alone(study):
    claims = {"wins": tb.Claim("The network wins", tb.advantage, above=0, metric=tb.brier)}
    with pytest.raises(tb.InputError, match=r"claims\.wins: `advantage` needs a baseline"):
        study.changed({"claims": claims}).run()
    both = study.changed({"claims": claims, "baseline": tb.Logistic()}).run()
    network, logistic = (
        study.changed({"metric": "brier", "model": model}).run().scores.groupby("draw")["shifted"].mean()
        for model in (QUICK, tb.Logistic())
    )
    np.testing.assert_allclose(both.claims["wins"].values, logistic - network)


def test_own_metric_and_statistic(study):
    def worst_shifted(held_out, shifted):
        return shifted.max()

    own = tb.Metric(brier_score_loss, higher_is_better=False)
    results = study.changed({"claims": {"mine": tb.Claim("Low", worst_shifted, below=1, metric=own)}}).run()
    built_in = study.changed({"metric": "brier"}).run().scores
    np.testing.assert_allclose(results.claims["mine"].values, built_in.groupby("draw")["shifted"].max(), rtol=1e-6)
    assert "worst shifted in brier score loss was below 1" in str(results)


def test_editing_an_own_metric_retrains(study):
    assert set(study.changed({"metric": lambda outcomes, risks: 0.25}).run().scores["shifted"]) == {0.25}
    assert set(study.changed({"metric": lambda outcomes, risks: 0.75}).run().scores["shifted"]) == {0.75}


def test_two_metrics_cannot_share_a_name(study):
    with pytest.raises(tb.InputError, match="two metrics have one name"):
        study.changed({"metric": tb.Metric(brier_score_loss, name="brier")})


def test_an_own_metric_may_have_the_name_of_one_that_is_only_scored_on_request(study):
    own = tb.Metric(lambda outcomes, risks: 0.25, name="calibration_slope")
    assert set(study.changed({"metric": own}).run().scores["shifted"]) == {0.25}


def test_a_claim_cannot_give_the_studys_metric_another_direction():
    scores, bleu = {"draw": range(5), "score": [1, 2, 3, 4, 5]}, {"name": "bleu", "higher_is_better": True}
    claim = {"statistic": "score", "above": 0}
    assert tb.judge(scores, {"a": claim | {"metric": bleu}}, metric="bleu").metric.higher_is_better
    with pytest.raises(tb.InputError, match="two metrics have one name"):
        tb.judge(scores, {"a": claim | {"metric": bleu}}, metric=bleu | {"higher_is_better": False})


def test_a_metric_that_was_asked_for_and_never_scored_is_named():
    study = tb.Study(experiment=lambda draw, seed: draw, design="fresh", metric="rmse", metrics=["mae"])
    results = study.run()
    for each in (results, study.judge(results.table)):
        assert "`metrics` names mae, in which there are no scores." in each.caveats


def test_a_study_and_its_parts_print_what_was_chosen(study):
    assert repr(tb.MLP(hidden=3, epochs=20)) == str(tb.MLP(hidden=3)) == "MLP(hidden=3)"
    lines = [" ".join(line.split()) for line in str(study.changed({"title": "<b>"})).splitlines()]
    assert lines[0] == "Study: <b>" and "Runs 2 draws of 3 seeds, from root seed 0" in lines
    assert "Claim 'inversion' Seeds that lead on held-out patients tend to trail after the shift" in lines
    assert "&lt;b&gt;" in study.changed({"title": "<b>"})._repr_html_()


def test_a_study_of_scores_alone(study):
    results = study.run()
    results.scores.to_csv("scores.csv")
    of_scores = tb.Study(data=tb.ScoresFile("scores.csv"))
    assert of_scores.run().to_dict()["claims"] == results.to_dict()["claims"]
    assert of_scores.run_draw(2).draw_numbers == [2]
    with pytest.raises(tb.InputError, match="has no draw 3"):
        of_scores.run_draw(3)


def test_the_sizes_of_resplits_stand_in_for_an_absent_table():
    results = table_study(extract()).run(draws=5)
    away = table_study("not-here.csv")
    with pytest.raises(tb.InputError, match="give the sizes under the key `resplit`"):
        away.judge(results.scores)
    sizes = {"train": 400, "held_out": 200, "shifted": 300, "source_rows": 600, "shifted_rows": 300}
    assert away.changed({"resplit": sizes}).judge(results.scores).to_dict()["claims"] == results.to_dict()["claims"]


def test_a_bare_dataframe_is_pointed_to_table():
    with pytest.raises(tb.InputError, match=r"data: should be .*Table.*not a DataFrame"):
        tb.Study(data=extract())


def test_quick_long_runs_only_shrink():
    assert LongRun().sized() == LongRun()
    quick = LongRun(quick=True, control_draws=6).sized()
    assert (quick.draws, quick.control_draws) == (50, 6)
