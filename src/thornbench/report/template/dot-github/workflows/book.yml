# In the repository's settings, set Pages to deploy from GitHub Actions, and set the Actions variable
# THORNBENCH_SOURCE to what pip should install: the git URL of thornbench, or the path of a wheel.
# A Pages site is public even when its repository is private.
# The runner has no patient table. Commit the scores instead, and use `data: {kind: scores}`.
name: Book

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-file: environment.yml
      - name: Install thornbench
        env:
          SOURCE: ${{ vars.THORNBENCH_SOURCE }}
        run: pip install "${SOURCE:?Set the Actions variable THORNBENCH_SOURCE}"
      - name: Check the expected verdicts
        run: if grep -q '^[^#]*expect:' book/study.yml; then thornbench run --check; fi
      - run: jupyter-book build book/
        env:
          # The site links to a public repository. `repository` in book/study.yml names another.
          THORNBENCH_REPOSITORY: ${{ !github.event.repository.private && github.event.repository.html_url || '' }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
