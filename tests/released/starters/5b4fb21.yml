title: Does my finding survive?
draws: 5
seeds: 20
metric: accuracy # or balanced_accuracy, auroc, brier, log_loss

# A synthetic hospital, so that the book builds as it stands. Replace this line with the block below.
data: {kind: thornbury}

# data:
#   kind: table
#   path: patients.csv          # CSV, TSV, Parquet or Excel, relative to this file
#   outcome: died
#   positive: [yes]             # not needed for 0/1 or true/false
#   features: [age, sex, blood_pressure]
#   shift: {column: site, source: [North]}   # or {column: admitted, from: 2024-01-01}
#   group: patient_id           # if a patient can have several rows

model: {kind: mlp} # or {kind: logistic}, or {kind: python, factory: "my_model:make"}
# baseline: {kind: logistic}    # then a claim can use `statistic: advantage`

claims:
  spread:
    statement: Seeds that agree on held-out patients disagree after the shift
    statistic: spread_ratio
    above: 2
  inversion:
    statement: The best model on held-out patients is the worst after the shift
    statistic: correlation
    below: -0.5
