"""What a site shows of a table with a small count."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from patient_tables import COLUMNS, extract

import thornbench as tb
from thornbench.report import launch, provenance


def test_a_masked_claim_keeps_its_verdict_in_every_download_and_in_the_check():
    frame = extract(1500)
    frame.loc[1000:, "died"] = (np.arange(500) < 9).astype(int)
    frame.to_csv("rows.csv", index=False)
    claim = {"statement": "It is perfect abroad", "statistic": "score", "test": "shifted", "above": 0.999}
    keys = {"data": {"kind": "table", "path": "rows.csv", **COLUMNS}, "model": {"kind": "logistic"}}
    Path("study.yml").write_text(json.dumps(keys | {"claims": {"perfect": claim | {"expect": "survived"}}}))
    study = tb.Study.load("study.yml")
    results = launch.published(study.run(progress=False))
    provenance.write_downloads(study, results, Path("site"))

    assert [finding.name for finding in results.unexpected] == ["perfect"]
    (row,) = pd.read_csv("site/downloads/claims.csv").itertuples()
    assert (row.claim, row.verdict) == ("perfect", "died") and np.isnan([row.value, row.low, row.high]).all()
    (line,) = (line for line in Path("site/downloads/tables.md").read_text().splitlines() if "perfect abroad" in line)
    assert "masked" in line and "died" in line.lower()
