experiment: {command: [python, train.py, "{draw}"], depends_on: [train.py]}
design: {kind: kfold, folds: 5}
metric: rmse
