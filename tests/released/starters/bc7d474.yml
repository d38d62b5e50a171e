title: Does my finding survive?
draws: 5
seeds: 20
metric: accuracy # or balanced_accuracy, auroc, brier, log_loss; for regression rmse, mae, r2

# A synthetic hospital, so that the book builds as it stands. Replace this line with the block below.
data: {kind: thornbury}

# data:
#   kind: table
#   path: patients.csv          # CSV, TSV, Parquet or Excel, relative to this file
#   outcome: died
#   positive: [yes]             # not needed for 0/1 or true/false
#   task: binary                # or multiclass, regression
#   features: [age, sex, blood_pressure]
#   shift: {column: site, source: [North]}   # or {column: admitted, from: 2024-01-01}, or no shift
#   group: patient_id           # if a patient can have several rows

model: {kind: mlp} # or {kind: logistic}, or {kind: python, factory: "my_model:make"}
# baseline: {kind: logistic}    # then a claim can say `beats: baseline`
# For more models, write `models:` with a name for each. With no claims, they are ranked.

claims:
  spread:
    statement: Seeds that agree on held-out patients disagree after the shift
    statistic: spread_ratio
    above: 2
  inversion:
    statement: Seeds that lead on held-out patients tend to trail after the shift
    statistic: correlation
    below: -0.5
