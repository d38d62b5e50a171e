draws: 5
seeds: 2
metric: auroc
data: {kind: table, path: patients.csv, outcome: died, features: [age, lactate, smoker]}
models:
  logistic: {kind: logistic}
  tree: {kind: python, factory: "tree_model:make"}
