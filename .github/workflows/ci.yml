# Sets up the tools that .ci/run needs, and runs it. Add new checks to that script.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # One test installs the package by cloning this checkout.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v5
        with:
          go-version: ^1.26.6
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Cache the Pulumi CLI, which takes five minutes to build
        uses: actions/cache@v4
        with:
          path: ~/.cache/amlcompute-sandbox
          key: pulumi-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('sandbox/amlcompute_sandbox/engine/install.py') }}
      - run: .ci/run
