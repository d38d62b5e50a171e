# To deploy, set Pages to build from GitHub Actions in the repository's settings.
name: Test, build and deploy

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    # A push to another branch is tested by its pull request.
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
      - run: make data
      - run: bash .ci/run
        env:
          THORNBENCH_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # Nobody has yet run the tests on a Mac, so a failure here does not stop the site.
  macos:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: macos-latest
    continue-on-error: true
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
      - run: make test

  deploy:
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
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
