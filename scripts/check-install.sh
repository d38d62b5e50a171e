#!/bin/sh
# Install from a wheel, then from a git URL, into a new environment outside the checkout, and use each.
set -eu

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
.venv/bin/python -m pip wheel --quiet --no-deps --wheel-dir "$scratch" .
cd "$scratch"
"${PYTHON:-python3}" -m venv environment
PATH="$scratch/environment/bin:$PATH"

# The torch release that the tests run on.
pip install --quiet --constraint "$checkout/constraints.txt" "torch==2.13.*" thornbench-*.whl
python "$checkout/tests/starter_check.py" thornbench-*.whl

pip uninstall --quiet --yes thornbench
pip install --quiet "git+file://$checkout"
thornbench init from-git
thornbench run from-git --draws 1
