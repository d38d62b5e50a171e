experiment: {command: [python, train.py, "{draw}", "{gap}"], params: {gap: 0.3}, depends_on: [data/]}
design: {kind: fresh}
metric: rmse
