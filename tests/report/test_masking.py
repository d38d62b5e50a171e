"""What a site shows of a table with a small count."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
from patient_tables import COLUMNS, FEATURES, QUICK, extract
from previews import filled_in

import thornbench as tb
from thornbench.report import provenance


def test_a_masked_claim_keeps_its_verdict_in_every_download_and_in_the_check():
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    frame.to_csv("rows.csv", index=False)
    claim = {"statement": "It is perfect abroad", "statistic": "score", "test": "shifted", "above": 0.999}
    keys = {"data": {"kind": "table", "path": "rows.csv", **COLUMNS}, "model": {"kind": "logistic"}}
    Path("study.yml").write_text(json.dumps(keys | {"claims": {"perfect": claim | {"expect": "survived"}}}))
    study = tb.Study.load("study.yml")
    results = study.run(progress=False).published()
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
    table = {"kind": "table", "path": "rows.csv", **COLUMNS, **dict(data)}
    Path(name, "study.yml").write_text(json.dumps({"data": table, "model": {"kind": "logistic"}, "seeds": 1, **keys}))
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
    assert b"held_out: 300" in first["study.yml"] and "held-out rows are masked" in first["index"]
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


def test_a_ratio_does_not_give_away_the_denominator_of_a_masked_auroc():
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    claims = {"fan": {"statistic": "spread_ratio", "above": 2}}
    site = site_of(frame, "rare", model=QUICK, seeds=3, metric="auroc", claims=claims)
    scores = pd.read_csv(io.BytesIO(site["scores.csv"]))
    held_out = np.ptp(scores["score"][scores["draw"] == 1])

    def counts_that_fit(ratio, error):
        """A range of AUROCs is a whole number of halves over the count of pairs, which gives the count of deaths."""
        halves = {count: 2 * ratio * held_out * count * (500 - count) for count in range(1, 21)}
        return [count for count, each in halves.items() if abs(each - round(each)) <= error * each]

    exact = tb.Study.load("rare").run(progress=False).claims["fan"].values
    published = json.loads(site["verdicts.json"])["claims"]["fan"]["values"]
    assert published == [float(f"{value:.2g}") for value in exact]
    assert len(counts_that_fit(exact[0], 1e-9)) == 1
    assert counts_that_fit(published[0], 0.05) == list(range(1, 21))
