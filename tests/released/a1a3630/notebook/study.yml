experiment: {notebook: analysis.ipynb}
design: {kind: fresh}
draws: 5
claims:
  rises: {statistic: score, above: 0}
