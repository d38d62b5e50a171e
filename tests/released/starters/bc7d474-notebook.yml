title: Does the finding survive?
draws: 5
experiment:
  notebook: ../analysis.ipynb

# How the draws relate, which decides every interval. The designs are {kind: fresh},
# {kind: resplit, train: 900, test: 100}, {kind: kfold, folds: 10} and {kind: one_sample}.
design:
  kind: fresh

# With no claims, models are ranked. For verdicts, write some:
# claims:
#   wins: {model: forest, beats: linear}
#   rises: {statistic: score, metric: slope, above: 0}
