"""What a site shows of a table with a small count."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from patient_tables import COLUMNS, FEATURES, QUICK, extract, table
from previews import filled_in

import thornbench as tb
from thornbench.report import calibration, provenance, small_sets
from thornbench.report.publication import publish


def test_a_masked_claim_keeps_its_verdict_in_every_download_and_in_the_check():
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    frame.to_csv("rows.csv", index=False)
    claim = {"statement": "It is perfect abroad", "statistic": "score", "test": "shifted", "above": 0.999}
    keys = {"data": {"kind": "table", "path": "rows.csv", **COLUMNS}, "model": {"kind": "logistic"}}
    Path("study.yml").write_text(json.dumps(keys | {"claims": {"perfect": claim | {"expect": "survived"}}}))
    study = tb.Study.load("study.yml")
    results = publish(study, study.run(progress=False))
    provenance.write_downloads(study, results, Path("site"))

    assert [finding.name for finding in results.unexpected] == ["perfect"]
    (row,) = pd.read_csv("site/downloads/claims.csv").itertuples()
    assert (row.claim, row.verdict) == ("perfect", "died") and np.isnan([row.value, row.low, row.high]).all()
    (line,) = (line for line in Path("site/downloads/tables.md").read_text().splitlines() if "perfect abroad" in line)
    assert "masked" in line and "died" in line.lower()


def site_of(frame, name, data=(), **keys):
    """Every page and download of the site of this table, figures included."""
    Path(name).mkdir()
    frame.to_csv(f"{name}/rows.csv", index=False)
    data = {"kind": "table", "path": "rows.csv", **COLUMNS, **dict(data)}
    Path(name, "study.yml").write_text(json.dumps({"data": data, "model": {"kind": "logistic"}, "seeds": 1, **keys}))
    study = tb.Study.load(name)
    results, pages = filled_in(study)
    provenance.write_downloads(study, results, Path(name))
    return {path.name: path.read_bytes() for path in Path(name, "downloads").iterdir()} | {
        name: str(page) for name, page in pages.items()
    }


def assert_the_same(first, second):
    assert list(first) == list(second)
    assert [name for name in first if first[name] != second[name]] == []


def test_a_majority_rate_does_not_give_away_the_events_of_a_held_out_set():
    def site(deaths):  # a third of them are held out: 8 or 9, of 300 rows
        frame = extract(900).assign(died=(np.arange(900) < deaths).astype(int))
        return site_of(frame, f"deaths {deaths}", {"shift": None})

    first = site(24)
    assert b"held_out: 300" in first["study.yml"] and "scores.csv" not in first
    assert re.search(
        r"# The answer\s+<p>\*\*<span class=\"given\">Every score in this report is masked", first["index"]
    )
    assert_the_same(first, site(27))


def test_a_total_does_not_give_away_a_masked_side():
    def site(shifted):
        """Less the held-out scores, which differ by chance: another count of shifted rows gives other splits."""
        whole = site_of(extract(600)[: 400 + shifted], f"{shifted} shifted")
        verdicts = json.loads(whole["verdicts.json"])
        said = {"data": whole["data"].partition("## Calibration")[0], "study.yml": whole["study.yml"]}
        return said | {key: verdicts[key] for key in ("design", "cohort")}

    first = site(8)
    assert "400" in first["data"] and "masked" in first["data"]
    assert_the_same(first, site(5))


def test_a_total_does_not_give_away_the_rows_that_were_dropped():
    def site(unknown):
        frame = extract(600)
        return site_of(pd.concat([frame, frame[:unknown].assign(died=None)]), f"{unknown} unknown")

    assert_the_same(site(2), site(9))


def test_a_named_level_does_not_give_away_a_pooled_one():
    def site(rare):
        wards = ["rare"] * rare + ["named"] * 11 + ["common"] * (589 - rare)
        model = {"kind": "logistic", "features": FEATURES}
        data = {"features": [*FEATURES, "ward"], "shift": None}
        return site_of(extract(600).assign(ward=wards), f"{rare} rare", data, model=model)

    first = site(1)
    assert "ward: named" in first["data"] and "ward: rare" not in first["data"]
    assert_the_same(first, site(9))


def test_a_ratio_of_a_masked_score_keeps_only_its_verdict():
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    claims = {"fan": {"statistic": "spread_ratio", "above": 2}}
    site = site_of(frame, "rare", model=QUICK, seeds=3, metric="auroc", claims=claims)
    exact, published = tb.Study.load("rare").run(progress=False).claims["fan"], json.loads(site["verdicts.json"])
    assert (published["claims"]["fan"]["verdict"], published["claims"]["fan"]["held"]) == (exact.verdict, exact.held)
    assert "values" not in published["claims"]["fan"] and f"{exact.values[0]:.2f}" not in site["each"]


def test_the_visits_of_one_patient_are_a_small_count():
    visits = extract(660).assign(patient_id=np.r_[np.arange(600) // 6, [100] * 60])
    visits["site"] = np.where(visits["patient_id"] == 100, "Basel", "Zürich")

    def site(age, deaths):
        visits.loc[600:, ["age", "died"]] = np.c_[[age] * 60, np.arange(60) < deaths]
        whole = site_of(visits, f"aged {age}", {"group": "patient_id"})
        return whole["data"].partition("## Calibration")[0], json.loads(whole["verdicts.json"])

    page, verdicts = site(87, 35)
    assert (page, verdicts) == site(43, 20)
    assert all(row[2].startswith("masked") for row in verdicts["cohort"]["rows"])
    assert not re.search(r"\b60 shifted", page) and verdicts["design"]["shifted_rows"] != 60


def test_a_subgroup_gives_only_its_mean_and_a_near_copy_of_it_nothing():
    frame = extract(1500).assign(sex=np.resize(["F", "M", "M"], 1500))
    frame["gender"] = frame["sex"].where(frame.index != 1, "F")
    claims = {"fair": {"statistic": "score", "test": "held_out/sex=F", "above": 0.72, "holds": "every_draw"}}
    keys = {"metric": "auroc", "claims": claims}
    site = site_of(frame, "near", {"shift": None, "subgroups": ["sex", "gender"]}, **keys)
    exact, verdicts = tb.Study.load("near").run(progress=False), json.loads(site["verdicts.json"])
    assert set(pd.read_csv(io.BytesIO(site["scores.csv"]))["test"]) == {"held_out"}
    assert [level["test"] for level in verdicts["summary"]] == ["held_out", "held_out/sex=F", "held_out/sex=M"]
    assert verdicts["claims"]["fair"]["typical"]["value"] == pytest.approx(exact.claims["fair"].values.mean(), abs=1e-4)
    text = " ".join(str(content) for name, content in site.items() if name in ("each", "draw", "estimates", "index"))
    assert verdicts["claims"]["fair"]["values"] is None
    assert not [value for value in exact.claims["fair"].values if f"{value:.4f}" in text]


@pytest.mark.parametrize("visits", [1, 2])
def test_no_calibration_dot_stands_for_a_few_individuals(visits):
    frame = extract(3000).assign(patient_id=np.arange(3000) // visits)
    frame["died"] = (frame["lactate"] + np.random.default_rng(1).normal(size=3000) > 3.2) * 1
    study = tb.Study(data=table(frame, shift=None, group="patient_id"), model=tb.Logistic(), seeds=1, draws=2)
    exact = study.run(progress=False)
    (before,), (after,) = (calibration.curves(each).values() for each in (exact, publish(study, exact)))
    assert 0 < min(share for curve in before for share in curve[1] if share) * 100 <= 10
    for _, observed, share in after:
        assert len(observed) > 2 and (np.minimum(observed, 1 - observed) * share * 1000 > 10.5).all()
    assert calibration.mean_risks(after) == pytest.approx(calibration.mean_risks(before))


@pytest.mark.parametrize("data", [{"shift": None}, {}, {"shift": None, "group": "ward"}], ids=str)
def test_a_public_site_masks_nothing_and_its_study_reruns_to_the_same_numbers(data):
    frame = extract(442).assign(ward=np.sqrt(np.arange(442)).astype(int))
    frame.loc[:2, "smoker"] = "Pipe"
    keys = {"public": True, "metrics": ["auroc"], "claims": {"good": {"statistic": "score", "above": 0.5}}}
    site = site_of(frame, "open", data, **keys)
    assert not re.search("masked|rounded|about \\d", " ".join(site[page] for page in ("index", "data", "provenance")))
    assert "smoker: Pipe" in site["data"] and "as built" in site["provenance"]
    Path("open/again.yml").write_bytes(site["study.yml"])
    again, built = tb.Study.load("open/again.yml").run(progress=False).to_dict(), json.loads(site["verdicts.json"])
    assert (again["claims"], again["summary"]) == (built["claims"], built["summary"])


def test_only_a_public_site_offers_the_code_that_its_study_names(monkeypatch):
    Path("own.py").write_text("def run(draw, seed):\n    return draw / 7\n")
    monkeypatch.setenv("THORNBENCH_STUDY", str(Path("study.yml").absolute()))
    claims = {"near": {"statistic": "score", "below": 0.99995}}
    for public in (True, False):
        keys = {"experiment": {"function": "own:run"}, "design": "fresh", "claims": claims, "public": public}
        study = tb.Study.parse(keys, "test")
        results = publish(study, study.run(progress=False))
        assert ("own.py" in provenance.downloads(study, results).html()) == public
        claim = results.to_dict()["claims"]["near"]
        assert (claim["below"], claim["values"][0] == 0.1429) == (0.99995, not public)


def test_a_near_copy_of_a_subgroup_of_predictions_is_masked_and_an_unrelated_one_is_not():
    rows, risks = np.arange(800), np.random.default_rng(0).random((2, 800))
    columns = pd.DataFrame({"sex": rows % 2, "arm": rows // 2 % 2, "gender": np.where(rows == 1, 0, rows % 2)})
    results = tb.compare_predictions({"a": risks[0], "b": risks[1]}, rows % 3 == 0, scoring="brier", subgroups=columns)
    assert small_sets.revealing_predictions(results.resampled) == ["held_out/gender=0", "held_out/gender=1"]


def test_predictions_with_a_few_events_are_masked():
    risks = np.random.default_rng(0).random((2, 400))
    pd.DataFrame({"died": (np.arange(400) < 9) * 1, "a": risks[0], "b": risks[1]}).to_csv("risks.csv", index=False)
    data = {"kind": "scores", "path": "risks.csv", "columns": {"outcome": "died", "models": ["a", "b"]}}
    results, pages = filled_in(tb.Study.parse({"data": data, "metric": "auroc"}, "test"))
    assert "Every score in this report is masked" in pages["index"].get_text()
    assert not re.search(r"0\.\d", results.to_json() + pages["index"].get_text() + pages["estimates"].get_text())
