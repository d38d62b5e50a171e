# Jupyter Book 1 gets no more releases. This finds out when newer packages stop working with it.
name: Build with the newest packages

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install --editable ".[dev]"
      - run: jupyter-book build book/
      - run: python tests/site_checks.py _build/html
      - run: thornbench run --check
