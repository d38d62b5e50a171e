#!/bin/sh
# Run the tests of compare and judge on the "newest" packages that pip gives, or on the "oldest" that we declare.
# Those of the light install are laid over the present environment, which supplies the rest.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
case "$1" in
  newest) cp requirements-light.txt "$scratch/requirements.txt" ;;
  oldest) sed 's/>=/==/' requirements-light.txt >"$scratch/requirements.txt" ;;
  *) echo "Say newest or oldest." >&2 && exit 2 ;;
esac
# Only in a folder that Python knows for installed packages are they not taken for the user's own code.
export PYTHONUSERBASE="$scratch"
packages=$(python -c 'import site; print(site.getusersitepackages())')
python -m pip install --quiet --no-warn-conflicts --target "$packages" --requirement "$scratch/requirements.txt"
python -m pip freeze --path "$packages" | xargs echo "The $1 packages:"

PYTHONPATH="$packages${PYTHONPATH:+:$PYTHONPATH}" python -m pytest -q -p no:cacheprovider \
  tests/test_compare.py tests/test_every_way_in.py tests/config tests/io tests/metrics tests/predictions tests/scores \
  tests/models/test_estimators.py tests/verdicts/test_ranking.py
