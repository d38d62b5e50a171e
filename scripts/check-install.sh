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

use_it() {
  thornbench init "$1"
  (cd "$1" && thornbench run && jupyter-book build book/ -q && grep -q 'data-verdict="survived"' _build/html/index.html)
}

# The torch release that the tests run on.
pip install --quiet --constraint "$checkout/constraints.txt" "torch==2.13.*" thornbench-*.whl
use_it from-wheel

pip uninstall --quiet --yes thornbench
pip install --quiet "git+file://$checkout"
use_it from-git
