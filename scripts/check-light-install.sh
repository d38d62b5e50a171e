#!/bin/sh
# Follow the light route in a new environment: compare and judge work, and whatever needs more names its package.
set -eu

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${PYTHON:-python3}" -m venv environment
PATH="$scratch/environment/bin:$PATH"
unset PYTHONPATH

pip install --quiet --requirement "$checkout/requirements-light.txt"
pip install --quiet --no-deps "$checkout"
echo "The light install takes $(du -sm environment | cut -f1) MB."

python - <<'PYTHON'
from importlib.util import find_spec

from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import thornbench as tb

assert not any(map(find_spec, ["torch", "numba", "sphinx", "matplotlib", "papermill"]))
models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
results = tb.compare(models, *load_wine(return_X_y=True), jobs=2, progress=False)
assert "bayes beats guess" in str(results) and results._repr_html_() and results.to_latex()
results.table.to_csv("scores.csv", index=False)
PYTHON
thornbench judge scores.csv --design fresh | grep "bayes beats guess"

names() {
  package=$1
  shift
  if "$@" 2>errors || grep Traceback errors || ! grep "$package" errors; then
    echo "'$*' should have failed, naming $package. It said:" && cat errors && exit 1
  fi
}
names "'matplotlib'" thornbench judge scores.csv --design fresh --figure figure.png
names "'torch'" thornbench run --draws 1
names numba thornbench run --draws 1 --set model.engine=compiled
