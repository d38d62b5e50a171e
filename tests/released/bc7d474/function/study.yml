experiment: {function: "train:run"}
design: {kind: fresh}
draws: 6
seeds: 2
claims:
  wins: {model: new, beats: old}
  good: {statistic: score, model: new, above: 0.75, holds: every_draw}
