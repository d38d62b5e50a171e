#!/bin/sh
# Make or update .venv/: from environment.yml with the first conda tool found, or else with venv and pip.
set -eu

tool=
for candidate in micromamba mamba conda; do
  if command -v "$candidate" >/dev/null 2>&1; then
    tool=$candidate
    break
  fi
done

if [ -n "$tool" ] && [ ! -f .venv/pyvenv.cfg ]; then
  if ! cmp -s environment.yml .venv/environment.yml; then
    rm -rf .venv
    "$tool" env create --yes --quiet --prefix "$PWD/.venv" --file environment.yml
    cp environment.yml .venv/
  fi
  .venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
else
  python=${PYTHON:-python3}
  "$python" -c 'import sys; sys.version_info >= (3, 11) or sys.exit("thornbench needs Python 3.11 or later. Set PYTHON to one.")'
  [ -f .venv/pyvenv.cfg ] || "$python" -m venv .venv
  .venv/bin/python -m pip install --constraint constraints.txt --editable ".[dev]"
fi

# Where Python may not write bytecode, every process would otherwise compile the library again.
.venv/bin/python -m compileall -q src
