draws: 6
seeds: 2
metric: auroc
data: {kind: table, path: patients.csv, outcome: died, features: [age, lactate, smoker]}
models:
  network: {kind: mlp, engine: compiled, epochs: 5, learning_rate: 0.02}
  logistic: {kind: logistic}
  tree: {kind: python, factory: "tree_model:make"}
