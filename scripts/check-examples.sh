#!/bin/sh
# Run each example. The two on real data run only where their files are in ../shared/data.
set -eu

python examples/compare/compare.py
thornbench run examples/cnn --jobs -1 --check
thornbench run examples/notebook --check

data=$PWD/../shared/data
if [ -f "$data/IST_corrected.csv" ]; then
  thornbench run examples/stroke-trial --set "data.path=$data/IST_corrected.csv" --jobs -1 --check
else
  echo "Skipping the stroke trial example: its data are not here."
fi
if [ -f "$data/automl_results.csv" ]; then
  thornbench run examples/automl --set "data.path=$data/automl_results.csv"
else
  echo "Skipping the AutoML example: its data are not here."
fi
