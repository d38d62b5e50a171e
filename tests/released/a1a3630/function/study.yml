experiment: {function: "train:run"}
design: {kind: fresh}
metric: accuracy
draws: 5
claims:
  wins: {model: new, beats: old}
