title: Does the dose matter, and does its square?
public: true # the notebook simulates its data, so a site may show all its outputs
experiment: {notebook: analysis.ipynb}
design: {kind: fresh}
draws: 10
claims:
  rises:
    statement: The response rises with the dose
    statistic: score
    metric: slope
    above: 0
    expect: survived
  bends:
    statement: The response flattens at high doses, in every sample
    statistic: score
    metric: curvature
    below: 0
    holds: every_draw
    expect: died
